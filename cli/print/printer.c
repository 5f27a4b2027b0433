#include "cli/print/printer.h"

#include <stdlib.h>
#include <yajl/yajl_gen.h>

#include "cli/print/display.h"

#define WRITE_SIZE ((size_t)256 << 10)

struct slice printer_cell(const struct printer *printer, size_t row, size_t column)
{
    struct slice cell = grid_cell(printer->grid, row, column);
    return cell.data != NULL ? cell : printer->options->null_text;
}

struct slice printer_name(const struct printer *printer, size_t column)
{
    return slice_of(printer->grid->columns.items[column].name);
}

void printer_append(struct printer *printer, struct slice data)
{
    if (printer->output->terminal)
        display_append(&printer->text, data);
    else
        buffer_append(&printer->text, data);
}

bool printer_has_footer(const struct printer *printer)
{
    if (printer->options->tuples_only)
        return false;
    return printer->footer != NULL ? *printer->footer != '\0' : printer->options->footer;
}

void printer_append_footer(struct printer *printer)
{
    if (printer->footer != NULL)
        printer_append(printer, slice_of(printer->footer));
    else
        buffer_printf(&printer->text, "(%zu row%s)", printer->rows, printer->rows == 1 ? "" : "s");
}

static const struct format *choose_format(const struct printer *printer)
{
    switch (printer->options->format) {
    case FORMAT_UNALIGNED:
        return &format_unaligned;
    case FORMAT_CSV:
        return &format_csv;
    case FORMAT_JSON:
        return &format_json;
    case FORMAT_MARKDOWN:
        return &format_markdown;
    default:
        return printer->expanded ? &format_expanded : &format_aligned;
    }
}

static void measure(struct printer *printer)
{
    for (size_t row = 0; row < printer->grid->row_count; row++) {
        for (size_t column = 0; column < printer->grid->columns.count; column++) {
            size_t width = display_width(printer_cell(printer, row, column));
            printer->widths[column] = MAX(printer->widths[column], width);
        }
    }
}

static bool is_wider_than_screen(const struct printer *printer)
{
    size_t total = 0;
    for (size_t column = 0; column < printer->grid->columns.count; column++) {
        size_t name_width = display_width(printer_name(printer, column));
        total += MAX(printer->widths[column], name_width) + 3;
    }
    return printer->output->terminal && total > output_screen(printer->output->file).width + 1;
}

static enum status prepare(struct printer *printer, struct error *err)
{
    TRY_ALLOC(printer->widths = calloc(printer->grid->columns.count + 1, sizeof(size_t)), err);
    TRY_ALLOC(printer->rests = calloc(printer->grid->columns.count + 1, sizeof(struct slice)), err);
    if (printer->options->format == FORMAT_JSON)
        TRY_ALLOC(printer->json = yajl_gen_alloc(NULL), err);
    printer->expanded = printer->options->expanded == EXPANDED_ON;
    printer->output->may_page = printer->options->pager;
    return STATUS_OK;
}

enum status printer_add(struct printer *printer, const struct grid *grid, bool last,
                        struct error *err)
{
    printer->grid = grid;
    if (!printer->started)
        TRY(prepare(printer, err));
    if (choose_format(printer)->measured)
        measure(printer);
    if (!printer->started) {
        if (printer->options->expanded == EXPANDED_AUTO && choose_format(printer)->measured)
            printer->expanded = is_wider_than_screen(printer);
        choose_format(printer)->begin(printer);
        printer->started = true;
    }
    const struct format *format = choose_format(printer);
    for (size_t row = 0; row < grid->row_count && !printer->output->unwanted; row++) {
        format->row(printer, row);
        printer->rows++;
        if (printer->text.size >= WRITE_SIZE)
            TRY(output_write(printer->output, &printer->text, err));
    }
    if (last && format->end != NULL)
        format->end(printer);
    return output_write(printer->output, &printer->text, err);
}

void printer_free(struct printer *printer)
{
    buffer_free(&printer->text);
    free(printer->widths);
    free(printer->rests);
    if (printer->json != NULL)
        yajl_gen_free(printer->json);
}
