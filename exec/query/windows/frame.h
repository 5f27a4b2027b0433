/* Finds each row's frame. Both ends only ever move forward, so a partition costs linear time. */
#pragma once

#include "exec/query/scope.h"
#include "exec/query/windows/partition.h"

struct frame_end {
    const struct frame_bound *bound;
    struct operand offset;
    uint64_t distance;    /* ROWS and GROUPS. */
    uint32_t edge_column; /* These two for RANGE with an offset. They have the edge's type. */
    uint32_t key_column;
    struct row_store_reader *reader;
    uint64_t position;
    uint64_t group; /* Of `position`, for GROUPS. */
};

struct frame {
    const struct window_frame *clause;
    const struct sort_key *order; /* The first key, if there is one. */
    struct frame_end ends[2];     /* The start, and the end. */
};

/* Works out and checks the offsets, for a run. */
MUST_USE enum status frame_start(struct frame *frame, struct scope *scope, struct error *err);
/* Sets `partition->row.frame`, for each row in turn. `current` reads near that row. */
MUST_USE enum status frame_find(struct frame *frame, struct partition *partition,
                                struct row_store_reader *current, struct error *err);
/* If so, it is enough to find the frame of the first of each group of peers. */
bool frame_is_same_for_peers(const struct frame *frame);
