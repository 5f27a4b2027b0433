#include "planner/rewrite/rewriter.h"

#include "sql/functions/function.h"

/* Copies of copies would otherwise grow without bound through a stack of views. */
#define COPIED_WEIGHT_MAX 64

enum status rewriter_prepare(struct rewriter *r)
{
    while (r->notes.count < r->query->columns.count)
        PUSH(&r->notes, (struct column_note){0});
    return STATUS_OK;
}

enum status rewriter_unmark(struct rewriter *r)
{
    r->marking++;
    TRY(cancel_check(r->cancel, r->err));
    return rewriter_prepare(r);
}

void rewriter_mark_ids(struct rewriter *r, const id_list *ids, unsigned side)
{
    for (size_t i = 0; i < ids->count; i++) {
        r->notes.items[ids->items[i]].marking = r->marking;
        r->notes.items[ids->items[i]].side = (uint8_t)side;
    }
}

enum status rewriter_mark(struct rewriter *r, const struct relation *relation, unsigned side)
{
    r->scratch.count = 0;
    TRY(relation_columns(r->arena, relation, &r->scratch, r->err));
    rewriter_mark_ids(r, &r->scratch, side);
    return STATUS_OK;
}

enum status rewriter_mark_join(struct rewriter *r, const struct relation *join)
{
    TRY(rewriter_unmark(r));
    TRY(rewriter_mark(r, join->input, SIDE_LEFT));
    if (join->join.kind == JOIN_MARK)
        rewriter_mark_ids(r, &(id_list){&(uint32_t){join->join.mark_id}, 1}, SIDE_BOTH);
    return rewriter_mark(r, join->join.right, SIDE_RIGHT);
}

unsigned rewriter_sides(const struct rewriter *r, const struct expr *expr)
{
    if (expr == NULL || !(expr->traits & EXPR_HAS_COLUMN))
        return 0;
    if (expr->kind == EXPR_COLUMN) {
        bool marked =
            expr->index < r->notes.count && r->notes.items[expr->index].marking == r->marking;
        return marked ? r->notes.items[expr->index].side : 0;
    }
    unsigned sides = 0;
    for (uint32_t i = 0; i < expr->count && sides != SIDE_BOTH; i++)
        sides |= rewriter_sides(r, expr->args[i]);
    return sides;
}

/* Ends the visit, with no error set, at the first marked column. */
static enum status stop_at_marked(void *context, const struct expr **expr,
                                  struct error *err __attribute__((unused)))
{
    return rewriter_sides(context, *expr) != 0 ? STATUS_ERROR : STATUS_OK;
}

bool rewriter_reads_marked(struct rewriter *r, struct relation *relation, bool deep)
{
    return (deep ? relation_visit_tree : relation_visit)(relation, stop_at_marked, r, r->err) !=
           STATUS_OK;
}

static enum status replace_column(void *context, const struct expr *expr,
                                  const struct expr **replacement,
                                  struct error *err __attribute__((unused)))
{
    const struct rewriter *r = context;
    if (expr->kind == EXPR_COLUMN)
        *replacement = r->notes.items[expr->index].replacement;
    else if (!(expr->traits & EXPR_HAS_COLUMN))
        *replacement = expr;
    return STATUS_OK;
}

enum status rewriter_substitute(struct rewriter *r, const computed_list *columns,
                                const struct expr **exprs, size_t count)
{
    if (count == 0)
        return STATUS_OK;
    TRY(rewriter_prepare(r));
    for (size_t i = 0; i < columns->count; i++)
        r->notes.items[columns->items[i].id].replacement = columns->items[i].expr;
    for (size_t i = 0; i < count; i++) {
        const struct expr *replaced;
        TRY(expr_rewrite(r->arena, exprs[i], replace_column, r, &replaced, r->err));
        if (replaced == exprs[i] || expr_fold(r->arena, replaced, &exprs[i], r->err) == STATUS_OK)
            continue;
        /* An error in the data is for the rows that reach it, if any do. */
        if (strncmp(r->err->sqlstate, "22", 2) != 0)
            return STATUS_ERROR;
        exprs[i] = replaced;
    }
    for (size_t i = 0; i < columns->count; i++)
        r->notes.items[columns->items[i].id].replacement = NULL;
    return STATUS_OK;
}

bool rewriter_can_copy(const struct expr *expr)
{
    return expr == NULL || (!(expr->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY)) &&
                            expr->weight <= COPIED_WEIGHT_MAX);
}

enum status rewriter_conjoin(struct rewriter *r, const expr_list *conditions,
                             const struct expr **expr)
{
    return expr_junction(r->arena, EXPR_AND, conditions->items, conditions->count, expr, r->err);
}

enum status rewriter_filter(struct rewriter *r, const expr_list *conditions, struct relation **top)
{
    const struct expr *condition;
    TRY(rewriter_conjoin(r, conditions, &condition));
    return relation_stack_filter(r->arena, condition, top, r->err);
}

bool rewriter_is_strict(const struct rewriter *r, const struct expr *expr, unsigned side)
{
    uint32_t strict_args = 0;
    switch (expr->kind) {
    case EXPR_COLUMN:
        return rewriter_sides(r, expr) == side;
    case EXPR_CALL:
        strict_args = expr->function->flags & FUNCTION_TAKES_NULLS ? 0 : expr->count;
        break;
    case EXPR_COMPARE:
        strict_args = expr->compare < COMPARE_DISTINCT ? 2 : 0;
        break;
    case EXPR_CAST:
    case EXPR_NOT:
    case EXPR_IN:
        strict_args = 1;
        break;
    default:
        break;
    }
    for (uint32_t i = 0; i < strict_args; i++)
        if (rewriter_is_strict(r, expr->args[i], side))
            return true;
    return false;
}

bool rewriter_rejects_nulls(const struct rewriter *r, const struct expr *condition, unsigned side)
{
    if (condition->kind == EXPR_AND || condition->kind == EXPR_OR) {
        bool any = condition->kind == EXPR_AND;
        for (uint32_t i = 0; i < condition->count; i++)
            if (rewriter_rejects_nulls(r, condition->args[i], side) == any)
                return any;
        return !any;
    }
    if (condition->kind == EXPR_NOT && condition->args[0]->kind == EXPR_IS_NULL)
        return rewriter_is_strict(r, condition->args[0]->args[0], side);
    return rewriter_is_strict(r, condition->kind == EXPR_ANY ? condition->args[0] : condition,
                              side);
}
