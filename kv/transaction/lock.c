/*
 * Each holder or waiter of a name is a node in a hash table; an upgrade is a second node. Owners
 * keep their nodes on a stack. Taking or releasing a free lock touches only its stripe.
 *
 * All waiting happens under one mutex, taken before any stripe, so the graph of who waits for whom
 * stands still while it is searched for a cycle.
 */
#include "kv/transaction/lock.h"

#include <sched.h>
#include <stdlib.h>

#include "base/condition.h"

#define CHUNK_NODES 1024
#define BUCKETS_MIN 64
#define BUCKETS_KEPT 1024
/* How often a waiter looks whether it has been cancelled. */
#define WAKE_INTERVAL (20 * MICROS_PER_MILLI)
#define QUEUE_CHECK_FIRST (100 * MICROS_PER_MILLI)
#define QUEUE_CHECK_INTERVAL MICROS_PER_SECOND

struct lock_node {
    uint64_t name;
    struct lock_node *next;
    struct lock_owner *owner;
    bool exclusive;
    bool waiting;
};

struct lock_chunk {
    struct lock_chunk *older;
    struct lock_node nodes[CHUNK_NODES];
};

/* ---- Stripes ---- */

void lock_table_init(struct lock_table *table)
{
    *table = (struct lock_table){.wait_mutex = PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < LOCK_STRIPES; i++)
        table->stripes[i].buckets = &table->stripes[i].only_bucket;
}

static void free_buckets(struct lock_stripe *stripe)
{
    if (stripe->mask != 0)
        free(stripe->buckets);
    stripe->only_bucket = NULL;
    stripe->buckets = &stripe->only_bucket;
    stripe->mask = 0;
}

void lock_table_free(struct lock_table *table)
{
    for (size_t i = 0; i < LOCK_STRIPES; i++)
        free_buckets(&table->stripes[i]);
    pthread_mutex_destroy(&table->wait_mutex);
}

/* A stripe is held for a few instructions, and leaving it needs no atomic exchange. */
static struct lock_stripe *enter_stripe(struct lock_table *table, uint64_t name)
{
    struct lock_stripe *stripe = &table->stripes[(name >> 32) % LOCK_STRIPES];
    while (UNLIKELY(atomic_exchange_explicit(&stripe->busy, true, memory_order_acquire)))
        sched_yield();
    return stripe;
}

static void leave_stripe(struct lock_stripe *stripe)
{
    atomic_store_explicit(&stripe->busy, false, memory_order_release);
}

static struct lock_node **bucket_of(const struct lock_stripe *stripe, uint64_t name)
{
    return &stripe->buckets[name & stripe->mask];
}

/* Without memory the chains just stay long. */
static void grow_stripe(struct lock_stripe *stripe)
{
    uint32_t count = MAX((stripe->mask + 1) * 4, BUCKETS_MIN);
    struct lock_node **buckets = calloc(count, sizeof(struct lock_node *));
    if (buckets == NULL)
        return;
    for (uint32_t i = 0; i <= stripe->mask; i++) {
        for (struct lock_node *node = stripe->buckets[i], *next; node != NULL; node = next) {
            next = node->next;
            node->next = buckets[node->name & (count - 1)];
            buckets[node->name & (count - 1)] = node;
        }
    }
    free_buckets(stripe);
    stripe->buckets = buckets;
    stripe->mask = count - 1;
}

static void link_node(struct lock_stripe *stripe, struct lock_node *node)
{
    if (UNLIKELY(++stripe->count > stripe->mask + 4))
        grow_stripe(stripe);
    struct lock_node **bucket = bucket_of(stripe, node->name);
    node->next = *bucket;
    *bucket = node;
}

/* Returns whether anyone waits for the name. */
static bool unlink_node(struct lock_stripe *stripe, const struct lock_node *node)
{
    bool awaited = false;
    for (struct lock_node **link = bucket_of(stripe, node->name); *link != NULL;) {
        if (*link == node) {
            *link = node->next;
        } else {
            awaited |= (*link)->waiting && (*link)->name == node->name;
            link = &(*link)->next;
        }
    }
    if (--stripe->count == 0 && stripe->mask >= BUCKETS_KEPT)
        free_buckets(stripe);
    return awaited;
}

