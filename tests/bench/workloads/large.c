/*
 * The orders at their usual number, at ten times that ("tenfold"), and at ten times with a tenth of
 * their size on disk as memory_limit ("tight"). Rates are in rows a second, so a ratio of 1
 * to the usual number means that the cost of a row is flat.
 */
#include "tests/bench/sql.h"
#include "tests/bench/workloads/orders.h"

#define STORED_BYTES_PER_ORDER 48
#define LEAST_LIMIT_KB 4096
#define SCAN_RUNS 3
#define GROUPS "SELECT status, count(*), sum(cents) FROM orders GROUP BY status"

static void measure_scan(struct sql_conn *conn, const char *name, const char *text, size_t count)
{
    double start = seconds_now();
    for (int i = 0; i < SCAN_RUNS; i++)
        sql_exec(conn, "%s", text);
    measure_rate(name, SCAN_RUNS * count, start, NULL);
}

void workload_large(const struct job *job)
{
    size_t count = scaled(job, ORDER_COUNT) * (strcmp(job->variant, "-") == 0 ? 1 : 10);
    struct keyed_store *store = keyed_open(job, SCHEMA_ORDERS);
    struct keyed *keyed = keyed_connect(store);
    struct sql_conn *conn = keyed_sql_conn(keyed);
    bool tight = strcmp(job->variant, "tight") == 0;
    if (tight)
        sql_exec(conn, "SET memory_limit = '%zukB'",
                 MAX(count * STORED_BYTES_PER_ORDER / 10 / 1024, LEAST_LIMIT_KB));
    orders_measure_writes(keyed, "upserts, synced every 1,000", count);
    size_t reads = scaled(job, tight ? 1000000 : 3000000);
    orders_measure_points(keyed, "point reads", reads, count, false);
    orders_measure_ranges(keyed, "latest 10 of a user", orders_latest_ten, reads / 3,
                          count / ORDERS_PER_USER, false);
    measure_scan(conn, "rows scanned: groups", GROUPS, count);
    measure_scan(conn, "rows scanned: LIKE", "SELECT count(*) FROM orders WHERE note LIKE '%abc%'",
                 count);
    orders_measure_points(keyed, "point reads, afterwards", reads / 2, count, false);
    measure_scan(conn, "rows scanned: groups, afterwards", GROUPS, count);
    measure_value("peak memory", "MB", peak_megabytes());
    keyed_disconnect(keyed);
    keyed_close(store);
}
