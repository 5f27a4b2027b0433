/* Three million orders, twenty to a user, written in random order and read back at once. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "tests/bench/workloads/orders.h"

/* Fewer, because SQLite takes minutes over three million. */
#define INDEXED_ORDER_COUNT 1000000
#define ORDERS_PER_ITEM 5
#define FIRST_SECOND INT64_C(1767225600)
#define SECONDS_PER_WEEK 604800
#define COMMIT_THREADS 16

struct order orders_make(size_t number, size_t count)
{
    static const struct slice statuses[] = {
        {"paid", 4}, {"shipped", 7}, {"delivered", 9}, {"returned", 8}};
    uint64_t hash = hash_integer(number + 1);
    int64_t second =
        (int64_t)(number % ORDERS_PER_USER * SECONDS_PER_WEEK + hash % SECONDS_PER_WEEK);
    return (struct order){.user = (int64_t)(number / ORDERS_PER_USER),
                          .micros = (FIRST_SECOND + second) * 1000000,
                          .number = (int64_t)(hash >> 24),
                          .item = (int64_t)((hash >> 20) % (count / ORDERS_PER_ITEM)),
                          .cents = (int64_t)((hash >> 8) % 100000),
                          .status = statuses[hash >> 62],
                          .note = filler_text(hash >> 13, 36 + (hash >> 40) % 16)};
}

void orders_measure_writes(struct keyed *keyed, const char *name, size_t count)
{
    keyed_tune(keyed, PHASE_BATCHES);
    double start = seconds_now();
    for (size_t first = 0; first < count; first += ORDERS_PER_COMMIT) {
        keyed_begin(keyed);
        for (size_t i = first; i < first + ORDERS_PER_COMMIT; i++) {
            struct order order = orders_make(shuffled_at(i, count), count);
            orders_put(keyed, &order);
        }
        keyed_commit(keyed);
    }
    keyed_tune(keyed, PHASE_READS);
    measure_rate(name, count, start, NULL);
}

void orders_measure_points(struct keyed *keyed, const char *name, size_t reads, size_t count,
                           bool compared)
{
    uint64_t random = hash_bytes(slice_of(name));
    struct answer answer = {0};
    double start = seconds_now();
    for (size_t i = 0; i < reads; i++) {
        struct order order = orders_make(random_below(&random, count), count);
        uint64_t digest = orders_get(keyed, order.user, order.micros);
        if (digest != order_digest(&order))
            die("a point read of user %ld gave a wrong row", (long)order.user);
        answer.digest += digest;
    }
    measure_rate(name, reads, start, compared ? &answer : NULL);
}

void orders_measure_ranges(struct keyed *keyed, const char *name,
                           uint64_t (*read)(struct keyed *, int64_t), size_t reads, size_t keys,
                           bool compared)
{
    uint64_t random = 4;
    struct answer answer = {0};
    double start = seconds_now();
    for (size_t i = 0; i < reads; i++)
        answer.digest += read(keyed, (int64_t)random_below(&random, keys));
    measure_rate(name, reads, start, compared ? &answer : NULL);
}

void workload_orders(const struct job *job)
{
    size_t count = scaled(job, ORDER_COUNT);
    struct keyed_store *store = keyed_open(job, SCHEMA_ORDERS);
    struct keyed *keyed = keyed_connect(store);
    orders_measure_writes(keyed, "upserts, synced every 1,000", count);
    orders_measure_points(keyed, "point reads", scaled(job, 3000000), count, true);
    orders_measure_ranges(keyed, "latest 10 of a user", orders_latest_ten, scaled(job, 1000000),
                          count / ORDERS_PER_USER, true);
    keyed_disconnect(keyed);
    keyed_close(store);
    measure_size("size on disk", job->database);
}

void workload_indexed(const struct job *job)
{
    size_t count = scaled(job, INDEXED_ORDER_COUNT);
    struct keyed_store *store = keyed_open(job, SCHEMA_INDEXED_ORDERS);
    struct keyed *keyed = keyed_connect(store);
    orders_measure_writes(keyed, "upserts with two indexes", count);
    orders_measure_ranges(keyed, "5 rows by an uncovered index", orders_of_item,
                          scaled(job, 500000), count / ORDERS_PER_ITEM, true);
    keyed_disconnect(keyed);
    keyed_close(store);
}

struct committer {
    pthread_t thread;
    struct keyed *keyed;
    size_t first;
    size_t count;
};

static void *commit_rows(void *argument)
{
    const struct committer *committer = argument;
    for (size_t i = 0; i < committer->count; i++) {
        struct order order = orders_make(committer->first + i, ORDER_COUNT);
        orders_put(committer->keyed, &order);
    }
    return NULL;
}

static void measure_commits(struct keyed_store *store, const char *name, size_t threads,
                            size_t first, size_t each)
{
    struct committer committers[COMMIT_THREADS];
    for (size_t i = 0; i < threads; i++) {
        committers[i] = (struct committer){
            .keyed = keyed_connect(store), .first = first + i * each, .count = each};
        keyed_tune(committers[i].keyed, PHASE_SINGLE_COMMITS);
    }
    double start = seconds_now();
    for (size_t i = 0; i < threads; i++) {
        if (pthread_create(&committers[i].thread, NULL, commit_rows, &committers[i]) != 0)
            die("cannot start a thread");
    }
    for (size_t i = 0; i < threads; i++)
        pthread_join(committers[i].thread, NULL);
    double seconds = seconds_now() - start;
    struct answer answer = {0};
    for (size_t number = first; number < first + threads * each; number++) {
        struct order order = orders_make(number, ORDER_COUNT);
        answer.digest += orders_get(committers[0].keyed, order.user, order.micros);
    }
    measure_rate(name, threads * each, seconds_now() - seconds, &answer);
    for (size_t i = 0; i < threads; i++)
        keyed_disconnect(committers[i].keyed);
}

void workload_commits(const struct job *job)
{
    size_t count = scaled(job, 16000);
    struct keyed_store *store = keyed_open(job, SCHEMA_ORDERS);
    measure_commits(store, "single-row synced commits, 1 thread", 1, 0, count);
    measure_commits(store, "single-row synced commits, 16 threads", COMMIT_THREADS, count,
                    count / 8);
    keyed_close(store);
}
