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
/* Before any row is added: about so many will be; 0 if that is not known. */
void sorter_expect(struct sorter *sorter, uint64_t rows);
/* Each thread passes its own `worker` number. */
MUST_USE enum status sorter_add(struct sorter *sorter, unsigned worker, const struct batch *batch,
                                struct error *err);
MUST_USE enum status sorter_finish(struct sorter *sorter, struct error *err);
/* Valid until the next call. No rows at the end. */
MUST_USE enum status sorter_next(struct sorter *sorter, struct batch *batch, struct error *err);

/* The sorted rows that one thread has claimed. Zeroed at first. */
struct sort_share {
    uint32_t position;
    uint32_t end;
    struct vector *output;
    struct vector_buffer *gathered;
};

/* How many rows threads can still share: none if they went to disk. */
uint64_t sorter_unclaimed(const struct sorter *sorter);
/*
 * In place of sorter_next(), for each of several threads: gives rows in order, and all of those
 * that are equal in the first `key_count` keys to one thread. The share's memory is in `arena`.
 */
MUST_USE enum status sorter_next_shared(struct sorter *sorter, uint32_t key_count,
                                        struct sort_share *share, struct arena *arena,
                                        struct batch *batch, struct error *err);

/* Drops the rows. The sorter can then begin again. */
void sorter_end(struct sorter *sorter);
