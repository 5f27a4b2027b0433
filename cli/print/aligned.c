/* psql's aligned table and its expanded form. A "+" marks a value that goes on in the next line. */
#include "cli/print/display.h"
#include "cli/print/printer.h"

#define HEADER_ROW SIZE_MAX

static void append_style(struct printer *printer, const char *style)
{
    if (style != NULL && printer->output->colour)
        buffer_append_text(&printer->text, style);
}

static size_t append_styled(struct printer *printer, struct slice line, const char *style)
{
    if (line.size == 0)
        return 0;
    append_style(printer, style);
    size_t width = display_append_line(&printer->text, line);
    append_style(printer, style != NULL ? STYLE_RESET : NULL);
    return width;
}

static const char *cell_style(const struct printer *printer, size_t row, size_t column)
{
    if (row == HEADER_ROW)
        return STYLE_BOLD;
    return grid_cell(printer->grid, row, column).data == NULL ? STYLE_DIM : NULL;
}

/* Appends the next line of a cell, of which `*rest` is left. */
static void append_cell_line(struct printer *printer, size_t row, size_t column, struct slice *rest)
{
    struct buffer *text = &printer->text;
    bool exhausted = rest->data == NULL;
    struct slice line = display_take_line(rest);
    size_t padding = printer->widths[column];
    size_t before = 0;
    if (row == HEADER_ROW)
        before = (padding - display_append_line(NULL, line)) / 2;
    else if (grid_is_numeric(printer->grid, column) && !exhausted)
        before = padding - display_append_line(NULL, line);
    buffer_append_text(text, column == 0 ? " " : "| ");
    buffer_repeat(text, ' ', before);
    padding -= before + append_styled(printer, line, cell_style(printer, row, column));
    if (row == HEADER_ROW || rest->data != NULL || column + 1 < printer->grid->columns.count) {
        buffer_repeat(text, ' ', padding);
        buffer_append_byte(text, rest->data != NULL ? '+' : ' ');
    }
}

static void aligned_row(struct printer *printer, size_t row)
{
    size_t count = printer->grid->columns.count;
    for (size_t column = 0; column < count; column++) {
        printer->rests[column] =
            row == HEADER_ROW ? printer_name(printer, column) : printer_cell(printer, row, column);
    }
    for (bool more = count > 0; more;) {
        more = false;
        for (size_t column = 0; column < count; column++) {
            append_cell_line(printer, row, column, &printer->rests[column]);
            more |= printer->rests[column].data != NULL;
        }
        buffer_append_byte(&printer->text, '\n');
    }
}

static void append_title(struct printer *printer, size_t table_width)
{
    struct slice title = printer->options->title;
    if (title.size == 0 || printer->options->tuples_only)
        return;
    size_t width = display_width(title);
    buffer_repeat(&printer->text, ' ', width < table_width ? (table_width - width) / 2 : 0);
    append_styled(printer, title, NULL);
    buffer_append_byte(&printer->text, '\n');
}

static void aligned_begin(struct printer *printer)
{
    size_t count = printer->grid->columns.count;
    size_t total = 0;
    for (size_t column = 0; column < count; column++) {
        size_t width = display_width(printer_name(printer, column));
        printer->widths[column] = MAX(printer->widths[column], width);
        total += printer->widths[column] + (column == 0 ? 2 : 3);
    }
    if (printer->options->tuples_only)
        return;
    append_title(printer, total);
    aligned_row(printer, HEADER_ROW);
    for (size_t column = 0; column < MAX(count, 1); column++) {
        buffer_append_text(&printer->text, column == 0 ? "" : "+");
        buffer_repeat(&printer->text, '-', printer->widths[column] + 2);
    }
    buffer_append_byte(&printer->text, '\n');
}

static void aligned_end(struct printer *printer)
{
    bool counted_by_records = printer->expanded && printer->footer == NULL && printer->rows > 0 &&
                              printer->grid->columns.count > 0;
    if (printer_has_footer(printer) && !counted_by_records) {
        printer_append_footer(printer);
        buffer_append_byte(&printer->text, '\n');
    }
    buffer_append_byte(&printer->text, '\n');
}

const struct format format_aligned = {true, aligned_begin, aligned_row, aligned_end};

static void expanded_begin(struct printer *printer)
{
    for (size_t column = 0; column < printer->grid->columns.count; column++) {
        size_t width = display_width(printer_name(printer, column));
        printer->name_width = MAX(printer->name_width, width);
    }
    if (printer->grid->row_count > 0)
        append_title(printer, 0);
}

/* A rule with a "+" between names and values, under the record's label. */
static void append_record_rule(struct printer *printer, size_t value_width)
{
    size_t start = printer->text.size;
    if (!printer->options->tuples_only)
        buffer_printf(&printer->text, "-[ RECORD %zu ]", printer->rows + 1);
    for (size_t at = printer->text.size - start; at < printer->name_width + 3 + value_width; at++)
        buffer_append_byte(&printer->text, at == printer->name_width + 1 ? '+' : '-');
    buffer_append_byte(&printer->text, '\n');
}

static void append_field(struct printer *printer, size_t row, size_t column, size_t value_width)
{
    struct buffer *text = &printer->text;
    struct slice name = printer_name(printer, column);
    struct slice value = printer_cell(printer, row, column);
    while (name.data != NULL || value.data != NULL) {
        size_t width = append_styled(printer, display_take_line(&name), STYLE_BOLD);
        buffer_repeat(text, ' ', printer->name_width - width);
        buffer_append_text(text, name.data != NULL ? "+|" : " |");
        if (value.data != NULL) {
            buffer_append_byte(text, ' ');
            width =
                append_styled(printer, display_take_line(&value), cell_style(printer, row, column));
        }
        if (value.data != NULL) {
            buffer_repeat(text, ' ', value_width - width);
            buffer_append_byte(text, '+');
        }
        buffer_append_byte(text, '\n');
    }
}

static void expanded_row(struct printer *printer, size_t row)
{
    size_t count = printer->grid->columns.count;
    size_t value_width = 0;
    for (size_t column = 0; column < count; column++)
        value_width = MAX(value_width, printer->widths[column]);
    if (count > 0 && (printer->rows > 0 || !printer->options->tuples_only))
        append_record_rule(printer, value_width);
    /* psql lines the "+" of a continued value up with the end of the record's label. */
    size_t label_width = printer->options->tuples_only ? 0 : strlen("-[ RECORD 1 ]");
    value_width = MAX(value_width + printer->name_width + 4, label_width) - printer->name_width - 4;
    for (size_t column = 0; column < count; column++)
        append_field(printer, row, column, value_width);
}

const struct format format_expanded = {true, expanded_begin, expanded_row, aligned_end};
