/* Random writes to tables with every kind of constraint leave what they leave in PostgreSQL. */
#include "base/hash.h"
#include "tests/oracle/oracle.h"
#include "tests/soak.h"

#define STATEMENTS 150

/*
 * A # stands for a small number, and a ? for one or NULL. No statement can break two kinds of
 * constraint, or depend on the order of its rows, where SQL leaves the outcome open.
 */
static const char *const forms[] = {
    "INSERT INTO p VALUES (#, ?, #), (#, ?, #)",
    "INSERT INTO p (id, code) VALUES (#, ?) RETURNING *",
    "INSERT INTO p SELECT n, n + #, n FROM generate_series(0, #) AS g(n) ON CONFLICT DO NOTHING",
    ("INSERT INTO p VALUES (#, ?, #), (#, ?, #) ON CONFLICT (id) DO UPDATE SET n = p.n + "
     "excluded.n "
     "RETURNING *"),
    ("INSERT INTO p VALUES (#, ?, #) ON CONFLICT (code) DO UPDATE SET id = excluded.id WHERE p.n > "
     "# "
     "RETURNING *"),
    "UPDATE p SET id = # WHERE id = # RETURNING *",
    "UPDATE p SET code = ? WHERE id = #",
    "UPDATE p SET n = n + 7 WHERE code > # RETURNING id, twice",
    "DELETE FROM p WHERE id = # RETURNING *",
    "DELETE FROM p USING c WHERE c.code = p.code AND c.k = #",
    "INSERT INTO c VALUES (?, #, ?)",
    "INSERT INTO c SELECT id, #, code FROM p WHERE id >= # ON CONFLICT DO NOTHING",
    "UPDATE c SET code = ? WHERE k = #",
    "UPDATE c SET code = p.code FROM p WHERE p.id = c.id AND k > # RETURNING c.*, p.n",
    "DELETE FROM c WHERE k = # AND id < #",
    "INSERT INTO g SELECT id, k FROM c WHERE k > #",
    "INSERT INTO g VALUES (?, ?)",
    "DELETE FROM g WHERE k < #",
};

static uint64_t below(uint64_t *random, uint64_t bound)
{
    return random_below(random, bound);
}

static void create_tables(struct oracle *oracle, uint64_t *random)
{
    static const char *const actions[] = {"CASCADE", "SET NULL", "NO ACTION", "SET DEFAULT"};
    struct buffer sql = {0};
    buffer_printf(
        &sql,
        "DROP TABLE IF EXISTS g, c, p;"
        "CREATE TABLE p (id INTEGER PRIMARY KEY, code NUMERIC UNIQUE, n INTEGER DEFAULT 3 CHECK (n "
        "< "
        "30), twice INTEGER GENERATED ALWAYS AS (2 * n) STORED);"
        "CREATE TABLE c (id BIGINT REFERENCES p ON DELETE CASCADE ON UPDATE CASCADE, k INTEGER, "
        "code "
        "NUMERIC, PRIMARY KEY (%s), FOREIGN KEY (code) REFERENCES p (code) ON DELETE SET NULL ON "
        "UPDATE %s);"
        "CREATE TABLE g (id INTEGER, k INTEGER, FOREIGN KEY (id, k) REFERENCES c (id, k) ON DELETE "
        "%s ON UPDATE %s);",
        below(random, 2) ? "id, k" : "k, id", actions[below(random, COUNT_OF(actions))],
        actions[below(random, COUNT_OF(actions))], actions[below(random, COUNT_OF(actions))]);
    if (below(random, 2))
        buffer_append_text(&sql, "CREATE INDEX ON c (code DESC); CREATE INDEX ON g (k)");
    oracle_run(oracle, buffer_text(&sql), buffer_text(&sql));
    buffer_free(&sql);
}

static void append_statement(struct buffer *sql, uint64_t *random)
{
    for (const char *at = forms[below(random, COUNT_OF(forms))]; *at != '\0'; at++) {
        if (*at == '?' && below(random, 5) == 0)
            buffer_append_text(sql, "NULL");
        else
            buffer_append_byte(sql, *at == '#' || *at == '?' ? '0' + (int)below(random, 10) : *at);
    }
}

static void random_writes_agree(void **state)
{
    static const char *const checks[] = {"SELECT * FROM p", "SELECT * FROM c", "SELECT * FROM g"};
    struct oracle *oracle = *state;
    uint64_t random = test_seed();
    struct buffer sql = {0};
    for (uint64_t round = 0; round < test_rounds(10); round++) {
        create_tables(oracle, &random);
        oracle_run(oracle, round % 2 ? "SET bulk_load_rows = 2" : "RESET bulk_load_rows", NULL);
        for (int i = 0; i < STATEMENTS; i++) {
            buffer_clear(&sql);
            append_statement(&sql, &random);
            assert_true(oracle_agrees(oracle, buffer_text(&sql), ROWS_IN_ANY_ORDER));
            if (!oracle_agrees(oracle, checks[i % COUNT_OF(checks)], ROWS_IN_ANY_ORDER))
                test_fail("at or before %s", buffer_text(&sql));
            if (below(&random, 40) == 0)
                oracle_run(oracle, "FLUSH", NULL);
        }
        oracle_run(oracle, "CHECK TABLE p; CHECK TABLE c; CHECK TABLE g", NULL);
    }
    buffer_free(&sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_writes_agree)};
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
