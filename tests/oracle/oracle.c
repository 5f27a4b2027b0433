#include "tests/oracle/oracle.h"

#include "tests/hbase/database.h"
#include "tests/scratch.h"
#include "tests/soak.h"

#define PRINTED_SIZE_MAX 600

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static bool connect_postgres(struct oracle *oracle)
{
    struct error err;
    scratch_create(oracle->postgres_folder);
    if (postgres_start(&oracle->server, oracle->postgres_folder,
                       "-c fsync=off -c jit=off -c autovacuum=off -c timezone=UTC",
                       &err) != STATUS_OK) {
        print_error("%s\n", err.message);
        return false;
    }
    oracle->postgres = PQconnectdb(oracle->server.connection);
    PQsetNoticeProcessor(oracle->postgres, ignore_notice, NULL);
    print_error("%s", PQerrorMessage(oracle->postgres));
    return PQstatus(oracle->postgres) == CONNECTION_OK;
}

int oracle_setup(void **state)
{
    struct oracle *oracle = *state = calloc(1, sizeof *oracle);
    assert_non_null(oracle);
    oracle->on_cluster = getenv("BENNU_ORACLE") != NULL;
    (oracle->on_cluster ? test_database_name : scratch_create)(oracle->folder);
    if (connect_postgres(oracle) && bennu_open(oracle->folder, &oracle->db) == BENNU_OK &&
        bennu_connect(oracle->db, &oracle->conn) == BENNU_OK)
        return 0;
    print_error("%s\n", bennu_errmsg(NULL));
    oracle_teardown(state);
    return -1;
}

int oracle_teardown(void **state)
{
    struct oracle *oracle = *state;
    if (oracle == NULL)
        return 0;
    bennu_disconnect(oracle->conn);
    int status = oracle->db != NULL ? bennu_close(oracle->db) : BENNU_OK;
    (oracle->on_cluster ? test_database_remove : scratch_remove)(oracle->folder);
    PQfinish(oracle->postgres);
    postgres_stop(&oracle->server);
    scratch_remove(oracle->postgres_folder);
    free(oracle);
    *state = NULL;
    return status != BENNU_OK;
}

uint64_t oracle_rounds(const struct oracle *oracle, uint64_t rounds)
{
    return test_rounds(oracle->on_cluster ? (rounds + 3) / 4 : rounds);
}

static bool succeeded(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}

void oracle_run(struct oracle *oracle, const char *bennu_sql, const char *postgres_sql)
{
    if (postgres_sql != NULL) {
        PGresult *result = PQexec(oracle->postgres, postgres_sql);
        bool ok = succeeded(result);
        PQclear(result);
        if (!ok)
            test_fail("PostgreSQL: %s%.500s", PQerrorMessage(oracle->postgres), postgres_sql);
    }
    if (bennu_sql != NULL && bennu_exec(oracle->conn, bennu_sql) != BENNU_OK)
        test_fail("Bennu: %s\n%.500s", bennu_errmsg(oracle->conn), bennu_sql);
}

void oracle_switch_scans(struct oracle *oracle, bool other)
{
    if (oracle->on_cluster)
        oracle_run(oracle, other ? "SET pushdown = off" : "RESET pushdown", NULL);
    else
        oracle_run(oracle, other ? "SET paged_scans = on" : "RESET paged_scans", NULL);
}

static void answer_start(struct answer *answer)
{
    answer->sqlstate[0] = '\0';
    buffer_clear(&answer->text);
}

static void answer_fail(struct answer *answer, const char *sqlstate, const char *message)
{
    snprintf(answer->sqlstate, sizeof answer->sqlstate, "%s", sqlstate != NULL ? sqlstate : "?");
    buffer_clear(&answer->text);
    buffer_append_text(&answer->text, message);
}

static void answer_add(struct answer *answer, int column, const char *text)
{
    buffer_append_text(&answer->text, column > 0 ? "|" : "");
    buffer_append_text(&answer->text, text != NULL ? text : "NULL");
}

