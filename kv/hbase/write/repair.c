/*
 * An entry is settled only with what is true at a committed version of its row, and at that
 * version's timestamp, so that this cannot cover the mark of a writer who has yet to commit.
 * A mark that is later than that is a writer's who may be dead, or slow. It is *fenced* first: the
 * row's version is raised to the mark's, which makes the writer's condition fail.
 */
#include "kv/hbase/write/repair.h"

#include "kv/hbase/client/scan.h"
#include "kv/hbase/write/writes.h"

/* A younger mark is left alone, or readers could keep a live writer from ever committing. */
#define MARK_AGE_MIN (5 * MICROS_PER_SECOND)

struct doubt {
    struct raw_row *entry;
    struct stored_piece mark;
    struct slice row_key;
    struct stored_piece anchor;
    bool has_row;
    /* The entry that the row has, which may be another; both are empty if it has none. */
    struct slice key;
    struct slice change;
};

struct repair {
    const struct hbase_view *view;
    const struct hbase_space *index;
    struct hbase_space *table;
    const struct store_index_source *source;
    struct decoder *decoder;
    struct hbase_batch *gets;
    struct hbase_batch *fixes;
    struct arena arena;
    struct buffer bytes;
    struct doubt *doubts;
    size_t count;
};

static struct stamp stamp_of_row(const struct doubt *doubt)
{
    return stamp_of(doubt->anchor.present ? &doubt->anchor.packed : NULL);
}

static enum status keep_bytes(struct repair *repair, struct arena *arena, struct slice *kept,
                              struct error *err)
{
    TRY(buffer_check(&repair->bytes, err));
    *kept = buffer_slice(&repair->bytes);
    TRY_ALLOC(kept->data = arena_copy(arena, kept->data, kept->size), err);
    buffer_clear(&repair->bytes);
    return STATUS_OK;
}

/* ---- Asking the rows ---- */

static enum status read_row(struct repair *repair, struct doubt *doubt, struct slice cells,
                            struct value *values, struct error *err)
{
    const struct packed *anchor;
    struct store_row row;
    bool unverified;
    TRY(stored_row_find_anchor(repair->table, cells, &doubt->anchor, &anchor, err));
    TRY(decoder_row(repair->decoder, &(struct raw_row){doubt->row_key, cells}, &row, &unverified,
                    err));
    doubt->has_row = row.found;
    for (uint32_t i = 0; row.found && i < repair->source->field_count; i++) {
        values[i] = row.values[i];
        TRY(value_keep(&values[i], decoder_field_kind(repair->decoder, i), &repair->arena, err));
    }
    return STATUS_OK;
}

/* Sets each doubt's anchor, key and change. */
static enum status ask_rows(struct repair *repair, struct error *err)
{
    const struct store_index_source *source = repair->source;
    hbase_batch_clear(repair->gets);
    for (size_t i = 0; i < repair->count; i++)
        TRY(hbase_batch_get(repair->gets, repair->table->table, repair->doubts[i].row_key, NULL,
                            err));
    TRY(hbase_batch_run(repair->gets, err));
    TRY(hbase_view_confirm(repair->view, repair->table, err));
    TRY(hbase_view_confirm(repair->view, repair->index, err));

    struct value *values;
    struct row_change *entries;
    size_t found = 0;
    TRY_NEW(values, &repair->arena, repair->count * source->field_count, err);
    TRY_NEW(entries, &repair->arena, repair->count, err);
    for (size_t i = 0; i < repair->count; i++) {
        TRY(read_row(repair, &repair->doubts[i], hbase_batch_outcome(repair->gets, i)->cells,
                     values + found * source->field_count, err));
        found += repair->doubts[i].has_row;
    }
    TRY(source->derive(source, values, found, &repair->arena, entries, err));
    for (size_t i = 0; i < repair->count; i++) {
        struct doubt *doubt = &repair->doubts[i];
        const struct row_change *entry = doubt->has_row ? entries++ : NULL;
        buffer_clear(&repair->bytes);
        doubt->key = entry != NULL ? entry->key : SLICE("");
        if (doubt->key.size > 0)
            entry_encode_change(&repair->bytes, hbase_space_schema(repair->index), entry);
        TRY(keep_bytes(repair, &repair->arena, &doubt->change, err));
    }
    return STATUS_OK;
}

