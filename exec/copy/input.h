/* Cuts COPY FROM's stream into texts of whole records. */
#pragma once

#include "exec/copy/record.h"
#include "exec/copy/stream.h"

/* Zero it, and set the first three. */
struct input {
    struct stream *stream;
    struct dialect *dialect; /* Its line end is set before the first text is given. */
    const struct cancel *cancel;
    struct buffer rest; /* The start of the next record. */
    bool started;
    bool ended;
};

/* Replaces `text` with about `size` bytes, or a longer record, and padding. Empty at the end. */
MUST_USE enum status input_next(struct input *input, size_t size, struct buffer *text,
                                struct error *err);
