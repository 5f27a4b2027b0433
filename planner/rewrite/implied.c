/* Finds conditions that follow from others, and that can be applied sooner than they can. */
#include "planner/rewrite/rewriter.h"

/* Bounds on the searches here, each of which compares all with all. */
#define FACTORS_MAX 32
#define FACTS_MAX 512
#define EQUAL_COLUMNS_MAX 64

/* The conjuncts of an arm, without copying them. */
static expr_list factors_of(const struct expr *const *arm)
{
    bool many = (*arm)->kind == EXPR_AND;
    return (expr_list){(const struct expr **)(many ? (*arm)->args : arm), many ? (*arm)->count : 1};
}

static bool is_same_condition(const struct expr *a, const struct expr *b)
{
    if (a->kind == EXPR_COMPARE && b->kind == EXPR_COMPARE && a->compare == COMPARE_EQ &&
        b->compare == COMPARE_EQ && expr_equal(a->args[0], b->args[1]))
        return expr_equal(a->args[1], b->args[0]);
    return expr_equal(a, b);
}

static bool has_condition(const expr_list *list, const struct expr *condition)
{
    for (size_t i = 0; i < list->count; i++)
        if (is_same_condition(list->items[i], condition))
            return true;
    return false;
}

bool implied_already(const expr_list *conditions, const struct expr *condition)
{
    expr_list first = {conditions->items, MIN(conditions->count, FACTORS_MAX)};
    return !(condition->traits & EXPR_VOLATILE) && has_condition(&first, condition);
}

static bool is_common(const struct expr *either, const struct expr *factor)
{
    for (uint32_t i = 1; i < either->count; i++) {
        expr_list factors = factors_of(&either->args[i]);
        if (!has_condition(&factors, factor))
            return false;
    }
    return !(factor->traits & EXPR_VOLATILE);
}

/* (a AND b) OR (a AND c) is a AND (b OR c). */
static enum status factor_or(struct rewriter *r, const struct expr *either, expr_list *terms)
{
    expr_list first = factors_of(&either->args[0]);
    expr_list common = {0};
    for (size_t i = 0; i < MIN(first.count, FACTORS_MAX); i++) {
        if (is_common(either, first.items[i])) {
            PUSH(&common, first.items[i]);
            PUSH(terms, first.items[i]);
        }
    }
    expr_list arms = {0};
    expr_list rest = {0};
    for (uint32_t i = 0; i < either->count && common.count > 0; i++) {
        expr_list factors = factors_of(&either->args[i]);
        rest.count = 0;
        for (size_t j = 0; j < factors.count; j++)
            if (!has_condition(&common, factors.items[j]))
                PUSH(&rest, factors.items[j]);
        if (rest.count == 0)
            return STATUS_OK;
        const struct expr *arm;
        TRY(rewriter_conjoin(r, &rest, &arm));
        PUSH(&arms, arm);
    }
    if (common.count > 0)
        TRY(expr_junction(r->arena, EXPR_OR, arms.items, arms.count, &either, r->err));
    PUSH(terms, either);
    return STATUS_OK;
}

enum status implied_conjuncts(struct rewriter *r, const struct expr *condition, expr_list *terms)
{
    if (condition == NULL)
        return STATUS_OK;
    expr_list factors = factors_of(&condition);
    for (size_t i = 0; i < factors.count; i++) {
        const struct expr *term = factors.items[i];
        if (term->kind == EXPR_OR)
            TRY(factor_or(r, term, terms));
        else if (term->kind != EXPR_CONSTANT || term->constant.null || !term->constant.integer)
            PUSH(terms, term);
    }
    return STATUS_OK;
}

enum status implied_by_or(struct rewriter *r, const struct expr *condition, unsigned side,
                          expr_list *terms)
{
    if (condition->kind != EXPR_OR || rewriter_sides(r, condition) != SIDE_BOTH)
        return STATUS_OK;
    expr_list arms = {0};
    expr_list own = {0};
    for (uint32_t i = 0; i < condition->count; i++) {
        expr_list factors = factors_of(&condition->args[i]);
        own.count = 0;
        for (size_t j = 0; j < factors.count; j++)
            if (rewriter_sides(r, factors.items[j]) == side &&
                !(factors.items[j]->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY)))
                PUSH(&own, factors.items[j]);
        if (own.count == 0)
            return STATUS_OK;
        const struct expr *arm;
        TRY(rewriter_conjoin(r, &own, &arm));
        PUSH(&arms, arm);
    }
    TRY(expr_junction(r->arena, EXPR_OR, arms.items, arms.count, &condition, r->err));
    return implied_conjuncts(r, condition, terms);
}

/* ---- Across equalities ---- */

static bool equates_columns(const struct expr *condition)
{
    return condition->kind == EXPR_COMPARE && condition->compare == COMPARE_EQ &&
           condition->args[0]->kind == EXPR_COLUMN && condition->args[1]->kind == EXPR_COLUMN;
}

