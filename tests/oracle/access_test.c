/* Every way to a table's rows gives those that PostgreSQL finds by reading them all. */
#include "tests/oracle/predicates.h"
#include "tests/soak.h"

#define QUERIES_PER_TABLE 25

static const char *random_direction(uint64_t *random, bool descending)
{
    if (chance(random, 15))
        descending = !descending;
    if (chance(random, 10))
        return descending ? " DESC NULLS LAST" : " NULLS FIRST";
    return descending ? " DESC" : "";
}

/* Appends `count` columns from `first` on, as keys and indexes have them. */
static void add_columns(struct buffer *text, const struct random_table *table, uint32_t first,
                        uint32_t count, bool directed)
{
    bool descending = chance(table->random, 50);
    for (uint32_t i = 0; i < count; i++)
        buffer_printf(text, "%sc%u%s", i > 0 ? ", " : "", (first + i) % table->column_count,
                      directed ? random_direction(table->random, descending) : "");
}

static void add_source(struct random_query *query, const struct random_table *table)
{
    buffer_printf(&query->text, " FROM %s", table->name);
    if (chance(table->random, 90)) {
        buffer_append_text(&query->text, " WHERE ");
        random_query_add_condition(query, table, "");
    }
}

/* The columns that are sorted by are all that is selected, so ties cannot show. */
static void add_order(struct random_query *query, const struct random_table *table, uint32_t first,
                      uint32_t count)
{
    query->order = ROWS_IN_ORDER;
    buffer_append_text(&query->text, " ORDER BY ");
    add_columns(&query->text, table, first, count, true);
    if (chance(table->random, 60))
        buffer_printf(&query->text, " LIMIT %d OFFSET %d", (int)random_below(table->random, 12),
                      (int)random_below(table->random, 3));
}

static void make_first_rows(struct random_query *query, const struct random_table *table,
                            uint32_t first, uint32_t count)
{
    buffer_append_text(&query->text, "DISTINCT ON (");
    add_columns(&query->text, table, first, count, false);
    buffer_append_text(&query->text, ") ");
    add_columns(&query->text, table, first, count + 1, false);
    add_source(query, table);
    add_order(query, table, first, count + 1);
}

static void make_query(struct random_query *query, const struct random_table *table)
{
    uint64_t *random = table->random;
    uint32_t first = chance(random, 40) ? 0 : (uint32_t)random_below(random, table->column_count);
    uint32_t count = 1 + (uint32_t)random_below(random, 3);
    uint64_t form = random_below(random, 10);
    *query = (struct random_query){.order = ROWS_IN_ANY_ORDER};
    if (form == 0 && table->columns[first]->has_extremes) {
        buffer_printf(&query->text, "min(c%u), max(c%u)", first, first);
        add_source(query, table);
        return;
    }
    if (form == 5) {
        make_first_rows(query, table, first, MIN(count, table->column_count - 1));
        return;
    }
    uint32_t next = (first + count) % table->column_count;
    bool distinct = form == 1, groups = form == 2 || form == 6, whole = form == 3 || form == 4;
    if (form == 6 && table->columns[next]->has_extremes)
        buffer_printf(&query->text, "%s(c%u), ", chance(random, 50) ? "min" : "max", next);
    else
        buffer_append_text(&query->text, distinct ? "DISTINCT " : groups ? "count(*), " : "");
    add_columns(&query->text, table, first, whole ? table->column_count : count, false);
    add_source(query, table);
    if (groups) {
        buffer_append_text(&query->text, " GROUP BY ");
        add_columns(&query->text, table, first, count, false);
    }
    if (chance(random, 50))
        add_order(query, table, first, whole ? table->column_count : count);
}

static void check_table(struct oracle *oracle, uint64_t *random, uint32_t size)
{
    static const char *const hints[] = {
        "",
        "NO_INDEX",
        "SKIP_SCAN",
        "RANGE_SCAN",
        "INDEX(t t_0)",
        "INDEX(t t_0) SKIP_SCAN",
        "INDEX(t t_1)",
        "INDEX(t t_1) SKIP_SCAN",
        "INDEX(t t_2)",
        "INDEX(t t_2) RANGE_SCAN",
    };
    const char *zone =
        chance(random, 50) ? "SET TIME ZONE 'UTC'" : "SET TIME ZONE 'America/New_York'";
    oracle_run(oracle, zone, zone);
    struct random_table table = {oracle, random, "t", .size = size};
    random_table_create(&table);
    const char *usable[COUNT_OF(hints) + 1] = {0};
    memcpy(usable, hints, (4 + 2 * table.index_count) * sizeof *hints);
    for (int i = 0; i < QUERIES_PER_TABLE; i++) {
        struct random_query query;
        if (chance(random, 15))
            random_table_change(&table);
        make_query(&query, &table);
        random_query_check(&query, &table, usable);
    }
}

static void small_tables_give_the_same_rows_by_every_path(void **state)
{
    uint64_t random = test_seed();
    for (uint64_t round = 0; round < oracle_rounds(*state, 24); round++)
        check_table(*state, &random, 20 + (uint32_t)random_below(&random, 150));
}

/* Only these are worth a vector scan, an unhinted skip scan, or two indexes at once. */
static void larger_tables_give_the_same_rows_by_every_path(void **state)
{
    uint64_t random = test_seed();
    for (uint64_t round = 0; round < oracle_rounds(*state, 2); round++)
        check_table(*state, &random, 2500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_tables_give_the_same_rows_by_every_path),
        cmocka_unit_test(larger_tables_give_the_same_rows_by_every_path),
    };
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
