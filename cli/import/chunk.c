/* The work on one chunk, which any thread may do: profiling its values, or spelling them for COPY.
 */
#include <unicode/utf8.h>

#include "base/limit.h"
#include "cli/import/pass.h"
#include "cli/sql_text.h"

struct work {
    struct pass *pass;
    struct chunk *chunk;
    bool out_of_memory;
    struct buffer json;
};

const char *text_fault(struct slice text)
{
    const int32_t size = (int32_t)text.size;
    for (int32_t at = 0; at < size;) {
        UChar32 code;
        U8_NEXT((const uint8_t *)text.data, at, size, code);
        if (code < 0)
            return "the bytes are not valid UTF-8";
    }
    return memchr(text.data, '\0', text.size) != NULL
               ? "there is a zero byte, which text cannot hold; the file may not be UTF-8"
               : NULL;
}

enum status import_fault(const struct import_file *file, size_t line, const char *fault,
                         struct error *err)
{
    bool is_encoding = strstr(fault, "UTF-8") != NULL;
    error_set(err, is_encoding ? SQLSTATE_INVALID_BYTE_SEQUENCE : SQLSTATE_BAD_COPY_FORMAT, "%s",
              fault);
    blame_line(file, line, err);
    if (is_encoding)
        return error_hint(
            err, "If the file has another encoding, name it, as in --encoding=windows-1252.");
    return error_hint(err, REJECTS_HINT);
}

static size_t find_key(void *context, struct slice name, size_t guess)
{
    struct work *work = context;
    struct import_file *file = work->pass->file;
    size_t count = file->columns.count;
    for (size_t step = 0; step < count; step++) {
        size_t index = guess + step < count ? guess + step : guess + step - count;
        if (slice_equal(file->columns.items[index].name, name))
            return index;
    }
    if (!work->pass->may_add_columns || count == LIMIT_COLUMNS) {
        work->chunk->met_new_key = work->pass->is_survey && count < LIMIT_COLUMNS;
        return SIZE_MAX;
    }
    work->out_of_memory =
        import_add_column(work->pass->import, file, name, &work->chunk->error) != STATUS_OK;
    return work->out_of_memory ? SIZE_MAX : count;
}

static const char *check_field_count(struct chunk *chunk, const struct import_file *file)
{
    struct record *record = &chunk->record;
    size_t expected = file->columns.count;
    size_t count = record->count;
    while (count > expected && text_trim(record->fields[count - 1].text).size == 0)
        count--;
    if (count <= expected && count >= file->required_fields) {
        for (; count < expected; count++)
            record->fields[count] = (struct field){SLICE(""), FIELD_NULL};
        record->count = expected;
        return NULL;
    }
    const char *fault =
        arena_printf(&chunk->arena, "the row has %zu field%s, but the %s has %zu: %.*s", count,
                     count == 1 ? "" : "s", file->header.size > 0 ? "header" : "first row",
                     count > expected ? expected : file->required_fields,
                     (int)MIN(text_trim(record->raw).size, 200), text_trim(record->raw).data);
    return fault != NULL ? fault : "the row has the wrong number of fields";
}

static void apply_null_texts(const struct import_options *options, struct record *record)
{
    for (size_t n = 0; n < options->null_texts.count; n++) {
        struct slice null_text = slice_of(options->null_texts.items[n]);
        for (size_t i = 0; i < record->count; i++) {
            if (slice_equal(text_trim(record->fields[i].text), null_text))
                record->fields[i] = (struct field){SLICE(""), FIELD_NULL};
        }
    }
}

static enum status read_record(struct work *work, struct slice *text, bool suspect,
                               struct error *err)
{
    const struct import_file *file = work->pass->file;
    struct record *record = &work->chunk->record;
    if (file->format == FILE_CSV)
        TRY(csv_read(file->dialect, text, record, err));
    else
        TRY(json_read(text, file->columns.count, find_key, work, record, err));
    if (work->out_of_memory)
        return error_out_of_memory(err);
    if (suspect && text_fault(record->raw) != NULL)
        record->fault = text_fault(record->raw);
    if (record->fault == NULL && !record->is_blank && file->format == FILE_CSV)
        record->fault = check_field_count(work->chunk, file);
    apply_null_texts(work->pass->import->options, record);
    return STATUS_OK;
}

/* Plain text in a column of numbers or dates ends the import, unless its rows can be rejected. */
static enum status profile_record(const struct import *import, struct chunk *chunk, size_t line,
                                  struct error *err)
{
    const struct record *record = &chunk->record;
    while (chunk->profiles.count < record->count)
        TRY_PUSH(&chunk->arena, &chunk->profiles, err, (struct profile){0});
    for (size_t i = 0; i < record->count; i++)
        profile_add(&chunk->profiles.items[i], record->fields[i], line, import->rejects == NULL);
    struct slice label = record->count > 0 ? text_trim(record->fields[0].text) : SLICE("");
    bool is_total = text_is_word(label, "total") || text_is_word(label, "totals") ||
                    text_is_word(label, "grand total");
    chunk->total_line = is_total ? line : 0;
    return STATUS_OK;
}

