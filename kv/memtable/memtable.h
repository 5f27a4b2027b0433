/*
 * Recent entries of one region, or of one transaction's space, sorted by key.
 *
 * Each key has a chain of versions, newest first. One thread writes at a time; readers take no
 * lock and see what was written up to their snapshot. Nothing moves or is freed before the
 * memtable is, so every pointer into it lasts as long as it does.
 */
#pragma once

#include "kv/key.h"
#include "kv/memtable/blocks.h"

/*
 * A stamp is a commit's time on clock_wall(), made strictly increasing, and so its number too.
 * A transaction's own writes have stamps from STAMP_PENDING on.
 */
#define STAMP_PENDING (UINT64_C(1) << 62)
#define STAMP_UNDONE UINT64_MAX

struct memtable;
struct memtable_node;

struct memtable_version {
    const struct memtable_version *older;
    _Atomic uint64_t stamp;
    uint32_t body_size;
    uint16_t key_size;
    bool dated;    /* The body starts with the entry's time, which is otherwise the stamp. */
    uint8_t depth; /* How many older versions, up to 255, it has not taken in. */
    char bytes[];  /* The key, then the body. */
};

static inline struct slice memtable_key(const struct memtable_version *version)
{
    return slice_make(version->bytes, version->key_size);
}

static inline struct slice memtable_body(const struct memtable_version *version)
{
    return slice_make(version->bytes + version->key_size, version->body_size);
}

static inline uint64_t memtable_stamp(const struct memtable_version *version)
{
    return atomic_load_explicit(&version->stamp, memory_order_relaxed);
}

/* The first of `version` and those older than it that `snapshot` sees; NULL if there is none. */
static inline const struct memtable_version *
memtable_visible(const struct memtable_version *version, uint64_t snapshot)
{
    while (version != NULL && memtable_stamp(version) > snapshot)
        version = version->older;
    return version;
}

/* The next version to fold under `version`; NULL if it has taken in all of this memtable's. */
static inline const struct memtable_version *memtable_below(const struct memtable_version *version)
{
    return version->depth != 0 ? version->older : NULL;
}

/* With one reference. NULL without memory. */
MUST_USE struct memtable *memtable_create(struct budget *budget);
struct memtable *memtable_ref(struct memtable *memtable);
void memtable_unref(struct memtable *memtable);

struct memtable_change {
    struct slice key;
    struct slice body;
    uint64_t stamp; /* At least that of the key's earlier changes that were not undone. */
    bool dated;
    bool folded; /* It has taken in all of the key's versions here. */
    /* NULL, or from memtable_locate(): the key's leaf for as long as it has this neighbour. */
    struct memtable_node *leaf;
    const struct memtable_node *leaf_after;
};

/* Returns the new version, or NULL without memory. */
MUST_USE const struct memtable_version *memtable_insert(struct memtable *memtable,
                                                        const struct memtable_change *change);
/* Takes back the key's versions from `stamp` on. For the writer. */
void memtable_undo(struct memtable *memtable, struct slice key, uint64_t stamp);

#define MEMTABLE_LOCATE_MAX 16
/* Speeds up inserting each change in its memtable. For the writer. */
void memtable_locate(struct memtable *const *memtables, struct memtable_change *changes,
                     size_t count);

/* The least stamp of any change; 0 while there is none. */
uint64_t memtable_first_stamp(const struct memtable *memtable);
/* Exact for a few keys, and otherwise a guess that is never 0. */
uint64_t memtable_estimate(const struct memtable *memtable, struct key_range range);
/* The writer's tally of how many rows its changes have added, less those that they have deleted. */
void memtable_tally_rows(struct memtable *memtable, int change);
int64_t memtable_net_rows(const struct memtable *memtable);
/* Keys so far, seen by a snapshot or not. */
uint64_t memtable_key_count(const struct memtable *memtable);
size_t memtable_size(const struct memtable *memtable);

/* The key's newest version that `snapshot` sees, or NULL. */
const struct memtable_version *memtable_get(const struct memtable *memtable, struct slice key,
                                            uint64_t snapshot);

/* Needs no freeing. */
struct memtable_cursor {
    /* The newest version that the snapshot sees of the current key; NULL past the last key. */
    const struct memtable_version *version;

    const struct memtable *memtable;
    uint64_t snapshot;
    bool reverse;
    const struct memtable_node *leaf;
    uint32_t revision;
    uint32_t position;
};

/* Finds the first key from `bound` on, or in reverse the last before it. Empty is unbounded. */
void memtable_seek(struct memtable_cursor *cursor, const struct memtable *memtable,
                   struct slice bound, bool reverse, uint64_t snapshot);
void memtable_next(struct memtable_cursor *cursor);
