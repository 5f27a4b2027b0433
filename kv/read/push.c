/* store_push_*() for the embedded engine. Its pages are tiny, so that few rows make many. */
#include "base/unused.h"
#include "kv/embedded.h"
#include "kv/engine.h"
#include "kv/read/view.h"

#define CHUNK_ROWS 23
#define PAGE_CHUNKS 3

struct store_push {
    const struct backend *backend;
    struct page_feed feed;
    struct arena arena;
    struct push_request request;
    struct store_view *view;
    struct store_reader *reader;
    size_t ranges_begun;
    bool in_range;
    unsigned chunks; /* In this page. */
    struct vector_buffer *buffers;
    struct vector *vectors;
    struct slice keys[CHUNK_ROWS];
    struct arena bytes;
    struct buffer page;
    struct store_read_counters counters;
};

static bool has_ended(const struct store_push *push)
{
    return !push->in_range && push->ranges_begun == push->request.range_count;
}

static enum status next_row(struct store_push *push, struct store_row *row, struct error *err)
{
    const struct push_request *request = &push->request;
    for (row->found = false; !row->found && !has_ended(push); push->in_range = row->found) {
        if (!push->in_range) {
            size_t i = push->ranges_begun++;
            TRY(store_seek(push->reader, push->view,
                           request->ranges[request->reverse ? request->range_count - 1 - i : i],
                           request->reverse, err));
        }
        TRY(store_next(push->reader, row, err));
    }
    return STATUS_OK;
}

static enum status next_chunk(struct page_feed *feed, struct feed_chunk *chunk, struct error *err)
{
    struct store_push *push = CONTAINER_OF(feed, struct store_push, feed);
    *chunk = (struct feed_chunk){0, push->vectors, push->keys};
    if (push->chunks++ >= PAGE_CHUNKS)
        return STATUS_OK;
    arena_reset(&push->bytes);
    for (struct store_row row; chunk->count < CHUNK_ROWS; chunk->count++) {
        TRY(next_row(push, &row, err));
        if (!row.found)
            break;
        push->keys[chunk->count].size = row.key.size;
        TRY_ALLOC(push->keys[chunk->count].data =
                      arena_copy(&push->bytes, row.key.data, row.key.size),
                  err);
        for (uint32_t i = 0; i < feed->field_count; i++) {
            struct value value = row.values[i];
            TRY(value_keep(&value, push->buffers[i].kind, &push->bytes, err));
            vector_buffer_set(&push->buffers[i], chunk->count, &value);
        }
    }
    push->counters.rows += chunk->count;
    return STATUS_OK;
}

static enum status set_up(struct store_push *push, struct error *err)
{
    const struct push_request *request = &push->request;
    const uint32_t count = request->field_count;
    push->feed = (struct page_feed){next_chunk, count, request->wanted_rows};
    TRY_NEW(push->buffers, &push->arena, count, err);
    TRY_NEW(push->vectors, &push->arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        TRY(vector_buffer_init(&push->buffers[i], request->kinds[i], &push->arena, err));
        push->vectors[i] = vector_of_buffer(&push->buffers[i], true);
    }
    return store_reader_open(push->view->session->store, request->space, request->fields, count,
                             &push->reader, err);
}

enum status embedded_push_support(struct store_view *view UNUSED, uint32_t space UNUSED,
                                  enum push_support *support, struct error *err UNUSED)
{
    *support = PUSH_SUPPORTED;
    return STATUS_OK;
}

enum status embedded_push_open(struct store_view *view, const struct push_request *request,
                               struct store_push **opened, struct error *err)
{
    struct arena arena = {0};
    struct store_push *push;
    TRY_NEW(push, &arena, 1, err);
    *push =
        (struct store_push){&embedded_backend, .arena = arena, .request = *request, .view = view};
    if (set_up(push, err) != STATUS_OK) {
        embedded_push_free(push);
        return STATUS_ERROR;
    }
    *opened = push;
    return STATUS_OK;
}

void embedded_push_free(struct store_push *push)
{
    store_reader_free(push->reader);
    arena_free(&push->bytes);
    buffer_free(&push->page);
    arena_free(&push->arena);
}

enum status embedded_push_next(struct store_push *push, struct push_page *page, struct error *err)
{
    *page = (struct push_page){.found = !has_ended(push)};
    if (!page->found)
        return STATUS_OK;
    push->chunks = 0;
    push->counters.pages_read++;
    buffer_clear(&push->page);
    TRY(push->request.run(push->request.fragment, &push->feed, push->view->session->cancel,
                          &push->page, err));
    page->bytes = buffer_slice(&push->page);
    push->counters.bytes += page->bytes.size;
    return buffer_check(&push->page, err);
}

struct store_read_counters embedded_push_counters(const struct store_push *push)
{
    return push->counters;
}
