/* SELECT ... FOR UPDATE and FOR SHARE: what a PLAN_LOCK node does with each row of its input. */
#pragma once

#include "exec/execution.h"
#include "planner/plan.h"
#include "sql/expr/evaluate.h"

struct row_locker;

/* The other arguments live as long as `arena`, which frees the locker. */
MUST_USE enum status row_locker_create(struct arena *arena, const struct plan_node *node,
                                       const struct execution *execution, struct eval_env *env,
                                       struct row_locker **locker, struct error *err);

/*
 * Locks the table row that `row` came from, and gives `row` with that row's newest values, valid
 * until the next call. Gives NULL for a row that is gone, fails the recheck, or is skipped as
 * locked. Runs on the session's thread, in a transaction. Holds nothing of the store between calls.
 */
MUST_USE enum status row_locker_lock(struct row_locker *locker, const struct value *row,
                                     const struct value **locked, struct error *err);
