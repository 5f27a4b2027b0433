/* What is known of whether a table's servers make pages. */
#pragma once

#include "kv/hbase/client/scan.h"
#include "kv/hbase/push/message.h"
#include "kv/hbase/space.h"

/* Finds the first region of each server, for up to `most` servers. Returns their number. */
size_t regions_by_server(hbase_region_list regions, const struct hbase_region **firsts,
                         size_t most);

/* Sends a request. `scan` has the table, the first range, the direction and the cells to read. */
MUST_USE enum status page_call_begin(struct hbase_scanner *scanner, struct hbase_scan scan,
                                     const struct page_request *request, struct buffer *scratch,
                                     struct error *err);
/*
 * Waits for the reply, which lies in the scanner, as `*region` does. A server without the
 * coprocessor gives PAGE_DECLINED. The space keeps the news of a server that makes no pages.
 */
MUST_USE enum status page_call_finish(struct hbase_scanner *scanner, struct hbase_space *space,
                                      struct page_reply *reply, struct key_range *region,
                                      struct error *err);
