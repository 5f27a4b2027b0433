/* Random queries with joins, subqueries, set operations, groups and windows, against PostgreSQL. */
#include "base/hash.h"
#include "tests/oracle/oracle.h"
#include "tests/soak.h"

#define TABLE_COUNT 4
#define SOURCES_MAX 48
#define DEPTH_MAX 3

/* Every table and subquery has the integer columns a, b and c, so any can stand anywhere. */
struct generator {
    uint64_t random;
    struct buffer sql;
    int sources[SOURCES_MAX]; /* The aliases in sight, the outer ones first. */
    int source_count;
    int first_own; /* Of the innermost query. */
    int next_alias;
    int depth;
    bool has_with;
};

#define PUT(...) buffer_printf(&g->sql, __VA_ARGS__)
#define PICK(...) pick(g, (const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static int below(struct generator *g, int bound)
{
    return (int)random_below(&g->random, (uint64_t)bound);
}

static bool chance(struct generator *g, int percent)
{
    return below(g, 100) < percent;
}

static const char *pick(struct generator *g, const char *const *texts, size_t count)
{
    return texts[below(g, (int)count)];
}

static void put_query(struct generator *g, int width);
static void put_condition(struct generator *g, int size);

static void put_column_from(struct generator *g, int first, int end)
{
    if (first == end) {
        PUT("%d", below(g, 5));
        return;
    }
    int source = g->sources[first + below(g, end - first)];
    PUT("s%d.%c", source, 'a' + below(g, 3));
}

static void put_own_column(struct generator *g)
{
    put_column_from(g, g->first_own, g->source_count);
}

/* One aggregate row, or one row by its key, so that no error depends on the plan. */
static void put_scalar_subquery(struct generator *g)
{
    int alias = g->next_alias++;
    bool by_key = chance(g, 30);
    int column = 'a' + below(g, 3);
    if (by_key)
        PUT("(SELECT s%d.%c FROM t0 s%d WHERE s%d.a = ", alias, column, alias, alias);
    else
        PUT("(SELECT %s(s%d.%c) + 1 FROM t%d s%d WHERE s%d.%c = ", PICK("count", "max", "sum"),
            alias, column, below(g, TABLE_COUNT), alias, alias, 'a' + below(g, 3));
    put_column_from(g, 0, g->source_count);
    if (chance(g, 40)) {
        PUT(" AND s%d.b %s ", alias, PICK("=", "<", "<>"));
        put_column_from(g, chance(g, 50) ? g->source_count : 0, g->source_count);
    }
    PUT(")");
}

static void put_value(struct generator *g, int size)
{
    int kind = below(g, size > 0 ? 12 : 7);
    if (kind < 6) {
        put_column_from(g, kind == 0 ? 0 : g->first_own, g->source_count);
    } else if (kind == 6) {
        PUT("%s", PICK("0", "1", "2", "3", "4", "NULL::int"));
    } else if (kind < 10) {
        PUT("%s(", kind == 7 ? "" : PICK("coalesce", "nullif", "greatest"));
        put_value(g, size - 1);
        PUT("%s", kind == 7 ? PICK(" + ", " - ") : ", ");
        put_value(g, size - 1);
        PUT(")");
    } else if (kind == 10) {
        PUT("CASE WHEN ");
        put_condition(g, size - 1);
        PUT(" THEN ");
        put_value(g, size - 1);
        PUT("%s END", PICK("", " ELSE 2"));
    } else {
        put_scalar_subquery(g);
    }
}

static void put_subquery_condition(struct generator *g)
{
    int width = 1;
    if (chance(g, 45)) {
        PUT("%sEXISTS", PICK("", "NOT "));
    } else if (chance(g, 20)) {
        width = 2;
        PUT("(");
        put_own_column(g);
        PUT(", ");
        put_own_column(g);
        PUT(") %s", PICK("IN", "NOT IN"));
    } else {
        put_value(g, 0);
        PUT(" %s", PICK("IN", "IN", "NOT IN", "NOT IN", "< ANY", ">= ALL", "<> ALL"));
    }
    PUT(" (");
    put_query(g, width);
    PUT(")");
}

