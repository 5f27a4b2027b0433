/* Sorts the rows of a buffer by columns of normalised keys. */
#pragma once

#include "base/clock.h"
#include "base/pool.h"
#include "exec/query/rows/row_buffer.h"

struct sort_column {
    uint32_t column;
    bool descending;
    bool nulls_first;
};

struct ordering {
    const struct sort_column *keys;
    uint32_t count;
};

/* Compares a row of the vectors `a` with one of `b`. */
int ordering_compare(struct ordering ordering, const struct vector *a, size_t a_row,
                     const struct vector *b, size_t b_row);

/* The first eight bytes, padded with zeros, as a number that orders as they do. */
static inline uint64_t bytes_prefix(struct slice bytes)
{
    uint64_t word = 0;
    if (LIKELY(bytes.size >= sizeof word))
        word = load_u64(bytes.data);
    else
        slice_write((char *)&word, bytes);
    return __builtin_bswap64(word);
}

/* What sorting takes for each row, beside the rows. */
#define ROW_SORT_OVERHEAD 24

/* Gives the rows' numbers in order, to be freed with free(). Equal rows keep their order. */
MUST_USE enum status row_sort(const struct row_buffer *rows, struct ordering ordering,
                              struct pool *pool, const struct cancel *cancel, uint32_t **order,
                              struct error *err);
