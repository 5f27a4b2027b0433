/* The server's counters, and the database's, in Prometheus's text format. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The first ends at 16 microseconds, each is four times as long, and the last has no end. */
#define LATENCY_BUCKETS 12

struct peer;

struct metrics {
    atomic_uint_least64_t latencies[LATENCY_BUCKETS];
    atomic_uint_least64_t micros;
    atomic_uint_least64_t failures;
};

void metrics_count(struct metrics *metrics, int64_t micros, bool failed);
/* Answers one HTTP request. */
void metrics_serve(struct peer *peer);
