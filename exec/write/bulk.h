/* A table sink's way with many rows: vectors go through store loads, on all threads. */
#pragma once

#include "exec/write/row/row_writer.h"
#include "exec/write/table_sink.h"

struct bulk;

/* Toward a load, a row counts once more for each so many of its columns. */
#define BULK_COLUMNS_PER_ROW 32

/* How many of the request's rows count as `rows`. */
static inline uint64_t bulk_weighted_rows(const struct sink_request *request, uint64_t rows)
{
    return rows / (1 + request->count / BULK_COLUMNS_PER_ROW);
}

/* False if the table's rows can only ever be written one by one. */
bool bulk_is_possible(const struct row_writer *writer);

/*
 * Starts loading about `rows` rows, or gives NULL if the table's present content makes that wrong
 * or too dear. For fewer than `bulk_rows` it also gives NULL rather than wait for other writers.
 * `writer` is the one for the request; it and the request outlive the bulk.
 */
MUST_USE enum status bulk_open(struct row_writer *writer, const struct sink_request *request,
                               uint64_t rows, struct bulk **bulk, struct error *err);
void bulk_free(struct bulk *bulk);

/* The rows count up from `ordinal`. A failure that is one row's fault sets `*failed` to its own. */
MUST_USE enum status bulk_add(struct bulk *bulk, const struct batch *batches, size_t count,
                              uint64_t ordinal, uint64_t *failed, struct error *err);
/* How many threads may call bulk_feed() at once: none if rows need their order or the session. */
unsigned bulk_feeders(const struct bulk *bulk);
/* As bulk_add(), but on the caller's thread alone, which has its own `worker` number. */
MUST_USE enum status bulk_feed(struct bulk *bulk, unsigned worker, const struct batch *batch,
                               uint64_t ordinal, struct error *err);
MUST_USE enum status bulk_finish(struct bulk *bulk, uint64_t *failed, struct error *err);

/* Starts the writer's next row with one of a batch that has the request's columns. */
void bulk_take_row(struct row_writer *writer, const struct sink_request *request,
                   const struct batch *batch, uint32_t selected);
