/*
 * A commit's record, which is the payload of one log record. Numbers are varints, and keys and
 * definitions have their size first.
 *
 *   u32      the size of the writes
 *   writes   RECORD_WRITE or RECORD_DATED_WRITE, space, key, u32 size, body; or RECORD_FILLER.
 *            The body is an entry (kv/entry/entry.h), after its i64 time if it is dated.
 *   changes  RECORD_CREATE, space, definition, count, split keys
 *            RECORD_ALTER, space, definition
 *            RECORD_DROP, space
 *            RECORD_ERASE, space, first key, end key. All of the space's rows are then in runs.
 *            RECORD_RUN, space, run number, 1 if the space has dynamic cells, and a key, which in
 *            a local space names the region
 *
 * The changes take effect first, in order, and then the writes.
 */
#pragma once

#include "kv/memtable/memtable.h"

enum record_tag {
    RECORD_FILLER,
    RECORD_WRITE,
    RECORD_DATED_WRITE,
    RECORD_CREATE,
    RECORD_ALTER,
    RECORD_DROP,
    RECORD_RUN,
    RECORD_ERASE,
};

#define RECORD_PREFIX_SIZE sizeof(uint32_t)

struct record_write {
    uint32_t space;
    struct memtable_change change; /* Without a stamp. */
};

/* Appends all of a write up to its entry, and returns what record_end_write() needs. */
static inline size_t record_begin_write(struct buffer *record, uint32_t space, struct slice key,
                                        int64_t time)
{
    char *start = buffer_reserve(record, 1 + 2 * VARINT_SIZE_MAX + key.size + sizeof(uint32_t));
    if (start == NULL)
        return 0;
    *start = time != 0 ? RECORD_DATED_WRITE : RECORD_WRITE;
    char *end = slice_write(varint_write(varint_write(start + 1, space), key.size), key);
    size_t body_start = record->size += (size_t)(end - start) + sizeof(uint32_t);
    if (time != 0)
        buffer_append_fixed(record, (uint64_t)time, sizeof time);
    return body_start;
}

/* The record must not have failed. */
static inline void record_end_write(struct buffer *record, size_t body_start)
{
    store_u32(record->data + body_start - sizeof(uint32_t), (uint32_t)(record->size - body_start));
}

ALWAYS_INLINE uint64_t record_read_number(struct reader *in)
{
    if (UNLIKELY(in->rest.size == 0 || (uint8_t)*in->rest.data >= 0x80))
        return reader_varint(in);
    in->rest.size--;
    return (uint8_t)*in->rest.data++;
}

/* False at the end of the writes, and after a malformed one, which sets `in->failed`. */
ALWAYS_INLINE bool record_next_write(struct reader *in, struct record_write *write)
{
    uint64_t tag = RECORD_FILLER;
    while (tag == RECORD_FILLER) {
        if (in->rest.size == 0)
            return false;
        tag = record_read_number(in);
    }
    write->space = (uint32_t)record_read_number(in);
    struct slice key = reader_take(in, record_read_number(in));
    struct slice size = reader_take(in, sizeof(uint32_t));
    struct slice body = reader_take(in, in->failed ? 0 : load_u32(size.data));
    bool dated = tag == RECORD_DATED_WRITE;
    write->change = (struct memtable_change){.key = key, .body = body, .dated = dated};
    in->failed |=
        tag > RECORD_DATED_WRITE || key.size > UINT16_MAX || body.size <= dated * sizeof(int64_t);
    return !in->failed;
}
