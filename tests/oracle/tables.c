#include "tests/oracle/tables.h"

#define VALUES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define INTEGERS "-1", "0", "1", "2", "3", "255", "256"
#define FRACTIONS "-1.5", "-1", "0", "0.5", "1", "1.5", "2.5", "255", "NaN"
#define TEXTS "", "a", "a ", "a%", "a_", "aa", "ab", "abc", "b", "é", "\\"
#define DAYS "1999-12-31", "2000-01-01", "2024-03-10", "2024-03-11", "2024-11-03", "2025-01-01"
#define INSTANTS                                                                              \
    "1999-12-31 23:59:59.999999", "2000-01-01 00:00", "2024-03-10 02:30", "2024-03-10 03:10", \
        "2024-03-10 07:15", "2024-11-03 01:30", "2024-11-03 05:30", "2025-01-01 00:00",       \
        "infinity", "-infinity"

static const struct column_kind kinds[] = {
    {{{"%s", "integer"}, {"%s", "bigint"}, {"%s", "numeric"}, {"%s / 7", "integer"}}, true},
    {{{"%s", "integer", VALUES("0", "1", "2", "3")}, {"%s + 1", "bigint", VALUES(INTEGERS)}}, true},
    {{{"%s", "smallint", VALUES(INTEGERS, "-32768", "32767")},
      {"%s", "bigint", VALUES(INTEGERS, "-32769", "32767", "32768", "65536")},
      {"%s", "numeric", VALUES(FRACTIONS, "1.0", "32767.5")},
      {"%s", "float8", VALUES(FRACTIONS, "Infinity")},
      {"%s * 3", "integer", VALUES(INTEGERS)}},
     true,
     .indexed_form = "(%s %% 3)"},
    {{{"%s", "bigint",
       VALUES(INTEGERS, "-9223372036854775808", "9223372036854775807", "9007199254740992",
              "9007199254740993")},
      {"%s", "numeric", VALUES(FRACTIONS, "9223372036854775807", "9223372036854775808", "-1e30")},
      {"%s", "float8", VALUES(FRACTIONS, "9007199254740992", "9223372036854775807")}},
     true},
    {{{"%s", "numeric", VALUES(FRACTIONS, "100.00", "0.001", "-1e20")},
      {"%s", "numeric", VALUES("1.50", "100", "0.0", "1.25")},
      {"%s", "float8", VALUES(FRACTIONS, "0.001", "-1e20", "1e300")},
      {"%s", "integer", VALUES(INTEGERS)}},
     true},
    {{{"%s", "real", VALUES(FRACTIONS, "0.1", "-Infinity")},
      {"%s", "float8", VALUES(FRACTIONS, "0.1", "-0")}},
     true},
    {{{"%s", "float8", VALUES(FRACTIONS, "1e-300", "Infinity")},
      {"%s", "integer", VALUES(INTEGERS)}},
     true},
    {{{"%s", "text", VALUES(TEXTS, "A", "Ab")}, {"left(%s, 2)", "text", VALUES(TEXTS)}},
     true,
     true,
     "lower(%s)"},
    {{{"%s", "varchar", VALUES(TEXTS)},
      {"%s", "text", VALUES(TEXTS, "ac", "ê")},
      {"substr(%s, 1, 1)", "text", VALUES(TEXTS)}},
     true,
     true},
    {{{"%s", "char(3)", VALUES("", "a", "a!", "a b", "ab", "abc", "é")},
      {"%s", "text", VALUES(TEXTS)}},
     true,
     true},
    {{{"%s", "bytea",
       VALUES("", "\\x00", "\\x0000", "\\x00ff", "\\x01", "\\xff", "\\xff00", "\\xffff")}}},
    {{{"%s", "boolean", VALUES("true", "false")}}},
    {{{"%s", "date", VALUES(DAYS, "infinity", "-infinity")},
      {"%s", "timestamp", VALUES(INSTANTS)},
      {"%s", "timestamptz", VALUES(INSTANTS)},
      {"extract(year FROM %s)", "integer", VALUES("1999", "2000", "2024", "2030")}},
     true},
    {{{"%s", "timestamp", VALUES(INSTANTS)},
      {"%s", "timestamptz", VALUES(INSTANTS)},
      {"%s::date", "date", VALUES(DAYS)},
      {"date_trunc('day', %s)", "timestamp", VALUES(INSTANTS, DAYS)},
      {"date_trunc('month', %s)", "date", VALUES(DAYS)}},
     true},
    {{{"%s", "timestamptz",
       VALUES("2024-03-10 06:59Z", "2024-03-10 07:00Z", "2024-11-03 05:30Z", "2024-11-03 06:10Z",
              "2000-01-01 00:00Z", "infinity")},
      {"%s::timestamp", "timestamp", VALUES(INSTANTS)},
      {"%s::date", "date", VALUES(DAYS)}},
     true},
};

