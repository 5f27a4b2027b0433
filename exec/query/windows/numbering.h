/* row_number(), rank() and dense_rank(), which need only the rows' boundaries. */
#pragma once

#include "exec/query/windows/partition.h"

struct numbering {
    enum { NUMBER_ROWS, NUMBER_RANKS, NUMBER_DENSE_RANKS } kind;
    int64_t rows;   /* Of the partition so far. */
    int64_t number; /* The last row's. */
};

/* Starts a run. False if the function is none of those. */
bool numbering_start(struct numbering *numbering, const struct function *function);
/* Numbers the next rows. `flags` has the `enum row_boundary` of each. */
void numbering_advance(struct numbering *numbering, const uint8_t *flags, struct selection rows,
                       int64_t *numbers);
