/*
 * Runs expressions, on one row or on a batch. Both ways use the same function bodies and give the
 * same answers. Only selected rows are evaluated, so CASE, AND and OR guard errors.
 *
 * An evaluator belongs to one thread and lives in an arena. It takes its vector buffers from there
 * on first use, so one that only sees single rows is small and cheap to make.
 */
#pragma once

#include "base/vector.h"
#include "sql/expr/expr.h"

/* Shared by one thread's evaluators. */
struct eval_env {
    const struct sql_context *context;
    const struct value *parameters;
    /* Changes whenever the parameters or the context do; work kept from them is then redone. */
    uint64_t epoch;
    /* Gives an EXPR_SUBQUERY's value for its evaluated arguments, with any bytes in `arena`. */
    enum status (*run_subquery)(struct eval_env *env, const struct expr *expr,
                                const struct value *args, struct arena *arena, struct value *result,
                                struct error *err);
    /*
     * Optional: the same for the selected rows of a boolean subquery's arguments. It sets their
     * `truths` and `nulls`, or leaves `*done` false to have them run one by one.
     */
    enum status (*test_subquery)(struct eval_env *env, const struct expr *expr,
                                 const struct batch *args, uint8_t *truths, uint8_t *nulls,
                                 bool *done, struct error *err);
};

struct evaluator;

/* `env` and `expr` live as long as `arena`, which frees the evaluator. */
MUST_USE enum status evaluator_create(struct arena *arena, const struct expr *expr,
                                      struct eval_env *env, struct evaluator **evaluator,
                                      struct error *err);

/* Each result is valid until the evaluator's next call, and while its input is. */
MUST_USE enum status evaluate_row(struct evaluator *evaluator, const struct value *row,
                                  struct value *result, struct error *err);
/* The result is valid at the selected rows. Reads only the columns that the expression names. */
MUST_USE enum status evaluate_batch(struct evaluator *evaluator, const struct batch *batch,
                                    struct vector *result, struct error *err);
/* The selected rows for which the condition is true. `passed` may be `&batch->selection`. */
MUST_USE enum status evaluate_filter(struct evaluator *evaluator, const struct batch *batch,
                                     struct selection *passed, struct error *err);

/* Evaluates once, and leaves the result's bytes in `arena`. `row` may be NULL if none is read. */
MUST_USE enum status evaluate_once(struct arena *arena, const struct expr *expr,
                                   struct eval_env *env, const struct value *row,
                                   struct value *result, struct error *err);

/* Converts one value as EXPR_CAST does. The result's bytes lie in the value's or in `arena`. */
MUST_USE enum status evaluate_cast(struct type from, struct type to, enum cast_context cast,
                                   const struct sql_context *context, struct arena *arena,
                                   struct value *value, struct error *err);

/* After an evaluation that was only a trial has failed: passes on the machine's own faults. */
MUST_USE static inline enum status evaluation_forgive(const struct error *err)
{
    bool limit = strncmp(err->sqlstate, "54", 2) == 0;
    return (err->sqlstate[0] == '5' && !limit) || err->sqlstate[0] == 'X' ? STATUS_ERROR
                                                                          : STATUS_OK;
}
