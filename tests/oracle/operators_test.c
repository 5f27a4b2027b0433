/*
 * The operators against PostgreSQL, on enough rows to be shared between threads and to spill.
 * Each query runs with plenty of memory, and with very little.
 */
#include <stdio.h>

#include "api/handles.h"
#include "base/hash.h"
#include "exec/session/database.h"
#include "tests/oracle/oracle.h"
#include "tests/soak.h"

#define PICK(random, choices) ((choices)[random_below(random, COUNT_OF(choices))])

struct condition {
    unsigned threads;
    size_t memory;
};

/* The last is below what SET allows, so that merges and partitions need several levels. */
enum { ROOMY, SQUEEZED, CONDITION_COUNT };
static const struct condition conditions[] = {{3, 1 << 30}, {3, 128 << 10}};

static void impose(struct oracle *oracle, struct condition condition)
{
    pool_set_threads(oracle->db->database->pool, condition.threads);
    budget_set_limit(&oracle->db->database->budget, condition.memory);
}

/* Doubles are quarters, so that their sums do not depend on the order of the terms. */
static const char tables[] =
    "CREATE TABLE big (id integer PRIMARY KEY, few integer, many integer, far bigint, tag text,"
    "  word text, pad char(4), price numeric(10,2), loose numeric, x double precision, day date);"
    "INSERT INTO big SELECT n, nullif(n * 7 % 5, 4), nullif(n * 7919 % 12011, 3),"
    "  (n * 31 % 20011) * 1000000007::bigint - 9000000000000, nullif('t' || n % 7, 't3'),"
    "  nullif('a long common prefix/' || n * 13 % 15013, 'a long common prefix/5'), 'p' || n % 3,"
    "  nullif(n * 37 % 10007 - 5000, 9) / 100.0, (n % 997 - 300) * 1.5, (n * 11 % 4001 - 2000) / "
    "4.0,"
    "  date '2020-01-01' + n / 100 FROM generate_series(1, 34000) AS g(n);"
    "CREATE TABLE small (id integer PRIMARY KEY, a integer, b integer, c text, d numeric(6,1),"
    "  e double precision, at timestamp);"
    "INSERT INTO small SELECT n, nullif(n % 4, 3), nullif(n * n % 23, 4), nullif('c' || n % 6, "
    "'c2'),"
    "  nullif(n % 17, 5) / 2.0, (n * 5 % 31) / 4.0,"
    "  timestamp '2024-01-01' + n % 29 * interval '7 hours' FROM generate_series(1, 150) AS g(n)";

static int set_up(void **state)
{
    int failure = oracle_setup(state);
    if (failure == 0) {
        oracle_run(*state, tables, tables);
        oracle_run(*state, "FLUSH", "ANALYZE; SET jit = off");
        /* Some rows stay in the memtable, and hide others. */
        const char *change = "UPDATE big SET few = 2, tag = 'new' WHERE id % 1000 = 1";
        oracle_run(*state, change, change);
    }
    return failure;
}

static size_t count_disagreements(struct oracle *oracle, const char *sql, enum row_order order,
                                  size_t condition_count)
{
    struct answer postgres = {0}, bennu = {0};
    size_t wrong = 0;
    answer_from_postgres(oracle, sql, order, &postgres);
    if (postgres.sqlstate[0] == '4')
        test_fail("%s: %s", sql, buffer_text(&postgres.text));
    for (size_t i = 0; i < condition_count && wrong == 0; i++) {
        impose(oracle, conditions[i]);
        answer_from_bennu(oracle, sql, order, &bennu);
        if (!answers_agree(sql, &postgres, &bennu)) {
            print_message("with %u threads and %zu bytes\n", conditions[i].threads,
                          conditions[i].memory);
            wrong++;
        }
    }
    answer_free(&postgres);
    answer_free(&bennu);
    return wrong;
}

