/*
 * Binds a write. Its own expressions are bound over ids like any others, with one range for the
 * stored row and one for the new, and are then rewritten to positions in the work row.
 */
#include "sql/bind/state.h"

struct work_row {
    struct binder *binder;
    struct bound_write *write;
    id_list listed; /* The positions of the columns that the statement lists. */
    struct range *stored;
    struct range *fresh;
    uint32_t *places; /* By id: from 1, the place among the source's outputs. */
};

static enum status make_range(struct work_row *w, const struct syntax_write *syntax,
                              struct range **range)
{
    TRY(table_range(w->binder, w->write->table, syntax->alias.name, range));
    return table_cast_listed(w->binder, &syntax->columns, &w->listed, *range);
}

/* What the statement can name of a row: its columns, or those of the view. */
static enum status visible_part(struct work_row *w, struct range *row, struct range **visible)
{
    const struct expr *condition;
    *visible = row;
    return w->write->view != NULL
               ? view_write_range(w->binder, w->write->view, row, visible, &condition)
               : STATUS_OK;
}

static enum status bind_where(struct work_row *w, const struct syntax_write *syntax)
{
    struct binder *b = w->binder;
    const struct expr *terms[2] = {NULL};
    struct range *visible;
    if (w->write->view != NULL)
        TRY(view_write_range(b, w->write->view, w->stored, &visible, &terms[0]));
    size_t count = terms[0] != NULL;
    TRY(bind_condition(b, CLAUSE_WHERE, syntax->where, &terms[count]));
    count += terms[count] != NULL;
    return expr_junction(b->arena, EXPR_AND, terms, count, &w->write->recheck, b->err);
}

/* Lets a row be named, but its columns only with that name. */
static enum status add_named(struct binder *b, const struct range *row, const char *name)
{
    for (size_t i = 0; i < b->level->ranges.count; i++)
        if (b->level->ranges.items[i]->alias != NULL &&
            strcmp(b->level->ranges.items[i]->alias, name) == 0)
            return STATUS_OK;
    struct range *range;
    NEW(range, 1);
    *range = *row;
    range->alias = name;
    range->aliased = true;
    range->columns_hidden = true;
    return scope_add(b, range, 0);
}

static enum status bind_conflict(struct work_row *w, const struct syntax_write *syntax)
{
    struct binder *b = w->binder;
    const struct syntax_conflict *conflict = syntax->conflict;
    TRY(insert_bind_arbiter(b, syntax, w->write));
    TRY(add_named(b, w->fresh, "excluded"));
    /* In ON DUPLICATE KEY a bare name means the stored row; in ON CONFLICT it is ambiguous. */
    if (!conflict->duplicate_key)
        b->level->ranges.items[b->level->ranges.count - 1]->columns_hidden = false;
    TRY(assignment_bind_list(b, w->stored, &conflict->assignments,
                             &w->write->conflict.assignments));
    TRY(bind_condition(b, CLAUSE_WHERE, conflict->where, &w->write->conflict.condition));
    b->level->ranges.count = 1;
    return STATUS_OK;
}

static enum status bind_insert(struct work_row *w, const struct syntax_write *syntax)
{
    struct binder *b = w->binder;
    TRY(insert_bind_source(b, syntax, w->write, &w->listed));
    if (syntax->conflict == NULL && syntax->returning.count == 0)
        return STATUS_OK;
    TRY(make_range(w, syntax, &w->stored));
    TRY(make_range(w, syntax, &w->fresh));
    TRY(scope_add(b, w->stored, 0));
    return syntax->conflict != NULL ? bind_conflict(w, syntax) : STATUS_OK;
}

static enum status bind_change(struct work_row *w, const struct syntax_write *syntax)
{
    struct binder *b = w->binder;
    struct bound_write *write = w->write;
    if (syntax->columns.count > 0)
        TRY(table_list_columns(b, &syntax->columns, &write->table, &w->listed));
    TRY(make_range(w, syntax, &w->stored));
    TRY(table_scan(b, w->stored));
    struct range *visible;
    TRY(visible_part(w, w->stored, &visible));
    TRY(scope_add(b, visible, 0));
    b->query->root = w->stored->scan;
    b->level->first_visible = 1;
    TRY(from_bind(b, &syntax->from, &b->query->root));
    b->level->first_visible = 0;
    TRY(bind_where(w, syntax));
    TRY(relation_stack_filter(b->arena, write->recheck, &b->query->root, b->err));
    /* The planner may turn the source's subqueries into joins, so the recheck needs its own. */
    if (write->recheck != NULL && (write->recheck->traits & EXPR_HAS_SUBQUERY))
        TRY(bind_where(w, syntax));
    if (write->kind == WRITE_DELETE)
        return STATUS_OK;
    TRY(assignment_bind_list(b, w->stored, &syntax->assignments, &write->assignments));
    return syntax->returning.count > 0 ? make_range(w, syntax, &w->fresh) : STATUS_OK;
}

static enum status bind_returning(struct work_row *w, const struct syntax_write *syntax)
{
    struct binder *b = w->binder;
    if (w->write->kind >= WRITE_UPDATE)
        TRY(add_named(b, b->level->ranges.items[0], "old"));
    if (w->write->kind != WRITE_DELETE) {
        TRY(visible_part(w, w->fresh, &b->level->ranges.items[0]));
        TRY(add_named(b, b->level->ranges.items[0], "new"));
    }
    b->level->clause = CLAUSE_RETURNING;
    output_list outputs = {0};
    TRY(bind_targets(b, &syntax->returning, &outputs));
    const char **names;
    NEW(names, outputs.count);
    for (size_t i = 0; i < outputs.count; i++) {
        TRY(binder_default_type(b, &outputs.items[i].expr));
        PUSH(&w->write->returning, outputs.items[i].expr);
        names[i] = outputs.items[i].name;
    }
    w->write->returning_names = names;
    return STATUS_OK;
}

