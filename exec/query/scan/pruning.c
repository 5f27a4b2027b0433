#include "exec/query/scan/pruning.h"

/* A longer IN list is tested only by its least and greatest items. */
#define LISTED_ITEMS_MAX 16

struct bounds_test {
    enum { TEST_AND, TEST_OR, TEST_COMPARE, TEST_IS_NULL, TEST_IS_NOT_NULL } kind;
    LIST(const struct bounds_test *) terms; /* One that is NULL is never decided. */
    uint32_t column;
    struct type type;
    enum compare_op compare;
    struct value value;
};

/* Whether the store's order of the column's values is their type's. */
static bool has_bounds(const struct expr *expr)
{
    return expr->kind == EXPR_COLUMN &&
           (type_kind(expr->type) != KIND_BYTES || type_is_plain(expr->type));
}

/*
 * Gives false for an expression that has no one value. An error in computing it is left for the
 * filter to raise, if a row ever gets that far.
 */
static enum status fixed_value(struct arena *arena, const struct expr *expr, struct eval_env *env,
                               struct value *value, bool *known, struct error *err)
{
    *known = !(expr->traits & (EXPR_HAS_COLUMN | EXPR_VOLATILE));
    if (expr->kind == EXPR_CONSTANT) {
        *value = expr->constant;
    } else if (*known && evaluate_once(arena, expr, env, NULL, value, err) != STATUS_OK) {
        *known = false;
        /* Class 2 is about values; any other error is about the run, and would only recur. */
        return err->sqlstate[0] == '2' ? STATUS_OK : STATUS_ERROR;
    }
    return STATUS_OK;
}

static enum status make_test(struct arena *arena, struct bounds_test model,
                             const struct bounds_test **test, struct error *err)
{
    TRY_ALLOC(*test = arena_copy(arena, &model, sizeof model), err);
    return STATUS_OK;
}

static enum status add_comparison(struct arena *arena, struct bounds_test *junction,
                                  const struct expr *column, enum compare_op compare,
                                  struct value value, struct error *err)
{
    const struct bounds_test *term;
    TRY(make_test(
        arena, (struct bounds_test){TEST_COMPARE, {0}, column->index, column->type, compare, value},
        &term, err));
    TRY_PUSH(arena, &junction->terms, err, term);
    return STATUS_OK;
}

static enum status test_comparison(struct arena *arena, const struct expr *expr,
                                   struct eval_env *env, const struct bounds_test **test,
                                   struct error *err)
{
    const bool on_right = !has_bounds(expr->args[0]);
    const struct expr *column = expr->args[on_right];
    struct value value;
    bool known;
    TRY(fixed_value(arena, expr->args[!on_right], env, &value, &known, err));
    if (!known || !has_bounds(column) || expr->compare == COMPARE_DISTINCT ||
        expr->compare == COMPARE_NOT_DISTINCT)
        return STATUS_OK;
    enum compare_op compare = on_right ? compare_swapped(expr->compare) : expr->compare;
    return make_test(
        arena, (struct bounds_test){TEST_COMPARE, {0}, column->index, column->type, compare, value},
        test, err);
}

static enum status test_list(struct arena *arena, const struct expr *expr, struct eval_env *env,
                             const struct bounds_test **test, struct error *err)
{
    const struct expr *column = expr->args[0];
    const bool listed = expr->count <= LISTED_ITEMS_MAX;
    struct bounds_test junction = {.kind = listed ? TEST_OR : TEST_AND};
    struct value least = VALUE_NULL, greatest = VALUE_NULL;
    for (uint32_t i = 1; i < expr->count; i++) {
        struct value item;
        bool known;
        TRY(fixed_value(arena, expr->args[i], env, &item, &known, err));
        if (!known)
            return STATUS_OK;
        if (listed)
            TRY(add_comparison(arena, &junction, column, COMPARE_EQ, item, err));
        if (!item.null && (least.null || type_compare(column->type, &item, &least) < 0))
            least = item;
        if (!item.null && (greatest.null || type_compare(column->type, &item, &greatest) > 0))
            greatest = item;
    }
    if (!listed) {
        TRY(add_comparison(arena, &junction, column, COMPARE_GE, least, err));
        TRY(add_comparison(arena, &junction, column, COMPARE_LE, greatest, err));
        TRY_PUSH(arena, &junction.terms, err, NULL);
    }
    return make_test(arena, junction, test, err);
}

