#include "sql/expr/expr.h"

#include "base/hash.h"
#include "base/limit.h"
#include "sql/expr/cast.h"
#include "sql/functions/function.h"

/* BETWEEN and its like use an operand twice, so that nesting them doubles the work each time. */
#define WEIGHT_MAX (UINT32_C(1) << 20)

static const struct {
    const char *spelling;
    enum compare_op negated;
    enum compare_op swapped;
} comparisons[] = {
    [COMPARE_EQ] = {"=", COMPARE_NE, COMPARE_EQ},
    [COMPARE_NE] = {"<>", COMPARE_EQ, COMPARE_NE},
    [COMPARE_LT] = {"<", COMPARE_GE, COMPARE_GT},
    [COMPARE_LE] = {"<=", COMPARE_GT, COMPARE_GE},
    [COMPARE_GT] = {">", COMPARE_LE, COMPARE_LT},
    [COMPARE_GE] = {">=", COMPARE_LT, COMPARE_LE},
    [COMPARE_DISTINCT] = {"IS DISTINCT FROM", COMPARE_NOT_DISTINCT, COMPARE_DISTINCT},
    [COMPARE_NOT_DISTINCT] = {"IS NOT DISTINCT FROM", COMPARE_DISTINCT, COMPARE_NOT_DISTINCT},
};

enum compare_op compare_negated(enum compare_op compare)
{
    return comparisons[compare].negated;
}

enum compare_op compare_swapped(enum compare_op compare)
{
    return comparisons[compare].swapped;
}

const char *compare_spelling(enum compare_op compare)
{
    return comparisons[compare].spelling;
}

static bool is_stable(const struct expr *call)
{
    for (uint32_t i = 0; i < call->count && (call->function->flags & FUNCTION_PRINTS); i++)
        if (cast_is_stable(call->args[i]->type, TYPE(TEXT)))
            return true;
    return call->function->flags & FUNCTION_STABLE;
}

static uint16_t own_traits(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_COLUMN:
        return EXPR_HAS_COLUMN;
    case EXPR_PARAMETER:
        return EXPR_HAS_PARAMETER;
    case EXPR_SUBQUERY:
        /* Only its maker knows whether the query inside is volatile. */
        return EXPR_HAS_SUBQUERY | (expr->traits & (EXPR_STABLE | EXPR_VOLATILE | EXPR_SERIAL));
    case EXPR_CAST:
        return cast_is_stable(expr->args[0]->type, expr->type) ? EXPR_STABLE : 0;
    case EXPR_CALL:
        return (is_stable(expr) ? EXPR_STABLE : 0) |
               (expr->function->flags & FUNCTION_VOLATILE ? EXPR_VOLATILE : 0) |
               (expr->function->flags & FUNCTION_SERIAL ? EXPR_SERIAL : 0);
    default:
        return 0;
    }
}

enum status expr_make(struct arena *arena, const struct expr *model, const struct expr **expr,
                      struct error *err)
{
    struct expr *made;
    TRY_ALLOC(made = arena_alloc(arena, sizeof *made + model->count * sizeof *model->args), err);
    const struct expr **args = (const struct expr **)(made + 1);
    uint64_t weight = model->count > 0;
    *made = *model;
    made->args = args;
    made->traits = own_traits(model);
    made->depth = 1;
    for (uint32_t i = 0; i < model->count; i++) {
        args[i] = model->args[i];
        made->traits |= args[i]->traits;
        made->depth = MAX(made->depth, args[i]->depth + 1);
        weight += args[i]->weight;
    }
    if (made->depth > LIMIT_NESTING)
        return error_at(err, model->position, SQLSTATE_TOO_COMPLEX,
                        "expression is nested deeper than the limit of %d levels", LIMIT_NESTING);
    if (weight > WEIGHT_MAX)
        return error_at(err, model->position, SQLSTATE_TOO_COMPLEX,
                        "expression has more than the limit of %u operations", WEIGHT_MAX);
    made->weight = (uint32_t)weight;
    *expr = made;
    return STATUS_OK;
}

enum status expr_constant(struct arena *arena, struct type type, struct value value,
                          const struct expr **expr, struct error *err)
{
    return expr_make(arena, &(struct expr){EXPR_CONSTANT, type, .constant = value}, expr, err);
}

enum status expr_column(struct arena *arena, struct type type, uint32_t index,
                        const struct expr **expr, struct error *err)
{
    return expr_make(arena, &(struct expr){EXPR_COLUMN, type, .index = index}, expr, err);
}

enum status expr_not(struct arena *arena, const struct expr *operand, const struct expr **expr,
                     struct error *err)
{
    struct expr model = {EXPR_NOT, TYPE(BOOLEAN), .position = operand->position, .count = 1,
                         .args = &operand};
    return expr_make(arena, &model, expr, err);
}

