/*
 * Reads an access one row at a time: point lookups, range and skip scans in either direction,
 * the merge of salt buckets, and the fetch of table rows for an index that does not cover.
 * Once warm it does not allocate.
 */
#pragma once

#include "exec/execution.h"
#include "planner/plan.h"
#include "sql/expr/evaluate.h"

struct row_cursor;

/* The other arguments live as long as `arena`, which frees the cursor. */
MUST_USE enum status row_cursor_create(struct arena *arena, const struct access *access,
                                       const struct execution *execution, struct eval_env *env,
                                       struct row_cursor **cursor, struct error *err);
/* Tells of a filter that the caller applies. The cursor may then leave out rows that fail it. */
MUST_USE enum status row_cursor_foresee(struct row_cursor *cursor, struct arena *arena,
                                        const struct expr *filter, struct error *err);
/* Starts, or starts again, with the execution's view and the environment's parameters. */
MUST_USE enum status row_cursor_start(struct row_cursor *cursor, struct error *err);
/* The access's columns, valid until the next call; NULL at the end. */
MUST_USE enum status row_cursor_next(struct row_cursor *cursor, const struct value **row,
                                     struct error *err);
/* After a row has been given: as store_next_stretch(), for vectors of the access's columns. */
MUST_USE enum status row_cursor_next_stretch(struct row_cursor *cursor,
                                             struct store_stretch *stretch, struct error *err);
/* Just after the start: passes over `*count` rows and zeroes that, if it can do so unread. */
MUST_USE enum status row_cursor_skip(struct row_cursor *cursor, uint64_t *count, struct error *err);
/* Lets go of the view. */
void row_cursor_stop(struct row_cursor *cursor);

/*
 * For a stopped cursor that is to run many times, with different parameters, over a remote store.
 * Retain, announce each run, announce each run's fetches, and then do the runs. Retaining again
 * forgets them, and after the last it must be turned off.
 */
void row_cursor_retain(struct row_cursor *cursor, bool retains);
MUST_USE enum status row_cursor_announce(struct row_cursor *cursor, struct error *err);
MUST_USE enum status row_cursor_announce_fetches(struct row_cursor *cursor, struct error *err);

/* Since the cursor was created. */
struct store_read_counters row_cursor_counters(const struct row_cursor *cursor);
