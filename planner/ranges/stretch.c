#include "planner/ranges/stretch.h"

/* More ranges than this, over all salt buckets, cost more than they can save. */
#define SALTED_RANGES_MAX ((size_t)1 << 20)

static bool is_expandable(const struct key_span *span, struct key_part part)
{
    return span->rest != NULL && key_range_is_point(span->range, part);
}

/* The stretches that listing `depth` fields gives; stops counting past `limit`. */
static size_t count_stretches(const struct key_set *set, const struct key_part *parts,
                              uint32_t depth, size_t limit)
{
    if (depth == 1)
        return set->count;
    size_t count = 0;
    for (size_t i = 0; i < set->count && count <= limit; i++)
        count += is_expandable(&set->spans[i], *parts)
                     ? count_stretches(set->spans[i].rest, parts + 1, depth - 1, limit - count)
                     : 1;
    return count;
}

struct listing {
    struct arena *arena;
    const struct key_layout *layout;
    uint32_t field_count;
    uint32_t depth;
    struct key_stretches *out;
};

static enum status concatenate(struct arena *arena, struct slice head, struct slice tail,
                               struct slice *joined, struct error *err)
{
    if (head.size == 0) {
        *joined = tail;
        return STATUS_OK;
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_alloc(arena, head.size + tail.size), err);
    slice_write(slice_write(bytes, head), tail);
    *joined = slice_make(bytes, head.size + tail.size);
    return STATUS_OK;
}

static enum status add_stretch(struct listing *listing, struct key_stretch stretch,
                               struct slice prefix, struct slice end, struct error *err)
{
    if (end.size > 0 || prefix.size == 0) {
        TRY(concatenate(listing->arena, prefix, end, &stretch.range.end, err));
    } else {
        struct buffer successor = {.size = prefix.size};
        TRY_ALLOC(successor.data = arena_copy(listing->arena, prefix.data, prefix.size), err);
        key_successor(&successor, 0);
        stretch.range.end = buffer_slice(&successor);
    }
    size_t count = listing->out->list.count;
    struct key_stretch *last = count > 0 ? &listing->out->list.items[count - 1] : NULL;
    /* Listed values stay apart, as lookups and estimates work best on them. */
    if (last == NULL || (last->prefix && stretch.prefix) || last->sparse != stretch.sparse ||
        !slice_equal(last->range.end, stretch.range.start)) {
        TRY_PUSH(listing->arena, &listing->out->list, err, stretch);
        return STATUS_OK;
    }
    last->range.end = stretch.range.end;
    last->whole = last->prefix = false;
    if (last->bucket != stretch.bucket)
        last->bucket = BUCKET_ANY;
    return STATUS_OK;
}

static enum status list_field(struct listing *listing, const struct key_set *set, uint32_t field,
                              struct slice prefix, int16_t bucket, struct error *err)
{
    const struct key_layout *layout = listing->layout;
    for (size_t i = 0; i < set->count; i++) {
        const struct key_span *span = &set->spans[i];
        struct key_stretch stretch = {.bucket = bucket, .sparse = span->rest != NULL};
        TRY(concatenate(listing->arena, prefix, span->range.start, &stretch.range.start, err));
        stretch.prefix = key_range_is_point(span->range, layout_fields(layout)[field]);
        stretch.whole = stretch.prefix && field + 1 == listing->field_count;
        if (stretch.prefix && layout->salt_buckets != 0 && field + 1 == layout->salt_parts)
            stretch.bucket = key_salt(stretch.range.start, layout->salt_buckets);
        if (stretch.prefix && stretch.sparse && field + 1 < listing->depth)
            TRY(list_field(listing, span->rest, field + 1, stretch.range.start, stretch.bucket,
                           err));
        else
            TRY(add_stretch(listing, stretch, prefix, span->range.end, err));
    }
    return STATUS_OK;
}

enum status stretches_list(struct arena *arena, const struct key_layout *layout, size_t limit,
                           struct key_stretches *stretches, struct error *err)
{
    if (stretches->set == NULL) {
        TRY_PUSH(arena, &stretches->list, err, (struct key_stretch){.bucket = BUCKET_ANY});
        return STATUS_OK;
    }
    uint32_t field_count = layout->count - (layout->salt_buckets != 0);
    struct listing listing = {arena, layout, field_count, field_count, stretches};
    while (listing.depth > 1 &&
           count_stretches(stretches->set, layout_fields(layout), listing.depth, limit) > limit)
        listing.depth--;
    return list_field(&listing, stretches->set, 0, SLICE(""), BUCKET_ANY, err);
}

bool stretches_are_whole(const struct key_stretches *stretches)
{
    for (size_t i = 0; i < stretches->list.count; i++)
        if (!stretches->list.items[i].whole)
            return false;
    return true;
}

struct key_stretch stretches_hull(const struct key_stretches *stretches)
{
    struct key_stretch hull = stretches->list.items[0];
    hull.sparse = false;
    for (size_t i = 1; i < stretches->list.count; i++) {
        hull.range.end = stretches->list.items[i].range.end;
        hull.whole = hull.prefix = false;
        if (hull.bucket != stretches->list.items[i].bucket)
            hull.bucket = BUCKET_ANY;
    }
    return hull;
}

static size_t salted_size(struct key_range range)
{
    return range.start.size + range.end.size + 2;
}

