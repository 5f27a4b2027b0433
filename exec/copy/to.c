#include "exec/copy/options.h"
#include "exec/copy/stream.h"
#include "exec/query/runner.h"
#include "sql/types/json.h"

#define FLUSH_SIZE ((size_t)256 << 10)

struct output {
    const struct execution *execution;
    const struct type *types;
    const char *const *names;
    uint32_t count;
    struct arena arena;
    struct copy_options options;
    struct stream *stream;
    bool special[UINT8_MAX + 1]; /* The bytes that need quotes or a backslash. */
    struct slice *keys;          /* For JSON: what comes before each column's value. */

    struct buffer text;
    struct buffer field;
    uint64_t rows;
};

static bool has_special(const struct output *output, struct slice text)
{
    bool any = false;
    for (size_t i = 0; i < text.size; i++)
        any |= output->special[(uint8_t)text.data[i]];
    return any;
}

static void append_quoted(struct output *output, struct slice text)
{
    const struct copy_options *options = &output->options;
    char *start = buffer_reserve(&output->text, 2 * text.size + 2);
    char *out = start;
    if (out == NULL)
        return;
    *out++ = options->quote;
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == options->quote || text.data[i] == options->escape)
            *out++ = options->escape;
        *out++ = text.data[i];
    }
    *out++ = options->quote;
    output->text.size += (size_t)(out - start);
}

static void append_escaped(struct output *output, struct slice text)
{
    char *start = buffer_reserve(&output->text, 2 * text.size);
    char *out = start;
    if (out == NULL)
        return;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (output->special[(uint8_t)byte])
            *out++ = '\\';
        *out++ = byte >= '\b' && byte <= '\r' ? "btnvfr"[byte - '\b'] : byte;
    }
    output->text.size += (size_t)(out - start);
}

/* The text from `start` on is a field as it stands. Protects it where it would be misread. */
static void protect_field(struct output *output, size_t start, bool force_quote)
{
    const struct copy_options *options = &output->options;
    struct slice text = slice_skip(buffer_slice(&output->text), start);
    bool csv = options->format == COPY_CSV;
    if (!has_special(output, text) &&
        !(csv && (force_quote || slice_equal(text, options->null) ||
                  (output->count == 1 && slice_equal(text, SLICE("\\."))))))
        return;
    buffer_clear(&output->field);
    buffer_append(&output->field, text);
    output->text.failed |= output->field.failed;
    output->text.size = start;
    if (csv)
        append_quoted(output, buffer_slice(&output->field));
    else
        append_escaped(output, buffer_slice(&output->field));
}

static void append_header(struct output *output)
{
    for (uint32_t i = 0; i < output->count; i++) {
        if (i > 0)
            buffer_append_byte(&output->text, output->options.delimiter);
        size_t start = output->text.size;
        buffer_append_text(&output->text, output->names[i]);
        protect_field(output, start, false);
    }
    buffer_append_byte(&output->text, '\n');
}

static void append_delimited_row(struct output *output, const struct vector *columns, size_t row)
{
    for (uint32_t i = 0; i < output->count; i++) {
        struct value value = vector_get(&columns[i], row);
        if (i > 0)
            buffer_append_byte(&output->text, output->options.delimiter);
        if (value.null) {
            buffer_append(&output->text, output->options.null);
            continue;
        }
        size_t start = output->text.size;
        type_format(&output->text, output->types[i], &value, output->execution->context);
        protect_field(output, start, output->options.force_quote[i]);
    }
}

static void append_json_row(struct output *output, const struct vector *columns, size_t row)
{
    struct buffer *text = &output->text;
    buffer_append_byte(text, '{');
    for (uint32_t i = 0; i < output->count; i++) {
        struct value value = vector_get(&columns[i], row);
        buffer_append(text, output->keys[i]);
        size_t start = text->size;
        json_append_value(text, output->types[i], &value, output->execution->context);
        /* A json value keeps the line breaks that it was written with, all outside strings. */
        for (size_t at = start; output->types[i].id == TYPE_JSON && at < text->size; at++)
            if (text->data[at] == '\n' || text->data[at] == '\r')
                text->data[at] = ' ';
    }
    buffer_append_byte(text, '}');
}

static enum status flush(struct output *output, struct error *err)
{
    const struct execution *execution = output->execution;
    TRY(buffer_check(&output->text, err));
    TRY(stream_write(output->stream, buffer_slice(&output->text), err));
    buffer_clear(&output->text);
    if (execution->report_progress != NULL)
        execution->report_progress(execution, "rows", output->rows, 0);
    return cancel_check(execution->context->cancel, err);
}

static enum status write_batch(struct output *output, const struct batch *batch, struct error *err)
{
    for (uint32_t i = 0; i < batch->selection.count; i++) {
        uint32_t row = selection_row(batch->selection, i);
        if (output->options.format == COPY_JSON)
            append_json_row(output, batch->columns, row);
        else
            append_delimited_row(output, batch->columns, row);
        buffer_append_byte(&output->text, '\n');
        output->rows++;
        if (output->text.size >= FLUSH_SIZE)
            TRY(flush(output, err));
    }
    return STATUS_OK;
}

static enum status make_keys(struct output *output, struct error *err)
{
    TRY_NEW(output->keys, &output->arena, output->count, err);
    for (uint32_t i = 0; i < output->count; i++) {
        struct buffer *key = &output->field;
        buffer_clear(key);
        buffer_append_text(key, i > 0 ? "," : "");
        json_append_string(key, slice_of(output->names[i]));
        buffer_append_byte(key, ':');
        TRY(buffer_check(key, err));
        output->keys[i].size = key->size;
        TRY_ALLOC(output->keys[i].data = arena_copy(&output->arena, key->data, key->size), err);
    }
    return STATUS_OK;
}

static enum status start(struct output *output, const struct copy_request *request,
                         struct error *err)
{
    const struct copy_options *options = &output->options;
    TRY(copy_options_read(&request->options, &(struct copy_columns){output->names, output->count},
                          &output->arena, &output->options, err));
    bool csv = options->format == COPY_CSV;
    for (const char *byte = csv ? "\r\n" : "\\\b\f\n\r\t\v"; *byte != '\0'; byte++)
        output->special[(uint8_t)*byte] = true;
    output->special[(uint8_t)options->delimiter] = true;
    output->special[(uint8_t)options->quote] |= csv;
    if (options->format == COPY_JSON)
        TRY(make_keys(output, err));
    if (options->header != HEADER_NONE)
        append_header(output);
    return stream_open(&output->arena, request, options->encoding, true, &output->stream, err);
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
    TRY(flush(output, err));
    return stream_finish(output->stream, err);
}

static enum status copy_out(struct output *output, const struct copy_request *request,
                            batch_source *next, void *source, uint64_t *copied, struct error *err)
{
    enum status status = write_all(output, request, next, source, err);
    *copied = output->rows;
    arena_free(&output->arena);
    buffer_free(&output->text);
    buffer_free(&output->field);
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
    struct output output = {execution, plan->root->types, names, count};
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
    struct output output = {execution, types, names, count};
    struct row_store_reader *reader;
    TRY(row_store_reader_open(rows, &reader, err));
    enum status status = copy_out(&output, request, next_of_store, reader, copied, err);
    row_store_reader_free(reader);
    return status;
}
