/* Between the values of a C program and those of SQL. */
#pragma once

#include "sql/expr/evaluate.h"
#include "sql/types/calendar.h"

/* A value as the program gave it. Text has TYPE_UNKNOWN, as it can stand for any type. */
struct given {
    struct type type;
    struct value value;
};

static inline struct given given_null(void)
{
    return (struct given){TYPE(UNKNOWN), VALUE_NULL};
}

static inline struct given given_bool(int value)
{
    return (struct given){TYPE(BOOLEAN), value_integer(value != 0)};
}

static inline struct given given_int64(int64_t value)
{
    return (struct given){TYPE(BIGINT), value_integer(value)};
}

static inline struct given given_double(double value)
{
    return (struct given){TYPE(DOUBLE), value_real(value)};
}

/* A NULL pointer is SQL's NULL. */
static inline struct given given_bytes(struct type type, const void *bytes, size_t size)
{
    return (struct given){type, bytes != NULL ? value_bytes(slice_make(bytes, size)) : VALUE_NULL};
}

static inline struct given given_decimal(int64_t units, int scale)
{
    return (struct given){TYPE(NUMERIC), value_decimal((struct decimal){units, scale})};
}

/* These two count from 1970 until convert_given() has seen them. */
static inline struct given given_date(int32_t days)
{
    return (struct given){TYPE(DATE), value_integer(days)};
}

static inline struct given given_timestamp(int64_t micros)
{
    return (struct given){TYPE(TIMESTAMP), value_integer(micros)};
}

MUST_USE enum status convert_given_slowly(struct given *given, struct type to,
                                          const struct sql_context *context, struct arena *arena,
                                          struct error *err);

/* Does convert_given() where that needs no call and cannot fail, and says whether it has. */
ALWAYS_INLINE bool convert_given_quickly(enum type_id from, struct value *value, struct type to)
{
    if (type_is_modified(to))
        return false;
    int64_t integer = value->integer;
    if (from == TYPE_BIGINT)
        return type_is(to, TYPE_BIGINT) ||
               (type_is(to, TYPE_INTEGER) && integer == (int32_t)integer);
    if (from == TYPE_TIMESTAMP && (type_is(to, TYPE_TIMESTAMP) || type_is(to, TYPE_TIMESTAMPTZ)) &&
        timestamp_in_range((int128)integer - UNIX_EPOCH_MICROS)) {
        value->integer = integer - UNIX_EPOCH_MICROS;
        return true;
    }
    return from == TYPE_DOUBLE && type_is(to, TYPE_DOUBLE);
}

/*
 * Turns `given->value` into a value of type `to`, as an assignment would, except that a number with
 * a fraction is refused for an integer. The bytes lie in the caller's, or in `arena`, which is
 * reset.
 */
MUST_USE static inline enum status convert_given(struct given *given, struct type to,
                                                 const struct sql_context *context,
                                                 struct arena *arena, struct error *err)
{
    if (convert_given_quickly(given->type.id, &given->value, to))
        return STATUS_OK;
    return convert_given_slowly(given, to, context, arena, err);
}

/* Converts a result as a cast would, and a date or time to the calendar of programs, which starts
 * in 1970. */
MUST_USE enum status convert_result(struct value *value, struct type from, struct type to,
                                    const struct sql_context *context, struct arena *arena,
                                    struct error *err);
