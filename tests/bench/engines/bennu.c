/* Bennu, with its default settings unless --setup changes them. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/bennu.h"
#include "tests/bench/sql.h"

const struct sql_dialect sql_dialect = {
    .upsert = "UPSERT INTO",
    .keyed_table = "",
    .letter = 'b',
    .shell = "exec '" BENNU_PROGRAM
             "' \"$BENCH_DATABASE\" -XAtq -c 'SET client_min_messages = warning' -f -"};

struct sql_db {
    bennu_db *db;
    bool synced;
};

struct sql_conn {
    bennu_conn *conn;
};

struct sql_stmt {
    bennu_stmt *stmt;
    bennu_conn *conn;
    int first_step; /* What sql_query() got, until sql_step() has passed it on. */
};

static void check(bennu_conn *conn, int result)
{
    if (result != BENNU_OK)
        die("bennu: %s %s", bennu_sqlstate(conn), bennu_errmsg(conn));
}

struct sql_db *sql_open(const struct job *job, bool synced)
{
    struct sql_db *db = allocate(1, sizeof *db);
    db->synced = synced;
    check(NULL, bennu_open(job->database, &db->db));
    const char *setup = getenv("BENCH_SETUP");
    if (setup != NULL) {
        struct sql_conn *conn = sql_connect(db);
        check(conn->conn, bennu_exec(conn->conn, setup));
        sql_disconnect(conn);
    }
    return db;
}

void sql_close(struct sql_db *db)
{
    check(NULL, bennu_close(db->db));
    free(db);
}

struct sql_conn *sql_connect(struct sql_db *db)
{
    struct sql_conn *conn = allocate(1, sizeof *conn);
    check(NULL, bennu_connect(db->db, &conn->conn));
    if (!db->synced)
        check(conn->conn, bennu_exec(conn->conn, "SET synchronous_commit = off"));
    return conn;
}

void sql_disconnect(struct sql_conn *conn)
{
    bennu_disconnect(conn->conn);
    free(conn);
}

struct sql_stmt *sql_query(struct sql_conn *conn, const char *text)
{
    struct sql_stmt *stmt = allocate(1, sizeof *stmt);
    stmt->conn = conn->conn;
    if (bennu_prepare(conn->conn, text, &stmt->stmt) == BENNU_OK)
        stmt->first_step = bennu_step(stmt->stmt);
    if (stmt->first_step == BENNU_ROW || stmt->first_step == BENNU_DONE)
        return stmt;
    fprintf(stderr, "bennu: %s %s\n", bennu_sqlstate(conn->conn), bennu_errmsg(conn->conn));
    sql_finalize(stmt);
    return NULL;
}

void sql_load(struct sql_conn *conn, const char *table, const char *path)
{
    sql_exec(conn, "COPY %s FROM '%s' (FORMAT csv, HEADER)", table, path);
}

struct sql_stmt *sql_prepare(struct sql_conn *conn, const char *text)
{
    struct sql_stmt *stmt = allocate(1, sizeof *stmt);
    stmt->conn = conn->conn;
    check(conn->conn, bennu_prepare(conn->conn, text, &stmt->stmt));
    return stmt;
}

void sql_finalize(struct sql_stmt *stmt)
{
    if (stmt->stmt != NULL)
        bennu_finalize(stmt->stmt);
    free(stmt);
}

bool sql_step(struct sql_stmt *stmt)
{
    int result = stmt->first_step != 0 ? stmt->first_step : bennu_step(stmt->stmt);
    stmt->first_step = 0;
    if (result != BENNU_ROW && result != BENNU_DONE)
        check(stmt->conn, result);
    return result == BENNU_ROW;
}

int sql_column_count(struct sql_stmt *stmt)
{
    return bennu_column_count(stmt->stmt);
}

/* As a blob, like SQLite's, which spares a copy to end the text with a NUL. */
struct slice sql_column_text(struct sql_stmt *stmt, int column)
{
    size_t size = 0;
    const char *text = bennu_column_blob(stmt->stmt, column, &size);
    return slice_make(text, size);
}

void sql_bind_integer(struct sql_stmt *stmt, int n, int64_t value)
{
    check(stmt->conn, bennu_bind_int64(stmt->stmt, n, value));
}

void sql_bind_time(struct sql_stmt *stmt, int n, int64_t micros)
{
    check(stmt->conn, bennu_bind_timestamp(stmt->stmt, n, micros));
}

void sql_bind_text(struct sql_stmt *stmt, int n, struct slice text)
{
    check(stmt->conn, bennu_bind_text(stmt->stmt, n, text.data, text.size));
}

int64_t sql_column_integer(struct sql_stmt *stmt, int column)
{
    return bennu_column_int64(stmt->stmt, column);
}

int64_t sql_column_time(struct sql_stmt *stmt, int column)
{
    return bennu_column_timestamp(stmt->stmt, column);
}

void sql_serve(const struct job *job, struct sql_server *server)
{
    int log[2];
    if (pipe(log) != 0 || (server->process = fork()) < 0)
        die("bennu: cannot start the server: %m");
    if (server->process == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(log[1], STDERR_FILENO);
        execl(BENNU_PROGRAM, "bennu", "serve", job->database, "--host=127.0.0.1", "--port=0",
              "--socket-dir", job->inputs, "--slow-query-ms=-1", NULL);
        _exit(EXIT_FAILURE);
    }
    close(log[1]);
    server->state = fdopen(log[0], "r");
    char line[PATH_MAX];
    const char *port = NULL;
    while (port == NULL && fgets(line, sizeof line, server->state) != NULL)
        port = strstr(line, " port ");
    if (port == NULL)
        die("bennu: the server did not start");
    snprintf(server->connection, sizeof server->connection,
             "host=%s port=%ld user=bennu dbname=bennu", job->inputs,
             strtol(port + strlen(" port "), NULL, 10));
}

void sql_stop_serving(struct sql_server *server)
{
    kill(server->process, SIGTERM);
    waitpid(server->process, NULL, 0);
    fclose(server->state);
}
