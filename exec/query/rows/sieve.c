#include "exec/query/rows/sieve.h"

#include <stdlib.h>

#include "exec/query/rows/memory.h"

#define WORD_BITS 64
/* An exact bitmap is used up to this size, or up to that of the keys themselves. */
#define BITMAP_BITS_CHEAP (UINT64_C(1) << 23)
#define BITMAP_BITS_PER_KEY 64
#define BLOOM_KEYS_PER_WORD 4
/* To rule out a chunk, a bitmap is searched only this far. */
#define SEARCHED_WORDS_MAX 128

void sieve_init(struct sieve *sieve, struct type type, bool keeps_nulls)
{
    *sieve = (struct sieve){type, INT64_MIN, INT64_MAX, keeps_nulls};
}

void sieve_free(struct sieve *sieve)
{
    free(sieve->bits);
    sieve->bits = NULL;
}

/* A key's word is given by the hash's highest bits, and its three bits there by the next ones. */
static inline uint64_t bloom_hash(uint64_t key)
{
    return (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t bloom_mask(uint64_t hash)
{
    return UINT64_C(1) << (hash >> 20) % WORD_BITS | UINT64_C(1) << (hash >> 26) % WORD_BITS |
           UINT64_C(1) << (hash >> 32) % WORD_BITS;
}

enum status sieve_fill(struct sieve *sieve, const struct vector *keys, uint32_t count, size_t *size,
                       struct error *err)
{
    const struct integer_range range = vector_range(keys, (struct selection){NULL, count});
    sieve->low = range.min;
    sieve->high = range.max;
    if (range.min >= range.max)
        return STATUS_OK;
    const uint64_t span = (uint64_t)range.max - (uint64_t)range.min;
    if (span >=
        MAX(MIN(BITMAP_BITS_CHEAP, (uint64_t)count << 14), (uint64_t)count * BITMAP_BITS_PER_KEY))
        sieve->bloom_bits = 32 - (unsigned)__builtin_clz(count / BLOOM_KEYS_PER_WORD + 1);
    size_t words = sieve->bloom_bits != 0 ? (size_t)1 << sieve->bloom_bits : span / WORD_BITS + 1;
    TRY_ALLOC(sieve->bits = memory_zeroed(words, sizeof *sieve->bits), err);
    *size += words * sizeof *sieve->bits;
    for (uint32_t row = 0; row < count; row++) {
        if (keys->nulls != NULL && keys->nulls[row])
            continue;
        uint64_t key = ((const uint64_t *)keys->data)[row], at = key - (uint64_t)range.min;
        if (sieve->bloom_bits != 0)
            sieve->bits[bloom_hash(key) >> (64 - sieve->bloom_bits)] |= bloom_mask(bloom_hash(key));
        else
            sieve->bits[at / WORD_BITS] |= UINT64_C(1) << at % WORD_BITS;
    }
    return STATUS_OK;
}

static struct integer_range bounds_of(const struct sieve *sieve)
{
    return (struct integer_range){atomic_load_explicit(&sieve->low, memory_order_relaxed),
                                  atomic_load_explicit(&sieve->high, memory_order_relaxed)};
}

bool sieve_is_open(const struct sieve *sieve)
{
    struct integer_range bounds = bounds_of(sieve);
    return bounds.min == INT64_MIN && bounds.max == INT64_MAX && sieve->bits == NULL;
}

bool sieve_meets(const struct sieve *sieve, struct integer_range range)
{
    const struct integer_range bounds = bounds_of(sieve);
    range = (struct integer_range){MAX(range.min, bounds.min), MIN(range.max, bounds.max)};
    if (range.min > range.max)
        return false;
    uint64_t first = ((uint64_t)range.min - (uint64_t)bounds.min) / WORD_BITS;
    uint64_t last = ((uint64_t)range.max - (uint64_t)bounds.min) / WORD_BITS;
    if (sieve->bits == NULL || sieve->bloom_bits != 0 || last - first >= SEARCHED_WORDS_MAX)
        return true;
    while (first <= last && sieve->bits[first] == 0)
        first++;
    return first <= last;
}

KERNEL static uint32_t sift(const struct sieve *sieve, const struct vector *packed,
                            struct selection selection, uint16_t *rows)
{
    const struct integer_range bounds = bounds_of(sieve);
    const uint64_t base = (uint64_t)packed->base, shift = base - (uint64_t)bounds.min;
    const uint64_t span = (uint64_t)bounds.max - (uint64_t)bounds.min;
    const uint64_t *restrict bits = sieve->bits;
    const unsigned word_shift = 64 - sieve->bloom_bits;
    size_t count = 0;
    if (bounds.min > bounds.max)
        return 0;
#define SIFT(width, type)                                                                    \
    case width: {                                                                            \
        const type *restrict data = packed->data;                                            \
        if (bits == NULL) {                                                                  \
            int any = 0;                                                                     \
            FOR_EACH_SELECTED(selection, row, any |= shift + data[row] <= span);             \
            if (any)                                                                         \
                FOR_EACH_SELECTED(selection, row, rows[count] = (uint16_t)row;               \
                                  count += shift + data[row] <= span);                       \
        } else if (sieve->bloom_bits == 0) {                                                 \
            FOR_EACH_SELECTED(selection, row, {                                              \
                uint64_t at = MIN(shift + data[row], span);                                  \
                rows[count] = (uint16_t)row;                                                 \
                count += bits[at / WORD_BITS] >> at % WORD_BITS & (at == shift + data[row]); \
            });                                                                              \
        } else {                                                                             \
            FOR_EACH_SELECTED(selection, row, {                                              \
                uint64_t hash = bloom_hash(base + data[row]);                                \
                rows[count] = (uint16_t)row;                                                 \
                count += (bloom_mask(hash) & ~bits[hash >> word_shift]) == 0;                \
            });                                                                              \
        }                                                                                    \
        break;                                                                               \
    }
    switch (packed->width) {
        VECTOR_WIDTHS(SIFT)
    }
#undef SIFT
    return (uint32_t)count;
}

struct selection sieve_apply(const struct sieve *sieve, const struct vector *keys,
                             struct selection selection, uint16_t *rows)
{
    if (!vector_has_words(keys) || (keys->nulls != NULL && sieve->keeps_nulls))
        return selection;
    const struct vector packed = vector_as_packed(keys);
    struct selection present = vector_drop_nulls(keys, selection, rows);
    uint32_t count = sift(sieve, &packed, present, rows);
    return count == selection.count ? selection : (struct selection){rows, count};
}
