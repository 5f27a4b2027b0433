/* The rows that a fragment gives, as the bytes of a page. rows.c describes them. */
#pragma once

#include "planner/plan.h"

/* The types of the fragment's rows, in `arena`. */
MUST_USE enum status fragment_shape(struct arena *arena, const struct fragment *fragment,
                                    const struct type **types, uint32_t *width, struct error *err);

/* Appends a batch that is not empty. */
void rows_encode(struct buffer *page, const struct batch *batch, uint32_t width);

struct row_decoder {
    const struct type *types;
    uint32_t width;
    struct arena *arena;
    struct vector_buffer *buffers; /* These two are NULL at first. */
    struct vector *columns;
};

/*
 * Takes a batch off a page that is not empty, and validates it (XX001). The batch is valid until
 * the next call, and while the page is.
 */
MUST_USE enum status rows_decode(struct row_decoder *decoder, struct slice *page,
                                 struct batch *batch, struct error *err);