/* ---- From ids to the work row ---- */

/* The column's position in the row, or UINT32_MAX if it is not that row's. */
static uint32_t position_in(const struct range *row, uint32_t id)
{
    if (row == NULL || id - row->columns.items[0].id >= row->columns.count)
        return UINT32_MAX;
    return id - row->columns.items[0].id;
}

static enum status add_output(struct work_row *w, uint32_t id)
{
    struct binder *b = w->binder;
    if (w->places[id] == 0) {
        PUSH(&b->query->outputs, id);
        w->places[id] = (uint32_t)b->query->outputs.count;
    }
    return STATUS_OK;
}

static void mark_read(void *context, uint32_t id)
{
    struct work_row *w = context;
    uint32_t position = position_in(w->fresh, id);
    w->places[position != UINT32_MAX ? w->stored->columns.items[position].id : id] = 1;
}

static enum status mark_reads(void *context, const struct expr **expr,
                              struct error *err __attribute__((unused)))
{
    expr_visit_columns(*expr, mark_read, context);
    return STATUS_OK;
}

static enum status place_column(void *context, const struct expr *expr,
                                const struct expr **replacement, struct error *err)
{
    struct work_row *w = context;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    uint32_t width = w->write->table->column_count;
    uint32_t position = position_in(w->stored, expr->index);
    if (position == UINT32_MAX && (position = position_in(w->fresh, expr->index)) != UINT32_MAX)
        position += width;
    w->write->reads_target |= position != UINT32_MAX;
    if (position == UINT32_MAX)
        position = 2 * width + w->places[expr->index] - 1;
    return expr_column(w->binder->arena, expr->type, position, replacement, err);
}

static enum status place_columns(void *context, const struct expr **expr, struct error *err)
{
    struct work_row *w = context;
    TRY(expr_rewrite(w->binder->arena, *expr, place_column, w, expr, err));
    return binder_finish_expr(w->binder, expr);
}

static enum status visit_own(struct work_row *w, expr_visitor *visit)
{
    struct bound_write *write = w->write;
    struct error *err = w->binder->err;
    assignment_list *assignments =
        write->kind == WRITE_UPDATE ? &write->assignments : &write->conflict.assignments;
    const struct expr **condition =
        write->kind >= WRITE_UPDATE ? &write->recheck : &write->conflict.condition;
    for (size_t i = 0; i < assignments->count; i++)
        TRY(visit(w, &assignments->items[i].value, err));
    for (size_t i = 0; i < write->returning.count; i++)
        TRY(visit(w, &write->returning.items[i], err));
    return *condition != NULL ? visit(w, condition, err) : STATUS_OK;
}

/* The source of UPDATE or DELETE gives the key, then the table's columns, then the others. */
static enum status choose_outputs(struct work_row *w)
{
    struct binder *b = w->binder;
    const struct keyspace *key = &w->write->table->keyspace;
    size_t count = b->query->columns.count;
    NEW(w->places, count);
    TRY(visit_own(w, mark_reads));
    const uint32_t *read = w->places;
    NEW(w->places, count);
    for (uint32_t i = 0; i < key->field_count; i++)
        TRY(add_output(w, w->stored->columns.items[key->fields[i].value.expr->index].id));
    for (size_t i = 0; i < w->stored->columns.count; i++)
        if (read[w->stored->columns.items[i].id])
            TRY(add_output(w, w->stored->columns.items[i].id));
    for (size_t i = 0; i < b->query->outputs.count; i++)
        PUSH(&w->write->targets, position_in(w->stored, b->query->outputs.items[i]));
    for (uint32_t id = 0; id < count; id++)
        if (read[id])
            TRY(add_output(w, id));
    return STATUS_OK;
}

enum status bind_write(const struct bind_request *request, const struct syntax_write *syntax,
                       struct bound_write **result, struct error *err)
{
    struct binder *b = &(struct binder){0};
    TRY(binder_start(b, request, err));
    struct work_row *w = &(struct work_row){b};
    NEW(w->write, 1);
    struct bound_write *write = w->write;
    write->kind = (enum write_kind)syntax->kind;
    write->source = b->query;
    if (syntax->with != NULL) {
        TRY(with_open(b, syntax->with));
        TRY(binder_push_level(b, b->level));
    }
    TRY(hints_open(b, &syntax->hints));
    TRY(table_open(b, &syntax->table, &write->table));
    if (write->table->kind != TABLE_STORED) {
        write->view = write->table;
        TRY(view_write_open(b, write->view, &write->table, &syntax));
    }
    if (write->table->mapped_table != NULL)
        return FAIL(syntax->table.position, UNSUPPORTED,
                    "view \"%s\" maps an HBase table, and is read-only", write->table->name);
    TRY(write->kind >= WRITE_UPDATE ? bind_change(w, syntax) : bind_insert(w, syntax));
    if (syntax->returning.count > 0)
        TRY(bind_returning(w, syntax));
    TRY(hints_check_used(b, &syntax->hints));
    TRY(with_close(b, NULL));
    if (write->kind >= WRITE_UPDATE)
        TRY(choose_outputs(w));
    TRY(visit_own(w, place_columns));
    const char **names;
    NEW(names, b->query->outputs.count);
    for (size_t i = 0; i < b->query->outputs.count; i++)
        names[i] = b->query->columns.items[b->query->outputs.items[i]].name;
    b->query->output_names = names;
    *result = write;
    return binder_finish(b);
}
