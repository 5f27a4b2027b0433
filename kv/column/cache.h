/*
 * The page cache. Safe from any thread.
 *
 * There is no table to look pages up in: each has a slot in its run's own structures, so a hit is
 * one load. Slots are grouped under a pin, and nothing under a held pin is evicted.
 *
 * New objects queue on probation, and only those that a keyed read has touched are promoted from
 * there, so a scan cannot push out the pages that lookups need.
 */
#pragma once

#include <pthread.h>

#include "base/budget.h"

struct cache_slot {
    _Atomic(void *) data; /* NULL when not cached. */
    uint32_t size;        /* The owner's: of the object in its file. */
    atomic_bool referenced;
    _Atomic uint16_t missed_in; /* The period in which a reader last missed it. */
};

struct cache_pin {
    atomic_uint holders;
};

/* Huge pages for objects that tend to go at the same time, such as one run's. Zeroed at first. */
struct cache_zone {
    struct cache_segment *segment;
    size_t allocated;
};

struct cache_queue {
    struct cache_entry *oldest, *newest;
    size_t bytes;
};

struct cache {
    pthread_mutex_t mutex;
    struct budget *budget;
    struct cache_queue probation, proven;
    size_t count;               /* Of objects. */
    atomic_bool selective;      /* It has had to evict. */
    _Atomic uint64_t refusals;  /* Misses that were not again. */
    atomic_size_t heap_bytes;   /* Those that came from malloc(). */
    atomic_size_t trimmed_size; /* The same when the allocator last gave memory back. */
};

void cache_init(struct cache *cache, struct budget *budget);
/* It must be empty. */
void cache_close(struct cache *cache);
/* Whether so much memory is free that using more of it on a guess harms nothing. */
bool cache_is_roomy(const struct cache *cache);
/* Whether it has had to evict, and has not emptied since. */
bool cache_is_full(struct cache *cache);
/* Notes that a reader has missed an object, and tells whether one also did so lately. */
bool cache_missed_again(struct cache *cache, struct cache_slot *slot);
/*
 * Evicts what is over the budget, and has the allocator give memory back if the cache's size has
 * moved far. That may take long, so under a large limit writers leave it to upkeep.
 */
void cache_tidy(struct cache *cache);

/* Evicts to make room. `zone` may be NULL. The memory goes to cache_publish() or cache_discard().
 */
MUST_USE void *cache_allocate(struct cache *cache, struct cache_zone *zone, size_t size);
void cache_discard(struct cache *cache, void *data);
/*
 * Puts `data` in the slot, or discards it if another thread was first. The caller holds `pin`.
 * If the slot lies in a cached object, that is `parent`, which then stays as long as `data` does.
 */
void cache_publish(struct cache *cache, struct cache_slot *slot, struct cache_pin *pin,
                   void *parent, void *data);

/* To empty the slots of an owner that is going: children first, between lock and unlock. */
void cache_lock(struct cache *cache);
void cache_drop(struct cache *cache, struct cache_slot *slot);
void cache_unlock(struct cache *cache);

/* Set in a pin while an object under it is being evicted. */
#define CACHE_EVICTING (1U << 31)

static inline void cache_hold(struct cache *cache, struct cache_pin *pin)
{
    if (UNLIKELY(atomic_fetch_add(&pin->holders, 1) & CACHE_EVICTING)) {
        cache_lock(cache); /* The evictor has the lock, so this waits for it. */
        cache_unlock(cache);
    }
}

static inline void cache_let_go(struct cache_pin *pin)
{
    atomic_fetch_sub_explicit(&pin->holders, 1, memory_order_release);
}

/* Without the slot's pin, the result is good only as an address to prefetch. */
static inline void *cache_peek(const struct cache_slot *slot)
{
    return atomic_load_explicit(&slot->data, memory_order_acquire);
}

static inline void cache_touch(struct cache_slot *slot)
{
    /* Writing only when needed keeps the line shared between cores. */
    if (!atomic_load_explicit(&slot->referenced, memory_order_relaxed))
        atomic_store_explicit(&slot->referenced, true, memory_order_relaxed);
}
