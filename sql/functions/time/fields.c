/* Takes dates and times apart: extract(), date_trunc() and their kin. */
#include "sql/functions/time/time.h"
#include "sql/types/unit.h"
#include "sql/types/zone.h"

/* A year before 1 has no year 0 after it. */
static inline int64_t year_of_era(int64_t year)
{
    return year > 0 ? year : year - 1;
}

static int iso_field(enum time_unit unit, int64_t days)
{
    int32_t year;
    int week = calendar_iso_week(days, &year);
    return unit == UNIT_WEEK ? week : (int)year_of_era(year);
}

/* In the units of field_scale(). A day's number does not serve UNIT_EPOCH or the zone's fields. */
ALWAYS_INLINE int64_t field_of(enum time_unit unit, int64_t days, int64_t time)
{
    switch (unit) {
    case UNIT_MICROSECOND:
    case UNIT_MILLISECOND:
    case UNIT_SECOND:
        return time % MICROS_PER_MINUTE;
    case UNIT_MINUTE:
        return time / MICROS_PER_MINUTE % 60;
    case UNIT_HOUR:
        return time / MICROS_PER_HOUR;
    case UNIT_DAY:
        return calendar_date(days).day;
    case UNIT_MONTH:
        return calendar_date(days).month;
    case UNIT_QUARTER:
        return (calendar_date(days).month + 2) / 3;
    case UNIT_YEAR:
        return year_of_era(calendar_date(days).year);
    case UNIT_DECADE:
        return floor_divide(calendar_date(days).year, 10);
    case UNIT_CENTURY:
    case UNIT_MILLENNIUM:
        return year_of_era(floor_divide(calendar_date(days).year - 1, time_unit_size(unit) / 12) +
                           1);
    case UNIT_DAY_OF_WEEK:
        return calendar_weekday(days);
    case UNIT_ISO_DAY_OF_WEEK:
        return days - calendar_week_start(days) + 1;
    case UNIT_DAY_OF_YEAR:
        return days - calendar_days(calendar_date(days).year, 1, 1) + 1;
    case UNIT_JULIAN:
        return days + JULIAN_EPOCH_DAYS;
    default:
        return iso_field(unit, days);
    }
}

static int field_scale(enum time_unit unit)
{
    return unit == UNIT_SECOND ? 6 : unit == UNIT_MILLISECOND ? 3 : 0;
}

static bool is_zone_field(enum time_unit unit)
{
    return unit >= UNIT_ZONE && unit <= UNIT_ZONE_MINUTE;
}

static bool has_field(enum type_id id, enum time_unit unit)
{
    if (unit == UNIT_EPOCH || is_zone_field(unit))
        return unit == UNIT_EPOCH || id == TYPE_TIMESTAMPTZ;
    return id == TYPE_DATE       ? unit >= UNIT_DAY
           : id == TYPE_TIME     ? unit < UNIT_DAY
           : id == TYPE_INTERVAL ? unit <= UNIT_MILLENNIUM
                                 : true;
}

static enum status find_unit(struct call *call, struct slice name, enum time_unit *unit,
                             struct error *err)
{
    struct call_cache *cache;
    TRY(call_cache(call, name, 0, &cache, err));
    if (cache->compiled == NULL) {
        *unit = time_unit_find(name);
        TRY_ALLOC(cache->compiled = arena_copy(&cache->arena, unit, sizeof *unit), err);
    }
    *unit = *(enum time_unit *)cache->compiled;
    return STATUS_OK;
}

static enum status bad_unit(struct slice name, bool known, struct type type, struct error *err)
{
    return error_set(err, known ? SQLSTATE_UNSUPPORTED : SQLSTATE_INVALID_PARAMETER_VALUE,
                     "unit \"%.*s\" not %s for type %s", SLICE_ARGS(name),
                     known ? "supported" : "recognized", type_name(type));
}

