/* Queries whose state is larger than memory_limit. */
#include <stdio.h>

#include "tests/api/fixture.h"

static void assert_spills(struct fixture *fixture, const char *query, const char *expected)
{
    char explain[512];
    snprintf(explain, sizeof explain, "EXPLAIN ANALYZE %s", query);
    fixture_run(fixture, "SET memory_limit = '256MB'");
    assert_query(query, expected);
    assert_null(strstr(fixture_query(fixture, explain), "spill"));
    fixture_run(fixture, "SET memory_limit = '16MB'");
    assert_query(query, expected);
    assert_non_null(strstr(fixture_query(fixture, explain), "spill"));
}

FIXTURE_TEST(not_in_spills_its_keys)
{
    assert_spills(fixture,
                  "SELECT count(*) FROM generate_series(1::bigint, 30000) a WHERE a * 1003 NOT IN "
                  "(SELECT b % 150000 * 3009 FROM generate_series(1::bigint, 170000) b)",
                  "20000");
    assert_spills(
        fixture,
        "SELECT count(*), count(found), sum(found::int) FROM (SELECT repeat('x', 100) || "
        "a IN (SELECT repeat('x', 100) || nullif(2 * b, 8) FROM generate_series(1, 40000) "
        "b) AS found FROM generate_series(1, 20000) a) t",
        "20000|9999|9999");
    assert_spills(fixture,
                  "SELECT count(*) FROM generate_series(1, 20000) a WHERE (a, repeat('y', 90)) NOT "
                  "IN (SELECT 4 * b, repeat('y', 90) FROM generate_series(1, 40000) b)",
                  "15000");
}

FIXTURE_TEST(a_recursive_union_spills_what_it_has_seen)
{
    /* Each round also reaches rows from long before, and the last ones reach nothing new. */
    assert_spills(fixture,
                  "WITH RECURSIVE r(n, t) AS (SELECT g, nullif(repeat('z', g % 4 * 50), '') FROM "
                  "generate_series(0, 1999) g UNION SELECT (n + step) % 40000, t FROM r, (VALUES "
                  "(2000), (36000)) v(step) WHERE step = 2000 OR n > 4000) "
                  "SELECT count(*), count(t), sum(n) FROM r",
                  "40000|30000|799980000");
}

FIXTURE_TEST(one_group_may_take_much_of_a_small_limit)
{
    fixture_run(fixture, "SET memory_limit = '16MB'");
    assert_query("SELECT length(percentile_disc(0.5) WITHIN GROUP (ORDER BY repeat('x', 995) "
                 "|| g + 10000)) FROM generate_series(1, 6000) g",
                 "1000");
    assert_query("SELECT length(string_agg(repeat('x', 1000), '')) FROM generate_series(1, 9000) g "
                 "GROUP BY g % 10 = 0 ORDER BY 1",
                 "900000 ; 8100000");
    assert_query("SELECT sum(n) FROM (SELECT length(string_agg(repeat('x', 1000), '')) n FROM "
                 "generate_series(1, 20000) g GROUP BY g % 10) t",
                 "20000000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(not_in_spills_its_keys),
        fixture_test(a_recursive_union_spills_what_it_has_seen),
        fixture_test(one_group_may_take_much_of_a_small_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
