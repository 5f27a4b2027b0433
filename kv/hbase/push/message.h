/* The request for one page of a fragment, and its reply. message.c describes their bytes. */
#pragma once

#include "kv/push.h"

/* The attribute of a Scan that holds a request. The reply is a cell of HBASE_REQUEST_FAMILY. */
#define HBASE_PAGE_ATTRIBUTE "bennu.page"
#define PAGE_RANGES_MAX 512

/* One without ranges only asks whether the server would answer. */
struct page_request {
    int64_t now;
    uint64_t wanted_rows;
    struct slice space; /* An encoded hbase_space. */
    const struct space_field *fields;
    uint32_t field_count;
    const struct key_range
        *ranges; /* Of rowkeys, in the order of reading. The Scan is the first. */
    size_t range_count;
    struct slice fragment;
};

enum page_outcome {
    PAGE_MISMATCHED, /* The request is of another version. This one's number never changes. */
    PAGE_DECLINED,   /* The server can make no page at all. */
    PAGE_REFUSED,    /* It could not make this one, though the client may. */
    PAGE_FAILED,     /* The fragment raised an error, as it would anywhere. */
    PAGE_FINISHED,   /* The page covers the ranges, as far as they lie in the region. */
    PAGE_PAUSED,     /* It covers them up to and including `last_row`. */
    /* The same, but there may be no `last_row`; soon after it comes an entry in doubt. */
    PAGE_IN_DOUBT,
};

struct page_reply {
    enum page_outcome outcome;
    uint64_t rows; /* That went into the page. */
    struct slice last_row;
    struct slice page;
};

void page_request_encode(struct buffer *out, const struct page_request *request);
/* Fails with 0A000 for another version's, and with 08P01 for one that is malformed. */
MUST_USE enum status page_request_decode(struct slice bytes, struct arena *arena,
                                         struct page_request *request, struct error *err);

/* `failure` is read only for PAGE_FAILED. */
void page_reply_encode(struct buffer *out, const struct page_reply *reply,
                       const struct error *failure);
/* Fails with the fragment's own error for PAGE_FAILED, and with 08P01 for a malformed reply. */
MUST_USE enum status page_reply_decode(struct slice bytes, struct page_reply *reply,
                                       struct error *err);
