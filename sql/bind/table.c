/* Binds a name in FROM: a table with its dynamic columns, a view, a WITH query, or cells('t'). */
#include "sql/bind/state.h"
#include "sql/parse/parser.h"

enum status table_open(struct binder *b, const struct syntax_name *name, const struct table **table)
{
    TRY(bind_table(b->request->resolver, name, table, b->err));
    for (size_t i = 0; i < b->query->tables.count; i++)
        if (b->query->tables.items[i] == *table)
            return STATUS_OK;
    PUSH(&b->query->tables, *table);
    return STATUS_OK;
}

enum status table_open_read(struct binder *b, const struct syntax_name *name, enum pin_form form,
                            const struct table **table)
{
    TRY(table_open(b, name, table));
    const syntax_lock_list *locks = b->inherited_locks;
    PUSH(&b->query->uses,
         (struct table_use){*table, b->view != NULL ? b->view->table : NULL, locks != NULL});
    return pin_table(b, name, *table, form);
}

/* The names alone: column `p` has the id `p`. */
static enum status name_columns(struct binder *b, const struct table *table, struct range **result)
{
    struct range *range;
    NEW(range, 1);
    NEW(range->columns.items, table->column_count);
    range->columns.count = range->columns.capacity = table->column_count;
    range->table = table;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        range->columns.items[i] = (struct range_column){
            column->source == COLUMN_ROW_ID ? NULL : column->name,
            column->family < table->family_count ? table->families[column->family].name : NULL,
            .id = i};
    }
    for (uint32_t i = 0; i < table->keyspace.field_count; i++)
        range->columns.items[table->keyspace.fields[i].value.expr->index].family = NULL;
    *result = range;
    return STATUS_OK;
}

enum status table_range(struct binder *b, const struct table *table, const char *alias,
                        struct range **range)
{
    TRY(name_columns(b, table, range));
    (*range)->aliased = alias != NULL;
    (*range)->alias = alias != NULL ? alias : table->name;
    uint32_t first;
    TRY(binder_add_columns(b, table->column_count, &first));
    for (uint32_t i = 0; i < table->column_count; i++) {
        struct query_column *column = &b->query->columns.items[first + i];
        column->name = table->columns[i].name;
        column->qualifier = (*range)->alias;
        column->type = table->columns[i].type;
        (*range)->columns.items[i].id = first + i;
    }
    return STATUS_OK;
}

enum status table_scan(struct binder *b, struct range *range)
{
    TRY(relation_stack(b->arena, RELATION_SCAN, &range->scan, b->err));
    range->scan->scan.table = range->table;
    range->scan->scan.alias = range->alias;
    range->scan->scan.first_id = range->columns.count > 0 ? range->columns.items[0].id : 0;
    return hints_apply(b, range->scan);
}

/* ---- Column lists ---- */

static enum status find_family(struct binder *b, const struct table *table,
                               const struct syntax_name *name, uint32_t *family)
{
    if (!table_is_own(table))
        return FAIL(name->position, WRONG_OBJECT_TYPE, "\"%s\" cannot have dynamic columns",
                    table->name);
    for (*family = 0; *family < table->family_count; ++*family)
        if (name->qualifier == NULL || strcmp(table->families[*family].name, name->qualifier) == 0)
            return STATUS_OK;
    return FAIL(name->position, UNDEFINED_OBJECT, "family \"%s\" of table \"%s\" does not exist",
                name->qualifier, table->name);
}

static enum status listed_twice(struct binder *b, const struct syntax_name *name)
{
    return FAIL(name->position, DUPLICATE_COLUMN, "column \"%s\" specified more than once",
                name->name);
}

/* `*copy` is NULL until the first one. */
static enum status add_dynamic(struct binder *b, const struct table *table, size_t most,
                               const struct syntax_column *listed, struct table **copy)
{
    struct column *columns = *copy != NULL ? (struct column *)(*copy)->columns : NULL;
    if (*copy == NULL) {
        NEW(*copy, 1);
        NEW(columns, table->column_count + most);
        memcpy(columns, table->columns, table->column_count * sizeof *columns);
        **copy = *table;
        (*copy)->columns = columns;
    }
    struct type type;
    TRY(bind_type(listed->type, &type, b->err));
    struct column *column = &columns[(*copy)->column_count++];
    *column = (struct column){listed->name.name, UINT32_MAX, TYPE(TEXT), .source = COLUMN_DYNAMIC,
                              .fill = VALUE_NULL};
    return find_family(b, table, &listed->name, &column->family);
}

