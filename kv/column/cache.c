#include "kv/column/cache.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/huge.h"
#include "base/spares.h"

/* A zone takes to huge pages after this much, so that a few lookups touch none. */
#define ZONE_THRESHOLD ((size_t)256 << 10)
#define ZONE_OBJECT_SIZE_MAX (HUGE_PAGE_SIZE / 4)
/* How far the cache's size may move, as a share of the limit, before free memory is given back. */
#define TRIM_SHARE 16
#define TRIM_SIZE_MIN ((size_t)4 << 20)
/* Under a larger limit that takes too long for a writer or a lookup, so they leave it to upkeep. */
#define QUICK_TRIM_LIMIT_MAX ((size_t)512 << 20)
#define ROOMY_SPARE_MIN ((size_t)256 << 20)
/*
 * Once it has had to evict, the cache admits only what is missed twice in one period, which lasts
 * for a small part of as many refusals as it has objects. The room that each flush or compaction
 * leaves is soon taken again, so that goes on until the cache is down to this share.
 */
#define EMPTY_SHARE 4
#define BYTES_PER_REFUSAL ((size_t)32 << 10)
#define PERIOD_MIN 16
/* How many objects that cannot go an eviction passes over before it gives up for now. */
#define PATIENCE_TO_ALLOCATE 64
#define PATIENCE_TO_SHRINK 4096
/* How many it promotes before it takes one anyway; a cache that has just filled may have millions.
 */
#define PROMOTIONS_MAX 4096

/* One huge page. Pieces are cut off in order, and it is freed when the last of them is. */
struct cache_segment {
    struct cache_zone *zone; /* While it is that zone's current one. */
    size_t used;
    size_t pieces;
};

/* Precedes each object. */
struct cache_entry {
    struct cache_entry *older, *newer;
    struct cache_slot *slot;
    struct cache_pin *pin;
    struct cache_entry *parent;
    struct cache_segment *segment; /* NULL if it came from malloc(). */
    size_t size;
    uint32_t children;
    bool proven;
};

static_assert(sizeof(struct cache_entry) <= CACHE_LINE_SIZE, "an entry takes one line");

static struct cache_entry *entry_of(void *data)
{
    return (struct cache_entry *)((char *)data - CACHE_LINE_SIZE);
}

void cache_lock(struct cache *cache)
{
    pthread_mutex_lock(&cache->mutex);
}

void cache_unlock(struct cache *cache)
{
    pthread_mutex_unlock(&cache->mutex);
}

/*
 * When the cache shrinks or grows, memory passes between it and other users, who may take theirs
 * from another of malloc()'s heaps or from the system. Unless the freed memory goes back to the
 * system, it is then resident twice.
 */
