/*
 * The built side of a hash join. Rows of both sides start with their keys.
 *
 * If the rows outgrow the budget, both sides are partitioned on disk, and the join is done in
 * passes: one for each partition, or several where even a partition's built rows are too many. Then
 * each pass holds a piece of them, and reads all of the partition's probing rows.
 */
#pragma once

#include "exec/query/rows/key_index.h"
#include "exec/query/rows/memory.h"
#include "exec/query/rows/partitions.h"
#include "exec/query/rows/resources.h"

struct join_shape {
    const struct type *key_types;
    uint32_t key_count;
    /* With the keys normalised. */
    const enum value_kind *build_kinds;
    uint32_t build_width;
    const enum value_kind *probe_kinds;
    uint32_t probe_width;
    bool tracks_matches;
};

struct join_table {
    struct join_shape shape;
    /* Those of the present pass. Any thread may read them. */
    struct row_buffer rows;
    struct key_index index;
    uint32_t *next;   /* The row after each with the same key, or ROW_NONE. */
    uint8_t *matched; /* By row, if the shape asks for it. Set atomically. */
    struct memory_account memory;

    struct resources resources;
    struct join_loader **loaders;
    unsigned worker_limit;
    pthread_mutex_t mutex;
    struct join_passes *passes; /* NULL unless it has spilled. */
};

/* `arena` frees the table, which must not move. */
MUST_USE enum status join_table_init(struct join_table *table, struct join_shape shape,
                                     unsigned worker_limit, struct arena *arena, struct error *err);
void join_table_begin(struct join_table *table, const struct resources *resources);
void join_table_end(struct join_table *table);

/* A `batch_consumer` for the rows to build from, whose keys are not yet normalised. */
MUST_USE enum status join_table_add(void *table, unsigned worker, const struct batch *batch,
                                    struct error *err);
/* Unless the table has spilled, it is now ready. */
MUST_USE enum status join_table_finish(struct join_table *table, struct error *err);

/* ---- Once it has spilled ---- */

/* A `batch_consumer` for all the probing rows, whose keys are not yet normalised. */
MUST_USE enum status join_table_set_aside(void *table, unsigned worker, const struct batch *batch,
                                          struct error *err);
/* Loads the first or the next pass, if there is one. */
MUST_USE enum status join_table_next_pass(struct join_table *table, bool *found, struct error *err);
/*
 * The pass's probing rows, with normalised keys; none at the end. `matched` gets a flag for each
 * that earlier passes have matched.
 */
MUST_USE enum status join_table_next_probe(struct join_table *table, struct batch *batch,
                                           uint8_t *matched, struct error *err);
/* Takes back the flags of that batch. True if no later pass will read its rows again. */
bool join_table_settle(struct join_table *table, const uint8_t *matched, uint32_t count);
