/* CREATE TABLE, with LIKE and AS. */
#include "exec/commands/command.h"
#include "exec/ddl/columns.h"
#include "exec/ddl/constraints.h"
#include "exec/ddl/indexes.h"
#include "exec/ddl/sequence.h"
#include "exec/ddl/split.h"
#include "exec/ddl/table_options.h"
#include "exec/session/names.h"
#include "exec/write/table_sink.h"

/* ---- LIKE ---- */

static bool like_includes(const struct syntax_like *like, const char *what)
{
    bool included = false;
    for (size_t i = 0; i < like->options.count; i++) {
        const struct syntax_option *option = &like->options.items[i];
        if (option_is(option, what) || option_is(option, "all"))
            included = strcmp(option->value, "true") == 0;
    }
    return included;
}

static enum status like_column(struct draft *draft, const struct syntax_like *like,
                               const struct table *model, struct column column, struct error *err)
{
    bool identity = column_is_identity(&column);
    const char *property = column.source == COLUMN_GENERATED ? "generated" : "defaults";
    if (!like_includes(like, identity ? "identity" : property)) {
        column.source = COLUMN_PLAIN;
        column.default_value = (struct stored_expr){0};
        identity = false;
    }
    if (!like_includes(like, "comments"))
        column.comment = NULL;
    TRY(columns_append(draft, column,
                       column.family != 0 ? model->families[column.family].name : NULL,
                       like->table.position, err));
    return identity ? sequence_create_owned(draft, &draft->columns.items[draft->columns.count - 1],
                                            &(syntax_option_list){0}, err)
                    : STATUS_OK;
}

/* The model's column at position p is ours at `places[p]`. */
static enum status like_fields(struct draft *draft, const uint32_t *places,
                               const struct key_field *model, uint32_t count,
                               struct key_field **fields, struct error *err)
{
    TRY_ALLOC(*fields = arena_copy(draft->arena, model, count * sizeof *model), err);
    for (uint32_t i = 0; i < count; i++)
        if (model[i].value.expr->kind == EXPR_COLUMN)
            TRY(draft_column_expr(draft, places[model[i].value.expr->index], &(*fields)[i].value,
                                  err));
    return STATUS_OK;
}

static enum status like_index(struct draft *draft, const uint32_t *places, struct index index,
                              struct error *err)
{
    struct key_field *fields;
    uint32_t *included;
    TRY(like_fields(draft, places, index.keyspace.fields, index.declared_fields, &fields, err));
    TRY_NEW(included, draft->arena, index.included_count, err);
    for (uint32_t i = 0; i < index.included_count; i++)
        included[i] = places[index.included[i]];
    index.keyspace.fields = fields;
    index.keyspace.space = 0;
    index.included = included;
    index.state = INDEX_ACTIVE;
    TRY(ddl_new_id(draft->statement, &index.id, err));
    TRY(indexes_choose_name(draft, &index, err));
    TRY_PUSH(draft->arena, &draft->indexes, err, index);
    return STATUS_OK;
}

static enum status like_key(struct draft *draft, const uint32_t *places, const struct table *model,
                            struct error *err)
{
    struct table *table = &draft->object.table;
    if (table->key_name != NULL)
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                         "multiple primary keys for table \"%s\" are not allowed",
                         draft->object.name);
    draft->key.count = draft->key.capacity = model->keyspace.field_count;
    table->keyspace.schema.key = model->keyspace.schema.key;
    TRY(like_fields(draft, places, model->keyspace.fields, model->keyspace.field_count,
                    &draft->key.items, err));
    return ddl_choose_name(draft->arena, draft->object.name, "", "pkey", constraints_name_is_taken,
                           draft, &table->key_name, err);
}

static enum status add_like(struct draft *draft, const struct syntax_like *like, struct error *err)
{
    const struct table *model;
    uint32_t *places;
    TRY(bind_table(&draft->statement->session->resolver, &like->table, &model, err));
    TRY(ddl_hold(draft->statement, object_of_table(model), err));
    TRY(access_check(draft->statement->session, object_of_table(model), PRIVILEGE_SELECT, err));
    TRY_NEW(places, draft->arena, model->column_count, err);
    for (uint32_t i = 0; i < model->column_count; i++) {
        places[i] = (uint32_t)draft->columns.count;
        if (model->columns[i].source != COLUMN_ROW_ID)
            TRY(like_column(draft, like, model, model->columns[i], err));
    }
    for (uint32_t i = 0; like_includes(like, "constraints") && i < model->check_count; i++)
        TRY_PUSH(draft->arena, &draft->checks, err, model->checks[i]);
    if (!like_includes(like, "indexes"))
        return STATUS_OK;
    for (uint32_t i = 0; i < model->index_count; i++)
        TRY(like_index(draft, places, model->indexes[i], err));
    return model->key_name != NULL ? like_key(draft, places, model, err) : STATUS_OK;
}

