/*
 * Splits, merges and moves regions and kills region servers, while threads write, scan and
 * aggregate. No statement may fail, no acknowledged write be lost or applied twice, and no answer
 * differ from the embedded engine's. BENNU_SOAK multiplies the rounds.
 *
 * The cluster must be the local one, in BENNU_HBASE_HOME.
 */
#include <stdio.h>

#include "api/bennu.h"
#include "base/hash.h"
#include "base/pool.h"
#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/scan.h"
#include "tests/hbase/database.h"
#include "tests/soak.h"
#include "tests/test.h"

#define WRITERS 2
#define READERS 2
#define BATCH 40
#define COUNTERS 4

static const char facts[] =
    "CREATE TABLE facts (k INT PRIMARY KEY, g INT, v BIGINT, note TEXT) SPLIT ON (20000);"
    "INSERT INTO facts SELECT k, k % 97, k::bigint * 7919 % 10007, repeat(md5(k::text), 3) "
    "FROM generate_series(1, 40000) AS k;"
    "CREATE INDEX ON facts (v) INCLUDE (g)";

static const char *const queries[] = {
    "SELECT count(*), sum(v), min(note) FROM facts",
    "SELECT k, note FROM facts ORDER BY k",
    "SELECT g, count(*), sum(v) FROM facts WHERE note LIKE '%a%' GROUP BY g ORDER BY g",
    "SELECT k, v FROM facts WHERE k > 12345 ORDER BY k DESC",
    "SELECT k, v FROM facts ORDER BY v DESC, note LIMIT 20",
    "SELECT k, count(*) FROM facts GROUP BY k, note ORDER BY k",
    "SELECT v, g, k FROM facts WHERE v BETWEEN 100 AND 3000 ORDER BY v, k",
    "SELECT k, note FROM facts WHERE v IN (5, 5000, 9999) ORDER BY k",
};

struct worker {
    pthread_t thread;
    int number;
    bennu_conn *conn;
    atomic_long steps;
    char failure[1024];
};

static struct error err;
static char location[TEST_LOCATION_SIZE];
static uint64_t answers[COUNT_OF(queries)];
static struct worker workers[WRITERS + READERS];
static atomic_bool stopping, failed;

static PRINTF_LIKE(2, 3) bool fail_in(struct worker *worker, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (worker->failure[0] == '\0')
        vsnprintf(worker->failure, sizeof worker->failure, format, arguments);
    va_end(arguments);
    failed = true;
    return false;
}

/* Digests the rows in their order. Of one row with one integer, `*first` is that. */
static bool run(struct worker *worker, const char *sql, uint64_t *digest, int64_t *first)
{
    bennu_stmt *statement = NULL;
    int result = bennu_prepare(worker->conn, sql, &statement);
    *digest = 0;
    while (result != BENNU_ERROR && (result = bennu_step(statement)) == BENNU_ROW) {
        if (first != NULL)
            *first = bennu_column_int64(statement, 0);
        for (int i = 0; i < bennu_column_count(statement); i++)
            for (const char *at = bennu_column_text(statement, i, NULL); at != NULL && *at; at++)
                *digest = *digest * 1000003 + (uint8_t)*at + (uint64_t)i;
    }
    bool done =
        result == BENNU_DONE ||
        fail_in(worker, "%s: %s %s", sql, bennu_sqlstate(worker->conn), bennu_errmsg(worker->conn));
    bennu_finalize(statement);
    return done;
}

