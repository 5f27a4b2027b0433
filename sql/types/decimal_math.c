/*
 * Roots, logarithms and powers of decimals. They are worked out in binary fixed point, with twice
 * the digits that a decimal holds, and rounded at the scales that PostgreSQL chooses.
 * That is slow, so decimal_quick.h is tried first.
 */
#include <float.h>
#include <math.h>

#include "sql/types/decimal_quick.h"
#include "sql/types/wide.h"

#define FRACTION_BITS 256
#define RESULT_DIGITS 16
/* Results are raised by one part in 2^TIE_BITS, so that an exact half still rounds up. */
#define TIE_BITS 200

static const struct wide ln_two = {
    4, false, {0x8a0d175b8baafa2bU, 0x40f343267298b62dU, 0xc9e3b39803f2f6afU, 0xb17217f7d1cf79abU}};
static const struct wide ln_ten = {5,
                                   false,
                                   {0x0f187a0807c0b5caU, 0x8a3fb3e76977e43aU, 0xa95b58ae0b4c28a3U,
                                    0x4d763776aaa2b05bU, 0x0000000000000002U}};

static void fixed_multiply(struct wide *a, const struct wide *b)
{
    wide_multiply(a, b);
    wide_shift(a, -FRACTION_BITS);
}

static void fixed_divide(struct wide *a, const struct wide *b)
{
    wide_shift(a, FRACTION_BITS);
    wide_divide(a, b, NULL);
}

static void fixed_set(struct wide *a, int128 integer)
{
    wide_set(a, integer);
    wide_shift(a, FRACTION_BITS);
}

static void add_multiple(struct wide *sum, const struct wide *a, int times)
{
    struct wide product;
    wide_set(&product, times);
    wide_multiply(&product, a);
    wide_add(sum, &product);
}

/* With the units as m * 2^k, m in [1, 2): ln m = 2 (z + z^3/3 + ...) for z = (m - 1) / (m + 1). */
static void fixed_ln(struct decimal a, struct wide *sum)
{
    struct wide one;
    struct wide power;
    a = decimal_trim(a);
    fixed_set(&one, 1);
    wide_set(&power, a.units);
    int exponent = wide_bits(&power) - 1;
    wide_shift(&power, FRACTION_BITS - exponent);
    struct wide square = power;
    wide_add(&square, &one);
    wide_subtract(&power, &one);
    fixed_divide(&power, &square);
    square = power;
    fixed_multiply(&square, &power);

    wide_set(sum, 0);
    for (uint64_t odd = 1; power.count > 0; odd += 2) {
        struct wide term = power;
        wide_divide_small(&term, odd);
        wide_add(sum, &term);
        fixed_multiply(&power, &square);
    }
    wide_shift(sum, 1);
    add_multiple(sum, &ln_two, exponent);
    add_multiple(sum, &ln_ten, -a.scale);
}

/* Rounds `a` * 10^`tens` at `scale`. */
static enum status fixed_to_decimal(struct wide *a, int tens, int scale, struct decimal *result,
                                    struct error *err)
{
    struct wide bias = *a;
    wide_shift(&bias, -TIE_BITS);
    wide_add(a, &bias);
    int zeros = MIN(scale + 1 + tens, 3 * DECIMAL_DIGITS_MAX);
    wide_scale(a, zeros);
    wide_shift(a, -FRACTION_BITS);
    return wide_to_decimal(a, zeros - tens, MIN(scale, zeros - tens), ROUND_NEAREST, result, err);
}

/* For a result near 10^`magnitude`. */
static int result_scale(int magnitude, int least)
{
    return MIN(MAX(RESULT_DIGITS - magnitude, least), DECIMAL_SCALE_MAX);
}

/* Off by a few units in the last place at most. */
static double rough(struct decimal a)
{
    if (a.scale > DECIMAL_DIGITS_MAX || decimal_magnitude(a) >> DBL_MANT_DIG == 0)
        return decimal_to_double(a);
    return (double)a.units / (double)decimal_powers[a.scale];
}

/* e^x, where `tens` is near x / ln 10. */
static enum status fixed_exp(struct wide *x, double tens, int least_scale, struct decimal *result,
                             struct error *err)
{
    if (tens > DECIMAL_DIGITS_MAX + 1)
        return decimal_overflow(err);
    if (tens < -DECIMAL_SCALE_MAX - 2) {
        *result = (struct decimal){0, DECIMAL_SCALE_MAX};
        return STATUS_OK;
    }
    add_multiple(x, &ln_ten, -(int)tens);
    struct wide term;
    fixed_set(&term, 1);
    struct wide sum = term;
    for (uint64_t n = 1; term.count > 0; n++) {
        fixed_multiply(&term, x);
        wide_divide_small(&term, n);
        wide_add(&sum, &term);
    }
    return fixed_to_decimal(&sum, (int)tens, result_scale((int)tens, least_scale), result, err);
}

