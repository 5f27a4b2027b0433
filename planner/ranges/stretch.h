/* Lays a set of keys out as ranges of whole keys, and skips between its keys within a range. */
#pragma once

#include "planner/ranges/key_set.h"

#define BUCKET_ANY (-1)

struct key_stretch {
    struct key_range range; /* Without the salt. */
    int16_t bucket;         /* The only one that can hold its keys, or BUCKET_ANY. */
    bool whole;             /* The range is the one key `range.start`. */
    bool prefix;            /* The range is all keys that start with some whole fields. */
    bool sparse;            /* It holds keys that the set does not: see key_set_locate(). */
};

struct key_stretches {
    const struct key_set *set;
    LIST(struct key_stretch) list; /* Ascending and disjoint. */
};

/*
 * Fills `stretches->list` from its set. Lists on several fields are multiplied out only as far as
 * gives no more than `limit` stretches.
 */
MUST_USE enum status stretches_list(struct arena *arena, const struct key_layout *layout,
                                    size_t limit, struct key_stretches *stretches,
                                    struct error *err);
/* Whether each is one key. */
bool stretches_are_whole(const struct key_stretches *stretches);
/* One stretch that holds them all, to be read without skipping. There is at least one. */
struct key_stretch stretches_hull(const struct key_stretches *stretches);

/* Ascending, disjoint ranges of stored keys that hold the stretches, in `arena`. */
MUST_USE enum status stretches_ranges(struct arena *arena, const struct key_layout *layout,
                                      const struct key_stretches *stretches,
                                      const struct key_range **ranges, size_t *count,
                                      struct error *err);

/* `range` in one salt bucket. The result's bytes are those of `out`, which it overwrites. */
MUST_USE enum status key_range_in_bucket(struct key_range range, int bucket, struct buffer *out,
                                         struct key_range *salted, struct error *err);

enum key_verdict {
    KEY_MATCHES,
    KEY_SKIP, /* The next key of the set is at or above the target; in reverse, below it. */
    KEY_PAST, /* The set has no further key. */
};

/* Where to go on from `key`, which has no salt. Overwrites `target`, which the caller checks. */
enum key_verdict key_set_locate(const struct key_set *set, const struct key_layout *layout,
                                struct slice key, bool reverse, struct buffer *target);

/* The parts of the fields: those after the salt. */
static inline const struct key_part *layout_fields(const struct key_layout *layout)
{
    return layout->parts + (layout->salt_buckets != 0);
}

/* Overwrites `key` with room for the salt, for key_prefix_append() to go on from. */
static inline void key_prefix_begin(struct buffer *key, const struct key_layout *layout)
{
    buffer_clear(key);
    if (layout->salt_buckets != 0)
        buffer_append_byte(key, 0);
}

/* Appends the next field's normal form, and sets the salt once the fields decide it. */
static inline void key_prefix_append(struct buffer *key, const struct key_layout *layout,
                                     uint32_t field, const struct value *normal)
{
    key_append(key, layout_fields(layout)[field], normal);
    if (layout->salt_buckets != 0 && field + 1 == layout->salt_parts && !key->failed)
        key->data[0] = (char)key_salt(slice_skip(buffer_slice(key), 1), layout->salt_buckets);
}

/* The keys that start with the content of `key`, to which it appends the range's end. */
MUST_USE static inline enum status key_prefix_range(struct buffer *key, struct key_range *range,
                                                    struct error *err)
{
    size_t size = key->size;
    char *end;
    TRY_ALLOC(end = buffer_reserve(key, size), err);
    memcpy(end, key->data, size);
    key->size += size;
    key_successor(key, size);
    *range = (struct key_range){{key->data, size}, {end, key->size - size}};
    return STATUS_OK;
}
