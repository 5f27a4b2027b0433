/*
 * Rows kept in order, to be read back any number of times. They count against the budget, and move
 * to a temporary file when it is short. One thread adds; after that, many may read.
 */
#pragma once

#include "exec/execution.h"
#include "exec/query/rows/spill.h"

struct row_store;
struct row_store_reader;

/* Copies `types`, and keeps only the budget and the file system of `execution`. */
MUST_USE enum status row_store_create(const struct execution *execution, const struct type *types,
                                      uint32_t width, struct row_store **store, struct error *err);
/* Stores that share a file, which outlives them, hold one descriptor between them. */
MUST_USE enum status row_store_create_in(struct spill_file *spill, const enum value_kind *kinds,
                                         uint32_t width, struct row_store **store,
                                         struct error *err);
void row_store_free(struct row_store *store);
/* Removes the rows. Readers stay usable, and must seek before they read. */
void row_store_clear(struct row_store *store);
/* Moves the rows to the file, and from now on holds at most a block of them in memory. */
MUST_USE enum status row_store_spill(struct row_store *store, struct error *err);
/* As above, for a store that is complete: also frees the memory that adding would use. */
MUST_USE enum status row_store_seal(struct row_store *store, struct error *err);
MUST_USE enum status row_store_add(struct row_store *store, const struct value *row,
                                   struct error *err);
MUST_USE enum status row_store_add_batch(struct row_store *store, const struct batch *batch,
                                         struct error *err);
uint64_t row_store_count(const struct row_store *store);

/* Starts at the first row. Results are valid until the reader's next call. */
MUST_USE enum status row_store_reader_open(struct row_store *store,
                                           struct row_store_reader **reader, struct error *err);
void row_store_reader_free(struct row_store_reader *reader);
/* As above, but `arena` frees it. */
MUST_USE enum status row_store_reader_open_in(struct arena *arena, struct row_store *store,
                                              struct row_store_reader **reader, struct error *err);
/* Makes row `position`, from 0, the next to be read. */
void row_store_seek(struct row_store_reader *reader, uint64_t position);
/* NULL at the end. */
MUST_USE enum status row_store_next(struct row_store_reader *reader, const struct value **row,
                                    struct error *err);
/* No rows at the end. */
MUST_USE enum status row_store_next_batch(struct row_store_reader *reader, struct batch *batch,
                                          struct error *err);
/* One value of any row. Cheap while positions stay near each other. */
MUST_USE enum status row_store_get(struct row_store_reader *reader, uint64_t position,
                                   uint32_t column, struct value *value, struct error *err);
