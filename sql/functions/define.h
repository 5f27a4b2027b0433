/* Shorthand for the files that define functions. */
#pragma once

#include "base/unused.h"
#include "sql/functions/loop.h"
#include "sql/types/decimal.h"
#include "sql/types/value_copy.h"

/* PostgreSQL's short names, for signatures. */
enum {
    BOOL = TYPE_BOOLEAN,
    INT2 = TYPE_SMALLINT,
    INT4 = TYPE_INTEGER,
    INT8 = TYPE_BIGINT,
    FLOAT4 = TYPE_REAL,
    FLOAT8 = TYPE_DOUBLE,
    NUMERIC = TYPE_NUMERIC,
    TEXT = TYPE_TEXT,
    BPCHAR = TYPE_CHAR,
    BYTEA = TYPE_BYTEA,
    DATE = TYPE_DATE,
    TIME = TYPE_TIME,
    TIMESTAMP = TYPE_TIMESTAMP,
    TIMESTAMPTZ = TYPE_TIMESTAMPTZ,
    INTERVAL = TYPE_INTERVAL,
    UUID = TYPE_UUID,
    JSON = TYPE_JSON,
    JSONB = TYPE_JSONB,
    RECORD = TYPE_RECORD,
    TEXTS = ARRAY_OF(TYPE_TEXT),
    ANY_ARRAY = ARRAY_OF(ANY_ELEMENT),
};

/* Starts the definition of a `scalar_function`. */
#define SCALAR(name)                                                                   \
    static enum status name(UNUSED struct call *call, UNUSED const struct value *args, \
                            UNUSED struct value *result, UNUSED struct error *err)

#define FUNCTION_GROUP(name, title, functions) \
    const struct function_group name = {title, functions, COUNT_OF(functions)}

/* The fields of an entry for a `struct set_function`. */
#define RETURNS_ROWS(function) .kind = FUNCTION_SET, .set = &(function)

/* In the order of the reference page. */
/* clang-format off */
#define FUNCTION_GROUPS(X) \
    X(arithmetic) X(math) X(text) X(like) X(regex) X(encoding) X(formatting) X(time) X(time_field) \
    X(time_arithmetic) X(array) X(json_reading) X(json_building) X(series) X(general) X(aggregate) \
    X(window)
/* clang-format on */
#define DECLARE_GROUP(name) extern const struct function_group name##_functions;
FUNCTION_GROUPS(DECLARE_GROUP)

/* A body ends with one of these. */
static inline enum status give(struct value *result, struct value value)
{
    value_copy(result, &value);
    return STATUS_OK;
}

static inline enum status give_integer(struct value *result, int64_t integer)
{
    value_write_integer(result, integer);
    return STATUS_OK;
}

static inline enum status give_real(struct value *result, double real)
{
    return give_integer(result, (int64_t)load_u64(&real));
}

static inline enum status give_decimal(struct value *result, struct decimal decimal)
{
    value_write(result, (uint64_t)decimal.units, (uint64_t)(decimal.units >> 64), decimal.scale,
                false);
    return STATUS_OK;
}

/* The bytes are static, or lie in an argument or in the call's arena. */
static inline enum status give_bytes(struct value *result, struct slice bytes)
{
    value_write(result, (uintptr_t)bytes.data, bytes.size, 0, false);
    return STATUS_OK;
}

/* The call's own buffer, emptied; NULL without memory. give_text() makes a result of its content.
 */
MUST_USE struct buffer *call_text(struct call *call);

static inline enum status give_text(struct call *call, struct value *result, struct error *err)
{
    return value_of_buffer(call->text, call->arena, result, err);
}

/* Declares `out` as the call's buffer. */
#define TRY_TEXT(out, call, err) \
    struct buffer *out;          \
    TRY_ALLOC((out) = call_text(call), err)

/* Makes `result` a value of `size` bytes in the call's arena, for the caller to write. */
MUST_USE enum status call_reserve(struct call *call, size_t size, struct value *result,
                                  char **bytes, struct error *err);

static inline struct type call_type(const struct call *call, uint32_t argument)
{
    return call->expr->args[argument]->type;
}

static inline bool call_has(const struct call *call, uint32_t argument)
{
    return argument < call->expr->count;
}

/* There is no context while constants are folded. */
MUST_USE static inline enum status call_check_cancel(const struct call *call, struct error *err)
{
    return call->context != NULL ? cancel_check(call->context->cancel, err) : STATUS_OK;
}

/*
 * The state of a function that compiles an argument, such as a pattern. `compiled` is NULL when
 * `key` or `options` differ from the last call's; the caller then sets it to an object in `arena`.
 */
struct call_cache {
    struct arena arena;
    struct slice key; /* A copy. */
    uint64_t options;
    void *compiled;
};

MUST_USE enum status call_cache(struct call *call, struct slice key, uint64_t options,
                                struct call_cache **cache, struct error *err);

/* Takes the text before the next separator, and the separator. False at the last field. */
bool text_take_field(struct slice *text, struct slice separator, struct slice *field);
/* Fills at most 256 bytes from the system's secure generator. */
MUST_USE enum status random_fill(void *bytes, size_t size, struct error *err);

/* Gives its first argument. */
scalar_function function_identity;
