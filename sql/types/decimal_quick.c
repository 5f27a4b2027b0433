/* A fixed-point number here lies between -128 and 128. Errors are counted in 2^-ERROR_BITS. */
#include "sql/types/decimal_quick.h"

#include <math.h>

#include "sql/types/wide.h"

#define FRACTION_BITS 120
#define ERROR_BITS 96
#define ONE ((int128)1 << FRACTION_BITS)
#define LN_TWO ((int128)0xb17217f7d1cf79 << 64 | 0xabc9e3b39803f2f6U)
#define LN_TEN ((int128)0x24d763776aaa2b0 << 64 | 0x5ba95b58ae0b4c28U)
#define HALVINGS 7
/* The most digits that are worth trying for, and the bits that are kept beyond them. */
#define DIGITS_MAX 26
#define GUARD_BITS 30

/* Off by less than 2^9 in the last place. */
ALWAYS_INLINE int128 multiply(int128 a, int128 b)
{
    const int64_t a_high = (int64_t)(a >> 64), b_high = (int64_t)(b >> 64);
    return (int128)a_high * b_high * ((int128)1 << (128 - FRACTION_BITS)) +
           ((int128)a_high * (uint64_t)b >> (FRACTION_BITS - 64)) +
           ((int128)b_high * (uint64_t)a >> (FRACTION_BITS - 64));
}

/* These two are good to 2^-56 at best. */
static double to_double(int128 a)
{
    return (double)(int64_t)(a >> 64) * 0x1p-56;
}

static int128 from_double(double real)
{
    return (int128)(int64_t)(real * 0x1p56) * ((int128)1 << 64);
}

static int128 multiply_by_decimal(int128 a, struct decimal b)
{
    struct wide product, factor;
    wide_set(&product, a);
    wide_set(&factor, b.units);
    wide_multiply(&product, &factor);
    wide_scale(&product, -b.scale);
    return product.negative ? -(int128)wide_low(&product) : (int128)wide_low(&product);
}

/* For |x| up to 3/4, with a relative error below 1/2: Taylor's series of a root, squared. */
static int128 small_exp(int128 x)
{
    static const int128 terms[] = {ONE / 362880, ONE / 40320, ONE / 5040, ONE / 720, ONE / 120,
                                   ONE / 24,     ONE / 6,     ONE / 2,    ONE,       ONE};
    int128 sum = ONE / 3628800;
    for (size_t i = 0; i < COUNT_OF(terms); i++)
        sum = multiply(sum, x >> HALVINGS) + terms[i];
    for (int i = 0; i < HALVINGS; i++)
        sum = multiply(sum, sum);
    return sum;
}

/* With an error below 1: the logarithm of a double, corrected by what its power is off. */
static int128 fixed_ln(struct decimal a)
{
    if (a.units == 10 && a.scale == 0)
        return LN_TEN;
    const uint64_t high = (uint64_t)(a.units >> 64);
    const int twos =
        high != 0 ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)a.units);
    const int128 lead = twos <= FRACTION_BITS ? a.units << (FRACTION_BITS - twos)
                                              : a.units >> (twos - FRACTION_BITS);
    const int128 guess = from_double(log(to_double(lead)));
    const int128 off = multiply(lead, small_exp(-guess)) - ONE;
    return guess + off - multiply(off, off) / 2 + twos * LN_TWO - a.scale * LN_TEN;
}

/* Drops the low `bits` of a number that may be off by `margin`. */
static bool round_off(int128 number, int bits, int128 margin, int scale, struct decimal *result)
{
    number += (int128)1 << (bits - 1);
    *result = (struct decimal){number >> bits, scale};
    return (number - margin) >> bits == (number + margin) >> bits;
}

static bool round_fixed(int128 a, int64_t error, int scale, struct decimal *result)
{
    if (scale > DIGITS_MAX)
        return false;
    const int128 unit = decimal_powers[scale];
    return round_off(multiply(a, unit << GUARD_BITS), GUARD_BITS,
                     (unit * error >> (ERROR_BITS - GUARD_BITS)) + 1024, scale, result);
}

static bool is_in_reach(double tens, int scale)
{
    return scale <= DECIMAL_DIGITS_MAX && tens + scale > -1 && tens + scale < DIGITS_MAX;
}

/* e^x, for an `x` that is in reach and off by up to `error`. */
static bool round_exp(int128 x, int64_t error, int scale, struct decimal *result)
{
    x += scale * LN_TEN;
    const int twos = (int)lrint(to_double(x) * M_LOG2E);
    return round_off(small_exp(x - twos * LN_TWO), FRACTION_BITS - twos,
                     (int128)(2 * error + 1) << (FRACTION_BITS - ERROR_BITS), scale, result);
}

bool decimal_quick_ln(struct decimal a, int scale, struct decimal *result)
{
    return a.scale <= DECIMAL_DIGITS_MAX && round_fixed(fixed_ln(a), 1, scale, result);
}

bool decimal_quick_log(struct decimal base, struct decimal a, int scale, struct decimal *result)
{
    if (MAX(a.scale, base.scale) > DECIMAL_DIGITS_MAX)
        return false;
    int128 rest = fixed_ln(a);
    const int128 divisor = fixed_ln(base);
    const double rough_divisor = (double)divisor, rough = (double)rest / rough_divisor;
    if (!(fabs(rough) < 100 && fabs(rough_divisor) > (double)(ONE >> 20)))
        return false;
    /* Long division in two steps, each of a double's digits. */
    const int128 first = from_double(rough);
    rest -= multiply(first, divisor);
    const int128 second = (int128)((double)rest / rough_divisor * (double)ONE);
    const double error = (1 + fabs(rough)) * ((double)ONE / fabs(rough_divisor) + 2);
    return round_fixed(first + second, (int64_t)error, scale, result);
}

bool decimal_quick_exp(struct decimal a, double tens, int scale, struct decimal *result)
{
    return is_in_reach(tens, scale) && round_exp(multiply_by_decimal(ONE, a), 1, scale, result);
}

bool decimal_quick_power(struct decimal base, struct decimal exponent, double tens, int scale,
                         struct decimal *result)
{
    const int whole_digits = MAX(decimal_digits(exponent) - exponent.scale, 0);
    if (!is_in_reach(tens, scale) || base.scale > DECIMAL_DIGITS_MAX || whole_digits > 9)
        return false;
    return round_exp(multiply_by_decimal(fixed_ln(base), exponent),
                     (int64_t)decimal_powers[whole_digits] + 1, scale, result);
}
