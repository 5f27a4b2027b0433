/*
 * Keys that are about to be fetched, which the store is told of together. Batches start with as
 * many as the reader will probably want, and double for as long as it goes on.
 */
#pragma once

#include "kv/store.h"

/* Zeroed, then given fetch_queue_init(). */
struct fetch_queue {
    struct buffer bytes;
    struct buffer keys; /* struct slice */
    uint32_t count;
    uint32_t next;
    uint32_t limit; /* Of the batch being filled. */
    uint32_t first_limit;
    uint32_t largest_limit;
};

/* `wanted_rows` is as in `struct access`. */
void fetch_queue_init(struct fetch_queue *queue, const struct store *store, uint64_t wanted_rows);
void fetch_queue_free(struct fetch_queue *queue);

/* Empties the queue for a new run. */
static inline void fetch_queue_start(struct fetch_queue *queue)
{
    queue->count = queue->next = 0;
    queue->limit = queue->first_limit;
}

static inline bool fetch_queue_is_empty(const struct fetch_queue *queue)
{
    return queue->next == queue->count;
}

/* A batch is begun, added to while it is not full, and sent. */
static inline void fetch_queue_begin(struct fetch_queue *queue)
{
    buffer_clear(&queue->bytes);
    buffer_clear(&queue->keys);
    queue->count = queue->next = 0;
}

static inline bool fetch_queue_is_full(const struct fetch_queue *queue)
{
    return queue->keys.size >= queue->limit * sizeof(struct slice);
}

static inline void fetch_queue_add(struct fetch_queue *queue, struct slice key)
{
    buffer_append(&queue->bytes, key);
    buffer_append_fixed(&queue->keys, 0, sizeof key.data); /* `bytes` may yet move. */
    buffer_append_fixed(&queue->keys, key.size, sizeof key.size);
}

MUST_USE enum status fetch_queue_send(struct fetch_queue *queue, struct store_reader *reader,
                                      struct store_view *view, struct error *err);

/* The keys of a batch that was sent, which may be put in another order. */
static inline struct slice *fetch_queue_keys(struct fetch_queue *queue)
{
    return (void *)queue->keys.data;
}

/* The queue is not empty. The key lasts until the next batch is begun. */
static inline struct slice fetch_queue_take(struct fetch_queue *queue)
{
    return fetch_queue_keys(queue)[queue->next++];
}
