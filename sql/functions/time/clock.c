/* The clock, time zones, and dates and times made from numbers. */
#include "sql/functions/time/time.h"

#include <math.h>

#include "sql/types/zone.h"

/* The result's type says what is wanted of the instant. */
static enum status give_instant(struct call *call, const struct value *args, int64_t wall,
                                struct value *result, struct error *err)
{
    struct type type = call->expr->type;
    type.constrained = call_has(call, 0);
    type.length = type.constrained ? (int32_t)MIN(MAX(args->integer, 0), 6) : 0;
    *result = value_integer(wall - UNIX_EPOCH_MICROS);
    return evaluate_cast(TYPE(TIMESTAMPTZ), type, CAST_EXPLICIT, call->context, call->arena, result,
                         err);
}

SCALAR(transaction_time)
{
    return give_instant(call, args, call->context->transaction_time, result, err);
}

SCALAR(statement_time)
{
    return give_instant(call, args, call->context->statement_time, result, err);
}

SCALAR(clock_time)
{
    return give_instant(call, args, clock_wall(), result, err);
}

enum status call_open_zone(struct call *call, struct slice name, const struct time_zone **zone,
                           struct error *err)
{
    struct call_cache *cache;
    TRY(call_cache(call, name, 0, &cache, err));
    *zone = cache->compiled;
    if (*zone == NULL)
        TRY(time_zone_open(name, &cache->arena, zone, err));
    cache->compiled = (void *)*zone;
    return STATUS_OK;
}

/* A name that may change with each row is opened only around that row's time. */
static enum status open_zone_argument(struct call *call, const struct value *args, uint32_t place,
                                      int64_t time, const struct time_zone **zone,
                                      struct error *err)
{
    if (call->expr->args[place]->traits & EXPR_HAS_COLUMN ||
        !(call->expr->traits & EXPR_HAS_COLUMN))
        return time_zone_open_near(args[place].bytes, time, call->arena, zone, err);
    return call_open_zone(call, args[place].bytes, zone, err);
}

static enum status shift_zone(bool to_local, const struct time_zone *zone, int64_t time,
                              struct value *result, struct error *err)
{
    TRY(to_local ? timestamp_to_local(zone, time, &time, err)
                 : timestamp_to_utc(zone, time, &time, err));
    return give_integer(result, time);
}

SCALAR(at_zone)
{
    const struct time_zone *zone = context_zone(call->context);
    int64_t time = args[call_has(call, 1)].integer;
    if (call_has(call, 1) && timestamp_in_range(time))
        TRY(open_zone_argument(call, args, 0, time, &zone, err));
    return shift_zone(call->expr->type.id == TYPE_TIMESTAMP, zone, time, result, err);
}

SCALAR(at_offset)
{
    struct interval offset = value_as_interval(args);
    offset.micros -= offset.micros % MICROS_PER_SECOND;
    *result = args[1];
    if (!timestamp_in_range(args[1].integer))
        return STATUS_OK;
    if (offset.months != 0 || offset.days != 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "interval time zone must not include months or days");
    if (call->expr->type.id == TYPE_TIMESTAMPTZ)
        TRY(interval_negate(offset, &offset, err));
    return timestamp_add(NULL, args[1].integer, offset, &result->integer, err);
}

SCALAR(convert_tz)
{
    const struct time_zone *from;
    const struct time_zone *to;
    TRY(time_zone_open_near(args[1].bytes, args->integer, call->arena, &from, err));
    TRY(open_zone_argument(call, args, 2, args->integer, &to, err));
    TRY(shift_zone(false, from, args->integer, result, err));
    return shift_zone(true, to, result->integer, result, err);
}

SCALAR(timezone_offset)
{
    const struct time_zone *zone;
    TRY(open_zone_argument(call, args, 0, args[1].integer, &zone, err));
    return give_integer(result, time_zone_offset(zone, args[1].integer) / MICROS_PER_MINUTE);
}

SCALAR(make_date)
{
    int64_t year = args[0].integer + (args[0].integer < 0);
    int month = (int)args[1].integer;
    int day = (int)args[2].integer;
    bool valid = args[0].integer != 0 && month >= 1 && month <= 12 && day >= 1 &&
                 day <= calendar_month_length(year, month);
    if (!valid || !date_in_range(calendar_days(year, month, day)))
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "date %sout of range: %d-%02d-%02d",
                         valid ? "" : "field value ", (int)year, month, day);
    return give_integer(result, calendar_days(year, month, day));
}

