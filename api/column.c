/* Results, one row at a time. */
#include <stdlib.h>

#include "api/handles.h"
#include "exec/convert.h"
#include "sql/types/binary.h"
#include "sql/types/calendar.h"
#include "sql/types/decimal.h"

int bennu_column_count(const bennu_stmt *stmt)
{
    return stmt != NULL && stmt->statement != NULL ? (int)statement_shape(stmt->statement)->count
                                                   : 0;
}

static bool has_column(const bennu_stmt *stmt, int i)
{
    return i >= 0 && i < bennu_column_count(stmt);
}

static struct type column_type(const bennu_stmt *stmt, int i)
{
    return statement_shape(stmt->statement)->types[i];
}

const char *bennu_column_name(const bennu_stmt *stmt, int i)
{
    return has_column(stmt, i) ? statement_shape(stmt->statement)->names[i] : NULL;
}

int bennu_column_type(const bennu_stmt *stmt, int i)
{
    return has_column(stmt, i) ? (int)type_oid(column_type(stmt, i)) : 0;
}

int bennu_column_modifier(const bennu_stmt *stmt, int i)
{
    return has_column(stmt, i) ? type_modifier(column_type(stmt, i)) : -1;
}

const char *bennu_column_type_name(bennu_stmt *stmt, int i)
{
    if (!has_column(stmt, i))
        return NULL;
    buffer_clear(&stmt->label);
    type_append_name(&stmt->label, column_type(stmt, i));
    return buffer_text(&stmt->label);
}

/* After the connection's error has been set. */
COLD static void fail_read(bennu_stmt *stmt)
{
    stmt->conn->failed = true;
    stmt->read_failed = stmt->row != NULL;
}

COLD static void refuse_read(bennu_stmt *stmt, int i)
{
    if (stmt == NULL)
        return;
    if (stmt->row == NULL)
        api_misuse(stmt->conn, "there is no current row to read");
    else
        api_misuse(stmt->conn, "there is no column %d: the row has %d, counted from 0", i,
                   bennu_column_count(stmt));
    fail_read(stmt);
}

ALWAYS_INLINE bool can_read(const bennu_stmt *stmt, int i)
{
    return LIKELY(stmt != NULL && stmt->row != NULL && (uint32_t)i < stmt->width);
}

/* Whether the column has a value whose type is one of those from `first` to `last`. */
ALWAYS_INLINE bool holds(const bennu_stmt *stmt, int i, enum type_id first, enum type_id last)
{
    return can_read(stmt, i) && !stmt->row[i].null && !stmt->types[i].array &&
           stmt->types[i].id >= first && stmt->types[i].id <= last;
}

/* The column's value, or NULL if it is SQL's NULL or cannot be read. */
ALWAYS_INLINE const struct value *find_value(bennu_stmt *stmt, int i)
{
    if (can_read(stmt, i))
        return stmt->row[i].null ? NULL : &stmt->row[i];
    refuse_read(stmt, i);
    return NULL;
}

/* A zeroed value where find_value() has none, or the conversion fails. */
static NO_INLINE struct value read_as(bennu_stmt *stmt, int i, struct type type)
{
    const struct value *found = find_value(stmt, i);
    struct value value = found != NULL ? *found : (struct value){.units = 0};
    if (found == NULL ||
        convert_result(&value, column_type(stmt, i), type, &stmt->statement->context,
                       &stmt->scratch, &stmt->conn->err) == STATUS_OK)
        return value;
    fail_read(stmt);
    return (struct value){.units = 0};
}

int bennu_column_is_null(bennu_stmt *stmt, int i)
{
    return find_value(stmt, i) == NULL;
}

int bennu_column_bool(bennu_stmt *stmt, int i)
{
    return (int)read_as(stmt, i, TYPE(BOOLEAN)).integer;
}

int64_t bennu_column_int64(bennu_stmt *stmt, int i)
{
    if (holds(stmt, i, TYPE_BOOLEAN, TYPE_BIGINT))
        return stmt->row[i].integer;
    return read_as(stmt, i, TYPE(BIGINT)).integer;
}

double bennu_column_double(bennu_stmt *stmt, int i)
{
    if (holds(stmt, i, TYPE_DOUBLE, TYPE_DOUBLE))
        return stmt->row[i].real;
    return read_as(stmt, i, TYPE(DOUBLE)).real;
}

