/* Subqueries in expressions, and WITH queries. Those that read no outer column run once a run. */
#pragma once

#include "exec/query/scope.h"

/* Sets up `run->subplans` and `run->ctes`, which `arena` frees. */
MUST_USE enum status subquery_set_up(struct run *run, struct arena *arena, struct error *err);
/* Drops what a run has computed. */
void subquery_forget(struct run *run);

/* The `run_subquery` of a scope's environment. */
MUST_USE enum status subquery_run(struct eval_env *env, const struct expr *expr,
                                  const struct value *args, struct arena *arena,
                                  struct value *result, struct error *err);
/* Computes now all that is computed once a run. One that fails is left to fail when it is needed.
 */
void subquery_compute_kept(struct eval_env *env);
/* Its `test_subquery`, which answers for an IN whose rows are hashed. */
MUST_USE enum status subquery_test(struct eval_env *env, const struct expr *expr,
                                   const struct batch *args, uint8_t *truths, uint8_t *nulls,
                                   bool *done, struct error *err);
/* The rows of a WITH query, until subquery_forget(). Safe from any thread. */
MUST_USE enum status subquery_common_rows(struct run *run, uint32_t cte, struct row_store **rows,
                                          struct error *err);
/* The error for a second row of a scalar subquery, which may have become a JOIN_SINGLE. */
COLD enum status subquery_second_row(struct error *err);
