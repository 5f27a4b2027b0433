/*
 * The standard isolation anomalies, and races on constraints. Each scenario runs on PostgreSQL and
 * on Bennu, and both must give the outcome that is written here.
 *
 * No test is timed. PostgreSQL says when a session is blocked; in Bennu, the linker shows this
 * suite the wait for a lock.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "tests/oracle/oracle.h"

#define SESSIONS 3
#define STEPS_MAX 12
#define POLL_MICROS 200

/* Outcomes, beside rows as "1|10 ; 2|20" and a SQLSTATE. NULL is success. */
#define WAITS "(waits)"
/* In place of SQL: the session's waiting statement ends now. */
#define RESUMES NULL

#define RC "BEGIN ISOLATION LEVEL READ COMMITTED; "
#define RR "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; "
#define ALL "SELECT k, v FROM t ORDER BY k"

struct step {
    int session; /* From 1. */
    const char *sql;
    const char *outcome;
};

static const char setup[] =
    "DROP TABLE IF EXISTS c, t; CREATE TABLE t (k INTEGER PRIMARY KEY, v INTEGER, u INTEGER "
    "UNIQUE);"
    "CREATE TABLE c (k INTEGER REFERENCES t); INSERT INTO t VALUES (1, 10, 1), (2, 20, 2)";

