/*
 * COPY FROM goes in rounds. Each parses several chunks in parallel, while one more task reads the
 * next round's text, and then hands all their batches to the table sink in order.
 */
#include <inttypes.h>
#include <stdio.h>

#include "exec/copy/chunk.h"
#include "exec/copy/input.h"
#include "exec/write/table_sink.h"
#include "index/column_set.h"
#include "sql/expr/evaluate.h"

#define CHUNKS_PER_THREAD 2
/* About what a chunk and its vectors take. */
#define CHUNK_MEMORY (16 * CHUNK_SIZE)
/* PostgreSQL shows this many bytes of a bad line or value. */
#define SHOWN_SIZE_MAX 100
/* Past this many breaks in the numbering, a row of an earlier round is reported without a line. */
#define LINE_STEPS_MAX ((size_t)1 << 18)

/* The row with this ordinal stands on this line, and those up to the next step each on the next. */
struct line_step {
    uint64_t ordinal;
    uint64_t line;
};

struct round_batch {
    const struct chunk_batch *source;
    uint64_t lines_before; /* Its chunk. */
};

struct copy {
    const struct execution *execution;
    const struct copy_request *request;
    const struct table *table;
    const uint32_t *columns;
    struct arena arena;
    struct copy_options options;
    struct input_format format;
    struct input input;
    struct table_sink *sink;
    size_t charged;

    struct eval_env env;
    struct evaluator *where;
    struct vector *by_position; /* For `where`. */
    struct evaluator **defaults;

    struct chunk *chunks;
    struct buffer *texts; /* The next round's. */
    unsigned capacity;
    unsigned chunk_count;
    unsigned text_count;
    bool reading_ahead; /* Not from a callback, which must run on the session's thread. */

    /* The round's batches, as the sink gets them and where they came from. */
    struct arena scratch;
    LIST(struct batch) batches;
    LIST(struct round_batch) origins;
    uint64_t rows_before;

    uint64_t rows;
    uint64_t lines;
    uint64_t skipped;
    LIST(struct line_step) steps;
    bool end_marker;
};

/* ---- Setting up ---- */

static enum status describe_columns(struct copy *copy, uint32_t count, struct error *err)
{
    const struct table *table = copy->table;
    struct input_column *columns;
    const char **names;
    TRY_NEW(columns, &copy->arena, count, err);
    TRY_NEW(names, &copy->arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        const struct column *column = &table->columns[copy->columns[i]];
        struct type type = column->type;
        names[i] = column->name;
        columns[i] =
            (struct input_column){column->name, type,
                                  .verbatim = type_is(type, TYPE_TEXT) ||
                                              (type_is(type, TYPE_VARCHAR) && !type.constrained),
                                  .date_key = column_is_date_key(table, copy->columns[i]),
                                  .has_default = column->default_value.expr != NULL};
    }
    copy->format =
        (struct input_format){{&copy->options}, columns, count, copy->execution->context};
    return copy_options_read(&copy->request->options, &(struct copy_columns){names, count, table},
                             &copy->arena, &copy->options, err);
}

static enum status prepare_where(struct copy *copy, struct error *err)
{
    const struct expr *where = copy->request->where;
    if (where == NULL)
        return STATUS_OK;
    struct column_set copied;
    TRY(column_set_init(&copied, copy->table, &copy->arena, err));
    column_set_add_list(&copied, copy->columns, copy->format.count);
    if (!column_set_covers(&copied, where))
        return error_at(err, where->position, SQLSTATE_UNSUPPORTED,
                        "the WHERE condition of COPY FROM can only use columns that are copied");
    TRY_NEW(copy->by_position, &copy->arena, copy->table->column_count, err);
    return evaluator_create(&copy->arena, where, &copy->env, &copy->where, err);
}

static enum status prepare(struct copy *copy, uint32_t count, struct error *err)
{
    const struct execution *execution = copy->execution;
    TRY(describe_columns(copy, count, err));
    TRY(prepare_where(copy, err));
    TRY_NEW(copy->defaults, &copy->arena, count, err);
    size_t affordable = budget_ceiling(execution->budget, BUDGET_QUERIES) / 2 / CHUNK_MEMORY + 1;
    unsigned capacity =
        (unsigned)MIN(pool_threads(execution->pool) * CHUNKS_PER_THREAD, affordable);
    TRY_NEW(copy->chunks, &copy->arena, capacity, err);
    TRY_NEW(copy->texts, &copy->arena, capacity, err);
    copy->capacity = capacity;
    copy->input = (struct input){NULL, &copy->format.dialect, execution->context->cancel};
    TRY(stream_open(&copy->arena, copy->request, copy->options.encoding, false, &copy->input.stream,
                    err));
    struct sink_request request = {copy->table, copy->options.upserts ? SINK_UPSERT : SINK_INSERT,
                                   copy->columns, count};
    return table_sink_open(execution, &request, &copy->sink, err);
}

