/*
 * Allocation number N fails, for every N. A statement then fails with 53200 or succeeds, and
 * nothing is harmed. AddressSanitizer adds that nothing leaks.
 */
#include <inttypes.h>
#include <stdio.h>

#include "tests/failing_allocations.h"
#include "tests/simulation/script.h"

#define STEPS 8

static struct rig make_rig(struct store_tuning tuning)
{
    rig_set_clock(0);
    return (struct rig){sim_disk_create(1),
                        {.threads = 1, .manual_upkeep = true, .tuning = tuning}};
}

/* ---- A whole workload, from creating the database to closing it ---- */

/* Each step is run from the same files once for each of its allocations. */
static void sweep_step(const struct script *script, struct rig *rig, struct progress before)
{
    for (int64_t n = 1, reached = true; reached; n++) {
        struct rig trial = {sim_disk_clone(rig->disk, (uint64_t)n), rig->options};
        struct progress progress = before;
        countdown = n;
        if (rig_open(&trial)) {
            script_run(script, &trial, before.done + 1, &progress);
            rig_close(&trial);
        } else {
            assert_string_equal(bennu_sqlstate(NULL), SQLSTATE_OUT_OF_MEMORY);
        }
        reached = stop_failing();
        assert_true(rig_open(&trial));
        script_must_verify(script, &trial, &progress, "after a failed allocation");
        assert_true(rig_close(&trial));
        sim_disk_free(trial.disk);
    }
}

TEST(a_workload_survives_each_failed_allocation)
{
    for (uint64_t round = 0; round < test_rounds(1); round++) {
        uint64_t seed = test_seed() + round;
        struct script script;
        struct rig rig = make_rig(TINY_TUNING);
        struct progress progress = {0};
        script_make(&script, seed, STEPS, true);
        if (round % STEPS != 1) {
            assert_true(rig_open(&rig));
            assert_true(script_run(&script, &rig, STEPS - 1 - seed % 4, &progress));
            assert_true(rig_close(&rig));
        }
        sweep_step(&script, &rig, progress);
        sim_disk_free(rig.disk);
        script_free(&script);
    }
}

/* ---- Statements of every kind ---- */

static const char copy_data[] = "id,note\n100,\"a \"\"quoted\"\" note\"\n101,\n102,plain\n";

static ptrdiff_t read_copy_data(void *context, char *buffer, size_t size)
{
    struct slice *rest = context;
    size = MIN(size, rest->size);
    memcpy(buffer, rest->data, size);
    *rest = slice_skip(*rest, size);
    return (ptrdiff_t)size;
}

static int discard_copy_data(void *context, const char *bytes, size_t size)
{
    (void)context;
    (void)bytes;
    (void)size;
    return 0;
}

/* Inside a transaction, the statement is rolled back so that it can be tried again. */
static void attempt(struct rig *rig, const char *sql, bool in_transaction, int64_t n,
                    struct reply *reply, bool *reached)
{
    struct slice rest = slice_of(copy_data);
    bennu_set_copy(rig->conn, read_copy_data, discard_copy_data, &rest);
    if (in_transaction)
        must(rig->conn, "BEGIN");
    countdown = n;
    ask(rig->conn, sql, reply);
    *reached = stop_failing();
    if (in_transaction)
        must(rig->conn, "ROLLBACK");
}

static void sweep_statement(struct rig *rig, const char *sql, bool in_transaction)
{
    struct reply expected;
    struct reply reply;
    bool reached;
    attempt(rig, sql, in_transaction, 0, &expected, &reached);
    if (expected.sqlstate[0] != '\0' && strncmp(expected.sqlstate, "23", 2) != 0)
        test_fail("%s: %s %s", sql, expected.sqlstate, expected.text);
    reached = true;
    for (int64_t n = 1; reached; n++) {
        attempt(rig, sql, in_transaction, n, &reply, &reached);
        if (reached && strcmp(reply.sqlstate, SQLSTATE_OUT_OF_MEMORY) == 0)
            continue;
        /* An error may lack its detail. */
        if (strcmp(reply.sqlstate, expected.sqlstate) != 0 ||
            (reply.sqlstate[0] == '\0' && strcmp(reply.text, expected.text) != 0))
            test_fail("%s\nwithout allocation %" PRId64 " gave %s %s\nnot %s", sql, n,
                      reply.sqlstate, reply.text, expected.text);
    }
    assert_int_equal(rig->db->database->budget.used[BUDGET_QUERIES], 0);
}

