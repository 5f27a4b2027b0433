#include "exec/commands/command.h"

static const struct command commands[] = {
    [SYNTAX_COPY] = {"COPY", command_copy},
    [SYNTAX_CREATE_TABLE] = {"CREATE TABLE", command_create_table, COMMAND_WRITES},
    [SYNTAX_CREATE_INDEX] = {"CREATE INDEX", command_create_index, COMMAND_WRITES},
    [SYNTAX_CREATE_VIEW] = {"CREATE VIEW", command_create_view, COMMAND_WRITES},
    [SYNTAX_CREATE_SCHEMA] = {"CREATE SCHEMA", command_create_schema, COMMAND_WRITES},
    [SYNTAX_CREATE_SEQUENCE] = {"CREATE SEQUENCE", command_create_sequence, COMMAND_WRITES},
    [SYNTAX_CREATE_ROLE] = {"CREATE ROLE", command_create_role, COMMAND_WRITES},
    [SYNTAX_ALTER] = {"ALTER", command_alter, COMMAND_WRITES},
    [SYNTAX_DROP] = {"DROP", command_drop, COMMAND_WRITES},
    [SYNTAX_TRUNCATE] = {"TRUNCATE TABLE", command_truncate, COMMAND_WRITES},
    [SYNTAX_COMMENT] = {"COMMENT", command_comment, COMMAND_WRITES},
    [SYNTAX_REINDEX] = {"REINDEX", command_reindex, COMMAND_WRITES},
    [SYNTAX_GRANT] = {"GRANT", command_grant, COMMAND_WRITES},
    [SYNTAX_REVOKE] = {"REVOKE", command_grant, COMMAND_WRITES},
    [SYNTAX_BEGIN] = {"BEGIN", command_begin},
    [SYNTAX_SET_TRANSACTION] = {"SET", command_set_transaction},
    [SYNTAX_SET_CHARACTERISTICS] = {"SET", command_set_transaction},
    [SYNTAX_COMMIT] = {"COMMIT", command_commit, COMMAND_ENDS_FAILURE},
    [SYNTAX_ROLLBACK] = {"ROLLBACK", command_rollback, COMMAND_ENDS_FAILURE},
    [SYNTAX_SAVEPOINT] = {"SAVEPOINT", command_savepoint},
    [SYNTAX_RELEASE] = {"RELEASE", command_savepoint},
    [SYNTAX_ROLLBACK_TO] = {"ROLLBACK", command_savepoint, COMMAND_ENDS_FAILURE},
    [SYNTAX_LOCK_TABLE] = {"LOCK TABLE", command_lock_table},
    [SYNTAX_SET] = {"SET", command_set},
    [SYNTAX_RESET] = {"RESET", command_set},
    [SYNTAX_SHOW] = {"SHOW", command_show, 0, command_describe_show},
    [SYNTAX_SHOW_TABLES] = {"SHOW", command_listing, 0, command_describe_listing},
    [SYNTAX_SHOW_SCHEMAS] = {"SHOW", command_listing, 0, command_describe_listing},
    [SYNTAX_SHOW_CREATE] = {"SHOW", command_show_create, 0, command_describe_show_create},
    [SYNTAX_EXPLAIN] = {"EXPLAIN", command_explain, 0, command_describe_explain},
    [SYNTAX_PREPARE] = {"PREPARE", command_prepare},
    [SYNTAX_EXECUTE] = {"EXECUTE", command_execute, 0, command_describe_execute},
    [SYNTAX_DEALLOCATE] = {"DEALLOCATE", command_deallocate},
    [SYNTAX_DISCARD] = {"DISCARD", command_discard},
    [SYNTAX_DECLARE] = {"DECLARE CURSOR", command_declare},
    [SYNTAX_FETCH] = {"FETCH", command_fetch, 0, command_describe_fetch},
    [SYNTAX_MOVE] = {"MOVE", command_fetch},
    [SYNTAX_CLOSE] = {"CLOSE CURSOR", command_close},
    [SYNTAX_FLUSH] = {"FLUSH", command_flush, COMMAND_WRITES | COMMAND_UPKEEP},
    [SYNTAX_COMPACT] = {"COMPACT", command_compact, COMMAND_WRITES | COMMAND_UPKEEP},
    [SYNTAX_ANALYZE] = {"ANALYZE", command_analyze},
    [SYNTAX_VACUUM] = {"VACUUM", command_vacuum,
                       COMMAND_WRITES | COMMAND_UPKEEP | COMMAND_OUTSIDE_BLOCK},
    [SYNTAX_CHECK_TABLE] = {"CHECK TABLE", command_check, 0, command_describe_check},
    [SYNTAX_BACKUP] = {"BACKUP", command_backup},
    [SYNTAX_LOAD] = {"LOAD", command_load},
};

