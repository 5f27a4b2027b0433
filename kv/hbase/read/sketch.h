/*
 * A sample of a table's rowkeys, by which ranges are counted without a call to the cluster.
 * Immutable once it is built.
 *
 * Of a few regions, spread over the table, it has the first keys exactly, those after them with
 * falling chance, and the last key. What lies beyond the rows that it may have the servers read is
 * judged by the region's size. So a small table is known exactly, and a large one costs no more
 * than a middling one.
 */
#pragma once

#include "kv/hbase/client/client.h"
#include "kv/store.h"

/* Longer prefixes are judged as this long. */
#define SKETCH_PREFIX_MAX 255

struct sketch_point {
    struct slice key;
    double rows;   /* After the point before, up to and with this one. 1 if that is exact. */
    double before; /* The sum over the earlier points. */
};

struct sketch {
    struct arena arena;
    LIST(struct sketch_point) points; /* Ascending. */
    hbase_region_list regions;
    double rows;
    float rows_per_prefix[SKETCH_PREFIX_MAX + 1]; /* By its size in bytes. */
};

/*
 * If `expected_rows` is not 0, the servers read all of the sampled regions, which with the others
 * hold about so many.
 */
MUST_USE enum status sketch_build(const struct hbase_caller *caller, struct slice table,
                                  double expected_rows, struct sketch **sketch, struct error *err);
void sketch_free(struct sketch *sketch);

double sketch_rows(const struct sketch *sketch, struct key_range range);
uint32_t sketch_regions(const struct sketch *sketch, struct key_range range);
/* A key, in `arena`, that about `rows` rows lie before. It ascends with `rows`. */
MUST_USE enum status sketch_key_at(const struct sketch *sketch, double rows, struct arena *arena,
                                   struct slice *key, struct error *err);
