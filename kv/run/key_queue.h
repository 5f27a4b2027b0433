/*
 * The sources of a merge, sorted by their current keys. Unlike a heap it keeps equal keys side by
 * side, and a source that stays in front costs one comparison.
 */
#pragma once

#include "base/search.h"
#include "kv/key.h"

/* A member of the source's own structure. */
struct queued {
    struct slice key;
    uint32_t rank; /* The lower comes first among equal keys. */
};

struct key_queue {
    struct queued **items; /* The caller's array. */
    size_t count;
};

static inline bool queued_before(const struct queued *a, const struct queued *b)
{
    int order = key_compare(a->key, b->key);
    return order < 0 || (order == 0 && a->rank < b->rank);
}

/* Moves item `index`, whose key has grown, to its place among those after it. */
static inline void key_queue_sink(struct key_queue *queue, size_t index)
{
    struct queued **items = queue->items, *item = items[index];
    if (index + 1 == queue->count || queued_before(item, items[index + 1]))
        return;
    size_t place = LOWER_BOUND(at, index + 2, queue->count, queued_before(items[at], item)) - 1;
    for (; index < place; index++)
        items[index] = items[index + 1];
    items[place] = item;
}

/* The array must have room. */
static inline void key_queue_add(struct key_queue *queue, struct queued *item)
{
    memmove(queue->items + 1, queue->items, queue->count++ * sizeof *queue->items);
    queue->items[0] = item;
    key_queue_sink(queue, 0);
}

static inline void key_queue_remove(struct key_queue *queue, size_t index)
{
    memmove(queue->items + index, queue->items + index + 1,
            (--queue->count - index) * sizeof *queue->items);
}

/* How many items have the least key. */
static inline size_t key_queue_ties(const struct key_queue *queue)
{
    size_t count = 1;
    while (count < queue->count && key_compare(queue->items[count]->key, queue->items[0]->key) == 0)
        count++;
    return count;
}
