/*
 * A worker, `bench_ENGINE WORKLOAD VARIANT SCALE DATABASE INPUTS`, runs one workload once on one
 * engine. It prints a line for each measure: name, unit, value and answer, with tabs between.
 * Any failure that it cannot go on from ends it.
 */
#pragma once

#include <limits.h>

#include "base/slice.h"

struct job {
    const char *variant; /* "-" for none. */
    double scale;
    const char *database; /* An empty folder. */
    const char *inputs;   /* A folder of generated files, which all workers share. */
};

/* Kinds of keyed work, for each of which an engine may have its own settings. */
enum phase { PHASE_BATCHES, PHASE_SINGLE_COMMITS, PHASE_READS, PHASE_MIXED, PHASE_COUNT };

typedef void workload_fn(const struct job *job);
/* Each worker links only those that its engine takes part in. */
__attribute__((weak)) workload_fn workload_cluster, workload_orders, workload_indexed,
    workload_commits, workload_ycsb, workload_sustained, workload_disk, workload_large,
    workload_scans, workload_plans, workload_tpch, workload_pgbench, workload_wide, workload_shell,
    workload_served;

/* What the engines must agree on. Numbers are apart, because each rounds quotients its own way. */
struct answer {
    uint64_t digest;
    double numbers;
    double tolerance;
};

/* These print a measure. `answer` may be NULL. */
void measure_rate(const char *name, size_t count, double start, const struct answer *answer);
void measure_time(const char *name, double seconds, const struct answer *answer);
void measure_value(const char *name, const char *unit, double value);
void measure_size(const char *name, const char *folder);

double seconds_now(void);
/* The most that the process has had resident, in MB. */
double peak_megabytes(void);
/* At least 1,000, and a multiple of that. */
size_t scaled(const struct job *job, size_t count);
/* The numbers below `count` in random order. The caller frees them. */
uint32_t *shuffled(size_t count);
/* As an item of such an array, but in another order and with no memory. Past `count` it repeats. */
size_t shuffled_at(size_t position, size_t count);
/* Text that reads like words, chosen by `hash`. It lasts for ever. */
struct slice filler_text(uint64_t hash, size_t size);
/* A cheap digest of a value that was read. */
uint64_t digest_text(struct slice text);

_Noreturn PRINTF_LIKE(1, 2) void die(const char *format, ...);
void *allocate(size_t count, size_t size);
