/* Logins, limits, and clients that misbehave. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/server/served.h"

#define FLAGS(...) ((const char *[]){__VA_ARGS__, NULL})

static void assert_refused(struct served *served, const char *settings, const char *reason)
{
    PGconn *conn = served_connect(served, settings);
    if (strstr(PQerrorMessage(conn), reason) == NULL)
        test_fail("%s: %s", settings, PQerrorMessage(conn));
    PQfinish(conn);
}

SERVED_TEST(every_tcp_login_needs_its_password)
{
    struct stat status;
    char path[PATH_MAX + 32];
    assert_non_null(strstr(served_log(served), "CREATE USER ada SUPERUSER PASSWORD"));
    snprintf(path, sizeof path, "%s/.s.PGSQL.%d", served->folder, served->port);
    assert_true(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
    snprintf(path, sizeof path, "%s/db", served->folder);
    assert_true(stat(path, &status) == 0 && (status.st_mode & 0777) == 0700);

    assert_true(served_restart(served, FLAGS("--slow-query-ms=0")));
    assert_gives(served->conn,
                 "CREATE USER old PASSWORD 'hunter2' VALID UNTIL '2001-01-01'; CREATE ROLE grp "
                 "PASSWORD 'hunter2'; CREATE USER bare",
                 "CREATE ROLE");
    assert_refused(served, "password=wrong", "password authentication failed");
    assert_refused(served, "user=nobody", "password authentication failed");
    assert_refused(served, "user=bennu", "password authentication failed");
    assert_refused(served, "user=bare", "password authentication failed");
    assert_refused(served, "user=old password=hunter2", "password authentication failed");
    assert_refused(served, "user=grp password=hunter2", "not permitted to log in");
    assert_refused(served, "dbname=other", "does not exist");
    assert_non_null(strstr(served_log(served), "CREATE USER old PASSWORD ..."));
    assert_null(strstr(served_log(served), "hunter2"));
}

static void write_certificate(const char *folder)
{
    char path[PATH_MAX + 16];
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    X509_gmtime_adj(X509_getm_notBefore(certificate), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                               (const unsigned char *)"test", -1, -1, 0);
    X509_set_issuer_name(certificate, X509_get_subject_name(certificate));
    snprintf(path, sizeof path, "%s/tls.pem", folder);
    FILE *file = fopen(path, "we");
    assert_true(file != NULL && X509_set_pubkey(certificate, key) &&
                X509_sign(certificate, key, EVP_sha256()) && PEM_write_X509(file, certificate) &&
                PEM_write_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL) && fclose(file) == 0);
    X509_free(certificate);
    EVP_PKEY_free(key);
}

SERVED_TEST(other_addresses_need_tls)
{
    assert_refused(served, "sslmode=require", "does not support SSL");
    /* It is refused before any socket is made. */
    assert_false(served_restart(served, FLAGS("--host=0.0.0.0")));
    assert_non_null(strstr(served_log(served), "needs TLS"));
    write_certificate(served->folder);
    assert_true(served_restart(served, FLAGS("--tls-cert=tls.pem", "--tls-key=tls.pem")));
    assert_true(PQsslInUse(served->conn));
    assert_gives(served->conn, "SELECT length(repeat('x', 100000))", "100000");
}

SERVED_TEST(a_thousand_sessions_fit_and_no_more)
{
    enum { SESSIONS = 1000 };
    static PGconn *conns[SESSIONS];
    struct rlimit limit;
    char local[PATH_MAX + 8];
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = MAX(limit.rlim_cur, MIN(limit.rlim_max, 4096));
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_true(served_restart(served, FLAGS("--max-connections=1001")));
    snprintf(local, sizeof local, "host=%s", served->folder);
    for (int i = 0; i < SESSIONS; i++)
        conns[i] = served_connect(served, local);
    assert_refused(served, "", "too many clients");
    assert_gives(served->conn, "SELECT count(*) FROM system.sessions", "1001");
    for (int i = 0; i < SESSIONS; i++) {
        assert_gives(conns[i], "SELECT 1", "1");
        PQfinish(conns[i]);
    }
}

