#include "exec/write/row_queue.h"

#define CANCEL_INTERVAL 256

enum status row_queue_add(struct row_queue *queue, const struct value *row, struct error *err)
{
    if (queue->rows == NULL) {
        struct row_store *rows;
        TRY(row_store_create(queue->execution, queue->types, queue->width, &rows, err));
        queue->rows = rows;
    }
    return row_store_add(queue->rows, row, err);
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
