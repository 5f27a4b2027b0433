/*
 * Whether a query's conditions imply a partial index's predicate. Beyond equal expressions, the
 * algebra of key ranges decides it: over a key of the one expression that a term tests, the values
 * that the conditions allow must lie within those that the term does.
 */
#include "planner/access/path.h"
#include "sql/rowkey.h"

#define UNFIXED_TRAITS (EXPR_HAS_PARAMETER | EXPR_HAS_SUBQUERY | EXPR_STABLE | EXPR_VOLATILE)

/* The expression that `term` tests, judging by its first test. */
static const struct expr *tested_expr(const struct expr *term)
{
    while (term->kind == EXPR_AND || term->kind == EXPR_OR || term->kind == EXPR_NOT)
        term = term->args[0];
    if (term->kind == EXPR_COMPARE)
        return term->args[expr_is_row_free(term->args[0])];
    bool tests = term->kind == EXPR_IN || term->kind == EXPR_ANY || term->kind == EXPR_IS_NULL;
    return tests ? term->args[0] : term;
}

static enum status narrow(struct key_evaluation *evaluation, const struct key_condition *condition,
                          const struct key_set **set, struct error *err)
{
    const struct key_set *own;
    TRY(key_condition_evaluate(evaluation, condition, &own, err));
    return key_set_intersect(evaluation->arena, *set, own, set, err);
}

/* Takes out of `*left` the values that `conditions` rule out for any parameters. */
static enum status narrow_by_all(struct key_evaluation *evaluation, expr_list conditions,
                                 const struct key_set **left, struct error *err)
{
    for (size_t i = 0; i < conditions.count && !key_set_is_empty(*left); i++) {
        const struct key_condition *condition;
        TRY(key_condition_find(evaluation->arena, evaluation->keyspace, conditions.items[i],
                               &condition, err));
        if (condition == NULL)
            continue;
        if (!(conditions.items[i]->traits & UNFIXED_TRAITS)) {
            TRY(narrow(evaluation, condition, left, err));
        } else if (condition->shape.present != 0) {
            struct key_condition present = {TEST_NULL, .negated = true};
            TRY(narrow(evaluation, &present, left, err));
        }
    }
    return STATUS_OK;
}

static enum status values_imply(struct estimator *estimator, expr_list conditions,
                                const struct expr *term, bool *implies, struct error *err)
{
    struct key_field field = {.value.expr = monotone_strip(tested_expr(term))};
    if (!type_is_ordered(field.value.expr->type) || (term->traits & UNFIXED_TRAITS))
        return STATUS_OK;
    struct key_part part = rowkey_part(field.value.expr->type, false, true);
    struct keyspace keyspace = {.fields = &field, .field_count = 1, .schema.key = {&part, 1}};
    struct key_evaluation evaluation = {&estimator->arena, &keyspace, &estimator->env,
                                        &estimator->key};
    const struct key_condition *allowed;
    TRY(key_condition_find(&estimator->arena, &keyspace, term, &allowed, err));
    if (allowed == NULL || !allowed->exact)
        return STATUS_OK;
    const struct key_set *left;
    TRY(key_condition_evaluate(&evaluation, allowed, &left, err));
    TRY(key_set_complement(&estimator->arena, (struct key_range){0}, &left, err));
    TRY(narrow_by_all(&evaluation, conditions, &left, err));
    *implies = key_set_is_empty(left);
    return STATUS_OK;
}

static enum status term_is_implied(struct estimator *estimator, expr_list conditions,
                                   const struct expr *term, bool *implies, struct error *err)
{
    *implies = false;
    for (size_t i = 0; i < conditions.count && !*implies; i++)
        *implies = expr_equal(conditions.items[i], term);
    if (!*implies && values_imply(estimator, conditions, term, implies, err) != STATUS_OK)
        return evaluation_forgive(err);
    for (uint32_t i = 0; term->kind == EXPR_OR && i < term->count && !*implies; i++)
        TRY(conditions_imply(estimator, conditions, term->args[i], implies, NULL, err));
    return STATUS_OK;
}

enum status conditions_imply(struct estimator *estimator, expr_list conditions,
                             const struct expr *predicate, bool *implies, bool *implied,
                             struct error *err)
{
    expr_list terms = {0};
    TRY(expr_conjuncts(&estimator->arena, predicate, &terms, err));
    *implies = true;
    for (size_t i = 0; i < terms.count && *implies; i++) {
        TRY(term_is_implied(estimator, conditions, terms.items[i], implies, err));
        for (size_t j = 0; implied != NULL && j < conditions.count; j++)
            implied[j] |= expr_equal(conditions.items[j], terms.items[i]);
    }
    return STATUS_OK;
}
