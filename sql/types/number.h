/* Integers and floating-point numbers: their ranges, order and text. None depends on the locale. */
#pragma once

#include <math.h>

#include "sql/types/type.h"

/* For smallint, integer or bigint. */
static inline int64_t integer_max(enum type_id id)
{
    return id == TYPE_SMALLINT ? INT16_MAX : id == TYPE_INTEGER ? INT32_MAX : INT64_MAX;
}

COLD enum status integer_out_of_range(enum type_id id, struct error *err);

MUST_USE static inline enum status integer_check(enum type_id id, int128 value, struct error *err)
{
    int64_t max = integer_max(id);
    return value > max || value < -max - 1 ? integer_out_of_range(id, err) : STATUS_OK;
}

/* The error of a floating-point result that is too large, or else too small. */
COLD enum status real_out_of_range(bool overflow, struct error *err);
/* The 22P02 of text that is no value of the type. */
COLD enum status type_bad_input(enum type_id id, struct slice text, struct error *err);

/* NaN equals itself and is above all else. */
static inline int real_compare(double a, double b)
{
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : COMPARE(a, b);
}

MUST_USE enum status integer_parse(enum type_id id, struct slice text, int64_t *value,
                                   struct error *err);
/* For real or double precision. `arena` is scratch space. */
MUST_USE enum status real_parse(enum type_id id, struct slice text, struct arena *arena,
                                double *value, struct error *err);

/* Writes at least `width` digits backwards from `end`, and returns their start. */
char *digits_write(char *end, uint128 value, int width);
/* Appends at least `width` digits. */
void digits_append(struct buffer *out, uint64_t value, int width);
void integer_format(struct buffer *out, int64_t value);
/* Integers of eight bytes each, which need not be aligned, with commas between them. */
void integer_format_list(struct buffer *out, const char *words, size_t count);
/* The shortest text that reads back as the same real or double. */
void real_format(struct buffer *out, enum type_id id, double value);
