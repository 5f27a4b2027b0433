/* Sums and differences of dates, times and intervals. */
#include "sql/functions/time/time.h"

static enum status out_of_range(const char *message, struct error *err)
{
    return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "%s", message);
}

static bool subtracts(const struct call *call)
{
    return call->expr->function->name[0] == '-';
}

/* The place of the argument that is not of type `id`, for sums that go either way round. */
static uint32_t other_than(const struct call *call, enum type_id id)
{
    return call_type(call, 0).id == id;
}

SCALAR(date_add_days)
{
    uint32_t place = other_than(call, TYPE_DATE);
    int64_t date = args[!place].integer;
    int64_t sum = date + (subtracts(call) ? -args[place].integer : args[place].integer);
    if (date_in_range(date) && !date_in_range(sum))
        return out_of_range("date out of range", err);
    return give_integer(result, date_in_range(date) ? sum : date);
}

/* Adds a constant to dates or timestamps that stay from `first` to before `end`. */
KERNEL static bool shift_words(struct loop *loop, struct words words, int64_t amount, int64_t first,
                               int64_t end)
{
    const int64_t least = amount < 0 ? first - amount : first;
    const int64_t limit = amount > 0 ? end - amount : end;
    uint64_t *restrict out = loop->out;
    uint64_t outside = 0;
    LOOP_UNARY(loop, int64_t, words, out[row] = (uint64_t)a + (uint64_t)amount;
               outside |= (a < least) | (a >= limit));
    return !outside;
}

static bool date_add_loop(struct loop *loop)
{
    struct words dates;
    if (loop->args[1].form != VECTOR_CONSTANT || !loop_varying(loop, 0, &dates))
        return false;
    int64_t days = vector_get(&loop->args[1], 0).integer;
    return shift_words(loop, dates, subtracts(loop->call) ? -days : days, DATE_FIRST, DATE_END);
}

static bool move_timestamp_loop(struct loop *loop)
{
    struct words times;
    if (loop->args[1].form != VECTOR_CONSTANT || !loop_varying(loop, 0, &times))
        return false;
    struct value value = vector_get(&loop->args[1], 0);
    struct interval span = value_as_interval(&value);
    int128 micros = interval_span(span);
    bool by_calendar = span.months != 0 ||
                       (span.days != 0 && call_zone(loop->call, loop->call->expr->type) != NULL);
    return !by_calendar && micros > TIMESTAMP_FIRST && micros < -TIMESTAMP_FIRST &&
           (int128)span.days * span.micros >= 0 &&
           shift_words(loop, times, (int64_t)(subtracts(loop->call) ? -micros : micros),
                       TIMESTAMP_FIRST, TIMESTAMP_END);
}

SCALAR(date_difference)
{
    if (!date_in_range(args[0].integer) || !date_in_range(args[1].integer))
        return out_of_range("cannot subtract infinite dates", err);
    return give_integer(result, args[0].integer - args[1].integer);
}

static bool date_difference_loop(struct loop *loop)
{
    struct words left;
    struct words right;
    uint64_t *restrict out = loop->out;
    bool finite = loop_pair(loop, &left, &right);
    if (finite)
        LOOP_BINARY(loop, int64_t, left, right, out[row] = (uint64_t)a - (uint64_t)b;
                    finite &= date_in_range(a) && date_in_range(b));
    return finite;
}

/* A date, timestamp or timestamptz, and an interval or a time. */
SCALAR(move_timestamp)
{
    uint32_t place = call_type(call, 0).id == TYPE_INTERVAL || call_type(call, 0).id == TYPE_TIME;
    int64_t timestamp = args[place].integer;
    struct interval span = call_type(call, !place).id == TYPE_TIME
                               ? (struct interval){args[!place].integer}
                               : value_as_interval(&args[!place]);
    if (call_type(call, place).id == TYPE_DATE)
        TRY(timestamp_of_date(timestamp, &timestamp, err));
    if (subtracts(call))
        TRY(interval_negate(span, &span, err));
    TRY(timestamp_add(call_zone(call, call->expr->type), timestamp, span, &timestamp, err));
    return give_integer(result, timestamp);
}

