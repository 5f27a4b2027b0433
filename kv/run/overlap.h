/*
 * Which keys two runs have in common, so that a scan can read each run alone, leaving out the rows
 * that newer runs supersede, instead of merging keys.
 *
 * Runs never change, so the answer is worked out once, a group at a time and on the thread that
 * first needs it, and stays with the newer run. A flush adds pairs and invalidates none.
 */
#pragma once

#include "kv/run/internal.h"

/* Positions of one key. */
struct match {
    uint32_t own;
    uint32_t other;
};

struct overlap {
    const struct match *matches; /* Ascending in both positions. */
    size_t count;
    const uint64_t *bits; /* If they are many: one for each row of the group, set if it matches. */

    struct overlap *next;
    uint64_t group_run; /* The run numbers and the group's first block name it. */
    uint64_t other_run;
    uint32_t first_block;
    bool cached;
    void *memory;
    size_t size;
};

/*
 * The keys of `group` that are also in `other`. `newer` is the newer of their two runs. The caller
 * keeps both runs until it releases the overlap, which is NULL if their key ranges are apart.
 */
MUST_USE enum status overlap_get(struct run_group *group, struct run *other, struct run *newer,
                                 struct overlap **overlap, struct error *err);
/* Accepts NULL. */
void overlap_release(struct overlap *overlap);
/* The index of the first match at `position` of the group or after it. */
size_t overlap_seek(const struct overlap *overlap, uint32_t position);
/* Frees what is cached with a run that is going. */
void overlaps_forget(struct run *run);
