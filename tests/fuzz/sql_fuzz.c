/* SQL text: any bytes are parsed, and the queries and writes among them are planned and run. */
#include <stdlib.h>

#include "api/bennu.h"
#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"

#define ROWS_MAX 1000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

/* libFuzzer has no teardown, so the database lasts as long as the process. */
static bennu_db *db;
static bennu_conn *conn;

static void close_database(void)
{
    bennu_disconnect(conn);
    bennu_close(db);
}

static void open_database(void)
{
    bennu_options options = {.temporary = 1, .threads = 1, .memory_limit = 128 << 20};
    require(bennu_open_with(NULL, &options, &db) == BENNU_OK);
    require(bennu_connect(db, &conn) == BENNU_OK && atexit(close_database) == 0);
    require(bennu_exec(conn, "CREATE TABLE t (k INT PRIMARY KEY, f.n NUMERIC, s TEXT) VERSIONS=2;"
                             "CREATE TABLE u (k INT, d DATE, a INT[], j JSONB, PRIMARY KEY (k, d));"
                             "CREATE INDEX i ON t (s);"
                             "CREATE VIEW v AS SELECT k, count(*) AS n FROM u GROUP BY k;"
                             "INSERT INTO t VALUES (1, 1.5, 'a'), (2, NULL, ''), (3, 0, NULL);"
                             "INSERT INTO u VALUES (1, '2026-01-01', '{1,NULL}', '{\"a\": [1]}');"
                             "SET statement_timeout = 200") == BENNU_OK);
}

/* Other statements could touch files, or outlast the rollback. */
static bool is_safe_to_run(const struct syntax_statement *statement)
{
    return statement->kind == SYNTAX_QUERY || statement->kind == SYNTAX_WRITE ||
           statement->kind == SYNTAX_EXPLAIN || statement->kind == SYNTAX_CREATE_VIEW;
}

static void run(struct slice sql)
{
    bennu_stmt *stmt = NULL;
    size_t used;
    require(bennu_exec(conn, "BEGIN") == BENNU_OK);
    if (bennu_prepare_next(conn, sql.data, sql.size, &stmt, &used) == BENNU_OK)
        for (int rows = 0; rows < ROWS_MAX && bennu_step(stmt) == BENNU_ROW; rows++)
            for (int i = 0; i < bennu_column_count(stmt); i++)
                bennu_column_text(stmt, i, NULL);
    require(strcmp(bennu_sqlstate(conn), SQLSTATE_INTERNAL_ERROR) != 0);
    bennu_finalize(stmt);
    require(bennu_exec(conn, "ROLLBACK") == BENNU_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice sql = slice_make(data, size);
    for (struct slice rest = sql; rest.size > 0;) {
        enum lexeme kind;
        size_t token = lexer_scan(rest, &kind);
        require(token > 0 && token <= rest.size);
        rest = slice_skip(rest, token);
    }
    if (db == NULL)
        open_database();
    struct arena arena = {0};
    struct error err;
    struct syntax_statement *statement;
    size_t used;
    while (parse_statement(&arena, sql, &statement, &used, &err) == STATUS_OK &&
           statement != NULL) {
        require(used > 0 && used <= sql.size);
        if (is_safe_to_run(statement))
            run(slice_make(sql.data, used));
        sql = slice_skip(sql, used);
    }
    arena_free(&arena);
    return 0;
}
