/* Single values in the encodings of mapped tables. Bytes here have had DESC undone. */
#pragma once

#include "sql/mapping/mapping.h"

/* Reads `bytes`, into which the value may point. An error says only what is wrong with them. */
MUST_USE enum status form_read(const struct mapped_form *form, struct slice bytes, bool in_rowkey,
                               struct arena *arena, struct value *value, struct error *err);
/* Makes the error that has been set the detail of one that names the place. */
COLD enum status form_blame(const struct mapping *mapping, const struct mapped_form *form,
                            struct slice rowkey, struct error *err);

/* Whether each value has one spelling, which can be told from its normal form. */
bool form_is_writable(const struct mapped_form *form);
/* Whether negative numbers lie after the others. */
bool form_wraps(const struct mapped_form *form);
/*
 * Appends the field as it lies in a rowkey, given its normal form. False, and nothing, if the form
 * cannot hold the value.
 */
bool form_write(const struct mapped_form *form, const struct value *normal, struct buffer *out);
/*
 * For a form of numbers: appends the bytes, as in a rowkey, of the least field that is not below
 * this normal form, or if `down` of the greatest that is not above it. They may be a little further
 * out, and stop at the ends of the form's range. Of a time they are only the milliseconds.
 */
void form_write_bound(const struct mapped_form *form, int64_t normal, bool down,
                      struct buffer *out);
