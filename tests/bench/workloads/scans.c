/* Ten million web-log rows: an unsorted CSV load, a dozen queries, and those again after upserts.
 */
#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "base/hash.h"
#include "tests/bench/sql.h"

#define HIT_COUNT 10000000
#define FIRST_SECOND 1767225600
#define SECONDS_COVERED (30 * 86400)
#define HEADER "id,ts,user_id,country,method,url,status,bytes,latency,agent"
#define COLUMNS                                                                           \
    "id BIGINT NOT NULL, ts TIMESTAMP, user_id BIGINT, country VARCHAR, method VARCHAR, " \
    "url VARCHAR, status INTEGER, bytes INTEGER, latency DOUBLE PRECISION, agent VARCHAR"

static const struct {
    const char *name;
    const char *text;
} queries[] = {
    {"count with a filter", "SELECT count(*) FROM hits WHERE status = 500"},
    {"sums", "SELECT sum(bytes), avg(latency), min(ts), max(ts) FROM hits"},
    {"three filters", "SELECT count(*), sum(bytes) FROM hits WHERE country IN ('US', 'DE') AND "
                      "latency > 250 AND method <> 'GET'"},
    {"one day",
     "SELECT count(*), avg(bytes) FROM hits WHERE ts >= '2026-01-10' AND ts < '2026-01-11'"},
    {"few groups",
     "SELECT country, count(*), avg(latency) FROM hits GROUP BY country ORDER BY 2 DESC"},
    {"groups of two columns", "SELECT status, method, count(*), sum(bytes), max(latency) FROM hits "
                              "GROUP BY status, method ORDER BY 1, 2"},
    {"groups by hour",
     "SELECT date_trunc('hour', ts), count(*) FROM hits GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"},
    {"a million groups",
     "SELECT user_id, count(*), sum(bytes) FROM hits GROUP BY user_id ORDER BY 3 DESC, 1 LIMIT 10"},
    {"groups of text", "SELECT url, count(*) FROM hits GROUP BY url ORDER BY 2 DESC, 1 LIMIT 10"},
    {"count distinct", "SELECT count(DISTINCT user_id) FROM hits"},
    {"LIKE", "SELECT count(*) FROM hits WHERE url LIKE '%cart%77%'"},
    {"top 10", "SELECT id, url, latency FROM hits ORDER BY latency DESC, id LIMIT 10"},
};

/* Small numbers are much the likeliest. */
static uint64_t skewed(uint64_t *random, uint64_t bound)
{
    return random_below(random, 1 + random_below(random, 1 + random_below(random, bound)));
}

static void write_hit_from(FILE *file, size_t id, size_t count, uint64_t random)
{
    static const char countries[] = "USCNINDEBRJPGBFRRUKRCAITESMXIDTRNLPLSEAUARZAEGNGVNTHPHCHBENO";
    static const char *const methods[] = {"GET", "GET", "POST", "GET", "PUT", "HEAD", "DELETE"};
    static const char *const sections[] = {"products", "search",  "static/img", "api/v2/cart",
                                           "blog",     "account", "help"};
    static const int statuses[] = {200, 200, 200, 304, 404, 302, 500, 403, 503};
    static const char *const systems[] = {"Windows NT 10.0", "Linux; Android 14", "iPhone",
                                          "Macintosh", "X11; Linux"};
    char time_text[32];
    time_t second =
        FIRST_SECOND + (time_t)(id * SECONDS_COVERED / count + random_below(&random, 60));
    strftime(time_text, sizeof time_text, "%F %T", gmtime(&second));
    uint64_t user = random_below(&random, count / 10);
    uint64_t of_user = user;
    uint64_t page = skewed(&random, 100000);
    fprintf(file, "%zu,%s,%" PRIu64 ",%.2s,", id, time_text, user,
            countries + 2 * skewed(&of_user, 30));
    fprintf(file, "%s,/%s/", methods[skewed(&random, COUNT_OF(methods))],
            sections[page % COUNT_OF(sections)]);
    fprintf(file, "%" PRIu64 ",%d,", hash_integer(page) % 10000000,
            statuses[skewed(&random, COUNT_OF(statuses))]);
    fprintf(file, "%" PRIu64 ",", 200 + skewed(&random, 500000));
    fprintf(file, "%.3f,", (double)skewed(&random, 3000000) / 1000);
    fprintf(file, "Mozilla/5.0 (%s) ", systems[skewed(&of_user, COUNT_OF(systems))]);
    fprintf(file, "Browser/%" PRIu64 "\n", 140 - skewed(&of_user, 40));
}

static void write_hit(FILE *file, size_t number, size_t count)
{
    write_hit_from(file, number, count, hash_integer(number));
}

/* New values for one row, at random, of each ten. */
static void write_change(FILE *file, size_t number, size_t count)
{
    write_hit_from(file, number * 10 + hash_integer(number) % 10, count * 10,
                   hash_integer(~number));
}

static void run_queries(struct sql_conn *conn, const char *prefix)
{
    char name[128];
    double logarithms = 0;
    size_t count = COUNT_OF(queries);
    for (size_t i = 0; i < count; i++) {
        snprintf(name, sizeof name, "%s%s", prefix, queries[i].name);
        logarithms += log(query_measure(conn, name, queries[i].text));
    }
    snprintf(name, sizeof name, "%sgeometric mean", prefix);
    measure_time(name, exp(logarithms / (double)count), NULL);
}

static void upsert_a_tenth(struct sql_conn *conn, const char *path)
{
    sql_exec(conn, "CREATE TABLE changes (" COLUMNS ")");
    sql_load(conn, "changes", path);
    if (sql_dialect.loads_without_key)
        sql_exec(conn, "UPDATE hits SET ts = c.ts, user_id = c.user_id, country = c.country, "
                       "method = c.method, url = c.url, status = c.status, bytes = c.bytes, "
                       "latency = c.latency, agent = c.agent FROM changes c WHERE hits.id = c.id");
    else
        sql_exec(conn, "%s hits SELECT * FROM changes", sql_dialect.upsert);
}

/* The variant "zstd" measures only the size, with compression where it is an option. */
void workload_scans(const struct job *job)
{
    size_t count = scaled(job, HIT_COUNT);
    bool size_only = strcmp(job->variant, "zstd") == 0;
    char hits[PATH_MAX];
    char changes[PATH_MAX];
    input_generate(job, "hits", HEADER, count, write_hit, hits);
    input_generate(job, "changes", HEADER, count / 10, write_change, changes);

    struct sql_db *db = sql_open(job, true);
    struct sql_conn *conn = sql_connect(db);
    sql_exec(conn, "CREATE TABLE hits (" COLUMNS "%s",
             sql_dialect.loads_without_key ? ")"
             : size_only                   ? ", PRIMARY KEY (id)) COMPRESSION='ZSTD'"
                                           : ", PRIMARY KEY (id))");
    double start = seconds_now();
    sql_load(conn, "hits", hits);
    if (!size_only) {
        measure_rate("CSV load", count, start, NULL);
        run_queries(conn, "");
    }
    sql_disconnect(conn);
    sql_close(db);
    measure_size("size on disk", job->database);
    if (size_only)
        return;

    db = sql_open(job, true);
    conn = sql_connect(db);
    struct answer answer;
    for (size_t i = 0; i < COUNT_OF(queries); i++)
        query_once(conn, queries[i].text, &answer);
    upsert_a_tenth(conn, changes);
    measure_time("after upserts: the first query", query_once(conn, queries[0].text, &answer),
                 &answer);
    run_queries(conn, "after upserts: ");
    sql_disconnect(conn);
    sql_close(db);
}
