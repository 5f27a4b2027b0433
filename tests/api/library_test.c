#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/api/fixture.h"

FIXTURE_TEST(every_type_is_bound_and_read_back)
{
    fixture_run(fixture, "CREATE TABLE t (k INTEGER PRIMARY KEY, b BOOLEAN, f DOUBLE, n "
                         "DECIMAL(8,2), s TEXT, y BYTEA, d DATE, at TIMESTAMP, u UUID)");
    bennu_stmt *stmt = fixture_prepare(fixture, "INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)");
    static const char uuid[] = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    assert_int_equal(bennu_parameter_count(stmt), 9);
    assert_int_equal(bennu_parameter_type(stmt, 4), BENNU_NUMERIC);
    assert_int_equal(bennu_bind_int64(stmt, 1, -7) | bennu_bind_bool(stmt, 2, 5) |
                         bennu_bind_double(stmt, 3, 0.25) | bennu_bind_decimal(stmt, 4, 19995, 3) |
                         bennu_bind_text(stmt, 5, "h\xc3\xa9llo!", 6) |
                         bennu_bind_blob(stmt, 6, "a\0b", 3) | bennu_bind_date(stmt, 7, 1) |
                         bennu_bind_timestamp(stmt, 8, 1500000) |
                         bennu_bind_text(stmt, 9, uuid, strlen(uuid)),
                     BENNU_OK);
    assert_int_equal(bennu_step(stmt), BENNU_DONE);
    assert_string_equal(bennu_command_tag(stmt), "INSERT 0 1");
    assert_int_equal(bennu_changes(fixture->conn), 1);
    bennu_finalize(stmt);
    assert_query("SELECT * FROM t", "-7|t|0.25|20.00|h\xc3\xa9llo|\\x610062|1970-01-02|1970-01-01 "
                                    "00:00:01.5|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11");

    size_t size;
    stmt = fixture_prepare(fixture, "SELECT *, NULL::int AS nothing FROM t");
    assert_string_equal(bennu_column_name(stmt, 9), "nothing");
    assert_string_equal(bennu_column_type_name(stmt, 3), "numeric(8,2)");
    assert_int_equal(bennu_column_type(stmt, 6), BENNU_DATE);
    assert_int_equal(bennu_step(stmt), BENNU_ROW);
    assert_true(bennu_column_int64(stmt, 0) == -7 && bennu_column_bool(stmt, 1));
    assert_true(bennu_column_double(stmt, 2) == 0.25 && bennu_column_double(stmt, 3) == 20);
    assert_int_equal(bennu_column_decimal(stmt, 3, 3), 20000);
    assert_memory_equal(bennu_column_blob(stmt, 5, &size), "a\0b", 3);
    assert_int_equal(size, 3);
    assert_int_equal(bennu_column_date(stmt, 6), 1);
    assert_int_equal(bennu_column_timestamp(stmt, 7), 1500000);
    assert_true(bennu_column_is_null(stmt, 9) && bennu_column_text(stmt, 9, NULL) == NULL);
    assert_int_equal(bennu_step(stmt), BENNU_DONE);
    bennu_finalize(stmt);
}

FIXTURE_TEST(a_value_that_does_not_fit_is_refused_and_not_replaced_by_the_last)
{
    bennu_stmt *stmt = fixture_prepare(fixture, "SELECT $1::integer + 1");
    assert_string_equal(fixture_rows(fixture, stmt), "42P02");
    assert_int_equal(bennu_bind_double(stmt, 1, 2), BENNU_OK);
    assert_string_equal(fixture_rows(fixture, stmt), "3");
    assert_int_equal(bennu_bind_double(stmt, 1, 1.5), BENNU_ERROR);
    assert_string_equal(fixture_rows(fixture, stmt), "42P02");
    assert_int_equal(bennu_bind_int64(stmt, 1, INT64_C(3000000000)), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(fixture->conn), "22003");
    assert_int_equal(bennu_bind_text(stmt, 1, "\xff", 1), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(fixture->conn), "22021");
    bennu_finalize(stmt);
}

