#include "sql/expr/cast.h"

#include "sql/expr/evaluate.h"
#include "sql/types/array.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"
#include "sql/types/json.h"
#include "sql/types/number.h"
#include "sql/types/utf8.h"
#include "sql/types/value_copy.h"

#define CAST_NEVER (CAST_EXPLICIT + 1)
#define PAIR(from, to) (TYPE_##from * TYPE_COUNT + TYPE_##to)

static bool is_number(struct type type)
{
    return type.id >= TYPE_SMALLINT && type.id <= TYPE_NUMERIC;
}

/* A number is cast implicitly to the types after its own in this order. */
static int number_rank(struct type type)
{
    return type.id == TYPE_NUMERIC ? TYPE_BIGINT + 1 : type.id + (type.id > TYPE_BIGINT);
}

/* The weakest context in which the cast is made. */
static unsigned least_context(struct type from, struct type to)
{
    if (type_is(from, TYPE_UNKNOWN) || (from.id == to.id && from.array == to.array))
        return CAST_IMPLICIT;
    if (from.array && to.array)
        return least_context(type_element(from), type_element(to));
    if (type_is_string(to))
        return type_is_string(from) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (type_is_string(from))
        return CAST_EXPLICIT;
    if (from.array || to.array)
        return CAST_NEVER;
    if ((type_is_object(from) && type_is_integer(to)) ||
        (type_is_integer(from) && type_is_object(to)))
        return to.id == TYPE_INTEGER || to.id == TYPE_SMALLINT ? CAST_ASSIGNMENT : CAST_IMPLICIT;
    if (is_number(from) && is_number(to))
        return number_rank(from) < number_rank(to) ? CAST_IMPLICIT : CAST_ASSIGNMENT;
    if (from.id == TYPE_JSONB && (is_number(to) || to.id == TYPE_BOOLEAN))
        return CAST_EXPLICIT;
    switch (from.id * TYPE_COUNT + to.id) {
    case PAIR(DATE, TIMESTAMP):
    case PAIR(DATE, TIMESTAMPTZ):
    case PAIR(TIMESTAMP, TIMESTAMPTZ):
    case PAIR(TIME, INTERVAL):
        return CAST_IMPLICIT;
    case PAIR(TIMESTAMP, DATE):
    case PAIR(TIMESTAMP, TIME):
    case PAIR(TIMESTAMPTZ, DATE):
    case PAIR(TIMESTAMPTZ, TIME):
    case PAIR(TIMESTAMPTZ, TIMESTAMP):
    case PAIR(INTERVAL, TIME):
    case PAIR(JSON, JSONB):
    case PAIR(JSONB, JSON):
        return CAST_ASSIGNMENT;
    case PAIR(BOOLEAN, INTEGER):
    case PAIR(INTEGER, BOOLEAN):
        return CAST_EXPLICIT;
    default:
        return CAST_NEVER;
    }
}

bool cast_exists(struct type from, struct type to, enum cast_context context)
{
    return least_context(from, to) <= context;
}

bool cast_is_stable(struct type from, struct type to)
{
    if (from.id == to.id && from.array == to.array)
        return false;
    bool parsed = type_is_string(type_element(from)) || from.id == TYPE_UNKNOWN;
    if (type_is_object(type_element(from)) || type_is_object(type_element(to)))
        return parsed || type_is_string(type_element(to));
    return from.id == TYPE_TIMESTAMPTZ || from.id == TYPE_RECORD || to.id == TYPE_TIMESTAMPTZ ||
           (parsed && to.id >= TYPE_DATE && to.id <= TYPE_TIMESTAMP);
}

bool cast_is_free(struct type from, struct type to)
{
    if (from.array != to.array || type_is_modified(to))
        return type_equal(from, to);
    from.array = to.array = false;
    return from.id == to.id || (type_is_integer(from) && type_is_integer(to) && from.id < to.id) ||
           (type_is_object(from) && to.id == TYPE_BIGINT) ||
           (type_is_integer(from) && type_is_object(to)) ||
           (type_is_text(from) && type_is_string(to)) ||
           (from.id == TYPE_REAL && to.id == TYPE_DOUBLE) ||
           (from.id == TYPE_JSONB && to.id == TYPE_JSON);
}

