/* Each batch is cut into shares, which are printed in parallel and written in order. */
#include "exec/copy/printer.h"
#include "exec/copy/stream.h"
#include "exec/query/runner.h"

#define SHARES_MAX 8
/* Fewer values than this are not worth another thread. */
#define SHARE_VALUES_MIN 2048
/* A thread stops at this much text, so that large values take bounded memory. */
#define SHARE_SIZE_MAX ((size_t)1 << 20)

struct share {
    _Alignas(CACHE_LINE_SIZE) struct buffer text;
    uint32_t next; /* In the batch's selection. */
    uint32_t end;
};

struct output {
    const struct execution *execution;
    struct printer printer;
    struct arena arena;
    struct copy_options options;
    struct stream *stream;
    struct batch batch;
    struct share shares[SHARES_MAX];
    uint64_t rows;
};

static enum status print_share(void *context, unsigned index, struct error *err)
{
    struct output *output = context;
    struct share *share = &output->shares[index];
    const struct batch *batch = &output->batch;
    for (; share->next < share->end && share->text.size < SHARE_SIZE_MAX; share->next++)
        printer_append_row(&output->printer, batch->columns,
                           selection_row(batch->selection, share->next), &share->text);
    return buffer_check(&share->text, err);
}

static enum status write_share(struct output *output, unsigned index, struct error *err)
{
    struct share *share = &output->shares[index];
    do {
        TRY(cancel_check(output->execution->context->cancel, err));
        TRY(print_share(output, index, err));
        TRY(stream_write(output->stream, buffer_slice(&share->text), err));
        buffer_clear(&share->text);
    } while (share->next < share->end);
    return STATUS_OK;
}

static enum status write_batch(struct output *output, const struct batch *batch, struct error *err)
{
    const struct execution *execution = output->execution;
    uint32_t rows = batch->selection.count;
    unsigned count = MIN(pool_threads(execution->pool), SHARES_MAX);
    count = MIN(count, rows * output->printer.count / SHARE_VALUES_MIN + 1);
    output->batch = *batch;
    for (unsigned i = 0; i < count; i++) {
        output->shares[i].next = rows * i / count;
        output->shares[i].end = rows * (i + 1) / count;
    }
    if (count > 1)
        TRY(pool_run(execution->pool, count, print_share, output, err));
    for (unsigned i = 0; i < count; i++)
        TRY(write_share(output, i, err));
    output->rows += rows;
    if (execution->report_progress != NULL)
        execution->report_progress(execution, "rows", output->rows, 0);
    return STATUS_OK;
}

static enum status start(struct output *output, const struct copy_request *request,
                         struct error *err)
{
    struct printer *printer = &output->printer;
    TRY(copy_options_read(&request->options, &(struct copy_columns){printer->names, printer->count},
                          &output->arena, &output->options, err));
    printer->options = &output->options;
    printer->context = output->execution->context;
    TRY(printer_prepare(printer, &output->arena, err));
    if (output->options.header != HEADER_NONE)
        printer_append_header(printer, &output->shares[0].text);
    return stream_open(&output->arena, request, output->options.encoding, true, &output->stream,
                       err);
}

/* Gives the source's next batch; no rows at the end. */
typedef enum status batch_source(void *source, struct batch *batch, struct error *err);

static enum status write_all(struct output *output, const struct copy_request *request,
                             batch_source *next, void *source, struct error *err)
{
    TRY(start(output, request, err));
    struct batch batch;
    do {
        TRY(next(source, &batch, err));
        TRY(write_batch(output, &batch, err));
    } while (batch.selection.count > 0);
    return stream_finish(output->stream, err);
}

static enum status copy_out(struct output *output, const struct copy_request *request,
                            batch_source *next, void *source, uint64_t *copied, struct error *err)
{
    enum status status = write_all(output, request, next, source, err);
    *copied = output->rows;
    arena_free(&output->arena);
    for (unsigned i = 0; i < SHARES_MAX; i++)
        buffer_free(&output->shares[i].text);
    return status;
}

static enum status next_of_runner(void *runner, struct batch *batch, struct error *err)
{
    return runner_next_batch(runner, batch, err);
}

enum status copy_to(const struct execution *execution, const struct copy_request *request,
                    const struct plan *plan, const char *const *names, uint32_t count,
                    uint64_t *copied, struct error *err)
{
    struct output output = {execution, {.types = plan->root->types, names, count}};
    struct runner *runner;
    TRY(runner_create(plan, execution, &runner, err));
    enum status status = runner_start(runner, err);
    if (status == STATUS_OK)
        status = copy_out(&output, request, next_of_runner, runner, copied, err);
    runner_stop(runner);
    runner_free(runner);
    return status;
}

static enum status next_of_store(void *reader, struct batch *batch, struct error *err)
{
    return row_store_next_batch(reader, batch, err);
}

enum status copy_rows_to(const struct execution *execution, const struct copy_request *request,
                         struct row_store *rows, const struct type *types, const char *const *names,
                         uint32_t count, uint64_t *copied, struct error *err)
{
    struct output output = {execution, {.types = types, names, count}};
    struct row_store_reader *reader;
    TRY(row_store_reader_open(rows, &reader, err));
    enum status status = copy_out(&output, request, next_of_store, reader, copied, err);
    row_store_reader_free(reader);
    return status;
}