/* ---- Owners ---- */

void lock_owner_init(struct lock_owner *owner, struct lock_table *table,
                     const struct cancel *cancel)
{
    *owner = (struct lock_owner){.table = table, .cancel = cancel};
    condition_init(&owner->wake);
}

void lock_owner_free(struct lock_owner *owner)
{
    assert(owner->count == 0);
    free(owner->spare);
    pthread_cond_destroy(&owner->wake);
}

static struct lock_node *push_node(struct lock_owner *owner)
{
    if (owner->count % CHUNK_NODES == 0) {
        struct lock_chunk *chunk = owner->spare != NULL ? owner->spare : malloc(sizeof *chunk);
        if (chunk == NULL)
            return NULL;
        owner->spare = NULL;
        chunk->older = owner->chunk;
        owner->chunk = chunk;
    }
    return &owner->chunk->nodes[owner->count++ % CHUNK_NODES];
}

static void pop_node(struct lock_owner *owner)
{
    if (--owner->count % CHUNK_NODES != 0)
        return;
    if (owner->spare != NULL)
        free(owner->spare);
    owner->spare = owner->chunk;
    owner->chunk = owner->chunk->older;
}

/* ---- Waiting: all under the wait mutex ---- */

/* Whether `waiter` must let `other` go first. With `queued`, earlier waiters count too. */
static bool blocks(const struct lock_node *other, const struct lock_node *waiter, bool queued)
{
    if (other->name != waiter->name || other->owner == waiter->owner ||
        !(other->exclusive || waiter->exclusive))
        return false;
    return !other->waiting || (queued && other->owner->ticket < waiter->owner->ticket);
}

static bool is_blocked(const struct lock_stripe *stripe, const struct lock_node *waiter)
{
    for (const struct lock_node *node = *bucket_of(stripe, waiter->name); node; node = node->next) {
        if (blocks(node, waiter, true))
            return true;
    }
    return false;
}

/* Grants the lock to those at the head of its queue who can have it, and lists them in `*granted`.
 */
static bool grant_head(struct lock_stripe *stripe, uint64_t name, struct lock_owner **granted)
{
    struct lock_node *first = *bucket_of(stripe, name);
    uint64_t head = UINT64_MAX;
    for (const struct lock_node *node = first; node != NULL; node = node->next) {
        if (node->name == name && node->waiting)
            head = MIN(head, node->owner->ticket);
    }
    const struct lock_owner *before = *granted;
    for (struct lock_node *node = first; node != NULL; node = node->next) {
        if (node->name != name || !node->waiting || node->owner->ticket != head ||
            is_blocked(stripe, node))
            continue;
        node->waiting = false;
        node->owner->awaited = NULL;
        node->owner->next_to_visit = *granted;
        *granted = node->owner;
    }
    return *granted != before;
}

static void grant_waiters(struct lock_table *table, uint64_t name)
{
    struct lock_stripe *stripe = enter_stripe(table, name);
    struct lock_owner *granted = NULL;
    while (grant_head(stripe, name, &granted))
        continue;
    leave_stripe(stripe);
    for (; granted != NULL; granted = granted->next_to_visit)
        pthread_cond_signal(&granted->wake);
}

static bool waits_for_itself(struct lock_owner *start, bool queued)
{
    uint64_t search = ++start->table->searches;
    bool cycle = false;
    start->next_to_visit = NULL;
    for (struct lock_owner *pending = start; pending != NULL && !cycle;) {
        const struct lock_node *waiter = pending->awaited;
        pending = pending->next_to_visit;
        struct lock_stripe *stripe = enter_stripe(start->table, waiter->name);
        for (struct lock_node *node = *bucket_of(stripe, waiter->name); node; node = node->next) {
            struct lock_owner *other = node->owner;
            if (!blocks(node, waiter, queued) || other->awaited == NULL || other->visited == search)
                continue;
            cycle |= other == start;
            other->visited = search;
            other->next_to_visit = pending;
            pending = other;
        }
        leave_stripe(stripe);
    }
    return cycle;
}

