/* Reads stretches of one keyspace through one store reader, skipping keys that cannot match. */
#pragma once

#include "exec/read/fetch_queue.h"
#include "planner/ranges/stretch.h"

#define LANE_WORK_PER_CANCEL_CHECK 1024

/* What the lanes of a cursor share during a run. */
struct lane_route {
    const struct key_layout *layout;
    struct key_stretches stretches;
    struct store_view *view;
    const struct cancel *cancel;
    bool reverse;
    bool remote;              /* Then ranges are announced before they are read. */
    bool limited;             /* The reader may well stop early. */
    bool unordered;           /* Rows need not come in key order, so none can be skipped. */
    uint32_t distinct_fields; /* If not 0, only the first row for each value of so many is read. */
};

struct key_lane {
    const struct lane_route *route;
    struct store_reader *reader;
    struct store_row row; /* The current one. */

    int own_bucket; /* The only one that it reads, or BUCKET_ANY for each in turn. */
    int bucket;     /* The one being read. */
    size_t started; /* Stretches. */
    const struct key_stretch *stretch;
    bool reading;      /* The reader is within `stretch`. */
    bool skipping;     /* Rows short of `target` are to be passed over. */
    uint32_t patience; /* How many of those are stepped over before seeking instead. */
    uint32_t work;
    bool has_leapt;     /* It has passed over rows that the merge has not reached. */
    uint32_t announced; /* Stretches, from the next to be entered on. */
    uint32_t announced_limit;
    struct buffer target;
    struct buffer salted;
    struct fetch_queue queue; /* The keys of the next stretches, where each is one whole key. */
};

/* The caller sets `route`, `reader` and `queue` in a zeroed lane. Freeing frees the reader. */
void key_lane_free(struct key_lane *lane);
void key_lane_start(struct key_lane *lane, int bucket);
/* For a lane just started: sends for its first rows without waiting, if it has only one range. */
MUST_USE enum status key_lane_begin(struct key_lane *lane, struct error *err);
/* For a lane just started: announces its first stretches. */
MUST_USE enum status key_lane_announce(struct key_lane *lane, struct error *err);
/* The general case of key_lane_next(). */
MUST_USE enum status key_lane_find_next(struct key_lane *lane, struct error *err);

/* Whether it has a row, and every further row that its reader finds is to be given. */
static inline bool key_lane_is_dense(const struct key_lane *lane)
{
    return lane->row.found && lane->reading && !lane->stretch->sparse &&
           lane->route->distinct_fields == 0;
}

/* Moves `lane->row` on; it is not found at the end. Within a bucket, rows come in key order. */
MUST_USE ALWAYS_INLINE enum status key_lane_next(struct key_lane *lane, struct error *err)
{
    if (key_lane_is_dense(lane) && (lane->work + 1) % LANE_WORK_PER_CANCEL_CHECK != 0) {
        lane->work++;
        TRY(store_next(lane->reader, &lane->row, err));
        if (LIKELY(lane->row.found))
            return STATUS_OK;
        lane->reading = false;
    }
    return key_lane_find_next(lane, err);
}

/* The current row's key without its salt. */
static inline struct slice key_lane_key(const struct key_lane *lane)
{
    return slice_skip(lane->row.key, lane->route->layout->salt_buckets != 0);
}

static inline enum store_visit lane_visit(const struct lane_route *route, bool whole)
{
    return whole ? STORE_VISIT_KEY : route->reverse ? STORE_VISIT_REVERSE : STORE_VISIT_FORWARD;
}
