/* Computes the constant parts of an expression, and simplifies around them. */
#include "sql/functions/function.h"
#include "sql/types/calendar.h"

/* Longer chains of equalities become lists, which are hashed, for this many operands at most. */
#define CHAIN_LENGTH_MAX 8
#define CHAIN_OPERANDS_MAX 8

static bool is_null(const struct expr *expr)
{
    return expr->kind == EXPR_CONSTANT && expr->constant.null;
}

static bool is_boolean(const struct expr *expr, bool truth)
{
    return expr->kind == EXPR_CONSTANT && !expr->constant.null && expr->constant.integer == truth;
}

static bool is_strict(const struct expr *expr)
{
    if (expr->kind == EXPR_CALL)
        return !(expr->function->flags & FUNCTION_TAKES_NULLS);
    return expr->kind == EXPR_COMPARE && expr->compare < COMPARE_DISTINCT;
}

/* A date that is cast to be compared with a timestamp can be compared as it is stored. */
static enum status compare_as_dates(struct arena *arena, const struct expr **result,
                                    struct error *err)
{
    const struct expr *expr = *result;
    const struct expr *cast = expr->args[0];
    const struct expr *bound = expr->args[1];
    if (cast->kind != EXPR_CAST || !type_equal(cast->type, TYPE(TIMESTAMP)) ||
        !type_is(cast->args[0]->type, TYPE_DATE) || bound->kind != EXPR_CONSTANT ||
        bound->constant.null || bound->constant.integer % MICROS_PER_DAY != 0)
        return STATUS_OK;
    const struct expr *args[] = {cast->args[0], NULL};
    struct expr model = *expr;
    model.args = args;
    TRY(expr_constant(arena, TYPE(DATE), value_integer(bound->constant.integer / MICROS_PER_DAY),
                      &args[1], err));
    return expr_make(arena, &model, result, err);
}

static enum status simplify_not(struct arena *arena, const struct expr **result, struct error *err)
{
    struct expr operand = *(*result)->args[0];
    if (operand.kind == EXPR_NOT)
        *result = operand.args[0];
    if (operand.kind != EXPR_COMPARE)
        return STATUS_OK;
    operand.compare = compare_negated(operand.compare);
    return expr_make(arena, &operand, result, err);
}

/* Simplifies a node whose arguments are folded. */
static enum status simplify(struct arena *arena, const struct expr **result, struct error *err)
{
    const struct expr *expr = *result;
    if (expr->kind == EXPR_CALL && expr->function->kind != FUNCTION_SCALAR)
        return STATUS_OK;
    bool constant = expr->traits == 0;
    for (uint32_t i = 0; i < expr->count; i++) {
        if (is_null(expr->args[i]) && is_strict(expr))
            return expr_constant(arena, expr->type, VALUE_NULL, result, err);
        constant &= expr->args[i]->kind == EXPR_CONSTANT;
    }
    if (constant) {
        struct value value;
        TRY(evaluate_once(arena, expr, &(struct eval_env){0}, NULL, &value, err));
        return expr_constant(arena, expr->type, value, result, err);
    }
    if (expr->kind == EXPR_NOT)
        return simplify_not(arena, result, err);
    return expr->kind == EXPR_COMPARE ? compare_as_dates(arena, result, err) : STATUS_OK;
}

/* The side of `term` that it compares by `compare` with a constant or parameter; or -1. */
static int chained_side(const struct expr *term, enum compare_op compare)
{
    if (term->kind != EXPR_COMPARE || term->compare != compare || (term->traits & EXPR_VOLATILE))
        return -1;
    bool fixed[] = {term->args[0]->kind <= EXPR_PARAMETER, term->args[1]->kind <= EXPR_PARAMETER};
    return fixed[0] == fixed[1] ? -1 : fixed[0];
}

static bool is_link(const struct expr *term, enum compare_op compare, const struct expr *operand)
{
    int side = chained_side(term, compare);
    return side >= 0 && expr_equal(term->args[side], operand);
}

