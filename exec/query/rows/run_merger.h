/* Reads several sorted row stores as one. Of equal rows, those of an earlier store come first. */
#pragma once

#include "exec/query/row_store.h"
#include "exec/query/rows/row_sort.h"

struct run_merger;

/* The stores outlive `arena`, which frees the merger. */
MUST_USE enum status run_merger_create(struct arena *arena, struct row_store *const *runs,
                                       size_t run_count, struct ordering ordering,
                                       const enum value_kind *kinds, uint32_t width,
                                       struct run_merger **merger, struct error *err);
/* The first `width` columns, valid until the next call. No rows at the end. */
MUST_USE enum status run_merger_next(struct run_merger *merger, struct batch *batch,
                                     struct error *err);