static enum status check_dynamic(struct binder *b, const struct table *table,
                                 const syntax_column_list *columns, const id_list *positions)
{
    struct range *names;
    TRY(name_columns(b, table, &names));
    for (size_t i = 0; i < columns->count; i++) {
        const struct range_column *column = &names->columns.items[positions->items[i]];
        size_t count = 0;
        TRY(scope_search(b, names, column->family, column->name, &column, &count));
        if (count > 1 && columns->items[i].type != NULL)
            return listed_twice(b, &columns->items[i].name);
    }
    return STATUS_OK;
}

enum status table_list_columns(struct binder *b, const syntax_column_list *columns,
                               const struct table **table, id_list *positions)
{
    struct range *names;
    TRY(name_columns(b, *table, &names));
    bool *listed;
    NEW(listed, (*table)->column_count);
    struct table *copy = NULL;
    for (size_t i = 0; i < columns->count; i++) {
        const struct syntax_column *column = &columns->items[i];
        const struct range_column *found = NULL;
        size_t count = 0;
        TRY(scope_search(b, names, column->name.qualifier, column->name.name, &found, &count));
        if (count == 0 && column->type != NULL) {
            TRY(add_dynamic(b, *table, columns->count - i, column, &copy));
            PUSH(positions, copy->column_count - 1);
            continue;
        }
        uint32_t position = found != NULL ? found->id : 0;
        if (count != 1)
            TRY(bind_table_column(*table, &column->name, &position, b->err));
        if (listed[position])
            return listed_twice(b, &column->name);
        listed[position] = true;
        PUSH(positions, position);
    }
    if (copy == NULL)
        return STATUS_OK;
    *table = copy;
    return check_dynamic(b, copy, columns, positions);
}

enum status table_cast_listed(struct binder *b, const syntax_column_list *columns,
                              const id_list *positions, struct range *range)
{
    for (size_t i = 0; i < MIN(columns->count, positions->count); i++) {
        const struct syntax_column *listed = &columns->items[i];
        if (listed->type == NULL)
            continue;
        struct range_column *column = &range->columns.items[positions->items[i]];
        struct type type;
        TRY(bind_type(listed->type, &type, b->err));
        TRY(binder_column(b, column->id, listed->name.position, &column->expr));
        TRY(typing_cast(&b->typing, &column->expr, type, CAST_EXPLICIT, b->err));
    }
    return STATUS_OK;
}

/* ---- Tables and views ---- */

static enum status bind_modifier(struct binder *b, const struct syntax_expr *syntax,
                                 struct type type, const char *construct, const struct expr **expr)
{
    if (syntax == NULL)
        return STATUS_OK;
    struct level *level = b->level;
    TRY(binder_push_level(b, NULL));
    TRY(bind_in_clause(b, CLAUSE_FROM, syntax, expr));
    b->level = level;
    if (!typing_can_cast((*expr)->type, type, CAST_ASSIGNMENT))
        return FAIL(syntax->position, DATATYPE_MISMATCH,
                    "argument of %s must be type %s, not type %s", construct, type_name(type),
                    type_name((*expr)->type));
    return typing_cast(binder_at(b, syntax->position), expr, type, CAST_ASSIGNMENT, b->err);
}

static enum status bind_sample(struct binder *b, const struct syntax_sample *syntax,
                               struct table_sample *sample)
{
    const char *method = syntax->method.name;
    if (strcmp(method, "bernoulli") != 0 && strcmp(method, "system") != 0)
        return FAIL(syntax->method.position, UNDEFINED_OBJECT,
                    "tablesample method %s does not exist", method);
    if (syntax->args.count != 1)
        return FAIL(syntax->method.position, INVALID_TABLESAMPLE_ARGUMENT,
                    "tablesample method %s requires 1 argument, not %zu", method,
                    syntax->args.count);
    TRY(bind_modifier(b, syntax->args.items[0], TYPE(DOUBLE), "TABLESAMPLE", &sample->percent));
    return bind_modifier(b, syntax->seed, TYPE(DOUBLE), "REPEATABLE", &sample->seed);
}

