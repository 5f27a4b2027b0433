/* Many threads write at once, while regions split and merge, backups run and indexes are built. */
#include <stdio.h>

#include "base/hash.h"
#include "tests/scratch.h"
#include "tests/simulation/rig.h"

#define THREADS 16
#define ACCOUNTS 40
#define TOTAL "40|40000"

struct crowd;

struct member {
    struct crowd *crowd;
    pthread_t thread;
    bennu_conn *conn;
    uint64_t random;
    uint64_t commits;
    /* cmocka's assertions belong to the main thread, so the first fault is kept here. */
    char fault[1024];
};

struct crowd {
    struct rig rig;
    void (*act)(struct member *member);
    atomic_bool stop;
    atomic_uint_least64_t acts;
    struct member members[THREADS];
    unsigned count;
};

/* `tolerated` lists the SQLSTATEs that are no fault. After any error the transaction is undone. */
PRINTF_LIKE(3, 4)
static bool attempt(struct member *member, const char *tolerated, const char *format, ...)
{
    char sql[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sql, sizeof sql, format, arguments);
    va_end(arguments);
    if (bennu_exec(member->conn, sql) == BENNU_OK)
        return true;
    if (strstr(tolerated, bennu_sqlstate(member->conn)) == NULL && member->fault[0] == '\0')
        snprintf(member->fault, sizeof member->fault, "%s: %s %s", sql,
                 bennu_sqlstate(member->conn), bennu_errmsg(member->conn));
    if (bennu_transaction_state(member->conn) != BENNU_IDLE)
        bennu_exec(member->conn, "ROLLBACK");
    return false;
}

static int below(struct member *member, int bound)
{
    return (int)random_below(&member->random, (uint64_t)bound);
}

static void *run_member(void *argument)
{
    struct member *member = argument;
    for (; !member->crowd->stop; member->crowd->acts++)
        member->crowd->act(member);
    return NULL;
}

static void crowd_open(struct crowd *crowd, void (*act)(struct member *member))
{
    struct store_tuning tuning = {.flush_size = 8000, .region_size = 20000, .page_rows = 16};
    *crowd = (struct crowd){{sim_disk_create(test_seed()), {.threads = 2, .tuning = tuning}}, act};
    assert_true(rig_open(&crowd->rig));
}

static void crowd_start(struct crowd *crowd, unsigned count)
{
    for (; crowd->count < count; crowd->count++) {
        struct member *member = &crowd->members[crowd->count];
        *member = (struct member){crowd, .random = hash_combine(test_seed(), crowd->count)};
        assert_int_equal(bennu_connect(crowd->rig.db, &member->conn), BENNU_OK);
        assert_int_equal(pthread_create(&member->thread, NULL, run_member, member), 0);
    }
}

static void crowd_await(struct crowd *crowd, uint64_t acts)
{
    for (uint64_t goal = crowd->acts + acts; crowd->acts < goal;)
        clock_sleep(MICROS_PER_MILLI);
}

/* Returns how many transactions were committed. */
static uint64_t crowd_stop(struct crowd *crowd)
{
    uint64_t commits = 0;
    crowd->stop = true;
    for (unsigned i = 0; i < crowd->count; i++) {
        pthread_join(crowd->members[i].thread, NULL);
        bennu_disconnect(crowd->members[i].conn);
        commits += crowd->members[i].commits;
    }
    for (unsigned i = 0; i < crowd->count; i++)
        assert_string_equal(crowd->members[i].fault, "");
    assert_true(commits > 0);
    return commits;
}

static void crowd_close(struct crowd *crowd)
{
    assert_true(rig_close(&crowd->rig));
    sim_disk_free(crowd->rig.disk);
}

static void must_give_number(bennu_conn *conn, const char *sql, uint64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%llu", (unsigned long long)number);
    must_give(conn, sql, text);
}

/* ---- Money ---- */

