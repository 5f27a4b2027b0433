/* What the steps of a plan cost, in nanoseconds with the data in memory. Only ratios matter. */
#pragma once

#include <math.h>

#include "kv/store.h"

/* What depends on where the rows are. */
struct read_costs {
    double seek; /* By row, where many may be under way at once. */
    double get;
    double row;
    double scan_start; /* Of a vector scan. */
    double scan_range;
    double scan_row;
};

/* A remote store's, from a cluster on one machine: a network adds to these only once a batch. */
static inline const struct read_costs *read_costs_of(const struct store *store)
{
    static const struct read_costs local = {800, 500, 45, 50000, 3000, 0.3};
    static const struct read_costs remote = {60000, 10000, 800, 1e6, 10000, 250};
    return store != NULL && store_abilities(store)->remote ? &remote : &local;
}

/* Reading by row. */
#define COST_ROW 45.0
#define COST_ROW_COLUMN 8.0
#define COST_FETCHED_COLUMN 25.0
#define COST_ROW_CONDITION 15.0
#define COST_ROW_MERGE 25.0

/* A vector scan, whose work is shared between threads. */
#define COST_SCAN_COLUMN 0.4
#define COST_SCAN_CONDITION 0.5

/* Operators, for each row. */
#define COST_PASS 2.0
#define COST_HASH_START 5000.0
#define COST_HASH_BUILD 25.0
#define COST_HASH_PROBE 7.0
#define COST_HASH_SIEVE 1.0
#define COST_MERGE_JOIN 20.0
#define COST_LOOP 200.0
#define COST_GROUP 8.0
#define COST_NEW_GROUP 40.0
#define COST_SUBQUERY 1000.0

/* Rows in key order stream out at once and need no memory, which is worth this much time. */
#define COST_LOST_ORDER 1e6
/* More so for groups and bounded ranges, whose order is what the key was designed for. */
#define COST_LOST_RANGE_ORDER 1e7

/* Of fetching a row at random, which misses more of the processor's caches in a larger table. */
static inline double cost_fetch(const struct read_costs *costs, double table_rows)
{
    const double cached_rows = 500000;
    return costs->get * (1 + log2(MAX(table_rows / cached_rows, 1)) / 4);
}

/* Of sorting `rows`, of which only the first `kept` are wanted. */
static inline double cost_sort(double rows, double kept)
{
    kept = MIN(kept, rows);
    return 1000 + rows * COST_PASS +
           kept * (60 + 8 * log2(kept + 1)) * (1 + log((rows + 1) / (kept + 1)));
}
