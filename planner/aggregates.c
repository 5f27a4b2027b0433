/* Plans GROUP BY, DISTINCT and windows. */
#include "planner/access/scan.h"
#include "sql/functions/function.h"

#define SEEKING_CALLS_MAX 16

static void use_call(struct planning *planning, const struct aggregate_call *call, int change)
{
    planning_use(planning, call->call, change);
    planning_use(planning, call->filter, change);
    planning_use_order(planning, call->order, change);
}

static enum status translate_call(struct planning *planning, struct aggregate_call *call,
                                  struct error *err)
{
    TRY(planning_translate(planning, call->call, &call->call, err));
    TRY(planning_translate(planning, call->filter, &call->filter, err));
    return planning_translate_order(planning, call->order, &call->order, err);
}

static void use_aggregate(struct planning *planning, const struct relation *relation, int change)
{
    for (size_t i = 0; i < relation->aggregate.keys.count; i++)
        planning_use(planning, relation->aggregate.keys.items[i].expr, change);
    for (size_t i = 0; i < relation->aggregate.calls.count; i++)
        use_call(planning, &relation->aggregate.calls.items[i], change);
}

static bool is_extreme(const struct aggregate_call *call)
{
    const char *name = call->call->function->name;
    return (strcmp(name, "min") == 0 || strcmp(name, "max") == 0) && call->filter == NULL &&
           (call->call->traits & EXPR_HAS_COLUMN);
}

/* The order in which the first row decides a call of min() or max(). */
static struct sort_key extreme_key(const struct expr *call)
{
    return (struct sort_key){call->args[0], strcmp(call->function->name, "max") == 0};
}

static bool can_seek_extremes(const struct planning *planning, const struct relation *relation)
{
    aggregate_list calls = relation->aggregate.calls;
    const struct relation *scan = relation_scanned(relation->input);
    if (planning->request->plain || scan == NULL || scan->scan.sample.percent != NULL ||
        relation->aggregate.keys.count + relation->aggregate.sets.count > 0 || calls.count == 0 ||
        calls.count > SEEKING_CALLS_MAX)
        return false;
    if (relation->input != scan && (relation->input->filter->traits & EXPR_VOLATILE))
        return false;
    for (size_t i = 0; i < calls.count; i++)
        if (!is_extreme(&calls.items[i]))
            return false;
    return true;
}

/* Plans the one row that decides `call`; `stream->ordered` says whether a key leads to it. */
static enum status seek_extreme(struct planning *planning, const struct relation *input,
                                const struct expr *call, struct stream *stream, struct error *err)
{
    struct sort_key key = extreme_key(call);
    const struct expr *missing, *present, *one;
    TRY(expr_make(planning->arena,
                  &(struct expr){EXPR_IS_NULL, TYPE(BOOLEAN), .count = 1, .args = call->args},
                  &missing, err));
    TRY(expr_not(planning->arena, missing, &present, err));
    planning->probe = (struct probe){relation_scanned(input), {&present, 1}};
    enum status status =
        plan_relation(planning, input, &(struct wish){{&key, 1}, .rows = 1}, stream, err);
    planning->probe = (struct probe){0};
    TRY(status);
    TRY(expr_constant(planning->arena, TYPE(BIGINT), value_integer(1), &one, err));
    return stream_limit(planning, stream, one, NULL, 1, err);
}

/* The extremes of all rows are those of a few that hold them. Leaves no node if it cannot. */
static NO_INLINE enum status seek_extremes(struct planning *planning,
                                           const struct relation *relation, struct stream *stream,
                                           struct error *err)
{
    aggregate_list calls = relation->aggregate.calls;
    struct stream *seeks;
    TRY_NEW(seeks, planning->arena, calls.count, err);
    for (size_t i = 0; i < calls.count; i++) {
        TRY(seek_extreme(planning, relation->input, calls.items[i].call, &seeks[i], err));
        if (!seeks[i].ordered)
            return STATUS_OK;
    }
    *stream = seeks[0];
    if (calls.count == 1)
        return STATUS_OK;
    return stream_combine(planning, PLAN_APPEND, seeks, calls.count, stream_ids(&seeks[0]), stream,
                          err);
}

