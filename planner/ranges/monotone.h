/*
 * Functions of a key field that keep its order, such as casts, date_trunc() and adding a constant.
 * None needs an inverse: a bound on the function's result is turned into a bound on the field by
 * bisection over the field's values, which are integers.
 */
#pragma once

#include "sql/expr/evaluate.h"

/* Looks through casts that leave the normal form as it is. */
const struct expr *monotone_strip(const struct expr *expr);

struct monotone {
    const struct expr *argument; /* What the function is applied to. */
    bool total;     /* It cannot fail, so its bounds leave nothing for a filter to decide. */
    bool injective; /* No two arguments give the same result. */
    bool zoned;     /* It keeps order only roughly where the clocks change. */
};

/* If `function->argument` never falls as one of its own arguments rises, steps down to that. */
bool monotone_descend(struct monotone *function);

/* The values of a field from `low` to `high`; none if `low` is above `high`. */
struct integer_interval {
    int128 low;
    int128 high;
};

/* A function of column 0, which has the type `field`, ready to be searched. */
struct monotone_search {
    struct evaluator *evaluator;
    struct type field;
    struct type result;
    bool zoned;
    const struct sql_context *context;
    struct arena *arena;
};

/* The field's values whose results may stand in `compare`, an order or equality, to `value`. */
MUST_USE enum status monotone_solve(const struct monotone_search *search, enum compare_op compare,
                                    const struct value *value, struct integer_interval *interval,
                                    struct error *err);
