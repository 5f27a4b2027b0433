#include "sql/types/decimal.h"

#include "sql/types/trim.h"

#include "sql/types/wide.h"

/* Powers of ten beyond which the smaller of two numbers cannot touch the larger one's digits. */
#define NEGLIGIBLE_GAP (2 * DECIMAL_DIGITS_MAX + 4)
#define QUOTIENT_DIGITS 16

#define TEN_POWERS(p) \
    (p), (p)*10, (p)*100, (p)*1000, (p)*10000, (p)*100000, (p)*1000000, (p)*10000000, (p)*100000000
#define BILLION ((int128)1000000000)
#define TEN_TO_36 (BILLION * BILLION * BILLION * BILLION)

const int128 decimal_powers[DECIMAL_DIGITS_MAX + 1] = {
    TEN_POWERS((int128)1),
    TEN_POWERS(BILLION),
    TEN_POWERS(BILLION *BILLION),
    TEN_POWERS(BILLION *BILLION *BILLION),
    TEN_TO_36,
    TEN_TO_36 * 10,
    TEN_TO_36 * 100,
};

static bool is_small(int128 units)
{
    return units == (int64_t)units;
}

static int sign_of(struct decimal a)
{
    return COMPARE(a.units, 0);
}

static bool is_zero(struct decimal a)
{
    return a.units == 0 && decimal_is_finite(a);
}

static enum status give(struct decimal *result, struct decimal a)
{
    *result = a;
    return STATUS_OK;
}

enum status decimal_overflow(struct error *err)
{
    error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "value overflows numeric format");
    return error_detail(err, "A numeric value holds at most %d digits.", DECIMAL_DIGITS_MAX);
}

struct decimal decimal_trim(struct decimal a)
{
    for (; a.scale > 0 && !is_small(a.units); a.scale--, a.units /= 10)
        if (a.units % 10 != 0)
            return a;
    if (a.scale <= 0)
        return a;
    int64_t units = (int64_t)a.units;
    int scale = a.scale;
    decimal_trim_units(&units, &scale);
    return (struct decimal){units, scale};
}

/* Adds zeros until the scale is at least `scale`, unless they would not fit. */
ALWAYS_INLINE bool pad(struct decimal *a, int scale)
{
    int zeros = scale - a->scale;
    if (zeros <= 0)
        return true;
    if (a->units != 0) {
        if (zeros > DECIMAL_DIGITS_MAX ||
            decimal_magnitude(*a) >= (uint128)decimal_powers[DECIMAL_DIGITS_MAX - zeros])
            return false;
        a->units *= decimal_powers[zeros];
    }
    a->scale = scale;
    return true;
}

/* -infinity, finite numbers, infinity and NaN, in order. */
static int rank_of(struct decimal a)
{
    return decimal_is_finite(a) ? 0 : decimal_is_nan(a) ? 2 : sign_of(a);
}

int decimal_compare(struct decimal a, struct decimal b)
{
    if (!decimal_is_finite(a) || !decimal_is_finite(b))
        return COMPARE(rank_of(a), rank_of(b));
    if (!pad(&a, b.scale))
        return sign_of(a);
    if (!pad(&b, a.scale))
        return -sign_of(b);
    return COMPARE(a.units, b.units);
}

/* `coarse` has the lower scale. */
NO_INLINE static enum status add_wide(struct decimal coarse, struct decimal fine,
                                      struct decimal *result, struct error *err)
{
    struct wide sum;
    struct wide other;
    int scale = MIN(fine.scale, coarse.scale + NEGLIGIBLE_GAP);
    wide_set(&sum, coarse.units);
    wide_scale(&sum, scale - coarse.scale);
    wide_set(&other, fine.units);
    wide_scale(&other, scale - fine.scale);
    wide_add(&sum, &other);
    return wide_to_decimal(&sum, scale, scale, ROUND_NEAREST, result, err);
}

enum status decimal_add(struct decimal a, struct decimal b, struct decimal *result,
                        struct error *err)
{
    if (UNLIKELY(!decimal_is_finite(a) || !decimal_is_finite(b))) {
        if (decimal_is_finite(a) || decimal_is_finite(b))
            return give(result, decimal_is_finite(a) ? b : a);
        return give(result, a.units == b.units ? a : DECIMAL_NAN);
    }
    struct decimal sum;
    if (pad(&a, b.scale) && pad(&b, a.scale) &&
        !__builtin_add_overflow(a.units, b.units, &sum.units) &&
        decimal_magnitude(sum) < (uint128)decimal_powers[DECIMAL_DIGITS_MAX])
        return give(result, (struct decimal){sum.units, a.scale});
    return a.scale < b.scale ? add_wide(a, b, result, err) : add_wide(b, a, result, err);
}

