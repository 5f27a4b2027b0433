#include "sql/functions/loop.h"

#include <float.h>

#include "sql/types/calendar.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"
#include "sql/types/number.h"

static bool pack_decimals(const struct vector *vector, struct selection selection, int64_t *out,
                          int32_t *scale)
{
    const struct decimal *numbers = vector->data;
    *scale = -1;
    FOR_EACH_SELECTED(selection, row, {
        out[row] = 0;
        if (vector_is_null(vector, row))
            continue;
        *scale = *scale < 0 ? numbers[row].scale : *scale;
        out[row] = (int64_t)numbers[row].units;
        if ((out[row] != numbers[row].units) | (numbers[row].scale != *scale) | (*scale < 0))
            return false;
    });
    return *scale >= 0;
}

bool loop_words(struct loop *loop, uint32_t argument, struct words *words)
{
    struct vector vector = loop->args[argument];
    struct vector_buffer *spare = &loop->spares[argument];
    *words = (struct words){vector.data, vector.form == VECTOR_CONSTANT};
    if (vector.form == VECTOR_PACKED) {
        words->scale = vector.kind == KIND_DECIMAL ? vector.scale : 0;
        vector.kind = KIND_INTEGER;
        if (vector.width != 8 || vector.base != 0)
            words->data = vector_flatten(&vector, loop->selection, spare).data;
        return true;
    }
    if (vector.form != VECTOR_FLAT && !words->constant)
        return false;
    if (vector.kind != KIND_DECIMAL)
        return true;
    words->data = spare->data;
    return pack_decimals(&vector, words->constant ? (struct selection){NULL, 1} : loop->selection,
                         spare->data, &words->scale);
}

/* What is added to a magnitude before it is divided by `unit`. */
static inline uint64_t rounding_lift(enum rounding rounding, uint64_t unit, bool negative)
{
    if (rounding == ROUND_NEAREST)
        return unit / 2;
    return rounding == (negative ? ROUND_DOWN : ROUND_UP) ? unit - 1 : 0;
}

bool loop_round(struct loop *loop, struct words *words, int64_t scale, enum rounding rounding)
{
    if (scale < 0 || scale >= words->scale || words->scale - scale > DECIMAL_INT64_DIGITS)
        return false;
    const uint64_t unit = (uint64_t)decimal_powers[words->scale - scale];
    const struct reciprocal reciprocal = reciprocal_of(unit);
    const uint64_t if_positive = rounding_lift(rounding, unit, false);
    const uint64_t if_negative = rounding_lift(rounding, unit, true);
    uint64_t *restrict out = loop->out;
    uint64_t reached = 0;
    LOOP_UNARY(loop, int64_t, *words, {
        const uint64_t sign = (uint64_t)(a >> 63);
        const uint64_t raised = ((uint64_t)a ^ sign) - sign + (sign ? if_negative : if_positive);
        out[row] = (reciprocal_divide(raised, reciprocal) ^ sign) - sign;
        reached |= raised;
    });
    *words = (struct words){loop->out, .scale = (int32_t)scale};
    loop_pack(loop, 8, words->scale);
    return reached >> 63 == 0;
}

bool loop_round_each(struct loop *loop, int64_t scale, enum rounding rounding)
{
    const struct vector numbers = *loop->args;
    uint64_t *restrict out = loop->out;
    if (numbers.form != VECTOR_FLAT || scale < 0 || scale > DECIMAL_INT64_DIGITS)
        return false;
    FOR_EACH_SELECTED(loop->selection, row, {
        out[row] = 0;
        if (vector_is_null(&numbers, row))
            continue;
        const struct decimal number = ((const struct decimal *)numbers.data)[row];
        const int64_t excess = number.scale - scale;
        if (number.units != (int64_t)number.units || number.scale < 0 ||
            excess > DECIMAL_INT64_DIGITS)
            return false;
        const uint64_t sign = (uint64_t)((int64_t)number.units >> 63);
        const uint64_t unit = (uint64_t)decimal_powers[excess < 0 ? -excess : excess];
        uint64_t magnitude = ((uint64_t)number.units ^ sign) - sign;
        if (excess > 0)
            magnitude = (magnitude + rounding_lift(rounding, unit, sign != 0)) / unit;
        else if (__builtin_mul_overflow(magnitude, unit, &magnitude) || magnitude > INT64_MAX)
            return false;
        out[row] = (magnitude ^ sign) - sign;
    });
    loop_pack(loop, 8, (int32_t)scale);
    return true;
}

