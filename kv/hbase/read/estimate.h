/* Keeps a sketch of each space's keys, and renews it once it may be out of date. */
#pragma once

#include "kv/hbase/hbase.h"

/* Frees hbase_space.estimates, which may be NULL. */
void estimates_free(struct estimates *estimates);

/* About how many rows lie in ascending, disjoint ranges of rowkeys. */
MUST_USE enum status estimate_rowkeys(const struct hbase_view *view, struct hbase_space *space,
                                      const struct key_range *ranges, size_t count,
                                      struct store_estimate *estimate, struct error *err);
/* Fills `keys` with ascending rowkeys, in `arena`, that cut the space into even parts. */
MUST_USE enum status estimate_cuts(const struct hbase_view *view, struct hbase_space *space,
                                   struct arena *arena, struct slice *keys, size_t count,
                                   struct error *err);
