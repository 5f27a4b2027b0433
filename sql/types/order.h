/* Pieces of the normal form that other types' forms are built from. */
#pragma once

#include <math.h>

#include "sql/types/type.h"

/* Its own inverse. */
static inline int64_t order_flip_negative(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline int64_t order_normalize_real(double real)
{
    return isnan(real) ? INT64_MAX : real == 0 ? 0 : order_flip_negative((int64_t)load_u64(&real));
}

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
