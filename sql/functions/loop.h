/*
 * Loops that run a function's body over whole vectors.
 *
 * A loop cannot fail. It computes every selected row, NULL ones too, and only notes whether any of
 * them needs a closer look. If so, or if it has no way for the arguments' forms, it returns false
 * and the scalar function runs row by row, which raises any error. A loop that gives anything but
 * NULL for a NULL argument sets the result's `nulls` itself.
 */
#pragma once

#include "sql/functions/function.h"
#include "sql/types/decimal.h"

#define LOOP_SPARES 2

struct loop {
    struct call *call;
    const struct vector *args; /* None is a NULL constant. */
    struct selection selection;
    struct vector_buffer *spares; /* Of integers, for the first LOOP_SPARES arguments. */
    void *out;                    /* Room for the elements of a flat result. */
    struct vector result;         /* Starts flat over `out`, with the arguments' NULLs. */
};

/* An argument as 64-bit words: integers, doubles, or the units of decimals of one scale. */
struct words {
    const void *data;
    bool constant; /* Element 0 stands for every row. */
    int32_t scale;
};

/* False for decimals that differ in scale or are too large. */
bool loop_words(struct loop *loop, uint32_t argument, struct words *words);

/* Makes the result one of packed integers or decimals. */
static inline void loop_pack(struct loop *loop, uint8_t width, int32_t scale)
{
    loop->result.form = VECTOR_PACKED;
    loop->result.width = width;
    loop->result.scale = scale;
}

/* Divides by multiplying. It is exact for a divisor above 1 and magnitudes up to 2^63. */
struct reciprocal {
    uint64_t factor;
    int shift;
};

static inline struct reciprocal reciprocal_of(uint64_t divisor)
{
    const int shift = 63 - __builtin_clzll(divisor - 1);
    return (struct reciprocal){(uint64_t)((((uint128)1 << (64 + shift)) + divisor - 1) / divisor),
                               shift};
}

ALWAYS_INLINE uint64_t reciprocal_divide(uint64_t magnitude, struct reciprocal reciprocal)
{
    return (uint64_t)((uint128)magnitude * reciprocal.factor >> 64) >> reciprocal.shift;
}

/* Makes the result, and `words`, those decimals rounded to a lower scale that is not negative. */
bool loop_round(struct loop *loop, struct words *words, int64_t scale, enum rounding rounding);

/* The same for the first argument's decimals, which may differ in scale or have a lower one. */
bool loop_round_each(struct loop *loop, int64_t scale, enum rounding rounding);

/* Makes the result intervals, by row, for the caller to write. NULL without memory. */
struct interval *loop_intervals(struct loop *loop);

/* The loop of EXPR_CAST. */
loop_function cast_loop;

/* Runs the statement for each selected `row`, with its word `a`. */
#define LOOP_UNARY(loop, type, words, ...)                                                  \
    do {                                                                                    \
        const type *restrict first_ = (words).data;                                         \
        FOR_EACH_SELECTED((loop)->selection, row, const type a = first_[row]; __VA_ARGS__); \
    } while (0)

/* The same with words `a` and `b`, of which at most one is constant. */
#define LOOP_BINARY(loop, type, left, right, ...)                                                \
    do {                                                                                         \
        const type *restrict first_ = (left).data;                                               \
        const type *restrict second_ = (right).data;                                             \
        if ((left).constant) {                                                                   \
            const type a = first_[0];                                                            \
            FOR_EACH_SELECTED((loop)->selection, row, const type b = second_[row]; __VA_ARGS__); \
        } else if ((right).constant) {                                                           \
            const type b = second_[0];                                                           \
            FOR_EACH_SELECTED((loop)->selection, row, const type a = first_[row]; __VA_ARGS__);  \
        } else {                                                                                 \
            FOR_EACH_SELECTED((loop)->selection, row, const type a = first_[row];                \
                              const type b = second_[row]; __VA_ARGS__);                         \
        }                                                                                        \
    } while (0)

/* The words for LOOP_UNARY() and for LOOP_BINARY(). */
static inline bool loop_varying(struct loop *loop, uint32_t argument, struct words *words)
{
    return loop_words(loop, argument, words) && !words->constant;
}

static inline bool loop_pair(struct loop *loop, struct words *left, struct words *right)
{
    return loop_words(loop, 0, left) && loop_words(loop, 1, right) &&
           !(left->constant && right->constant);
}