static const char *const definitions[] = {
    ("CREATE TABLE p (id INTEGER PRIMARY KEY, note TEXT UNIQUE, n NUMERIC(8,2) DEFAULT 1.5 CHECK "
     "(n > 0), x.twice NUMERIC GENERATED ALWAYS AS (n * 2) STORED) SALT_BUCKETS=2, x.VERSIONS=2"),
    ("CREATE TABLE c (p INTEGER REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE, at TIMESTAMP, "
     "doc "
     "JSONB, tags TEXT[])"),
    "INSERT INTO p (id, note) SELECT n, 'note ' || n FROM generate_series(1, 20) AS g(n)",
    ("INSERT INTO c SELECT id, '2026-01-01'::timestamp + id * interval '1 day', "
     "jsonb_build_object('k', id), ARRAY['a', note] FROM p"),
    "UPSERT INTO p (id, extra TEXT) VALUES (3, 'dynamic')",
    "CREATE INDEX c_at ON c (at DESC) INCLUDE (p) WHERE p > 2",
    "CREATE VIEW v AS SELECT id, count(*) AS children FROM p JOIN c ON c.p = p.id GROUP BY id",
    "CREATE SEQUENCE numbers",
};

static const char *const statements[] = {
    "SELECT note FROM p WHERE id = 7",
    ("SELECT p, doc->>'k', tags[2] FROM c WHERE at > '2026-01-15' AND p > 2 ORDER BY at DESC LIMIT "
     "3"),
    ("SELECT id % 3, sum(n), count(DISTINCT note), string_agg(note, ',' ORDER BY id) FROM p WHERE "
     "note LIKE 'note 1%' GROUP BY ROLLUP (1) ORDER BY 1"),
    "SELECT * FROM v WHERE id IN (SELECT p FROM c WHERE p < 4) ORDER BY id",
    "SELECT id, rank() OVER w, sum(n) OVER w FROM p WINDOW w AS (ORDER BY note) ORDER BY 1 LIMIT 2",
    ("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 5) SELECT n FROM r "
     "EXCEPT "
     "SELECT id FROM p WHERE id > (SELECT min(p) + 1 FROM c) ORDER BY 1"),
    ("SELECT upper(note), regexp_replace(note, '\\d+', 'N'), to_char(n, '990.0') FROM p WHERE id < "
     "3 "
     "ORDER BY id FOR UPDATE"),
    "SELECT qualifier, value FROM cells('p') WHERE id = 3 ORDER BY 1",
    "SELECT count(*) FROM system.regions WHERE table_name = 'p'",
    "EXPLAIN (COSTS OFF) SELECT * FROM v",
    "INSERT INTO p (id, note) VALUES (1, 'x'), (50, 'note 2') ON CONFLICT DO NOTHING",
    ("INSERT INTO p (id, note) VALUES (50, 'note 2') ON CONFLICT (note) DO UPDATE SET n = 9 "
     "RETURNING *"),
    "INSERT INTO p (id, note) VALUES (50, 'note 2')",
    "INSERT INTO c (p) VALUES (99)",
    "INSERT INTO p (id, note) SELECT n, n FROM generate_series(200, 240) AS g(n)",
    "UPDATE p SET n = -1 WHERE id = 1",
    "UPDATE p SET id = id + 1",
    "DELETE FROM p USING c WHERE c.p = p.id AND c.p = 4 RETURNING note",
    "COPY p (id, note) FROM STDIN (FORMAT csv, HEADER)",
    "COPY (SELECT * FROM c) TO STDOUT (FORMAT json)",
    "CHECK TABLE p",
    "CREATE TABLE copied AS SELECT * FROM p",
    "CREATE UNIQUE LOCAL INDEX ON p (lower(note))",
    "ALTER TABLE c ADD CHECK (p > 0), ADD flag BOOLEAN DEFAULT true",
    "ALTER TABLE c ALTER PRIMARY KEY (at DESC)",
    "TRUNCATE p, c",
    "DROP TABLE p CASCADE",
};

