#include "exec/copy/printer.h"

#include "exec/copy/search.h"
#include "sql/types/json.h"

enum status printer_prepare(struct printer *printer, struct arena *arena, struct error *err)
{
    if (printer->options->format != COPY_JSON)
        return STATUS_OK;
    TRY_NEW(printer->keys, arena, printer->count, err);
    struct buffer key = {0};
    bool kept = true;
    for (uint32_t i = 0; kept && i < printer->count; i++) {
        buffer_clear(&key);
        buffer_append_text(&key, i > 0 ? "," : "");
        json_append_string(&key, slice_of(printer->names[i]));
        buffer_append_byte(&key, ':');
        printer->keys[i] = slice_make(arena_copy(arena, key.data, key.size), key.size);
        kept = !key.failed && printer->keys[i].data != NULL;
    }
    buffer_free(&key);
    return kept ? STATUS_OK : error_out_of_memory(err);
}

/* These two write at most twice the text's size and two bytes, and return their end. */

static char *write_quoted(const struct copy_options *options, struct slice text, char *out)
{
    *out++ = options->quote;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if (byte == options->quote || byte == options->escape)
            *out++ = options->escape;
        *out++ = byte;
    }
    *out++ = options->quote;
    return out;
}

static char *write_escaped(const struct copy_options *options, struct slice text, char *out)
{
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        bool control = byte >= '\b' && byte <= '\r';
        if (control || byte == '\\' || byte == options->delimiter)
            *out++ = '\\';
        *out++ = control ? "btnvfr"[byte - '\b'] : byte;
    }
    return out;
}

/* `text` is padded. */
static bool needs_protection(const struct printer *printer, struct slice text)
{
    const struct copy_options *options = printer->options;
    const char *end = text.data + text.size;
    if (options->format != COPY_CSV)
        return search_special(text.data, options->delimiter, '\\', true) < end;
    return search_special(text.data, options->delimiter, options->quote, false) < end ||
           slice_equal(text, options->null) ||
           (printer->count == 1 && slice_equal(text, SLICE("\\.")));
}

/* The bytes from `start` on are a field as it stands. Protects it where it would be misread. */
static void protect_field(const struct printer *printer, size_t start, bool force_quote,
                          struct buffer *out)
{
    size_t size = out->size - start;
    char *end = buffer_reserve(out, SEARCH_PADDING);
    if (end == NULL || out->failed)
        return;
    memset(end, '\n', SEARCH_PADDING);
    if (!force_quote && !needs_protection(printer, slice_make(end - size, size)))
        return;
    /* The text moves so far ahead that what is written never catches up with it. */
    if ((end = buffer_reserve(out, size + 2)) == NULL)
        return;
    struct slice text = {memmove(end + 2, end - size, size), size};
    end = printer->options->format == COPY_CSV ? write_quoted(printer->options, text, end - size)
                                               : write_escaped(printer->options, text, end - size);
    out->size = (size_t)(end - out->data);
}

void printer_append_header(const struct printer *printer, struct buffer *out)
{
    for (uint32_t i = 0; i < printer->count; i++) {
        if (i > 0)
            buffer_append_byte(out, printer->options->delimiter);
        size_t start = out->size;
        buffer_append_text(out, printer->names[i]);
        protect_field(printer, start, false, out);
    }
    buffer_append_byte(out, '\n');
}

static void append_delimited(const struct printer *printer, const struct vector *columns,
                             size_t row, struct buffer *out)
{
    for (uint32_t i = 0; i < printer->count; i++) {
        struct value value = vector_get(&columns[i], row);
        if (i > 0)
            buffer_append_byte(out, printer->options->delimiter);
        if (value.null) {
            buffer_append(out, printer->options->null);
            continue;
        }
        size_t start = out->size;
        type_format(out, printer->types[i], &value, printer->context);
        protect_field(printer, start, printer->options->force_quote[i], out);
    }
}

static void append_object(const struct printer *printer, const struct vector *columns, size_t row,
                          struct buffer *out)
{
    buffer_append_byte(out, '{');
    for (uint32_t i = 0; i < printer->count; i++) {
        struct value value = vector_get(&columns[i], row);
        buffer_append(out, printer->keys[i]);
        size_t start = out->size;
        json_append_value(out, printer->types[i], &value, printer->context);
        /* A json value keeps the line breaks that it was written with, all outside strings. */
        for (size_t at = start; printer->types[i].id == TYPE_JSON && at < out->size; at++)
            if (out->data[at] == '\n' || out->data[at] == '\r')
                out->data[at] = ' ';
    }
    buffer_append_byte(out, '}');
}

void printer_append_row(const struct printer *printer, const struct vector *columns, size_t row,
                        struct buffer *out)
{
    if (printer->options->format == COPY_JSON)
        append_object(printer, columns, row, out);
    else
        append_delimited(printer, columns, row, out);
    buffer_append_byte(out, '\n');
}
