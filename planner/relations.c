/* Plans each kind of relation, apart from scans, joins and those with aggregate calls. */
#include "base/stack.h"
#include "planner/access/scan.h"
#include "planner/joins/join.h"
#include "planner/staleness.h"
#include "sql/functions/function.h"

/* Once planning has used this much stack, it makes sure of as much again and of a reserve. */
#define STACK_UNCHECKED ((uintptr_t)32 << 10)
#define STACK_RESERVE ((size_t)128 << 10)
#define FUNCTION_ROWS_GUESS 100
#define LIMIT_ROWS_GUESS 100
#define RECURSION_ROUNDS_GUESS 10
#define NARROWED_SORT_ROWS_MIN 1000
#define GROUP_ROWS_MAX 256

enum status plan_outputs(struct planning *planning, const struct relation *relation, id_list ids,
                         const struct wish *wish, struct stream *stream, struct error *err)
{
    planning_use_ids(planning, ids, 1);
    TRY(plan_relation(planning, relation, wish, stream, err));
    planning_use_ids(planning, ids, -1);
    return stream_project(planning, stream, ids, NULL, err);
}

static NO_INLINE enum status plan_values(struct planning *planning, const struct relation *relation,
                                         struct stream *stream, struct error *err)
{
    id_list ids = relation->values.ids;
    expr_list cells = {(const struct expr **)relation->values.cells,
                       relation->values.row_count * ids.count};
    TRY(stream_push(planning, stream, PLAN_VALUES, ids.items, ids.count, err));
    planning_set_layout(planning, NULL, 0);
    TRY(planning_translate_all(planning, cells, &cells, err));
    stream->node->values.cells = cells.items;
    stream->node->values.row_count = relation->values.row_count;
    stream->node->rows = (double)relation->values.row_count;
    stream->ordered = relation->values.row_count <= 1;
    return STATUS_OK;
}

/* The value of an integer expression, if it can be told now; otherwise `*number` is kept. */
static enum status estimate_integer(struct planning *planning, const struct expr *expr,
                                    double *number, struct error *err)
{
    struct estimator *estimator = &planning->estimator;
    struct value value;
    if (expr == NULL || !expr_is_row_free(expr) || type_kind(expr->type) != KIND_INTEGER ||
        !expr_is_known(expr, estimator->known_parameters))
        return STATUS_OK;
    if (operand_value(&estimator->arena, expr, &estimator->env, &value, err) != STATUS_OK)
        return evaluation_forgive(err);
    *number = value.null ? ALL_ROWS : (double)value.integer;
    return STATUS_OK;
}

static NO_INLINE enum status plan_function(struct planning *planning,
                                           const struct relation *relation, struct stream *stream,
                                           struct error *err)
{
    id_list ids = relation->function.ids;
    TRY(stream_push(planning, stream, PLAN_FUNCTION, ids.items, ids.count, err));
    struct plan_node *node = stream->node;
    planning_set_layout(planning, NULL, 0);
    TRY(planning_translate_all(planning, relation->function.calls, &node->function.calls, err));
    node->function.ordinality = relation->function.ordinality;

    const struct expr *call = node->function.calls.items[0];
    double first = 1, last = FUNCTION_ROWS_GUESS;
    if (call->kind == EXPR_CALL && call->count == 2 &&
        strcmp(call->function->name, "generate_series") == 0) {
        TRY(estimate_integer(planning, call->args[0], &first, err));
        TRY(estimate_integer(planning, call->args[1], &last, err));
    }
    node->rows = MAX(last - first + 1, 1);
    node->cost = node->rows * COST_PASS;
    return STATUS_OK;
}

static bool is_call_of(const struct window_call *call, const char *name)
{
    return strcmp(call->function.call->function->name, name) == 0;
}

/* The highest row_number() or rank() that a condition on the window's rows allows; or 0. */
static int64_t last_place(const struct relation *window, const struct expr *condition)
{
    if (condition->kind != EXPR_COMPARE)
        return 0;
    const bool swapped = condition->args[0]->kind == EXPR_CONSTANT;
    const struct expr *column = condition->args[swapped], *bound = condition->args[!swapped];
    const enum compare_op compare =
        swapped ? compare_swapped(condition->compare) : condition->compare;
    if (column->kind != EXPR_COLUMN || bound->kind != EXPR_CONSTANT || bound->constant.null ||
        !type_is_integer(bound->type) || bound->constant.integer <= 0 ||
        (compare != COMPARE_EQ && compare != COMPARE_LE && compare != COMPARE_LT))
        return 0;
    bool is_place = false;
    for (size_t i = 0; i < window->window.calls.count; i++) {
        const struct window_call *call = &window->window.calls.items[i];
        /* Any other call may read the rows that come later. */
        if (!is_call_of(call, "row_number") && !is_call_of(call, "rank"))
            return 0;
        is_place |= call->function.id == column->index;
    }
    return is_place ? bound->constant.integer - (compare == COMPARE_LT) : 0;
}