SCALAR(move_time)
{
    uint32_t place = other_than(call, TYPE_TIME);
    int64_t micros = value_as_interval(&args[place]).micros % MICROS_PER_DAY;
    return give_integer(
        result,
        floor_modulo(args[!place].integer + (subtracts(call) ? -micros : micros), MICROS_PER_DAY));
}

SCALAR(time_difference)
{
    return give_interval(call, (struct interval){args[0].integer - args[1].integer}, result, err);
}

static enum status check_finite(int64_t a, int64_t b, struct error *err)
{
    if (timestamp_in_range(a) && timestamp_in_range(b))
        return STATUS_OK;
    return out_of_range("cannot subtract infinite timestamps", err);
}

SCALAR(timestamp_difference)
{
    struct interval span;
    TRY(check_finite(args[0].integer, args[1].integer, err));
    TRY(interval_make(0, 0, (int128)args[0].integer - args[1].integer, &span, err));
    span = (struct interval){span.micros % MICROS_PER_DAY, (int32_t)(span.micros / MICROS_PER_DAY)};
    return give_interval(call, span, result, err);
}

static bool timestamp_difference_loop(struct loop *loop)
{
    struct words left, right;
    struct interval *restrict out = loop_pair(loop, &left, &right) ? loop_intervals(loop) : NULL;
    bool fits = out != NULL;
    if (fits)
        LOOP_BINARY(loop, int64_t, left, right, {
            int64_t micros;
            fits &= !__builtin_sub_overflow(a, b, &micros) && timestamp_in_range(a) &&
                    timestamp_in_range(b);
            out[row] =
                (struct interval){micros % MICROS_PER_DAY, (int32_t)(micros / MICROS_PER_DAY)};
        });
    return fits;
}

SCALAR(interval_sum)
{
    struct interval a = value_as_interval(&args[0]);
    struct interval b = value_as_interval(&args[1]);
    if (subtracts(call))
        TRY(interval_negate(b, &b, err));
    TRY(interval_add(a, b, &a, err));
    return give_interval(call, a, result, err);
}

SCALAR(interval_negative)
{
    struct interval a;
    TRY(interval_negate(value_as_interval(args), &a, err));
    return give_interval(call, a, result, err);
}

SCALAR(interval_product)
{
    uint32_t place = other_than(call, TYPE_INTERVAL);
    struct interval a;
    TRY(interval_multiply(value_as_interval(&args[!place]), args[place].real, &a, err));
    return give_interval(call, a, result, err);
}

SCALAR(interval_quotient)
{
    struct interval a;
    TRY(interval_divide(value_as_interval(args), args[1].real, &a, err));
    return give_interval(call, a, result, err);
}

/* Counts whole months and days, borrowing the days of the earlier time's month. */
static struct interval age_between(int64_t later, int64_t earlier)
{
    struct civil_date to = calendar_date(date_of_timestamp(later));
    struct civil_date from = calendar_date(date_of_timestamp(earlier));
    struct interval age = {floor_modulo(later, MICROS_PER_DAY) -
                               floor_modulo(earlier, MICROS_PER_DAY),
                           to.day - from.day, (to.year - from.year) * 12 + to.month - from.month};
    if (age.micros < 0) {
        age.micros += MICROS_PER_DAY;
        age.days--;
    }
    for (; age.days < 0; age.months--)
        age.days += calendar_month_length(from.year, from.month);
    return age;
}

SCALAR(age)
{
    const struct time_zone *zone = call_zone(call, call_type(call, 0));
    int64_t end;
    int64_t start;
    TRY(timestamp_to_local(zone, args[call_has(call, 1)].integer, &start, err));
    if (call_has(call, 1)) {
        TRY(timestamp_to_local(zone, args[0].integer, &end, err));
    } else {
        TRY(timestamp_to_local(context_zone(call->context),
                               call->context->transaction_time - UNIX_EPOCH_MICROS, &end, err));
        end = date_of_timestamp(end) * MICROS_PER_DAY;
    }
    TRY(check_finite(end, start, err));
    struct interval span = age_between(MAX(start, end), MIN(start, end));
    if (end < start)
        TRY(interval_negate(span, &span, err));
    return give_interval(call, span, result, err);
}

