/* generate_series(). */
#include "sql/functions/define.h"
#include "sql/functions/time/time.h"

struct series {
    struct value next;
    struct value last;
    struct value step;
    int direction; /* Of the step; 0 when there are no more rows. */
};

static int step_direction(struct type type, const struct value *step)
{
    if (type_is_integer(type))
        return COMPARE(step->integer, 0);
    return type.id == TYPE_NUMERIC ? COMPARE(step->units, 0)
                                   : COMPARE(interval_span(value_as_interval(step)), 0);
}

static enum status start_series(struct call *call, const struct value *args, struct error *err)
{
    static const char *const roles[] = {"start value", "stop value", "step size"};
    struct type type = call->expr->type;
    struct series *series = call->state;
    if (series == NULL)
        TRY_NEW(series, call->lasting, 1, err);
    call->state = series;
    struct value one =
        type.id == TYPE_NUMERIC ? value_decimal(decimal_of_integer(1)) : value_integer(1);
    *series = (struct series){args[0], args[1], call_has(call, 2) ? args[2] : one};
    if (series->next.null || series->last.null || series->step.null)
        return STATUS_OK;
    for (uint32_t i = 0; i < COUNT_OF(roles) && call_has(call, i) && type.id == TYPE_NUMERIC; i++)
        if (args[i].scale < 0)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "%s cannot be %s", roles[i],
                             args[i].units == 0 ? "NaN" : "infinity");
    series->direction = step_direction(type, &series->step);
    if (series->direction == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "step size cannot equal zero");
    return STATUS_OK;
}

static enum status next_integers(struct call *call, struct vector_buffer *columns, uint32_t *count,
                                 UNUSED struct error *err)
{
    struct series *series = call->state;
    int128 distance = (int128)series->last.integer - series->next.integer;
    *count = 0;
    if (series->direction == 0 || distance * series->direction < 0)
        return STATUS_OK;
    int128 left = distance / series->step.integer + 1;
    size_t size = (size_t)MIN(left, VECTOR_SIZE);
    uint64_t *out = columns->data;
    uint64_t next = (uint64_t)series->next.integer;
    const uint64_t step = (uint64_t)series->step.integer;
    for (size_t i = 0; i < size; i++, next += step)
        out[i] = next;
    memset(columns->nulls, 0, size);
    series->next.integer = (int64_t)next;
    series->direction *= left > VECTOR_SIZE;
    *count = (uint32_t)size;
    return STATUS_OK;
}

static enum status advance(struct call *call, struct series *series, struct error *err)
{
    if (call->expr->type.id != TYPE_NUMERIC)
        return timestamp_add(call_zone(call, call->expr->type), series->next.integer,
                             value_as_interval(&series->step), &series->next.integer, err);
    struct decimal sum;
    TRY(decimal_add(value_as_decimal(&series->next), value_as_decimal(&series->step), &sum, err));
    return give_decimal(&series->next, sum);
}

static enum status next_values(struct call *call, struct vector_buffer *columns, uint32_t *count,
                               struct error *err)
{
    struct series *series = call->state;
    for (*count = 0; *count < VECTOR_SIZE && series->direction != 0; ++*count) {
        if (type_compare(call->expr->type, &series->next, &series->last) * series->direction > 0)
            break;
        vector_buffer_set(columns, *count, &series->next);
        TRY(advance(call, series, err));
    }
    return STATUS_OK;
}

static const struct set_function integers = {.start = start_series, .next = next_integers};
static const struct set_function values = {.start = start_series, .next = next_values};

/* clang-format off */
static const struct function functions[] = {
    {"generate_series", INT4, {INT4, INT4}, RETURNS_ROWS(integers),
     .summary = "The values from the first to the second, by a step that is 1 unless given."},
    {"generate_series", INT4, {INT4, INT4, INT4}, RETURNS_ROWS(integers)},
    {"generate_series", INT8, {INT8, INT8}, RETURNS_ROWS(integers)},
    {"generate_series", INT8, {INT8, INT8, INT8}, RETURNS_ROWS(integers)},
    {"generate_series", NUMERIC, {NUMERIC, NUMERIC}, RETURNS_ROWS(values)},
    {"generate_series", NUMERIC, {NUMERIC, NUMERIC, NUMERIC}, RETURNS_ROWS(values)},
    {"generate_series", TIMESTAMP, {TIMESTAMP, TIMESTAMP, INTERVAL}, RETURNS_ROWS(values)},
    {"generate_series", TIMESTAMPTZ, {TIMESTAMPTZ, TIMESTAMPTZ, INTERVAL}, RETURNS_ROWS(values),
     .flags = FUNCTION_STABLE},
};
/* clang-format on */

FUNCTION_GROUP(series_functions, "Series", functions);
