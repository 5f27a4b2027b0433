/* count(), sum() and avg(). */
#include <math.h>

#include "sql/aggregates/builtins.h"
#include "sql/aggregates/range.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"
#include "sql/types/number.h"

/*
 * With few groups a batch is first tallied on the stack. One addition both counts a row and sums
 * it, and neighbouring rows use different lanes, so that rows of one group do not wait for each
 * other.
 */
#define TALLY_GROUPS 64
#define TALLY_LANES 4
#define TALLY_COUNT_SHIFT 48
#define TALLY_ROW (UINT64_C(1) << TALLY_COUNT_SHIFT)

/* From this many rows on, doubles are summed in lanes and no longer strictly in order. */
#define REAL_ROWS_IN_ORDER 65536
#define REAL_LANES 16

#define PADDED_ZEROS_MAX 8

enum { SUM, AVERAGE };

static bool worth_tallying(const struct aggregate_rows *rows)
{
    return rows->group_count <= TALLY_GROUPS && rows->selection.count >= 8 * rows->group_count;
}

struct tally {
    int64_t count;
    int128 sum;
};

/* `packed` is at most four bytes wide, or NULL just to count. */
static void tally(const struct aggregate_rows *rows, const struct vector *packed,
                  struct tally *totals)
{
    uint64_t lanes[TALLY_GROUPS][TALLY_LANES];
    const uint32_t *restrict groups = rows->groups;
    memset(lanes, 0, rows->group_count * sizeof *lanes);
#define TALLY(width, type)                                                                 \
    case width: {                                                                          \
        const type *restrict data = packed->data;                                          \
        FOR_EACH_SELECTED(rows->selection, row,                                            \
                          lanes[groups[row]][row % TALLY_LANES] += TALLY_ROW + data[row]); \
        break;                                                                             \
    }
    switch (packed != NULL ? packed->width : 0) {
        TALLY(1, uint8_t)
        TALLY(2, uint16_t)
        TALLY(4, uint32_t)
    default:
        FOR_EACH_SELECTED(rows->selection, row, lanes[groups[row]][row % TALLY_LANES] += TALLY_ROW);
    }
#undef TALLY
    for (uint32_t group = 0; group < rows->group_count; group++) {
        uint64_t both = 0;
        for (size_t lane = 0; lane < TALLY_LANES; lane++)
            both += lanes[group][lane];
        const int64_t count = (int64_t)(both >> TALLY_COUNT_SHIFT);
        totals[group] = (struct tally){count, (int128)(packed != NULL ? packed->base : 0) * count +
                                                  both % TALLY_ROW};
    }
}

/* ---- count ---- */

static enum status count_add(struct call *call UNUSED, void *state, const struct value *args UNUSED,
                             struct error *err UNUSED)
{
    ++*(int64_t *)state;
    return STATUS_OK;
}

static enum status count_add_rows(struct call *call UNUSED, const struct aggregate_rows *rows,
                                  struct error *err UNUSED)
{
    char *states = rows->states;
    const size_t stride = rows->stride;
    const uint32_t *groups = rows->groups;
    if (groups == NULL) {
        *(int64_t *)states += rows->selection.count;
    } else if (worth_tallying(rows)) {
        struct tally totals[TALLY_GROUPS];
        tally(rows, NULL, totals);
        for (uint32_t group = 0; group < rows->group_count; group++)
            *(int64_t *)aggregate_group(rows, group) += totals[group].count;
    } else {
        FOR_EACH_SELECTED(rows->selection, row, ++*(int64_t *)(states + groups[row] * stride));
    }
    return STATUS_OK;
}

static enum status count_merge(struct call *call UNUSED, void *state, const void *later,
                               struct error *err UNUSED)
{
    *(int64_t *)state += *(const int64_t *)later;
    return STATUS_OK;
}

static enum status count_finish(struct call *call UNUSED, const void *state, struct value *result,
                                struct error *err UNUSED)
{
    *result = value_integer(*(const int64_t *)state);
    return STATUS_OK;
}

static void count_transfer(struct state_codec *codec, void *state)
{
    transfer_count(codec, state);
}

const struct aggregate aggregate_count = {.size = sizeof(int64_t),
                                          .transfer = count_transfer,
                                          .add = count_add,
                                          .add_rows = count_add_rows,
                                          .merge = count_merge,
                                          .finish = count_finish};

/* ---- Integers and decimals ---- */

struct exact_sum {
    int128 units;
    int64_t count;
    int32_t scale;
};

