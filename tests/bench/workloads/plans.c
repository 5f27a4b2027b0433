/*
 * Ten million rows with one index: building it, filters that match from one row to half of them,
 * and keyset pages. The variants "scan" and "index" force Bennu's choice with a hint.
 */
#include <inttypes.h>

#include "base/hash.h"
#include "tests/bench/sql.h"

#define EVENT_COUNT 10000000
#define EVENTS_PER_DEVICE 1000

/* Scores are all different, and unrelated to the key. */
static void write_event(FILE *file, size_t number, size_t count)
{
    uint64_t hash = hash_integer(number);
    fprintf(file, "%zu,%zu,%zu,%" PRIu64 ",label%" PRIu64 "\n", number / EVENTS_PER_DEVICE,
            number % EVENTS_PER_DEVICE, (size_t)(number * UINT64_C(2654435761) % count),
            hash % 10000, hash >> 44);
}

static void measure_filters(struct sql_conn *conn, const char *hint, size_t count)
{
    static const struct {
        const char *name;
        double share;
    } filters[] = {{"filter: one row", 0}, {"filter: 0.001%", 1e-5}, {"filter: 0.01%", 1e-4},
                   {"filter: 0.1%", 1e-3}, {"filter: 1%", 0.01},     {"filter: 10%", 0.1},
                   {"filter: 50%", 0.5}};
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 "SELECT %s count(*), sum(amount) FROM events WHERE score BETWEEN %zu AND %zu",
                 hint, count / 4, count / 4 + (size_t)((double)count * filters[i].share));
        query_measure(conn, filters[i].name, text);
    }
}

static void measure_page(struct sql_conn *conn, const char *name, size_t device)
{
    char text[256];
    snprintf(
        text, sizeof text,
        "SELECT * FROM events WHERE (device, step) > (%zu, 500) ORDER BY device, step LIMIT 100",
        device);
    query_measure(conn, name, text);
}

void workload_plans(const struct job *job)
{
    size_t count = scaled(job, EVENT_COUNT);
    char path[PATH_MAX];
    input_generate(job, "events", "device,step,score,amount,label", count, write_event, path);
    struct sql_db *db = sql_open(job, true);
    struct sql_conn *conn = sql_connect(db);
    sql_exec(conn,
             "CREATE TABLE events (device INTEGER, step INTEGER, score BIGINT, amount INTEGER, "
             "label VARCHAR, PRIMARY KEY (device, step)) %s",
             sql_dialect.keyed_table);
    sql_load(conn, "events", path);
    bool plain = strcmp(job->variant, "-") == 0;
    double start = seconds_now();
    sql_exec(conn, "CREATE INDEX events_score ON events (score)");
    if (plain)
        measure_time("CREATE INDEX", seconds_now() - start, NULL);
    if (sql_dialect.after_load != NULL)
        sql_exec(conn, "%s", sql_dialect.after_load);
    measure_filters(conn,
                    strcmp(job->variant, "scan") == 0    ? "/*+ NO_INDEX */"
                    : strcmp(job->variant, "index") == 0 ? "/*+ INDEX(events events_score) */"
                                                         : "",
                    count);
    if (plain) {
        measure_page(conn, "keyset page at the start", 0);
        measure_page(conn, "keyset page at the end", count / EVENTS_PER_DEVICE - 1);
    }
    sql_disconnect(conn);
    sql_close(db);
}