ALWAYS_INLINE struct decimal interval_field(enum time_unit unit, struct interval a)
{
    if (unit == UNIT_EPOCH) {
        int128 quarter_days = (int128)(a.months / 12) * 1461 +
                              ((int128)(a.months % 12) * DAYS_PER_MONTH + a.days) * 4;
        return (struct decimal){quarter_days * (MICROS_PER_DAY / 4) + a.micros, 6};
    }
    assert(unit <= UNIT_MILLENNIUM);
    int64_t months = a.months % 12;
    return (struct decimal){unit < UNIT_DAY        ? field_of(unit, 0, a.micros)
                            : unit <= UNIT_WEEK    ? a.days / (unit == UNIT_WEEK ? 7 : 1)
                            : unit == UNIT_MONTH   ? months
                            : unit == UNIT_QUARTER ? months / 3 + (a.months < 0 ? -1 : 1)
                                                   : a.months / time_unit_size(unit),
                            field_scale(unit)};
}

static enum status timestamp_field(enum time_unit unit, int64_t timestamp,
                                   const struct time_zone *zone, struct decimal *field,
                                   struct error *err)
{
    int64_t offset = time_zone_offset(zone, timestamp);
    int64_t days = floor_divide(timestamp + offset, MICROS_PER_DAY);
    int64_t time = timestamp + offset - days * MICROS_PER_DAY;
    if (unit == UNIT_EPOCH)
        *field = (struct decimal){(int128)timestamp + UNIX_EPOCH_MICROS, 6};
    else if (is_zone_field(unit))
        *field = decimal_of_integer(
            unit == UNIT_ZONE
                ? offset / MICROS_PER_SECOND
                : field_of(unit == UNIT_ZONE_HOUR ? UNIT_HOUR : UNIT_MINUTE, 0, offset));
    else
        *field = (struct decimal){field_of(unit, days, time), field_scale(unit)};
    if (unit != UNIT_JULIAN)
        return STATUS_OK;
    struct decimal share;
    TRY(decimal_divide(decimal_of_integer(time), decimal_of_integer(MICROS_PER_DAY), &share, err));
    return decimal_add(*field, share, field, err);
}

/* The fields that grow without end are infinite at the infinities, and the others are NULL. */
static struct value infinite_field(enum time_unit unit, int64_t value)
{
    bool grows = (unit >= UNIT_YEAR && unit <= UNIT_MILLENNIUM) || unit == UNIT_EPOCH ||
                 unit >= UNIT_ISO_YEAR;
    return grows ? value_decimal(DECIMAL_INFINITY(value < 0 ? -1 : 1)) : VALUE_NULL;
}

static enum status extract_field(struct call *call, enum time_unit unit, struct type type,
                                 const struct value *value, struct value *result, struct error *err)
{
    struct decimal field;
    int64_t number = value->integer;
    if (type.id == TYPE_INTERVAL || type.id == TYPE_TIME)
        field = interval_field(unit, type.id == TYPE_TIME ? (struct interval){number}
                                                          : value_as_interval(value));
    else if (type.id == TYPE_DATE ? !date_in_range(number) : !timestamp_in_range(number))
        return give(result, infinite_field(unit, number));
    else if (type.id == TYPE_DATE)
        field = decimal_of_integer(unit == UNIT_EPOCH ? (number + UNIX_EPOCH_DAYS) * 86400
                                                      : field_of(unit, number, 0));
    else
        TRY(timestamp_field(unit, number, call_zone(call, type), &field, err));
    return give_decimal(result, field);
}

SCALAR(extract)
{
    struct type type = call_type(call, 1);
    enum time_unit unit;
    TRY(find_unit(call, args->bytes, &unit, err));
    if (unit == UNIT_UNKNOWN || !has_field(type.id, unit))
        return bad_unit(args->bytes, unit != UNIT_UNKNOWN, type, err);
    return extract_field(call, unit, type, &args[1], result, err);
}

SCALAR(date_part)
{
    enum time_unit unit;
    TRY(find_unit(call, args->bytes, &unit, err));
    if (call_type(call, 1).id == TYPE_DATE && unit < UNIT_DAY) /* A date counts as its midnight. */
        return give(result, date_in_range(args[1].integer) ? value_real(0) : VALUE_NULL);
    TRY(extract(call, args, result, err));
    return result->null ? STATUS_OK
                        : give_real(result, decimal_to_double(value_as_decimal(result)));
}

