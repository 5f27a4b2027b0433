/*
 * A set of normalised keys in a temporary file, for what a key index has no memory for. A search
 * reads about one page. One thread adds; while none does, many may search.
 */
#pragma once

#include "base/clock.h"
#include "exec/query/rows/spill.h"

struct key_file;

MUST_USE enum status key_file_create(struct workspace workspace, struct key_file **file,
                                     struct error *err);
/* Accepts NULL. */
void key_file_free(struct key_file *file);
/* The rows must differ from each other and from those that the file has. */
MUST_USE enum status key_file_add(struct key_file *file, const struct row_buffer *rows,
                                  const struct cancel *cancel, struct error *err);
/* Puts those of the selected rows whose keys the file lacks in `rows`, and counts them. */
MUST_USE enum status key_file_find_missing(const struct key_file *file, const struct batch *keys,
                                           uint32_t width, uint16_t *rows, uint32_t *count,
                                           struct error *err);
