#include "tests/oracle/predicates.h"

#define PREPARED_RUNS 2

static const char *const operators[] = {"=", "=", "=", "<", "<=", ">", ">=", "<>"};
static const struct column_test patterns = {
    "%s", "text",
    (const char *const[]){"", "%", "a", "a%", "a%%", "a_", "a\\%", "a\\_%", "ab%", "a %", "%b",
                          "é%", "a%c", "\\\\%", "a  ", NULL}};

struct maker {
    struct random_query *query;
    const struct random_table *table;
    const char *prefix;
    struct buffer *text;
};

static uint32_t below(const struct maker *maker, size_t bound)
{
    return (uint32_t)random_below(maker->table->random, bound);
}

static void add_value(const struct maker *maker, const struct column_test *test)
{
    struct random_query *query = maker->query;
    assert_true(query->parameter_count < QUERY_PARAMETERS_MAX);
    query->parameters[query->parameter_count].table = maker->table;
    query->parameters[query->parameter_count++].test = test;
    buffer_printf(maker->text, "$%u::%s", query->parameter_count, test->type);
}

static void add_values(const struct maker *maker, const struct column_test *test)
{
    for (uint32_t i = 1 + below(maker, 4); i-- > 0;) {
        add_value(maker, test);
        buffer_append_text(maker->text, i > 0 ? ", " : "");
    }
}

static const struct column_test *add_subject(const struct maker *maker, uint32_t column)
{
    const struct column_kind *kind = maker->table->columns[column];
    const struct column_test *test = &kind->tests[below(maker, COUNT_OF(kind->tests))];
    if (test->form == NULL)
        test = &kind->tests[0];
    char name[32];
    snprintf(name, sizeof name, "%sc%u", maker->prefix, column);
    bool indexed = kind->indexed_form != NULL && below(maker, 4) == 0;
    buffer_printf(maker->text, indexed ? kind->indexed_form : test->form, name);
    return test;
}

static void add_test(const struct maker *maker, uint32_t column)
{
    const char *not = below(maker, 4) == 0 ? " NOT" : "";
    const char *operator= operators[below(maker, COUNT_OF(operators))];
    const struct column_test *test = add_subject(maker, column);
    uint32_t form = below(maker, 12);
    if (form == 0) {
        buffer_printf(maker->text, " IS%s NULL", not );
    } else if (form == 1) {
        buffer_printf(maker->text, " IS%s DISTINCT FROM ", below(maker, 2) ? " NOT" : "");
        add_value(maker, test);
    } else if (form <= 3) {
        buffer_printf(maker->text, "%s IN (", not );
        add_values(maker, test);
        buffer_append_text(maker->text, ")");
    } else if (form == 4) {
        buffer_printf(maker->text, " %s %s (ARRAY[", operator, * not? "ALL" : "ANY");
        add_values(maker, test);
        buffer_append_text(maker->text, "])");
    } else if (form == 5) {
        buffer_printf(maker->text, "%s BETWEEN ", not );
        add_value(maker, test);
        buffer_append_text(maker->text, " AND ");
        add_value(maker, test);
    } else if (form <= 7 && maker->table->columns[column]->is_text) {
        buffer_printf(maker->text, "%s LIKE ", not );
        add_value(maker, &patterns);
    } else {
        buffer_printf(maker->text, " %s ", operator);
        add_value(maker, test);
    }
}

/* A comparison or a list of rows, over columns that follow each other as those of keys do. */
static void add_row_test(const struct maker *maker, uint32_t first)
{
    const struct random_table *table = maker->table;
    uint32_t width = 2 + below(maker, 2);
    bool listed = below(maker, 3) == 0;
    for (uint32_t i = 0; i < width; i++)
        buffer_printf(maker->text, "%s%sc%u", i > 0 ? ", " : "(", maker->prefix,
                      (first + i) % table->column_count);
    buffer_printf(maker->text, ") %s ",
                  listed ? "IN (" : operators[below(maker, COUNT_OF(operators))]);
    for (uint32_t row = listed ? 1 + below(maker, 3) : 1; row-- > 0;) {
        for (uint32_t i = 0; i < width; i++) {
            buffer_append_text(maker->text, i > 0 ? ", " : "(");
            add_value(maker, &table->columns[(first + i) % table->column_count]->tests[0]);
        }
        buffer_append_text(maker->text, row > 0 ? "), " : listed ? "))" : ")");
    }
}

static void add_condition(const struct maker *maker, uint32_t column, int depth)
{
    uint32_t form = below(maker, 10);
    if (form == 0) {
        add_row_test(maker, column);
        return;
    }
    if (depth == 0 || form > (uint32_t)depth * 3) {
        add_test(maker, column);
        return;
    }
    const char *junction = below(maker, 3) == 0 ? " OR " : " AND ";
    buffer_append_text(maker->text, below(maker, 8) == 0 ? "NOT (" : "(");
    for (uint32_t i = 2 + below(maker, 2); i-- > 0;) {
        add_condition(maker, column, depth - 1);
        buffer_append_text(maker->text, i > 0 ? junction : ")");
        column = (column + below(maker, 3) / 2 + below(maker, 2)) % maker->table->column_count;
    }
}

