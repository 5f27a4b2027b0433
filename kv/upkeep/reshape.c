/*
 * Changing a space's boundaries, which is how regions split and merge.
 *
 * The regions that change are first flushed at one moment, so that one stamp parts their runs from
 * their memtables. The new regions share the old ones' runs, narrowed, and get a copy of the little
 * that was written meanwhile. That is made while commits go on, and they wait only for its last
 * part. Only a local space's runs must be rewritten to be parted.
 */
#include <stdlib.h>

#include "kv/run/merge.h"
#include "kv/upkeep/upkeep.h"

#define SAMPLES_PER_RUN 16
/* Commits wait while this much is looked through, and while about this many keys are copied. */
#define COPIED_BYTES_MAX ((size_t)16 << 20)
#define LATE_KEYS_MAX 4096
#define CATCH_UPS_MAX 4

/* ---- Where to split ---- */

struct sample {
    struct slice key;
    uint32_t rows; /* From it to the run's next sample. */
    bool starts_run;
};

static int compare_samples(const void *a, const void *b)
{
    return slice_compare(((const struct sample *)a)->key, ((const struct sample *)b)->key);
}

static enum status take_samples(const struct region *region, struct arena *arena,
                                struct buffer *key, struct sample *samples, size_t *count,
                                struct error *err)
{
    for (const struct run_ref *ref = region->runs; ref < region->runs + region->run_count; ref++) {
        uint32_t step = (ref->end - ref->begin + SAMPLES_PER_RUN - 1) / SAMPLES_PER_RUN;
        for (uint32_t position = ref->begin; position < ref->end; position += step) {
            buffer_clear(key);
            TRY(run_key_at(ref->run, position, key, err));
            TRY(buffer_check(key, err));
            struct sample *sample = &samples[(*count)++];
            *sample = (struct sample){.key = buffer_slice(key),
                                      .rows = MIN(step, ref->end - position),
                                      .starts_run = position == ref->begin};
            TRY_ALLOC(sample->key.data = arena_copy(arena, key->data, key->size), err);
        }
    }
    return STATUS_OK;
}

enum status reshape_find_middle(const struct region *region, struct arena *arena, struct slice *key,
                                struct error *err)
{
    struct sample *samples;
    size_t count = 0;
    struct buffer scratch = {0};
    TRY_NEW(samples, arena, (size_t)region->run_count * SAMPLES_PER_RUN, err);
    enum status status = take_samples(region, arena, &scratch, samples, &count, err);
    buffer_free(&scratch);
    TRY(status);
    qsort(samples, count, sizeof *samples, compare_samples);

    *key = SLICE("");
    int64_t best = INT64_MAX;
    int64_t before = 0;
    for (size_t i = 0; i < count; before += samples[i++].rows) {
        /* A cut between runs is worth some imbalance, as neither half then shares a file. */
        int64_t imbalance = llabs(2 * before - (int64_t)region->run_rows) -
                            (samples[i].starts_run ? (int64_t)region->run_rows / 4 : 0);
        if (imbalance < best && !slice_equal(samples[i].key, samples[0].key)) {
            best = imbalance;
            *key = samples[i].key;
        }
    }
    return STATUS_OK;
}

/* ---- Local spaces ---- */

struct home_filter {
    const struct definition *definition;
    struct key_range range;
    struct home_finder finder;
    bool failed;
};

static bool is_at_home(void *context, struct slice key)
{
    struct home_filter *filter = context;
    struct error ignored;
    filter->failed |=
        definition_home(filter->definition, &filter->finder, &key, &ignored) != STATUS_OK;
    return key_range_contains(filter->range, key);
}

enum status reshape_local_runs(struct store *store, const struct definition *definition,
                               const struct region *region, struct key_range range,
                               const struct cancel *cancel, struct run **run, struct error *err)
{
    struct home_filter filter = {definition, range};
    struct merge_job job = {.schema = &definition->schema,
                            .inputs = region->runs,
                            .input_count = region->run_count,
                            .keep = is_at_home,
                            .context = &filter,
                            .cancel = cancel};
    struct merge_outcome outcome;
    enum status status = run_merge(store->runs, &job, &outcome, err);
    home_finder_free(&filter.finder);
    TRY(status);
    if (filter.failed) {
        run_release(outcome.run);
        return error_out_of_memory(err);
    }
    *run = outcome.run;
    return STATUS_OK;
}

