/*
 * Reads the rows of one keyspace that a key filter picks. Equalities on leading fields go straight
 * to the store. Anything else is read by a lane, or by one for each salt bucket, which are merged.
 */
#pragma once

#include "exec/execution.h"
#include "exec/read/key_lane.h"
#include "planner/ranges/key_filter.h"

/* A lane in a merge. Most comparisons need only `head`, which is lower for a row that comes first.
 */
struct ranked_lane {
    uint64_t head;
    struct key_lane *lane;
};

/* The caller sets the members down to `route`'s direction and distinct fields, and zeroes the rest.
 */
struct key_cursor {
    const struct execution *execution;
    struct eval_env *env;
    const struct keyspace *keyspace;
    const struct key_filter *keys;
    const struct space_field *fields;
    uint32_t field_count;
    bool ordered;
    const struct expr *as_of;
    bool includes_deleted;
    uint64_t wanted_rows;
    const struct store_index_source *index; /* May be NULL. */
    struct lane_route route;

    struct key_lane *current; /* Has the row that was last given, and its reader. */
    enum { CURSOR_DONE, CURSOR_POINT, CURSOR_RANGE, CURSOR_LANE, CURSOR_MERGE } state;
    struct key_lane *lanes;
    uint32_t lane_count;
    uint32_t open_lanes; /* Those that have a reader. */
    bool retains;
    struct ranked_lane *heap; /* The lanes that have a row, the next to be given on top. */
    uint32_t heap_size;
    uint32_t rest;      /* How many rows to take one by one before trying a stretch again. */
    uint32_t last_rest; /* That grows while stretches are short. */
    struct buffer key;
    struct arena scratch;
};

/* `arena` frees the cursor's resources, and must outlive it. */
MUST_USE enum status key_cursor_init(struct key_cursor *cursor, struct arena *arena,
                                     struct error *err);
MUST_USE enum status key_cursor_start(struct key_cursor *cursor, struct error *err);
MUST_USE enum status key_cursor_merge_next(struct key_cursor *cursor, struct error *err);
/* After a row has been given: as store_next_stretch(), for vectors. */
MUST_USE enum status key_cursor_next_stretch(struct key_cursor *cursor,
                                             struct store_stretch *stretch, struct error *err);
/* Passes over the first `count` rows of a run that has just been started. */
MUST_USE enum status key_cursor_skip(struct key_cursor *cursor, uint64_t count, struct error *err);
/* Whether the run that was started would give a stored key. `scratch` is for the call alone. */
MUST_USE enum status key_cursor_covers(struct key_cursor *cursor, struct slice key,
                                       struct arena *scratch, bool *covers, struct error *err);
void key_cursor_stop(struct key_cursor *cursor);
/* As row_cursor_retain() and row_cursor_announce(). */
void key_cursor_retain(struct key_cursor *cursor, bool retains);
MUST_USE enum status key_cursor_announce(struct key_cursor *cursor, struct error *err);
void key_cursor_add_counters(const struct key_cursor *cursor, struct store_read_counters *sum);
void reader_add_counters(const struct store_reader *reader, struct store_read_counters *sum);

/* Moves `cursor->current->row` on; it is not found at the end. */
MUST_USE static inline enum status key_cursor_next(struct key_cursor *cursor, struct error *err)
{
    struct key_lane *lane = cursor->current;
    switch (cursor->state) {
    case CURSOR_POINT:
        cursor->state = CURSOR_DONE;
        return store_get(lane->reader, cursor->route.view, buffer_slice(&cursor->key), &lane->row,
                         err);
    case CURSOR_RANGE:
        return store_next(lane->reader, &lane->row, err);
    case CURSOR_LANE:
        return key_lane_next(lane, err);
    case CURSOR_MERGE:
        return key_cursor_merge_next(cursor, err);
    default:
        lane->row.found = false;
        return STATUS_OK;
    }
}
