/*
 * Upkeep: flushing, compacting, splitting and merging regions, none of which changes an answer.
 *
 * There are two workers, so that a long compaction never holds up a flush. Each has a mutex that
 * stands for its kind of work, and a thread unless upkeep is manual.
 */
#pragma once

#include "kv/engine.h"

/* What a seek in one more run costs, in the units of a region's tolls. */
#define SEEK_TOLL 4

/* ---- Workers (upkeep.c) ---- */

void upkeep_init(struct store *store);
MUST_USE enum status upkeep_start(struct store *store, struct error *err);
/* Cancels what the threads are doing, and joins them. */
void upkeep_stop(struct store *store);
void upkeep_free(struct store *store);
/* Makes every commit durable, and leaves little log for the next open to replay. */
MUST_USE enum status upkeep_before_close(struct store *store, struct error *err);

/* Takes the worker's mutex ahead of its thread, unless `cancel` ends the wait. */
MUST_USE enum status upkeep_take_turn(struct upkeep_worker *worker, const struct cancel *cancel,
                                      struct error *err);
void upkeep_wake(struct upkeep_worker *worker);
/* Adds to one of a region's tolls. */
void upkeep_pay_toll(struct store *store, _Atomic uint64_t *toll, uint64_t amount);
/*
 * Slows a commit of `size` bytes by as much as upkeep is behind, carrying short delays over in
 * `*owed`. Fails only when memory is full and flushes are failing.
 */
MUST_USE enum status upkeep_admit(struct store *store, size_t size, int64_t *owed,
                                  struct error *err);

/* For work that may be shared out. Manual upkeep has no pool, so its I/O comes in one order. */
static inline struct pool *upkeep_pool(const struct store *store)
{
    return store->options.manual_upkeep ? NULL : store->options.pool;
}

void upkeep_report(struct store *store, int kind, uint32_t space, const struct region *region,
                   uint64_t rows, uint64_t bytes);

/* ---- Flushing (flush.c) ---- */

struct flush_job {
    const struct definition *definition;
    const struct memtable *memtable;
    uint64_t after; /* Keys that were last written by this stamp are left out. */
    uint64_t snapshot;
    bool bottom;      /* Nothing lies below the memtable. */
    bool interleaves; /* See kv/run/pages/order.h. */
    const struct cancel *cancel;

    struct run *run; /* The caller's reference; NULL if there was nothing to write. */
    int64_t forgotten_until;
};

MUST_USE enum status flush_write_run(struct run_pool *pool, struct flush_job *job,
                                     struct error *err);
/* The region with the job's run, if there is one, above its others. NULL without memory. */
MUST_USE struct region *flush_add_run(const struct region *region, const struct flush_job *job);

struct flush_plan {
    /* Asked of each region that has something in memory, with commits held off. */
    bool (*wants)(void *context, const struct space *space, const struct region *region);
    void *context;
    struct pool *pool;
    const struct cancel *cancel;
};

/*
 * Moves to runs all that the wanted regions hold at one moment. Needs the flush mutex. The caller
 * makes it durable with store_checkpoint().
 */
MUST_USE enum status flush_regions(struct store *store, const struct flush_plan *plan,
                                   struct error *err);

/* ---- Compacting (compact.c) ---- */

struct compaction_plan {
    /* How many of the region's newest runs to merge into one; 0 to leave it. */
    uint32_t (*wants)(void *context, const struct space *space, const struct region *region);
    void *context;
    struct pool *pool;
    const struct cancel *cancel;
    /* Whether the region is to get speed rather than size. NULL for none. */
    bool (*hurries)(void *context, const struct region *region);
};

/* Does one batch of the wanted compactions, and tells if it found any. Needs the compaction mutex.
 */
MUST_USE enum status compact_regions(struct store *store, const struct compaction_plan *plan,
                                     bool *found, struct error *err);
/* Up to what time a compaction of all of the region's runs would drop expired rows now. */
int64_t compact_expired_until(const struct space *space, const struct region *region);

/* ---- Splitting and merging (reshape.c) ---- */

struct boundary {
    struct slice key;
    bool pinned;
};

typedef LIST(struct boundary) boundary_list;

/*
 * Gives the space these boundaries between its regions, ascending, and its local spaces too.
 * Needs the compaction mutex, which alone keeps a space's boundaries still.
 */
MUST_USE enum status reshape_space(struct store *store, const struct space *space,
                                   const boundary_list *boundaries, const struct cancel *cancel,
                                   struct error *err);
/* Brings the boundaries of local spaces in line with their parents'. Needs the compaction mutex. */
MUST_USE enum status reshape_local_spaces(struct store *store, const struct cancel *cancel,
                                          struct error *err);
/* A key, in `arena`, that parts the region's runs about evenly; empty if there is none. */
MUST_USE enum status reshape_find_middle(const struct region *region, struct arena *arena,
                                         struct slice *key, struct error *err);
/* Merges the entries of a local region's runs whose parents lie in `range`. `*run` may be NULL. */
MUST_USE enum status reshape_local_runs(struct store *store, const struct definition *definition,
                                        const struct region *region, struct key_range range,
                                        const struct cancel *cancel, struct run **run,
                                        struct error *err);

/* ---- What is due (policy.c) ---- */

struct upkeep_round {
    struct store *store;
    const struct cancel *cancel;
    /* On clock_monotonic(); 0 to leave out all that depends on how long things have been quiet. */
    int64_t now;
    bool settle_log; /* Keep as little log as is cheap. */
    bool recent;     /* Out: some region was written lately. */
};

/* Each does what is due of its kind. The first needs the flush mutex, the second the other. */
MUST_USE enum status policy_flush(struct upkeep_round *round, struct error *err);
MUST_USE enum status policy_compact(struct upkeep_round *round, bool *found, struct error *err);
/* Compacts small regions that have many runs. For closing, so that brief sessions leave few. */
MUST_USE enum status policy_compact_small(struct store *store, struct error *err);
/* If most of the log is no longer needed, flushes what holds on to it. Needs the flush mutex. */
MUST_USE enum status policy_drop_dead_log(struct store *store, const struct cancel *cancel,
                                          struct error *err);
/* Passes on `err`. If it tells of damage, the region is left alone for a while, so others go on. */
enum status policy_note_failure(const struct region *region, const struct error *err);
/* Updates the figures by which writers are slowed. */
void policy_measure(struct store *store);
/* What the memtables may hold before the largest are flushed. */
uint64_t policy_memory_target(const struct store *store);
