/*
 * What is known of one column: a sample of its values, which serves as its histogram, and counts
 * over a larger sample. It is gathered when first needed, and again once a fifth of the table has
 * changed, so nobody has to run ANALYZE.
 */
#pragma once

#include "planner/planner.h"

struct column_sample {
    /* At most VECTOR_SIZE. The samples of a table's columns are of the same rows until it changes.
     */
    uint32_t count;
    struct vector values;
    double distinct;  /* In the whole table; at least 1. */
    double top_share; /* Of the rows, for the commonest value. */
    double null_share;
};

/* Reads a sample of a table of about `rows` rows into `arena`. */
MUST_USE enum status sample_gather(struct arena *arena, const struct plan_request *request,
                                   const struct table *table, uint32_t position, double rows,
                                   struct column_sample *sample, struct error *err);

/* The kept sample if it is fresh, and otherwise a new one. It is valid as long as `arena` is. */
MUST_USE enum status statistics_sample(struct arena *arena, const struct plan_request *request,
                                       const struct table *table, uint32_t position, double rows,
                                       const struct column_sample **sample, struct error *err);