static const char *const paged[] = {
    "SELECT id % 3, avg(n), count(DISTINCT note), min(note) FROM p GROUP BY 1 ORDER BY 1",
    "SELECT id FROM p WHERE n > 1 AND CASE WHEN n < 0 THEN id = (SELECT id FROM p) END ORDER BY id",
    "SELECT id, n FROM p WHERE n > 1 ORDER BY id DESC LIMIT 3",
    "SELECT doc, tags FROM c WHERE at::timestamptz > '2026-01-15' ORDER BY at LIMIT 2",
};

static const char *const upkeep[] = {"FLUSH", "ALTER TABLE p SPLIT", "ALTER TABLE p MERGE REGIONS",
                                     "COMPACT", "ANALYZE p"};

TEST(every_kind_of_statement_survives_each_failed_allocation)
{
    struct rig rig = make_rig((struct store_tuning){0});
    assert_true(rig_open(&rig));
    must(rig.conn, "SET bulk_load_rows = 30");
    for (size_t i = 0; i < COUNT_OF(definitions); i++) {
        sweep_statement(&rig, definitions[i], true);
        must(rig.conn, "%s", definitions[i]);
    }
    must(rig.conn, "FLUSH TABLE p");
    for (size_t i = 0; i < COUNT_OF(statements); i++)
        sweep_statement(&rig, statements[i], true);
    must(rig.conn, "SET paged_scans = on");
    for (size_t i = 0; i < COUNT_OF(paged); i++)
        sweep_statement(&rig, paged[i], false);
    must(rig.conn, "RESET paged_scans");
    for (size_t i = 0; i < COUNT_OF(upkeep); i++)
        sweep_statement(&rig, upkeep[i], false);
    must_give(rig.conn, "SELECT count(*), sum(children) FROM v", "20|20");
    must_give(rig.conn, "CHECK TABLE p", "ok");
    must_give(rig.conn, "CHECK TABLE c", "ok");
    assert_true(rig_close(&rig));
    sim_disk_free(rig.disk);
}

TEST(statements_on_many_rows_survive_each_failed_allocation)
{
    static const char *const bulk[] = {
        "DELETE FROM t",
        "DELETE FROM t WHERE id BETWEEN 5 AND 90",
        "UPDATE t SET n = n + 1",
        "INSERT INTO t SELECT id + 100, n, note FROM t",
        "UPSERT INTO t (id, extra TEXT) SELECT id, note FROM t",
        "ALTER TABLE t ALTER n TYPE BIGINT",
        "SELECT count(*), max(value) FROM cells('t')",
        "SELECT * FROM t ORDER BY id DESC LIMIT 1 OFFSET 90",
        "SELECT sum((SELECT id FROM t WHERE n = o.n AND id > o.id ORDER BY id LIMIT 1)) FROM t o",
        "SELECT count(*) FROM t WHERE id < ANY (SELECT n FROM t)",
        "SELECT sum(r) FROM (SELECT rank() OVER (PARTITION BY n ORDER BY note) AS r FROM t) AS s",
    };
    struct rig rig = make_rig((struct store_tuning){0});
    assert_true(rig_open(&rig));
    must(rig.conn, "SET bulk_load_rows = 30");
    must(rig.conn, "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, note TEXT)");
    must(rig.conn, "INSERT INTO t SELECT n, mod(n, 7), n FROM generate_series(1, 100) AS g(n)");
    must(rig.conn, "SET paged_scans = on");
    for (size_t i = 0; i < COUNT_OF(bulk); i++)
        sweep_statement(&rig, bulk[i], true);
    must_give(rig.conn, "SELECT count(*), sum(n) FROM t", "100|297");
    must_give(rig.conn, "CHECK TABLE t", "ok");
    assert_true(rig_close(&rig));
    sim_disk_free(rig.disk);
}

/* ---- Queries that spill or use threads, which do too much for every N to be tried ---- */

