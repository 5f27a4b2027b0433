#include "api/handles.h"
#include "exec/appender.h"

int bennu_appender_open(bennu_conn *conn, const char *table, const char *const *columns, int count,
                        int mode, bennu_stmt **appender)
{
    bool valid = conn != NULL && conn->session != NULL && table != NULL && appender != NULL &&
                 count >= 0 && (count == 0 || columns != NULL) &&
                 (mode == BENNU_APPEND_INSERT || mode == BENNU_APPEND_UPSERT);
    for (int i = 0; valid && i < count; i++)
        valid = columns[i] != NULL;
    if (appender != NULL)
        *appender = NULL;
    if (!valid)
        return api_misuse(conn, "bennu_appender_open: an argument is NULL or out of range");
    struct append_request request = {table, columns, (size_t)count, mode == BENNU_APPEND_UPSERT};
    struct statement *statement;
    conn->failed = false;
    enum status status = appender_open(conn->session, &request, &statement, &conn->err);
    return api_result(conn, status == STATUS_OK ? api_wrap(conn, statement, appender) : status);
}

/* After a failure, the connection's error stays that failure's. */
static int check_appender(const bennu_stmt *stmt)
{
    if (stmt == NULL || stmt->statement == NULL)
        return api_misuse_closed(stmt);
    if (stmt->statement->syntax != NULL)
        return api_misuse(stmt->conn, "the statement is not an appender");
    return stmt->statement->appender != NULL ? BENNU_OK : BENNU_ERROR;
}

int bennu_append_row(bennu_stmt *appender)
{
    int result = check_appender(appender);
    if (result != BENNU_OK)
        return result;
    return api_result(appender->conn, appender_add_row(appender->statement, &appender->conn->err));
}

int bennu_appender_close(bennu_stmt *appender)
{
    int result = check_appender(appender);
    if (result == BENNU_MISUSE)
        return result;
    if (result == BENNU_OK)
        result =
            api_result(appender->conn, appender_finish(appender->statement, &appender->conn->err));
    if (result == BENNU_OK)
        appender->conn->changes = (int64_t)appender->statement->count;
    bennu_finalize(appender);
    return result;
}
