/* A result as a GitHub-flavoured Markdown table, in which data stays text. */
#include <ctype.h>

#include "cli/print/display.h"
#include "cli/print/printer.h"

#define RULE_WIDTH_MIN 3

static bool is_markup(struct slice text, size_t at)
{
    /* An underscore inside a word starts no emphasis. */
    if (text.data[at] == '_')
        return at == 0 || at + 1 == text.size || !isalnum((uint8_t)text.data[at - 1]) ||
               !isalnum((uint8_t)text.data[at + 1]);
    return strchr("\\|*`[]<&~", text.data[at]) != NULL;
}

/* Returns the width. `out` may be NULL. */
static size_t append_escaped(struct buffer *out, struct slice text)
{
    size_t width = 0;
    size_t start = 0;
    for (size_t at = 0; at < text.size; at++) {
        bool is_break = text.data[at] == '\n';
        if (is_break || is_markup(text, at)) {
            width += display_append_line(out, slice_make(text.data + start, at - start));
            width += display_append_line(out, is_break ? SLICE("<br>") : SLICE("\\"));
            start = at + is_break;
        }
    }
    return width + display_append_line(out, slice_skip(text, start));
}

static void append_cell(struct printer *printer, size_t column, struct slice text)
{
    size_t width = append_escaped(NULL, text);
    size_t padding = MAX(printer->widths[column], width) - width;
    bool right = grid_is_numeric(printer->grid, column);
    buffer_append_text(&printer->text, "| ");
    buffer_repeat(&printer->text, ' ', right ? padding : 0);
    append_escaped(&printer->text, text);
    buffer_repeat(&printer->text, ' ', right ? 1 : padding + 1);
}

static void markdown_begin(struct printer *printer)
{
    size_t count = printer->grid->columns.count;
    for (size_t column = 0; column < count; column++) {
        size_t width = append_escaped(NULL, printer_name(printer, column));
        for (size_t row = 0; row < printer->grid->row_count; row++) {
            size_t cell_width = append_escaped(NULL, printer_cell(printer, row, column));
            width = MAX(width, cell_width);
        }
        printer->widths[column] = MAX(width, RULE_WIDTH_MIN);
    }
    if (printer->options->tuples_only)
        return;
    for (size_t column = 0; column < count; column++)
        append_cell(printer, column, printer_name(printer, column));
    buffer_append_text(&printer->text, "|\n");
    for (size_t column = 0; column < count; column++) {
        buffer_append_byte(&printer->text, '|');
        buffer_repeat(&printer->text, '-', printer->widths[column] + 1);
        buffer_append_byte(&printer->text, grid_is_numeric(printer->grid, column) ? ':' : '-');
    }
    buffer_append_text(&printer->text, "|\n");
}

static void markdown_row(struct printer *printer, size_t row)
{
    for (size_t column = 0; column < printer->grid->columns.count; column++)
        append_cell(printer, column, printer_cell(printer, row, column));
    buffer_append_text(&printer->text, "|\n");
}

static void markdown_end(struct printer *printer)
{
    buffer_append_byte(&printer->text, '\n');
}

const struct format format_markdown = {false, markdown_begin, markdown_row, markdown_end};
