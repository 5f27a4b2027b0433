/* What a view tells of a space without reading its rows: estimates, regions, a scan's sources. */
#include <stdlib.h>

#include "kv/read/view.h"
#include "kv/scan/source.h"
#include "kv/upkeep/upkeep.h"

/* A scan fetches each key that is in memory by itself, which costs about this many steps. */
#define SCANNED_MEMORY_KEY_TOLL 10
/* Fewer keys than this are not worth a flush, however often they are scanned. */
#define SCANNED_MEMORY_KEYS_MIN 256

/* The keys that a region of this space may have. */
static struct key_range keys_of(const struct space_view *space, const struct region *region)
{
    return definition_is_local(space->definition) ? (struct key_range){0} : region->range;
}

static struct key_range intersect(struct key_range a, struct key_range b)
{
    if (slice_compare(b.start, a.start) > 0)
        a.start = b.start;
    if (a.end.size == 0 || (b.end.size > 0 && slice_compare(b.end, a.end) < 0))
        a.end = b.end;
    return a;
}

/* ---- Estimates ---- */

/* Goes up from the oldest layer. Each tombstone is taken to hide a row below, while there are any.
 */
static enum status estimate_region(const struct region *region, struct key_range range,
                                   double *rows, struct error *err)
{
    bool any = false;
    for (uint32_t i = region->run_count; i-- > 0;) {
        struct run_ref ref = region->runs[i];
        struct run_summary summary = run_summary(ref.run);
        TRY(region_narrow_run(&ref, range, err));
        double entries = ref.end - ref.begin;
        double tombstones = entries * summary.tombstones / summary.rows;
        *rows = MAX(*rows - tombstones, 0) + entries - tombstones;
        any |= ref.begin < ref.end;
    }
    const struct memtable *memtables[] = {region->active, region->sealed};
    for (size_t i = 0; i < COUNT_OF(memtables) && memtables[i] != NULL; i++) {
        uint64_t keys = memtable_estimate(memtables[i], range);
        if (keys > 0)
            *rows += (double)keys * (double)memtable_net_rows(memtables[i]) /
                     (double)MAX(memtable_key_count(memtables[i]), keys);
        any |= keys > 0;
    }
    *rows = MAX(*rows, any);
    return STATUS_OK;
}

/* `range` without the bounds that say nothing about the region, and would only cost a search. */
static struct key_range bounds_within(struct key_range range, struct key_range region)
{
    if (slice_compare(range.start, region.start) <= 0)
        range.start.size = 0;
    if (region.end.size > 0 && slice_compare(range.end, region.end) >= 0)
        range.end.size = 0;
    return range;
}

enum status embedded_estimate(struct store_view *view, uint32_t space, struct key_range range,
                              struct store_estimate *estimate, struct error *err)
{
    struct space_view found;
    TRY(view_find(view, space, &found, err));
    struct region_span span = space_find_regions(found.space, range);
    *estimate = (struct store_estimate){.regions = (uint32_t)(span.end - span.first)};
    double total = 0;
    for (size_t i = span.first; i < span.end; i++) {
        double rows = 0;
        const struct region *region = space_region(found.space, i);
        TRY(estimate_region(region, bounds_within(range, keys_of(&found, region)), &rows, err));
        total += rows;
    }
    bool any = total > 0;
    if (found.own != NULL)
        TRY(estimate_region(found.own, range, &total, err));
    estimate->rows = (uint64_t)MAX(total + 0.5, any);
    return STATUS_OK;
}

uint64_t embedded_change_count(struct store_view *view, uint32_t space)
{
    const struct space *found = edition_find(view->snapshot.edition, space);
    return found != NULL ? found->definition->activity->changes : 0;
}

