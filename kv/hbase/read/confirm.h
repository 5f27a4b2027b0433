/*
 * Makes a page of an index's entries fit to be read, by asking the table about doubtful ones.
 *
 * A page is one moment of its region, and the rows are fetched later. A row that has moved on by
 * then may have none of the page's entries, though it never left the range. So the page gets the
 * entry that the row has now, if that lies in the part of the range for which the page stands.
 */
#pragma once

#include "kv/hbase/write/repair.h"

struct entry_page {
    struct slice cells;
    struct key_range bounds; /* Of the scan. */
    bool reverse;
    bool is_first; /* It stands for the keys before its first entry too, */
    bool is_last;  /* and for those after its last. */
    /* If there are any, the scan reads only these, which are ascending and disjoint. */
    const struct key_range *ranges;
    size_t range_count;
};

/*
 * Gives the page's entries, all verified, in the scan's order and at most one for each row.
 * They are the page's own cells if none was in doubt, and else overwrite `room`.
 */
MUST_USE enum status entries_confirm(const struct hbase_view *view, struct hbase_traffic *traffic,
                                     const struct hbase_space *index,
                                     const struct store_index_source *source,
                                     const struct entry_page *page, struct buffer *room,
                                     struct slice *cells, struct error *err);
