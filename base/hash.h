/* Hashing and random numbers. Checksums, Bloom filters and salt store these hashes in files. */
#pragma once

#include "base/slice.h"

/* XXH3, 64 bits. */
uint64_t hash_bytes(struct slice bytes);
uint64_t hash_bytes_seeded(struct slice bytes, uint64_t seed);

/* A bijection in which every input bit reaches every output bit. */
static inline uint64_t hash_integer(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t next)
{
    return hash_integer(hash * 0x9e3779b97f4a7c15U + next);
}

/* SplitMix64: any value of `*state` is a good seed. Not for secrets. */
static inline uint64_t random_next(uint64_t *state)
{
    return hash_integer(*state += 0x9e3779b97f4a7c15U);
}

/* Uniform in [0, bound). */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return (uint64_t)(((uint128)random_next(state) * bound) >> 64);
}