static NO_INLINE enum status exact_add_rescaled(struct exact_sum *sum, struct decimal number,
                                                struct error *err)
{
    if (sum->count != 0)
        TRY(decimal_add((struct decimal){sum->units, sum->scale}, number, &number, err));
    sum->units = number.units;
    sum->scale = number.scale;
    return STATUS_OK;
}

/* Adds `count` rows whose total is `number`. */
ALWAYS_INLINE enum status exact_add_total(struct exact_sum *sum, struct decimal number,
                                          int64_t count, struct error *err)
{
    /* Quotients differ in scale, so a short one is brought to the sum's without a branch. */
    const uint32_t zeros = (uint32_t)sum->scale - (uint32_t)number.scale;
    if (zeros <= PADDED_ZEROS_MAX && number.scale >= 0 &&
        (uint128)number.units + ((uint128)1 << 68) < (uint128)1 << 69)
        number = (struct decimal){number.units * decimal_powers[zeros], sum->scale};
    /* No table has rows enough to carry terms this small from 38 digits to the end of an int128. */
    const bool small = (uint128)number.units + ((uint128)1 << 84) < (uint128)1 << 85;
    if (LIKELY(sum->scale == number.scale && number.scale >= 0 && small))
        sum->units += number.units;
    else
        TRY(exact_add_rescaled(sum, number, err));
    sum->count += count;
    return STATUS_OK;
}

static enum status exact_add(struct call *call, void *state, const struct value *args,
                             struct error *err)
{
    bool is_decimal = call->expr->args[0]->type.id == TYPE_NUMERIC;
    return exact_add_total(
        state, is_decimal ? value_as_decimal(args) : decimal_of_integer(args->integer), 1, err);
}

KERNEL static int128 sum_packed(const struct vector *packed, struct selection selection)
{
    const uint64_t base = (uint64_t)packed->base;
    uint64_t low = 0;
#define SUM_NARROW(width, type, total_type)                    \
    case width: {                                              \
        const type *restrict data = packed->data;              \
        total_type total = 0;                                  \
        FOR_EACH_SELECTED(selection, row, total += data[row]); \
        return (int128)packed->base * selection.count + total; \
    }
    switch (packed->width) {
        SUM_NARROW(1, uint8_t, uint32_t)
        SUM_NARROW(2, uint16_t, uint32_t)
        SUM_NARROW(4, uint32_t, uint64_t)
    }
#undef SUM_NARROW
    /* In halves, which cannot overflow. The sign bit is flipped so that both are unsigned. */
    const uint64_t *restrict data = packed->data;
    uint64_t high = 0;
    FOR_EACH_SELECTED(selection, row, {
        uint64_t biased = (base + data[row]) ^ (UINT64_C(1) << 63);
        low += (uint32_t)biased;
        high += biased >> 32;
    });
    return ((int128)high << 32) + low + (int128)INT64_MIN * selection.count;
}

static enum status exact_add_tallied(const struct aggregate_rows *rows, const struct vector *packed,
                                     int32_t scale, struct error *err)
{
    struct tally totals[TALLY_GROUPS];
    tally(rows, packed, totals);
    for (uint32_t group = 0; group < rows->group_count; group++) {
        if (totals[group].count != 0)
            TRY(exact_add_total(aggregate_group(rows, group),
                                (struct decimal){totals[group].sum, scale}, totals[group].count,
                                err));
    }
    return STATUS_OK;
}

static enum status exact_add_rows(struct call *call, const struct aggregate_rows *rows,
                                  struct error *err)
{
    if (rows->args->form == VECTOR_FLAT && rows->args->kind == KIND_DECIMAL) {
        const struct decimal *numbers = rows->args->data;
        FOR_EACH_SELECTED(rows->selection, row,
                          TRY(exact_add_total(aggregate_state(rows, row), numbers[row], 1, err)));
        return STATUS_OK;
    }
    if (!vector_has_words(rows->args))
        return aggregate_add_each(call, rows, err);
    const struct vector packed = vector_as_packed(rows->args);
    const int32_t scale = packed.kind == KIND_DECIMAL ? packed.scale : 0;
    if (scale < 0 || vector_may_wrap(&packed))
        return aggregate_add_each(call, rows, err);
    if (rows->groups == NULL)
        return exact_add_total((struct exact_sum *)rows->states,
                               (struct decimal){sum_packed(&packed, rows->selection), scale},
                               rows->selection.count, err);
    if (packed.width < sizeof(int64_t) && worth_tallying(rows))
        return exact_add_tallied(rows, &packed, scale, err);