SCALAR(make_time)
{
    int64_t hour = args[0].integer;
    int64_t minute = args[1].integer;
    double micros = rint(args[2].real * MICROS_PER_SECOND);
    if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && micros >= 0 &&
        micros <= MICROS_PER_MINUTE) {
        *result = value_integer((hour * 60 + minute) * MICROS_PER_MINUTE + (int64_t)micros);
        if (result->integer <= MICROS_PER_DAY)
            return STATUS_OK;
    }
    return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                     "time field value out of range: %d:%02d:%02g", (int)hour, (int)minute,
                     args[2].real);
}

SCALAR(make_timestamp)
{
    const struct time_zone *zone = call_zone(call, call->expr->type);
    struct value date;
    struct value time;
    int64_t local;
    TRY(make_date(call, args, &date, err));
    TRY(make_time(call, args + 3, &time, err));
    TRY(timestamp_check((int128)date.integer * MICROS_PER_DAY + time.integer, &local, err));
    if (call_has(call, 6))
        TRY(open_zone_argument(call, args, 6, local, &zone, err));
    return shift_zone(false, zone, local, result, err);
}

SCALAR(make_interval)
{
    int128 parts[6] = {0};
    for (uint32_t i = 0; i < COUNT_OF(parts) && call_has(call, i); i++)
        parts[i] = args[i].integer;
    struct interval seconds = {0};
    struct interval sum;
    if (call_has(call, 6) && args[6].real != 0)
        TRY(interval_multiply((struct interval){MICROS_PER_SECOND}, args[6].real, &seconds, err));
    TRY(interval_make(parts[0] * 12 + parts[1], parts[2] * 7 + parts[3],
                      (parts[4] * 60 + parts[5]) * MICROS_PER_MINUTE + seconds.micros, &sum, err));
    return give_interval(call, sum, result, err);
}

/* For whole seconds, and parts so small that no sum overflows. */
static bool make_interval_loop(struct loop *loop)
{
    static const struct interval units[] = {
        {.months = 12},    {.months = 1},       {.days = 7},        {.days = 1},
        {MICROS_PER_HOUR}, {MICROS_PER_MINUTE}, {MICROS_PER_SECOND}};
    const int64_t limit = INT32_MAX / 16;
    struct interval *restrict out = loop_intervals(loop);
    if (out == NULL)
        return false;
    FOR_EACH_SELECTED(loop->selection, row, out[row] = (struct interval){0});
    for (uint32_t i = 0; i < COUNT_OF(units) && call_has(loop->call, i); i++) {
        const struct vector *parts = &loop->args[i];
        if (parts->form == VECTOR_CONSTANT && vector_get(parts, 0).integer == 0)
            continue;
        struct vector_buffer room = *loop->spares;
        room.kind = parts->kind; /* A double takes the room of an integer. */
        const void *words = vector_flatten(parts, loop->selection, &room).data;
        const bool real = parts->kind == KIND_REAL;
        const struct interval unit = units[i];
        FOR_EACH_SELECTED(loop->selection, row, {
            const double seconds = real ? ((const double *)words)[row] : 0;
            if (!(fabs(seconds) <= (double)limit) || seconds != (double)(int64_t)seconds)
                return false;
            const int64_t part = real ? (int64_t)seconds : ((const int64_t *)words)[row];
            if (part < -limit || part > limit)
                return false;
            out[row].micros += part * unit.micros;
            out[row].days += (int32_t)part * unit.days;
            out[row].months += (int32_t)part * unit.months;
        });
    }
    return true;
}

SCALAR(from_epoch)
{
    if (isnan(args->real))
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "timestamp cannot be NaN");
    *result = value_integer(args->real < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY);
    if (isinf(args->real))
        return STATUS_OK;
    double micros = rint((args->real - UNIX_EPOCH_DAYS * 86400.0) * MICROS_PER_SECOND);
    return timestamp_check(fabs(micros) < 0x1p63 ? (int64_t)micros : INT64_MAX, &result->integer,
                           err);
}

SCALAR(is_finite)
{
    enum type_id id = call_type(call, 0).id;
    return give_integer(result, id == TYPE_INTERVAL ||
                                    (id == TYPE_DATE ? date_in_range(args->integer)
                                                     : timestamp_in_range(args->integer)));
}

#define CLOCK(name, type, body, text)                                         \
    {                                                                         \
        name, type, .flags = FUNCTION_STABLE, .scalar = body, .summary = text \
    }
#define ROUNDED_CLOCK(name, type, text)                                          \
    CLOCK(name, type, transaction_time, text),                                   \
    {                                                                            \
        name, type, {INT4}, .flags = FUNCTION_STABLE, .scalar = transaction_time \
    }
#define DAY_AND_TIME INT4, INT4, INT4, INT4, INT4, FLOAT8

