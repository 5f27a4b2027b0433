/* Writes a run. One thread at a time; its memory counts against the budget. */
#pragma once

#include "kv/run/run.h"

struct run_layout;
struct run_writer;

/* `schema` outlives the writer. Cells of columns that it does not have are dropped. */
MUST_USE enum status run_writer_open(struct run_pool *pool, const struct space_schema *schema,
                                     struct run_writer **writer, struct error *err);
/* For a run that will last: takes more time to store text in less space. */
void run_writer_favour_size(struct run_writer *writer);
/* For a run that lookups will read past the cache; see kv/run/pages/order.h. Call it first. */
void run_writer_interleave(struct run_writer *writer);
/* Keys must ascend strictly. */
MUST_USE enum status run_writer_add(struct run_writer *writer, struct slice key,
                                    const struct entry *entry, struct error *err);
/*
 * Syncs the files, but not the directory. The caller holds the one reference to the run, which is
 * not kept yet; it is NULL if nothing was added.
 */
MUST_USE enum status run_writer_finish(struct run_writer *writer, struct run **run,
                                       struct error *err);
/* Removes the files unless it finished. Accepts NULL. */
void run_writer_free(struct run_writer *writer);

/* ---- Column by column, for merges. Columns are numbered as in kv/run/layout.h. ---- */

const struct run_layout *run_writer_layout(const struct run_writer *writer);
/* Becomes the run's run_summary.forgotten_until. */
void run_writer_set_forgotten(struct run_writer *writer, int64_t time);
/* How many rows the next batch may have: from 1 to VECTOR_SIZE. */
uint32_t run_writer_room(const struct run_writer *writer);
/* One column of the next `count` rows, as builder_add_many() takes it. Others are absent. */
void run_writer_add_column(struct run_writer *writer, uint32_t column, const uint8_t *cell_states,
                           const void *elements, uint32_t count);
/* Ends the batch, whose key parts were added as columns too, and whose states and times were not.
 */
MUST_USE enum status run_writer_add_rows(struct run_writer *writer, const struct slice *keys,
                                         const uint8_t *states, const int64_t *times,
                                         uint32_t count, struct error *err);
