/*
 * Locks on 64-bit names, shared or exclusive, granted in the order of asking.
 *
 * Callers hash what they lock into a name. Two things with one name only wait for each other when
 * they need not, once in 2^64 pairs. The table is safe from any thread; an owner is one thread's.
 */
#pragma once

#include <pthread.h>

#include "base/clock.h"

#define LOCK_STRIPES 64

struct lock_node;

struct lock_stripe {
    _Alignas(CACHE_LINE_SIZE) atomic_bool busy;
    uint32_t count;
    uint32_t mask;
    struct lock_node **buckets;
    struct lock_node *only_bucket;
};

struct lock_table {
    struct lock_stripe stripes[LOCK_STRIPES];
    pthread_mutex_t wait_mutex;
    uint64_t tickets;
    uint64_t searches;
};

struct lock_owner {
    struct lock_table *table;
    const struct cancel *cancel;
    int64_t timeout; /* Microseconds; 0 for none. */
    size_t count;    /* Of locks held, which is also a mark to release back to. */
    struct lock_chunk *chunk;
    struct lock_chunk *spare;

    /* The rest is guarded by the table's wait mutex. */
    pthread_cond_t wake;
    struct lock_node *awaited;
    uint64_t ticket;
    uint64_t visited;
    struct lock_owner *next_to_visit;
};

/* About what a lock costs in memory. */
#define LOCK_SIZE 48

void lock_table_init(struct lock_table *table);
void lock_table_free(struct lock_table *table);
void lock_owner_init(struct lock_owner *owner, struct lock_table *table,
                     const struct cancel *cancel);
/* It must hold no lock. */
void lock_owner_free(struct lock_owner *owner);

/*
 * Fails with 40P01, 55P03 or 57014 if the wait ends otherwise than in the lock.
 * With a non-NULL `granted` it does not wait, and says whether it got the lock.
 */
MUST_USE enum status lock_acquire(struct lock_owner *owner, uint64_t name, bool exclusive,
                                  bool *granted, struct error *err);
/* Releases all but the first `count` locks. */
void lock_release_to(struct lock_owner *owner, size_t count);
