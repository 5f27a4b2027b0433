/* What a load needs of its transaction. The mutable half of the store implements this. */
#pragma once

#include "kv/run/run.h"

struct load_target {
    struct store *store;
    struct run_pool *runs;
    struct fs *fs;
    struct budget *budget;
    struct pool *pool;
    const struct cancel *cancel;
    const struct space_schema *schema; /* Valid until the load is freed. */
    const struct slice *boundaries;    /* Between its regions, ascending. No run crosses one. */
    size_t boundary_count;
    uint64_t run_size; /* About how large a run should grow at most. */
    bool empty;        /* Certainly no row, committed or own: nothing to check keys against. */
};

/* Makes other writers to the space wait for the transaction, and fills `target`, in `arena`. */
MUST_USE enum status transaction_begin_load(struct store_session *session, uint32_t space,
                                            struct arena *arena, struct load_target *target,
                                            struct error *err);
/*
 * Puts the runs above the transaction's earlier writes, and retains them. They ascend and do not
 * overlap; their entries have ENTRY_TIME_PENDING; their files are synced, the directory
 * is not. For a local space they must still be parted among the regions (merge_job.keep).
 */
MUST_USE enum status transaction_add_runs(struct store_session *session, uint32_t space,
                                          struct run *const *runs, size_t count,
                                          bool have_dynamic_cells, struct error *err);
