#include "exec/query/rows/row_buffer.h"

#include <stdlib.h>

#include "exec/query/rows/memory.h"

#define SHARED_CODES_MAX 4096
#define CAPACITY_MIN 32
#define CAPACITY_KEPT (2 * VECTOR_SIZE)

/* A decimal column has room for flat elements even while it is packed, and widens in place. */
struct column_memory {
    void *data;
    uint8_t *nulls; /* Allocated at the first NULL. */
    bool has_scale;
    /* Rows that came with one code of a small dictionary share one copy of its bytes. */
    uint64_t dictionary;
    const char **copies; /* By code; NULL until one is made. */
};

static void empty_columns(struct row_buffer *buffer)
{
    buffer->count = 0;
    for (uint32_t i = 0; i < buffer->width; i++) {
        struct vector *column = &buffer->columns[i];
        column->form = column->kind == KIND_DECIMAL ? VECTOR_PACKED : VECTOR_FLAT;
        column->nulls = NULL;
        buffer->memory[i].has_scale = false;
        buffer->memory[i].dictionary = 0;
    }
}

static void release(void *object)
{
    struct row_buffer *buffer = object;
    for (uint32_t i = 0; i < buffer->width; i++) {
        free(buffer->memory[i].data);
        free(buffer->memory[i].nulls);
        free(buffer->memory[i].copies);
        buffer->memory[i] = (struct column_memory){0};
    }
    buffer->capacity = 0;
    arena_free(&buffer->bytes);
}

enum status row_buffer_init(struct row_buffer *buffer, const enum value_kind *kinds, uint32_t width,
                            struct arena *arena, struct error *err)
{
    *buffer = (struct row_buffer){0};
    TRY_NEW(buffer->columns, arena, width, err);
    TRY_NEW(buffer->memory, arena, width, err);
    buffer->width = width;
    for (uint32_t i = 0; i < width; i++)
        buffer->columns[i] = (struct vector){.kind = (uint8_t)kinds[i], .width = sizeof(int64_t)};
    empty_columns(buffer);
    return arena_defer(arena, release, buffer, err);
}

void row_buffer_clear(struct row_buffer *buffer)
{
    if (buffer->capacity > CAPACITY_KEPT)
        release(buffer);
    else if (buffer->bytes.size != 0)
        arena_reset(&buffer->bytes);
    empty_columns(buffer);
}

void row_buffer_release(struct row_buffer *buffer)
{
    release(buffer);
    empty_columns(buffer);
}

static size_t element_size(const struct vector *column)
{
    return column->form == VECTOR_PACKED ? sizeof(int64_t) : vector_element_size(column->kind);
}

size_t row_buffer_size(const struct row_buffer *buffer)
{
    size_t row_size = 0;
    for (uint32_t i = 0; i < buffer->width; i++)
        row_size += element_size(&buffer->columns[i]) + (buffer->columns[i].nulls != NULL);
    return row_size * buffer->count + buffer->bytes.size - buffer->bytes.room;
}

static enum status grow_column(struct vector *column, struct column_memory *memory, size_t capacity,
                               struct error *err)
{
    void *grown = memory_resize(memory->data, capacity, vector_element_size(column->kind));
    TRY_ALLOC(grown, err);
    column->data = memory->data = grown;
    if (memory->nulls != NULL) {
        TRY_ALLOC(grown = memory_resize(memory->nulls, capacity, 1), err);
        memory->nulls = grown;
        column->nulls = column->nulls != NULL ? grown : NULL;
    }
    return STATUS_OK;
}

enum status row_buffer_reserve(struct row_buffer *buffer, size_t extra, struct error *err)
{
    size_t needed = buffer->count + extra;
    if (LIKELY(needed <= buffer->capacity))
        return STATUS_OK;
    if (needed > INT32_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                         "cannot hold more than %d rows of one query step in memory", INT32_MAX);
    size_t capacity = MAX(buffer->capacity, CAPACITY_MIN);
    while (capacity < needed)
        capacity *= 2;
    for (uint32_t i = 0; i < buffer->width; i++)
        TRY(grow_column(&buffer->columns[i], &buffer->memory[i], capacity, err));
    buffer->capacity = (uint32_t)capacity;
    return STATUS_OK;
}

