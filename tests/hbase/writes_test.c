/*
 * Writes and indexes on the cluster that BENNU_HBASE names, through the coprocessor and without it.
 * A writer is paused, killed or robbed of a reply at each of its calls in turn.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "kv/hbase/catalog/ledger.h"
#include "tests/hbase/database.h"
#include "tests/hbase/peer.h"
#include "tests/soak.h"
#include "tests/test.h"

#define PROCESSES 3
#define DIED 77
/* By a clock that is so far behind, a writer's marks are old enough for readers to fence. */
#define LAG_SECONDS (-30)

#define assert_answer(peer, expected, ...) \
    assert_string_equal(peer_try(peer, __VA_ARGS__), expected)

static char location[TEST_LOCATION_SIZE];
static bool observed;
static struct peer writer, rival;
static int row;               /* Each trial takes a new one. */
static atomic_bool *stopping; /* Shared with forked processes. */

/* ---- Interference ---- */

/* `act` runs once: before the thread's call number `calls`, or in place of that call's reply. */
static _Thread_local struct interference {
    void (*act)(void);
    unsigned calls;
    bool loses_reply;
    bool due;
} interference;
static _Thread_local time_t clock_offset;
static _Thread_local unsigned calls_made;

static void interfere(void)
{
    void (*act)(void) = interference.act;
    time_t offset = clock_offset;
    interference = (struct interference){0};
    clock_offset = 0;
    act();
    clock_offset = offset;
}

ssize_t send(int socket, const void *bytes, size_t size, int flags) /* NOLINT(readability-*) */
{
    /* Calls about the catalog come and go with its lease, and would shift the others' numbers. */
    bool counts = memmem(bytes, size, LEDGER_TABLE, strlen(LEDGER_TABLE)) == NULL;
    calls_made += counts;
    if (counts && interference.act != NULL && interference.calls-- == 0) {
        interference.due = true;
        if (!interference.loses_reply)
            interfere();
    }
    return sendto(socket, bytes, size, flags, NULL, 0);
}

ssize_t recv(int socket, void *bytes, size_t size, int flags) /* NOLINT(readability-*) */
{
    ssize_t count = recvfrom(socket, bytes, size, flags, NULL, NULL);
    if (count <= 0 || !interference.due)
        return count;
    interfere();
    errno = ECONNRESET;
    return -1;
}

int clock_gettime(clockid_t clock, struct timespec *time) /* NOLINT(readability-*) */
{
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    time->tv_sec += clock == CLOCK_REALTIME ? clock_offset : 0;
    return result;
}

/* Whether the interference happened. If not, the statement had no such call. */
static bool disarm(void)
{
    bool happened = interference.act == NULL;
    interference = (struct interference){0};
    clock_offset = 0;
    return happened;
}

/* ---- The table ---- */

static int set_up(void **state)
{
    (void)state;
    test_database_name(location);
    peer_open(&writer, location, observed);
    peer_open(&rival, location, observed);
    peer_run(&writer, "CREATE TABLE t (k int PRIMARY KEY, g int, v text, f.n int) SALT_BUCKETS=2");
    peer_run(&writer, "CREATE INDEX covering ON t (g, v) INCLUDE (n)");
    peer_run(&writer, "CREATE INDEX partial ON t (g, upper(v) DESC) WHERE n %% 2 = 0");
    peer_run(&writer, "CREATE TABLE plain (k int PRIMARY KEY, n int CHECK (n >= 0), v text)");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    peer_close(&writer);
    peer_close(&rival);
    test_database_remove(location);
    return 0;
}

static void assert_same_by_index(const char *index, const char *columns, const char *condition)
{
    static const char query[] = "SELECT /*+ %s%s%s */ %s FROM t WHERE g = %d AND %s ORDER BY k";
    char *expected = strdup(peer_run(&rival, query, "NO_INDEX", "", "", columns, row, condition));
    assert_answer(&rival, expected, query, "INDEX(t ", index, ")", columns, row, condition);
    free(expected);
}

/* Of the rows whose `g` is `row`. */
static void assert_indexes_agree(void)
{
    assert_same_by_index("covering", "k, v, n", "k = g");
    assert_same_by_index("partial", "k, upper(v), n", "n % 2 = 0");
}

static void start_trial(void)
{
    row++;
    peer_run(&rival, "INSERT INTO t VALUES (%d, %d, 'old', 0)", row, row);
}

