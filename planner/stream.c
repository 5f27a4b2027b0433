/* Builds plan nodes, and pushes their work into a scan's fragment where that can do it. */
#include "planner/planning.h"

enum status stream_describe(struct planning *planning, struct stream *stream, const uint32_t *ids,
                            size_t width, struct error *err)
{
    struct type *types;
    const char **names;
    TRY_NEW(types, planning->arena, width, err);
    TRY_NEW(names, planning->arena, width, err);
    for (size_t i = 0; i < width; i++) {
        types[i] = planning->query->columns.items[ids[i]].type;
        names[i] = planning->query->columns.items[ids[i]].name;
        if (planning->joining)
            TRY(planning_label(planning, ids[i], &names[i], err));
    }
    stream->ids = ids;
    stream->node->width = (uint32_t)width;
    stream->node->types = types;
    stream->node->names = names;
    return STATUS_OK;
}

static enum status push_node(struct planning *planning, struct stream *stream, enum plan_kind kind,
                             struct error *err)
{
    const struct plan_node *input = stream->node;
    TRY_NEW(stream->node, planning->arena, 1, err);
    stream->node->kind = kind;
    stream->node->input = input;
    if (input != NULL) {
        stream->node->rows = input->rows;
        stream->node->cost = input->cost + input->rows * COST_PASS;
    }
    return STATUS_OK;
}

enum status stream_push(struct planning *planning, struct stream *stream, enum plan_kind kind,
                        const uint32_t *ids, size_t width, struct error *err)
{
    TRY(push_node(planning, stream, kind, err));
    return stream_describe(planning, stream, ids, width, err);
}

enum status stream_wrap(struct planning *planning, struct stream *stream, enum plan_kind kind,
                        struct error *err)
{
    TRY(push_node(planning, stream, kind, err));
    struct plan_node *node = stream->node;
    node->width = node->input->width;
    node->types = node->input->types;
    node->names = node->input->names;
    planning_set_layout(planning, stream->ids, node->width);
    return STATUS_OK;
}

struct fragment *stream_open_fragment(const struct stream *stream)
{
    struct fragment *fragment = &stream->node->scan;
    bool open =
        stream->node->kind == PLAN_SCAN && fragment->aggregation == NULL && fragment->limit == NULL;
    return open ? fragment : NULL;
}

enum status stream_filter(struct planning *planning, struct stream *stream, expr_list conditions,
                          struct error *err)
{
    if (conditions.count == 0)
        return STATUS_OK;
    double share;
    const struct expr *all;
    TRY(estimate_selectivity(&planning->estimator, NULL, conditions, &share, err));
    TRY(expr_junction(planning->arena, EXPR_AND, conditions.items, conditions.count, &all, err));
    TRY(stream_wrap(planning, stream, PLAN_FILTER, err));
    struct plan_node *node = stream->node;
    if (all->traits & EXPR_HAS_SUBQUERY)
        node->cost += node->rows * COST_SUBQUERY;
    node->rows = MAX(node->rows * share, 1);
    return planning_translate(planning, all, &node->filter, err);
}

static bool are_columns(expr_list exprs)
{
    for (size_t i = 0; i < exprs.count; i++)
        if (exprs.items[i]->kind != EXPR_COLUMN)
            return false;
    return true;
}

static bool is_identity(expr_list exprs, uint32_t width)
{
    for (size_t i = 0; i < exprs.count; i++)
        if (exprs.items[i]->kind != EXPR_COLUMN || exprs.items[i]->index != i)
            return false;
    return exprs.count == width;
}

static bool any_is_volatile(expr_list exprs)
{
    for (size_t i = 0; i < exprs.count; i++)
        if (exprs.items[i]->traits & (EXPR_VOLATILE | EXPR_HAS_SUBQUERY))
            return true;
    return false;
}

/* The node's own projection, if `exprs` can take its place with nothing computed more often. */
static expr_list *absorbing_projection(struct plan_node *node, expr_list exprs)
{
    expr_list *own = &node->project;
    bool limited = false;
    if (node->kind == PLAN_SCAN && node->scan.aggregation == NULL && node->scan.order.count == 0) {
        own = &node->scan.projection;
        limited = node->scan.limit != NULL;
    } else if (node->kind != PLAN_PROJECT) {
        return NULL;
    }
    return (are_columns(exprs) ? !any_is_volatile(*own) : !limited && are_columns(*own)) ? own
                                                                                         : NULL;
}

static enum status compose_node(void *context, const struct expr *expr,
                                const struct expr **replacement, struct error *err)
{
    const expr_list *below = context;
    (void)err;
    if (expr->kind == EXPR_COLUMN)
        *replacement = below->items[expr->index];
    return STATUS_OK;
}