static const struct scenario {
    const char *name;
    struct step steps[STEPS_MAX];
} scenarios[] = {
    {"write cycles (G0) are prevented",
     {{1, RC "UPDATE t SET v = 11 WHERE k = 1"},
      {2, RC "UPDATE t SET v = 12 WHERE k = 1", WAITS},
      {1, "UPDATE t SET v = 21 WHERE k = 2; COMMIT"},
      {2, RESUMES},
      {2, "UPDATE t SET v = 22 WHERE k = 2; COMMIT"},
      {3, ALL, "1|12 ; 2|22"}}},
    {"aborted and intermediate values (G1a, G1b) are never read",
     {{1, RC "UPDATE t SET v = 101 WHERE k = 1"},
      {2, RC ALL, "1|10 ; 2|20"},
      {1, "ROLLBACK; " RC "UPDATE t SET v = 102 WHERE k = 1; UPDATE t SET v = 11 WHERE k = 1"},
      {2, ALL, "1|10 ; 2|20"},
      {1, "COMMIT"},
      {2, ALL, "1|11 ; 2|20"}}},
    {"information does not flow in a circle (G1c)",
     {{1, RC "UPDATE t SET v = 11 WHERE k = 1"},
      {2, RC "UPDATE t SET v = 22 WHERE k = 2"},
      {1, ALL, "1|11 ; 2|20"},
      {2, ALL, "1|10 ; 2|22"}}},
    {"an observed transaction does not vanish",
     {{1, RC "UPDATE t SET v = v + 1"},
      {2, RC "UPDATE t SET v = 12 WHERE k = 1", WAITS},
      {1, "COMMIT"},
      {2, RESUMES},
      {2, "UPDATE t SET v = 18 WHERE k = 2"},
      {3, RC ALL, "1|11 ; 2|21"},
      {2, "COMMIT"},
      {3, ALL, "1|12 ; 2|18"}}},
    {"read committed sees phantoms and skew, and repeatable read does not",
     {{1, RC ALL, "1|10 ; 2|20"},
      {2, RR ALL, "1|10 ; 2|20"},
      {3, "UPDATE t SET v = 30 - v; INSERT INTO t VALUES (3, 30, 3)"},
      {1, ALL, "1|20 ; 2|10 ; 3|30"},
      {2, ALL, "1|10 ; 2|20"},
      {2, "SELECT k FROM t WHERE u = 3", ""},
      {2, "DELETE FROM t WHERE v = 20", "40001"}}},
    {"read committed loses no increment",
     {{1, RC "UPDATE t SET v = v + 1 WHERE k = 1"},
      {2, RC "UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "12"}}},
    {"repeatable read refuses a lost update (P4)",
     {{1, RR "UPDATE t SET v = 11 WHERE k = 1"},
      {2, RR "UPDATE t SET v = 11 WHERE k = 1", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "40001"},
      {2, ALL, "25P02"}}},
    {"repeatable read goes on if the other rolls back",
     {{1, RR "UPDATE t SET v = 11 WHERE k = 1"},
      {2, RR "UPDATE t SET v = v + 5 WHERE k = 1 RETURNING v", WAITS},
      {1, "ROLLBACK"},
      {2, RESUMES, "15"}}},
    {"repeatable read allows write skew (G2)",
     {{1, RR "UPDATE t SET v = (SELECT sum(v) FROM t) WHERE k = 1"},
      {2, RR "UPDATE t SET v = (SELECT sum(v) FROM t) WHERE k = 2"},
      {1, "COMMIT"},
      {2, "COMMIT"},
      {3, ALL, "1|30 ; 2|30"}}},
    {"a waiting write tests its condition again, but finds no new rows",
     {{1, RC "UPDATE t SET v = v + 10"},
      {2, RC "DELETE FROM t WHERE v = 20 RETURNING k", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, ""},
      {2, ALL, "1|20 ; 2|30"}}},
    {"a waiting join tests its condition again with the same partner",
     {{1, RC "UPDATE t SET v = v + 1"},
      {2,
       "UPDATE t SET v = v + s.b FROM (VALUES (1, 15), (2, 21)) AS s(a, b) WHERE k = a AND v < b "
       "RETURNING k, v",
       WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "1|26"}}},
    {"a waiting update does not bring a deleted row back",
     {{1, RC "DELETE FROM t WHERE k = 1"},
      {2, "UPDATE t SET v = 0 WHERE k = 1 RETURNING k", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, ""}}},
    {"rolling back to a savepoint gives up later locks",
     {{1, RC "SAVEPOINT s; UPDATE t SET v = 0 WHERE k = 1"},
      {2, "UPDATE t SET v = v + 1 WHERE k = 1 RETURNING v", WAITS},
      {1, "ROLLBACK TO s"},
      {2, RESUMES, "11"}}},
    {"FOR UPDATE gives the newest row, and can skip or refuse",
     {{1, RC "UPDATE t SET v = 11 WHERE k = 1"},
      {3, ALL " FOR UPDATE SKIP LOCKED", "2|20"},
      {3, ALL " FOR SHARE NOWAIT", "55P03"},
      {2, RC ALL " FOR UPDATE", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "1|11 ; 2|20"},
      {3, ALL, "1|11 ; 2|20"},
      {3, "SET lock_timeout = 1; DELETE FROM t", "55P03"}}},
    {"FOR SHARE admits other readers but no writer",
     {{1, RC ALL " FOR SHARE", "1|10 ; 2|20"},
      {2, RC ALL " FOR SHARE", "1|10 ; 2|20"},
      {3, "DELETE FROM t WHERE k = 2", WAITS},
      {1, "COMMIT"},
      {2, "COMMIT"},
      {3, RESUMES}}},
    {"a second insert of a key or a value waits for the first",
     {{1, RC "INSERT INTO t VALUES (3, 0, 3)"},
      {2, RR "INSERT INTO t VALUES (3, 0, 4)", WAITS},
      {3, "INSERT INTO t VALUES (4, 0, 3)", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "23505"},
      {3, RESUMES, "23505"}}},
    {"a value that is being given up can be waited for",
     {{1, RC "UPDATE t SET u = 9 WHERE k = 1"},
      {2, "INSERT INTO t VALUES (3, 0, 1)", WAITS},
      {1, "COMMIT"},
      {2, RESUMES}}},
    {"ON CONFLICT updates a row that it could not see",
     {{1, RC "INSERT INTO t VALUES (3, 30, 3)"},
      {2, "INSERT INTO t VALUES (4, 1, 3) ON CONFLICT (u) DO UPDATE SET v = t.v + 1 RETURNING k, v",
       WAITS},
      {3, RR "INSERT INTO t VALUES (3, 1, 5) ON CONFLICT (k) DO NOTHING", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "3|31"},
      {3, RESUMES, "40001"}}},
    {"repeatable read cannot ignore a unique value that it cannot see",
     {{1, RR ALL, "1|10 ; 2|20"},
      {2, "INSERT INTO t VALUES (3, 30, 3)"},
      {1, "INSERT INTO t VALUES (4, 0, 3) ON CONFLICT DO NOTHING", "40001"}}},
    {"DO NOTHING keeps no lock",
     {{1, RC "INSERT INTO t VALUES (1, 0, 7), (7, 0, 2) ON CONFLICT DO NOTHING"},
      {2, "DELETE FROM t"}}},
    {"a new child holds its parent's key, but not the rest of its row",
     {{1, RC "INSERT INTO c VALUES (1)"},
      {2, "UPDATE t SET v = 0 WHERE k = 1"},
      {2, "DELETE FROM t WHERE k = 1", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "23503"}}},
    {"a new child waits for its parent's delete",
     {{1, RC "DELETE FROM t WHERE k = 1"},
      {2, "INSERT INTO c VALUES (1)", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "23503"}}},
    {"repeatable read does not orphan a child that it cannot see",
     {{1, RR ALL, "1|10 ; 2|20"},
      {2, "INSERT INTO c VALUES (1)"},
      {1, "DELETE FROM t WHERE k = 1", "23503"}}},
    {"a writer that waited for a new index keeps it up",
     {{1, RC "CREATE UNIQUE INDEX t_v ON t (v)"},
      {2, "INSERT INTO t VALUES (3, 10, 3)", WAITS},
      {1, "COMMIT"},
      {2, RESUMES, "23505"}}},
};

/* ---- Sessions ---- */

struct client {
    struct oracle oracle; /* With a connection of its own to one of the two. */
    pthread_t thread;
    const char *sql;
    struct answer answer;
    atomic_bool finished;
    atomic_bool waiting;
};

static _Thread_local struct client *this_client;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
int __real_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *until);
int __wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *until);

int __wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *until)
{
    if (this_client != NULL)
        this_client->waiting = true;
    return __real_pthread_cond_timedwait(condition, mutex, until);
}
// NOLINTEND(bugprone-reserved-identifier)

