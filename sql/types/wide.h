/*
 * Signed integers of up to 1,280 bits, for the steps of decimal and floating-point work that pass
 * 128. They live on the stack and cannot fail; callers keep within the size.
 */
#pragma once

#include "sql/types/decimal.h"

#define WIDE_LIMBS 20

struct wide {
    int count; /* Of limbs in use, lowest first. The highest is not 0. */
    bool negative;
    uint64_t limbs[WIDE_LIMBS];
};

void wide_set(struct wide *a, int128 value);
/* The low 128 bits of the magnitude. */
uint128 wide_low(const struct wide *a);
int wide_bits(const struct wide *a);
int wide_compare_magnitudes(const struct wide *a, const struct wide *b);

/* Each changes `a`. Divisions and right shifts cut the magnitude. */
void wide_add(struct wide *a, const struct wide *b);
void wide_subtract(struct wide *a, const struct wide *b);
void wide_multiply(struct wide *a, const struct wide *b);
/* Returns the remainder's magnitude. */
uint64_t wide_divide_small(struct wide *a, uint64_t divisor);
/* `remainder` may be NULL, and takes the sign of `a`. */
void wide_divide(struct wide *a, const struct wide *divisor, struct wide *remainder);
/* Multiplies by 2 or 10 to a power, which may be negative. False if that cut anything off. */
bool wide_shift(struct wide *a, int bits);
bool wide_scale(struct wide *a, int digits);

/*
 * `a` / 10^`scale` as a decimal with `wanted` digits after the point, at most `scale`, or fewer if
 * no more fit. `a` is exact or was cut below the last digit that can be kept. It is used up.
 */
MUST_USE enum status wide_to_decimal(struct wide *a, int scale, int wanted, enum rounding rounding,
                                     struct decimal *result, struct error *err);