struct key_check {
    computed_list keys;
    bool only_keys;
};

static void check_key(void *context, uint32_t id)
{
    struct key_check *check = context;
    for (size_t i = 0; i < check->keys.count; i++)
        if (check->keys.items[i].id == id)
            return;
    check->only_keys = false;
}

/* What the aggregate would like of its input: its groups together, in the order that is wished. */
static NO_INLINE enum status wish_for_groups(struct planning *planning,
                                             const struct relation *relation,
                                             const struct wish *wish, struct wish **below,
                                             bool *passes_order, struct error *err)
{
    struct key_check check = {relation->aggregate.keys, true};
    *below = NULL;
    if (check.keys.count > 0 && check.keys.count <= KEY_PARTS_MAX &&
        relation->aggregate.sets.count == 0) {
        for (size_t i = 0; i < wish->order.count; i++)
            expr_visit_columns(wish->order.items[i].expr, check_key, &check);
        struct wish order = {wish->order, .rows = wish->groups.count == 0 ? wish->rows : ALL_ROWS};
        if (check.only_keys)
            TRY(planning_substitute_wish(planning, check.keys, &order, below, err));
    } else {
        check.keys.count = 0;
    }
    *passes_order = *below != NULL;
    if (*below == NULL)
        TRY_ALLOC(*below = arena_copy(planning->arena, NO_WISH, sizeof **below), err);
    for (size_t i = 0; i < check.keys.count; i++)
        TRY_PUSH(planning->arena, &(*below)->groups, err, check.keys.items[i].expr);
    aggregate_list calls = relation->aggregate.calls;
    if (check.keys.count > 0 && calls.count == 0)
        (*below)->enough = GROUP_ANY_ROW;
    if (check.keys.count > 0 && calls.count == 1 && is_extreme(&calls.items[0])) {
        (*below)->enough = GROUP_EXTREME_ROW;
        (*below)->extreme = extreme_key(calls.items[0].call);
    }
    return STATUS_OK;
}

static enum status make_aggregation(struct planning *planning, const struct relation *relation,
                                    expr_list *keys, id_list *ids, struct aggregation *aggregation,
                                    struct error *err)
{
    for (size_t i = 0; i < relation->aggregate.keys.count; i++) {
        TRY_PUSH(planning->arena, keys, err, relation->aggregate.keys.items[i].expr);
        TRY_PUSH(planning->arena, ids, err, relation->aggregate.keys.items[i].id);
    }
    TRY(planning_translate_all(planning, *keys, &aggregation->keys, err));
    aggregation->sets = relation->aggregate.sets.items;
    aggregation->set_count = relation->aggregate.sets.count;
    if (aggregation->set_count > 0)
        TRY_PUSH(planning->arena, ids, err, relation->aggregate.set_id);
    for (size_t i = 0; i < relation->aggregate.calls.count; i++) {
        struct aggregate_call call = relation->aggregate.calls.items[i];
        TRY(translate_call(planning, &call, err));
        TRY_PUSH(planning->arena, &aggregation->calls, err, call);
        TRY_PUSH(planning->arena, ids, err, call.id);
    }
    return STATUS_OK;
}

static NO_INLINE enum status add_aggregation(struct planning *planning,
                                             const struct relation *relation, struct stream *stream,
                                             struct error *err)
{
    struct aggregation *aggregation;
    expr_list keys = {0};
    id_list ids = {0};
    TRY_NEW(aggregation, planning->arena, 1, err);
    planning_set_layout(planning, stream->ids, stream->node->width);
    TRY(make_aggregation(planning, relation, &keys, &ids, aggregation, err));
    aggregation->streaming = stream->grouped;

