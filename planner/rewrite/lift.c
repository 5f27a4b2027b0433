/* Lifts the conditions that tie a subquery to its surroundings out of it, to become a join's. */
#include "planner/rewrite/rewriter.h"

struct lift {
    struct rewriter *rewriter;
    bool commit;
    expr_list *conditions;
    bool failed;
};

static enum status lift_from(struct lift *lift, const struct expr **condition)
{
    struct rewriter *r = lift->rewriter;
    expr_list terms = {0};
    expr_list kept = {0};
    TRY(implied_conjuncts(r, *condition, &terms));
    for (size_t i = 0; i < terms.count; i++) {
        lift->failed |= (terms.items[i]->traits & EXPR_VOLATILE) != 0;
        PUSH(rewriter_sides(r, terms.items[i]) != 0 ? lift->conditions : &kept, terms.items[i]);
    }
    return lift->commit ? rewriter_conjoin(r, &kept, condition) : STATUS_OK;
}

static enum status lift_tree(struct lift *lift, struct relation **slot)
{
    struct rewriter *r = lift->rewriter;
    struct relation *relation = *slot;
    switch (relation->kind) {
    case RELATION_FILTER:
        TRY(lift_tree(lift, &relation->input));
        TRY(lift_from(lift, &relation->filter));
        if (relation->filter == NULL)
            *slot = relation->input;
        return STATUS_OK;
    case RELATION_PROJECT:
    case RELATION_SORT:
        lift->failed |= rewriter_reads_marked(r, relation, false);
        return lift_tree(lift, &relation->input);
    case RELATION_JOIN:
        if (relation->join.kind == JOIN_FULL || relation->join.kind == JOIN_SINGLE)
            break;
        TRY(lift_tree(lift, &relation->input));
        if (relation->join.kind == JOIN_INNER) {
            TRY(lift_tree(lift, &relation->join.right));
            return lift_from(lift, &relation->join.condition);
        }
        lift->failed |= rewriter_reads_marked(r, relation, false) ||
                        rewriter_reads_marked(r, relation->join.right, true);
        return STATUS_OK;
    default:
        break;
    }
    lift->failed |= rewriter_reads_marked(r, relation, true);
    return STATUS_OK;
}

enum status lift_conditions(struct rewriter *r, struct relation **slot, bool commit,
                            expr_list *conditions, bool *lifted)
{
    struct lift lift = {r, commit, conditions};
    conditions->count = 0;
    TRY(lift_tree(&lift, slot));
    *lifted = !lift.failed;
    return STATUS_OK;
}

static enum status stop_at_volatile(void *context __attribute__((unused)), const struct expr **expr,
                                    struct error *err __attribute__((unused)))
{
    return (*expr)->traits & EXPR_VOLATILE ? STATUS_ERROR : STATUS_OK;
}

bool lift_is_volatile(struct rewriter *r, struct relation *relation)
{
    return relation_visit_tree(relation, stop_at_volatile, NULL, r->err) != STATUS_OK;
}

enum status lift_lateral(struct rewriter *r, struct relation *join)
{
    /* Set-returning calls in a select list rely on the order of a lateral join's rows. */
    if (join->join.right->kind == RELATION_FUNCTION || lift_is_volatile(r, join->join.right))
        return STATUS_OK;
    TRY(rewriter_unmark(r));
    TRY(rewriter_mark(r, join->input, SIDE_LEFT));
    expr_list conditions = {0};
    bool lifted;
    TRY(lift_conditions(r, &join->join.right, false, &conditions, &lifted));
    if (!lifted)
        return STATUS_OK;
    TRY(lift_conditions(r, &join->join.right, true, &conditions, &lifted));
    TRY(expr_conjuncts(r->arena, join->join.condition, &conditions, r->err));
    join->join.lateral = false;
    return rewriter_conjoin(r, &conditions, &join->join.condition);
}
