/*
 * One memory limit, shared by writes, queries and the page cache. Safe from any thread.
 *
 * Nothing is set aside. Writes and queries charge what they hold, and flush or spill when they
 * pass their ceilings. The cache may fill whatever those two leave, and shrinks when they grow.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/compiler.h"

enum budget_use { BUDGET_WRITES, BUDGET_QUERIES, BUDGET_CACHE, BUDGET_USE_COUNT };

/* See base/spares.h. */
struct spares {
    pthread_mutex_t mutex;
    struct spare *first;
    size_t bytes;
    size_t unused; /* The least that `bytes` has been lately. */
    size_t limit;
};

/* A zeroed one is ready once it has a limit. */
struct budget {
    atomic_size_t limit;
    atomic_uint cache_share; /* The percentage that the cache can count on; 0 for an eighth. */
    atomic_bool ends_soon;   /* What is cached from now on will hardly be used again. */
    atomic_size_t used[BUDGET_USE_COUNT];
    /* Set once by the cache: evicts until budget_has_room(BUDGET_CACHE, 0) or nothing can go. */
    void (*shrink_cache)(void *cache, bool may_pause);
    void *cache;
    struct spares spares;
};

/* A share of the machine's memory, or of the container's if that is less. */
size_t budget_default_limit(void);
void budget_set_limit(struct budget *budget, size_t limit);

/* The most that `use` should hold, given what the others hold now. */
size_t budget_ceiling(const struct budget *budget, enum budget_use use);
bool budget_has_room(const struct budget *budget, enum budget_use use, size_t size);
/* Always succeeds. For a use other than the cache, the caller must hold no lock of the cache. */
void budget_charge(struct budget *budget, enum budget_use use, size_t size);
void budget_release(struct budget *budget, enum budget_use use, size_t size);
/* Charges or releases the difference between `size` and `*charged`, and updates `*charged`. */
void budget_adjust(struct budget *budget, enum budget_use use, size_t *charged, size_t size);
