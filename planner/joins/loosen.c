/*
 * `k IN (SELECT ...)` over a few rows is best started from those rows. With their duplicates gone,
 * a semi join is an inner one, which may be made in any order.
 */
#include "planner/joins/graph.h"

/* The columns of the leaf that its condition equates with others. Empty if it reads them otherwise.
 */
static enum status equated_columns(const struct join_graph *graph, size_t leaf, id_list *ids,
                                   struct error *err)
{
    uint64_t own = leaf_bit(leaf);
    for (size_t i = 0; i < graph->predicates.count; i++) {
        const struct join_predicate *predicate = &graph->predicates.items[i];
        if (predicate->owner != (int)leaf || !(predicate->leaves & own))
            continue;
        int side = join_key_side(predicate, ~own, own);
        const struct expr *column = side >= 0 ? monotone_strip(predicate->expr->args[side]) : NULL;
        if (column == NULL || column->kind != EXPR_COLUMN) {
            ids->count = 0;
            return STATUS_OK;
        }
        TRY_PUSH(graph->planning->arena, ids, err, column->index);
    }
    return STATUS_OK;
}

/* Whether looking the leaf's rows up in what it filters could cost less than reading that. */
static bool could_lead(const struct join_graph *graph, const struct join_leaf *leaf)
{
    if (leaf->kind != JOIN_SEMI || leaf->requires == 0)
        return false;
    const struct join_leaf *filtered = join_graph_leaf(graph, leaf->requires);
    return filtered != NULL && filtered->scan != NULL &&
           leaf->stream.node->rows * (COST_LOOP + graph->planning->costs->get) <
               filtered->stream.node->cost;
}

static enum status loosen_leaf(struct join_graph *graph, size_t position, id_list ids,
                               struct error *err)
{
    struct planning *planning = graph->planning;
    struct join_leaf *leaf = &graph->leaves.items[position];
    /* Projecting may change the node, which the graph that this was copied from still has. */
    TRY_ALLOC(leaf->stream.node =
                  arena_copy(planning->arena, leaf->stream.node, sizeof *leaf->stream.node),
              err);
    TRY(stream_project(planning, &leaf->stream, ids, NULL, err));
    TRY(stream_distinct(planning, &leaf->stream, err));
    leaf->kind = JOIN_INNER;
    leaf->requires = 0;
    leaf->scan = NULL;
    for (size_t i = 0; i < graph->predicates.count; i++)
        if (graph->predicates.items[i].owner == (int)position)
            graph->predicates.items[i].owner = -1;
    return STATUS_OK;
}

static enum status copy_graph(const struct join_graph *graph, struct join_graph *copy,
                              struct error *err)
{
    struct arena *arena = &graph->planning->estimator.arena;
    *copy = *graph;
    TRY_ALLOC(copy->leaves.items = arena_copy(arena, graph->leaves.items,
                                              graph->leaves.count * sizeof *graph->leaves.items),
              err);
    TRY_ALLOC(copy->predicates.items =
                  arena_copy(arena, graph->predicates.items,
                             graph->predicates.count * sizeof *graph->predicates.items),
              err);
    for (size_t i = 0; i < copy->leaves.count; i++)
        memset(&copy->leaves.items[i].lookups, 0, sizeof copy->leaves.items[i].lookups);
    return STATUS_OK;
}

enum status join_graph_loosen(const struct join_graph *graph, struct join_graph *loose,
                              struct error *err)
{
    *loose = (struct join_graph){0};
    for (size_t i = 0; i < graph->leaves.count; i++) {
        id_list ids = {0};
        if (could_lead(graph, &graph->leaves.items[i]))
            TRY(equated_columns(graph, i, &ids, err));
        if (ids.count > 0 && loose->planning == NULL)
            TRY(copy_graph(graph, loose, err));
        if (ids.count > 0)
            TRY(loosen_leaf(loose, i, ids, err));
    }
    return STATUS_OK;
}