const struct column_kind *const serial_kind = &kinds[0];
const struct column_kind *const small_kind = &kinds[1];

const char *random_value(const struct random_table *table, const struct column_test *test,
                         char room[16])
{
    if (test->values == NULL) {
        snprintf(room, 16, "%d", (int)random_below(table->random, table->size));
        return room;
    }
    size_t count = 0;
    while (test->values[count] != NULL)
        count++;
    return test->values[random_below(table->random, count)];
}

static void append_stored(struct buffer *sql, const struct random_table *table, uint32_t column)
{
    char room[16];
    buffer_printf(sql, "'%s'", random_value(table, &table->columns[column]->tests[0], room));
}

static uint32_t random_column(const struct random_table *table)
{
    return (uint32_t)random_below(table->random, table->column_count);
}

/* Each statement is written once for both, with Bennu's own words where PostgreSQL has none. */
struct statement {
    struct buffer bennu;
    struct buffer postgres;
};

static void both(struct statement *statement, struct buffer *text)
{
    buffer_append(&statement->bennu, buffer_slice(text));
    buffer_append(&statement->postgres, buffer_slice(text));
    buffer_free(text);
}

static void run(const struct random_table *table, struct statement *statement)
{
    if (getenv("BENNU_TRACE") != NULL)
        printf("%s;\n", buffer_text(&statement->bennu));
    oracle_run(table->oracle, buffer_text(&statement->bennu),
               statement->postgres.size > 0 ? buffer_text(&statement->postgres) : NULL);
    buffer_free(&statement->bennu);
    buffer_free(&statement->postgres);
}

static void append_salt(struct buffer *sql, const struct random_table *table, uint32_t fields)
{
    if (!chance(table->random, 35))
        return;
    buffer_printf(sql, " SALT_BUCKETS=%d", 2 + (int)random_below(table->random, 5));
    if (chance(table->random, 60))
        buffer_printf(sql, ", SALT_COLUMNS=%d", 1 + (int)random_below(table->random, fields));
}

static void create_table(const struct random_table *table)
{
    struct statement statement = {0};
    struct buffer text = {0};
    buffer_printf(&text, "DROP TABLE IF EXISTS %s; CREATE TABLE %s (", table->name, table->name);
    for (uint32_t i = 0; i < table->column_count; i++)
        buffer_printf(&text, "c%u %s, ", i, table->columns[i]->tests[0].type);
    for (uint32_t i = 0; i < table->key_count; i++) {
        buffer_printf(&text, "%sc%u", i == 0 ? "PRIMARY KEY (" : ", ", i);
        both(&statement, &text);
        buffer_append_text(&statement.bennu, chance(table->random, 40) ? " DESC" : "");
    }
    buffer_append_text(&text, "))");
    both(&statement, &text);
    append_salt(&statement.bennu, table, table->key_count);
    run(table, &statement);
}

static void choose_predicate(struct random_table *table)
{
    static const char *const operators[] = {">", "<=", "=", "<>"};
    uint32_t column = random_column(table);
    char room[16];
    if (chance(table->random, 30))
        snprintf(table->partial, sizeof table->partial, "c%u IS NOT NULL", column);
    else
        snprintf(table->partial, sizeof table->partial, "c%u %s '%s'", column,
                 operators[random_below(table->random, COUNT_OF(operators))],
                 random_value(table, &table->columns[column]->tests[0], room));
}

/* PostgreSQL gets no index, so that it answers by the plainest way. */
static void create_index(struct random_table *table)
{
    struct statement statement = {0};
    struct buffer *sql = &statement.bennu;
    bool local = chance(table->random, 20) && !table->oracle->on_cluster;
    uint32_t fields = 1 + (uint32_t)random_below(table->random, MIN(3, table->column_count - 1));
    uint32_t column = random_column(table);
    buffer_printf(sql, "CREATE %sINDEX %s_%u ON %s (", local ? "LOCAL " : "", table->name,
                  table->index_count++, table->name);
    for (uint32_t i = 0; i < fields; i++, column = (column + 1) % table->column_count) {
        const char *form = table->columns[column]->indexed_form;
        char name[16];
        snprintf(name, sizeof name, "c%u", column);
        buffer_append_text(sql, i > 0 ? ", " : "");
        buffer_printf(sql, form != NULL && chance(table->random, 40) ? form : "%s", name);
        buffer_append_text(sql, chance(table->random, 40) ? " DESC)" : ")");
        sql->size -= i + 1 < fields;
    }
    if (column >= table->key_count && chance(table->random, 40))
        buffer_printf(sql, " INCLUDE (c%u)", column);
    if (chance(table->random, 20)) {
        choose_predicate(table);
        buffer_printf(sql, " WHERE %s", table->partial);
    } else if (!local) {
        append_salt(sql, table, fields);
    }
    run(table, &statement);
}

