/* Builds the syntax of definitions and other statements. */
#include "sql/parse/builder.h"
#include "sql/parse/grammar.h"

struct syntax_statement *build_statement(struct parser *p, enum syntax_statement_kind kind)
{
    struct syntax_statement *statement = build_new(p, sizeof *statement);
    if (statement != NULL)
        statement->kind = kind;
    return statement;
}

struct syntax_statement *build_query_statement(struct parser *p, struct syntax_query *query)
{
    struct syntax_query *first = query;
    while (first->kind >= SYNTAX_QUERY_UNION)
        first = first->set.inputs.items[0];
    bool into = first->kind == SYNTAX_QUERY_SELECT && first->select.into.name != NULL;
    struct syntax_statement *statement =
        build_statement(p, into ? SYNTAX_CREATE_TABLE : SYNTAX_QUERY);
    if (statement == NULL)
        return NULL;
    statement->query = query;
    if (into) {
        if ((statement->create_table = build_new(p, sizeof *statement->create_table)) == NULL)
            return NULL;
        *statement->create_table = (struct syntax_create_table){
            .name = first->select.into, .temporary = first->select.into_temporary, .query = query};
        first->select.into.name = NULL;
    }
    return statement;
}

enum status build_option(struct parser *p, struct syntax_name name, struct token value)
{
    struct syntax_option option = {name, SYNTAX_OPTION_WORD, value.text};
    if (value.text == NULL)
        option.kind = SYNTAX_OPTION_BARE;
    else if (value.kind == TK_STRING)
        option.kind = SYNTAX_OPTION_STRING;
    else if (value.kind == TK_NUMBER)
        option.kind = SYNTAX_OPTION_NUMBER;
    else if (value.kind == TK_STAR)
        option.kind = SYNTAX_OPTION_STAR;
    TRY_PUSH(p->arena, &p->options, p->err, option);
    return STATUS_OK;
}

enum status build_list_option(struct parser *p, struct syntax_name name, syntax_name_list names)
{
    TRY_PUSH(p->arena, &p->options, p->err,
             (struct syntax_option){name, SYNTAX_OPTION_LIST, NULL, names});
    return STATUS_OK;
}

syntax_option_list build_take_options(struct parser *p)
{
    syntax_option_list options = p->options;
    p->options = (syntax_option_list){0};
    return options;
}

enum status build_column(struct parser *p, struct syntax_name name, const struct syntax_type *type)
{
    syntax_definition_list *columns = &p->definition->table.columns;
    TRY_PUSH(p->arena, columns, p->err, (struct syntax_column_definition){name, type});
    p->definition->column = &columns->items[columns->count - 1];
    p->definition->nullable = false;
    return STATUS_OK;
}

enum status build_nullability(struct parser *p, uint32_t position, bool not_null)
{
    struct parser_definition *definition = p->definition;
    definition->column->not_null |= not_null;
    definition->nullable |= !not_null;
    if (definition->column->not_null && definition->nullable)
        return error_at(p->err, position, SQLSTATE_SYNTAX_ERROR,
                        "conflicting NULL/NOT NULL declarations for column \"%s\"",
                        definition->column->name.name);
    return STATUS_OK;
}

enum status build_column_source(struct parser *p, uint32_t position)
{
    const struct syntax_column_definition *column = p->definition->column;
    if (column->default_value.expr != NULL || column->generated.expr != NULL ||
        column->identity != SYNTAX_IDENTITY_NONE)
        return error_at(p->err, position, SQLSTATE_SYNTAX_ERROR,
                        "multiple default values specified for column \"%s\"", column->name.name);
    return STATUS_OK;
}

static enum status add_column_key(struct parser *p, syntax_key_list *keys, struct syntax_name name)
{
    struct syntax_expr *expr = build_expr(p, SYNTAX_COLUMN, name.position, 0);
    struct syntax_path *path = build_new(p, sizeof *path);
    if (expr == NULL || path == NULL)
        return STATUS_ERROR;
    if (name.qualifier != NULL)
        path->parts[path->count++] = name.qualifier;
    path->parts[path->count++] = name.name;
    expr->path = path;
    TRY_PUSH(p->arena, keys, p->err, (struct syntax_key){{expr, name.name}, name});
    return STATUS_OK;
}

static enum status add_constraint(struct parser *p, struct syntax_constraint constraint)
{
    struct parser_definition *definition = p->definition;
    for (size_t i = 0; i < constraint.keys.count; i++)
        if (constraint.keys.items[i].column.name == NULL)
            return build_error(p, constraint.keys.items[i].value.expr->position,
                               "a constraint's key must be made of plain columns");
    if (constraint.keys.count == 0 && definition->column != NULL)
        TRY(add_column_key(p, &constraint.keys, definition->column->name));
    constraint.name = definition->constraint_name;
    TRY_PUSH(p->arena, &definition->table.constraints, p->err, constraint);
    return STATUS_OK;
}

