/* Which keys a condition can match, worked out for given parameters. */
#pragma once

#include "planner/plan.h"
#include "planner/ranges/key_condition.h"
#include "planner/ranges/stretch.h"

struct key_filter {
    const struct key_condition *condition;
    expr_list sources; /* The conditions that it was made from, over the table's columns. */
    bool joined;       /* Read as one range, with whatever lies between its keys. */
    /* If it only sets leading fields to values that fix the salt: their operands. */
    const struct expr *const *equalities;
    uint32_t equality_count;
    uint64_t plain_parameters; /* Those that are parameters, and their own normal form. */
    const struct key_stretches *constant; /* If they were worked out once and for all. */
};

/* `terms` are the conditions on keys that `sources` give. The filter keeps both. */
MUST_USE enum status key_filter_create(struct arena *arena, const struct keyspace *keyspace,
                                       const struct key_condition *const *terms, expr_list sources,
                                       bool joined, struct key_filter **filter, struct error *err);

/* The filter's keys, which the caller must not change. A NULL `filter` has all. */
MUST_USE enum status key_filter_stretches(const struct key_filter *filter,
                                          struct key_evaluation *evaluation,
                                          struct key_stretches *stretches, struct error *err);

/*
 * Overwrites `key` with the salt and the fields that the filter's equalities set, or leaves it
 * empty if no key can have them. `arena` is scratch space.
 */
MUST_USE enum status key_filter_prefix(const struct key_filter *filter,
                                       const struct key_layout *layout, struct eval_env *env,
                                       struct arena *arena, struct buffer *key, struct error *err);

/*
 * For a vector scan: ascending, disjoint ranges, in `arena`, that hold the access's keys. The
 * planner leaves in the fragment's filter whatever they do not decide.
 */
MUST_USE enum status access_ranges(struct arena *arena, const struct access *access,
                                   struct eval_env *env, const struct key_range **ranges,
                                   size_t *count, struct error *err);
