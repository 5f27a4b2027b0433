/* Which columns are in use, where they lie, and what is known of their values. */
#include "planner/planning.h"

/* The values that an expression is taken to have when nothing is known of it. */
#define DISTINCT_GUESS 200

struct use {
    struct column_state *columns;
    int change;
};

static void use_column(void *context, uint32_t id)
{
    const struct use *use = context;
    use->columns[id].uses += (uint32_t)use->change;
}

void planning_use(struct planning *planning, const struct expr *expr, int change)
{
    if (expr != NULL && (expr->traits & EXPR_HAS_COLUMN))
        expr_visit_columns(expr, use_column, &(struct use){planning->columns, change});
}

void planning_use_all(struct planning *planning, expr_list exprs, int change)
{
    for (size_t i = 0; i < exprs.count; i++)
        planning_use(planning, exprs.items[i], change);
}

void planning_use_order(struct planning *planning, sort_list order, int change)
{
    for (size_t i = 0; i < order.count; i++)
        planning_use(planning, order.items[i].expr, change);
}

void planning_use_ids(struct planning *planning, id_list ids, int change)
{
    for (size_t i = 0; i < ids.count; i++)
        planning->columns[ids.items[i]].uses += (uint32_t)change;
}

void planning_set_layout(struct planning *planning, const uint32_t *ids, size_t count)
{
    planning->layout = (id_list){(uint32_t *)ids, count};
    for (size_t i = count; i-- > 0;)
        planning->columns[ids[i]].position = (uint32_t)i;
}

int32_t planning_position(const struct planning *planning, uint32_t id)
{
    uint32_t position = planning->columns[id].position;
    bool present = position < planning->layout.count && planning->layout.items[position] == id;
    return present ? (int32_t)position : -1;
}

enum status planning_label(struct planning *planning, uint32_t id, const char **label,
                           struct error *err)
{
    const struct query_column *named = &planning->query->columns.items[id];
    const char **kept = &planning->columns[id].label;
    if (*kept == NULL && named->qualifier != NULL && named->name != NULL) {
        char *text;
        TRY_ALLOC(
            text = arena_alloc(planning->arena, strlen(named->qualifier) + strlen(named->name) + 2),
            err);
        stpcpy(stpcpy(stpcpy(text, named->qualifier), "."), named->name);
        *kept = text;
    }
    *label = *kept != NULL ? *kept : named->name;
    return STATUS_OK;
}

enum status planning_parameter(struct planning *planning, uint32_t id, uint32_t *number,
                               struct error *err)
{
    struct column_state *column = &planning->columns[id];
    if (column->parameter == 0) {
        const char *name;
        TRY(planning_label(planning, id, &name, err));
        TRY_PUSH(planning->arena, &planning->plan->parameter_names, err, name);
        TRY_PUSH(planning->arena, &planning->outer, err, id);
        column->parameter = ++planning->plan->parameter_count;
    }
    *number = column->parameter - 1;
    return STATUS_OK;
}

void planning_forget_outer(struct planning *planning, size_t count)
{
    while (planning->outer.count > count)
        planning->columns[planning->outer.items[--planning->outer.count]].parameter = 0;
}

static enum status translate_node(void *context, const struct expr *expr,
                                  const struct expr **replacement, struct error *err)
{
    struct planning *planning = context;
    if (expr->kind != EXPR_COLUMN) {
        if (!(expr->traits & EXPR_HAS_COLUMN))
            *replacement = expr;
        return STATUS_OK;
    }
    int32_t position = planning_position(planning, expr->index);
    if (position == (int64_t)expr->index) {
        *replacement = expr;
        return STATUS_OK;
    }
    if (position >= 0)
        return expr_column(planning->arena, expr->type, (uint32_t)position, replacement, err);
    struct expr parameter = {EXPR_PARAMETER, expr->type};
    TRY(planning_parameter(planning, expr->index, &parameter.index, err));
    return expr_make(planning->arena, &parameter, replacement, err);
}

enum status planning_translate(struct planning *planning, const struct expr *expr,
                               const struct expr **result, struct error *err)
{
    *result = expr;
    if (expr == NULL)
        return STATUS_OK;
    planning->plan->serial |= (expr->traits & EXPR_SERIAL) != 0;
    if (!(expr->traits & EXPR_HAS_COLUMN))
        return STATUS_OK;
    return expr_rewrite(planning->arena, expr, translate_node, planning, result, err);
}

enum status planning_translate_all(struct planning *planning, expr_list exprs, expr_list *result,
                                   struct error *err)
{
    *result = (expr_list){.count = exprs.count};
    TRY_NEW(result->items, planning->arena, exprs.count, err);
    for (size_t i = 0; i < exprs.count; i++)
        TRY(planning_translate(planning, exprs.items[i], &result->items[i], err));
    return STATUS_OK;
}

