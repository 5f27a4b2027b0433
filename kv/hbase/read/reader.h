/* What the rest of the HBase store may do with a reader, beyond store.h. */
#pragma once

#include "kv/hbase/hbase.h"
#include "kv/hbase/read/decoder.h"

/* The id that the reader was opened with. */
uint32_t reader_space_id(const struct store_reader *reader);
/*
 * Gives the reader's fields of a row of `space` that the caller has fetched, as it is at `now`.
 * The result points into `raw`.
 */
MUST_USE enum status reader_decode(struct store_reader *reader, struct hbase_space *space,
                                   int64_t now, const struct raw_row *raw, struct store_row *row,
                                   struct error *err);
/*
 * All cells of the row that the reader last gave, valid until it moves. The first call may cost a
 * round trip; after it the reader fetches whole rows.
 */
MUST_USE enum status reader_whole_row(struct store_reader *reader, struct raw_row *raw,
                                      struct error *err);
