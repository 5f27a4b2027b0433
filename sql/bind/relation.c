#include "sql/bind/relation.h"

/* Views and WITH queries that each read the one before twice would otherwise fill all memory. */
#define QUERY_COLUMNS_MAX (1 << 20)
#define SPARE_COLUMNS 8

enum status query_add_columns(struct arena *arena, struct query *query, uint32_t count,
                              uint32_t *first, struct error *err)
{
    const size_t known = query->columns.count;
    if (known + count > QUERY_COLUMNS_MAX)
        return error_set(err, SQLSTATE_TOO_COMPLEX,
                         "statement reads and computes more than the limit of %d columns",
                         QUERY_COLUMNS_MAX);
    if (known + count > query->columns.capacity) {
        const size_t capacity = 2 * known + count + SPARE_COLUMNS;
        struct query_column *grown;
        TRY_ALLOC(grown = arena_alloc(arena, capacity * sizeof *grown), err);
        slice_write((char *)grown, slice_make(query->columns.items, known * sizeof *grown));
        query->columns.items = grown;
        query->columns.capacity = capacity;
    }
    *first = (uint32_t)known;
    query->columns.count += count;
    return STATUS_OK;
}

enum status query_add_column(struct arena *arena, struct query *query, struct query_column column,
                             uint32_t *id, struct error *err)
{
    TRY(query_add_columns(arena, query, 1, id, err));
    query->columns.items[*id] = column;
    return STATUS_OK;
}

enum status relation_stack(struct arena *arena, enum relation_kind kind, struct relation **top,
                           struct error *err)
{
    struct relation *relation;
    TRY_NEW(relation, arena, 1, err);
    relation->kind = kind;
    relation->input = *top;
    *top = relation;
    return STATUS_OK;
}

enum status relation_stack_filter(struct arena *arena, const struct expr *condition,
                                  struct relation **top, struct error *err)
{
    if (condition != NULL) {
        TRY(relation_stack(arena, RELATION_FILTER, top, err));
        (*top)->filter = condition;
    }
    return STATUS_OK;
}

enum status relation_stack_project(struct arena *arena, computed_list columns,
                                   struct relation **top, struct error *err)
{
    if (columns.count > 0) {
        TRY(relation_stack(arena, RELATION_PROJECT, top, err));
        (*top)->project = columns;
    }
    return STATUS_OK;
}

enum status relation_stack_join(struct arena *arena, enum join_kind kind, struct relation *right,
                                const struct expr *condition, struct relation **top,
                                struct error *err)
{
    TRY(relation_stack(arena, RELATION_JOIN, top, err));
    (*top)->join.kind = kind;
    (*top)->join.right = right;
    (*top)->join.condition = condition;
    return STATUS_OK;
}

enum status relation_unit(struct arena *arena, struct relation **unit, struct error *err)
{
    *unit = NULL;
    TRY(relation_stack(arena, RELATION_VALUES, unit, err));
    (*unit)->values.row_count = 1;
    return STATUS_OK;
}

bool relation_is_unit(const struct relation *relation)
{
    return relation->kind == RELATION_VALUES && relation->values.row_count == 1 &&
           relation->values.ids.count == 0;
}

struct relation **relation_input(struct relation *relation, size_t index)
{
    if (relation->kind == RELATION_SET || relation->kind == RELATION_RECURSIVE)
        return index < relation->set.inputs.count ? &relation->set.inputs.items[index].relation
                                                  : NULL;
    if (index == 0)
        return relation->input != NULL ? &relation->input : NULL;
    return index == 1 && relation->kind == RELATION_JOIN ? &relation->join.right : NULL;
}

static enum status add_ids(struct arena *arena, const id_list *more, id_list *ids,
                           struct error *err)
{
    for (size_t i = 0; i < more->count; i++)
        TRY_PUSH(arena, ids, err, more->items[i]);
    return STATUS_OK;
}

static enum status add_computed(struct arena *arena, const computed_list *columns, id_list *ids,
                                struct error *err)
{
    for (size_t i = 0; i < columns->count; i++)
        TRY_PUSH(arena, ids, err, columns->items[i].id);
    return STATUS_OK;
}

