/* Hands all of a table's stored rows to a consumer, as vectors, on several threads. */
#pragma once

#include "index/column_set.h"
#include "kv/store.h"

struct table_scan {
    struct store_view *view;
    struct pool *pool;
    const struct cancel *cancel;
    const struct table *table;
    const struct column_set *columns;
    unsigned workers; /* At most this many consume at once. With 1, the caller's thread does. */
    /*
     * A batch has a vector for each of the table's positions, of which those of `columns` are set.
     * If the table has a TTL by age, one more holds the time of each row's last write.
     */
    enum status (*consume)(void *context, unsigned worker, const struct batch *batch,
                           struct error *err);
    void *context;
};

MUST_USE enum status table_scan_run(const struct table_scan *scan, struct error *err);

/* Copies one row's `columns` from a batch whose vectors are by position. */
static inline void table_scan_get_row(const struct batch *batch, const struct column_set *columns,
                                      size_t row, struct value *values)
{
    for (uint32_t i = 0; i < columns->count; i++)
        values[columns->items[i]] = vector_get(&batch->columns[columns->items[i]], row);
}