/* Replaces the term at `first` and the later ones like it, if there are many, by one list. */
static enum status join_chain(struct arena *arena, enum compare_op compare,
                              const struct expr **terms, uint32_t first, uint32_t *count,
                              struct error *err)
{
    const struct expr *operand = terms[first]->args[chained_side(terms[first], compare)];
    expr_list items = {0};
    TRY_PUSH(arena, &items, err, operand);
    for (uint32_t i = first; i < *count; i++)
        if (is_link(terms[i], compare, operand))
            TRY_PUSH(arena, &items, err, terms[i]->args[!chained_side(terms[i], compare)]);
    if (items.count - 1 <= CHAIN_LENGTH_MAX)
        return STATUS_OK;
    uint32_t kept = first + 1;
    for (uint32_t i = kept; i < *count; i++)
        if (!is_link(terms[i], compare, operand))
            terms[kept++] = terms[i];
    *count = kept;
    struct expr list = {EXPR_IN, TYPE(BOOLEAN), .count = (uint32_t)items.count,
                        .args = items.items};
    TRY(expr_make(arena, &list, &terms[first], err));
    return compare == COMPARE_NE ? expr_not(arena, terms[first], &terms[first], err) : STATUS_OK;
}

/* x = 1 OR x = 2 ... is x IN (1, 2 ...), and x <> 1 AND x <> 2 ... its opposite. */
static enum status join_chains(struct arena *arena, enum expr_kind kind, const struct expr **terms,
                               uint32_t *count, struct error *err)
{
    enum compare_op compare = kind == EXPR_OR ? COMPARE_EQ : COMPARE_NE;
    for (uint32_t i = 0, tries = 0; i + CHAIN_LENGTH_MAX < *count && tries < CHAIN_OPERANDS_MAX;
         i++) {
        if (chained_side(terms[i], compare) >= 0) {
            TRY(join_chain(arena, compare, terms, i, count, err));
            tries++;
        }
    }
    return STATUS_OK;
}

/* Makes the node again from the `count` arguments that are left of it. */
NO_INLINE static enum status finish(struct arena *arena, const struct expr *expr,
                                    const struct expr **args, uint32_t count,
                                    const struct expr **result, struct error *err)
{
    bool junction = expr->kind == EXPR_AND || expr->kind == EXPR_OR;
    if (junction)
        TRY(join_chains(arena, expr->kind, args, &count, err));
    if (count == 0 && junction)
        return expr_constant(arena, expr->type, value_integer(expr->kind == EXPR_AND), result, err);
    if (count == 0 && expr->kind == EXPR_COALESCE)
        return expr_constant(arena, expr->type, VALUE_NULL, result, err);
    if (count == 1 && (junction || expr->kind == EXPR_COALESCE || expr->kind == EXPR_CASE)) {
        *result = args[0];
        return STATUS_OK;
    }
    struct expr model = *expr;
    model.args = args;
    model.count = count;
    if (count == expr->count && (count == 0 || memcmp(args, expr->args, count * sizeof *args) == 0))
        *result = expr;
    else if (junction)
        TRY(expr_junction(arena, expr->kind, args, count, result, err));
    else
        TRY(expr_make(arena, &model, result, err));
    return simplify(arena, result, err);
}

enum status expr_fold(struct arena *arena, const struct expr *expr, const struct expr **result,
                      struct error *err)
{
    if (expr == NULL || (expr->count == 0 && expr->kind != EXPR_CALL)) {
        *result = expr;
        return STATUS_OK;
    }
    const struct expr **args;
    uint32_t count = 0;
    TRY_ALLOC(args = arena_alloc(arena, expr->count * sizeof *args), err);
    /* What a constant makes unreachable is not folded, so that its errors are not raised. */
    for (uint32_t i = 0; i < expr->count; i++) {
        TRY(expr_fold(arena, expr->args[i], &args[count], err));
        const struct expr *arg = args[count++];
        if (arg->kind != EXPR_CONSTANT)
            continue;
        if (expr->kind == EXPR_AND || expr->kind == EXPR_OR) {
            if (is_boolean(arg, expr->kind == EXPR_OR))
                return finish(arena, expr, &args[count - 1], 1, result, err);
            count -= !is_null(arg);
        } else if (expr->kind == EXPR_COALESCE) {
            if (!is_null(arg))
                break;
            count--;
        } else if (expr->kind == EXPR_CASE && i % 2 == 0 && i + 1 < expr->count) {
            if (is_boolean(arg, true)) {
                TRY(expr_fold(arena, expr->args[i + 1], &args[count - 1], err));
                break;
            }
            count--;
            i++;
        }
    }
    return finish(arena, expr, args, count, result, err);
}
