/* Finds the rows whose key, or whose entry in an index, starts with some fields. */
#pragma once

#include "index/fetcher.h"

struct probe;

/* `keyspace` is the table's or one of its indexes'. */
MUST_USE enum status probe_create(const struct table_site *site, const struct keyspace *keyspace,
                                  struct probe **probe, struct error *err);

/* `prefix` is the first `count` fields, encoded and without salt. It outlives the search. */
void probe_start(struct probe *probe, struct store_view *view, struct slice prefix, uint32_t count);
/* The next row's key, valid until the next call; empty at the end. The row may have expired. */
MUST_USE enum status probe_next(struct probe *probe, struct slice *row_key, struct error *err);
/* Lets go of the view. The last key stays valid. */
void probe_stop(struct probe *probe);
