/* A PostgreSQL server with room for all the data, and fresh statistics. A query gets a minute. */
#include <libpq-fe.h>
#include <stdlib.h>

#include "tests/bench/sql.h"
#include "tests/postgres.h"

const struct sql_dialect sql_dialect = {
    .keyed_table = "",
    .after_load = "VACUUM ANALYZE; CHECKPOINT; SET statement_timeout = '60s'",
    .letter = 'p'};

struct sql_db {
    struct postgres postgres;
};

#define CONNECTION(conn) ((PGconn *)(conn))

struct sql_stmt {
    PGresult *result;
    int rows_stepped;
};

struct sql_db *sql_open(const struct job *job, bool synced)
{
    (void)synced;
    struct sql_db *db = allocate(1, sizeof *db);
    struct error err;
    if (postgres_start(&db->postgres, job->database,
                       "-c shared_buffers=3GB -c work_mem=256MB -c maintenance_work_mem=1GB "
                       "-c max_wal_size=8GB -c wal_level=minimal -c max_wal_senders=0 "
                       "-c random_page_cost=1.1 -c jit=off -c client_min_messages=warning",
                       &err) != STATUS_OK)
        die("postgres: %s", err.message);
    return db;
}

void sql_close(struct sql_db *db)
{
    postgres_stop(&db->postgres);
    free(db);
}

struct sql_conn *sql_connect(struct sql_db *db)
{
    PGconn *conn = PQconnectdb(db->postgres.connection);
    if (PQstatus(conn) != CONNECTION_OK)
        die("postgres: %s", PQerrorMessage(conn));
    return (struct sql_conn *)conn;
}

void sql_disconnect(struct sql_conn *conn)
{
    PQfinish(CONNECTION(conn));
}

struct sql_stmt *sql_query(struct sql_conn *conn, const char *text)
{
    struct sql_stmt *stmt = allocate(1, sizeof *stmt);
    stmt->result = PQexec(CONNECTION(conn), text);
    if (PQresultStatus(stmt->result) != PGRES_FATAL_ERROR)
        return stmt;
    fprintf(stderr, "postgres: %s", PQerrorMessage(CONNECTION(conn)));
    sql_finalize(stmt);
    return NULL;
}

void sql_load(struct sql_conn *conn, const char *table, const char *path)
{
    sql_exec(conn, "COPY %s FROM '%s' (FORMAT csv, HEADER)", table, path);
}

void sql_finalize(struct sql_stmt *stmt)
{
    PQclear(stmt->result);
    free(stmt);
}

bool sql_step(struct sql_stmt *stmt)
{
    return stmt->rows_stepped++ < PQntuples(stmt->result);
}

int sql_column_count(struct sql_stmt *stmt)
{
    return PQnfields(stmt->result);
}

struct slice sql_column_text(struct sql_stmt *stmt, int column)
{
    return slice_of(PQgetvalue(stmt->result, stmt->rows_stepped - 1, column));
}

void sql_serve(const struct job *job, struct sql_server *server)
{
    struct sql_db *db = sql_open(job, true);
    *server = (struct sql_server){.process = db->postgres.server, .state = db};
    snprintf(server->connection, sizeof server->connection, "%s", db->postgres.connection);
}

void sql_stop_serving(struct sql_server *server)
{
    sql_close(server->state);
}
