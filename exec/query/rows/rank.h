/*
 * A value's rank is a 64-bit number that never orders two values of one type wrongly, though
 * different values may share one. It turns most rows away before any real comparison.
 */
#pragma once

#include "exec/query/rows/normalizer.h"
#include "exec/query/rows/row_sort.h"

/* Sets the ranks by position in the selection. The lower a rank, the earlier its row. */
MUST_USE enum status rank_rows(const struct sort_column *key, struct normalizer *normalizer,
                               const struct vector *values, struct selection selection,
                               int64_t *ranks, struct error *err);

/* For a heap that has the highest rank on top. */
static inline void ranks_replace_worst(int64_t *heap, size_t count, int64_t rank)
{
    size_t at = 0;
    for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= rank)
            break;
        heap[at] = heap[child];
    }
    heap[at] = rank;
}