/* Runs the statements one by one up to a failure, and keeps the last answer. */
static void *run_client(void *argument)
{
    struct client *client = this_client = argument;
    for (const char *rest = client->sql; *rest != '\0';) {
        char sql[256];
        size_t size = strcspn(rest, ";");
        snprintf(sql, sizeof sql, "%.*s", (int)size, rest);
        rest += size + (rest[size] == ';');
        if (client->oracle.conn != NULL)
            answer_from_bennu(&client->oracle, sql, ROWS_IN_ORDER, &client->answer);
        else
            answer_from_postgres(&client->oracle, sql, ROWS_IN_ORDER, &client->answer);
        if (client->answer.sqlstate[0] != '\0')
            break;
    }
    client->finished = true;
    return NULL;
}

static bool is_waiting(struct oracle *oracle, const struct client *client, int backend)
{
    if (client->oracle.conn != NULL)
        return client->waiting;
    char sql[64];
    snprintf(sql, sizeof sql, "SELECT pg_blocking_pids(%d) <> '{}'", backend);
    PGresult *result = PQexec(oracle->postgres, sql);
    bool waiting = PQgetvalue(result, 0, 0)[0] == 't';
    PQclear(result);
    return waiting;
}

static void describe_outcome(struct client *client, struct buffer *outcome)
{
    if (client->answer.sqlstate[0] != '\0') {
        buffer_append_text(outcome, client->answer.sqlstate);
        return;
    }
    for (const char *at = buffer_text(&client->answer.text); *at != '\0'; at++) {
        if (*at != '\n')
            buffer_append_byte(outcome, *at);
        else if (at[1] != '\0')
            buffer_append_text(outcome, " ; ");
    }
}

static void start_step(struct client *client, const char *sql)
{
    client->sql = sql;
    client->finished = client->waiting = false;
    assert_int_equal(pthread_create(&client->thread, NULL, run_client, client), 0);
}

