/* A restored dump must answer as its source does. */
#include "base/hash.h"
#include "tests/cli/program.h"
#include "tests/soak.h"

#define CATALOG_QUESTIONS                                                                          \
    "SELECT * FROM system.schemas ORDER BY 1; SELECT * FROM system.sequences ORDER BY 1, 2;"       \
    "SELECT schema_name, table_name, definition, comment FROM system.tables ORDER BY 1, 2;"        \
    "SELECT * FROM system.columns ORDER BY 1, 2, 3; SELECT * FROM system.constraints ORDER BY 1, " \
    "2, 3;"                                                                                        \
    "SELECT definition, state, comment FROM system.indexes ORDER BY 1;"

static void assert_round_trip(const char *questions)
{
    write_text("catalog.sql", CATALOG_QUESTIONS);
    write_text("questions.sql", questions);
    struct outcome outcome =
        run("rm -rf copy; bennu dump db >dump.sql && bennu copy -q -f dump.sql >/dev/null &&"
            "for d in db copy; do bennu $d -P null=NULL -A -f catalog.sql -f questions.sql >$d.txt "
            "|| exit; done;"
            "diff -a db.txt copy.txt");
    if (outcome.code != 0)
        test_fail("%s%s\n%s", outcome.err, outcome.out, output_of("head -c 4000 dump.sql"));
}

TEST(columns_that_share_a_name_keep_their_sequences_and_comments)
{
    rows_of("CREATE TABLE t (k int PRIMARY KEY, a.n serial, b.n serial);"
            "INSERT INTO t (k, a.n) VALUES (1, 9); COMMENT ON COLUMN public.t.b.n IS 'second'");
    assert_round_trip("INSERT INTO t (k) VALUES (2) RETURNING *;"
                      "SELECT family FROM system.columns WHERE comment = 'second';"
                      "SELECT owned_by FROM system.sequences ORDER BY 1");
}

TEST(every_kind_of_object_comes_back)
{
    rows_of(
        "CREATE SCHEMA s; COMMENT ON SCHEMA s IS 'mine'; CREATE SEQUENCE s.free START 7 INCREMENT "
        "3;"
        "CREATE TABLE s.z (id serial PRIMARY KEY, u text UNIQUE, n int DEFAULT nextval('s.free') "
        "CHECK (n > 0));"
        "CREATE TABLE a (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, z int REFERENCES s.z, g "
        "int GENERATED ALWAYS AS (z * 2) STORED);"
        "CREATE TABLE frozen (k int PRIMARY KEY) IMMUTABLE_ROWS=true; CREATE TABLE heap (v int);"
        "CREATE TABLE hashed (v text, h text GENERATED ALWAYS AS (md5(v)) STORED PRIMARY KEY);"
        "INSERT INTO s.z (u) VALUES ('a'), ('b'); UPSERT INTO a (z, extra int) VALUES (2, 5);"
        "UPSERT INTO frozen (k, extra int) VALUES (1, 6); UPSERT INTO hashed (v, extra int) VALUES "
        "('v', 8);"
        "UPSERT INTO heap (v, extra int) VALUES (1, 7), (2, NULL);"
        "CREATE INDEX off ON a (z); ALTER INDEX off DISABLE; COMMENT ON INDEX off IS 'rests';"
        "CREATE LOCAL INDEX part ON s.z (lower(u)) INCLUDE (n) WHERE n > 1;"
        "CREATE VIEW older AS SELECT 1 AS one; CREATE VIEW younger AS SELECT 2 AS one;"
        "CREATE OR REPLACE VIEW older AS SELECT one FROM younger; COMMENT ON COLUMN a.z IS "
        "'it''s'");
    assert_round_trip(
        "SELECT * FROM a (extra int); SELECT * FROM frozen (extra int); SELECT * FROM hashed "
        "(extra int);"
        "SELECT * FROM heap (extra int) ORDER BY v; SELECT * FROM older;"
        "INSERT INTO s.z (u) VALUES ('c') RETURNING *; INSERT INTO a (z) VALUES (3) RETURNING *;");
    const char *part = output_of("bennu dump db s.z --schema-only");
    assert_has(part, "INDEX part");
    assert_lacks(part, "frozen");
    assert_lacks(part, "COPY");
    assert_lacks(output_of("bennu dump -a db"), "CREATE");
}

