/* Finds a number by its rank without sorting all of them. */
#pragma once

#include "base/value.h"

/* Integers, or the bits of reals, which are reordered as they are searched. */
struct selector {
    enum value_kind kind;
    int64_t *words;
    size_t count;
    uint8_t *settled; /* By position: no word before it is greater, and none after it is less. */
};

/* Copies the words into `arena`. */
MUST_USE enum status selector_init(struct selector *selector, enum value_kind kind,
                                   struct slice words, struct arena *arena, struct error *err);
/* The value at `rank`, from 0, in ascending order. Each search makes the later ones shorter. */
struct value selector_find(struct selector *selector, size_t rank);
