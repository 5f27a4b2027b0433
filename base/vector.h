/*
 * Up to VECTOR_SIZE values of one column, in the form in which they were stored or computed.
 *
 * A vector is a view: it owns nothing, and its producer says how long it is valid. Hot loops look
 * at `form` and work on the encoded data; everything else calls vector_get() or vector_flatten().
 * The data of a row that is NULL or not selected is arbitrary: do not follow it as a pointer or
 * code, nor raise an error about it.
 */
#pragma once

#include "base/value.h"

#define VECTOR_SIZE 1024

enum vector_form {
    /* `data` is an array of int64_t, double, struct slice or struct decimal. */
    VECTOR_FLAT,
    /* As VECTOR_FLAT, but element 0 of `data` and of `nulls` stands for every row. */
    VECTOR_CONSTANT,
    /*
     * Integers, or decimals of one `scale`: `base` plus an unsigned element of `width` bytes,
     * modulo 2^64. With width 8 and base 0 this is a plain int64_t array, the decimals' fast form.
     */
    VECTOR_PACKED,
    /* Unsigned codes of `width` bytes, which are positions in `dictionary`. */
    VECTOR_DICTIONARY,
    /* Bytes: row i lies in `heap` between uint32_t elements i and i + 1 of `data`. */
    VECTOR_OFFSETS,
};

struct vector {
    uint8_t kind;  /* enum value_kind */
    uint8_t form;  /* enum vector_form */
    uint8_t width; /* 1, 2, 4 or 8. `data` is aligned to it. */
    int32_t scale;
    const void *data;
    const uint8_t *nulls; /* 1 for each NULL row and 0 for the others; NULL when there is none. */
    union {
        int64_t base;
        const struct dictionary *dictionary;
        const char *heap;
    };
};

/* Distinct values, none NULL, in ascending byte order. There may be more than VECTOR_SIZE. */
struct dictionary {
    uint64_t id; /* Not 0, and never reused in an open database: work per code can be kept. */
    uint32_t count;
    struct vector values; /* VECTOR_FLAT or VECTOR_OFFSETS. */
};

/* Positions in a vector, ascending. NULL `rows` means 0 to `count` - 1. */
struct selection {
    const uint16_t *rows;
    uint32_t count;
};

/* Rows on their way between operators: the selected positions of some vectors. */
struct batch {
    struct vector *columns;
    struct selection selection;
};

static inline uint32_t selection_row(struct selection selection, uint32_t i)
{
    return selection.rows != NULL ? selection.rows[i] : i;
}

/* Runs the statements for each selected `row`, in a loop of its own for the dense case. */
#define FOR_EACH_SELECTED(selection, row, ...)                   \
    do {                                                         \
        const uint16_t *rows_ = (selection).rows;                \
        const size_t count_ = (selection).count;                 \
        if (rows_ == NULL) {                                     \
            for (size_t row = 0; row < count_; row++) {          \
                __VA_ARGS__;                                     \
            }                                                    \
        } else {                                                 \
            for (size_t index_ = 0; index_ < count_; index_++) { \
                const size_t row = rows_[index_];                \
                __VA_ARGS__;                                     \
            }                                                    \
        }                                                        \
    } while (0)

/* The element types of packed values and codes, by width. */
#define VECTOR_WIDTHS(X) X(1, uint8_t) X(2, uint16_t) X(4, uint32_t) X(8, uint64_t)

/* The size of an element of a flat vector. */
static inline size_t vector_element_size(enum value_kind kind)
{
    return kind == KIND_DECIMAL ? sizeof(struct decimal)
           : kind == KIND_BYTES ? sizeof(struct slice)
                                : sizeof(int64_t);
}

/* The packed value, without its base, or the code. */
static inline uint64_t vector_unsigned(const struct vector *vector, size_t row)
{
    switch (vector->width) {
    case 1:
        return ((const uint8_t *)vector->data)[row];
    case 2:
        return ((const uint16_t *)vector->data)[row];
    case 4:
        return ((const uint32_t *)vector->data)[row];
    default:
        return ((const uint64_t *)vector->data)[row];
    }
}

static inline bool vector_is_null(const struct vector *vector, size_t row)
{
    return vector->nulls != NULL && vector->nulls[vector->form == VECTOR_CONSTANT ? 0 : row];
}

static inline struct value vector_get(const struct vector *vector, size_t row)
{
    if (vector_is_null(vector, row))
        return VALUE_NULL;
    if (vector->form == VECTOR_PACKED) {
        int64_t number = (int64_t)((uint64_t)vector->base + vector_unsigned(vector, row));
        return vector->kind == KIND_INTEGER
                   ? value_integer(number)
                   : value_decimal((struct decimal){number, vector->scale});
    }
    if (vector->form == VECTOR_DICTIONARY) {
        row = vector_unsigned(vector, row);
        vector = &vector->dictionary->values;
    }
    if (vector->form == VECTOR_OFFSETS) {
        const uint32_t *ends = (const uint32_t *)vector->data + row;
        return value_bytes(slice_make(vector->heap + ends[0], ends[1] - ends[0]));
    }
    if (vector->form == VECTOR_CONSTANT)
        row = 0;
    switch (vector->kind) {
    case KIND_INTEGER:
        return value_integer(((const int64_t *)vector->data)[row]);
    case KIND_REAL:
        return value_real(((const double *)vector->data)[row]);
    case KIND_BYTES:
        return value_bytes(((const struct slice *)vector->data)[row]);
    default:
        return value_decimal(((const struct decimal *)vector->data)[row]);
    }
}

/* `*value` in every row. The vector points into `*value`. */
struct vector vector_constant(enum value_kind kind, const struct value *value);
/* The same values, without the first `count`. */
struct vector vector_skip(const struct vector *vector, size_t count);

/* Room for the elements of one vector of a kind. It holds slices, not the bytes behind them. */
struct vector_buffer {
    enum value_kind kind;
    void *data;
    uint8_t *nulls;
};

MUST_USE enum status vector_buffer_init(struct vector_buffer *buffer, enum value_kind kind,
                                        struct arena *arena, struct error *err);

static inline void vector_buffer_set(struct vector_buffer *buffer, size_t row,
                                     const struct value *value)
{
    buffer->nulls[row] = value->null;
    uint64_t *element = (uint64_t *)buffer->data + row * (vector_element_size(buffer->kind) / 8);
    element[0] = value->words[0];
    if (buffer->kind == KIND_BYTES || buffer->kind == KIND_DECIMAL)
        element[1] = value->words[1];
    if (buffer->kind == KIND_DECIMAL)
        element[2] = value->last_word;
}

/* The buffer as a flat vector. Pass false when no row that will be read is NULL. */
static inline struct vector vector_of_buffer(const struct vector_buffer *buffer, bool has_nulls)
{
    return (struct vector){.kind = (uint8_t)buffer->kind,
                           .form = VECTOR_FLAT,
                           .data = buffer->data,
                           .nulls = has_nulls ? buffer->nulls : NULL};
}

/* `vector` as VECTOR_FLAT, valid at the selected rows. Uses `buffer` only if it must. */
struct vector vector_flatten(const struct vector *vector, struct selection selection,
                             struct vector_buffer *buffer);

/*
 * Row i of the result, which lies in `buffer`, is row `rows[i]` of `vector`; `rows` may repeat and
 * be in any order. Packed, dictionary and constant vectors keep their form.
 */
struct vector vector_gather(const struct vector *vector, const uint16_t *rows, uint32_t count,
                            struct vector_buffer *buffer);
