/*
 * Turns vectors into keys: integers or bytes that are identical for equal values and order as the
 * values do. This is the types' normal form, except that a numeric of at most 18 declared digits
 * becomes its units. So keys from two columns are comparable only through normalizer_common_type().
 */
#pragma once

#include "exec/query/rows/row_buffer.h"
#include "sql/types/type.h"

/* Belongs to one thread. */
struct normalizer {
    struct type type;
    enum value_kind kind; /* Of the keys. */
    bool plain;           /* Values are their own keys. */
    bool unordered;       /* The owner may set it if keys only meet others made so, for equality. */
    struct arena *arena;
    struct vector_buffer keys;
    struct arena bytes;
};

/* `arena` frees the normalizer, which must not move. */
MUST_USE enum status normalizer_init(struct normalizer *normalizer, struct type type,
                                     struct arena *arena, struct error *err);
/* The type under which to normalise both sides of a comparison. */
struct type normalizer_common_type(struct type a, struct type b);
enum value_kind normalizer_kind(struct type type);

/* The keys of the selected rows, in any form. They are valid until the next call. */
MUST_USE enum status normalizer_apply(struct normalizer *normalizer, const struct vector *values,
                                      struct selection selection, struct vector *keys,
                                      struct error *err);
/* The key's bytes lie in the value's or in `arena`. */
MUST_USE enum status normalizer_key(struct type type, const struct value *value,
                                    struct arena *arena, struct value *key, struct error *err);