/* ---- Reshaping ---- */

struct reshape {
    struct store *store;
    const struct space *old; /* With the boundaries that it has until the end. */
    const boundary_list *boundaries;
    const struct cancel *cancel;
    struct space *made;    /* The new regions, among them those that stay as they are. */
    struct buffer history; /* Scratch: the versions of one key. */
    struct applier applier;
    uint64_t copied_stamp; /* The new regions have the commits up to this one. */
};

static struct key_range new_range(const struct reshape *reshape, size_t position)
{
    const boundary_list *list = reshape->boundaries;
    return (struct key_range){position > 0 ? list->items[position - 1].key : SLICE(""),
                              position < list->count ? list->items[position].key : SLICE("")};
}

static bool is_pinned(const struct reshape *reshape, size_t position)
{
    return position == 0 || reshape->boundaries->items[position - 1].pinned;
}

static bool same_range(struct key_range a, struct key_range b)
{
    return slice_equal(a.start, b.start) && slice_equal(a.end, b.end);
}

static bool covers(struct key_range outer, struct key_range inner)
{
    return slice_compare(outer.start, inner.start) <= 0 &&
           (outer.end.size == 0 ||
            (inner.end.size > 0 && slice_compare(inner.end, outer.end) <= 0));
}

static bool is_changing(void *context, const struct space *space, const struct region *region)
{
    const struct reshape *reshape = context;
    if (space->id != reshape->old->id)
        return false;
    const boundary_list *list = reshape->boundaries;
    size_t low = LOWER_BOUND(at, 0, list->count,
                             slice_compare(list->items[at].key, region->range.start) <= 0);
    return !same_range(new_range(reshape, low), region->range);
}

static enum status inherit_runs(struct reshape *reshape, struct region *region,
                                const struct region *old, struct error *err)
{
    region->forgotten_until = MAX(region->forgotten_until, old->forgotten_until);
    if (covers(region->range, old->range)) {
        region_append_runs_of(region, old, 0, old->run_count);
    } else if (!definition_is_local(reshape->old->definition)) {
        for (uint32_t i = 0; i < old->run_count; i++) {
            struct run_ref ref = old->runs[i];
            TRY(region_narrow_run(&ref, region->range, err));
            if (ref.begin < ref.end)
                region_append_run(region, ref);
        }
    } else if (old->run_count > 0) {
        struct run *run;
        TRY(reshape_local_runs(reshape->store, reshape->made->definition, old, region->range,
                               reshape->cancel, &run, err));
        if (run != NULL)
            region_append_run(region, run_whole(run));
        run_release(run);
    }
    return STATUS_OK;
}

/* Hands on the old region's counts, by the share of its rows that the new one took. */
static void inherit_counts(struct region *region, const struct region *old, uint64_t rows_taken)
{
    double share = old->run_rows > 0 ? (double)rows_taken / (double)old->run_rows
                                     : key_range_contains(region->range, old->range.start);
    struct region_activity *activity = region->activity;
    activity->shards[0].reads += (uint64_t)(share * (double)region_totals(old).reads + 0.5);
    activity->writes += (uint64_t)(share * (double)old->activity->writes + 0.5);
    activity->seen_reads = activity->shards[0].reads;
    activity->seen_writes = activity->writes;
    activity->rows_before_second = activity->seen_reads + activity->seen_writes;
    activity->written_at = MAX(activity->written_at, old->activity->written_at);
    activity->read_at = MAX(activity->read_at, old->activity->read_at);
    activity->busy_at = MAX(activity->busy_at, old->activity->busy_at);
}

static enum status make_region(struct reshape *reshape, const struct space *flushed,
                               size_t position, struct error *err)
{
    struct key_range range = new_range(reshape, position);
    struct region_span span = space_find_homes(flushed, range);
    if (same_range(space_region(flushed, span.first)->range, range)) {
        space_append_region(reshape->made, region_ref(space_region(flushed, span.first)));
        return STATUS_OK;
    }
    size_t run_room = 0;
    for (size_t i = span.first; i < span.end; i++)
        run_room += space_region(flushed, i)->run_count;
    struct region *region =
        region_create(reshape->store->options.budget, reshape->store->next_region++, range,
                      is_pinned(reshape, position), run_room);
    TRY_ALLOC(region, err);
    space_append_region(reshape->made, region);
    for (size_t i = span.first; i < span.end; i++) {
        uint64_t rows_before = region->run_rows;
        TRY(inherit_runs(reshape, region, space_region(flushed, i), err));
        inherit_counts(region, space_region(flushed, i), region->run_rows - rows_before);
    }
    return STATUS_OK;
}