static int compare_lines(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static void answer_finish(struct answer *answer, enum row_order order)
{
    assert_false(answer->text.failed);
    if (order == ROWS_IN_ORDER)
        return;
    struct buffer lines = {0}, sorted = {0};
    for (struct slice rest = buffer_slice(&answer->text); rest.size > 0;) {
        const char *end = memchr(rest.data, '\n', rest.size);
        struct slice line = slice_make(rest.data, (size_t)(end - rest.data) + 1);
        buffer_append(&lines, slice_make(&line, sizeof line));
        rest = slice_skip(rest, line.size);
    }
    assert_false(lines.failed);
    size_t count = lines.size / sizeof(struct slice);
    if (count > 0)
        qsort(lines.data, count, sizeof(struct slice), compare_lines);
    for (size_t i = 0; i < count; i++)
        buffer_append(&sorted, ((const struct slice *)(void *)lines.data)[i]);
    buffer_free(&lines);
    buffer_free(&answer->text);
    answer->text = sorted;
}

void answer_from_postgres(struct oracle *oracle, const char *sql, enum row_order order,
                          struct answer *answer)
{
    PGresult *result = PQexec(oracle->postgres, sql);
    answer_start(answer);
    for (int row = 0; row < PQntuples(result); row++) {
        for (int i = 0; i < PQnfields(result); i++)
            answer_add(answer, i, PQgetisnull(result, row, i) ? NULL : PQgetvalue(result, row, i));
        buffer_append_byte(&answer->text, '\n');
    }
    answer_finish(answer, order);
    if (!succeeded(result))
        answer_fail(answer, PQresultErrorField(result, PG_DIAG_SQLSTATE),
                    PQerrorMessage(oracle->postgres));
    PQclear(result);
}

void answer_from_statement(struct oracle *oracle, bennu_stmt *stmt, enum row_order order,
                           struct answer *answer)
{
    int status;
    answer_start(answer);
    while ((status = bennu_step(stmt)) == BENNU_ROW) {
        for (int i = 0; i < bennu_column_count(stmt); i++)
            answer_add(answer, i,
                       bennu_column_is_null(stmt, i) ? NULL : bennu_column_text(stmt, i, NULL));
        buffer_append_byte(&answer->text, '\n');
    }
    answer_finish(answer, order);
    if (status != BENNU_DONE)
        answer_fail(answer, bennu_sqlstate(oracle->conn), bennu_errmsg(oracle->conn));
    bennu_reset(stmt);
}

void answer_from_bennu(struct oracle *oracle, const char *sql, enum row_order order,
                       struct answer *answer)
{
    bennu_stmt *stmt;
    if (bennu_prepare(oracle->conn, sql, &stmt) != BENNU_OK) {
        answer_fail(answer, bennu_sqlstate(oracle->conn), bennu_errmsg(oracle->conn));
        return;
    }
    answer_from_statement(oracle, stmt, order, answer);
    bennu_finalize(stmt);
}

bool answers_agree(const char *sql, struct answer *postgres, struct answer *bennu)
{
    const char *expected = buffer_text(&postgres->text), *actual = buffer_text(&bennu->text);
    if (strcmp(postgres->sqlstate, bennu->sqlstate) == 0 &&
        (postgres->sqlstate[0] != '\0' || strcmp(expected, actual) == 0))
        return true;
    size_t line = 0, skipped = 0;
    for (size_t i = 0; expected[i] != '\0' && expected[i] == actual[i]; i++) {
        line = expected[i] == '\n' ? i + 1 : line;
        skipped += expected[i] == '\n';
    }
    fprintf(stderr, "%s\n-- After %zu equal rows, PostgreSQL: %s\n%.*s\n-- Bennu: %s\n%.*s\n", sql,
            skipped, postgres->sqlstate, PRINTED_SIZE_MAX, expected + line, bennu->sqlstate,
            PRINTED_SIZE_MAX, actual + line);
    return false;
}

void answer_free(struct answer *answer)
{
    buffer_free(&answer->text);
}

bool oracle_agrees(struct oracle *oracle, const char *sql, enum row_order order)
{
    struct answer postgres = {0}, bennu = {0};
    answer_from_postgres(oracle, sql, order, &postgres);
    answer_from_bennu(oracle, sql, order, &bennu);
    bool agree = answers_agree(sql, &postgres, &bennu);
    answer_free(&postgres);
    answer_free(&bennu);
    return agree;
}