/* Gives the loop's constant unit and its second argument, if no zone is in play. */
static bool loop_unit(struct loop *loop, enum time_unit *unit, struct words *words)
{
    struct error err;
    return loop->args->form == VECTOR_CONSTANT &&
           call_zone(loop->call, call_type(loop->call, 1)) == NULL &&
           find_unit(loop->call, vector_get(loop->args, 0).bytes, unit, &err) == STATUS_OK &&
           loop_varying(loop, 1, words);
}

/* The units that get loops of their own. */
#define COMMON_UNITS(X) X(UNIT_MINUTE) X(UNIT_HOUR) X(UNIT_DAY) X(UNIT_MONTH) X(UNIT_YEAR)
#define UNIT_CASE(unit) \
    case unit:          \
        LOOP(unit);     \
        break;

KERNEL static bool extract_dates(struct loop *loop, struct words words, enum time_unit unit)
{
    int64_t *restrict out = loop->out;
    uint64_t infinite = 0;
#define LOOP(unit)                                                  \
    LOOP_UNARY(loop, int64_t, words, infinite |= !date_in_range(a); \
               out[row] = field_of(unit, (int32_t)a, 0))
    switch (unit) {
        COMMON_UNITS(UNIT_CASE)
    default:
        LOOP(unit);
    }
#undef LOOP
    return !infinite;
}

/* Counting from the first timestamp makes the divisions unsigned. */
static inline uint64_t since_first(int64_t timestamp)
{
    return (uint64_t)timestamp - (uint64_t)TIMESTAMP_FIRST;
}

static inline int64_t days_of(int64_t timestamp)
{
    return (int64_t)(since_first(timestamp) / MICROS_PER_DAY) + DATE_FIRST;
}

/* The result may lie before the first timestamp. */
ALWAYS_INLINE int64_t truncate_local(enum time_unit unit, int64_t local)
{
    if (unit <= UNIT_DAY)
        return (int64_t)((uint64_t)local - since_first(local) % (uint64_t)time_unit_size(unit));
    int64_t days = calendar_week_start(days_of(local));
    struct civil_date date = calendar_date(days_of(local));
    int64_t size = time_unit_size(unit);
    if (unit >= UNIT_YEAR) /* Centuries and millennia start in a year that ends in 1. */
        days = calendar_days(date.year - floor_modulo(date.year - (unit > UNIT_DECADE), size / 12),
                             1, 1);
    else if (unit == UNIT_QUARTER)
        days = calendar_days(date.year, date.month - (date.month - 1) % 3, 1);
    else if (unit == UNIT_MONTH)
        days = days_of(local) - date.day + 1;
    return (int64_t)((uint64_t)days * MICROS_PER_DAY);
}

/* Times are mostly stored in order, so that all of a vector's often lie in one hour or day. */
KERNEL static bool find_shared_start(struct loop *loop, struct words words, enum time_unit unit,
                                     int64_t *start)
{
    const int64_t *times = words.data;
    int64_t least = times[selection_row(loop->selection, 0)];
    int64_t most = times[selection_row(loop->selection, loop->selection.count - 1)];
    if (loop->result.nulls != NULL || truncate_local(unit, least) != truncate_local(unit, most))
        return false;
    LOOP_UNARY(loop, int64_t, words, least = MIN(least, a); most = MAX(most, a));
    *start = truncate_local(unit, least);
    return timestamp_in_range(least) && timestamp_in_range(most) && timestamp_in_range(*start) &&
           *start == truncate_local(unit, most);
}

