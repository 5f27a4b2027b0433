/* Clears up after writers: a reader's part in the index protocol, and the purge of dead rows. */
#pragma once

#include "kv/hbase/client/client.h"
#include "kv/hbase/hbase.h"
#include "kv/hbase/read/decoder.h"
#include "kv/index_source.h"

/*
 * Fetches the rows that `count` entries of `index` name, in one round trip, and repairs the index.
 * Replaces each entry's cells with the verified entry that its row has, in `arena`: that may have
 * another key, or there may be none.
 * Any thread may call it. A NULL `source` is an error, because nothing else could be trusted.
 */
MUST_USE enum status repair_entries(const struct hbase_view *view, struct hbase_traffic *traffic,
                                    const struct hbase_space *index,
                                    const struct store_index_source *source,
                                    struct raw_row *entries, size_t count, struct arena *arena,
                                    struct error *err);

/* Deletes the cells of the rows and index entries that were deleted, or expired, over a day ago. */
MUST_USE enum status repair_purge(const struct hbase_caller *caller,
                                  const struct hbase_space *space, struct error *err);
