#include "exec/convert.h"

#include "base/limit.h"
#include "sql/expr/typing.h"
#include "sql/types/calendar.h"
#include "sql/types/decimal.h"

static bool has_fraction(const struct given *given)
{
    if (given->type.id == TYPE_DOUBLE)
        return __builtin_isfinite(given->value.real) &&
               __builtin_trunc(given->value.real) != given->value.real;
    return given->type.id == TYPE_NUMERIC &&
           decimal_trim(value_as_decimal(&given->value)).scale > 0;
}

/* Brings what the program gave within the rules that all values of its type meet. */
static enum status admit(struct given *given, struct type to, struct error *err)
{
    struct value *value = &given->value;
    switch (given->type.id) {
    case TYPE_DATE:
        value->integer -= UNIX_EPOCH_DAYS;
        return date_in_range(value->integer)
                   ? STATUS_OK
                   : error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "date out of range");
    case TYPE_TIMESTAMP:
        if (type_is(to, TYPE_TIMESTAMPTZ))
            given->type = TYPE(TIMESTAMPTZ);
        return timestamp_check((int128)value->integer - UNIX_EPOCH_MICROS, &value->integer, err);
    case TYPE_NUMERIC:
        return value->scale >= 0 && value->scale <= DECIMAL_DIGITS_MAX
                   ? STATUS_OK
                   : error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                               "a decimal's scale must be from 0 to %d", DECIMAL_DIGITS_MAX);
    case TYPE_BIGINT:
        /* C has no other way to say true that most programs use. */
        if (type_is(to, TYPE_BOOLEAN) && (uint64_t)value->integer <= 1)
            given->type = TYPE(BOOLEAN);
        return STATUS_OK;
    case TYPE_UNKNOWN:
    case TYPE_BYTEA:
        if (value->bytes.size > LIMIT_VALUE_SIZE)
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                             "a value of %zu bytes is past the limit of %zu MiB", value->bytes.size,
                             LIMIT_VALUE_SIZE >> 20);
        return given->type.id == TYPE_UNKNOWN ? text_validate(value->bytes, err) : STATUS_OK;
    default:
        return STATUS_OK;
    }
}

enum status convert_given_slowly(struct given *given, struct type to,
                                 const struct sql_context *context, struct arena *arena,
                                 struct error *err)
{
    if (given->value.null)
        return STATUS_OK;
    TRY(admit(given, to, err));
    bool is_text = given->type.id == TYPE_UNKNOWN;
    if (!to.constrained && !to.non_negative &&
        (is_text ? type_is_text(to) : type_is(to, given->type.id)))
        return STATUS_OK;
    arena_reset(arena);
    if (is_text)
        return type_parse(to, given->value.bytes, context, arena, &given->value, err);
    if (!typing_can_cast(given->type, to, CAST_ASSIGNMENT))
        return error_set(err, SQLSTATE_DATATYPE_MISMATCH,
                         "a value of type %s was given where type %s is needed",
                         type_name(given->type), type_name(to));
    if (type_is_integer(to) && has_fraction(given)) {
        error_set(err, SQLSTATE_INVALID_TEXT, "a number with a fraction was given for type %s",
                  type_name(to));
        return error_hint(err, "Round it first, or cast the parameter, as in $1::numeric.");
    }
    return evaluate_cast(given->type, to, CAST_ASSIGNMENT, context, arena, &given->value, err);
}

enum status convert_result(struct value *value, struct type from, struct type to,
                           const struct sql_context *context, struct arena *arena,
                           struct error *err)
{
    if (to.id == TYPE_TIMESTAMP && type_is(from, TYPE_TIMESTAMPTZ))
        to = from;
    if (to.id == TYPE_BOOLEAN && type_is_integer(from))
        *value = value_integer(value->integer != 0);
    else if (!type_is(from, to.id)) {
        if (!typing_can_cast(from, to, CAST_EXPLICIT))
            return error_set(err, SQLSTATE_CANNOT_CAST, "cannot read type %s as %s",
                             type_name(from), type_name(to));
        arena_reset(arena);
        TRY(evaluate_cast(from, to, CAST_EXPLICIT, context, arena, value, err));
    }
    if (to.id == TYPE_DATE && date_in_range(value->integer))
        value->integer += UNIX_EPOCH_DAYS;
    bool is_time = to.id == TYPE_TIMESTAMP || to.id == TYPE_TIMESTAMPTZ;
    if (is_time && timestamp_in_range(value->integer) &&
        __builtin_add_overflow(value->integer, UNIX_EPOCH_MICROS, &value->integer))
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "timestamp out of range");
    return STATUS_OK;
}
