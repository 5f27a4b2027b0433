/* Integers in memory at any alignment, and a reader that cannot run past its input. */
#pragma once

#include "base/slice.h"

#define VARINT_SIZE_MAX 10

/* Defines load_u16(), store_u16() and so on, all little-endian. */
#define DEFINE_LOAD_STORE(name, type)                     \
    static inline type load_##name(const void *from)      \
    {                                                     \
        type value;                                       \
        memcpy(&value, from, sizeof value);               \
        return value;                                     \
    }                                                     \
    static inline void store_##name(void *to, type value) \
    {                                                     \
        memcpy(to, &value, sizeof value);                 \
    }
DEFINE_LOAD_STORE(u16, uint16_t)
DEFINE_LOAD_STORE(u32, uint32_t)
DEFINE_LOAD_STORE(u64, uint64_t)

/* Maps numbers near zero to small unsigned ones, for varints. */
static inline uint64_t zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Writes seven bits a byte, lowest first, and returns the end. */
static inline char *varint_write(char *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

/* Reading past the end sets `failed` and gives zeros, so a decoder checks once, when it is done. */
struct reader {
    struct slice rest;
    bool failed;
};

static inline struct slice reader_take(struct reader *reader, size_t size)
{
    if (UNLIKELY(size > reader->rest.size)) {
        reader->failed = true;
        reader->rest.size = 0;
        return SLICE("");
    }
    struct slice taken = {reader->rest.data, size};
    reader->rest = slice_skip(reader->rest, size);
    return taken;
}

/* A little-endian integer of up to eight bytes. */
static inline uint64_t reader_fixed(struct reader *reader, size_t size)
{
    uint64_t value = 0;
    assert(size <= sizeof value);
    slice_write((char *)&value, reader_take(reader, size));
    return value;
}

static inline uint64_t reader_varint(struct reader *reader)
{
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

/* Reads what buffer_append_sized() wrote. */
static inline struct slice reader_sized(struct reader *reader)
{
    return reader_take(reader, reader_varint(reader));
}
