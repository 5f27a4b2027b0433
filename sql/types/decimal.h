/*
 * Exact decimal arithmetic, with PostgreSQL's result scales, NaN and infinities.
 *
 * A decimal has at most DECIMAL_DIGITS_MAX digits, wherever its point stands. A result that needs
 * more has its fraction rounded, and fails with 22003 only if its integer part does not fit.
 * Rounding is half away from zero.
 */
#pragma once

#include "base/value.h"

#define DECIMAL_DIGITS_MAX 38
#define DECIMAL_SCALE_MAX 1000
#define DECIMAL_NAN ((struct decimal){0, -1})
#define DECIMAL_INFINITY(sign) ((struct decimal){sign, -1})

/* 10 to the powers 0 to DECIMAL_DIGITS_MAX. Up to DECIMAL_INT64_DIGITS they fit an int64_t. */
extern const int128 decimal_powers[DECIMAL_DIGITS_MAX + 1];
#define DECIMAL_INT64_DIGITS 18

static inline struct decimal decimal_of_integer(int64_t integer)
{
    return (struct decimal){integer, 0};
}

static inline bool decimal_is_finite(struct decimal a)
{
    return a.scale >= 0;
}

static inline bool decimal_is_nan(struct decimal a)
{
    return a.scale < 0 && a.units == 0;
}

static inline struct decimal decimal_negate(struct decimal a)
{
    return (struct decimal){-a.units, a.scale};
}

static inline uint128 decimal_magnitude(struct decimal a)
{
    return a.units < 0 ? -(uint128)a.units : (uint128)a.units;
}

/* The digits of `units`; none for zero. */
static inline int decimal_digits(struct decimal a)
{
    uint128 magnitude = decimal_magnitude(a);
    uint64_t high = (uint64_t)(magnitude >> 64);
    int bits =
        high != 0 ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll((uint64_t)magnitude | 1);
    int guess = bits * 1233 >> 12; /* 1233 / 4096 is just under log10(2). */
    return guess + (magnitude >= (uint128)decimal_powers[guess]);
}

/* Without trailing zeros in the fraction. */
struct decimal decimal_trim(struct decimal a);
/* NaN equals itself and is above all else. */
int decimal_compare(struct decimal a, struct decimal b);
/* Sets the error for a number that does not fit. */
COLD enum status decimal_overflow(struct error *err);

MUST_USE enum status decimal_add(struct decimal a, struct decimal b, struct decimal *result,
                                 struct error *err);
MUST_USE enum status decimal_subtract(struct decimal a, struct decimal b, struct decimal *result,
                                      struct error *err);
MUST_USE enum status decimal_multiply(struct decimal a, struct decimal b, struct decimal *result,
                                      struct error *err);
/* At decimal_quotient_scale(), as `/` and avg() divide. */
MUST_USE enum status decimal_divide(struct decimal a, struct decimal b, struct decimal *result,
                                    struct error *err);
/* The same for finite numbers of up to 15 digits, quickly. False for others, and for 0 as `b`. */
#define DECIMAL_SHORT_DIGITS 15
bool decimal_divide_short(int64_t a, int a_scale, int64_t b, int b_scale, struct decimal *result);
MUST_USE enum status decimal_modulo(struct decimal a, struct decimal b, struct decimal *result,
                                    struct error *err);

enum rounding { ROUND_NEAREST, ROUND_TO_ZERO, ROUND_DOWN, ROUND_UP };

/* The scale that gives a quotient of finite numbers at least 16 significant digits. */
int decimal_quotient_scale(struct decimal a, struct decimal b);
/* `rounding` is ROUND_NEAREST or ROUND_TO_ZERO. */
MUST_USE enum status decimal_divide_at(struct decimal a, struct decimal b, int scale,
                                       enum rounding rounding, struct decimal *result,
                                       struct error *err);
/* Rounds or pads to `scale` digits after the point. A negative one rounds to tens, hundreds ... */
MUST_USE enum status decimal_rescale(struct decimal a, int scale, enum rounding rounding,
                                     struct decimal *result, struct error *err);

/* The nearest double. */
double decimal_to_double(struct decimal a);
/* Rounded to `digits` significant digits: 15 for a double's cast, and 6 for a real's. */
MUST_USE enum status decimal_from_double(double real, int digits, struct decimal *result,
                                         struct error *err);
/* Rounds. False if the number is not finite or does not fit. */
bool decimal_to_integer(struct decimal a, int64_t *integer);

MUST_USE enum status decimal_parse(struct slice text, struct decimal *result, struct error *err);
void decimal_format(struct buffer *out, struct decimal a);

/* A negative `scale` asks for the one that PostgreSQL's sqrt() chooses. */
MUST_USE enum status decimal_sqrt(struct decimal a, int scale, struct decimal *result,
                                  struct error *err);
MUST_USE enum status decimal_exp(struct decimal a, struct decimal *result, struct error *err);
MUST_USE enum status decimal_ln(struct decimal a, struct decimal *result, struct error *err);
MUST_USE enum status decimal_log(struct decimal base, struct decimal a, struct decimal *result,
                                 struct error *err);
MUST_USE enum status decimal_power(struct decimal base, struct decimal exponent,
                                   struct decimal *result, struct error *err);
