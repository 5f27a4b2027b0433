/* Writes a run. One thread at a time; its memory counts against the budget. */
#pragma once

#include "kv/run/run.h"

struct run_writer;

/* `schema` outlives the writer. Cells of columns that it does not have are dropped. */
MUST_USE enum status run_writer_open(struct run_pool *pool, const struct space_schema *schema,
                                     struct run_writer **writer, struct error *err);
/* Keys must ascend strictly. */
MUST_USE enum status run_writer_add(struct run_writer *writer, struct slice key,
                                    const struct entry *entry, struct error *err);
/* About how large the files would be if it finished now. */
uint64_t run_writer_bytes(const struct run_writer *writer);
/*
 * Syncs the files, but not the directory. The caller holds the one reference to the run, which is
 * not kept yet; it is NULL if nothing was added.
 */
MUST_USE enum status run_writer_finish(struct run_writer *writer, struct run **run,
                                       struct error *err);
/* Removes the files unless it finished. Accepts NULL. */
void run_writer_free(struct run_writer *writer);