static void check_all(struct oracle *oracle, const char *const *queries, size_t count,
                      enum row_order order)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += count_disagreements(oracle, queries[i], order, CONDITION_COUNT);
    assert_int_equal(wrong, 0);
}

TEST(filters_keep_the_same_rows)
{
    static const char *const queries[] = {
        "SELECT id, tag FROM big WHERE many < 300 AND few = 1",
        "SELECT id FROM big WHERE day BETWEEN '2020-03-01' AND '2020-03-05' OR day IS NULL",
        "SELECT count(*) FROM big WHERE day > '2020-02-01' AND tag <> 't1' AND few IS NOT NULL",
        "SELECT count(*) FROM big WHERE day IN ('2020-01-02', '2021-01-01', NULL) AND price > -20",
        "SELECT count(*) FROM big WHERE few <> 0 AND 10 / few > 3 AND word LIKE '%/1%'",
        "SELECT count(*) FROM big WHERE 10 / few > 3",
        "SELECT count(*) FROM (SELECT id FROM big WHERE many % 10 = 0 LIMIT 3000 OFFSET 5) AS s",
    };
    check_all(*state, queries, COUNT_OF(queries), ROWS_IN_ANY_ORDER);
}

TEST(groups_have_the_same_keys_and_totals)
{
    static const char *const queries[] = {
        "SELECT count(*), count(few), sum(far), avg(many), min(tag), max(word), sum(price), sum(x),"
        "  min(price), max(loose), min(x), max(day), max(pad), avg(loose), avg(x) FROM big",
        "SELECT few, tag, pad, count(*), sum(many), avg(price), min(word), max(x), max(price),"
        "  min(far), sum(far) FROM big GROUP BY 1, 2, 3",
        "SELECT many, count(*), sum(price), max(tag), min(id) FROM big GROUP BY 1",
        "SELECT far, count(*), sum(x) FROM big GROUP BY 1 HAVING count(*) > 1",
        "SELECT word, few, count(*) FROM big GROUP BY 1, 2 HAVING max(id) % 9 = 0",
        "SELECT price, loose, x, count(*) FROM big WHERE id % 3 = 0 GROUP BY 1, 2, 3",
        "SELECT CASE WHEN id < 30000 THEN id / 9 ELSE far END, count(*) FROM big GROUP BY 1",
        "SELECT DISTINCT -id / 3 FROM big",
        "SELECT count(DISTINCT many), count(DISTINCT word), sum(DISTINCT price) FROM big",
        "SELECT tag, count(DISTINCT far), count(*) FILTER (WHERE x > 0),"
        "  sum(100 / few) FILTER (WHERE few <> 0), count(DISTINCT few) FILTER (WHERE id < 3)"
        "  FROM big GROUP BY 1",
        "SELECT few, tag, many / 3, grouping(few, tag), count(*), count(DISTINCT pad) FROM big"
        "  GROUP BY GROUPING SETS (CUBE (few, tag), (many / 3), ())",
        "SELECT many / 4, string_agg(tag, ',' ORDER BY id DESC), array_agg(DISTINCT few),"
        "  json_agg(price ORDER BY id) FROM big GROUP BY 1",
        "SELECT few, percentile_cont('{0, 0.25, 1}'::float8[]) WITHIN GROUP (ORDER BY x),"
        "  percentile_disc(0.9) WITHIN GROUP (ORDER BY word DESC), mode() WITHIN GROUP (ORDER BY "
        "tag),"
        "  var_samp(many), stddev_pop(price), round(corr(x, many)::numeric, 9), bit_xor(id),"
        "  bool_and(x < 500) FROM big GROUP BY 1",
        "SELECT count(*), sum(few), max(tag) FROM big WHERE many < 0",
        /* Enough rows for doubles to be summed in lanes. */
        "SELECT few, sum(x), avg(x) FROM big, generate_series(1, 8) GROUP BY ROLLUP (few)",
    };
    check_all(*state, queries, COUNT_OF(queries), ROWS_IN_ANY_ORDER);
}

