/* A PostgreSQL server of a test's own, which listens only on a socket in its folder. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

struct postgres {
    pid_t server;
    char programs[PATH_MAX];        /* The folder of postgres, psql and pg_dump. */
    char connection[PATH_MAX + 64]; /* For PQconnectdb(), or psql's -d. */
};

/*
 * Makes a cluster with the collation "C" in `folder`, which must be empty and reachable by others,
 * and starts it with `settings`, which are options such as "-c fsync=off". The programs are those
 * in $BENNU_POSTGRES, or else Debian's newest. Under root they run as nobody.
 */
MUST_USE enum status postgres_start(struct postgres *postgres, const char *folder,
                                    const char *settings, struct error *err);
void postgres_stop(struct postgres *postgres);
/* Finds the folder of the programs without starting any. */
MUST_USE enum status postgres_find_programs(char folder[PATH_MAX], struct error *err);
