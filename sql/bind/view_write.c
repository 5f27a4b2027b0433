/*
 * Writes through a view that only selects and filters the columns of one table. The statement's
 * targets are translated to the table's names, and its expressions read the view's columns as
 * expressions over the table's.
 */
#include "sql/bind/state.h"

struct flattening {
    struct binder *binder;
    const struct relation *step;
    const struct range *row;
};

static enum status read_below(void *context, const struct expr *expr,
                              const struct expr **replacement,
                              struct error *err __attribute__((unused)))
{
    const struct flattening *f = context;
    if (expr->kind != EXPR_COLUMN)
        return STATUS_OK;
    if (f->step->kind == RELATION_SCAN)
        return binder_column(f->binder,
                             f->row->columns.items[expr->index - f->step->scan.first_id].id, 0,
                             replacement);
    for (size_t i = 0; i < f->step->project.count; i++)
        if (f->step->project.items[i].id == expr->index)
            *replacement = f->step->project.items[i].expr;
    return STATUS_OK;
}

static const struct relation *find_scan(const struct relation *relation)
{
    while (relation->kind == RELATION_PROJECT || relation->kind == RELATION_FILTER ||
           relation->kind == RELATION_SORT)
        relation = relation->input;
    if (relation->kind != RELATION_SCAN || relation->scan.table->kind != TABLE_STORED ||
        relation->scan.as_of != NULL || relation->scan.sample.percent != NULL)
        return NULL;
    const struct table *table = relation->scan.table;
    return table->columns[table->column_count - 1].source != COLUMN_DYNAMIC ? relation : NULL;
}

/* Rewrites the outputs, and gathers the conditions, to read `row`. */
static enum status flatten(struct binder *b, struct bound *bound, const struct range *row,
                           expr_list *conditions)
{
    for (const struct relation *step = bound->relation; step != NULL; step = step->input) {
        struct flattening f = {b, step, row};
        if (step->kind == RELATION_FILTER)
            PUSH(conditions, step->filter);
        if (step->kind != RELATION_PROJECT && step->kind != RELATION_SCAN)
            continue;
        for (size_t i = 0; i < bound->outputs.count + conditions->count; i++) {
            const struct expr **expr = i < bound->outputs.count
                                           ? &bound->outputs.items[i].expr
                                           : &conditions->items[i - bound->outputs.count];
            TRY(expr_rewrite(b->arena, *expr, read_below, &f, expr, b->err));
        }
    }
    return STATUS_OK;
}

enum status view_write_range(struct binder *b, const struct table *view, const struct range *row,
                             struct range **range, const struct expr **condition)
{
    struct bound bound;
    expr_list conditions = {0};
    TRY(table_bind_view(b, view, 0, &bound));
    TRY(flatten(b, &bound, row, &conditions));
    NEW(*range, 1);
    **range = (struct range){row->alias, .aliased = true};
    for (size_t i = 0; i < bound.outputs.count; i++) {
        const struct output *output = &bound.outputs.items[i];
        if (output->expr->traits & EXPR_HAS_SUBQUERY)
            return FAIL(0, UNSUPPORTED,
                        "cannot write to view \"%s\", whose column \"%s\" has a subquery",
                        view->name, output->name);
        PUSH(&(*range)->columns, (struct range_column){output->name, .expr = output->expr});
    }
    return expr_junction(b->arena, EXPR_AND, conditions.items, conditions.count, condition, b->err);
}

struct translation {
    const struct table *view;
    const struct range *row;
    const struct range *columns; /* The view's, over `row`. */
    const char *action;
};