struct interval *loop_intervals(struct loop *loop)
{
    const size_t extent = selection_row(loop->selection, loop->selection.count - 1) + 1;
    struct interval *intervals = arena_alloc(loop->call->arena, extent * sizeof *intervals);
    struct slice *restrict out = loop->out;
    if (intervals != NULL)
        FOR_EACH_SELECTED(loop->selection, row,
                          out[row] = slice_make(&intervals[row], sizeof *intervals));
    return intervals;
}

/* Whole numbers that only need to lie from `least` to `most` stay as they are held. */
KERNEL static bool keep_in_range(struct loop *loop, struct words words, int64_t least, int64_t most)
{
    uint64_t outside = 0;
    LOOP_UNARY(loop, int64_t, words, outside |= (a < least) | (a > most));
    loop->result.data = words.data;
    loop_pack(loop, 8, words.scale);
    return !outside;
}

/* Exact words and an exact power of ten give the nearest double. */
KERNEL static bool words_to_doubles(struct loop *loop, struct words words)
{
    const int64_t limit = INT64_C(1) << DBL_MANT_DIG;
    const double divisor = (double)(int64_t)decimal_powers[words.scale];
    double *restrict out = loop->out;
    uint64_t inexact = 0;
    if (words.scale == 0)
        LOOP_UNARY(loop, int64_t, words, out[row] = (double)a);
    else
        LOOP_UNARY(loop, int64_t, words, out[row] = (double)a / divisor;
                   inexact |= (a >= limit) | (a <= -limit));
    return !inexact;
}

/* Below 2^51, adding this constant rounds a double and leaves the integer in its low bits. */
KERNEL static bool doubles_to_integers(struct loop *loop, struct words words, int64_t max)
{
    const double shift = 0x1.8p52;
    const double limit = MIN((double)max, 0x1p50);
    uint64_t *restrict out = loop->out;
    uint64_t inside = 1;
    LOOP_UNARY(loop, double, words, double shifted = a + shift;
               out[row] = load_u64(&shifted) - load_u64(&shift); inside &= fabs(a) <= limit);
    return inside;
}

KERNEL static bool integers_to_reals(struct loop *loop, struct words words)
{
    double *restrict out = loop->out;
    LOOP_UNARY(loop, int64_t, words, out[row] = (float)a);
    return true;
}

static NO_INLINE bool round_double_slowly(double real, int scale, int64_t *units)
{
    struct error ignored;
    struct decimal number;
    if (decimal_from_double(real, DBL_DIG, &number, &ignored) != STATUS_OK ||
        decimal_rescale(number, scale, ROUND_NEAREST, &number, &ignored) != STATUS_OK)
        return false;
    *units = (int64_t)number.units;
    return true;
}

/* The cast first rounds to 15 digits, which for at most 13 matters only next to a half. */
static bool doubles_to_declared(struct loop *loop, struct words words, struct type to)
{
    if (to.scale < 0 || to.scale > DBL_DIG)
        return false;
    const double unit = (double)decimal_powers[to.scale];
    const double limit = (double)decimal_powers[MIN(to.length, DBL_DIG - 2)] - 1;
    int64_t *restrict out = loop->out;
    LOOP_UNARY(loop, double, words, {
        const double scaled = a * unit;
        if (!(fabs(scaled) < limit))
            return false;
        out[row] = llrint(scaled);
        if (fabs(scaled - (double)out[row]) > 0.49 && !round_double_slowly(a, to.scale, &out[row]))
            return false;
    });
    loop_pack(loop, 8, to.scale);
    return true;
}

static NO_INLINE bool convert_double_slowly(double real, struct decimal *number)
{
    struct error ignored;
    return decimal_from_double(real, DBL_DIG, number, &ignored) == STATUS_OK;
}

ALWAYS_INLINE void drop_zeros(int64_t *units, int32_t *scale, int64_t unit, int32_t count)
{
    const bool whole = *units % unit == 0;
    *units = whole ? *units / unit : *units;
    *scale -= whole ? count : 0;
}

/* A decimal of at most 15 digits that reads back as the double is what the cast would give. */
static bool doubles_to_decimals(struct loop *loop, struct words words)
{
    struct decimal *restrict out = loop->out;
    LOOP_UNARY(loop, double, words, {
        int64_t units = fabs(a) < 1e8 ? (int64_t)(a * 1e7 + copysign(0.5, a)) : 0;
        int32_t scale = 7;
        if ((double)units / 1e7 == a) {
            drop_zeros(&units, &scale, 10000, 4);
            drop_zeros(&units, &scale, 100, 2);
            drop_zeros(&units, &scale, 10, 1);
            out[row] = (struct decimal){units, scale};
        } else if (!convert_double_slowly(a, &out[row])) {
            return false;
        }
    });
    return true;
}

