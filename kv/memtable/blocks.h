/*
 * The memory of memtables, counted as BUDGET_WRITES. Safe from any thread.
 *
 * While writes go on, the huge pages of a flushed memtable are kept for the next, which spares the
 * writer from waiting for the kernel to clear new ones.
 */
#pragma once

#include <pthread.h>

#include "base/budget.h"

struct block {
    struct block *older;
    size_t size; /* With this header. */
};

struct block_pool {
    struct budget *budget;
    pthread_mutex_t mutex;
    struct block *spares;
    size_t spare_bytes;
    size_t spare_limit;
};

/* A pool that keeps no spares, and needs no freeing while that is so. */
#define BLOCK_POOL(budget) ((struct block_pool){budget, PTHREAD_MUTEX_INITIALIZER})

/* Frees the spares beyond `bytes`, and keeps no more than that from now on. */
void block_pool_limit(struct block_pool *pool, size_t bytes);
/* NULL without memory. */
MUST_USE struct block *block_allocate(struct block_pool *pool, size_t size);
/* Frees `block`, which may be NULL, and all older ones. */
void block_free_all(struct block_pool *pool, struct block *block);