struct syntax_constraint *build_constraint(struct parser *p, int kind, uint32_t position,
                                           syntax_key_list keys)
{
    struct syntax_constraint constraint = {.kind = kind, .position = position, .keys = keys};
    if (add_constraint(p, constraint) != STATUS_OK)
        return NULL;
    syntax_constraint_list *constraints = &p->definition->table.constraints;
    return &constraints->items[constraints->count - 1];
}

enum status build_not_null_constraint(struct parser *p, struct syntax_name column)
{
    syntax_definition_list *columns = &p->definition->table.columns;
    for (size_t i = 0; i < columns->count; i++) {
        if (strcmp(columns->items[i].name.name, column.name) == 0) {
            columns->items[i].not_null = true;
            return STATUS_OK;
        }
    }
    return error_at(p->err, column.position, SQLSTATE_UNDEFINED_COLUMN,
                    "column \"%s\" does not exist", column.name);
}

enum status build_key(struct parser *p, syntax_key_list *keys, struct syntax_stored value,
                      const struct syntax_order *order)
{
    struct syntax_key key = {value, .descending = order->descending, .nulls = order->nulls};
    if (value.expr->kind == SYNTAX_COLUMN && value.expr->path->count <= 2)
        TRY(build_name(p, value.expr->path, &key.column));
    TRY_PUSH(p->arena, keys, p->err, key);
    return STATUS_OK;
}

/* One rule reads both a table's definition and the column names of CREATE TABLE AS. */
static enum status check_elements(struct parser *p, const struct syntax_create_table *table)
{
    bool typed = table->query == NULL;
    for (size_t i = 0; i < table->columns.count; i++) {
        const struct syntax_column_definition *column = &table->columns.items[i];
        if ((column->type != NULL) != typed)
            return error_at(p->err, column->name.position, SQLSTATE_SYNTAX_ERROR,
                            typed ? "column \"%s\" has no type"
                                  : "column \"%s\" takes its type from the query",
                            column->name.name);
    }
    if (!typed && (table->constraints.count > 0 || table->likes.count > 0))
        return build_error(p, table->name.position, "only column names can come before AS");
    return STATUS_OK;
}

struct syntax_statement *build_create_table(struct parser *p, struct syntax_name name,
                                            struct syntax_query *query)
{
    struct syntax_create_table *table = &p->definition->table;
    table->name = name;
    table->query = query;
    table->options = build_take_options(p);
    struct syntax_statement *statement = build_statement(p, SYNTAX_CREATE_TABLE);
    if (statement == NULL || check_elements(p, table) != STATUS_OK)
        return NULL;
    statement->create_table = table;
    return statement;
}

enum status build_view(struct parser *p, struct syntax_create_view *view, struct syntax_name name,
                       struct syntax_query *query)
{
    struct syntax_create_table *table = &p->definition->table;
    view->name = table->name = name;
    view->query = table->query = query;
    table->options = build_take_options(p);
    TRY(check_elements(p, table));
    if (query == NULL) {
        view->mapping = table;
        return STATUS_OK;
    }
    if (table->options.count > 0 || table->splits.count > 0 ||
        table->on_commit != SYNTAX_COMMIT_PRESERVE)
        return build_unsupported(p, name.position, "a view with options");
    for (size_t i = 0; i < table->columns.count; i++) {
        struct syntax_name column = table->columns.items[i].name;
        if (column.qualifier != NULL)
            return build_error(p, column.position, "the columns of this view have no families");
        TRY_PUSH(p->arena, &view->columns, p->err, column);
    }
    return STATUS_OK;
}

static enum status add_action(struct parser *p, enum syntax_action_kind kind,
                              struct syntax_name name)
{
    struct parser_definition *definition = p->definition;
    struct syntax_action action = {
        .kind = kind,
        .position = name.position,
        .name = name,
        .constraints = definition->table.constraints,
        .options = build_take_options(p),
        .splits = definition->table.splits,
    };
    if (definition->column != NULL) {
        action.column = *definition->column;
        action.name = action.column.name;
    }
    TRY_PUSH(p->arena, &definition->actions, p->err, action);
    definition->table = (struct syntax_create_table){0};
    definition->column = NULL;
    return STATUS_OK;
}

struct syntax_action *build_action(struct parser *p, enum syntax_action_kind kind,
                                   struct syntax_name name)
{
    syntax_action_list *actions = &p->definition->actions;
    return add_action(p, kind, name) == STATUS_OK ? &actions->items[actions->count - 1] : NULL;
}

struct syntax_statement *build_alter(struct parser *p, enum syntax_object object,
                                     struct syntax_name name)
{
    struct syntax_statement *statement = build_statement(p, SYNTAX_ALTER);
    if (statement == NULL || (statement->alter = build_new(p, sizeof *statement->alter)) == NULL)
        return NULL;
    *statement->alter = (struct syntax_alter){object, name, .actions = p->definition->actions};
    return statement;
}

struct syntax_statement *build_setting(struct parser *p, enum syntax_statement_kind kind,
                                       struct syntax_name name)
{
    struct syntax_statement *statement = build_statement(p, kind);
    if (statement == NULL || (statement->set = build_new(p, sizeof *statement->set)) == NULL)
        return NULL;
    statement->set->name = name;
    statement->set->values = build_take_options(p);
    return statement;
}
