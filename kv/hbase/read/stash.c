#include "kv/hbase/read/stash.h"

#define WAVE_BYTES (4 << 20)
#define RANGE_BYTES_MAX (1 << 18)
/* Until the size of rows is known. */
#define FIRST_BATCH_ROWS 128
#define BATCH_ROWS_MAX 2048
#define SLOTS_MIN 64

static void settle_budget(struct stash *stash)
{
    size_t size = stash->reads.count == 0 ? 0 : stash->arena.size + 2 * stash->fetched.size;
    budget_adjust(stash->budget, BUDGET_QUERIES, &stash->charged, size);
}

void stash_clear(struct stash *stash)
{
    if (stash->slot_count == 0)
        return;
    arena_reset(&stash->arena);
    arena_reset(&stash->fetched);
    memset(&stash->reads, 0, sizeof stash->reads);
    stash->slot_count = 0;
    settle_budget(stash);
}

void stash_expire(struct stash *stash)
{
    stash->wave++;
}

void stash_free(struct stash *stash)
{
    stash_clear(stash);
    hbase_batch_free(stash->batch);
    for (size_t i = 0; i < STASH_SCANS_MAX; i++)
        hbase_scanner_destroy(stash->scanners[i]);
    arena_free(&stash->arena);
    arena_free(&stash->fetched);
    buffer_free(&stash->page);
    *stash = (struct stash){stash->target, stash->budget};
}

/* ---- Finding ---- */