static void trim(struct cache *cache)
{
    size_t size = cache->heap_bytes, before = cache->trimmed_size;
    size_t step = MAX(cache->budget->limit / TRIM_SHARE, TRIM_SIZE_MIN);
    if (MAX(size, before) - MIN(size, before) <= step ||
        !atomic_compare_exchange_strong(&cache->trimmed_size, &before, size))
        return;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

/* ---- Memory ---- */

bool cache_is_roomy(const struct cache *cache)
{
    size_t ceiling = budget_ceiling(cache->budget, BUDGET_CACHE);
    return budget_has_room(cache->budget, BUDGET_CACHE, MAX(ceiling / 2, ROOMY_SPARE_MIN));
}

bool cache_is_full(struct cache *cache)
{
    const struct budget *budget = cache->budget;
    if (cache->selective &&
        budget->used[BUDGET_CACHE] < budget_ceiling(budget, BUDGET_CACHE) / EMPTY_SHARE)
        cache->selective = false;
    return cache->selective;
}

bool cache_missed_again(struct cache *cache, struct cache_slot *slot)
{
    const struct budget *budget = cache->budget;
    uint64_t refusals = atomic_load_explicit(&cache->refusals, memory_order_relaxed);
    uint16_t period = (uint16_t)(1 + refusals / (budget->limit / BYTES_PER_REFUSAL + PERIOD_MIN));
    if (atomic_exchange_explicit(&slot->missed_in, period, memory_order_relaxed) == period)
        return true;
    atomic_fetch_add_explicit(&cache->refusals, 1, memory_order_relaxed);
    return false;
}

static struct cache_entry *cut_from_zone(struct cache *cache, struct cache_zone *zone, size_t size)
{
    struct cache_segment *segment = zone->segment;
    if (segment == NULL || segment->used + size > HUGE_PAGE_SIZE) {
        if (!cache_is_roomy(cache) || (segment = spares_take(cache->budget, BUDGET_CACHE)) == NULL)
            return NULL;
        *segment = (struct cache_segment){.zone = zone, .used = CACHE_LINE_SIZE};
        if (zone->segment != NULL)
            zone->segment->zone = NULL;
        zone->segment = segment;
    }
    struct cache_entry *entry = (struct cache_entry *)((char *)segment + segment->used);
    *entry = (struct cache_entry){.segment = segment, .size = size};
    segment->used += size;
    segment->pieces++;
    return entry;
}

static void free_entry(struct cache *cache, struct cache_entry *entry)
{
    struct cache_segment *segment = entry->segment;
    if (segment == NULL) {
        budget_release(cache->budget, BUDGET_CACHE, entry->size);
        cache->heap_bytes -= entry->size;
        free(entry);
    } else if (--segment->pieces == 0) {
        if (segment->zone != NULL)
            segment->zone->segment = NULL;
        spares_give(cache->budget, BUDGET_CACHE, segment);
    }
}

/* ---- Eviction ---- */

static void enqueue(struct cache *cache, struct cache_entry *entry, bool proven)
{
    struct cache_queue *queue = proven ? &cache->proven : &cache->probation;
    entry->proven = proven;
    entry->older = queue->newest;
    entry->newer = NULL;
    *(queue->newest != NULL ? &queue->newest->newer : &queue->oldest) = entry;
    queue->newest = entry;
    queue->bytes += entry->size;
}

static void dequeue(struct cache *cache, struct cache_entry *entry)
{
    struct cache_queue *queue = entry->proven ? &cache->proven : &cache->probation;
    *(entry->older != NULL ? &entry->older->newer : &queue->oldest) = entry->newer;
    *(entry->newer != NULL ? &entry->newer->older : &queue->newest) = entry->older;
    queue->bytes -= entry->size;
}

void cache_drop(struct cache *cache, struct cache_slot *slot)
{
    void *data = cache_peek(slot);
    if (data == NULL)
        return;
    struct cache_entry *entry = entry_of(data);
    assert(entry->children == 0);
    atomic_store_explicit(&slot->data, NULL, memory_order_relaxed);
    if (entry->parent != NULL)
        entry->parent->children--;
    dequeue(cache, entry);
    cache->count--;
    free_entry(cache, entry);
}

/* Evicts or promotes the entry, or else moves it to the back of its queue and returns false. */
static bool try_evicting(struct cache *cache, struct cache_entry *entry, size_t *promotions)
{
    /* A piece of a segment gets no second chance, since it would hold the whole segment. */
    bool wanted = atomic_exchange_explicit(&entry->slot->referenced, false, memory_order_relaxed) &&
                  entry->segment == NULL && *promotions < PROMOTIONS_MAX;
    struct cache_pin *pin = entry->pin;
    unsigned unheld = 0;
    if (wanted || entry->children > 0 ||
        !atomic_compare_exchange_strong(&pin->holders, &unheld, CACHE_EVICTING)) {
        bool promoted = wanted && !entry->proven;
        dequeue(cache, entry);
        enqueue(cache, entry, wanted || entry->proven);
        *promotions += promoted;
        return promoted;
    }
    cache_drop(cache, entry->slot);
    atomic_fetch_sub(&pin->holders, CACHE_EVICTING);
    return true;
}

static void make_room(struct cache *cache, size_t size, size_t patience)
{
    const struct cache_queue *probation = &cache->probation, *proven = &cache->proven;
    size_t refusals = 0, promotions = 0;
    while (refusals < patience && !budget_has_room(cache->budget, BUDGET_CACHE, size)) {
        atomic_store_explicit(&cache->selective, true, memory_order_relaxed);
        /* Probation keeps a fifth, unless all that is in it turns out to be pinned. */
        bool from_proven = probation->bytes < proven->bytes / 4 || refusals >= patience / 2;
        const struct cache_queue *queue = from_proven && proven->bytes > 0 ? proven : probation;
        if (queue->oldest == NULL)
            return;
        refusals = try_evicting(cache, queue->oldest, &promotions) ? 0 : refusals + 1;
    }
}

void cache_tidy(struct cache *cache)
{
    if (!budget_has_room(cache->budget, BUDGET_CACHE, 0)) {
        cache_lock(cache);
        make_room(cache, 0, MIN(4 * cache->count, PATIENCE_TO_SHRINK));
        cache_unlock(cache);
    }
    trim(cache);
}

static void shrink(void *context, bool may_pause)
{
    struct cache *cache = context;
    const struct budget *budget = cache->budget;
    /* Even freeing an object would wait for a trim that another thread has begun. */
    if (may_pause || budget->limit <= QUICK_TRIM_LIMIT_MAX ||
        budget->used[BUDGET_CACHE] >
            budget_ceiling(budget, BUDGET_CACHE) + budget->limit / TRIM_SHARE)
        cache_tidy(cache);
}

/* ---- Objects ---- */

void cache_init(struct cache *cache, struct budget *budget)
{
    *cache = (struct cache){.mutex = PTHREAD_MUTEX_INITIALIZER, .budget = budget};
    budget->cache = cache;
    budget->shrink_cache = shrink;
}

void cache_close(struct cache *cache)
{
    assert(cache->probation.oldest == NULL && cache->proven.oldest == NULL);
    if (cache->budget->cache == cache) {
        cache->budget->shrink_cache = NULL;
        cache->budget->cache = NULL;
    }
    pthread_mutex_destroy(&cache->mutex);
}

void *cache_allocate(struct cache *cache, struct cache_zone *zone, size_t size)
{
    size = (size + 2 * CACHE_LINE_SIZE - 1) & ~(size_t)(CACHE_LINE_SIZE - 1);
    struct cache_entry *entry = NULL;
    cache_lock(cache);
    make_room(cache, size, MIN(4 * cache->count, PATIENCE_TO_ALLOCATE));
    if (zone != NULL && (zone->allocated += size) > ZONE_THRESHOLD && size <= ZONE_OBJECT_SIZE_MAX)
        entry = cut_from_zone(cache, zone, size);
    cache_unlock(cache);
    if (entry == NULL) {
        if ((entry = malloc(size)) == NULL)
            return NULL;
        *entry = (struct cache_entry){.size = size};
        budget_charge(cache->budget, BUDGET_CACHE, size);
        cache->heap_bytes += size;
        if (cache->budget->limit <= QUICK_TRIM_LIMIT_MAX)
            trim(cache);
    }
    return (char *)entry + CACHE_LINE_SIZE;
}

void cache_discard(struct cache *cache, void *data)
{
    cache_lock(cache);
    free_entry(cache, entry_of(data));
    cache_unlock(cache);
}

void cache_publish(struct cache *cache, struct cache_slot *slot, struct cache_pin *pin,
                   void *parent, void *data)
{
    struct cache_entry *entry = entry_of(data);
    cache_lock(cache);
    if (cache_peek(slot) != NULL) {
        free_entry(cache, entry);
    } else {
        entry->slot = slot;
        entry->pin = pin;
        if (parent != NULL)
            (entry->parent = entry_of(parent))->children++;
        enqueue(cache, entry, false);
        cache->count++;
        atomic_store_explicit(&slot->data, data, memory_order_release);
    }
    cache_unlock(cache);
}
