/* Allocation number N of a schema change fails, for every N. It is then made whole or not at all.
 */
#include "api/bennu.h"
#include "tests/failing_allocations.h"
#include "tests/hbase/database.h"
#include "tests/test.h"

static char location[TEST_LOCATION_SIZE];
static bennu_db *db;
static bennu_conn *conn;

static void must_run(const char *sql)
{
    if (bennu_exec(conn, sql) != BENNU_OK)
        test_fail("%s: %s", sql, bennu_errmsg(conn));
}

/* `undo` succeeds exactly if `change` has been made. */
static void sweep(const char *change, const char *undo)
{
    for (int64_t n = 1, reached = true; reached; n++) {
        countdown = n;
        bool made = bennu_exec(conn, change) == BENNU_OK;
        reached = stop_failing();
        if (!made)
            assert_string_equal(bennu_sqlstate(conn), SQLSTATE_OUT_OF_MEMORY);
        assert_int_equal(bennu_exec(conn, undo) == BENNU_OK, made);
    }
}

TEST(a_schema_change_survives_each_failed_allocation)
{
    assert_int_equal(bennu_open(location, &db), BENNU_OK);
    assert_int_equal(bennu_connect(db, &conn), BENNU_OK);
    sweep("CREATE SEQUENCE s", "SELECT nextval('s'); DROP SEQUENCE s");
    /* Each trial of these makes or reopens regions. */
    if (getenv("BENNU_SOAK") != NULL) {
        sweep("CREATE TABLE t (k INTEGER)", "INSERT INTO t VALUES (1); DROP TABLE t");
        must_run("CREATE TABLE t (k INTEGER)");
        sweep("ALTER TABLE t ADD f.v TEXT", "INSERT INTO t VALUES (1); ALTER TABLE t DROP v");
    }
    must_run("CREATE SEQUENCE s");
    bennu_disconnect(conn);
    assert_int_equal(bennu_close(db), BENNU_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_schema_change_survives_each_failed_allocation),
    };
    test_database_name(location);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    test_database_remove(location);
    return failed;
}
