/*
 * Cursors. A plain one streams from its query and only goes forward. One that is SCROLL or WITH
 * HOLD has all its rows computed when it is declared.
 */
#include "exec/commands/command.h"
#include "exec/commands/named.h"

void cursors_close(struct session *session, uint64_t first, bool unheld_too)
{
    for (struct named_statement *cursor = session->cursors, *next; cursor != NULL; cursor = next) {
        next = cursor->next;
        if (cursor->number >= first || (unheld_too && !cursor->hold))
            named_remove(&session->cursors, cursor);
    }
}

static enum status keep_all_rows(struct named_statement *cursor, struct error *err)
{
    struct statement *query = cursor->statement;
    const struct shape *shape = statement_shape(query);
    TRY(row_store_create(&query->execution, shape->types, shape->count, &cursor->rows, err));
    for (;;) {
        const struct value *row;
        TRY(statement_step(query, &row, err));
        if (row == NULL)
            return row_store_reader_open(cursor->rows, &cursor->reader, err);
        TRY(row_store_add(cursor->rows, row, err));
    }
}

enum status command_declare(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    struct session *session = statement->session;
    const struct program *program = &statement->program;
    bool hold = option_find(&syntax->options, "hold") != NULL;
    if (option_find(&syntax->options, "binary") != NULL)
        return error_set(err, SQLSTATE_UNSUPPORTED, "BINARY cursors are not supported");
    if (!hold)
        TRY(command_check_inside_block(statement, "DECLARE CURSOR", err));
    if (named_find(session->cursors, syntax->name.name) != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_CURSOR, "cursor \"%s\" already exists",
                         syntax->name.name);

    struct parameter_types types = {program->parameters.types, program->parameters.count};
    TRY(named_add(session, &session->cursors, syntax->name.name, statement->inner_sql,
                  syntax->inner->start, types, err));
    struct named_statement *cursor = session->cursors;
    cursor->number = session->transaction.cursors_declared++;
    cursor->hold = hold;
    for (uint32_t i = 0; i < types.count; i++)
        TRY(statement_set_parameter(cursor->statement, i, &statement->values[i], err));
    TRY(statement_start(cursor->statement, err));
    return hold || option_find(&syntax->options, "scroll") != NULL ? keep_all_rows(cursor, err)
                                                                   : STATUS_OK;
}

static enum status find_cursor(const struct statement *statement, struct named_statement **cursor,
                               struct error *err)
{
    const char *name = statement->syntax->name.name;
    if ((*cursor = named_find(statement->session->cursors, name)) != NULL)
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_CURSOR, "cursor \"%s\" does not exist", name);
}

enum status command_describe_fetch(struct statement *statement, struct error *err)
{
    struct named_statement *cursor;
    TRY(find_cursor(statement, &cursor, err));
    return command_copy_shape(statement, statement_shape(cursor->statement), err);
}

static enum status forward_only(struct error *err)
{
    error_set(err, SQLSTATE_WRONG_STATE, "cursor can only scan forward");
    return error_hint(err, "Declare it with SCROLL option to enable backward scan.");
}

/* Moves onto row `target`, or as near as there is; `*row` is NULL if that is no row. */
static enum status move_to(struct named_statement *cursor, int128 target, const struct value **row,
                           struct error *err)
{
    *row = NULL;
    if (cursor->rows != NULL) {
        int64_t count = (int64_t)row_store_count(cursor->rows);
        cursor->position = (int64_t)MAX(MIN(target, count + 1), 0);
        if (cursor->position == 0 || cursor->position > count)
            return STATUS_OK;
        row_store_seek(cursor->reader, (uint64_t)cursor->position - 1);
        return row_store_next(cursor->reader, row, err);
    }
    if (target < cursor->position || (target == cursor->position && target != 0))
        return forward_only(err);
    for (; cursor->position < target && !cursor->ended; cursor->position++) {
        enum status status = statement_step(cursor->statement, row, err);
        cursor->ended = *row == NULL;
        TRY(status);
    }
    return STATUS_OK;
}

enum status command_fetch(struct statement *statement, struct error *err)
{
    struct syntax_fetch fetch = statement->syntax->fetch;
    struct named_statement *cursor;
    TRY(find_cursor(statement, &cursor, err));
    statement->tag_has_count = true;

    int128 count = fetch.direction == SYNTAX_BACKWARD ? -(int128)fetch.count : fetch.count;
    int128 step = COMPARE(count, 0);
    int128 target = cursor->position + step;
    int128 wanted = MAX(count * step, 1);
    if (fetch.direction == SYNTAX_ABSOLUTE && count < 0 && cursor->rows == NULL)
        return forward_only(err);
    if (fetch.direction == SYNTAX_ABSOLUTE)
        target = count < 0 ? (int128)row_store_count(cursor->rows) + 1 + count : count;
    if (fetch.direction == SYNTAX_RELATIVE)
        target = cursor->position + count;
    if (fetch.direction == SYNTAX_ABSOLUTE || fetch.direction == SYNTAX_RELATIVE)
        wanted = 1;

    for (; statement->count < wanted; statement->count++, target += step) {
        const struct value *row;
        TRY(move_to(cursor, target, &row, err));
        if (row == NULL)
            break;
        if (statement->rows != NULL)
            TRY(row_store_add(statement->rows, row, err));
    }
    return STATUS_OK;
}

enum status command_close(struct statement *statement, struct error *err)
{
    struct named_statement *cursor;
    if (statement->syntax->name.name == NULL) {
        statement->tag = "CLOSE CURSOR ALL";
        named_free_all(&statement->session->cursors);
        return STATUS_OK;
    }
    TRY(find_cursor(statement, &cursor, err));
    named_remove(&statement->session->cursors, cursor);
    return STATUS_OK;
}