static enum status check_deadlock(struct lock_owner *owner, struct error *err)
{
    if (owner->awaited == NULL || !waits_for_itself(owner, false))
        return STATUS_OK;
    error_format(err, 0, SQLSTATE_DEADLOCK, "deadlock detected");
    return error_hint(err, "Retry the transaction, and take rows in one order everywhere.");
}

/*
 * A cycle that exists only because of the order of queues is broken by going to the queue's head.
 * The search costs the square of a queue's length, so it is made only after a long wait.
 */
static void check_queues(struct lock_owner *owner)
{
    if (!waits_for_itself(owner, true))
        return;
    owner->ticket = 0;
    grant_waiters(owner->table, owner->awaited->name);
}

static enum status sleep_until_granted(struct lock_owner *owner, struct error *err)
{
    TRY(check_deadlock(owner, err));
    int64_t start = clock_monotonic();
    int64_t end = owner->timeout != 0 ? start + owner->timeout : INT64_MAX;
    int64_t queue_check = start + QUEUE_CHECK_FIRST;
    for (int64_t now = start; owner->awaited != NULL; now = clock_monotonic()) {
        TRY(cancel_check(owner->cancel, err));
        if (now >= end)
            return error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE,
                             "canceling statement due to lock timeout");
        if (now >= queue_check) {
            check_queues(owner);
            queue_check = now + QUEUE_CHECK_INTERVAL;
        } else {
            condition_wait_until(&owner->wake, &owner->table->wait_mutex,
                                 MIN(now + WAKE_INTERVAL, end));
        }
    }
    return STATUS_OK;
}

static COLD enum status wait_for(struct lock_owner *owner, struct lock_node *node, bool upgrade,
                                 struct error *err)
{
    struct lock_table *table = owner->table;
    cancel_announce_wait(owner->cancel);
    pthread_mutex_lock(&table->wait_mutex);
    owner->ticket = upgrade ? 0 : ++table->tickets;
    owner->awaited = node;
    node->waiting = true;
    struct lock_stripe *stripe = enter_stripe(table, node->name);
    link_node(stripe, node);
    leave_stripe(stripe);
    grant_waiters(table, node->name);

    enum status status = sleep_until_granted(owner, err);
    if (status != STATUS_OK) {
        owner->awaited = NULL;
        enter_stripe(table, node->name);
        unlink_node(stripe, node);
        leave_stripe(stripe);
        grant_waiters(table, node->name);
        pop_node(owner);
    }
    pthread_mutex_unlock(&table->wait_mutex);
    return status;
}

/* ---- Taking and releasing ---- */

enum status lock_acquire(struct lock_owner *owner, uint64_t name, bool exclusive, bool *granted,
                         struct error *err)
{
    struct lock_node *node;
    TRY_ALLOC(node = push_node(owner), err);
    *node = (struct lock_node){.name = name, .owner = owner, .exclusive = exclusive};

    bool held = false;
    bool upgrade = false;
    bool conflict = false;
    struct lock_stripe *stripe = enter_stripe(owner->table, name);
    for (const struct lock_node *other = *bucket_of(stripe, name); other; other = other->next) {
        if (other->name != name)
            continue;
        if (other->owner != owner)
            conflict |= exclusive || other->exclusive;
        else if (other->exclusive || !exclusive)
            held = true;
        else
            upgrade = true;
    }
    if (!held && !conflict)
        link_node(stripe, node);
    leave_stripe(stripe);

    if (granted != NULL)
        *granted = held || !conflict;
    if (!held && conflict && granted == NULL)
        return wait_for(owner, node, upgrade, err);
    if (held || conflict)
        pop_node(owner);
    return STATUS_OK;
}

void lock_release_to(struct lock_owner *owner, size_t count)
{
    struct lock_table *table = owner->table;
    for (; owner->count > count; pop_node(owner)) {
        const struct lock_node *node = &owner->chunk->nodes[(owner->count - 1) % CHUNK_NODES];
        struct lock_stripe *stripe = enter_stripe(table, node->name);
        bool awaited = unlink_node(stripe, node);
        leave_stripe(stripe);
        if (UNLIKELY(awaited)) {
            pthread_mutex_lock(&table->wait_mutex);
            grant_waiters(table, node->name);
            pthread_mutex_unlock(&table->wait_mutex);
        }
    }
}
