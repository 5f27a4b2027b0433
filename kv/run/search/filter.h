/*
 * Bloom filters in which a key touches one cache line: one bit in each of its eight words.
 * At ten bits a key, about one absent key in a hundred passes.
 */
#pragma once

#include "base/bytes.h"

#define FILTER_BITS_PER_KEY 10
#define FILTER_LINE_WORDS 8
#define FILTER_LINE_SIZE (FILTER_LINE_WORDS * sizeof(uint64_t))

static inline size_t filter_size(size_t keys)
{
    return (keys * FILTER_BITS_PER_KEY / 8 / FILTER_LINE_SIZE + 1) * FILTER_LINE_SIZE;
}

static inline size_t filter_line_offset(size_t size, uint64_t hash)
{
    return ((hash >> 32) * (size / FILTER_LINE_SIZE) >> 32) * FILTER_LINE_SIZE;
}

/* The hash's top bits pick the line, so the bits within it come from a remix. */
static inline uint64_t filter_bit(uint64_t hash, size_t word)
{
    return UINT64_C(1) << ((hash * 0x9e3779b97f4a7c15U) >> (16 + 6 * word) & 63);
}

static inline void filter_add(char *filter, size_t size, uint64_t hash)
{
    char *line = filter + filter_line_offset(size, hash);
#pragma GCC unroll 8
    for (size_t word = 0; word < FILTER_LINE_WORDS; word++)
        store_u64(line + 8 * word, load_u64(line + 8 * word) | filter_bit(hash, word));
}

static inline bool filter_may_contain(const char *filter, size_t size, uint64_t hash)
{
    const char *line = filter + filter_line_offset(size, hash);
    uint64_t missing = 0;
#pragma GCC unroll 8
    for (size_t word = 0; word < FILTER_LINE_WORDS; word++)
        missing |= filter_bit(hash, word) & ~load_u64(line + 8 * word);
    return missing == 0;
}
