/* Turns plan nodes into stages. */
#include "exec/fragment/shipped_scan.h"
#include "exec/query/scan/cell_casts.h"
#include "exec/query/scan/rescan.h"
#include "exec/query/stages/stages.h"

static enum status add_order_and_limit(struct stage **stage, sort_list order,
                                       const struct expr *count, const struct expr *offset,
                                       struct error *err)
{
    if (order.count > 0)
        TRY(sort_add(stage, order, (struct sort_groups){0}, err));
    if (count == NULL && offset == NULL)
        return STATUS_OK;
    return limit_add(stage, count, offset, (sort_list){0}, err);
}

static enum status build_fragment(struct scope *scope, const struct fragment *fragment,
                                  struct stage **stage, struct error *err)
{
    if (fragment->placement != NULL && fragment->placement->shipped != NULL) {
        TRY(shipped_scan_create(scope, fragment->placement, stage, err));
        fragment = &fragment->placement->rest;
        if (fragment->filter != NULL)
            TRY(filter_add(stage, fragment->filter, err));
        TRY(project_add(stage, fragment->projection, err));
    } else {
        /* Rescans know a fragment by its address, so one that may run again is not copied. */
        if (scope->parent == NULL)
            TRY(cell_casts_fold(scope->arena, &fragment, err));
        TRY(scan_create(scope, fragment, stage, err));
    }
    if (fragment->aggregation != NULL)
        TRY(aggregate_stage_add(stage, fragment->aggregation, err));
    return add_order_and_limit(stage, fragment->order, fragment->limit, fragment->offset, err);
}

/* `*stage` is the node's input, if it has one. */
static enum status build_node(struct scope *scope, const struct plan_node *node,
                              struct stage **stage, struct error *err)
{
    switch (node->kind) {
    case PLAN_SCAN:
        return build_fragment(scope, &node->scan, stage, err);
    case PLAN_SYSTEM_SCAN:
    case PLAN_CTE:
    case PLAN_WORK:
        return stored_scan_create(scope, node, stage, err);
    case PLAN_VALUES:
        return values_create(scope, node, stage, err);
    case PLAN_FUNCTION:
        return function_scan_create(scope, node, stage, err);
    case PLAN_FILTER:
        TRY(filter_add(stage, node->filter, err));
        return rescan_add_for_filter(stage, node, err);
    case PLAN_PROJECT:
        return project_add_guarded(stage, node->project, NULL, err);
    case PLAN_HASH_JOIN:
        return hash_join_add(stage, node, err);
    case PLAN_MERGE_JOIN:
        return merge_join_add(stage, node, err);
    case PLAN_LOOP_JOIN:
        return (expansion_suits(*stage, node) ? expansion_add : loop_join_add)(stage, node, err);
    case PLAN_AGGREGATE:
        return aggregate_stage_add(stage, &node->aggregate, err);
    case PLAN_WINDOW:
        return window_add(stage, node, err);
    case PLAN_SORT:
        if (node->limit.groups.rows != 0)
            return sort_add(stage, node->limit.order, node->limit.groups, err);
        return add_order_and_limit(stage, node->limit.order, node->limit.count, node->limit.offset,
                                   err);
    case PLAN_LIMIT:
        return limit_add(stage, node->limit.count, node->limit.offset, node->limit.order, err);
    case PLAN_DISTINCT_ON:
        return distinct_on_add(stage, node->distinct_on, err);
    case PLAN_APPEND:
        return append_create(scope, node, stage, err);
    case PLAN_SET:
        return set_operation_create(scope, node, stage, err);
    case PLAN_RECURSIVE:
        return recursion_create(scope, node, stage, err);
    case PLAN_LOCK:
        return lock_add(stage, node, err);
    }
    return error_set(err, SQLSTATE_INTERNAL_ERROR, "unknown kind of plan node %d", node->kind);
}

enum status stage_build(struct scope *scope, const struct plan_node *node, struct stage **stage,
                        struct error *err)
{
    struct stage *built = NULL;
    if (node->input != NULL)
        TRY(stage_build(scope, node->input, &built, err));
    TRY(build_node(scope, node, &built, err));
    assert(built != NULL && built->width == node->width);
    if (scope->run->counters != NULL) {
        for (struct stage *part = built; part != NULL && part->counters == NULL; part = part->input)
            part->counters = &scope->run->counters[node->number];
        built->measured = true;
    }
    *stage = built;
    return STATUS_OK;
}