TEST(sorts_give_the_same_order)
{
    static const char *const queries[] = {
        "SELECT id, word FROM big ORDER BY word DESC, few NULLS FIRST, id",
        "SELECT id FROM big ORDER BY pad, price DESC NULLS LAST, loose, id DESC",
        "SELECT id FROM big ORDER BY x * 2, far",
        "SELECT id, word FROM big ORDER BY many DESC, id LIMIT 20",
        "SELECT id FROM big ORDER BY many, id LIMIT 5 OFFSET 4000",
        "SELECT id FROM big ORDER BY day DESC, id LIMIT 150",
        "SELECT id FROM big WHERE few = 1 ORDER BY price NULLS FIRST, id LIMIT 7",
        "SELECT id FROM big ORDER BY word, id LIMIT 10",
        "SELECT id FROM big ORDER BY loose DESC, id LIMIT 70",
        "SELECT id FROM big ORDER BY x, id LIMIT 30000 OFFSET 10",
        "SELECT many, sum(price) FROM big GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
        "SELECT day FROM big ORDER BY day FETCH FIRST 120 ROWS WITH TIES",
        "SELECT DISTINCT ON (many) many, id FROM big ORDER BY many, x DESC, id",
        "SELECT id, count(*), max(tag) FROM big GROUP BY id ORDER BY id LIMIT 2500",
    };
    check_all(*state, queries, COUNT_OF(queries), ROWS_IN_ORDER);
}

TEST(joins_pair_the_same_rows)
{
    static const char *const queries[] = {
        "SELECT count(*), sum(a.id - b.few), max(b.word) FROM big a JOIN big b USING (many)",
        "SELECT a.id, b.tag FROM big a JOIN big b ON a.far = b.far WHERE b.few = 1 AND b.x > 450",
        "SELECT count(*), count(a.id), count(b.id), sum(b.price) FROM big a"
        "  FULL JOIN big b ON a.word = b.word AND a.few < b.few",
        "SELECT count(*), count(b.id) FROM big a LEFT JOIN big b"
        "  ON a.price = b.loose AND a.few = b.few AND b.id < 3000",
        "SELECT s.id, count(b.id) FROM small s LEFT JOIN big b ON b.many = s.b AND b.x > s.e GROUP "
        "BY 1",
        "SELECT s.c, count(*) FROM big b JOIN small s ON b.few = s.a AND s.id < 9 GROUP BY 1",
        "SELECT count(*) FROM big a WHERE EXISTS"
        "  (SELECT FROM big b WHERE b.many = a.many AND b.word > a.word)",
        "SELECT count(*) FROM big a WHERE NOT EXISTS"
        "  (SELECT FROM big b WHERE b.far = a.far AND b.word < a.word)",
        /* One key has most rows, so its partition takes several passes. */
        "SELECT count(*), count(b.id) FROM big a LEFT JOIN big b"
        "  ON b.id / 31000 = a.many AND b.word = a.word || '' || left(b.tag, 0)",
        "SELECT count(*), count(a.id), count(b.id) FROM big a FULL JOIN big b"
        "  ON a.id / 2 = b.id / 31000 AND b.word < a.word",
        "SELECT count(*) FROM small s JOIN big b ON b.many < s.b AND s.id < 20",
        /* Without keys, inequalities narrow the candidates. */
        "SELECT s.id, count(b.id), sum(b.id) FROM small s LEFT JOIN (SELECT * FROM big WHERE few = "
        "1) b"
        "  ON b.price BETWEEN s.d - s.b AND s.d AND b.x <> s.e GROUP BY 1",
        "SELECT count(*), sum(s.id) FROM small s JOIN big b ON b.id < 3000 AND b.x > s.e AND s.c "
        "|| b.few < b.tag",
        "SELECT count(*), sum(s.id) FROM small s JOIN big b ON b.id < 3000 AND b.pad >= s.c AND "
        "b.loose < s.d",
        "SELECT s.id FROM small s WHERE NOT EXISTS (SELECT FROM small o WHERE o.at > s.at AND o.d "
        "<= s.d)",
        "SELECT count(*) FROM small s LEFT JOIN small o ON s.a <> 0 AND o.b < 20 / s.a",
        "SELECT count(*), sum(c.id) FROM big a JOIN big b ON b.id = a.many JOIN small c ON c.id = "
        "b.many",
        "SELECT s.id, l.*, m.n FROM small s, LATERAL (SELECT count(*), max(x) + s.e FROM small o, "
        "big"
        "  WHERE many = s.b * 999 AND o.id = big.id % 150 AND big.id < 2000) AS l LEFT JOIN LATERAL"
        "  (SELECT count(c) + 1 AS n FROM small WHERE b = l.count) AS m ON true WHERE m.n < 9",
        "SELECT s.id, l.* FROM small s LEFT JOIN LATERAL (SELECT count(*) AS n, sum(e) FROM small"
        "  WHERE b = s.id) AS l ON l.n > 0 OR s.a = 1",
        "SELECT a.id, l.id FROM small a, LATERAL"
        "  (SELECT id FROM big WHERE id > a.b ORDER BY id LIMIT a.a) AS l WHERE a.a IS NOT NULL",
    };
    check_all(*state, queries, COUNT_OF(queries), ROWS_IN_ANY_ORDER);
}