enum status embedded_list_regions(struct store_view *view, uint32_t space, struct arena *arena,
                                  struct region_info **regions, size_t *count, struct error *err)
{
    struct space_view found;
    TRY(view_find(view, space, &found, err));
    *count = found.space->region_count;
    TRY_NEW(*regions, arena, *count, err);
    for (size_t i = 0; i < *count; i++) {
        const struct region *region = space_region(found.space, i);
        struct region_info *info = &(*regions)[i];
        *info = (struct region_info){.id = region->activity->id,
                                     .range = region->range,
                                     .bytes = region->run_bytes + region_memory_size(region),
                                     .runs = region->run_count,
                                     .reads = region_totals(region).reads,
                                     .writes = region->activity->writes};
        struct key_range *range = &info->range;
        TRY_ALLOC(range->start.data = arena_copy(arena, range->start.data, range->start.size), err);
        TRY_ALLOC(range->end.data = arena_copy(arena, range->end.data, range->end.size), err);
        double rows = 0;
        TRY(estimate_region(region, (struct key_range){0}, &rows, err));
        info->row_estimate = (uint64_t)(rows + 0.5);
    }
    return STATUS_OK;
}

/* ---- Scans ---- */

struct describer {
    struct store *store;
    struct space_view space;
    const struct key_range *ranges;
    size_t range_count;
    struct arena *arena;
};

#define MEMTABLES_MAX 3

/* Steps past the least key that the cursors stand on, and returns it; NULL data at their end. */
static struct slice take_least_key(struct memtable_cursor *cursors, size_t count)
{
    struct slice least = {0};
    unsigned holders = 0;
    for (size_t i = 0; i < count; i++) {
        if (cursors[i].version == NULL)
            continue;
        int order = holders == 0 ? -1 : slice_compare(memtable_key(cursors[i].version), least);
        if (order < 0) {
            least = memtable_key(cursors[i].version);
            holders = 0;
        }
        holders |= (unsigned)(order <= 0) << i;
    }
    for (size_t i = 0; i < count; i++) {
        if (holders >> i & 1)
            memtable_next(&cursors[i]);
    }
    return least;
}

static enum status add_memory_keys(struct describer *describer, const struct region *region,
                                   struct key_range range, key_list *keys, struct error *err)
{
    const struct space_view *space = &describer->space;
    struct memtable_cursor cursors[MEMTABLES_MAX];
    size_t count = 0;
    memtable_seek(&cursors[count++], region->active, range.start, false, space->snapshot);
    if (region->sealed != NULL)
        memtable_seek(&cursors[count++], region->sealed, range.start, false, space->snapshot);
    if (space->own != NULL)
        memtable_seek(&cursors[count++], space->own->active, range.start, false,
                      space->own_snapshot);
    for (;;) {
        struct slice key = take_least_key(cursors, count);
        if (key.data == NULL || (range.end.size > 0 && slice_compare(key, range.end) >= 0))
            return STATUS_OK;
        TRY_PUSH(describer->arena, keys, err, key);
    }
}

static enum status add_runs(struct describer *describer, const struct region *region,
                            struct scan_region *described, struct error *err)
{
    const struct region *own = describer->space.own;
    described->runs = region->runs;
    described->run_count = region->run_count;
    if (own == NULL || own->run_count == 0)
        return STATUS_OK;
    LIST(struct run_ref) runs = {0};
    for (uint32_t i = 0; i < own->run_count; i++) {
        struct run_ref ref = own->runs[i];
        TRY(region_narrow_run(&ref, keys_of(&describer->space, region), err));
        if (ref.begin < ref.end)
            TRY_PUSH(describer->arena, &runs, err, ref);
    }
    for (uint32_t i = 0; i < region->run_count; i++)
        TRY_PUSH(describer->arena, &runs, err, region->runs[i]);
    described->runs = runs.items;
    described->run_count = (uint32_t)runs.count;
    return STATUS_OK;
}