TEST(families_may_share_the_names_of_columns)
{
    rows_of(
        "CREATE TABLE t (k int PRIMARY KEY, a.c int CHECK (a.c > 0), b.c int, t.c text);"
        "UPSERT INTO t VALUES (1, 2, 3, 'four'); CREATE INDEX i ON t (b.c) INCLUDE (a.c);"
        "CREATE TABLE h (a.c int, h.c int); UPSERT INTO h (a.c, h.c, h.d int) VALUES (1, 2, 3)");
    assert_round_trip("SELECT * FROM t; SELECT * FROM h (h.d int)");
    assert_has(rows_of("CREATE TEMP TABLE p AS SELECT 5; COPY p TO STDOUT"), "5\n");
    assert_has(output_of("bennu dump db"), "1\t2\t3\tfour\n");
}

TEST(what_is_left_behind_is_said)
{
    rows_of("CREATE TABLE t (k int PRIMARY KEY, v int) VERSIONS=3, TTL=100000;"
            "UPSERT INTO t (k, e int) VALUES (1, 1), (2, 2), (3, 3); UPSERT INTO t (k, e int) "
            "VALUES (1, 4), (2, NULL);"
            "DELETE FROM t WHERE k = 3; UPSERT INTO t VALUES (3, 3)");
    const char *warning = run("bennu dump db").err;
    assert_has(warning, "older versions, and the rows' ages");
    assert_has(warning, "BACKUP");
    assert_lacks(warning, "roles");
    assert_has(run("bennu db -c 'CREATE ROLE readers'; bennu dump db").err, "roles");
    assert_round_trip("SELECT * FROM t (e int) ORDER BY k");
}

static void append_odd(struct buffer *sql, uint64_t *random, const char *start, char quote)
{
    static const char *const pieces[] = {"'",  "\"", "\\",     "\n",      "\r",  "\t",    ";", "--",
                                         "/*", "$$", ":ERROR", "\n\\.\n", "\\N", " ",     ".", ",",
                                         "é",  "名", "A",      "\033",    "%s",  "select"};
    struct buffer text = {0};
    buffer_append_text(&text, start);
    for (size_t count = random_below(random, 5); count > 0; count--)
        buffer_append_text(&text, pieces[random_below(random, COUNT_OF(pieces))]);
    buffer_append_quoted(sql, buffer_slice(&text), quote);
    buffer_free(&text);
}

/* The same seed and number give the same name. */
static void append_name(struct buffer *sql, uint64_t seed, size_t number)
{
    uint64_t random = hash_combine(seed, number);
    append_odd(sql, &random, (char[]){(char)('a' + number), '\0'}, '"');
}

static const char *const types[][3] = {
    {"text"},
    {"varchar(40)"},
    {"bigint", "-9223372036854775807", "0"},
    {"numeric", "1.500", "-0.000000000000000000000000000001"},
    {"double precision", "'-Infinity'", "0.1::float8 + 0.2"},
    {"bytea", "'\\x005c2e0a'", "''"},
    {"date", "'0044-03-15 BC'", "'infinity'"},
    {"timestamptz", "'2026-03-29 02:30:00.000001+05:45'", "'epoch'"},
    {"interval", "'-1 year 2 days -00:00:03'", "'0'"},
    {"jsonb", "'{\"a\\\\b\": [\"\\n\", null]}'", "'null'"},
    {"text[]", "ARRAY['a\"b', NULL, 'NULL', E'\\\\']", "'{}'"},
    {"boolean", "true", "false"},
};

enum { NAME_SCHEMA, NAME_TABLE, NAME_INDEX, NAME_FAMILY, NAME_DYNAMIC, NAME_KEY, NAME_COLUMNS };

struct random_table {
    uint64_t seed;
    char letter; /* Keeps its names apart from those of the other tables. */
    size_t count;
    size_t types[5];
    struct buffer name;
    struct buffer dynamic;
};

