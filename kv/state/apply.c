/* What a commit's record does to an edition: one path for committing and for recovery. */
#include "kv/log/record.h"
#include "kv/upkeep/upkeep.h"

static enum status report_malformed(struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "a commit's record is malformed");
}

void applier_free(struct applier *applier)
{
    stack_free(&applier->stack);
    home_finder_free(&applier->home);
}

/* ---- Changes of spaces ---- */

static enum status add_empty_regions(struct store *store, struct space *space, size_t split_count,
                                     struct reader *splits, struct error *err)
{
    const struct definition *definition = space->definition;
    struct key_range range = {0};
    for (size_t i = 0; i <= split_count; i++, range.start = range.end) {
        range.end = i < split_count ? reader_sized(splits) : SLICE("");
        if (i < split_count && slice_compare(range.start, range.end) >= 0)
            return report_malformed(err);
        struct region *region;
        TRY_ALLOC(region =
                      region_create(store->options.budget, store->next_region++, range, true, 0),
                  err);
        region->forgotten_until =
            MIN(definition->schema.forgotten_until, (int64_t)definition->stamp);
        space_append_region(space, region);
    }
    return STATUS_OK;
}

enum status apply_new_space(struct store *store, uint32_t id, struct definition *definition,
                            struct reader *splits, struct space **space, struct error *err)
{
    uint64_t count = reader_varint(splits);
    if (count > splits->rest.size)
        return report_malformed(err);
    struct space *made;
    TRY_ALLOC(made = space_create(id, definition, count + 1), err);
    if (add_empty_regions(store, made, count, splits, err) != STATUS_OK) {
        space_unref(made);
        return STATUS_ERROR;
    }
    *space = made;
    return STATUS_OK;
}

struct changer {
    struct store *store;
    struct edition *draft;
    struct reader in;
    uint64_t stamp;
    const struct run_list *runs;
    size_t runs_used;
};

static enum status create_space(struct changer *changer, uint32_t id, struct error *err)
{
    struct definition *definition;
    struct space *space;
    TRY(definition_decode(reader_sized(&changer->in), NULL, changer->stamp, &definition, err));
    enum status status = apply_new_space(changer->store, id, definition, &changer->in, &space, err);
    definition_unref(definition);
    TRY(status);
    if (changer->store->next_space <= id) /* Only in recovery. */
        changer->store->next_space = (uint64_t)id + 1;
    return edition_put(changer->draft, space, err);
}

static enum status alter_space(struct changer *changer, uint32_t id, struct error *err)
{
    struct slice encoded = reader_sized(&changer->in);
    struct space *space;
    struct definition *definition;
    if (edition_find(changer->draft, id) == NULL)
        return STATUS_OK;
    TRY(edition_edit(changer->draft, id, &space, err));
    TRY(definition_decode(encoded, space->definition, changer->stamp, &definition, err));
    definition_unref(space->definition);
    space->definition = definition;
    return STATUS_OK;
}

static enum status take_run(struct changer *changer, uint64_t number, struct run **run,
                            struct error *err)
{
    if (changer->runs != NULL) {
        for (; changer->runs_used == changer->runs->count; changer->runs_used = 0)
            changer->runs = changer->runs->next;
        *run = changer->runs->runs[changer->runs_used++];
        return STATUS_OK;
    }
    struct run_list *opened;
    TRY_ALLOC(opened = run_list_create(1), err);
    store_keep_runs(changer->store, opened);
    TRY(run_open(changer->store->runs, number, &opened->runs[0], err));
    opened->count = 1;
    *run = opened->runs[0];
    return STATUS_OK;
}

static enum status add_run(struct changer *changer, uint32_t id, struct error *err)
{
    struct run *run;
    TRY(take_run(changer, reader_varint(&changer->in), &run, err));
    bool has_dynamic_cells = reader_varint(&changer->in);
    struct slice home = reader_sized(&changer->in);
    struct space *space;
    run_set_commit_time(run, (int64_t)changer->stamp);
    if (edition_find(changer->draft, id) == NULL)
        return STATUS_OK;
    TRY(edition_edit(changer->draft, id, &space, err));

    struct run_summary summary = run_summary(run);
    struct space_activity *activity = space->definition->activity;
    if (has_dynamic_cells)
        activity->has_dynamic_cells = true;
    activity->last_commit = changer->stamp;
    counter_bump(&activity->changes, summary.rows);
    bool local = definition_is_local(space->definition);
    size_t last = space_find_region(space, local ? home : summary.last_key);
    for (size_t i = local ? last : space_find_region(space, summary.first_key); i <= last; i++) {
        struct region *region = space_region(space, i);
        struct run_ref ref = run_whole(run);
        if (!local)
            TRY(region_narrow_run(&ref, region->range, err));
        if (ref.begin == ref.end)
            continue;
        counter_bump(&region->activity->writes, ref.end - ref.begin);
        TRY_ALLOC(region = region_replace_runs(region, 0, 0, &ref), err);
        space_set_region(space, i, region);
    }
    return STATUS_OK;
}

static uint64_t count_run_rows(const struct space *space)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < space->region_count; i++)
        rows += space_region(space, i)->run_rows;
    return rows;
}