enum status decimal_subtract(struct decimal a, struct decimal b, struct decimal *result,
                             struct error *err)
{
    return decimal_add(a, decimal_negate(b), result, err);
}

enum status decimal_multiply(struct decimal a, struct decimal b, struct decimal *result,
                             struct error *err)
{
    if (UNLIKELY(!decimal_is_finite(a) || !decimal_is_finite(b)))
        return give(result, DECIMAL_INFINITY(sign_of(a) * sign_of(b))); /* Sign 0 is NaN. */
    int scale = a.scale + b.scale;
    if (is_small(a.units) && is_small(b.units) && scale <= DECIMAL_SCALE_MAX)
        return give(result, (struct decimal){(int128)(int64_t)a.units * (int64_t)b.units, scale});
    struct wide product;
    struct wide factor;
    wide_set(&product, a.units);
    wide_set(&factor, b.units);
    wide_multiply(&product, &factor);
    return wide_to_decimal(&product, scale, MIN(scale, DECIMAL_SCALE_MAX), ROUND_NEAREST, result,
                           err);
}

/* PostgreSQL's scale rule looks at a number in base 10,000: its first digit and that one's place.
 */
ALWAYS_INLINE int leading_group(struct decimal a, int *place)
{
    if (a.units == 0)
        return *place = 0;
    *place = (decimal_digits(a) - a.scale - 1) >> 2;
    int below = a.scale + 4 * *place;
    uint128 magnitude = decimal_magnitude(a);
    if (below >= 0 && is_small(a.units))
        return (int)((uint64_t)magnitude / (uint64_t)decimal_powers[below]);
    return (int)(below >= 0 ? magnitude / (uint128)decimal_powers[below]
                            : magnitude * (uint128)decimal_powers[-below]);
}

/* For a quotient whose first group is at that place. */
ALWAYS_INLINE int scale_for_place(int place, int a_scale, int b_scale)
{
    return MIN(MAX(QUOTIENT_DIGITS - 4 * place, MAX(a_scale, b_scale)), DECIMAL_SCALE_MAX);
}

int decimal_quotient_scale(struct decimal a, struct decimal b)
{
    int a_place;
    int b_place;
    bool smaller = leading_group(a, &a_place) <= leading_group(b, &b_place);
    return scale_for_place(a_place - b_place - smaller, a.scale, b.scale);
}

/* The power of ten that leaves the first group of a number with three more digits of fraction. */
ALWAYS_INLINE uint64_t group_unit(uint64_t thousandfold, int scale, int *place)
{
    *place = (decimal_digits((struct decimal){thousandfold}) - scale - 4) >> 2;
    return (uint64_t)decimal_powers[scale + 3 + 4 * *place];
}

bool decimal_divide_short(int64_t a, int a_scale, int64_t b, int b_scale, struct decimal *result)
{
    const uint64_t limit = (uint64_t)decimal_powers[DECIMAL_SHORT_DIGITS];
    const uint64_t x = a < 0 ? 0 - (uint64_t)a : (uint64_t)a;
    const uint64_t y = b < 0 ? 0 - (uint64_t)b : (uint64_t)b;
    if (x >= limit || y - 1 >= limit - 1)
        return false;
    int a_place = 0, b_place;
    const uint64_t a_unit = x != 0 ? group_unit(x * 1000, a_scale, &a_place) : 1;
    const uint64_t b_group = y * 1000 / group_unit(y * 1000, b_scale, &b_place);
    const bool smaller = (uint128)x * 1000 < (uint128)(b_group + 1) * a_unit;
    const int scale = scale_for_place(a_place - b_place - smaller, a_scale, b_scale);
    const int zeros = scale + b_scale - a_scale;
    if (zeros + decimal_digits((struct decimal){x}) > DECIMAL_DIGITS_MAX)
        return false;
    const uint128 quotient = (x * (uint128)decimal_powers[zeros] + y / 2) / y;
    *result = (struct decimal){(a < 0) != (b < 0) ? -(int128)quotient : (int128)quotient, scale};
    return true;
}

