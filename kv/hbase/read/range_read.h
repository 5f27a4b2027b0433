/*
 * Reads one range of rowkeys in order, a row at a time. It asks for only as many rows as are
 * wanted, in one call, and for four times more whenever they run out, until it streams.
 * An index's entries come confirmed.
 */
#pragma once

#include "kv/hbase/client/scan.h"
#include "kv/hbase/hbase.h"
#include "kv/hbase/read/decoder.h"

/* What the reads of one table share. It outlives them, and is fixed while they run. */
struct read_target {
    struct hbase_caller caller;
    const struct hbase_view *view;
    struct hbase_space *space;
    const struct hbase_selection *selection;
    const struct store_index_source *source; /* If the space is an index. */
    uint64_t wanted_rows;                    /* Of a range; 0 if that is not known. */
    uint32_t siblings; /* How many ranges may be streaming at once, this one included. */
};

/* Set `target` in a zeroed one. */
struct range_read {
    const struct read_target *target;
    struct slice page; /* The cells that have arrived and are not yet taken. */

    enum { RANGE_ENDED, RANGE_SCANNING, RANGE_PAUSED } state;
    struct hbase_scanner *scanner;
    struct buffer low, high; /* What is left of the range, but for `last`. */
    bool reverse;
    struct slice last; /* The last rowkey that was taken from `page`. */
    uint64_t limit;    /* The rows that the scan asked for; 0 for all. */
    uint64_t received;
    uint32_t skips; /* Within what this scan has brought. */
    struct buffer own_page;
    struct buffer confirmed;
};

/* How many rows the first call for a range asks for; 0 for all. */
uint64_t read_target_first_limit(const struct read_target *target);

void range_read_free(struct range_read *read);
void range_read_end(struct range_read *read);
/*
 * Sends the first call without waiting. If the range is the rest of the one being read, and its
 * first row has arrived, there is no call.
 */
MUST_USE enum status range_read_begin(struct range_read *read, struct key_range range, bool reverse,
                                      struct error *err);
/* Begins with the range's first rows, which it copies. They are all, if `complete`. */
MUST_USE enum status range_read_begin_with(struct range_read *read, struct key_range range,
                                           bool reverse, struct slice cells, bool complete,
                                           struct error *err);
/* Leaves `row` without cells at the end. It is valid until the next call. */
MUST_USE enum status range_read_next(struct range_read *read, struct raw_row *row,
                                     struct error *err);
/* Drops the rows that have arrived, so that they are fetched anew. The last one stays valid. */
MUST_USE enum status range_read_pause(struct range_read *read, struct error *err);
