/* The words that mean something to the grammar. */
#pragma once

#include "base/buffer.h"

struct keyword {
    char word[20]; /* In lower case, and padded with zeros. */
    uint16_t token;
    bool reserved;
    bool quoted; /* When printed as a name. */
};

/* In alphabetical order. */
extern const struct keyword keywords[];
extern const size_t keyword_count;

/* `word` is in lower case. NULL if it is no keyword. */
const struct keyword *keyword_find(struct slice word);

/* Appends a name as SQL, in quotes only if it needs them. */
void keyword_append_name(struct buffer *out, const char *name);
