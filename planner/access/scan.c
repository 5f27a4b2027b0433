#include "planner/access/scan.h"

#include "planner/access/path.h"
#include "planner/placement.h"

#define SYSTEM_ROWS_GUESS 100
/* An OR of more arms than this is not tried with an index for each. */
#define OR_ARMS_MAX 24
#define ORS_TRIED_MAX 4
#define LONG_READ_ROWS (2 * VECTOR_SIZE)

struct scanning {
    struct planning *planning;
    const struct relation *scan;
    uint32_t *ids; /* Of all the table's columns. */
    id_list outputs;
    const struct expr *as_of;
    struct scan_need need;
};

/* `condition` IS NOT TRUE. */
static enum status make_untrue(struct arena *arena, const struct expr *condition,
                               const struct expr **untrue, struct error *err)
{
    const struct expr *args[2] = {condition};
    TRY(expr_constant(arena, TYPE(BOOLEAN), value_integer(true), &args[1], err));
    return expr_make(arena,
                     &(struct expr){EXPR_COMPARE, TYPE(BOOLEAN), .count = 2, .args = args,
                                    .compare = COMPARE_DISTINCT},
                     untrue, err);
}

static enum status gather_conditions(struct scanning *scanning, const struct relation *relation,
                                     expr_list *conditions, struct error *err)
{
    struct planning *planning = scanning->planning;
    if (relation->kind == RELATION_FILTER)
        TRY(expr_conjuncts(planning->arena, relation->filter, conditions, err));
    for (size_t i = 0;
         planning->probe.scan == scanning->scan && i < planning->probe.conditions.count; i++)
        TRY(expr_conjuncts(planning->arena, planning->probe.conditions.items[i], conditions, err));
    return STATUS_OK;
}

static enum status translate_conditions(struct scanning *scanning, expr_list written,
                                        struct error *err)
{
    struct planning *planning = scanning->planning;
    const struct table *table = scanning->need.table;
    expr_list *conditions = &scanning->need.conditions;
    const struct expr *condition;
    if (table->kind == TABLE_STORED && table->expiry.expr != NULL) {
        TRY(make_untrue(planning->arena, table->expiry.expr, &condition, err));
        TRY_PUSH(planning->arena, conditions, err, condition);
    }
    if (scanning->scan->scan.sample.percent != NULL) {
        TRY(table_sample_condition(planning, scanning->scan, &condition, err));
        TRY_PUSH(planning->arena, conditions, err, condition);
    }
    for (size_t i = 0; i < written.count; i++) {
        TRY(planning_translate(planning, written.items[i], &condition, err));
        TRY_PUSH(planning->arena, conditions, err, condition);
    }
    return STATUS_OK;
}

static void check_own(void *context, uint32_t id)
{
    struct scanning *scanning = context;
    scanning->need.orderable &= planning_position(scanning->planning, id) >= 0;
}

static enum status translate_wish(struct scanning *scanning, const struct wish *wish,
                                  struct error *err)
{
    struct scan_need *need = &scanning->need;
    need->wish = *wish;
    need->group_keys = wish->groups;
    need->orderable = !scanning->planning->request->plain;
    for (size_t i = 0; i < wish->order.count; i++)
        expr_visit_columns(wish->order.items[i].expr, check_own, scanning);
    for (size_t i = 0; i < wish->groups.count; i++)
        expr_visit_columns(wish->groups.items[i], check_own, scanning);
    if (wish->extreme.expr != NULL)
        expr_visit_columns(wish->extreme.expr, check_own, scanning);
    if (!need->orderable)
        return STATUS_OK;
    TRY(planning_translate(scanning->planning, wish->extreme.expr, &need->wish.extreme.expr, err));
    TRY(planning_translate_order(scanning->planning, wish->order, &need->wish.order, err));
    return planning_translate_all(scanning->planning, wish->groups, &need->wish.groups, err);
}

