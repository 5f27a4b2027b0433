/* The surroundings in which a plan's stages run: what all threads share, and what each has. */
#pragma once

#include "exec/query/row_store.h"
#include "planner/plan.h"
#include "sql/expr/evaluate.h"

/* One runner's, shared by its threads. */
struct run {
    const struct plan *plan;
    const struct execution *execution;
    unsigned worker_limit; /* Worker numbers are below it. */
    pthread_t session_thread;
    struct node_counters *counters; /* NULL unless they were asked for. */
    struct kept_query *subplans;    /* By number. */
    struct kept_query *ctes;
    _Atomic(struct rescan_hash *) hashes; /* A list (exec/query/scan/rescan.h). */
};

/* The rows that a recursion's last round added. */
struct work_table {
    uint32_t recursion;
    struct row_store *rows;
};

/*
 * Stages that run on one thread with one set of parameter values. A subquery, and the inner side
 * of a loop, have a scope of their own, so that running them again leaves the outer epoch alone.
 */
struct scope {
    struct eval_env env;
    struct run *run;
    struct arena *arena;
    const struct scope *parent;
    struct value *parameters; /* The thread's own copy, if the plan sets any itself. */
    struct crew *crew;        /* Set while the stages share their work with other threads. */
    unsigned worker;          /* In that crew. */
    const struct work_table *work;
    struct subquery_state **subqueries; /* By number, made on first use. */
};

/* A scope with its own parameters. `parent` may be NULL. */
MUST_USE enum status scope_init(struct scope *scope, struct run *run, const struct scope *parent,
                                struct arena *arena, struct error *err);
/* Takes the first `count` parameters from `values`, and starts a new epoch. */
void scope_load(struct scope *scope, const struct value *values, uint32_t count);

/* A scope on the thread of `parent`, whose parameters it shares. */
void scope_init_inner(struct scope *scope, const struct scope *parent);

/* Starts a new epoch of an inner scope, after the parameters have changed. */
static inline void scope_enter(struct scope *scope)
{
    scope->env.context = scope->parent->env.context;
    scope->env.parameters = scope->parent->env.parameters;
    scope->env.epoch++;
}

static inline enum status scope_check_cancel(const struct scope *scope, struct error *err)
{
    return cancel_check(scope->env.context->cancel, err);
}

/* An expression that gets an evaluator only if it needs one, and only when first used. */
struct operand {
    const struct expr *expr;
    struct evaluator *evaluator;
};

MUST_USE enum status operands_create(struct scope *scope, const struct expr *const *exprs,
                                     size_t count, struct operand **operands, struct error *err);

MUST_USE static inline enum status operand_prepare(struct operand *operand, struct scope *scope,
                                                   struct error *err)
{
    if (LIKELY(operand->evaluator != NULL))
        return STATUS_OK;
    struct evaluator *evaluator;
    TRY(evaluator_create(scope->arena, operand->expr, &scope->env, &evaluator, err));
    operand->evaluator = evaluator;
    return STATUS_OK;
}

/* These do what evaluate_row(), evaluate_batch() and evaluate_filter() do. */
MUST_USE static inline enum status operand_row(struct operand *operand, struct scope *scope,
                                               const struct value *row, struct value *result,
                                               struct error *err)
{
    const struct expr *expr = operand->expr;
    if (expr->kind == EXPR_COLUMN) {
        assert(row != NULL);
        *result = row[expr->index];
    } else if (expr->kind == EXPR_CONSTANT) {
        *result = expr->constant;
    } else if (expr->kind == EXPR_PARAMETER) {
        *result = scope->env.parameters[expr->index];
    } else {
        TRY(operand_prepare(operand, scope, err));
        return evaluate_row(operand->evaluator, row, result, err);
    }
    return STATUS_OK;
}

MUST_USE enum status operand_batch(struct operand *operand, struct scope *scope,
                                   const struct batch *batch, struct vector *result,
                                   struct error *err);
MUST_USE enum status operand_filter(struct operand *operand, struct scope *scope,
                                    struct batch *batch, struct error *err);

/* Whether a condition is true of a row. One whose `expr` is NULL always is. */
MUST_USE static inline enum status operand_holds(struct operand *condition, struct scope *scope,
                                                 const struct value *row, bool *holds,
                                                 struct error *err)
{
    struct value verdict = value_integer(true);
    if (condition->expr != NULL)
        TRY(operand_row(condition, scope, row, &verdict, err));
    *holds = !verdict.null && verdict.integer;
    return STATUS_OK;
}

/* Equal as GROUP BY sees it. */
static inline bool values_are_peers(struct type type, const struct value *a, const struct value *b)
{
    if (a->null || b->null)
        return a->null == b->null;
    return type_kind(type) == KIND_INTEGER ? a->integer == b->integer
                                           : type_compare(type, a, b) == 0;
}

MUST_USE enum status types_of_exprs(struct arena *arena, expr_list exprs, struct type **types,
                                    struct error *err);
MUST_USE enum status kinds_of_types(struct arena *arena, const struct type *types, uint32_t count,
                                    enum value_kind **kinds, struct error *err);
/* The columns that the expressions read of a row `width` wide, ascending. */
MUST_USE enum status columns_of_exprs(struct arena *arena, const struct expr *const *exprs,
                                      size_t count, uint32_t width, id_list *columns,
                                      struct error *err);
/* Has `arena` free `scratch`, another arena. */
MUST_USE enum status arena_adopt(struct arena *arena, struct arena *scratch, struct error *err);
