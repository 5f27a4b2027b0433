/*
 * A PostgreSQL server of a test's own. It listens only on a socket in its folder, sorts text by
 * bytes, and ends with the process. The programs are those in $BENNU_POSTGRES_BIN, or else the
 * newest under /usr/lib/postgresql. Under root it runs as "nobody".
 */
#pragma once

#include <libpq-fe.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

struct postgres {
    char folder[PATH_MAX];
    pid_t server;
    PGconn *conn;
};

/* Prints the reason if it fails. Stop the server either way. */
bool postgres_start(struct postgres *postgres);
void postgres_stop(struct postgres *postgres);
