/* What the coprocessor does with requests in a region server. It trusts none of their bytes. */
#pragma once

#include "kv/hbase/push/feed.h"
#include "kv/hbase/push/observer.h"

struct page_server {
    struct cell_source *source;
    const struct mapper *mapper;
    fragment_runner *run;
};

/* Overwrites `reply`. Fails only without the memory to say that it has failed. */
MUST_USE enum status serve_page(const struct page_server *server, struct slice request,
                                struct buffer *reply, struct error *err);
/* The reply of a server that cannot make pages. */
MUST_USE enum status serve_decline(struct buffer *reply, struct error *err);

/*
 * Calls hbase_observe_write() for each write of a batch. `writes` has for each its row, request and
 * stored cells, and `verdicts` gets its cells, answer and error. Each of these follows its size, in
 * four bytes, big-endian.
 */
MUST_USE enum status serve_writes(const struct observed_table *table, struct slice writes,
                                  struct buffer *verdicts, struct error *err);
