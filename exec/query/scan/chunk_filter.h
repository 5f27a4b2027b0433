/*
 * The front of a fragment: takes a scanner's chunks, and gives the rows that pass the filter, with
 * the columns that the projection reads. It needs nothing but the fragment and the scanner.
 *
 * A chunk is first judged by its bounds. Then each conjunct runs on the rows that are left, and a
 * column is read only when something needs it. Conjuncts that cannot fail go first, in the order
 * that has dropped the most rows for the least work.
 */
#pragma once

#include "exec/query/rows/sieve.h"
#include "exec/query/scan/pruning.h"
#include "exec/query/scope.h"

struct column_sieve {
    uint32_t column;
    const struct sieve *sieve;
};

/* Belongs to one thread. */
struct chunk_filter;

/* `types` are those of the access's columns. Lives in the scope's arena. */
MUST_USE enum status chunk_filter_create(struct scope *scope, const struct fragment *fragment,
                                         const struct type *types, struct chunk_filter **filter,
                                         struct error *err);
/*
 * Starts a run, for which `arena` and the sieves last. Without `prunes`, for a small scan, it does
 * not look at bounds. A filter with a `model`, one of the same fragment that has been started,
 * shares what that has worked out.
 */
MUST_USE enum status chunk_filter_start(struct chunk_filter *filter, struct arena *arena,
                                        const struct column_sieve *sieves, size_t sieve_count,
                                        bool prunes, const struct chunk_filter *model,
                                        struct error *err);
/* Filters the chunk that the scanner has just moved to. `batch` may be left without rows. */
MUST_USE enum status chunk_filter_apply(struct chunk_filter *filter, struct store_scanner *scanner,
                                        struct selection rows, struct batch *batch,
                                        struct error *err);
