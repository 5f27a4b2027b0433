#include "planner/planner.h"

#include "planner/access/scan.h"
#include "planner/placement.h"
#include "planner/rewrite/rewrite.h"
#include "planner/staleness.h"

const struct plan_node *plan_node_input(const struct plan_node *node, size_t i)
{
    switch (node->kind) {
    case PLAN_APPEND:
    case PLAN_SET:
    case PLAN_RECURSIVE:
        return i < node->set.inputs.count ? node->set.inputs.items[i] : NULL;
    case PLAN_HASH_JOIN:
    case PLAN_MERGE_JOIN:
    case PLAN_LOOP_JOIN:
        return i == 0 ? node->input : i == 1 ? node->join.right : NULL;
    default:
        return i == 0 ? node->input : NULL;
    }
}

/* Numbers the nodes that are left after all choices, and gathers what the plan says of them. */
static enum status adopt(struct planning *planning, const struct plan_node *node, bool probed,
                         struct error *err)
{
    ((struct plan_node *)node)->number = planning->plan->node_count++;
    planning->plan->serial |= node->kind == PLAN_SYSTEM_SCAN || node->kind == PLAN_LOCK;
    if (node->kind == PLAN_SCAN) {
        TRY(access_adopt(planning, &node->scan.access, err));
        TRY(fragment_place(planning->arena, planning->request, (struct plan_node *)node, probed,
                           err));
    }
    const struct plan_node *input;
    for (size_t i = 0; (input = plan_node_input(node, i)) != NULL; i++)
        TRY(adopt(planning, input, i == 0 ? probed : node->kind == PLAN_LOOP_JOIN, err));
    return STATUS_OK;
}

static enum status plan_subquery(struct planning *planning, const struct subquery *subquery,
                                 struct subplan *subplan, struct error *err)
{
    struct wish wish = {.rows = subquery->kind == SUBQUERY_EXISTS ? 1 : ALL_ROWS};
    struct stream stream;
    planning_use(planning, subquery->result, 1);
    TRY(plan_relation(planning, subquery->relation, &wish, &stream, err));
    planning_use(planning, subquery->result, -1);
    subplan->root = stream.node;
    subplan->correlated = planning->outer.count > 0;
    subplan->remembers = subplan->correlated && !planning->request->plain;
    planning_set_layout(planning, stream.ids, stream.node->width);
    TRY(planning_translate(planning, subquery->result, &subplan->result, err));
    for (size_t i = 0; i < subquery->inputs.count; i++) {
        uint32_t parameter;
        TRY(planning_parameter(planning, subquery->inputs.items[i], &parameter, err));
        TRY_PUSH(planning->arena, &subplan->inputs, err, parameter);
    }
    planning_forget_outer(planning, 0);
    return adopt(planning, stream.node, false, err);
}

static enum status plan_whole(struct planning *planning, const struct relation *relation,
                              id_list ids, const struct plan_node **root, struct error *err)
{
    struct stream stream;
    TRY(plan_outputs(planning, relation, ids, NO_WISH, &stream, err));
    if (planning->outer.count > 0)
        return error_set(err, SQLSTATE_INTERNAL_ERROR,
                         "column \"%s\" is read where it is not computed",
                         planning->query->columns.items[planning->outer.items[0]].name);
    *root = stream.node;
    return adopt(planning, stream.node, false, err);
}

static enum status plan_parts(struct planning *planning, struct error *err)
{
    const struct query *query = planning->query;
    struct plan *plan = planning->plan;
    TRY_NEW(planning->columns, planning->arena, query->columns.count, err);
    TRY_NEW(plan->ctes.items, planning->arena, query->ctes.count, err);
    TRY_NEW(plan->subplans.items, planning->arena, query->subqueries.count, err);
    plan->ctes.count = query->ctes.count;
    plan->subplans.count = query->subqueries.count;

    for (size_t i = 0; i < query->ctes.count; i++) {
        const struct common_table *cte = &query->ctes.items[i];
        if (cte->relation != NULL)
            TRY(plan_whole(planning, cte->relation, cte->ids, &plan->ctes.items[i], err));
    }
    TRY(plan_whole(planning, query->root, query->outputs, &plan->root, err));
    for (size_t i = 0; i < query->subqueries.count; i++) {
        plan->subplans.items[i].kind = query->subqueries.items[i].kind;
        planning->repeating = planning->repeated != NULL && planning->repeated[i];
        if (query->subqueries.items[i].relation != NULL)
            TRY(plan_subquery(planning, &query->subqueries.items[i], &plan->subplans.items[i],
                              err));
    }
    return plan_watch_cost(planning->arena, plan, err);
}

enum status plan_query(struct arena *arena, struct query *query, const struct plan_request *request,
                       const struct plan **plan, struct error *err)
{
    const bool *repeated = NULL;
    if (!request->plain)
        TRY(rewrite_query(arena, query, request->context, &repeated, err));
    struct planning planning = {
        .arena = arena,
        .query = query,
        .request = request,
        .costs = read_costs_of(request->store),
        .estimator = estimator_make(request, query->parameter_count),
        .repeated = repeated,
        .stack_start = (uintptr_t)__builtin_frame_address(0),
    };
    TRY_NEW(planning.plan, arena, 1, err);
    planning.plan->user_parameter_count = planning.plan->parameter_count = query->parameter_count;
    planning.plan->serial = query->serial;
    enum status status = plan_parts(&planning, err);
    estimator_free(&planning.estimator);
    *plan = planning.plan;
    return status;
}
