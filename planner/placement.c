#include "planner/placement.h"

#include "kv/push.h"
#include "planner/access/path.h"
#include "planner/cost.h"
#include "sql/aggregates/partial.h"
#include "sql/expr/portable.h"
#include "sql/types/portable.h"

struct placing {
    struct arena *arena;
    const struct fragment *whole;
    struct placement *placement;
    struct fragment *shipped;
    id_list columns; /* The shipped access's, which start as the whole's do. */
    LIST(struct space_field) fields;
    bool lacks_column;
    uint32_t *slots; /* By the access's column: one more than its place among the shipped rows'. */
};

/* ---- What can be shipped ---- */

static struct key_shape shape_of(const struct access *access)
{
    return access->keys != NULL ? access->keys->condition->shape : (struct key_shape){0};
}

static bool reads_whole_keys(const struct access *access)
{
    return access->by_row &&
           fields_leading(shape_of(access).listed) == access->keyspace->field_count;
}

/* Whether a row cursor needs no fragment to keep to the limit, as it asks for just so many rows. */
static bool scans_take_limit(const struct fragment *whole)
{
    const struct access *access = &whole->access;
    return whole->limit != NULL && whole->order.count == 0 && whole->filter == NULL &&
           access->by_row && access->wanted_rows != 0 && access->sieve == NULL &&
           !reads_whole_keys(access);
}

static const char *judge_access(const struct access *access)
{
    if (access->table->kind != TABLE_STORED || access->as_of != NULL)
        return "past versions are read by row";
    if (access->fetch)
        return "the rows are fetched through an index";
    if (reads_whole_keys(access))
        return "the rows are fetched by key";
    if (access->notes->skips || access->distinct_fields > 0)
        return "the client steers a skip scan";
    for (uint32_t i = 0; i < access->column_count; i++)
        if (!type_is_portable(access->table->columns[access->columns[i]].type))
            return "a column's type needs the session";
    return NULL;
}

static enum status judge_servers(const struct plan_request *request, const struct access *access,
                                 const char **reason, struct error *err)
{
    enum push_support support;
    TRY(store_push_support(request->view, access->keyspace->space, &support, err));
    if (support == PUSH_ABSENT)
        *reason = "the servers do not run the coprocessor for this table";
    else if (support == PUSH_MISMATCHED)
        *reason = "the servers' coprocessor is of another version";
    else if (support == PUSH_UNORDERED && access->ordered)
        *reason = "the client puts a mapped table's rows in order";
    return STATUS_OK;
}

/* Unless there is an obstacle already, makes one of any part of `expr` that cannot travel. */
static bool travels(const struct expr *expr, struct obstacle *obstacle)
{
    const struct expr *part = expr != NULL ? expr_find_unportable(expr) : NULL;
    if (part == NULL || obstacle->text != NULL)
        return part == NULL;
    if (part->depth > PORTABLE_DEPTH_MAX)
        *obstacle = (struct obstacle){"an expression is too deep to send"};
    else if (part->kind == EXPR_SUBQUERY)
        *obstacle = (struct obstacle){"a subquery runs for each row"};
    else
        *obstacle = (struct obstacle){"cannot be sent", part};
    return false;
}

static bool all_travel(expr_list exprs, struct obstacle *obstacle)
{
    for (size_t i = 0; i < exprs.count; i++)
        if (!travels(exprs.items[i], obstacle))
            return false;
    return true;
}

static void judge_call(const struct aggregate_call *call, struct obstacle *obstacle)
{
    if (call->distinct && call->filter == NULL && call->order.count == 0)
        all_travel((expr_list){(const struct expr **)call->call->args, call->call->count},
                   obstacle);
    else if (call->distinct || call->order.count > 0 || !aggregate_can_split(call->call))
        *obstacle = (struct obstacle){"needs all of its rows", call->call};
    else if (travels(call->call, obstacle))
        travels(call->filter, obstacle);
}