KERNEL static bool extract_timestamps(struct loop *loop, struct words words, enum time_unit unit)
{
    int64_t *restrict out = loop->out;
    uint64_t infinite = 0;
#define LOOP(unit)                                                                             \
    LOOP_UNARY(loop, int64_t, words, infinite |= since_first(a) >= since_first(TIMESTAMP_END); \
               out[row] = field_of(unit, days_of(a), (int64_t)(since_first(a) % MICROS_PER_DAY)))
    switch (unit) {
        COMMON_UNITS(UNIT_CASE)
    case UNIT_EPOCH:
        LOOP_UNARY(loop, int64_t, words,
                   infinite |= (a < TIMESTAMP_FIRST) | (a > INT64_MAX - UNIX_EPOCH_MICROS);
                   out[row] = (int64_t)((uint64_t)a + UNIX_EPOCH_MICROS));
        loop->result.scale = 6;
        break;
    default:
        LOOP(unit);
    }
#undef LOOP
    return !infinite;
}

static bool extract_intervals(struct loop *loop, struct words words, enum time_unit unit)
{
    const uint8_t *nulls = loop->result.nulls;
    int64_t *restrict out = loop->out;
    bool fits = true;
#define LOOP(unit)                                             \
    LOOP_UNARY(loop, struct slice, words, {                    \
        struct interval span = {0};                            \
        if (nulls == NULL || !nulls[row])                      \
            memcpy(&span, a.data, sizeof span);                \
        const int128 units = interval_field(unit, span).units; \
        out[row] = (int64_t)units;                             \
        fits &= out[row] == units;                             \
    })
    switch (unit) {
        COMMON_UNITS(UNIT_CASE)
        UNIT_CASE(UNIT_EPOCH)
    default:
        LOOP(unit);
    }
#undef LOOP
    loop_pack(loop, 8, interval_field(unit, (struct interval){0}).scale);
    return fits;
}

static bool extract_loop(struct loop *loop)
{
    enum time_unit unit;
    struct words words;
    bool dates = call_type(loop->call, 1).id == TYPE_DATE;
    if (call_type(loop->call, 1).id == TYPE_INTERVAL)
        return loop_unit(loop, &unit, &words) && unit != UNIT_UNKNOWN &&
               has_field(TYPE_INTERVAL, unit) && extract_intervals(loop, words, unit);
    if (!loop_unit(loop, &unit, &words) || unit >= UNIT_JULIAN || is_zone_field(unit) ||
        (dates && (unit < UNIT_DAY || unit == UNIT_EPOCH)))
        return false;
    loop_pack(loop, 8, field_scale(unit));
    int64_t start;
    if (!dates && unit >= UNIT_MINUTE && unit != UNIT_EPOCH &&
        find_shared_start(loop, words, MIN(unit, UNIT_DAY), &start)) {
        loop->result.base = field_of(unit, days_of(start), floor_modulo(start, MICROS_PER_DAY));
        loop->result.width = 1;
        memset(loop->out, 0, VECTOR_SIZE);
        return true;
    }
    return dates ? extract_dates(loop, words, unit) : extract_timestamps(loop, words, unit);
}

static bool date_part_loop(struct loop *loop)
{
    if (!extract_loop(loop) || loop->result.scale != 0)
        return false;
    loop->result.kind = KIND_INTEGER;
    const int64_t *fields = vector_flatten(&loop->result, loop->selection, loop->spares).data;
    double *out = loop->out;
    loop->result.kind = KIND_REAL;
    FOR_EACH_SELECTED(loop->selection, row, out[row] = (double)fields[row]);
    loop->result.form = VECTOR_FLAT;
    return true;
}

KERNEL static bool truncate_timestamps(struct loop *loop, struct words words, enum time_unit unit)
{
    int64_t *restrict out = loop->out;
    uint64_t outside = 0;
#define LOOP(unit)                                                                              \
    LOOP_UNARY(loop, int64_t, words, int64_t start = truncate_local(unit, a); out[row] = start; \
               outside |=                                                                       \
               (since_first(a) >= since_first(TIMESTAMP_END)) | (start < TIMESTAMP_FIRST))
    switch (unit) {
        COMMON_UNITS(UNIT_CASE)
    default:
        LOOP(unit);
    }
#undef LOOP
    return !outside;
}

