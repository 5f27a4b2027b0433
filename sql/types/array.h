/* One-dimensional arrays that count from 1, and anonymous rows. array.c describes their bytes. */
#pragma once

#include "base/vector.h"
#include "sql/types/type.h"

static inline struct type type_element(struct type array)
{
    array.array = array.vector = false;
    return array;
}

static inline struct type type_array_of(struct type element)
{
    element.array = true;
    return element;
}

/* Copies the elements, which may be NULL, into one value in `arena`. */
MUST_USE enum status array_make(enum value_kind kind, const struct value *elements, size_t count,
                                struct arena *arena, struct value *array, struct error *err);
/* Whether any bytes have the form that the functions below rely on. */
bool array_is_well_formed(struct slice array, enum value_kind kind);
uint32_t array_count(struct slice array);
/* `index` is from 0. The element's bytes lie in the array's. */
struct value array_get(struct slice array, enum value_kind kind, uint32_t index);
/* For integers or reals: their eight bytes each, side by side, or NULL if any is NULL. */
const char *array_words(struct slice array);
/* Puts all elements in `out`, from row `first` on. */
void array_spread(struct slice array, struct vector_buffer *out, size_t first);
/* All elements, in `arena`, with room for `spare` more. */
MUST_USE enum status array_unpack(struct slice array, enum value_kind kind, size_t spare,
                                  struct arena *arena, struct value **elements, struct error *err);

MUST_USE enum status array_parse(struct type element, struct slice text,
                                 const struct sql_context *context, struct arena *arena,
                                 struct value *array, struct error *err);
void array_format(struct buffer *out, struct type element, struct slice array,
                  const struct sql_context *context);

/* The text of int2vector and oidvector: integers with spaces between them. */
MUST_USE enum status array_parse_vector(struct type element, struct slice text, struct arena *arena,
                                        struct value *array, struct error *err);
void array_format_vector(struct buffer *out, struct slice array);

struct record_field {
    struct slice name; /* At most LIMIT_NAME_SIZE bytes; may be empty. */
    struct type type;  /* Its modifiers are not kept. */
    struct value value;
};

MUST_USE enum status record_make(const struct record_field *fields, size_t count,
                                 struct arena *arena, struct value *record, struct error *err);
/* array_count() gives the number of fields. */
struct record_field record_get(struct slice record, uint32_t index);
/* An element of an array or a field of a record, whichever `type` is. */
struct record_field container_get(struct type type, struct slice container, uint32_t index);
void record_format(struct buffer *out, struct slice record, const struct sql_context *context);
