/*
 * Types and values that may travel to another process, and the checks on those that arrive.
 *
 * Functions trust their arguments: that an array's offsets lie within it, that text is UTF-8, that
 * a date is in the calendar. These checks establish just that much, and ignore modifiers.
 */
#pragma once

#include "base/vector.h"
#include "sql/types/type.h"

/* False for those whose values mean nothing without the session or the statement. */
bool type_is_portable(struct type type);
/* Its modifiers only if `modified`. */
void type_encode(struct buffer *out, struct type type, bool modified);
/* Gives a portable type whose modifiers SQL could declare, and else fails the reader. */
struct type type_decode(struct reader *in);

/* These fail with XX001. The type is portable, and the value is not NULL. */
MUST_USE enum status value_validate(struct type type, const struct value *value, struct error *err);
MUST_USE enum status vector_validate(struct type type, const struct vector *vector, uint32_t count,
                                     struct error *err);
