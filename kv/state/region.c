#include "kv/state/region.h"

#include <stdlib.h>

/* A smaller run is a tier by itself, so that small runs get merged even if they do not overlap. */
#define TIER_RUN_BYTES_MIN ((uint64_t)2 << 20)

static struct region *allocate(struct key_range range, size_t run_room)
{
    size_t arrays = run_room * (sizeof(struct run_ref) + sizeof(struct run_facts));
    struct region *region = malloc(sizeof *region + arrays + range.start.size + range.end.size);
    if (region == NULL)
        return NULL;
    *region = (struct region){.references = 1, .runs = (struct run_ref *)(region + 1)};
    region->facts = (struct run_facts *)(region->runs + run_room);
    char *start = (char *)(region->facts + run_room);
    char *end = slice_write(start, range.start);
    slice_write(end, range.end);
    region->range = (struct key_range){{start, range.start.size}, {end, range.end.size}};
    return region;
}

struct region *region_create(struct budget *budget, uint64_t id, struct key_range range,
                             bool pinned, size_t run_room)
{
    struct region *region = allocate(range, run_room);
    struct memtable *active = memtable_create(budget);
    struct region_activity *activity = calloc(1, sizeof *activity);
    if (region == NULL || active == NULL || activity == NULL) {
        free(region);
        memtable_unref(active);
        free(activity);
        return NULL;
    }
    activity->id = id;
    activity->references = 1;
    region->active = active;
    region->activity = activity;
    region->pinned = pinned;
    return region;
}

struct region *region_copy_bare(const struct region *region, size_t run_room)
{
    struct region *copy = allocate(region->range, run_room);
    if (copy == NULL)
        return NULL;
    copy->active = memtable_ref(region->active);
    copy->sealed = region->sealed != NULL ? memtable_ref(region->sealed) : NULL;
    copy->activity = region->activity;
    copy->activity->references++;
    copy->pinned = region->pinned;
    copy->forgotten_until = region->forgotten_until;
    copy->flushed_stamp = region->flushed_stamp;
    return copy;
}

struct region *region_replace_runs(const struct region *region, uint32_t first, uint32_t count,
                                   const struct run_ref *run)
{
    struct region *copy = region_copy_bare(region, region->run_count - count + 1);
    if (copy == NULL)
        return NULL;
    region_append_runs_of(copy, region, 0, first);
    if (run != NULL)
        region_append_run(copy, *run);
    region_append_runs_of(copy, region, first + count, region->run_count);
    return copy;
}

struct region *region_copy_runs(const struct region *region)
{
    struct region *copy = region_replace_runs(region, 0, 0, NULL);
    if (copy != NULL) {
        memtable_unref(copy->active);
        memtable_unref(copy->sealed);
        copy->active = copy->sealed = NULL;
    }
    return copy;
}

struct region *region_ref(struct region *region)
{
    atomic_fetch_add_explicit(&region->references, 1, memory_order_relaxed);
    return region;
}

void region_unref(struct region *region)
{
    if (region == NULL || --region->references != 0)
        return;
    memtable_unref(region->active);
    memtable_unref(region->sealed);
    for (uint32_t i = 0; i < region->run_count; i++)
        run_release(region->runs[i].run);
    if (--region->activity->references == 0)
        free(region->activity);
    free(region);
}

/* Runs come to a tier in key order, up or down, so its two ends are all there is to compare. */
static bool extends_last_tier(const struct region *region, const struct run_facts *facts)
{
    if (region->run_count == 0)
        return false;
    const struct run_facts *first = &region->facts[region->base_start];
    const struct run_facts *last = &region->facts[region->run_count - 1];
    if (MIN(facts->bytes, last->bytes) < TIER_RUN_BYTES_MIN)
        return false;
    return (slice_compare(facts->first_key, first->last_key) > 0 &&
            slice_compare(facts->first_key, last->last_key) > 0) ||
           (slice_compare(facts->last_key, first->first_key) < 0 &&
            slice_compare(facts->last_key, last->first_key) < 0);
}

void region_append_run(struct region *region, struct run_ref ref)
{
    struct run_summary summary = run_summary(ref.run);
    uint64_t rows = ref.end - ref.begin;
    struct run_facts facts = {.first_key = summary.first_key,
                              .last_key = summary.last_key,
                              .bytes = (uint64_t)((uint128)summary.bytes * rows / summary.rows)};
    facts.starts_tier = !extends_last_tier(region, &facts);
    if (facts.starts_tier) {
        region->tier_count++;
        region->base_start = region->run_count;
    }
    run_retain(ref.run);
    region->runs[region->run_count] = ref;
    region->facts[region->run_count++] = facts;
    region->run_rows += rows;
    region->run_bytes += facts.bytes;
}

void region_append_runs_of(struct region *region, const struct region *from, uint32_t first,
                           uint32_t end)
{
    for (uint32_t i = first; i < end; i++) {
        region_append_run(region, from->runs[i]);
        region->facts[region->run_count - 1].own_write = from->facts[i].own_write;
    }
}

uint64_t region_first_stamp(const struct region *region)
{
    return memtable_first_stamp(region->sealed != NULL ? region->sealed : region->active);
}

uint64_t region_memory_keys(const struct region *region)
{
    return memtable_key_count(region->active) +
           (region->sealed != NULL ? memtable_key_count(region->sealed) : 0);
}

size_t region_memory_size(const struct region *region)
{
    return memtable_size(region->active) +
           (region->sealed != NULL ? memtable_size(region->sealed) : 0);
}

struct region_totals region_totals(const struct region *region)
{
    struct region_totals totals = {0};
    for (size_t i = 0; i < REGION_SHARDS; i++) {
        const struct region_shard *shard = &region->activity->shards[i];
        totals.reads += shard->reads;
        totals.memory_toll += shard->memory_toll;
        totals.run_toll += shard->run_toll;
    }
    return totals;
}

enum status region_narrow_run(struct run_ref *ref, struct key_range range, struct error *err)
{
    struct run_summary summary = run_summary(ref->run);
    struct run_facts facts = {.first_key = summary.first_key, .last_key = summary.last_key};
    if (!run_facts_overlap(&facts, range))
        ref->end = ref->begin;
    else if (!key_range_contains(range, facts.first_key) ||
             !key_range_contains(range, facts.last_key))
        return run_narrow(ref, range, err);
    return STATUS_OK;
}
