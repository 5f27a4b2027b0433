#include "planner/ranges/monotone.h"

#include "sql/functions/function.h"
#include "sql/types/calendar.h"

/* No change of the clocks has been longer than a day. */
#define ZONE_SLACK_DAYS 2

static bool is_instant(struct type type)
{
    return type_is(type, TYPE_DATE) || type_is(type, TYPE_TIMESTAMP) ||
           type_is(type, TYPE_TIMESTAMPTZ);
}

static bool keeps_normal_form(struct type from, struct type to)
{
    if (to.constrained || to.non_negative || from.array != to.array)
        return false;
    return from.id == to.id || (type_is_integer(from) && type_is_integer(to) && from.id < to.id) ||
           (type_is_text(to) && (type_is_text(from) || type_is(from, TYPE_CHAR))) ||
           (type_is(from, TYPE_REAL) && type_is(to, TYPE_DOUBLE));
}

const struct expr *monotone_strip(const struct expr *expr)
{
    while (expr->kind == EXPR_CAST && keeps_normal_form(expr->args[0]->type, expr->type))
        expr = expr->args[0];
    return expr;
}

static bool descend_cast(struct monotone *function)
{
    struct type from = function->argument->args[0]->type, to = function->argument->type;
    bool to_real = type_is(to, TYPE_DOUBLE) || type_is(to, TYPE_REAL);
    if (keeps_normal_form(from, to))
        return true;
    if (type_is_integer(from) && (type_is_integer(to) || type_is(to, TYPE_NUMERIC) || to_real)) {
        function->total &= !type_is_integer(to) && !to.constrained && !to.non_negative;
        function->injective &=
            !to.constrained && (!to_real || (to.id == TYPE_DOUBLE && from.id != TYPE_BIGINT));
        return true;
    }
    if (type_is(from, TYPE_NUMERIC) && type_is(to, TYPE_DOUBLE)) {
        function->total = function->injective = false;
        return true;
    }
    if (!is_instant(from) || !is_instant(to))
        return false;
    function->zoned |= (from.id == TYPE_TIMESTAMPTZ) != (to.id == TYPE_TIMESTAMPTZ);
    function->total &= from.id == TYPE_TIMESTAMP && to.id == TYPE_DATE;
    function->injective &= from.id == TYPE_DATE && to.id == TYPE_TIMESTAMP;
    return true;
}

static bool is_text_constant(const struct expr *expr, const char *const *choices)
{
    if (expr->kind != EXPR_CONSTANT || expr->constant.null || !type_is_text(expr->type))
        return false;
    struct slice text = expr->constant.bytes;
    for (; *choices != NULL; choices++)
        if (text.size == strlen(*choices) && strncasecmp(text.data, *choices, text.size) == 0)
            return true;
    return false;
}

static bool is_integer_constant(const struct expr *expr, int64_t least)
{
    return expr->kind == EXPR_CONSTANT && type_is_integer(expr->type) && !expr->constant.null &&
           expr->constant.integer >= least;
}

/* The argument in which the call never falls, or -1. */
static int rising_argument(const struct expr *call)
{
    static const char *const units[] = {"second", "minute",  "hour", "day", "week",
                                        "month",  "quarter", "year", NULL};
    static const char *const fields[] = {"year", "epoch", NULL};
    const char *name = call->function->name;
    const struct expr *const *args = call->args;
    if (call->count == 1)
        return strcmp(name, "date") == 0 && is_instant(args[0]->type) ? 0 : -1;
    if (call->count != 2)
        return -1;
    if (strcmp(name, "date_trunc") == 0)
        return is_instant(args[1]->type) && is_text_constant(args[0], units) ? 1 : -1;
    if (strcmp(name, "extract") == 0 || strcmp(name, "date_part") == 0)
        return is_instant(args[1]->type) && is_text_constant(args[0], fields) ? 1 : -1;
    if (!type_is_integer(call->type) || !type_is_integer(args[0]->type) ||
        !type_is_integer(args[1]->type))
        return -1;
    bool scales = strcmp(name, "*") == 0 || strcmp(name, "/") == 0;
    if (!scales && strcmp(name, "+") != 0 && strcmp(name, "-") != 0)
        return -1;
    int64_t least = scales ? 1 : INT64_MIN;
    if (is_integer_constant(args[1], least))
        return 0;
    return (name[0] == '+' || name[0] == '*') && is_integer_constant(args[0], least) ? 1 : -1;
}

bool monotone_descend(struct monotone *function)
{
    const struct expr *expr = function->argument;
    int rising = 0;
    if (expr->kind == EXPR_CALL && (rising = rising_argument(expr)) >= 0) {
        function->total = function->injective = false;
        function->zoned |= type_is(expr->args[rising]->type, TYPE_TIMESTAMPTZ);
    } else if (expr->kind != EXPR_CAST || !descend_cast(function)) {
        return false;
    }
    function->argument = expr->args[rising];
    return true;
}