/* If `node` is a sort of many rows, tells it that only the first `rows` of each group matter. */
static void narrow_sort(const struct planning *planning, const struct plan_node *node,
                        size_t key_count, int64_t rows)
{
    if (!planning->request->plain && node->kind == PLAN_SORT && node->limit.count == NULL &&
        node->limit.offset == NULL && node->rows >= NARROWED_SORT_ROWS_MIN &&
        key_count < node->limit.order.count && rows > 0 && rows <= GROUP_ROWS_MAX)
        ((struct plan_node *)node)->limit.groups =
            (struct sort_groups){(uint32_t)key_count, (uint32_t)rows};
}

static NO_INLINE enum status plan_filter(struct planning *planning, const struct relation *relation,
                                         const struct wish *wish, struct stream *stream,
                                         struct error *err)
{
    struct wish below = {wish->order, wish->groups, .rows = MIN(wish->rows * 4, ALL_ROWS)};
    expr_list conditions = {0};
    TRY(expr_conjuncts(planning->arena, relation->filter, &conditions, err));
    planning_use(planning, relation->filter, 1);
    TRY(plan_relation(planning, relation->input, &below, stream, err));
    planning_use(planning, relation->filter, -1);
    const struct relation *window = relation->input;
    for (size_t i = 0; window->kind == RELATION_WINDOW && i < conditions.count; i++)
        if (window->window.order.count > 0)
            narrow_sort(planning, stream->node->input, window->window.partition.count,
                        last_place(window, conditions.items[i]));
    return stream_filter(planning, stream, conditions, err);
}

static NO_INLINE enum status add_projection(struct planning *planning, computed_list computed,
                                            struct stream *stream, struct error *err)
{
    id_list ids = {0};
    const struct expr **exprs;
    TRY_NEW(exprs, planning->arena, stream->node->width + computed.count, err);
    for (uint32_t i = 0; i < stream->node->width; i++)
        if (planning_is_used(planning, stream->ids[i]))
            TRY_PUSH(planning->arena, &ids, err, stream->ids[i]);
    for (size_t i = 0; i < computed.count; i++) {
        if (planning_is_used(planning, computed.items[i].id)) {
            exprs[ids.count] = computed.items[i].expr;
            TRY_PUSH(planning->arena, &ids, err, computed.items[i].id);
        }
    }
    planning_inherit(planning, computed);
    return stream_project(planning, stream, ids, exprs, err);
}

static void use_computed(struct planning *planning, computed_list computed, int change)
{
    for (size_t i = 0; i < computed.count; i++)
        if (planning_is_used(planning, computed.items[i].id))
            planning_use(planning, computed.items[i].expr, change);
}

static NO_INLINE enum status plan_project(struct planning *planning,
                                          const struct relation *relation, const struct wish *wish,
                                          struct stream *stream, struct error *err)
{
    struct wish *below;
    TRY(planning_substitute_wish(planning, relation->project, wish, &below, err));
    use_computed(planning, relation->project, 1);
    TRY(plan_relation(planning, relation->input, below != NULL ? below : NO_WISH, stream, err));
    use_computed(planning, relation->project, -1);
    stream->ordered &= below != NULL;
    stream->grouped &= below != NULL;
    return add_projection(planning, relation->project, stream, err);
}

bool order_starts_with(sort_list order, sort_list start)
{
    for (size_t i = 0; i < start.count; i++)
        if (i == order.count || order.items[i].descending != start.items[i].descending ||
            order.items[i].nulls_first != start.items[i].nulls_first ||
            !expr_equal(order.items[i].expr, start.items[i].expr))
            return false;
    return true;
}

static NO_INLINE enum status plan_sort(struct planning *planning, const struct relation *relation,
                                       const struct wish *wish, struct stream *stream,
                                       struct error *err)
{
    bool suits = order_starts_with(relation->sort, wish->order);
    struct wish below = {relation->sort,
                         .rows = suits && wish->groups.count == 0 ? wish->rows : ALL_ROWS};
    if (wish->enough == GROUP_FIRST_ROW && wish->order.count == 0)
        below = (struct wish){relation->sort, wish->groups, GROUP_FIRST_ROW, .rows = ALL_ROWS};
    planning_use_order(planning, relation->sort, 1);
    TRY(plan_relation(planning, relation->input, &below, stream, err));
    planning_use_order(planning, relation->sort, -1);
    if (!stream->ordered)
        TRY(stream_sort(planning, stream, relation->sort, below.rows, err));
    stream->ordered = suits;
    stream->grouped = false;
    return STATUS_OK;
}

