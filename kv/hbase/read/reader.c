/* Readers: rows by key, and in key order. */
#include "kv/hbase/read/reader.h"

#include <stdlib.h>

#include "base/unused.h"
#include "kv/entry/fold.h"
#include "kv/hbase/read/confirm.h"
#include "kv/hbase/read/stash.h"
#include "kv/mapper.h"

#define SKIPPED_ROWS_BETWEEN_CHECKS 1024

/* The seek of a mapped space, whose rows lie in several ranges of rowkeys, among others. */
struct mapped_seek {
    struct arena arena;
    struct key_range range;
    key_range_list rowkeys;
    size_t begun;
    bool reverse;
};

struct hbase_reader {
    const struct backend *backend;
    struct hbase_store *store;
    uint32_t space_id;
    struct arena arena;
    const struct space_field *fields;
    uint32_t field_count;
    int64_t as_of;
    bool includes_deleted;
    bool retains;
    bool reads_whole_rows;

    struct read_target target; /* Holds a reference to its space. Its view is NULL once released. */
    struct decoder *decoder;
    struct stash stash;
    struct range_read range;
    struct mapped_seek mapped;
    struct raw_row current;
    bool current_is_whole;
    struct buffer key;
    struct buffer confirmed;
    struct arena scratch;
    struct hbase_traffic traffic;
    uint64_t rows;
};

static struct hbase_reader *reader_of(struct store_reader *reader)
{
    return (struct hbase_reader *)reader;
}

/* ---- The reader ---- */

static enum status keep_fields(struct hbase_reader *reader, const struct space_field *given,
                               struct error *err)
{
    struct space_field *fields;
    TRY_ALLOC(fields = arena_copy(&reader->arena, given, reader->field_count * sizeof *fields),
              err);
    for (uint32_t i = 0; i < reader->field_count; i++) {
        struct slice *name = &fields[i].name;
        if (fields[i].source == FIELD_DYNAMIC)
            TRY_ALLOC(name->data = arena_copy(&reader->arena, name->data, name->size), err);
    }
    reader->fields = fields;
    return STATUS_OK;
}

enum status hbase_reader_open(struct store *store, uint32_t space, const struct space_field *fields,
                              uint32_t field_count, struct store_reader **reader, struct error *err)
{
    struct hbase_reader *made;
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    made->backend = &hbase_backend;
    made->store = hbase_store_of(store);
    made->space_id = space;
    made->field_count = field_count;
    made->as_of = INT64_MAX;
    made->target.caller = (struct hbase_caller){made->store->client, NULL, &made->traffic};
    made->stash = (struct stash){&made->target, made->store->options.budget};
    made->range.target = &made->target;
    if (keep_fields(made, fields, err) != STATUS_OK) {
        hbase_reader_free((struct store_reader *)made);
        return STATUS_ERROR;
    }
    *reader = (struct store_reader *)made;
    return STATUS_OK;
}

void hbase_reader_release(struct store_reader *handle)
{
    struct hbase_reader *reader = reader_of(handle);
    range_read_end(&reader->range);
    reader->mapped.rowkeys.count = 0;
    if (reader->retains)
        return;
    stash_clear(&reader->stash);
    reader->target.view = NULL;
}

void hbase_reader_free(struct store_reader *handle)
{
    struct hbase_reader *reader = reader_of(handle);
    range_read_free(&reader->range);
    stash_free(&reader->stash);
    decoder_free(reader->decoder);
    hbase_space_unref(reader->target.space);
    buffer_free(&reader->key);
    buffer_free(&reader->confirmed);
    arena_free(&reader->mapped.arena);
    arena_free(&reader->scratch);
    arena_free(&reader->arena);
    free(reader);
}

struct store_read_counters hbase_reader_counters(const struct store_reader *handle)
{
    const struct hbase_reader *reader = (const struct hbase_reader *)handle;
    return (struct store_read_counters){.rows = reader->rows,
                                        .pages_read = reader->traffic.calls,
                                        .bytes = reader->traffic.bytes_received};
}

uint32_t reader_space_id(const struct store_reader *reader)
{
    return ((const struct hbase_reader *)reader)->space_id;
}

void hbase_reader_as_of(struct store_reader *reader, int64_t time)
{
    reader_of(reader)->as_of = time;
    reader_of(reader)->includes_deleted = false;
}

void hbase_reader_include_deleted(struct store_reader *reader)
{
    reader_of(reader)->includes_deleted = true;
    reader_of(reader)->reads_whole_rows = true;
}

