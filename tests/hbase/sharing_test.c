/* One database and several processes, each a real shell, some of them paused or killed. */
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/bennu.h"
#include "kv/hbase/catalog/ledger.h"
#include "kv/hbase/client/admin.h"
#include "tests/cli/program.h"
#include "tests/hbase/database.h"

#define SHELLS 3

static struct shell {
    pid_t id;
    FILE *input;
    FILE *output;
} shells[SHELLS];
static struct shell *const first = &shells[0], *const second = &shells[1],
                           *const third = &shells[2];

static char location[TEST_LOCATION_SIZE];
static struct buffer answer;
static struct arena arena;
static struct hbase_caller caller;
static struct error err;

static void start(struct shell *shell)
{
    char *arguments[] = {BENNU_PROGRAM, location, "-XqAt", "-v", "ON_ERROR_STOP=0", NULL};
    posix_spawn_file_actions_t actions;
    int input[2], output[2];
    assert_int_equal(pipe2(input, O_CLOEXEC) | pipe2(output, O_CLOEXEC), 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    assert_int_equal(posix_spawn(&shell->id, arguments[0], &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(input[0]);
    close(output[1]);
    shell->input = fdopen(input[1], "w");
    shell->output = fdopen(output[0], "r");
}

static void stop(struct shell *shell, int signal)
{
    if (shell->id == 0)
        return;
    kill(shell->id, signal);
    fclose(shell->input);
    fclose(shell->output);
    waitpid(shell->id, NULL, 0);
    *shell = (struct shell){0};
}

static void send_sql(struct shell *shell, const char *sql)
{
    if (shell->id == 0)
        start(shell);
    fprintf(shell->input, "%s;\n\\echo @ :SQLSTATE\n", sql);
    fflush(shell->input);
}

/* The rows as "1|a ; 2|b", or the last statement's SQLSTATE if it failed. */
static const char *receive(struct shell *shell)
{
    char line[256];
    buffer_clear(&answer);
    for (;;) {
        assert_non_null(fgets(line, sizeof line, shell->output));
        line[strcspn(line, "\n")] = '\0';
        if (line[0] == '@')
            break;
        buffer_printf(&answer, "%s%s", answer.size > 0 ? " ; " : "", line);
    }
    if (strcmp(line + 2, SQLSTATE_SUCCESS) != 0) {
        buffer_clear(&answer);
        buffer_append_text(&answer, line + 2);
    }
    return buffer_text(&answer);
}

static const char *ask(struct shell *shell, const char *sql)
{
    send_sql(shell, sql);
    return receive(shell);
}

#define assert_answer(shell, sql, expected) assert_string_equal(ask(shell, sql), expected)
#define assert_done(shell, sql) assert_answer(shell, sql, "")

static int set_up(void **state)
{
    test_database_name(location);
    setenv("CLUSTER", location, 1);
    assert_ok(hbase_client_open(location, &caller.client, &err));
    return program_setup(state);
}

static int tear_down(void **state)
{
    for (size_t i = 0; i < SHELLS; i++)
        stop(&shells[i], SIGCONT);
    test_database_remove(location);
    hbase_client_close(caller.client);
    buffer_free(&answer);
    arena_free(&arena);
    return program_teardown(state);
}

static size_t count_tables(void)
{
    hbase_name_list names = {0};
    assert_ok(hbase_admin_list_tables(&caller, slice_of(hbase_client_database(caller.client)),
                                      &arena, &names, &err));
    return names.count;
}

/* Starts a rewrite that takes `seconds`, and returns once it has made the table's successor. */
static void begin_slow_change(struct shell *shell, int seconds)
{
    assert_done(shell, "CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT)");
    assert_done(shell, "INSERT INTO t VALUES (1, 'a')");
    send_sql(shell,
             arena_printf(&arena, "ALTER TABLE t ADD slow TEXT DEFAULT pg_sleep(%d)::text || 'x'",
                          seconds));
    for (int tries = 0; count_tables() < 2; tries++) {
        assert_true(tries < 3000);
        clock_sleep(10 * MICROS_PER_MILLI);
    }
}

static void await_fence(struct shell *shell)
{
    assert_done(shell, "SET lock_timeout = 1");
    while (strcmp(ask(shell, "UPDATE t SET v = v RETURNING *"), SQLSTATE_LOCK_NOT_AVAILABLE) != 0)
        assert_string_equal(buffer_text(&answer), "1|a");
    assert_done(shell, "RESET lock_timeout");
}

static void a_change_is_in_force_everywhere_once_it_returns(void **state)
{
    (void)state;
    assert_answer(second, "SELECT * FROM t", SQLSTATE_UNDEFINED_TABLE);
    assert_done(first, "CREATE TABLE t (k INTEGER PRIMARY KEY)");
    assert_done(second, "INSERT INTO t VALUES (1)");
    assert_done(first, "ALTER TABLE t ADD COLUMN v TEXT DEFAULT 'new'");
    assert_answer(second, "SELECT * FROM t", "1|new");
    assert_done(first, "CREATE ROLE reader");
    assert_answer(second, "CREATE ROLE reader", SQLSTATE_DUPLICATE_OBJECT);
    assert_done(second, "ALTER SYSTEM SET cache_share = 37");
    assert_answer(first, "SHOW cache_share", "37");
    assert_done(second, "ALTER SYSTEM SET TimeZone = 'Asia/Tokyo'");
    assert_answer(third, "SHOW TimeZone", "Asia/Tokyo");
    assert_done(first, "TRUNCATE t");
    assert_answer(second, "SELECT count(*) FROM t", "0");
    assert_done(second, "DROP TABLE t");
    assert_answer(first, "SELECT * FROM t", SQLSTATE_UNDEFINED_TABLE);
    assert_int_equal(count_tables(), 0);
}

static void one_of_those_who_race_for_a_name_gets_it(void **state)
{
    (void)state;
    unsigned winners = 0;
    for (size_t i = 0; i < SHELLS; i++)
        send_sql(&shells[i], "CREATE TABLE t (k INTEGER PRIMARY KEY)");
    for (size_t i = 0; i < SHELLS; i++) {
        const char *result = receive(&shells[i]);
        winners += result[0] == '\0';
        assert_true(result[0] == '\0' || strcmp(result, SQLSTATE_DUPLICATE_TABLE) == 0);
    }
    assert_int_equal(winners, 1);
    assert_int_equal(count_tables(), 1);
}

static void sequences_and_hidden_keys_never_repeat(void **state)
{
    (void)state;
    assert_done(first, "CREATE TABLE t (n SERIAL)");
    for (int round = 0; round < 20; round++)
        for (size_t i = 0; i < SHELLS; i++)
            send_sql(&shells[i],
                     "INSERT INTO t SELECT nextval('t_n_seq') FROM generate_series(1, 50)");
    for (int round = 0; round < 20; round++)
        for (size_t i = 0; i < SHELLS; i++)
            assert_string_equal(receive(&shells[i]), "");
    assert_answer(first, "SELECT count(*), count(DISTINCT n) FROM t", "3000|3000");

    assert_answer(first, "SELECT setval('t_n_seq', 1000000)", "1000000");
    assert_answer(second, "SELECT max(nextval('t_n_seq')) FROM generate_series(1, 100)", "1000100");
    stop(second, 0);
    assert_answer(third, "SELECT nextval('t_n_seq')", "1000101");
    stop(third, SIGKILL);
    assert_answer(first, "SELECT nextval('t_n_seq') > 1000101", "t");
}

static void temporary_tables_belong_to_their_process(void **state)
{
    (void)state;
    assert_done(first, "CREATE TEMP TABLE t AS SELECT 1 AS n");
    assert_done(second, "CREATE TEMP TABLE t AS SELECT 2 AS n");
    assert_answer(third, "SELECT * FROM t", SQLSTATE_UNDEFINED_TABLE);
    assert_answer(second, "SELECT * FROM t", "2");
    stop(second, 0);
    assert_answer(first, "SELECT * FROM t", "1");
    assert_int_equal(count_tables(), 1);
}

/* The writer has planned its statement, and sleeps in it, when it is paused. */
static const char *write_across(const char *change, const char *value)
{
    send_sql(second, arena_printf(&arena,
                                  "SELECT 1;\n\\echo @ 00000\n"
                                  "UPSERT INTO t SELECT 1, pg_sleep(0.3)::text || '%s'",
                                  value));
    receive(second);
    clock_sleep(100 * MICROS_PER_MILLI);
    kill(second->id, SIGSTOP);
    assert_done(first, change);
    kill(second->id, SIGCONT);
    return receive(second);
}

static void a_paused_writer_cannot_write_by_the_old_schema(void **state)
{
    (void)state;
    assert_done(first, "CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT)");
    assert_string_equal(write_across("CREATE INDEX by_v ON t (v)", "a"), "");
    assert_answer(first, "SELECT /*+ INDEX(t by_v) */ k FROM t WHERE v = 'a'", "1");
    assert_string_equal(write_across("ALTER TABLE t ADD CHECK (v <> 'b')", "b"),
                        SQLSTATE_CHECK_VIOLATION);
    assert_string_equal(
        write_across("DROP TABLE t; CREATE TABLE t (k BIGINT PRIMARY KEY, w TEXT)", "c"), "");
    assert_answer(first, "SELECT k, w FROM t", "1|c");
}

/* Dates the only member's sign of life ahead, so that all who join later seem silent to it. */
static void advance_only_member(void)
{
    struct slice row = slice_of(arena_printf(&arena, "%s/", hbase_client_database(caller.client)));
    struct hbase_column members = {SLICE("m")};
    struct hbase_batch *batch;
    struct hbase_cell cell = {0};
    assert_ok(hbase_batch_create(&caller, &batch, &err));
    assert_ok(hbase_batch_get(batch, SLICE(LEDGER_TABLE), row,
                              &(struct hbase_selection){&members, 1}, &err));
    assert_ok(hbase_batch_run(batch, &err));
    struct slice cells = hbase_batch_outcome(batch, 0)->cells;
    cells.data = arena_copy(&arena, cells.data, cells.size);
    assert_true(hbase_cell_next(&cells, &cell) && cells.size == 0);
    cell.timestamp += 3600000;
    hbase_batch_clear(batch);
    assert_ok(hbase_batch_mutate(batch, SLICE(LEDGER_TABLE),
                                 &(struct hbase_mutation){row, &cell, 1}, &err));
    assert_ok(hbase_batch_run(batch, &err));
    hbase_batch_free(batch);
}

static void a_writer_that_was_given_up_for_dead_is_still_fenced(void **state)
{
    (void)state;
    assert_done(first, "CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT)");
    advance_only_member();
    assert_string_equal(write_across("ALTER TABLE t ADD CHECK (v <> 'b')", "b"),
                        SQLSTATE_CHECK_VIOLATION);
    assert_answer(second, "SELECT count(*) FROM t", "0");
}

static void an_idle_server_learns_of_a_changed_password(void **state)
{
    (void)state;
    char secret[BENNU_SECRET_SIZE];
    bennu_db *db;
    assert_done(first, "CREATE ROLE ann LOGIN PASSWORD 'old'");
    assert_int_equal(bennu_open(location, &db), BENNU_OK);
    assert_int_equal(bennu_role_secret(db, "ann", secret), BENNU_OK);
    assert_has(secret, "SCRAM-SHA-256");
    assert_done(first, "ALTER ROLE ann PASSWORD NULL");
    assert_int_equal(bennu_role_secret(db, "ann", secret), BENNU_OK);
    assert_string_equal(secret, "");
    assert_int_equal(bennu_close(db), BENNU_OK);
}

static void a_process_that_opens_during_a_change_waits_to_write(void **state)
{
    (void)state;
    begin_slow_change(first, 1);
    assert_done(second, "INSERT INTO t (k, v) VALUES (2, 'b')");
    assert_string_equal(receive(first), "");
    assert_answer(first, "SELECT * FROM t ORDER BY k", "1|a|x ; 2|b|x");
    assert_int_equal(count_tables(), 1);
}

static void a_change_whose_process_is_killed_is_undone(void **state)
{
    (void)state;
    assert_answer(second, "SELECT 1", "1");
    begin_slow_change(first, 60);
    await_fence(second);
    stop(first, SIGKILL);
    assert_answer(second, "SELECT * FROM t", "1|a");
    assert_done(second, "INSERT INTO t VALUES (2, 'b')");
    assert_answer(third, "SELECT * FROM t ORDER BY k", "1|a ; 2|b");
    assert_int_equal(count_tables(), 1);
}

static void a_change_whose_process_is_paused_fails_and_harms_nothing(void **state)
{
    (void)state;
    assert_answer(second, "SELECT 1", "1");
    begin_slow_change(first, 5);
    await_fence(second);
    kill(first->id, SIGSTOP);
    assert_done(second, "ALTER TABLE t ADD COLUMN other.n INTEGER");
    assert_done(second, "INSERT INTO t VALUES (2, 'b', 7)");
    kill(first->id, SIGCONT);
    assert_string_equal(receive(first), SQLSTATE_SERIALIZATION_FAILURE);
    assert_done(first, "INSERT INTO t VALUES (3, 'c', 8)");
    assert_answer(second, "SELECT * FROM t ORDER BY k", "1|a| ; 2|b|7 ; 3|c|8");
    assert_int_equal(count_tables(), 1);
}

static void a_failed_change_leaves_the_table_writable(void **state)
{
    (void)state;
    assert_done(first, "CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT)");
    assert_done(second, "INSERT INTO t VALUES (1, 'a')");
    assert_answer(first, "ALTER TABLE t DROP COLUMN v, ADD CHECK (k > 1)",
                  SQLSTATE_CHECK_VIOLATION);
    assert_answer(first, "CREATE INDEX ON t ((1 / (k - 1)))", SQLSTATE_DIVISION_BY_ZERO);
    assert_done(second, "UPDATE t SET v = v || 'b'");
    assert_answer(first, "SELECT * FROM t", "1|ab");
    assert_int_equal(count_tables(), 1);
}

static const char *attribute_of(const struct hbase_table_descriptor *table, const char *family,
                                const char *name)
{
    for (size_t i = 0; i < table->families.count; i++) {
        const hbase_attribute_list *list = &table->families.items[i].attributes;
        for (size_t k = 0; k < list->count; k++)
            if (slice_equal(table->families.items[i].name, slice_of(family)) &&
                strcmp(list->items[k].name, name) == 0)
                return arena_text(&arena, list->items[k].value);
    }
    return "";
}

static void a_table_is_one_of_hbase(void **state)
{
    (void)state;
    struct hbase_table_descriptor table;
    hbase_region_list regions = {0};
    struct slice name =
        slice_of(arena_printf(&arena, "%s_shop:orders", hbase_client_database(caller.client)));
    assert_done(first, "CREATE SCHEMA shop");
    assert_done(first, "CREATE TABLE shop.orders (k INTEGER PRIMARY KEY, ship.city TEXT) "
                       "ship.VERSIONS=3, ship.COMPRESSION='GZ' SPLIT ON (10, 20)");
    assert_ok(hbase_admin_describe_table(&caller, name, &arena, &table, &err));
    assert_string_equal(attribute_of(&table, "ship", "VERSIONS"), "3");
    assert_string_equal(attribute_of(&table, "ship", "COMPRESSION"), "GZ");
    assert_done(first, "INSERT INTO shop.orders SELECT generate_series(21, 30)");
    assert_done(first, "ALTER TABLE shop.orders SPLIT");
    assert_ok(hbase_client_regions(&caller, name, SLICE(""), SLICE(""), &arena, &regions, &err));
    assert_int_equal(regions.count, 4);
    assert_answer(first, "SELECT string_agg(start_key, ' ') FROM system.regions", "(10) (20) (26)");
}

static void keep_warning(void *context, const char *severity, const char *sqlstate,
                         const char *text)
{
    (void)severity;
    (void)sqlstate;
    buffer_append_text(context, text);
}

static void a_batch_says_which_writes_stay(void **state)
{
    (void)state;
    bennu_db *db;
    bennu_conn *conn;
    assert_int_equal(bennu_open(location, &db), BENNU_OK);
    assert_int_equal(bennu_connect(db, &conn), BENNU_OK);
    bennu_set_log(conn, keep_warning, &answer);
    bennu_batch_begin(conn);
    assert_int_equal(
        bennu_exec(conn,
                   "CREATE TABLE t (k INTEGER); INSERT INTO t VALUES (1); SELECT 1; SELECT 1 / 0"),
        BENNU_ERROR);
    assert_int_equal(bennu_batch_end(conn), BENNU_OK);
    assert_has(buffer_text(&answer), "the writes of 2 earlier statements in this batch stay");
    bennu_disconnect(conn);
    assert_int_equal(bennu_close(db), BENNU_OK);
    assert_answer(first, "SELECT * FROM t", "1");
}

static void a_dump_moves_a_database_either_way(void **state)
{
    (void)state;
    write_text("make.sql",
               "CREATE SCHEMA \"Shop 2\"; CREATE TABLE \"Shop 2\".\"é\" (id SERIAL PRIMARY KEY, "
               "\"a:b\".v TEXT CHECK (v <> '')) SALT_BUCKETS=2; CREATE TABLE log (line TEXT);"
               "INSERT INTO \"Shop 2\".\"é\" (v) VALUES ('x'), (E'y\\n'), (NULL);"
               "UPSERT INTO \"Shop 2\".\"é\" (id, extra INTEGER) VALUES (1, 5);"
               "INSERT INTO log VALUES ('b'), ('a'), ('b'); CREATE INDEX ON log (line);"
               "CREATE VIEW lines AS SELECT * FROM log; COMMENT ON TABLE log IS 'kept'");
    assert_has(run("bennu dump \"$CLUSTER\"").err, "there is no database");
    output_of("bennu db -f make.sql && bennu dump db | bennu \"$CLUSTER\"");
    assert_has(output_of("bennu check \"$CLUSTER\""), "public.log: ok");
    output_of("bennu dump \"$CLUSTER\" | bennu back");
    assert_string_equal(output_of("bennu dump back"), output_of("bennu dump db"));
}

static void an_import_keeps_good_rows_and_takes_back_its_table(void **state)
{
    (void)state;
    write_text("rows.csv", "k,v\n1,a\n2,b\n1,c\n3,d\n");
    assert_has(run("bennu import \"$CLUSTER\" t rows.csv --key k").err, "dropped again");
    assert_int_equal(count_tables(), 0);
    assert_has(output_of("bennu import \"$CLUSTER\" t rows.csv --key k --rejects bad.csv"),
               "1 rejected");
    assert_answer(first, "SELECT * FROM t ORDER BY k", "1|a ; 2|b ; 3|d");
    output_of("bennu import \"$CLUSTER\" t rows.csv --upsert");
    assert_answer(first, "SELECT * FROM t ORDER BY k", "1|c ; 2|b ; 3|d");
}

#define SHARING_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        SHARING_TEST(a_change_is_in_force_everywhere_once_it_returns),
        SHARING_TEST(one_of_those_who_race_for_a_name_gets_it),
        SHARING_TEST(sequences_and_hidden_keys_never_repeat),
        SHARING_TEST(temporary_tables_belong_to_their_process),
        SHARING_TEST(a_paused_writer_cannot_write_by_the_old_schema),
        SHARING_TEST(a_writer_that_was_given_up_for_dead_is_still_fenced),
        SHARING_TEST(an_idle_server_learns_of_a_changed_password),
        SHARING_TEST(a_process_that_opens_during_a_change_waits_to_write),
        SHARING_TEST(a_change_whose_process_is_killed_is_undone),
        SHARING_TEST(a_change_whose_process_is_paused_fails_and_harms_nothing),
        SHARING_TEST(a_failed_change_leaves_the_table_writable),
        SHARING_TEST(a_table_is_one_of_hbase),
        SHARING_TEST(a_batch_says_which_writes_stay),
        SHARING_TEST(a_dump_moves_a_database_either_way),
        SHARING_TEST(an_import_keeps_good_rows_and_takes_back_its_table),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
