/* The rows of cells('t') as batches: the versions of the cells of a vector scan's rows. */
#pragma once

#include "exec/query/scope.h"

/* Belongs to one thread. */
struct cell_batches {
    const struct fragment *fragment;
    struct scope *scope;
    struct space_field *fields; /* For the scan: the key's columns among the access's. */
    uint32_t field_count;

    /* For one run. */
    id_list wanted; /* The ids of the declared columns that may pass the filter, ascending. */
    struct store_cell_request request;
    uint32_t chunk_rows;
    const struct store_cell *cells; /* Those of the chunk that have not been given. */
    size_t cell_count;

    const struct store_cell **taken; /* Those of a batch, and their columns. */
    const struct column **taken_columns;
    uint16_t *taken_rows;
    struct vector *columns;
    struct vector_buffer *buffers;
    struct value *constants;
    uint32_t *text_ends;
    struct buffer text;
};

/* Lives in the scope's arena. */
MUST_USE enum status cell_batches_create(struct scope *scope, const struct fragment *fragment,
                                         struct cell_batches **batches, struct error *err);
/* Starts a run, for which `arena` lasts. A `model` that has been started shares its work. */
MUST_USE enum status cell_batches_start(struct cell_batches *batches, struct arena *arena,
                                        const struct cell_batches *model, struct error *err);
/* The scanner has moved to a chunk of so many live rows. */
void cell_batches_enter(struct cell_batches *batches, uint32_t rows);

static inline bool cell_batches_has_more(const struct cell_batches *batches)
{
    return batches->cell_count > 0 || batches->request.rows_done < batches->chunk_rows;
}

/* More of the chunk's cells, perhaps none. Some that the fragment's filter drops are left out. */
MUST_USE enum status cell_batches_next(struct cell_batches *batches, struct store_scanner *scanner,
                                       struct batch *batch, struct error *err);