static bool date_trunc_loop(struct loop *loop)
{
    enum time_unit unit;
    struct words words;
    if (!loop_unit(loop, &unit, &words) || unit > UNIT_MILLENNIUM)
        return false;
    if (!find_shared_start(loop, words, unit, loop->out))
        return truncate_timestamps(loop, words, unit);
    loop->result.form = VECTOR_CONSTANT;
    return true;
}

static enum status truncate_timestamp(enum time_unit unit, int64_t timestamp,
                                      const struct time_zone *zone, struct value *result,
                                      struct error *err)
{
    int64_t local;
    *result = value_integer(timestamp);
    if (!timestamp_in_range(timestamp))
        return STATUS_OK;
    TRY(timestamp_to_local(zone, timestamp, &local, err));
    /* Within a day the offset stays, so that a repeated hour is not confused with its twin. */
    if (unit < UNIT_DAY)
        return give_integer(result, truncate_local(unit, local) + (timestamp - local));
    TRY(timestamp_check(truncate_local(unit, local), &local, err));
    return timestamp_to_utc(zone, local, &result->integer, err);
}

static struct interval truncate_interval(enum time_unit unit, struct interval a)
{
    if (unit < UNIT_DAY)
        return (struct interval){a.micros - a.micros % time_unit_size(unit), a.days, a.months};
    if (unit == UNIT_DAY)
        return (struct interval){0, a.days, a.months};
    return (struct interval){.months = (int32_t)(a.months - a.months % time_unit_size(unit))};
}

static enum status truncate_value(struct call *call, enum time_unit unit, struct slice name,
                                  const struct value *value, const struct time_zone *zone,
                                  struct value *result, struct error *err)
{
    struct type type = call->expr->type;
    if (unit > UNIT_MILLENNIUM || (unit == UNIT_WEEK && type.id == TYPE_INTERVAL))
        return bad_unit(name, unit < UNIT_EPOCH, type, err);
    if (type.id == TYPE_INTERVAL)
        return give_interval(call, truncate_interval(unit, value_as_interval(value)), result, err);
    return truncate_timestamp(unit, value->integer, zone, result, err);
}

SCALAR(date_trunc)
{
    enum time_unit unit;
    TRY(find_unit(call, args->bytes, &unit, err));
    return truncate_value(call, unit, args->bytes, &args[1], call_zone(call, call->expr->type),
                          result, err);
}

SCALAR(date_trunc_in_zone)
{
    const struct time_zone *zone;
    TRY(call_open_zone(call, args[2].bytes, &zone, err));
    return truncate_value(call, time_unit_find(args->bytes), args->bytes, &args[1], zone, result,
                          err);
}

/* Phoenix's FLOOR, CEIL and ROUND of a timestamp. */
static enum status round_to_unit(struct call *call, const struct value *args,
                                 enum rounding rounding, struct value *result, struct error *err)
{
    enum time_unit unit;
    int64_t next;
    TRY(find_unit(call, args[1].bytes, &unit, err));
    TRY(truncate_value(call, unit, args[1].bytes, args, NULL, result, err));
    if (rounding == ROUND_DOWN || result->integer == args->integer)
        return STATUS_OK;
    struct interval step = unit < UNIT_MONTH
                               ? (struct interval){time_unit_size(unit)}
                               : (struct interval){.months = (int32_t)time_unit_size(unit)};
    TRY(timestamp_add(NULL, result->integer, step, &next, err));
    if (rounding == ROUND_UP || next - args->integer <= args->integer - result->integer)
        result->integer = next;
    return STATUS_OK;
}

