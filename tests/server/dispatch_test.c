/* Sessions share threads, which none of them may notice. */
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>

#include "tests/server/served.h"

#define CLIENTS 24
#define ROUNDS 150
#define ROUNDS_PER_SESSION 50

static PGconn *connect_locally(struct served *served)
{
    char settings[PATH_MAX + 32];
    snprintf(settings, sizeof settings, "host=%s user=ada", served->folder);
    return served_connect(served, settings);
}

/* None of these ends before the test lets it, and only the first says that it waits. */
SERVED_TEST(sessions_that_stand_still_hold_up_no_other)
{
    PGconn *conns[CLIENTS];
    assert_gives(served->conn, "CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER)", "CREATE TABLE");
    assert_gives(served->conn, "INSERT INTO t VALUES (1, 0)", "INSERT 0 1");
    assert_gives(served->conn, "BEGIN; UPDATE t SET n = n + 1 WHERE k = 1", "UPDATE 1");
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(PQstatus(conns[i] = connect_locally(served)), CONNECTION_OK);
    for (int i = 0; i < CLIENTS; i += 3) {
        assert_true(PQsendQuery(conns[i], "UPDATE t SET n = n + 1 WHERE k = 1"));
        assert_true(PQsendQuery(conns[i + 1], "SELECT pg_sleep(1000)"));
        assert_int_equal(send(PQsocket(conns[i + 2]), "Q\0\0", 3, 0), 3);
        assert_gives(served->conn, "SELECT n FROM t", "1");
    }
    assert_gives(served->conn, "COMMIT", "COMMIT");
    for (int i = 0; i < CLIENTS; i += 3)
        assert_string_equal(served_result(served, PQgetResult(conns[i])), "UPDATE 1");
    assert_gives(served->conn, "SELECT n FROM t", "9");
    for (int i = 0; i < CLIENTS; i++)
        PQfinish(conns[i]);
    served_await(served, "SELECT count(*) FROM system.sessions", "1");
}

struct client {
    pthread_t thread;
    struct served *served;
    int id;
    int wrong_answers;
};

static void ask(struct client *client, PGconn *conn, const char *sql, const char *expected)
{
    PGresult *result = PQexec(conn, sql);
    const char *answer = PQntuples(result) > 0 ? PQgetvalue(result, 0, 0) : PQcmdStatus(result);
    client->wrong_answers += answer == NULL || strcmp(answer, expected) != 0;
    PQclear(result);
}

/* Sessions come and go, so threads end while others are in the middle of transactions. */
static void *run_client(void *argument)
{
    struct client *client = argument;
    PGconn *conn = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        char name[32], sql[128];
        if (conn == NULL || (round + client->id) % ROUNDS_PER_SESSION == 0) {
            PQfinish(conn);
            conn = connect_locally(client->served);
        }
        snprintf(name, sizeof name, "%d.%d", client->id, round);
        snprintf(sql, sizeof sql, "BEGIN; SET application_name = '%s'", name);
        ask(client, conn, sql, "SET");
        snprintf(sql, sizeof sql, "UPDATE t SET n = n + 1 WHERE k = %d", round % 4);
        ask(client, conn, sql, "UPDATE 1");
        ask(client, conn, "SHOW application_name", name);
        ask(client, conn, "COMMIT", "COMMIT");
    }
    PQfinish(conn);
    return NULL;
}

SERVED_TEST(each_session_keeps_its_own_state_and_answers)
{
    struct client clients[CLIENTS];
    assert_gives(served->conn, "CREATE TABLE t (k INTEGER PRIMARY KEY, n INTEGER)", "CREATE TABLE");
    assert_gives(served->conn, "INSERT INTO t SELECT generate_series(0, 3), 0", "INSERT 0 4");
    for (int i = 0; i < CLIENTS; i++) {
        clients[i] = (struct client){.served = served, .id = i};
        assert_int_equal(pthread_create(&clients[i].thread, NULL, run_client, &clients[i]), 0);
    }
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(clients[i].thread, NULL);
    for (int i = 0; i < CLIENTS; i++)
        assert_int_equal(clients[i].wrong_answers, 0);
    assert_gives(served->conn, "SELECT sum(n) FROM t", "3600");
    served_await(served, "SELECT count(*) FROM system.sessions", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        served_test(sessions_that_stand_still_hold_up_no_other),
        served_test(each_session_keeps_its_own_state_and_answers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
