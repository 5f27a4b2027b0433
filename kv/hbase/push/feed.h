/* Makes one page from HBase's cells, in a region server or in the client. */
#pragma once

#include "kv/hbase/push/message.h"
#include "kv/hbase/read/decoder.h"

/* Reads ranges of a table, in the direction that it was made for. */
struct cell_source {
    enum status (*seek)(struct cell_source *source, struct key_range range, struct error *err);
    /* About so many whole rows, valid until the next call. An empty block ends the range. */
    enum status (*read)(struct cell_source *source, uint32_t rows, struct slice *block,
                        struct error *err);
    bool ended; /* `read` may set it to tell that its block is the range's last. */
};

struct page_work {
    const struct page_request *request; /* Its space and fields are the decoder's. */
    struct cell_source *source;
    struct decoder *decoder;
    fragment_runner *run;
    const struct cancel *cancel;
    uint64_t rows_most; /* Ends the page once it has read so many; 0 for no such end. */
};

/* Holds the bytes of a reply. */
struct page_room {
    struct buffer page;
    struct buffer last_row;
};

void page_room_free(struct page_room *room);
/* Gives an outcome from PAGE_FINISHED on. */
MUST_USE enum status page_make(const struct page_work *work, struct page_room *room,
                               struct page_reply *reply, struct error *err);