    char *states = rows->states;
    const size_t stride = rows->stride;
    const uint32_t *groups = rows->groups;
#define ADD(width, type)                                                                         \
    case width:                                                                                  \
        FOR_EACH_SELECTED(rows->selection, row, {                                                \
            struct exact_sum *sum = (struct exact_sum *)(states + groups[row] * stride);         \
            int64_t units = (int64_t)((uint64_t)packed.base + ((const type *)packed.data)[row]); \
            if (LIKELY(sum->scale == scale))                                                     \
                sum->units += units;                                                             \
            else if (sum->count == 0)                                                            \
                *sum = (struct exact_sum){units, 0, scale};                                      \
            else                                                                                 \
                TRY(exact_add_rescaled(sum, (struct decimal){units, scale}, err));               \
            sum->count++;                                                                        \
        });                                                                                      \
        break;
    switch (packed.width) {
        VECTOR_WIDTHS(ADD)
    }
#undef ADD
    return STATUS_OK;
}

static enum status exact_merge(struct call *call UNUSED, void *state, const void *later,
                               struct error *err)
{
    const struct exact_sum *other = later;
    if (other->count == 0)
        return STATUS_OK;
    return exact_add_total(state, (struct decimal){other->units, other->scale}, other->count, err);
}

static void exact_transfer(struct state_codec *codec, void *state)
{
    struct exact_sum *sum = state;
    transfer_count(codec, &sum->count);
    transfer_total(codec, &sum->units, &sum->scale);
}

static enum status exact_finish(struct call *call, const void *state, struct value *result,
                                struct error *err)
{
    const struct exact_sum *sum = state;
    struct decimal total = {sum->units, sum->scale};
    if (sum->count == 0) {
        *result = VALUE_NULL;
        return STATUS_OK;
    }
    if (decimal_magnitude(total) >= (uint128)decimal_powers[DECIMAL_DIGITS_MAX]) {
        /* Small terms were added unchecked. Adding the halves rounds or fails as `+` does. */
        struct decimal half = {total.units / 2, total.scale};
        TRY(decimal_add(half, (struct decimal){total.units - half.units, total.scale}, &total,
                        err));
    }
    if (aggregate_variant(call) == AVERAGE)
        TRY(decimal_divide(total, decimal_of_integer(sum->count), &total, err));
    *result = value_decimal(total);
    return STATUS_OK;
}

/* ---- sum() of smallint or integer ---- */

/*
 * With many groups the time goes to cache misses, so this commonest of states is a single word: the
 * total with its sign bit flipped, which leaves 0 to mean "no rows".
 */
ALWAYS_INLINE enum status narrow_add_total(int64_t *state, int64_t total, struct error *err)
{
    if (UNLIKELY(__builtin_add_overflow(*state != 0 ? *state ^ INT64_MIN : 0, total, &total) ||
                 total == INT64_MIN))
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "bigint out of range");
    *state = total ^ INT64_MIN;
    return STATUS_OK;
}

static enum status narrow_add(struct call *call UNUSED, void *state, const struct value *args,
                              struct error *err)
{
    return narrow_add_total(state, args->integer, err);
}

static enum status narrow_add_rows(struct call *call, const struct aggregate_rows *rows,
                                   struct error *err)
{
    if (!vector_has_words(rows->args))
        return aggregate_add_each(call, rows, err);
    const struct vector packed = vector_as_packed(rows->args);
    const struct aggregate_rows batch = *rows;
    if (batch.groups == NULL)
        return narrow_add_total(aggregate_state(rows, 0),
                                (int64_t)sum_packed(&packed, batch.selection), err);
    if (packed.width < sizeof(int64_t) && worth_tallying(rows)) {
        struct tally totals[TALLY_GROUPS];
        tally(rows, &packed, totals);
        for (uint32_t group = 0; group < batch.group_count; group++) {
            if (totals[group].count != 0)
                TRY(narrow_add_total(aggregate_group(rows, group), (int64_t)totals[group].sum,
                                     err));
        }
        return STATUS_OK;
    }
#define ADD(width, type)                                                                     \
    case width:                                                                              \
        FOR_EACH_SELECTED(batch.selection, row, {                                            \
            uint64_t value = (uint64_t)packed.base + ((const type *)packed.data)[row];       \
            TRY(narrow_add_total(aggregate_group(&batch, batch.groups[row]), (int64_t)value, \
                                 err));                                                      \
        });                                                                                  \
        break;
    switch (packed.width) {
        VECTOR_WIDTHS(ADD)
    }
#undef ADD
    return STATUS_OK;
}

