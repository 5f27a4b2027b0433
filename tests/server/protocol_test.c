#include "tests/server/served.h"

SERVED_TEST(the_statements_of_one_message_are_one_transaction)
{
    PGconn *conn = served->conn;
    assert_gives(conn, "CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)",
                 "INSERT 0 2");
    assert_gives(conn,
                 "INSERT INTO t VALUES (3); INSERT INTO t VALUES (1); INSERT INTO t VALUES (4)",
                 "23505");
    assert_gives(conn, "INSERT INTO t VALUES (5); COMMIT; INSERT INTO t VALUES (6); SELECT 1 / 0",
                 "22012");
    assert_gives(conn, "INSERT INTO t VALUES (7); BEGIN; SELECT nope", "42703");
    assert_int_equal(PQtransactionStatus(conn), PQTRANS_INERROR);
    assert_gives(conn, "COMMIT", "ROLLBACK");
    assert_gives(conn, "SELECT 1; VACUUM", "25001");
    assert_gives(conn, " -- nothing", "PGRES_EMPTY_QUERY");
    assert_gives(conn, "SELECT k FROM t ORDER BY k;;", "1 ; 2 ; 5");
}

SERVED_TEST(errors_notices_and_settings_are_reported)
{
    PGresult *result = PQexec(served->conn, "SELECT '\xc3\xa9'; SELECT nope");
    assert_string_equal(PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION), "20");
    PQclear(result);
    assert_gives(served->conn, "SET TIME ZONE 'Europe/Paris'", "SET");
    assert_string_equal(PQparameterStatus(served->conn, "TimeZone"), "Europe/Paris");
    assert_int_equal(PQserverVersion(served->conn), 180000);

    PGconn *conn = served_connect(
        served, "application_name=report options='-c statement_timeout=5s --lock-timeout=7'");
    assert_gives(conn,
                 "RESET ALL; SELECT current_setting('statement_timeout'), "
                 "current_setting('lock_timeout'), current_user",
                 "5s|7ms|ada");
    assert_gives(served->conn,
                 "SELECT state FROM system.sessions WHERE application_name = 'report'", "idle");
    PQfinish(conn);
}

SERVED_TEST(parameters_are_inferred_and_statements_described)
{
    PGconn *conn = served->conn;
    assert_gives(conn, "CREATE TABLE t (k BIGINT PRIMARY KEY, v VARCHAR(9), n DECIMAL(6,2))",
                 "CREATE TABLE");
    assert_string_equal(
        served_result(
            served,
            PQprepare(conn, "put", "INSERT INTO t VALUES ($1, $2, $3) RETURNING v, n", 0, NULL)),
        "");
    PGresult *described = PQdescribePrepared(conn, "put");
    assert_true(PQnparams(described) == 3 && PQparamtype(described, 0) == 20 &&
                PQparamtype(described, 2) == 1700);
    assert_true(PQftype(described, 0) == 1043 && PQfmod(described, 0) == 13 &&
                PQfmod(described, 1) == (6 << 16 | 2) + 4);
    PQclear(described);
    assert_string_equal(
        served_result(served, PQexecPrepared(conn, "put", 3, (const char *[]){"1", NULL, "1.005"},
                                             NULL, NULL, 0)),
        "NULL|1.01");
    assert_string_equal(
        served_result(served, PQexecPrepared(conn, "put", 3, (const char *[]){"x", NULL, NULL},
                                             NULL, NULL, 0)),
        "22P02");
    assert_string_equal(
        served_result(served, PQexecPrepared(conn, "put", 1, (const char *[]){"2"}, NULL, NULL, 0)),
        "08P01");
    assert_string_equal(served_result(served, PQprepare(conn, "put", "SELECT 1", 0, NULL)),
                        "42P05");
    assert_string_equal(served_result(served, PQprepare(conn, "all", "SELECT * FROM t", 0, NULL)),
                        "");
    assert_gives(conn, "ALTER TABLE t ADD w INT; DEALLOCATE put", "DEALLOCATE");
    assert_string_equal(served_result(served, PQexecPrepared(conn, "all", 0, NULL, NULL, NULL, 0)),
                        "0A000");
    assert_string_equal(served_result(served, PQexecPrepared(conn, "put", 0, NULL, NULL, NULL, 0)),
                        "26000");
}

