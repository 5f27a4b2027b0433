/*
 * Hints: a hash table, in the cache only, that says in which row of its block a key is, or a prefix
 * starts. A group gets one once it has been searched often. A search that starts at the right row
 * fetches keys and cells in one round of cache misses, whatever the keys look like.
 *
 * An entry is a row and a few bits of the hash, or 0. A wrong hint costs time and nothing else.
 */
#pragma once

#include "kv/run/internal.h"

#define HINT_ROW_BITS 10
#define HINT_NONE UINT32_MAX

static_assert(VECTOR_SIZE <= 1 << HINT_ROW_BITS, "a hint can name any row of a block");

/* The Bloom filter has the same keys and prefixes, so this leaves a third of the table empty. */
static inline size_t hints_capacity(const struct run_group *group)
{
    return (size_t)group->filter.size * 5 / 4;
}

static inline size_t hints_place(const struct run_group *group, uint64_t hash)
{
    return (hash >> 32) * hints_capacity(group) >> 32;
}

static inline unsigned hints_tag(uint64_t hash)
{
    return MAX((uint16_t)hash >> HINT_ROW_BITS, 1);
}

static inline void hints_prefetch(const struct run_group *group, uint64_t hash)
{
    const uint16_t *hints = cache_peek(&group->hints);
    if (hints != NULL)
        PREFETCH(hints + hints_place(group, hash));
}

MUST_USE enum status hints_make(struct run_group *group, struct error *err);
/* Counts a search of a group that has no hints, and makes them when that seems worth it. */
MUST_USE enum status hints_consider(struct run_group *group, struct error *err);

/* The row, or HINT_NONE. The caller holds the group's pin. */
static inline uint32_t hints_get(struct run_group *group, uint64_t hash)
{
    const uint16_t *hints = cache_peek(&group->hints);
    if (hints == NULL)
        return HINT_NONE;
    cache_touch(&group->hints);
    for (const uint16_t *hint = hints + hints_place(group, hash); *hint != 0; hint++)
        if (*hint >> HINT_ROW_BITS == hints_tag(hash))
            return *hint & ((1U << HINT_ROW_BITS) - 1);
    return HINT_NONE;
}