static enum status number_to_integer(struct type from, enum type_id to, struct value *value,
                                     struct error *err)
{
    int64_t integer = value->integer;
    if (type_kind(from) == KIND_REAL) {
        double whole = rint(value->real);
        if (!(whole >= -0x1p63 && whole < 0x1p63))
            return integer_out_of_range(to, err);
        integer = (int64_t)whole;
    } else if (from.id == TYPE_NUMERIC) {
        struct decimal number = value_as_decimal(value);
        if (!decimal_is_finite(number))
            return error_set(err, SQLSTATE_UNSUPPORTED, "cannot convert %s to %s",
                             decimal_is_nan(number) ? "NaN" : "infinity",
                             type_name((struct type){to}));
        if (!decimal_to_integer(number, &integer))
            return integer_out_of_range(to, err);
    }
    value_write_integer(value, integer);
    return integer_check(to, integer, err);
}

static enum status number_to_real(struct type from, enum type_id to, struct value *value,
                                  struct error *err)
{
    if (type_kind(from) == KIND_INTEGER) {
        *value = value_real(to == TYPE_REAL ? (float)value->integer : (double)value->integer);
        return STATUS_OK;
    }
    bool exact = from.id == TYPE_NUMERIC;
    bool zero = exact ? value->units == 0 : value->real == 0;
    double wide = exact ? decimal_to_double(value_as_decimal(value)) : value->real;
    *value = value_real(to == TYPE_REAL ? (float)wide : wide);
    if ((isinf(value->real) && !isinf(wide)) || (value->real == 0 && !zero))
        return real_out_of_range(value->real != 0, err);
    return STATUS_OK;
}

static enum status convert_number(struct type from, struct type to, struct value *value,
                                  struct error *err)
{
    if (type_kind(to) == KIND_INTEGER)
        return number_to_integer(from, to.id, value, err);
    if (type_kind(to) == KIND_REAL)
        return number_to_real(from, to.id, value, err);
    struct decimal number = decimal_of_integer(value->integer);
    if (type_kind(from) == KIND_REAL)
        TRY(decimal_from_double(value->real, from.id == TYPE_REAL ? 6 : 15, &number, err));
    *value = value_decimal(number);
    return STATUS_OK;
}

static enum status convert_time(struct type from, struct type to, const struct time_zone *zone,
                                struct arena *arena, struct value *value, struct error *err)
{
    int64_t local = from.id == TYPE_INTERVAL ? value_as_interval(value).micros % MICROS_PER_DAY
                                             : value->integer;
    if (from.id == TYPE_DATE)
        TRY(timestamp_of_date(local, &local, err));
    if (from.id == TYPE_TIMESTAMPTZ)
        TRY(timestamp_to_local(zone, local, &local, err));
    *value = value_integer(local);
    switch (to.id) {
    case TYPE_DATE:
        value->integer = date_of_timestamp(local);
        return STATUS_OK;
    case TYPE_TIME:
        value->integer = floor_modulo(local, MICROS_PER_DAY);
        value->null = !timestamp_in_range(local);
        return STATUS_OK;
    case TYPE_TIMESTAMPTZ:
        return timestamp_to_utc(zone, local, &value->integer, err);
    case TYPE_INTERVAL:
        return interval_to_value((struct interval){local}, arena, value, err);
    default:
        return STATUS_OK;
    }
}

static enum status convert_jsonb(struct type to, struct value *value, struct error *err)
{
    enum json_kind kind = json_kind_of(value->bytes);
    struct decimal number;
    if (kind == JSON_NULL) {
        *value = VALUE_NULL;
        return STATUS_OK;
    }
    if (kind != (to.id == TYPE_BOOLEAN ? JSON_BOOLEAN : JSON_NUMBER))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "cannot cast jsonb %s to type %s",
                         kind == JSON_NUMBER ? "numeric" : json_kind_name(kind), type_name(to));
    if (kind == JSON_BOOLEAN) {
        *value = value_integer(value->bytes.data[0] == 't');
        return STATUS_OK;
    }
    TRY(decimal_parse(value->bytes, &number, err));
    *value = value_decimal(number);
    return to.id == TYPE_NUMERIC ? STATUS_OK : convert_number(TYPE(NUMERIC), to, value, err);
}