TEST(subqueries_and_set_operations_agree)
{
    static const char *const queries[] = {
        "SELECT many IN (SELECT b FROM small), many NOT IN (SELECT id FROM small), count(*)"
        "  FROM big GROUP BY 1, 2",
        "SELECT id, (a, b) IN (SELECT b, a FROM small WHERE id < 60), d > ALL (SELECT e FROM small"
        "  WHERE id < 3), ARRAY(SELECT id FROM small i WHERE i.b = o.a ORDER BY id) FROM small o",
        "SELECT far NOT IN (SELECT far FROM big WHERE x > 9), word NOT IN (SELECT word FROM big"
        "  WHERE many < 99), count(*) FROM big GROUP BY 1, 2",
        "SELECT few NOT IN (SELECT d FROM small WHERE d > 1), price IN (SELECT e FROM small),"
        "  tag NOT IN (SELECT 't' || a FROM small WHERE a > 0), count(*) FROM big GROUP BY 1, 2, 3",
        "SELECT few, sum((SELECT d FROM small WHERE id = many)), count(*) FILTER (WHERE EXISTS"
        "  (SELECT FROM small WHERE b = many)) FROM big WHERE id < 4000 GROUP BY 1",
        "SELECT (id % 9, far % 4) NOT IN (SELECT id, id % 3 FROM small), count(*) FROM big GROUP "
        "BY 1",
        "SELECT max((SELECT d FROM small WHERE small.id = many)) FROM big",
        "SELECT count(*) FROM big WHERE price > (SELECT avg(price) FROM big WHERE few = 1)",
        "SELECT id, (SELECT max(id) FROM big WHERE many = s.b) FROM small s WHERE id < 20",
        "SELECT (SELECT id FROM big WHERE many = s.b) FROM small s",
        "WITH w AS MATERIALIZED (SELECT many, word FROM big) SELECT count(*), max(a.word)"
        "  FROM w a JOIN w b USING (many)",
        "SELECT count(*), sum(n) FROM (SELECT many FROM big UNION ALL SELECT b FROM small"
        "  UNION ALL SELECT id FROM big WHERE few = 0) AS u(n)",
        "SELECT many FROM big UNION SELECT -b FROM small",
        "SELECT word FROM big WHERE few < 3 INTERSECT ALL SELECT word FROM big WHERE few > 1",
        "SELECT many, pad FROM big EXCEPT SELECT id, pad FROM big",
        "SELECT few FROM big WHERE id < 9000 EXCEPT ALL SELECT a FROM small",
        "WITH RECURSIVE r(n) AS (SELECT id FROM big WHERE id < 5000 UNION"
        "  SELECT many FROM r JOIN big ON id = n + 25000) SELECT count(*), sum(n) FROM r",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r LIMIT "
        "1500",
    };
    check_all(*state, queries, COUNT_OF(queries), ROWS_IN_ANY_ORDER);
}