static void judge_ending(const struct fragment *whole, struct obstacle *obstacle)
{
    const struct aggregation *aggregation = whole->aggregation;
    if ((aggregation != NULL || whole->order.count > 0) && !all_travel(whole->projection, obstacle))
        return;
    for (size_t i = 0; i < whole->order.count; i++)
        travels(whole->order.items[i].expr, obstacle);
    if (aggregation != NULL && all_travel(aggregation->keys, obstacle)) {
        for (size_t i = 0; i < aggregation->calls.count && obstacle->text == NULL; i++)
            judge_call(&aggregation->calls.items[i], obstacle);
    }
    if (whole->limit != NULL && !(expr_is_settled(whole->limit) &&
                                  (whole->offset == NULL || expr_is_settled(whole->offset))))
        *obstacle = (struct obstacle){"the limit is volatile"};
}

/* ---- The filter ---- */

static bool may_fail(const struct expr *expr)
{
    bool fails = expr->kind == EXPR_CALL || expr->kind == EXPR_CAST;
    for (uint32_t i = 0; i < expr->count && !fails; i++)
        fails = may_fail(expr->args[i]);
    return fails && !expr_is_settled(expr);
}

/* A term that may fail stays behind any that stays, which may be its guard. */
static enum status split_filter(struct placing *placing, struct error *err)
{
    struct placement *placement = placing->placement;
    struct arena *arena = placing->arena;
    expr_list terms = {0}, sent = {0}, kept = {0};
    TRY(expr_conjuncts(arena, placing->whole->filter, &terms, err));
    for (size_t i = 0; i < terms.count; i++) {
        const struct expr *term = terms.items[i];
        bool goes =
            travels(term, &placement->filter_obstacle) && (kept.count == 0 || !may_fail(term));
        expr_list *list = goes ? &sent : &kept;
        TRY_PUSH(arena, list, err, term);
    }
    TRY(expr_junction(arena, EXPR_AND, sent.items, sent.count, &placement->region_filter, err));
    return expr_junction(arena, EXPR_AND, kept.items, kept.count, &placement->client_filter, err);
}

/* Turns a position in the table into one in the shipped access, to which it may add the column. */
static enum status read_column(void *context, const struct expr *expr,
                               const struct expr **replacement, struct error *err)
{
    struct placing *placing = context;
    const struct access *access = &placing->whole->access;
    uint32_t place = 0;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    while (place < placing->columns.count && placing->columns.items[place] != expr->index)
        place++;
    if (place == placing->columns.count) {
        struct space_field field = {0};
        placing->lacks_column |=
            !keyspace_locate(access->keyspace, access->table, expr->index, &field);
        TRY_PUSH(placing->arena, &placing->columns, err, expr->index);
        TRY_PUSH(placing->arena, &placing->fields, err, field);
    }
    return expr_column(placing->arena, expr->type, place, replacement, err);
}

/* The servers read plain ranges, so they also test the conditions that a row cursor would seek by.
 */
static enum status ship_filter(struct placing *placing, const char **reason, struct error *err)
{
    const struct access *access = &placing->whole->access;
    struct fragment *shipped = placing->shipped;
    expr_list terms = {0};
    placing->columns = (id_list){(uint32_t *)access->columns, access->column_count};
    placing->fields.items = (struct space_field *)access->fields;
    placing->fields.count = access->column_count;
    for (size_t i = 0; i < access->notes->sought.count; i++) {
        const struct expr *term;
        TRY(expr_rewrite(placing->arena, access->notes->sought.items[i], read_column, placing,
                         &term, err));
        TRY_PUSH(placing->arena, &terms, err, term);
        if (placing->lacks_column || expr_find_unportable(term) != NULL)
            *reason = "the client steers a skip scan";
    }
    shipped->access = *access;
    shipped->access.columns = placing->columns.items;
    shipped->access.fields = placing->fields.items;
    shipped->access.column_count = (uint32_t)placing->columns.count;
    TRY(expr_conjuncts(placing->arena, placing->placement->region_filter, &terms, err));
    return expr_junction(placing->arena, EXPR_AND, terms.items, terms.count, &shipped->filter, err);
}

/* ---- The rows that come back ---- */

/* Appends `expr` to the list, and gives the column that it will be. */
static enum status add_output(struct arena *arena, expr_list *outputs, const struct expr *expr,
                              const struct expr **column, struct error *err)
{
    TRY_PUSH(arena, outputs, err, expr);
    return expr_column(arena, expr->type, (uint32_t)outputs->count - 1, column, err);
}