/* Each '#' stands for the row's number. */
static const char *run_on_row(struct peer *peer, const char *statement)
{
    char sql[256];
    char *end = sql;
    for (; *statement != '\0'; statement++)
        end += *statement == '#' ? sprintf(end, "%d", row) : sprintf(end, "%c", *statement);
    return peer_run(peer, "%s", sql);
}

/* ---- Writers who pause or die ---- */

static const struct trial {
    const char *own;
    const char *rival;
    const char *outcomes[2]; /* Of the two orders, as "v,n". */
} trials[] = {
    {"UPDATE t SET v = 'a', n = n + 1 WHERE k = #", NULL, {"a,1"}},
    {"DELETE FROM t WHERE k = #", NULL, {""}},
    {"UPDATE t SET n = n + 2 WHERE k = #", "UPDATE t SET n = n + 10 WHERE k = #", {"old,12"}},
    {"UPSERT INTO t VALUES (#, #, 'a', 2)",
     "UPDATE t SET v = v || 'b' WHERE k = #",
     {"a,2", "ab,2"}},
    {"UPSERT INTO t VALUES (#, #, 'a', 2)", "DELETE FROM t WHERE k = #", {"a,2", ""}},
    {"DELETE FROM t WHERE k = #", "UPSERT INTO t VALUES (#, #, 'old', 0)", {"old,0", ""}},
    {"UPDATE t SET v = 'a' WHERE k = #",
     "UPSERT INTO t (k, v) VALUES (#, 'old')",
     {"a,0", "old,0"}},
};
static const struct trial *trial;

static void act_as_rival(void)
{
    if (trial->rival != NULL)
        run_on_row(&rival, trial->rival);
    assert_indexes_agree();
}

static void assert_outcome(void)
{
    assert_indexes_agree();
    const char *outcome = run_on_row(&rival, "SELECT v, n FROM t WHERE k = #");
    if (trial->outcomes[1] == NULL || strcmp(outcome, trial->outcomes[1]) != 0)
        assert_string_equal(outcome, trial->outcomes[0]);
}

static void interfere_at_each_call(bool loses_reply, time_t lag)
{
    for (trial = trials; trial < trials + COUNT_OF(trials); trial++) {
        unsigned call = 0;
        for (;; call++) {
            start_trial();
            interference = (struct interference){act_as_rival, call, loses_reply};
            clock_offset = lag;
            run_on_row(&writer, trial->own);
            if (!disarm())
                break;
            assert_outcome();
        }
        assert_true(call >= 3);
    }
    assert_answer(&rival, "ok", "CHECK TABLE t");
}

TEST(a_paused_writer_is_fenced_or_overtaken_and_tries_again)
{
    /* A session's clock never goes back, so the one that lags is new. */
    peer_close(&writer);
    peer_open(&writer, location, observed);
    interfere_at_each_call(false, LAG_SECONDS);
}

TEST(a_write_whose_reply_is_lost_happens_once)
{
    interfere_at_each_call(true, 0);
}

static void die(void)
{
    _exit(DIED);
}

static const char *const last_words[] = {
    "UPDATE t SET v = 'a', n = 2 WHERE k = #",
    "DELETE FROM t WHERE k = #",
    "INSERT INTO t VALUES (-#, #, 'new', 0)",
};

static void write_until_death(struct peer *peer, int number)
{
    clock_offset = LAG_SECONDS;
    /* This finds the regions, and leaves only the calls that write. */
    run_on_row(peer, "UPDATE t SET n = n + 2 WHERE k = #");
    interference = (struct interference){die, (unsigned)number / COUNT_OF(last_words)};
    run_on_row(peer, last_words[(unsigned)number % COUNT_OF(last_words)]);
    disarm();
}

static unsigned count_calls(const char *statement)
{
    unsigned fewest = UINT32_MAX; /* The first may also look for regions, or sample keys. */
    for (int i = 0; i < 3; i++) {
        unsigned before = calls_made;
        run_on_row(&rival, statement);
        fewest = MIN(fewest, calls_made - before);
    }
    return fewest;
}