FIXTURE_TEST(misuse_is_an_error)
{
    bennu_stmt *stmt =
        fixture_prepare(fixture, "SELECT n, 'x' FROM generate_series(1, $1) AS g(n)");
    assert_int_equal(bennu_bind_int64(stmt, 0, 1), BENNU_MISUSE);
    assert_int_equal(bennu_bind_int64(stmt, 2, 1), BENNU_MISUSE);
    assert_int_equal(bennu_bind_int64(stmt, 1, 3), BENNU_OK);
    assert_int_equal(bennu_step(stmt), BENNU_ROW);
    assert_int_equal(bennu_bind_int64(stmt, 1, 3), BENNU_MISUSE);
    assert_int_equal(bennu_column_int64(stmt, 2), 0);
    assert_int_equal(bennu_step(stmt), BENNU_ERROR);
    assert_int_equal(bennu_step(stmt), BENNU_ROW);
    assert_int_equal(bennu_column_int64(stmt, 1), 0);
    assert_string_equal(bennu_sqlstate(fixture->conn), "22P02");
    assert_int_equal(bennu_append_row(stmt), BENNU_MISUSE);
    assert_int_equal(bennu_step(NULL), BENNU_MISUSE);

    assert_int_equal(bennu_close(fixture->db), BENNU_MISUSE);
    bennu_disconnect(fixture->conn);
    fixture->conn = NULL;
    assert_int_equal(bennu_step(stmt), BENNU_MISUSE);
    assert_int_equal(bennu_close(fixture->db), BENNU_MISUSE);
    bennu_finalize(stmt);
}

FIXTURE_TEST(errors_have_a_position_in_the_whole_text)
{
    bennu_stmt *stmt;
    assert_int_equal(bennu_exec(fixture->conn, "CREATE TABLE t (k INT); SELECT nope FROM t"),
                     BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(fixture->conn), "42703");
    assert_int_equal(bennu_error_position(fixture->conn), 32);
    assert_int_equal(bennu_prepare(fixture->conn, "SELECT 1; SELECT 2", &stmt), BENNU_ERROR);
    assert_null(stmt);
    assert_query("SELECT count(*) FROM t; -- done", "0");
    assert_string_equal(bennu_sqlstate(fixture->conn), "00000");
}

FIXTURE_TEST(a_prepared_statement_survives_schema_changes)
{
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10)");
    bennu_stmt *read = fixture_prepare(fixture, "SELECT * FROM t WHERE v = 10");
    bennu_stmt *write = fixture_prepare(fixture, "UPSERT INTO t (k, v) VALUES (2, 10)");
    assert_string_equal(fixture_rows(fixture, read), "1|10");
    fixture_run(fixture, "CREATE INDEX ON t (v); ALTER TABLE t ADD w TEXT DEFAULT 'new'");
    assert_string_equal(fixture_rows(fixture, write), "");
    assert_string_equal(fixture_rows(fixture, read), "1|10|new ; 2|10|new");
    assert_query("CHECK TABLE t", "ok");
    fixture_run(fixture, "DROP TABLE t");
    assert_string_equal(fixture_rows(fixture, read), "42P01");
    fixture_run(fixture, "CREATE TABLE t (v INT, k INT PRIMARY KEY)");
    assert_string_equal(fixture_rows(fixture, write), "");
    assert_string_equal(fixture_rows(fixture, read), "10|2");
    bennu_finalize(read);
    bennu_finalize(write);
}

FIXTURE_TEST(an_open_query_keeps_its_snapshot_while_the_connection_writes)
{
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)");
    bennu_stmt *stmt = fixture_prepare(fixture, "SELECT k FROM t ORDER BY k");
    assert_int_equal(bennu_step(stmt), BENNU_ROW);
    fixture_run(fixture,
                "INSERT INTO t VALUES (4); DELETE FROM t WHERE k = 2; DROP TABLE t; FLUSH");
    assert_string_equal(fixture_rows(fixture, stmt), "2 ; 3");
    bennu_finalize(stmt);
}

FIXTURE_TEST(uncommitted_schema_changes_are_private)
{
    bennu_conn *other;
    assert_int_equal(bennu_connect(fixture->db, &other), BENNU_OK);
    assert_int_equal(
        bennu_exec(other, "CREATE TEMP TABLE mine (k INT); BEGIN; CREATE TABLE t (k INT)"),
        BENNU_OK);
    assert_query("SELECT * FROM t", "42P01");
    assert_query("SELECT * FROM mine", "42P01");
    fixture_run(fixture, "CREATE TABLE beside (k INT); SET lock_timeout = 20");
    assert_query("CREATE TABLE t (k INT)", "55P03");
    assert_int_equal(bennu_exec(other, "INSERT INTO beside VALUES (1); COMMIT"), BENNU_OK);
    bennu_disconnect(other);
    assert_query("SELECT table_name FROM system.tables WHERE kind <> 'system view' ORDER BY 1",
                 "beside ; t");
}

struct interrupter {
    bennu_conn *conn;
    atomic_bool done;
};