enum status planning_translate_order(struct planning *planning, sort_list order, sort_list *result,
                                     struct error *err)
{
    *result = (sort_list){.count = order.count};
    TRY_NEW(result->items, planning->arena, order.count, err);
    for (size_t i = 0; i < order.count; i++) {
        result->items[i] = order.items[i];
        TRY(planning_translate(planning, order.items[i].expr, &result->items[i].expr, err));
    }
    return STATUS_OK;
}

static enum status substitute_node(void *context, const struct expr *expr,
                                   const struct expr **replacement, struct error *err)
{
    const computed_list *computed = context;
    (void)err;
    for (size_t i = 0; expr->kind == EXPR_COLUMN && i < computed->count; i++)
        if (computed->items[i].id == expr->index)
            *replacement = computed->items[i].expr;
    return STATUS_OK;
}

enum status planning_substitute(struct planning *planning, computed_list computed,
                                const struct expr *expr, const struct expr **result,
                                struct error *err)
{
    return expr_rewrite(planning->arena, expr, substitute_node, &computed, result, err);
}

/* A long wish cannot be met by any key, and a deep one could grow without bound if substituted. */
static bool is_worth_passing_on(const struct wish *wish)
{
    const uint32_t depth_max = 16;
    if (wish->order.count > KEY_PARTS_MAX || wish->groups.count > KEY_PARTS_MAX)
        return false;
    for (size_t i = 0; i < wish->order.count; i++)
        if (wish->order.items[i].expr->depth > depth_max)
            return false;
    for (size_t i = 0; i < wish->groups.count; i++)
        if (wish->groups.items[i]->depth > depth_max)
            return false;
    return wish->extreme.expr == NULL || wish->extreme.expr->depth <= depth_max;
}

enum status planning_substitute_wish(struct planning *planning, computed_list computed,
                                     const struct wish *wish, struct wish **result,
                                     struct error *err)
{
    struct wish *made;
    *result = NULL;
    if (!is_worth_passing_on(wish))
        return STATUS_OK;
    TRY_NEW(made, planning->arena, 1, err);
    *made = (struct wish){.enough = wish->enough, .extreme = wish->extreme, .rows = wish->rows};
    TRY(planning_substitute(planning, computed, wish->extreme.expr, &made->extreme.expr, err));
    for (size_t i = 0; i < wish->order.count; i++) {
        struct sort_key key = wish->order.items[i];
        TRY(planning_substitute(planning, computed, key.expr, &key.expr, err));
        TRY_PUSH(planning->arena, &made->order, err, key);
    }
    for (size_t i = 0; i < wish->groups.count; i++) {
        const struct expr *key;
        TRY(planning_substitute(planning, computed, wish->groups.items[i], &key, err));
        TRY_PUSH(planning->arena, &made->groups, err, key);
    }
    *result = made;
    return STATUS_OK;
}

static const struct expr *under_casts(const struct expr *expr)
{
    while (expr->kind == EXPR_CAST)
        expr = expr->args[0];
    return expr;
}

void planning_inherit(struct planning *planning, computed_list computed)
{
    for (size_t i = 0; i < computed.count; i++) {
        const struct expr *expr = under_casts(computed.items[i].expr);
        if (expr->kind != EXPR_COLUMN)
            continue;
        struct column_state *column = &planning->columns[computed.items[i].id];
        column->table = planning->columns[expr->index].table;
        column->table_position = planning->columns[expr->index].table_position;
    }
}

enum status planning_distinct(struct planning *planning, const struct expr *expr, double unknown,
                              double *distinct, struct error *err)
{
    expr = under_casts(expr);
    *distinct = expr_is_row_free(expr) ? 1 : unknown;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    const struct column_state *state = &planning->columns[expr->index];
    const struct table *table = state->table;
    if (table == NULL)
        return STATUS_OK;
    if (table->keyspace.field_count == 1 &&
        table->keyspace.fields[0].value.expr->index == state->table_position) {
        TRY(estimate_space_rows(&planning->estimator, &table->keyspace, distinct, err));
        *distinct = MAX(*distinct, 1);
        return STATUS_OK;
    }
    const struct column_sample *sample;
    struct expr column = {EXPR_COLUMN, .index = state->table_position};
    TRY(estimate_sample(&planning->estimator, table, &column, &sample, err));
    if (sample != NULL)
        *distinct = sample->distinct;
    return STATUS_OK;
}

enum status planning_groups(struct planning *planning, expr_list keys, double rows, double *groups,
                            struct error *err)
{
    *groups = 1;
    for (size_t i = 0; i < keys.count && *groups < rows; i++) {
        double distinct = DISTINCT_GUESS;
        if (rows >= SAMPLED_ROWS_MIN || planning->joining)
            TRY(planning_distinct(planning, keys.items[i], DISTINCT_GUESS, &distinct, err));
        *groups = MIN(*groups * distinct, rows);
    }
    return STATUS_OK;
}
