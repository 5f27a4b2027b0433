/* DuckDB with its default settings, on a file, with no primary keys. */
#include <stdlib.h>

#include "tests/bench/sql.h"

/* conda-forge ships the library without its header. This is the part of its stable C ABI in use. */
struct duckdb_result {
    uint64_t opaque[6];
};
int duckdb_open(const char *path, struct sql_db **db);
void duckdb_close(struct sql_db **db);
int duckdb_connect(struct sql_db *db, struct sql_conn **conn);
void duckdb_disconnect(struct sql_conn **conn);
int duckdb_query(struct sql_conn *conn, const char *text, struct duckdb_result *result);
const char *duckdb_result_error(struct duckdb_result *result);
void duckdb_destroy_result(struct duckdb_result *result);
uint64_t duckdb_row_count(struct duckdb_result *result);
uint64_t duckdb_column_count(struct duckdb_result *result);
char *duckdb_value_varchar(struct duckdb_result *result, uint64_t column, uint64_t row);
void duckdb_free(void *memory);

const struct sql_dialect sql_dialect = {
    .keyed_table = "",
    .loads_without_key = true,
    .letter = 'd',
    .shell = "exec duckdb -bail -list -noheader \"$BENCH_DATABASE/duck.db\""};

struct sql_stmt {
    struct duckdb_result result;
    uint64_t rows_stepped;
    char *text;
};

struct sql_db *sql_open(const struct job *job, bool synced)
{
    (void)synced;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/duck.db", job->database);
    struct sql_db *db;
    if (duckdb_open(path, &db) != 0)
        die("duckdb: cannot open %s", path);
    return db;
}

void sql_close(struct sql_db *db)
{
    duckdb_close(&db);
}

struct sql_conn *sql_connect(struct sql_db *db)
{
    struct sql_conn *conn;
    if (duckdb_connect(db, &conn) != 0)
        die("duckdb: cannot connect");
    sql_exec(conn, "SET autoinstall_known_extensions = false");
    return conn;
}

void sql_disconnect(struct sql_conn *conn)
{
    duckdb_disconnect(&conn);
}

struct sql_stmt *sql_query(struct sql_conn *conn, const char *text)
{
    struct sql_stmt *stmt = allocate(1, sizeof *stmt);
    if (duckdb_query(conn, text, &stmt->result) == 0)
        return stmt;
    fprintf(stderr, "duckdb: %s\n", duckdb_result_error(&stmt->result));
    sql_finalize(stmt);
    return NULL;
}

void sql_load(struct sql_conn *conn, const char *table, const char *path)
{
    sql_exec(conn, "COPY %s FROM '%s' (FORMAT csv, HEADER)", table, path);
}

void sql_finalize(struct sql_stmt *stmt)
{
    duckdb_free(stmt->text);
    duckdb_destroy_result(&stmt->result);
    free(stmt);
}

bool sql_step(struct sql_stmt *stmt)
{
    return stmt->rows_stepped++ < duckdb_row_count(&stmt->result);
}

int sql_column_count(struct sql_stmt *stmt)
{
    return (int)duckdb_column_count(&stmt->result);
}

struct slice sql_column_text(struct sql_stmt *stmt, int column)
{
    duckdb_free(stmt->text);
    stmt->text = duckdb_value_varchar(&stmt->result, (uint64_t)column, stmt->rows_stepped - 1);
    return slice_of(stmt->text != NULL ? stmt->text : "");
}
