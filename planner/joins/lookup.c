/*
 * Lookup joins. The predicates become conditions of the right input's scan, which then finds its
 * own best key or index. They also reach a scan below GROUP BY, so that a subquery which was turned
 * into a join with an aggregate still reads only the groups that are asked for.
 */
#include "planner/access/scan.h"
#include "planner/joins/graph.h"

#define LOOKUP_DEPTH_MAX 8

static bool computes_volatile(computed_list computed)
{
    for (size_t i = 0; i < computed.count; i++)
        if (computed.items[i].expr->traits & EXPR_VOLATILE)
            return true;
    return false;
}

static bool passes_conditions(const struct relation *relation)
{
    switch (relation->kind) {
    case RELATION_FILTER:
        return !(relation->filter->traits & EXPR_VOLATILE);
    case RELATION_PROJECT:
        return !computes_volatile(relation->project);
    case RELATION_AGGREGATE:
        return relation->aggregate.keys.count > 0 && relation->aggregate.sets.count == 0 &&
               !computes_volatile(relation->aggregate.keys);
    default:
        return false;
    }
}

const struct relation *join_lookup_scan(const struct relation *relation)
{
    for (int depth = 0; depth < LOOKUP_DEPTH_MAX && passes_conditions(relation); depth++)
        relation = relation->input;
    return relation->kind == RELATION_SCAN && relation->scan.table->kind != TABLE_SYSTEM ? relation
                                                                                         : NULL;
}

static void find_computed(computed_list computed, const struct expr **column)
{
    for (size_t i = 0; (*column)->kind == EXPR_COLUMN && i < computed.count; i++) {
        if (computed.items[i].id == (*column)->index) {
            *column = computed.items[i].expr;
            return;
        }
    }
}

/* The column of the leaf's scan that `operand` only renames; or NULL. */
static const struct expr *lower_column(const struct join_leaf *leaf, const struct expr *operand)
{
    for (const struct relation *step = leaf->relation; step != leaf->scan; step = step->input)
        if (step->kind != RELATION_FILTER)
            find_computed(step->kind == RELATION_PROJECT ? step->project : step->aggregate.keys,
                          &operand);
    bool scanned = operand->kind == EXPR_COLUMN && operand->index - leaf->scan->scan.first_id <
                                                       leaf->scan->scan.table->column_count;
    return scanned ? operand : NULL;
}

static enum status gather_conditions(struct join_graph *graph, uint64_t left, uint64_t right,
                                     expr_list *conditions, struct error *err)
{
    struct arena *arena = graph->planning->arena;
    const struct join_leaf *leaf = join_graph_leaf(graph, right);
    for (size_t i = 0; i < graph->found_count; i++) {
        const struct join_predicate *predicate = graph->found[i];
        const struct expr *condition = predicate->expr;
        if (join_filters_after(predicate, leaf->kind))
            continue;
        if (relation_scanned(leaf->relation) == NULL) {
            int side = join_key_side(predicate, left, right);
            if (side < 0)
                continue;
            const struct expr *args[] = {lower_column(leaf, condition->args[side]),
                                         condition->args[!side]};
            if (args[0] == NULL)
                continue;
            struct expr lowered = *condition;
            lowered.args = args;
            TRY(expr_make(arena, &lowered, &condition, err));
        }
        TRY_PUSH(arena, conditions, err, condition);
    }
    return STATUS_OK;
}

enum status join_plan_lookup(struct join_graph *graph, uint64_t left, uint64_t right,
                             struct stream *stream, struct error *err)
{
    struct planning *planning = graph->planning;
    const struct join_leaf *leaf = join_graph_leaf(graph, right);
    struct probe probe = {leaf->scan};
    TRY(gather_conditions(graph, left, right, &probe.conditions, err));
    bool one_is_enough =
        relation_scanned(leaf->relation) != NULL &&
        (leaf->kind == JOIN_SEMI || leaf->kind == JOIN_ANTI || leaf->kind == JOIN_MARK);
    planning->probe = probe;
    enum status status = plan_relation(
        planning, leaf->relation, one_is_enough ? &(struct wish){.rows = 1} : NO_WISH, stream, err);
    planning->probe = (struct probe){0};
    return status;
}