static void *interrupt_until_done(void *argument)
{
    struct interrupter *interrupter = argument;
    for (; !atomic_load(&interrupter->done); clock_sleep(MICROS_PER_MILLI))
        bennu_interrupt(interrupter->conn);
    return NULL;
}

FIXTURE_TEST(an_interrupt_or_a_timeout_stops_only_its_statement)
{
    static const char endless[] = "SELECT count(*) FROM generate_series(1, 1000000000000)";
    struct interrupter interrupter = {fixture->conn};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, interrupt_until_done, &interrupter), 0);
    const char *outcome = fixture_query(fixture, endless);
    atomic_store(&interrupter.done, true);
    pthread_join(thread, NULL);
    assert_string_equal(outcome, "57014");
    fixture_run(fixture, "SET statement_timeout = '30ms'");
    assert_query(endless, "57014");
    assert_error("statement timeout");
    fixture_run(fixture, "RESET statement_timeout");
    assert_query("SELECT 1", "1");
}

FIXTURE_TEST(open_options_are_kept)
{
    fixture_run(fixture,
                "CREATE TABLE t (k INT); INSERT INTO t VALUES (1); ALTER SYSTEM SET threads = 5");
    fixture->options = (bennu_options){.memory_limit = 64 << 20, .threads = 3, .read_only = 1};
    fixture_reopen(fixture);
    assert_query("SELECT k, current_setting('memory_limit'), current_setting('threads') FROM t",
                 "1|64MB|3");
    assert_query("INSERT INTO t VALUES (2)", "25006");
    assert_query("DROP TABLE t", "25006");

    bennu_db *db;
    char absent[PATH_MAX + 8];
    snprintf(absent, sizeof absent, "%s/absent", fixture->path);
    assert_int_equal(bennu_open_with(absent, &(bennu_options){.must_exist = 1}, &db), BENNU_ERROR);
    assert_int_not_equal(access(absent, F_OK), 0);
    assert_int_equal(bennu_open_with(absent, &(bennu_options){.threads = -1}, &db), BENNU_MISUSE);
    assert_int_equal(bennu_open(fixture->path, &db), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(NULL), "55006");
    assert_int_equal(bennu_open("hbase:/127.0.0.1:1", &db), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(NULL), "0A000");
}

FIXTURE_TEST(two_databases_in_one_process_are_apart)
{
    bennu_db *db;
    bennu_conn *conn;
    assert_int_equal(bennu_open_with(NULL, &(bennu_options){.temporary = 1}, &db), BENNU_OK);
    assert_int_equal(bennu_connect(db, &conn), BENNU_OK);
    assert_int_equal(bennu_exec(conn, "CREATE TABLE t (k INT); SET memory_limit = '16MB'"),
                     BENNU_OK);
    assert_query("SELECT * FROM t", "42P01");
    assert_query("SELECT current_setting('memory_limit') = '16MB'", "f");
    bennu_disconnect(conn);
    assert_int_equal(bennu_close(db), BENNU_OK);
}

static int append_keys(struct fixture *fixture, int mode, int first, int count)
{
    static const char *const columns[] = {"K", "\"v\""};
    bennu_stmt *appender;
    assert_int_equal(bennu_appender_open(fixture->conn, "public.t", columns, 2, mode, &appender),
                     BENNU_OK);
    assert_query("SELECT 1", "55000");
    for (int k = first; k < first + count; k++) {
        assert_int_equal(bennu_bind_int64(appender, 1, k) | bennu_bind_int64(appender, 2, first),
                         BENNU_OK);
        if (bennu_append_row(appender) != BENNU_OK)
            break;
    }
    return bennu_appender_close(appender);
}

FIXTURE_TEST(a_delete_of_whole_ranges_counts_the_live_rows)
{
    fixture_run(fixture,
                "CREATE TABLE t (k INT PRIMARY KEY); SET bulk_load_rows = 100; INSERT INTO "
                "t SELECT generate_series(1, 5000); DELETE FROM t WHERE k % 1000 = 0");
    fixture_run(fixture, "DELETE FROM t WHERE k <= 3000");
    assert_int_equal(bennu_changes(fixture->conn), 2997);
    fixture_run(fixture, "DELETE FROM t");
    assert_int_equal(bennu_changes(fixture->conn), 1998);
}