/* ---- Errors and notices ---- */

struct shown {
    char text[SHOWN_SIZE_MAX + sizeof "..."];
};

static struct shown show(struct slice text)
{
    struct shown shown;
    size_t size = MIN(text.size, SHOWN_SIZE_MAX);
    while (size > 0 && size < text.size && (text.data[size] & 0xc0) == 0x80)
        size--;
    snprintf(shown.text, sizeof shown.text, "%.*s%s", (int)size, text.data,
             size < text.size ? "..." : "");
    return shown;
}

static enum status locate(const struct copy *copy, uint64_t lines_before, struct input_place place,
                          struct error *err)
{
    const char *table = copy->table->name;
    uint64_t line = lines_before + place.line;
    if (place.column >= 0)
        return error_context(err, "COPY %s, line %" PRIu64 ", column %s: \"%s\"", table, line,
                             copy->format.columns[place.column].name, show(place.text).text);
    if (place.text.data != NULL)
        return error_context(err, "COPY %s, line %" PRIu64 ": \"%s\"", table, line,
                             show(place.text).text);
    return error_context(err, "COPY %s, line %" PRIu64, table, line);
}

/* Adds to an error of the sink the line of the row that it refused. */
static enum status locate_refused_row(const struct copy *copy, struct error *err)
{
    uint64_t ordinal;
    if (!table_sink_failed_row(copy->sink, &ordinal))
        return STATUS_ERROR;
    uint64_t first = copy->rows_before;
    for (size_t i = 0; ordinal >= first && i < copy->batches.count; i++) {
        struct selection selection = copy->batches.items[i].selection;
        if (ordinal < first + selection.count) {
            const struct round_batch *origin = &copy->origins.items[i];
            struct input_place place =
                origin->source->places[selection_row(selection, (uint32_t)(ordinal - first))];
            if (error_is(err, SQLSTATE_UNIQUE_VIOLATION))
                place.text.data = NULL;
            return locate(copy, origin->lines_before, place, err);
        }
        first += selection.count;
    }
    for (size_t i = copy->steps.count; i-- > 0 && i + 1 < LINE_STEPS_MAX;)
        if (copy->steps.items[i].ordinal <= ordinal)
            return locate(copy, copy->steps.items[i].line + ordinal - copy->steps.items[i].ordinal,
                          (struct input_place){0, -1}, err);
    return STATUS_ERROR;
}

static enum status note_skipped(struct copy *copy, struct input_place place, struct error *err)
{
    if (copy->options.verbosity == VERBOSITY_VERBOSE && copy->request->notice != NULL) {
        char message[sizeof err->message];
        snprintf(message, sizeof message,
                 "skipping row due to data type incompatibility at line %" PRIu64
                 " for column \"%s\": \"%s\"",
                 copy->lines + place.line, copy->format.columns[place.column].name,
                 show(place.text).text);
        copy->request->notice(copy->execution, message);
    }
    int64_t limit = copy->options.reject_limit;
    if (++copy->skipped <= (uint64_t)limit || limit == 0)
        return STATUS_OK;
    error_format(err, 0, SQLSTATE_INVALID_TEXT,
                 "skipped more than REJECT_LIMIT (%" PRId64
                 ") rows due to data type incompatibility",
                 limit);
    return locate(copy, copy->lines, place, err);
}

static void report_skipped(const struct copy *copy)
{
    if (copy->skipped == 0 || copy->options.verbosity == VERBOSITY_SILENT ||
        copy->request->notice == NULL)
        return;
    char message[128];
    snprintf(message, sizeof message, "%" PRIu64 " %s skipped due to data type incompatibility",
             copy->skipped, copy->skipped == 1 ? "row was" : "rows were");
    copy->request->notice(copy->execution, message);
}

/* ---- One round ---- */

