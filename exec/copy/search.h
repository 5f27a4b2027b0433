/* Finds the bytes that mean something in COPY's formats, many at a time. */
#pragma once

#include "base/bytes.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Text that is searched must be followed by this many newlines, which end every search. */
#define SEARCH_PADDING 32

typedef uint8_t byte_block __attribute__((vector_size(16)));

/* A bit for each of 16 bytes that is `one`, `other`, or a control from backspace to CR. */
ALWAYS_INLINE uint32_t search_block(const char *at, char one, char other, bool all_controls)
{
    byte_block bytes;
    memcpy(&bytes, at, sizeof bytes);
    byte_block found = (byte_block)((bytes == (uint8_t)one) | (bytes == (uint8_t)other));
    if (all_controls)
        found |= (byte_block)((byte_block)(bytes - '\b') <= '\r' - '\b');
    else
        found |= (byte_block)((bytes == '\r') | (bytes == '\n'));
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)found);
#else
    /* The product gathers each byte's lowest bit in the highest byte. */
    uint32_t bits = 0;
    for (int half = 0; half < 2; half++) {
        uint64_t word = load_u64((const char *)&found + 8 * half) & UINT64_C(0x0101010101010101);
        bits |= (uint32_t)(word * UINT64_C(0x0102040810204080) >> 56) << 8 * half;
    }
    return bits;
#endif
}

/* The first of `one`, `other`, CR and LF; with `all_controls` also BS, tab, VT and FF. */
ALWAYS_INLINE const char *search_special(const char *at, char one, char other, bool all_controls)
{
    for (;; at += SEARCH_PADDING) {
        uint32_t bits = search_block(at, one, other, all_controls) |
                        search_block(at + 16, one, other, all_controls) << 16;
        if (bits != 0)
            return at + __builtin_ctz(bits);
    }
}
