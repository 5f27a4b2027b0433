/* Whatever order and methods the planner gives to joins, the rows are PostgreSQL's. */
#include "tests/oracle/predicates.h"
#include "tests/soak.h"

#define TABLE_COUNT 3
#define QUERIES_PER_SCHEMA 30
#define INPUTS_MAX 5

struct joins {
    struct random_table tables[TABLE_COUNT];
    uint64_t *random;
    struct random_query query;
    const struct random_table *inputs[INPUTS_MAX]; /* Named a, b and so on. */
    int count;
};

static int below(const struct joins *joins, int bound)
{
    return (int)random_below(joins->random, (uint64_t)bound);
}

static const struct random_table *random_table(struct joins *joins)
{
    return &joins->tables[below(joins, TABLE_COUNT)];
}

static void add_filter(struct joins *joins, const struct random_table *table, char alias)
{
    char prefix[] = {alias, '.', '\0'};
    buffer_append_text(&joins->query.text, " AND ");
    random_query_add_condition(&joins->query, table, prefix);
}

/* Columns 0 and 2 have many values, so joins on them stay small. Column 1 has few. */
static void add_link(struct joins *joins, char alias)
{
    static const char *const operators[] = {"=", "<", "<>", "IS NOT DISTINCT FROM"};
    struct buffer *text = &joins->query.text;
    buffer_printf(text, "%c.c%d = %c.c%d", alias, 2 * below(joins, 2),
                  'a' + below(joins, joins->count), 2 * below(joins, 2));
    if (chance(joins->random, 30))
        buffer_printf(text, " AND %c.c1 %s %c.c1", alias, operators[below(joins, 4)],
                      'a' + below(joins, joins->count));
}

static void add_join(struct joins *joins)
{
    static const char *const kinds[] = {"", "", "", "LEFT ", "LEFT ", "RIGHT ", "FULL "};
    struct buffer *text = &joins->query.text;
    const struct random_table *table = random_table(joins);
    const char *kind = kinds[below(joins, COUNT_OF(kinds))];
    char alias = (char)('a' + joins->count);
    int form = below(joins, 8);
    if (form == 0 && *kind != 'R' && *kind != 'F') {
        buffer_printf(text, " %sJOIN LATERAL (SELECT c0, c1, c2 FROM %s x WHERE ", kind,
                      table->name);
        add_link(joins, 'x');
        buffer_printf(text, " ORDER BY c0, c1, c2 LIMIT 2) %c ON true", alias);
        table = NULL;
    } else {
        buffer_printf(text,
                      form == 1
                          ? " %sJOIN (SELECT c0, min(c1) c1, max(c2) c2 FROM %s GROUP BY c0) %c ON "
                          : " %sJOIN %s %c ON ",
                      kind, table->name, alias);
        add_link(joins, alias);
        table = form == 1 ? NULL : table;
    }
    if (table != NULL && chance(joins->random, 25))
        add_filter(joins, table, alias);
    joins->inputs[joins->count++] = table;
}

static void add_subquery(struct joins *joins)
{
    static const char *const starts[] = {
        " AND EXISTS (SELECT 1", " AND NOT EXISTS (SELECT 1", " AND a.c1 IN (SELECT s.c1",
        " AND a.c1 NOT IN (SELECT s.c1", " AND a.c1 < (SELECT count(*)"};
    const struct random_table *table = random_table(joins);
    if (chance(joins->random, 25)) {
        buffer_printf(&joins->query.text, " AND a.c%d IN (SELECT s.c%d FROM %s s WHERE true",
                      2 * below(joins, 2), below(joins, 3), table->name);
        add_filter(joins, table, 's');
        buffer_append_text(&joins->query.text, ")");
        return;
    }
    buffer_printf(&joins->query.text, "%s FROM %s s WHERE ", starts[below(joins, COUNT_OF(starts))],
                  table->name);
    add_link(joins, 's');
    if (chance(joins->random, 30))
        add_filter(joins, table, 's');
    buffer_append_text(&joins->query.text, ")");
}

static void make_query(struct joins *joins)
{
    struct random_query *query = &joins->query;
    int count = 1 + below(joins, INPUTS_MAX);
    char last = (char)('a' + count - 1);
    *query = (struct random_query){.order = ROWS_IN_ANY_ORDER};
    joins->inputs[0] = random_table(joins);
    joins->count = 1;
    bool ordered = chance(joins->random, 40);
    if (ordered)
        buffer_printf(&query->text, "%c.c0", chance(joins->random, 50) ? 'a' : last);
    else
        buffer_printf(&query->text, "a.c0, a.c1, %c.c0, %c.c2", last, 'a' + below(joins, count));
    buffer_printf(&query->text, " FROM %s a", joins->inputs[0]->name);
    while (joins->count < count)
        add_join(joins);
    buffer_append_text(&query->text, " WHERE true");
    for (int i = 0; i < count; i++)
        if (joins->inputs[i] != NULL && chance(joins->random, i == 0 ? 70 : 20))
            add_filter(joins, joins->inputs[i], (char)('a' + i));
    while (chance(joins->random, count == 1 ? 70 : 25) && query->parameter_count < 100)
        add_subquery(joins);
    if (ordered) {
        query->order = ROWS_IN_ORDER;
        buffer_printf(&query->text, " ORDER BY 1%s", chance(joins->random, 50) ? " LIMIT 5" : "");
    }
}

static void joins_give_the_same_rows_in_any_order(void **state)
{
    static const char *const names[TABLE_COUNT] = {"t", "u", "v"};
    static const char *const hints[] = {"", "NO_INDEX", NULL};
    uint64_t random = test_seed();
    for (uint64_t round = 0; round < oracle_rounds(*state, 5); round++) {
        struct joins joins = {.random = &random};
        for (int i = 0; i < TABLE_COUNT; i++) {
            joins.tables[i] = (struct random_table){
                *state,
                &random,
                names[i],
                {serial_kind, small_kind, serial_kind},
                .size = i == 0 ? 12 : 20 + (uint32_t)random_below(&random, 250)};
            random_table_create(&joins.tables[i]);
        }
        for (int i = 0; i < QUERIES_PER_SCHEMA; i++) {
            make_query(&joins);
            random_query_check(&joins.query, &joins.tables[0], hints);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(joins_give_the_same_rows_in_any_order)};
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
