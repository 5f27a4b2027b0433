/* The library's API in the terms of the rest of the program: `enum status` and `struct error`. */
#pragma once

#include "api/bennu.h"
#include "base/buffer.h"

struct grid;

struct client {
    bennu_db *db;
    bennu_conn *conn;
};

/* Opens the database, connects, and lets Ctrl-C cancel the connection's statements. */
MUST_USE enum status client_open(struct client *client, const char *location,
                                 const bennu_options *options, struct error *err);
/* Closes what is open, and reports a failure on standard error. */
MUST_USE enum status client_close(struct client *client);

/* Copies the last failure of `conn`, which may be NULL, into `err`. */
enum status client_error(const bennu_conn *conn, struct error *err);
MUST_USE enum status client_exec(bennu_conn *conn, const char *sql, struct error *err);
/* Runs the SQL that has been built in `sql`, and empties it. */
MUST_USE enum status client_exec_buffer(bennu_conn *conn, struct buffer *sql, struct error *err);

static inline bool client_type_is_number(int type)
{
    return type == BENNU_SMALLINT || type == BENNU_INTEGER || type == BENNU_BIGINT ||
           type == BENNU_REAL || type == BENNU_DOUBLE || type == BENNU_NUMERIC;
}

/* The `parameters` of client_prepare() and client_query(). */
#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* `parameters` is NULL, or texts that end with NULL. The caller finalizes `*stmt` on success. */
MUST_USE enum status client_prepare(bennu_conn *conn, const char *sql,
                                    const char *const *parameters, bennu_stmt **stmt,
                                    struct error *err);
/* Replaces the content of `grid` with the whole result. */
MUST_USE enum status client_query(bennu_conn *conn, const char *sql, const char *const *parameters,
                                  struct grid *grid, struct error *err);