static enum status justify(struct call *call, struct interval a, bool hours, bool days,
                           struct value *result, struct error *err)
{
    int128 whole_days = a.days;
    int128 micros = a.micros;
    int128 months = a.months;
    if (hours) {
        int128 span = days ? interval_span(a) : whole_days * MICROS_PER_DAY + micros;
        months = days ? 0 : months;
        whole_days = span / MICROS_PER_DAY;
        micros = span % MICROS_PER_DAY;
    }
    if (days) {
        whole_days += months * DAYS_PER_MONTH;
        months = whole_days / DAYS_PER_MONTH;
        whole_days %= DAYS_PER_MONTH;
    }
    TRY(interval_make(months, whole_days, micros, &a, err));
    return give_interval(call, a, result, err);
}

SCALAR(justify_days)
{
    return justify(call, value_as_interval(args), false, true, result, err);
}

SCALAR(justify_hours)
{
    return justify(call, value_as_interval(args), true, false, result, err);
}

SCALAR(justify_interval)
{
    return justify(call, value_as_interval(args), true, true, result, err);
}

SCALAR(date_bin)
{
    struct interval stride = value_as_interval(args);
    int128 size = interval_span(stride);
    *result = args[1];
    if (!timestamp_in_range(args[1].integer))
        return STATUS_OK;
    if (!timestamp_in_range(args[2].integer))
        return out_of_range("origin out of range", err);
    if (stride.months != 0)
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "timestamps cannot be binned into intervals containing months or years");
    if (size <= 0)
        return out_of_range("stride must be greater than zero", err);
    int64_t distance;
    if (size > INT64_MAX || __builtin_sub_overflow(args[1].integer, args[2].integer, &distance))
        return out_of_range("interval out of range", err);
    return timestamp_check((int128)args[1].integer - floor_modulo(distance, (int64_t)size),
                           &result->integer, err);
}

/* Puts in order the ends of the period at `place`, of which the second may be its length. */
static enum status order_ends(const struct call *call, const struct value *args, uint32_t place,
                              struct value *ends, struct error *err)
{
    struct value start = args[place];
    struct value end = args[place + 1];
    if (call_type(call, place + 1).id == TYPE_INTERVAL) {
        end.null |= start.null;
        if (!end.null)
            TRY(timestamp_add(call_zone(call, call_type(call, place)), start.integer,
                              value_as_interval(&end), &end.integer, err));
    }
    bool swap = start.null || (!end.null && start.integer > end.integer);
    ends[place + swap] = start;
    ends[place + !swap] = end;
    return STATUS_OK;
}

/* A NULL end is unknown. */
SCALAR(overlaps)
{
    struct value ends[4];
    TRY(order_ends(call, args, 0, ends, err));
    TRY(order_ends(call, args, 2, ends, err));
    if (ends[0].null || ends[2].null)
        return give(result, VALUE_NULL);
    const struct value *first = &ends[ends[0].integer <= ends[2].integer ? 0 : 2];
    const struct value *second = &ends[ends[0].integer <= ends[2].integer ? 2 : 0];
    if (first->integer != second->integer && !first[1].null && second->integer < first[1].integer)
        return give_integer(result, true);
    return give(result, first[1].null || second[1].null
                            ? VALUE_NULL
                            : value_integer(first->integer == second->integer));
}

#define MOVES(name)                                                  \
    {name, TIMESTAMP, {DATE, INTERVAL}, .scalar = move_timestamp},   \
        {name,                                                       \
         TIMESTAMP,                                                  \
         {TIMESTAMP, INTERVAL},                                      \
         .scalar = move_timestamp,                                   \
         .loop = move_timestamp_loop},                               \
        {name,                                                       \
         TIMESTAMPTZ,                                                \
         {TIMESTAMPTZ, INTERVAL},                                    \
         .flags = FUNCTION_STABLE,                                   \
         .scalar = move_timestamp,                                   \
         .loop = move_timestamp_loop},                               \
        {name, TIME, {TIME, INTERVAL}, .scalar = move_time},         \
    {                                                                \
        name, INTERVAL, {INTERVAL, INTERVAL}, .scalar = interval_sum \
    }
#define OVERLAPS(type, first_end, second_end, flag, text)                             \
    {                                                                                 \
        "overlaps", BOOL, {type, first_end, type, second_end},                        \
            .flags = FUNCTION_TAKES_NULLS | flag, .scalar = overlaps, .summary = text \
    }