    struct fragment *fragment = stream_open_fragment(stream);
    if (fragment != NULL) {
        fragment->aggregation = aggregation;
        TRY(stream_describe(planning, stream, ids.items, ids.count, err));
    } else {
        TRY(stream_push(planning, stream, PLAN_AGGREGATE, ids.items, ids.count, err));
        stream->node->aggregate = *aggregation;
    }
    struct plan_node *node = stream->node;
    node->cost += node->rows * (keys.count > 0 ? COST_GROUP : COST_PASS);
    TRY(planning_groups(planning, keys, node->rows, &node->rows, err));
    node->cost += node->rows * COST_NEW_GROUP;
    planning_inherit(planning, relation->aggregate.keys);
    return STATUS_OK;
}

enum status plan_aggregate(struct planning *planning, const struct relation *relation,
                           const struct wish *wish, struct stream *stream, struct error *err)
{
    struct wish *below;
    bool passes_order;
    TRY(wish_for_groups(planning, relation, wish, &below, &passes_order, err));
    use_aggregate(planning, relation, 1);
    if (can_seek_extremes(planning, relation))
        TRY(seek_extremes(planning, relation, stream, err));
    if (stream->node == NULL)
        TRY(plan_relation(planning, relation->input, below, stream, err));
    use_aggregate(planning, relation, -1);

    stream->grouped &= below->groups.count > 0;
    TRY(add_aggregation(planning, relation, stream, err));
    bool one_row = relation->aggregate.keys.count + relation->aggregate.sets.count == 0;
    stream->ordered = one_row || (passes_order && stream->grouped && stream->ordered);
    stream->grouped = false;
    return STATUS_OK;
}

static void use_window(struct planning *planning, const struct relation *relation, int change)
{
    planning_use_all(planning, relation->window.partition, change);
    planning_use_order(planning, relation->window.order, change);
    for (size_t i = 0; i < relation->window.calls.count; i++) {
        const struct window_call *call = &relation->window.calls.items[i];
        use_call(planning, &call->function, change);
        planning_use(planning, call->frame.start.edge, change);
        planning_use(planning, call->frame.end.edge, change);
    }
}

static enum status translate_bound(struct planning *planning, struct frame_bound *bound,
                                   struct error *err)
{
    TRY(planning_translate(planning, bound->offset, &bound->offset, err));
    return planning_translate(planning, bound->edge, &bound->edge, err);
}

static NO_INLINE enum status add_window(struct planning *planning, const struct relation *relation,
                                        struct stream *stream, struct error *err)
{
    id_list ids = stream_ids(stream);
    TRY(stream_wrap(planning, stream, PLAN_WINDOW, err));
    struct plan_node *node = stream->node;
    TRY(planning_translate_all(planning, relation->window.partition, &node->window.partition, err));
    TRY(planning_translate_order(planning, relation->window.order, &node->window.order, err));
    for (size_t i = 0; i < relation->window.calls.count; i++) {
        struct window_call call = relation->window.calls.items[i];
        TRY(translate_call(planning, &call.function, err));
        TRY(translate_bound(planning, &call.frame.start, err));
        TRY(translate_bound(planning, &call.frame.end, err));
        TRY_PUSH(planning->arena, &node->window.calls, err, call);
        TRY_PUSH(planning->arena, &ids, err, call.function.id);
    }
    node->cost += node->rows * COST_ROW;
    return stream_describe(planning, stream, ids.items, ids.count, err);
}

enum status plan_window(struct planning *planning, const struct relation *relation,
                        struct stream *stream, struct error *err)
{
    struct wish below = {.rows = ALL_ROWS};
    for (size_t i = 0; i < relation->window.partition.count; i++)
        TRY_PUSH(planning->arena, &below.order, err,
                 (struct sort_key){relation->window.partition.items[i]});
    for (size_t i = 0; i < relation->window.order.count; i++)
        TRY_PUSH(planning->arena, &below.order, err, relation->window.order.items[i]);
    use_window(planning, relation, 1);
    TRY(plan_relation(planning, relation->input, &below, stream, err));
    use_window(planning, relation, -1);
    if (below.order.count > 0 && !stream->ordered)
        TRY(stream_sort(planning, stream, below.order, ALL_ROWS, err));
    stream->ordered = stream->grouped = false;
    return add_window(planning, relation, stream, err);
}
