/* The rows of cells('t'): one for each kept version of each cell of the rows that a cursor reads.
 */
#pragma once

#include "exec/read/key_cursor.h"

struct cell_rows;

/* Sets the fields of `source`, which is not yet initialised. `arena` frees the result. */
MUST_USE enum status cell_rows_create(struct arena *arena, const struct access *access,
                                      struct key_cursor *source, struct cell_rows **rows,
                                      struct error *err);
/* As row_cursor_foresee(). */
MUST_USE enum status cell_rows_foresee(struct cell_rows *rows, struct arena *arena,
                                       const struct expr *filter, struct error *err);
/* Drops the cells that are left of the source's current row. */
void cell_rows_start(struct cell_rows *rows);
/* The access's columns, valid until the next call; NULL at the end. */
MUST_USE enum status cell_rows_next(struct cell_rows *rows, const struct value **row,
                                    struct error *err);