/* Takes the region's part of the ranges from `first` on. */
static enum status describe_region(struct describer *describer, const struct region *region,
                                   size_t first, struct scan_region *described, struct error *err)
{
    struct region_shard *shard = &region->activity->shards[describer->space.shard];
    struct key_range keys = keys_of(&describer->space, region);
    *described = (struct scan_region){.reads = &shard->reads};
    TRY(add_runs(describer, region, described, err));
    /* A scan completes each partial row from the runs below it, until a compaction does. */
    for (uint32_t i = 0; i < region->run_count && describer->ranges[first].start.size == 0; i++)
        if (run_summary(region->runs[i].run).partials > 0)
            upkeep_pay_toll(describer->store, &shard->run_toll,
                            run_summary(region->runs[i].run).partials);
    if (region_memory_keys(region) == 0 && describer->space.own == NULL)
        return STATUS_OK;
    for (size_t i = first; i < describer->range_count; i++) {
        if (keys.end.size > 0 && slice_compare(describer->ranges[i].start, keys.end) >= 0)
            break;
        TRY(add_memory_keys(describer, region, intersect(describer->ranges[i], keys),
                            &described->memory_keys, err));
    }
    size_t tolled = MIN(described->memory_keys.count, region_memory_keys(region));
    if (tolled >= SCANNED_MEMORY_KEYS_MIN)
        upkeep_pay_toll(describer->store, &shard->memory_toll, tolled * SCANNED_MEMORY_KEY_TOLL);
    return STATUS_OK;
}

static enum status describe_regions(struct describer *describer, struct scan_source *source,
                                    struct error *err)
{
    size_t next = 0;
    for (size_t i = 0; i < describer->range_count; i++) {
        struct region_span span = space_find_regions(describer->space.space, describer->ranges[i]);
        for (next = MAX(next, span.first); next < span.end; next++) {
            struct scan_region described;
            TRY(cancel_check(source->cancel, err));
            TRY(describe_region(describer, space_region(describer->space.space, next), i,
                                &described, err));
            TRY_PUSH(describer->arena, &source->regions, err, described);
        }
    }
    return STATUS_OK;
}

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* A transaction's writes to a local space are not parted among its regions, so those become one. */
static enum status describe_as_one(struct describer *describer, struct scan_source *source,
                                   struct error *err)
{
    LIST(struct run_ref) runs = {0};
    key_list keys = {0};
    for (size_t i = 0; i <= describer->space.space->region_count; i++) {
        const struct region *region = describer->space.own;
        if (i > 0)
            region = space_region(describer->space.space, i - 1);
        struct describer part = *describer;
        part.space.own = NULL;
        if (i == 0)
            part.space.snapshot = part.space.own_snapshot;
        struct scan_region described;
        TRY(describe_region(&part, region, 0, &described, err));
        for (uint32_t run = 0; run < described.run_count; run++)
            TRY_PUSH(describer->arena, &runs, err, described.runs[run]);
        for (size_t key = 0; key < described.memory_keys.count; key++)
            TRY_PUSH(describer->arena, &keys, err, described.memory_keys.items[key]);
    }
    size_t distinct = 0;
    if (keys.count > 0)
        qsort(keys.items, keys.count, sizeof *keys.items, compare_keys);
    for (size_t i = 0; i < keys.count; i++) {
        if (distinct == 0 || !slice_equal(keys.items[i], keys.items[distinct - 1]))
            keys.items[distinct++] = keys.items[i];
    }
    keys.count = distinct;
    TRY_PUSH(describer->arena, &source->regions, err,
             (struct scan_region){runs.items, (uint32_t)runs.count, keys});
    return STATUS_OK;
}

enum status view_describe_scan(struct store_view *view, uint32_t space,
                               const struct key_range *ranges, size_t range_count,
                               struct arena *arena, struct scan_source *source, struct error *err)
{
    struct store *store = view->session->store;
    struct describer describer = {
        .store = store, .ranges = ranges, .range_count = range_count, .arena = arena};
    TRY(view_find(view, space, &describer.space, err));
    source->store = store;
    source->budget = store->options.budget;
    source->schema = &describer.space.definition->schema;
    source->expired_until = describer.space.expired_until;
    source->has_dynamic_cells = describer.space.definition->activity->has_dynamic_cells;
    source->cancel = view->session->cancel;
    if (describer.space.own != NULL && definition_is_local(describer.space.definition))
        return describe_as_one(&describer, source, err);
    return describe_regions(&describer, source, err);
}
