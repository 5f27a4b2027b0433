/* Finds the name that a misspelt one probably meant. */
#pragma once

#include "base/compiler.h"

/* Start with `{.wanted = name}`, and offer each candidate. */
struct spelling {
    const char *wanted;
    const char *best; /* NULL until a candidate comes close enough. */
    size_t distance;
};

/* True if the candidate is the best so far. */
bool spelling_offer(struct spelling *spelling, const char *candidate);
