/* Floating-point numbers to and from text and decimals. */
#include <errno.h>
#include <float.h>
#include <locale.h>
#include <stdlib.h>

#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/trim.h"
#include "sql/types/wide.h"

/* The powers of ten that a double holds exactly. */
static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

enum status real_out_of_range(bool overflow, struct error *err)
{
    return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "value out of range: %s",
                     overflow ? "overflow" : "underflow");
}

double decimal_to_double(struct decimal a)
{
    if (!decimal_is_finite(a))
        return decimal_is_nan(a) ? NAN : (double)a.units * INFINITY;
    /* One division of exact operands rounds correctly. */
    if (decimal_magnitude(a) >> DBL_MANT_DIG == 0 && (size_t)a.scale < COUNT_OF(exact_powers))
        return (double)(int64_t)a.units / exact_powers[a.scale];
    /* Without a point, the text means the same in every locale. */
    char text[DECIMAL_DIGITS_MAX + 16];
    char *start = text + sizeof text - 1;
    *start = '\0';
    start = digits_write(start, (uint128)a.scale, 1) - 2;
    start[0] = 'e';
    start[1] = '-';
    double magnitude = strtod(digits_write(start, decimal_magnitude(a), 1), NULL);
    return a.units < 0 ? -magnitude : magnitude;
}

/* Digits with at most one point, few enough that one division gives the nearest value. */
static bool parse_plain_real(enum type_id id, struct slice text, double *value)
{
    bool negative = scan_byte(&text, '-');
    if (text.size > (id == TYPE_REAL ? FLT_DIG + 2 : DBL_DIG + 1))
        return false;
    struct slice whole = scan_while(&text, ascii_is_digit);
    scan_byte(&text, '.');
    struct slice fraction = scan_while(&text, ascii_is_digit);
    if (text.size > 0 || whole.size + fraction.size == 0)
        return false;
    int64_t units =
        digits_value(whole) * (int64_t)decimal_powers[fraction.size] + digits_value(fraction);
    *value = id == TYPE_REAL ? (float)units / (float)exact_powers[fraction.size]
                             : (double)units / exact_powers[fraction.size];
    *value = negative ? -*value : *value;
    return units >> (id == TYPE_REAL ? FLT_MANT_DIG : DBL_MANT_DIG) == 0;
}

enum status real_parse(enum type_id id, struct slice text, struct arena *arena, double *value,
                       struct error *err)
{
    if (parse_plain_real(id, text, value))
        return STATUS_OK;
    struct slice number = ascii_trim(text);
    char *start;
    char *end;
    locale_t plain;
    TRY_ALLOC(start = arena_text(arena, number), err);
    TRY_ALLOC(plain = newlocale(LC_ALL_MASK, "C", NULL), err);
    errno = 0;
    *value = id == TYPE_REAL ? strtof_l(start, &end, plain) : strtod_l(start, &end, plain);
    bool out_of_range = errno == ERANGE && (*value == 0 || isinf(*value));
    freelocale(plain);
    if (out_of_range)
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "\"%.*s\" is out of range for type %s",
                         (int)(end - start), start, type_name((struct type){id}));
    return end == start || end != start + number.size ? type_bad_input(id, text, err) : STATUS_OK;
}

/* The integer part of `number` * 2^`twos` * 10^`tens`, and whether that is all of it. */
static uint64_t scale_exactly(uint64_t number, int twos, int tens, bool *exact)
{
    enum { FIVES_IN_64_BITS = 27 };
    int cut = -(twos + tens);
    if (tens >= 0 && tens <= FIVES_IN_64_BITS && cut >= 0 && cut < 128) {
        uint128 product = (uint128)number * (uint64_t)(decimal_powers[tens] >> tens);
        *exact = product >> cut << cut == product;
        return (uint64_t)(product >> cut);
    }
    struct wide wide;
    wide_set(&wide, number);
    wide_shift(&wide, MAX(twos, 0));
    *exact = wide_scale(&wide, tens);
    *exact &= wide_shift(&wide, MIN(twos, 0));
    return (uint64_t)wide_low(&wide);
}

/* The power of ten that brings a number below 2^`exponent`, and above half that, to 18 digits. */
static int tens_for(int exponent)
{
    return 17 - ((exponent - 1) * 78913 >> 18); /* That ratio is log10(2), closely enough. */
}

