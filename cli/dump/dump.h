/* `bennu dump`: SQL that makes the database again, all read from one snapshot. */
#pragma once

#include "cli/client.h"
#include "cli/print/grid.h"
#include "cli/print/output.h"

struct dump {
    bennu_conn *conn;
    struct output output;
    bool with_definitions;
    bool with_rows;
    bool is_partial;    /* Tables were named. */
    struct grid tables; /* From tables_list(). */
    struct grid rows;
    struct buffer sql;
    struct buffer text; /* Output that is yet to be written. */
};

/* Writes and empties `dump->text`. */
MUST_USE enum status dump_flush(struct dump *dump, struct error *err);
/* Writes the rows of one of `dump->tables`, and then their dynamic columns. */
MUST_USE enum status dump_rows(struct dump *dump, size_t index, struct error *err);