TEST(readers_repair_what_a_dead_writer_leaves)
{
    static const char covered[] = "SELECT /*+ INDEX(t covering) */ v, n FROM t WHERE g = # LIMIT 9";
    start_trial();
    unsigned calls_when_whole = count_calls(covered);
    for (unsigned words = 0; words < COUNT_OF(last_words); words++) {
        int status = DIED;
        for (unsigned call = 0; status == DIED; call++) {
            start_trial();
            int number = (int)(call * COUNT_OF(last_words) + words);
            status = peer_join(peer_fork(location, observed, write_until_death, number), true);
            assert_same_by_index("covering", "k, v, n", "true");
            assert_indexes_agree();
            assert_int_equal(count_calls(covered), calls_when_whole);
        }
        assert_int_equal(status, 0);
    }
    assert_answer(&rival, "ok", "CHECK TABLE t");
}

static void overtake_and_compact(void)
{
    if (strcmp(run_on_row(&rival, "UPDATE t SET v = 'b' WHERE k = # AND v = 'a'"), "UPDATE 1") == 0)
        peer_run(&rival, "COMPACT TABLE t");
}

TEST(a_late_verification_does_not_revive_an_entry)
{
    start_trial();
    unsigned calls = count_calls("UPDATE t SET n = n + 2 WHERE k = #");
    interference = (struct interference){overtake_and_compact, calls - 1};
    run_on_row(&writer, "UPDATE t SET v = 'a' WHERE k = #");
    assert_true(disarm());
    assert_indexes_agree();
}

/* ---- Lost replies ---- */

static void overwrite_blindly(void)
{
    if (strcmp(peer_run(&rival, "SELECT n FROM plain WHERE k = 1"), "1") == 0)
        peer_run(&rival, "UPSERT INTO plain SELECT i, 5, '' FROM generate_series(0, 99) i");
}

TEST(a_write_whose_fate_cannot_be_told_says_so)
{
    const char *answer;
    unsigned call = 0;
    do {
        peer_run(&rival, "UPSERT INTO plain VALUES (1, 0, '')");
        interference = (struct interference){overwrite_blindly, call++, true};
        answer = peer_try(&writer, "UPDATE plain SET n = n + 1 WHERE k = 1");
    } while (disarm() && strcmp(answer, "UPDATE 1") == 0);
    assert_string_equal(answer, "ERROR 40003 could not tell whether a row of table \"plain\" was "
                                "written; some rows may have been written");
    peer_run(&rival, "DELETE FROM plain");
}

/* ---- Races between processes ---- */

static void count(struct peer *peer, int number)
{
    clock_offset = number - 1;
    for (uint64_t i = 0; i < test_rounds(25); i++) {
        run_on_row(peer, "UPSERT INTO t VALUES (#, #, 'c', 1) ON DUPLICATE KEY UPDATE n = n + 1");
        run_on_row(peer, "UPDATE t SET n = n + 1, v = n % 3 WHERE k = #");
        run_on_row(peer, "INSERT INTO t VALUES (#, #, 'c', 1), (-#, #, 'd', 1) "
                         "ON CONFLICT (k) DO UPDATE SET n = t.n + 1");
        peer_run(peer, "UPSERT INTO plain (k, %s) VALUES (%d, '%d')", number == 0 ? "v" : "n",
                 (int)i, 7);
    }
}

TEST(counters_and_partial_upserts_lose_nothing_between_processes)
{
    pid_t processes[PROCESSES];
    char expected[64];
    int rounds = (int)test_rounds(25);
    row++;
    for (int i = 0; i < PROCESSES; i++)
        processes[i] = peer_fork(location, observed, count, i);
    for (int i = 0; i < PROCESSES; i++)
        assert_int_equal(peer_join(processes[i], true), 0);
    sprintf(expected, "%d;%d", PROCESSES * rounds, 3 * PROCESSES * rounds);
    assert_string_equal(run_on_row(&rival, "SELECT n FROM t WHERE k IN (-#, #) ORDER BY k"),
                        expected);
    assert_indexes_agree();
    assert_answer(&rival, "ok", "CHECK TABLE t");
    sprintf(expected, "DELETE %d", rounds);
    assert_answer(&rival, expected, "DELETE FROM plain WHERE n = 7 AND v = '7'");
}

/* Moves the entries of five rows back and forth, all within `g = 1`. */
static void shuffle(struct peer *peer, int number)
{
    for (uint64_t i = 0; i < test_rounds(20); i++)
        if (strcmp(peer_run(peer,
                            "UPDATE /*+ INDEX(m moving) */ m SET n = n + 1, place = (n * 37 + k + "
                            "%d) %% 101 WHERE g = 1",
                            number),
                   "UPDATE 5") != 0)
            _exit(1);
}