enum status hbase_next_stretch(struct store_reader *reader UNUSED, struct store_stretch *wanted,
                               struct error *err UNUSED)
{
    wanted->count = 0;
    return STATUS_OK;
}

void hbase_reader_retain(struct store_reader *reader, bool retains)
{
    stash_clear(&reader_of(reader)->stash);
    reader_of(reader)->retains = retains;
}

void hbase_reader_want(struct store_reader *reader, uint64_t rows)
{
    reader_of(reader)->target.wanted_rows = rows;
}

void hbase_reader_check_by(struct store_reader *reader, const struct store_index_source *source)
{
    reader_of(reader)->target.source = source;
}

/* ---- Looking at a space ---- */

static enum status adopt_space(struct hbase_reader *reader, struct hbase_space *space,
                               struct error *err)
{
    struct decoder *decoder;
    TRY(decoder_open(space, reader->store->options.mapper, reader->fields, reader->field_count,
                     &decoder, err));
    range_read_end(&reader->range);
    stash_clear(&reader->stash);
    decoder_free(reader->decoder);
    hbase_space_unref(reader->target.space);
    reader->decoder = decoder;
    reader->target.space = hbase_space_ref(space);
    reader->target.siblings = MAX(hbase_space_schema(space)->key.salt_buckets, 1);
    return STATUS_OK;
}

static enum status look_at(struct hbase_reader *reader, struct hbase_space *space, int64_t now,
                           struct error *err)
{
    static const struct hbase_selection everything;
    if (space != reader->target.space)
        TRY(adopt_space(reader, space, err));
    reader->target.selection =
        reader->reads_whole_rows ? &everything : decoder_selection(reader->decoder);
    decoder_set_now(reader->decoder, now);
    if (reader->includes_deleted)
        decoder_include_deleted(reader->decoder);
    else
        decoder_as_of(reader->decoder, reader->as_of);
    return STATUS_OK;
}

static enum status enter_view(struct hbase_reader *reader, struct store_view *handle,
                              struct error *err)
{
    const struct hbase_view *view = hbase_view_of(handle);
    struct hbase_space *space;
    TRY(hbase_find_space(view->edition, reader->space_id, &space, err));
    if (view->cancel != reader->target.caller.cancel) {
        /* Batches and scanners keep the caller that they were made for. */
        range_read_free(&reader->range);
        stash_free(&reader->stash);
        reader->target.caller.cancel = view->cancel;
    } else if (view != reader->target.view) {
        range_read_end(&reader->range);
        stash_clear(&reader->stash);
    }
    reader->target.view = view;
    return look_at(reader, space, view->now, err);
}

static bool reads_forgotten_time(const struct hbase_reader *reader)
{
    int64_t until = hbase_space_schema(reader->target.space)->forgotten_until;
    return until != 0 && reader->as_of < until;
}

static enum status decode_current(struct hbase_reader *reader, struct store_row *row,
                                  bool *unverified, struct error *err)
{
    TRY(decoder_row(reader->decoder, &reader->current, row, unverified, err));
    reader->rows += row->found;
    return STATUS_OK;
}

enum status reader_decode(struct store_reader *handle, struct hbase_space *space, int64_t now,
                          const struct raw_row *raw, struct store_row *row, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    bool unverified;
    TRY(look_at(reader, space, now, err));
    reader->current = *raw;
    reader->current_is_whole = true;
    return decode_current(reader, row, &unverified, err);
}

/* ---- In key order ---- */

static enum store_visit visit_of(bool reverse)
{
    return reverse ? STORE_VISIT_REVERSE : STORE_VISIT_FORWARD;
}

static enum status begin_rowkeys(struct hbase_reader *reader, struct key_range rowkeys,
                                 bool reverse, struct error *err)
{
    const struct stashed *stashed;
    TRY(stash_find(&reader->stash, rowkeys, visit_of(reverse), &stashed, err));
    if (stashed == NULL)
        return range_read_begin(&reader->range, rowkeys, reverse, err);
    return range_read_begin_with(&reader->range, rowkeys, reverse, stashed->cells,
                                 stashed->complete, err);
}

static enum status cover(struct hbase_reader *reader, struct key_range range, struct arena *arena,
                         key_range_list *rowkeys, struct error *err)
{
    *rowkeys = (key_range_list){0};
    return reader->store->options.mapper->cover(decoder_mapping(reader->decoder), range, arena,
                                                rowkeys, err);
}

