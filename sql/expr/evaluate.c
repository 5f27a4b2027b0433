/* Builds evaluators, and runs them on single rows. */
#include "sql/expr/cast.h"
#include "sql/expr/node.h"
#include "sql/types/array.h"

#define ROW_FUNCTION(name)                                                  \
    static enum status name(struct evaluator *evaluator, struct node *node, \
                            const struct value *row, struct value *result, struct error *err)

static enum status run_arguments(struct evaluator *evaluator, struct node *node,
                                 const struct value *row, struct error *err)
{
    for (uint32_t i = 0; i < node->expr->count; i++)
        TRY(node_row(evaluator, &node->args[i], row, &node->site->args[i], err));
    return STATUS_OK;
}

ROW_FUNCTION(run_call)
{
    TRY(run_arguments(evaluator, node, row, err));
    return node_call(evaluator, node, result, err);
}

ROW_FUNCTION(run_subquery)
{
    TRY(run_arguments(evaluator, node, row, err));
    return evaluator->env->run_subquery(evaluator->env, node->expr, node->site->args,
                                        &evaluator->scratch, result, err);
}

ROW_FUNCTION(run_cast)
{
    const struct expr *expr = node->expr;
    TRY(node_row(evaluator, node->args, row, result, err));
    return cast_value(expr->args[0]->type, expr->type, expr->cast, evaluator->env->context,
                      &evaluator->scratch, result, err);
}

ROW_FUNCTION(run_junction)
{
    bool decisive = node->kind == EXPR_OR;
    bool null = false;
    for (uint32_t i = 0; i < node->expr->count; i++) {
        TRY(node_row(evaluator, &node->args[i], row, result, err));
        if (!result->null && result->integer == decisive)
            return STATUS_OK;
        null |= result->null;
    }
    *result = null ? VALUE_NULL : value_integer(!decisive);
    return STATUS_OK;
}

ROW_FUNCTION(run_not)
{
    TRY(node_row(evaluator, node->args, row, result, err));
    result->integer = !result->null && !result->integer;
    return STATUS_OK;
}

ROW_FUNCTION(run_is_null)
{
    TRY(node_row(evaluator, node->args, row, result, err));
    *result = value_integer(result->null);
    return STATUS_OK;
}

ROW_FUNCTION(run_compare)
{
    struct value right;
    TRY(node_row(evaluator, &node->args[0], row, result, err));
    TRY(node_row(evaluator, &node->args[1], row, &right, err));
    *result = compare_values(node->expr->compare, node->expr->args[0]->type, result, &right);
    return STATUS_OK;
}

ROW_FUNCTION(run_compare_integer_leaves)
{
    const struct value *left = node_leaf(evaluator, &node->args[0], row);
    const struct value *right = node_leaf(evaluator, &node->args[1], row);
    (void)err;
    bool null = left->null || right->null;
    value_write(result,
                !null && compare_holds(node->expr->compare, COMPARE(left->integer, right->integer)),
                0, 0, null);
    return STATUS_OK;
}

ROW_FUNCTION(run_set)
{
    TRY(node_row(evaluator, node->args, row, result, err));
    return value_set_probe(evaluator, node, result, err);
}

/* ORs the comparison with one more item into `result`. True once that is true. */
NO_INLINE static bool compare_item(const struct expr *expr, const struct value *operand,
                                   const struct value *item, struct value *result)
{
    struct value own = compare_values(expr->kind == EXPR_IN ? COMPARE_EQ : expr->compare,
                                      expr->args[0]->type, operand, item);
    if (own.null || own.integer)
        *result = own;
    return own.integer;
}

ROW_FUNCTION(run_in)
{
    struct value operand;
    struct value item;
    if (node->set != NULL && node->expr->count > SHORT_LIST_MAX + 1)
        return run_set(evaluator, node, row, result, err);
    TRY(node_row(evaluator, node->args, row, &operand, err));
    *result = value_integer(false);
    for (uint32_t i = 1; i < node->expr->count; i++) {
        TRY(node_row(evaluator, &node->args[i], row, &item, err));
        if (compare_item(node->expr, &operand, &item, result))
            break;
    }
    return STATUS_OK;
}

