/*
 * The reads that a reader has been told are coming. Once one is needed, it is fetched with those
 * announced after it: rows in one batch, and the first rows of ranges by scans that overlap.
 * Its memory is bounded; what does not fit is fetched in a later wave.
 */
#pragma once

#include "kv/hbase/client/batch.h"
#include "kv/hbase/read/range_read.h"

/* Each scan in flight holds a connection. */
#define STASH_SCANS_MAX 16

struct stashed {
    struct key_range range; /* Of rowkeys. */
    enum store_visit visit;
    uint32_t wave; /* What follows is valid if this is the stash's. */
    bool complete;
    struct slice cells;
};

/* Set the first two members in a zeroed one. */
struct stash {
    const struct read_target *target;
    struct budget *budget;
    size_t charged;
    struct arena arena;
    LIST(struct stashed) reads;
    uint32_t *slots; /* A hash table of positions in `reads`, plus 1. */
    size_t slot_count;
    uint32_t wave;
    struct arena fetched;
    size_t row_size; /* The average of the last batch, which sizes the next. */
    struct hbase_batch *batch;
    struct hbase_scanner *scanners[STASH_SCANS_MAX];
    struct buffer page;
};

void stash_free(struct stash *stash);
void stash_clear(struct stash *stash);
/* Has everything fetched anew when it is next needed. */
void stash_expire(struct stash *stash);
/* Copies the range. Of a key's, only the start counts. */
MUST_USE enum status stash_add(struct stash *stash, struct key_range range, enum store_visit visit,
                               struct error *err);
/* Leaves `*found` NULL for a read that was not added. It is valid until the next call. */
MUST_USE enum status stash_find(struct stash *stash, struct key_range range, enum store_visit visit,
                                const struct stashed **found, struct error *err);
/* Fetches one row, from the stash if it was added. Its cells are valid until the next call. */
MUST_USE enum status stash_get(struct stash *stash, struct slice rowkey, struct slice *cells,
                               struct error *err);
