/*
 * One thread upserts orders in random order, in synced commits of 1,000, for a fixed time. Another
 * reads those written so far as fast as it can, and checks them. The table grows until it has 200M
 * rows, which are then written again. Each twentieth of the time gets a line on standard error.
 */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hash.h"
#include "tests/bench/workloads/orders.h"

#define DEFAULT_SECONDS 600
#define ORDERS_MAX 200000000
#define PERIODS 20
#define PERIODS_PER_FIFTH (PERIODS / 5)
#define POINTS_PER_RANGE 9
/* The five numbers of an order. */
#define ORDER_NUMBERS_SIZE 40
/* About what a commit logs, how many the log holds, and how long one takes but for its sync. */
#define LOG_RECORD_SIZE (96 << 10)
#define LOG_RECORDS 2000
#define COMMIT_MICROS 1000

#define BUCKETS_PER_DOUBLING 16
#define BUCKET_COUNT (32 * BUCKETS_PER_DOUBLING)

/* What one thread has timed. */
struct latencies {
    uint64_t buckets[BUCKET_COUNT]; /* By the logarithm of the microseconds. */
    uint64_t count;
    double worst;
    struct {
        _Atomic uint64_t count;
        _Atomic double worst;
    } periods[PERIODS];
};

struct sustained {
    struct keyed_store *store;
    size_t orders;
    double start;
    double seconds;
    _Atomic size_t written;
    double written_bytes;
    double worst_sync;
    double worst_besides_sync;
    struct latencies commits;
    struct latencies reads;
};

static _Thread_local double seconds_syncing;

/* Stands in for the C library's, to tell a disk that stalls from an engine that does. */
int fdatasync(int fildes)
{
    double begun = seconds_now();
    int result = (int)syscall(SYS_fdatasync, fildes);
    seconds_syncing += seconds_now() - begun;
    return result;
}

/* Counts an operation that began at `begun`. Returns its period, which is PERIODS at the end. */
static size_t note_latency(const struct sustained *run, struct latencies *latencies, double begun)
{
    double now = seconds_now();
    double latency = now - begun;
    size_t bucket = (size_t)(log2(1 + latency * 1e6) * BUCKETS_PER_DOUBLING);
    latencies->buckets[MIN(bucket, BUCKET_COUNT - 1)]++;
    latencies->count++;
    latencies->worst = fmax(latencies->worst, latency);
    size_t period = (size_t)((now - run->start) / run->seconds * PERIODS);
    if (period >= PERIODS)
        return PERIODS;
    latencies->periods[period].count++;
    if (latency > latencies->periods[period].worst)
        latencies->periods[period].worst = latency;
    return period;
}

/* In seconds, rounded up to the end of a bucket. */
static double percentile(const struct latencies *latencies, double share)
{
    size_t bucket = 0;
    for (uint64_t seen = 0; (double)seen < share * (double)latencies->count; bucket++)
        seen += latencies->buckets[bucket];
    return fmin((exp2((double)bucket / BUCKETS_PER_DOUBLING) - 1) / 1e6, latencies->worst);
}

static double period_rate(const struct sustained *run, const struct latencies *latencies,
                          size_t first, size_t count)
{
    uint64_t total = 0;
    for (size_t i = first; i < first + count; i++)
        total += latencies->periods[i].count;
    return (double)total / (run->seconds / PERIODS * (double)count);
}

/* All that the process has handed to write calls: the log, flushes and compactions. */
static double bytes_written(void)
{
    FILE *file = fopen("/proc/self/io", "r");
    char line[128];
    double bytes = NAN;
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, "wchar:", strlen("wchar:")) == 0)
            bytes = strtod(line + strlen("wchar:"), NULL);
    }
    if (file != NULL)
        fclose(file);
    return bytes;
}

static void print_period(const struct sustained *run, size_t period)
{
    fprintf(stderr,
            "%5.0f s: %5.1fM rows, upserts %4.0fK/s (worst commit %5.1f ms), reads %4.0fK/s "
            "(worst %5.1f ms), amplification %.2f, peak %.0f MB\n",
            run->seconds / PERIODS * (double)(period + 1), (double)run->written / 1e6,
            period_rate(run, &run->commits, period, 1) * ORDERS_PER_COMMIT / 1e3,
            run->commits.periods[period].worst * 1e3,
            period_rate(run, &run->reads, period, 1) / 1e3, run->reads.periods[period].worst * 1e3,
            bytes_written() / run->written_bytes, peak_megabytes());
}