#define PERIODS(type, flag)                                                          \
    OVERLAPS(type, type, type, 0, NULL), OVERLAPS(type, INTERVAL, type, flag, NULL), \
        OVERLAPS(type, type, INTERVAL, flag, NULL), OVERLAPS(type, INTERVAL, INTERVAL, flag, NULL)

/* clang-format off */
static const struct function functions[] = {
    {"*", INTERVAL, {INTERVAL, FLOAT8}, .scalar = interval_product,
     .summary = "Scales an interval."},
    {"*", INTERVAL, {FLOAT8, INTERVAL}, .scalar = interval_product},
    {"+", DATE, {DATE, INT4}, .scalar = date_add_days, .loop = date_add_loop,
     .summary = "Adds days to a date, or an interval to anything."},
    {"+", DATE, {INT4, DATE}, .scalar = date_add_days},
    MOVES("+"),
    {"+", TIMESTAMP, {DATE, TIME}, .scalar = move_timestamp},
    {"+", TIMESTAMP, {TIME, DATE}, .scalar = move_timestamp},
    {"+", TIMESTAMP, {INTERVAL, DATE}, .scalar = move_timestamp},
    {"+", TIMESTAMP, {INTERVAL, TIMESTAMP}, .scalar = move_timestamp},
    {"+", TIMESTAMPTZ, {INTERVAL, TIMESTAMPTZ}, .flags = FUNCTION_STABLE, .scalar = move_timestamp},
    {"+", TIME, {INTERVAL, TIME}, .scalar = move_time},
    {"-", DATE, {DATE, INT4}, .scalar = date_add_days, .loop = date_add_loop,
     .summary = "Subtracts days or an interval, or gives the time between two values."},
    MOVES("-"),
    {"-", INT4, {DATE, DATE}, .scalar = date_difference, .loop = date_difference_loop},
    {"-", INTERVAL, {TIME, TIME}, .scalar = time_difference},
    {"-", INTERVAL, {TIMESTAMP, TIMESTAMP}, .scalar = timestamp_difference,
     .loop = timestamp_difference_loop},
    {"-", INTERVAL, {TIMESTAMPTZ, TIMESTAMPTZ}, .scalar = timestamp_difference,
     .loop = timestamp_difference_loop},
    {"-", INTERVAL, {INTERVAL}, .scalar = interval_negative},
    {"/", INTERVAL, {INTERVAL, FLOAT8}, .scalar = interval_quotient,
     .summary = "Divides an interval."},
    {"age", INTERVAL, {TIMESTAMP, TIMESTAMP}, .scalar = age,
     .summary = "The difference in years, months and days; with one argument, from today."},
    {"age", INTERVAL, {TIMESTAMPTZ, TIMESTAMPTZ}, .flags = FUNCTION_STABLE, .scalar = age},
    {"age", INTERVAL, {TIMESTAMP}, .flags = FUNCTION_STABLE, .scalar = age},
    {"age", INTERVAL, {TIMESTAMPTZ}, .flags = FUNCTION_STABLE, .scalar = age},
    {"date_bin", TIMESTAMP, {INTERVAL, TIMESTAMP, TIMESTAMP}, .scalar = date_bin,
     .summary = "The start of the bin that holds the time, for bins of a length from an origin."},
    {"date_bin", TIMESTAMPTZ, {INTERVAL, TIMESTAMPTZ, TIMESTAMPTZ}, .scalar = date_bin},
    {"justify_days", INTERVAL, {INTERVAL}, .scalar = justify_days,
     .summary = "Counts each 30 days as a month."},
    {"justify_hours", INTERVAL, {INTERVAL}, .scalar = justify_hours,
     .summary = "Counts each 24 hours as a day."},
    {"justify_interval", INTERVAL, {INTERVAL}, .scalar = justify_interval,
     .summary = "Does both, and gives all parts one sign."},
    OVERLAPS(TIME, TIME, TIME, 0, "Whether two periods share an instant: (a, b) OVERLAPS (c, d)."),
    PERIODS(TIMESTAMP, 0),
    PERIODS(TIMESTAMPTZ, FUNCTION_STABLE),
};
/* clang-format on */

FUNCTION_GROUP(time_arithmetic_functions, "Arithmetic on dates and times", functions);
