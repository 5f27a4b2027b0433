/*
 * Moves conditions as far down as they can go, and simplifies outer joins on the way. Conditions
 * keep their order, the lower ones first, since one may guard the next against errors.
 */
#include "planner/rewrite/rewriter.h"

/* A condition that has grown past this is not pushed through further projections. */
#define PUSHED_WEIGHT_MAX 4096
#define PUSHED_DEPTH_MAX 256

/* Conditions that stay further up, but will drop any row from here that does not meet them. */
struct above {
    expr_list conditions;
    const struct above *next;
};

static enum status push(struct rewriter *r, struct relation **slot, expr_list conditions,
                        const struct above *above);

static enum status append_all(struct rewriter *r, const expr_list *more, expr_list *list)
{
    for (size_t i = 0; i < more->count; i++)
        PUSH(list, more->items[i]);
    return STATUS_OK;
}

/* Leaves in `*conditions` those that read no marked column and are not volatile. */
static enum status hold_back(struct rewriter *r, expr_list *conditions, bool copied,
                             expr_list *held)
{
    size_t count = 0;
    for (size_t i = 0; i < conditions->count; i++) {
        const struct expr *condition = conditions->items[i];
        if ((condition->traits & EXPR_VOLATILE) || rewriter_sides(r, condition) != 0 ||
            (copied && condition->depth > PUSHED_DEPTH_MAX))
            PUSH(held, condition);
        else
            conditions->items[count++] = condition;
    }
    conditions->count = count;
    return STATUS_OK;
}

static void mark_column(struct rewriter *r, uint32_t id, unsigned side)
{
    rewriter_mark_ids(r, &(id_list){&id, 1}, side);
}

/* Rewrites the conditions that can pass through computed columns to read what those read. */
static enum status pass_computed(struct rewriter *r, const computed_list *columns,
                                 expr_list *conditions, expr_list *held)
{
    size_t weight = 0;
    for (size_t i = 0; i < conditions->count; i++)
        weight = MAX(weight, conditions->items[i]->weight);
    for (size_t i = 0; i < columns->count; i++) {
        const struct expr *expr = columns->items[i].expr;
        if (!rewriter_can_copy(expr) || (weight > PUSHED_WEIGHT_MAX && expr->weight > 0))
            mark_column(r, columns->items[i].id, SIDE_LEFT);
    }
    TRY(hold_back(r, conditions, true, held));
    TRY(rewriter_substitute(r, columns, conditions->items, conditions->count));
    expr_list passed = {0};
    for (size_t i = 0; i < conditions->count; i++)
        TRY(implied_conjuncts(r, conditions->items[i], &passed));
    *conditions = passed;
    return STATUS_OK;
}

/* Only conditions on the keys pass, since they keep or drop whole groups. */
static enum status pass_keys(struct rewriter *r, const struct relation *relation,
                             const expr_list *keys, expr_list *conditions, expr_list *held)
{
    TRY(rewriter_mark(r, relation, SIDE_LEFT));
    for (size_t i = 0; i < keys->count; i++)
        if (keys->items[i]->kind == EXPR_COLUMN)
            mark_column(r, keys->items[i]->index, 0);
    return hold_back(r, conditions, false, held);
}

/* Splits the conditions into those that go on to the only input, and those held above. */
static NO_INLINE enum status pass_through(struct rewriter *r, const struct relation *relation,
                                          expr_list *conditions, expr_list *held)
{
    TRY(rewriter_unmark(r));
    switch (relation->kind) {
    case RELATION_PROJECT:
        return pass_computed(r, &relation->project, conditions, held);
    case RELATION_SORT:
        return hold_back(r, conditions, false, held);
    case RELATION_WINDOW:
        return pass_keys(r, relation, &relation->window.partition, conditions, held);
    case RELATION_DISTINCT_ON:
        return pass_keys(r, relation, &relation->distinct_on, conditions, held);
    case RELATION_AGGREGATE:
        if (relation->aggregate.keys.count == 0 || relation->aggregate.sets.count > 0)
            break;
        for (size_t i = 0; i < relation->aggregate.calls.count; i++)
            mark_column(r, relation->aggregate.calls.items[i].id, SIDE_LEFT);
        return pass_computed(r, &relation->aggregate.keys, conditions, held);
    default:
        break;
    }
    *held = *conditions;
    *conditions = (expr_list){0};
    return STATUS_OK;
}