static void assert_each_row_once(const char *columns)
{
    static const char *const conditions[] = {"g = 1", "g = 1 AND place >= 0", "g IN (1, 3)"};
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        assert_answer(&rival, "5,15", "SELECT /*+ INDEX(m moving) */ %s FROM m WHERE %s", columns,
                      conditions[i]);
}

TEST(a_row_whose_entry_moves_within_a_short_range_is_found_once)
{
    pid_t processes[PROCESSES];
    int status;
    peer_run(&rival, "CREATE TABLE m (k int PRIMARY KEY, g int, place int, n int)");
    peer_run(&rival, "CREATE INDEX moving ON m (g, place)");
    peer_run(&rival, "INSERT INTO m SELECT i, (i + 4) / 5, 0, 0 FROM generate_series(0, 10) i");
    for (int i = 0; i < PROCESSES; i++)
        processes[i] = peer_fork(location, observed, shuffle, i);
    for (int turn = 0; (status = peer_join(processes[0], false)) < 0; turn++) {
        peer_run(&rival, "SET pushdown = %s", turn % 2 == 0 ? "on" : "off");
        assert_each_row_once("count(*), sum(k)");
        assert_each_row_once("count(n), sum(k)");
        assert_answer(&rival, "5,15",
                      "SELECT count(*), sum(k) FROM (SELECT /*+ INDEX(m moving) */ k FROM m "
                      "WHERE g = 1 ORDER BY place DESC LIMIT 50) last");
        assert_answer(&rival, "5,t",
                      "SELECT count(n), array_agg(place) = array_agg(place ORDER BY place) FROM "
                      "(SELECT /*+ INDEX(m moving) */ n, place FROM m WHERE g = 1 ORDER BY place "
                      "LIMIT 50) first");
    }
    assert_int_equal(status, 0);
    for (int i = 1; i < PROCESSES; i++)
        assert_int_equal(peer_join(processes[i], true), 0);
    peer_run(&rival, "RESET pushdown");
    assert_answer(&rival, "5", "SELECT count(*) FROM m WHERE n = %d",
                  PROCESSES * (int)test_rounds(20));
    assert_answer(&rival, "ok", "CHECK TABLE m");
}

/* Keeps `twice` equal to 2 * n in rows 1 to 100, and comes and goes in others. */
static void churn(struct peer *peer, int number)
{
    uint64_t random = test_seed() * PROCESSES + (uint64_t)number;
    int added = 0;
    while (!*stopping) {
        int k = 1 + (int)random_below(&random, 90);
        peer_run(peer, "UPDATE b SET n = n + 1, twice = twice + 2 WHERE k BETWEEN %d AND %d + 9", k,
                 k);
        added += 10;
        peer_run(peer,
                 "UPSERT INTO b (k, n, twice) SELECT 200 + i, %d, %d FROM generate_series(1, 70) i",
                 k, 2 * k);
        peer_run(peer, "DELETE FROM b WHERE k BETWEEN 200 + %d AND 220 + %d", k, k);
    }
    peer_run(peer, "INSERT INTO plain VALUES (%d, %d)", number, added);
}

TEST(indexes_are_built_and_checked_beside_writers_in_other_processes)
{
    pid_t processes[PROCESSES - 1];
    peer_run(&writer, "CREATE TABLE b (k int PRIMARY KEY, n int, twice int) SALT_BUCKETS=2");
    peer_run(&writer, "INSERT INTO b SELECT i, 0, 0 FROM generate_series(1, 100) i");
    *stopping = false;
    for (int i = 0; i < PROCESSES - 1; i++)
        processes[i] = peer_fork(location, observed, churn, i);
    peer_run(&writer, "CREATE INDEX locked ON b (n) INCLUDE (twice)");
    peer_run(&writer, "CREATE INDEX CONCURRENTLY beside ON b (twice DESC) WHERE n > 1");
    peer_run(&writer, "CREATE INDEX later ON b ((n + twice)) ASYNC");
    do {
        assert_answer(&rival, "0",
                      "SELECT /*+ INDEX(b locked) */ count(*) FROM b WHERE twice <> 2 * n");
        assert_answer(&rival, "ok", "CHECK TABLE b");
    } while (strcmp(peer_run(&rival, "SELECT count(*) FROM system.indexes WHERE state <> 'active'"),
                    "0") != 0);
    *stopping = true;
    for (int i = 0; i < PROCESSES - 1; i++)
        assert_int_equal(peer_join(processes[i], true), 0);
    assert_answer(&rival, "ok", "CHECK TABLE b");
    assert_answer(&rival, "t", "SELECT sum(n) = (SELECT sum(n) FROM plain) FROM b WHERE k <= 100");
    peer_run(&rival, "DELETE FROM plain");
}

