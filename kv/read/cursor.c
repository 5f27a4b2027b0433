/*
 * Reading in key order: a merge of the memtables and runs of one region at a time, under the
 * transaction's own. The regions of a local space interleave, so they are merged all at once.
 */
#include "kv/read/reader.h"
#include "kv/run/tombstones.h"
#include "kv/upkeep/upkeep.h"

#define SKIPS_BETWEEN_CHECKS 4096
#define SKIPS_BETWEEN_LEAPS 16

/* ---- Counting ---- */

static void settle_counts(struct store_reader *reader)
{
    struct ordered_read *read = &reader->ordered;
    if (read->counted != NULL) {
        atomic_fetch_add_explicit(&read->counted->reads, read->reads, memory_order_relaxed);
        if (read->memory_toll > 0)
            upkeep_pay_toll(reader->store, &read->counted->memory_toll, read->memory_toll);
        if (read->run_toll > 0)
            upkeep_pay_toll(reader->store, &read->counted->run_toll, read->run_toll);
    }
    read->counted = NULL;
    read->reads = read->memory_toll = read->run_toll = 0;
}

ALWAYS_INLINE void count_for(struct store_reader *reader, struct region_shard *shard)
{
    if (UNLIKELY(reader->ordered.counted != shard)) {
        if (reader->ordered.counted != NULL)
            settle_counts(reader);
        reader->ordered.counted = shard;
    }
}

void ordered_read_release(struct store_reader *reader)
{
    struct ordered_read *read = &reader->ordered;
    settle_counts(reader);
    for (; read->touched > 0; read->touched--)
        run_cursor_release(&read->sources[read->touched - 1].run);
    read->sole = NULL;
    read->order_count = read->taken = 0;
    read->regions = (struct region_span){0};
}

void ordered_read_free(struct ordered_read *read)
{
    for (uint32_t i = 0; i < read->source_room; i++)
        run_cursor_free(&read->sources[i].run);
}

/* ---- Sources ---- */

/* Puts a source that has a key in its place in the order. */
ALWAYS_INLINE void enter_order(struct ordered_read *read, uint32_t index)
{
    struct slice key = read->sources[index].key;
    uint32_t low = 0;
    for (uint32_t high = read->order_count; low < high;) {
        uint32_t middle = high == read->order_count ? high - 1 : (low + high) / 2;
        uint32_t other = read->order[middle];
        int order = key_compare(key, read->sources[other].key);
        if (order != 0 ? (order > 0) == read->reverse : index < other)
            low = middle + 1;
        else
            high = middle;
    }
    for (uint32_t i = read->order_count++; i > low; i--)
        read->order[i] = read->order[i - 1];
    read->order[low] = index;
}

ALWAYS_INLINE bool is_past_range(const struct ordered_read *read, struct slice key)
{
    if (read->reverse)
        return key_compare(key, read->range.start) < 0;
    return read->range.end.size > 0 && key_compare(key, read->range.end) >= 0;
}

/* Takes the key of a source that has just moved, unless it has none left in the range. */
ALWAYS_INLINE enum status settle_source(struct ordered_read *read, uint32_t index,
                                        struct error *err)
{
    struct source *source = &read->sources[index];
    bool valid = source->ref != NULL ? source->run.valid : source->memory.version != NULL;
    if (valid && source->ref != NULL)
        TRY(run_cursor_key(&source->run, &source->key, err));
    else if (valid)
        source->key = memtable_key(source->memory.version);
    if (valid && !is_past_range(read, source->key))
        enter_order(read, index);
    else
        read->region_sources_left -= index >= read->own_count;
    return STATUS_OK;
}

static enum status probe_range(struct store_reader *reader, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    const struct key_layout *layout = &reader->space.definition->schema.key;
    TRY(key_probe_set(&reader->start, layout, read->range.start, err));
    if (read->reverse)
        TRY(key_probe_set(&reader->end, layout, read->range.end, err));
    read->run_flags = read->reverse ? RUN_REVERSE : 0;
    if (key_probe_spans_one_prefix(&reader->start, layout, read->range.end))
        read->run_flags |= RUN_ONE_PREFIX;
    read->probed = true;
    return STATUS_OK;
}