#define DEFINE_ROUNDING(name, rounding)                          \
    SCALAR(name##_timestamp)                                     \
    {                                                            \
        return round_to_unit(call, args, rounding, result, err); \
    }
DEFINE_ROUNDING(floor, ROUND_DOWN)
DEFINE_ROUNDING(ceil, ROUND_UP)
DEFINE_ROUNDING(round, ROUND_NEAREST)

#define DEFINE_FIELD(name, unit)                                                               \
    SCALAR(name##_field)                                                                       \
    {                                                                                          \
        TRY(extract_field(call, unit, call_type(call, 0), args, result, err));                 \
        if (result->null || result->scale < 0)                                                 \
            return give(result, VALUE_NULL);                                                   \
        return give_integer(result, (int64_t)(result->units / decimal_powers[result->scale])); \
    }
DEFINE_FIELD(year, UNIT_YEAR)
DEFINE_FIELD(month, UNIT_MONTH)
DEFINE_FIELD(week, UNIT_WEEK)
DEFINE_FIELD(dayofyear, UNIT_DAY_OF_YEAR)
DEFINE_FIELD(dayofmonth, UNIT_DAY)
DEFINE_FIELD(dayofweek, UNIT_ISO_DAY_OF_WEEK)
DEFINE_FIELD(hour, UNIT_HOUR)
DEFINE_FIELD(minute, UNIT_MINUTE)
DEFINE_FIELD(second, UNIT_SECOND)

#define FIELD(name, third, text)                                                        \
    {#name,                                                                             \
     INT4,                                                                              \
     {TIMESTAMP},                                                                       \
     .scalar = name##_field,                                                            \
     .summary = "Phoenix's name for the " text "."},                                    \
        {#name, INT4, {TIMESTAMPTZ}, .flags = FUNCTION_STABLE, .scalar = name##_field}, \
    {                                                                                   \
#name, INT4, {third }, .scalar = name##_field                                   \
    }
#define EXTRACTS(name, type, text)                                                     \
    {#name, type, {TEXT, DATE}, .scalar = name, .loop = name##_loop, .summary = text}, \
        {#name, type, {TEXT, TIME}, .scalar = name},                                   \
        {#name, type, {TEXT, TIMESTAMP}, .scalar = name, .loop = name##_loop},         \
        {#name,                                                                        \
         type,                                                                         \
         {TEXT, TIMESTAMPTZ},                                                          \
         .flags = FUNCTION_STABLE,                                                     \
         .scalar = name,                                                               \
         .loop = name##_loop},                                                         \
    {                                                                                  \
#name, type, {TEXT, INTERVAL }, .scalar = name, .loop = name##_loop            \
    }
#define ROUNDS(name, body, text)                                                               \
    {                                                                                          \
        name, TIMESTAMP, {TIMESTAMP, TEXT},                                                    \
            .scalar = body, .summary = "As in Phoenix, rounds " text " a unit such as 'HOUR'." \
    }

/* clang-format off */
static const struct function functions[] = {
    ROUNDS("ceil", ceil_timestamp, "up to"),
    EXTRACTS(date_part, FLOAT8, "As extract, with the field as text."),
    {"date_trunc", TIMESTAMP, {TEXT, TIMESTAMP}, .scalar = date_trunc, .loop = date_trunc_loop,
     .summary = "Cuts to the start of a unit such as 'month', in the session's zone or the given "
                "one."},
    {"date_trunc", TIMESTAMPTZ, {TEXT, TIMESTAMPTZ}, .flags = FUNCTION_STABLE,
     .scalar = date_trunc, .loop = date_trunc_loop},
    {"date_trunc", TIMESTAMPTZ, {TEXT, TIMESTAMPTZ, TEXT}, .scalar = date_trunc_in_zone},
    {"date_trunc", INTERVAL, {TEXT, INTERVAL}, .scalar = date_trunc},
    FIELD(dayofmonth, DATE, "day of the month"),
    FIELD(dayofweek, DATE, "day of the week, from 1 for Monday"),
    FIELD(dayofyear, DATE, "day of the year"),
    EXTRACTS(extract, NUMERIC, "A field such as year, dow or epoch: extract(field FROM value)."),
    ROUNDS("floor", floor_timestamp, "down to"),
    FIELD(hour, TIME, "hour"),
    FIELD(minute, TIME, "minute"),
    FIELD(month, DATE, "month"),
    ROUNDS("round", round_timestamp, "to the nearest start of"),
    FIELD(second, TIME, "whole second"),
    ROUNDS("trunc", floor_timestamp, "down to"),
    FIELD(week, DATE, "ISO week"),
    FIELD(year, DATE, "year"),
};
/* clang-format on */

FUNCTION_GROUP(time_field_functions, "Fields of dates and times", functions);