/* Gives the column its NULL marks. Those of the rows before `end` say "not NULL". */
static enum status start_nulls(struct row_buffer *buffer, uint32_t index, size_t end,
                               struct error *err)
{
    struct column_memory *memory = &buffer->memory[index];
    if (memory->nulls == NULL)
        TRY_ALLOC(memory->nulls = memory_resize(NULL, buffer->capacity, 1), err);
    buffer->columns[index].nulls = memset(memory->nulls, 0, end);
    return STATUS_OK;
}

static void widen_decimals(struct vector *column, void *data, size_t count)
{
    for (size_t row = count; row-- > 0;)
        ((struct decimal *)data)[row] = (struct decimal){((int64_t *)data)[row], column->scale};
    column->form = VECTOR_FLAT;
}

/* Whether the column can still pack a number of this scale. The first number sets the scale. */
static bool packs_scale(struct vector *column, struct column_memory *memory, int32_t scale)
{
    if (!memory->has_scale)
        column->scale = scale;
    memory->has_scale = true;
    return column->form == VECTOR_PACKED && scale == column->scale && scale >= 0;
}

static void set_decimal(struct vector *column, struct column_memory *memory, size_t row,
                        const struct value *value)
{
    if (column->form == VECTOR_PACKED) {
        int64_t units = value->null ? 0 : (int64_t)value->units;
        if (value->null || (packs_scale(column, memory, value->scale) && units == value->units)) {
            ((int64_t *)memory->data)[row] = units;
            return;
        }
        widen_decimals(column, memory->data, row);
    }
    ((struct decimal *)memory->data)[row] = value_as_decimal(value);
}

static inline enum status set_value(struct row_buffer *buffer, uint32_t index, size_t row,
                                    const struct value *value, struct error *err)
{
    struct vector *column = &buffer->columns[index];
    struct column_memory *memory = &buffer->memory[index];
    if (UNLIKELY(value->null) && column->nulls == NULL)
        TRY(start_nulls(buffer, index, row, err));
    if (column->nulls != NULL)
        memory->nulls[row] = value->null;
    if (column->kind == KIND_BYTES) {
        struct value kept = value->null ? value_bytes(SLICE("")) : *value;
        TRY(value_keep(&kept, KIND_BYTES, &buffer->bytes, err));
        ((struct slice *)memory->data)[row] = kept.bytes;
    } else if (column->kind == KIND_DECIMAL) {
        set_decimal(column, memory, row, value);
    } else {
        ((int64_t *)memory->data)[row] = value->integer;
    }
    return STATUS_OK;
}

enum status row_buffer_add(struct row_buffer *buffer, const struct value *row, struct error *err)
{
    TRY(row_buffer_reserve(buffer, 1, err));
    for (uint32_t i = 0; i < buffer->width; i++)
        TRY(set_value(buffer, i, buffer->count, &row[i], err));
    buffer->count++;
    return STATUS_OK;
}

enum status row_buffer_add_from(struct row_buffer *buffer, const struct vector *columns, size_t row,
                                struct error *err)
{
    TRY(row_buffer_reserve(buffer, 1, err));
    for (uint32_t i = 0; i < buffer->width; i++) {
        struct value value = vector_get(&columns[i], row);
        TRY(set_value(buffer, i, buffer->count, &value, err));
    }
    buffer->count++;
    return STATUS_OK;
}

/* Copies integers, packed decimals or the bits of reals. */
KERNEL static void copy_words(const struct vector *from, struct selection selection,
                              int64_t *restrict out)
{
    const uint64_t base = from->form == VECTOR_PACKED ? (uint64_t)from->base : 0;
#define COPY(width, type)                                                        \
    case width: {                                                                \
        const type *restrict data = from->data;                                  \
        FOR_EACH_SELECTED(selection, row, *out++ = (int64_t)(base + data[row])); \
        break;                                                                   \
    }
    switch (from->form == VECTOR_PACKED ? from->width : sizeof(int64_t)) {
        VECTOR_WIDTHS(COPY)
    }
#undef COPY
}