static void transfer(struct member *member)
{
    static const char conflicts[] = SQLSTATE_DEADLOCK " " SQLSTATE_SERIALIZATION_FAILURE;
    int from = below(member, ACCOUNTS);
    int to = below(member, ACCOUNTS);
    int amount = below(member, 100);
    bool snapshot = below(member, 3) == 0;
    member->commits +=
        attempt(member, snapshot ? conflicts : SQLSTATE_DEADLOCK,
                "BEGIN ISOLATION LEVEL %s; UPDATE account SET balance = balance - %d WHERE id = %d;"
                "UPSERT INTO account VALUES (%d, 0) ON DUPLICATE KEY UPDATE balance = balance + %d;"
                "INSERT INTO journal VALUES (%d, %d, %d); COMMIT",
                snapshot ? "REPEATABLE READ" : "READ COMMITTED", amount, from, to, amount, from, to,
                amount);
}

static void audit(bennu_conn *conn)
{
    must_give(conn, "SELECT count(*), sum(balance) FROM account", TOTAL);
    must_give(conn,
              "SELECT /*+ INDEX(account by_balance) */ count(*), sum(balance) FROM account WHERE "
              "balance IS NOT NULL",
              TOTAL);
    must_give(
        conn,
        "SELECT id FROM account WHERE balance <> 1000 + (SELECT coalesce(sum(amount * ((target "
        "= id)::integer - (source = id)::integer)), 0) FROM journal) AND id < 3",
        "");
}

static void audit_backup(bennu_conn *conn)
{
    char folder[PATH_MAX];
    bennu_db *copy;
    bennu_conn *copy_conn;
    scratch_create(folder);
    must(conn, "BACKUP TO '%s'", folder);
    assert_int_equal(bennu_open(folder, &copy), BENNU_OK);
    assert_int_equal(bennu_connect(copy, &copy_conn), BENNU_OK);
    audit(copy_conn);
    must_give(copy_conn, "CHECK TABLE account", "ok");
    bennu_disconnect(copy_conn);
    assert_int_equal(bennu_close(copy), BENNU_OK);
    scratch_remove(folder);
}

TEST(money_is_neither_made_nor_lost)
{
    struct crowd crowd;
    crowd_open(&crowd, transfer);
    bennu_conn *conn = crowd.rig.conn;
    must(conn,
         "CREATE TABLE account (id INTEGER PRIMARY KEY, balance BIGINT NOT NULL);"
         "CREATE INDEX by_balance ON account (balance);"
         "CREATE TABLE journal (source INTEGER REFERENCES account, target INTEGER, amount INTEGER);"
         "INSERT INTO account SELECT generate_series(0, %d), 1000",
         ACCOUNTS - 1);
    crowd_start(&crowd, THREADS);
    for (uint64_t round = 0; round < test_rounds(8); round++) {
        crowd_await(&crowd, 50);
        must(conn, "ALTER TABLE account SPLIT AT (%d)", (int)(hash_integer(round) % ACCOUNTS));
        must(conn,
             round % 4 == 3 ? "ALTER TABLE account MERGE REGIONS" : "ALTER INDEX by_balance SPLIT");
        audit(conn);
        if (round % 2 == 0)
            audit_backup(conn);
    }
    must_give_number(conn, "SELECT count(*) FROM journal", crowd_stop(&crowd));
    audit(conn);
    must_give(conn, "CHECK TABLE account", "ok");
    crowd_close(&crowd);
}

/* ---- Index builds ---- */

static void churn(struct member *member)
{
    int k = below(member, 3000);
    int value = below(member, 50);
    switch (below(member, 4)) {
    case 0:
        member->commits += attempt(member, "", "UPSERT INTO t VALUES (%d, %d, 'v%d')", k, value, k);
        break;
    case 1:
        attempt(member, "", "UPSERT INTO t (k, a) VALUES (%d, %d)", k, value);
        break;
    case 2:
        attempt(member, SQLSTATE_DEADLOCK,
                "BEGIN; UPDATE t SET a = a + 1 WHERE k BETWEEN %d AND %d; %s", k, k + 5,
                value % 2 == 0 ? "COMMIT" : "ROLLBACK");
        break;
    default:
        attempt(member, "", "DELETE FROM t WHERE k = %d", k);
    }
}

