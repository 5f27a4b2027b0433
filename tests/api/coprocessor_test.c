#include <pthread.h>

#include "exec/coprocessor/bennu_coprocessor.h"
#include "tests/api/fixture.h"

/* Appends its table's ARGUMENTS to column 1, vetoes the key 13 and skips the key 14. */
static int stamp(bennu_call *call, bennu_change *change)
{
    bennu_value *row = change->new_row;
    if (row == NULL)
        return 0;
    if (row[0].integer == 13)
        return call->set_error(call, "23514", "13 is unlucky");
    change->skip = row[0].integer == 14;
    struct slice text = slice_make(row[1].bytes, row[1].size), ending = slice_of(call->arguments);
    char *joined = call->allocate(call, text.size + ending.size);
    slice_write(slice_write(joined, text), ending);
    row[1] = (bennu_value){BENNU_KIND_TEXT, .bytes = joined, .size = text.size + ending.size};
    return 0;
}

static const bennu_coprocessor first_stamp = {BENNU_COPROCESSOR_VERSION, "first",
                                              .observer.before_write = stamp};
static const bennu_coprocessor second_stamp = {BENNU_COPROCESSOR_VERSION, "second",
                                               .observer.before_write = stamp};

FIXTURE_TEST(observers_change_veto_and_skip_writes_in_order_of_priority)
{
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY, v TEXT); CREATE INDEX ON t (v)");
    assert_query("ALTER TABLE t ADD COPROCESSOR first", "42704");
    assert_int_equal(bennu_register_coprocessor(fixture->db, &first_stamp), BENNU_OK);
    assert_int_equal(bennu_register_coprocessor(fixture->db, &second_stamp), BENNU_OK);
    fixture_run(fixture, "ALTER TABLE t ADD COPROCESSOR second PRIORITY=2, ARGUMENTS='b';"
                         "ALTER TABLE t ADD COPROCESSOR first PRIORITY=1, ARGUMENTS='a';"
                         "INSERT INTO t VALUES (1, 'x'), (14, 'skipped')");
    assert_query("INSERT INTO t VALUES (2, 'y'), (13, 'z')", "23514");
    fixture_run(fixture, "ALTER TABLE t DROP COPROCESSOR first; UPSERT INTO t (k) VALUES (1)");
    assert_query("SELECT * FROM t", "1|xabb");
    assert_query("CHECK TABLE t", "ok");

    fixture_reopen(fixture);
    assert_query("INSERT INTO t VALUES (3, 'unobserved')", "42704");
    assert_query("SELECT count(*) FROM t", "1");
}

static void note_commit(bennu_call *call, const bennu_change *change)
{
    const bennu_value *row = change->new_row != NULL ? change->new_row : change->old_row;
    assert(row != NULL);
    buffer_printf(call->data, "%c%d ",
                  change->old_row == NULL   ? '+'
                  : change->new_row == NULL ? '-'
                                            : '=',
                  (int)row[1].integer);
}

static void note_upkeep(bennu_call *call, const bennu_region_event *event)
{
    buffer_printf(call->data, "%s:%c ", event->table, "FCSM"[event->action]);
}

FIXTURE_TEST(only_committed_changes_are_delivered)
{
    struct buffer seen = {0};
    const bennu_coprocessor watcher = {
        BENNU_COPROCESSOR_VERSION, "watcher", &seen, {NULL, note_commit, note_upkeep}};
    assert_int_equal(bennu_register_coprocessor(fixture->db, &watcher), BENNU_OK);
    fixture_run(
        fixture,
        "CREATE TABLE t (k INT PRIMARY KEY, v INT); ALTER TABLE t ADD COPROCESSOR watcher;"
        "BEGIN; INSERT INTO t VALUES (1, 1); ROLLBACK;"
        "BEGIN; INSERT INTO t VALUES (2, 2), (3, 3); SAVEPOINT s; INSERT INTO t VALUES (4, 4);"
        "ROLLBACK TO s; UPDATE t SET v = 5 WHERE k = 2; COMMIT;"
        "INSERT INTO t VALUES (6, 6); DELETE FROM t WHERE k = 3; FLUSH; ALTER TABLE t SPLIT AT "
        "(4)");
    fixture_close(fixture);
    assert_string_equal(buffer_text(&seen), "+2 +3 =5 +6 -3 t:F t:S t:S ");
    buffer_free(&seen);
}

enum { WRITERS = 4, INCREMENTS = 100 };

static void check_order(bennu_call *call, const bennu_change *change)
{
    int64_t *last = call->data;
    *last = change->new_row[1].integer == *last + 1 ? *last + 1 : INT32_MIN;
}

static void *increment(void *db)
{
    bennu_conn *conn;
    int result = bennu_connect(db, &conn);
    for (int i = 0; i < INCREMENTS && result == BENNU_OK; i++)
        result = bennu_exec(conn, "UPDATE t SET n = n + 1");
    bennu_disconnect(conn);
    return NULL;
}

