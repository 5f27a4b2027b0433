/* The rowkeys of mapped tables: the calls of `struct mapper` that read and find them. */
#pragma once

#include "sql/mapping/form.h"

MUST_USE enum status mapped_rowkey_read(const struct mapping *mapping, struct slice rowkey,
                                        struct arena *arena, struct value *parts,
                                        struct value *spelled, struct error *err);
MUST_USE enum status mapped_rowkey_write(const struct mapping *mapping, struct slice key,
                                         struct arena *arena, struct slice *rowkey,
                                         struct error *err);
MUST_USE enum status mapped_rowkey_cover(const struct mapping *mapping, struct key_range range,
                                         struct arena *arena, key_range_list *rowkeys,
                                         struct error *err);

/* The byte that ends a field. */
static inline char mapped_separator(const struct mapping *mapping, const struct mapped_form *form)
{
    return (char)(mapping->phoenix && form->descending ? 0xff : mapping->separator);
}

static inline bool mapped_is_separated(const struct mapping *mapping, uint32_t field)
{
    const struct mapped_form *form = &mapping->fields[field];
    if (field + 1 == mapping->field_count)
        return mapping->phoenix && form->descending && form->width == 0;
    return form->width == 0 || mapping->separates_all;
}

enum field_fate {
    FIELD_WRITTEN,
    FIELD_IMPOSSIBLE, /* No rowkey has this value. */
    FIELD_AMBIGUOUS,  /* It may be spelled in more than one way. */
};

/* Appends a field, given its normal form, and its separator; or nothing. */
enum field_fate mapped_field_write(const struct mapping *mapping, uint32_t field,
                                   const struct value *normal, struct buffer *out);

/* Whether a string of varying width sorts by its value, whatever follows it. */
static inline bool mapped_string_is_sorted(const struct mapping *mapping, uint32_t field)
{
    const struct mapped_form *form = &mapping->fields[field];
    if (!mapped_is_separated(mapping, field))
        return !form->descending;
    return mapped_separator(mapping, form) == (char)(form->descending ? 0xff : 0);
}
