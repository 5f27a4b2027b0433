/*
 * Orders on HBase, from one client thread. engines/PhoenixWorker.java repeats these rows, steps and
 * sizes. Both sides write through HBase's log as it is set by default, and read from flushed files.
 *
 * A worker does all its runs itself, after others that warm up for a minute or more: Java takes
 * about that long, on two cores, to compile the servers and Phoenix's client.
 *
 * Users and items have even numbers, and regions start at odd ones. Phoenix pads a split point to a
 * whole key, so that its scan of a user at whom a region starts would go to two regions.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/bennu.h"
#include "base/hash.h"
#include "tests/bench/sql.h"

#define BATCH 1000
#define PER_USER 20
#define PER_ITEM 5
#define QUERY_RUNS 3
#define WARMING_SECONDS 60
/* A prime, so that its multiples visit every order once. */
#define STRIDE INT64_C(2654435761)

static const struct {
    const char *name;
    const char *sql;
} queries[] = {
    {"count and sum", "SELECT count(*), sum(cents) FROM orders"},
    {"filtered GROUP BY", "SELECT status, count(*), sum(cents), max(item) FROM orders "
                          "WHERE cents >= 20000 GROUP BY status"},
    {"top 10", "SELECT user_id, at, cents FROM orders ORDER BY cents DESC, user_id, at LIMIT 10"},
};

static bool warm; /* Nothing is reported until then. */

static void check(bennu_conn *conn, int result)
{
    if (result != BENNU_OK && result != BENNU_DONE)
        die("bennu: %s %s", bennu_sqlstate(conn), bennu_errmsg(conn));
}

static int64_t hash_of(uint64_t number)
{
    return (int64_t)(hash_integer(number + 1) >> 1);
}

static int64_t time_of(int64_t number)
{
    return 1767225600 + number % PER_USER * 604800 + hash_of(number) % 604800;
}

static uint64_t loopback_bytes(void)
{
    char line[32];
    FILE *counter = fopen("/sys/class/net/lo/statistics/tx_bytes", "r");
    if (counter == NULL || fgets(line, sizeof line, counter) == NULL)
        die("cannot read the loopback interface's counter");
    fclose(counter);
    return strtoull(line, NULL, 10);
}

static void create(bennu_conn *conn, const char *table, size_t count, bool indexed)
{
    char sql[512];
    size_t users = count / PER_USER;
    snprintf(
        sql, sizeof sql,
        "CREATE TABLE %s (user_id BIGINT, at BIGINT, item BIGINT, cents BIGINT, status VARCHAR, "
        "note VARCHAR, PRIMARY KEY (user_id, at DESC)) SPLIT ON (%zu, %zu, %zu)",
        table, users / 4 * 2 - 1, users / 2 * 2 - 1, users * 3 / 4 * 2 - 1);
    check(conn, bennu_exec(conn, sql));
    snprintf(sql, sizeof sql, "CREATE INDEX %s_item ON %s (item) INCLUDE (cents)", table, table);
    if (indexed)
        check(conn, bennu_exec(conn, sql));
}

static void append_order(bennu_conn *conn, bennu_stmt *appender, int64_t number, int64_t count)
{
    static const char *const statuses[] = {"paid", "shipped", "delivered", "returned"};
    int64_t hash = hash_of(number);
    char note[64];
    int size = snprintf(note, sizeof note, "leave it at the door, %" PRId64, hash);
    bennu_bind_int64(appender, 1, number / PER_USER * 2);
    bennu_bind_int64(appender, 2, time_of(number));
    bennu_bind_int64(appender, 3, (hash >> 20) % (count / PER_ITEM) * 2);
    bennu_bind_int64(appender, 4, (hash >> 8) % 100000);
    bennu_bind_text(appender, 5, statuses[hash >> 61], strlen(statuses[hash >> 61]));
    bennu_bind_text(appender, 6, note, (size_t)size);
    check(conn, bennu_append_row(appender));
}

/* Each batch is acknowledged before the next begins. */
static void write_orders(bennu_conn *conn, const char *name, const char *table, int64_t count)
{
    double start = seconds_now();
    for (int64_t first = 0; first < count; first += BATCH) {
        bennu_stmt *appender;
        check(conn, bennu_appender_open(conn, table, NULL, 0, BENNU_APPEND_UPSERT, &appender));
        for (int64_t i = first; i < first + BATCH; i++)
            append_order(conn, appender, i * STRIDE % count, count);
        check(conn, bennu_appender_close(appender));
    }
    if (warm)
        measure_rate(name, count, start, NULL);
}

/* Whatever the order of the rows. A text counts by its length. */
static uint64_t digest(bennu_conn *conn, bennu_stmt *query)
{
    uint64_t sum = 0;
    int result, columns = bennu_column_count(query);
    while ((result = bennu_step(query)) == BENNU_ROW) {
        uint64_t row = 0;
        for (int i = 0; i < columns; i++) {
            size_t size = 0;
            bool is_text = bennu_column_type(query, i) == BENNU_VARCHAR;
            if (is_text)
                bennu_column_text(query, i, &size);
            row = row * 31 + (is_text ? size : (uint64_t)bennu_column_int64(query, i));
        }
        sum += hash_of(row);
    }
    check(conn, result);
    return sum;
}

