/* The filters of HBase's own that reads use, which need no coprocessor. */
#pragma once

#include "kv/hbase/client/client.h"
#include "kv/key.h"

/* Each sets the selection's filter, whose bytes lie in `arena`. */

/* Passes the rows of ascending, disjoint ranges, and seeks from one to the next. */
MUST_USE enum status filter_ranges(struct hbase_selection *selection,
                                   const struct key_range *ranges, size_t count,
                                   struct arena *arena, struct error *err);
/* Passes each row with this chance, as its first cell without a value. */
MUST_USE enum status filter_sampled_keys(struct hbase_selection *selection, double chance,
                                         struct arena *arena, struct error *err);
/* Puts the size of each cell's value in its place, as a big-endian u32. */
MUST_USE enum status filter_sizes(struct hbase_selection *selection, struct arena *arena,
                                  struct error *err);