TEST(indexes_that_are_built_beside_writers_equal_the_rows)
{
    static const char *const builds[] = {
        "CREATE INDEX CONCURRENTLY built ON t (a) INCLUDE (b)",
        "CREATE UNIQUE INDEX CONCURRENTLY built ON t (upper(b))",
        "CREATE LOCAL INDEX CONCURRENTLY built ON t (a DESC) WHERE a % 2 = 0",
        "CREATE INDEX built ON t (a, b) SALT_BUCKETS=3",
    };
    struct crowd crowd;
    crowd_open(&crowd, churn);
    bennu_conn *conn = crowd.rig.conn;
    must(conn, "CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b TEXT);"
               "INSERT INTO t SELECT n, n %% 50, 'v' || n FROM generate_series(0, 2999) AS g(n)");
    crowd_start(&crowd, 4);
    for (uint64_t round = 0; round < test_rounds(COUNT_OF(builds)); round++) {
        crowd_await(&crowd, 20);
        must(conn, "%s", builds[round % COUNT_OF(builds)]);
        must(conn, round % 3 == 2 ? "ALTER TABLE t MERGE REGIONS" : "ALTER TABLE t SPLIT");
        must_give(conn, "CHECK TABLE t", "ok");
        must(conn, "DROP INDEX built");
    }
    crowd_stop(&crowd);
    crowd_close(&crowd);
}

/* ---- Constraints ---- */

static void contend(struct member *member)
{
    static const char refusals[] =
        SQLSTATE_UNIQUE_VIOLATION " " SQLSTATE_FOREIGN_KEY_VIOLATION " " SQLSTATE_DEADLOCK;
    int id = below(member, 8);
    int other = below(member, 8);
    switch (below(member, 7)) {
    case 0:
        attempt(member, refusals, "INSERT INTO parent VALUES (%d, %d)", id, other);
        break;
    case 1:
        attempt(member, refusals, "UPDATE parent SET code = %d WHERE id = %d", other, id);
        break;
    case 2:
        attempt(member, refusals, "DELETE FROM parent WHERE id = %d", id);
        break;
    case 3:
        attempt(member, refusals, "UPSERT INTO child VALUES (%d, %d, %d)", below(member, 20), id,
                other);
        break;
    case 4:
        attempt(member, refusals, "UPSERT INTO child (k, code) VALUES (%d, %d)", below(member, 20),
                other);
        break;
    case 5:
        attempt(member, refusals, "UPDATE parent SET id = %d WHERE id = %d", other, id);
        break;
    default:
        member->commits += attempt(member, "",
                                   "INSERT INTO tally (name, n) VALUES (%d, 1) ON CONFLICT (name) "
                                   "DO UPDATE SET n = tally.n + 1",
                                   id);
    }
}

TEST(unique_and_foreign_keys_hold_under_contention)
{
    struct crowd crowd;
    crowd_open(&crowd, contend);
    bennu_conn *conn = crowd.rig.conn;
    must(conn,
         "CREATE TABLE parent (id INTEGER PRIMARY KEY, code INTEGER UNIQUE);"
         "CREATE TABLE child (k INTEGER PRIMARY KEY, id INTEGER REFERENCES parent ON DELETE "
         "CASCADE, code INTEGER REFERENCES parent (code) ON DELETE SET NULL ON UPDATE CASCADE);"
         "CREATE INDEX ON child (code);"
         "CREATE TABLE tally (id SERIAL PRIMARY KEY, name INTEGER UNIQUE, n INTEGER)");
    crowd_start(&crowd, 8);
    for (uint64_t round = 0; round < test_rounds(60); round++) {
        crowd_await(&crowd, 30);
        must_give(conn, "SELECT code FROM parent GROUP BY code HAVING count(*) > 1", "");
        must_give(
            conn,
            "SELECT k FROM child WHERE id IS NOT NULL AND id NOT IN (SELECT id FROM parent) OR "
            "code IS NOT NULL AND code NOT IN (SELECT code FROM parent)",
            "");
    }
    must_give_number(conn, "SELECT sum(n) FROM tally", crowd_stop(&crowd));
    must_give(conn, "CHECK TABLE parent", "ok");
    must_give(conn, "CHECK TABLE child", "ok");
    crowd_close(&crowd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(money_is_neither_made_nor_lost),
        cmocka_unit_test(indexes_that_are_built_beside_writers_equal_the_rows),
        cmocka_unit_test(unique_and_foreign_keys_hold_under_contention),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
