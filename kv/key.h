/*
 * Keys: sequences of parts, encoded so that byte order is the order of the parts.
 *
 *   nullable part   0x00 before a value; 0x01 alone for NULL, which so sorts highest
 *   integer         `width` bytes, big-endian, with the sign bit flipped
 *   bytes           each 0x00 written as 0x00 0xff, then the terminator 0x00 0x00
 *   descending      all of the part's bytes inverted, the NULL marker too
 *
 * No encoded part is a prefix of another, so the keys that start with some parts are exactly those
 * that start with those parts' bytes. Runs store the parts as columns, not the encoded keys.
 */
#pragma once

#include "base/hash.h"
#include "base/limit.h"
#include "base/value.h"

/* An index's columns, its table's, and a salt for each. */
#define KEY_PARTS_MAX (2 * LIMIT_KEY_COLUMNS + 2)

struct key_part {
    uint8_t kind;  /* KIND_INTEGER or KIND_BYTES. */
    uint8_t width; /* Of an integer, which is signed and must fit: 1, 2, 4 or 8. */
    bool descending;
    bool nullable;
};

struct key_layout {
    const struct key_part *parts;
    uint32_t count;
    /* If not 0, part 0 is key_salt() of the `salt_parts` parts after it. */
    uint32_t salt_buckets;
    uint32_t salt_parts;
};

/* The salt part is a one-byte integer whose encoded byte is the bucket's number. */
#define KEY_SALT_PART ((struct key_part){.kind = KIND_INTEGER, .width = 1})

/* The bucket for the encoded parts that follow the salt. */
static inline uint8_t key_salt(struct slice parts, uint32_t buckets)
{
    return (uint8_t)(((uint128)hash_bytes(parts) * buckets) >> 64);
}

/* The keys from `start` on and before `end`. Empty means unbounded. Neither need be a whole key. */
struct key_range {
    struct slice start;
    struct slice end;
};

void key_append_bytes(struct buffer *key, struct slice bytes, bool descending);

/* Writes an integer part without a NULL marker and returns its end. It needs eight bytes of room.
 */
static inline char *key_write_integer(char *out, struct key_part part, int64_t integer)
{
    uint64_t bits = ((uint64_t)integer << (64 - 8 * part.width)) ^ (UINT64_C(1) << 63);
    store_u64(out, __builtin_bswap64(part.descending ? ~bits : bits));
    return out + part.width;
}

/* Appends one part to `key`. */
static inline void key_append(struct buffer *key, struct key_part part, const struct value *value)
{
    if (part.nullable) {
        buffer_append_byte(key, value->null ^ (part.descending ? 0xff : 0));
        if (value->null)
            return;
    }
    if (part.kind == KIND_BYTES) {
        key_append_bytes(key, value->bytes, part.descending);
        return;
    }
    char *end = buffer_reserve(key, sizeof(uint64_t));
    if (end != NULL)
        key->size = (size_t)(key_write_integer(end, part, value->integer) - key->data);
}

/* What key_read() does not do inline. */
MUST_USE enum status key_read_any(struct reader *key, struct key_part part, struct arena *arena,
                                  struct value *value, struct error *err);
/* Steps over one part and returns its encoded bytes. */
struct slice key_skip(struct reader *key, struct key_part part);

/*
 * Turns the bytes of `key` from offset `start` on into the least string above all strings that
 * start with them. If there is none they are removed, which as a range's end means the same.
 */
void key_successor(struct buffer *key, size_t start);

/* The first eight bytes, padded with zeros, as a number that sorts as they do. */
static inline uint64_t key_head(struct slice key)
{
    if (key.size >= sizeof(uint64_t))
        return __builtin_bswap64(load_u64(key.data));
    /* Two loads that may overlap cover any shorter size. */
    if (key.size >= sizeof(uint32_t))
        return __builtin_bswap64(load_u32(key.data) | (uint64_t)load_u32(key.data + key.size - 4)
                                                          << (8 * (key.size - 4)));
    uint64_t head = 0;
    for (size_t i = 0; i < key.size; i++)
        head |= (uint64_t)(uint8_t)key.data[i] << (56 - 8 * i);
    return head;
}

/* How many bytes the two have in common at their start. */
static inline size_t key_shared_size(struct slice a, struct slice b)
{
    size_t limit = MIN(a.size, b.size), size = 0;
    for (; size + sizeof(uint64_t) <= limit; size += sizeof(uint64_t)) {
        uint64_t difference = load_u64(a.data + size) ^ load_u64(b.data + size);
        if (difference != 0)
            return size + (size_t)__builtin_ctzll(difference) / 8;
    }
    if (size == limit)
        return size;
    uint64_t difference = key_head(slice_make(a.data + size, a.size - size)) ^
                          key_head(slice_make(b.data + size, b.size - size));
    return MIN(size + (difference == 0 ? 8 : (size_t)__builtin_clzll(difference) / 8), limit);
}

/* As slice_compare(), and faster for short keys. */
static inline int key_compare(struct slice a, struct slice b)
{
    size_t shared = key_shared_size(a, b);
    if (shared == a.size || shared == b.size)
        return COMPARE(a.size, b.size);
    return (uint8_t)a.data[shared] - (uint8_t)b.data[shared];
}

/* The integer whose encoded part, after any NULL marker, is at the top of `head`. */
static inline int64_t key_integer(uint64_t head, struct key_part part)
{
    return (int64_t)((part.descending ? ~head : head) ^ (UINT64_C(1) << 63)) >>
           (64 - 8 * part.width);
}

/*
 * Reads one part; `key->failed` tells of a short or malformed one. Bytes point into the key when
 * they stand there as they are, and into `arena` otherwise.
 */
MUST_USE static inline enum status key_read(struct reader *key, struct key_part part,
                                            struct arena *arena, struct value *value,
                                            struct error *err)
{
    if (part.kind != KIND_INTEGER || part.nullable)
        return key_read_any(key, part, arena, value, err);
    *value = value_integer(key_integer(key_head(key->rest), part));
    reader_take(key, part.width);
    return STATUS_OK;
}

static inline bool key_range_contains(struct key_range range, struct slice key)
{
    return slice_compare(key, range.start) >= 0 &&
           (range.end.size == 0 || slice_compare(key, range.end) < 0);
}