int64_t bennu_column_decimal(bennu_stmt *stmt, int i, int scale)
{
    struct value value = read_as(stmt, i, TYPE(NUMERIC));
    struct decimal decimal = value_as_decimal(&value);
    if (decimal.units == 0 && decimal_is_finite(decimal))
        return 0;
    struct error *err = &stmt->conn->err;
    bool fits = decimal_is_finite(decimal) && scale >= 0 && scale <= DECIMAL_DIGITS_MAX &&
                (decimal.scale == scale ||
                 decimal_rescale(decimal, scale, ROUND_NEAREST, &decimal, err) == STATUS_OK) &&
                decimal.scale == scale && decimal.units == (int64_t)decimal.units;
    if (fits)
        return (int64_t)decimal.units;
    error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE, "column %d does not fit 64 bits at scale %d", i,
              scale);
    fail_read(stmt);
    return 0;
}

int32_t bennu_column_date(bennu_stmt *stmt, int i)
{
    return (int32_t)read_as(stmt, i, TYPE(DATE)).integer;
}

int64_t bennu_column_timestamp(bennu_stmt *stmt, int i)
{
    int64_t micros;
    if (holds(stmt, i, TYPE_TIMESTAMP, TYPE_TIMESTAMPTZ) &&
        timestamp_in_range(stmt->row[i].integer) &&
        !__builtin_add_overflow(stmt->row[i].integer, UNIX_EPOCH_MICROS, &micros))
        return micros;
    return read_as(stmt, i, TYPE(TIMESTAMP)).integer;
}

static NO_INLINE enum status add_texts(bennu_stmt *stmt, struct error *err)
{
    struct column_text *texts;
    TRY_ALLOC(texts = realloc(stmt->texts, stmt->width * sizeof *texts), err);
    memset(texts + stmt->text_count, 0, (stmt->width - stmt->text_count) * sizeof *texts);
    stmt->texts = texts;
    stmt->text_count = stmt->width;
    return STATUS_OK;
}

ALWAYS_INLINE enum status format_column(bennu_stmt *stmt, int i, bool binary, struct error *err)
{
    if (UNLIKELY(stmt->text_count < stmt->width))
        TRY(add_texts(stmt, err));
    struct column_text *column = &stmt->texts[i];
    if (column->step == stmt->steps && column->binary == binary)
        return STATUS_OK;
    buffer_clear(&column->text);
    if (type_is_string(stmt->types[i]))
        buffer_append(&column->text, stmt->row[i].bytes);
    else
        (binary ? type_send : type_format)(&column->text, stmt->types[i], &stmt->row[i],
                                           &stmt->statement->context);
    TRY(buffer_check(&column->text, err));
    char *end;
    TRY_ALLOC(end = buffer_reserve(&column->text, 0), err);
    *end = '\0';
    column->step = stmt->steps;
    column->binary = binary;
    return STATUS_OK;
}

static const char *give_bytes(struct slice bytes, size_t *size)
{
    if (size != NULL)
        *size = bytes.size;
    return bytes.data;
}

static const char *read_formatted(bennu_stmt *stmt, int i, bool binary, size_t *size)
{
    if (find_value(stmt, i) == NULL)
        return give_bytes((struct slice){0}, size);
    if (format_column(stmt, i, binary, &stmt->conn->err) == STATUS_OK)
        return give_bytes(buffer_slice(&stmt->texts[i].text), size);
    fail_read(stmt);
    return give_bytes((struct slice){0}, size);
}

const char *bennu_column_text(bennu_stmt *stmt, int i, size_t *size)
{
    return read_formatted(stmt, i, false, size);
}

const void *bennu_column_binary(bennu_stmt *stmt, int i, size_t *size)
{
    return read_formatted(stmt, i, true, size);
}

const void *bennu_column_blob(bennu_stmt *stmt, int i, size_t *size)
{
    const struct value *value = find_value(stmt, i);
    if (value == NULL)
        return give_bytes((struct slice){0}, size);
    if (!type_is_string(stmt->types[i]) && !type_is(stmt->types[i], TYPE_BYTEA))
        return bennu_column_text(stmt, i, size);
    return give_bytes(value->bytes.size > 0 ? value->bytes : SLICE(""), size);
}