/* Phoenix also lets dynamic columns follow the alias. */
static const syntax_column_list *dynamic_columns(const struct syntax_source *source)
{
    const syntax_column_list *after = &source->alias.columns;
    bool typed = after->count > 0 && after->items[0].type != NULL;
    return typed && source->table.dynamic.count == 0 ? after : &source->table.dynamic;
}

static enum status refuse_modifiers(struct binder *b, const struct syntax_source *source)
{
    const char *what = source->table.sample != NULL         ? "TABLESAMPLE"
                       : source->table.as_of != NULL        ? "FOR SYSTEM_TIME"
                       : dynamic_columns(source)->count > 0 ? "dynamic columns"
                                                            : NULL;
    if (what == NULL)
        return STATUS_OK;
    return FAIL(source->position, UNSUPPORTED, "%s can only be applied to tables", what);
}

static enum status bind_stored(struct binder *b, const struct syntax_source *source,
                               const struct table *table, struct range **range)
{
    const syntax_column_list *dynamic = dynamic_columns(source);
    id_list positions = {0};
    if (dynamic->count > 0)
        TRY(table_list_columns(b, dynamic, &table, &positions));
    TRY(table_range(b, table, source->alias.name.name, range));
    TRY(table_cast_listed(b, dynamic, &positions, *range));
    TRY(table_scan(b, *range));
    struct relation *scan = (*range)->scan;
    if (source->table.sample != NULL)
        TRY(bind_sample(b, source->table.sample, &scan->scan.sample));
    return bind_modifier(b, source->table.as_of, TYPE(TIMESTAMPTZ), "AS OF", &scan->scan.as_of);
}

static enum status bind_view_query(struct binder *b, const struct table *view, struct bound *bound)
{
    struct syntax_statement *statement;
    size_t used;
    TRY(parse_statement(b->arena, slice_of(view->view_sql), &statement, &used, b->err));
    if (statement == NULL || statement->kind != SYNTAX_QUERY)
        return FAIL(0, DATA_CORRUPTED, "view \"%s\" holds no query", view->name);
    TRY(query_bind(b, statement->query, NULL, bound));
    if (bound->outputs.count < view->column_count)
        return FAIL(0, INVALID_TABLE_DEFINITION, "the query of view \"%s\" has lost a column",
                    view->name);
    bound->outputs.count = view->column_count;
    for (uint32_t i = 0; i < view->column_count; i++)
        bound->outputs.items[i].name = view->columns[i].name;
    return STATUS_OK;
}

enum status table_bind_view(struct binder *b, const struct table *view, uint32_t position,
                            struct bound *bound)
{
    for (const struct open_view *open = b->view; open != NULL; open = open->outer)
        if (open->table == view)
            return FAIL(position, INVALID_OBJECT_DEFINITION,
                        "infinite recursion detected in rules for relation \"%s\"", view->name);
    struct open_view open = {view, b->view};
    struct cte *ctes = b->ctes;
    b->view = &open;
    b->ctes = NULL;
    enum status status = bind_view_query(b, view, bound);
    b->view = open.outer;
    b->ctes = ctes;
    if (status != STATUS_OK) /* A position in the view's own text would mislead. */
        b->err->position = position;
    return status;
}

enum status table_bind_source(struct binder *b, const struct syntax_source *source,
                              struct relation **relation, struct range **range)
{
    const struct syntax_name *name = &source->table.name;
    const syntax_lock_list *locks = b->inherited_locks;
    b->inherited_locks = NULL;
    struct bound bound = {0};
    const struct table *table = NULL;
    if (name->qualifier == NULL)
        TRY(with_reference(b, name, &bound));
    b->inherited_locks = locks;
    if (bound.relation == NULL)
        TRY(table_open_read(b, name, source->alias.name.name != NULL ? PIN_ALIASED : PIN_UNALIASED,
                            &table));
    if (table != NULL && table->kind == TABLE_VIEW)
        TRY(table_bind_view(b, table, name->position, &bound));
    b->inherited_locks = NULL;
    if (table == NULL || !table_is_own(table))
        TRY(refuse_modifiers(b, source));
    if (table != NULL && table->kind != TABLE_VIEW) {
        TRY(bind_stored(b, source, table, range));
        *relation = (*range)->scan;
        return STATUS_OK;
    }
    TRY(binder_settle(b, &bound));
    TRY(scope_add_outputs(b, &bound, name->name, range));
    (*range)->table = table;
    *relation = bound.relation;
    return STATUS_OK;
}

