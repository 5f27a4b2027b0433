/*
 * Estimates of rows. Key ranges are counted in the store, which is always current. Other conditions
 * are run on column samples. Where neither works, as for unknown parameters, rules of thumb do.
 * Expressions name a table's columns by position.
 */
#pragma once

#include "planner/ranges/key_filter.h"
#include "planner/statistics/sample.h"

/* Below this many rows, a sample costs more than a better plan could save. */
#define SAMPLED_ROWS_MIN 200

struct space_size {
    uint32_t space;
    double rows;
};

struct estimator {
    const struct plan_request *request;
    struct eval_env env;
    uint32_t known_parameters;
    struct arena arena;
    struct buffer key;
    LIST(struct space_size) sizes;
};

struct estimator estimator_make(const struct plan_request *request, uint32_t parameter_count);
void estimator_free(struct estimator *estimator);

MUST_USE enum status estimate_space_rows(struct estimator *estimator,
                                         const struct keyspace *keyspace, double *rows,
                                         struct error *err);

struct key_estimate {
    bool known; /* Otherwise the rest is not set. */
    double rows;
    double seeks;
    double gets;
    double regions;
};

/* Whether the filter's operands can be evaluated now. */
bool estimator_knows(const struct estimator *estimator, const struct key_filter *keys);
/* What lies in the stretches of `keys`, which may be NULL for all. */
MUST_USE enum status estimate_keys(struct estimator *estimator, const struct keyspace *keyspace,
                                   const struct key_filter *keys, struct key_estimate *estimate,
                                   struct error *err);

/* Leaves `*sample` NULL unless `expr` is a declared column of a stored table. */
MUST_USE enum status estimate_sample(struct estimator *estimator, const struct table *table,
                                     const struct expr *expr, const struct column_sample **sample,
                                     struct error *err);

/* The work of testing a row, where comparing a number with a value is 1. */
double estimate_weight(const struct expr *expr);

/* The share of rows that meet all `conditions`. With a NULL `table` it reads no sample. */
MUST_USE enum status estimate_selectivity(struct estimator *estimator, const struct table *table,
                                          expr_list conditions, double *share, struct error *err);