/* The bytes are those that PostgreSQL 18 sends. */
SERVED_TEST(binary_values_go_both_ways)
{
    static const struct {
        const char *sql, *text, *hex;
    } values[] = {
        {"-2::smallint", "-2", "fffe"},
        {"1.5::real", "1.5", "3fc00000"},
        {"-12345.670", "-12345.670", "0003000140000003000109291a2c"},
        {"0.00001", "0.00001", "0001fffe0000000503e8"},
        {"100000000::numeric", "100000000", "00010002000000000001"},
        {"0.00", "0.00", "0000000000000002"},
        {"'NaN'::numeric", "NaN", "00000000c0000000"},
        {"DATE '1999-12-31'", "1999-12-31", "ffffffff"},
        {"TIMESTAMP '2000-01-01 00:00:01'", "2000-01-01 00:00:01", "00000000000f4240"},
        {"INTERVAL '1 mon 2 days 3 us'", "1 mon 2 days 00:00:00.000003",
         "00000000000000030000000200000001"},
        {"'{\"a\":1}'::jsonb", "{\"a\": 1}", "017b2261223a20317d"},
        {"ARRAY[7, NULL]", "{7,NULL}",
         "00000001000000010000001700000002000000010000000400000007ffffffff"},
        {"'{}'::text[]", "{}", "000000000000000000000019"},
    };
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        struct buffer text = {0};
        buffer_printf(&text, "SELECT %s", values[i].sql);
        PGresult *result =
            PQexecParams(served->conn, buffer_text(&text), 0, NULL, NULL, NULL, NULL, 1);
        assert_string_equal(PQresultErrorMessage(result), "");
        const char *bytes = PQgetvalue(result, 0, 0);
        int size = PQgetlength(result, 0, 0);
        Oid type = PQftype(result, 0);
        buffer_clear(&text);
        for (int k = 0; k < size; k++)
            buffer_printf(&text, "%02x", (uint8_t)bytes[k]);
        assert_string_equal(buffer_text(&text), values[i].hex);
        assert_string_equal(served_result(served, PQexecParams(served->conn, "SELECT $1", 1, &type,
                                                               &bytes, &size, (int[]){1}, 0)),
                            values[i].text);
        size--;
        assert_memory_equal(served_result(served, PQexecParams(served->conn, "SELECT $1", 1, &type,
                                                               &bytes, &size, (int[]){1}, 0)),
                            size > 0 && type == 1009 ? "42" : "22", 2);
        PQclear(result);
        buffer_free(&text);
    }
}

static void send_insert(PGconn *conn, const char *key)
{
    assert_true(PQsendQueryParams(conn, "INSERT INTO t VALUES ($1)", 1, NULL, &key, NULL, NULL, 0));
}

SERVED_TEST(a_pipeline_recovers_at_its_next_sync)
{
    static const char *const outcomes[] = {
        "INSERT 0 1",          "23505",      "PGRES_PIPELINE_ABORTED",
        "PGRES_PIPELINE_SYNC", "INSERT 0 1", "PGRES_PIPELINE_SYNC"};
    PGconn *conn = served->conn;
    assert_gives(conn, "CREATE TABLE t (k INT PRIMARY KEY)", "CREATE TABLE");
    assert_true(PQenterPipelineMode(conn));
    send_insert(conn, "1");
    send_insert(conn, "1");
    send_insert(conn, "2");
    assert_true(PQpipelineSync(conn));
    send_insert(conn, "3");
    assert_true(PQpipelineSync(conn));
    for (size_t i = 0; i < COUNT_OF(outcomes);) {
        PGresult *result = PQgetResult(conn);
        if (result != NULL)
            assert_string_equal(served_result(served, result), outcomes[i++]);
    }
    assert_true(PQexitPipelineMode(conn));
    assert_gives(conn, "SELECT k FROM t", "3");
}