static struct key_range write_salted(char *out, struct key_range range, int bucket)
{
    char *end = slice_write(out + 1, range.start);
    *out = (char)bucket;
    *end = (char)(bucket + (range.end.size == 0));
    slice_write(end + 1, range.end);
    bool unbounded = range.end.size == 0 && bucket == UINT8_MAX;
    return (struct key_range){{out, range.start.size + 1}, {end, range.end.size + !unbounded}};
}

enum status key_range_in_bucket(struct key_range range, int bucket, struct buffer *out,
                                struct key_range *salted, struct error *err)
{
    char *bytes;
    buffer_clear(out);
    TRY_ALLOC(bytes = buffer_reserve(out, salted_size(range)), err);
    *salted = write_salted(bytes, range, bucket);
    return STATUS_OK;
}

/* Sets `starts[b]` to the number of ranges before bucket b, and returns the total. */
static size_t place_buckets(const struct key_stretches *stretches, uint32_t buckets, size_t *starts)
{
    size_t everywhere = 0;
    memset(starts, 0, buckets * sizeof *starts);
    for (size_t i = 0; i < stretches->list.count; i++) {
        int bucket = stretches->list.items[i].bucket;
        ++*(bucket == BUCKET_ANY ? &everywhere : &starts[bucket]);
    }
    size_t total = 0;
    for (uint32_t bucket = 0; bucket < buckets; bucket++) {
        size_t own = starts[bucket];
        starts[bucket] = total;
        total += own + everywhere;
    }
    return total;
}

static enum status salt_ranges(struct arena *arena, uint32_t buckets,
                               const struct key_stretches *stretches,
                               const struct key_range **ranges, size_t *count, struct error *err)
{
    size_t *next;
    struct key_stretch hull;
    struct key_stretches joined = {.list = {&hull, 1}};
    TRY_NEW(next, arena, buckets, err);
    if (place_buckets(stretches, buckets, next) > MAX(SALTED_RANGES_MAX, stretches->list.count)) {
        hull = stretches_hull(stretches);
        stretches = &joined;
    }
    struct key_range *salted;
    *count = place_buckets(stretches, buckets, next);
    TRY_NEW(salted, arena, *count, err);
    *ranges = salted;
    for (size_t i = 0; i < stretches->list.count; i++) {
        const struct key_stretch *stretch = &stretches->list.items[i];
        int last = stretch->bucket == BUCKET_ANY ? (int)buckets - 1 : stretch->bucket;
        for (int bucket = MAX(stretch->bucket, 0); bucket <= last; bucket++) {
            char *bytes;
            TRY_ALLOC(bytes = arena_alloc(arena, salted_size(stretch->range)), err);
            salted[next[bucket]++] = write_salted(bytes, stretch->range, bucket);
        }
    }
    return STATUS_OK;
}

enum status stretches_ranges(struct arena *arena, const struct key_layout *layout,
                             const struct key_stretches *stretches, const struct key_range **ranges,
                             size_t *count, struct error *err)
{
    if (layout->salt_buckets != 0 && stretches->set != NULL)
        return salt_ranges(arena, layout->salt_buckets, stretches, ranges, count, err);
    struct key_range *plain;
    *count = stretches->list.count;
    TRY_NEW(plain, arena, *count, err);
    for (size_t i = 0; i < *count; i++)
        plain[i] = stretches->list.items[i].range;
    *ranges = plain;
    return STATUS_OK;
}

/* Extends the prefix in `target` to where `span` begins, in the direction of travel. */
static enum key_verdict enter_span(const struct key_span *span, const struct key_part *parts,
                                   bool reverse, struct buffer *target)
{
    for (; is_expandable(span, *parts); parts++) {
        buffer_append(target, span->range.start);
        span = &span->rest->spans[reverse ? span->rest->count - 1 : 0];
    }
    buffer_append(target, reverse ? span->range.end : span->range.start);
    if (reverse && span->range.end.size == 0)
        key_successor(target, 0);
    return KEY_SKIP;
}

/* `key` is read up to the set's field, and what precedes that field matches. */
static enum key_verdict locate(const struct key_set *set, const struct key_part *parts,
                               const char *key_start, struct reader key, bool reverse,
                               struct buffer *target)
{
    struct slice part = key_skip(&key, *parts);
    struct slice prefix = slice_make(key_start, (size_t)(part.data - key_start));
    size_t i = key_set_find(set, 0, part);
    if (i < set->count && slice_compare(set->spans[i].range.start, part) <= 0) {
        const struct key_span *span = &set->spans[i];
        if (span->rest == NULL)
            return KEY_MATCHES;
        enum key_verdict verdict = locate(span->rest, parts + 1, key_start, key, reverse, target);
        if (verdict != KEY_PAST)
            return verdict;
        if (!key_range_is_point(span->range, *parts)) {
            /* Only the data can tell which value of this field comes next. */
            buffer_append(target, slice_make(key_start, prefix.size + part.size));
            if (!reverse)
                key_successor(target, 0);
            return target->size > 0 ? KEY_SKIP : KEY_PAST;
        }
        i += !reverse;
    }
    if (i == (reverse ? 0 : set->count))
        return KEY_PAST;
    buffer_append(target, prefix);
    return enter_span(&set->spans[i - reverse], parts, reverse, target);
}

enum key_verdict key_set_locate(const struct key_set *set, const struct key_layout *layout,
                                struct slice key, bool reverse, struct buffer *target)
{
    buffer_clear(target);
    return locate(set, layout_fields(layout), key.data, (struct reader){key}, reverse, target);
}
