/*
 * A file's text, unzipped and in UTF-8, as often as it is wanted. What cannot be read twice, or
 * needs recoding, is first copied to a temporary file.
 */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "base/buffer.h"

struct input {
    const char *name; /* For messages. */
    const char *path;
    FILE *copy;
    gzFile stream;
    uint64_t size; /* As stored. */
};

/* `path` may be "-" for standard input. `encoding` is a name that iconv knows, or NULL. */
MUST_USE enum status input_init(struct input *input, const char *path, const char *encoding,
                                struct error *err);
void input_free(struct input *input);

/* Starts at the beginning. */
MUST_USE enum status input_start(struct input *input, struct error *err);
void input_stop(struct input *input);
/* Appends `size` bytes to `text`, or fewer and sets `*ended`. */
MUST_USE enum status input_read(struct input *input, size_t size, struct buffer *text, bool *ended,
                                struct error *err);
/* How much of `size` has been read. */
uint64_t input_position(const struct input *input);
