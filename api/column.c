/* Results, one row at a time. */
#include <stdlib.h>

#include "api/handles.h"
#include "exec/convert.h"
#include "sql/types/binary.h"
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

/* The column's value, or NULL if it is SQL's NULL or cannot be read. */
ALWAYS_INLINE const struct value *find_value(bennu_stmt *stmt, int i)
{
    if (LIKELY(stmt != NULL && stmt->row != NULL && has_column(stmt, i)))
        return stmt->row[i].null ? NULL : &stmt->row[i];
    if (stmt == NULL)
        return NULL;
    if (stmt->row == NULL)
        api_misuse(stmt->conn, "there is no current row to read");
    else
        api_misuse(stmt->conn, "there is no column %d: the row has %d, counted from 0", i,
                   bennu_column_count(stmt));
    fail_read(stmt);
    return NULL;
}

/* A zeroed value where find_value() has none, or the conversion fails. */
static struct value read_as(bennu_stmt *stmt, int i, struct type type)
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
    const struct value *value = find_value(stmt, i);
    if (value == NULL)
        return 0;
    struct type type = column_type(stmt, i);
    bool as_it_is = !type.array && type.id >= TYPE_BOOLEAN && type.id <= TYPE_BIGINT;
    return as_it_is ? value->integer : read_as(stmt, i, TYPE(BIGINT)).integer;
}

double bennu_column_double(bennu_stmt *stmt, int i)
{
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
    return read_as(stmt, i, TYPE(TIMESTAMP)).integer;
}

static enum status format_column(bennu_stmt *stmt, int i, bool binary, struct error *err)
{
    uint32_t count = (uint32_t)bennu_column_count(stmt);
    if (stmt->text_count < count) {
        struct column_text *texts;
        TRY_ALLOC(texts = realloc(stmt->texts, count * sizeof *texts), err);
        memset(texts + stmt->text_count, 0, (count - stmt->text_count) * sizeof *texts);
        stmt->texts = texts;
        stmt->text_count = count;
    }
    struct column_text *column = &stmt->texts[i];
    if (column->step == stmt->steps && column->binary == binary)
        return STATUS_OK;
    buffer_clear(&column->text);
    if (type_is_string(column_type(stmt, i)))
        buffer_append(&column->text, stmt->row[i].bytes);
    else
        (binary ? type_send : type_format)(&column->text, column_type(stmt, i), &stmt->row[i],
                                           &stmt->statement->context);
    buffer_text(&column->text);
    TRY(buffer_check(&column->text, err));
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
    if (!type_is_string(column_type(stmt, i)) && !type_is(column_type(stmt, i), TYPE_BYTEA))
        return bennu_column_text(stmt, i, size);
    return give_bytes(value->bytes.size > 0 ? value->bytes : SLICE(""), size);
}