NO_INLINE static void compare_elements(const struct expr *expr, const struct value *operand,
                                       struct value *array_and_result)
{
    struct slice array = array_and_result->bytes;
    *array_and_result = value_integer(false);
    for (uint32_t i = 0; i < array_count(array); i++) {
        struct value item = array_get(array, type_kind(expr->args[0]->type), i);
        if (compare_item(expr, operand, &item, array_and_result))
            break;
    }
}

ROW_FUNCTION(run_any)
{
    struct value operand;
    TRY(node_row(evaluator, &node->args[0], row, &operand, err));
    TRY(node_row(evaluator, &node->args[1], row, result, err));
    if (!result->null)
        compare_elements(node->expr, &operand, result);
    return STATUS_OK;
}

ROW_FUNCTION(run_case)
{
    uint32_t i = 0;
    for (; i + 1 < node->expr->count; i += 2) {
        TRY(node_row(evaluator, &node->args[i], row, result, err));
        if (!result->null && result->integer)
            return node_row(evaluator, &node->args[i + 1], row, result, err);
    }
    return node_row(evaluator, &node->args[i], row, result, err);
}

ROW_FUNCTION(run_coalesce)
{
    result->null = true;
    for (uint32_t i = 0; i < node->expr->count && result->null; i++)
        TRY(node_row(evaluator, &node->args[i], row, result, err));
    return STATUS_OK;
}

static void free_arena(void *arena)
{
    arena_free(arena);
}

enum status evaluator_own_arena(struct evaluator *evaluator, struct arena *inner, struct error *err)
{
    return arena_defer(evaluator->arena, free_arena, inner, err);
}

static enum status need_scratch(struct evaluator *evaluator, struct error *err)
{
    if (evaluator->uses_scratch)
        return STATUS_OK;
    evaluator->uses_scratch = true;
    return evaluator_own_arena(evaluator, &evaluator->scratch, err);
}

static enum status add_site(struct evaluator *evaluator, struct node *node, struct error *err)
{
    size_t size = sizeof *node->site + node->expr->count * sizeof(struct value);
    TRY_ALLOC(node->site = arena_alloc(evaluator->arena, size), err);
    node->site->call =
        (struct call){node->expr, .arena = &evaluator->scratch, .lasting = evaluator->arena};
    return need_scratch(evaluator, err);
}

static enum status add_set(struct evaluator *evaluator, struct node *node, struct error *err)
{
    if (node->kind == EXPR_ANY && node->expr->compare != COMPARE_EQ)
        return STATUS_OK;
    for (uint32_t i = 1; i < node->expr->count; i++)
        if (node->args[i].column != NO_COLUMN)
            return STATUS_OK;
    TRY(value_set_create(evaluator, node, err));
    if (node->kind == EXPR_ANY)
        node->run = run_set;
    return need_scratch(evaluator, err);
}

/* Completes a node whose arguments are built. */
NO_INLINE static enum status equip(struct evaluator *evaluator, struct node *node,
                                   struct error *err)
{
    static row_function *const functions[] = {
        [EXPR_CALL] = run_call,         [EXPR_CAST] = run_cast,
        [EXPR_AND] = run_junction,      [EXPR_OR] = run_junction,
        [EXPR_NOT] = run_not,           [EXPR_IS_NULL] = run_is_null,
        [EXPR_COMPARE] = run_compare,   [EXPR_IN] = run_in,
        [EXPR_ANY] = run_any,           [EXPR_CASE] = run_case,
        [EXPR_COALESCE] = run_coalesce, [EXPR_SUBQUERY] = run_subquery,
    };
    const struct expr *expr = node->expr;
    node->run = functions[node->kind];
    if (expr->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY))
        node->column = MANY_COLUMNS;
    switch (node->kind) {
    case EXPR_CALL:
        if (expr->function->kind != FUNCTION_SCALAR)
            return error_set(err, SQLSTATE_UNSUPPORTED, "function %s is not allowed here",
                             expr->function->name);
        return add_site(evaluator, node, err);
    case EXPR_SUBQUERY:
        return add_site(evaluator, node, err);
    case EXPR_CAST:
        return need_scratch(evaluator, err);
    case EXPR_IN:
    case EXPR_ANY:
        return add_set(evaluator, node, err);
    case EXPR_COMPARE:
        if (expr->count == 2 && node->args[0].run == NULL && node->args[1].run == NULL &&
            expr->compare < COMPARE_DISTINCT && type_kind(expr->args[0]->type) == KIND_INTEGER)
            node->run = run_compare_integer_leaves;
        return STATUS_OK;
    default:
        return STATUS_OK;
    }
}

