/* Finds a value by its rank without sorting all of them. */
#pragma once

#include "sql/types/type.h"

/* Integers, the bits of reals or positions in `values`, which are reordered as they are searched.
 */
struct selector {
    enum value_kind kind;
    int64_t *words;
    size_t count;
    const struct value *values; /* Or NULL. */
    struct type type;           /* Of those. */
    uint8_t *settled; /* By position: no word before it is greater, and none after it is less. */
};

/* Copies the words into `arena`. */
MUST_USE enum status selector_init(struct selector *selector, enum value_kind kind,
                                   struct slice words, struct arena *arena, struct error *err);
/* For any ordered type. The values, of which none is NULL, are not copied. */
MUST_USE enum status selector_init_values(struct selector *selector, struct type type,
                                          const struct value *values, size_t count,
                                          struct arena *arena, struct error *err);
/* The value at `rank`, from 0, in ascending order. Each search makes the later ones shorter. */
struct value selector_find(struct selector *selector, size_t rank);
