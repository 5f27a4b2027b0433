#include "tests/api/fixture.h"

void fixture_close(struct fixture *fixture)
{
    bennu_disconnect(fixture->conn);
    assert_int_equal(bennu_close(fixture->db), BENNU_OK);
    fixture->conn = NULL;
    fixture->db = NULL;
}

void fixture_reopen(struct fixture *fixture)
{
    fixture_close(fixture);
    if (bennu_open_with(fixture->path, &fixture->options, &fixture->db) != BENNU_OK ||
        bennu_connect(fixture->db, &fixture->conn) != BENNU_OK)
        test_fail("%s", bennu_errmsg(NULL));
}

int fixture_set_up(void **state)
{
    struct fixture *fixture = calloc(1, sizeof *fixture);
    if (fixture == NULL)
        return -1;
    *state = fixture;
    scratch_create(fixture->path);
    fixture_reopen(fixture);
    return 0;
}

int fixture_tear_down(void **state)
{
    struct fixture *fixture = *state;
    fixture_close(fixture);
    scratch_remove(fixture->path);
    buffer_free(&fixture->text);
    free(fixture);
    return 0;
}

void fixture_run(struct fixture *fixture, const char *sql)
{
    if (bennu_exec(fixture->conn, sql) != BENNU_OK)
        test_fail("%s: %s", sql, bennu_errmsg(fixture->conn));
}

bennu_stmt *fixture_prepare(struct fixture *fixture, const char *sql)
{
    bennu_stmt *stmt;
    if (bennu_prepare(fixture->conn, sql, &stmt) != BENNU_OK)
        test_fail("%s: %s", sql, bennu_errmsg(fixture->conn));
    return stmt;
}

const char *fixture_rows(struct fixture *fixture, bennu_stmt *stmt)
{
    struct buffer *text = &fixture->text;
    int result;
    buffer_clear(text);
    for (size_t row = 0; (result = bennu_step(stmt)) == BENNU_ROW; row++) {
        for (int i = 0; i < bennu_column_count(stmt); i++) {
            const char *value = bennu_column_text(stmt, i, NULL);
            buffer_printf(text, "%s%s",
                          i > 0     ? "|"
                          : row > 0 ? " ; "
                                    : "",
                          value != NULL ? value : "NULL");
        }
    }
    return result == BENNU_DONE ? buffer_text(text) : bennu_sqlstate(fixture->conn);
}

const char *fixture_query(struct fixture *fixture, const char *sql)
{
    bennu_stmt *stmt;
    if (bennu_prepare(fixture->conn, sql, &stmt) != BENNU_OK)
        return bennu_sqlstate(fixture->conn);
    const char *rows = fixture_rows(fixture, stmt);
    bennu_finalize(stmt);
    return rows;
}
