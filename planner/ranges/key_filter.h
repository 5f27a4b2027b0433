/* Which keys a condition can match, worked out for given parameters. */
#pragma once

#include "planner/plan.h"
#include "sql/expr/evaluate.h"

/*
 * For a vector scan: ascending, disjoint ranges, in `arena`, that hold the access's keys. The
 * planner leaves in the fragment's filter whatever they do not decide.
 */
MUST_USE enum status access_ranges(struct arena *arena, const struct access *access,
                                   struct eval_env *env, const struct key_range **ranges,
                                   size_t *count, struct error *err);
