/* Preparing and stepping. */
#include <stdlib.h>

#include "api/handles.h"
#include "sql/parse/lexer.h"

static_assert((int)LEXEME_UNFINISHED == (int)BENNU_TOKEN_UNFINISHED, "the two lists must agree");

size_t bennu_token(const char *sql, size_t size, int *kind)
{
    enum lexeme lexeme = LEXEME_SPACE;
    size_t length = sql != NULL && size > 0 ? lexer_scan(slice_make(sql, size), &lexeme) : 0;
    if (kind != NULL)
        *kind = (int)lexeme;
    return length;
}

enum status api_wrap(bennu_conn *conn, struct statement *statement, bennu_stmt **stmt)
{
    bennu_stmt *wrapped = calloc(1, sizeof *wrapped);
    if (wrapped == NULL) {
        statement_free(statement);
        transaction_fail(conn->session);
        return error_out_of_memory(&conn->err);
    }
    *wrapped = (bennu_stmt){.conn = conn, .next = conn->statements, .statement = statement};
    if (conn->statements != NULL)
        conn->statements->previous = wrapped;
    *stmt = conn->statements = wrapped;
    return STATUS_OK;
}

static enum status prepare(bennu_conn *conn, struct slice sql, const int *oids, uint32_t count,
                           struct type *types, bennu_stmt **stmt, size_t *used)
{
    static const int unknown_oid = 705;
    struct statement *statement;
    for (uint32_t i = 0; i < count; i++)
        if (oids[i] != 0 && oids[i] != unknown_oid && !type_from_oid((uint32_t)oids[i], &types[i]))
            return error_set(&conn->err, SQLSTATE_UNDEFINED_OBJECT,
                             "parameter $%u has type OID %d, which is not supported", i + 1,
                             oids[i]);
    TRY(statement_prepare(conn->session, sql, (struct parameter_types){types, count}, &statement,
                          used, &conn->err));
    return statement != NULL ? api_wrap(conn, statement, stmt) : STATUS_OK;
}

int bennu_prepare_next(bennu_conn *conn, const char *sql, size_t size, bennu_stmt **stmt,
                       size_t *used)
{
    return bennu_prepare_typed(conn, sql, size, NULL, 0, stmt, used);
}

int bennu_prepare_typed(bennu_conn *conn, const char *sql, size_t size, const int *types, int count,
                        bennu_stmt **stmt, size_t *used)
{
    if (stmt != NULL)
        *stmt = NULL;
    if (conn == NULL || conn->session == NULL || sql == NULL || stmt == NULL || used == NULL ||
        count < 0 || (count > 0 && types == NULL))
        return api_misuse(conn, "an argument is NULL, or the connection is closed");
    struct type *declared = count > 0 ? calloc((size_t)count, sizeof *declared) : NULL;
    conn->failed = false;
    enum status status =
        count > 0 && declared == NULL
            ? error_out_of_memory(&conn->err)
            : prepare(conn, slice_make(sql, size), types, (uint32_t)count, declared, stmt, used);
    free(declared);
    return api_result(conn, status);
}

/* How many leading bytes are only space, comments and semicolons. */
static size_t skip_blank(struct slice text)
{
    size_t skipped = 0;
    while (skipped < text.size) {
        enum lexeme kind;
        size_t size = lexer_scan(slice_skip(text, skipped), &kind);
        if (kind != LEXEME_SPACE && kind != LEXEME_COMMENT && text.data[skipped] != ';')
            break;
        skipped += size;
    }
    return skipped;
}

