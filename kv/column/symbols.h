/*
 * Text as one-byte codes for its commonest pieces of up to eight bytes, the idea of FSST (Boncz,
 * Neumann and Leis, 2020). It halves most text that a dictionary cannot, at little cost to decode.
 *
 *   symbols  each symbol's size byte and bytes
 *   text     codes; SYMBOL_ESCAPE comes before a byte that stands for itself
 */
#pragma once

#include "base/buffer.h"

#define SYMBOL_ESCAPE 255
/* About how much of a column's text to learn symbols from. */
#define SYMBOL_SAMPLE_SIZE ((size_t)12 << 10)

struct symbols {
    uint64_t bytes[SYMBOL_ESCAPE + 1];
    uint8_t sizes[SYMBOL_ESCAPE + 1];
};

struct symbol_coder;

/* Picks symbols for text like `sample`. `*coder`, for free(), is NULL if they would save little. */
MUST_USE enum status symbols_learn(struct slice sample, struct symbol_coder **coder,
                                   struct error *err);
void symbols_write(const struct symbol_coder *coder, struct buffer *out);
/* Returns the end of the codes, for which `out` needs twice the text's size. */
char *symbols_encode(const struct symbol_coder *coder, struct slice text, char *out);

MUST_USE bool symbols_read(struct slice bytes, struct symbols *symbols);
/* Writes the `size` bytes after the first `skip`, if there are so many. It may scribble on eight
 * more. */
MUST_USE bool symbols_decode(const struct symbols *symbols, struct slice codes, size_t skip,
                             char *out, size_t size);
