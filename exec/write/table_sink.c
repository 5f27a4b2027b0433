#include "exec/write/table_sink.h"

#include <stdlib.h>

#include "exec/write/bulk.h"

#define NO_ROW UINT64_MAX
/* Single rows reach a load in stretches of this many. */
#define STAGED_ROWS_MAX (8 * VECTOR_SIZE)

struct table_sink {
    struct sink_request request;
    struct eval_env env;
    struct write_scope scope;
    struct row_writer *writer;
    struct bulk *bulk; /* NULL while rows are written one by one. */

    bool undecided;        /* All rows are held, until there are many or no more. */
    struct row_queue held; /* The rows after the first `passed`. */
    uint64_t added;
    uint64_t passed;
    uint64_t skipped;       /* By an observer. */
    uint64_t next_decision; /* With this many rows, a load is considered. */
    uint64_t failed;
};

static enum status init_sink(struct table_sink *sink, struct error *err)
{
    const struct sink_request *request = &sink->request;
    struct write_intent intent = {request->table,
                                  .inserts = true,
                                  .upserts = request->mode == SINK_UPSERT,
                                  .given = request->columns,
                                  .given_count = request->count,
                                  .unwatched = request->mode == SINK_REWRITE};
    TRY(row_writer_create(&sink->scope, &intent, &sink->writer, err));
    struct type *types;
    TRY_NEW(types, &sink->scope.arena, request->count + 1, err);
    for (uint32_t i = 0; i < request->count; i++)
        types[i] = request->table->columns[request->columns[i]].type;
    types[request->count] = TYPE(BIGINT);
    sink->held = (struct row_queue){sink->scope.execution, types, request->count + request->timed};
    sink->undecided = bulk_is_possible(sink->writer);
    sink->next_decision = sink->undecided ? sink->scope.execution->bulk_rows : UINT64_MAX;
    return STATUS_OK;
}

enum status table_sink_open(const struct execution *execution, const struct sink_request *request,
                            struct table_sink **sink, struct error *err)
{
    struct table_sink *made;
    TRY_ALLOC(made = malloc(sizeof *made), err);
    *made = (struct table_sink){
        *request, {execution->context}, {execution, &made->env}, .failed = NO_ROW};
    if (init_sink(made, err) != STATUS_OK) {
        table_sink_free(made);
        return STATUS_ERROR;
    }
    *sink = made;
    return STATUS_OK;
}

void table_sink_free(struct table_sink *sink)
{
    if (sink == NULL)
        return;
    bulk_free(sink->bulk);
    row_queue_clear(&sink->held);
    write_scope_clear(&sink->scope);
    free(sink);
}

/* The writer has the row's values. */
static enum status write_row(struct table_sink *sink, struct error *err)
{
    struct row_writer *writer = sink->writer;
    if ((sink->request.mode == SINK_UPSERT ? row_writer_upsert(writer, err)
                                           : row_writer_insert(writer, err)) != STATUS_OK) {
        sink->failed = sink->passed;
        return STATUS_ERROR;
    }
    sink->skipped += writer->skipped;
    sink->passed++;
    return STATUS_OK;
}

static uint64_t count_rows(const struct batch *batches, size_t count)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += batches[i].selection.count;
    return rows;
}

static enum status pass_batches(struct table_sink *sink, const struct batch *batches, size_t count,
                                struct error *err)
{
    if (sink->bulk != NULL) {
        TRY(bulk_add(sink->bulk, batches, count, sink->passed, &sink->failed, err));
        sink->passed += count_rows(batches, count);
        return STATUS_OK;
    }
    for (size_t i = 0; i < count; i++) {
        TRY(cancel_check(sink->env.context->cancel, err));
        for (uint32_t row = 0; row < batches[i].selection.count; row++) {
            bulk_take_row(sink->writer, &sink->request, &batches[i], row);
            TRY(write_row(sink, err));
        }
    }
    return STATUS_OK;
}

static enum status pass_stored(struct table_sink *sink, struct row_store_reader *reader,
                               struct error *err)
{
    for (;;) {
        struct batch batch;
        TRY(row_store_next_batch(reader, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        TRY(pass_batches(sink, &batch, 1, err));
    }
}

static enum status pass_held(struct table_sink *sink, struct error *err)
{
    if (sink->held.rows == NULL)
        return STATUS_OK;
    struct row_store_reader *reader;
    TRY(row_store_reader_open(sink->held.rows, &reader, err));
    enum status status = pass_stored(sink, reader, err);
    row_store_reader_free(reader);
    row_queue_clear(&sink->held);
    return status;
}

enum status table_sink_expect(struct table_sink *sink, uint64_t rows, struct error *err)
{
    sink->undecided = false;
    if (sink->bulk == NULL && rows >= sink->next_decision) {
        sink->next_decision = 2 * rows;
        TRY(bulk_open(sink->writer, &sink->request, rows, &sink->bulk, err));
    }
    return pass_held(sink, err);
}

/* Counts rows that are about to be added, and starts a load if they make enough. */
static enum status count_added(struct table_sink *sink, uint64_t rows, struct error *err)
{
    sink->added += rows;
    return sink->bulk == NULL && sink->added >= sink->next_decision
               ? table_sink_expect(sink, sink->added, err)
               : STATUS_OK;
}

enum status table_sink_add_wide_row(struct table_sink *sink, const struct value *row,
                                    const struct dynamic_cell *cells, uint32_t count,
                                    struct error *err)
{
    struct row_writer *writer = sink->writer;
    row_writer_start_row(writer);
    for (uint32_t i = 0; i < sink->request.count; i++)
        writer->new_row[sink->request.columns[i]] = row[i];
    writer->written_at = sink->request.timed ? row[sink->request.count].integer : 0;
    writer->carried = cells;
    writer->carried_count = count;
    return write_row(sink, err);
}

enum status table_sink_add_row(struct table_sink *sink, const struct value *row, struct error *err)
{
    TRY(count_added(sink, 1, err));
    if (sink->undecided || sink->bulk != NULL) {
        TRY(row_queue_add(&sink->held, row, err));
        return !sink->undecided && sink->added - sink->passed >= STAGED_ROWS_MAX
                   ? pass_held(sink, err)
                   : STATUS_OK;
    }
    return table_sink_add_wide_row(sink, row, NULL, 0, err);
}

enum status table_sink_add_batches(struct table_sink *sink, const struct batch *batches,
                                   size_t count, struct error *err)
{
    TRY(count_added(sink, count_rows(batches, count), err));
    if (!sink->undecided) {
        TRY(pass_held(sink, err));
        return pass_batches(sink, batches, count, err);
    }
    for (size_t i = 0; i < count; i++)
        TRY(row_queue_add_batch(&sink->held, &batches[i], err));
    return STATUS_OK;
}

enum status table_sink_finish(struct table_sink *sink, uint64_t *written, struct error *err)
{
    TRY(pass_held(sink, err));
    if (sink->bulk != NULL)
        TRY(bulk_finish(sink->bulk, &sink->failed, err));
    TRY(write_scope_settle(&sink->scope, err));
    write_scope_stop(&sink->scope);
    *written = sink->passed - sink->skipped;
    return STATUS_OK;
}

bool table_sink_failed_row(const struct table_sink *sink, uint64_t *ordinal)
{
    *ordinal = sink->failed;
    return sink->failed != NO_ROW;
}