/* PostgreSQL cannot write a key twice in a statement, so it keeps the last of each beforehand. */
static void upsert_rows(const struct random_table *table, uint32_t count)
{
    struct statement statement = {0};
    struct buffer names = {0}, key = {0}, *postgres = &statement.postgres;
    for (uint32_t i = 0; i < table->column_count; i++) {
        buffer_printf(&names, "%sc%u", i > 0 ? ", " : "", i);
        if (i < table->key_count)
            buffer_printf(&key, "%sc%u", i > 0 ? ", " : "", i);
    }
    buffer_printf(&statement.bennu, "UPSERT INTO %s VALUES ", table->name);
    buffer_printf(postgres, "INSERT INTO %s SELECT DISTINCT ON (%s) %s FROM (VALUES ", table->name,
                  buffer_text(&key), buffer_text(&names));
    for (uint32_t row = 0; row < count; row++) {
        struct buffer text = {0};
        for (uint32_t i = 0; i < table->column_count; i++) {
            buffer_append_text(&text, i > 0 ? ", " : row > 0 ? ", (" : "(");
            if (i >= table->key_count && chance(table->random, 15))
                buffer_append_text(&text, "NULL");
            else
                append_stored(&text, table, i);
            buffer_printf(&text, "::%s", table->columns[i]->tests[0].type);
        }
        both(&statement, &text);
        buffer_append_text(&statement.bennu, ")");
        buffer_printf(postgres, ", %u)", row);
    }
    buffer_printf(
        postgres,
        ") v (%s, n) ORDER BY %s, n DESC ON CONFLICT (%s) DO UPDATE SET (%s) = ROW (excluded.*)",
        buffer_text(&names), buffer_text(&key), buffer_text(&key), buffer_text(&names));
    buffer_free(&names);
    buffer_free(&key);
    run(table, &statement);
}

void random_table_create(struct random_table *table)
{
    table->column_count = 3 + (uint32_t)random_below(table->random, TABLE_COLUMNS_MAX - 2);
    table->key_count = 1 + (uint32_t)random_below(table->random, MIN(3, table->column_count - 1));
    /* Only a key with many values lets the table reach its size. */
    if (table->columns[table->key_count - 1] == NULL &&
        (table->size > 300 || table->key_count == 1))
        table->columns[table->key_count - 1] = serial_kind;
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i] == NULL)
            table->columns[i] = &kinds[random_below(table->random, COUNT_OF(kinds))];
    /* PostgreSQL's index scans miss local times next to a change of the clocks. */
    oracle_run(table->oracle, NULL, "SET enable_indexscan = off; SET enable_bitmapscan = off");
    create_table(table);
    create_index(table);
    upsert_rows(table, table->size);
    while (table->index_count < TABLE_INDEXES_MAX && chance(table->random, 70))
        create_index(table);
    random_table_change(table);
}

static void delete_rows(const struct random_table *table)
{
    struct statement statement = {0};
    struct buffer text = {0};
    uint32_t column = random_column(table);
    buffer_printf(&text, "DELETE FROM %s WHERE c%u = ", table->name, column);
    append_stored(&text, table, column);
    buffer_append_text(&text, " AND c0 >= ");
    append_stored(&text, table, 0);
    both(&statement, &text);
    run(table, &statement);
}

void random_table_change(struct random_table *table)
{
    struct statement statement = {0};
    switch (random_below(table->random, 8)) {
    case 0:
    case 1:
        upsert_rows(table, 1 + table->size / 8);
        return;
    case 2:
        delete_rows(table);
        return;
    case 3:
        buffer_printf(&statement.bennu, "ALTER TABLE %s SPLIT", table->name);
        break;
    case 4:
        buffer_printf(&statement.bennu, "COMPACT TABLE %s", table->name);
        break;
    default:
        buffer_printf(&statement.bennu, "FLUSH TABLE %s", table->name);
    }
    run(table, &statement);
}