/* Gives a value of `to` without its modifiers. */
static enum status convert(struct type from, struct type to, const struct sql_context *context,
                           struct arena *arena, struct value *value, struct error *err)
{
    if (from.id == to.id && from.array == to.array)
        return STATUS_OK;
    if (type_is(from, TYPE_CHAR) && type_is_text(to))
        value->bytes = text_unpadded(value->bytes);
    if (type_is_string(from) || type_is(from, TYPE_UNKNOWN) ||
        (from.id == TYPE_JSON && to.id == TYPE_JSONB))
        return type_parse(to, value->bytes, context, arena, value, err);
    if (type_is(from, TYPE_BOOLEAN) && type_is_string(to)) {
        *value = value_bytes(value->integer ? SLICE("true") : SLICE("false"));
        return STATUS_OK;
    }
    if (type_is_string(to) && (type_is(from, TYPE_JSON) || type_is(from, TYPE_JSONB)))
        return STATUS_OK; /* They are held as their text. */
    if (type_is_string(to))
        return type_to_text(from, context, arena, value, err);
    if (is_number(from) && is_number(to))
        return convert_number(from, to, value, err);
    if (type_is_object(from) || type_is_object(to))
        return integer_check(to.id, value->integer, err);
    if (from.id == TYPE_JSONB)
        return to.id == TYPE_JSON ? STATUS_OK : convert_jsonb(to, value, err);
    if (from.id == TYPE_BOOLEAN || to.id == TYPE_BOOLEAN) {
        value->integer = value->integer != 0;
        return STATUS_OK;
    }
    return convert_time(from, to, context_zone(context), arena, value, err);
}

static enum status cast_elements(struct type from, struct type to, enum cast_context cast,
                                 const struct sql_context *context, struct arena *arena,
                                 struct value *value, struct error *err)
{
    struct value *elements;
    uint32_t count = array_count(value->bytes);
    TRY(array_unpack(value->bytes, type_kind(from), 0, arena, &elements, err));
    for (uint32_t i = 0; i < count; i++)
        TRY(cast_value(from, to, cast, context, arena, &elements[i], err));
    return array_make(type_kind(to), elements, count, arena, value, err);
}

/* Apart from cast_value(), as taking types to pieces would cost a plain cast more than its work. */
static NO_INLINE enum status cast_in_steps(struct type from, struct type to, enum cast_context cast,
                                           const struct sql_context *context, struct arena *arena,
                                           struct value *value, struct error *err)
{
    if (from.array && cast_is_free(from, to))
        return STATUS_OK;
    if (from.array && to.array)
        return cast_elements(type_element(from), type_element(to), cast, context, arena, value,
                             err);
    TRY(convert(from, (struct type){to.id, to.array, .vector = to.vector}, context, arena, value,
                err));
    if (value->null || !type_is_modified(to))
        return STATUS_OK;
    if (to.array)
        return cast_elements((struct type){to.id}, type_element(to), cast, context, arena, value,
                             err);
    return type_constrain(to, cast == CAST_EXPLICIT, arena, value, err);
}

enum status cast_value(struct type from, struct type to, enum cast_context cast,
                       const struct sql_context *context, struct arena *arena, struct value *value,
                       struct error *err)
{
    if (value->null)
        return STATUS_OK;
    if (from.array || type_is_modified(to))
        return cast_in_steps(from, to, cast, context, arena, value, err);
    return convert(from, to, context, arena, value, err);
}

enum status evaluate_cast(struct type from, struct type to, enum cast_context cast,
                          const struct sql_context *context, struct arena *arena,
                          struct value *value, struct error *err)
{
    if (!value->null && (from.id != to.id || from.array != to.array) &&
        !cast_exists(from, to, CAST_EXPLICIT))
        return error_set(err, SQLSTATE_CANNOT_CAST, "cannot cast type %s to %s", type_name(from),
                         type_name(to));
    return cast_value(from, to, cast, context, arena, value, err);
}