static NO_INLINE enum status estimate_limit(struct planning *planning, const struct expr *expr,
                                            double none, double *rows, struct error *err)
{
    *rows = expr == NULL ? none : LIMIT_ROWS_GUESS;
    TRY(estimate_integer(planning, expr, rows, err));
    *rows = MAX(*rows, 0);
    while (expr != NULL && expr->kind == EXPR_CAST)
        expr = expr->args[0];
    if (expr == NULL || expr->kind != EXPR_PARAMETER || type_kind(expr->type) != KIND_INTEGER)
        return STATUS_OK;
    struct key_watch *watch;
    TRY_NEW(watch, planning->arena, 1, err);
    *watch = (struct key_watch){WATCH_PARAMETER, .parameter = expr->index, .rows = *rows};
    TRY_PUSH(planning->arena, &planning->plan->watches, err, watch);
    return STATUS_OK;
}

static NO_INLINE enum status add_limit_with_ties(struct planning *planning,
                                                 const struct relation *relation, sort_list order,
                                                 struct stream *stream, struct error *err)
{
    TRY(stream_wrap(planning, stream, PLAN_LIMIT, err));
    struct plan_node *node = stream->node;
    TRY(planning_translate_order(planning, order, &node->limit.order, err));
    TRY(planning_translate(planning, relation->limit.count, &node->limit.count, err));
    return planning_translate(planning, relation->limit.offset, &node->limit.offset, err);
}

static NO_INLINE enum status plan_limit(struct planning *planning, const struct relation *relation,
                                        const struct wish *wish, struct stream *stream,
                                        struct error *err)
{
    double count, offset;
    TRY(estimate_limit(planning, relation->limit.count, ALL_ROWS, &count, err));
    TRY(estimate_limit(planning, relation->limit.offset, 0, &offset, err));
    const struct relation *sort = relation->input;
    while (sort->kind == RELATION_PROJECT || sort->kind == RELATION_LOCK ||
           sort->kind == RELATION_DISTINCT_ON)
        sort = sort->input;
    sort_list order = sort->kind == RELATION_SORT ? sort->sort : (sort_list){0};

    planning_use_order(planning, order, relation->limit.with_ties);
    TRY(plan_relation(planning, relation->input,
                      &(struct wish){.rows = MIN(count + offset, ALL_ROWS)}, stream, err));
    planning_use_order(planning, order, -relation->limit.with_ties);
    stream->ordered = order_starts_with(order, wish->order);
    stream->grouped = false;
    if (relation->limit.with_ties)
        return add_limit_with_ties(planning, relation, order, stream, err);
    return stream_limit(planning, stream, relation->limit.count, relation->limit.offset, count,
                        err);
}

/* How many of the order's first keys it takes to hold all of `exprs`; past the last if none do. */
static size_t keys_covering(sort_list order, expr_list exprs)
{
    size_t count = 0;
    for (size_t i = 0; i < exprs.count; i++) {
        size_t key = 0;
        while (key < order.count && !expr_equal(order.items[key].expr, exprs.items[i]))
            key++;
        count = MAX(count, key + 1);
    }
    return count;
}

static NO_INLINE enum status plan_distinct_on(struct planning *planning,
                                              const struct relation *relation,
                                              struct stream *stream, struct error *err)
{
    struct wish below = {
        .groups = relation->distinct_on, .enough = GROUP_FIRST_ROW, .rows = ALL_ROWS};
    planning_use_all(planning, relation->distinct_on, 1);
    TRY(plan_relation(planning, relation->input, &below, stream, err));
    planning_use_all(planning, relation->distinct_on, -1);
    stream->ordered = stream->grouped = false;
    TRY(stream_wrap(planning, stream, PLAN_DISTINCT_ON, err));
    struct plan_node *node = stream->node;
    TRY(planning_translate_all(planning, relation->distinct_on, &node->distinct_on, err));
    if (node->input->kind == PLAN_SORT)
        narrow_sort(planning, node->input,
                    keys_covering(node->input->limit.order, node->distinct_on), 1);
    return planning_groups(planning, relation->distinct_on, node->rows, &node->rows, err);
}

static NO_INLINE enum status plan_set(struct planning *planning, const struct relation *relation,
                                      const struct wish *wish, struct stream *stream,
                                      struct error *err)
{
    bool recursive = relation->kind == RELATION_RECURSIVE;
    bool appends = !recursive && relation->set.operation == SET_UNION;
    bool streams = appends && relation->set.all && wish->order.count + wish->groups.count == 0;
    size_t count = relation->set.inputs.count;
    struct stream *inputs;
    TRY_NEW(inputs, planning->arena, count, err);
    for (size_t i = 0; i < count; i++) {
        const struct set_input *input = &relation->set.inputs.items[i];
        TRY(plan_outputs(planning, input->relation, input->ids, streams ? wish : NO_WISH,
                         &inputs[i], err));
    }
    enum plan_kind kind = recursive ? PLAN_RECURSIVE : appends ? PLAN_APPEND : PLAN_SET;
    TRY(stream_combine(planning, kind, inputs, count, relation->set.ids, stream, err));
    if (appends)
        return relation->set.all ? STATUS_OK : stream_distinct(planning, stream, err);
    struct plan_node *node = stream->node;
    node->set.operation = relation->set.operation;
    node->set.all = relation->set.all;
    node->set.recursion = relation->set.recursion;
    node->cost += node->rows * COST_HASH_BUILD;
    node->rows = recursive ? node->rows * RECURSION_ROUNDS_GUESS : inputs[0].node->rows;
    return STATUS_OK;
}

