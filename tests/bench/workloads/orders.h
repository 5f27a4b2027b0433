/* The orders, and the measures of them that several workloads take. */
#pragma once

#include "tests/bench/keyed.h"

#define ORDER_COUNT 3000000
#define ORDERS_PER_USER 20
#define ORDERS_PER_COMMIT 1000

/* One of `count` orders. */
struct order orders_make(size_t number, size_t count);

/* Writes all `count` in random order. */
void orders_measure_writes(struct keyed *keyed, const char *name, size_t count);
/* With `compared`, the other contenders must get the same answers. */
void orders_measure_points(struct keyed *keyed, const char *name, size_t reads, size_t count,
                           bool compared);
/* Calls `read` with random numbers below `keys`. */
void orders_measure_ranges(struct keyed *keyed, const char *name,
                           uint64_t (*read)(struct keyed *, int64_t), size_t reads, size_t keys,
                           bool compared);
