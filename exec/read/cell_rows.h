/* The rows of cells('t'): one for each kept version of each cell of the rows that a cursor reads.
 */
#pragma once

#include "exec/read/key_cursor.h"
#include "sql/types/calendar.h"

/* The columns after the key's. */
enum cell_part { CELL_FAMILY, CELL_QUALIFIER, CELL_WRITTEN_AT, CELL_VALUE };

/* The position in the base table of one of the key's columns. */
static inline uint32_t cell_key_column(const struct table *base, uint32_t field)
{
    return base->keyspace.fields[field].value.expr->index;
}

/* -1 for a dropped column, and for one of the key, which is stored only for its spelling. */
int cell_column_position(const struct table *base, uint32_t id);

/* Any part of a cell but its value. `column` is NULL for a dynamic one. */
static inline struct value cell_label(const struct table *base, const struct store_cell *cell,
                                      const struct column *column, enum cell_part part)
{
    if (part == CELL_FAMILY)
        return value_bytes(slice_of(base->families[cell->family].name));
    if (part == CELL_QUALIFIER)
        return value_bytes(column != NULL ? slice_of(column->name) : cell->name);
    return value_integer(cell->written_at == INT64_MAX ? INT64_MAX
                                                       : cell->written_at - UNIX_EPOCH_MICROS);
}

/* The ids, ascending, of the declared columns whose names do not make their cells fail `filter`. */
MUST_USE enum status cell_rows_choose_columns(struct arena *arena, const struct access *access,
                                              const struct expr *filter, struct eval_env *env,
                                              id_list *ids, struct error *err);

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