/* The root's integer part, for a square below 2^126. */
static uint64_t short_root(uint128 square)
{
    /* A step of Newton's method doubles the digits, which leaves it next to the root. */
    const double guess =
        sqrt((double)(int64_t)(square >> 63) * 0x1p63 + (double)(int64_t)(square & INT64_MAX));
    uint64_t root = (uint64_t)guess;
    if (root >> (DBL_MANT_DIG - 2) != 0) { /* What its square is off has at most 76 bits. */
        const int64_t off = (int64_t)((int128)(square - (uint128)root * root) >> 16);
        root += (uint64_t)(int64_t)((double)off * 0x1p15 / guess);
    }
    while ((uint128)root * root > square)
        root--;
    while ((uint128)(root + 1) * (root + 1) <= square)
        root++;
    return root;
}

static void wide_root(const struct wide *square, struct wide *root)
{
    const int dropped = MAX(wide_bits(square) - 125, 0) / 2;
    struct wide next = *square;
    wide_shift(&next, -2 * dropped);
    wide_set(root, (int128)short_root(wide_low(&next)) + (dropped > 0));
    wide_shift(root, dropped);
    while (dropped > 0) { /* Newton's method, which from above falls until it is there. */
        next = *square;
        wide_divide(&next, root, NULL);
        wide_add(&next, root);
        wide_shift(&next, -1);
        if (wide_compare_magnitudes(&next, root) >= 0)
            break;
        *root = next;
    }
}

enum status decimal_sqrt(struct decimal a, int scale, struct decimal *result, struct error *err)
{
    if (a.units < 0)
        return error_set(err, SQLSTATE_INVALID_POWER_ARGUMENT,
                         "cannot take square root of a negative number");
    *result = a;
    if (!decimal_is_finite(a))
        return STATUS_OK;
    int whole = a.units == 0 ? 1 : decimal_digits(a) - a.scale;
    if (scale < 0)
        scale = result_scale(((whole - 1) >> 2) * 2 + 1, a.scale);
    if (a.units == 0)
        return decimal_rescale(a, scale, ROUND_NEAREST, result, err);

    int reached = MIN(scale + 1, DECIMAL_DIGITS_MAX + 3 - whole / 2);
    const int zeros = 2 * reached - a.scale;
    if (reached > scale && zeros >= 0 && zeros + decimal_digits(a) < DECIMAL_DIGITS_MAX) {
        const uint64_t digits = short_root((uint128)(a.units * decimal_powers[zeros]));
        *result = (struct decimal){(digits + 5) / 10, scale};
        return STATUS_OK;
    }
    struct wide square;
    struct wide root;
    wide_set(&square, a.units);
    wide_scale(&square, zeros);
    wide_root(&square, &root);
    return wide_to_decimal(&root, reached, MIN(scale, reached), ROUND_NEAREST, result, err);
}

enum status decimal_exp(struct decimal a, struct decimal *result, struct error *err)
{
    if (!decimal_is_finite(a)) {
        *result = a.units < 0 ? decimal_of_integer(0) : a;
        return STATUS_OK;
    }
    const double tens = rough(a) * M_LOG10E;
    if (fabs(tens) < DECIMAL_DIGITS_MAX &&
        decimal_quick_exp(a, tens, result_scale((int)tens, a.scale), result))
        return STATUS_OK;
    struct wide x;
    fixed_set(&x, a.units);
    wide_scale(&x, -a.scale);
    return fixed_exp(&x, tens, a.scale, result, err);
}

static enum status check_logarithm(struct decimal a, struct error *err)
{
    if (a.units > 0 || decimal_is_nan(a))
        return STATUS_OK;
    return error_set(err, SQLSTATE_INVALID_LOGARITHM_ARGUMENT, "cannot take logarithm of %s",
                     a.units == 0 ? "zero" : "a negative number");
}

/* a - 1, if the positive `a` is from 0.9 to 1.1. */
static bool offset_from_one(struct decimal a, struct decimal *offset)
{
    if (a.scale > DECIMAL_DIGITS_MAX)
        return false;
    *offset = (struct decimal){a.units - decimal_powers[a.scale], a.scale};
    return decimal_magnitude(*offset) <= (uint128)(a.scale > 0 ? decimal_powers[a.scale - 1] : 0);
}

static double rough_log10(struct decimal a)
{
    struct decimal offset;
    if (offset_from_one(a, &offset))
        return log1p(decimal_to_double(offset)) * M_LOG10E;
    return log10(a.units >> 63 == 0 ? (double)(int64_t)a.units : (double)a.units) - a.scale;
}

/* The power of ten that ln(a) is near. */
static int ln_magnitude(struct decimal a)
{
    struct decimal offset;
    if (offset_from_one(a, &offset))
        return offset.units == 0 ? 0 : decimal_digits(offset) - offset.scale - 1;
    /* PostgreSQL looks only at the first two digits in base 10,000. */
    int cut = MAX(a.scale + 4 * ((decimal_digits(a) - a.scale - 1) >> 2) - 4, 0);
    if (cut > 0)
        a.units -= a.units % decimal_powers[cut];
    return (int)log10(fabs(rough_log10(a) * M_LN10));
}

