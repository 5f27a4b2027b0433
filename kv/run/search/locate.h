/* Finds where a key falls in a run: by fence heads to a block, then in the block's key pages. */
#pragma once

#include "base/search.h"
#include "kv/run/cursor.h"
#include "kv/run/internal.h"

enum placing { KEY_BEFORE_RUN, KEY_IN_RUN, KEY_AFTER_RUN };

/* The last of `count` fences from `first` on that is not above the key. The first must not be. */
ALWAYS_INLINE uint32_t fences_search(const struct fences *fences, uint32_t first, uint32_t count,
                                     uint64_t head, struct slice key)
{
    const uint64_t *heads = fences->heads;
    uint32_t found = (uint32_t)LAST_REACHED(at, first, count, heads[at] <= head);
    if (LIKELY(heads[found] != head))
        return found;
    return (uint32_t)LAST_REACHED(at, first, found - first + 1,
                                  heads[at] < head || key_compare(fences->keys[at], key) <= 0);
}

/* For a key in the run, also gives its head and its group. */
ALWAYS_INLINE enum placing run_place(const struct run *run, struct slice key, uint64_t *head,
                                     struct run_group **group)
{
    const struct fences *fences = &run->group_fences;
    if (key_shared_size(key, run->prefix) < run->prefix.size)
        return key_compare(key, run->prefix) < 0 ? KEY_BEFORE_RUN : KEY_AFTER_RUN;
    *head = key_head(slice_skip(key, run->prefix.size));
    if (*head <= fences->heads[0] && key_compare(key, fences->keys[0]) < 0)
        return KEY_BEFORE_RUN;
    if (*head >= fences->heads[fences->count] && key_compare(key, fences->keys[fences->count]) > 0)
        return KEY_AFTER_RUN;
    *group = &run->groups[fences_search(fences, 0, fences->count, *head, key)];
    return KEY_IN_RUN;
}

struct block_search {
    const struct run_layout *layout;
    const struct key_probe *probe;
    struct buffer *scratch; /* The caller checks it for failure afterwards. */
    const struct page *const *pages;
};

/*
 * The first row from `low` on and before `high` whose key is not below the probe, or `high`. It
 * looks at `guess`, then `stride` rows from there, and on in growing strides. `*equal` says whether
 * that row has exactly the probe's parts.
 */
uint32_t block_search(const struct block_search *search, uint32_t low, uint32_t high,
                      uint32_t guess, uint32_t stride, bool *equal);
