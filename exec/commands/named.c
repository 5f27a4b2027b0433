/* The lists of named statements, and PREPARE, EXECUTE, DEALLOCATE and DISCARD. */
#include "exec/commands/named.h"

#include <stdio.h>
#include <stdlib.h>

#include "exec/commands/command.h"
#include "exec/ddl/drop.h"

struct named_statement *named_find(struct named_statement *list, const char *name)
{
    while (list != NULL && strcmp(list->name, name) != 0)
        list = list->next;
    return list;
}

enum status named_add(struct session *session, struct named_statement **list, const char *name,
                      const char *sql, size_t offset, struct parameter_types types,
                      struct error *err)
{
    struct named_statement *named;
    size_t used;
    TRY_ALLOC(named = calloc(1, sizeof *named), err);
    if (statement_prepare(session, slice_of(sql), types, &named->statement, &used, err) !=
        STATUS_OK) {
        err->position += err->position != 0 ? offset : 0;
        free(named);
        return STATUS_ERROR;
    }
    snprintf(named->name, sizeof named->name, "%s", name);
    named->next = *list;
    *list = named;
    return STATUS_OK;
}

void named_remove(struct named_statement **list, struct named_statement *named)
{
    while (*list != named)
        list = &(*list)->next;
    *list = named->next;
    row_store_reader_free(named->reader);
    row_store_free(named->rows);
    statement_free(named->statement);
    free(named);
}

void named_free_all(struct named_statement **list)
{
    while (*list != NULL)
        named_remove(list, *list);
}

static enum status find_prepared(const struct session *session, const char *name,
                                 struct named_statement **named, struct error *err)
{
    if ((*named = named_find(session->prepared, name)) != NULL)
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_PREPARED_STATEMENT,
                     "prepared statement \"%s\" does not exist", name);
}

enum status command_prepare(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    struct session *session = statement->session;
    if (named_find(session->prepared, syntax->name.name) != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_PREPARED_STATEMENT,
                         "prepared statement \"%s\" already exists", syntax->name.name);
    struct type *types;
    TRY_NEW(types, &statement->run_arena, syntax->types.count, err);
    for (size_t i = 0; i < syntax->types.count; i++) {
        struct type declared;
        TRY(bind_type(syntax->types.items[i], &declared, err));
        types[i] = (struct type){.id = declared.id, .array = declared.array};
    }
    return named_add(session, &session->prepared, syntax->name.name, statement->inner_sql,
                     syntax->inner->start,
                     (struct parameter_types){types, (uint32_t)syntax->types.count}, err);
}

enum status named_bind_execute(struct statement *statement, const struct syntax_statement *execute,
                               struct statement **prepared, struct error *err)
{
    struct named_statement *named;
    TRY(find_prepared(statement->session, execute->name.name, &named, err));
    *prepared = named->statement;
    uint32_t count = (*prepared)->program.parameters.count;
    if (execute->arguments.count != count) {
        error_set(err, SQLSTATE_SYNTAX_ERROR,
                  "wrong number of parameters for prepared statement \"%s\"", named->name);
        return error_detail(err, "Expected %u parameters but got %zu.", count,
                            execute->arguments.count);
    }
    struct bind_request request = statement_bind_request(statement);
    for (uint32_t i = 0; i < count; i++) {
        struct value value;
        TRY(bind_constant(&request, execute->arguments.items[i],
                          (*prepared)->program.parameters.types[i], &value, err));
        TRY(statement_set_parameter(*prepared, i, &value, err));
    }
    return STATUS_OK;
}

enum status command_describe_execute(struct statement *statement, struct error *err)
{
    struct named_statement *named;
    TRY(find_prepared(statement->session, statement->syntax->name.name, &named, err));
    return command_copy_shape(statement, statement_shape(named->statement), err);
}

enum status command_execute(struct statement *statement, struct error *err)
{
    struct statement *prepared;
    TRY(named_bind_execute(statement, statement->syntax, &prepared, err));
    if (command_run_inner(statement, prepared, err) == STATUS_OK)
        return STATUS_OK;
    err->position = 0; /* It counts in the text of the PREPARE. */
    return STATUS_ERROR;
}

enum status command_deallocate(struct statement *statement, struct error *err)
{
    struct session *session = statement->session;
    struct named_statement *named;
    if (statement->syntax->name.name == NULL) {
        statement->tag = "DEALLOCATE ALL";
        named_free_all(&session->prepared);
        return STATUS_OK;
    }
    TRY(find_prepared(session, statement->syntax->name.name, &named, err));
    named_remove(&session->prepared, named);
    return STATUS_OK;
}

enum status command_discard(struct statement *statement, struct error *err)
{
    enum { ALL, PLANS, SEQUENCES, TEMP };
    static const char *const kinds[] = {"all", "plans", "sequences", "temp", NULL};
    static const char *const tags[] = {"DISCARD ALL", "DISCARD PLANS", "DISCARD SEQUENCES",
                                       "DISCARD TEMP"};
    struct session *session = statement->session;
    int64_t kind;
    TRY(choice_parse("DISCARD", statement->syntax->text, kinds, &kind, err));
    statement->tag = tags[kind];
    if (kind == ALL) {
        TRY(command_check_outside_block(statement, statement->tag, err));
        named_free_all(&session->cursors);
        named_free_all(&session->prepared);
        TRY(statement_execute(session, "RESET ALL", err));
    }
    if (kind == ALL || kind == PLANS)
        session->settings_epoch++;
    if (kind == ALL || kind == SEQUENCES)
        session->drawn.count = 0;
    if ((kind == ALL || kind == TEMP) && session->has_temporaries)
        return drop_temporaries(statement, session->temporary_schema, err);
    return STATUS_OK;
}