KERNEL static bool timestamps_to_dates(struct loop *loop, struct words words)
{
    int64_t *restrict out = loop->out;
    uint64_t infinite = 0;
    LOOP_UNARY(loop, int64_t, words, out[row] = floor_divide(a, MICROS_PER_DAY);
               infinite |= !timestamp_in_range(a));
    return !infinite;
}

KERNEL static bool dates_to_timestamps(struct loop *loop, struct words words)
{
    uint64_t *restrict out = loop->out;
    uint64_t outside = 0;
    LOOP_UNARY(loop, int64_t, words, out[row] = (uint64_t)a * MICROS_PER_DAY;
               outside |= (a < DATE_FIRST) | (a >= TIMESTAMP_END_DAYS));
    return !outside;
}

static bool is_timestamp(const struct loop *loop, struct type type)
{
    return type_is(type, TYPE_TIMESTAMP) ||
           (type_is(type, TYPE_TIMESTAMPTZ) && context_zone(loop->call->context) == NULL);
}

/* Pads or rounds whole numbers or decimals to a declared scale, and checks the declared precision.
 */
static bool words_to_declared(struct loop *loop, struct words words, struct type to)
{
    if (to.scale < words.scale && !loop_round(loop, &words, to.scale, ROUND_NEAREST))
        return false;
    if (to.scale - words.scale >= MIN(to.length, DECIMAL_INT64_DIGITS))
        return false;
    const uint64_t factor = (uint64_t)decimal_powers[to.scale - words.scale];
    int64_t most =
        ((int64_t)decimal_powers[MIN(to.length, DECIMAL_INT64_DIGITS)] - 1) / (int64_t)factor;
    uint64_t *restrict out = loop->out;
    if (!keep_in_range(loop, words, -most, most))
        return false;
    if (factor == 1)
        return true;
    LOOP_UNARY(loop, uint64_t, words, out[row] = a * factor);
    loop->result.data = out;
    loop->result.scale = to.scale;
    return true;
}

bool cast_loop(struct loop *loop)
{
    struct type from = loop->call->expr->args[0]->type;
    struct type to = loop->call->expr->type;
    bool exact = type_is_integer(from) || type_is(from, TYPE_NUMERIC);
    struct words words;
    if ((type_is(from, TYPE_JSON) || type_is(from, TYPE_JSONB)) && type_is(to, TYPE_TEXT) &&
        !type_is_modified(to)) {
        loop->result = *loop->args;
        return true;
    }
    if (to.array || to.non_negative || type_kind(from) == KIND_BYTES)
        return false;
    if (type_is(from, TYPE_BOOLEAN) && type_is_integer(to)) {
        loop->result = *loop->args;
        return true;
    }
    if (type_is_integer(from) && type_equal(to, TYPE(NUMERIC)) &&
        loop->args->form == VECTOR_PACKED) {
        loop->result = *loop->args;
        loop->result.kind = KIND_DECIMAL;
        loop->result.scale = 0;
        return true;
    }
    if (type_kind(to) == KIND_BYTES || !loop_varying(loop, 0, &words))
        return false;
    if (from.id == TYPE_DOUBLE && to.id == TYPE_NUMERIC)
        return to.constrained ? doubles_to_declared(loop, words, to)
                              : doubles_to_decimals(loop, words);
    if (type_is_integer(from) && to.id == TYPE_REAL)
        return integers_to_reals(loop, words);
    if (type_kind(from) == KIND_REAL)
        return type_is_integer(to) && doubles_to_integers(loop, words, integer_max(to.id));
    if (exact && to.id == TYPE_NUMERIC)
        return to.constrained ? words_to_declared(loop, words, to)
                              : keep_in_range(loop, words, INT64_MIN, INT64_MAX);
    if (exact && type_is_integer(to))
        return (words.scale == 0 || loop_round(loop, &words, 0, ROUND_NEAREST)) &&
               keep_in_range(loop, words, -integer_max(to.id) - 1, integer_max(to.id));
    if (exact && to.id == TYPE_DOUBLE && words.scale <= DECIMAL_INT64_DIGITS)
        return words_to_doubles(loop, words);
    if (is_timestamp(loop, from) && is_timestamp(loop, to) && !to.constrained)
        return keep_in_range(loop, words, INT64_MIN, INT64_MAX);
    if (is_timestamp(loop, from) && to.id == TYPE_DATE)
        return timestamps_to_dates(loop, words);
    return from.id == TYPE_DATE && is_timestamp(loop, to) && dates_to_timestamps(loop, words);
}