static enum status copy_bytes(const struct vector *from, struct selection selection,
                              struct slice *out, struct arena *arena, struct error *err)
{
    const struct vector source = *from;
    size_t total = 0;
    for (uint32_t i = 0; i < selection.count; i++) {
        struct value value = vector_get(&source, selection_row(selection, i));
        out[i] = value.null ? SLICE("") : value.bytes;
        total += out[i].size;
    }
    char *end = arena_alloc(arena, total);
    TRY_ALLOC(end, err);
    for (uint32_t i = 0; i < selection.count; i++) {
        char *start = end;
        end = slice_write(end, out[i]);
        out[i].data = start;
    }
    return STATUS_OK;
}

static enum status share_bytes(struct column_memory *memory, const struct vector *from,
                               struct selection selection, struct slice *out, struct arena *arena,
                               struct error *err)
{
    const struct vector source = *from;
    if (memory->copies == NULL)
        TRY_ALLOC(memory->copies = malloc(SHARED_CODES_MAX * sizeof *memory->copies), err);
    if (memory->dictionary != source.dictionary->id)
        memset(memory->copies, 0, source.dictionary->count * sizeof *memory->copies);
    memory->dictionary = source.dictionary->id;
    for (uint32_t i = 0; i < selection.count; i++) {
        const uint32_t row = selection_row(selection, i);
        const struct value value = vector_get(&source, row);
        out[i] = SLICE("");
        if (value.null)
            continue;
        const char **copy = &memory->copies[vector_unsigned(&source, row)];
        if (*copy == NULL)
            TRY_ALLOC(*copy = arena_copy(arena, value.bytes.data, value.bytes.size), err);
        out[i] = slice_make(*copy, value.bytes.size);
    }
    return STATUS_OK;
}

static bool worth_sharing(const struct column_memory *memory, const struct vector *from,
                          uint32_t rows)
{
    return from->form == VECTOR_DICTIONARY &&
           (from->dictionary->id == memory->dictionary ||
            from->dictionary->count <= MIN(16 * rows, SHARED_CODES_MAX));
}

static enum status copy_nulls(struct row_buffer *buffer, uint32_t index, const uint8_t *nulls,
                              struct selection selection, struct error *err)
{
    if (buffer->columns[index].nulls == NULL) {
        uint8_t any = 0;
        if (nulls != NULL)
            FOR_EACH_SELECTED(selection, row, any |= nulls[row]);
        if (!any)
            return STATUS_OK;
        TRY(start_nulls(buffer, index, buffer->count, err));
    }
    uint8_t *out = buffer->memory[index].nulls + buffer->count;
    if (nulls == NULL)
        memset(out, 0, selection.count);
    else
        FOR_EACH_SELECTED(selection, row, *out++ = nulls[row]);
    return STATUS_OK;
}

static bool copies_whole(struct vector *column, struct column_memory *memory,
                         const struct vector *from)
{
    if (from->kind == KIND_DECIMAL)
        return from->form == VECTOR_PACKED && packs_scale(column, memory, from->scale);
    return from->form != VECTOR_CONSTANT &&
           (from->kind == KIND_BYTES || from->form != VECTOR_DICTIONARY);
}

static enum status add_vector(struct row_buffer *buffer, uint32_t index, const struct vector *from,
                              struct selection selection, struct error *err)
{
    struct column_memory *memory = &buffer->memory[index];
    assert(from->kind == buffer->columns[index].kind);
    if (!copies_whole(&buffer->columns[index], memory, from)) {
        for (uint32_t i = 0; i < selection.count; i++) {
            struct value value = vector_get(from, selection_row(selection, i));
            TRY(set_value(buffer, index, buffer->count + i, &value, err));
        }
        return STATUS_OK;
    }
    TRY(copy_nulls(buffer, index, from->nulls, selection, err));
    if (from->kind == KIND_BYTES) {
        struct slice *out = (struct slice *)memory->data + buffer->count;
        return worth_sharing(memory, from, selection.count)
                   ? share_bytes(memory, from, selection, out, &buffer->bytes, err)
                   : copy_bytes(from, selection, out, &buffer->bytes, err);
    }
    copy_words(from, selection, (int64_t *)memory->data + buffer->count);
    return STATUS_OK;
}

