/* COPY's bytes: a file, a gzipped file or a callback, in any encoding. Here they are UTF-8. */
#pragma once

#include "exec/copy/copy.h"

struct stream;

/* `encoding` is iconv's name, or NULL. The arena closes the stream. */
MUST_USE enum status stream_open(struct arena *arena, const struct copy_request *request,
                                 const char *encoding, bool writes, struct stream **stream,
                                 struct error *err);

/* Appends some bytes, about `size` at most. Appends none only at the end. */
MUST_USE enum status stream_read(struct stream *stream, struct buffer *out, size_t size,
                                 struct error *err);
/* The bytes that have been taken from the source, and its size; 0 if that is not known. */
uint64_t stream_position(const struct stream *stream);
uint64_t stream_size(const struct stream *stream);

/* `bytes` end with a whole character. */
MUST_USE enum status stream_write(struct stream *stream, struct slice bytes, struct error *err);
MUST_USE enum status stream_finish(struct stream *stream, struct error *err);
