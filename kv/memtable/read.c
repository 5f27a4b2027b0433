/* Reading a memtable, from any thread. */
#include "kv/memtable/tree.h"

#define EXACT_ESTIMATE_KEYS 32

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

/* ---- Figures ---- */

uint64_t memtable_key_count(const struct memtable *memtable)
{
    return LOAD(memtable->key_count);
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