int bennu_prepare(bennu_conn *conn, const char *sql, bennu_stmt **stmt)
{
    size_t size = sql != NULL ? strlen(sql) : 0;
    size_t used = 0;
    int result = bennu_prepare_next(conn, sql, size, stmt, &used);
    if (result != BENNU_OK)
        return result;
    if (*stmt == NULL)
        return api_result(
            conn, error_set(&conn->err, SQLSTATE_SYNTAX_ERROR, "there is no statement to prepare"));
    used += skip_blank(slice_make(sql + used, size - used));
    if (used == size)
        return BENNU_OK;
    bennu_finalize(*stmt);
    *stmt = NULL;
    return api_result(conn, error_at(&conn->err, used + 1, SQLSTATE_SYNTAX_ERROR,
                                     "cannot insert multiple commands into a prepared statement"));
}

void bennu_finalize(bennu_stmt *stmt)
{
    if (stmt == NULL)
        return;
    bennu_conn *conn = stmt->conn;
    *(stmt->previous != NULL ? &stmt->previous->next : &conn->statements) = stmt->next;
    if (stmt->next != NULL)
        stmt->next->previous = stmt->previous;
    statement_free(stmt->statement);
    for (uint32_t i = 0; i < stmt->text_count; i++)
        buffer_free(&stmt->texts[i].text);
    free(stmt->texts);
    buffer_free(&stmt->label);
    arena_free(&stmt->scratch);
    free(stmt);
    if (conn->session == NULL)
        bennu_disconnect(conn);
}

int api_misuse_closed(const bennu_stmt *stmt)
{
    return api_misuse(stmt != NULL ? stmt->conn : NULL,
                      "the statement is NULL, or its connection is closed");
}

int bennu_reset(bennu_stmt *stmt)
{
    if (stmt == NULL || stmt->statement == NULL)
        return api_misuse_closed(stmt);
    if (stmt->statement->state != STATEMENT_READY)
        statement_reset(stmt->statement);
    stmt->row = NULL;
    stmt->read_failed = stmt->arrow_ended = false;
    return BENNU_OK;
}

int bennu_step(bennu_stmt *stmt)
{
    if (UNLIKELY(stmt == NULL || stmt->statement == NULL))
        return api_misuse_closed(stmt);
    bennu_conn *conn = stmt->conn;
    struct statement *statement = stmt->statement;
    if (UNLIKELY(statement->syntax == NULL))
        return api_misuse(conn, "an appender cannot be stepped");
    if (UNLIKELY(stmt->read_failed)) {
        bennu_reset(stmt);
        return api_result(conn, STATUS_ERROR);
    }
    conn->failed = false;
    stmt->steps++;
    if (statement_step(statement, &stmt->row, &conn->err) != STATUS_OK)
        return api_result(conn, STATUS_ERROR);
    if (stmt->row != NULL) {
        stmt->types = statement_shape(statement)->types;
        stmt->width = statement_shape(statement)->count;
        return BENNU_ROW;
    }
    if (statement_changes_rows(statement))
        conn->changes = (int64_t)statement->count;
    return BENNU_DONE;
}

int bennu_exec(bennu_conn *conn, const char *sql)
{
    size_t size = sql != NULL ? strlen(sql) : 0;
    for (size_t done = 0, used = 0;; done += used) {
        bennu_stmt *stmt;
        int result =
            bennu_prepare_next(conn, sql != NULL ? sql + done : NULL, size - done, &stmt, &used);
        if (result == BENNU_OK && stmt == NULL)
            return BENNU_OK;
        while (result == BENNU_OK || result == BENNU_ROW)
            result = bennu_step(stmt);
        bennu_finalize(stmt);
        if (result == BENNU_ERROR && conn->err.position != 0)
            conn->err.position += done;
        if (result != BENNU_DONE)
            return result;
    }
}

int bennu_returns_rows(const bennu_stmt *stmt)
{
    return stmt != NULL && stmt->statement != NULL && statement_shape(stmt->statement)->has_rows;
}

const char *bennu_command_tag(bennu_stmt *stmt)
{
    if (stmt == NULL || stmt->statement == NULL)
        return "";
    buffer_clear(&stmt->label);
    statement_append_tag(stmt->statement, &stmt->label);
    return buffer_text(&stmt->label);
}
