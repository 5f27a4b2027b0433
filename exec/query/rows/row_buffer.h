/*
 * Any number of rows in memory, column by column, with their own copy of all bytes.
 * One thread changes a buffer; while none does, many may read it.
 */
#pragma once

#include "base/vector.h"

/* Row numbers are 32 bits wide, and one value is kept to mean "no row". */
#define ROW_NONE UINT32_MAX

/* A batch that is put together row by row ends early once its bytes pass this. */
#define BATCH_BYTES_MAX ((size_t)1 << 20)

struct row_buffer {
    /* All rows, which may be more than VECTOR_SIZE: flat, or for decimals of one scale, packed. */
    struct vector *columns;
    uint32_t width;
    uint32_t count;
    uint32_t capacity;
    struct column_memory *memory;
    struct arena bytes;
};

/* Allocates nothing for rows yet. `arena` frees the buffer, which must not move. */
MUST_USE enum status row_buffer_init(struct row_buffer *buffer, const enum value_kind *kinds,
                                     uint32_t width, struct arena *arena, struct error *err);
/* Removes the rows, and keeps as much memory as one batch needs. */
void row_buffer_clear(struct row_buffer *buffer);
/* Removes the rows, and keeps nothing. */
void row_buffer_release(struct row_buffer *buffer);
static inline bool row_buffer_fills_batch(const struct row_buffer *buffer)
{
    return buffer->count >= VECTOR_SIZE ||
           buffer->bytes.size - buffer->bytes.room > BATCH_BYTES_MAX;
}

/* The bytes that the rows take. */
size_t row_buffer_size(const struct row_buffer *buffer);
/* Makes room, so that adding this many rows moves no column. */
MUST_USE enum status row_buffer_reserve(struct row_buffer *buffer, size_t extra, struct error *err);

MUST_USE enum status row_buffer_add(struct row_buffer *buffer, const struct value *row,
                                    struct error *err);
/* Adds one row of `columns`, which may be another buffer's. */
MUST_USE enum status row_buffer_add_from(struct row_buffer *buffer, const struct vector *columns,
                                         size_t row, struct error *err);
MUST_USE enum status row_buffer_add_batch(struct row_buffer *buffer, const struct batch *batch,
                                          struct error *err);

/* Points the first `width` columns of `batch` at up to VECTOR_SIZE rows from `first` on. */
void row_buffer_view(const struct row_buffer *buffer, uint32_t first, uint32_t width,
                     struct batch *batch);
/* Row i of the result, which lies in `out`, is row `rows[i]` of the column. */
struct vector row_buffer_gather(const struct row_buffer *buffer, uint32_t column,
                                const uint32_t *rows, uint32_t count, struct vector_buffer *out);

static inline void vectors_get_row(const struct vector *columns, uint32_t width, size_t row,
                                   struct value *values)
{
    for (uint32_t i = 0; i < width; i++)
        values[i] = vector_get(&columns[i], row);
}

/* 0, 1, 2 and so on. */
extern const uint16_t selection_all_rows[VECTOR_SIZE];
/* `count` of the selected rows, after the first `skipped`. */
struct selection selection_part(struct selection selection, uint32_t skipped, uint32_t count);
/* The selected rows at which a boolean vector is true, in `rows`. */
struct selection vector_where_true(const struct vector *vector, struct selection selection,
                                   uint16_t *rows);
/* NULL in every row. */
struct vector vector_of_nulls(enum value_kind kind);

/* Gives a zeroed buffer its memory on first use. */
MUST_USE static inline enum status vector_buffer_ensure(struct vector_buffer *buffer,
                                                        enum value_kind kind, struct arena *arena,
                                                        struct error *err)
{
    return buffer->nulls != NULL ? STATUS_OK : vector_buffer_init(buffer, kind, arena, err);
}