const struct command *command_for(enum syntax_statement_kind kind)
{
    return commands[kind].run != NULL ? &commands[kind] : NULL;
}

enum status command_check_outside_block(const struct statement *statement, const char *action,
                                        struct error *err)
{
    if (transaction_stands_alone(statement->session))
        return STATUS_OK;
    return error_set(err, SQLSTATE_ACTIVE_TRANSACTION, "%s cannot run inside a transaction block",
                     action);
}

enum status command_check_inside_block(const struct statement *statement, const char *action,
                                       struct error *err)
{
    if (statement->session->transaction.state >= TRANSACTION_BLOCK)
        return STATUS_OK;
    return error_set(err, SQLSTATE_NO_ACTIVE_TRANSACTION,
                     "%s can only be used in transaction blocks", action);
}

enum status command_describe_text(struct statement *statement, const char *const *names,
                                  uint32_t count, struct error *err)
{
    struct type *types;
    TRY_NEW(types, &statement->run_arena, count, err);
    for (uint32_t i = 0; i < count; i++)
        types[i] = TYPE(TEXT);
    statement->shape = (struct shape){true, count, names, types};
    return STATUS_OK;
}

enum status command_copy_shape(struct statement *statement, const struct shape *shape,
                               struct error *err)
{
    struct arena *arena = &statement->run_arena;
    const struct type *types;
    const char **names;
    TRY_ALLOC(types = arena_copy(arena, shape->types, shape->count * sizeof *types), err);
    TRY_NEW(names, arena, shape->count, err);
    for (uint32_t i = 0; i < shape->count; i++)
        TRY_ALLOC(names[i] = arena_text(arena, slice_of(shape->names[i])), err);
    statement->shape = (struct shape){shape->has_rows, shape->count, names, types};
    return STATUS_OK;
}

enum status command_add_text(struct statement *statement, const struct buffer *text,
                             struct error *err)
{
    struct value row = value_bytes(buffer_slice(text));
    TRY(buffer_check(text, err));
    return row_store_add(statement->rows, &row, err);
}

enum status command_run_inner(struct statement *statement, struct statement *inner,
                              struct error *err)
{
    const struct value *row;
    TRY(statement_step(inner, &row, err));
    /* Only now is the shape certain, as starting may have bound the statement again. */
    statement_reset(statement);
    enum status status = command_copy_shape(statement, statement_shape(inner), err);
    if (status == STATUS_OK && statement->shape.has_rows)
        status = statement_keep_rows(statement, err);
    while (status == STATUS_OK && row != NULL) {
        status = row_store_add(statement->rows, row, err);
        if (status == STATUS_OK)
            status = statement_step(inner, &row, err);
    }
    statement_reset(inner);
    statement->tag = inner->tag;
    statement->tag_has_count = inner->tag_has_count;
    statement->count = inner->count;
    return status;
}

static void free_buffer(void *buffer)
{
    buffer_free(buffer);
}

enum status command_buffer(struct statement *statement, struct buffer **buffer, struct error *err)
{
    TRY_NEW(*buffer, &statement->run_arena, 1, err);
    return arena_defer(&statement->run_arena, free_buffer, *buffer, err);
}