static const char *change;

static void change_schema(void)
{
    peer_run(&rival, "%s", change);
}

TEST(a_paused_statement_goes_on_by_the_new_schema)
{
    static const char *const changes[] = {
        "CREATE INDEX third ON s (n DESC)", "DROP INDEX first", "REINDEX INDEX second",
        "ALTER TABLE s ADD extra int DEFAULT 1", "ALTER TABLE s ALTER n TYPE bigint"};
    peer_run(&writer, "CREATE TABLE s (k int PRIMARY KEY, n int)");
    peer_run(&writer, "INSERT INTO s VALUES (1, 0), (2, 0)");
    peer_run(&writer, "CREATE INDEX first ON s (n)");
    peer_run(&writer, "CREATE INDEX second ON s ((-n))");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        peer_run(&writer, "UPDATE s SET n = n + 1");
        change = changes[i];
        /* After the scan and the fetch. */
        interference = (struct interference){change_schema, 2};
        assert_answer(&writer, "UPDATE 2", "UPDATE s SET n = n + 1");
        assert_true(disarm());
        assert_answer(&rival, "ok", "CHECK TABLE s");
    }
    assert_answer(&rival, "1,10,1;2,10,1", "SELECT * FROM s ORDER BY k");
}

/* ---- Statements ---- */

TEST(a_single_upsert_is_one_call)
{
    assert_int_equal(count_calls("UPSERT INTO plain VALUES (1, 1, 'a')"), 1);
    assert_int_equal(count_calls("UPSERT INTO plain (k, n) VALUES (1, 2)"), observed ? 1 : 2);
    peer_run(&rival, "DELETE FROM plain");
}

TEST(a_failed_statement_says_whether_it_has_written)
{
    static const char insert[] =
        "INSERT INTO plain SELECT i, %d - i FROM generate_series(1, 9000) i";
    static const char refusal[] =
        "ERROR 23514 new row for relation \"plain\" violates check constraint \"plain_n_check\"";
    assert_answer(&writer, refusal, insert, 8000);
    assert_answer(&writer, "0", "SELECT count(*) FROM plain");
    const char *answer = peer_try(&writer, insert, 8999);
    assert_memory_equal(answer, refusal, strlen(refusal));
    assert_string_equal(answer + strlen(refusal), "; some rows may have been written");
    assert_answer(&writer, "8192", "SELECT count(*) FROM plain");
}

TEST(a_statement_of_several_batches_does_not_see_its_own_writes)
{
    peer_run(&writer, "UPSERT INTO plain SELECT i, 1, NULL FROM generate_series(1, 8200) i");
    assert_answer(&writer, "UPDATE 8200",
                  "UPDATE plain SET n = CASE WHEN k < 8200 THEN n + 1 "
                  "ELSE (SELECT sum(n) FROM plain) END FROM (VALUES (1), (2)) twice (i)");
    assert_answer(&writer, "2,8199;8200,1", "SELECT n, count(*) FROM plain GROUP BY n ORDER BY n");
    peer_run(&writer, "TRUNCATE plain");
}

TEST(rows_that_collide_in_a_rewrite_are_found_in_any_batch)
{
    peer_run(
        &writer,
        "INSERT INTO plain SELECT i, i FROM generate_series(1, 100) i UNION ALL VALUES (9999, 1)");
    peer_run(&writer, "INSERT INTO plain SELECT i, i FROM generate_series(101, 8300) i");
    assert_answer(&writer,
                  "ERROR 23505 duplicate key value violates unique constraint \"plain_pkey\"",
                  "ALTER TABLE plain ALTER PRIMARY KEY (n)");
    peer_run(&writer, "TRUNCATE plain");
}