static void append_escaped(struct buffer *out, struct slice text)
{
    char *end = buffer_reserve(out, 2 * text.size);
    if (end == NULL)
        return;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (UNLIKELY(byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r')) {
            *end++ = '\\';
            byte = byte == '\t' ? 't' : byte == '\n' ? 'n' : byte == '\r' ? 'r' : byte;
        }
        *end++ = byte;
    }
    out->size = (size_t)(end - out->data);
}

/* Returns what is wrong with a date that COPY would misread, or NULL. */
static const char *append_date(struct buffer *out, const struct source_column *column,
                               enum value_style style, struct slice text)
{
    struct date date;
    if (date_is_plain(text, style != STYLE_DATE) || !date_read(text, &date)) {
        append_escaped(out, text);
        return NULL;
    }
    if (style == STYLE_DATE && date.hour + date.minute + date.second > 0)
        return "has a time of day, which a DATE would lose";
    date.has_time &= style != STYLE_DATE;
    return date_spell(&date, column->date_order, out)
               ? NULL
               : "is not a date in the column's order of day and month";
}

/* What is not understood here goes to COPY as it is, to be accepted or refused there. */
static const char *append_value(struct work *work, const struct source_column *column,
                                struct field field)
{
    struct buffer *out = &work->chunk->copy_text;
    enum value_style style = work->pass->import->targets.items[column->target].style;
    struct slice text = style == STYLE_TEXT ? field.text : text_trim(field.text);
    struct number number;
    if (style == STYLE_JSON && field.kind == FIELD_JSON_STRING) {
        buffer_clear(&work->json);
        json_append_string(&work->json, field.text);
        out->failed |= work->json.failed;
        append_escaped(out, buffer_slice(&work->json));
    } else if (text.size == 0 && (field.kind == FIELD_NULL || style != STYLE_TEXT ||
                                  work->pass->file->quotes_everything)) {
        buffer_append_text(out, "\\N");
    } else if (style == STYLE_DATE || style == STYLE_TIMESTAMP) {
        return append_date(out, column, style, text);
    } else if (style != STYLE_NUMBER || number_is_plain(text, column->decimal_mark) ||
               !number_read(text, column->decimal_mark, &number, out)) {
        append_escaped(out, text);
    }
    return NULL;
}

static void convert_record(struct work *work)
{
    const struct import_file *file = work->pass->file;
    struct record *record = &work->chunk->record;
    struct buffer *out = &work->chunk->copy_text;
    size_t start = out->size;
    for (size_t i = 0; i < record->count; i++) {
        const struct source_column *column = &file->columns.items[i];
        if (column->target == NO_TARGET)
            continue;
        const char *fault = append_value(work, column, record->fields[i]);
        if (fault != NULL) {
            record->fault =
                arena_printf(&work->chunk->arena, "the value \"%.*s\" of column %s %s",
                             SLICE_ARGS(record->fields[i].text),
                             work->pass->import->targets.items[column->target].name, fault);
            record->fault = record->fault != NULL ? record->fault : fault;
            out->size = start;
            return;
        }
        buffer_append_byte(out, '\t');
    }
    if (out->size > start)
        out->data[out->size - 1] = '\n';
}

static enum status work_on_records(struct work *work, struct error *err)
{
    const struct pass *pass = work->pass;
    struct chunk *chunk = work->chunk;
    struct record *record = &chunk->record;
    struct slice text = buffer_slice(&chunk->text);
    bool suspect = (pass->is_survey || pass->import->rejects != NULL) && text_fault(text) != NULL;
    bool one_line_each =
        pass->file->format != FILE_CSV || memchr(text.data, '"', text.size) == NULL;
    for (size_t line = chunk->first_line; text.size > 0;
         line += one_line_each ? 1 : text_count_lines(record->raw)) {
        TRY(read_record(work, &text, suspect, err));
        if (chunk->met_new_key)
            break;
        if (record->is_blank)
            continue;
        if (record->fault == NULL && pass->is_survey)
            TRY(profile_record(pass->import, chunk, line, err));
        else if (record->fault == NULL)
            convert_record(work);
        if (record->fault != NULL && pass->import->rejects == NULL)
            return import_fault(pass->file, line, record->fault, err);
        if (!pass->is_survey)
            TRY_PUSH(&chunk->arena, &chunk->rows, err,
                     (struct chunk_row){line, record->raw, chunk->copy_text.size, record->fault});
    }
    return buffer_check(&chunk->copy_text, err);
}

enum status chunk_work(struct pass *pass, struct chunk *chunk, struct error *err)
{
    if (chunk->record.fields == NULL)
        TRY(record_init(&chunk->record, err));
    arena_reset(&chunk->arena);
    buffer_clear(&chunk->copy_text);
    memset(&chunk->profiles, 0, sizeof chunk->profiles);
    memset(&chunk->rows, 0, sizeof chunk->rows);
    chunk->met_new_key = false;
    struct work work = {.pass = pass, .chunk = chunk};
    enum status status = work_on_records(&work, err);
    buffer_free(&work.json);
    return status;
}
