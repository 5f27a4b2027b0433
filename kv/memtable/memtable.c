/*
 * A B+tree that never removes a key.
 *
 * A slot holds its key's first 16 bytes as two integers, so most comparisons stay within the node.
 * The writer makes a node's revision odd while it moves slots; a reader that finds a revision
 * changed starts again. Whatever a reader loads meanwhile is stale but valid, since nothing is
 * freed. Full nodes split on the way down, so a split changes only the node and its parent.
 */
#include "kv/memtable/memtable.h"

#include <sched.h>
#include <stdlib.h>

#include "base/huge.h"

#define NODE_SLOTS 31 /* One less than a power of two. */
#define BLOCK_SIZE_MIN ((size_t)2 << 10)
#define EXACT_ESTIMATE_KEYS 32
/* The filter is made anew at 2^6, 2^11 and 2^16 keys, with a few words for each of them. */
#define FILTER_KEY_COUNTS (1U << 6 | 1U << 11 | 1U << 16)
#define FILTER_WORDS_PER_KEY 2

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

struct block {
    struct block *older;
    size_t size;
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
    size_t charged;
    struct block *blocks;
    char *free_start; /* Versions are cut from this end of the newest block, */
    char *free_end;   /* and nodes from this one. */
};

struct probe {
    uint128 head;
    struct slice key;
};

/* ---- Memory ---- */

struct memtable *memtable_create(struct budget *budget)
{
    struct memtable *memtable = calloc(1, sizeof *memtable);
    if (memtable != NULL) {
        memtable->budget = budget;
        memtable->references = 1;
    }
    return memtable;
}

struct memtable *memtable_ref(struct memtable *memtable)
{
    atomic_fetch_add_explicit(&memtable->references, 1, memory_order_relaxed);
    return memtable;
}

void memtable_unref(struct memtable *memtable)
{
    if (memtable == NULL || atomic_fetch_sub(&memtable->references, 1) != 1)
        return;
    while (memtable->blocks != NULL) {
        struct block *older = memtable->blocks->older;
        if (memtable->blocks->size == HUGE_PAGE_SIZE)
            huge_free(memtable->blocks, HUGE_PAGE_SIZE);
        else
            free(memtable->blocks);
        memtable->blocks = older;
    }
    budget_release(memtable->budget, BUDGET_WRITES, memtable->charged);
    free(memtable);
}

static void *new_block(struct memtable *memtable, size_t size)
{
    struct block *block = size == HUGE_PAGE_SIZE ? huge_alloc(size) : malloc(size);
    if (block == NULL)
        return NULL;
    *block = (struct block){memtable->blocks, size};
    memtable->blocks = block;
    memtable->charged += size;
    budget_charge(memtable->budget, BUDGET_WRITES, size);
    return block + 1;
}

static size_t usual_block_size(const struct memtable *memtable)
{
    if (memtable->charged >= 2 * HUGE_PAGE_SIZE)
        return HUGE_PAGE_SIZE;
    return MAX(memtable->charged / 2, BLOCK_SIZE_MIN);
}

static bool make_room(struct memtable *memtable, size_t size)
{
    if (LIKELY((uintptr_t)memtable->free_end - (uintptr_t)memtable->free_start >= size))
        return true;
    size_t block_size = usual_block_size(memtable);
    char *start = new_block(memtable, block_size);
    if (start == NULL)
        return false;
    char *end = start + block_size - sizeof(struct block);
    memtable->free_start = start;
    memtable->free_end = end - (uintptr_t)end % CACHE_LINE_SIZE;
    return true;
}

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) & ~(unit - 1);
}

static struct memtable_version *new_version(struct memtable *memtable, size_t size)
{
    size = round_up(sizeof(struct memtable_version) + size, sizeof(uint64_t));
    STORE(memtable->size, LOAD(memtable->size) + size);
    if (UNLIKELY(size > usual_block_size(memtable) / 4))
        return new_block(memtable, sizeof(struct block) + size);
    if (!make_room(memtable, size))
        return NULL;
    memtable->free_start += size;
    return (void *)(memtable->free_start - size);
}