static enum status translate_outputs(struct planning *planning, id_list ids,
                                     const struct expr *const *exprs, expr_list *outputs,
                                     struct error *err)
{
    *outputs = (expr_list){.count = ids.count};
    TRY_NEW(outputs->items, planning->arena, ids.count, err);
    for (size_t i = 0; i < ids.count; i++) {
        const struct expr *expr = exprs != NULL ? exprs[i] : NULL;
        if (expr == NULL)
            TRY(expr_column(planning->arena, planning->query->columns.items[ids.items[i]].type,
                            ids.items[i], &expr, err));
        TRY(planning_translate(planning, expr, &outputs->items[i], err));
    }
    return STATUS_OK;
}

enum status stream_project(struct planning *planning, struct stream *stream, id_list ids,
                           const struct expr *const *exprs, struct error *err)
{
    struct plan_node *node = stream->node;
    if (exprs == NULL && ids.count == node->width &&
        slice_equal(slice_make(ids.items, ids.count * sizeof *ids.items),
                    slice_make(stream->ids, ids.count * sizeof *ids.items)))
        return STATUS_OK;
    expr_list outputs;
    planning_set_layout(planning, stream->ids, node->width);
    TRY(translate_outputs(planning, ids, exprs, &outputs, err));
    if (is_identity(outputs, node->width)) {
        stream->ids = ids.items;
        return STATUS_OK;
    }
    expr_list *own = absorbing_projection(node, outputs);
    if (own == NULL) {
        TRY(stream_push(planning, stream, PLAN_PROJECT, ids.items, ids.count, err));
        stream->node->project = outputs;
        return STATUS_OK;
    }
    for (size_t i = 0; i < outputs.count; i++)
        TRY(expr_rewrite(planning->arena, outputs.items[i], compose_node, own, &outputs.items[i],
                         err));
    *own = outputs;
    return stream_describe(planning, stream, ids.items, ids.count, err);
}

enum status stream_sort(struct planning *planning, struct stream *stream, sort_list order,
                        double kept, struct error *err)
{
    TRY(stream_wrap(planning, stream, PLAN_SORT, err));
    stream->node->cost += cost_sort(stream->node->rows, kept);
    return planning_translate_order(planning, order, &stream->node->limit.order, err);
}

enum status stream_distinct(struct planning *planning, struct stream *stream, struct error *err)
{
    TRY(stream_wrap(planning, stream, PLAN_AGGREGATE, err));
    struct plan_node *node = stream->node;
    for (uint32_t i = 0; i < node->width; i++) {
        const struct expr *key;
        TRY(expr_column(planning->arena, node->types[i], i, &key, err));
        TRY_PUSH(planning->arena, &node->aggregate.keys, err, key);
    }
    node->cost += node->rows * COST_NEW_GROUP;
    return STATUS_OK;
}

/* Makes a sort over a scan the scan's own top-N. */
static void push_top(struct stream *stream)
{
    const struct plan_node *sort = stream->node;
    struct stream below = {(struct plan_node *)sort->input};
    if (stream_open_fragment(&below) == NULL)
        return;
    below.node->scan.order = sort->limit.order;
    below.node->cost = sort->cost;
    stream->node = below.node;
}

enum status stream_limit(struct planning *planning, struct stream *stream, const struct expr *count,
                         const struct expr *offset, double rows, struct error *err)
{
    planning_set_layout(planning, NULL, 0);
    TRY(planning_translate(planning, count, &count, err));
    TRY(planning_translate(planning, offset, &offset, err));
    bool sorts = stream->node->kind == PLAN_SORT && stream->node->limit.count == NULL;
    if (count != NULL && sorts)
        push_top(stream);
    struct fragment *fragment = stream_open_fragment(stream);
    if (count != NULL && fragment != NULL) {
        fragment->limit = count;
        fragment->offset = offset;
    } else {
        if (count == NULL || !sorts)
            TRY(stream_wrap(planning, stream, PLAN_LIMIT, err));
        stream->node->limit.count = count;
        stream->node->limit.offset = offset;
    }
    stream->node->rows = MAX(MIN(stream->node->rows, rows), 1);
    return STATUS_OK;
}

enum status stream_combine(struct planning *planning, enum plan_kind kind,
                           const struct stream *inputs, size_t count, id_list ids,
                           struct stream *stream, struct error *err)
{
    *stream = (struct stream){0};
    TRY(stream_push(planning, stream, kind, ids.items, ids.count, err));
    struct plan_node *node = stream->node;
    node->set.all = true;
    for (size_t i = 0; i < count; i++) {
        TRY_PUSH(planning->arena, &node->set.inputs, err, inputs[i].node);
        node->rows += inputs[i].node->rows;
        node->cost += inputs[i].node->cost;
    }
    return STATUS_OK;
}
