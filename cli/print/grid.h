/* Rows of text in memory: a small result, or one batch of a large one. A zeroed grid is empty. */
#pragma once

#include "api/bennu.h"
#include "base/arena.h"
#include "base/buffer.h"

struct grid_column {
    const char *name;
    int type; /* A BENNU_ type. */
};

struct grid {
    struct arena arena;
    LIST(struct grid_column) columns;
    size_t row_count;
    struct buffer text; /* Each cell that is not NULL, with a NUL after it. */
    struct buffer ends; /* For each cell, where it ends in `text`, as a uint64_t. */
};

void grid_free(struct grid *grid);
/* Drops the rows and keeps the columns. */
void grid_clear(struct grid *grid);

MUST_USE enum status grid_add_column(struct grid *grid, const char *name, int type,
                                     struct error *err);
/* `cell.data` is NULL for NULL. After a row's cells, call grid_end_row(). */
void grid_add_cell(struct grid *grid, struct slice cell);
/* Adds a cell such as "12 kB". */
void grid_add_size(struct grid *grid, double bytes);
MUST_USE enum status grid_end_row(struct grid *grid, struct error *err);

/*
 * Steps `stmt` and adds its rows, until it has finished or the grid holds `size_limit` bytes.
 * A grid without columns takes the statement's.
 */
MUST_USE enum status grid_fetch(struct grid *grid, bennu_conn *conn, bennu_stmt *stmt,
                                size_t size_limit, bool *finished, struct error *err);

/* `data` is NULL for NULL. */
static inline struct slice grid_cell(const struct grid *grid, size_t row, size_t column)
{
    size_t index = row * grid->columns.count + column;
    const char *end = grid->ends.data + index * sizeof(uint64_t);
    size_t start = index == 0 ? 0 : load_u64(end - sizeof(uint64_t));
    size_t size = load_u64(end) - start;
    return size == 0 ? slice_make(NULL, 0) : slice_make(grid->text.data + start, size - 1);
}

/* "" for NULL. */
static inline const char *grid_text(const struct grid *grid, size_t row, size_t column)
{
    struct slice cell = grid_cell(grid, row, column);
    return cell.data != NULL ? cell.data : "";
}

static inline bool grid_is(const struct grid *grid, size_t row, size_t column, const char *text)
{
    return strcmp(grid_text(grid, row, column), text) == 0;
}

bool grid_is_numeric(const struct grid *grid, size_t column);
/* 0 for NULL. */
double grid_number(const struct grid *grid, size_t row, size_t column);