/* As frexp() for a positive, finite number, but gives the fraction times 2^53. */
ALWAYS_INLINE uint64_t split_double(double value, int *exponent)
{
    const uint64_t bits = load_u64(&value), leading = UINT64_C(1) << (DBL_MANT_DIG - 1);
    if (UNLIKELY(bits < leading))
        return (uint64_t)ldexp(frexp(value, exponent), DBL_MANT_DIG);
    *exponent = (int)(bits / leading) + DBL_MIN_EXP - 1;
    return bits % leading + leading;
}

/* Drops the last digit of `digits` to the nearest, or to even. `rest` counts for more than 0. */
static uint64_t round_digit(uint64_t digits, bool rest)
{
    uint64_t last = digits % 10;
    digits /= 10;
    return digits + (last > 5 || (last == 5 && (rest || (digits & 1))));
}

/*
 * The fewest digits that lie strictly between the midpoints to the neighbours of the positive
 * `value`, and of those the nearest. `*tens` is the power of ten that they were raised by.
 */
static uint64_t shortest_digits(enum type_id id, double value, int *tens)
{
    int precision = id == TYPE_REAL ? FLT_MANT_DIG : DBL_MANT_DIG;
    int least = id == TYPE_REAL ? FLT_MIN_EXP : DBL_MIN_EXP;
    int exponent;
    const uint64_t bits = split_double(value, &exponent);
    bool lopsided = (bits & (bits - 1)) == 0 && exponent > least;
    int twos = MAX(exponent, least) - precision - 2;
    uint64_t quarters = bits << 2 >> (twos + 2 - (exponent - DBL_MANT_DIG));
    bool exact;
    *tens = tens_for(exponent);
    uint64_t below = scale_exactly(quarters - 2 + lopsided, twos, *tens, &exact);
    uint64_t top = scale_exactly(quarters + 2, twos, *tens, &exact);
    top -= exact;
    uint64_t digits = scale_exactly(quarters, twos, *tens, &exact);
    uint64_t rounded = digits;
    for (; top / 10000 > below / 100000 * 10 + 9; *tens -= 4) {
        exact &= digits % 10000 == 0;
        digits /= 10000;
        top /= 10000;
        below /= 10000;
    }
    for (; top / 10 > below / 10; --*tens) {
        rounded = round_digit(digits, !exact);
        exact &= digits % 10 == 0;
        digits /= 10;
        top /= 10;
        below /= 10;
    }
    return MIN(MAX(rounded, below + 1), top);
}

void real_format(struct buffer *out, enum type_id id, double value)
{
    if (signbit(value) && !isnan(value))
        buffer_append_byte(out, '-');
    if (value == 0 || !isfinite(value)) {
        buffer_append_text(out, value == 0 ? "0" : isnan(value) ? "NaN" : "Infinity");
        return;
    }
    int tens;
    struct decimal number = {shortest_digits(id, fabs(value), &tens)};
    int count = decimal_digits(number);
    int exponent = count - 1 - tens;
    if (exponent >= -4 && exponent < (id == TYPE_REAL ? FLT_DIG : DBL_DIG)) {
        number.units *= decimal_powers[MAX(-tens, 0)];
        number.scale = MAX(tens, 0);
        decimal_format(out, number);
        return;
    }
    number.scale = count - 1;
    decimal_format(out, number);
    buffer_append_text(out, exponent < 0 ? "e-" : "e+");
    digits_append(out, (uint64_t)abs(exponent), 2);
}

enum status decimal_from_double(double real, int digits, struct decimal *result, struct error *err)
{
    if (real == 0 || !isfinite(real)) {
        *result = real == 0 ? decimal_of_integer(0) : DECIMAL_INFINITY(COMPARE(real, 0));
        return STATUS_OK;
    }
    int exponent;
    uint64_t bits = split_double(fabs(real), &exponent);
    int tens = tens_for(exponent);
    bool exact;
    uint64_t units = scale_exactly(bits, exponent - DBL_MANT_DIG, tens, &exact);
    int excess = decimal_digits((struct decimal){units}) - digits;
    uint64_t divisor = (uint64_t)decimal_powers[excess - 1];
    int64_t rounded = (int64_t)round_digit(units / divisor, !exact || units % divisor != 0);
    int scale = tens - excess;
    decimal_trim_units(&rounded, &scale);
    *result = (struct decimal){real < 0 ? -rounded : rounded, scale};
    if (scale >= 0)
        return STATUS_OK;
    if (-result->scale > DECIMAL_DIGITS_MAX)
        return decimal_overflow(err);
    return decimal_multiply((struct decimal){result->units},
                            (struct decimal){decimal_powers[-result->scale]}, result, err);
}
