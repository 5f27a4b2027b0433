/* Sorts byte strings by radix, eight bytes at a time. */
#pragma once

#include "base/clock.h"
#include "kv/key.h"

/* `bytes` is preceded by its size as a u32. `head` is the sort's own. */
struct sort_item {
    uint64_t head;
    const char *bytes;
};

static inline struct slice sort_item_bytes(const char *bytes)
{
    return slice_make(bytes, load_u32(bytes - sizeof(uint32_t)));
}

/*
 * Stable. `spare` has room for `count` items too. Sorted input takes one pass. It fails only
 * through `cancel`, which may be NULL, and then leaves the items in no useful state.
 */
MUST_USE enum status sort_items(struct sort_item *items, struct sort_item *spare, size_t count,
                                const struct cancel *cancel, struct error *err);