static enum status seek_run(struct store_reader *reader, uint32_t index, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    struct source *source = &read->sources[index];
    source->waiting = false;
    TRY(run_cursor_seek(&source->run, source->ref, read->reverse ? &reader->end : &reader->start,
                        read->run_flags | (source->expected ? RUN_EXPECTED : 0), &reader->start,
                        &reader->fill, err));
    return settle_source(read, index, err);
}

static NO_INLINE enum status grow_sources(struct store_reader *reader, uint32_t needed,
                                          struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    uint32_t room = MAX(needed, 2 * read->source_room);
    uint32_t *order;
    struct source *sources;
    TRY_NEW(order, &reader->arena, room, err);
    TRY_NEW(sources, &reader->arena, room, err);
    if (read->source_room > 0) {
        memcpy(order, read->order, read->source_room * sizeof *order);
        memcpy(sources, read->sources, read->source_room * sizeof *sources);
    }
    read->order = order;
    read->sources = sources;
    read->source_room = room;
    return STATUS_OK;
}

static struct source *add_source(struct ordered_read *read, const struct run_ref *ref,
                                 struct region_shard *shard)
{
    struct source *source = &read->sources[read->source_count];
    read->region_sources_left += read->source_count++ >= read->own_count;
    read->touched = MAX(read->touched, read->source_count);
    source->ref = ref;
    source->shard = shard;
    source->waiting = false;
    return source;
}

static enum status add_memtable(struct ordered_read *read, const struct memtable *memtable,
                                uint64_t snapshot, struct region_shard *shard, struct error *err)
{
    if (memtable == NULL || memtable_first_stamp(memtable) == 0)
        return STATUS_OK;
    memtable_seek(&add_source(read, NULL, shard)->memory, memtable,
                  read->reverse ? read->range.end : read->range.start, read->reverse, snapshot);
    return settle_source(read, read->source_count - 1, err);
}

static enum status add_run(struct store_reader *reader, const struct region *region,
                           uint32_t position, struct region_shard *shard, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    const struct run_facts *facts = &region->facts[position];
    struct key_range range = read->range;
    if (key_compare(facts->last_key, range.start) < 0 ||
        (range.end.size > 0 && key_compare(facts->first_key, range.end) >= 0))
        return STATUS_OK;
    struct source *source = add_source(read, &region->runs[position], shard);
    source->expected = position >= region->base_start;
    /* A run whose keys all lie further on is sought only if the read gets there. */
    source->key = read->reverse ? facts->last_key : facts->first_key;
    source->waiting = read->reverse ? range.end.size == 0 || key_compare(source->key, range.end) < 0
                                    : key_compare(source->key, range.start) >= 0;
    if (!source->waiting)
        return seek_run(reader, read->source_count - 1, err);
    enter_order(read, read->source_count - 1);
    return STATUS_OK;
}

static enum status add_layers(struct store_reader *reader, const struct region *region,
                              uint64_t snapshot, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    struct region_shard *shard = &region->activity->shards[reader->space.shard];
    if (UNLIKELY(reader->as_of < region->forgotten_until))
        return entry_error_version_gone(err);
    uint32_t needed = read->source_count + 1 + (region->sealed != NULL) + region->run_count;
    if (UNLIKELY(needed > read->source_room))
        TRY(grow_sources(reader, needed, err));
    if (region->tier_count > 1)
        counter_bump(&shard->run_toll, (uint64_t)(region->tier_count - 1) * SEEK_TOLL);
    if (region->run_count > 0 && !read->probed)
        TRY(probe_range(reader, err));
    for (uint32_t i = 0; region->run_count > 1 && reader->start.hash != 0 && i < region->run_count;
         i++)
        run_prefetch(&region->runs[i], &reader->start);
    TRY(add_memtable(read, region->active, snapshot, shard, err));
    TRY(add_memtable(read, region->sealed, snapshot, shard, err));
    for (uint32_t i = 0; i < region->run_count; i++)
        TRY(add_run(reader, region, i, shard, err));
    return STATUS_OK;
}

static enum status open_regions(struct store_reader *reader, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    struct region_span *regions = &read->regions;
    bool local = definition_is_local(reader->space.definition);
    while (regions->first < regions->end && (local || read->region_sources_left == 0)) {
        if (read->region_sources_left == 0)
            read->source_count = read->own_count;
        size_t position = read->reverse ? --regions->end : regions->first++;
        TRY(add_layers(reader, space_region(reader->space.space, position), reader->space.snapshot,
                       err));
    }
    return STATUS_OK;
}

