/* What a server needs to act for its clients. */
#include <stdio.h>

#include "api/handles.h"
#include "exec/access/secret.h"
#include "exec/session/cluster.h"
#include "sql/types/calendar.h"

static_assert(BENNU_SECRET_SIZE == SECRET_SIZE && BENNU_SECRET_ITERATIONS == SECRET_ITERATIONS &&
                  BENNU_ACTIVITY_SIZE == ACTIVITY_SIZE,
              "the header repeats these");

int bennu_role_secret(bennu_db *db, const char *role, char *secret)
{
    if (db == NULL || role == NULL || secret == NULL)
        return api_misuse(NULL, "bennu_role_secret: an argument is NULL");
    struct error err;
    secret[0] = '\0';
    /* Another process may have changed the password. */
    if (cluster_refresh_database(db->database, &err) != STATUS_OK)
        return BENNU_ERROR;
    const struct catalog *catalog = database_hold_catalog(db->database);
    const struct object *object = catalog_find_global(catalog, OBJECT_ROLE, role);
    bool valid = object != NULL && object->role.secret != NULL &&
                 clock_wall() - UNIX_EPOCH_MICROS < object->role.valid_until;
    snprintf(secret, BENNU_SECRET_SIZE, "%s", valid ? object->role.secret : "");
    catalog_release(catalog);
    return BENNU_OK;
}

static bool is_open(const bennu_conn *conn)
{
    return conn != NULL && conn->session != NULL;
}

int bennu_connection_id(const bennu_conn *conn)
{
    return is_open(conn) ? (int)conn->session->id : 0;
}

void bennu_set_activity(bennu_conn *conn, const char *sql, size_t size)
{
    if (is_open(conn))
        roster_set_activity(conn->session, slice_make(sql, size));
}

void bennu_redact(const char *sql, size_t size, char *shown)
{
    roster_redact(slice_make(sql, size), shown);
}

void bennu_batch_begin(bennu_conn *conn)
{
    if (is_open(conn))
        conn->session->batching = true;
}

int bennu_batch_end(bennu_conn *conn)
{
    if (!is_open(conn) || conn->session->appending)
        return api_misuse(conn, "the connection is closed, or has an appender open");
    conn->session->batching = false;
    enum status status = transaction_commit_if_lone(conn->session, &conn->err);
    conn->session->batch_writes = 0;
    return api_result(conn, status);
}

void bennu_fail_transaction(bennu_conn *conn)
{
    if (is_open(conn) && !conn->session->appending)
        transaction_fail(conn->session);
}

const char *bennu_setting(bennu_conn *conn, const char *name)
{
    const struct setting *setting;
    if (!is_open(conn) || name == NULL ||
        api_result(conn, setting_find(slice_of(name), &setting, &conn->err)) != BENNU_OK)
        return NULL;
    buffer_clear(&conn->text);
    session_show(conn->session, setting, &conn->text);
    return buffer_text(&conn->text);
}

uint64_t bennu_settings_version(const bennu_conn *conn)
{
    return is_open(conn) ? conn->session->settings_version : 0;
}

int bennu_set_default(bennu_conn *conn, const char *name, const char *value)
{
    if (!is_open(conn) || name == NULL || value == NULL ||
        conn->session->transaction.state != TRANSACTION_IDLE)
        return api_misuse(conn, "bennu_set_default: an argument is NULL, or a transaction is open");
    return api_result(conn, session_set_default(conn->session, name, value, &conn->err));
}

bennu_copy_info bennu_copy_details(const bennu_stmt *stmt)
{
    if (stmt == NULL || stmt->statement == NULL)
        return (bennu_copy_info){0};
    const struct statement *statement = stmt->statement;
    return (bennu_copy_info){(int)statement->copy.columns, statement->copy.to_stdout,
                             statement->copy.quote};
}
