#include "kv/hbase/row/stamp.h"

/* Far longer than a write is retried. Older items are dropped without moving the horizon. */
#define TRAIL_AGE_MAX (600 * MICROS_PER_SECOND)

struct trail {
    uint64_t origin;
    int64_t horizon;
    int64_t time; /* The stamp's. */
    struct reader items;
};

struct stamp stamp_of(const struct packed *anchor)
{
    if (anchor == NULL)
        return (struct stamp){0};
    struct reader in = {anchor->stamp};
    uint64_t version = reader_fixed(&in, STAMP_FIELD_SIZE);
    return (struct stamp){anchor->entry.time, version, reader_fixed(&in, STAMP_FIELD_SIZE)};
}

struct slice stamp_encode(struct stamp stamp, char out[PACKED_STAMP_SIZE])
{
    memcpy(out, &stamp.version, STAMP_FIELD_SIZE);
    memcpy(out + STAMP_FIELD_SIZE, &stamp.writer, STAMP_FIELD_SIZE);
    return slice_make(out, PACKED_STAMP_SIZE);
}

static struct trail trail_open(const struct packed *anchor)
{
    if (anchor == NULL)
        return (struct trail){0};
    struct trail trail = {.time = anchor->entry.time, .items = {anchor->trail}};
    trail.origin = (uint32_t)reader_varint(&trail.items);
    trail.horizon = (int64_t)(reader_varint(&trail.items) & STAMP_TIME_MAX);
    if (anchor->flags & PACKED_BLIND)
        trail.origin = hash_combine((uint64_t)trail.time, stamp_of(anchor).writer) >> 36 | 1;
    return trail;
}

static bool trail_next(struct trail *trail, struct stamp *item)
{
    item->writer = reader_fixed(&trail->items, STAMP_FIELD_SIZE);
    item->time = trail->time - (int64_t)(reader_varint(&trail->items) & STAMP_TIME_MAX);
    return !trail->items.failed;
}

struct slice trail_extend(const struct packed *previous, struct stamp next,
                          char out[TRAIL_SIZE_MAX])
{
    struct trail trail = trail_open(previous);
    struct stamp items[TRAIL_ITEMS_MAX];
    size_t count = 0;
    /* A blind write is repeated without asking. */
    struct stamp item =
        stamp_of(previous != NULL && previous->flags & PACKED_BLIND ? NULL : previous);
    do {
        if (item.writer == 0 || item.writer == next.writer || item.time > next.time ||
            next.time - item.time > TRAIL_AGE_MAX)
            continue;
        if (count < TRAIL_ITEMS_MAX)
            items[count++] = item;
        else
            trail.horizon = MAX(trail.horizon, item.time);
    } while (trail_next(&trail, &item));
    if (next.time - trail.horizon > TRAIL_AGE_MAX)
        trail.horizon = 0;
    if (count == 0 && trail.origin == 0 && trail.horizon == 0)
        return SLICE("");

    char *end = varint_write(varint_write(out, trail.origin), (uint64_t)trail.horizon);
    for (size_t i = 0; i < count; i++) {
        end = slice_write(end, slice_make(&items[i].writer, STAMP_FIELD_SIZE));
        end = varint_write(end, (uint64_t)(next.time - items[i].time));
    }
    return slice_make(out, (size_t)(end - out));
}

int64_t trail_find(const struct packed *anchor, uint64_t writer)
{
    struct trail trail = trail_open(anchor);
    struct stamp item = stamp_of(anchor);
    do {
        if (item.writer == writer)
            return item.time;
    } while (trail_next(&trail, &item));
    return 0;
}

bool trail_reaches(const struct packed *anchor, const struct packed *expected, int64_t time)
{
    struct trail trail = trail_open(anchor);
    return trail.origin == trail_open(expected).origin && trail.horizon < time &&
           trail.time - time <= TRAIL_AGE_MAX;
}
