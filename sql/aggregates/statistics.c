/* Variance, standard deviation, covariance and linear regression. */
#include <math.h>

#include "sql/aggregates/builtins.h"
#include "sql/types/decimal.h"
#include "sql/types/number.h"

#define ENUMERATE(name) STATISTIC_##name,
enum statistic { SPREAD_STATISTICS(ENUMERATE) PAIR_STATISTICS(ENUMERATE) };
#undef ENUMERATE

static bool is_of_sample(enum statistic statistic)
{
    return statistic == STATISTIC_stddev_samp || statistic == STATISTIC_var_samp ||
           statistic == STATISTIC_covar_samp;
}

/* ---- Doubles ---- */

/* Sums of the values, and of the products of their distances from the means (Youngs and Cramer). */
struct moments {
    double count;
    double x, y;
    double xx, yy, xy;
};

static bool overflowed(double result, double a, double b)
{
    return isinf(result) && !isinf(a) && !isinf(b);
}

/* A function of one argument has it as both y and x. */
static enum status moments_add(struct call *call, void *state, const struct value *args,
                               struct error *err)
{
    struct moments *sums = state;
    const struct moments old = *sums;
    const double y = args[0].real, x = args[call->expr->count - 1].real;
    sums->count++;
    sums->x += x;
    sums->y += y;
    if (old.count > 0) {
        double x_distance = x * sums->count - sums->x, y_distance = y * sums->count - sums->y;
        double divisor = sums->count * old.count;
        if (call->expr->count == 1) {
            sums->xx += x_distance * x_distance / divisor;
        } else {
            /* Multiplying by the inverse rounds as PostgreSQL's functions of two arguments do. */
            sums->xx += x_distance * x_distance * (1 / divisor);
            sums->yy += y_distance * y_distance * (1 / divisor);
            sums->xy += x_distance * y_distance * (1 / divisor);
        }
    }
    if (overflowed(sums->x, old.x, x) || overflowed(sums->xx, old.x, x) ||
        overflowed(sums->y, old.y, y) || overflowed(sums->yy, old.y, y))
        return real_out_of_range(true, err);
    if (!isfinite(sums->x))
        sums->xx = sums->xy = NAN;
    if (!isfinite(sums->y))
        sums->yy = sums->xy = NAN;
    return STATUS_OK;
}

static enum status moments_merge(struct call *call UNUSED, void *state, const void *later,
                                 struct error *err)
{
    const struct moments a = *(struct moments *)state, b = *(const struct moments *)later;
    struct moments *sums = state;
    if (a.count == 0 || b.count == 0) {
        *sums = a.count == 0 ? b : a;
        return STATUS_OK;
    }
    double weight = a.count * b.count / (a.count + b.count);
    double x_gap = a.x / a.count - b.x / b.count, y_gap = a.y / a.count - b.y / b.count;
    *sums = (struct moments){.count = a.count + b.count,
                             .x = a.x + b.x,
                             .y = a.y + b.y,
                             .xx = a.xx + b.xx + weight * x_gap * x_gap,
                             .yy = a.yy + b.yy + weight * y_gap * y_gap,
                             .xy = a.xy + b.xy + weight * x_gap * y_gap};
    if (overflowed(sums->x, a.x, b.x) || overflowed(sums->xx, a.xx, b.xx) ||
        overflowed(sums->y, a.y, b.y) || overflowed(sums->yy, a.yy, b.yy))
        return real_out_of_range(true, err);
    return STATUS_OK;
}

static struct value compute(enum statistic statistic, const struct moments *sums)
{
    const double freedom = sums->count - is_of_sample(statistic);
    if (freedom < 1)
        return VALUE_NULL;
    switch (statistic) {
    case STATISTIC_stddev_pop:
    case STATISTIC_stddev_samp:
        return value_real(sqrt(sums->xx / freedom));
    case STATISTIC_var_pop:
    case STATISTIC_var_samp:
        return value_real(sums->xx / freedom);
    case STATISTIC_covar_pop:
    case STATISTIC_covar_samp:
        return value_real(sums->xy / freedom);
    case STATISTIC_regr_avgx:
        return value_real(sums->x / sums->count);
    case STATISTIC_regr_avgy:
        return value_real(sums->y / sums->count);
    case STATISTIC_regr_sxx:
        return value_real(sums->xx);
    case STATISTIC_regr_sxy:
        return value_real(sums->xy);
    case STATISTIC_regr_syy:
        return value_real(sums->yy);
    default:
        break;
    }
    if (sums->xx == 0)
        return VALUE_NULL;
    if (statistic == STATISTIC_regr_slope)
        return value_real(sums->xy / sums->xx);
    if (statistic == STATISTIC_regr_intercept)
        return value_real((sums->y - sums->x * sums->xy / sums->xx) / sums->count);
    if (statistic == STATISTIC_regr_r2)
        return value_real(sums->yy == 0 ? 1 : sums->xy * sums->xy / (sums->xx * sums->yy));
    return sums->yy == 0 ? VALUE_NULL : value_real(sums->xy / sqrt(sums->xx * sums->yy));
}

static enum status moments_finish(struct call *call, const void *state, struct value *result,
                                  struct error *err UNUSED)
{
    *result = compute(aggregate_variant(call), state);
    return STATUS_OK;
}

