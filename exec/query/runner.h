/*
 * Runs a plan, as often as wanted. A runner is kept with its prepared statement: for a point lookup
 * or a short ordered scan, a warm one neither allocates nor wakes a thread.
 */
#pragma once

#include "exec/execution.h"
#include "planner/plan.h"
#include "sql/expr/evaluate.h"

struct runner;

/* `plan` and `execution` outlive the runner. */
MUST_USE enum status runner_create(const struct plan *plan, const struct execution *execution,
                                   struct runner **runner, struct error *err);
/* Before a start: unless they are filtered or drained, rows come in the order they are read in. */
void runner_keep_order(struct runner *runner);
void runner_free(struct runner *runner);

/* Starts a run with the execution's view and parameters. Stop it whether or not this fails. */
MUST_USE enum status runner_start(struct runner *runner, struct error *err);
/* Lets go of the view and of the run's memory. Does nothing if no run is going. */
void runner_stop(struct runner *runner);

/* A run is read by rows or by batches, which may end in a drain. Results are valid until the next
 * call. */
/* NULL at the end. */
MUST_USE enum status runner_next_row(struct runner *runner, const struct value **row,
                                     struct error *err);
/* No rows at the end. */
MUST_USE enum status runner_next_batch(struct runner *runner, struct batch *batch,
                                       struct error *err);
/* All further rows, from up to `limit` threads with a `worker` number each if they have no order.
 */
typedef enum status batch_consumer(void *context, unsigned worker, const struct batch *batch,
                                   struct error *err);
MUST_USE enum status runner_drain(struct runner *runner, unsigned limit, batch_consumer *consume,
                                  void *context, struct error *err);

/* For the caller's own expressions during a run: has the parameters, and runs the subplans. */
struct eval_env *runner_env(struct runner *runner);
/* By node number, after runner_stop(), if the execution asked for them. */
const struct node_counters *runner_counters(const struct runner *runner);
/* The same for one of the threads of a drain. It lasts as long as `arena` and the run. */
MUST_USE enum status runner_worker_env(struct runner *runner, struct arena *arena,
                                       struct eval_env **env, struct error *err);
