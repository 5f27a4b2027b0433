#include "cli/print/report.h"

#include <stdio.h>

#include "cli/print/display.h"
#include "cli/print/output.h"
#include "cli/terminal/progress.h"

/* A long line is cut to this many columns, of which some stay to the right of the caret. */
#define EXCERPT_WIDTH 60
#define EXCERPT_AFTER_CARET 10

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Appends the characters from `start` to `end`, a tab as one space, and returns their width. */
static size_t append_span(struct buffer *out, const char *start, const char *end)
{
    size_t width = 0;
    while (start < end) {
        struct slice character = {start, display_character_size(slice_make(start, end - start))};
        width += display_append_line(out, *start == '\t' ? SLICE(" ") : character);
        start += character.size;
    }
    return width;
}

/* Moves right from `start` by at most `width` columns. */
static const char *span_end(const char *start, const char *limit, size_t width)
{
    while (start < limit) {
        const char *next = start + display_character_size(slice_make(start, limit - start));
        size_t taken = append_span(NULL, start, next);
        if (taken > width)
            break;
        width -= taken;
        start = next;
    }
    return start;
}

/* Moves left from `end` by at most `width` columns. */
static const char *span_start(const char *end, const char *limit, size_t width)
{
    while (end > limit) {
        const char *previous = end - 1;
        while (previous > limit && (*previous & 0xC0) == 0x80)
            previous--;
        size_t taken = append_span(NULL, previous, end);
        if (taken > width)
            break;
        width -= taken;
        end = previous;
    }
    return end;
}

static void append_caret(struct buffer *out, struct slice sql, size_t offset)
{
    const char *fault = sql.data + MIN(offset, sql.size);
    const char *line = sql.data;
    size_t number = 1;
    for (const char *at = sql.data; at < fault; at++) {
        if (is_line_end(*at)) {
            number += *at == '\r' || at == sql.data || at[-1] != '\r';
            line = at + 1;
        }
    }
    const char *line_end = fault;
    while (line_end < sql.data + sql.size && !is_line_end(*line_end))
        line_end++;
    const char *end = span_end(line, line_end, EXCERPT_WIDTH);
    const char *after_caret = span_end(fault, line_end, EXCERPT_AFTER_CARET);
    end = MAX(end, after_caret);
    const char *start = span_start(end, line, EXCERPT_WIDTH);

    size_t before = out->size;
    buffer_printf(out, "LINE %zu: %s", number, start > line ? "..." : "");
    size_t indent = out->size - before;
    indent += append_span(out, start, fault);
    append_span(out, fault, end);
    buffer_append_text(out, end < line_end ? "...\n" : "\n");
    buffer_repeat(out, ' ', indent);
    buffer_append_text(out, "^\n");
}

static void append_field(struct buffer *out, const char *label, const char *text)
{
    if (*text == '\0')
        return;
    buffer_printf(out, "%s:  ", label);
    display_append(out, slice_of(text));
    buffer_append_byte(out, '\n');
}

/* `fallback` is shown if there was no memory to lay the message out. */
static void emit(struct buffer *text, const char *fallback)
{
    progress_clear();
    fflush(stdout);
    const char *whole = buffer_text(text);
    fputs(text->failed ? fallback : whole, stderr);
    buffer_free(text);
}

void report_error_with(const struct error *err, const struct report_details *details)
{
    struct buffer text = {0};
    buffer_append_text(&text,
                       output_has_colour(stderr) ? STYLE_ERROR "ERROR:  " STYLE_RESET : "ERROR:  ");
    if (details->verbosity == VERBOSITY_VERBOSE)
        buffer_printf(&text, "%s: ", err->sqlstate);
    display_append(
        &text, slice_of(details->verbosity == VERBOSITY_SQLSTATE ? err->sqlstate : err->message));
    buffer_append_byte(&text, '\n');
    if (details->verbosity <= VERBOSITY_VERBOSE) {
        if (err->position > 0 && details->sql.size > 0)
            append_caret(&text, details->sql, err->position - 1);
        append_field(&text, "DETAIL", err->detail);
        append_field(&text, "HINT", err->hint);
        append_field(&text, "CONTEXT", err->context);
        if (details->script != NULL) {
            buffer_append_text(&text, "SCRIPT:  ");
            display_append(&text, slice_of(details->script));
            buffer_printf(&text, ":%zu\n", details->line);
        }
    }
    emit(&text, "ERROR:  out of memory\n");
}

void report_error(const struct error *err)
{
    report_error_with(err, &(struct report_details){0});
}

void report_notice(const char *severity, const char *message)
{
    struct buffer text = {0};
    append_field(&text, severity, message);
    emit(&text, "");
}