TEST(large_partitions_have_the_same_windows)
{
    static const char *const queries[] = {
        "SELECT id, rank() OVER w, lag(word, 3000) OVER w, sum(price) OVER w FROM big"
        "  WINDOW w AS (ORDER BY many, id)",
        "SELECT id, sum(many) OVER (PARTITION BY pad ORDER BY id ROWS BETWEEN 2500 PRECEDING AND 9"
        "  FOLLOWING), count(*) OVER (PARTITION BY many) FROM big",
        "SELECT id, min(word) OVER (ORDER BY id DESC ROWS BETWEEN CURRENT ROW AND UNBOUNDED "
        "FOLLOWING)"
        "  FROM big WHERE id < 2200",
        /* Threads share these partitions. */
        "SELECT count(*), sum(a), sum(b), max(c), sum(d) FROM (SELECT row_number() OVER w * few AS "
        "a,"
        "  sum(x) OVER w AS b, lag(word) OVER w AS c, count(*) OVER (w ROWS 1 + 1 PRECEDING) AS d"
        "  FROM big WINDOW w AS (PARTITION BY tag, many % 3 ORDER BY few, far, id)) AS s",
        "SELECT * FROM (SELECT id, avg(price) OVER (PARTITION BY day ORDER BY few) AS a FROM big) "
        "AS s WHERE a > 3",
        /* Rows that cannot be among the first of their group are dropped before the sort. */
        "SELECT * FROM (SELECT id, rank() OVER (ORDER BY price DESC) AS n FROM big) AS s WHERE n < "
        "9",
        "SELECT * FROM (SELECT id, row_number() OVER (PARTITION BY day, tag ORDER BY x DESC, id) "
        "AS n"
        "  FROM big) AS s WHERE n <= 3",
        "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY few ORDER BY many NULLS FIRST) AS n"
        "  FROM big) AS s WHERE 20 > n",
        "SELECT * FROM (SELECT id, rank() OVER (PARTITION BY pad ORDER BY word) AS n, count(*) OVER"
        "  (PARTITION BY pad ORDER BY word) FROM big) AS s WHERE n = 1",
    };
    check_all(*state, queries, COUNT_OF(queries), ROWS_IN_ANY_ORDER);
}

static void append_bound(struct buffer *sql, uint64_t *random, int kind, const char *unit)
{
    static const int distances[] = {0, 1, 2, 5, 40};
    static const char *const names[] = {"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW",
                                        "FOLLOWING", "UNBOUNDED FOLLOWING"};
    if (kind % 2 == 1 && unit != NULL)
        buffer_printf(sql, "interval '%d %s' ", PICK(random, distances), unit);
    else if (kind % 2 == 1)
        buffer_printf(sql, "%d ", PICK(random, distances));
    buffer_append_text(sql, names[kind]);
}

