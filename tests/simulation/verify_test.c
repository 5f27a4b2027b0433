/* CHECK TABLE finds each way in which an index can differ from its table. */
#include "exec/catalog/catalog.h"
#include "index/entry.h"
#include "tests/simulation/rig.h"

/* Writes, behind SQL's back, the entry that the row (k, a, b) would have. */
static void tamper(struct rig *rig, enum change_kind kind, int64_t k, int64_t a, int64_t b)
{
    struct error err;
    struct database *database = rig->db->database;
    const struct index *index = catalog_find(database->catalog, DEFAULT_SCHEMA, "t_a").index;
    const struct value row[] = {value_integer(k), value_integer(a), value_integer(b)};
    struct arena arena = {0};
    struct entry_coder *coder;
    struct store_write write = {0};
    struct store_session *session;
    assert_ok(entry_coder_create(&arena, index, NULL, &coder, &err));
    assert_ok(entry_coder_encode(coder, row, &arena, &write.row, &err));
    write.row.kind = kind;
    write.row.count = kind == CHANGE_DELETE ? 0 : write.row.count;
    assert_ok(store_session_open(database->store, NULL, &session, &err));
    store_begin(session, STORE_READ_COMMITTED);
    assert_ok(store_write(session, &write, &err));
    assert_ok(store_commit(session, true, &err));
    store_session_close(session);
    arena_free(&arena);
}

static void assert_found_and_repaired(struct rig *rig, const char *fault)
{
    struct reply reply;
    assert_false(ask(rig->conn, "CHECK TABLE t", &reply));
    assert_string_equal(reply.sqlstate, SQLSTATE_DATA_CORRUPTED);
    if (strstr(reply.text, fault) == NULL)
        test_fail("%s", reply.text);
    must(rig->conn, "REINDEX TABLE t");
    must_give(rig->conn, "CHECK TABLE t", "ok");
}

TEST(missing_stray_and_wrong_entries_are_named)
{
    struct rig rig = {sim_disk_create(1), {.manual_upkeep = true}};
    struct reply reply;
    assert_true(rig_open(&rig));
    must(rig.conn, "CREATE TABLE t (k INTEGER PRIMARY KEY, a INTEGER, b INTEGER) SALT_BUCKETS=2;"
                   "CREATE UNIQUE INDEX t_a ON t (a) INCLUDE (b);"
                   "INSERT INTO t VALUES (1, 10, 100), (2, 20, 200)");
    tamper(&rig, CHANGE_DELETE, 1, 10, 100);
    assert_found_and_repaired(&rig, "index \"t_a\" lacks the entry (10, 1)");
    tamper(&rig, CHANGE_PUT, 2, 20, 999);
    assert_found_and_repaired(&rig, "has wrong values in the entry (20, 2)");
    tamper(&rig, CHANGE_PUT, 2, 21, 200);
    assert_found_and_repaired(&rig, "has no row for the entry (21, 2)");

    tamper(&rig, CHANGE_PUT, 3, 30, 300);
    ask(rig.conn, "INSERT INTO t VALUES (4, 30, 0) ON CONFLICT (a) DO UPDATE SET b = 1", &reply);
    assert_string_equal(reply.sqlstate, SQLSTATE_DATA_CORRUPTED);
    assert_found_and_repaired(&rig, "has no row for the entry (30, 3)");
    assert_true(rig_close(&rig));
    sim_disk_free(rig.disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(missing_stray_and_wrong_entries_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
