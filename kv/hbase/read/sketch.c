#include "kv/hbase/read/sketch.h"

#include <stdlib.h>

#include "base/search.h"

void sketch_free(struct sketch *sketch)
{
    if (sketch == NULL)
        return;
    arena_free(&sketch->arena);
    free(sketch);
}

/* The position of the first point that is not below `key`, or the count. */
static size_t find_point(const struct sketch *sketch, struct slice key)
{
    return LOWER_BOUND(at, 0, sketch->points.count,
                       key_compare(sketch->points.items[at].key, key) < 0);
}

/* The keys between a point and the one before, as the numbers that follow their common prefix. */
struct gap {
    size_t shared;
    uint64_t low;
    uint64_t width;
};

static struct gap gap_before(const struct sketch *sketch, size_t point)
{
    struct slice low = point > 0 ? sketch->points.items[point - 1].key : SLICE("");
    struct slice high = sketch->points.items[point].key;
    struct gap gap = {key_shared_size(low, high)};
    gap.low = key_head(slice_skip(low, gap.shared));
    gap.width = key_head(slice_skip(high, gap.shared)) - gap.low;
    return gap;
}

/* `point` is the first that is not below `key`. */
static double rows_before(const struct sketch *sketch, size_t point, struct slice key)
{
    if (point == sketch->points.count)
        return sketch->rows;
    const struct sketch_point *above = &sketch->points.items[point];
    struct gap gap = gap_before(sketch, point);
    double share =
        (double)(key_head(slice_skip(key, gap.shared)) - gap.low) / (double)MAX(gap.width, 1);
    return above->before + MAX(above->rows - 1, 0) * share;
}

/* Whether the range is all keys that begin with its start. */
static bool is_prefix(struct key_range range)
{
    size_t size = range.start.size;
    while (size > 0 && (uint8_t)range.start.data[size - 1] == 0xff)
        size--;
    return size > 0 && range.end.size == size &&
           key_shared_size(range.start, range.end) == size - 1 &&
           (uint8_t)range.end.data[size - 1] == (uint8_t)range.start.data[size - 1] + 1;
}

double sketch_rows(const struct sketch *sketch, struct key_range range)
{
    size_t count = sketch->points.count, first = find_point(sketch, range.start);
    size_t end = range.end.size > 0 ? find_point(sketch, range.end) : count;
    if (first == count || end < first)
        return 0;
    double rows = rows_before(sketch, end, range.end) - rows_before(sketch, first, range.start);
    if (end - first > 1 || !is_prefix(range))
        return MAX(rows, 0);
    /* Keys cluster under their prefixes, which neither interpolation nor one sampled key shows. */
    const struct sketch_point *last = &sketch->points.items[MIN(end, count - 1)];
    double room = last->before + last->rows - sketch->points.items[first].before - (end < count);
    double usual = sketch->rows_per_prefix[MIN(range.start.size, SKETCH_PREFIX_MAX)];
    return MAX(rows, MIN(usual, room));
}

/* How many regions start below `key`. */
static size_t regions_below(const struct sketch *sketch, struct slice key)
{
    return LOWER_BOUND(at, 0, sketch->regions.count,
                       slice_compare(sketch->regions.items[at].start, key) < 0);
}

uint32_t sketch_regions(const struct sketch *sketch, struct key_range range)
{
    size_t count = sketch->regions.count, first = regions_below(sketch, range.start);
    size_t end = range.end.size > 0 ? regions_below(sketch, range.end) : count;
    if (first > 0 &&
        (first == count || !slice_equal(sketch->regions.items[first].start, range.start)))
        first--;
    return (uint32_t)(end > first ? end - first : 1);
}

enum status sketch_key_at(const struct sketch *sketch, double rows, struct arena *arena,
                          struct slice *key, struct error *err)
{
    *key = SLICE("");
    if (sketch->points.count == 0)
        return STATUS_OK;
    size_t point =
        LAST_REACHED(at, 0, sketch->points.count, sketch->points.items[at].before <= rows);
    const struct sketch_point *above = &sketch->points.items[point];
    struct gap gap = gap_before(sketch, point);
    double share = MIN((rows - above->before) / MAX(above->rows, 1), 0.999);
    char *bytes;
    TRY_ALLOC(bytes = arena_alloc(arena, gap.shared + sizeof(uint64_t)), err);
    store_u64(slice_write(bytes, slice_make(above->key.data, gap.shared)),
              __builtin_bswap64(gap.low + (uint64_t)(share * (double)gap.width)));
    *key = slice_make(bytes, gap.shared + sizeof(uint64_t));
    return STATUS_OK;
}