FIXTURE_TEST(appended_rows_are_one_statement)
{
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY, v INT, w TEXT DEFAULT 'w'); CREATE "
                         "INDEX ON t (v); SET bulk_load_rows = 2000");
    assert_int_equal(append_keys(fixture, BENNU_APPEND_INSERT, 0, 5000), BENNU_OK);
    assert_int_equal(bennu_changes(fixture->conn), 5000);
    assert_int_equal(append_keys(fixture, BENNU_APPEND_INSERT, -3000, 3001), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(fixture->conn), "23505");
    assert_int_equal(append_keys(fixture, BENNU_APPEND_UPSERT, 4999, 2), BENNU_OK);
    fixture_run(fixture, "BEGIN");
    assert_int_equal(append_keys(fixture, BENNU_APPEND_INSERT, 9000, 10), BENNU_OK);
    fixture_run(fixture, "ROLLBACK");

    bennu_stmt *abandoned;
    assert_int_equal(
        bennu_appender_open(fixture->conn, "t", NULL, 0, BENNU_APPEND_INSERT, &abandoned),
        BENNU_OK);
    assert_int_equal(bennu_bind_int64(abandoned, 1, -1) | bennu_bind_null(abandoned, 2) |
                         bennu_bind_null(abandoned, 3) | bennu_append_row(abandoned),
                     BENNU_OK);
    bennu_finalize(abandoned);
    assert_query("SELECT count(*), min(k), sum(v), min(w) FROM t", "5001|0|9998|w");
    assert_query("CHECK TABLE t", "ok");
}

FIXTURE_TEST(an_optional_load_does_not_wait_for_other_writers)
{
    struct buffer create = {0}, insert = {0};
    buffer_append_text(&create, "CREATE TABLE t (k INT PRIMARY KEY");
    buffer_append_text(&insert, "INSERT INTO t SELECT k");
    for (int i = 0; i < 100; i++) {
        buffer_printf(&create, ", c%d INT", i);
        buffer_append_text(&insert, ", 1");
    }
    buffer_append_text(&create, "); SET bulk_load_rows = 400; SET lock_timeout = '10ms'");
    buffer_append_text(&insert, " FROM generate_series(1, 300) k");
    fixture_run(fixture, buffer_text(&create));
    bennu_conn *other;
    assert_int_equal(bennu_connect(fixture->db, &other), BENNU_OK);
    assert_int_equal(bennu_exec(other, "BEGIN; INSERT INTO t (k, c0) VALUES (0, 7)"), BENNU_OK);
    fixture_run(fixture, buffer_text(&insert));
    fixture_run(fixture, "SET bulk_load_rows = 10; UPDATE t SET c0 = c0 + 1");
    assert_int_equal(bennu_exec(other, "COMMIT"), BENNU_OK);
    assert_query("SELECT count(*), sum(c0) FROM t", "301|607");

    /* With the table to itself it is a load, which keeps others out. */
    fixture_run(fixture, "TRUNCATE t; SET bulk_load_rows = 400; BEGIN");
    fixture_run(fixture, buffer_text(&insert));
    assert_int_equal(bennu_exec(other, "SET lock_timeout = '10ms'; INSERT INTO t (k) VALUES (0)"),
                     BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(other), "55P03");
    fixture_run(fixture, "COMMIT");
    assert_query("SELECT count(*), sum(c99) FROM t", "300|300");
    bennu_disconnect(other);
    buffer_free(&create);
    buffer_free(&insert);
}

FIXTURE_TEST(an_appender_refuses_a_time_of_day_in_a_date_key)
{
    bennu_stmt *appender;
    fixture_run(fixture, "CREATE TABLE t (day DATE PRIMARY KEY)");
    assert_int_equal(
        bennu_appender_open(fixture->conn, "t", NULL, 0, BENNU_APPEND_UPSERT, &appender), BENNU_OK);
    assert_int_equal(bennu_bind_date(appender, 1, 3) | bennu_append_row(appender), BENNU_OK);
    assert_int_equal(bennu_bind_text(appender, 1, "2026-03-01 10:15", 16), BENNU_OK);
    assert_int_equal(bennu_append_row(appender), BENNU_ERROR);
    assert_int_equal(bennu_appender_close(appender), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(fixture->conn), "22007");

    /* Misuse does nothing, so a statement that is no appender outlives the attempt. */
    bennu_stmt *query = fixture_prepare(fixture, "SELECT count(*) FROM t");
    assert_int_equal(bennu_appender_close(query), BENNU_MISUSE);
    assert_string_equal(fixture_rows(fixture, query), "0");
    bennu_finalize(query);
}