static uint32_t *find_slot(const struct stash *stash, struct key_range range,
                           enum store_visit visit)
{
    for (uint64_t hash = hash_combine(hash_bytes(range.start), hash_bytes(range.end));; hash++) {
        uint32_t *slot = &stash->slots[hash & (stash->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const struct stashed *read = &stash->reads.items[*slot - 1];
        if (read->visit == visit && slice_equal(read->range.start, range.start) &&
            slice_equal(read->range.end, range.end))
            return slot;
    }
}

static enum status grow_slots(struct stash *stash, struct error *err)
{
    size_t count = MAX(4 * stash->slot_count, SLOTS_MIN);
    uint32_t *slots;
    TRY_NEW(slots, &stash->arena, count, err);
    stash->slots = slots;
    stash->slot_count = count;
    for (uint32_t i = 0; i < stash->reads.count; i++)
        *find_slot(stash, stash->reads.items[i].range, stash->reads.items[i].visit) = i + 1;
    return STATUS_OK;
}

enum status stash_add(struct stash *stash, struct key_range range, enum store_visit visit,
                      struct error *err)
{
    if (visit == STORE_VISIT_KEY)
        range.end = SLICE("");
    if (2 * stash->reads.count >= stash->slot_count)
        TRY(grow_slots(stash, err));
    uint32_t *slot = find_slot(stash, range, visit);
    if (*slot != 0)
        return STATUS_OK;
    TRY_ALLOC(range.start.data = arena_copy(&stash->arena, range.start.data, range.start.size),
              err);
    TRY_ALLOC(range.end.data = arena_copy(&stash->arena, range.end.data, range.end.size), err);
    TRY_PUSH(&stash->arena, &stash->reads, err, (struct stashed){range, visit, stash->wave - 1});
    *slot = (uint32_t)stash->reads.count;
    return STATUS_OK;
}

/* ---- Fetching ---- */

static bool is_due(const struct stash *stash, const struct stashed *read, bool keys)
{
    return read->wave != stash->wave && (read->visit == STORE_VISIT_KEY) == keys;
}

static enum status keep(struct stash *stash, struct stashed *read, struct slice cells,
                        bool complete, struct error *err)
{
    TRY_ALLOC(cells.data = arena_copy(&stash->fetched, cells.data, cells.size), err);
    read->cells = cells;
    read->complete = complete;
    read->wave = stash->wave;
    return STATUS_OK;
}

static enum status clear_batch(struct stash *stash, struct error *err)
{
    if (stash->batch == NULL)
        return hbase_batch_create(&stash->target->caller, &stash->batch, err);
    hbase_batch_clear(stash->batch);
    return STATUS_OK;
}

static enum status fetch_rows(struct stash *stash, size_t first, struct error *err)
{
    const struct read_target *target = stash->target;
    size_t most = stash->row_size == 0 ? FIRST_BATCH_ROWS : WAVE_BYTES / stash->row_size + 1;
    size_t end = first, count = 0, bytes = 0, rows = 0;
    TRY(clear_batch(stash, err));
    for (; end < stash->reads.count && count < MIN(most, BATCH_ROWS_MAX); end++) {
        const struct stashed *read = &stash->reads.items[end];
        if (!is_due(stash, read, true))
            continue;
        TRY(hbase_batch_get(stash->batch, target->space->table, read->range.start,
                            target->selection, err));
        count++;
    }
    TRY(hbase_batch_run(stash->batch, err));
    for (size_t i = first, action = 0; i < end; i++) {
        if (!is_due(stash, &stash->reads.items[i], true))
            continue;
        struct slice cells = hbase_batch_outcome(stash->batch, action++)->cells;
        TRY(keep(stash, &stash->reads.items[i], cells, true, err));
        bytes += cells.size;
        rows += cells.size > 0;
    }
    if (rows > 0 || stash->row_size == 0)
        stash->row_size = rows > 0 ? bytes / rows : WAVE_BYTES / BATCH_ROWS_MAX;
    return STATUS_OK;
}

static enum status begin_range(struct stash *stash, struct hbase_scanner **scanner,
                               const struct stashed *read, struct error *err)
{
    const struct read_target *target = stash->target;
    if (*scanner == NULL)
        TRY(hbase_scanner_create(&target->caller, scanner, err));
    struct hbase_scan scan = {.table = target->space->table,
                              .low = read->range.start,
                              .high = read->range.end,
                              .reverse = read->visit == STORE_VISIT_REVERSE,
                              .selection = *target->selection,
                              .limit = read_target_first_limit(target),
                              .page_bytes = RANGE_BYTES_MAX};
    return hbase_scanner_begin(*scanner, &scan, err);
}

static enum status finish_range(struct stash *stash, struct hbase_scanner *scanner,
                                struct stashed *read, struct error *err)
{
    uint64_t limit = read_target_first_limit(stash->target), rows = 0;
    struct hbase_page page;
    buffer_clear(&stash->page);
    do {
        TRY(hbase_scanner_fetch(scanner, &page, err));
        rows += page.row_count;
        if (page.row_count > 0)
            buffer_append(&stash->page, page.cells);
    } while (page.row_count > 0 && stash->page.size < RANGE_BYTES_MAX / 2);
    hbase_scanner_end(scanner);
    TRY(buffer_check(&stash->page, err));
    return keep(stash, read, buffer_slice(&stash->page),
                page.row_count == 0 && (limit == 0 || rows < limit), err);
}

static enum status pipeline_ranges(struct stash *stash, size_t next, struct error *err)
{
    struct stashed *flying[STASH_SCANS_MAX];
    for (size_t begun = 0, finished = 0;; finished++) {
        for (; next < stash->reads.count && begun - finished < STASH_SCANS_MAX &&
               (begun == 0 || stash->fetched.size < WAVE_BYTES);
             next++) {
            struct stashed *read = &stash->reads.items[next];
            if (!is_due(stash, read, false))
                continue;
            size_t place = begun++ % STASH_SCANS_MAX;
            flying[place] = read;
            TRY(begin_range(stash, &stash->scanners[place], read, err));
        }
        if (finished == begun)
            return STATUS_OK;
        size_t place = finished % STASH_SCANS_MAX;
        TRY(finish_range(stash, stash->scanners[place], flying[place], err));
    }
}

static enum status fetch_ranges(struct stash *stash, size_t first, struct error *err)
{
    enum status status = pipeline_ranges(stash, first, err);
    for (size_t i = 0; status != STATUS_OK && i < STASH_SCANS_MAX; i++)
        if (stash->scanners[i] != NULL)
            hbase_scanner_end(stash->scanners[i]);
    return status;
}

enum status stash_find(struct stash *stash, struct key_range range, enum store_visit visit,
                       const struct stashed **found, struct error *err)
{
    *found = NULL;
    uint32_t slot = stash->reads.count > 0 ? *find_slot(stash, range, visit) : 0;
    if (slot == 0)
        return STATUS_OK;
    *found = &stash->reads.items[slot - 1];
    if ((*found)->wave == stash->wave)
        return STATUS_OK;
    if (stash->fetched.size >= WAVE_BYTES) {
        arena_reset(&stash->fetched);
        stash_expire(stash);
    }
    TRY(visit == STORE_VISIT_KEY ? fetch_rows(stash, slot - 1, err)
                                 : fetch_ranges(stash, slot - 1, err));
    settle_budget(stash);
    return hbase_view_confirm(stash->target->view, stash->target->space, err);
}

enum status stash_get(struct stash *stash, struct slice rowkey, struct slice *cells,
                      struct error *err)
{
    const struct stashed *found;
    TRY(stash_find(stash, (struct key_range){rowkey, SLICE("")}, STORE_VISIT_KEY, &found, err));
    if (found != NULL) {
        *cells = found->cells;
        return STATUS_OK;
    }
    TRY(clear_batch(stash, err));
    TRY(hbase_batch_get(stash->batch, stash->target->space->table, rowkey, stash->target->selection,
                        err));
    TRY(hbase_batch_run(stash->batch, err));
    *cells = hbase_batch_outcome(stash->batch, 0)->cells;
    return hbase_view_confirm(stash->target->view, stash->target->space, err);
}
