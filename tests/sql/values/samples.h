/* The texts that generated expressions are built from. Each list is one string, cut at " | ". */
#pragma once

#include "sql/types/type.h"

/* Values of the type, edge cases among them. */
const char *samples_of_type(struct type type);
/* Texts that mean something as this argument of this function, such as units; or NULL. */
const char *samples_of_argument(const char *function, size_t place, struct type first);
/* Odd and wrong spellings, for the type's input function; or NULL. */
const char *samples_of_input(struct type type);

size_t samples_count(const char *list);
struct slice samples_get(const char *list, size_t index);
