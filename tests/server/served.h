/* A `bennu serve` process on a scratch database, on loopback, with the user ada. */
#pragma once

#include <libpq-fe.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "tests/scratch.h"
#include "tests/test.h"

#define SERVED_PASSWORD "s\xc3\xa9same open"

struct served {
    char folder[PATH_MAX];
    pid_t pid;
    int port;
    PGconn *conn; /* ada's, over TCP. */
    struct buffer text;
};

#define SERVED_TEST(name)                           \
    static void name##_body(struct served *served); \
    static void name(void **state)                  \
    {                                               \
        name##_body(*state);                        \
    }                                               \
    static void name##_body(struct served *served)
#define served_test(name) cmocka_unit_test_setup_teardown(name, served_set_up, served_tear_down)

int served_set_up(void **state);
int served_tear_down(void **state);
/* Starts the server again with these flags, which end with NULL. False if it refuses to start. */
bool served_restart(struct served *served, const char *const *flags);
/* Returns the process's wait status. */
int served_stop(struct served *served, int signal);
/* What it has logged since it last started. */
const char *served_log(struct served *served);

/* As ada over TCP, unless `settings`, in libpq's form, say otherwise. The result may have failed.
 */
PGconn *served_connect(struct served *served, const char *settings);
/* Takes the result. Rows are written "1|a ; 2|NULL", a command as its tag, an error as its code. */
const char *served_result(struct served *served, PGresult *result);
/* Waits until the query gives `expected`. */
void served_await(struct served *served, const char *sql, const char *expected);

#define assert_gives(conn, sql, expected) \
    assert_string_equal(served_result(served, PQexec(conn, sql)), expected)