/* Gives the access the wanted columns and then the filter's, and renumbers the filter's. */
struct renumbering {
    struct arena *arena;
    id_list columns;
    uint32_t *slots; /* By table position: one more than the place in `columns`. */
};

static enum status renumber_node(void *context, const struct expr *expr,
                                 const struct expr **replacement, struct error *err)
{
    struct renumbering *renumbering = context;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    uint32_t *slot = &renumbering->slots[expr->index];
    if (*slot == 0) {
        TRY_PUSH(renumbering->arena, &renumbering->columns, err, expr->index);
        *slot = (uint32_t)renumbering->columns.count;
    }
    return expr_column(renumbering->arena, expr->type, *slot - 1, replacement, err);
}

static enum status fill_fragment(struct arena *arena, const struct scan_need *need,
                                 const struct path *path, struct fragment *fragment,
                                 struct error *err)
{
    const struct table *table = need->table;
    struct renumbering renumbering = {arena, {need->columns.items, need->columns.count}};
    TRY_NEW(renumbering.slots, arena, table->column_count, err);
    TRY_NEW(fragment->projection.items, arena, need->columns.count, err);
    fragment->projection.count = need->columns.count;
    for (uint32_t i = 0; i < need->columns.count; i++) {
        uint32_t position = need->columns.items[i];
        renumbering.slots[position] = i + 1;
        TRY(expr_column(arena, table->columns[position].type, i, &fragment->projection.items[i],
                        err));
    }
    TRY(expr_junction(arena, EXPR_AND, path->filter.items, path->filter.count, &fragment->filter,
                      err));
    TRY(expr_rewrite(arena, fragment->filter, renumber_node, &renumbering, &fragment->filter, err));
    fragment->access.columns = renumbering.columns.items;
    fragment->access.column_count = (uint32_t)renumbering.columns.count;
    if (table->kind == TABLE_CELLS)
        return STATUS_OK;

    struct space_field *fields;
    TRY_NEW(fields, arena, renumbering.columns.count, err);
    for (size_t i = 0; i < renumbering.columns.count; i++)
        keyspace_locate(path->fetch ? &table->keyspace : path->keyspace, table,
                        renumbering.columns.items[i], &fields[i]);
    fragment->access.fields = fields;
    return STATUS_OK;
}

/* How many keys must be read before a limit is met, or 0 if all of them probably will be. */
static uint64_t wanted_rows(const struct scan_need *need, const struct path_choice *choice)
{
    const struct wish *wish = &need->wish;
    if (wish->groups.count > 0 || (wish->order.count > 0 && !choice->path.order.ordered))
        return 0;
    double rows = MAX(wish->rows, 1) * MAX(choice->path.estimate.rows / MAX(choice->rows, 1), 1);
    return rows < UINT32_MAX ? (uint64_t)ceil(rows) : 0;
}

/* Notes the conditions that the path's row cursor decides, and that its ranges alone would not. */
static enum status note_sought(struct arena *arena, const struct scan_need *need, struct path path,
                               struct access_notes *notes, struct error *err)
{
    const expr_list tested = path.filter;
    notes->skips = path.skips;
    TRY(path_set_method(arena, need, false, &path, err));
    for (size_t i = 0, next = 0; i < path.filter.count; i++) {
        if (next < tested.count && tested.items[next] == path.filter.items[i])
            next++;
        else
            TRY_PUSH(arena, &notes->sought, err, path.filter.items[i]);
    }
    return STATUS_OK;
}