FIXTURE_TEST(arrow_batches_hold_every_row_once)
{
    static const char *const formats[] = {"i", "b", "u", "d:6,2", "tdD", "u"};
    bennu_stmt *stmt = fixture_prepare(
        fixture,
        "SELECT n, n % 2 = 0, CASE WHEN n <> 9 THEN 'r' || n END, (n * 1.5)::numeric(6,2), DATE "
        "'1970-01-01' + n, n / 3.0 FROM generate_series(0, 9) AS g(n)");
    struct ArrowSchema schema;
    struct ArrowArray first, second, none;
    assert_int_equal(bennu_arrow_schema(stmt, &schema), BENNU_OK);
    assert_int_equal(schema.n_children, COUNT_OF(formats));
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        assert_string_equal(schema.children[i]->format, formats[i]);
    assert_string_equal(schema.children[0]->name, "n");
    schema.release(&schema);
    assert_int_equal(bennu_arrow_next(stmt, 7, &first), BENNU_ROW);
    assert_int_equal(bennu_arrow_next(stmt, 7, &second), BENNU_ROW);
    assert_int_equal(bennu_arrow_next(stmt, 7, &none), BENNU_DONE);
    assert_true(none.release == NULL && first.length == 7 && second.length == 3);
    bennu_finalize(stmt);

    struct ArrowArray **columns = second.children;
    assert_memory_equal(columns[0]->buffers[1], ((int32_t[]){7, 8, 9}), 12);
    assert_int_equal(*(const uint8_t *)columns[1]->buffers[1], 2);
    assert_true(columns[2]->null_count == 1 && *(const uint8_t *)columns[2]->buffers[0] == 3);
    assert_memory_equal(columns[2]->buffers[1], ((int32_t[]){0, 2, 4, 4}), 16);
    assert_memory_equal(columns[2]->buffers[2], "r7r8", 4);
    assert_memory_equal(columns[3]->buffers[1], ((int64_t[]){1050, 0, 1200, 0}), 32);
    assert_memory_equal(columns[4]->buffers[1], ((int32_t[]){7, 8, 9}), 12);
    first.release(&first);
    second.release(&second);
}

static void note_message(void *text, const char *severity, const char *sqlstate,
                         const char *message)
{
    buffer_printf(text, "%s %s %s\n", severity, sqlstate, message);
}

FIXTURE_TEST(notices_reach_the_log_callback)
{
    bennu_set_log(fixture->conn, note_message, &fixture->text);
    fixture_run(fixture, "DROP TABLE IF EXISTS t; SET client_min_messages = warning; DROP TABLE IF "
                         "EXISTS t; COMMIT");
    assert_string_equal(buffer_text(&fixture->text),
                        "NOTICE 00000 table \"t\" does not exist, skipping\nWARNING 25P01 there is "
                        "no transaction in progress\n");
}

static void count_wait(void *count)
{
    ++*(int *)count;
}

FIXTURE_TEST(only_locks_and_syncs_reach_the_wait_callback)
{
    int waits = 0;
    bennu_conn *other;
    fixture_run(fixture, "CREATE TABLE t (k INTEGER PRIMARY KEY)");
    assert_int_equal(bennu_connect(fixture->db, &other), BENNU_OK);
    bennu_set_wait(other, count_wait, &waits);
    assert_int_equal(bennu_exec(other, "BEGIN; INSERT INTO t VALUES (1); SELECT * FROM t"),
                     BENNU_OK);
    assert_int_equal(waits, 0);
    assert_int_equal(bennu_exec(other, "COMMIT"), BENNU_OK);
    assert_int_equal(waits, 1);
    fixture_run(fixture, "BEGIN; DELETE FROM t WHERE k = 1");
    assert_int_equal(bennu_exec(other, "SET lock_timeout = 1; DELETE FROM t WHERE k = 1"),
                     BENNU_ERROR);
    assert_int_equal(waits, 2);
    bennu_disconnect(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(every_type_is_bound_and_read_back),
        fixture_test(a_value_that_does_not_fit_is_refused_and_not_replaced_by_the_last),
        fixture_test(misuse_is_an_error),
        fixture_test(errors_have_a_position_in_the_whole_text),
        fixture_test(a_prepared_statement_survives_schema_changes),
        fixture_test(an_open_query_keeps_its_snapshot_while_the_connection_writes),
        fixture_test(uncommitted_schema_changes_are_private),
        fixture_test(an_interrupt_or_a_timeout_stops_only_its_statement),
        fixture_test(open_options_are_kept),
        fixture_test(two_databases_in_one_process_are_apart),
        fixture_test(a_delete_of_whole_ranges_counts_the_live_rows),
        fixture_test(appended_rows_are_one_statement),
        fixture_test(an_optional_load_does_not_wait_for_other_writers),
        fixture_test(an_appender_refuses_a_time_of_day_in_a_date_key),
        fixture_test(arrow_batches_hold_every_row_once),
        fixture_test(notices_reach_the_log_callback),
        fixture_test(only_locks_and_syncs_reach_the_wait_callback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