static enum status keep_range(struct store_reader *reader, struct key_range range,
                              struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    const size_t size = range.start.size + range.end.size;
    if (UNLIKELY(size >= read->bounds_room)) {
        char *bounds;
        TRY_ALLOC(bounds = arena_alloc(&reader->arena, 2 * (size + 1)), err);
        read->bounds = bounds;
        read->bounds_room = 2 * (size + 1);
    }
    slice_write(slice_write(read->bounds, range.start), range.end);
    read->range.start = slice_make(read->bounds, range.start.size);
    read->range.end = slice_make(read->bounds + range.start.size, range.end.size);
    return STATUS_OK;
}

enum status embedded_seek(struct store_reader *reader, struct store_view *view,
                          struct key_range range, bool reverse, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    read->order_count = read->taken = read->source_count = read->region_sources_left = 0;
    read->regions = (struct region_span){0};
    read->sole = NULL;
    reader->expected.count = 0;
    TRY(keep_range(reader, range, err));
    TRY(view_find(view, reader->space_id, &reader->space, err));
    reader->cancel = view->session->cancel;
    read->reverse = reverse;
    read->probed = false;
    if (reader->space.own != NULL) {
        read->own_count = UINT32_MAX;
        TRY(add_layers(reader, reader->space.own, reader->space.own_snapshot, err));
    }
    read->own_count = read->source_count;
    read->regions = space_find_regions(reader->space.space, read->range);
    return STATUS_OK;
}

/* ---- Rows ---- */

/* Moves on the sources that stand on the last row. Each goes behind those still to be moved. */
ALWAYS_INLINE enum status step_taken(struct ordered_read *read, struct error *err)
{
    for (; read->taken > 0; read->taken--) {
        uint32_t index = read->order[--read->order_count];
        struct source *source = &read->sources[index];
        if (source->ref != NULL)
            TRY(run_cursor_step(&source->run, err));
        else
            memtable_next(&source->memory);
        TRY(settle_source(read, index, err));
    }
    return STATUS_OK;
}

ALWAYS_INLINE struct source *source_at(const struct ordered_read *read, uint32_t depth)
{
    return &read->sources[read->order[read->order_count - 1 - depth]];
}

static NO_INLINE enum status stop_waiting(struct store_reader *reader, uint32_t depth,
                                          struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    uint32_t *slot = &read->order[--read->order_count - depth];
    uint32_t index = *slot;
    memmove(slot, slot + 1, depth * sizeof *slot);
    return seek_run(reader, index, err);
}

/* Sets `taken` to how many sources have the next key; 0 at the end. */
ALWAYS_INLINE enum status take_next_key(struct store_reader *reader, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    uint32_t taken = 0;
    for (;;) {
        if (UNLIKELY(read->region_sources_left == 0))
            TRY(open_regions(reader, err));
        if (taken == read->order_count)
            break;
        const struct source *source = source_at(read, taken);
        if (taken > 0 && key_compare(source->key, source_at(read, 0)->key) != 0)
            break;
        if (UNLIKELY(source->waiting)) {
            TRY(stop_waiting(reader, taken, err));
            taken = 0;
        } else {
            taken++;
        }
    }
    read->taken = taken;
    return STATUS_OK;
}

ALWAYS_INLINE enum status gather_taken(struct store_reader *reader, struct gather *gather,
                                       struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    if (UNLIKELY(reader->as_of != INT64_MAX))
        return reader_gather_past(reader, source_at(read, 0)->key, gather, err);
    *gather = gather_start(reader);
    for (uint32_t depth = 0; depth < read->taken && !gather->done; depth++) {
        struct source *source = source_at(read, depth);
        if (source->ref != NULL)
            TRY(gather_run(reader, gather, &source->run, err));
        else
            gather_versions(reader, gather, source->memory.version);
    }
    return STATUS_OK;
}

/* The one source taken is a run. Its tombstones matter only where a lower source has a key. */
static COLD enum status leap_over_deleted(struct ordered_read *read, struct error *err)
{
    const uint32_t index = read->order[read->order_count - 1];
    struct source *source = &read->sources[index];
    if (index < read->own_count || entry_kind_of(source->run.state) != ENTRY_TOMBSTONE)
        return STATUS_OK;
    struct key_range range = read->range;
    bool bounded = false;
    for (uint32_t i = read->order_count - 1; i-- > 0 && !bounded;)
        if ((bounded = read->order[i] > index))
            *(read->reverse ? &range.start : &range.end) = read->sources[read->order[i]].key;
    struct run_ref ref = *source->ref;
    TRY(run_narrow(&ref, range, err));
    ref.begin += bounded && read->reverse; /* That may be the lower source's key. */
    uint32_t position = source->run.position;
    TRY(run_last_tombstone(ref, read->reverse, &position, err));
    return run_cursor_move(&source->run, source->ref, position, err);
}