static enum status read_texts(struct copy *copy, struct error *err)
{
    for (copy->text_count = 0; copy->text_count < copy->capacity; copy->text_count++) {
        TRY(input_next(&copy->input, CHUNK_SIZE, &copy->texts[copy->text_count], err));
        if (copy->texts[copy->text_count].size == 0)
            break;
    }
    return STATUS_OK;
}

static enum status run_task(void *context, unsigned index, struct error *err)
{
    struct copy *copy = context;
    if (copy->reading_ahead && index == 0)
        return read_texts(copy, err);
    chunk_parse(&copy->chunks[index - copy->reading_ahead], &copy->format);
    return STATUS_OK;
}

static enum status fill_defaults(struct copy *copy, struct chunk *chunk, struct error *err)
{
    for (size_t i = 0; i < chunk->defaulted.count; i++) {
        struct defaulted_field field = chunk->defaulted.items[i];
        const struct column *column = &copy->table->columns[copy->columns[field.column]];
        struct vector_buffer *buffer = &chunk->batches.items[field.batch].buffers[field.column];
        struct value value;
        if (copy->defaults[field.column] == NULL)
            TRY(evaluator_create(&copy->arena, column->default_value.expr, &copy->env,
                                 &copy->defaults[field.column], err));
        TRY(evaluate_row(copy->defaults[field.column], NULL, &value, err));
        TRY(value_keep(&value, buffer->kind, &copy->scratch, err));
        vector_buffer_set(buffer, field.row, &value);
    }
    return STATUS_OK;
}

static enum status filter_batch(struct copy *copy, struct batch *batch, struct error *err)
{
    for (uint32_t i = 0; i < copy->format.count; i++)
        copy->by_position[copy->columns[i]] = batch->columns[i];
    struct selection *passed = &batch->selection;
    TRY(evaluate_filter(copy->where, &(struct batch){copy->by_position, *passed}, passed, err));
    if (passed->rows != NULL)
        TRY_ALLOC(passed->rows = arena_copy(&copy->scratch, passed->rows,
                                            passed->count * sizeof *passed->rows),
                  err);
    return STATUS_OK;
}

static enum status note_lines(struct copy *copy, const struct chunk_batch *source,
                              struct selection selection, struct error *err)
{
    for (uint32_t i = 0; i < selection.count && copy->steps.count < LINE_STEPS_MAX; i++) {
        struct line_step step = {copy->rows + i,
                                 copy->lines + source->places[selection_row(selection, i)].line};
        size_t count = copy->steps.count;
        if (count == 0 || step.line - copy->steps.items[count - 1].line !=
                              step.ordinal - copy->steps.items[count - 1].ordinal)
            TRY_PUSH(&copy->arena, &copy->steps, err, step);
    }
    return STATUS_OK;
}

static enum status take_chunk(struct copy *copy, struct chunk *chunk, struct error *err)
{
    for (size_t i = 0; i < chunk->skipped.count; i++)
        TRY(note_skipped(copy, chunk->skipped.items[i], err));
    TRY(fill_defaults(copy, chunk, err));
    for (size_t i = 0; i < chunk->batch_count; i++) {
        const struct chunk_batch *source = &chunk->batches.items[i];
        struct batch batch = {source->vectors, {NULL, source->count}};
        if (copy->where != NULL && source->count > 0)
            TRY(filter_batch(copy, &batch, err));
        if (batch.selection.count == 0)
            continue;
        TRY(note_lines(copy, source, batch.selection, err));
        TRY_PUSH(&copy->scratch, &copy->batches, err, batch);
        TRY_PUSH(&copy->scratch, &copy->origins, err, (struct round_batch){source, copy->lines});
        copy->rows += batch.selection.count;
    }
    return STATUS_OK;
}

static enum status fail_at_fault(const struct copy *copy, const struct chunk *chunk,
                                 struct error *err)
{
    *err = chunk->error;
    return locate(copy, copy->lines, chunk->fault, err);
}

static void forget_batches(struct copy *copy)
{
    arena_reset(&copy->scratch);
    memset(&copy->batches, 0, sizeof copy->batches);
    memset(&copy->origins, 0, sizeof copy->origins);
    copy->rows_before = copy->rows;
}