static enum status narrow_merge(struct call *call UNUSED, void *state, const void *later,
                                struct error *err)
{
    const int64_t other = *(const int64_t *)later;
    return other != 0 ? narrow_add_total(state, other ^ INT64_MIN, err) : STATUS_OK;
}

static enum status narrow_finish(struct call *call UNUSED, const void *state, struct value *result,
                                 struct error *err UNUSED)
{
    const int64_t word = *(const int64_t *)state;
    return give(result, word != 0 ? value_integer(word ^ INT64_MIN) : VALUE_NULL);
}

static void narrow_transfer(struct state_codec *codec, void *state)
{
    int64_t total = *(int64_t *)state ^ INT64_MIN;
    transfer_integer(codec, &total);
    *(int64_t *)state = total ^ INT64_MIN;
}

const struct aggregate aggregate_narrow_sum = {.size = sizeof(int64_t),
                                               .transfer = narrow_transfer,
                                               .add = narrow_add,
                                               .add_rows = narrow_add_rows,
                                               .merge = narrow_merge,
                                               .finish = narrow_finish};

/* ---- Reals ---- */

struct real_sum {
    double total;
    int64_t count;
};

static enum status real_merge(struct call *call, void *state, const void *later, struct error *err)
{
    struct real_sum *sum = state;
    const struct real_sum *other = later;
    if (other->count == 0)
        return STATUS_OK;
    double total = sum->count != 0 ? sum->total + other->total : other->total;
    if (call->expr->type.id == TYPE_REAL)
        total = (float)total;
    if (isinf(total) && !isinf(sum->total) && !isinf(other->total))
        return real_out_of_range(true, err);
    *sum = (struct real_sum){total, sum->count + other->count};
    return STATUS_OK;
}

static enum status real_add(struct call *call, void *state, const struct value *args,
                            struct error *err)
{
    return real_merge(call, state, &(struct real_sum){args->real, 1}, err);
}

KERNEL static double sum_in_lanes(const double *restrict data, struct selection selection)
{
    double lanes[REAL_LANES] = {0}, total = 0;
    size_t i = 0;
    for (; selection.rows == NULL && i + REAL_LANES <= selection.count; i += REAL_LANES) {
        for (size_t lane = 0; lane < REAL_LANES; lane++)
            lanes[lane] += data[i + lane];
    }
    for (; i < selection.count; i++)
        lanes[i % REAL_LANES] += data[selection_row(selection, (uint32_t)i)];
    for (size_t lane = 0; lane < REAL_LANES; lane++)
        total += lanes[lane];
    return total;
}

/* As tally() does, with a sum and a count side by side. False if a sum is not finite. */
static bool tally_reals(const struct aggregate_rows *rows, struct real_sum *totals)
{
    typedef double pair __attribute__((vector_size(2 * sizeof(double))));
    pair lanes[TALLY_GROUPS][TALLY_LANES];
    const uint32_t *restrict groups = rows->groups;
    const double *restrict data = rows->args->data;
    bool finite = true;
    memset(lanes, 0, rows->group_count * sizeof *lanes);
    FOR_EACH_SELECTED(rows->selection, row,
                      lanes[groups[row]][row % TALLY_LANES] += (pair){data[row], 1});
    for (uint32_t group = 0; group < rows->group_count; group++) {
        pair both = {0};
        for (size_t lane = 0; lane < TALLY_LANES; lane++)
            both += lanes[group][lane];
        totals[group] = (struct real_sum){both[0], (int64_t)both[1]};
        finite &= isfinite(both[0]) != 0;
    }
    return finite;
}

/* In order, as each addition rounds. False, with no change, unless the total is ordinary. */
static bool add_singles(struct real_sum *sum, const double *data, struct selection selection)
{
    float total = (float)sum->total;
    FOR_EACH_SELECTED(selection, row, total += (float)data[row]);
    if (!isfinite(total) || total == 0)
        return false;
    *sum = (struct real_sum){total, sum->count + selection.count};
    return true;
}

