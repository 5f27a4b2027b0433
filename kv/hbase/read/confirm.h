/* Makes a block of an index's entries fit to be read, by asking the table about doubtful ones. */
#pragma once

#include "kv/hbase/write/repair.h"

/*
 * Overwrites `out` with the entries of `cells`, in their order. Each unverified one is replaced by
 * a verified one, or left out if no row has it.
 */
MUST_USE enum status entries_confirm(const struct hbase_view *view, struct hbase_traffic *traffic,
                                     const struct hbase_space *index,
                                     const struct store_index_source *source, struct slice cells,
                                     struct buffer *out, struct error *err);
