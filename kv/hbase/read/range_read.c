#include "kv/hbase/read/range_read.h"

#include "kv/hbase/read/confirm.h"

/* Sending this many small rows costs about as much as one more call. */
#define FIRST_ROWS 128
#define SKIPPING_ROWS_MIN 32
#define LIMITED_ROWS_MAX 4096
#define LIMIT_GROWTH 4
/* Shared by the ranges that stream at once. Each that reads ahead also holds a connection. */
#define STREAMED_BYTES (4 << 20)
#define PAGE_BYTES_MAX (1 << 19)
#define READ_AHEAD_SIBLINGS_MAX 16

static uint64_t limit_or_all(uint64_t rows)
{
    return rows <= LIMITED_ROWS_MAX ? rows : 0;
}

uint64_t read_target_first_limit(const struct read_target *target)
{
    if (target->wanted_rows != 0)
        return limit_or_all(target->wanted_rows);
    /* A row can slip between two pages of an index, so those are as few as can be. */
    return target->space->is_index ? LIMITED_ROWS_MAX : FIRST_ROWS;
}

void range_read_free(struct range_read *read)
{
    hbase_scanner_destroy(read->scanner);
    buffer_free(&read->low);
    buffer_free(&read->high);
    buffer_free(&read->own_page);
    buffer_free(&read->confirmed);
    *read = (struct range_read){read->target};
}

void range_read_end(struct range_read *read)
{
    if (read->state != RANGE_ENDED && read->scanner != NULL)
        hbase_scanner_end(read->scanner);
    read->state = RANGE_ENDED;
    read->page = read->last = (struct slice){0};
}

static enum status set_bound(struct buffer *bound, struct slice key, struct error *err)
{
    buffer_clear(bound);
    buffer_append(bound, key);
    return buffer_check(bound, err);
}

/* Moves the near end of the range past `last`. */
static enum status pass_last(struct range_read *read, struct error *err)
{
    if (read->last.size == 0)
        return STATUS_OK;
    struct buffer *bound = read->reverse ? &read->high : &read->low;
    TRY(set_bound(bound, read->last, err));
    if (!read->reverse)
        buffer_append_byte(bound, 0);
    read->last = (struct slice){0};
    return buffer_check(bound, err);
}

static enum status send_scan(struct range_read *read, uint64_t limit, struct error *err)
{
    const struct read_target *target = read->target;
    read->state = RANGE_ENDED;
    if (read->high.size > 0 &&
        slice_compare(buffer_slice(&read->low), buffer_slice(&read->high)) >= 0)
        return STATUS_OK;
    if (read->scanner == NULL)
        TRY(hbase_scanner_create(&target->caller, &read->scanner, err));
    struct hbase_scan scan = {
        .table = target->space->table,
        .low = buffer_slice(&read->low),
        .high = buffer_slice(&read->high),
        .reverse = read->reverse,
        .selection = *target->selection,
        .limit = limit,
        .page_bytes = MIN(STREAMED_BYTES / target->siblings, PAGE_BYTES_MAX),
        .read_ahead = limit == 0 && target->siblings <= READ_AHEAD_SIBLINGS_MAX,
    };
    read->limit = limit;
    read->received = read->skips = 0;
    read->state = RANGE_SCANNING;
    return hbase_scanner_begin(read->scanner, &scan, err);
}

static enum status set_range(struct range_read *read, struct key_range range, bool reverse,
                             struct error *err)
{
    TRY(set_bound(&read->low, range.start, err));
    TRY(set_bound(&read->high, range.end, err));
    range_read_end(read);
    read->reverse = reverse;
    return STATUS_OK;
}

/* Whether `range` is what is left of the one being read, from somewhere past `last`. */
static bool lies_ahead(const struct range_read *read, struct key_range range, bool reverse)
{
    if (read->last.size == 0 || reverse != read->reverse)
        return false;
    if (reverse)
        return slice_equal(range.start, buffer_slice(&read->low)) && range.end.size > 0 &&
               slice_compare(range.end, read->last) <= 0;
    return slice_equal(range.end, buffer_slice(&read->high)) &&
           slice_compare(range.start, read->last) > 0;
}

