/* TLS and Kerberos, each against a real cluster that the test starts for it. */
#include <stdio.h>

#include "api/bennu.h"
#include "kv/hbase/client/admin.h"
#include "kv/hbase/client/batch.h"
#include "tests/scratch.h"
#include "tests/test.h"

static struct error err;
static struct arena arena;
static char home[PATH_MAX];
static long port;

static int command_cluster(const char *command)
{
    return system(arena_printf(&arena,
                               "BENNU_HBASE_HOME='%s' BENNU_HBASE_PORT=%ld '%s' %s >/dev/null",
                               home, port, CLUSTER_SCRIPT, command));
}

static int start_with_tls(void **state)
{
    (void)state;
    return command_cluster("start --plain --tls --owner=$PPID");
}

static int start_with_kerberos(void **state)
{
    (void)state;
    return command_cluster("start --plain --kerberos --owner=$PPID");
}

static int erase(void **state)
{
    (void)state;
    return command_cluster("erase");
}

/* `authority` and `identity` name files of the cluster's; each may be NULL. */
static const char *location_for(const char *host, const char *authority, const char *identity)
{
    const char *location = arena_printf(&arena, "hbase://%s:%ld?retry_timeout=8", host, port);
    if (authority != NULL)
        location = arena_printf(&arena, "%s&sslrootcert=%s/tls/%s.crt", location, home, authority);
    if (identity != NULL)
        location = arena_printf(&arena, "%s&sslcert=%s/tls/%s.crt&sslkey=%s/tls/%s.key", location,
                                home, identity, home, identity);
    return location;
}

static enum status connect_as(const char *host, const char *authority, const char *identity,
                              struct hbase_client **client)
{
    return hbase_client_open(location_for(host, authority, identity), client, &err);
}

static void assert_says(const char *field, const char *text)
{
    if (strstr(field, text) == NULL)
        test_fail("\"%s\" lacks \"%s\"", field, text);
}

static void write_and_read(const struct hbase_caller *caller)
{
    struct hbase_family_descriptor family = {SLICE("f")};
    struct hbase_table_descriptor table = {SLICE("secret"), .families = {&family, 1}};
    assert_ok(hbase_admin_create_table(caller, &table, &SLICE("m"), 1, NULL, &err));
    /* Larger than a socket's buffers, so that writes and reads both have to wait. */
    size_t size = 8 << 20;
    char *value = arena_alloc(&arena, size);
    for (size_t i = 0; i < size; i++)
        value[i] = (char)(i % 251);
    struct slice rows[] = {SLICE("a"), SLICE("z")};
    struct hbase_cell cell = {.family = family.name, .value = {value, size}, 1, HBASE_CELL_PUT};
    struct hbase_batch *batch;
    assert_ok(hbase_batch_create(caller, &batch, &err));
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_ok(hbase_batch_mutate(batch, table.name, &(struct hbase_mutation){rows[i], &cell, 1},
                                     &err));
    assert_ok(hbase_batch_run(batch, &err));
    hbase_batch_clear(batch);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_ok(hbase_batch_get(batch, table.name, rows[i], NULL, &err));
    assert_ok(hbase_batch_run(batch, &err));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct slice cells = hbase_batch_outcome(batch, i)->cells;
        assert_true(hbase_cell_next(&cells, &cell));
        assert_true(slice_equal(cell.value, slice_make(value, size)));
    }
    hbase_batch_free(batch);
}

/* Ends the cluster, which no other suite uses. */
static void check_sql_until_the_cluster_dies(void)
{
    bennu_db *db;
    bennu_conn *conn;
    assert_int_equal(bennu_open(location_for("127.0.0.1", "authority", "client"), &db), BENNU_OK);
    assert_int_equal(bennu_connect(db, &conn), BENNU_OK);
    assert_int_equal(bennu_exec(conn,
                                "CREATE TABLE t (k INT PRIMARY KEY); INSERT INTO t VALUES (1);"
                                "SET statement_timeout = '500ms'"),
                     BENNU_OK);
    assert_int_equal(command_cluster("stop"), 0);
    clock_sleep(MICROS_PER_SECOND); /* The catalog's lease ends. */
    assert_int_equal(bennu_exec(conn, "SELECT * FROM t"), BENNU_ERROR);
    assert_string_equal(bennu_sqlstate(conn), "57014");
    bennu_disconnect(conn);
    bennu_close(db);
}

TEST(tls_needs_trust_on_both_sides)
{
    struct hbase_caller caller = {0};
    assert_ok(connect_as("127.0.0.1", "authority", "client", &caller.client));
    write_and_read(&caller);
    hbase_client_close(caller.client);

    assert_int_equal(
        system(arena_printf(&arena,
                            "cd '%s/tls' && openssl req -x509 -newkey rsa:2048 -nodes -subj "
                            "/CN=stranger -keyout stranger.key -out stranger.crt 2>log",
                            home)),
        0);
    assert_fails(connect_as("127.0.0.1", "stranger", "client", &caller.client), "28000");
    assert_says(err.message, "its certificate is not trusted");
    /* The server's certificate names only its address. */
    assert_fails(connect_as("localhost", "authority", "client", &caller.client), "28000");
    assert_says(err.message, "hostname mismatch");
    assert_fails(connect_as("127.0.0.1", "authority", NULL, &caller.client), "28000");
    assert_fails(connect_as("127.0.0.1", "authority", "stranger", &caller.client), "28000");
    assert_fails(connect_as("127.0.0.1", NULL, NULL, &caller.client), "08001");
    assert_says(err.hint, "sslrootcert");
    check_sql_until_the_cluster_dies();
}

TEST(kerberos_is_refused_by_name)
{
    struct hbase_client *client;
    assert_fails(connect_as("127.0.0.1", NULL, NULL, &client), "28000");
    assert_says(err.message, "Kerberos");
    /* A client that was told to use TLS never falls back to the clear. */
    const char *location = arena_printf(&arena, "hbase://127.0.0.1:%ld?sslmode=verify-full", port);
    assert_fails(hbase_client_open(location, &client, &err), "08001");
    assert_says(err.hint, "TLS turned on");
}

int main(void)
{
    const char *first = getenv("BENNU_HBASE_PORT");
    port = (first != NULL ? strtol(first, NULL, 10) : 16000) + 4;
    scratch_create(home);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(tls_needs_trust_on_both_sides, start_with_tls, erase),
        cmocka_unit_test_setup_teardown(kerberos_is_refused_by_name, start_with_kerberos, erase),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    scratch_remove(home);
    arena_free(&arena);
    return failures;
}
