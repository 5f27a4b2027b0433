/* YCSB's core mixes on one thread: records of ten 100-byte fields, chosen by a zipfian law. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/search.h"
#include "tests/bench/keyed.h"

#define RECORD_COUNT 500000
#define OPERATION_COUNT 500000
#define SCAN_LENGTH_MAX 100
#define ZIPFIAN_CONSTANT 0.99

enum operation_kind { READ, UPDATE, INSERT, SCAN, READ_MODIFY_WRITE };

/* In the order that YCSB recommends, in which the mixes that insert come last. */
static const struct mix {
    const char *name;
    enum operation_kind common;
    enum operation_kind other;
    unsigned other_percent;
    bool prefers_latest;
} mixes[] = {
    {"A: half updates", READ, UPDATE, 50},
    {"B: mostly reads", READ, UPDATE, 5},
    {"C: only reads", READ, READ, 0},
    {"F: read, modify, write", READ, READ_MODIFY_WRITE, 50},
    {"D: read the latest", READ, INSERT, 5, true},
    {"E: short scans", SCAN, INSERT, 5},
};

struct operation {
    enum operation_kind kind;
    uint64_t hash;
    char key[24];
};

struct generator {
    uint64_t random;
    size_t records;
    size_t ranks;
    double *cumulative; /* The weight of the ranks up to each. */
};

static size_t next_rank(struct generator *generator)
{
    double target = generator->cumulative[generator->ranks - 1] *
                    ldexp((double)(random_next(&generator->random) >> 11), -53);
    return LOWER_BOUND(at, 0, generator->ranks - 1, generator->cumulative[at] < target);
}

static struct operation next_operation(struct generator *generator, const struct mix *mix)
{
    bool is_other = random_below(&generator->random, 100) < mix->other_percent;
    struct operation operation = {is_other ? mix->other : mix->common,
                                  random_next(&generator->random)};
    size_t record = generator->records;
    if (operation.kind == INSERT)
        generator->records++;
    else if (mix->prefers_latest)
        record -= 1 + next_rank(generator);
    else
        record = hash_integer(next_rank(generator)) % generator->ranks;
    snprintf(operation.key, sizeof operation.key, "user%019" PRIu64, hash_integer(record + 1) >> 1);
    return operation;
}

static uint64_t perform(struct keyed *keyed, const struct operation *operation)
{
    struct slice key = {operation->key, sizeof operation->key - 1};
    uint64_t digest = 0;
    if (operation->kind == INSERT)
        ycsb_insert(keyed, key, filler_text(operation->hash, YCSB_FIELDS * YCSB_FIELD_SIZE));
    if (operation->kind == SCAN)
        digest = ycsb_scan(keyed, key, 1 + (int)(operation->hash % SCAN_LENGTH_MAX));
    if (operation->kind == READ || operation->kind == READ_MODIFY_WRITE)
        digest = ycsb_read(keyed, key);
    if (operation->kind == UPDATE || operation->kind == READ_MODIFY_WRITE)
        ycsb_update(keyed, key, (int)((operation->hash >> 32) % YCSB_FIELDS),
                    filler_text(operation->hash, YCSB_FIELD_SIZE));
    return digest;
}

/* With `batch`, so many operations share a transaction. */
static void run_mix(struct keyed *keyed, struct generator *generator, const struct mix *mix,
                    size_t count, size_t batch)
{
    struct operation *operations = allocate(count, sizeof *operations);
    for (size_t i = 0; i < count; i++)
        operations[i] = next_operation(generator, mix);
    struct answer answer = {0};
    double start = seconds_now();
    for (size_t i = 0; i < count; i++) {
        if (batch > 0 && i % batch == 0)
            keyed_begin(keyed);
        answer.digest += perform(keyed, &operations[i]);
        if (batch > 0 && (i + 1) % batch == 0)
            keyed_commit(keyed);
    }
    if (batch > 0)
        keyed_tune(keyed, PHASE_MIXED);
    measure_rate(mix->name, count, start, &answer);
    free(operations);
}

void workload_ycsb(const struct job *job)
{
    struct generator generator = {.random = 5, .ranks = scaled(job, RECORD_COUNT)};
    assert(generator.ranks > 0);
    generator.cumulative = allocate(generator.ranks, sizeof(double));
    double total = 0;
    for (size_t rank = 0; rank < generator.ranks; rank++)
        generator.cumulative[rank] = total += pow((double)rank + 1, -ZIPFIAN_CONSTANT);

    struct keyed_store *store = keyed_open(job, SCHEMA_YCSB);
    struct keyed *keyed = keyed_connect(store);
    keyed_tune(keyed, PHASE_BATCHES);
    run_mix(keyed, &generator, &(struct mix){"load", INSERT}, generator.ranks, 1000);
    for (size_t i = 0; i < COUNT_OF(mixes); i++)
        run_mix(keyed, &generator, &mixes[i],
                scaled(job, OPERATION_COUNT / (mixes[i].common == SCAN ? 10 : 1)), 0);
    keyed_disconnect(keyed);
    keyed_close(store);
    free(generator.cumulative);
}
