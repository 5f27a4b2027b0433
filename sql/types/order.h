/* Pieces of the normal form that other types' forms are built from. */
#pragma once

#include "sql/types/type.h"

/*
 * Appends the normal form of the number 0.`digits` * 10^`exponent`, where a point among the digits
 * is passed over. No digits, or only zeros, make zero.
 */
void order_append_number(struct buffer *out, bool negative, struct slice digits, int64_t exponent);

/*
 * A value that has this normal form, for people to read. False for the types whose form is not
 * read back: arrays, jsonb and records.
 */
bool order_restore(struct type type, const struct value *normal, char room[16],
                   struct value *value);