static enum status make_scan(const struct scanning *scanning, const struct scan_need *need,
                             const struct path_choice *choice, struct stream *stream,
                             struct error *err)
{
    struct planning *planning = scanning->planning;
    const struct path *path = &choice->path;
    *stream = (struct stream){.ordered = path->order.ordered, .grouped = path->order.grouped};
    TRY(stream_push(planning, stream, PLAN_SCAN, scanning->outputs.items, scanning->outputs.count,
                    err));
    struct plan_node *node = stream->node;
    node->rows = choice->rows;
    node->cost = path->cost;
    node->scan.access = (struct access){
        .table = need->table,
        .keyspace = path->keyspace,
        .keys = path->keys,
        .by_row = path->by_row,
        .fetch = path->fetch,
        .distinct_fields = path->distinct && !path->unique ? path->order.group_fields : 0,
        .ordered = path->order.ordered || path->order.grouped,
        .reverse = path->order.reverse,
        .wanted_rows = wanted_rows(need, choice),
        .as_of = scanning->as_of,
        .notes = choice->notes,
    };
    struct access *access = &node->scan.access;
    access->is_long = path->estimate.rows >= LONG_READ_ROWS && !planning->request->plain &&
                      (access->wanted_rows == 0 || access->wanted_rows >= LONG_READ_ROWS);
    choice->notes->alias = scanning->scan->scan.alias;
    choice->notes->index = path->index;
    if (path->by_row && plan_request_places(planning->request))
        TRY(note_sought(planning->arena, need, *path, choice->notes, err));
    if (path->sieve != NULL) {
        struct index_sieve sieve = {path->sieve->keyspace, path->sieve->keys,
                                    path->sieve->estimate.rows};
        TRY_ALLOC(node->scan.access.sieve = arena_copy(planning->arena, &sieve, sizeof sieve), err);
        choice->notes->sieve = path->sieve->index;
    }
    return fill_fragment(planning->arena, need, path, &node->scan, err);
}

/*
 * Each arm gives the rows that no arm before it has. If they cost over `budget` it leaves no node,
 * and has `rival` watch the estimates that said so.
 */
static enum status plan_arms(const struct scanning *scanning, size_t position, double budget,
                             struct access_notes *rival, struct stream *stream, struct error *err)
{
    struct planning *planning = scanning->planning;
    const struct expr *any = scanning->need.conditions.items[position];
    struct scan_need need = {scanning->need.table, .columns = scanning->need.columns,
                             .wish = *NO_WISH};
    expr_list common = {0};
    for (size_t i = 0; i < scanning->need.conditions.count - scanning->need.derived; i++)
        if (i != position)
            TRY_PUSH(planning->arena, &common, err, scanning->need.conditions.items[i]);
    struct stream *arms;
    TRY_NEW(arms, planning->arena, any->count, err);
    for (uint32_t i = 0; i < any->count; i++) {
        struct path_choice choice;
        const struct expr *untrue;
        need.conditions = (expr_list){common.items, common.count};
        TRY(expr_conjuncts(planning->arena, any->args[i], &need.conditions, err));
        TRY(path_choose(planning, &need, &choice, err));
        for (size_t j = 0; j < choice.notes->watches.count; j++)
            if (choice.notes->watches.items[j].keys != NULL)
                TRY_PUSH(planning->arena, &rival->watches, err, choice.notes->watches.items[j]);
        budget -= choice.path.cost;
        if (budget <= 0 || path_shape(&choice.path).bounded == 0)
            return STATUS_OK;
        TRY(make_scan(scanning, &need, &choice, &arms[i], err));
        TRY(make_untrue(planning->arena, any->args[i], &untrue, err));
        TRY_PUSH(planning->arena, &common, err, untrue);
    }
    return stream_combine(planning, PLAN_APPEND, arms, any->count, scanning->outputs, stream, err);
}

/* Tries an access of its own for each arm of an OR that no one key serves. */
static enum status try_unions(const struct scanning *scanning, const struct path_choice *choice,
                              struct stream *stream, struct error *err)
{
    const struct scan_need *need = &scanning->need;
    const struct scan_hints *hints = &need->hints;
    double budget = choice->path.cost;
    if (need->table->index_count == 0 || choice->notes->indexes == NULL || need->past ||
        hints->index != NULL || hints->no_index || hints->range_scan || hints->skip_scan ||
        budget < scanning->planning->costs->scan_start)
        return STATUS_OK;
    if (choice->path.order.ordered)
        budget -= cost_sort(choice->rows, need->wish.rows);
    for (size_t i = 0, tried = 0; i < need->conditions.count && stream->node == NULL; i++) {
        const struct expr *any = need->conditions.items[i];
        if (any->kind == EXPR_OR && any->count <= OR_ARMS_MAX && choice->path.terms[i] == NULL &&
            !(any->traits & EXPR_VOLATILE) && tried++ < ORS_TRIED_MAX)
            TRY(plan_arms(scanning, i, budget, choice->notes, stream, err));
    }
    return STATUS_OK;
}