static NO_INLINE enum status push_into_set(struct rewriter *r, struct relation **slot,
                                           expr_list conditions)
{
    struct relation *set = *slot;
    expr_list held = {0};
    if (conditions.count > 0)
        TRY(set->kind == RELATION_SET ? rewriter_unmark(r)
                                      : pass_through(r, set, &conditions, &held));
    TRY(hold_back(r, &conditions, false, &held));
    for (size_t i = 0; i < set->set.inputs.count; i++) {
        struct set_input *input = &set->set.inputs.items[i];
        computed_list columns = {0};
        for (size_t j = 0; j < set->set.ids.count && conditions.count > 0; j++) {
            struct computed_column column = {set->set.ids.items[j]};
            TRY(expr_column(r->arena, r->query->columns.items[column.id].type, input->ids.items[j],
                            &column.expr, r->err));
            PUSH(&columns, column);
        }
        expr_list own = {0};
        TRY(append_all(r, &conditions, &own));
        TRY(rewriter_substitute(r, &columns, own.items, own.count));
        TRY(push(r, &input->relation, own, NULL));
    }
    return rewriter_filter(r, &held, slot);
}

/* ---- Joins ---- */

static bool drops_nulls(const struct rewriter *r, const struct above *above, unsigned side)
{
    for (; above != NULL; above = above->next)
        for (size_t i = 0; i < above->conditions.count; i++)
            if (rewriter_rejects_nulls(r, above->conditions.items[i], side))
                return true;
    return false;
}

static enum status simplify_outer(struct rewriter *r, struct relation *join,
                                  const struct above *above)
{
    if (join->join.kind == JOIN_FULL && drops_nulls(r, above, SIDE_LEFT)) {
        join->join.kind = JOIN_LEFT;
    } else if (join->join.kind == JOIN_FULL && drops_nulls(r, above, SIDE_RIGHT)) {
        struct relation *left = join->input;
        join->input = join->join.right;
        join->join.right = left;
        join->join.kind = JOIN_LEFT;
        return rewriter_mark_join(r, join);
    }
    if (join->join.kind == JOIN_LEFT && drops_nulls(r, above, SIDE_RIGHT))
        join->join.kind = JOIN_INNER;
    return STATUS_OK;
}

/* Where a join's conditions go. */
struct routing {
    expr_list left;
    expr_list right;
    struct above own;  /* The join's. */
    struct above held; /* Above it. */
};

/* Sends each condition to the side that it reads, if that is among `open`, or else to `rest`. */
static enum status route(struct rewriter *r, const expr_list *conditions, unsigned open,
                         struct routing *routing, expr_list *rest)
{
    for (size_t i = 0; i < conditions->count; i++) {
        const struct expr *condition = conditions->items[i];
        unsigned sides =
            condition->traits & EXPR_VOLATILE ? SIDE_BOTH : rewriter_sides(r, condition);
        if ((open & SIDE_LEFT) && !(sides & SIDE_RIGHT)) {
            PUSH(&routing->left, condition);
        } else if ((open & SIDE_RIGHT) && !(sides & SIDE_LEFT)) {
            PUSH(&routing->right, condition);
        } else {
            PUSH(rest, condition);
            if (open & SIDE_LEFT)
                TRY(implied_by_or(r, condition, SIDE_LEFT, &routing->left));
            if (open & SIDE_RIGHT)
                TRY(implied_by_or(r, condition, SIDE_RIGHT, &routing->right));
        }
    }
    return STATUS_OK;
}

