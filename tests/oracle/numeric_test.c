/* The quick ways of decimal arithmetic give PostgreSQL's digits, on numbers of many sizes. */
#include "tests/oracle/oracle.h"
#include "tests/soak.h"

static int set_up(void **state)
{
    int failure = oracle_setup(state);
    if (failure != 0)
        return failure;
    struct buffer sql = {0};
    buffer_printf(&sql,
                  "CREATE TABLE t (n integer PRIMARY KEY, a numeric(18,2), b numeric(18,5),"
                  "  c numeric(4,2), x double precision);"
                  "INSERT INTO t SELECT n, (h * 7919 %% (10 ^ (n %% 14 + 1))::bigint + 1) / 100.0,"
                  "  nullif(h * 104729 %% (10 ^ (n %% 11 + 1))::bigint + 1, 7) / 100000.0,"
                  "  (h %% 1201 - 600) / 100.0, h / 10 ^ (n %% 19)"
                  "  FROM (SELECT n, (n + %d::bigint) * 2654435761 %% 99999999977 AS h"
                  "  FROM generate_series(1, %d) AS g(n)) AS s",
                  (int)(test_seed() % 1000000), (int)test_rounds(1500));
    oracle_run(*state, buffer_text(&sql), buffer_text(&sql));
    oracle_run(*state, "FLUSH", NULL);
    buffer_free(&sql);
    return 0;
}

static void check_all(struct oracle *oracle, const char *const *queries, size_t count)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += !oracle_agrees(oracle, queries[i], ROWS_IN_ANY_ORDER);
    assert_int_equal(wrong, 0);
}

TEST(quotients_and_roundings_have_the_same_digits)
{
    static const char *const queries[] = {
        "SELECT n, a / b, -b / a, c / b, a / -7, 10000 / a, n / 9999.0 FROM t",
        "SELECT n % 50, sum(c / a), sum(c / 3), avg(b) FROM t WHERE a < 1e6 GROUP BY 1",
        "SELECT n, round(b * c, 3), trunc(b * c, 1), floor(b * c), ceil(b * c), round(c) FROM t",
        "SELECT n, (b * c)::numeric(12,2), (a * c)::bigint, x::numeric, x, x::real FROM t",
        "SELECT n % 400, stddev(a), stddev_pop(b), stddev(n), variance(c) FROM t GROUP BY 1",
    };
    check_all(*state, queries, COUNT_OF(queries));
}

TEST(roots_and_logarithms_have_the_same_digits)
{
    static const char *const queries[] = {
        "SELECT n, ln(a), ln(b), ln(1 + b / 1000000), log(a), log(b + 1, a), exp(c) FROM t",
        "SELECT n, sqrt(a), sqrt(b), sqrt(a * b), sqrt(a / b) FROM t",
        "SELECT n, a ^ 2, c ^ (n % 9), (abs(c) + 0.5) ^ c, b ^ 0.5 FROM t",
    };
    struct oracle *oracle = *state;
    /* Older versions choose other scales for the last two. */
    check_all(oracle, queries, PQserverVersion(oracle->postgres) >= 180000 ? COUNT_OF(queries) : 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quotients_and_roundings_have_the_same_digits),
        cmocka_unit_test(roots_and_logarithms_have_the_same_digits),
    };
    return cmocka_run_group_tests(tests, set_up, oracle_teardown);
}
