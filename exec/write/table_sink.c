#include "exec/write/table_sink.h"

#include <stdlib.h>

#include "exec/write/bulk.h"
#include "exec/write/round.h"

#define NO_ROW UINT64_MAX
/* Single rows reach a load in stretches of this many. */
#define STAGED_ROWS_MAX (8 * VECTOR_SIZE)

struct table_sink {
    struct sink_request request;
    struct eval_env env;
    struct write_scope scope;
    struct row_writer *writer;
    struct bulk *bulk;           /* NULL while rows are written one by one. */
    struct write_rounds *rounds; /* Take all rows, where the store needs them; otherwise NULL. */
    struct value *row;           /* Room for one of those. */

    bool undecided;        /* All rows are held, until there are many or no more. */
    struct row_queue held; /* The rows after the first `passed`. */
    uint64_t added;
    uint64_t passed;
    uint64_t skipped;       /* By an observer. */
    uint64_t next_decision; /* With this many rows, a load is considered. */
    uint64_t failed;
};

static enum status make_writer(void *context, const struct table *table, struct row_writer **writer,
                               struct error *err)
{
    struct table_sink *sink = context;
    const struct sink_request *request = &sink->request;
    struct write_intent intent = {table,
                                  .inserts = true,
                                  .upserts = request->mode == SINK_UPSERT,
                                  .given = request->columns,
                                  .given_count = request->count,
                                  .unwatched = request->mode == SINK_REWRITE};
    TRY(row_writer_create(&sink->scope, &intent, &sink->writer, err));
    *writer = sink->writer;
    return STATUS_OK;
}

static void take_row(struct table_sink *sink, const struct value *row)
{
    struct row_writer *writer = sink->writer;
    row_writer_start_row(writer);
    for (uint32_t i = 0; i < sink->request.count; i++)
        writer->new_row[sink->request.columns[i]] = row[i];
    writer->written_at = sink->request.timed ? row[sink->request.count].integer : 0;
}

/* The writer has the row's values. */
static enum status put_row(struct table_sink *sink, struct error *err)
{
    return sink->request.mode == SINK_UPSERT ? row_writer_upsert(sink->writer, err)
                                             : row_writer_insert(sink->writer, err);
}

static enum status apply_in_round(void *context, const struct value *row, bool *written,
                                  const struct value **result, struct error *err)
{
    (void)result;
    *written = true;
    take_row(context, row);
    return put_row(context, err);
}

static enum status start_rounds(struct table_sink *sink, struct error *err)
{
    const struct sink_request *request = &sink->request;
    struct round_client client = {request->mode == SINK_UPSERT ? ROUND_UPSERTS : ROUND_INSERTS,
                                  sink->held.types,
                                  sink->held.width,
                                  request->columns,
                                  request->count,
                                  .takes_new_columns = true,
                                  .apply = apply_in_round,
                                  .rebuild = make_writer,
                                  .context = sink};
    TRY_NEW(sink->row, &sink->scope.arena, client.width, err);
    TRY(write_rounds_create(&sink->rounds, err));
    return write_rounds_start(sink->rounds, sink->writer, &client, err);
}

static enum status init_sink(struct table_sink *sink, struct error *err)
{
    const struct sink_request *request = &sink->request;
    TRY(make_writer(sink, request->table, &sink->writer, err));
    struct type *types;
    TRY_NEW(types, &sink->scope.arena, request->count + 1, err);
    for (uint32_t i = 0; i < request->count; i++)
        types[i] = request->table->columns[request->columns[i]].type;
    types[request->count] = TYPE(BIGINT);
    sink->held = (struct row_queue){sink->scope.execution, types, request->count + request->timed};
    bool by_rounds = write_needs_rounds(sink->scope.execution);
    sink->undecided = !by_rounds && bulk_is_possible(sink->writer);
    sink->next_decision = sink->undecided
                              ? bulk_weighted_rows(request, sink->scope.execution->eager_rows)
                              : UINT64_MAX;
    return by_rounds ? start_rounds(sink, err) : STATUS_OK;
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
    write_rounds_free(sink->rounds);
    free(sink);
}