/* Drops the page's rows up to the first that is not short of `range`. */
static enum status skip_in_page(struct range_read *read, struct key_range range, struct error *err)
{
    while (read->page.size > 0) {
        struct slice rest = read->page;
        struct raw_row row;
        TRY(raw_row_take(&rest, &row, err));
        if (read->reverse ? slice_compare(row.key, range.end) < 0
                          : slice_compare(row.key, range.start) >= 0)
            break;
        read->page = rest;
        read->last = row.key;
    }
    return STATUS_OK;
}

/* Skips that land within the page show that reading on is cheaper than calling again. */
static uint64_t limit_after_skip(const struct range_read *read)
{
    uint64_t limit = read->limit != 0 ? read->limit : LIMITED_ROWS_MAX;
    return read->skips >= 2 ? MIN(2 * limit, LIMITED_ROWS_MAX) : MAX(limit / 2, SKIPPING_ROWS_MIN);
}

enum status range_read_begin(struct range_read *read, struct key_range range, bool reverse,
                             struct error *err)
{
    uint64_t limit = read_target_first_limit(read->target);
    if (lies_ahead(read, range, reverse)) {
        TRY(skip_in_page(read, range, err));
        if (read->page.size > 0 || read->state == RANGE_ENDED) {
            read->skips++;
            return STATUS_OK;
        }
        limit = limit_after_skip(read);
    }
    TRY(set_range(read, range, reverse, err));
    return send_scan(read, limit, err);
}

/* Takes the cells that follow what has been read, and with `is_last` end the range. */
static enum status take_page(struct range_read *read, struct slice cells, bool is_last,
                             struct error *err)
{
    const struct read_target *target = read->target;
    struct entry_page page = {
        cells, {buffer_slice(&read->low), buffer_slice(&read->high)}, read->reverse, true, is_last};
    TRY(entries_confirm(target->view, target->caller.traffic, target->space, target->source, &page,
                        &read->confirmed, &read->page, err));
    if (read->page.size > 0)
        return STATUS_OK;
    /* Nothing is left of it, and the next must not be the same again. */
    for (struct raw_row row; cells.size > 0; read->last = row.key)
        TRY(raw_row_take(&cells, &row, err));
    return pass_last(read, err);
}

enum status range_read_begin_with(struct range_read *read, struct key_range range, bool reverse,
                                  struct slice cells, bool complete, struct error *err)
{
    TRY(set_range(read, range, reverse, err));
    TRY(set_bound(&read->own_page, cells, err));
    read->state = complete ? RANGE_ENDED : RANGE_PAUSED;
    read->limit = read_target_first_limit(read->target);
    read->skips = 0;
    return take_page(read, buffer_slice(&read->own_page), complete, err);
}

static enum status turn_page(struct range_read *read, struct error *err)
{
    TRY(pass_last(read, err));
    if (read->state == RANGE_PAUSED)
        return send_scan(read, limit_or_all(read->limit * LIMIT_GROWTH), err);
    struct hbase_page page;
    TRY(hbase_scanner_fetch(read->scanner, &page, err));
    TRY(hbase_view_confirm(read->target->view, read->target->space, err));
    read->received += page.row_count;
    if (page.row_count > 0)
        return take_page(read, page.cells, page.is_last, err);
    read->state = read->limit != 0 && read->received >= read->limit ? RANGE_PAUSED : RANGE_ENDED;
    return STATUS_OK;
}

enum status range_read_next(struct range_read *read, struct raw_row *row, struct error *err)
{
    while (read->page.size == 0) {
        if (read->state == RANGE_ENDED) {
            *row = (struct raw_row){0};
            return STATUS_OK;
        }
        TRY(turn_page(read, err));
    }
    TRY(raw_row_take(&read->page, row, err));
    read->last = row->key;
    return STATUS_OK;
}

enum status range_read_pause(struct range_read *read, struct error *err)
{
    if (read->state != RANGE_ENDED || read->page.size > 0)
        read->state = RANGE_PAUSED;
    read->page.size = 0;
    return pass_last(read, err);
}
