/*
 * The rows that a window stage works on: whole partitions in a row store, in order. A column of
 * flags tells where each partition, and each group of peers, begins.
 */
#pragma once

#include "exec/query/row_store.h"
#include "sql/aggregates/window.h"

enum row_boundary { BOUNDARY_NONE, BOUNDARY_PEERS, BOUNDARY_PARTITION };

struct partition {
    struct row_store *rows;
    uint32_t flag_column;
    uint64_t first; /* The present partition's first row in the store. Positions count from it. */
    struct window_row row;
};

MUST_USE static inline enum status partition_get(const struct partition *partition,
                                                 struct row_store_reader *reader, uint64_t position,
                                                 uint32_t column, struct value *value,
                                                 struct error *err)
{
    return row_store_get(reader, partition->first + position, column, value, err);
}

/* The first position after `position` with a boundary of at least this kind, or the rows' end. */
MUST_USE enum status partition_find_boundary(const struct partition *partition,
                                             struct row_store_reader *reader, uint64_t position,
                                             enum row_boundary boundary, uint64_t *found,
                                             struct error *err);
