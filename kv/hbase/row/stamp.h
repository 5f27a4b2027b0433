/*
 * What an anchor records of the writes to its row.
 *
 * The *stamp* names the last write, and is what a conditional write compares. Its version orders
 * the row's index entries: it is about the time in milliseconds, and each write that has seen the
 * row raises it by at least VERSION_STEP. Its writer is a session's random number, or 0 for a write
 * that nobody will ask about.
 *
 * The *trail* names the last write of each other recent writer. It tells one whose reply was lost
 * whether its write took effect, also after others have written over it.
 *
 *   trail    varint origin, varint horizon, items from the newest on
 *   origin   a hash of the last blind write, which wiped the trail; 0 if there was none
 *   horizon  the time of the newest item that was dropped for want of room; or 0
 *   item     u48 writer, varint of how much earlier it wrote than the stamp's
 */
#pragma once

#include "kv/hbase/row/packed.h"

/* Between two versions lies the timestamp at which the first one's index entries are settled. */
#define VERSION_STEP 2
#define STAMP_FIELD_SIZE (PACKED_STAMP_SIZE / 2)
#define STAMP_FIELD_MAX ((UINT64_C(1) << (8 * STAMP_FIELD_SIZE)) - 1)
#define STAMP_TIME_MAX ((INT64_C(1) << 56) - 1)

#define TRAIL_ITEMS_MAX 16
#define TRAIL_SIZE_MAX ((TRAIL_ITEMS_MAX + 1) * (STAMP_FIELD_SIZE + VARINT_SIZE_MAX) + 8)

struct stamp {
    int64_t time;
    uint64_t version;
    uint64_t writer;
};

/* All zeros for NULL, which here and below stands for a row without an anchor. */
struct stamp stamp_of(const struct packed *anchor);
struct slice stamp_encode(struct stamp stamp, char out[PACKED_STAMP_SIZE]);

static inline bool stamp_equal(struct stamp a, struct stamp b)
{
    return a.time == b.time && a.version == b.version && a.writer == b.writer;
}

/* Raises the time and version of `next` as far as is needed for it to follow `previous`. */
static inline struct stamp stamp_after(struct stamp next, struct stamp previous)
{
    return (struct stamp){MAX(next.time, previous.time + 1),
                          MAX(next.version, previous.version + VERSION_STEP), next.writer};
}

/* The trail of the anchor that replaces `previous`. It is often empty. */
struct slice trail_extend(const struct packed *previous, struct stamp next,
                          char out[TRAIL_SIZE_MAX]);
/* The time of the last write of `writer` that the anchor knows of, or 0. */
int64_t trail_find(const struct packed *anchor, uint64_t writer);
/* Whether `anchor` would know of a write at `time` that was made on condition of `expected`. */
bool trail_reaches(const struct packed *anchor, const struct packed *expected, int64_t time);
