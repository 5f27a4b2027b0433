/* Reads give the right rows in few round trips. */
#include <stdio.h>

#include "api/handles.h"
#include "exec/session/database.h"
#include "kv/hbase/client/client.h"
#include "kv/hbase/hbase.h"
#include "tests/api/fixture.h"
#include "tests/hbase/database.h"

static int set_up(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    assert_non_null(fixture);
    test_database_name(fixture->path);
    fixture_reopen(fixture);
    fixture_run(fixture,
                "CREATE TABLE orders (u INT, n INT, item INT, note TEXT, PRIMARY KEY (u, n DESC)) "
                "SPLIT ON (100, 200);"
                "CREATE INDEX by_item ON orders (item);"
                "CREATE TABLE salted (k INT PRIMARY KEY, v INT) SALT_BUCKETS=4;"
                "UPSERT INTO orders SELECT i / 40, i % 40, i / 2, 'note ' || i "
                "FROM generate_series(0, 11999) g(i);"
                "UPSERT INTO salted SELECT i, -i FROM generate_series(1, 1000) g(i);"
                "SET pushdown = off");
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    fixture_close(fixture);
    test_database_remove(fixture->path);
    buffer_free(&fixture->text);
    free(fixture);
    return 0;
}

static uint64_t sum_figures(const char *text, const char *name)
{
    uint64_t sum = 0;
    for (; (text = strstr(text, name)) != NULL; text++)
        sum += strtoull(text + strlen(name), NULL, 10);
    return sum;
}

/* The query's plan has `step`, and it gives `rows` in at most so many calls to the servers. */
static void check(struct fixture *fixture, const char *sql, const char *step, const char *rows,
                  uint64_t calls)
{
    char explain[512];
    assert_query(sql, rows);
    snprintf(explain, sizeof explain, "EXPLAIN ANALYZE %s", sql);
    const char *plan = fixture_query(fixture, explain);
    uint64_t made = sum_figures(plan, "pages_read=");
    if (strstr(plan, step) == NULL || made == 0 || made > calls)
        test_fail("%s", plan);
}

FIXTURE_TEST(a_point_read_and_a_short_scan_are_one_call)
{
    check(fixture, "SELECT note FROM orders WHERE u = 7 AND n = 3", "POINT", "note 283", 1);
    check(fixture, "SELECT n FROM orders WHERE u = 7 ORDER BY n DESC LIMIT 3", "RANGE",
          "39 ; 38 ; 37", 1);
    assert_true(sum_figures(buffer_text(&fixture->text), "network_bytes=") < 400);
    check(fixture, "SELECT n FROM orders WHERE u = 7 ORDER BY n LIMIT 2", "REVERSE", "0 ; 1", 1);
    check(fixture, "SELECT count(*) FROM orders WHERE u = 7", "RANGE", "40", 1);
    check(fixture, "SELECT max(u) FROM orders", "REVERSE", "299", 1);
}

FIXTURE_TEST(lists_and_fetches_are_batched)
{
    check(fixture, "SELECT sum(v) FROM salted WHERE k IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 2000)",
          "POINT", "-142", 2);
    check(fixture,
          "SELECT /*+ INDEX(orders by_item) */ count(note) FROM orders WHERE item BETWEEN 1 AND 50",
          "by_item", "100", 2);
    check(fixture, "SELECT k FROM salted WHERE k > 500 ORDER BY k LIMIT 3", "MERGE",
          "501 ; 502 ; 503", 4);
    check(fixture, "SELECT /*+ SKIP_SCAN */ count(*) FROM orders WHERE n = 5", "SKIP", "300", 20);
}

FIXTURE_TEST(lookup_joins_are_batched)
{
    check(fixture,
          "SELECT count(note) FROM generate_series(0, 79) g(i) JOIN orders ON u = i AND n = i % 40",
          "POINT", "80", 2);
    /* A scan for each of the 20 ranges, and two batches of rows. */
    check(fixture,
          "SELECT count(note) FROM generate_series(1, 20) g(i), "
          "LATERAL (SELECT note FROM orders WHERE item = i LIMIT 5) o",
          "by_item", "40", 22);
    /* Reading ahead must not meet the error of a row whose turn never comes. */
    assert_query("SELECT v FROM generate_series(1, 9) g(i), "
                 "LATERAL (SELECT v FROM salted WHERE k = 12 / (5 - i) LIMIT 1) s LIMIT 2",
                 "-3 ; -4");
}

FIXTURE_TEST(long_scans_cross_regions_in_large_pages)
{
    check(fixture, "SELECT count(*), sum(item), max(note) FROM orders", "FULL",
          "12000|35994000|note 9999", 12);
    check(fixture, "SELECT u, n FROM orders ORDER BY u DESC, n OFFSET 11999", "FULL", "0|39", 12);
    check(fixture, "SELECT count(*) FROM orders WHERE u < 50 OR u BETWEEN 90 AND 210 OR u > 280",
          "SCAN", "7600", 12);
}

FIXTURE_TEST(deleted_rows_do_not_end_a_short_scan)
{
    fixture_run(fixture, "DELETE FROM salted WHERE k <= 400");
    assert_query("SELECT k FROM salted ORDER BY k LIMIT 2", "401 ; 402");
}

static void assert_estimate(struct fixture *fixture, const char *condition, uint64_t rows)
{
    char sql[256];
    snprintf(sql, sizeof sql, "EXPLAIN SELECT note FROM orders WHERE %s", condition);
    assert_in_range(strtoull(strstr(fixture_query(fixture, sql), "rows=") + 5, NULL, 10), rows / 2,
                    rows * 2);
}

FIXTURE_TEST(estimates_are_close_and_cost_no_call)
{
    const struct hbase_traffic *traffic =
        hbase_client_traffic(hbase_store_of(fixture->db->database->store)->client);
    assert_estimate(fixture, "true", 12000);
    assert_estimate(fixture, "u = 270", 40);
    assert_estimate(fixture, "u BETWEEN 50 AND 149", 4000);
    fixture_run(fixture, "ANALYZE orders");
    assert_estimate(fixture, "item < 1500", 3000);
    /* What calls there are follow the clock: they renew the catalog's lease, or a sample. */
    uint64_t before = traffic->calls;
    for (int i = 0; i < 200; i++)
        fixture_query(fixture, "EXPLAIN SELECT * FROM orders WHERE u < 50 AND item > 9");
    assert_true(traffic->calls - before < 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_point_read_and_a_short_scan_are_one_call),
        cmocka_unit_test(lists_and_fetches_are_batched),
        cmocka_unit_test(lookup_joins_are_batched),
        cmocka_unit_test(long_scans_cross_regions_in_large_pages),
        cmocka_unit_test(deleted_rows_do_not_end_a_short_scan),
        cmocka_unit_test(estimates_are_close_and_cost_no_call),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
