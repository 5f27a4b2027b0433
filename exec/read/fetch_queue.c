#include "exec/read/fetch_queue.h"

/* Enough to overlap cache misses, and to make a round trip worth its time. */
#define LOCAL_BATCH_MAX 16
#define REMOTE_BATCH_MAX 1024
#define REMOTE_BATCH_FIRST 128

static_assert(offsetof(struct slice, size) == sizeof(char *), "fetch_queue_add() writes it so");

void fetch_queue_init(struct fetch_queue *queue, const struct store *store, uint64_t wanted_rows)
{
    bool remote = store_abilities(store)->remote;
    queue->largest_limit = remote ? REMOTE_BATCH_MAX : LOCAL_BATCH_MAX;
    if (wanted_rows == 0)
        wanted_rows = REMOTE_BATCH_FIRST;
    queue->first_limit = (uint32_t)MIN(wanted_rows, queue->largest_limit);
}

void fetch_queue_free(struct fetch_queue *queue)
{
    buffer_free(&queue->bytes);
    buffer_free(&queue->keys);
}

enum status fetch_queue_send(struct fetch_queue *queue, struct store_reader *reader,
                             struct store_view *view, struct error *err)
{
    TRY(buffer_check(&queue->bytes, err));
    TRY(buffer_check(&queue->keys, err));
    struct slice *keys = fetch_queue_keys(queue);
    const char *start = queue->bytes.data;
    queue->count = (uint32_t)(queue->keys.size / sizeof *keys);
    for (uint32_t i = 0; i < queue->count; start += keys[i++].size)
        keys[i].data = start;
    queue->limit = MIN(2 * queue->limit, queue->largest_limit);
    return queue->count > 1 ? store_expect(reader, view, keys, queue->count, err) : STATUS_OK;
}