static enum status real_add_rows(struct call *call, const struct aggregate_rows *rows,
                                 struct error *err)
{
    if (rows->args->form == VECTOR_FLAT && call->expr->type.id == TYPE_REAL &&
        rows->groups == NULL &&
        add_singles(aggregate_group(rows, 0), rows->args->data, rows->selection))
        return STATUS_OK;
    if (rows->args->form != VECTOR_FLAT || call->expr->type.id == TYPE_REAL)
        return aggregate_add_each(call, rows, err);
    const double *data = rows->args->data;
    const struct aggregate_rows batch = *rows;
    struct real_sum totals[TALLY_GROUPS];
    if (batch.rows_before >= REAL_ROWS_IN_ORDER && batch.groups != NULL && worth_tallying(rows) &&
        tally_reals(rows, totals)) {
        for (uint32_t group = 0; group < batch.group_count; group++)
            TRY(real_merge(call, aggregate_group(rows, group), &totals[group], err));
        return STATUS_OK;
    }
    if (batch.rows_before >= REAL_ROWS_IN_ORDER && batch.groups == NULL) {
        struct real_sum part = {sum_in_lanes(data, batch.selection), batch.selection.count};
        if (isfinite(part.total))
            return real_merge(call, batch.states, &part, err);
    }
    FOR_EACH_SELECTED(batch.selection, row, {
        struct real_sum *sum = aggregate_state(&batch, row);
        double total = sum->total + data[row];
        if (LIKELY(isfinite(total) && total != 0))
            *sum = (struct real_sum){total, sum->count + 1};
        else
            TRY(real_merge(call, sum, &(struct real_sum){data[row], 1}, err));
    });
    return STATUS_OK;
}

static void real_transfer(struct state_codec *codec, void *state)
{
    struct real_sum *sum = state;
    transfer_count(codec, &sum->count);
    transfer_real(codec, &sum->total);
}

static enum status real_finish(struct call *call, const void *state, struct value *result,
                               struct error *err UNUSED)
{
    const struct real_sum *sum = state;
    if (sum->count == 0)
        *result = VALUE_NULL;
    else if (aggregate_variant(call) == AVERAGE)
        *result = value_real((0 + sum->total) / (double)sum->count); /* Never minus zero. */
    else
        *result = value_real(sum->total);
    return STATUS_OK;
}

/* ---- Intervals ---- */

struct interval_sum {
    struct interval total;
    int64_t count;
};

static enum status interval_sum_merge(struct call *call UNUSED, void *state, const void *later,
                                      struct error *err)
{
    struct interval_sum *sum = state;
    const struct interval_sum *other = later;
    sum->count += other->count;
    return interval_add(sum->total, other->total, &sum->total, err);
}

static enum status interval_sum_add(struct call *call, void *state, const struct value *args,
                                    struct error *err)
{
    return interval_sum_merge(call, state, &(struct interval_sum){value_as_interval(args), 1}, err);
}

static enum status interval_sum_finish(struct call *call, const void *state, struct value *result,
                                       struct error *err)
{
    struct interval_sum sum = *(const struct interval_sum *)state;
    *result = VALUE_NULL;
    if (sum.count == 0)
        return STATUS_OK;
    if (aggregate_variant(call) == AVERAGE)
        TRY(interval_divide(sum.total, (double)sum.count, &sum.total, err));
    return interval_to_value(sum.total, call->arena, result, err);
}

static void interval_sum_transfer(struct state_codec *codec, void *state)
{
    struct interval_sum *sum = state;
    struct value total = value_bytes(slice_make(&sum->total, sizeof sum->total));
    transfer_count(codec, &sum->count);
    if (transfer_value(codec, &total))
        sum->total = value_as_interval(&total);
}

#define DEFINE_SUM_AND_AVERAGE(name, state, ...)             \
    const struct aggregate aggregate_##name##_sum = {        \
        .size = sizeof(state), .variant = SUM, __VA_ARGS__}; \
    const struct aggregate aggregate_##name##_avg = {        \
        .size = sizeof(state), .variant = AVERAGE, __VA_ARGS__};

DEFINE_SUM_AND_AVERAGE(exact, struct exact_sum, .add = exact_add, .add_rows = exact_add_rows,
                       .merge = exact_merge, .finish = exact_finish, .transfer = exact_transfer)
DEFINE_SUM_AND_AVERAGE(real, struct real_sum, .add = real_add, .add_rows = real_add_rows,
                       .merge = real_merge, .finish = real_finish, .transfer = real_transfer)
DEFINE_SUM_AND_AVERAGE(interval, struct interval_sum, .add = interval_sum_add,
                       .merge = interval_sum_merge, .finish = interval_sum_finish,
                       .transfer = interval_sum_transfer)