static enum status write_row(struct table_sink *sink, struct error *err)
{
    if (put_row(sink, err) != STATUS_OK) {
        sink->failed = sink->passed;
        return STATUS_ERROR;
    }
    sink->skipped += sink->writer->skipped;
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

static enum status pass_to_rounds(struct table_sink *sink, const struct batch *batch,
                                  struct error *err)
{
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        for (uint32_t column = 0; column < sink->held.width; column++)
            sink->row[column] =
                vector_get(&batch->columns[column], selection_row(batch->selection, i));
        TRY(write_rounds_add(sink->rounds, sink->row, NULL, 0, err));
    }
    return STATUS_OK;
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
        if (sink->rounds != NULL) {
            TRY(pass_to_rounds(sink, &batches[i], err));
            continue;
        }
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

static enum status consider_load(struct table_sink *sink, uint64_t rows, struct error *err)
{
    const uint64_t bulk_rows = sink->scope.execution->bulk_rows;
    if (sink->bulk != NULL || rows < sink->next_decision)
        return STATUS_OK;
    sink->next_decision = rows < bulk_rows ? MIN(2 * rows, bulk_rows) : 2 * rows;
    return bulk_open(sink->writer, &sink->request, rows, &sink->bulk, err);
}

enum status table_sink_expect(struct table_sink *sink, uint64_t rows, struct error *err)
{
    sink->undecided = false;
    TRY(consider_load(sink, rows, err));
    return pass_held(sink, err);
}

/* Counts rows that are about to be added, and starts a load if they make enough. */
static enum status count_added(struct table_sink *sink, uint64_t rows, struct error *err)
{
    sink->added += rows;
    if (sink->bulk != NULL || sink->added < sink->next_decision)
        return STATUS_OK;
    TRY(consider_load(sink, sink->added, err));
    /* Two statements that wrote rows before their loads began would wait for each other. */
    if (sink->bulk == NULL && sink->added < sink->scope.execution->bulk_rows)
        return STATUS_OK;
    return table_sink_expect(sink, sink->added, err);
}

enum status table_sink_add_wide_row(struct table_sink *sink, const struct value *row,
                                    const struct dynamic_cell *cells, uint32_t count,
                                    struct error *err)
{
    if (UNLIKELY(sink->rounds != NULL))
        return write_rounds_add(sink->rounds, row, cells, count, err);
    take_row(sink, row);
    sink->writer->carried = cells;
    sink->writer->carried_count = count;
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

unsigned table_sink_feeders(const struct table_sink *sink)
{
    return sink->bulk != NULL && sink->held.rows == NULL ? bulk_feeders(sink->bulk) : 0;
}

enum status table_sink_feed(struct table_sink *sink, unsigned worker, const struct batch *batch,
                            struct error *err)
{
    const uint64_t ordinal =
        __atomic_fetch_add(&sink->passed, batch->selection.count, __ATOMIC_RELAXED);
    return bulk_feed(sink->bulk, worker, batch, ordinal, err);
}

enum status table_sink_vet(struct table_sink *sink, struct error *err)
{
    return sink->rounds != NULL ? write_rounds_vet(sink->rounds, err) : pass_held(sink, err);
}

enum status table_sink_finish(struct table_sink *sink, uint64_t *written, struct error *err)
{
    TRY(pass_held(sink, err));
    if (sink->bulk != NULL)
        TRY(bulk_finish(sink->bulk, &sink->failed, err));
    if (sink->rounds != NULL)
        TRY(write_rounds_finish(sink->rounds, &sink->passed, err));
    TRY(write_scope_settle(&sink->scope, err));
    write_scope_stop(&sink->scope);
    *written = sink->passed - sink->skipped;
    return STATUS_OK;
}

bool table_sink_failed_row(const struct table_sink *sink, uint64_t *ordinal)
{
    *ordinal = sink->rounds != NULL ? write_rounds_failed_row(sink->rounds) : sink->failed;
    return *ordinal != NO_ROW;
}
