#include "exec/fragment/stream.h"

#include "base/search.h"

enum status page_stream_next(struct page_stream *stream, const struct cancel *cancel,
                             struct batch *batch, struct error *err)
{
    *batch = (struct batch){0};
    while (stream->page.size == 0) {
        struct push_page page = {0};
        TRY(cancel_check(cancel, err));
        if (stream->push != NULL)
            TRY(store_push_next(stream->push, &page, err));
        if (!page.found)
            return STATUS_OK;
        stream->client_pages += page.by_client;
        stream->page = page.bytes;
    }
    return rows_decode(&stream->decoder, &stream->page, batch, err);
}

/* Moves the stream on, and queues it if it has a row. */
static enum status advance(struct stream_merge *merge, struct page_stream *stream,
                           const struct cancel *cancel, struct error *err)
{
    if (++stream->position >= stream->batch.selection.count) {
        stream->position = 0;
        TRY(page_stream_next(stream, cancel, &stream->batch, err));
        if (stream->batch.selection.count == 0)
            return STATUS_OK;
    }
    const struct value key =
        vector_get(&stream->batch.columns[stream->decoder.width - 1], stream->position);
    stream->key = slice_skip(key.bytes, key.bytes.size > 0);
    const size_t place =
        LOWER_BOUND(at, 0, merge->queued,
                    (key_compare(merge->queue[at]->key, stream->key) < 0) == merge->reverse);
    memmove(merge->queue + place + 1, merge->queue + place,
            (merge->queued++ - place) * sizeof(struct page_stream *));
    merge->queue[place] = stream;
    return STATUS_OK;
}

enum status stream_merge_next(struct stream_merge *merge, const struct cancel *cancel,
                              const struct page_stream **next, struct error *err)
{
    if (!merge->begun) {
        merge->begun = true;
        merge->queued = 0;
        for (uint32_t i = 0; i < merge->count; i++) {
            merge->streams[i].batch.selection.count = 0;
            TRY(advance(merge, &merge->streams[i], cancel, err));
        }
    } else if (merge->queued > 0) {
        TRY(advance(merge, merge->queue[--merge->queued], cancel, err));
    }
    *next = merge->queued > 0 ? merge->queue[merge->queued - 1] : NULL;
    return STATUS_OK;
}
