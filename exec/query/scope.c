#include "exec/query/scope.h"

#include <stdlib.h>

#include "exec/query/subquery.h"

enum status scope_init(struct scope *scope, struct run *run, const struct scope *parent,
                       struct arena *arena, struct error *err)
{
    *scope = (struct scope){.env = {.context = run->execution->context,
                                    .run_subquery = subquery_run,
                                    .test_subquery = subquery_test},
                            .run = run,
                            .arena = arena,
                            .parent = parent};
    if (run->plan->parameter_count > run->plan->user_parameter_count)
        TRY_NEW(scope->parameters, arena, run->plan->parameter_count, err);
    return STATUS_OK;
}

void scope_load(struct scope *scope, const struct value *values, uint32_t count)
{
    for (uint32_t i = 0; scope->parameters != NULL && i < count; i++)
        scope->parameters[i] = values[i];
    scope->env.parameters = scope->parameters != NULL ? scope->parameters : values;
    scope->env.context = scope->run->execution->context;
    scope->env.epoch++;
}

void scope_init_inner(struct scope *scope, const struct scope *parent)
{
    *scope = (struct scope){.env = parent->env,
                            .run = parent->run,
                            .arena = parent->arena,
                            .parent = parent,
                            .parameters = parent->parameters,
                            .worker = parent->worker};
}

enum status operands_create(struct scope *scope, const struct expr *const *exprs, size_t count,
                            struct operand **operands, struct error *err)
{
    TRY_NEW(*operands, scope->arena, count, err);
    for (size_t i = 0; i < count; i++)
        (*operands)[i].expr = exprs[i];
    return STATUS_OK;
}

enum status operand_batch(struct operand *operand, struct scope *scope, const struct batch *batch,
                          struct vector *result, struct error *err)
{
    const struct expr *expr = operand->expr;
    if (expr->kind == EXPR_COLUMN) {
        *result = batch->columns[expr->index];
    } else if (expr->kind == EXPR_CONSTANT) {
        *result = vector_constant(type_kind(expr->type), &expr->constant);
    } else {
        TRY(operand_prepare(operand, scope, err));
        return evaluate_batch(operand->evaluator, batch, result, err);
    }
    return STATUS_OK;
}

enum status operand_filter(struct operand *operand, struct scope *scope, struct batch *batch,
                           struct error *err)
{
    TRY(operand_prepare(operand, scope, err));
    return evaluate_filter(operand->evaluator, batch, &batch->selection, err);
}

enum status types_of_exprs(struct arena *arena, expr_list exprs, struct type **types,
                           struct error *err)
{
    TRY_NEW(*types, arena, exprs.count, err);
    for (size_t i = 0; i < exprs.count; i++)
        (*types)[i] = exprs.items[i]->type;
    return STATUS_OK;
}

enum status kinds_of_types(struct arena *arena, const struct type *types, uint32_t count,
                           enum value_kind **kinds, struct error *err)
{
    TRY_NEW(*kinds, arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        (*kinds)[i] = type_kind(types[i]);
    return STATUS_OK;
}

static void mark_column(void *marks, uint32_t index)
{
    ((bool *)marks)[index] = true;
}

enum status columns_of_exprs(struct arena *arena, const struct expr *const *exprs, size_t count,
                             uint32_t width, id_list *columns, struct error *err)
{
    bool marks[LIMIT_COLUMNS], *read = marks;
    if (width > LIMIT_COLUMNS)
        TRY_NEW(read, arena, width, err);
    memset(read, 0, width);
    for (size_t i = 0; i < count; i++)
        expr_visit_columns(exprs[i], mark_column, read);
    *columns = (id_list){0};
    for (uint32_t i = 0; i < width; i++) {
        if (read[i])
            TRY_PUSH(arena, columns, err, i);
    }
    return STATUS_OK;
}

static void free_arena(void *arena)
{
    arena_free(arena);
}

enum status arena_adopt(struct arena *arena, struct arena *scratch, struct error *err)
{
    return arena_defer(arena, free_arena, scratch, err);
}