enum status decimal_ln(struct decimal a, struct decimal *result, struct error *err)
{
    TRY(check_logarithm(a, err));
    *result = a;
    if (!decimal_is_finite(a))
        return STATUS_OK;
    const int scale = result_scale(ln_magnitude(a), a.scale);
    if (decimal_quick_ln(a, scale, result))
        return STATUS_OK;
    struct wide ln;
    fixed_ln(a, &ln);
    return fixed_to_decimal(&ln, 0, scale, result, err);
}

enum status decimal_log(struct decimal base, struct decimal a, struct decimal *result,
                        struct error *err)
{
    *result = DECIMAL_NAN;
    if (decimal_is_nan(base) || decimal_is_nan(a))
        return STATUS_OK;
    TRY(check_logarithm(base, err));
    TRY(check_logarithm(a, err));
    if (!decimal_is_finite(base) || !decimal_is_finite(a))
        return decimal_divide(a, base, result, err);
    int scale = result_scale(ln_magnitude(a) - ln_magnitude(base), MAX(a.scale, base.scale));
    if (decimal_quick_log(base, a, scale, result))
        return STATUS_OK;
    struct wide ln;
    struct wide base_ln;
    fixed_ln(a, &ln);
    fixed_ln(base, &base_ln);
    if (base_ln.count == 0)
        return error_set(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
    fixed_divide(&ln, &base_ln);
    return fixed_to_decimal(&ln, 0, scale, result, err);
}

/* For a base that is not negative, where either number is not finite. */
static struct decimal power_special(struct decimal base, struct decimal exponent)
{
    int against_one = decimal_compare(base, decimal_of_integer(1));
    if (against_one == 0 || (exponent.units == 0 && decimal_is_finite(exponent)))
        return decimal_of_integer(1);
    if (decimal_is_nan(base) || decimal_is_nan(exponent))
        return DECIMAL_NAN;
    return (against_one > 0) == (exponent.units > 0) ? DECIMAL_INFINITY(1) : decimal_of_integer(0);
}

/* False unless the exponent is a small whole number, and the power has few digits. */
static bool power_exactly(struct decimal base, struct decimal exponent, struct decimal *power)
{
    exponent = decimal_trim(exponent);
    if (exponent.scale != 0 || exponent.units < 0 ||
        exponent.units > DECIMAL_DIGITS_MAX / MAX(decimal_digits(base), base.scale))
        return false;
    for (*power = decimal_of_integer(1); exponent.units > 0; exponent.units--)
        *power = (struct decimal){power->units * base.units, power->scale + base.scale};
    return true;
}

static enum status power_of_magnitude(struct decimal base, struct decimal exponent,
                                      struct decimal *result, struct error *err)
{
    if (!decimal_is_finite(base) || !decimal_is_finite(exponent)) {
        *result = power_special(base, exponent);
        return STATUS_OK;
    }
    int least_scale = MAX(base.scale, exponent.scale);
    if (base.units == 0) {
        int scale = decimal_trim(exponent).scale > 0 ? RESULT_DIGITS : result_scale(0, least_scale);
        return decimal_rescale(decimal_of_integer(exponent.units == 0), scale, ROUND_NEAREST,
                               result, err);
    }
    const double tens = rough_log10(base) * decimal_to_double(exponent);
    if (fabs(tens) < DECIMAL_DIGITS_MAX) {
        const int scale = result_scale((int)tens, least_scale);
        if (power_exactly(base, exponent, result))
            return decimal_rescale(*result, scale, ROUND_NEAREST, result, err);
        if (decimal_quick_power(base, exponent, tens, scale, result))
            return STATUS_OK;
    }
    struct wide x;
    struct wide factor;
    fixed_ln(base, &x);
    wide_set(&factor, exponent.units);
    wide_multiply(&x, &factor);
    wide_scale(&x, -exponent.scale);
    return fixed_exp(&x, tens, least_scale, result, err);
}

enum status decimal_power(struct decimal base, struct decimal exponent, struct decimal *result,
                          struct error *err)
{
    struct decimal whole = decimal_trim(exponent);
    bool negative = base.units < 0;
    if (base.units == 0 && decimal_is_finite(base) && exponent.units < 0)
        return error_set(err, SQLSTATE_INVALID_POWER_ARGUMENT,
                         "zero raised to a negative power is undefined");
    if (negative && whole.scale > 0)
        return error_set(err, SQLSTATE_INVALID_POWER_ARGUMENT,
                         "a negative number raised to a non-integer power yields a complex result");
    if (negative && decimal_is_nan(exponent)) {
        *result = exponent;
        return STATUS_OK;
    }
    TRY(power_of_magnitude(negative ? decimal_negate(base) : base, exponent, result, err));
    if (negative && whole.scale == 0 && (whole.units & 1))
        *result = decimal_negate(*result);
    return STATUS_OK;
}
