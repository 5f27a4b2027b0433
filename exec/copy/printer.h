/* Turns rows into the text of COPY TO. A printer is read-only once made, so threads share it. */
#pragma once

#include "base/vector.h"
#include "exec/copy/options.h"

struct printer {
    const struct copy_options *options;
    const struct sql_context *context;
    const struct type *types;
    const char *const *names;
    uint32_t count;
    struct slice *keys; /* For JSON: what comes before each column's value. */
};

/* The caller has set all else. */
MUST_USE enum status printer_prepare(struct printer *printer, struct arena *arena,
                                     struct error *err);

void printer_append_header(const struct printer *printer, struct buffer *out);
void printer_append_row(const struct printer *printer, const struct vector *columns, size_t row,
                        struct buffer *out);
