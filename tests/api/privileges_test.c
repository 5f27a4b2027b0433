#include "tests/api/fixture.h"

static void become(struct fixture *fixture, const char *role)
{
    bennu_disconnect(fixture->conn);
    assert_int_equal(bennu_connect_client(fixture->db, &(bennu_client){role}, &fixture->conn),
                     BENNU_OK);
}

static void set_up_bank(struct fixture *fixture)
{
    fixture_run(fixture,
                "CREATE USER clerk; CREATE USER other; CREATE ROLE staff; GRANT staff TO clerk; "
                "CREATE SCHEMA bank;"
                "CREATE TABLE bank.accounts (id SERIAL PRIMARY KEY, cents INT) SPLIT ON (5);"
                "INSERT INTO bank.accounts (cents) VALUES (10), (900);"
                "CREATE VIEW bank.small AS SELECT * FROM bank.accounts WHERE cents < 100;"
                "GRANT USAGE ON SCHEMA bank TO staff; GRANT SELECT ON bank.small TO PUBLIC");
}

FIXTURE_TEST(no_way_of_reading_passes_by_a_missing_grant)
{
    static const char *const refused[] = {
        "SELECT count(*) FROM bank.accounts",
        "SELECT * FROM cells('bank.accounts')",
        "SELECT * FROM bank.accounts FOR SYSTEM_TIME AS OF now()",
        "EXPLAIN SELECT * FROM bank.accounts",
        "SELECT (SELECT 1 FROM bank.accounts LIMIT 1) FROM bank.small",
        "WITH a AS (SELECT * FROM bank.accounts) SELECT * FROM a",
        "CREATE TEMP TABLE mine AS SELECT * FROM bank.accounts",
        "CREATE TEMP TABLE mine (LIKE bank.accounts)",
        "CREATE TEMP TABLE mine (id INT REFERENCES bank.accounts)",
        "SHOW CREATE TABLE bank.accounts",
        "CHECK TABLE bank.accounts",
        "SELECT nextval('bank.accounts_id_seq')",
        "SELECT * FROM bank.small FOR UPDATE",
    };
    set_up_bank(fixture);
    become(fixture, "clerk");
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (strcmp(fixture_query(fixture, refused[i]), "42501") != 0)
            test_fail("%s: %s", refused[i], fixture_query(fixture, refused[i]));
    fixture_run(fixture, "CREATE TEMP VIEW own AS SELECT * FROM bank.accounts");
    assert_query("SELECT * FROM own", "42501");
    assert_query("SELECT * FROM bank.small", "1|10");
    assert_query("SELECT table_name FROM system.tables WHERE schema_name = 'bank'", "small");
    assert_query("SELECT count(*) FROM system.regions", "0");
    become(fixture, "other");
    assert_query("SELECT * FROM bank.small", "42501");
    assert_error("schema bank");
}

FIXTURE_TEST(each_write_needs_its_own_grant_and_a_revoke_reaches_prepared_statements)
{
    bennu_conn *owner;
    set_up_bank(fixture);
    fixture_run(fixture, "GRANT INSERT, DELETE ON ALL TABLES IN SCHEMA bank TO staff");
    become(fixture, "clerk");
    bennu_stmt *insert = fixture_prepare(fixture, "INSERT INTO bank.accounts (cents) VALUES (1)");
    assert_string_equal(fixture_rows(fixture, insert), "");
    assert_query("INSERT INTO bank.accounts (cents) VALUES (1) RETURNING id", "42501");
    assert_query("UPSERT INTO bank.accounts VALUES (1, 0)", "42501");
    assert_query("INSERT INTO bank.accounts VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET cents = 0",
                 "42501");
    assert_query("DELETE FROM bank.accounts WHERE cents > 100", "42501");
    assert_query("TRUNCATE bank.accounts", "42501");
    assert_query("DELETE FROM bank.accounts", "");
    assert_int_equal(bennu_connect(fixture->db, &owner), BENNU_OK);
    assert_int_equal(bennu_exec(owner, "REVOKE staff FROM clerk"), BENNU_OK);
    assert_string_equal(fixture_rows(fixture, insert), "42501");
    bennu_finalize(insert);
    bennu_disconnect(owner);
}