static NO_INLINE enum status route_join(struct rewriter *r, struct relation *join,
                                        expr_list conditions, const struct above *above,
                                        struct routing *routing)
{
    TRY(rewriter_mark_join(r, join));
    TRY(simplify_outer(r, join, &(struct above){conditions, above}));
    enum join_kind kind = join->join.kind;
    /* The inputs whose rows matter only if they meet the join's own condition. */
    unsigned matched = kind == JOIN_INNER || kind == JOIN_SEMI ? SIDE_BOTH
                       : kind == JOIN_FULL                     ? 0
                                                               : SIDE_RIGHT;
    expr_list terms = {0};
    expr_list *own = &routing->own.conditions;
    TRY(implied_conjuncts(r, join->join.condition, &terms));
    TRY(route(r, &terms, matched, routing, own));
    if (kind == JOIN_INNER)
        TRY(route(r, &conditions, SIDE_BOTH, routing, own));
    else
        TRY(route(r, &conditions, kind == JOIN_FULL ? 0 : SIDE_LEFT, routing,
                  &routing->held.conditions));
    if (matched & SIDE_RIGHT)
        TRY(implied_by_equalities(r, join, own, SIDE_LEFT, &routing->left, &routing->right));
    if (matched & SIDE_LEFT)
        TRY(implied_by_equalities(r, join, own, SIDE_RIGHT, &routing->right, &routing->left));
    return rewriter_conjoin(r, own, &join->join.condition);
}

static enum status push_into_join(struct rewriter *r, struct relation **slot, expr_list conditions,
                                  const struct above *above)
{
    struct relation *join = *slot;
    struct routing *routing;
    TRY_NEW(routing, r->arena, 1, r->err);
    TRY(route_join(r, join, conditions, above, routing));
    enum join_kind kind = join->join.kind;
    bool inner = kind == JOIN_INNER || kind == JOIN_SEMI;
    routing->held.next = above;
    routing->own.next = inner ? &routing->held : NULL;
    TRY(push(r, &join->input, routing->left,
             kind == JOIN_FULL ? NULL
             : inner           ? &routing->own
                               : &routing->held));
    TRY(push(r, &join->join.right, routing->right, kind == JOIN_FULL ? NULL : &routing->own));
    return rewriter_filter(r, &routing->held.conditions, slot);
}

/* Takes in the filters on top. */
static NO_INLINE enum status absorb_filters(struct rewriter *r, struct relation **slot,
                                            expr_list *conditions)
{
    while ((*slot)->kind == RELATION_FILTER) {
        expr_list terms = {0};
        TRY(implied_conjuncts(r, (*slot)->filter, &terms));
        size_t own = terms.count;
        for (size_t i = 0; i < conditions->count; i++)
            if (!implied_already(&(expr_list){terms.items, own}, conditions->items[i]))
                PUSH(&terms, conditions->items[i]);
        *conditions = terms;
        *slot = (*slot)->input;
    }
    return STATUS_OK;
}

static enum status push(struct rewriter *r, struct relation **slot, expr_list conditions,
                        const struct above *above)
{
    TRY(absorb_filters(r, slot, &conditions));
    struct relation *relation = *slot;
    if (relation->kind == RELATION_JOIN)
        return push_into_join(r, slot, conditions, above);
    if (relation->kind == RELATION_SET || relation->kind == RELATION_RECURSIVE)
        return push_into_set(r, slot, conditions);
    if (relation->input == NULL)
        return rewriter_filter(r, &conditions, slot);
    expr_list held = {0};
    if (conditions.count > 0)
        TRY(pass_through(r, relation, &conditions, &held));
    TRY(push(r, &relation->input, conditions, relation->kind == RELATION_PROJECT ? above : NULL));
    return rewriter_filter(r, &held, slot);
}

enum status pushdown_tree(struct rewriter *r, struct relation **slot)
{
    return push(r, slot, (expr_list){0}, NULL);
}