static const char *copy_in(struct served *served, const char *data, const char *failure)
{
    assert_gives(served->conn, "COPY t FROM STDIN (FORMAT csv)", "PGRES_COPY_IN");
    for (; *data != '\0'; data++)
        assert_int_equal(PQputCopyData(served->conn, data, 1), 1);
    assert_int_equal(PQputCopyEnd(served->conn, failure), 1);
    const char *outcome = served_result(served, PQgetResult(served->conn));
    assert_null(PQgetResult(served->conn));
    return outcome;
}

SERVED_TEST(copy_goes_in_whole_and_out_row_by_row)
{
    static const char *const rows[] = {"1,\"two\nlines\"\n", "2,\n"};
    assert_gives(served->conn, "CREATE TABLE t (k INT PRIMARY KEY, v TEXT)", "CREATE TABLE");
    assert_string_equal(copy_in(served, "7,a\nx,b\n8,c\n", NULL), "22P02");
    assert_string_equal(copy_in(served, "7,a\n", "changed my mind"), "57014");
    assert_string_equal(copy_in(served, "1,\"two\nlines\"\n2,\n", NULL), "COPY 2");
    assert_gives(served->conn, "COPY (SELECT * FROM t ORDER BY k) TO STDOUT (FORMAT csv)",
                 "PGRES_COPY_OUT");
    char *row;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_int_equal(PQgetCopyData(served->conn, &row, 0), strlen(rows[i]));
        assert_string_equal(row, rows[i]);
        PQfreemem(row);
    }
    assert_int_equal(PQgetCopyData(served->conn, &row, 0), -1);
    assert_string_equal(served_result(served, PQgetResult(served->conn)), "COPY 2");
    assert_null(PQgetResult(served->conn));
    assert_gives(served->conn, "COPY (SELECT 1 WHERE false) TO STDOUT", "PGRES_COPY_OUT");
    assert_int_equal(PQgetCopyData(served->conn, &row, 0), -1);
}

static PGconn *start_sleeper(struct served *served)
{
    PGconn *sleeper = served_connect(served, "application_name=sleeper");
    assert_true(PQsendQuery(sleeper, "SELECT pg_sleep(600)"));
    served_await(served,
                 "SELECT state, query FROM system.sessions WHERE application_name = 'sleeper'",
                 "active|SELECT pg_sleep(600)");
    return sleeper;
}

SERVED_TEST(statements_are_cancelled_and_sessions_ended)
{
    char problem[256];
    PGconn *sleeper = start_sleeper(served);
    PGcancel *cancel = PQgetCancel(sleeper);
    assert_true(PQcancel(cancel, problem, sizeof problem));
    PQfreeCancel(cancel);
    assert_string_equal(served_result(served, PQgetResult(sleeper)), "57014");
    assert_gives(sleeper, "SET application_name = awake; SELECT 1", "1");
    PQfinish(sleeper);

    sleeper = start_sleeper(served);
    assert_gives(
        served->conn,
        "SELECT pg_terminate_backend(pid) FROM system.sessions WHERE application_name = 'sleeper'",
        "t");
    assert_string_equal(served_result(served, PQgetResult(sleeper)), "57P01");
    assert_gives(served->conn, "SELECT pg_cancel_backend(999999)", "f");
    PQfinish(sleeper);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        served_test(the_statements_of_one_message_are_one_transaction),
        served_test(errors_notices_and_settings_are_reported),
        served_test(parameters_are_inferred_and_statements_described),
        served_test(binary_values_go_both_ways),
        served_test(a_pipeline_recovers_at_its_next_sync),
        served_test(copy_goes_in_whole_and_out_row_by_row),
        served_test(statements_are_cancelled_and_sessions_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
