/* Builds the nodes of the tree that the search found, and those of lateral joins. */
#include "planner/joins/join.h"

#include "planner/access/scan.h"
#include "planner/joins/graph.h"

/* A join that is being put together. Its expressions still name columns by id. */
struct joining {
    struct stream left;
    struct stream right;
    struct join join;
    uint32_t mark_id;
    expr_list conditions;
    expr_list after;
};

/* Has the join set the parameters of those outer columns, after the first `count`, in `left`. */
static enum status claim_outer(struct planning *planning, size_t count, id_list left,
                               struct join *join, struct error *err)
{
    id_list *outer = &planning->outer;
    planning_set_layout(planning, left.items, left.count);
    for (size_t i = count; i < outer->count; i++) {
        uint32_t id = outer->items[i];
        if (planning_position(planning, id) < 0) {
            outer->items[count++] = id;
            continue;
        }
        struct computed_column binding = {planning->columns[id].parameter - 1};
        TRY(expr_column(planning->arena, planning->query->columns.items[id].type, id, &binding.expr,
                        err));
        TRY_PUSH(planning->arena, &join->bindings, err, binding);
        planning->columns[id].parameter = 0;
    }
    outer->count = count;
    return STATUS_OK;
}

/* Translates what reads only one input. */
static enum status translate_sides(struct planning *planning, struct joining *joining,
                                   struct error *err)
{
    struct join_key *keys = joining->join.keys.items;
    struct computed_column *bindings = joining->join.bindings.items;
    planning_set_layout(planning, joining->left.ids, joining->left.node->width);
    for (size_t i = 0; i < joining->join.bindings.count; i++)
        TRY(planning_translate(planning, bindings[i].expr, &bindings[i].expr, err));
    for (size_t i = 0; i < joining->join.keys.count; i++)
        TRY(planning_translate(planning, keys[i].left, &keys[i].left, err));
    planning_set_layout(planning, joining->right.ids, joining->right.node->width);
    for (size_t i = 0; i < joining->join.keys.count; i++)
        TRY(planning_translate(planning, keys[i].right, &keys[i].right, err));
    return STATUS_OK;
}

/* Makes the node, which gives the columns that are still in use. */
static enum status make_join(struct planning *planning, enum plan_kind method,
                             struct joining *joining, struct stream *stream, struct error *err)
{
    struct arena *arena = planning->arena;
    struct join *join = &joining->join;
    TRY(translate_sides(planning, joining, err));
    id_list all = stream_ids(&joining->left), given = {0};
    for (uint32_t i = 0; i < joining->right.node->width; i++)
        TRY_PUSH(arena, &all, err, joining->right.ids[i]);
    planning_set_layout(planning, all.items, all.count);
    TRY(expr_junction(arena, EXPR_AND, joining->conditions.items, joining->conditions.count,
                      &join->condition, err));
    TRY(planning_translate(planning, join->condition, &join->condition, err));

    if (join->kind == JOIN_MARK)
        TRY_PUSH(arena, &all, err, joining->mark_id);
    bool gives_right =
        join->kind != JOIN_SEMI && join->kind != JOIN_ANTI && join->kind != JOIN_MARK;
    for (uint32_t i = 0; i < all.count; i++) {
        bool right = i - joining->left.node->width < joining->right.node->width;
        if (planning_is_used(planning, all.items[i]) && (gives_right || !right)) {
            TRY_PUSH(arena, &join->outputs, err, i);
            TRY_PUSH(arena, &given, err, all.items[i]);
        }
    }
    join->right = joining->right.node;
    *stream = (struct stream){joining->left.node};
    TRY(stream_push(planning, stream, method, given.items, given.count, err));
    stream->node->join = *join;
    return STATUS_OK;
}

/* Sorts the found predicates into keys, conditions and filters. */
static enum status place_predicates(struct join_graph *graph, const struct join_tree *tree,
                                    struct joining *joining, struct error *err)
{
    struct arena *arena = graph->planning->arena;
    bool loops = tree->method == PLAN_LOOP_JOIN;
    bool scan_decides =
        loops && relation_scanned(join_graph_leaf(graph, tree->right->leaves)->relation) != NULL;
    for (size_t i = 0; i < graph->found_count; i++) {
        const struct expr *expr = graph->found[i]->expr;
        int side = join_key_side(graph->found[i], tree->left->leaves, tree->right->leaves);
        if (join_filters_after(graph->found[i], joining->join.kind))
            TRY_PUSH(arena, &joining->after, err, expr);
        else if (side >= 0 && !loops)
            TRY_PUSH(arena, &joining->join.keys, err,
                     (struct join_key){expr->args[!side], expr->args[side],
                                       expr->compare == COMPARE_NOT_DISTINCT});
        else if (!scan_decides)
            TRY_PUSH(arena, &joining->conditions, err, expr);
    }
    return STATUS_OK;
}

/* The columns of the predicates that have been applied within `leaves` are no longer needed. */
static void release_predicates(struct join_graph *graph, uint64_t leaves)
{
    for (size_t i = 0; i < graph->predicates.count; i++) {
        struct join_predicate *predicate = &graph->predicates.items[i];
        uint64_t needed = predicate->owner >= 0 ? leaf_bit(predicate->owner) : predicate->leaves;
        if (!predicate->released && (needed & ~leaves) == 0) {
            planning_use(graph->planning, predicate->expr, -1);
            predicate->released = true;
        }
    }
}

