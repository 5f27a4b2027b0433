/* Rows that wait for the end of a statement. A queue costs nothing while it is empty. */
#pragma once

#include "exec/query/row_store.h"

struct row_queue {
    const struct execution *execution;
    const struct type *types;
    uint32_t width;
    struct row_store *rows; /* NULL while it is empty. */
};

MUST_USE enum status row_queue_add(struct row_queue *queue, const struct value *row,
                                   struct error *err);
MUST_USE enum status row_queue_add_batch(struct row_queue *queue, const struct batch *batch,
                                         struct error *err);

typedef enum status row_visitor(void *context, const struct value *row, struct error *err);
/* Takes out the rows that are there now, and visits them in order. The visitor may add more. */
MUST_USE enum status row_queue_drain(struct row_queue *queue, row_visitor *visit, void *context,
                                     struct error *err);

static inline void row_queue_clear(struct row_queue *queue)
{
    if (queue->rows != NULL)
        row_store_free(queue->rows);
    queue->rows = NULL;
}