static enum status copy_key(struct reshape *reshape, const struct memtable_version *newest,
                            struct error *err)
{
    struct slice home = memtable_key(newest);
    TRY(definition_home(reshape->made->definition, &reshape->applier.home, &home, err));
    struct region *region = space_region(reshape->made, space_find_region(reshape->made, home));
    buffer_clear(&reshape->history);
    for (const struct memtable_version *version = newest;
         version != NULL && memtable_stamp(version) > reshape->copied_stamp;
         version = version->older)
        buffer_append(&reshape->history, slice_make(&version, sizeof(void *)));
    TRY(buffer_check(&reshape->history, err));
    const struct memtable_version *const *versions = (const void *)reshape->history.data;
    for (size_t i = reshape->history.size / sizeof(void *); i-- > 0;) {
        struct memtable_change change = {.key = memtable_key(versions[i]),
                                         .body = memtable_body(versions[i]),
                                         .stamp = memtable_stamp(versions[i]),
                                         .dated = versions[i]->dated};
        /* A folded version only repeats those below it. */
        if (versions[i]->depth == 0 && versions[i]->older != NULL)
            continue;
        if (!stack_insert(&reshape->applier.stack, region->active,
                          &reshape->made->definition->schema, &change))
            return error_out_of_memory(err);
    }
    return STATUS_OK;
}

/* Copies the commits up to `stamp` that the new regions lack, and counts their keys. */
static enum status catch_up(struct reshape *reshape, const struct space *space, uint64_t stamp,
                            size_t *keys, struct error *err)
{
    definition_unref(reshape->made->definition);
    reshape->made->definition = definition_ref(space->definition);
    *keys = 0;
    for (size_t i = 0; i < space->region_count; i++) {
        const struct region *region = space_region(space, i);
        struct memtable_cursor cursor = {0};
        if (is_changing(reshape, space, region))
            memtable_seek(&cursor, region->active, SLICE(""), false, stamp);
        for (; cursor.version != NULL; memtable_next(&cursor)) {
            if (memtable_stamp(cursor.version) <= reshape->copied_stamp)
                continue;
            TRY(copy_key(reshape, cursor.version, err));
            ++*keys;
        }
    }
    reshape->copied_stamp = stamp;
    return STATUS_OK;
}

static enum status catch_up_beside_commits(struct reshape *reshape, struct error *err)
{
    size_t keys = SIZE_MAX;
    enum status status = STATUS_OK;
    for (int round = 0; round < CATCH_UPS_MAX && keys > LATE_KEYS_MAX && status == STATUS_OK;
         round++) {
        /* In this order, so that the definition knows every column of those commits. */
        uint64_t stamp = reshape->store->visible;
        struct edition *edition = store_edition(reshape->store);
        const struct space *space = edition_find(edition, reshape->old->id);
        if (space != NULL)
            status = catch_up(reshape, space, stamp, &keys, err);
        edition_unref(edition);
    }
    return status;
}

/* Since the new regions were made, commits can only have written, altered or dropped the space. */
static enum status install_regions(void *context, struct edition *draft, struct error *err)
{
    struct reshape *reshape = context;
    const struct space *current = edition_find(draft, reshape->old->id);
    struct space *made = reshape->made;
    if (current == NULL)
        return STATUS_OK;
    size_t keys;
    TRY(catch_up(reshape, current, STAMP_PENDING, &keys, err));
    for (size_t i = 0; i < made->region_count; i++) {
        if (space_region(made, i)->pinned == is_pinned(reshape, i))
            continue;
        struct region *region;
        TRY_ALLOC(region = region_replace_runs(space_region(made, i), 0, 0, NULL), err);
        region->pinned = is_pinned(reshape, i);
        space_set_region(made, i, region);
    }
    reshape->store->has_new_runs |= definition_is_local(made->definition);
    return edition_put(draft, space_ref(made), err);
}

