#include "exec/write/row/row_queue.h"

#define CANCEL_INTERVAL 256

static enum status make_store(struct row_queue *queue, struct error *err)
{
    struct row_store *rows = queue->rows;
    if (rows == NULL)
        TRY(row_store_create(queue->execution, queue->types, queue->width, &rows, err));
    queue->rows = rows;
    return STATUS_OK;
}

enum status row_queue_add(struct row_queue *queue, const struct value *row, struct error *err)
{
    TRY(make_store(queue, err));
    return row_store_add(queue->rows, row, err);
}

enum status row_queue_add_batch(struct row_queue *queue, const struct batch *batch,
                                struct error *err)
{
    TRY(make_store(queue, err));
    return row_store_add_batch(queue->rows, batch, err);
}

static enum status visit_rows(struct row_store_reader *reader, const struct cancel *cancel,
                              row_visitor *visit, void *context, struct error *err)
{
    for (uint64_t count = 0;; count++) {
        const struct value *row;
        if (count % CANCEL_INTERVAL == 0)
            TRY(cancel_check(cancel, err));
        TRY(row_store_next(reader, &row, err));
        if (row == NULL)
            return STATUS_OK;
        TRY(visit(context, row, err));
    }
}

enum status row_queue_drain(struct row_queue *queue, row_visitor *visit, void *context,
                            struct error *err)
{
    struct row_store *rows = queue->rows;
    if (rows == NULL)
        return STATUS_OK;
    queue->rows = NULL;
    struct row_store_reader *reader;
    enum status status = row_store_reader_open(rows, &reader, err);
    if (status == STATUS_OK) {
        status = visit_rows(reader, queue->execution->context->cancel, visit, context, err);
        row_store_reader_free(reader);
    }
    row_store_free(rows);
    return status;
}
