#include "kv/column/sort.h"

#define INSERTION_COUNT_MAX 24
#define RADIX_BITS 8
#define RADIX (1U << RADIX_BITS)
/* A head holds seven bytes and, in its last, how many of them there are, or this for "more". */
#define HEAD_BYTES 7
#define HEAD_CONTINUES 8
#define PREFETCH_DISTANCE 12
#define CANCEL_CHECK_COUNT_MIN 2048

static struct slice rest_of(const struct sort_item *item, size_t depth)
{
    return slice_skip(sort_item_bytes(item->bytes), depth);
}

static void insert_by_heads(struct sort_item *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct sort_item item = items[i];
        size_t place = i;
        for (; place > 0 && items[place - 1].head > item.head; place--)
            items[place] = items[place - 1];
        items[place] = item;
    }
}

static NO_INLINE void distribute(const struct sort_item *from, struct sort_item *to, size_t count,
                                 uint64_t least, unsigned shift, size_t *ends)
{
    memset(ends, 0, RADIX * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(from[i].head - least) >> shift]++;
    for (size_t digit = 0, start = 0; digit < RADIX; digit++) {
        size_t size = ends[digit];
        ends[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++)
        to[ends[(from[i].head - least) >> shift]++] = from[i];
}

/* Each level spreads the heads' actual range over the buckets, so there are at most eight. */
static enum status sort_by_heads(struct sort_item *items, struct sort_item *spare, size_t count,
                                 const struct cancel *cancel, struct error *err)
{
    if (count <= INSERTION_COUNT_MAX) {
        insert_by_heads(items, count);
        return STATUS_OK;
    }
    if (count >= CANCEL_CHECK_COUNT_MIN)
        TRY(cancel_check(cancel, err));
    uint64_t least = UINT64_MAX, most = 0;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        sorted &= items[i].head >= most;
        least = MIN(least, items[i].head);
        most = MAX(most, items[i].head);
    }
    if (sorted)
        return STATUS_OK;
    unsigned bits = 64 - (unsigned)__builtin_clzll(most - least);
    size_t ends[RADIX];
    distribute(items, spare, count, least, bits > RADIX_BITS ? bits - RADIX_BITS : 0, ends);
    for (size_t digit = 0, start = 0; digit < RADIX; start = ends[digit++])
        if (ends[digit] - start > 1)
            TRY(sort_by_heads(spare + start, items + start, ends[digit] - start, cancel, err));
    memcpy(items, spare, count * sizeof *items);
    return STATUS_OK;
}

/* Skips the bytes from `depth` on that all items share, sets the heads, and returns their depth. */
static size_t load_heads(struct sort_item *items, size_t count, size_t depth)
{
    struct slice shared = rest_of(&items[0], depth);
    for (size_t i = 1; i < count && shared.size > 0; i++) {
        if (i + PREFETCH_DISTANCE < count)
            PREFETCH(items[i + PREFETCH_DISTANCE].bytes);
        shared.size = key_shared_size(shared, rest_of(&items[i], depth));
    }
    depth += shared.size;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            PREFETCH(items[i + PREFETCH_DISTANCE].bytes);
        struct slice rest = rest_of(&items[i], depth);
        items[i].head = (key_head(rest) & ~(uint64_t)0xff) | MIN(rest.size, HEAD_CONTINUES);
    }
    return depth;
}

/* Recurses only into ties of at most half the items, so long shared prefixes need no deep stack. */
static enum status sort_from(struct sort_item *items, struct sort_item *spare, size_t count,
                             size_t depth, const struct cancel *cancel, struct error *err)
{
    while (count > 1) {
        depth = load_heads(items, count, depth) + HEAD_BYTES;
        TRY(sort_by_heads(items, spare, count, cancel, err));
        size_t large_start = 0, large_count = 0;
        for (size_t start = 0, end = 0; start < count; start = end) {
            while (end < count && items[end].head == items[start].head)
                end++;
            if (end - start == 1 || (items[start].head & 0xff) != HEAD_CONTINUES)
                continue;
            if (end - start > count / 2) {
                large_start = start;
                large_count = end - start;
            } else {
                TRY(sort_from(items + start, spare, end - start, depth, cancel, err));
            }
        }
        items += large_start;
        count = large_count;
    }
    return STATUS_OK;
}

enum status sort_items(struct sort_item *items, struct sort_item *spare, size_t count,
                       const struct cancel *cancel, struct error *err)
{
    size_t ordered = 1;
    while (ordered < count &&
           key_compare(rest_of(&items[ordered - 1], 0), rest_of(&items[ordered], 0)) <= 0)
        ordered++;
    return ordered < count ? sort_from(items, spare, count, 0, cancel, err) : STATUS_OK;
}
