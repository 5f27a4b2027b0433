/* Results through the Arrow C data interface. Each child can be moved and released on its own. */
#include <stdio.h>
#include <stdlib.h>

#include "api/handles.h"
#include "sql/types/calendar.h"
#include "sql/types/decimal.h"
#include "sql/types/interval.h"

/* A batch ends at this many bytes in a column, so that one more value still fits 32-bit offsets. */
#define COLUMN_BYTES_MAX ((size_t)256 << 20)
#define FORMAT_SIZE 24

enum { VALIDITY, VALUES, HEAP, BUFFER_COUNT };

struct layout {
    const char *format;
    size_t width; /* Of a value; 0 for bits, and for bytes with offsets. */
};

static bool is_decimal(struct type type)
{
    return type_is(type, TYPE_NUMERIC) && type.constrained && type.scale >= 0 &&
           type.length <= DECIMAL_DIGITS_MAX;
}

static struct layout layout_of(struct type type)
{
    static const struct layout layouts[TYPE_COUNT] = {
        [TYPE_BOOLEAN] = {"b", 0},      [TYPE_SMALLINT] = {"s", 2},
        [TYPE_INTEGER] = {"i", 4},      [TYPE_BIGINT] = {"l", 8},
        [TYPE_REAL] = {"f", 4},         [TYPE_DOUBLE] = {"g", 8},
        [TYPE_DATE] = {"tdD", 4},       [TYPE_TIME] = {"ttu", 8},
        [TYPE_TIMESTAMP] = {"tsu:", 8}, [TYPE_TIMESTAMPTZ] = {"tsu:UTC", 8},
        [TYPE_INTERVAL] = {"tin", 16},  [TYPE_BYTEA] = {"z", 0},
    };
    if (is_decimal(type))
        return (struct layout){"d", 16};
    return !type.array && layouts[type.id].format != NULL ? layouts[type.id]
                                                          : (struct layout){"u", 0};
}

static bool has_offsets(struct layout layout)
{
    return layout.format[0] == 'u' || layout.format[0] == 'z';
}

/* ---- The schema ---- */

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release != NULL)
            schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

static enum status describe_field(const char *name, struct type type, struct ArrowSchema *field,
                                  struct error *err)
{
    char *text;
    size_t name_size = strlen(name) + 1;
    TRY_ALLOC(text = malloc(FORMAT_SIZE + name_size), err);
    if (is_decimal(type))
        snprintf(text, FORMAT_SIZE, "d:%d,%d", type.length, type.scale);
    else
        snprintf(text, FORMAT_SIZE, "%s", layout_of(type).format);
    *field = (struct ArrowSchema){.format = text,
                                  .name = memcpy(text + FORMAT_SIZE, name, name_size),
                                  .flags = ARROW_FLAG_NULLABLE,
                                  .release = release_schema,
                                  .private_data = text};
    return STATUS_OK;
}

static enum status describe(const struct shape *shape, struct ArrowSchema *schema,
                            struct error *err)
{
    struct ArrowSchema **children;
    TRY_ALLOC(children = calloc(shape->count + 1, sizeof *children + sizeof **children), err);
    struct ArrowSchema *fields = (struct ArrowSchema *)(children + shape->count);
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "",
                                   .children = children,
                                   .release = release_schema,
                                   .private_data = children};
    for (uint32_t i = 0; i < shape->count; i++) {
        children[schema->n_children++] = &fields[i];
        if (describe_field(shape->names[i], shape->types[i], &fields[i], err) != STATUS_OK) {
            release_schema(schema);
            return STATUS_ERROR;
        }
    }
    return STATUS_OK;
}

int bennu_arrow_schema(bennu_stmt *stmt, struct ArrowSchema *schema)
{
    if (stmt == NULL || stmt->statement == NULL || schema == NULL)
        return api_misuse_closed(stmt);
    schema->release = NULL;
    return api_result(stmt->conn,
                      describe(statement_shape(stmt->statement), schema, &stmt->conn->err));
}

/* ---- Batches ---- */

struct builder {
    struct type type;
    struct layout layout;
    struct buffer buffers[BUFFER_COUNT];
    const void *pointers[BUFFER_COUNT];
};

static void release_column(struct ArrowArray *array)
{
    struct builder *column = array->private_data;
    for (int i = 0; i < BUFFER_COUNT; i++)
        buffer_free(&column->buffers[i]);
    free(column);
    array->release = NULL;
}

static void release_batch(struct ArrowArray *batch)
{
    for (int64_t i = 0; i < batch->n_children; i++)
        if (batch->children[i]->release != NULL)
            batch->children[i]->release(batch->children[i]);
    free(batch->private_data);
    batch->release = NULL;
}

static enum status start_batch(const struct shape *shape, struct ArrowArray *batch,
                               struct error *err)
{
    static const void *const no_validity[] = {NULL};
    struct ArrowArray **children;
    TRY_ALLOC(children = calloc(shape->count + 1, sizeof *children + sizeof **children), err);
    struct ArrowArray *arrays = (struct ArrowArray *)(children + shape->count);
    *batch = (struct ArrowArray){.n_buffers = 1,
                                 .buffers = (const void **)no_validity,
                                 .children = children,
                                 .release = release_batch,
                                 .private_data = children};
    for (uint32_t i = 0; i < shape->count; i++) {
        struct builder *column;
        TRY_ALLOC(column = calloc(1, sizeof *column), err);
        column->type = shape->types[i];
        column->layout = layout_of(column->type);
        arrays[i] = (struct ArrowArray){.n_buffers = has_offsets(column->layout) ? 3 : 2,
                                        .buffers = column->pointers,
                                        .release = release_column,
                                        .private_data = column};
        children[batch->n_children++] = &arrays[i];
        if (has_offsets(column->layout))
            buffer_append_fixed(&column->buffers[VALUES], 0, sizeof(int32_t));
    }
    return STATUS_OK;
}

