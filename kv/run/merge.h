/* Merges runs into one, column by column: the work of a compaction. */
#pragma once

#include "kv/run/run.h"

struct merge_job {
    const struct space_schema *schema;
    const struct run_ref *inputs; /* Newest first, and neighbours in the region's stack. */
    size_t input_count;
    /* Nothing lies below them: partial entries become full, and tombstones without versions go. */
    bool bottom;
    /*
     * Entries of this time or older have expired, and go or become tombstones; 0 for none. Pass 0
     * while a partial entry above the inputs, in a run or in memory, may need what lies in them.
     */
    int64_t expired_until;
    /* If not NULL, only the keys that it accepts are kept. It parts a local space's entries. */
    bool (*keep)(void *context, struct slice key);
    void *context;
    const struct cancel *cancel; /* May be NULL. */
    /* Writes will soon cause another merge, so even a bottom run is written for speed, not size. */
    bool hurried;
};

struct merge_outcome {
    struct run *run; /* As from run_writer_finish(): NULL if nothing is left. */
    /* As in run_summary, where the run also records it. The caller keeps it if there is no run. */
    int64_t forgotten_until;
};

MUST_USE enum status run_merge(struct run_pool *pool, const struct merge_job *job,
                               struct merge_outcome *outcome, struct error *err);
