/* A memtable's memory and its one writer. */
#include <stdlib.h>

#include "base/huge.h"
#include "kv/memtable/tree.h"

#define WRITE_AHEAD 512
#define BLOCK_SIZE_MIN ((size_t)2 << 10)
/* The filter is made anew at 2^6, 2^11 and 2^16 keys, with a few words for each of them. */
#define FILTER_KEY_COUNTS (1U << 6 | 1U << 11 | 1U << 16)
#define FILTER_WORDS_PER_KEY 2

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
    block_free_all(memtable->budget, memtable->blocks);
    free(memtable);
}

static void *new_block(struct memtable *memtable, size_t size)
{
    struct block *block = block_allocate(memtable->budget, size);
    if (block == NULL)
        return NULL;
    block->older = memtable->blocks;
    memtable->blocks = block;
    memtable->allocated += size;
    return block + 1;
}

static size_t usual_block_size(const struct memtable *memtable)
{
    if (memtable->allocated >= 2 * HUGE_PAGE_SIZE)
        return HUGE_PAGE_SIZE;
    return MAX(memtable->allocated / 2, BLOCK_SIZE_MIN);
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
    __builtin_prefetch((const void *)((uintptr_t)memtable->free_start + WRITE_AHEAD), 1);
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

void memtable_tally_rows(struct memtable *memtable, int change)
{
    STORE(memtable->net_rows, LOAD(memtable->net_rows) + change);
}
