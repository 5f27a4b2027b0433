/*
 * What an operator has learnt of the keys that can matter to it: a join's build keys, or the bound
 * that a row must beat to enter a top-N. A scan below uses it to drop rows and whole chunks early.
 * It may let through keys that do not matter.
 */
#pragma once

#include <stdatomic.h>

#include "exec/query/rows/normalizer.h"
#include "sql/aggregates/range.h"

struct sieve {
    struct type type; /* Keys are normalised under it, and are integers. */
    /* Inclusive. They may tighten at any time. */
    _Atomic int64_t low;
    _Atomic int64_t high;
    bool keeps_nulls;
    /* A bit for each value from `low` on; or with `bloom_bits`, a Bloom filter; or NULL. */
    uint64_t *bits;
    unsigned bloom_bits; /* The logarithm of its number of words. */
};

/* Lets everything through, NULL included, until a bound is set. */
void sieve_init(struct sieve *sieve, struct type type, bool keeps_nulls);
/* Narrows a new sieve to the first `count` keys of a flat column. Adds to `*size` what it takes. */
MUST_USE enum status sieve_fill(struct sieve *sieve, const struct vector *keys, uint32_t count,
                                size_t *size, struct error *err);
void sieve_free(struct sieve *sieve);

bool sieve_is_open(const struct sieve *sieve);
/* False if no key of the range gets through. */
bool sieve_meets(const struct sieve *sieve, struct integer_range range);
/* The selected rows that get through, in `rows`, which may be the selection's own. */
struct selection sieve_apply(const struct sieve *sieve, const struct vector *keys,
                             struct selection selection, uint16_t *rows);