/* A fifth as many reads come first, to fill the caches. With two parameters, a key is an order's
 * number. */
static void read_orders(bennu_conn *conn, const char *name, const char *sql, size_t reads,
                        int64_t keys)
{
    bennu_stmt *query;
    check(conn, bennu_prepare(conn, sql, &query));
    bool whole = bennu_parameter_count(query) == 2;
    struct answer answer = {0};
    double start = 0;
    for (size_t i = 0; i < reads + reads / 5; i++) {
        start = i == reads / 5 ? seconds_now() : start;
        int64_t key = hash_of(~i) % keys;
        bennu_bind_int64(query, 1, whole ? key / PER_USER * 2 : key * 2);
        if (whole)
            bennu_bind_int64(query, 2, time_of(key));
        answer.digest += digest(conn, query);
    }
    if (warm)
        measure_rate(name, reads, start, &answer);
    bennu_finalize(query);
}

static uint64_t aggregate(bennu_conn *conn, const char *name, const char *manner, const char *sql)
{
    bennu_stmt *query;
    check(conn, bennu_prepare(conn, sql, &query));
    struct answer answer = {digest(conn, query)};
    double times[QUERY_RUNS];
    uint64_t bytes = UINT64_MAX; /* The least, since the servers also talk among themselves. */
    for (int i = 0; i < QUERY_RUNS; i++) {
        uint64_t before = loopback_bytes();
        double start = seconds_now();
        answer.digest += digest(conn, query);
        times[i] = seconds_now() - start;
        uint64_t moved = loopback_bytes() - before;
        bytes = MIN(bytes, moved);
    }
    bennu_finalize(query);
    if (!warm)
        return answer.digest;
    char label[64];
    snprintf(label, sizeof label, "%s%s", name, manner);
    measure_time(label, median_seconds(times, QUERY_RUNS), &answer);
    snprintf(label, sizeof label, "%s%s: network", name, manner);
    measure_value(label, "kB", (double)bytes / 1e3);
    return answer.digest;
}

static void measure_aggregates(bennu_conn *conn)
{
    for (size_t i = 0; i < COUNT_OF(queries); i++) {
        uint64_t pushed = aggregate(conn, queries[i].name, "", queries[i].sql);
        check(conn, bennu_exec(conn, "SET pushdown = off"));
        if (aggregate(conn, queries[i].name, ", no pushdown", queries[i].sql) != pushed)
            die("bennu: pushdown changes the answer of %s", queries[i].sql);
        check(conn, bennu_exec(conn, "RESET pushdown"));
    }
}

static void run(bennu_conn *conn, const struct job *job)
{
    int64_t indexed = scaled(job, 100000);
    int64_t count = scaled(job, 500000);
    create(conn, "indexed", indexed, true);
    create(conn, "orders", count, false);
    write_orders(conn, "upserts with a covering index", "indexed", indexed);
    write_orders(conn, "upserts, 1,000 to a batch", "orders", count);
    check(conn, bennu_exec(conn, "FLUSH"));
    measure_aggregates(conn);
    read_orders(conn, "point reads",
                "SELECT item, cents, status, note FROM orders WHERE user_id = ? AND at = ?",
                scaled(job, 12000), count);
    read_orders(conn, "latest 10 of a user",
                "SELECT at, item, cents, status FROM orders WHERE user_id = ? "
                "ORDER BY at DESC LIMIT 10",
                scaled(job, 8000), count / PER_USER);
    read_orders(conn, "5 rows by a covering index",
                "SELECT user_id, cents FROM indexed WHERE item = ?", scaled(job, 4000),
                indexed / PER_ITEM);
    check(conn, bennu_exec(conn, "DROP TABLE indexed, orders"));
}

void workload_cluster(const struct job *job)
{
    const char *runs = getenv("BENCH_RUNS");
    char location[64];
    snprintf(location, sizeof location, "hbase://127.0.0.1:%s/bench", getenv("BENNU_HBASE_PORT"));
    bennu_db *db;
    bennu_conn *conn;
    check(NULL, bennu_open(location, &db));
    check(NULL, bennu_connect(db, &conn));
    check(conn, bennu_exec(conn, "DROP TABLE IF EXISTS indexed, orders"));
    for (double start = seconds_now(); !warm;) {
        run(conn, job);
        warm = seconds_now() - start >= WARMING_SECONDS * MIN(job->scale, 1);
    }
    for (long left = runs != NULL ? strtol(runs, NULL, 10) : 1; left > 0; left--)
        run(conn, job);
    bennu_disconnect(conn);
    check(NULL, bennu_close(db));
}