/* The values that are searched. For dates and timestamps, the two ends stand for the infinities. */
static struct integer_interval search_domain(struct type type)
{
    switch (type.id) {
    case TYPE_SMALLINT:
        return (struct integer_interval){INT16_MIN, INT16_MAX};
    case TYPE_INTEGER:
        return (struct integer_interval){INT32_MIN, INT32_MAX};
    case TYPE_BIGINT:
        return (struct integer_interval){INT64_MIN, INT64_MAX};
    case TYPE_DATE:
        return (struct integer_interval){DATE_FIRST - 1, DATE_END};
    default:
        return (struct integer_interval){TIMESTAMP_FIRST - 1, TIMESTAMP_END};
    }
}

static int64_t field_value(struct type type, int128 point)
{
    struct integer_interval domain = search_domain(type);
    bool date = type.id == TYPE_DATE;
    if (is_instant(type) && point == domain.low)
        return date ? DATE_MINUS_INFINITY : TIMESTAMP_MINUS_INFINITY;
    if (is_instant(type) && point == domain.high)
        return date ? DATE_INFINITY : TIMESTAMP_INFINITY;
    return (int64_t)point;
}

/* How the result at `point` orders to `value`. */
static enum status order_at(const struct monotone_search *search, const struct value *value,
                            int128 point, int *order, struct error *err)
{
    struct value argument = value_integer(field_value(search->field, point)), result;
    if (evaluate_row(search->evaluator, &argument, &result, err) != STATUS_OK) {
        TRY(evaluation_forgive(err));
        result = VALUE_NULL;
    }
    if (!result.null) {
        *order = type_compare(search->result, &result, value);
        return STATUS_OK;
    }
    /*
     * The functions overflow only towards the ends, where the result is beyond every value but an
     * infinity. A row there fails in the filter, if at all.
     */
    struct integer_interval domain = search_domain(search->field);
    int128 end = point < 0 ? domain.low : domain.high;
    int outwards = point < 0 ? -1 : 1;
    *order = outwards;
    if (point != end && is_instant(search->field))
        TRY(order_at(search, value, end, order, err));
    *order = *order * outwards > 0 ? outwards : -outwards;
    return STATUS_OK;
}

/* Narrows `*open`, which holds the first point whose result orders at least `least` to `value`. */
static enum status probe(const struct monotone_search *search, const struct value *value, int least,
                         int128 point, struct integer_interval *open, struct error *err)
{
    int order;
    TRY(order_at(search, value, point, &order, err));
    if (order >= least)
        open->high = point;
    else
        open->low = point + 1;
    return STATUS_OK;
}

/* Tries the points next to `value` cast back, which for a cast is where the answer lies. */
static enum status probe_nearby(const struct monotone_search *search, const struct value *value,
                                int least, struct integer_interval *open, struct error *err)
{
    if (is_instant(search->field) != is_instant(search->result))
        return STATUS_OK;
    struct value guess = *value;
    if (evaluate_cast(search->result, (struct type){.id = search->field.id}, CAST_EXPLICIT,
                      search->context, search->arena, &guess, err) != STATUS_OK)
        return evaluation_forgive(err);
    for (int128 point = (int128)guess.integer - 1; point <= (int128)guess.integer + 1; point++)
        if (point >= open->low && point < open->high)
            TRY(probe(search, value, least, point, open, err));
    return STATUS_OK;
}

static enum status first_point(const struct monotone_search *search, const struct value *value,
                               int least, int128 *point, struct error *err)
{
    struct integer_interval open = search_domain(search->field);
    open.high++;
    TRY(probe_nearby(search, value, least, &open, err));
    while (open.low < open.high)
        TRY(probe(search, value, least, open.low + (open.high - open.low) / 2, &open, err));
    *point = open.low;
    return STATUS_OK;
}

enum status monotone_solve(const struct monotone_search *search, enum compare_op compare,
                           const struct value *value, struct integer_interval *interval,
                           struct error *err)
{
    struct integer_interval domain = search_domain(search->field), found = domain;
    int128 slack = 0;
    if (search->zoned && search->context->time_zone != NULL)
        slack = ZONE_SLACK_DAYS * (search->field.id == TYPE_DATE ? 1 : MICROS_PER_DAY);
    if (compare != COMPARE_LT && compare != COMPARE_LE) {
        TRY(first_point(search, value, compare == COMPARE_GT, &found.low, err));
        found.low = MAX(found.low - slack, domain.low);
    }
    if (compare != COMPARE_GT && compare != COMPARE_GE) {
        TRY(first_point(search, value, compare != COMPARE_LT, &found.high, err));
        found.high = MIN(found.high - 1 + slack, domain.high);
    }
    *interval = found;
    if (found.low <= found.high)
        *interval = (struct integer_interval){field_value(search->field, found.low),
                                              field_value(search->field, found.high)};
    return STATUS_OK;
}
