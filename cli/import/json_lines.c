/* One JSON object a line. YAJL hands over each number's text, so no digit is lost. */
#include <stdlib.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_parse.h>

#include "cli/import/record.h"
#include "cli/sql_text.h"

struct json_reader {
    yajl_handle parser; /* Made anew after each fault. */
    struct record *record;
    json_field_fn *find;
    void *context;
    struct slice line;
    size_t depth;
    size_t objects;
    size_t field;
    size_t nested_start;
    bool out_of_memory;
};

static int fail(struct json_reader *reader, const char *fault)
{
    reader->record->fault = fault;
    return 0;
}

static int take_value(struct json_reader *reader, struct slice text, enum field_kind kind)
{
    if (reader->depth == 0)
        return fail(reader, "the line is not a JSON object");
    if (reader->depth > 1)
        return 1;
    /* A string with escapes lies in the parser's own buffer, which the next one reuses. */
    uintptr_t offset = (uintptr_t)text.data - (uintptr_t)reader->line.data;
    if (offset > reader->line.size &&
        (text.data = arena_copy(&reader->record->arena, text.data, text.size)) == NULL) {
        reader->out_of_memory = true;
        return 0;
    }
    reader->record->fields[reader->field++] = (struct field){text, kind};
    return 1;
}

static int on_null(void *reader)
{
    return take_value(reader, SLICE(""), FIELD_NULL);
}

static int on_boolean(void *reader, int value)
{
    return take_value(reader, slice_of(value ? "true" : "false"), FIELD_JSON_LITERAL);
}

static int on_number(void *reader, const char *text, size_t size)
{
    return take_value(reader, slice_make(text, size), FIELD_JSON_LITERAL);
}

static int on_string(void *reader, const unsigned char *text, size_t size)
{
    return take_value(reader, slice_make(text, size), FIELD_JSON_STRING);
}

static int on_key(void *context, const unsigned char *text, size_t size)
{
    struct json_reader *reader = context;
    struct record *record = reader->record;
    if (reader->depth > 1)
        return 1;
    reader->field = reader->find(reader->context, slice_make(text, size), reader->field);
    if (reader->field == SIZE_MAX)
        return fail(reader, "there are more keys than a table can have columns");
    while (record->count <= reader->field)
        record->fields[record->count++] = (struct field){SLICE(""), FIELD_NULL};
    return record->fields[reader->field].kind == FIELD_NULL ? 1
                                                            : fail(reader, "a key appears twice");
}

static int on_open(struct json_reader *reader)
{
    if (reader->depth++ == 1)
        reader->nested_start = yajl_get_bytes_consumed(reader->parser) - 1;
    return 1;
}

static int on_open_object(void *context)
{
    struct json_reader *reader = context;
    if (reader->depth == 0 && reader->objects++ > 0)
        return fail(reader, "the line has more than one JSON object");
    return on_open(reader);
}

static int on_open_array(void *context)
{
    struct json_reader *reader = context;
    return reader->depth > 0 ? on_open(reader)
                             : fail(reader, "the line is a JSON array, not an object");
}

static int on_close(void *context)
{
    struct json_reader *reader = context;
    if (--reader->depth != 1)
        return 1;
    size_t size = yajl_get_bytes_consumed(reader->parser) - reader->nested_start;
    return take_value(reader, slice_make(reader->line.data + reader->nested_start, size),
                      FIELD_JSON_NESTED);
}

static enum status prepare(struct record *record, struct error *err)
{
    static const yajl_callbacks callbacks = {.yajl_null = on_null,
                                             .yajl_boolean = on_boolean,
                                             .yajl_number = on_number,
                                             .yajl_string = on_string,
                                             .yajl_start_map = on_open_object,
                                             .yajl_map_key = on_key,
                                             .yajl_end_map = on_close,
                                             .yajl_start_array = on_open_array,
                                             .yajl_end_array = on_close};
    if (record->json == NULL)
        TRY_ALLOC(record->json = calloc(1, sizeof *record->json), err);
    if (record->json->parser == NULL) {
        TRY_ALLOC(record->json->parser = yajl_alloc(&callbacks, NULL, record->json), err);
        yajl_config(record->json->parser, yajl_allow_multiple_values, 1);
        yajl_config(record->json->parser, yajl_dont_validate_strings, 1);
    }
    return STATUS_OK;
}

enum status json_read(struct slice *text, size_t field_count, json_field_fn *find, void *context,
                      struct record *record, struct error *err)
{
    const char *end = memchr(text->data, '\n', text->size);
    record->raw = slice_make(text->data, end != NULL ? (size_t)(end - text->data) + 1 : text->size);
    *text = slice_skip(*text, record->raw.size);
    struct slice line = text_trim(record->raw);
    record->fault = NULL;
    record->is_blank = line.size == 0;
    for (record->count = 0; record->count < field_count; record->count++)
        record->fields[record->count] = (struct field){SLICE(""), FIELD_NULL};
    if (record->is_blank)
        return STATUS_OK;
    arena_reset(&record->arena);
    TRY(prepare(record, err));
    struct json_reader *reader = record->json;
    *reader = (struct json_reader){reader->parser, record, find, context, line};
    if (yajl_parse(reader->parser, (const unsigned char *)line.data, line.size) == yajl_status_ok &&
        reader->depth == 0 && reader->objects == 1 && line.data[line.size - 1] == '}' &&
        yajl_complete_parse(reader->parser) == yajl_status_ok)
        return STATUS_OK;
    yajl_free(reader->parser);
    reader->parser = NULL;
    if (record->fault == NULL)
        record->fault = "the line is not one whole JSON object";
    return reader->out_of_memory ? error_out_of_memory(err) : STATUS_OK;
}

void json_reader_free(struct json_reader *reader)
{
    if (reader != NULL && reader->parser != NULL)
        yajl_free(reader->parser);
    free(reader);
}

static void append_generated(void *out, const char *text, size_t size)
{
    buffer_append(out, slice_make(text, size));
}

void json_append_string(struct buffer *out, struct slice text)
{
    yajl_gen generator = yajl_gen_alloc(NULL);
    out->failed |= generator == NULL;
    if (generator == NULL)
        return;
    yajl_gen_config(generator, yajl_gen_print_callback, append_generated, out);
    yajl_gen_string(generator, (const unsigned char *)text.data, text.size);
    yajl_gen_free(generator);
}
