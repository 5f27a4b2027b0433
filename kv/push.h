/*
 * Sends a computation to the rows. The store sees the fragment only as bytes, which a runner turns,
 * with some of the rows, into a page of more bytes.
 *
 * No state is kept between pages. Each covers the rows from one key to another, and the store hands
 * it out and moves past those keys in one step. So each row counts in exactly one page, whatever
 * splits, moves or retries there are. A page that a server cannot make, the client makes.
 */
#pragma once

#include "kv/store.h"

struct store_index_source;
struct store_push;

/* Valid until the feed's next call. */
struct feed_chunk {
    uint32_t count; /* At most VECTOR_SIZE; 0 at the page's end. */
    const struct vector *fields;
    const struct slice *keys;
};

/* The rows for one page, in key order or its reverse. */
struct page_feed {
    enum status (*next)(struct page_feed *feed, struct feed_chunk *chunk, struct error *err);
    uint32_t field_count;
    uint64_t wanted_rows; /* A page that gives so many rows is long enough; 0 for no such number. */
};

/*
 * Appends a page. It may stop before the feed does, but takes at least one chunk and accounts for
 * all rows of those that it takes. It must survive any bytes.
 */
typedef enum status fragment_runner(struct slice fragment, struct page_feed *feed,
                                    const struct cancel *cancel, struct buffer *page,
                                    struct error *err);

/* All that it points to outlives the push. */
struct push_request {
    uint32_t space;
    const struct key_range *ranges; /* Ascending and disjoint. */
    size_t range_count;
    const struct space_field *fields;
    uint32_t field_count;
    const enum value_kind *kinds;           /* Of the fields. */
    const struct store_index_source *index; /* If the space is an index. */
    struct slice fragment;
    fragment_runner *run;
    bool ordered;         /* Pages must come in key order, or in `reverse`. */
    bool reverse;         /* Needs `ordered`. */
    uint64_t wanted_rows; /* The caller may well stop after so many; 0 if it reads all. */
};

enum push_support {
    PUSH_SUPPORTED,
    PUSH_UNORDERED,  /* Supported, but not for an `ordered` request. */
    PUSH_ABSENT,     /* A server lacks the coprocessor or its library, or has too little stack. */
    PUSH_MISMATCHED, /* It has those of another version. */
};

/* Whether the space's servers would make the pages. The answer may be some seconds old. */
MUST_USE enum status store_push_support(struct store_view *view, uint32_t space,
                                        enum push_support *support, struct error *err);

/*
 * Asks for the first pages without waiting for them.
 * The embedded engine has no use for this but to check it: it makes tiny pages, by row.
 */
MUST_USE enum status store_push_open(struct store_view *view, const struct push_request *request,
                                     struct store_push **push, struct error *err);
void store_push_free(struct store_push *push);

struct push_page {
    bool found;         /* False at the end. */
    struct slice bytes; /* Valid until the next call. */
    bool by_client;
};

MUST_USE enum status store_push_next(struct store_push *push, struct push_page *page,
                                     struct error *err);
/* The rows that went into pages, the pages, and the bytes sent and received. */
struct store_read_counters store_push_counters(const struct store_push *push);