static enum status append_terms(struct arena *arena, enum expr_kind kind, const struct expr *expr,
                                expr_list *terms, struct error *err)
{
    if (expr == NULL)
        return STATUS_OK;
    if (expr->kind != kind)
        TRY_PUSH(arena, terms, err, expr);
    for (uint32_t i = 0; expr->kind == kind && i < expr->count; i++)
        TRY(append_terms(arena, kind, expr->args[i], terms, err));
    return STATUS_OK;
}

enum status expr_junction(struct arena *arena, enum expr_kind kind, const struct expr *const *terms,
                          size_t count, const struct expr **expr, struct error *err)
{
    expr_list flat = {0};
    for (size_t i = 0; i < count; i++)
        TRY(append_terms(arena, kind, terms[i], &flat, err));
    if (flat.count == 0 && kind == EXPR_OR)
        return expr_constant(arena, TYPE(BOOLEAN), value_integer(false), expr, err);
    if (flat.count <= 1) {
        *expr = flat.count == 1 ? flat.items[0] : NULL;
        return STATUS_OK;
    }
    struct expr model = {kind, TYPE(BOOLEAN), .position = flat.items[0]->position,
                         .count = (uint32_t)flat.count, .args = flat.items};
    return expr_make(arena, &model, expr, err);
}

enum status expr_conjuncts(struct arena *arena, const struct expr *expr, expr_list *terms,
                           struct error *err)
{
    return append_terms(arena, EXPR_AND, expr, terms, err);
}

/* What tells apart two nodes of one kind, other than constants. */
static uint64_t detail_of(const struct expr *expr)
{
    switch (expr->kind) {
    case EXPR_PARAMETER:
    case EXPR_COLUMN:
    case EXPR_SUBQUERY:
        return expr->index;
    case EXPR_CALL:
        return (uintptr_t)expr->function;
    case EXPR_COMPARE:
    case EXPR_ANY:
        return expr->compare;
    case EXPR_CAST:
        return expr->type.constrained && expr->cast == CAST_EXPLICIT;
    default:
        return 0;
    }
}

bool expr_equal(const struct expr *a, const struct expr *b)
{
    if (a == b || a == NULL || b == NULL)
        return a == b;
    if (a->kind != b->kind || a->count != b->count || a->weight != b->weight ||
        !type_equal(a->type, b->type) || detail_of(a) != detail_of(b))
        return false;
    if (a->kind == EXPR_CONSTANT)
        return value_identical(type_kind(a->type), &a->constant, &b->constant);
    for (uint32_t i = 0; i < a->count; i++)
        if (!expr_equal(a->args[i], b->args[i]))
            return false;
    return true;
}

uint64_t expr_hash(const struct expr *expr)
{
    uint64_t hash = hash_combine((uint64_t)expr->kind << 8 | expr->type.id, detail_of(expr));
    if (expr->kind == EXPR_CONSTANT && !expr->constant.null)
        return hash_combine(hash, type_kind(expr->type) == KIND_BYTES
                                      ? hash_bytes(expr->constant.bytes)
                                      : (uint64_t)expr->constant.integer);
    for (uint32_t i = 0; i < expr->count; i++)
        hash = hash_combine(hash, expr_hash(expr->args[i]));
    return hash;
}

void expr_visit_columns(const struct expr *expr, void (*visit)(void *context, uint32_t index),
                        void *context)
{
    if (expr == NULL || !(expr->traits & EXPR_HAS_COLUMN))
        return;
    if (expr->kind == EXPR_COLUMN)
        visit(context, expr->index);
    for (uint32_t i = 0; i < expr->count; i++)
        expr_visit_columns(expr->args[i], visit, context);
}

NO_INLINE static enum status remake(struct arena *arena, const struct expr *expr,
                                    const struct expr **args, const struct expr **result,
                                    struct error *err)
{
    struct expr model = *expr;
    model.args = args;
    return expr_make(arena, &model, result, err);
}

enum status expr_rewrite(struct arena *arena, const struct expr *expr, expr_rewriter *rewrite,
                         void *context, const struct expr **result, struct error *err)
{
    const struct expr *replacement = NULL;
    if (expr != NULL)
        TRY(rewrite(context, expr, &replacement, err));
    if (expr == NULL || replacement != NULL) {
        *result = replacement;
        return STATUS_OK;
    }
    const struct expr **args = NULL;
    for (uint32_t i = 0; i < expr->count; i++) {
        TRY(expr_rewrite(arena, expr->args[i], rewrite, context, &replacement, err));
        if (args == NULL && replacement != expr->args[i])
            TRY_ALLOC(args = arena_copy(arena, expr->args, expr->count * sizeof *args), err);
        if (args != NULL)
            args[i] = replacement;
    }
    *result = expr;
    return args != NULL ? remake(arena, expr, args, result, err) : STATUS_OK;
}
