/*
 * Sorts rows that come from several threads: in memory, as a top-N, or past the budget by merging
 * sorted runs from disk. With one thread, equal rows keep their order.
 */
#pragma once

#include "exec/query/rows/resources.h"
#include "exec/query/rows/row_sort.h"
#include "exec/query/rows/sieve.h"

#define SORTER_ALL_ROWS UINT64_MAX

struct sorter;

/*
 * Rows come with columns of `types`, which `ordering` names, and leave with the first `width`.
 * The arguments live as long as `arena`, which frees the sorter.
 */
MUST_USE enum status sorter_create(struct arena *arena, const struct type *types, uint32_t width,
                                   struct ordering ordering, unsigned worker_limit,
                                   struct sorter **sorter, struct error *err);
/* Only the first `limit` rows, which is not 0, will be read. */
void sorter_begin(struct sorter *sorter, const struct resources *resources, uint64_t limit);
/* After sorter_begin(): a sieve for the first key that tightens as rows are added; or NULL. */
const struct sieve *sorter_sieve(const struct sorter *sorter);
/* Each thread passes its own `worker` number. */
MUST_USE enum status sorter_add(struct sorter *sorter, unsigned worker, const struct batch *batch,
                                struct error *err);
MUST_USE enum status sorter_finish(struct sorter *sorter, struct error *err);
/* Valid until the next call. No rows at the end. */
MUST_USE enum status sorter_next(struct sorter *sorter, struct batch *batch, struct error *err);
/* Drops the rows. The sorter can then begin again. */
void sorter_end(struct sorter *sorter);
