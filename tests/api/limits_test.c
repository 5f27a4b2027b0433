/* Huge and deeply nested statements are answered or refused, even on a small stack. */
#include <pthread.h>

#include "base/limit.h"
#include "tests/api/fixture.h"

/* The statement is `head`, `count` of `open`, `middle`, and `count` of `close`. */
struct shape {
    const char *head;
    const char *open; /* Each # in it is the repeat's number. */
    const char *middle;
    const char *close;
    const char *answer;
};

static const struct shape nested[] = {
    {"SELECT ", "(", "k", ")", "1"},
    {"SELECT ", "abs(", "k", ")", "1"},
    {"SELECT ", "", "k", " + 0", "1"},
    {"SELECT ", "+ ", "k", "", "1"},
    {"SELECT ", "", "k", "::bigint", "1"},
    {"SELECT ", "NOT ", "k = 1", "", "t"},
    {"SELECT ", "", "k", " IS NULL", "f"},
    {"SELECT ", "CASE WHEN k = 0 THEN 0 ELSE ", "k", " END", "1"},
    {"SELECT ", "coalesce(n, ", "k", ")", "1"},
};

static const struct shape nested_queries[] = {
    {"SELECT ", "(SELECT ", "k", ")", "1"},
    {"SELECT ", "(SELECT max(k) FROM t WHERE k = ", "1", ")", "1"},
    {"SELECT ", "EXISTS (SELECT FROM t WHERE ", "k = 1", ")", "t"},
    {"SELECT ", "k FROM (SELECT ", "k FROM t", " LIMIT 5) s", "1"},
    {"SELECT k FROM t ", "INTERSECT SELECT 1 ", "", "", "1"},
    {"SELECT count(*) FROM t ", "JOIN t t# USING (k) ", "", "", "1"},
    {"SELECT count(*) FROM t ", ", t t# ", "", "", "1"},
    {"", "WITH w AS (", "SELECT 1 AS k", ") SELECT k FROM w", "1"},
};

struct job {
    struct fixture *fixture;
    const char *sql;
    const char *answer;
};

static void *run_job(void *argument)
{
    struct job *job = argument;
    job->answer = fixture_query(job->fixture, job->sql);
    return NULL;
}

static void repeat(struct buffer *sql, const char *piece, int count)
{
    for (int i = 0; i < count; i++) {
        for (const char *at = piece; *at != '\0'; at++) {
            if (*at == '#')
                buffer_printf(sql, "%d", i);
            else
                buffer_append_byte(sql, *at);
        }
    }
}