/* ---- cells('t') ---- */

static enum status make_cells_table(struct binder *b, const struct table *base,
                                    const struct table **result)
{
    static const struct column cell_columns[] = {
        {"family", UINT32_MAX, {TYPE_TEXT}},
        {"qualifier", UINT32_MAX, {TYPE_TEXT}},
        {"written_at", UINT32_MAX, {TYPE_TIMESTAMPTZ}},
        {"value", UINT32_MAX, {TYPE_TEXT}},
    };
    const struct keyspace *key = &base->keyspace;
    struct table *cells;
    struct column *columns;
    struct key_field *fields;
    uint32_t *stored;
    NEW(cells, 1);
    NEW(columns, key->field_count + COUNT_OF(cell_columns));
    NEW(fields, key->field_count);
    NEW(stored, key->schema.column_count);
    memset(stored, 0xff, key->schema.column_count * sizeof *stored);
    for (uint32_t i = 0; i < key->field_count; i++) {
        uint32_t position = key->fields[i].value.expr->index;
        columns[i] = base->columns[position];
        fields[i] = key->fields[i];
        TRY(expr_column(b->arena, columns[i].type, i, &fields[i].value.expr, b->err));
        for (uint32_t j = 0; j < key->schema.column_count; j++)
            stored[j] = key->stored[j] == position ? i : stored[j];
    }
    memcpy(columns + key->field_count, cell_columns, sizeof cell_columns);
    *cells = (struct table){base->id,   TABLE_CELLS,     base->schema_name,
                            base->name, columns,         key->field_count + COUNT_OF(cell_columns),
                            base,       .keyspace = *key};
    cells->keyspace.fields = fields;
    cells->keyspace.stored = stored;
    *result = cells;
    return STATUS_OK;
}

/* Only a scan of the rows can tell which of them a TTL condition has expired. */
static enum status keep_live_cells(struct binder *b, const struct range *cells,
                                   struct relation **relation)
{
    const struct table *base = cells->table->base;
    struct range *rows;
    TRY(table_range(b, base, NULL, &rows));
    TRY(table_scan(b, rows));
    const struct expr **terms;
    NEW(terms, base->keyspace.field_count);
    for (uint32_t i = 0; i < base->keyspace.field_count; i++) {
        const struct expr *key;
        TRY(scope_value(b, &cells->columns.items[i], 0, &key));
        TRY(scope_value(b, &rows->columns.items[base->keyspace.fields[i].value.expr->index], 0,
                        &terms[i]));
        TRY(typing_compare(&b->typing, COMPARE_EQ, key, terms[i], &terms[i], b->err));
    }
    const struct expr *condition;
    TRY(expr_junction(b->arena, EXPR_AND, terms, base->keyspace.field_count, &condition, b->err));
    return relation_stack_join(b->arena, JOIN_SEMI, rows->scan, condition, relation, b->err);
}

enum status table_bind_cells(struct binder *b, const struct syntax_expr *call, const char *alias,
                             struct relation **relation, struct range **range)
{
    if (call->args.count != 1 || call->args.items[0]->kind != SYNTAX_STRING)
        return FAIL(call->position, INVALID_PARAMETER_VALUE,
                    "cells takes one argument: a table's name, as a string literal");
    struct syntax_name name;
    if (parse_name(b->arena, call->args.items[0]->text, &name, b->err) != STATUS_OK)
        return error_locate(b->err, call->args.items[0]->position);
    name.position = call->args.items[0]->position;
    const struct table *base;
    TRY(table_open_read(b, &name, PIN_STRING, &base));
    if (!table_is_own(base))
        return FAIL(name.position, WRONG_OBJECT_TYPE, "\"%s\" is not a table", base->name);
    const struct table *cells;
    TRY(make_cells_table(b, base, &cells));
    TRY(table_range(b, cells, alias != NULL ? alias : "cells", range));
    TRY(table_scan(b, *range));
    *relation = (*range)->scan;
    return base->expiry.expr != NULL ? keep_live_cells(b, *range, relation) : STATUS_OK;
}