enum status relation_columns(struct arena *arena, const struct relation *relation, id_list *ids,
                             struct error *err)
{
    if (relation->input != NULL && relation->kind != RELATION_AGGREGATE)
        TRY(relation_columns(arena, relation->input, ids, err));
    switch (relation->kind) {
    case RELATION_SCAN:
        for (uint32_t i = 0; i < relation->scan.table->column_count; i++)
            TRY_PUSH(arena, ids, err, relation->scan.first_id + i);
        return STATUS_OK;
    case RELATION_VALUES:
        return add_ids(arena, &relation->values.ids, ids, err);
    case RELATION_FUNCTION:
        return add_ids(arena, &relation->function.ids, ids, err);
    case RELATION_SET:
    case RELATION_RECURSIVE:
        return add_ids(arena, &relation->set.ids, ids, err);
    case RELATION_CTE:
    case RELATION_WORK:
        return add_ids(arena, &relation->cte.ids, ids, err);
    case RELATION_PROJECT:
        return add_computed(arena, &relation->project, ids, err);
    case RELATION_JOIN:
        if (relation->join.kind == JOIN_MARK)
            TRY_PUSH(arena, ids, err, relation->join.mark_id);
        else if (relation->join.kind != JOIN_SEMI && relation->join.kind != JOIN_ANTI)
            return relation_columns(arena, relation->join.right, ids, err);
        return STATUS_OK;
    case RELATION_AGGREGATE:
        if (relation->aggregate.sets.count > 0)
            TRY_PUSH(arena, ids, err, relation->aggregate.set_id);
        for (size_t i = 0; i < relation->aggregate.calls.count; i++)
            TRY_PUSH(arena, ids, err, relation->aggregate.calls.items[i].id);
        return add_computed(arena, &relation->aggregate.keys, ids, err);
    case RELATION_WINDOW:
        for (size_t i = 0; i < relation->window.calls.count; i++)
            TRY_PUSH(arena, ids, err, relation->window.calls.items[i].function.id);
        return STATUS_OK;
    default:
        return STATUS_OK;
    }
}

struct visit {
    expr_visitor *visit;
    void *context;
    struct error *err;
};

static enum status visit_one(const struct visit *v, const struct expr **expr)
{
    return *expr != NULL ? v->visit(v->context, expr, v->err) : STATUS_OK;
}

static enum status visit_array(const struct visit *v, const struct expr **exprs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(visit_one(v, &exprs[i]));
    return STATUS_OK;
}

static enum status visit_computed(const struct visit *v, computed_list *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        TRY(visit_one(v, &columns->items[i].expr));
    return STATUS_OK;
}

static enum status visit_sort(const struct visit *v, sort_list *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        TRY(visit_one(v, &keys->items[i].expr));
    return STATUS_OK;
}

static enum status visit_call(const struct visit *v, struct aggregate_call *call)
{
    TRY(visit_one(v, &call->call));
    TRY(visit_one(v, &call->filter));
    return visit_sort(v, &call->order);
}

static enum status visit_window(const struct visit *v, struct relation *relation)
{
    TRY(visit_array(v, relation->window.partition.items, relation->window.partition.count));
    TRY(visit_sort(v, &relation->window.order));
    for (size_t i = 0; i < relation->window.calls.count; i++) {
        struct window_call *call = &relation->window.calls.items[i];
        TRY(visit_call(v, &call->function));
        TRY(visit_one(v, &call->frame.start.offset));
        TRY(visit_one(v, &call->frame.start.edge));
        TRY(visit_one(v, &call->frame.end.offset));
        TRY(visit_one(v, &call->frame.end.edge));
    }
    return STATUS_OK;
}

enum status relation_visit(struct relation *relation, expr_visitor *visit, void *context,
                           struct error *err)
{
    const struct visit *v = &(struct visit){visit, context, err};
    switch (relation->kind) {
    case RELATION_SCAN:
        TRY(visit_one(v, &relation->scan.sample.percent));
        TRY(visit_one(v, &relation->scan.sample.seed));
        return visit_one(v, &relation->scan.as_of);
    case RELATION_VALUES: /* The array is the relation's own. */
        return visit_array(v, (const struct expr **)relation->values.cells,
                           relation->values.row_count * relation->values.ids.count);
    case RELATION_FUNCTION:
        return visit_array(v, relation->function.calls.items, relation->function.calls.count);
    case RELATION_FILTER:
        return visit_one(v, &relation->filter);
    case RELATION_PROJECT:
        return visit_computed(v, &relation->project);
    case RELATION_JOIN:
        return visit_one(v, &relation->join.condition);
    case RELATION_AGGREGATE:
        for (size_t i = 0; i < relation->aggregate.calls.count; i++)
            TRY(visit_call(v, &relation->aggregate.calls.items[i]));
        return visit_computed(v, &relation->aggregate.keys);
    case RELATION_WINDOW:
        return visit_window(v, relation);
    case RELATION_SORT:
        return visit_sort(v, &relation->sort);
    case RELATION_LIMIT:
        TRY(visit_one(v, &relation->limit.count));
        return visit_one(v, &relation->limit.offset);
    case RELATION_DISTINCT_ON:
        return visit_array(v, relation->distinct_on.items, relation->distinct_on.count);
    case RELATION_LOCK:
        return visit_one(v, &relation->lock.recheck);
    default:
        return STATUS_OK;
    }
}

enum status relation_visit_tree(struct relation *relation, expr_visitor *visit, void *context,
                                struct error *err)
{
    struct relation **input;
    for (size_t i = 0; (input = relation_input(relation, i)) != NULL; i++)
        TRY(relation_visit_tree(*input, visit, context, err));
    return relation_visit(relation, visit, context, err);
}
