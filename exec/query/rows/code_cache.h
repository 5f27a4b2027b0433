/*
 * Remembers the group for each combination of dictionary codes and narrow integers, so that a batch
 * whose keys have few values is grouped without looking at them. A zeroed cache is ready once
 * `parts` is set. It belongs to one thread.
 */
#pragma once

#include "exec/query/rows/row_buffer.h"

/* How one key's values are numbered. NULL is 0. */
struct code_part {
    uint64_t dictionary; /* Its id; or 0 for the integers of one `scale` from `low` on. */
    int32_t scale;
    int64_t low;
    uint32_t count; /* Of values, without NULL. */
};

struct code_cache {
    struct code_part *parts;
    uint32_t *groups; /* By code; ROW_NONE where unknown. */
    size_t capacity;
    bool valid;
    uint64_t credit; /* Rows seen since the cache was emptied, which pay for emptying it again. */
    uint32_t rest;   /* Batches to let pass before trying again. */
};

void code_cache_free(struct code_cache *cache);
/* Call this when the groups' numbers change. */
static inline void code_cache_forget(struct code_cache *cache)
{
    cache->valid = false;
}

/* Sets each selected row's code, or returns false if the keys do not suit. Cannot fail. */
bool code_cache_encode(struct code_cache *cache, const struct vector *keys, uint32_t key_count,
                       struct selection selection, uint32_t *codes);
/* Sets each row's group. False if some are unknown. */
bool code_cache_find(const struct code_cache *cache, const uint32_t *codes,
                     struct selection selection, uint32_t *groups);
/* One row, in `rows`, for each unknown code. The caller must then set those codes' groups. */
struct selection code_cache_ask(struct code_cache *cache, const uint32_t *codes,
                                struct selection selection, uint16_t *rows);
