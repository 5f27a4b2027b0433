/* The least and greatest of a vector's integers, found without unpacking them. */
#pragma once

#include "base/vector.h"

/* Empty if `min` is above `max`. */
struct integer_range {
    int64_t min;
    int64_t max;
};

#define INTEGER_RANGE_EMPTY ((struct integer_range){INT64_MAX, INT64_MIN})

/* Whether the vector is a run of machine integers: packed, or flat and of KIND_INTEGER. */
static inline bool vector_has_words(const struct vector *vector)
{
    return vector->form == VECTOR_PACKED ||
           (vector->form == VECTOR_FLAT && vector->kind == KIND_INTEGER);
}

/* Such a vector as a packed one, so that one loop serves both. */
static inline struct vector vector_as_packed(const struct vector *vector)
{
    assert(vector_has_words(vector));
    if (vector->form == VECTOR_PACKED)
        return *vector;
    return (struct vector){.kind = KIND_INTEGER,
                           .form = VECTOR_PACKED,
                           .width = sizeof(int64_t),
                           .data = vector->data,
                           .nulls = vector->nulls};
}

/* Whether adding the base to a narrow element may wrap around, and so upset order and sums. */
static inline bool vector_may_wrap(const struct vector *packed)
{
    return packed->width < sizeof(int64_t) && packed->base > INT64_MAX - UINT32_MAX;
}

/* Over the selected rows that are not NULL, of a vector that has words. */
struct integer_range vector_range(const struct vector *vector, struct selection selection);

/* The selected rows that are not NULL. `rows`, which may be the selection's own, holds them. */
struct selection vector_drop_nulls(const struct vector *vector, struct selection selection,
                                   uint16_t *rows);