static enum status send_column(void *context, const struct expr *expr,
                               const struct expr **replacement, struct error *err)
{
    struct placing *placing = context;
    expr_list *outputs = &placing->shipped->projection;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    if (placing->slots[expr->index] == 0) {
        TRY_PUSH(placing->arena, outputs, err, expr);
        placing->slots[expr->index] = (uint32_t)outputs->count;
    }
    return expr_column(placing->arena, expr->type, placing->slots[expr->index] - 1, replacement,
                       err);
}

/* The servers give the columns that the client's filter and the projection read. */
static enum status ship_columns(struct placing *placing, struct error *err)
{
    const expr_list projection = placing->whole->projection;
    struct fragment *rest = &placing->placement->rest;
    TRY_NEW(placing->slots, placing->arena, placing->whole->access.column_count, err);
    for (size_t i = 0; i < projection.count; i++) {
        const struct expr *expr;
        TRY(expr_rewrite(placing->arena, projection.items[i], send_column, placing, &expr, err));
        TRY_PUSH(placing->arena, &rest->projection, err, expr);
    }
    return expr_rewrite(placing->arena, placing->placement->client_filter, send_column, placing,
                        &rest->filter, err);
}

/* The servers give what the projection computes. */
static enum status ship_projection(struct placing *placing, struct error *err)
{
    const expr_list projection = placing->whole->projection;
    expr_list *own = &placing->placement->rest.projection;
    placing->shipped->projection = projection;
    *own = (expr_list){0};
    for (size_t i = 0; i < projection.count; i++) {
        const struct expr *column;
        TRY(expr_column(placing->arena, projection.items[i]->type, (uint32_t)i, &column, err));
        TRY_PUSH(placing->arena, own, err, column);
    }
    return STATUS_OK;
}

/* A DISTINCT call's arguments become further keys, so that each page gives each value once. */
static enum status group_by_arguments(struct arena *arena, expr_list *keys,
                                      const struct expr **call, struct error *err)
{
    const struct expr *args[FUNCTION_ARGUMENTS_MAX];
    struct expr model = **call;
    for (uint32_t i = 0; i < model.count; i++)
        TRY(add_output(arena, keys, model.args[i], &args[i], err));
    model.args = args;
    return expr_make(arena, &model, call, err);
}

static enum status split_call(struct arena *arena, struct aggregation *partial,
                              struct aggregate_call *call, struct error *err)
{
    const uint32_t place = (uint32_t)(partial->keys.count + partial->calls.count);
    struct aggregate_call half = *call;
    const struct expr *states;
    TRY(aggregate_partial_call(arena, call->call, &half.call, err));
    TRY_PUSH(arena, &partial->calls, err, half);
    TRY(expr_column(arena, TYPE(BYTEA), place, &states, err));
    call->filter = NULL;
    return aggregate_merging_call(arena, call->call, states, &call->call, err);
}

/* The servers group by all keys. Any grouping sets are made of those groups, by the client. */
static enum status split_aggregation(struct arena *arena, const struct aggregation *whole,
                                     struct aggregation *partial, struct aggregation *merging,
                                     struct error *err)
{
    *merging = (struct aggregation){.sets = whole->sets, whole->set_count, whole->streaming};
    for (size_t i = 0; i < whole->keys.count; i++) {
        const struct expr *column;
        TRY(add_output(arena, &partial->keys, whole->keys.items[i], &column, err));
        TRY_PUSH(arena, &merging->keys, err, column);
    }
    for (size_t i = 0; i < whole->calls.count; i++) {
        TRY_PUSH(arena, &merging->calls, err, whole->calls.items[i]);
        if (whole->calls.items[i].distinct)
            TRY(group_by_arguments(arena, &partial->keys, &merging->calls.items[i].call, err));
    }
    partial->streaming =
        whole->streaming && whole->set_count == 0 && partial->keys.count == whole->keys.count;
    for (size_t i = 0; i < whole->calls.count; i++)
        if (!whole->calls.items[i].distinct)
            TRY(split_call(arena, partial, &merging->calls.items[i], err));
    return STATUS_OK;
}