static enum status stash_ranges(struct hbase_reader *reader, key_range_list rowkeys, bool reverse,
                                struct error *err)
{
    for (size_t i = 0; i < rowkeys.count; i++)
        TRY(stash_add(&reader->stash, rowkeys.items[reverse ? rowkeys.count - 1 - i : i],
                      visit_of(reverse), err));
    return STATUS_OK;
}

static enum status seek_mapped(struct hbase_reader *reader, struct key_range range, bool reverse,
                               struct error *err)
{
    struct mapped_seek *seek = &reader->mapped;
    struct arena *arena = &seek->arena;
    range_read_end(&reader->range);
    arena_reset(arena);
    seek->rowkeys.count = seek->begun = 0;
    seek->reverse = reverse;
    seek->range = range;
    TRY_ALLOC(seek->range.start.data = arena_copy(arena, range.start.data, range.start.size), err);
    TRY_ALLOC(seek->range.end.data = arena_copy(arena, range.end.data, range.end.size), err);
    TRY(cover(reader, seek->range, arena, &seek->rowkeys, err));
    return seek->rowkeys.count > 1 ? stash_ranges(reader, seek->rowkeys, reverse, err) : STATUS_OK;
}

static enum status next_mapped(struct hbase_reader *reader, struct store_row *row,
                               struct error *err)
{
    struct mapped_seek *seek = &reader->mapped;
    for (size_t skipped = 1;; skipped++) {
        bool unverified;
        if (skipped % SKIPPED_ROWS_BETWEEN_CHECKS == 0)
            TRY(cancel_check(reader->target.view->cancel, err));
        TRY(range_read_next(&reader->range, &reader->current, err));
        TRY(decode_current(reader, row, &unverified, err));
        if (row->found ? key_range_contains(seek->range, row->key)
                       : seek->begun >= seek->rowkeys.count)
            return STATUS_OK;
        if (row->found)
            continue;
        size_t next = seek->reverse ? seek->rowkeys.count - ++seek->begun : seek->begun++;
        TRY(begin_rowkeys(reader, seek->rowkeys.items[next], seek->reverse, err));
    }
}

enum status hbase_seek(struct store_reader *handle, struct store_view *view, struct key_range range,
                       bool reverse, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    TRY(enter_view(reader, view, err));
    if (UNLIKELY(reads_forgotten_time(reader)))
        return entry_error_version_gone(err);
    if (reader->target.space->mapped)
        return seek_mapped(reader, range, reverse, err);
    return begin_rowkeys(reader, range, reverse, err);
}

enum status hbase_next(struct store_reader *handle, struct store_row *row, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    reader->current_is_whole = reader->reads_whole_rows;
    if (reader->target.space->mapped)
        return next_mapped(reader, row, err);
    for (size_t skipped = 1;; skipped++) {
        bool unverified;
        if (skipped % SKIPPED_ROWS_BETWEEN_CHECKS == 0)
            TRY(cancel_check(reader->target.view->cancel, err));
        TRY(range_read_next(&reader->range, &reader->current, err));
        TRY(decode_current(reader, row, &unverified, err));
        if (row->found || reader->current.cells.size == 0)
            return STATUS_OK;
    }
}

/* ---- By key ---- */

/* Leaves `*rowkey` empty if the key's row can only be found in the range `*around`. */
static enum status map_key(struct hbase_reader *reader, struct slice key, struct slice *rowkey,
                           struct key_range *around, struct error *err)
{
    *rowkey = key;
    if (!reader->target.space->mapped)
        return STATUS_OK;
    arena_reset(&reader->scratch);
    *around = (struct key_range){key, {arena_text(&reader->scratch, key), key.size + 1}};
    TRY_ALLOC(around->end.data, err);
    return reader->store->options.mapper->write_rowkey(decoder_mapping(reader->decoder), key,
                                                       &reader->scratch, rowkey, err);
}

static enum status fetch_current(struct hbase_reader *reader, struct slice rowkey,
                                 struct error *err)
{
    /* The row's key and its parts outlast the caller's. */
    if (rowkey.data != reader->key.data) {
        buffer_clear(&reader->key);
        buffer_append(&reader->key, rowkey);
        TRY(buffer_check(&reader->key, err));
    }
    reader->current = (struct raw_row){buffer_slice(&reader->key)};
    reader->current_is_whole = reader->reads_whole_rows;
    if (rowkey.size == 0 || rowkey.size > HBASE_ROW_SIZE_MAX)
        return STATUS_OK;
    return stash_get(&reader->stash, reader->current.key, &reader->current.cells, err);
}

