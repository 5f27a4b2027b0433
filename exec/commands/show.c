/* SHOW TABLES, SHOW SCHEMAS, SHOW ALL and SHOW CREATE. */
#include "exec/commands/command.h"
#include "exec/ddl/ddl.h"
#include "exec/system/definition.h"

static void free_statement(void *statement)
{
    statement_free(statement);
}

/* Each listing is a query over the system views. */
static enum status prepare_listing(struct statement *statement, struct statement **query,
                                   struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    const char *sql = "SELECT name, value AS setting, description FROM system.settings "
                      "ORDER BY lower(name)";
    if (syntax->kind == SYNTAX_SHOW_SCHEMAS)
        sql = "SELECT schema_name FROM system.schemas WHERE schema_name LIKE coalesce($1, '%') "
              "ORDER BY 1";
    else if (syntax->kind == SYNTAX_SHOW_TABLES)
        sql = "SELECT schema_name, table_name, kind FROM system.tables "
              "WHERE table_name LIKE coalesce($1, '%') "
              "AND coalesce(schema_name = $2, kind <> 'system view') ORDER BY 1, 2";
    size_t used;
    TRY(statement_prepare(statement->session, slice_of(sql), (struct parameter_types){0}, query,
                          &used, err));
    TRY(arena_defer(&statement->run_arena, free_statement, *query, err));
    const char *texts[] = {syntax->text, syntax->name.name};
    for (uint32_t i = 0; i < MIN((*query)->program.parameters.count, COUNT_OF(texts)); i++) {
        struct value value = texts[i] != NULL ? value_bytes(slice_of(texts[i])) : VALUE_NULL;
        TRY(statement_set_parameter(*query, i, &value, err));
    }
    return STATUS_OK;
}

enum status command_describe_listing(struct statement *statement, struct error *err)
{
    struct statement *query;
    TRY(prepare_listing(statement, &query, err));
    return command_copy_shape(statement, statement_shape(query), err);
}

enum status command_listing(struct statement *statement, struct error *err)
{
    struct statement *query;
    TRY(prepare_listing(statement, &query, err));
    TRY(command_run_inner(statement, query, err));
    statement->tag = "SHOW";
    statement->tag_has_count = false;
    return STATUS_OK;
}

enum status command_describe_show_create(struct statement *statement, struct error *err)
{
    static const char *const names[] = {"definition"};
    return command_describe_text(statement, names, 1, err);
}

enum status command_show_create(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    struct catalog_entry entry;
    struct buffer *text;
    TRY(ddl_find(statement, &syntax->name, syntax->object, false, &entry, err));
    if (!access_can_see(statement->session, entry.object))
        TRY(access_check(statement->session, entry.object, PRIVILEGE_SELECT, err));
    TRY(command_buffer(statement, &text, err));
    definition_of_entry(text, statement->session->catalog, entry);
    return command_add_text(statement, text, err);
}