static enum status plan_system_scan(struct scanning *scanning, expr_list conditions,
                                    struct stream *stream, struct error *err)
{
    const struct table *table = scanning->need.table;
    TRY(stream_push(scanning->planning, stream, PLAN_SYSTEM_SCAN, scanning->ids,
                    table->column_count, err));
    stream->node->system_table = table;
    stream->node->rows = SYSTEM_ROWS_GUESS;
    stream->node->cost = scanning->planning->costs->scan_start;
    return stream_filter(scanning->planning, stream, conditions, err);
}

static enum status list_columns(struct scanning *scanning, struct error *err)
{
    struct planning *planning = scanning->planning;
    const struct table *table = scanning->need.table;
    TRY_NEW(scanning->ids, planning->arena, table->column_count, err);
    for (uint32_t i = 0; i < table->column_count; i++) {
        uint32_t id = scanning->ids[i] = scanning->scan->scan.first_id + i;
        planning->columns[id].table = table->kind == TABLE_STORED ? table : NULL;
        planning->columns[id].table_position = i;
        if (planning_is_used(planning, id)) {
            TRY_PUSH(planning->arena, &scanning->outputs, err, id);
            TRY_PUSH(planning->arena, &scanning->need.columns, err, i);
        }
    }
    planning_set_layout(planning, scanning->ids, table->column_count);
    return STATUS_OK;
}

NO_INLINE enum status plan_scan(struct planning *planning, const struct relation *relation,
                                const struct wish *wish, struct stream *stream, struct error *err)
{
    const struct relation *scan = relation_scanned(relation);
    struct scanning scanning = {
        planning, scan, .need = {scan->scan.table, scan->scan.hints, scan->scan.as_of != NULL}};
    expr_list conditions = {0};
    TRY(cancel_check(planning->request->context->cancel, err));
    TRY(list_columns(&scanning, err));
    TRY(gather_conditions(&scanning, relation, &conditions, err));
    if (scan->scan.table->kind == TABLE_SYSTEM)
        return plan_system_scan(&scanning, conditions, stream, err);
    TRY(translate_conditions(&scanning, conditions, err));
    if (scan->scan.table->kind == TABLE_STORED)
        TRY(derive_generated_keys(planning->arena, &scanning.need, err));
    TRY(translate_wish(&scanning, wish, err));
    TRY(planning_translate(planning, scan->scan.as_of, &scanning.as_of, err));

    struct path_choice choice;
    TRY(path_choose(planning, &scanning.need, &choice, err));
    TRY(try_unions(&scanning, &choice, stream, err));
    return stream->node != NULL ? STATUS_OK
                                : make_scan(&scanning, &scanning.need, &choice, stream, err);
}

enum status access_adopt(struct planning *planning, const struct access *access, struct error *err)
{
    const struct access_notes *notes = access->notes;
    struct plan *plan = planning->plan;
    for (size_t i = 0; i < notes->watches.count; i++)
        TRY_PUSH(planning->arena, &plan->watches, err, &notes->watches.items[i]);
    if (access->table->kind != TABLE_STORED)
        return STATUS_OK;
    TRY_PUSH(planning->arena, &plan->reads, err,
             (struct table_read){access->table, notes->index, notes->wanted});
    if (notes->sieve != NULL)
        TRY_PUSH(planning->arena, &plan->reads, err,
                 (struct table_read){access->table, notes->sieve});
    return STATUS_OK;
}