TEST(random_frames_hold_the_same_rows)
{
    /* Those from the first `id` on need rows in one certain order. */
    static const char *const calls[] = {
        "sum(id)",        "count(b) FILTER (WHERE e > 2)",
        "max(c)",         "avg(d)",
        "sum(e)",         "dense_rank()",
        "cume_dist()",    "percent_rank()",
        "array_agg(id)",  "first_value(c)",
        "last_value(id)", "nth_value(id, 3)",
        "ntile(7)",       "lead(d, a, -1)",
    };
    enum { CALLS_FOR_ANY_ORDER = 8 };
    static const char *const keys[] = {"b", "d", "e", "at", "id"};
    static const char *const directions[] = {"", "DESC", "NULLS FIRST", "DESC NULLS LAST"};
    static const char *const units[] = {"ROWS", "RANGE", "GROUPS"};
    static const char *const exclusions[] = {"NO OTHERS", "CURRENT ROW", "GROUP", "TIES"};
    uint64_t random = test_seed();
    struct buffer sql = {0};
    size_t wrong = 0;
    for (uint64_t round = 0; round < test_rounds(150) && wrong < 3; round++) {
        const char *key = PICK(&random, keys), *unit = PICK(&random, units);
        const bool by_rows = unit == units[0], certain = by_rows || strcmp(key, "id") == 0;
        const char *time_unit = unit == units[1] && strcmp(key, "at") == 0 ? "days" : NULL;
        buffer_clear(&sql);
        buffer_append_text(&sql, "SELECT id");
        for (int i = 0; i < 3; i++)
            buffer_printf(
                &sql, ", %s OVER w",
                calls[random_below(&random, certain ? COUNT_OF(calls) : CALLS_FOR_ANY_ORDER)]);
        buffer_printf(&sql, " FROM small WINDOW w AS (%s ORDER BY %s ",
                      random_below(&random, 2) ? "PARTITION BY a" : "", key);
        buffer_printf(&sql, "%s%s %s BETWEEN ", PICK(&random, directions), by_rows ? ", id" : "",
                      unit);
        int start = (int)random_below(&random, 4), least_end = MAX(start, 1);
        append_bound(&sql, &random, start, time_unit);
        buffer_append_text(&sql, " AND ");
        append_bound(&sql, &random, least_end + (int)random_below(&random, 5 - (uint64_t)least_end),
                     time_unit);
        buffer_printf(&sql, " EXCLUDE %s)", PICK(&random, exclusions));
        wrong += count_disagreements(*state, buffer_text(&sql), ROWS_IN_ANY_ORDER, 1);
    }
    buffer_free(&sql);
    assert_int_equal(wrong, 0);
}

static uint64_t bytes_spilled(struct oracle *oracle, struct condition condition, const char *query)
{
    struct answer plan = {0};
    char sql[256];
    snprintf(sql, sizeof sql, "EXPLAIN (ANALYZE, FORMAT JSON) %s", query);
    impose(oracle, condition);
    answer_from_bennu(oracle, sql, ROWS_IN_ORDER, &plan);
    assert_string_equal(plan.sqlstate, "");
    uint64_t total = 0;
    static const char label[] = "\"spilled_bytes\":";
    for (const char *at = buffer_text(&plan.text); (at = strstr(at, label)) != NULL; at++)
        total += strtoull(at + strlen(label), NULL, 10);
    answer_free(&plan);
    return total;
}

TEST(operators_spill_only_when_memory_is_short)
{
    static const char *const queries[] = {
        "SELECT id FROM big ORDER BY word",
        "SELECT word, count(*) FROM big GROUP BY 1",
        "SELECT count(DISTINCT word) FROM big",
        "SELECT count(*) FROM big a JOIN big b USING (word)",
        "SELECT word, count(*) OVER () FROM big",
    };
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        assert_int_equal(bytes_spilled(*state, conditions[ROOMY], queries[i]), 0);
        assert_true(bytes_spilled(*state, conditions[SQUEEZED], queries[i]) > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_keep_the_same_rows),
        cmocka_unit_test(groups_have_the_same_keys_and_totals),
        cmocka_unit_test(sorts_give_the_same_order),
        cmocka_unit_test(joins_pair_the_same_rows),
        cmocka_unit_test(subqueries_and_set_operations_agree),
        cmocka_unit_test(large_partitions_have_the_same_windows),
        cmocka_unit_test(random_frames_hold_the_same_rows),
        cmocka_unit_test(operators_spill_only_when_memory_is_short),
    };
    return cmocka_run_group_tests(tests, set_up, oracle_teardown);
}