static const char *run_shape(struct fixture *fixture, const struct shape *shape, int count,
                             const char *tail, size_t stack_size)
{
    struct buffer sql = {0};
    buffer_append_text(&sql, shape->head);
    repeat(&sql, shape->open, count);
    buffer_append_text(&sql, shape->middle);
    repeat(&sql, shape->close, count);
    buffer_append_text(&sql, tail);
    struct job job = {fixture, buffer_text(&sql)};
    pthread_attr_t attributes;
    pthread_t thread;
    assert_int_equal(pthread_attr_init(&attributes), 0);
    assert_int_equal(pthread_attr_setstacksize(&attributes, stack_size), 0);
    assert_int_equal(pthread_create(&thread, &attributes, run_job, &job), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_attr_destroy(&attributes);
    buffer_free(&sql);
    return job.answer;
}

/* A sanitizer makes frames several times as large. */
#ifdef BENNU_BASELINE_KERNELS
#define SMALL_STACK ((size_t)4 << 20)
#else
#define SMALL_STACK ((size_t)512 << 10)
#endif
#define LARGE_STACK (16 * SMALL_STACK)

static void make_table(struct fixture *fixture)
{
    fixture_run(fixture, "CREATE TABLE t (k INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1)");
}

static void assert_answer(const struct shape *shape, const char *answer, const char *expected)
{
    if (strcmp(answer, expected) != 0)
        test_fail("%s%s%s%s gave %s", shape->head, shape->open, shape->middle, shape->close,
                  answer);
}

FIXTURE_TEST(expressions_nest_up_to_the_limit_and_no_further)
{
    make_table(fixture);
    for (const struct shape *shape = nested; shape < nested + COUNT_OF(nested); shape++) {
        assert_answer(shape, run_shape(fixture, shape, LIMIT_NESTING - 10, " FROM t", SMALL_STACK),
                      shape->answer);
        assert_answer(shape, run_shape(fixture, shape, LIMIT_NESTING + 1, " FROM t", SMALL_STACK),
                      SQLSTATE_TOO_COMPLEX);
        assert_answer(shape, run_shape(fixture, shape, 30000, " FROM t", SMALL_STACK),
                      SQLSTATE_TOO_COMPLEX);
    }
}

FIXTURE_TEST(queries_nest_as_far_as_the_stack_allows)
{
    make_table(fixture);
    for (size_t i = 0; i < COUNT_OF(nested_queries); i++) {
        const struct shape *shape = &nested_queries[i];
        const char *tail = i == 0 ? " FROM t" : "";
        assert_answer(shape, run_shape(fixture, shape, 64, tail, SMALL_STACK), shape->answer);
        assert_answer(shape, run_shape(fixture, shape, 300, tail, LARGE_STACK), shape->answer);
        for (int count = 100; count < LIMIT_NESTING; count *= 2) {
            const char *answer = run_shape(fixture, shape, count, tail, SMALL_STACK);
            if (strcmp(answer, SQLSTATE_TOO_COMPLEX) != 0)
                assert_answer(shape, answer, shape->answer);
        }
        assert_answer(shape, run_shape(fixture, shape, 5000, tail, LARGE_STACK),
                      SQLSTATE_TOO_COMPLEX);
    }
}

FIXTURE_TEST(flat_lists_are_not_nesting)
{
    static const struct shape flat[] = {
        {"SELECT k FROM t WHERE k IN (", "#, ", "0)", "", "1"},
        {"SELECT k FROM t WHERE (k, k) IN (", "(#, #), ", "(0, 0))", "", "1"},
        {"SELECT k FROM t WHERE ", "k = # OR ", "false", "", "1"},
        {"SELECT k FROM t WHERE ", "k > -# AND ", "true", "", "1"},
        {"SELECT k FROM t WHERE ", "EXISTS (SELECT FROM t u WHERE u.k = t.k) AND ", "true", "",
         "1"},
        {"SELECT CASE k ", "WHEN # THEN # ", "END FROM t", "", "1"},
        {"SELECT count(*) FROM (", "SELECT # UNION ALL ", "SELECT 0) s", "", "5001"},
        {"SELECT count(*) FROM (VALUES ", "(#), ", "(0)) s", "", "5001"},
        {"UPSERT INTO t VALUES ", "(#, 1), ", "(0, 0)", "", ""},
    };
    make_table(fixture);
    for (const struct shape *shape = flat; shape < flat + COUNT_OF(flat); shape++)
        assert_answer(shape, run_shape(fixture, shape, 5000, "", SMALL_STACK), shape->answer);
    assert_query("SELECT count(*) FROM t", "5000");
}

FIXTURE_TEST(text_that_doubles_at_each_level_is_refused)
{
    static const struct shape doubling[] = {
        {"SELECT ", "(", "(k = 1)", " BETWEEN true AND true)"},
        {"SELECT ", "CASE ", "k", " WHEN 0 THEN 1 WHEN 1 THEN 0 END"},
        {"", "WITH w AS NOT MATERIALIZED (", "SELECT 1 AS k", ") SELECT a.k FROM w a, w b"},
    };
    make_table(fixture);
    for (size_t i = 0; i < COUNT_OF(doubling); i++)
        assert_answer(&doubling[i],
                      run_shape(fixture, &doubling[i], 40, i < 2 ? " FROM t" : "", LARGE_STACK),
                      SQLSTATE_TOO_COMPLEX);
}

FIXTURE_TEST(parameters_are_counted_and_typed)
{
    make_table(fixture);
    assert_query("SELECT $65536", SQLSTATE_TOO_MANY_ARGUMENTS);
    assert_query("SELECT $2", SQLSTATE_INDETERMINATE_TYPE);
    assert_query("SELECT ?, $1", SQLSTATE_SYNTAX_ERROR);
    bennu_stmt *stmt = fixture_prepare(fixture, "SELECT ?||'a' FROM t WHERE k=? LIMIT ?");
    assert_int_equal(bennu_parameter_type(stmt, 1), BENNU_TEXT);
    assert_int_equal(bennu_parameter_type(stmt, 2), BENNU_INTEGER);
    assert_int_equal(bennu_parameter_type(stmt, 3), BENNU_BIGINT);
    bennu_finalize(stmt);
    stmt = fixture_prepare(fixture, "SELECT k FROM t WHERE $1 IS NULL OR k = $1");
    assert_int_equal(bennu_bind_int64(stmt, 1, 1), BENNU_OK);
    assert_string_equal(fixture_rows(fixture, stmt), "1");
    bennu_finalize(stmt);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(expressions_nest_up_to_the_limit_and_no_further),
        fixture_test(queries_nest_as_far_as_the_stack_allows),
        fixture_test(flat_lists_are_not_nesting),
        fixture_test(text_that_doubles_at_each_level_is_refused),
        fixture_test(parameters_are_counted_and_typed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
