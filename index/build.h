/* Fills an index from its table, and checks that the two agree. */
#pragma once

#include "kv/store.h"
#include "sql/schema.h"

struct index_job {
    struct store *store;
    struct store_session *session;
    struct store_view *view; /* The table's rows. */
    struct pool *pool;
    const struct sql_context *context;
    const struct table *table;
    const struct index *index;
    /* May be NULL. Called often, on the session's thread, with rows; the total is an estimate. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *progress_context;
};

/*
 * Loads the index's empty space, in the session's transaction. The caller keeps writers of the
 * table out. A unique index over repeated values fails with 23505.
 */
MUST_USE enum status index_build(const struct index_job *job, struct error *err);

/* Counts missing, stray and wrong entries, and appends a line for each of the first few. */
MUST_USE enum status index_verify(const struct index_job *job, struct buffer *report,
                                  uint64_t *faults, struct error *err);

/*
 * Completes an index that is committed as INDEX_BUILDING, while writers go on and keep it up.
 * The session is in no transaction: this runs many short ones, and opens its own views in place of
 * the job's. Each takes the shared lock of the object `table->id`. After success the caller makes
 * the index active; after a failure, such as 23505, it drops it.
 */
MUST_USE enum status index_backfill(const struct index_job *job, struct error *err);