static NO_INLINE enum status join_streams(struct join_graph *graph, const struct join_tree *tree,
                                          struct stream *stream, const struct stream *right,
                                          struct error *err)
{
    struct planning *planning = graph->planning;
    const struct join_leaf *leaf = join_graph_leaf(graph, tree->right->leaves);
    struct joining joining = {*stream, *right, {join_graph_kind(graph, tree->right->leaves)}};
    joining.mark_id = leaf != NULL ? leaf->mark_id : 0;
    joining.join.build_left = tree->build_left;
    join_graph_connect(graph, tree->left->leaves, tree->right->leaves);
    TRY(place_predicates(graph, tree, &joining, err));
    release_predicates(graph, tree->leaves);
    planning_use_all(planning, joining.after, 1);
    if (tree->method == PLAN_LOOP_JOIN) {
        size_t outer_count = planning->outer.count;
        planning_use_all(planning, joining.conditions, 1);
        TRY(join_plan_lookup(graph, tree->left->leaves, tree->right->leaves, &joining.right, err));
        planning_use_all(planning, joining.conditions, -1);
        TRY(claim_outer(planning, outer_count, stream_ids(stream), &joining.join, err));
    }
    TRY(make_join(planning, tree->method, &joining, stream, err));
    planning_use_all(planning, joining.after, -1);
    stream->node->cost = tree->cost;
    stream->node->rows = joining.after.count > 0 ? MAX(tree->rows, tree->left->rows) : tree->rows;
    TRY(stream_filter(planning, stream, joining.after, err));
    stream->node->rows = tree->rows;
    return STATUS_OK;
}

static enum status build_tree(struct join_graph *graph, const struct join_tree *tree,
                              struct stream *stream, struct error *err)
{
    if (tree->left == NULL) {
        *stream = join_graph_leaf(graph, tree->leaves)->stream;
        return STATUS_OK;
    }
    struct stream right;
    TRY(build_tree(graph, tree->left, stream, err));
    TRY(build_tree(graph, tree->right, &right, err));
    return join_streams(graph, tree, stream, &right, err);
}

static enum status plan_leaf(struct planning *planning, struct join_leaf *leaf, struct error *err)
{
    TRY(plan_relation(planning, leaf->relation, NO_WISH, &leaf->stream, err));
    leaf->table_rows = leaf->stream.node->rows;
    if (!planning->request->plain)
        leaf->scan = join_lookup_scan(leaf->relation);
    if (leaf->scan == NULL || relation_scanned(leaf->relation) == NULL)
        return STATUS_OK;
    return estimate_space_rows(&planning->estimator, &leaf->scan->scan.table->keyspace,
                               &leaf->table_rows, err);
}

static NO_INLINE enum status plan_graph(struct planning *planning, const struct relation *relation,
                                        const struct wish *wish, struct stream *stream,
                                        struct error *err)
{
    struct join_graph graph = {planning};
    TRY(join_graph_flatten(&graph, relation, err));
    for (size_t i = 0; i < graph.leaves.count; i++)
        TRY(plan_leaf(planning, &graph.leaves.items[i], err));
    TRY(join_graph_analyze(&graph, wish->order, err));
    const struct join_tree *tree;
    bool ordered;
    TRY(join_search(&graph, wish, &tree, &ordered, err));
    TRY(build_tree(&graph, tree, stream, err));
    stream->ordered = ordered;
    return STATUS_OK;
}

static void use_bindings(struct planning *planning, const struct join *join, int change)
{
    for (size_t i = 0; i < join->bindings.count; i++)
        planning_use(planning, join->bindings.items[i].expr, change);
}

/* The right is planned first, which shows what it reads of the left. */
static NO_INLINE enum status plan_lateral(struct planning *planning,
                                          const struct relation *relation, const struct wish *wish,
                                          struct stream *stream, struct error *err)
{
    struct joining *joining;
    TRY_NEW(joining, planning->arena, 1, err);
    joining->join.kind = relation->join.kind;
    joining->mark_id = relation->join.mark_id;
    TRY(expr_conjuncts(planning->arena, relation->join.condition, &joining->conditions, err));
    size_t outer_count = planning->outer.count;
    planning_use_all(planning, joining->conditions, 1);
    TRY(plan_relation(planning, relation->join.right, NO_WISH, &joining->right, err));

    id_list left = {0};
    TRY(relation_columns(&planning->estimator.arena, relation->input, &left, err));
    TRY(claim_outer(planning, outer_count, left, &joining->join, err));
    use_bindings(planning, &joining->join, 1);
    TRY(plan_relation(planning, relation->input, &(struct wish){wish->order, .rows = wish->rows},
                      &joining->left, err));
    use_bindings(planning, &joining->join, -1);
    planning_use_all(planning, joining->conditions, -1);
    TRY(make_join(planning, PLAN_LOOP_JOIN, joining, stream, err));

    const struct plan_node *right = joining->right.node;
    stream->ordered = joining->left.ordered;
    stream->node->cost += stream->node->rows * (COST_LOOP + right->cost);
    if (relation->join.kind == JOIN_INNER || relation->join.kind == JOIN_LEFT)
        stream->node->rows *= MAX(right->rows, 1);
    return STATUS_OK;
}

enum status plan_join(struct planning *planning, const struct relation *relation,
                      const struct wish *wish, struct stream *stream, struct error *err)
{
    planning->joining = true;
    return relation->join.lateral ? plan_lateral(planning, relation, wish, stream, err)
                                  : plan_graph(planning, relation, wish, stream, err);
}