static size_t changing_bytes(struct reshape *reshape)
{
    struct edition *edition = store_edition(reshape->store);
    const struct space *space = edition_find(edition, reshape->old->id);
    size_t bytes = 0;
    for (size_t i = 0; space != NULL && i < space->region_count; i++) {
        if (is_changing(reshape, space, space_region(space, i)))
            bytes += region_memory_size(space_region(space, i));
    }
    edition_unref(edition);
    return bytes;
}

static enum status replace_regions(struct reshape *reshape, const struct space *flushed,
                                   struct error *err)
{
    size_t count = reshape->boundaries->count + 1;
    uint64_t first_new_id = reshape->store->next_region;
    TRY_ALLOC(reshape->made = space_create(flushed->id, flushed->definition, count), err);
    for (size_t i = 0; i < count; i++)
        TRY(make_region(reshape, flushed, i, err));
    TRY(catch_up_beside_commits(reshape, err));
    TRY(store_edit(reshape->store, install_regions, reshape, err));
    for (size_t i = 0; i < count; i++) {
        const struct region *region = space_region(reshape->made, i);
        struct region_span span = space_find_homes(flushed, region->range);
        if (region->activity->id >= first_new_id)
            upkeep_report(reshape->store, span.end - span.first > 1 ? STORE_MERGED : STORE_SPLIT,
                          flushed->id, region, region->run_rows, region->run_bytes);
    }
    return STATUS_OK;
}

/* Needs both mutexes, so that the regions' runs stay as they are. */
static enum status flush_and_replace(struct reshape *reshape, struct error *err)
{
    struct store *store = reshape->store;
    struct flush_plan plan = {is_changing, reshape, upkeep_pool(store), reshape->cancel};
    TRY(log_check(store->log, err));
    TRY(flush_regions(store, &plan, err));
    for (int again = 0; again < 2 && changing_bytes(reshape) > COPIED_BYTES_MAX; again++)
        TRY(flush_regions(store, &plan, err));
    struct edition *edition = store_edition(store);
    const struct space *flushed = edition_find(edition, reshape->old->id);
    enum status status = flushed != NULL ? replace_regions(reshape, flushed, err) : STATUS_OK;
    edition_unref(edition);
    TRY(status);
    return store_checkpoint(store, true, err);
}

static enum status reshape_one(struct store *store, const struct space *space,
                               const boundary_list *boundaries, const struct cancel *cancel,
                               struct error *err)
{
    struct reshape reshape = {store, space, boundaries, cancel};
    TRY(upkeep_take_turn(&store->flusher, cancel, err));
    enum status status = flush_and_replace(&reshape, err);
    pthread_mutex_unlock(&store->flusher.mutex);
    space_unref(reshape.made);
    buffer_free(&reshape.history);
    applier_free(&reshape.applier);
    return status;
}

static bool have_same_regions(const struct space *a, const struct space *b)
{
    if (a->region_count != b->region_count)
        return false;
    for (size_t i = 1; i < a->region_count; i++) {
        if (!slice_equal(space_region(a, i)->range.start, space_region(b, i)->range.start))
            return false;
    }
    return true;
}

static enum status follow_parents(struct store *store, const struct edition *edition,
                                  struct arena *arena, const struct cancel *cancel,
                                  struct error *err)
{
    for (uint32_t i = 0; i < edition->space_count; i++) {
        const struct space *space = edition->slots[i].space;
        if (!definition_is_local(space->definition))
            continue;
        const struct space *parent = edition_find(edition, space->definition->schema.parent);
        if (parent == NULL || have_same_regions(space, parent))
            continue;
        boundary_list boundaries = {0};
        for (size_t position = 1; position < parent->region_count; position++)
            TRY_PUSH(arena, &boundaries, err,
                     (struct boundary){space_region(parent, position)->range.start, true});
        TRY(reshape_one(store, space, &boundaries, cancel, err));
    }
    return STATUS_OK;
}

enum status reshape_local_spaces(struct store *store, const struct cancel *cancel,
                                 struct error *err)
{
    struct arena arena = {0};
    struct edition *edition = store_edition(store);
    enum status status = follow_parents(store, edition, &arena, cancel, err);
    edition_unref(edition);
    arena_free(&arena);
    return status;
}

enum status reshape_space(struct store *store, const struct space *space,
                          const boundary_list *boundaries, const struct cancel *cancel,
                          struct error *err)
{
    TRY(reshape_one(store, space, boundaries, cancel, err));
    return reshape_local_spaces(store, cancel, err);
}