/*
 * A column or constant that is compared with a short list of items that vary, by IN or by ANY of an
 * ARRAY[], becomes an OR of comparisons. Those run by batch, and build no array.
 */
NO_INLINE static enum status spell_out_list(struct arena *arena, const struct expr **expr,
                                            struct error *err)
{
    const struct expr *whole = *expr, *operand = whole->args[0], *array = whole->args[1];
    const bool any = whole->kind == EXPR_ANY;
    if (any && (array->kind != EXPR_CALL || strcmp(array->function->name, "array") != 0))
        return STATUS_OK;
    const struct expr *const *items = any ? array->args : whole->args + 1;
    const uint32_t count = any ? array->count : whole->count - 1;
    if (operand->kind > EXPR_COLUMN || count > SHORT_LIST_MAX)
        return STATUS_OK;
    unsigned traits = 0;
    for (uint32_t i = 0; i < count; i++)
        traits |= items[i]->traits;
    if (!(traits & EXPR_HAS_COLUMN) || (traits & EXPR_VOLATILE))
        return STATUS_OK;
    const struct expr *terms[SHORT_LIST_MAX];
    for (uint32_t i = 0; i < count; i++) {
        const struct expr *sides[] = {operand, items[i]};
        const struct expr model = {EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = sides,
                                   .compare = any ? whole->compare : COMPARE_EQ};
        TRY(expr_make(arena, &model, &terms[i], err));
    }
    return expr_junction(arena, EXPR_OR, terms, count, expr, err);
}

static enum status build(struct evaluator *evaluator, const struct expr *expr, struct node *node,
                         struct error *err)
{
    while (expr->kind == EXPR_CAST && cast_is_free(expr->args[0]->type, expr->type))
        expr = expr->args[0];
    if (expr->kind == EXPR_IN || expr->kind == EXPR_ANY)
        TRY(spell_out_list(evaluator->arena, &expr, err));
    *node = (struct node){expr->kind, NO_COLUMN, expr};
    if (expr->kind == EXPR_COLUMN) {
        node->column = expr->index;
        evaluator->width = MAX(evaluator->width, expr->index + 1);
    }
    if (expr->kind <= EXPR_COLUMN)
        return STATUS_OK;
    TRY_ALLOC(node->args = arena_alloc(evaluator->arena, expr->count * sizeof *node->args), err);
    for (uint32_t i = 0; i < expr->count; i++) {
        TRY(build(evaluator, expr->args[i], &node->args[i], err));
        uint32_t column = node->args[i].column;
        if (column != NO_COLUMN && column != node->column)
            node->column = node->column == NO_COLUMN ? column : MANY_COLUMNS;
    }
    return equip(evaluator, node, err);
}

enum status evaluator_create(struct arena *arena, const struct expr *expr, struct eval_env *env,
                             struct evaluator **evaluator, struct error *err)
{
    TRY_ALLOC(*evaluator = arena_alloc(arena, sizeof **evaluator), err);
    **evaluator = (struct evaluator){.env = env, .arena = arena};
    return build(*evaluator, expr, &(*evaluator)->root, err);
}

enum status evaluate_row(struct evaluator *evaluator, const struct value *row, struct value *result,
                         struct error *err)
{
    evaluator_reset(evaluator);
    return node_row(evaluator, &evaluator->root, row, result, err);
}

enum status evaluate_once(struct arena *arena, const struct expr *expr, struct eval_env *env,
                          const struct value *row, struct value *result, struct error *err)
{
    /* Most evaluators fit on the stack, and so leave nothing behind in `arena`. */
    _Alignas(ARENA_ALIGNMENT) char room[768];
    struct arena temporary = {.next = room, .room = sizeof room};
    struct evaluator evaluator = {.env = env, .arena = &temporary};
    _Alignas(ARENA_ALIGNMENT) char scratch[128];
    evaluator.scratch = (struct arena){.next = scratch, .room = sizeof scratch};
    enum status status = build(&evaluator, expr, &evaluator.root, err);
    if (status == STATUS_OK)
        status = node_row(&evaluator, &evaluator.root, row, result, err);
    if (status == STATUS_OK)
        status = value_keep(result, type_kind(expr->type), arena, err);
    arena_free(&temporary);
    return status;
}
