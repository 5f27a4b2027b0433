/*
 * Narrows the candidates of a join that has no keys, but inequalities such as a BETWEEN.
 *
 * The built rows are sorted by a value that the probing row limits from above, so that candidates
 * end somewhere. For a value that it limits from below, each place notes the highest so far, so
 * that they start somewhere. Only ranks are compared, and the join still tests its whole condition.
 */
#pragma once

#include "exec/query/joins/join_layout.h"

/* Shared by the threads. */
struct band {
    /* By `enum side`, with NULLs if there is no such term: the built value is at most the other. */
    const struct expr *upper[2];
    const struct expr *lower[2]; /* It is at least the other. */
    uint32_t *order; /* The built rows of the present pass; NULL if they stay as they are. */
    int64_t *tops;   /* In that order: the ranks for `upper`, and the highest so far for `lower`. */
    int64_t *reach;
    struct memory_account memory;
};

/* Finds the terms, if the join has any. */
MUST_USE enum status band_init(struct band *band, const struct join_layout *layout,
                               struct scope *scope, struct error *err);
void band_clear(struct band *band);

/* One thread's room for working out ranks. */
struct band_search;

MUST_USE enum status band_search_create(struct band *band, const struct join_layout *layout,
                                        struct scope *scope, struct band_search **search,
                                        struct error *err);
/* For each pass, before any probing. */
MUST_USE enum status band_build(struct band_search *search, const struct join_table *table,
                                struct error *err);
/* Sets, for each selected row, the places in the order from which and before which it may match. */
MUST_USE enum status band_find(struct band_search *search, const struct batch *batch,
                               uint32_t built_rows, uint32_t *starts, uint32_t *ends,
                               struct error *err);
