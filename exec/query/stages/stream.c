/* The stages that work on each row alone: filter, projection and row locks. */
#include "exec/query/stages/stages.h"
#include "exec/write/row_locker.h"
#include "sql/functions/function.h"

/* ---- Filter ---- */

struct filter {
    struct stage base;
    struct operand condition;
};

static enum status filter_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    do {
        TRY(stage_next_batch(stage->input, batch, err));
        if (batch->selection.count == 0)
            break;
        TRY(operand_filter(&((struct filter *)stage)->condition, stage->scope, batch, err));
    } while (batch->selection.count == 0);
    return STATUS_OK;
}

static enum status filter_next_row(struct stage *stage, const struct value **row, struct error *err)
{
    for (bool holds = false; !holds;) {
        TRY(stage_next_row(stage->input, row, err));
        if (*row == NULL)
            break;
        TRY(operand_holds(&((struct filter *)stage)->condition, stage->scope, *row, &holds, err));
    }
    return STATUS_OK;
}

static enum status filter_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                               struct error *err)
{
    TRY(stage_fork(stage->input, scope, copy, err));
    return filter_add(copy, ((struct filter *)stage)->condition.expr, err);
}

static enum status filter_take_sieve(struct stage *stage, uint32_t column,
                                     const struct sieve *sieve, struct error *err)
{
    return stage_offer_sieve(stage->input, column, sieve, err);
}

enum status filter_add(struct stage **stage, const struct expr *condition, struct error *err)
{
    static const struct stage_methods methods = {.next_batch = filter_next_batch,
                                                 .next_row = filter_next_row,
                                                 .shareable = stage_shares_input,
                                                 .fork = filter_fork,
                                                 .take_sieve = filter_take_sieve};
    struct filter *filter;
    TRY_NEW_STAGE(filter, &methods, (*stage)->scope, *stage, err);
    filter->condition.expr = condition;
    filter->base.filters = true;
    *stage = &filter->base;
    return STATUS_OK;
}

/* ---- Projection ---- */

#define LABOUR_WORTH_A_COPY 3
/* Each operation on batches has buffers of its own. Many cost more to make than a few rows save. */
#define FEW_OPERATIONS 6

struct project {
    struct stage base;
    expr_list exprs;
    const int32_t *guards;
    struct operand *operands;
    struct vector *columns;
    struct value *row;
    bool computes;
};

static NO_INLINE enum status compute_guarded(struct project *project, uint32_t i,
                                             struct batch input, struct error *err)
{
    uint16_t rows[VECTOR_SIZE];
    input.selection =
        vector_where_true(&project->columns[project->guards[i]], input.selection, rows);
    project->columns[i] = vector_of_nulls(type_kind(project->base.types[i]));
    if (input.selection.count == 0)
        return STATUS_OK;
    return operand_batch(&project->operands[i], project->base.scope, &input, &project->columns[i],
                         err);
}

static enum status project_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct project *project = (struct project *)stage;
    TRY(stage_next_batch(stage->input, batch, err));
    if (project->columns == NULL)
        TRY_NEW(project->columns, stage->scope->arena, stage->width, err);
    for (uint32_t i = 0; i < stage->width && batch->selection.count > 0; i++) {
        struct operand *operand = &project->operands[i];
        if (project->guards != NULL && project->guards[i] >= 0 &&
            operand->expr->kind != EXPR_COLUMN)
            TRY(compute_guarded(project, i, *batch, err));
        else
            TRY(operand_batch(operand, stage->scope, batch, &project->columns[i], err));
    }
    batch->columns = project->columns;
    return STATUS_OK;
}

static enum status project_next_row(struct stage *stage, const struct value **row,
                                    struct error *err)
{
    struct project *project = (struct project *)stage;
    TRY(stage_next_row(stage->input, row, err));
    if (*row == NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < stage->width; i++)
        TRY(operand_row(&project->operands[i], stage->scope, *row, &project->row[i], err));
    *row = project->row;
    return STATUS_OK;
}

static enum status project_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                struct error *err)
{
    struct project *project = (struct project *)stage;
    TRY(stage_fork(stage->input, scope, copy, err));
    return project_add_guarded(copy, project->exprs, project->guards, err);
}

static enum status project_take_sieve(struct stage *stage, uint32_t column,
                                      const struct sieve *sieve, struct error *err)
{
    const struct expr *expr = ((struct project *)stage)->exprs.items[column];
    return expr->kind == EXPR_COLUMN ? stage_offer_sieve(stage->input, expr->index, sieve, err)
                                     : STATUS_OK;
}

static enum status project_skip(struct stage *stage, uint64_t *count, struct error *err)
{
    const expr_list exprs = ((struct project *)stage)->exprs;
    for (size_t i = 0; i < exprs.count; i++)
        if (exprs.items[i]->traits & (EXPR_VOLATILE | EXPR_SERIAL | EXPR_HAS_SUBQUERY))
            return STATUS_OK;
    return stage_skip(stage->input, count, err);
}

static const struct stage_methods project_methods = {.next_batch = project_next_batch,
                                                     .next_row = project_next_row,
                                                     .shareable = stage_shares_input,
                                                     .fork = project_fork,
                                                     .take_sieve = project_take_sieve,
                                                     .skip = project_skip};