static NO_INLINE enum status plan_kept_rows(struct planning *planning,
                                            const struct relation *relation, struct stream *stream,
                                            struct error *err)
{
    bool work = relation->kind == RELATION_WORK;
    id_list ids = relation->cte.ids;
    TRY(stream_push(planning, stream, work ? PLAN_WORK : PLAN_CTE, ids.items, ids.count, err));
    const struct plan_node *source = work ? NULL : planning->plan->ctes.items[relation->cte.index];
    stream->node->cte = relation->cte.index;
    stream->node->rows = source != NULL ? source->rows : RECURSION_ROUNDS_GUESS;
    stream->node->cost = stream->node->rows * COST_PASS;
    return STATUS_OK;
}

static void use_locked(struct planning *planning, const struct relation *lock, int change)
{
    const struct relation *scan = lock->lock.scan;
    const struct keyspace *keyspace = &scan->scan.table->keyspace;
    for (uint32_t i = 0; i < keyspace->field_count; i++)
        planning->columns[scan->scan.first_id + keyspace->fields[i].value.expr->index].uses +=
            (uint32_t)change;
    planning_use(planning, lock->lock.recheck, change);
}

static NO_INLINE enum status plan_lock(struct planning *planning, const struct relation *relation,
                                       const struct wish *wish, struct stream *stream,
                                       struct error *err)
{
    use_locked(planning, relation, 1);
    TRY(plan_relation(planning, relation->input, &(struct wish){wish->order, .rows = wish->rows},
                      stream, err));
    use_locked(planning, relation, -1);
    stream->grouped = false;
    TRY(stream_wrap(planning, stream, PLAN_LOCK, err));

    const struct relation *scan = relation->lock.scan;
    int32_t *positions;
    TRY_NEW(positions, planning->arena, scan->scan.table->column_count, err);
    for (uint32_t i = 0; i < scan->scan.table->column_count; i++)
        positions[i] = planning_position(planning, scan->scan.first_id + i);
    stream->node->lock.table = scan->scan.table;
    stream->node->lock.positions = positions;
    stream->node->lock.mode = relation->lock.mode;
    return planning_translate(planning, relation->lock.recheck, &stream->node->lock.recheck, err);
}

static bool stack_is_short(struct planning *planning)
{
    uintptr_t used = planning->stack_start - (uintptr_t)__builtin_frame_address(0);
    return used > STACK_UNCHECKED && !stack_has_room(&planning->stack_end, used + STACK_RESERVE);
}

enum status plan_relation(struct planning *planning, const struct relation *relation,
                          const struct wish *wish, struct stream *stream, struct error *err)
{
    *stream = (struct stream){0};
    if (stack_is_short(planning))
        return error_set(err, SQLSTATE_TOO_COMPLEX,
                         "statement is nested too deeply for this thread's stack");
    if (relation_scanned(relation) != NULL)
        return plan_scan(planning, relation, wish, stream, err);
    switch (relation->kind) {
    case RELATION_VALUES:
        return plan_values(planning, relation, stream, err);
    case RELATION_FUNCTION:
        return plan_function(planning, relation, stream, err);
    case RELATION_FILTER:
        return plan_filter(planning, relation, wish, stream, err);
    case RELATION_PROJECT:
        return plan_project(planning, relation, wish, stream, err);
    case RELATION_JOIN:
        return plan_join(planning, relation, wish, stream, err);
    case RELATION_AGGREGATE:
        return plan_aggregate(planning, relation, wish, stream, err);
    case RELATION_WINDOW:
        return plan_window(planning, relation, stream, err);
    case RELATION_SORT:
        return plan_sort(planning, relation, wish, stream, err);
    case RELATION_LIMIT:
        return plan_limit(planning, relation, wish, stream, err);
    case RELATION_DISTINCT_ON:
        return plan_distinct_on(planning, relation, stream, err);
    case RELATION_SET:
    case RELATION_RECURSIVE:
        return plan_set(planning, relation, wish, stream, err);
    case RELATION_LOCK:
        return plan_lock(planning, relation, wish, stream, err);
    default:
        return plan_kept_rows(planning, relation, stream, err);
    }
}
