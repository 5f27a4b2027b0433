/*
 * A B+tree that never removes a key.
 *
 * A slot holds its key's first 16 bytes as two integers, so most comparisons stay within the node.
 * The writer makes a node's revision odd while it moves slots; a reader that finds a revision
 * changed starts again. Whatever a reader loads meanwhile is stale but valid, since nothing is
 * freed. Full nodes split on the way down, so a split changes only the node and its parent.
 */
#pragma once

#include <sched.h>

#include "kv/memtable/memtable.h"

#define NODE_SLOTS 31 /* One less than a power of two. */

#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

struct slot {
    _Atomic uint64_t high;
    _Atomic uint64_t low;
    struct memtable_version *_Atomic version;
};

/* In an inner node, slot i has the least key of child i; slot 0 does not count. */
struct memtable_node {
    _Atomic uint32_t revision;
    _Atomic uint32_t count;
    bool inner;
    struct memtable_node *_Atomic next;
    struct slot slots[NODE_SLOTS];
    struct memtable_node *_Atomic children[];
};

/* A Bloom filter in which a key's bits share a word. */
struct filter {
    uint64_t mask;
    _Atomic uint64_t words[];
};

struct memtable {
    struct memtable_node *_Atomic root;
    struct filter *_Atomic filter; /* Made only if some look-up has missed. */
    atomic_bool missed;
    _Atomic uint64_t first_stamp;
    struct budget *budget;
    atomic_uint references;
    char apart[CACHE_LINE_SIZE]; /* Readers' cache line stays clear of what each insert writes. */
    _Atomic uint64_t key_count;
    _Atomic int64_t net_rows;
    atomic_size_t size;
    size_t allocated;
    struct block *blocks;
    char *free_start; /* Versions are cut from this end of the newest block, */
    char *free_end;   /* and nodes from this one. */
};

struct probe {
    uint128 head;
    struct slice key;
};

/* ---- Searching ---- */

ALWAYS_INLINE struct probe probe_of(struct slice key)
{
    uint64_t low = key.size > sizeof low ? key_head(slice_skip(key, sizeof low)) : 0;
    return (struct probe){(uint128)key_head(key) << 64 | low, key};
}

ALWAYS_INLINE uint128 slot_head(const struct slot *slot)
{
    return (uint128)LOAD(slot->high) << 64 | LOAD(slot->low);
}

ALWAYS_INLINE void prefetch_node(const struct memtable_node *node)
{
    for (size_t offset = 0; offset < sizeof *node; offset += CACHE_LINE_SIZE)
        PREFETCH((const char *)node + offset);
}

/* How many slots have a head below `head`. Unused slots have the highest, so no step branches. */
ALWAYS_INLINE uint32_t search_heads(const struct memtable_node *node, uint128 head)
{
    const struct slot *base = node->slots;
#pragma GCC unroll 8
    for (size_t step = (NODE_SLOTS + 1) / 2; step > 0; step /= 2)
        base += step & (0 - (size_t)(slot_head(&base[step - 1]) < head));
    return (uint32_t)(base - node->slots);
}

/* Settles among slots from `low` on, the first of which has the probe's head. */
static inline uint32_t search_ties(const struct memtable_node *node, uint32_t low, uint32_t high,
                                   const struct probe *probe, bool *equal)
{
    for (uint32_t middle = low; low < high; middle = (low + high) / 2) {
        const struct slot *slot = &node->slots[middle];
        int order = slot_head(slot) != probe->head
                        ? 1
                        : key_compare(memtable_key(LOAD(slot->version)), probe->key);
        if (order == 0) {
            *equal = true;
            return middle;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The first slot whose key is not below the probe's. */
ALWAYS_INLINE uint32_t search(const struct memtable_node *node, const struct probe *probe,
                              bool *equal)
{
    uint32_t count = LOAD(node->count);
    uint32_t position = search_heads(node, probe->head);
    position = MAX(MIN(position, count), node->inner);
    *equal = false;
    if (position < count && slot_head(&node->slots[position]) == probe->head)
        return search_ties(node, position, count, probe, equal);
    return position;
}

ALWAYS_INLINE uint32_t child_position(const struct memtable_node *node, const struct probe *probe)
{
    bool equal;
    uint32_t position = search(node, probe, &equal);
    return position - !equal;
}

static inline uint32_t settled_revision(const struct memtable_node *node)
{
    uint32_t revision;
    while (UNLIKELY((revision = LOAD(node->revision)) & 1))
        sched_yield();
    return revision;
}

enum target { TARGET_FROM, TARGET_BEFORE, TARGET_END };

/* Where a descent ended: at the first slot that is not below the probe. */
struct place {
    const struct memtable_node *leaf;
    uint32_t revision;
    uint32_t position;
    bool equal;
};

/* False if the writer got in the way. The caller checks the leaf's revision after using it. */
ALWAYS_INLINE bool descend(const struct memtable *memtable, const struct probe *probe,
                           enum target target, struct place *place)
{
    const struct memtable_node *node = LOAD(memtable->root);
    uint32_t revision = settled_revision(node);
    if (node != LOAD(memtable->root))
        return false;
    for (;;) {
        bool equal = false;
        uint32_t position = target == TARGET_END ? LOAD(node->count) : search(node, probe, &equal);
        if (!node->inner) {
            *place = (struct place){node, revision, position, equal};
            return true;
        }
        const struct memtable_node *child =
            LOAD(node->children[position - !(equal && target == TARGET_FROM)]);
        prefetch_node(child);
        uint32_t child_revision = settled_revision(child);
        if (LOAD(node->revision) != revision)
            return false;
        node = child;
        revision = child_revision;
    }
}

ALWAYS_INLINE uint64_t filter_bits(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) |
           UINT64_C(1) << (hash >> 46 & 63);
}
