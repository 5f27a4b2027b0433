/* A prepared statement leaves a plan that has become bad. system.indexes shows which one ran. */
#include "tests/api/fixture.h"

#define ROWS "(SELECT generate_series(1, 6000)) AS g(n)"

static long index_scans(struct fixture *fixture)
{
    return strtol(fixture_query(fixture, "SELECT sum(scans) FROM system.indexes"), NULL, 10);
}

/* Runs the statement, checks its rows, and says whether it read an index. */
static bool reads_index(struct fixture *fixture, bennu_stmt *stmt, int64_t parameter,
                        const char *rows)
{
    long before = index_scans(fixture);
    assert_int_equal(bennu_bind_int64(stmt, 1, parameter), BENNU_OK);
    assert_string_equal(fixture_rows(fixture, stmt), rows);
    assert_int_equal(bennu_reset(stmt), BENNU_OK);
    return index_scans(fixture) > before;
}

static void create_table(struct fixture *fixture)
{
    fixture_run(fixture, "CREATE TABLE t (id INTEGER PRIMARY KEY, kind INTEGER, v INTEGER);"
                         "CREATE INDEX ON t (kind)");
}

FIXTURE_TEST(the_plan_follows_rare_and_common_values)
{
    create_table(fixture);
    fixture_run(fixture, "UPSERT INTO t SELECT n, n * (n % 2), 1 FROM " ROWS);
    bennu_stmt *stmt = fixture_prepare(fixture, "SELECT sum(v) FROM t WHERE kind = $1");
    for (int round = 0; round < 6; round++) {
        assert_true(reads_index(fixture, stmt, 7, "1"));
        assert_true(reads_index(fixture, stmt, 9, "1"));
        assert_false(reads_index(fixture, stmt, 0, "3000"));
    }
    bennu_finalize(stmt);
}

FIXTURE_TEST(the_plan_follows_narrow_and_wide_ranges)
{
    create_table(fixture);
    fixture_run(fixture, "UPSERT INTO t SELECT n, n, 1 FROM " ROWS);
    bennu_stmt *stmt = fixture_prepare(fixture, "SELECT sum(v) FROM t WHERE kind <= $1");
    for (int round = 0; round < 6; round++) {
        assert_false(reads_index(fixture, stmt, 5000, "5000"));
        assert_true(reads_index(fixture, stmt, 3, "3"));
    }
    bennu_finalize(stmt);
}

FIXTURE_TEST(the_plan_follows_the_arms_of_an_or)
{
    create_table(fixture);
    fixture_run(fixture, "UPSERT INTO t SELECT n, n, 1 FROM " ROWS);
    bennu_stmt *stmt =
        fixture_prepare(fixture, "SELECT sum(v) FROM t WHERE kind <= $1 OR id = 6000");
    for (int round = 0; round < 6; round++) {
        assert_false(reads_index(fixture, stmt, 5000, "5001"));
        assert_true(reads_index(fixture, stmt, 3, "4"));
    }
    bennu_finalize(stmt);
}

FIXTURE_TEST(the_plan_follows_its_limit)
{
    create_table(fixture);
    fixture_run(fixture, "UPSERT INTO t SELECT n, n, 1 FROM " ROWS);
    bennu_stmt *stmt =
        fixture_prepare(fixture, "SELECT sum(v) FROM (SELECT v FROM t ORDER BY kind LIMIT $1) s");
    assert_true(reads_index(fixture, stmt, 2, "2"));
    assert_false(reads_index(fixture, stmt, 6000, "6000"));
    assert_true(reads_index(fixture, stmt, 5, "5"));
    bennu_finalize(stmt);
}

FIXTURE_TEST(a_plan_for_an_empty_table_does_not_outlive_it)
{
    create_table(fixture);
    bennu_stmt *stmt = fixture_prepare(fixture, "SELECT sum(v) FROM t WHERE kind = $1");
    for (int round = 0; round < 20; round++)
        assert_true(reads_index(fixture, stmt, 0, "NULL"));
    fixture_run(fixture, "UPSERT INTO t SELECT n, 0, 1 FROM " ROWS);
    assert_false(reads_index(fixture, stmt, 0, "6000"));
    bennu_finalize(stmt);
}

static long estimated_twos(struct fixture *fixture)
{
    const char *rows =
        strstr(fixture_query(fixture, "EXPLAIN SELECT id FROM t WHERE v = 2"), "(rows=");
    return rows != NULL ? strtol(rows + strlen("(rows="), NULL, 10) : -1;
}

FIXTURE_TEST(samples_follow_the_data)
{
    create_table(fixture);
    fixture_run(fixture, "UPSERT INTO t SELECT n, n, 1 FROM " ROWS);
    assert_in_range(estimated_twos(fixture), 1, 10);
    fixture_run(fixture, "UPDATE t SET v = 2");
    /* The store may count a row twice until its versions are merged. */
    assert_in_range(estimated_twos(fixture), 6000, 12000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(the_plan_follows_rare_and_common_values),
        fixture_test(the_plan_follows_narrow_and_wide_ranges),
        fixture_test(the_plan_follows_the_arms_of_an_or),
        fixture_test(the_plan_follows_its_limit),
        fixture_test(a_plan_for_an_empty_table_does_not_outlive_it),
        fixture_test(samples_follow_the_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
