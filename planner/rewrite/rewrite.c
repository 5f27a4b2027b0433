#include "planner/rewrite/rewrite.h"

#include "planner/rewrite/rewriter.h"

static enum status reshape_join(struct rewriter *r, struct relation **slot, bool limited)
{
    TRY(hoist_projections(r, &slot));
    struct relation *join = *slot;
    if (join->join.lateral)
        TRY(lift_lateral(r, join));
    if (join->join.lateral)
        TRY(decorrelate_lateral(r, slot));
    if (*slot != join)
        return STATUS_OK;
    if (join->join.lateral && !limited && relation_is_whole(join->input)) {
        id_list outer = {0};
        TRY(relation_columns(r->arena, join->input, &outer, r->err));
        TRY(keep_join(r, &join->join.right, &outer));
    }
    bool left_unit = relation_is_unit(join->input);
    if (join->join.kind == JOIN_INNER && (left_unit || relation_is_unit(join->join.right))) {
        *slot = left_unit ? join->join.right : join->input;
        TRY(relation_stack_filter(r->arena, join->join.condition, slot, r->err));
        if (join->join.condition == NULL)
            return STATUS_OK;
    }
    return decorrelate_relation(r, slot, limited);
}

/* From the leaves up, so that what is lifted out of an input can be lifted further. */
static enum status reshape(struct rewriter *r, struct relation **slot, bool limited)
{
    struct relation *relation = *slot;
    bool passes_limit = relation->kind != RELATION_SORT && relation->kind != RELATION_AGGREGATE;
    struct relation **input;
    for (size_t i = 0; (input = relation_input(relation, i)) != NULL; i++)
        TRY(reshape(r, input, relation->kind == RELATION_LIMIT || (limited && passes_limit)));
    if (relation->kind == RELATION_JOIN)
        return reshape_join(r, slot, limited);
    if (relation->kind == RELATION_SET)
        return set_join_rewrite(r, relation);
    if (relation->kind == RELATION_FILTER)
        TRY(hoist_projections(r, &slot));
    return decorrelate_relation(r, slot, limited);
}

enum status rewrite_query(struct arena *arena, struct query *query,
                          const struct sql_context *context, const bool **repeated,
                          struct error *err)
{
    struct rewriter *r =
        &(struct rewriter){arena, err, query, context != NULL ? context->cancel : NULL};
    if (query->subqueries.count > 0) {
        TRY_NEW(r->repeated, arena, query->subqueries.count, err);
        *repeated = r->repeated;
        TRY(decorrelate_prepare(r));
    }
    /* A subquery comes after those inside it. */
    for (size_t i = 0; i < query->subqueries.count; i++)
        if (query->subqueries.items[i].relation != NULL)
            TRY(reshape(r, &query->subqueries.items[i].relation, false));
    /* The list may grow meanwhile, and move. */
    for (size_t i = 0; i < query->ctes.count - r->kept_joins.count; i++) {
        struct relation *relation = query->ctes.items[i].relation;
        if (relation != NULL)
            TRY(reshape(r, &relation, false));
        query->ctes.items[i].relation = relation;
    }
    TRY(reshape(r, &query->root, false));
    if (r->kept_joins.count > 0)
        TRY(keep_narrow(r));

    for (size_t i = 0; i < query->subqueries.count; i++)
        if (query->subqueries.items[i].relation != NULL)
            TRY(pushdown_tree(r, &query->subqueries.items[i].relation));
    for (size_t i = 0; i < query->ctes.count; i++)
        if (query->ctes.items[i].relation != NULL)
            TRY(pushdown_tree(r, &query->ctes.items[i].relation));
    return pushdown_tree(r, &query->root);
}
