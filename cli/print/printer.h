/*
 * Prints a result in psql's formats, or as JSON or Markdown. A large result comes in batches, so
 * that memory stays constant; an aligned column widens when a later batch needs it.
 */
#pragma once

#include "cli/print/grid.h"
#include "cli/print/output.h"

enum print_format { FORMAT_ALIGNED, FORMAT_UNALIGNED, FORMAT_CSV, FORMAT_JSON, FORMAT_MARKDOWN };

enum expansion { EXPANDED_OFF, EXPANDED_ON, EXPANDED_AUTO };

struct print_options {
    enum print_format format;
    enum expansion expanded;
    bool tuples_only;
    bool footer;
    bool pager;
    struct slice null_text;
    struct slice field_separator;
    struct slice record_separator;
    struct slice csv_separator;
    struct slice title;
};

/* Set the first three fields, zero the rest, and call printer_free() at the end. */
struct printer {
    const struct print_options *options;
    struct output *output;
    const char *footer; /* Lines that replace the row count, or NULL. */

    const struct grid *grid;
    struct buffer text;
    size_t *widths;      /* Of each column. */
    struct slice *rests; /* What is left to print of each cell of a row. */
    size_t name_width;
    size_t rows; /* Printed so far. */
    bool started;
    bool expanded;
    bool in_record; /* The next unaligned record needs a separator before it. */
    struct yajl_gen_t *json;
};

MUST_USE enum status printer_add(struct printer *printer, const struct grid *grid, bool last,
                                 struct error *err);
void printer_free(struct printer *printer);

/* ---- For the formats ---- */

/* Each appends to `printer->text`. */
struct format {
    bool measured; /* Needs `printer->widths`. */
    void (*begin)(struct printer *printer);
    void (*row)(struct printer *printer, size_t row);
    void (*end)(struct printer *printer);
};

extern const struct format format_aligned, format_expanded, format_unaligned, format_csv,
    format_json, format_markdown;

/* The cell, or the text that stands for NULL. */
struct slice printer_cell(const struct printer *printer, size_t row, size_t column);
struct slice printer_name(const struct printer *printer, size_t column);
/* Appends data, which on a terminal is first made safe. */
void printer_append(struct printer *printer, struct slice data);
/* Appends "(3 rows)" or the lines that replace it, without a line break at the end. */
void printer_append_footer(struct printer *printer);
bool printer_has_footer(const struct printer *printer);
