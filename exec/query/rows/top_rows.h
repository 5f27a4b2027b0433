/*
 * One thread's candidates for the first rows of an order.
 *
 * Most rows are turned away by their first key alone: its rank is compared with the worst
 * that enough other rows are known to beat.
 */
#pragma once

#include "exec/query/rows/row_sort.h"
#include "exec/query/rows/sieve.h"

/* Shared by the threads. */
struct top_bound {
    uint32_t limit;
    struct ordering ordering;
    _Atomic int64_t worst_rank;
    struct sieve sieve; /* The same bound, for a first key that normalises to integers. */
};

struct top_rows {
    struct row_buffer *rows; /* One of `buffers`. */
    struct row_buffer buffers[2];
    bool trimmed;  /* Then row `limit` - 1 is one that a candidate must beat. */
    int64_t *heap; /* The best ranks so far, with the worst of them on top. */
    uint32_t heap_count;
    uint32_t heap_capacity;
    uint16_t *kept;
    struct arena *arena;
};

void top_bound_init(struct top_bound *bound, uint32_t limit, struct ordering ordering,
                    struct type first_key);

MUST_USE enum status top_rows_init(struct top_rows *top, const enum value_kind *kinds,
                                   uint32_t width, struct arena *arena, struct error *err);
void top_rows_clear(struct top_rows *top);
/* Narrows `selection` by the first key's values, which `normalizer` is for. */
MUST_USE enum status top_rows_screen(struct top_rows *top, struct top_bound *bound,
                                     struct normalizer *normalizer, const struct vector *values,
                                     struct selection *selection, struct error *err);
/* Takes screened rows, with their normalised keys. */
MUST_USE enum status top_rows_add(struct top_rows *top, const struct top_bound *bound,
                                  struct batch batch, struct error *err);