/* ---- Repairing ---- */

static enum status add_fence(struct repair *repair, const struct doubt *doubt, struct error *err)
{
    struct packed anchor = {.entry = {ENTRY_TOMBSTONE | ENTRY_COMPLETE, .time = 1}};
    if (doubt->anchor.present)
        anchor = doubt->anchor.packed;
    struct stamp stamp = stamp_of_row(doubt);
    char bytes[PACKED_STAMP_SIZE];
    stamp.version = (uint64_t)doubt->mark.cell.timestamp;
    anchor.stamp = stamp_encode(stamp, bytes);
    struct hbase_cell cell = {doubt->row_key, repair->table->families[0],
                              SLICE(PACKED_DECLARED_QUALIFIER),
                              .timestamp = HBASE_TIMESTAMP_LATEST};
    buffer_clear(&repair->bytes);
    TRY(row_append_piece(&repair->bytes, repair->table, cell, &anchor, err));
    struct hbase_condition condition = writes_condition(repair->table, &doubt->anchor);
    return writes_add_put(repair->fixes, repair->table, buffer_slice(&repair->bytes), &condition,
                          &repair->arena, err);
}

/* Settles the entries that can be. With `fences`, fences the others, and keeps just those. */
static enum status fix(struct repair *repair, bool fences, struct error *err)
{
    int64_t now = clock_wall();
    size_t fenced = 0;
    hbase_batch_clear(repair->fixes);
    for (size_t i = 0; i < repair->count; i++) {
        const struct doubt *doubt = &repair->doubts[i];
        struct stamp stamp = stamp_of_row(doubt);
        if (doubt->mark.cell.timestamp < (int64_t)stamp.version + VERSION_STEP) {
            struct slice key = doubt->entry->key;
            TRY(entry_settle(repair->fixes, repair->index, key,
                             slice_equal(key, doubt->key) ? doubt->change : SLICE(""), stamp,
                             &repair->bytes, err));
        } else if (fences && now - doubt->mark.packed.entry.time >= MARK_AGE_MIN) {
            TRY(add_fence(repair, doubt, err));
            repair->doubts[fenced++] = *doubt;
        }
    }
    repair->count = fenced;
    return hbase_batch_count(repair->fixes) > 0 ? hbase_batch_finish(repair->fixes, err)
                                                : STATUS_OK;
}

/* The reader has its answer, and may lack the right to write. The next one tries again. */
static NO_INLINE void try_to_fix(struct repair *repair)
{
    struct error ignored;
    if (fix(repair, true, &ignored) == STATUS_OK && repair->count > 0 &&
        ask_rows(repair, &ignored) == STATUS_OK && fix(repair, false, &ignored) != STATUS_OK)
        hbase_batch_clear(repair->fixes);
}

static enum status resolve(struct repair *repair, struct raw_row *entries, struct arena *arena,
                           struct error *err)
{
    TRY_NEW(repair->doubts, &repair->arena, repair->count, err);
    for (size_t i = 0; i < repair->count; i++) {
        struct doubt *doubt = &repair->doubts[i];
        const struct packed *mark;
        doubt->entry = &entries[i];
        TRY(stored_row_find_anchor(repair->index, entries[i].cells, &doubt->mark, &mark, err));
        repair->source->append_row_key(repair->source, entries[i].key, &repair->bytes);
        TRY(keep_bytes(repair, &repair->arena, &doubt->row_key, err));
    }
    TRY(ask_rows(repair, err));
    for (size_t i = 0; i < repair->count; i++) {
        const struct doubt *doubt = &repair->doubts[i];
        if (doubt->change.size > 0)
            TRY(row_append_index_entry(&repair->bytes, repair->index, doubt->key, doubt->change,
                                       stamp_of_row(doubt).time, true, doubt->mark.cell.timestamp,
                                       err));
        TRY(keep_bytes(repair, arena, &entries[i].cells, err));
    }
    if (!repair->view->store->options.read_only)
        try_to_fix(repair);
    return STATUS_OK;
}

