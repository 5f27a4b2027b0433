#include "exec/copy/chunk.h"

/* A date as short as "2026-01-31" has no time of day. */
#define PLAIN_DATE_SIZE 10

void chunk_free(struct chunk *chunk)
{
    buffer_free(&chunk->text);
    arena_free(&chunk->arena);
    arena_free(&chunk->scratch);
}

size_t chunk_memory(const struct chunk *chunk)
{
    return chunk->text.capacity + chunk->arena.size + chunk->scratch.size;
}

static enum status start_splitter(struct chunk *chunk, const struct input_format *format,
                                  struct splitter *splitter, struct error *err)
{
    arena_reset(&chunk->scratch);
    chunk->batch_count = 0;
    memset(&chunk->defaulted, 0, sizeof chunk->defaulted);
    memset(&chunk->skipped, 0, sizeof chunk->skipped);
    chunk->fault = (struct input_place){0, -1};
    if (chunk->fields == NULL)
        TRY_NEW(chunk->fields, &chunk->arena, format->count, err);
    *splitter = (struct splitter){&format->dialect,
                                  chunk->text.data + chunk->start,
                                  chunk->text.data + chunk->text.size,
                                  &chunk->scratch,
                                  chunk->fields,
                                  format->count};
    return STATUS_OK;
}

/* With `validates`, the chunk is known to hold a bad byte, or has not been looked at yet. */
static enum status split_record(struct chunk *chunk, struct splitter *splitter, bool validates,
                                struct error *err)
{
    enum status status = splitter_next(splitter, err);
    chunk->fault = (struct input_place){splitter->lines, -1, splitter->record};
    if (UNLIKELY(validates) && splitter->record.data != NULL &&
        text_validate(splitter->record, err) != STATUS_OK) {
        chunk->fault.text.data = NULL;
        return STATUS_ERROR;
    }
    return status;
}

static enum status match_header(const struct input_format *format, const struct splitter *splitter,
                                struct error *err)
{
    const struct copy_options *options = format->dialect.options;
    if (splitter->count != format->count)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                         "wrong number of fields in header line: got %u, expected %u",
                         splitter->count, format->count);
    for (uint32_t i = 0; i < format->count; i++) {
        const struct field *field = &splitter->fields[i];
        const char *name = format->columns[i].name;
        bool null = slice_equal(field->raw, options->null);
        if (null || !slice_equal(field->text, slice_of(name)))
            return error_set(
                err, SQLSTATE_BAD_COPY_FORMAT,
                "column name mismatch in header line field %u: got %s\"%.*s\"%s, expected \"%s\"",
                i + 1, null ? "null value (" : "", SLICE_ARGS(field->text), null ? ")" : "", name);
    }
    return STATUS_OK;
}

static enum status read_header(struct chunk *chunk, const struct input_format *format,
                               struct error *err)
{
    struct splitter splitter;
    TRY(start_splitter(chunk, format, &splitter, err));
    TRY(split_record(chunk, &splitter, true, err));
    if (splitter.end_marker)
        return STATUS_OK;
    chunk->lines = splitter.lines;
    chunk->start = (size_t)(splitter.next - chunk->text.data);
    return format->dialect.options->header == HEADER_MATCH ? match_header(format, &splitter, err)
                                                           : STATUS_OK;
}

void chunk_read_header(struct chunk *chunk, const struct input_format *format)
{
    chunk->failed = read_header(chunk, format, &chunk->error) != STATUS_OK;
}

/* A record has a byte for each column at least, so a wide table's batches can be short. */
static uint32_t batch_capacity(const struct input_format *format)
{
    return (uint32_t)MIN(CHUNK_SIZE / 4 / (format->count + 1) + 1, VECTOR_SIZE);
}

static enum status start_batch(struct chunk *chunk, const struct input_format *format,
                               struct error *err)
{
    struct arena *arena = &chunk->arena;
    uint32_t capacity = batch_capacity(format);
    if (chunk->batch_count == chunk->batches.count) {
        struct chunk_batch batch = {0};
        TRY_NEW(batch.buffers, arena, format->count, err);
        TRY_NEW(batch.vectors, arena, format->count, err);
        TRY_ALLOC(batch.places = arena_alloc(arena, capacity * sizeof *batch.places), err);
        for (uint32_t i = 0; i < format->count; i++) {
            struct vector_buffer *buffer = &batch.buffers[i];
            buffer->kind = type_kind(format->columns[i].type);
            TRY_ALLOC(buffer->data =
                          arena_alloc(arena, capacity * vector_element_size(buffer->kind)),
                      err);
            TRY_ALLOC(buffer->nulls = arena_alloc(arena, capacity), err);
        }
        TRY_PUSH(arena, &chunk->batches, err, batch);
    }
    chunk->batches.items[chunk->batch_count++].count = 0;
    return STATUS_OK;
}

