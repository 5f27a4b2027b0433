/*
 * How rows and index entries lie in HBase's cells.
 *
 * HBase's cost is per cell, so a row is a few *pieces*, each one cell that holds an entry
 * (kv/entry/cell.h): for each family, one for its declared columns and one for its dynamic ones.
 * The declared piece of family 0 is the *anchor*. Every write rewrites it, and it alone tells
 * whether the row exists and when it was last written. A deleted row keeps an anchor that is a
 * tombstone. Any other piece may be missing or a tombstone; then its cells are absent. No entry is
 * partial, and each has its own history, so only the newest HBase version of a cell counts.
 *
 *   piece    u64 (time << 8 | flags | format), [stamp], [sized trail], entry
 *   stamp    u48 version, u48 writer; an anchor of a table has one, and an index entry has not
 *
 * Integers are little-endian. kv/hbase/row/stamp.h describes the stamp and the trail.
 *
 * An index entry is a row with only an anchor. While it is PACKED_UNVERIFIED its content means
 * nothing, not even a tombstone: only the table's row can tell (kv/hbase/write/repair.h).
 */
#pragma once

#include "kv/entry/entry.h"

#define PACKED_DECLARED_QUALIFIER ""
#define PACKED_DYNAMIC_QUALIFIER "d"

#define PACKED_FORMAT 1
#define PACKED_FORMAT_MASK 7
#define PACKED_UNVERIFIED 8
#define PACKED_HAS_STAMP 16
#define PACKED_HAS_TRAIL 32
#define PACKED_BLIND 64 /* It was written with no look at what it replaced. */

#define PACKED_HEAD_SIZE 8
#define PACKED_STAMP_SIZE 12

struct packed {
    uint8_t flags;
    struct slice stamp; /* These two may be empty. */
    struct slice trail;
    struct entry entry; /* With its time. */
};

/*
 * Points into `value`. False if that is cut short or of another format. The entry's sections are
 * not examined: reading them is safe, but gives cells of any kind.
 */
MUST_USE ALWAYS_INLINE bool packed_decode(struct slice value, struct packed *packed)
{
    if (UNLIKELY(value.size <= PACKED_HEAD_SIZE))
        return false;
    uint64_t head = load_u64(value.data);
    struct reader in = {slice_skip(value, PACKED_HEAD_SIZE)};
    packed->flags = (uint8_t)head & ~PACKED_FORMAT_MASK;
    packed->stamp = reader_take(&in, head & PACKED_HAS_STAMP ? PACKED_STAMP_SIZE : 0);
    packed->trail = head & PACKED_HAS_TRAIL ? reader_sized(&in) : SLICE("");
    packed->entry = entry_decode(in.rest, (int64_t)(head >> 8));
    return in.rest.size > 0 && (head & PACKED_FORMAT_MASK) == PACKED_FORMAT;
}

/* Sets the flags for the stamp and the trail itself. */
static inline void packed_encode(struct buffer *out, const struct packed *packed)
{
    uint64_t flags = (packed->flags & (PACKED_UNVERIFIED | PACKED_BLIND)) |
                     (packed->stamp.size > 0 ? PACKED_HAS_STAMP : 0) |
                     (packed->trail.size > 0 ? PACKED_HAS_TRAIL : 0);
    buffer_append_fixed(out, (uint64_t)packed->entry.time << 8 | flags | PACKED_FORMAT,
                        PACKED_HEAD_SIZE);
    buffer_append(out, packed->stamp);
    if (packed->trail.size > 0)
        buffer_append_sized(out, packed->trail);
    entry_encode(out, &packed->entry);
}

/* Whether an anchor's row exists. `expired_until` is as definition_expired_until() gives it. */
static inline bool packed_is_live(const struct packed *anchor, int64_t expired_until)
{
    return entry_kind_of(anchor->entry.state) != ENTRY_TOMBSTONE &&
           anchor->entry.time > expired_until;
}
