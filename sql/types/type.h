/*
 * SQL types: their names, physical kinds, text forms and order.
 *
 *   KIND_INTEGER  boolean (0, 1), the integers, date (days since 2000-01-01), time, timestamp and
 *                 timestamptz (microseconds, the last two since 2000-01-01)
 *   KIND_REAL     double precision, and real, held as the double that equals the float
 *   KIND_DECIMAL  numeric
 *   KIND_BYTES    everything else. Text is valid UTF-8 without NUL; char(n) is held padded.
 */
#pragma once

#include "sql/context.h"

/* Stored in the catalog: only add at the end. */
enum type_id {
    TYPE_UNKNOWN, /* A quoted literal, NULL or parameter that nothing has typed yet. */
    TYPE_BOOLEAN,
    TYPE_SMALLINT,
    TYPE_INTEGER,
    TYPE_BIGINT,
    TYPE_REAL,
    TYPE_DOUBLE,
    TYPE_NUMERIC,
    TYPE_TEXT,
    TYPE_VARCHAR,
    TYPE_CHAR,
    TYPE_BYTEA,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_INTERVAL,
    TYPE_UUID,
    TYPE_JSON,
    TYPE_JSONB,
    TYPE_VOID,
    TYPE_RECORD,   /* An anonymous row. Never stored. */
    TYPE_REGCLASS, /* These three are OIDs whose text is an object's name. Never stored. */
    TYPE_REGTYPE,
    TYPE_REGNAMESPACE,
    TYPE_COUNT,
};

struct type {
    uint8_t id; /* enum type_id; of the elements, for an array. */
    bool array;
    bool constrained;  /* `length`, and for numeric `scale`, were declared. */
    bool non_negative; /* Phoenix's UNSIGNED_* */
    int16_t scale;
    bool vector;    /* int2vector or oidvector: an array that counts from 0 and prints as "1 2". */
    int32_t length; /* Characters, bytes, digits, or digits of a second. */
};

#define TYPE(name) ((struct type){.id = TYPE_##name})

static inline enum value_kind type_kind(struct type type)
{
    switch (type.array ? TYPE_UNKNOWN : type.id) {
    case TYPE_BOOLEAN:
    case TYPE_SMALLINT:
    case TYPE_INTEGER:
    case TYPE_BIGINT:
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_REGCLASS:
    case TYPE_REGTYPE:
    case TYPE_REGNAMESPACE:
        return KIND_INTEGER;
    case TYPE_REAL:
    case TYPE_DOUBLE:
        return KIND_REAL;
    case TYPE_NUMERIC:
        return KIND_DECIMAL;
    default:
        return KIND_BYTES;
    }
}

/* Whether the type is `id` itself and not an array of it. */
static inline bool type_is(struct type type, enum type_id id)
{
    return type.id == id && !type.array;
}

static inline bool type_is_integer(struct type type)
{
    return type.id >= TYPE_SMALLINT && type.id <= TYPE_BIGINT && !type.array;
}

static inline bool type_is_object(struct type type)
{
    return type.id >= TYPE_REGCLASS && type.id <= TYPE_REGNAMESPACE && !type.array;
}

/* text or varchar, which are held and compared alike. */
static inline bool type_is_text(struct type type)
{
    return type_is(type, TYPE_TEXT) || type_is(type, TYPE_VARCHAR);
}

static inline bool type_is_string(struct type type)
{
    return type_is_text(type) || type_is(type, TYPE_CHAR);
}

/* Whether modifiers narrow the values of the type. */
static inline bool type_is_modified(struct type type)
{
    return type.constrained || type.non_negative;
}

static inline struct type type_unmodified(struct type type)
{
    return (struct type){type.id, type.array};
}

/* Equal in every field. */
bool type_equal(struct type a, struct type b);

/* `name` is lower case, with single spaces: "int4", "double precision", "unsigned_long". */
MUST_USE enum status type_lookup(const char *name, const int32_t *modifiers, size_t modifier_count,
                                 struct type *type, struct error *err);
/* PostgreSQL's name without modifiers, for messages: "character varying", "integer[]". */
const char *type_name(struct type type);
/* PostgreSQL's internal name, which labels a cast's column: "varchar", "int4". */
const char *type_short_name(struct type type);
/* The name with its modifiers, as SQL that gives this type again. */
void type_append_name(struct buffer *out, struct type type);
uint32_t type_oid(struct type type);
/* False if no type has this PostgreSQL OID. */
bool type_from_oid(uint32_t oid, struct type *type);

/*
 * Reads valid UTF-8 as PostgreSQL's input function does, modifiers applied as in an assignment.
 * The value's bytes lie in `text` or in `arena`.
 */
MUST_USE enum status type_parse(struct type type, struct slice text,
                                const struct sql_context *context, struct arena *arena,
                                struct value *value, struct error *err);
/* Appends what PostgreSQL's output function would. `value` is not NULL. */
void type_format(struct buffer *out, struct type type, const struct value *value,
                 const struct sql_context *context);
/* Replaces a value that is not NULL by its text, in `arena`. */
MUST_USE enum status type_to_text(struct type type, const struct sql_context *context,
                                  struct arena *arena, struct value *value, struct error *err);
/* Whether the text is a number as SQL and JSON write one. */
bool type_prints_as_number(struct type type, const struct value *value);
/* Appends SQL for the value, such as NULL, 7 or 'it''s'. */
void type_format_literal(struct buffer *out, struct type type, const struct value *value,
                         const struct sql_context *context);
/* Fails with 22021 unless `text` is UTF-8 without NUL. All text from outside passes here. */
MUST_USE enum status text_validate(struct slice text, struct error *err);

/* Applies the modifiers to a scalar that is not NULL. Text that is too long fails, unless `cut`. */
MUST_USE enum status type_constrain(struct type type, bool cut, struct arena *arena,
                                    struct value *value, struct error *err);
/* Fails with 54000 past LIMIT_VALUE_SIZE. */
MUST_USE enum status value_check_size(size_t size, struct error *err);
/* Checks the buffer and its size, and copies its bytes into `arena`. */
MUST_USE enum status value_of_buffer(const struct buffer *buffer, struct arena *arena,
                                     struct value *value, struct error *err);

/* False for json and void, which cannot be compared, grouped or sorted. */
bool type_is_ordered(struct type type);
/* Whether values order as plain int64_t or bytes do, and equal ones are identical. */
bool type_is_plain(struct type type);
/* Neither value is NULL. */
int type_compare(struct type type, const struct value *a, const struct value *b);

/*
 * Every ordered type has a normal form: an integer or bytes that are identical for equal values
 * and order as the values do. Keys, hash tables and sorts work on it, and so need know no types.
 * For a plain type it is the value itself. It does not depend on the type's modifiers.
 */
enum value_kind type_normal_kind(struct type type);
/* NULL stays NULL. The bytes lie in the value's or in `arena`. */
MUST_USE enum status type_normalize(struct type type, const struct value *value,
                                    struct arena *arena, struct value *normal, struct error *err);
