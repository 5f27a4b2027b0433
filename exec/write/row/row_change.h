/* A row writer's lowest steps: they hand one change and its index entries to the store. */
#pragma once

#include "exec/write/row/row_writer.h"

/* The stored row `old_row`, at the writer's key, goes. */
MUST_USE enum status row_change_remove(struct row_writer *writer, struct error *err);
/* `new_row` takes the key, from an expired `old_row` if one is stored. */
MUST_USE enum status row_change_put(struct row_writer *writer, struct error *err);
/* The cells of a new row are set, whatever is stored. */
MUST_USE enum status row_change_overwrite(struct row_writer *writer, struct error *err);
/* The stored row becomes `new_row`, under another key if that has one. */
MUST_USE enum status row_change_alter(struct row_writer *writer, struct error *err);

/* Sets up the queues of the collisions that wait. */
MUST_USE enum status row_change_init(struct row_writer *writer, struct error *err);
/* A `unique_clash` for the writer's maintainer. */
MUST_USE enum status row_change_clash(void *context, const struct kept_index *kept,
                                      struct slice value, struct error *err);
/* Places the rows that wait for their keys, and checks the unique values that clashed. */
MUST_USE enum status row_change_settle(struct row_writer *writer, struct error *err);