static void append_bit(struct buffer *bits, int64_t position, bool set)
{
    if (position % 8 == 0)
        buffer_append_byte(bits, 0);
    if (!bits->failed)
        bits->data[position / 8] = (char)(bits->data[position / 8] | set << position % 8);
}

/* The value's bytes, little-endian. False if Arrow's type has no such value. */
static bool fixed_form(struct type type, const struct value *value, uint128 *bits)
{
    int64_t number = value->integer;
    *bits = (uint64_t)number;
    switch (type.id) {
    case TYPE_REAL: {
        float narrow = (float)value->real;
        *bits = load_u32(&narrow);
        return true;
    }
    case TYPE_NUMERIC:
        *bits = (uint128)value->units;
        return value->scale == type.scale;
    case TYPE_DATE:
        *bits = (uint64_t)(number + UNIX_EPOCH_DAYS);
        return date_in_range(number);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        *bits = (uint128)((int128)number + UNIX_EPOCH_MICROS);
        return timestamp_in_range(number) && *bits == (uint128)(int64_t)*bits;
    case TYPE_INTERVAL: {
        struct interval interval = value_as_interval(value);
        bool fits = !__builtin_mul_overflow(interval.micros, 1000, &number);
        *bits = (uint128)number << 64 | (uint64_t)(uint32_t)interval.days << 32 |
                (uint32_t)interval.months;
        return fits;
    }
    default:
        return true;
    }
}

static enum status append_value(struct ArrowArray *array, const struct value *value,
                                const struct sql_context *context, struct error *err)
{
    struct builder *column = array->private_data;
    struct buffer *buffers = column->buffers;
    append_bit(&buffers[VALIDITY], array->length, !value->null);
    if (has_offsets(column->layout)) {
        if (!value->null && column->layout.format[0] == 'z')
            buffer_append(&buffers[HEAP], value->bytes);
        else if (!value->null)
            type_format(&buffers[HEAP], column->type, value, context);
        buffer_append_fixed(&buffers[VALUES], buffers[HEAP].size, sizeof(int32_t));
    } else if (column->layout.width == 0) {
        append_bit(&buffers[VALUES], array->length, !value->null && value->integer != 0);
    } else {
        uint128 bits = 0;
        if (!value->null && !fixed_form(column->type, value, &bits)) {
            error_set(err, SQLSTATE_DATA_EXCEPTION,
                      "a value of type %s is not finite, or too large for Arrow",
                      type_name(column->type));
            return error_hint(err, "Cast the column to text.");
        }
        buffer_append(&buffers[VALUES], slice_make(&bits, column->layout.width));
    }
    array->length++;
    array->null_count += value->null;
    return STATUS_OK;
}

static enum status append_row(bennu_stmt *stmt, struct ArrowArray *batch, bool *full,
                              struct error *err)
{
    if (batch->release == NULL)
        TRY(start_batch(statement_shape(stmt->statement), batch, err));
    for (int64_t i = 0; i < batch->n_children; i++) {
        const struct builder *column = batch->children[i]->private_data;
        TRY(append_value(batch->children[i], &stmt->row[i], &stmt->statement->context, err));
        *full |= column->buffers[HEAP].size >= COLUMN_BYTES_MAX;
    }
    batch->length++;
    return STATUS_OK;
}

static enum status finish_batch(struct ArrowArray *batch, struct error *err)
{
    for (int64_t i = 0; i < batch->n_children; i++) {
        struct builder *column = batch->children[i]->private_data;
        for (int k = 0; k < batch->children[i]->n_buffers; k++) {
            TRY_ALLOC(buffer_reserve(&column->buffers[k], 0), err);
            TRY(buffer_check(&column->buffers[k], err));
            column->pointers[k] = column->buffers[k].data;
        }
    }
    return STATUS_OK;
}

int bennu_arrow_next(bennu_stmt *stmt, size_t max_rows, struct ArrowArray *batch)
{
    if (batch != NULL)
        *batch = (struct ArrowArray){0};
    if (stmt == NULL || stmt->statement == NULL)
        return api_misuse_closed(stmt);
    if (batch == NULL || max_rows == 0)
        return api_misuse(stmt->conn, "bennu_arrow_next: the batch is NULL or max_rows is 0");
    struct error *err = &stmt->conn->err;
    int result = stmt->arrow_ended ? BENNU_DONE : BENNU_ROW;
    bool full = false;
    while (result == BENNU_ROW && !full && (size_t)batch->length < max_rows) {
        result = bennu_step(stmt);
        if (result == BENNU_ROW && append_row(stmt, batch, &full, err) != STATUS_OK)
            result = api_result(stmt->conn, STATUS_ERROR);
    }
    bool has_rows = batch->release != NULL && (result == BENNU_ROW || result == BENNU_DONE);
    if (has_rows && finish_batch(batch, err) == STATUS_OK) {
        stmt->arrow_ended = result == BENNU_DONE;
        return BENNU_ROW;
    }
    if (batch->release != NULL)
        batch->release(batch);
    bennu_reset(stmt);
    return has_rows ? api_result(stmt->conn, STATUS_ERROR) : result;
}