FIXTURE_TEST(an_error_shows_a_row_only_to_a_role_that_may_read_it)
{
    static const struct {
        const char *sql, *hidden, *shown;
    } cases[] = {
        {"UPDATE pins SET tries = -1", "", "Failing row contains (7, 1234, -1)."},
        {"UPSERT INTO pins (id, tries) VALUES (7, NULL)", "",
         "Failing row contains (7, 1234, null)."},
        {"INSERT INTO pins VALUES (8, 1234, 0)", "", "Key (pin)=(1234) already exists."},
        {"DELETE FROM pins", "Key is still referenced from table \"cards\".",
         "Key (pin)=(1234) is still referenced from table \"cards\"."},
    };
    fixture_run(fixture,
                "CREATE USER writer; CREATE USER reader;"
                "CREATE TABLE pins (id INT PRIMARY KEY, pin INT UNIQUE, tries INT NOT NULL CHECK "
                "(tries >= 0));"
                "CREATE TABLE cards (pin INT REFERENCES pins (pin));"
                "INSERT INTO pins VALUES (7, 1234, 0); INSERT INTO cards VALUES (1234);"
                "GRANT INSERT, UPDATE, DELETE ON pins TO PUBLIC; GRANT SELECT ON pins TO reader");
    for (int may_read = 0; may_read < 2; may_read++) {
        become(fixture, may_read ? "reader" : "writer");
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            assert_int_equal(bennu_exec(fixture->conn, cases[i].sql), BENNU_ERROR);
            assert_memory_equal(bennu_sqlstate(fixture->conn), "23", 2);
            assert_string_equal(bennu_error_detail(fixture->conn),
                                may_read ? cases[i].shown : cases[i].hidden);
        }
    }
}

FIXTURE_TEST(a_grant_on_a_view_allows_writes_to_what_it_shows)
{
    set_up_bank(fixture);
    fixture_run(fixture, "CREATE VIEW bank.ids AS SELECT id FROM bank.accounts WHERE cents IS NULL;"
                         "GRANT ALL ON bank.ids TO clerk; GRANT UPDATE ON bank.small TO clerk");
    become(fixture, "clerk");
    assert_query("UPDATE bank.small SET cents = cents + 1 RETURNING *", "1|11");
    assert_query("DELETE FROM bank.small", "42501");
    assert_query("UPDATE bank.accounts SET cents = 0", "42501");
    assert_query("INSERT INTO bank.ids VALUES (7) RETURNING *", "7");
    assert_query("UPDATE bank.ids SET id = 8 RETURNING old.cents", "42703");
    assert_query("UPDATE bank.ids SET id = cents", "42703");
    assert_query("DELETE FROM bank.ids RETURNING *", "7");
    fixture_run(fixture, "CREATE TEMP VIEW own AS SELECT * FROM bank.small");
    assert_query("DELETE FROM own", "42501");
}

FIXTURE_TEST(only_a_superuser_touches_files_code_settings_and_roles)
{
    static const char *const refused[] = {
        "COPY own TO 'out.csv'",
        "COPY own FROM 'in.csv'",
        "BACKUP TO 'copy'",
        "LOAD 'audit'",
        "ALTER TABLE own ADD COPROCESSOR audit",
        "ALTER SYSTEM SET threads = 1",
        "SET memory_limit = '8MB'",
        "SELECT set_config('threads', '1', false)",
        "CREATE USER friend",
        "ALTER USER clerk SUPERUSER",
        "ALTER USER other PASSWORD 'x'",
        "GRANT staff TO other",
        "DROP ROLE other",
        "CREATE SCHEMA more",
        "CREATE TABLE public.t (k INT)",
        "DROP TABLE bank.accounts",
        "CREATE INDEX ON bank.accounts (cents)",
        "ALTER TABLE bank.accounts SPLIT",
        "FLUSH TABLE bank.accounts",
        "GRANT SELECT ON bank.accounts TO clerk",
        "ALTER TABLE own OWNER TO other",
    };
    set_up_bank(fixture);
    fixture_run(fixture, "CREATE SCHEMA clerk AUTHORIZATION clerk");
    become(fixture, "clerk");
    fixture_run(fixture, "CREATE TABLE own (k SERIAL); INSERT INTO own DEFAULT VALUES; GRANT "
                         "SELECT ON own TO other; ALTER USER clerk PASSWORD 'new'");
    assert_query("SELECT schema_name, owner FROM system.tables WHERE table_name = 'own'",
                 "clerk|clerk");
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (strcmp(fixture_query(fixture, refused[i]), "42501") != 0)
            test_fail("%s: %s", refused[i], fixture_query(fixture, refused[i]));
    fixture_reopen(fixture);
    assert_query(
        "SELECT role_name, has_password, member_of FROM system.roles WHERE role_name = 'clerk'",
        "clerk|t|staff");
    assert_query("DROP ROLE other", "2BP01");
    assert_query("GRANT clerk TO staff", "0LP01");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(no_way_of_reading_passes_by_a_missing_grant),
        fixture_test(each_write_needs_its_own_grant_and_a_revoke_reaches_prepared_statements),
        fixture_test(an_error_shows_a_row_only_to_a_role_that_may_read_it),
        fixture_test(a_grant_on_a_view_allows_writes_to_what_it_shows),
        fixture_test(only_a_superuser_touches_files_code_settings_and_roles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