enum status row_buffer_add_batch(struct row_buffer *buffer, const struct batch *batch,
                                 struct error *err)
{
    if (batch->selection.count == 0)
        return STATUS_OK;
    TRY(row_buffer_reserve(buffer, batch->selection.count, err));
    for (uint32_t i = 0; i < buffer->width; i++)
        TRY(add_vector(buffer, i, &batch->columns[i], batch->selection, err));
    buffer->count += batch->selection.count;
    return STATUS_OK;
}

void row_buffer_view(const struct row_buffer *buffer, uint32_t first, uint32_t width,
                     struct batch *batch)
{
    assert(first <= buffer->count && width <= buffer->width);
    batch->selection = (struct selection){NULL, MIN(buffer->count - first, VECTOR_SIZE)};
    for (uint32_t i = 0; i < width && first < buffer->count; i++)
        batch->columns[i] = vector_skip(&buffer->columns[i], first);
}

#define ROWS_4(n) (n), (n) + 1, (n) + 2, (n) + 3
#define ROWS_16(n) ROWS_4(n), ROWS_4((n) + 4), ROWS_4((n) + 8), ROWS_4((n) + 12)
#define ROWS_64(n) ROWS_16(n), ROWS_16((n) + 16), ROWS_16((n) + 32), ROWS_16((n) + 48)
#define ROWS_256(n) ROWS_64(n), ROWS_64((n) + 64), ROWS_64((n) + 128), ROWS_64((n) + 192)

const uint16_t selection_all_rows[] = {ROWS_256(0), ROWS_256(256), ROWS_256(512), ROWS_256(768)};
static_assert(VECTOR_SIZE == 4 * 256, "one for each row of a vector");

struct selection selection_part(struct selection selection, uint32_t skipped, uint32_t count)
{
    const uint16_t *rows = selection.rows != NULL ? selection.rows : selection_all_rows;
    assert(skipped + count <= selection.count);
    if (skipped == 0)
        return (struct selection){selection.rows, count};
    return (struct selection){rows + skipped, count};
}

struct selection vector_where_true(const struct vector *vector, struct selection selection,
                                   uint16_t *rows)
{
    const struct vector booleans = *vector;
    uint32_t count = 0;
    FOR_EACH_SELECTED(selection, row, {
        struct value value = vector_get(&booleans, row);
        rows[count] = (uint16_t)row;
        count += !value.null & (value.integer != 0);
    });
    return (struct selection){rows, count};
}

struct vector vector_of_nulls(enum value_kind kind)
{
    static const struct value null = {.null = true};
    return vector_constant(kind, &null);
}

struct vector row_buffer_gather(const struct row_buffer *buffer, uint32_t column,
                                const uint32_t *rows, uint32_t count, struct vector_buffer *out)
{
    struct vector gathered = buffer->columns[column];
#define GATHER(type)                               \
    case sizeof(type): {                           \
        const type *restrict from = gathered.data; \
        type *restrict to = out->data;             \
        for (size_t i = 0; i < count; i++)         \
            to[i] = from[rows[i]];                 \
        break;                                     \
    }
    switch (element_size(&gathered)) {
        GATHER(int64_t)
        GATHER(struct slice)
        GATHER(struct decimal)
    }
#undef GATHER
    gathered.data = out->data;
    if (gathered.nulls != NULL) {
        const uint8_t *nulls = gathered.nulls;
        for (size_t i = 0; i < count; i++)
            out->nulls[i] = nulls[rows[i]];
        gathered.nulls = out->nulls;
    }
    return gathered;
}