static void sample_failures(struct rig *rig, const char *sql, bool of_io)
{
    const size_t open_files = sim_disk_open_files(rig->disk);
    uint64_t random = test_seed();
    struct reply expected, reply;
    ask(rig->conn, sql, &expected);
    assert_string_equal(expected.sqlstate, "");
    bool reached = true;
    for (uint64_t n = 1; reached; n += 1 + random_below(&random, n / test_rounds(1) + 1)) {
        sim_disk_fail_at(rig->disk, of_io ? n : 0);
        countdown = of_io ? 0 : (int64_t)n;
        ask(rig->conn, sql, &reply);
        reached = of_io ? sim_disk_fault_happened(rig->disk) : stop_failing();
        if (reply.sqlstate[0] != '\0')
            assert_string_equal(reply.sqlstate, of_io ? SQLSTATE_IO_ERROR : SQLSTATE_OUT_OF_MEMORY);
        else
            assert_string_equal(reply.text, expected.text);
        assert_int_equal(rig->db->database->budget.used[BUDGET_QUERIES], 0);
        assert_int_equal(sim_disk_open_files(rig->disk), open_files);
    }
    sim_disk_fail_at(rig->disk, 0);
}

TEST(large_queries_survive_failed_allocations_and_io)
{
#define ROWS(count)                                                                          \
    "WITH t AS MATERIALIZED (SELECT n, 'v' || n % 2500 AS v FROM generate_series(1, " #count \
    ") AS g(n)) "
    static const char *const spilling[] = {
        ROWS(4000) "SELECT sum(n), count(DISTINCT v) FROM (SELECT v, min(n) AS n FROM t GROUP BY "
                   "v) AS s",
        ROWS(4000) "SELECT count(*) FROM t AS a FULL JOIN t AS b ON a.v = b.v AND a.n < b.n",
        ROWS(4000) "SELECT max(m) FROM (SELECT sum(n) OVER (ORDER BY v, n ROWS 5 PRECEDING) AS m "
                   "FROM t) AS s",
    };
    static const char threaded[] = ROWS(33000) "SELECT a.n % 3, count(*) FROM t AS a JOIN t AS b "
                                               "ON a.n = b.n AND b.v < 'v11' GROUP BY 1 ORDER BY 1";
#undef ROWS
    struct rig rig = make_rig((struct store_tuning){0});
    assert_true(rig_open(&rig));
    pool_set_threads(rig.db->database->pool, 2);
    sample_failures(&rig, threaded, false);
    budget_set_limit(&rig.db->database->budget, 64 << 10);
    for (size_t i = 0; i < COUNT_OF(spilling); i++) {
        sample_failures(&rig, spilling[i], false);
        sample_failures(&rig, spilling[i], true);
    }
    assert_true(rig_close(&rig));
    sim_disk_free(rig.disk);
}

TEST(a_warm_upsert_does_not_allocate)
{
    struct rig rig = make_rig((struct store_tuning){0});
    bennu_stmt *upsert;
    assert_true(rig_open(&rig));
    must(rig.conn, "CREATE TABLE t (k BIGINT PRIMARY KEY, n NUMERIC(8,2), v VARCHAR(9));"
                   "CREATE INDEX ON t (v)");
    assert_int_equal(bennu_prepare(rig.conn, "UPSERT INTO t VALUES ($1, $1, $2)", &upsert),
                     BENNU_OK);
    /* The first transaction leaves the session with memory enough for the second. */
    for (int round = 0; round < 2; round++) {
        must(rig.conn, "BEGIN");
        uint64_t before = 0;
        for (int64_t k = 0; k < 10; k++) {
            before = k == 1 ? allocations : before;
            bennu_bind_int64(upsert, 1, k);
            bennu_bind_text(upsert, 2, round == 0 ? "old" : "new", 3);
            assert_int_equal(bennu_step(upsert), BENNU_DONE);
        }
        assert_true(round == 0 || allocations == before);
        must(rig.conn, "ROLLBACK");
    }
    bennu_finalize(upsert);
    assert_true(rig_close(&rig));
    sim_disk_free(rig.disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_workload_survives_each_failed_allocation),
        cmocka_unit_test(every_kind_of_statement_survives_each_failed_allocation),
        cmocka_unit_test(statements_on_many_rows_survive_each_failed_allocation),
        cmocka_unit_test(large_queries_survive_failed_allocations_and_io),
        cmocka_unit_test(a_warm_upsert_does_not_allocate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