TEST(writes_keep_their_order_whatever_the_clocks)
{
    struct peer ahead;
    peer_open(&ahead, location, observed);
    start_trial();
    for (int i = 0; i < 20; i++) {
        char expected[16];
        struct peer *peer = i % 2 == 0 ? &ahead : &writer;
        clock_offset = i % 2 == 0 ? 3600 : 0;
        if (i % 3 == 0)
            peer_run(peer, "DELETE FROM plain WHERE k = 1");
        peer_run(peer, "UPSERT INTO plain VALUES (1, %d, '')", i);
        peer_run(peer, "UPDATE t SET v = 'v%d' WHERE k = %d", i % 3, row);
        clock_offset = 0;
        sprintf(expected, "%d", i);
        assert_answer(&rival, expected, "SELECT n FROM plain WHERE k = 1");
        assert_indexes_agree();
    }
    peer_close(&ahead);
    peer_run(&writer, "DELETE FROM plain");
}

TEST(a_family_past_its_limit_is_refused)
{
    static const char refusal[] =
        "ERROR 54000 on HBase, one family of a row can have at most 10 MiB";
    peer_run(&writer, "CREATE TABLE big (k int PRIMARY KEY, a text, b text, other.c text)");
    assert_answer(&writer, refusal, "UPSERT INTO big VALUES (2, ''), (1, repeat('x', 11 << 20))");
    peer_run(&writer,
             "UPSERT INTO big (k, a, c) VALUES (1, repeat('x', 9 << 20), repeat('y', 2 << 20))");
    assert_answer(&writer, refusal, "UPSERT INTO big (k, b) VALUES (1, repeat('z', 2 << 20))");
    assert_answer(&writer, "1,9,NULL,2", "SELECT k, length(a) >> 20, b, length(c) >> 20 FROM big");
}

TEST(a_row_and_its_entries_expire_together)
{
    static const char query[] =
        "SELECT /*+ INDEX(e by_v) */ k, v, w FROM e WHERE v > '' ORDER BY k";
    struct peer later;
    peer_run(&writer, "CREATE TABLE e (k int PRIMARY KEY, v text, f.w int) TTL=100");
    peer_run(&writer, "INSERT INTO e VALUES (1, 'a', 1), (2, 'b', 2), (3, 'c', 3)");
    peer_open(&later, location, observed);
    clock_offset = 60;
    peer_run(&later, "CREATE INDEX by_v ON e (v)");
    peer_run(&later, "UPSERT INTO e (k, w) VALUES (1, 10)");
    clock_offset = 120;
    peer_run(&later, "UPSERT INTO e (k, v) VALUES (2, 'again')");
    assert_answer(&later, "1,a,10;2,again,NULL", query);
    assert_answer(&later, "ok", "CHECK TABLE e");
    peer_run(&later, "DELETE FROM e WHERE k = 1");

    /* Days later, COMPACT removes the cells, so that even an earlier clock finds nothing. */
    clock_offset = (time_t)3 * 86400;
    peer_run(&later, "COMPACT TABLE e");
    clock_offset = 0;
    assert_answer(&later, "", query);
    assert_answer(&later, "", "SELECT /*+ NO_INDEX */ * FROM e");
    peer_close(&later);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_paused_writer_is_fenced_or_overtaken_and_tries_again),
        cmocka_unit_test(a_write_whose_reply_is_lost_happens_once),
        cmocka_unit_test(readers_repair_what_a_dead_writer_leaves),
        cmocka_unit_test(a_late_verification_does_not_revive_an_entry),
        cmocka_unit_test(a_write_whose_fate_cannot_be_told_says_so),
        cmocka_unit_test(counters_and_partial_upserts_lose_nothing_between_processes),
        cmocka_unit_test(a_row_whose_entry_moves_within_a_short_range_is_found_once),
        cmocka_unit_test(indexes_are_built_and_checked_beside_writers_in_other_processes),
        cmocka_unit_test(a_paused_statement_goes_on_by_the_new_schema),
        cmocka_unit_test(a_single_upsert_is_one_call),
        cmocka_unit_test(a_failed_statement_says_whether_it_has_written),
        cmocka_unit_test(a_statement_of_several_batches_does_not_see_its_own_writes),
        cmocka_unit_test(rows_that_collide_in_a_rewrite_are_found_in_any_batch),
        cmocka_unit_test(writes_keep_their_order_whatever_the_clocks),
        cmocka_unit_test(a_family_past_its_limit_is_refused),
        cmocka_unit_test(a_row_and_its_entries_expire_together),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    stopping =
        mmap(NULL, sizeof *stopping, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int failed = cmocka_run_group_tests_name("without the coprocessor", tests, set_up, tear_down);
    observed = true;
    return failed + cmocka_run_group_tests_name("with the coprocessor", tests, set_up, tear_down);
}