static void vacate_slots(struct memtable_node *node, uint32_t first)
{
    for (uint32_t i = first; i < NODE_SLOTS; i++) {
        STORE(node->slots[i].high, UINT64_MAX);
        STORE(node->slots[i].low, UINT64_MAX);
    }
}

static struct memtable_node *new_node(struct memtable *memtable, bool inner)
{
    size_t size = sizeof(struct memtable_node) + (inner ? NODE_SLOTS * sizeof(void *) : 0);
    size = round_up(size, CACHE_LINE_SIZE);
    if (!make_room(memtable, size))
        return NULL;
    STORE(memtable->size, LOAD(memtable->size) + size);
    memtable->free_end -= size;
    struct memtable_node *node = memset(memtable->free_end, 0, size);
    node->inner = inner;
    vacate_slots(node, 0);
    return node;
}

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
static uint32_t search_ties(const struct memtable_node *node, uint32_t low, uint32_t high,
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

static uint32_t settled_revision(const struct memtable_node *node)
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

static bool may_have(const struct memtable *memtable, struct slice key)
{
    const struct filter *filter = LOAD(memtable->filter);
    if (filter == NULL)
        return LOAD(memtable->root) != NULL;
    uint64_t hash = hash_bytes(key);
    return (~LOAD(filter->words[hash & filter->mask]) & filter_bits(hash)) == 0;
}

const struct memtable_version *memtable_get(const struct memtable *memtable, struct slice key,
                                            uint64_t snapshot)
{
    if (!may_have(memtable, key))
        return NULL;
    struct probe probe = probe_of(key);
    for (;;) {
        struct place place;
        if (!descend(memtable, &probe, TARGET_FROM, &place))
            continue;
        if (!place.equal && !LOAD(memtable->missed))
            STORE(((struct memtable *)memtable)->missed, true);
        const struct memtable_version *version =
            place.equal ? LOAD(place.leaf->slots[place.position].version) : NULL;
        if (LOAD(place.leaf->revision) == place.revision)
            return memtable_visible(version, snapshot);
    }
}

/* ---- Cursors ---- */

/* Takes the slot at `position` of the cursor's leaf, or the next leaf's first if that is its end.
 */
static bool take_slot(struct memtable_cursor *cursor, uint32_t position)
{
    const struct memtable_node *leaf = cursor->leaf;
    if (position >= LOAD(leaf->count)) {
        const struct memtable_node *next = LOAD(leaf->next);
        if (LOAD(leaf->revision) != cursor->revision)
            return false;
        if (next == NULL) {
            cursor->version = NULL;
            return true;
        }
        prefetch_node(next);
        cursor->leaf = leaf = next;
        cursor->revision = settled_revision(next);
        position = 0;
    }
    const struct memtable_version *version = LOAD(leaf->slots[position].version);
    uint32_t ahead = cursor->reverse ? position - 4 : position + 4;
    if (ahead < NODE_SLOTS) {
        const char *upcoming = (const char *)LOAD(leaf->slots[ahead].version);
        PREFETCH(upcoming);
        PREFETCH((const void *)((uintptr_t)upcoming + CACHE_LINE_SIZE));
    }
    if (LOAD(leaf->revision) != cursor->revision)
        return false;
    cursor->position = position;
    cursor->version = version;
    return true;
}

static void find(struct memtable_cursor *cursor, struct slice bound, bool past_equal)
{
    struct probe probe = probe_of(bound);
    enum target target = !cursor->reverse ? TARGET_FROM
                         : bound.size > 0 ? TARGET_BEFORE
                                          : TARGET_END;
    for (;;) {
        struct place place;
        if (!descend(cursor->memtable, &probe, target, &place))
            continue;
        cursor->leaf = place.leaf;
        cursor->revision = place.revision;
        if (!cursor->reverse) {
            if (take_slot(cursor, place.position + (past_equal && place.equal)))
                return;
        } else if (place.position > 0) {
            if (take_slot(cursor, place.position - 1))
                return;
        } else if (LOAD(place.leaf->revision) == place.revision) {
            cursor->version = NULL;
            return;
        }
    }
}

static void step(struct memtable_cursor *cursor)
{
    bool stepped = cursor->reverse ? cursor->position > 0 && take_slot(cursor, cursor->position - 1)
                                   : take_slot(cursor, cursor->position + 1);
    if (stepped)
        return;
    struct slice key = memtable_key(cursor->version);
    if (cursor->reverse && key.size == 0)
        cursor->version = NULL;
    else
        find(cursor, key, true);
}

static void skip_unseen(struct memtable_cursor *cursor)
{
    for (; cursor->version != NULL; step(cursor)) {
        const struct memtable_version *seen = memtable_visible(cursor->version, cursor->snapshot);
        if (seen != NULL) {
            cursor->version = seen;
            return;
        }
    }
}

void memtable_seek(struct memtable_cursor *cursor, const struct memtable *memtable,
                   struct slice bound, bool reverse, uint64_t snapshot)
{
    *cursor =
        (struct memtable_cursor){.memtable = memtable, .snapshot = snapshot, .reverse = reverse};
    if (LOAD(memtable->root) == NULL || LOAD(memtable->first_stamp) > snapshot)
        return;
    find(cursor, bound, false);
    skip_unseen(cursor);
}

void memtable_next(struct memtable_cursor *cursor)
{
    step(cursor);
    skip_unseen(cursor);
}

/* ---- Writing ---- */

static void flip_revision(struct memtable_node *node)
{
    STORE(node->revision, LOAD(node->revision) + 1);
}

ALWAYS_INLINE void copy_slot(struct slot *to, const struct slot *from)
{
    STORE(to->high, LOAD(from->high));
    STORE(to->low, LOAD(from->low));
    STORE(to->version, LOAD(from->version));
}

/* The node's revision must be odd. `child` is for an inner node. */
static void insert_slot(struct memtable_node *node, uint32_t position, const struct slot *slot,
                        struct memtable_node *child)
{
    uint32_t count = LOAD(node->count);
    for (uint32_t i = count; i > position; i--)
        copy_slot(&node->slots[i], &node->slots[i - 1]);
    copy_slot(&node->slots[position], slot);
    if (child != NULL) {
        for (uint32_t i = count; i > position; i--)
            STORE(node->children[i], LOAD(node->children[i - 1]));
        STORE(node->children[position], child);
    }
    STORE(node->count, count + 1);
}

/* Splits the full child at `position`, in a parent that has room. */
static bool split_child(struct memtable *memtable, struct memtable_node *parent, uint32_t position,
                        const struct probe *probe)
{
    struct memtable_node *left = LOAD(parent->children[position]);
    struct memtable_node *right = new_node(memtable, left->inner);
    if (right == NULL)
        return false;
    /* Ascending keys would leave every node half empty. */
    bool appending =
        LOAD(left->next) == NULL && probe->head > slot_head(&left->slots[NODE_SLOTS - 1]);
    uint32_t kept = appending ? NODE_SLOTS - 1 : NODE_SLOTS / 2;
    for (uint32_t i = kept; i < NODE_SLOTS; i++)
        insert_slot(right, i - kept, &left->slots[i], left->inner ? LOAD(left->children[i]) : NULL);
    STORE(right->next, LOAD(left->next));

    flip_revision(parent);
    flip_revision(left);
    STORE(left->next, right);
    STORE(left->count, kept);
    vacate_slots(left, kept);
    insert_slot(parent, position + 1, &right->slots[0], right);
    flip_revision(left);
    flip_revision(parent);
    return true;
}

/* The root, which has room. */
static struct memtable_node *open_root(struct memtable *memtable)
{
    struct memtable_node *root = LOAD(memtable->root);
    if (LIKELY(root != NULL && LOAD(root->count) < NODE_SLOTS))
        return root;
    struct memtable_node *above = new_node(memtable, root != NULL);
    if (above == NULL)
        return NULL;
    if (root != NULL)
        insert_slot(above, 0, &root->slots[0], root);
    STORE(memtable->root, above);
    return above;
}

/* The probe's leaf, which has room. */
static struct memtable_node *open_leaf(struct memtable *memtable, const struct probe *probe)
{
    struct memtable_node *node = open_root(memtable);
    while (node != NULL && node->inner) {
        uint32_t position = child_position(node, probe);
        struct memtable_node *child = LOAD(node->children[position]);
        if (LIKELY(LOAD(child->count) < NODE_SLOTS))
            node = child;
        else if (!split_child(memtable, node, position, probe))
            return NULL;
    }
    return node;
}

static void filter_add(struct filter *filter, struct slice key)
{
    uint64_t hash = hash_bytes(key);
    _Atomic uint64_t *word = &filter->words[hash & filter->mask];
    STORE(*word, LOAD(*word) | filter_bits(hash));
}

/* Without memory the old filter serves on. */
static NO_INLINE void remake_filter(struct memtable *memtable, size_t words)
{
    size_t size = sizeof(struct filter) + words * sizeof(uint64_t);
    struct filter *filter = new_block(memtable, sizeof(struct block) + size);
    if (filter == NULL)
        return;
    memset(filter, 0, size);
    filter->mask = words - 1;
    struct memtable_cursor cursor;
    memtable_seek(&cursor, memtable, SLICE(""), false, STAMP_UNDONE);
    for (; cursor.version != NULL; memtable_next(&cursor))
        filter_add(filter, memtable_key(cursor.version));
    STORE(memtable->filter, filter);
}

ALWAYS_INLINE void filter_key(struct memtable *memtable, struct slice key)
{
    uint64_t count = LOAD(memtable->key_count);
    if (LOAD(memtable->filter) != NULL)
        filter_add(LOAD(memtable->filter), key);
    if (UNLIKELY((count & (count - 1)) == 0) && (count & FILTER_KEY_COUNTS) &&
        LOAD(memtable->missed))
        remake_filter(memtable, count * FILTER_WORDS_PER_KEY);
}

const struct memtable_version *memtable_insert(struct memtable *memtable,
                                               const struct memtable_change *change)
{
    struct probe probe = probe_of(change->key);
    struct memtable_version *version = new_version(memtable, change->key.size + change->body.size);
    if (version == NULL)
        return NULL;
    struct memtable_node *leaf = change->leaf;
    if (leaf == NULL || LOAD(leaf->next) != change->leaf_after || LOAD(leaf->count) == NODE_SLOTS)
        leaf = open_leaf(memtable, &probe);
    if (leaf == NULL)
        return NULL;
    if (change->stamp <= LOAD(memtable->first_stamp) - 1)
        STORE(memtable->first_stamp, change->stamp);
    bool equal;
    uint32_t position = search(leaf, &probe, &equal);
    const struct memtable_version *older =
        equal ? memtable_visible(LOAD(leaf->slots[position].version), STAMP_UNDONE - 1) : NULL;
    version->older = older;
    atomic_init(&version->stamp, change->stamp);
    version->body_size = (uint32_t)change->body.size;
    version->key_size = (uint16_t)change->key.size;
    version->dated = change->dated;
    version->depth =
        older == NULL || change->folded ? 0 : (uint8_t)MIN(older->depth + 1, UINT8_MAX);
    slice_write(slice_write(version->bytes, change->key), change->body);
    if (equal) {
        STORE(leaf->slots[position].version, version);
        return version;
    }
    struct slot slot = {(uint64_t)(probe.head >> 64), (uint64_t)probe.head, version};
    flip_revision(leaf);
    insert_slot(leaf, position, &slot, NULL);
    flip_revision(leaf);
    STORE(memtable->key_count, LOAD(memtable->key_count) + 1);
    filter_key(memtable, change->key);
    return version;
}

void memtable_undo(struct memtable *memtable, struct slice key, uint64_t stamp)
{
    struct probe probe = probe_of(key);
    struct place place;
    if (LOAD(memtable->root) == NULL || !descend(memtable, &probe, TARGET_FROM, &place) ||
        !place.equal)
        return;
    struct slot *slot = (struct slot *)&place.leaf->slots[place.position];
    struct memtable_version *version = LOAD(slot->version);
    /* A slot keeps an undone version only when it has no other. */
    if (memtable_stamp(version) == STAMP_UNDONE)
        return;
    for (; version != NULL && memtable_stamp(version) >= stamp;
         version = (struct memtable_version *)version->older)
        STORE(version->stamp, STAMP_UNDONE);
    if (version != NULL)
        STORE(slot->version, version);
}

void memtable_locate(struct memtable *const *memtables, struct memtable_change *changes,
                     size_t count)
{
    /* All keys go down a level together, so that their cache misses overlap. */
    struct probe probes[MEMTABLE_LOCATE_MAX];
    for (size_t i = 0; i < count; i++) {
        const struct filter *filter = LOAD(memtables[i]->filter);
        if (filter != NULL)
            PREFETCH(&filter->words[hash_bytes(changes[i].key) & filter->mask]);
        changes[i].leaf = LOAD(memtables[i]->root);
        probes[i] = probe_of(changes[i].key);
    }
    for (bool descended = true; descended;) {
        descended = false;
        for (size_t i = 0; i < count; i++) {
            const struct memtable_node *node = changes[i].leaf;
            if (node == NULL)
                continue;
            if (!node->inner) {
                changes[i].leaf_after = LOAD(node->next);
                continue;
            }
            changes[i].leaf = LOAD(node->children[child_position(node, &probes[i])]);
            prefetch_node(changes[i].leaf);
            descended = true;
        }
    }
}

/* ---- Figures ---- */

uint64_t memtable_key_count(const struct memtable *memtable)
{
    return LOAD(memtable->key_count);
}

void memtable_tally_rows(struct memtable *memtable, int change)
{
    STORE(memtable->net_rows, LOAD(memtable->net_rows) + change);
}

int64_t memtable_net_rows(const struct memtable *memtable)
{
    return LOAD(memtable->net_rows);
}

size_t memtable_size(const struct memtable *memtable)
{
    return LOAD(memtable->size);
}

uint64_t memtable_first_stamp(const struct memtable *memtable)
{
    return LOAD(memtable->first_stamp);
}

/* About what share of the keys lie before `key`, as if siblings were equally full. */
static double share_before(const struct memtable *memtable, struct slice key)
{
    struct probe probe = probe_of(key);
    double before = 0;
    double width = 1;
    for (const struct memtable_node *node = LOAD(memtable->root);;) {
        bool equal;
        uint32_t position = search(node, &probe, &equal) - node->inner;
        uint32_t count = LOAD(node->count);
        width /= MAX(count, 1);
        before += width * position;
        if (!node->inner)
            return before;
        node = LOAD(node->children[position]);
    }
}

uint64_t memtable_estimate(const struct memtable *memtable, struct key_range range)
{
    if (range.start.size == 0 && range.end.size == 0)
        return memtable_key_count(memtable);
    struct memtable_cursor cursor;
    memtable_seek(&cursor, memtable, range.start, false, STAMP_UNDONE);
    for (uint64_t count = 0; count < EXACT_ESTIMATE_KEYS; count++, memtable_next(&cursor)) {
        if (cursor.version == NULL || !key_range_contains(range, memtable_key(cursor.version)))
            return count;
    }
    double end = range.end.size > 0 ? share_before(memtable, range.end) : 1;
    double keys =
        (end - share_before(memtable, range.start)) * (double)memtable_key_count(memtable);
    return (uint64_t)MAX(keys, EXACT_ESTIMATE_KEYS);
}