static void put_condition(struct generator *g, int size)
{
    int kind = below(g, size > 0 ? 12 : 6);
    if (kind >= 9 && g->depth < DEPTH_MAX) {
        put_subquery_condition(g);
    } else if (kind >= 6) {
        PUT("%s(", PICK("", "", "", "NOT "));
        put_condition(g, size - 1);
        PUT(" %s ", PICK("AND", "AND", "OR"));
        put_condition(g, size - 1);
        PUT(")");
    } else if (kind == 5) {
        put_own_column(g);
        PUT(" %s", PICK("IS NULL", "IS NOT NULL", "IN (1, 3)", "= 2", "BETWEEN 1 AND 3"));
    } else {
        put_value(g, size);
        PUT(" %s ", PICK("=", "=", "=", "<", ">=", "<>", "IS NOT DISTINCT FROM"));
        put_value(g, size);
    }
}

/* An equality between the sources from `first` on and those from `outer` to there. */
static void put_link(struct generator *g, int outer, int first)
{
    put_column_from(g, first, g->source_count);
    PUT(" = ");
    put_column_from(g, outer, first);
}

static void put_source(struct generator *g, bool may_be_lateral)
{
    int count = g->source_count;
    if (g->depth < DEPTH_MAX && chance(g, 25)) {
        bool lateral = may_be_lateral && chance(g, 40);
        int hidden[SOURCES_MAX];
        memcpy(hidden, g->sources, sizeof hidden);
        g->source_count = lateral ? count : g->first_own;
        PUT("%s(", lateral ? "LATERAL " : "");
        put_query(g, 3);
        PUT(")");
        memcpy(g->sources, hidden, sizeof hidden);
    } else if (g->has_with && chance(g, 30)) {
        PUT("w");
    } else {
        PUT("t%d", below(g, TABLE_COUNT));
    }
    g->sources[count] = g->next_alias++;
    g->source_count = count + 1;
    PUT(" s%d", g->sources[count]);
}

static void put_from(struct generator *g)
{
    PUT(" FROM ");
    put_source(g, false);
    for (int joins = below(g, g->depth == 1 ? 4 : 2); joins > 0; joins--) {
        const char *kind = PICK("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL");
        PUT(" %s JOIN ", kind);
        put_source(g, kind[0] == 'I' || kind[0] == 'L');
        PUT(" ON ");
        put_link(g, g->first_own, g->source_count - 1);
        /* PostgreSQL needs a FULL join's condition to be made of equalities. */
        if (kind[0] != 'F' && chance(g, 40)) {
            PUT(" %s ", PICK("AND", "AND", "OR"));
            put_condition(g, below(g, 2));
        }
    }
}

static void put_where(struct generator *g)
{
    PUT(" WHERE true");
    if (g->first_own > 0 && chance(g, 70)) {
        PUT(" AND ");
        put_link(g, 0, g->first_own);
    }
    for (int terms = below(g, 3); terms > 0; terms--) {
        PUT(" AND ");
        put_condition(g, below(g, 3));
    }
}

/* Each gives the same value to rows that tie, so no order among them shows. */
static void put_window_call(struct generator *g)
{
    bool ranks = chance(g, 40);
    PUT("%s(", ranks ? PICK("rank", "dense_rank") : PICK("count", "sum", "min"));
    if (!ranks)
        put_own_column(g);
    PUT(") OVER (PARTITION BY ");
    put_own_column(g);
    PUT(" ORDER BY ");
    put_own_column(g);
    PUT(" %s %s)::int", PICK("", "DESC", "NULLS FIRST"),
        PICK("", "", "RANGE 1 PRECEDING", "GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING"));
}

enum shape { SHAPE_PLAIN, SHAPE_WINDOW, SHAPE_GROUPS, SHAPE_TOTAL };

static void put_target(struct generator *g, enum shape shape, int place)
{
    if (shape == SHAPE_TOTAL || (shape == SHAPE_GROUPS && place > 0)) {
        PUT("%s(%s", PICK("count", "sum", "max"), PICK("", "", "DISTINCT "));
        put_own_column(g);
        PUT(")::int");
    } else if (shape == SHAPE_GROUPS) {
        put_own_column(g);
    } else if (shape == SHAPE_WINDOW && place == 1) {
        put_window_call(g);
    } else {
        put_value(g, chance(g, 30));
    }
    PUT(" AS %c", 'a' + place);
}

