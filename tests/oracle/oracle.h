/*
 * Asks Bennu and PostgreSQL the same question. A suite passes oracle_setup() and oracle_teardown()
 * to cmocka_run_group_tests(), and its tests then find a `struct oracle` in `*state`.
 *
 * With BENNU_ORACLE=hbase in the environment, Bennu's database is on the cluster in BENNU_HBASE.
 */
#pragma once

#include <libpq-fe.h>

#include "api/bennu.h"
#include "base/buffer.h"
#include "tests/postgres.h"
#include "tests/test.h"

struct oracle {
    char postgres_folder[PATH_MAX];
    struct postgres server;
    PGconn *postgres;
    bool on_cluster;
    char folder[PATH_MAX]; /* Or the location on the cluster. */
    bennu_db *db;
    bennu_conn *conn;
};

int oracle_setup(void **state);
int oracle_teardown(void **state);

/* As test_rounds(), but a quarter of them on a cluster, where tables take long to make. */
uint64_t oracle_rounds(const struct oracle *oracle, uint64_t rounds);

/* Turns to the other way of running fragments, and back: in pages, or on a cluster by the client.
 */
void oracle_switch_scans(struct oracle *oracle, bool other);

/* Runs statements that must succeed. Either may be NULL. */
void oracle_run(struct oracle *oracle, const char *bennu_sql, const char *postgres_sql);

/* What one statement gave. A zeroed answer is ready, and may be used again. */
struct answer {
    char sqlstate[6];   /* Empty for success. */
    struct buffer text; /* A line for each row, such as "1|NULL|a"; or the error's message. */
};

enum row_order { ROWS_IN_ORDER, ROWS_IN_ANY_ORDER };

void answer_from_postgres(struct oracle *oracle, const char *sql, enum row_order order,
                          struct answer *answer);
void answer_from_bennu(struct oracle *oracle, const char *sql, enum row_order order,
                       struct answer *answer);
/* Runs a statement whose parameters are bound, and resets it. */
void answer_from_statement(struct oracle *oracle, bennu_stmt *stmt, enum row_order order,
                           struct answer *answer);
/* Whether they have the same rows, or the same SQLSTATE. If not, prints `sql` and both. */
bool answers_agree(const char *sql, struct answer *postgres, struct answer *bennu);
void answer_free(struct answer *answer);

/* Runs one statement in both, and compares as answers_agree() does. */
bool oracle_agrees(struct oracle *oracle, const char *sql, enum row_order order);
