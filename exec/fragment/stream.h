/* The rows of a push's pages, and the merge of several pushes, one for each salt bucket. */
#pragma once

#include "exec/fragment/rows.h"
#include "kv/push.h"

struct page_stream {
    struct store_push *push; /* NULL if it has no rows. */
    struct slice page;
    uint64_t client_pages;
    struct row_decoder decoder;
    /* In a merge: the row that is next. */
    struct batch batch;
    uint32_t position;
    struct slice key;
};

/* No rows at the end. */
MUST_USE enum status page_stream_next(struct page_stream *stream, const struct cancel *cancel,
                                      struct batch *batch, struct error *err);

/* Orders rows by their last column, a rowkey, without its salt. */
struct stream_merge {
    struct page_stream *streams;
    uint32_t count;
    bool reverse;
    struct page_stream **queue; /* Room for all. Those that have a row, the next one last. */
    uint32_t queued;
    bool begun; /* Clear it to start again. */
};

/* `*next` has the row at its `position`, until the next call. NULL at the end. */
MUST_USE enum status stream_merge_next(struct stream_merge *merge, const struct cancel *cancel,
                                       const struct page_stream **next, struct error *err);