/* `position` is how far the stream had been read for these chunks; 0 if to its end. */
static enum status load_chunks(struct copy *copy, uint64_t position, struct error *err)
{
    const struct chunk *faulty = NULL;
    for (unsigned i = 0; i < copy->chunk_count && faulty == NULL && !copy->end_marker; i++) {
        struct chunk *chunk = &copy->chunks[i];
        TRY(take_chunk(copy, chunk, err));
        faulty = chunk->failed ? chunk : NULL;
        copy->lines += chunk->failed ? 0 : chunk->lines;
        copy->end_marker = chunk->end_marker;
    }
    uint64_t size = stream_size(copy->input.stream);
    bool last = position == 0 || faulty != NULL || copy->end_marker;
    enum status status = STATUS_OK;
    if (last || size > position)
        status = table_sink_expect(
            copy->sink, last ? copy->rows : (uint64_t)((uint128)copy->rows * size / position), err);
    if (status != STATUS_OK || table_sink_add_batches(copy->sink, copy->batches.items,
                                                      copy->batches.count, err) != STATUS_OK)
        return locate_refused_row(copy, err);
    if (faulty != NULL && table_sink_vet(copy->sink, err) != STATUS_OK)
        return locate_refused_row(copy, err);
    forget_batches(copy);
    return faulty != NULL ? fail_at_fault(copy, faulty, err) : STATUS_OK;
}

static void account(struct copy *copy)
{
    const struct execution *execution = copy->execution;
    size_t size = copy->arena.size + copy->input.rest.capacity;
    for (unsigned i = 0; i < copy->capacity; i++)
        size += chunk_memory(&copy->chunks[i]) + copy->texts[i].capacity;
    budget_adjust(execution->budget, BUDGET_QUERIES, &copy->charged, size);
    if (execution->report_progress != NULL)
        execution->report_progress(execution, "bytes", stream_position(copy->input.stream),
                                   stream_size(copy->input.stream));
}

static enum status run_round(struct copy *copy, bool has_header, struct error *err)
{
    for (unsigned i = 0; i < copy->text_count; i++) {
        struct buffer spare = copy->chunks[i].text;
        copy->chunks[i].text = copy->texts[i];
        copy->chunks[i].start = 0;
        copy->texts[i] = spare;
    }
    copy->chunk_count = copy->text_count;
    copy->text_count = 0;
    if (has_header) {
        chunk_read_header(&copy->chunks[0], &copy->format);
        if (copy->chunks[0].failed)
            return fail_at_fault(copy, &copy->chunks[0], err);
        copy->lines = copy->chunks[0].lines;
    }
    uint64_t position = copy->input.ended ? 0 : stream_position(copy->input.stream);
    copy->reading_ahead = copy->request->path != NULL && !copy->input.ended;
    TRY(pool_run(copy->execution->pool, copy->chunk_count + copy->reading_ahead, run_task, copy,
                 err));
    account(copy);
    TRY(load_chunks(copy, position, err));
    return copy->reading_ahead ? STATUS_OK : read_texts(copy, err);
}

static enum status run(struct copy *copy, uint32_t count, uint64_t *copied, struct error *err)
{
    TRY(prepare(copy, count, err));
    TRY(read_texts(copy, err));
    for (bool first = true; copy->text_count > 0 && !copy->end_marker; first = false)
        TRY(run_round(copy, first && copy->options.header != HEADER_NONE, err));
    /* A client goes on sending after the end marker, and expects to be heard out. */
    while (copy->text_count > 0 && copy->request->path == NULL)
        TRY(read_texts(copy, err));
    if (table_sink_finish(copy->sink, copied, err) != STATUS_OK)
        return locate_refused_row(copy, err);
    report_skipped(copy);
    return STATUS_OK;
}

enum status copy_from(const struct execution *execution, const struct copy_request *request,
                      const struct table *table, const uint32_t *columns, uint32_t count,
                      uint64_t *copied, struct error *err)
{
    struct copy copy = {execution, request, table, columns, .env = {execution->context}};
    enum status status = run(&copy, count, copied, err);
    table_sink_free(copy.sink);
    for (unsigned i = 0; i < copy.capacity; i++) {
        chunk_free(&copy.chunks[i]);
        buffer_free(&copy.texts[i]);
    }
    buffer_free(&copy.input.rest);
    arena_free(&copy.scratch);
    arena_free(&copy.arena);
    budget_adjust(execution->budget, BUDGET_QUERIES, &copy.charged, 0);
    return status;
}
