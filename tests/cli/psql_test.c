/* The shell beside psql and pg_dump, on a PostgreSQL of the test's own. */
#include "tests/cli/program.h"
#include "tests/postgres.h"
#include "tests/scratch.h"

static char server_folder[PATH_MAX];
static struct postgres postgres;

static int start_server(void **state)
{
    (void)state;
    struct error err;
    scratch_create(server_folder);
    assert_ok(postgres_start(&postgres, server_folder, "-c fsync=off", &err));
    setenv("PG", postgres.programs, 1);
    setenv("CONNECTION", postgres.connection, 1);
    setenv("PGCLIENTENCODING", "UTF8", 1);
    setenv("PGTZ", "UTC", 1);
    return 0;
}

static int stop_server(void **state)
{
    (void)state;
    postgres_stop(&postgres);
    scratch_remove(server_folder);
    return 0;
}

#define PSQL "LC_ALL=C \"$PG/psql\" -X -d \"$CONNECTION\""

TEST(every_format_prints_what_psql_prints)
{
    static const char *const flags[] = {
        "",     "-A",    "-t",       "-At",      "-x",      "-xA",       "-xt",
        "-xAt", "--csv", "--csv -t", "--csv -x", "-qAF';'", "-A -R '#'", "-P footer=off -P null=-",
        "-a",   "-e"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        struct outcome difference =
            run(PSQL " %s <'%s/like_psql.sql' >wanted 2>&1;"
                     "bennu db -v ON_ERROR_STOP=0 %s <'%s/like_psql.sql' 2>&1 | diff wanted -",
                flags[i], TEST_FOLDER, flags[i], TEST_FOLDER);
        if (difference.code != 0)
            test_fail("with %s:\n%s", flags[i], difference.out);
    }
}

TEST(a_plain_pg_dump_restores)
{
    write_text(
        "setup.sql",
        "CREATE SCHEMA shop;"
        "CREATE TABLE shop.users (id serial PRIMARY KEY, name text NOT NULL UNIQUE,"
        "  email varchar(50) DEFAULT 'none', born date CHECK (born > '1900-01-01'), tags text[]);"
        "CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,"
        "  buyer int REFERENCES shop.users ON DELETE CASCADE, amount numeric(10,2), doc jsonb,"
        "  twice numeric GENERATED ALWAYS AS (amount * 2) STORED, \"Raw :bytes\" bytea, at "
        "timestamptz);"
        "CREATE INDEX ON orders (buyer, amount DESC) INCLUDE (at);"
        "CREATE UNIQUE INDEX one_email ON shop.users (lower(email)) WHERE born IS NOT NULL;"
        "CREATE SEQUENCE tickets START 5 INCREMENT 2; SELECT nextval('tickets');"
        "CREATE VIEW spent AS SELECT buyer, sum(amount) FROM orders GROUP BY buyer;"
        "COMMENT ON TABLE orders IS 'it''s; here';"
        "INSERT INTO shop.users (name, tags) VALUES (E'a\\tb', '{x,y}'), (E'\\\\.\\n\\\\q', NULL);"
        "INSERT INTO orders (buyer, amount, doc, \"Raw :bytes\", at)"
        "  VALUES (1, 2.5, '{\"a\": 1}', '\\x00ff', '2026-01-01 10:00+02');");
    write_text("questions.sql",
               "SELECT * FROM shop.users ORDER BY id; SELECT * FROM orders; SELECT * FROM spent;"
               "SELECT nextval('tickets'); INSERT INTO shop.users (name) VALUES ('c') RETURNING id;"
               "INSERT INTO orders (buyer) VALUES (2) RETURNING id;"
               "DELETE FROM shop.users WHERE id = 1; SELECT count(*) FROM orders;");
    output_of(PSQL " -v ON_ERROR_STOP=1 -f setup.sql");
    output_of("\"$PG/pg_dump\" -d \"$CONNECTION\" | bennu db");
    assert_string_equal(output_of("bennu db -f questions.sql"),
                        output_of(PSQL " -f questions.sql"));
    assert_string_equal(rows_of("SELECT count(*) FROM system.indexes"), "3\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROGRAM_TEST(every_format_prints_what_psql_prints),
        PROGRAM_TEST(a_plain_pg_dump_restores),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
