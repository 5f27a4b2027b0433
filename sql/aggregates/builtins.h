/* The built-in aggregates, by the file that has each. table.c gives them their names and types. */
#pragma once

#include "sql/aggregates/partial.h"

/* sums.c */
extern const struct aggregate aggregate_count, aggregate_narrow_sum, aggregate_exact_sum,
    aggregate_exact_avg, aggregate_real_sum, aggregate_real_avg, aggregate_interval_sum,
    aggregate_interval_avg;

/* extremes.c */
extern const struct aggregate aggregate_min, aggregate_max, aggregate_any_value, aggregate_bit_and,
    aggregate_bit_or, aggregate_bit_xor;

/* statistics.c */
#define SPREAD_STATISTICS(X) X(stddev_pop) X(stddev_samp) X(var_pop) X(var_samp)
#define PAIR_STATISTICS(X) \
    X(corr)                \
    X(covar_pop)           \
    X(covar_samp)          \
    X(regr_avgx)           \
    X(regr_avgy) X(regr_intercept) X(regr_r2) X(regr_slope) X(regr_sxx) X(regr_sxy) X(regr_syy)
#define DECLARE_REAL(name) extern const struct aggregate aggregate_##name;
#define DECLARE_EXACT(name) extern const struct aggregate aggregate_exact_##name;
SPREAD_STATISTICS(DECLARE_REAL)
SPREAD_STATISTICS(DECLARE_EXACT)
PAIR_STATISTICS(DECLARE_REAL)
#undef DECLARE_REAL
#undef DECLARE_EXACT

/* collections.c */
extern const struct aggregate aggregate_string_agg, aggregate_array_agg, aggregate_json_agg,
    aggregate_percentile_cont, aggregate_percentile_disc, aggregate_mode;

/* sketch.c */
extern const struct aggregate aggregate_approx_count_distinct;