static enum status open_repair(struct repair *repair, struct hbase_traffic *traffic,
                               struct error *err)
{
    const struct hbase_view *view = repair->view;
    const struct store_index_source *source = repair->source;
    struct hbase_caller caller = {view->store->client, view->cancel, traffic};
    if (source == NULL)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "index \"%.*s\" is read without its table",
                         SLICE_ARGS(repair->index->table));
    TRY(hbase_find_space(view->edition, source->table_space, &repair->table, err));
    TRY(decoder_open(repair->table, NULL, source->fields, source->field_count, &repair->decoder,
                     err));
    decoder_set_now(repair->decoder, view->now);
    TRY(hbase_batch_create(&caller, &repair->gets, err));
    return hbase_batch_create(&caller, &repair->fixes, err);
}

enum status repair_entries(const struct hbase_view *view, struct hbase_traffic *traffic,
                           const struct hbase_space *index, const struct store_index_source *source,
                           struct raw_row *entries, size_t count, struct arena *arena,
                           struct error *err)
{
    if (count == 0)
        return STATUS_OK;
    struct repair repair = {view, index, NULL, source, .count = count};
    enum status status = open_repair(&repair, traffic, err);
    if (status == STATUS_OK)
        status = resolve(&repair, entries, arena, err);
    hbase_batch_free(repair.gets);
    hbase_batch_free(repair.fixes);
    decoder_free(repair.decoder);
    arena_free(&repair.arena);
    buffer_free(&repair.bytes);
    return status;
}

/* ---- Purging ---- */

static bool is_long_dead(const struct hbase_space *space, const struct hbase_cell *cell,
                         int64_t until)
{
    struct packed anchor;
    int64_t until_millis = until / MICROS_PER_MILLI;
    if (!packed_decode(cell->value, &anchor) || anchor.flags & PACKED_UNVERIFIED ||
        cell->timestamp > until_millis || (int64_t)stamp_of(&anchor).version > until_millis)
        return false;
    return anchor.entry.time <= definition_expired_until(space->definition, until) ||
           (!packed_is_live(&anchor, 0) && !space->definition->keeps_versions);
}

/* A later write has a later timestamp than the delete, which so needs no condition. */
static enum status purge_pages(const struct hbase_space *space, struct hbase_scanner *scanner,
                               struct hbase_batch *batch, struct error *err)
{
    const struct slice qualifier = SLICE(PACKED_DECLARED_QUALIFIER);
    const struct hbase_column anchors = {space->families[0], &qualifier, 1};
    int64_t until = clock_wall() - HBASE_GRACE_SECONDS * MICROS_PER_SECOND;
    struct hbase_scan scan = {space->table, .selection = {&anchors, 1}, .bypass_cache = true};
    TRY(hbase_scanner_begin(scanner, &scan, err));
    for (;;) {
        struct hbase_page page;
        struct hbase_cell cell;
        TRY(hbase_scanner_fetch(scanner, &page, err));
        if (page.row_count == 0)
            return STATUS_OK;
        hbase_batch_clear(batch);
        while (hbase_cell_next(&page.cells, &cell))
            if (is_long_dead(space, &cell, until))
                TRY(hbase_batch_mutate(
                    batch, space->table,
                    &(struct hbase_mutation){cell.row, .delete_until = cell.timestamp}, err));
        if (hbase_batch_count(batch) > 0)
            TRY(hbase_batch_run(batch, err));
    }
}

enum status repair_purge(const struct hbase_caller *caller, const struct hbase_space *space,
                         struct error *err)
{
    if (space->mapped || (space->is_index && !definition_expires(space->definition)))
        return STATUS_OK;
    struct hbase_scanner *scanner = NULL;
    struct hbase_batch *batch = NULL;
    enum status status = hbase_scanner_create(caller, &scanner, err);
    if (status == STATUS_OK)
        status = hbase_batch_create(caller, &batch, err);
    if (status == STATUS_OK)
        status = purge_pages(space, scanner, batch, err);
    hbase_batch_free(batch);
    hbase_scanner_destroy(scanner);
    return status;
}