static enum status translate(struct binder *b, const struct translation *t,
                             struct syntax_name *name)
{
    uint32_t place;
    TRY(bind_table_column(t->view, name, &place, b->err));
    assert(t->columns->columns.items != NULL);
    const struct expr *expr = t->columns->columns.items[place].expr;
    if (expr->kind != EXPR_COLUMN) {
        FAIL(0, UNSUPPORTED, "cannot %s column \"%s\" of view \"%s\"", t->action, name->name,
             t->view->name);
        return error_detail(b->err, "View columns that are not columns of their base relation are "
                                    "not updatable.");
    }
    const struct table *table = t->row->table;
    const struct column *column = &table->columns[expr->index - t->row->columns.items[0].id];
    name->name = column->name;
    name->qualifier = t->row->columns.items[column - table->columns].family;
    return STATUS_OK;
}

static enum status translate_assignments(struct binder *b, const struct translation *t,
                                         syntax_assignment_list *assignments)
{
    syntax_assignment_list given = *assignments;
    *assignments = (syntax_assignment_list){0};
    for (size_t i = 0; i < given.count; i++) {
        struct syntax_assignment assignment = given.items[i];
        assignment.columns = (syntax_name_list){0};
        for (size_t j = 0; j < given.items[i].columns.count; j++) {
            struct syntax_name name = given.items[i].columns.items[j];
            TRY(translate(b, t, &name));
            PUSH(&assignment.columns, name);
        }
        PUSH(assignments, assignment);
    }
    return STATUS_OK;
}

/* Without a list, the values are for as many of the view's first columns as there are values. */
static enum status translate_columns(struct binder *b, const struct translation *t,
                                     struct syntax_write *syntax)
{
    syntax_column_list given = syntax->columns;
    size_t count = given.count;
    if (count == 0 && syntax->source != NULL) {
        struct bound rows = {.outputs.count = syntax->source->values.width};
        if (syntax->source->kind != SYNTAX_QUERY_VALUES)
            TRY(query_bind(b, syntax->source, b->level, &rows));
        count = MAX(MIN(rows.outputs.count, t->view->column_count), 1);
    }
    syntax->columns = (syntax_column_list){0};
    for (size_t i = 0; i < count; i++) {
        struct syntax_column column = {
            {.name = t->view->columns[MIN(i, t->view->column_count - 1)].name}};
        if (given.count > 0)
            column = given.items[i];
        TRY(translate(b, t, &column.name));
        PUSH(&syntax->columns, column);
    }
    return STATUS_OK;
}

enum status view_write_open(struct binder *b, const struct table *view, const struct table **table,
                            const struct syntax_write **syntax)
{
    static const char *const actions[] = {"insert into", "upsert into", "update", "delete from"};
    const struct syntax_write *given = *syntax;
    struct translation t = {view, .action = actions[given->kind]};
    struct bound bound = {0};
    if (view->kind == TABLE_VIEW && view->column_count > 0)
        TRY(table_bind_view(b, view, given->table.position, &bound));
    const struct relation *scan = bound.relation != NULL ? find_scan(bound.relation) : NULL;
    if (scan == NULL) {
        FAIL(0, WRONG_STATE, "cannot %s view \"%s\"", t.action, view->name);
        return error_detail(b->err, "Only a view that selects and filters the columns of a single "
                                    "table is updatable.");
    }
    if (given->kind == SYNTAX_UPSERT || given->conflict != NULL ||
        (given->kind != SYNTAX_INSERT && given->columns.count > 0))
        return FAIL(given->table.position, UNSUPPORTED,
                    "UPSERT, ON CONFLICT and dynamic columns need a table, and \"%s\" is a view",
                    view->name);
    *table = scan->scan.table;
    struct range *row;
    struct range *columns;
    const struct expr *condition;
    TRY(table_range(b, *table, NULL, &row));
    TRY(view_write_range(b, view, row, &columns, &condition));
    t.row = row;
    t.columns = columns;
    struct syntax_write *translated;
    TRY_ALLOC(*syntax = translated = arena_copy(b->arena, given, sizeof *given), b->err);
    if (translated->alias.name == NULL)
        translated->alias.name = view->name;
    return given->kind == SYNTAX_INSERT ? translate_columns(b, &t, translated)
                                        : translate_assignments(b, &t, &translated->assignments);
}