/* ---- Columns ---- */

static enum status add_declared_columns(struct draft *draft,
                                        const struct syntax_create_table *create, struct error *err)
{
    uint32_t *positions;
    size_t like = 0;
    TRY_NEW(positions, draft->arena, create->columns.count, err);
    for (size_t i = 0; i <= create->columns.count; i++) {
        for (; like < create->likes.count && create->likes.items[like].place == i; like++)
            TRY(add_like(draft, &create->likes.items[like], err));
        if (i == create->columns.count)
            break;
        positions[i] = (uint32_t)draft->columns.count;
        TRY(columns_declare(draft, &create->columns.items[i], err));
    }
    for (size_t i = 0; i < create->columns.count; i++)
        TRY(columns_define(draft, positions[i], &create->columns.items[i], err));
    return STATUS_OK;
}

static enum status add_query_columns(struct draft *draft, const struct syntax_create_table *create,
                                     struct error *err)
{
    struct program *program = &draft->statement->program;
    TRY(program_open(program, true, err));
    if (create->columns.count > program->shape.count)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "too many column names were specified");
    for (uint32_t i = 0; i < program->shape.count; i++) {
        struct syntax_name name = {.name = program->shape.names[i]};
        if (i < create->columns.count)
            name = create->columns.items[i].name;
        struct column column = {.name = name.name, .type = program->shape.types[i]};
        TRY(columns_append(draft, column, name.qualifier, name.position, err));
    }
    return STATUS_OK;
}

static enum status copy_query_rows(struct statement *statement, struct table_sink *sink,
                                   struct error *err)
{
    struct program *program = &statement->program;
    TRY(program_start_query(program, err));
    for (;;) {
        struct batch batch;
        TRY(runner_next_batch(program->runner, &batch, err));
        if (batch.selection.count == 0)
            return table_sink_finish(sink, &statement->count, err);
        TRY(table_sink_add_batches(sink, &batch, 1, err));
    }
}

static enum status fill_from_query(struct statement *statement, uint32_t id, struct error *err)
{
    struct execution execution = statement->execution;
    uint32_t count = statement->program.shape.count;
    uint32_t *positions;
    struct table_sink *sink;
    TRY(ddl_hold_catalog(statement, &execution.catalog, err));
    TRY_NEW(positions, &statement->run_arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        positions[i] = i;
    struct sink_request request = {catalog_table(execution.catalog, id), SINK_INSERT, positions,
                                   count};
    TRY(table_sink_open(&execution, &request, &sink, err));
    enum status status = copy_query_rows(statement, sink, err);
    table_sink_free(sink);
    statement->tag = "SELECT";
    statement->tag_has_count = true;
    return status;
}

enum status command_create_table(struct statement *statement, struct error *err)
{
    const struct syntax_create_table *create = statement->syntax->create_table;
    struct draft draft;
    struct table *table = &draft.object.table;
    if (create->query != NULL)
        statement->tag = "CREATE TABLE AS";
    TRY(draft_new(statement, &draft, err));
    TRY(ddl_start_relation(statement, &create->name, create->temporary, &draft.object, err));
    if (draft.object.id == 0)
        return STATUS_OK;
    table->on_commit = (int)create->on_commit;
    if (table->on_commit != ON_COMMIT_PRESERVE && !schema_is_temporary(draft.object.schema_name))
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                         "ON COMMIT can only be used on temporary tables");

    TRY(create->query != NULL ? add_query_columns(&draft, create, err)
                              : add_declared_columns(&draft, create, err));
    TRY(constraints_add(&draft, &create->constraints, err));
    TRY(table_options_apply(&draft, &create->options, OPTIONS_NEW, err));
    TRY(split_declare(&draft, &create->splits, draft.key.items, draft.key.count, &table->keyspace,
                      err));
    TRY(draft_save(&draft, err));
    return create->query != NULL && !create->no_data
               ? fill_from_query(statement, draft.object.id, err)
               : STATUS_OK;
}
