#include "cli/client.h"

#include "cli/print/grid.h"
#include "cli/print/report.h"
#include "cli/terminal/interrupt.h"
#include "cli/terminal/progress.h"

static void print_notice(void *context, const char *severity, const char *sqlstate,
                         const char *message)
{
    (void)context;
    (void)sqlstate;
    report_notice(severity, message);
}

enum status client_open(struct client *client, const char *location, const bennu_options *options,
                        struct error *err)
{
    if (bennu_open_with(location, options, &client->db) != BENNU_OK ||
        bennu_connect(client->db, &client->conn) != BENNU_OK)
        return client_error(NULL, err);
    bennu_set_log(client->conn, print_notice, NULL);
    bennu_set_progress(client->conn, progress_update, NULL);
    interrupt_watch(client->conn);
    return STATUS_OK;
}

enum status client_close(struct client *client)
{
    struct client closing = *client;
    *client = (struct client){0};
    interrupt_watch(NULL);
    if (closing.conn != NULL)
        bennu_disconnect(closing.conn);
    if (closing.db == NULL || bennu_close(closing.db) == BENNU_OK)
        return STATUS_OK;
    struct error err;
    client_error(NULL, &err);
    report_error(&err);
    return STATUS_ERROR;
}

enum status client_error(const bennu_conn *conn, struct error *err)
{
    error_format(err, bennu_error_position(conn), bennu_sqlstate(conn), "%s", bennu_errmsg(conn));
    error_print(err->detail, sizeof err->detail, "%s", bennu_error_detail(conn));
    error_print(err->hint, sizeof err->hint, "%s", bennu_error_hint(conn));
    return error_context(err, "%s", bennu_error_context(conn));
}

enum status client_exec(bennu_conn *conn, const char *sql, struct error *err)
{
    return bennu_exec(conn, sql) == BENNU_OK ? STATUS_OK : client_error(conn, err);
}

enum status client_exec_buffer(bennu_conn *conn, struct buffer *sql, struct error *err)
{
    const char *text = buffer_text(sql);
    TRY(buffer_check(sql, err));
    buffer_clear(sql);
    return client_exec(conn, text, err);
}

enum status client_prepare(bennu_conn *conn, const char *sql, const char *const *parameters,
                           bennu_stmt **stmt, struct error *err)
{
    if (bennu_prepare(conn, sql, stmt) != BENNU_OK)
        return client_error(conn, err);
    for (int i = 0; parameters != NULL && parameters[i] != NULL; i++) {
        if (bennu_bind_text(*stmt, i + 1, parameters[i], strlen(parameters[i])) != BENNU_OK) {
            client_error(conn, err);
            bennu_finalize(*stmt);
            *stmt = NULL;
            return STATUS_ERROR;
        }
    }
    return STATUS_OK;
}

enum status client_query(bennu_conn *conn, const char *sql, const char *const *parameters,
                         struct grid *grid, struct error *err)
{
    bennu_stmt *stmt;
    TRY(client_prepare(conn, sql, parameters, &stmt, err));
    bool finished;
    grid_free(grid);
    enum status status = grid_fetch(grid, conn, stmt, SIZE_MAX, &finished, err);
    bennu_finalize(stmt);
    return status;
}