FIXTURE_TEST(changes_of_one_row_are_delivered_in_commit_order)
{
    int64_t last = 0;
    const bennu_coprocessor checker = {
        BENNU_COPROCESSOR_VERSION, "checker", &last, {NULL, check_order}};
    pthread_t threads[WRITERS];
    assert_int_equal(bennu_register_coprocessor(fixture->db, &checker), BENNU_OK);
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0); "
                         "ALTER TABLE t ADD COPROCESSOR checker");
    for (int i = 0; i < WRITERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, increment, fixture->db), 0);
    for (int i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    fixture_close(fixture);
    assert_int_equal(last, WRITERS * INCREMENTS);
}

static int twice(bennu_call *call, const bennu_value *arguments, bennu_value *result)
{
    (void)call;
    *result = (bennu_value){BENNU_KIND_INTEGER, arguments[0].integer * 2};
    return 0;
}

FIXTURE_TEST(scalar_functions_are_typed_like_any_other)
{
    static const bennu_function functions[] = {{"twice", "integer", {"integer"}, twice},
                                               {"abs", "integer", {"integer"}, twice}};
    static const bennu_coprocessor clashing = {BENNU_COPROCESSOR_VERSION, "clashing",
                                               .functions = functions, 2};
    static const bennu_coprocessor doubling = {BENNU_COPROCESSOR_VERSION, "doubling",
                                               .functions = functions, 1};
    assert_int_equal(bennu_register_coprocessor(fixture->db, &clashing), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(NULL), "42723");
    assert_int_equal(bennu_register_coprocessor(fixture->db, &doubling), BENNU_OK);
    assert_query("SELECT twice(21), twice('4'), twice(NULL)", "42|8|NULL");
    assert_query("SELECT twice(2000000000)", "22003");
    assert_query("SELECT twice(true)", "42883");
}

static void trust_examples(struct fixture *fixture)
{
    fixture->options.coprocessor_directory = COPROCESSOR_DIRECTORY;
    fixture_reopen(fixture);
}

FIXTURE_TEST(the_audit_example_writes_in_the_same_commit)
{
    trust_examples(fixture);
    fixture_run(
        fixture,
        "CREATE TABLE audit_log (id BIGSERIAL PRIMARY KEY, table_name TEXT, action TEXT, "
        "column_name TEXT, old TEXT, new TEXT);"
        "CREATE TABLE accounts (id INT PRIMARY KEY, cents INT CHECK (cents >= 0), note TEXT);"
        "ALTER TABLE accounts ADD COPROCESSOR audit LIBRARY='audit';"
        "INSERT INTO accounts VALUES (1, 5)");
    fixture_reopen(fixture);
    assert_query("UPDATE accounts SET cents = -1", "23514");
    fixture_run(fixture, "UPDATE accounts SET cents = 7");
    assert_query("SELECT action, column_name, old, new FROM audit_log ORDER BY id",
                 "insert|id|NULL|1 ; insert|cents|NULL|5 ; update|id|1|1 ; update|cents|5|7");
    fixture_run(fixture, "ALTER TABLE audit_log ADD COPROCESSOR audit");
    assert_query("DELETE FROM accounts", "54001");
}

FIXTURE_TEST(the_top_k_example_merges_regions)
{
    trust_examples(fixture);
    fixture_run(fixture, "LOAD 'top_k.so'; CREATE TABLE t (k INT PRIMARY KEY) SALT_BUCKETS=4;"
                         "INSERT INTO t SELECT generate_series(1, 50000); FLUSH");
    assert_query("SELECT k % 2, top_k(k, 3) FROM t GROUP BY 1 ORDER BY 1",
                 "0|{50000,49998,49996} ; 1|{49999,49997,49995}");
    assert_query("SELECT top_k(k, 3) FROM t WHERE k < 0", "NULL");
    assert_query("SELECT top_k(k, 99) FROM t", "22023");
    assert_non_null(
        strstr(fixture_query(fixture, "EXPLAIN SELECT top_k(k, 3) FROM t"), "REGION AGGREGATE"));
}

FIXTURE_TEST(libraries_load_only_from_the_operators_directory)
{
    trust_examples(fixture);
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY)");
    assert_query("ALTER TABLE t ADD COPROCESSOR audit LIBRARY='absent'", "58P01");
    assert_query("ALTER TABLE t ADD COPROCESSOR outdated LIBRARY='outdated'", "0A000");
    assert_error("version 2");
    assert_query("ALTER TABLE t ADD COPROCESSOR other LIBRARY='top_k'", "42704");
    assert_query("LOAD '../examples/audit.so'", "42501");
    fixture_run(fixture, "ALTER TABLE t ADD COPROCESSOR audit LIBRARY='audit'");

    fixture->options.coprocessor_directory = "";
    fixture_reopen(fixture);
    assert_query("SELECT loaded FROM system.coprocessors", "f");
    assert_query("INSERT INTO t VALUES (1)", "42501");
    fixture_run(fixture, "ALTER TABLE t DROP COPROCESSOR audit; INSERT INTO t VALUES (1)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(observers_change_veto_and_skip_writes_in_order_of_priority),
        fixture_test(only_committed_changes_are_delivered),
        fixture_test(changes_of_one_row_are_delivered_in_commit_order),
        fixture_test(scalar_functions_are_typed_like_any_other),
        fixture_test(the_audit_example_writes_in_the_same_commit),
        fixture_test(the_top_k_example_merges_regions),
        fixture_test(libraries_load_only_from_the_operators_directory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