static enum status division_by_zero(struct error *err)
{
    return error_set(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
}

static enum status divide_special(struct decimal a, struct decimal b, struct decimal *result,
                                  struct error *err)
{
    if (decimal_is_nan(a) || decimal_is_nan(b))
        return give(result, DECIMAL_NAN);
    if (is_zero(b))
        return division_by_zero(err);
    if (decimal_is_finite(b))
        return give(result, DECIMAL_INFINITY(sign_of(a) * sign_of(b)));
    return give(result, decimal_is_finite(a) ? decimal_of_integer(0) : DECIMAL_NAN);
}

NO_INLINE static enum status divide_wide(struct decimal a, struct decimal b, int scale,
                                         enum rounding rounding, struct decimal *result,
                                         struct error *err)
{
    /* One digit more than is wanted or can be kept. */
    int zeros = MIN(scale + 1 - a.scale + b.scale,
                    DECIMAL_DIGITS_MAX + 2 - decimal_digits(a) + decimal_digits(b));
    int reached = zeros + a.scale - b.scale;
    struct wide quotient;
    struct wide divisor;
    wide_set(&quotient, a.units);
    wide_scale(&quotient, zeros);
    wide_set(&divisor, b.units);
    wide_divide(&quotient, &divisor, NULL);
    return wide_to_decimal(&quotient, reached, MIN(scale, reached), rounding, result, err);
}

/* `divisor` is positive. */
ALWAYS_INLINE int128 divide_units(int128 units, uint128 divisor, enum rounding rounding)
{
    uint128 magnitude = decimal_magnitude((struct decimal){units});
    uint128 quotient = (magnitude | divisor) >> 64 == 0 ? (uint64_t)magnitude / (uint64_t)divisor
                                                        : magnitude / divisor;
    uint128 rest = magnitude - quotient * divisor;
    if (rounding == ROUND_NEAREST)
        quotient += rest >= divisor - rest;
    else if (rounding == (units < 0 ? ROUND_DOWN : ROUND_UP))
        quotient += rest != 0;
    return units < 0 ? -(int128)quotient : (int128)quotient;
}

enum status decimal_divide_at(struct decimal a, struct decimal b, int scale, enum rounding rounding,
                              struct decimal *result, struct error *err)
{
    if (!decimal_is_finite(a) || !decimal_is_finite(b) || b.units == 0)
        return divide_special(a, b, result, err);
    if (a.scale > scale + b.scale || !pad(&a, scale + b.scale))
        return divide_wide(a, b, scale, rounding, result, err);
    int128 units = divide_units(a.units * sign_of(b), decimal_magnitude(b), rounding);
    return give(result, (struct decimal){units, scale});
}

enum status decimal_divide(struct decimal a, struct decimal b, struct decimal *result,
                           struct error *err)
{
    const bool finite = decimal_is_finite(a) && decimal_is_finite(b);
    if (finite && is_small(a.units) && is_small(b.units) &&
        decimal_divide_short((int64_t)a.units, a.scale, (int64_t)b.units, b.scale, result))
        return STATUS_OK;
    int scale = finite ? decimal_quotient_scale(a, b) : 0;
    return decimal_divide_at(a, b, scale, ROUND_NEAREST, result, err);
}

enum status decimal_modulo(struct decimal a, struct decimal b, struct decimal *result,
                           struct error *err)
{
    if (is_zero(b) && !decimal_is_nan(a))
        return division_by_zero(err);
    if (!decimal_is_finite(a) || decimal_is_nan(b))
        return give(result, DECIMAL_NAN);
    if (!decimal_is_finite(b) || !pad(&b, a.scale))
        return give(result, a);
    if (pad(&a, b.scale))
        return give(result, (struct decimal){a.units % b.units, a.scale});

    struct wide rest;
    struct wide divisor;
    wide_set(&rest, a.units);
    wide_set(&divisor, b.units);
    for (int zeros = b.scale - a.scale; zeros > 0; zeros -= DECIMAL_DIGITS_MAX) {
        struct wide part = rest;
        wide_scale(&part, MIN(zeros, DECIMAL_DIGITS_MAX));
        wide_divide(&part, &divisor, &rest);
    }
    return wide_to_decimal(&rest, b.scale, b.scale, ROUND_TO_ZERO, result, err);
}

enum status decimal_rescale(struct decimal a, int scale, enum rounding rounding,
                            struct decimal *result, struct error *err)
{
    if (!decimal_is_finite(a))
        return give(result, a);
    scale = MIN(MAX(scale, -DECIMAL_SCALE_MAX), DECIMAL_SCALE_MAX);
    if (scale >= a.scale) {
        if (!pad(&a, scale))
            pad(&a, a.scale + DECIMAL_DIGITS_MAX - decimal_digits(a));
        return give(result, a);
    }
    int cut = a.scale - scale;
    uint128 divisor = cut <= DECIMAL_DIGITS_MAX ? (uint128)decimal_powers[cut] : ~(uint128)0;
    *result = (struct decimal){divide_units(a.units, divisor, rounding), scale};
    return pad(result, 0) ? STATUS_OK : decimal_overflow(err);
}

bool decimal_to_integer(struct decimal a, int64_t *integer)
{
    int128 units = a.units;
    if (a.scale > DECIMAL_DIGITS_MAX)
        units = 0;
    else if (a.scale > 0)
        units = divide_units(units, (uint128)decimal_powers[a.scale], ROUND_NEAREST);
    *integer = (int64_t)units;
    return decimal_is_finite(a) && is_small(units);
}