static enum status refuse_time_of_day(const struct input_format *format,
                                      const struct input_column *column, struct slice text,
                                      struct arena *arena, struct error *err)
{
    struct value time;
    if (type_parse(TYPE(TIMESTAMP), text, format->context, arena, &time, err) != STATUS_OK)
        return STATUS_OK;
    return date_key_of_timestamp(column->name, &time, err);
}

static enum status convert_field(struct chunk *chunk, const struct input_format *format,
                                 uint32_t index, struct value *value, struct error *err)
{
    const struct copy_options *options = format->dialect.options;
    const struct input_column *column = &format->columns[index];
    const struct field *field = &chunk->fields[index];
    *value = VALUE_NULL;
    if (slice_equal(field->raw, options->null)
            ? !options->force_not_null[index]
            : UNLIKELY(options->force_null[index]) && slice_equal(field->text, options->null))
        return STATUS_OK;
    if (UNLIKELY(options->default_marker.data != NULL) &&
        slice_equal(field->raw, options->default_marker)) {
        if (!column->has_default) {
            error_format(err, 0, SQLSTATE_BAD_COPY_FORMAT,
                         "unexpected default marker in COPY data");
            return error_detail(err, "Column \"%s\" has no default value.", column->name);
        }
        uint32_t batch = (uint32_t)chunk->batch_count - 1;
        TRY_PUSH(&chunk->scratch, &chunk->defaulted, err,
                 (struct defaulted_field){batch, chunk->batches.items[batch].count, index});
        return STATUS_OK;
    }
    if (column->verbatim)
        *value = value_bytes(field->text);
    else
        TRY(type_parse(column->type, field->text, format->context, &chunk->scratch, value, err));
    if (UNLIKELY(field->text.size > LIMIT_VALUE_SIZE) && type_kind(column->type) == KIND_BYTES &&
        value->bytes.size > LIMIT_VALUE_SIZE)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a value may have at most %zu MiB",
                         LIMIT_VALUE_SIZE >> 20);
    return UNLIKELY(column->date_key) && field->text.size > PLAIN_DATE_SIZE
               ? refuse_time_of_day(format, column, field->text, &chunk->scratch, err)
               : STATUS_OK;
}

/* Whether ON_ERROR ignore covers the error: it is about a value, not about the input's form. */
static bool is_bad_value(const struct error *err)
{
    return strncmp(err->sqlstate, SQLSTATE_DATA_EXCEPTION, 2) == 0 &&
           !error_is(err, SQLSTATE_BAD_COPY_FORMAT);
}

static enum status convert_record(struct chunk *chunk, const struct input_format *format,
                                  const struct splitter *splitter, struct error *err)
{
    struct chunk_batch *batch = &chunk->batches.items[chunk->batch_count - 1];
    size_t defaulted = chunk->defaulted.count;
    if (splitter->count > format->count && splitter->record.size > 0)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "extra data after last expected column");
    for (uint32_t i = 0; i < format->count; i++) {
        struct value value;
        if (UNLIKELY(i == splitter->count))
            return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "missing data for column \"%s\"",
                             format->columns[i].name);
        if (UNLIKELY(convert_field(chunk, format, i, &value, err) != STATUS_OK)) {
            chunk->fault = (struct input_place){splitter->lines, (int32_t)i, chunk->fields[i].text};
            if (!format->dialect.options->skips_bad_values || !is_bad_value(err))
                return STATUS_ERROR;
            chunk->defaulted.count = defaulted;
            TRY_PUSH(&chunk->scratch, &chunk->skipped, err, chunk->fault);
            return STATUS_OK;
        }
        vector_buffer_set(&batch->buffers[i], batch->count, &value);
    }
    batch->places[batch->count++] = chunk->fault;
    return STATUS_OK;
}

static enum status parse_records(struct chunk *chunk, const struct input_format *format,
                                 struct error *err)
{
    struct splitter splitter;
    TRY(start_splitter(chunk, format, &splitter, err));
    bool validates =
        text_validate(slice_skip(buffer_slice(&chunk->text), chunk->start), err) != STATUS_OK;
    uint32_t capacity = batch_capacity(format);
    while (splitter.next < splitter.end) {
        TRY(split_record(chunk, &splitter, validates, err));
        if (splitter.end_marker)
            break;
        if (chunk->batch_count == 0 ||
            chunk->batches.items[chunk->batch_count - 1].count == capacity)
            TRY(start_batch(chunk, format, err));
        TRY(convert_record(chunk, format, &splitter, err));
    }
    chunk->lines = splitter.lines;
    chunk->end_marker = splitter.end_marker;
    return STATUS_OK;
}

void chunk_parse(struct chunk *chunk, const struct input_format *format)
{
    chunk->failed = parse_records(chunk, format, &chunk->error) != STATUS_OK;
    for (size_t i = 0; i < chunk->batch_count; i++) {
        struct chunk_batch *batch = &chunk->batches.items[i];
        for (uint32_t column = 0; column < format->count; column++) {
            const struct vector_buffer *buffer = &batch->buffers[column];
            batch->vectors[column] =
                vector_of_buffer(buffer, memchr(buffer->nulls, 1, batch->count) != NULL);
        }
    }
}