/* Which argument is a column that the rest bound without reading either side; or -1. */
static int restricted_operand(const struct rewriter *r, const struct expr *condition)
{
    bool compares = condition->kind == EXPR_COMPARE && condition->compare < COMPARE_DISTINCT &&
                    condition->compare != COMPARE_NE;
    if ((!compares && condition->kind != EXPR_IN && condition->kind != EXPR_ANY) ||
        (condition->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY)))
        return -1;
    int operand = compares && rewriter_sides(r, condition->args[0]) == 0;
    for (uint32_t i = 0; i < condition->count; i++)
        if ((rewriter_sides(r, condition->args[i]) != 0) != ((int)i == operand))
            return -1;
    return condition->args[operand]->kind == EXPR_COLUMN ? operand : -1;
}

struct facts {
    expr_list equalities;
    expr_list restrictions;
};

static enum status add_facts(struct rewriter *r, const expr_list *conditions, struct facts *facts)
{
    for (size_t i = 0; i < MIN(conditions->count, FACTS_MAX); i++) {
        const struct expr *condition = conditions->items[i];
        expr_list *list = restricted_operand(r, condition) >= 0 ? &facts->restrictions
                          : equates_columns(condition)          ? &facts->equalities
                                                                : NULL;
        if (list != NULL && list->count < FACTS_MAX)
            PUSH(list, condition);
    }
    return STATUS_OK;
}

/* Gathers what holds of every row that the relation gives. */
static enum status gather_facts(struct rewriter *r, const struct relation *relation,
                                struct facts *facts)
{
    for (; relation->input != NULL; relation = relation->input) {
        const struct expr *condition = NULL;
        if (relation->kind == RELATION_AGGREGATE ||
            (relation->kind == RELATION_JOIN && relation->join.kind == JOIN_FULL))
            break;
        if (relation->kind == RELATION_FILTER)
            condition = relation->filter;
        if (relation->kind == RELATION_JOIN && relation->join.kind == JOIN_INNER) {
            condition = relation->join.condition;
            TRY(gather_facts(r, relation->join.right, facts));
        }
        if (condition != NULL) {
            expr_list factors = factors_of(&condition);
            TRY(add_facts(r, &factors, facts));
        }
    }
    return STATUS_OK;
}

static bool has_id(const uint32_t *ids, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++)
        if (ids[i] == id)
            return true;
    return false;
}

/* Adds the columns that equal the first, and gives the count. */
static size_t find_equals(const expr_list *equalities, uint32_t ids[EQUAL_COLUMNS_MAX])
{
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < equalities->count && count < EQUAL_COLUMNS_MAX; j++) {
            uint32_t a = equalities->items[j]->args[0]->index;
            uint32_t b = equalities->items[j]->args[1]->index;
            if ((a == ids[i] || b == ids[i]) && !has_id(ids, count, a ^ b ^ ids[i]))
                ids[count++] = a ^ b ^ ids[i];
        }
    }
    return count;
}

static NO_INLINE enum status carry_over(struct rewriter *r, const struct facts *facts,
                                        const struct expr *from, const struct expr *to,
                                        expr_list *terms)
{
    uint32_t equals[EQUAL_COLUMNS_MAX] = {from->index};
    size_t count = find_equals(&facts->equalities, equals);
    for (size_t i = 0; i < facts->restrictions.count && terms->count < FACTS_MAX; i++) {
        struct expr model = *facts->restrictions.items[i];
        int operand = restricted_operand(r, &model);
        if (!has_id(equals, count, model.args[operand]->index) ||
            (model.kind == EXPR_ANY && model.args[operand]->type.id != to->type.id))
            continue;
        const struct expr **args;
        TRY_ALLOC(args = arena_copy(r->arena, model.args, model.count * sizeof *args), r->err);
        args[operand] = to;
        model.args = args;
        const struct expr *derived;
        TRY(expr_make(r->arena, &model, &derived, r->err));
        if (!has_condition(terms, derived))
            PUSH(terms, derived);
    }
    return STATUS_OK;
}

enum status implied_by_equalities(struct rewriter *r, const struct relation *join,
                                  const expr_list *conditions, unsigned from,
                                  const expr_list *known, expr_list *to)
{
    struct facts facts = {0};
    bool gathered = false;
    for (size_t i = 0; i < MIN(conditions->count, FACTS_MAX); i++) {
        const struct expr *condition = conditions->items[i];
        if (!equates_columns(condition) || rewriter_sides(r, condition) != SIDE_BOTH)
            continue;
        int near = rewriter_sides(r, condition->args[1]) == from;
        if (rewriter_sides(r, condition->args[near]) != from ||
            rewriter_sides(r, condition->args[!near]) != (from ^ SIDE_BOTH))
            continue;
        if (!gathered) {
            TRY(add_facts(r, known, &facts));
            TRY(gather_facts(r, from == SIDE_LEFT ? join->input : join->join.right, &facts));
            gathered = true;
        }
        if (facts.restrictions.count == 0)
            break;
        TRY(carry_over(r, &facts, condition->args[near], condition->args[!near], to));
    }
    return STATUS_OK;
}
