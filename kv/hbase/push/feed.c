#include "kv/hbase/push/feed.h"

/*
 * A page holds one of the server's handlers, and is lost whole if its region moves. Yet opening a
 * scanner costs as much as reading some hundreds of rows.
 */
#define PAGE_MICROS (200 * MICROS_PER_MILLI)
#define PAGE_CELL_BYTES ((size_t)256 << 20)
#define CHUNK_GROWTH 4

struct cell_feed {
    struct page_feed base;
    const struct page_work *work;
    struct buffer *last_row;
    enum page_outcome outcome;
    int64_t deadline;
    size_t cell_bytes;
    uint64_t rows;
    uint64_t range_rows; /* Taken from the present range, live or not. */
    uint32_t chunk_rows;
    size_t ranges_begun;
    bool in_range;
    struct slice block;
};

static bool is_spent(const struct cell_feed *feed)
{
    const uint64_t most = feed->work->rows_most;
    /* A short range of an index is read to its end, or rows that move on would be read again. */
    if (feed->in_range && feed->range_rows < VECTOR_SIZE &&
        decoder_reads_index(feed->work->decoder))
        return false;
    return feed->last_row->size > 0 &&
           ((most != 0 && feed->rows >= most) || feed->cell_bytes >= PAGE_CELL_BYTES ||
            clock_monotonic() >= feed->deadline);
}

/* Leaves the block empty at the page's end. */
static enum status fill_block(struct cell_feed *feed, struct error *err)
{
    const struct page_request *request = feed->work->request;
    struct cell_source *source = feed->work->source;
    while (feed->block.size == 0) {
        if (!feed->in_range && feed->ranges_begun == request->range_count)
            feed->outcome = PAGE_FINISHED;
        if (feed->outcome != PAGE_PAUSED || is_spent(feed))
            return STATUS_OK;
        TRY(cancel_check(feed->work->cancel, err));
        if (!feed->in_range) {
            feed->range_rows = 0;
            TRY(source->seek(source, request->ranges[feed->ranges_begun++], err));
        }
        TRY(source->read(source, feed->chunk_rows, &feed->block, err));
        feed->in_range = feed->block.size > 0 && !source->ended;
        feed->cell_bytes += feed->block.size;
        if (feed->in_range)
            feed->chunk_rows = MIN(CHUNK_GROWTH * feed->chunk_rows, VECTOR_SIZE);
    }
    return STATUS_OK;
}

static enum status next_chunk(struct page_feed *base, struct feed_chunk *chunk, struct error *err)
{
    struct cell_feed *feed = (struct cell_feed *)base;
    for (*chunk = (struct feed_chunk){0}; chunk->count == 0;) {
        struct decoded_chunk decoded;
        TRY(fill_block(feed, err));
        if (feed->block.size == 0)
            break;
        TRY(decoder_chunk(feed->work->decoder, &feed->block, &decoded, err));
        if (decoded.unverified_count > 0) {
            feed->outcome = PAGE_IN_DOUBT;
            feed->block.size = 0;
            break;
        }
        buffer_clear(feed->last_row);
        buffer_append(feed->last_row, decoded.last_key);
        TRY(buffer_check(feed->last_row, err));
        feed->rows += decoded.count;
        feed->range_rows += decoded.taken;
        *chunk = (struct feed_chunk){decoded.count, decoded.vectors, decoded.keys};
    }
    return STATUS_OK;
}

void page_room_free(struct page_room *room)
{
    buffer_free(&room->page);
    buffer_free(&room->last_row);
}

enum status page_make(const struct page_work *work, struct page_room *room,
                      struct page_reply *reply, struct error *err)
{
    const struct page_request *request = work->request;
    const uint64_t wanted = request->wanted_rows;
    struct cell_feed feed = {
        .base = {next_chunk, request->field_count, wanted},
        .work = work,
        .last_row = &room->last_row,
        .outcome = PAGE_PAUSED,
        .deadline = clock_monotonic() + PAGE_MICROS,
        .chunk_rows = wanted != 0 && wanted < VECTOR_SIZE ? (uint32_t)wanted : VECTOR_SIZE,
    };
    buffer_clear(&room->page);
    buffer_clear(&room->last_row);
    decoder_set_now(work->decoder, request->now);
    TRY(work->run(request->fragment, &feed.base, work->cancel, &room->page, err));
    *reply = (struct page_reply){feed.outcome, feed.rows, buffer_slice(&room->last_row),
                                 buffer_slice(&room->page)};
    return buffer_check(&room->page, err);
}