/* A statement that waits when it should not runs into the session's lock timeout. */
static void take_step(struct oracle *oracle, struct client *client, const struct step *step,
                      struct buffer *outcome)
{
    int backend = client->oracle.conn == NULL ? PQbackendPID(client->oracle.postgres) : 0;
    if (step->sql != RESUMES)
        start_step(client, step->sql);
    while (step->outcome != NULL && strcmp(step->outcome, WAITS) == 0 && !client->finished) {
        if (is_waiting(oracle, client, backend)) {
            buffer_append_text(outcome, WAITS);
            return;
        }
        clock_sleep(POLL_MICROS);
    }
    pthread_join(client->thread, NULL);
    client->sql = NULL;
    describe_outcome(client, outcome);
}

static void connect_clients(struct oracle *oracle, bool postgres, struct client *clients)
{
    for (struct client *client = clients; client < clients + SESSIONS; client++) {
        *client = (struct client){0};
        if (postgres)
            client->oracle.postgres = PQconnectdb(oracle->server.connection);
        else
            assert_int_equal(bennu_connect(oracle->db, &client->oracle.conn), BENNU_OK);
        start_step(client, "SET lock_timeout = '10s'");
        pthread_join(client->thread, NULL);
        client->sql = NULL;
    }
}

static void disconnect_clients(struct client *clients)
{
    for (struct client *client = clients; client < clients + SESSIONS; client++) {
        if (client->sql != NULL)
            pthread_join(client->thread, NULL);
        if (client->oracle.conn != NULL)
            bennu_disconnect(client->oracle.conn);
        PQfinish(client->oracle.postgres);
        answer_free(&client->answer);
    }
}

static bool scenario_holds(struct oracle *oracle, const struct scenario *scenario, bool postgres)
{
    struct client clients[SESSIONS];
    struct buffer outcome = {0};
    bool holds = true;
    connect_clients(oracle, postgres, clients);
    for (const struct step *step = scenario->steps; holds && step->session != 0; step++) {
        buffer_clear(&outcome);
        take_step(oracle, &clients[step->session - 1], step, &outcome);
        holds = strcmp(buffer_text(&outcome), step->outcome != NULL ? step->outcome : "") == 0;
        if (!holds)
            print_error("%s: step %d gave \"%s\" in %s\n", scenario->name,
                        (int)(step - scenario->steps) + 1, buffer_text(&outcome),
                        postgres ? "PostgreSQL" : "Bennu");
    }
    disconnect_clients(clients);
    buffer_free(&outcome);
    return holds;
}

static void each_scenario_has_postgresql_s_outcome(void **state)
{
    bool all_hold = true;
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        oracle_run(*state, setup, setup);
        all_hold &= scenario_holds(*state, &scenarios[i], true);
        all_hold &= scenario_holds(*state, &scenarios[i], false);
    }
    assert_true(all_hold);
}

/* Which of the two is the victim is not promised, so this is no scenario. */
static void a_deadlock_fails_exactly_one_side(void **state)
{
    struct client clients[SESSIONS];
    struct buffer outcomes = {0};
    oracle_run(*state, setup, NULL);
    connect_clients(*state, false, clients);
    take_step(*state, &clients[0], &(struct step){1, RC "DELETE FROM t WHERE k = 1"}, &outcomes);
    take_step(*state, &clients[1], &(struct step){2, RC "DELETE FROM t WHERE k = 2"}, &outcomes);
    for (int i = 0; i < 2; i++)
        start_step(&clients[i], "DELETE FROM t");
    for (int i = 0; i < 2; i++)
        take_step(*state, &clients[i], &(struct step){i + 1, RESUMES}, &outcomes);
    disconnect_clients(clients);
    assert_string_equal(buffer_text(&outcomes), SQLSTATE_DEADLOCK);
    buffer_free(&outcomes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scenario_has_postgresql_s_outcome),
        cmocka_unit_test(a_deadlock_fails_exactly_one_side),
    };
    return cmocka_run_group_tests(tests, oracle_setup, oracle_teardown);
}