/* The statement must give `expected`, or if it gives no rows, change that many. */
static PRINTF_LIKE(3, 4) bool expect(struct worker *worker, int64_t expected, const char *format,
                                     ...)
{
    char sql[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    uint64_t digest;
    int64_t got = -1;
    if (!run(worker, sql, &digest, &got))
        return false;
    got = got >= 0 ? got : bennu_changes(worker->conn);
    return got == expected || fail_in(worker, "%s: %ld, not %ld", sql, (long)got, (long)expected);
}

/* Leaves BATCH - 1 rows, whose indexed values have all changed once, and counts one step. */
static bool write_step(struct worker *worker, long step)
{
    int id = worker->number;
    long first = step * BATCH, last = first + BATCH - 1;
    return expect(worker, BATCH,
                  "%s INTO events SELECT %d, n, -n, 'new' FROM generate_series(%ld, %ld) AS n",
                  step % 2 == 0 ? "INSERT" : "UPSERT", id, first, last) &&
           expect(worker, BATCH,
                  "UPDATE events SET v = 1 - v, tag = 't' || n %% 50 "
                  "WHERE writer = %d AND n BETWEEN %ld AND %ld",
                  id, first, last) &&
           expect(worker, 1, "DELETE FROM events WHERE writer = %d AND n = %ld", id, first) &&
           expect(worker, BATCH - 1,
                  "SELECT /*+ INDEX(events events_v) */ count(*) FROM events "
                  "WHERE v BETWEEN %ld AND %ld AND writer = %d",
                  first + 1, last + 1, id) &&
           expect(worker, BATCH,
                  "UPSERT INTO plain SELECT n * %d + %d, n FROM generate_series(%ld, %ld) AS n",
                  WRITERS, id, first, last) &&
           expect(worker, 1, "UPDATE counters SET n = n + 1 WHERE k = %ld", step % COUNTERS);
}

static bool read_step(struct worker *worker, long step)
{
    size_t query = (size_t)(step + 3 * worker->number) % COUNT_OF(queries);
    uint64_t digest;
    return run(worker, queries[query], &digest, NULL) &&
           (digest == answers[query] || fail_in(worker, "%s: another answer", queries[query]));
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    while (!stopping && (worker->number < WRITERS ? write_step : read_step)(worker, worker->steps))
        worker->steps++;
    return NULL;
}

static void await_progress(void)
{
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        for (long seen = workers[i].steps; !failed && workers[i].steps < seen + 2;)
            clock_sleep(10 * MICROS_PER_MILLI);
}

/* Any row of the table's first thousands; empty if it has none. */
static struct slice pick_row(const struct hbase_caller *caller, struct slice table,
                             uint64_t *random, struct arena *arena)
{
    struct hbase_scanner *scanner;
    struct hbase_page page;
    struct hbase_cell cell = {0};
    struct hbase_scan scan = {table, .reverse = random_below(random, 2),
                              .limit = 2 + random_below(random, 15000)};
    assert_ok(hbase_scanner_create(caller, &scanner, &err));
    assert_ok(hbase_scanner_begin(scanner, &scan, &err));
    struct slice row = SLICE("");
    do {
        assert_ok(hbase_scanner_fetch(scanner, &page, &err));
        for (uint64_t skip = random_below(random, page.row_count + 1) + 1;
             skip > 0 && hbase_cell_next(&page.cells, &cell); skip--)
            row = cell.row;
        row.data = arena_text(arena, row);
    } while (page.row_count > 0);
    hbase_scanner_destroy(scanner);
    return row;
}

/* Works on HBase's tables behind the database's back, as a balancer or an operator would. */
static void rearrange(const struct hbase_caller *caller, uint64_t *random, bool merging)
{
    struct arena arena = {0};
    hbase_name_list tables;
    assert_ok(hbase_admin_list_tables(caller, slice_of(hbase_client_database(caller->client)),
                                      &arena, &tables, &err));
    assert_int_equal(tables.count, 7);
    for (size_t i = 0; i < tables.count && !failed; i++) {
        struct slice table = tables.items[i], row = pick_row(caller, table, random, &arena);
        hbase_region_list regions;
        assert_ok(
            hbase_client_regions(caller, table, SLICE(""), SLICE(""), &arena, &regions, &err));
        if (merging && regions.count > 2)
            assert_ok(hbase_admin_merge(caller, table, SLICE(""), &err));
        else if (!merging)
            assert_ok(hbase_admin_split(caller, table, row, &err));
        assert_ok(hbase_admin_move(caller, table, row, &err));
    }
    arena_free(&arena);
}

static void command_server(const char *command, int server)
{
    char line[sizeof CLUSTER_SCRIPT + 32];
    snprintf(line, sizeof line, "'%s' %s %d", CLUSTER_SCRIPT, command, server);
    assert_int_equal(system(line), 0);
}

/* Both die in turn, so one of them takes hbase:meta with it. */
static void cause_faults(void)
{
    struct hbase_caller caller = {0};
    assert_ok(hbase_client_open(location, &caller.client, &err));
    uint64_t random = test_seed();
    for (uint64_t round = 0; round < test_rounds(2) && !failed; round++) {
        await_progress();
        rearrange(&caller, &random, round % 2 == 1);
        await_progress();
        command_server("kill", 1 + (int)(round % 2));
        /* Without a successor, the master learns of the death only when ZooKeeper does. */
        if (round % 3 == 2)
            await_progress();
        command_server("revive", 1 + (int)(round % 2));
    }
    await_progress();
    hbase_client_close(caller.client);
}

static bool check_writes(struct worker *checker)
{
    long steps = 0;
    for (int id = 0; id < WRITERS; id++) {
        long rows = workers[id].steps * (BATCH - 1);
        steps += workers[id].steps;
        const char *ways[] = {"NO_INDEX", "INDEX(events events_v)", "INDEX(events events_tag)"};
        for (size_t i = 0; i < COUNT_OF(ways); i++)
            if (!expect(checker, rows,
                        "SELECT /*+ %s */ count(*) FROM events WHERE writer = %d AND v > 0 AND "
                        "tag > 't' AND v = n + 1 AND tag = 't' || n %% 50 AND n %% %d > 0",
                        ways[i], id, BATCH))
                return false;
    }
    uint64_t digest;
    return expect(checker, steps * (BATCH - 1), "SELECT count(*) FROM events") &&
           expect(checker, steps * BATCH, "SELECT count(*) FROM plain WHERE n = k / %d", WRITERS) &&
           expect(checker, steps, "SELECT sum(n)::bigint FROM counters") &&
           run(checker, "CHECK TABLE events", &digest, NULL) &&
           run(checker, "CHECK TABLE facts", &digest, NULL);
}

static void execute(bennu_conn *conn, const char *sql)
{
    if (bennu_exec(conn, sql) != BENNU_OK)
        test_fail("%s: %s", sql, bennu_errmsg(conn));
}

static void learn_answers(void)
{
    bennu_db *db;
    struct worker oracle = {0};
    assert_int_equal(bennu_open_with(NULL, &(bennu_options){.temporary = 1}, &db), BENNU_OK);
    assert_int_equal(bennu_connect(db, &oracle.conn), BENNU_OK);
    execute(oracle.conn, facts);
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        assert_true(run(&oracle, queries[i], &answers[i], NULL));
    bennu_disconnect(oracle.conn);
    bennu_close(db);
}

TEST(faults_lose_no_row_and_change_no_answer)
{
    learn_answers();
    /* Two handles, which share nothing, as two processes would. */
    bennu_db *dbs[2];
    for (size_t i = 0; i < COUNT_OF(dbs); i++)
        assert_int_equal(bennu_open(location, &dbs[i]), BENNU_OK);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        assert_int_equal(bennu_connect(dbs[i % 2], &workers[i].conn), BENNU_OK);
    execute(workers[0].conn, facts);
    execute(
        workers[0].conn,
        "CREATE TABLE events (writer INT, n BIGINT, v BIGINT, tag TEXT, PRIMARY KEY (writer, n));"
        "CREATE INDEX events_v ON events (v) INCLUDE (tag);"
        "CREATE INDEX events_tag ON events (tag);"
        "CREATE TABLE plain (k BIGINT PRIMARY KEY, n BIGINT);"
        "CREATE TABLE counters (k INT PRIMARY KEY, n BIGINT)");
    assert_true(expect(&workers[0], COUNTERS,
                       "INSERT INTO counters SELECT k - 1, 0 FROM generate_series(1, %d) AS k",
                       COUNTERS));
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        workers[i].number = (int)i;
        assert_ok(thread_start(&workers[i].thread, work, &workers[i], &err));
    }
    cause_faults();
    stopping = true;
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        pthread_join(workers[i].thread, NULL);
    if (!failed)
        check_writes(&workers[0]);
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        print_message("%ld steps %s\n", (long)workers[i].steps, workers[i].failure);
        bennu_disconnect(workers[i].conn);
    }
    for (size_t i = 0; i < COUNT_OF(dbs); i++)
        bennu_close(dbs[i]);
    assert_false(failed);
}

int main(void)
{
    if (getenv("BENNU_HBASE_HOME") == NULL) {
        fputs("BENNU_HBASE_HOME must name the cluster whose servers may be killed\n", stderr);
        return EXIT_FAILURE;
    }
    test_database_name(location);
    const struct CMUnitTest tests[] = {cmocka_unit_test(faults_lose_no_row_and_change_no_answer)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    test_database_remove(location);
    return failures;
}