static enum status test_junction(struct arena *arena, const struct expr *expr, struct eval_env *env,
                                 const struct bounds_test **test, struct error *err)
{
    struct bounds_test *junction;
    TRY_NEW(junction, arena, 1, err);
    junction->kind = expr->kind == EXPR_AND ? TEST_AND : TEST_OR;
    for (uint32_t i = 0; i < expr->count; i++) {
        const struct bounds_test *term;
        TRY(bounds_test_create(arena, expr->args[i], env, &term, err));
        if (term == NULL && expr->kind == EXPR_OR)
            return STATUS_OK;
        TRY_PUSH(arena, &junction->terms, err, term);
    }
    *test = junction;
    return STATUS_OK;
}

enum status bounds_test_create(struct arena *arena, const struct expr *condition,
                               struct eval_env *env, const struct bounds_test **test,
                               struct error *err)
{
    *test = NULL;
    if (condition->kind == EXPR_AND || condition->kind == EXPR_OR)
        return test_junction(arena, condition, env, test, err);
    if (condition->kind == EXPR_COMPARE &&
        (has_bounds(condition->args[0]) || has_bounds(condition->args[1])))
        return test_comparison(arena, condition, env, test, err);
    if (condition->kind == EXPR_IN && has_bounds(condition->args[0]))
        return test_list(arena, condition, env, test, err);
    const bool negated = condition->kind == EXPR_NOT;
    if (negated)
        condition = condition->args[0];
    if (condition->kind != EXPR_IS_NULL || condition->args[0]->kind != EXPR_COLUMN)
        return STATUS_OK;
    struct bounds_test *made;
    TRY_NEW(made, arena, 1, err);
    made->kind = negated ? TEST_IS_NOT_NULL : TEST_IS_NULL;
    made->column = condition->args[0]->index;
    *test = made;
    return STATUS_OK;
}

static enum verdict verdict_of(bool some_pass, bool some_fail)
{
    return !some_pass ? VERDICT_NO_ROWS : some_fail ? VERDICT_SOME_ROWS : VERDICT_ALL_ROWS;
}

static NO_INLINE enum verdict apply_to_column(const struct bounds_test *test,
                                              struct store_scanner *scanner)
{
    const struct field_bounds bounds = store_scanner_bounds(scanner, test->column);
    if (test->kind == TEST_IS_NULL)
        return verdict_of(bounds.may_have_nulls, bounds.may_have_values);
    if (test->kind == TEST_IS_NOT_NULL)
        return verdict_of(bounds.may_have_values, bounds.may_have_nulls);
    if (!bounds.may_have_values || test->value.null)
        return VERDICT_NO_ROWS;

    const int low = bounds.min.null ? -1 : type_compare(test->type, &bounds.min, &test->value);
    const int high = bounds.max.null ? 1 : type_compare(test->type, &bounds.max, &test->value);
    const bool below = low < 0, equal = low <= 0 && high >= 0, above = high > 0;
    const enum compare_op op = test->compare;
    const bool wants_below = op == COMPARE_LT || op == COMPARE_LE || op == COMPARE_NE;
    const bool wants_equal = op == COMPARE_EQ || op == COMPARE_LE || op == COMPARE_GE;
    const bool wants_above = op == COMPARE_GT || op == COMPARE_GE || op == COMPARE_NE;
    return verdict_of((below && wants_below) || (equal && wants_equal) || (above && wants_above),
                      (below && !wants_below) || (equal && !wants_equal) ||
                          (above && !wants_above) || bounds.may_have_nulls);
}

enum verdict bounds_test_apply(const struct bounds_test *test, struct store_scanner *scanner)
{
    if (test == NULL)
        return VERDICT_SOME_ROWS;
    if (test->kind != TEST_AND && test->kind != TEST_OR)
        return apply_to_column(test, scanner);
    const enum verdict deciding = test->kind == TEST_AND ? VERDICT_NO_ROWS : VERDICT_ALL_ROWS;
    enum verdict verdict = test->kind == TEST_AND ? VERDICT_ALL_ROWS : VERDICT_NO_ROWS;
    for (size_t i = 0; i < test->terms.count && verdict != deciding; i++) {
        enum verdict term = bounds_test_apply(test->terms.items[i], scanner);
        verdict = test->kind == TEST_AND ? MIN(verdict, term) : MAX(verdict, term);
    }
    return verdict;
}