static enum status ship_aggregation(struct placing *placing, struct error *err)
{
    struct fragment *rest = &placing->placement->rest;
    struct aggregation *partial, *merging;
    TRY_NEW(partial, placing->arena, 1, err);
    TRY_NEW(merging, placing->arena, 1, err);
    TRY(split_aggregation(placing->arena, placing->whole->aggregation, partial, merging, err));
    placing->shipped->projection = placing->whole->projection;
    placing->shipped->aggregation = partial;
    rest->aggregation = merging;
    for (uint32_t i = 0; i < partial->keys.count + partial->calls.count; i++) {
        const struct expr *column;
        TRY(expr_column(placing->arena,
                        i < partial->keys.count ? partial->keys.items[i]->type : TYPE(BYTEA), i,
                        &column, err));
        TRY_PUSH(placing->arena, &rest->projection, err, column);
    }
    return STATUS_OK;
}

static enum status ship_rows(struct placing *placing, struct error *err)
{
    const struct fragment *whole = placing->whole;
    struct placement *placement = placing->placement;
    struct fragment *shipped = placing->shipped;
    const bool ends = placement->ending_obstacle.text == NULL;
    placement->rest = (struct fragment){
        .aggregation = whole->aggregation, whole->order, whole->limit, whole->offset};
    if (ends && whole->aggregation != NULL)
        return ship_aggregation(placing, err);
    if (ends) {
        shipped->order = whole->order;
        shipped->limit = whole->limit;
        shipped->offset = whole->offset;
    }
    if (shipped->order.count > 0)
        return ship_projection(placing, err);
    TRY(ship_columns(placing, err));
    /* What a query computes for rows that it never reads must not fail it. */
    const bool reads_all = whole->limit == NULL && !whole->access.by_row;
    if (reads_all && placement->client_filter == NULL &&
        whole->projection.count <= shipped->projection.count &&
        all_travel(whole->projection, &(struct obstacle){0}))
        return ship_projection(placing, err);
    return STATUS_OK;
}

/* ---- The whole ---- */

/* Sets `*reason` if nothing is shipped because something is in the way. */
static enum status place(struct placing *placing, const struct plan_request *request,
                         const char **reason, struct error *err)
{
    const struct fragment *whole = placing->whole;
    const struct key_layout *layout = &whole->access.keyspace->schema.key;
    struct placement *placement = placing->placement;
    const bool has_ending = whole->aggregation != NULL || whole->limit != NULL;
    if (scans_take_limit(whole) && !request->paged)
        return judge_servers(request, &whole->access, reason, err);
    *reason = judge_access(&whole->access);
    if (*reason != NULL)
        return STATUS_OK;
    TRY(split_filter(placing, err));
    if (placement->client_filter != NULL)
        placement->ending_obstacle.text = "it follows the client's filter";
    else
        judge_ending(whole, &placement->ending_obstacle);
    /* A long scan gains even without work, as only the wanted columns come back. */
    if (whole->access.by_row && placement->region_filter == NULL &&
        (!has_ending || placement->ending_obstacle.text != NULL))
        return STATUS_OK;
    TRY_NEW(placing->shipped, placing->arena, 1, err);
    TRY(ship_filter(placing, reason, err));
    if (*reason == NULL)
        TRY(judge_servers(request, &whole->access, reason, err));
    if (*reason != NULL)
        return STATUS_OK;
    placement->shipped = placing->shipped;
    placement->merges = whole->access.ordered && layout->salt_buckets > 1 &&
                        fields_leading(shape_of(&whole->access).fixed) < layout->salt_parts;
    return ship_rows(placing, err);
}

enum status fragment_place(struct arena *arena, const struct plan_request *request,
                           struct plan_node *node, bool probed, struct error *err)
{
    struct fragment *fragment = &node->scan;
    if (!plan_request_places(request))
        return STATUS_OK;
    struct placing placing = {arena, fragment};
    const char *reason = NULL;
    TRY_NEW(placing.placement, arena, 1, err);
    if (request->no_pushdown)
        reason = "pushdown is off";
    else if (probed && fragment->access.by_row &&
             node->cost < read_costs_of(request->store)->scan_start)
        reason = "the join fetches the rows of many lookups at once";
    else
        TRY(place(&placing, request, &reason, err));
    if (reason != NULL)
        *placing.placement = (struct placement){.client_filter = fragment->filter,
                                                .filter_obstacle = {reason},
                                                .ending_obstacle = {reason}};
    fragment->placement = placing.placement;
    return STATUS_OK;
}