static int connect_raw(int port)
{
    struct sockaddr_in address = {AF_INET, htons((in_port_t)port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

/* Sends the bytes, and gives all that comes back until the server closes, with NULs as spaces. */
static const char *converse(struct served *served, int fd, struct slice bytes)
{
    char chunk[4096];
    assert_int_equal(send(fd, bytes.data, bytes.size, 0), bytes.size);
    buffer_clear(&served->text);
    for (ssize_t size; (size = recv(fd, chunk, sizeof chunk, 0)) > 0;)
        for (ssize_t i = 0; i < size; i++)
            buffer_append_byte(&served->text, chunk[i] != '\0' ? chunk[i] : ' ');
    close(fd);
    return buffer_text(&served->text);
}

/* Takes over the socket of a session that has logged in. */
static int take_socket(PGconn *conn)
{
    int fd = dup(PQsocket(conn));
    close(PQsocket(conn));
    PQfinish(conn);
    assert_int_equal(fcntl(fd, F_SETFL, 0), 0);
    return fd;
}

SERVED_TEST(a_bad_or_silent_client_costs_only_its_own_session)
{
    assert_true(served_restart(served, FLAGS("--login-timeout=1")));
    assert_string_equal(converse(served, connect_raw(served->port), SLICE("")), "");
    assert_non_null(
        strstr(converse(served, connect_raw(served->port), SLICE("\x7f\xff\xff\xff")), "08P01"));
    assert_non_null(
        strstr(converse(served, connect_raw(served->port), SLICE("\0\0\0\x08\0\x02\0\0")),
               "unsupported frontend protocol 2.0"));
    assert_memory_equal(
        converse(served, connect_raw(served->port), SLICE("\0\0\0\x12\0\x03\0\x02user\0ada\0\0")),
        "v   \x0c \x03      R", 14);
    assert_non_null(
        strstr(converse(served, take_socket(served_connect(served, "")), SLICE("Q\x7f\0\0\0")),
               "invalid message length"));
    assert_non_null(strstr(
        converse(served, take_socket(served_connect(served, "")), SLICE("Q\0\0\0\x05x?\0\0\0\x04")),
        "invalid message format"));
    assert_gives(served->conn, "SELECT count(*) FROM system.sessions", "1");
}

SERVED_TEST(a_portal_is_read_in_parts)
{
    const char *replies = converse(served, take_socket(served_connect(served, "")),
                                   SLICE("P\0\0\0\x23\0SELECT generate_series(7,9)\0\0\0"
                                         "B\0\0\0\x0c\0\0\0\0\0\0\0\0"
                                         "E\0\0\0\x09\0\0\0\0\x02"
                                         "E\0\0\0\x09\0\0\0\0\x02"
                                         "S\0\0\0\x04X\0\0\0\x04"));
    assert_non_null(strstr(replies, "8s   \x04"));
    assert_non_null(strstr(replies, "9C   \x0dSELECT 1"));
}

SERVED_TEST(a_client_that_leaves_or_stops_reading_frees_its_locks)
{
    static const char *const stalls[] = {
        "SELECT pg_sleep(600)", "SELECT repeat('x', 1000) FROM generate_series(1, 100000000)"};
    assert_true(served_restart(served, FLAGS("--send-timeout=1")));
    assert_gives(served->conn,
                 "CREATE TABLE t (k INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0); SET "
                 "lock_timeout = '1min'",
                 "SET");
    for (size_t i = 0; i < COUNT_OF(stalls); i++) {
        PGconn *conn = served_connect(served, "");
        assert_gives(conn, "BEGIN; UPDATE t SET v = 100", "UPDATE 1");
        assert_true(PQsendQuery(conn, stalls[i]));
        if (i == 0)
            shutdown(PQsocket(conn), SHUT_RDWR);
        assert_gives(served->conn, "UPDATE t SET v = v + 1", "UPDATE 1");
        PQfinish(conn);
    }
    assert_gives(served->conn, "SELECT v FROM t", "2");
}

SERVED_TEST(stopping_ends_sessions_and_keeps_commits)
{
    PGconn *busy = served_connect(served, "");
    assert_gives(served->conn, "CREATE TABLE t (k INT); INSERT INTO t VALUES (1)", "INSERT 0 1");
    assert_true(PQsendQuery(busy, "BEGIN; INSERT INTO t VALUES (2); SELECT pg_sleep(600)"));
    assert_true(served_restart(served, FLAGS("--metrics-port=0")));
    PQfinish(busy);
    assert_gives(served->conn, "SELECT k FROM t", "1");

    static const char prefix[] = "http://127.0.0.1:";
    int port = (int)strtol(strstr(served_log(served), prefix) + strlen(prefix), NULL, 10);
    const char *metrics =
        converse(served, connect_raw(port), SLICE("GET /metrics HTTP/1.1\r\n\r\n"));
    assert_non_null(strstr(metrics, "\nbennu_statement_seconds_count 1\n"));
    assert_non_null(strstr(metrics, "\nbennu_compaction_debt_bytes "));
    assert_non_null(
        strstr(metrics, "\nbennu_region_reads_total{schema=\"public\",table=\"t\",region="));
}

struct counter {
    PGconn *conn;
    int acknowledged;
};

static void *count_until_killed(void *argument)
{
    struct counter *counter = argument;
    char sql[160];
    snprintf(sql, sizeof sql,
             "BEGIN; INSERT INTO history VALUES (%d); UPDATE total SET n = n + 1; COMMIT",
             PQbackendPID(counter->conn));
    for (bool alive = true; alive; counter->acknowledged += alive) {
        PGresult *result = PQexec(counter->conn, sql);
        alive = PQresultStatus(result) == PGRES_COMMAND_OK;
        PQclear(result);
    }
    return NULL;
}

SERVED_TEST(a_killed_server_loses_no_acknowledged_commit)
{
    enum { CLIENTS = 4 };
    struct counter counters[CLIENTS];
    pthread_t threads[CLIENTS];
    int ids[CLIENTS];
    assert_gives(served->conn,
                 "CREATE TABLE history (client INT); CREATE TABLE total (n INT); INSERT INTO total "
                 "VALUES (0)",
                 "INSERT 0 1");
    for (int i = 0; i < CLIENTS; i++) {
        counters[i] = (struct counter){served_connect(served, "")};
        ids[i] = PQbackendPID(counters[i].conn);
        assert_int_equal(pthread_create(&threads[i], NULL, count_until_killed, &counters[i]), 0);
    }
    served_await(served, "SELECT n > 500 FROM total", "t");
    served_stop(served, SIGKILL);
    assert_true(served_restart(served, FLAGS("--slow-query-ms=-1")));
    for (int i = 0; i < CLIENTS; i++) {
        char sql[128];
        pthread_join(threads[i], NULL);
        snprintf(sql, sizeof sql, "SELECT count(*) - %d IN (0, 1) FROM history WHERE client = %d",
                 counters[i].acknowledged, ids[i]);
        assert_gives(served->conn, sql, "t");
        PQfinish(counters[i].conn);
    }
    assert_gives(served->conn, "SELECT n = (SELECT count(*) FROM history) FROM total", "t");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        served_test(every_tcp_login_needs_its_password),
        served_test(other_addresses_need_tls),
        served_test(a_thousand_sessions_fit_and_no_more),
        served_test(a_bad_or_silent_client_costs_only_its_own_session),
        served_test(a_portal_is_read_in_parts),
        served_test(a_client_that_leaves_or_stops_reading_frees_its_locks),
        served_test(stopping_ends_sessions_and_keeps_commits),
        served_test(a_killed_server_loses_no_acknowledged_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
