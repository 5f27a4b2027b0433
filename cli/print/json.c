/* A result as one JSON array of objects, with a row on each line. */
#include <ctype.h>
#include <yajl/yajl_gen.h>

#include "cli/print/printer.h"

static void append_generated(void *printer, const char *text, size_t size)
{
    printer_append(printer, slice_make(text, size));
}

static void append_string(struct printer *printer, struct slice text)
{
    yajl_gen_reset(printer->json, NULL);
    yajl_gen_string(printer->json, (const unsigned char *)text.data, text.size);
}

static void append_value(struct printer *printer, size_t row, size_t column)
{
    struct slice cell = grid_cell(printer->grid, row, column);
    int type = printer->grid->columns.items[column].type;
    if (cell.data == NULL)
        buffer_append_text(&printer->text, "null");
    else if (type == BENNU_BOOLEAN)
        buffer_append_text(&printer->text, cell.data[0] == 't' ? "true" : "false");
    else if (type == BENNU_JSON || type == BENNU_JSONB)
        printer_append(printer, cell);
    /* JSON has no numbers for NaN and the infinities. */
    else if (grid_is_numeric(printer->grid, column) && isdigit((uint8_t)cell.data[cell.size - 1]))
        buffer_append(&printer->text, cell);
    else
        append_string(printer, cell);
}

static void json_begin(struct printer *printer)
{
    yajl_gen_config(printer->json, yajl_gen_print_callback, append_generated, printer);
    buffer_append_byte(&printer->text, '[');
}

static void json_row(struct printer *printer, size_t row)
{
    buffer_append_text(&printer->text, printer->rows == 0 ? "{" : ",\n{");
    for (size_t column = 0; column < printer->grid->columns.count; column++) {
        if (column > 0)
            buffer_append_byte(&printer->text, ',');
        append_string(printer, printer_name(printer, column));
        buffer_append_byte(&printer->text, ':');
        append_value(printer, row, column);
    }
    buffer_append_byte(&printer->text, '}');
}

static void json_end(struct printer *printer)
{
    buffer_append_text(&printer->text, "]\n");
}

const struct format format_json = {false, json_begin, json_row, json_end};