/* clang-format off */
static const struct function functions[] = {
    {"clock_timestamp", TIMESTAMPTZ, .flags = FUNCTION_VOLATILE, .scalar = clock_time,
     .summary = "The time at this moment."},
    {"convert_tz", TIMESTAMP, {TIMESTAMP, TEXT, TEXT}, .scalar = convert_tz,
     .summary = "As in Phoenix, the time in the first zone as the second shows it."},
    CLOCK("current_date", DATE, transaction_time, "The date of now()."),
    ROUNDED_CLOCK("current_time", TIME, "The same as localtime."),
    ROUNDED_CLOCK("current_timestamp", TIMESTAMPTZ, "now(), to the given digits of a second."),
    {"isfinite", BOOL, {DATE}, .scalar = is_finite, .summary = "False for the infinities."},
    {"isfinite", BOOL, {TIMESTAMP}, .scalar = is_finite},
    {"isfinite", BOOL, {TIMESTAMPTZ}, .scalar = is_finite},
    {"isfinite", BOOL, {INTERVAL}, .scalar = is_finite},
    ROUNDED_CLOCK("localtime", TIME, "The time of day of now(), in the session's zone."),
    ROUNDED_CLOCK("localtimestamp", TIMESTAMP, "now() in the session's zone."),
    {"make_date", DATE, {INT4, INT4, INT4}, .scalar = make_date,
     .summary = "From year, month and day."},
    {"make_interval", INTERVAL, .scalar = make_interval,
     .summary = "From years, months, weeks, days, hours, mins and secs, which may be named."},
    {"make_interval", INTERVAL, {INT4}, .scalar = make_interval},
    {"make_interval", INTERVAL, {INT4, INT4}, .scalar = make_interval},
    {"make_interval", INTERVAL, {INT4, INT4, INT4}, .scalar = make_interval},
    {"make_interval", INTERVAL, {INT4, INT4, INT4, INT4}, .scalar = make_interval},
    {"make_interval", INTERVAL, {INT4, INT4, INT4, INT4, INT4}, .scalar = make_interval},
    {"make_interval", INTERVAL, {INT4, INT4, INT4, INT4, INT4, INT4}, .scalar = make_interval},
    {"make_interval", INTERVAL, {INT4, DAY_AND_TIME}, .scalar = make_interval,
     .loop = make_interval_loop},
    {"make_time", TIME, {INT4, INT4, FLOAT8}, .scalar = make_time,
     .summary = "From hour, minute and second."},
    {"make_timestamp", TIMESTAMP, {DAY_AND_TIME}, .scalar = make_timestamp,
     .summary = "From year, month, day, hour, minute and second."},
    {"make_timestamptz", TIMESTAMPTZ, {DAY_AND_TIME}, .flags = FUNCTION_STABLE,
     .scalar = make_timestamp,
     .summary = "As make_timestamp, in the session's zone or the given one."},
    {"make_timestamptz", TIMESTAMPTZ, {DAY_AND_TIME, TEXT}, .flags = FUNCTION_STABLE,
     .scalar = make_timestamp},
    CLOCK("now", TIMESTAMPTZ, transaction_time, "When the transaction began."),
    CLOCK("statement_timestamp", TIMESTAMPTZ, statement_time, "When the statement began."),
    {"timezone", TIMESTAMP, {TEXT, TIMESTAMPTZ}, .scalar = at_zone,
     .summary = "AT TIME ZONE: an instant as a zone shows it, or the instant at which it shows a "
                "time."},
    {"timezone", TIMESTAMPTZ, {TEXT, TIMESTAMP}, .scalar = at_zone},
    {"timezone", TIMESTAMP, {INTERVAL, TIMESTAMPTZ}, .scalar = at_offset},
    {"timezone", TIMESTAMPTZ, {INTERVAL, TIMESTAMP}, .scalar = at_offset},
    {"timezone", TIMESTAMP, {TIMESTAMPTZ}, .flags = FUNCTION_STABLE, .scalar = at_zone},
    {"timezone", TIMESTAMPTZ, {TIMESTAMP}, .flags = FUNCTION_STABLE, .scalar = at_zone},
    {"timezone_offset", INT4, {TEXT, TIMESTAMPTZ}, .scalar = timezone_offset,
     .summary = "As in Phoenix, the zone's minutes east of UTC at a time."},
    {"to_timestamp", TIMESTAMPTZ, {FLOAT8}, .scalar = from_epoch,
     .summary = "The instant so many seconds after 1970-01-01 UTC."},
    CLOCK("transaction_timestamp", TIMESTAMPTZ, transaction_time, "The same as now."),
};
/* clang-format on */

FUNCTION_GROUP(time_functions, "Dates, times and zones", functions);