static void put_select(struct generator *g, int width)
{
    int first_own = g->first_own;
    g->first_own = g->source_count;
    /* The select list comes first in the text, but needs the sources. */
    struct buffer before = g->sql;
    g->sql = (struct buffer){0};
    put_from(g);
    put_where(g);
    struct buffer from = g->sql;
    g->sql = before;
    enum shape shape = chance(g, 60) ? SHAPE_PLAIN : (enum shape)below(g, 4);
    PUT("SELECT %s", chance(g, 12) ? "DISTINCT " : "");
    for (int i = 0; i < width; i++) {
        PUT("%s", i > 0 ? ", " : "");
        put_target(g, shape, i);
    }
    buffer_append(&g->sql, buffer_slice(&from));
    buffer_free(&from);
    if (shape == SHAPE_GROUPS)
        PUT(" GROUP BY %s%s", PICK("1", "1", "ROLLUP (1)"), PICK("", "", " HAVING count(*) > 1"));
    g->source_count = g->first_own;
    g->first_own = first_own;
}

static void put_query(struct generator *g, int width)
{
    g->depth++;
    put_select(g, width);
    if (chance(g, 15)) {
        PUT(" %s %s ", PICK("UNION", "UNION", "INTERSECT", "EXCEPT"), PICK("ALL", "DISTINCT"));
        put_select(g, width);
    }
    if (chance(g, 12)) {
        PUT(" ORDER BY 1 DESC%s%s", width > 1 ? ", 2" : "", width > 2 ? ", 3" : "");
        PUT(" LIMIT %d%s", 1 + below(g, 4), PICK("", " OFFSET 1"));
    }
    g->depth--;
}

static void make_tables(struct oracle *oracle, struct generator *g)
{
    static const char *const definitions[TABLE_COUNT] = {
        "a INT PRIMARY KEY, b INT, c INT",
        "a INT, b INT, c INT NOT NULL",
        "a INT, b INT, c INT, PRIMARY KEY (a, c)",
        "a INT, b INT, c INT",
    };
    buffer_clear(&g->sql);
    for (int t = 0; t < TABLE_COUNT; t++) {
        PUT("DROP TABLE IF EXISTS t%d; CREATE TABLE t%d (%s);", t, t, definitions[t]);
        for (int row = below(g, 10); row > 0; row--) {
            bool nulls = t % 2 == 1 && chance(g, 20);
            PUT("INSERT INTO t%d VALUES (nullif(%d, %d), ", t, below(g, 6), nulls ? 1 : -1);
            PUT("nullif(%d, 4), ", below(g, 5));
            PUT("%d) ON CONFLICT DO NOTHING;", below(g, 4));
        }
    }
    PUT("CREATE INDEX ON t1 (b)");
    oracle_run(oracle, buffer_text(&g->sql), buffer_text(&g->sql));
}

static void random_queries_give_the_rows_that_postgresql_does(void **state)
{
    struct oracle *oracle = *state;
    struct generator *g = &(struct generator){test_seed()};
    oracle_run(oracle, NULL, "SET jit = off; SET client_min_messages = error");
    struct answer theirs = {0};
    struct answer ours = {0};
    size_t rounds = oracle_rounds(oracle, 600);
    size_t answered = 0;
    size_t failures = 0;
    for (size_t round = 0; round < rounds && failures < 5; round++) {
        if (round % 100 == 0)
            make_tables(oracle, g);
        buffer_clear(&g->sql);
        g->next_alias = 0;
        g->has_with = false;
        if (chance(g, 15)) {
            PUT("WITH w AS (");
            put_query(g, 3);
            PUT(") ");
            g->has_with = true;
        }
        put_query(g, 3);
        const char *sql = buffer_text(&g->sql);
        answer_from_postgres(oracle, sql, ROWS_IN_ANY_ORDER, &theirs);
        if (strcmp(theirs.sqlstate, SQLSTATE_UNSUPPORTED) == 0) /* It lacks some FULL joins. */
            continue;
        oracle_switch_scans(oracle, round % 3 == 0);
        answer_from_bennu(oracle, sql, ROWS_IN_ANY_ORDER, &ours);
        answered += theirs.sqlstate[0] == '\0' && theirs.text.size > 0;
        failures += !answers_agree(sql, &theirs, &ours);
    }
    answer_free(&theirs);
    answer_free(&ours);
    buffer_free(&g->sql);
    assert_int_equal(failures, 0);
    assert_true(answered > rounds / 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_queries_give_the_rows_that_postgresql_does),
    };
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