static enum status erase_range(struct changer *changer, uint32_t id, struct error *err)
{
    struct key_range range;
    struct space *space;
    range.start = reader_sized(&changer->in);
    range.end = reader_sized(&changer->in);
    if (changer->in.failed || edition_find(changer->draft, id) == NULL)
        return STATUS_OK;
    TRY(edition_edit(changer->draft, id, &space, err));
    const uint64_t rows_before = count_run_rows(space);
    TRY(space_erase(space, range, (int64_t)changer->stamp, err));
    space->definition->activity->last_commit = changer->stamp;
    counter_bump(&space->definition->activity->changes, rows_before - count_run_rows(space));
    changer->store->manifest_is_stale = true;
    return STATUS_OK;
}

static enum status apply_change(struct changer *changer, struct error *err)
{
    uint64_t tag = reader_varint(&changer->in);
    uint32_t id = (uint32_t)reader_varint(&changer->in);
    switch (tag) {
    case RECORD_CREATE:
        return create_space(changer, id, err);
    case RECORD_ALTER:
        return alter_space(changer, id, err);
    case RECORD_RUN:
        return add_run(changer, id, err);
    case RECORD_ERASE:
        return erase_range(changer, id, err);
    case RECORD_DROP:
        if (edition_find(changer->draft, id) != NULL)
            edition_remove(changer->draft, id);
        changer->store->manifest_is_stale = true;
        return STATUS_OK;
    default:
        return report_malformed(err);
    }
}

enum status apply_changes(struct store *store, struct edition *draft, struct slice changes,
                          const struct run_list *runs, uint64_t stamp, struct error *err)
{
    struct changer changer = {store, draft, {changes}, stamp, runs};
    while (changer.in.rest.size > 0)
        TRY(apply_change(&changer, err));
    draft->stamp = stamp;
    return changer.in.failed ? report_malformed(err) : STATUS_OK;
}

/* ---- Writes ---- */

/* Some writes and where they go. Those to a dropped space, or already flushed, are left out. */
struct write_batch {
    size_t count;
    struct memtable_change changes[MEMTABLE_LOCATE_MAX];
    const struct space *spaces[MEMTABLE_LOCATE_MAX];
    const struct region *regions[MEMTABLE_LOCATE_MAX];
    struct memtable *memtables[MEMTABLE_LOCATE_MAX];
};

static enum status route_writes(struct store *store, const struct edition *edition,
                                struct reader *in, uint64_t stamp, struct write_batch *batch,
                                struct error *err)
{
    const struct space *space = NULL;
    struct record_write write;
    batch->count = 0;
    while (batch->count < MEMTABLE_LOCATE_MAX && record_next_write(in, &write)) {
        if (space == NULL || space->id != write.space)
            space = edition_find(edition, write.space);
        if (space == NULL)
            continue;
        struct slice home = write.change.key;
        TRY(definition_home(space->definition, &store->applier.home, &home, err));
        const struct region *region = space_region(space, space_find_region(space, home));
        if (stamp <= region->flushed_stamp)
            continue;
        write.change.stamp = stamp;
        batch->changes[batch->count] = write.change;
        batch->spaces[batch->count] = space;
        batch->regions[batch->count] = region;
        batch->memtables[batch->count++] = region->active;
    }
    return in->failed ? report_malformed(err) : STATUS_OK;
}

static bool insert(struct store *store, const struct space *space, const struct region *region,
                   const struct memtable_change *change)
{
    struct space_activity *activity = space->definition->activity;
    if (UNLIKELY(stack_state_of(change->body, change->dated) & ENTRY_HAS_DYNAMIC))
        atomic_store_explicit(&activity->has_dynamic_cells, true, memory_order_relaxed);
    atomic_store_explicit(&activity->last_commit, change->stamp, memory_order_relaxed);
    counter_bump(&activity->changes, 1);
    counter_bump(&region->activity->writes, 1);

    size_t before = memtable_size(region->active);
    if (!stack_insert(&store->applier.stack, region->active, &space->definition->schema, change))
        return false;
    size_t after = memtable_size(region->active);
    counter_bump(&store->applied_bytes, after - before);
    if (UNLIKELY(after >= SPACE_SETTING(store, space, flush_size)))
        upkeep_wake(&store->flusher);
    return true;
}

enum status apply_writes(struct store *store, const struct edition *edition, struct slice writes,
                         uint64_t stamp, struct error *err)
{
    struct write_batch batch;
    for (struct reader in = {writes}; in.rest.size > 0;) {
        TRY(route_writes(store, edition, &in, stamp, &batch, err));
        if (batch.count > 1)
            memtable_locate(batch.memtables, batch.changes, batch.count);
        for (size_t i = 0; i < batch.count; i++) {
            if (!insert(store, batch.spaces[i], batch.regions[i], &batch.changes[i]))
                return error_out_of_memory(err);
        }
    }
    return STATUS_OK;
}

void apply_undo(struct store *store, const struct edition *edition, struct slice writes,
                uint64_t stamp)
{
    struct record_write write;
    for (struct reader in = {writes}; record_next_write(&in, &write);) {
        const struct space *space = edition_find(edition, write.space);
        if (space == NULL)
            continue;
        /* This must not fail, so where finding the region needs memory it may try them all. */
        struct error ignored;
        struct slice home = write.change.key;
        struct region_span span = {0, space->region_count};
        if (definition_home(space->definition, &store->applier.home, &home, &ignored) ==
            STATUS_OK) {
            span.first = space_find_region(space, home);
            span.end = span.first + 1;
        }
        for (size_t i = span.first; i < span.end; i++)
            memtable_undo(space_region(space, i)->active, write.change.key, stamp);
    }
}