static size_t commit_orders(struct sustained *run, struct keyed *keyed)
{
    double begun = seconds_now();
    seconds_syncing = 0;
    keyed_begin(keyed);
    for (size_t i = 0; i < ORDERS_PER_COMMIT; i++) {
        struct order order = orders_make(shuffled_at(run->written + i, run->orders), run->orders);
        orders_put(keyed, &order);
        run->written_bytes += (double)(ORDER_NUMBERS_SIZE + order.status.size + order.note.size);
    }
    keyed_commit(keyed);
    run->worst_sync = fmax(run->worst_sync, seconds_syncing);
    run->worst_besides_sync =
        fmax(run->worst_besides_sync, seconds_now() - begun - seconds_syncing);
    run->written += ORDERS_PER_COMMIT;
    return note_latency(run, &run->commits, begun);
}

static void *read_orders(void *argument)
{
    struct sustained *run = argument;
    struct keyed *keyed = keyed_connect(run->store);
    uint64_t random = 6;
    for (size_t i = 0, period = 0; period < PERIODS; i++) {
        size_t number = shuffled_at(random_below(&random, run->written), run->orders);
        struct order order = orders_make(number, run->orders);
        double begun = seconds_now();
        if (i % (POINTS_PER_RANGE + 1) == 0
                ? orders_latest_ten(keyed, order.user) == 0
                : orders_get(keyed, order.user, order.micros) != order_digest(&order))
            die("a read of user %ld gave a wrong answer", (long)order.user);
        period = note_latency(run, &run->reads, begun);
    }
    keyed_disconnect(keyed);
    return NULL;
}

static void report_latencies(const struct sustained *run, const struct latencies *latencies,
                             const char *rows, const char *operation, double rows_each)
{
    static const struct {
        const char *name;
        double share;
    } tails[] = {{"p99", 0.99}, {"p99.9", 0.999}, {"worst", 1}};
    char name[64];
    measure_value(rows, "/s", period_rate(run, latencies, 0, PERIODS) * rows_each);
    for (size_t fifth = 0; fifth < 5; fifth++) {
        snprintf(name, sizeof name, "%s in fifth %zu", rows, fifth + 1);
        measure_value(name, "/s",
                      period_rate(run, latencies, fifth * PERIODS_PER_FIFTH, PERIODS_PER_FIFTH) *
                          rows_each);
    }
    for (size_t i = 0; i < COUNT_OF(tails); i++) {
        snprintf(name, sizeof name, "%s: %s", operation, tails[i].name);
        measure_time(name, percentile(latencies, tails[i].share), NULL);
    }
}

static double seconds_wanted(void)
{
    const char *text = getenv("BENCH_SECONDS");
    double seconds = text != NULL ? strtod(text, NULL) : DEFAULT_SECONDS;
    if (!(seconds > 0))
        die("--seconds must be above 0");
    return seconds;
}

/* The log's part of that work with no database: a commit's bytes and a sync, over and over. */
void workload_disk(const struct job *job)
{
    static const char record[LOG_RECORD_SIZE] = {1};
    struct sustained *run = allocate(1, sizeof *run);
    int file = open(job->database, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    run->seconds = seconds_wanted();
    run->start = seconds_now();
    for (size_t i = 0, period = 0; period < PERIODS; i++) {
        double begun = seconds_now();
        off_t offset = (off_t)(i % LOG_RECORDS * sizeof record);
        if (pwrite(file, record, sizeof record, offset) < 0 || fdatasync(file) != 0)
            die("cannot write in %s", job->database);
        period = note_latency(run, &run->commits, begun);
        usleep(COMMIT_MICROS);
    }
    report_latencies(run, &run->commits, "syncs", "sync", 1);
    close(file);
    free(run);
}

void workload_sustained(const struct job *job)
{
    struct sustained *run = allocate(1, sizeof *run);
    run->seconds = seconds_wanted();
    run->store = keyed_open(job, SCHEMA_ORDERS);
    run->orders = scaled(job, ORDERS_MAX);
    struct keyed *keyed = keyed_connect(run->store);
    run->start = seconds_now();
    commit_orders(run, keyed);
    pthread_t reader;
    if (pthread_create(&reader, NULL, read_orders, run) != 0)
        die("cannot start a thread");
    for (size_t printed = 0; printed < PERIODS;) {
        for (size_t period = commit_orders(run, keyed); printed < period; printed++)
            print_period(run, printed);
    }
    pthread_join(reader, NULL);
    report_latencies(run, &run->commits, "upserts", "commit of 1,000", ORDERS_PER_COMMIT);
    measure_time("commit of 1,000: worst wait for its sync", run->worst_sync, NULL);
    measure_time("commit of 1,000: worst apart from that", run->worst_besides_sync, NULL);
    report_latencies(run, &run->reads, "reads", "read", 1);
    measure_value("write amplification", "x", bytes_written() / run->written_bytes);
    measure_value("peak memory", "MB", peak_megabytes());
    keyed_disconnect(keyed);
    keyed_close(run->store);
    free(run);
}