static void moments_transfer(struct state_codec *codec, void *state)
{
    struct moments *sums = state;
    double *const parts[] = {&sums->count, &sums->x, &sums->y, &sums->xx, &sums->yy, &sums->xy};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        transfer_real(codec, parts[i]);
}

/* ---- Integers and decimals ---- */

/*
 * Sums of distances from the first value, and of their squares. The spread is the same from any
 * origin, and from this one large values that lie close together stay within 38 digits.
 */
struct exact_moments {
    int64_t count;
    struct decimal origin;
    struct decimal sum;
    struct decimal squares;
};

static enum status add_product(struct decimal *total, struct decimal a, struct decimal b,
                               struct error *err)
{
    TRY(decimal_multiply(a, b, &a, err));
    return decimal_add(*total, a, total, err);
}

static enum status exact_moments_merge(struct call *call UNUSED, void *state, const void *later,
                                       struct error *err)
{
    struct exact_moments *sums = state;
    const struct exact_moments *other = later;
    if (other->count == 0)
        return STATUS_OK;
    if (sums->count == 0)
        sums->origin = other->origin;
    /* Moved by `shift`, the other's sum grows to `moved`, and its squares by shift(sum + moved). */
    struct decimal shift, moved = other->sum, both;
    TRY(decimal_subtract(other->origin, sums->origin, &shift, err));
    TRY(add_product(&moved, shift, decimal_of_integer(other->count), err));
    TRY(decimal_add(other->sum, moved, &both, err));
    TRY(add_product(&sums->squares, shift, both, err));
    TRY(decimal_add(sums->squares, other->squares, &sums->squares, err));
    sums->count += other->count;
    return decimal_add(sums->sum, moved, &sums->sum, err);
}

static enum status exact_moments_add(struct call *call, void *state, const struct value *args,
                                     struct error *err)
{
    struct exact_moments *sums = state;
    struct decimal distance = call->expr->args[0]->type.id == TYPE_NUMERIC
                                  ? value_as_decimal(args)
                                  : decimal_of_integer(args->integer);
    if (sums->count++ == 0)
        sums->origin = distance;
    /* Mostly the scales agree and the distance is short, so that nothing can overflow. */
    const uint128 near = (uint128)distance.units - (uint128)sums->origin.units + INT32_MAX;
    if (near < UINT32_MAX && distance.scale >= 0 && distance.scale == sums->origin.scale &&
        distance.scale == sums->sum.scale && 2 * distance.scale == sums->squares.scale &&
        sums->squares.units < decimal_powers[DECIMAL_DIGITS_MAX - 1]) {
        const int64_t units = (int64_t)near - INT32_MAX;
        sums->sum.units += units;
        sums->squares.units += units * units;
        return STATUS_OK;
    }
    TRY(decimal_subtract(distance, sums->origin, &distance, err));
    TRY(decimal_add(sums->sum, distance, &sums->sum, err));
    return add_product(&sums->squares, distance, distance, err);
}

static enum status exact_moments_finish(struct call *call, const void *state, struct value *result,
                                        struct error *err)
{
    const struct exact_moments *sums = state;
    const enum statistic statistic = aggregate_variant(call);
    const int64_t freedom = sums->count - is_of_sample(statistic);
    if (freedom < 1 || !decimal_is_finite(sums->squares)) {
        *result = freedom < 1 ? VALUE_NULL : value_decimal(DECIMAL_NAN);
        return STATUS_OK;
    }
    struct decimal spread = {0}, divisor = {(int128)sums->count * freedom, 0};
    TRY(add_product(&spread, decimal_of_integer(sums->count), sums->squares, err));
    TRY(add_product(&spread, decimal_negate(sums->sum), sums->sum, err));
    if (spread.units <= 0) {
        *result = value_decimal(decimal_of_integer(0));
        return STATUS_OK;
    }
    int scale = decimal_quotient_scale(spread, divisor);
    TRY(decimal_divide_at(spread, divisor, scale, ROUND_NEAREST, &spread, err));
    if (statistic == STATISTIC_stddev_pop || statistic == STATISTIC_stddev_samp)
        TRY(decimal_sqrt(spread, scale, &spread, err));
    *result = value_decimal(spread);
    return STATUS_OK;
}

static void exact_moments_transfer(struct state_codec *codec, void *state)
{
    struct exact_moments *sums = state;
    struct decimal *const parts[] = {&sums->origin, &sums->sum, &sums->squares};
    transfer_count(codec, &sums->count);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        transfer_total(codec, &parts[i]->units, &parts[i]->scale);
}

#define DEFINE(name, statistic, state)                                       \
    const struct aggregate aggregate_##name = {.size = sizeof(struct state), \
                                               .variant = (statistic),       \
                                               .add = state##_add,           \
                                               .merge = state##_merge,       \
                                               .transfer = state##_transfer, \
                                               .finish = state##_finish};
#define DEFINE_REAL(name) DEFINE(name, STATISTIC_##name, moments)
#define DEFINE_EXACT(name) DEFINE(exact_##name, STATISTIC_##name, exact_moments)
SPREAD_STATISTICS(DEFINE_REAL)
SPREAD_STATISTICS(DEFINE_EXACT)
PAIR_STATISTICS(DEFINE_REAL)