/* The sources have been moved past the last row. */
static NO_INLINE enum status merge_next(struct store_reader *reader, struct store_row *row,
                                        struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    for (uint64_t skipped = 1;; skipped++) {
        TRY(take_next_key(reader, err));
        if (read->taken == 0) {
            *row = (struct store_row){0};
            return STATUS_OK;
        }
        struct gather gather;
        TRY(gather_taken(reader, &gather, err));
        struct source *top = source_at(read, 0);
        count_for(reader, top->shard);
        if (LIKELY(gather.found)) {
            read->reads++;
            if (read->order_count == 1 && read->region_sources_left == 1 && !gather.wants_time &&
                reader->as_of == INT64_MAX)
                read->sole = top;
            return reader_give_row(reader, gather.time, top->key, row, err);
        }
        /* Nothing can be done about a lone tombstone that keeps a row's versions. */
        if (!reader->space.definition->keeps_versions || top->ref == NULL || read->taken > 1)
            *(top->ref != NULL ? &read->run_toll : &read->memory_toll) += read->taken;
        else if (skipped % SKIPS_BETWEEN_LEAPS == 0 && reader->as_of == INT64_MAX)
            TRY(leap_over_deleted(read, err));
        if (skipped % SKIPS_BETWEEN_CHECKS == 0)
            TRY(cancel_check(reader->cancel, err));
        TRY(step_taken(read, err));
    }
}

/* The sole source has been moved on, to something other than a whole row in the range. */
static enum status resume_merge(struct store_reader *reader, struct store_row *row,
                                struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    read->sole = NULL;
    read->order_count = read->taken = 0;
    TRY(settle_source(read, read->order[0], err));
    return merge_next(reader, row, err);
}

/* With one run left there is nothing to merge, for as long as its entries are whole rows. */
static NO_INLINE enum status next_of_sole_run(struct store_reader *reader, struct source *source,
                                              struct store_row *row, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    TRY(run_cursor_step(&source->run, err));
    if (LIKELY(source->run.valid && entry_kind_of(source->run.state) == ENTRY_FULL)) {
        TRY(run_cursor_key(&source->run, &source->key, err));
        if (LIKELY(!is_past_range(read, source->key))) {
            row_fill_start(&reader->fill);
            TRY(run_cursor_fill(&source->run, &reader->fill, err));
            read->reads++;
            return reader_give_row(reader, 0, source->key, row, err);
        }
    }
    return resume_merge(reader, row, err);
}

/* Likewise with one memtable, which is all that a small or new table has. */
static NO_INLINE enum status next_of_sole_memtable(struct store_reader *reader,
                                                   struct source *source, struct store_row *row,
                                                   struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    memtable_next(&source->memory);
    if (UNLIKELY(source->memory.version == NULL))
        return resume_merge(reader, row, err);
    const struct entry entry = stack_entry_of(source->memory.version);
    const struct slice key = memtable_key(source->memory.version);
    if (UNLIKELY(entry_kind_of(entry.state) != ENTRY_FULL || is_past_range(read, key)))
        return resume_merge(reader, row, err);
    row_fill_start(&reader->fill);
    if (reader->fill.count > 0)
        entry_fill(&entry, &reader->fill);
    read->reads++;
    return reader_give_row(reader, 0, key, row, err);
}

static NO_INLINE enum status next_of_many(struct store_reader *reader, struct store_row *row,
                                          struct error *err)
{
    TRY(step_taken(&reader->ordered, err));
    return merge_next(reader, row, err);
}

enum status embedded_next(struct store_reader *reader, struct store_row *row, struct error *err)
{
    struct ordered_read *read = &reader->ordered;
    if (read->sole != NULL)
        return read->sole->ref != NULL ? next_of_sole_run(reader, read->sole, row, err)
                                       : next_of_sole_memtable(reader, read->sole, row, err);
    return next_of_many(reader, row, err);
}