static bool is_container(struct type type)
{
    return type.array || type.id == TYPE_JSON || type.id == TYPE_JSONB;
}

/* Roughly, in calls that are made for each row and not in a loop over words. */
static size_t labour_of(const struct expr *expr)
{
    size_t labour = 0;
    if ((expr->kind == EXPR_CALL && expr->function->loop == NULL) ||
        (expr->kind == EXPR_CAST && type_kind(expr->type) == KIND_BYTES))
        labour = expr->count > 0 && (is_container(expr->type) || is_container(expr->args[0]->type))
                     ? LABOUR_WORTH_A_COPY + 1
                     : 1;
    for (uint32_t i = 0; i < expr->count && labour <= LABOUR_WORTH_A_COPY; i++)
        labour += labour_of(expr->args[i]);
    return labour;
}

enum status project_add_guarded(struct stage **stage, expr_list exprs, const int32_t *guards,
                                struct error *err)
{
    struct scope *scope = (*stage)->scope;
    struct project *project;
    struct type *types;
    TRY_NEW_STAGE(project, &project_methods, scope, *stage, err);
    TRY(types_of_exprs(scope->arena, exprs, &types, err));
    TRY(operands_create(scope, exprs.items, exprs.count, &project->operands, err));
    TRY_NEW(project->row, scope->arena, exprs.count, err);
    project->exprs = exprs;
    project->guards = guards;
    size_t labour = 0, operations = 0;
    for (size_t i = 0; i < exprs.count; i++) {
        operations += exprs.items[i]->weight;
        project->computes |= exprs.items[i]->kind != EXPR_COLUMN;
        labour += labour_of(exprs.items[i]);
    }
    project->base.computes_batches = operations > 0 && operations <= FEW_OPERATIONS;
    project->base.labours |=
        !project->base.is_stored && labour >= LABOUR_WORTH_A_COPY + exprs.count / 4;
    project->base.types = types;
    project->base.width = (uint32_t)exprs.count;
    project->base.by_row &= guards == NULL;
    *stage = &project->base;
    return STATUS_OK;
}

enum status project_add(struct stage **stage, expr_list exprs, struct error *err)
{
    bool same = exprs.count == (*stage)->width;
    for (size_t i = 0; i < exprs.count && same; i++)
        same = exprs.items[i]->kind == EXPR_COLUMN && exprs.items[i]->index == i;
    return same ? STATUS_OK : project_add_guarded(stage, exprs, NULL, err);
}

void projection_extend(struct projection *projection, const struct stage *stage)
{
    *projection = (struct projection){.arena = stage->scope->arena, .extended = stage};
}

enum status projection_append(struct projection *projection, const struct expr *expr, int32_t guard,
                              struct error *err)
{
    TRY_PUSH(projection->arena, &projection->exprs, err, expr);
    TRY_PUSH(projection->arena, &projection->guards, err, guard);
    projection->guarded |= guard >= 0;
    return STATUS_OK;
}

enum status projection_find(struct projection *projection, const struct expr *expr, int32_t guard,
                            uint32_t *column, struct error *err)
{
    if (expr->kind == EXPR_COLUMN) {
        *column = expr->index;
        return STATUS_OK;
    }
    for (uint32_t i = (uint32_t)projection->exprs.count; i < projection->extended->width; i++) {
        const struct expr *kept;
        TRY(expr_column(projection->arena, projection->extended->types[i], i, &kept, err));
        TRY(projection_append(projection, kept, -1, err));
    }
    *column = (uint32_t)projection->exprs.count;
    return projection_append(projection, expr, guard, err);
}

enum status projection_apply(const struct projection *projection, struct stage **stage,
                             struct error *err)
{
    if (projection->guarded)
        return project_add_guarded(stage, projection->exprs, projection->guards.items, err);
    if (projection->extended != NULL && projection->exprs.count == 0)
        return STATUS_OK;
    return project_add(stage, projection->exprs, err);
}

enum status project_make_lazy(struct stage *stage, struct error *err)
{
    if (stage->methods != &project_methods || !((struct project *)stage)->computes)
        return STATUS_OK;
    stage->by_row = true;
    return gather_add(&stage->input, err);
}

/* ---- Row locks ---- */

struct lock {
    struct stage base;
    struct row_locker *locker;
};

static enum status lock_next_row(struct stage *stage, const struct value **row, struct error *err)
{
    for (*row = NULL; *row == NULL;) {
        const struct value *found;
        TRY(stage_next_row(stage->input, &found, err));
        if (found == NULL)
            break;
        TRY(row_locker_lock(((struct lock *)stage)->locker, found, row, err));
    }
    return STATUS_OK;
}

enum status lock_add(struct stage **stage, const struct plan_node *node, struct error *err)
{
    static const struct stage_methods methods = {.next_row = lock_next_row};
    struct scope *scope = (*stage)->scope;
    struct lock *lock;
    TRY_NEW_STAGE(lock, &methods, scope, *stage, err);
    *stage = &lock->base;
    return row_locker_create(scope->arena, node, scope->run->execution, &scope->env, &lock->locker,
                             err);
}
