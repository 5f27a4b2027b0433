/* psql's unaligned and CSV formats. */
#include "cli/print/printer.h"

static void start_record(struct printer *printer)
{
    if (printer->in_record)
        buffer_append(&printer->text, printer->options->record_separator);
    printer->in_record = true;
}

static void unaligned_begin(struct printer *printer)
{
    if (printer->options->tuples_only)
        return;
    if (printer->options->title.size > 0) {
        start_record(printer);
        printer_append(printer, printer->options->title);
    }
    if (printer->expanded)
        return;
    start_record(printer);
    for (size_t column = 0; column < printer->grid->columns.count; column++) {
        if (column > 0)
            buffer_append(&printer->text, printer->options->field_separator);
        printer_append(printer, printer_name(printer, column));
    }
}

static void unaligned_row(struct printer *printer, size_t row)
{
    /* An empty record parts expanded rows. */
    if (printer->expanded && printer->in_record)
        start_record(printer);
    for (size_t column = 0; column < printer->grid->columns.count; column++) {
        if (column == 0 || printer->expanded)
            start_record(printer);
        if (printer->expanded)
            printer_append(printer, printer_name(printer, column));
        if (column > 0 || printer->expanded)
            buffer_append(&printer->text, printer->options->field_separator);
        printer_append(printer, printer_cell(printer, row, column));
    }
}

static void unaligned_end(struct printer *printer)
{
    if (printer_has_footer(printer) && (!printer->expanded || printer->footer != NULL)) {
        start_record(printer);
        printer_append_footer(printer);
    }
    bool ends_with_zero = slice_equal(printer->options->record_separator, SLICE("\0"));
    if (printer->in_record)
        buffer_append_byte(&printer->text, ends_with_zero ? '\0' : '\n');
}

const struct format format_unaligned = {false, unaligned_begin, unaligned_row, unaligned_end};

/* A line of "\." alone would end the data of a COPY that reads this output. */
static bool needs_quotes(struct slice field, char separator)
{
    bool needed = separator == '\\' || separator == '.' || slice_equal(field, SLICE("\\."));
    for (size_t i = 0; i < field.size; i++) {
        char byte = field.data[i];
        needed |= (byte == separator) | (byte == '"') | (byte == '\n') | (byte == '\r');
    }
    return needed;
}

static void append_csv_field(struct printer *printer, struct slice field, bool ends_record)
{
    char separator = printer->options->csv_separator.data[0];
    if (needs_quotes(field, separator)) {
        buffer_append_byte(&printer->text, '"');
        for (const char *quote; (quote = memchr(field.data, '"', field.size)) != NULL;) {
            size_t size = (size_t)(quote - field.data) + 1;
            printer_append(printer, slice_make(field.data, size));
            buffer_append_byte(&printer->text, '"');
            field = slice_skip(field, size);
        }
        printer_append(printer, field);
        buffer_append_byte(&printer->text, '"');
    } else {
        printer_append(printer, field);
    }
    buffer_append_byte(&printer->text, ends_record ? '\n' : separator);
}

static void csv_begin(struct printer *printer)
{
    size_t count = printer->grid->columns.count;
    if (printer->options->tuples_only || printer->expanded)
        return;
    for (size_t column = 0; column < count; column++)
        append_csv_field(printer, printer_name(printer, column), column + 1 == count);
    if (count == 0)
        buffer_append_byte(&printer->text, '\n');
}

static void csv_row(struct printer *printer, size_t row)
{
    size_t count = printer->grid->columns.count;
    for (size_t column = 0; column < count; column++) {
        if (printer->expanded)
            append_csv_field(printer, printer_name(printer, column), false);
        append_csv_field(printer, printer_cell(printer, row, column),
                         printer->expanded || column + 1 == count);
    }
}

const struct format format_csv = {false, csv_begin, csv_row, NULL};
