#include "cli/print/grid.h"

#include <stdlib.h>

#include "cli/client.h"
#include "cli/print/display.h"

void grid_free(struct grid *grid)
{
    arena_free(&grid->arena);
    buffer_free(&grid->text);
    buffer_free(&grid->ends);
    *grid = (struct grid){0};
}

void grid_clear(struct grid *grid)
{
    grid->row_count = 0;
    buffer_clear(&grid->text);
    buffer_clear(&grid->ends);
}

enum status grid_add_column(struct grid *grid, const char *name, int type, struct error *err)
{
    TRY_ALLOC(name = arena_text(&grid->arena, slice_of(name)), err);
    TRY_PUSH(&grid->arena, &grid->columns, err, (struct grid_column){name, type});
    return STATUS_OK;
}

void grid_add_cell(struct grid *grid, struct slice cell)
{
    if (cell.data != NULL) {
        buffer_append(&grid->text, cell);
        buffer_append_byte(&grid->text, '\0');
    }
    buffer_append_fixed(&grid->ends, grid->text.size, sizeof(uint64_t));
}

void grid_add_size(struct grid *grid, double bytes)
{
    display_append_size(&grid->text, bytes);
    grid_add_cell(grid, SLICE(""));
}

enum status grid_end_row(struct grid *grid, struct error *err)
{
    TRY(buffer_check(&grid->text, err));
    TRY(buffer_check(&grid->ends, err));
    grid->row_count++;
    return STATUS_OK;
}

enum status grid_fetch(struct grid *grid, bennu_conn *conn, bennu_stmt *stmt, size_t size_limit,
                       bool *finished, struct error *err)
{
    int result = bennu_step(stmt);
    /* Only now, because the first step may have planned the statement again. */
    int count = bennu_column_count(stmt);
    for (int i = (int)grid->columns.count; i < count; i++)
        TRY(grid_add_column(grid, bennu_column_name(stmt, i), bennu_column_type(stmt, i), err));
    for (; result == BENNU_ROW; result = bennu_step(stmt)) {
        for (int i = 0; i < count; i++) {
            size_t size = 0;
            const char *text = bennu_column_text(stmt, i, &size);
            grid_add_cell(grid, slice_make(text, size));
        }
        TRY(grid_end_row(grid, err));
        if (grid->text.size + grid->ends.size >= size_limit)
            break;
    }
    *finished = result != BENNU_ROW;
    return result == BENNU_ROW || result == BENNU_DONE ? STATUS_OK : client_error(conn, err);
}

bool grid_is_numeric(const struct grid *grid, size_t column)
{
    return client_type_is_number(grid->columns.items[column].type);
}

double grid_number(const struct grid *grid, size_t row, size_t column)
{
    return strtod(grid_text(grid, row, column), NULL);
}