static void create_table(struct buffer *sql, struct random_table *table, uint64_t *random)
{
    static const char *const options[] = {"", "SALT_BUCKETS=3", "COMPRESSION='ZSTD'",
                                          "SPLIT ON ('k2''')", "VERSIONS=2"};
    buffer_append_text(sql, "CREATE SCHEMA IF NOT EXISTS ");
    append_name(sql, table->seed, NAME_SCHEMA);
    buffer_printf(sql, "; CREATE TABLE %s (", buffer_text(&table->name));
    append_name(sql, table->seed, NAME_KEY);
    buffer_append_text(sql, " text PRIMARY KEY");
    for (size_t i = 0; i < table->count; i++) {
        table->types[i] = random_below(random, COUNT_OF(types));
        buffer_append_text(sql, ", ");
        if (i == 0) {
            append_name(sql, table->seed, NAME_FAMILY);
            buffer_append_byte(sql, '.');
        }
        append_name(sql, table->seed, NAME_COLUMNS + i);
        buffer_printf(sql, " %s%s", types[table->types[i]][0],
                      table->types[i] == 0 ? " DEFAULT " : "");
        if (table->types[i] == 0)
            append_odd(sql, random, "", '\'');
    }
    buffer_printf(sql, ") %s; CREATE INDEX ", options[random_below(random, COUNT_OF(options))]);
    buffer_printf(sql, "\"%c\"", table->letter); /* Two quoted names that touch are one. */
    append_name(sql, table->seed, NAME_INDEX);
    buffer_printf(sql, " ON %s (", buffer_text(&table->name));
    append_name(sql, table->seed, NAME_KEY);
    buffer_printf(sql, " DESC); COMMENT ON TABLE %s IS ", buffer_text(&table->name));
    append_odd(sql, random, "x", '\'');
    buffer_append_text(sql, ";\n");
}

static void write_row(struct buffer *sql, struct random_table *table, uint64_t *random)
{
    buffer_printf(sql, "UPSERT INTO %s (", buffer_text(&table->name));
    for (size_t i = 0; i <= table->count; i++) {
        append_name(sql, table->seed, NAME_KEY + i);
        buffer_append_text(sql, ", ");
    }
    buffer_printf(sql, "%s) VALUES (", buffer_text(&table->dynamic));
    append_odd(sql, random, (char[]){'k', (char)('0' + random_below(random, 4)), '\0'}, '\'');
    for (size_t i = 0; i <= table->count; i++) {
        const char *value =
            types[i < table->count ? table->types[i] : 0][1 + random_below(random, 2)];
        buffer_append_text(sql, ", ");
        if (random_below(random, 5) == 0)
            buffer_append_text(sql, "NULL");
        else if (value != NULL)
            buffer_append_text(sql, value);
        else
            append_odd(sql, random, "", '\'');
    }
    buffer_append_text(sql, ");\n");
}

static void add_random_table(struct buffer *sql, struct buffer *questions, uint64_t *random,
                             char letter)
{
    struct random_table table = {
        .letter = letter, .seed = random_next(random), .count = 1 + random_below(random, 5)};
    append_name(&table.name, table.seed, NAME_SCHEMA);
    buffer_printf(&table.name, ".\"%c\"", letter);
    append_name(&table.name, table.seed, NAME_TABLE);
    if (random_below(random, 2) == 0) {
        append_name(&table.dynamic, table.seed, NAME_FAMILY);
        buffer_append_byte(&table.dynamic, '.');
    }
    append_name(&table.dynamic, table.seed, NAME_DYNAMIC);
    buffer_append_text(&table.dynamic, " text");
    create_table(sql, &table, random);
    for (size_t rows = random_below(random, 12); rows > 0; rows--)
        write_row(sql, &table, random);
    buffer_printf(questions, "SELECT * FROM %s (%s) ORDER BY 1;\n", buffer_text(&table.name),
                  buffer_text(&table.dynamic));
    buffer_free(&table.name);
    buffer_free(&table.dynamic);
}

TEST(random_databases_come_back)
{
    uint64_t random = test_seed();
    for (size_t round = 0; round < test_rounds(6); round++) {
        struct buffer sql = {0};
        struct buffer questions = {0};
        for (const char *letter = "pqrstu"; *letter != '\0'; letter++)
            add_random_table(&sql, &questions, &random, *letter);
        output_of("rm -rf db");
        rows_of(buffer_text(&sql));
        assert_round_trip(buffer_text(&questions));
        buffer_free(&sql);
        buffer_free(&questions);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(columns_that_share_a_name_keep_their_sequences_and_comments),
        PROGRAM_TEST(every_kind_of_object_comes_back),
        PROGRAM_TEST(families_may_share_the_names_of_columns),
        PROGRAM_TEST(what_is_left_behind_is_said),
        PROGRAM_TEST(random_databases_come_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