void random_query_add_condition(struct random_query *query, const struct random_table *table,
                                const char *prefix)
{
    struct maker maker = {query, table, prefix, &query->text};
    add_condition(&maker, below(&maker, 2) ? 0 : below(&maker, table->column_count),
                  *prefix == '\0' ? 2 : 1);
    if (table->partial[0] != '\0' && below(&maker, 3) == 0)
        buffer_printf(&query->text, " AND %s%s", prefix, table->partial);
}

struct drawn_values {
    const char *texts[QUERY_PARAMETERS_MAX];
    char rooms[QUERY_PARAMETERS_MAX][16];
};

static void draw_values(const struct random_query *query, struct drawn_values *values)
{
    for (uint32_t i = 0; i < query->parameter_count; i++) {
        const struct random_table *table = query->parameters[i].table;
        values->texts[i] = chance(table->random, 3)
                               ? NULL
                               : random_value(table, query->parameters[i].test, values->rooms[i]);
    }
}

/* The statement, with the parameters written out unless `values` is NULL. */
static const char *write_query(struct buffer *sql, struct random_query *query, const char *hint,
                               const struct drawn_values *values)
{
    buffer_clear(sql);
    buffer_printf(sql, *hint != '\0' ? "SELECT /*+ %s */ " : "SELECT %s", hint);
    for (const char *next = buffer_text(&query->text); *next != '\0';) {
        if (*next != '$' || values == NULL) {
            buffer_append_byte(sql, *next++);
            continue;
        }
        const char *text = values->texts[strtol(next + 1, (char **)&next, 10) - 1];
        buffer_printf(sql, text != NULL ? "'%s'" : "%s", text != NULL ? text : "NULL");
    }
    return buffer_text(sql);
}

struct checker {
    struct oracle *oracle;
    struct random_query *query;
    struct drawn_values values;
    struct buffer sql;
    struct answer expected;
    struct answer actual;
};

static void expect_new_values(struct checker *checker)
{
    draw_values(checker->query, &checker->values);
    answer_from_postgres(checker->oracle,
                         write_query(&checker->sql, checker->query, "", &checker->values),
                         checker->query->order, &checker->expected);
    if (checker->expected.sqlstate[0] != '\0')
        test_fail("%s\n%s", buffer_text(&checker->sql), buffer_text(&checker->expected.text));
}

static void compare(struct checker *checker, const char *hint, const char *manner)
{
    const char *sql = write_query(&checker->sql, checker->query, hint, &checker->values);
    if (answers_agree(sql, &checker->expected, &checker->actual))
        return;
    struct buffer explain = {0};
    buffer_printf(&explain, "EXPLAIN %s", sql);
    answer_from_bennu(checker->oracle, buffer_text(&explain), ROWS_IN_ORDER, &checker->actual);
    buffer_free(&explain);
    fputs(buffer_text(&checker->actual.text), stderr);
    test_fail("the %s statement gave another answer", manner);
}

static void check_written(struct checker *checker, const char *hint, const char *manner)
{
    answer_from_bennu(checker->oracle,
                      write_query(&checker->sql, checker->query, hint, &checker->values),
                      checker->query->order, &checker->actual);
    compare(checker, hint, manner);
}

static void check_prepared(struct checker *checker, const char *hint)
{
    bennu_conn *conn = checker->oracle->conn;
    bennu_stmt *stmt;
    if (bennu_prepare(conn, write_query(&checker->sql, checker->query, hint, NULL), &stmt) !=
        BENNU_OK)
        test_fail("%s\n%s", buffer_text(&checker->sql), bennu_errmsg(conn));
    for (int run = 0; run < PREPARED_RUNS; run++) {
        expect_new_values(checker);
        for (int i = 0; i < (int)checker->query->parameter_count; i++) {
            const char *text = checker->values.texts[i];
            assert_int_equal(text != NULL ? bennu_bind_text(stmt, i + 1, text, strlen(text))
                                          : bennu_bind_null(stmt, i + 1),
                             BENNU_OK);
        }
        answer_from_statement(checker->oracle, stmt, checker->query->order, &checker->actual);
        compare(checker, hint, "prepared");
    }
    bennu_finalize(stmt);
}

void random_query_check(struct random_query *query, const struct random_table *table,
                        const char *const *hints)
{
    struct checker checker = {table->oracle, query};
    size_t count = 0;
    assert(hints[0] != NULL);
    expect_new_values(&checker);
    for (; hints[count] != NULL; count++)
        check_written(&checker, hints[count], "written");
    oracle_run(checker.oracle, "SET plain_plans = on", NULL);
    check_written(&checker, "", "plain");
    oracle_run(checker.oracle, "SET plain_plans = off", NULL);
    oracle_switch_scans(checker.oracle, true);
    check_prepared(&checker, hints[random_below(table->random, count)]);
    oracle_switch_scans(checker.oracle, false);
    check_prepared(&checker, hints[random_below(table->random, count)]);
    buffer_free(&checker.sql);
    answer_free(&checker.expected);
    answer_free(&checker.actual);
    buffer_free(&query->text);
}
