/* A database in a scratch folder with one connection, for tests of the public interface. */
#pragma once

#include "api/bennu.h"
#include "base/buffer.h"
#include "tests/scratch.h"
#include "tests/test.h"

struct fixture {
    char path[PATH_MAX];
    bennu_options options;
    bennu_db *db;
    bennu_conn *conn;
    struct buffer text;
};

#define FIXTURE_TEST(name)                            \
    static void name##_body(struct fixture *fixture); \
    static void name(void **state)                    \
    {                                                 \
        name##_body(*state);                          \
    }                                                 \
    static void name##_body(struct fixture *fixture)
#define fixture_test(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
void fixture_close(struct fixture *fixture);
/* Closes the database if it is open, and opens it with `options`. */
void fixture_reopen(struct fixture *fixture);

void fixture_run(struct fixture *fixture, const char *sql);
bennu_stmt *fixture_prepare(struct fixture *fixture, const char *sql);
/* Steps to the end. The rows are written "1|a ; 2|NULL", and an error as its SQLSTATE. */
const char *fixture_rows(struct fixture *fixture, bennu_stmt *stmt);
const char *fixture_query(struct fixture *fixture, const char *sql);

#define assert_query(sql, expected) assert_string_equal(fixture_query(fixture, sql), expected)
#define assert_error(text) assert_non_null(strstr(bennu_errmsg(fixture->conn), text))