enum status hbase_get(struct store_reader *handle, struct store_view *view, struct slice key,
                      struct store_row *row, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    struct slice rowkey;
    struct key_range around = {0};
    bool unverified;
    TRY(enter_view(reader, view, err));
    TRY(map_key(reader, key, &rowkey, &around, err));
    if (reader->target.space->mapped && rowkey.size == 0) {
        TRY(seek_mapped(reader, around, false, err));
        return next_mapped(reader, row, err);
    }
    TRY(fetch_current(reader, rowkey, err));
    TRY(decode_current(reader, row, &unverified, err));
    if (unverified) {
        const struct read_target *target = &reader->target;
        TRY(entries_confirm(target->view, &reader->traffic, target->space, target->source,
                            &(struct entry_page){reader->current.cells}, &reader->confirmed,
                            &reader->current.cells, err));
        TRY(decode_current(reader, row, &unverified, err));
    }
    return !row->found && reads_forgotten_time(reader) ? entry_error_version_gone(err) : STATUS_OK;
}

/* ---- Reading ahead ---- */

static enum status announce_range(struct hbase_reader *reader, struct key_range range, bool reverse,
                                  struct error *err)
{
    key_range_list rowkeys = {&range, 1};
    if (reader->target.space->mapped)
        TRY(cover(reader, range, &reader->scratch, &rowkeys, err));
    else if (range.end.size > 0 && slice_compare(range.start, range.end) >= 0)
        return STATUS_OK;
    return stash_ranges(reader, rowkeys, reverse, err);
}

static enum status announce_key(struct hbase_reader *reader, struct slice key, struct error *err)
{
    struct slice rowkey;
    struct key_range around = {0};
    TRY(map_key(reader, key, &rowkey, &around, err));
    if (reader->target.space->mapped && rowkey.size == 0)
        return announce_range(reader, around, false, err);
    if (rowkey.size == 0 || rowkey.size > HBASE_ROW_SIZE_MAX)
        return STATUS_OK;
    return stash_add(&reader->stash, (struct key_range){rowkey}, STORE_VISIT_KEY, err);
}

enum status hbase_announce(struct store_reader *handle, struct store_view *view,
                           struct key_range range, enum store_visit visit, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    TRY(enter_view(reader, view, err));
    if (visit == STORE_VISIT_KEY)
        return announce_key(reader, range.start, err);
    arena_reset(&reader->scratch);
    return announce_range(reader, range, visit == STORE_VISIT_REVERSE, err);
}

enum status hbase_expect(struct store_reader *handle, struct store_view *view,
                         const struct slice *keys, size_t count, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    TRY(enter_view(reader, view, err));
    if (!reader->retains)
        stash_clear(&reader->stash);
    for (size_t i = 0; i < count; i++)
        TRY(announce_key(reader, keys[i], err));
    return STATUS_OK;
}

/* ---- Every version ---- */

enum status reader_whole_row(struct store_reader *handle, struct raw_row *raw, struct error *err)
{
    struct hbase_reader *reader = reader_of(handle);
    if (!reader->current_is_whole) {
        /* The caller still holds values that point into the row, so that stays where it is. */
        struct stash single = {&reader->target, reader->stash.budget};
        struct slice cells;
        reader->reads_whole_rows = true;
        TRY(look_at(reader, reader->target.space, reader->target.view->now, err));
        TRY(range_read_pause(&reader->range, err));
        stash_expire(&reader->stash);
        buffer_clear(&reader->confirmed);
        enum status status = stash_get(&single, reader->current.key, &cells, err);
        if (status == STATUS_OK)
            buffer_append(&reader->confirmed, cells);
        stash_free(&single);
        TRY(status);
        TRY(buffer_check(&reader->confirmed, err));
        reader->current.cells = buffer_slice(&reader->confirmed);
        reader->current_is_whole = true;
    }
    *raw = reader->current;
    return STATUS_OK;
}

enum status hbase_read_cells(struct store_reader *reader, struct arena *arena,
                             struct store_cell **cells, size_t *count, struct error *err)
{
    struct raw_row raw;
    TRY(reader_whole_row(reader, &raw, err));
    return decoder_list_cells(reader_of(reader)->decoder, &raw, arena, cells, count, err);
}
