/*
 * Bytes that grow at the end. A zeroed buffer is empty and ready.
 *
 * Appending never reports failure: without memory the buffer sets `failed` and its content is
 * meaningless from then on. Call buffer_check() before using the content.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
};

void buffer_free(struct buffer *buffer);
MUST_USE bool buffer_grow(struct buffer *buffer, size_t extra);
PRINTF_LIKE(2, 3) void buffer_printf(struct buffer *buffer, const char *format, ...);
void buffer_repeat(struct buffer *buffer, char byte, size_t count);
/* The content with a NUL after it that `size` does not count; "" if the buffer has failed. */
const char *buffer_text(struct buffer *buffer);
/* `text` between two `quote` bytes, with each one inside it doubled, as SQL and CSV quote. */
void buffer_append_quoted(struct buffer *buffer, struct slice text, char quote);

/* Room for `extra` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
MUST_USE static inline char *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (UNLIKELY(extra >= buffer->capacity - buffer->size) && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_append(struct buffer *buffer, struct slice bytes)
{
    char *end = buffer_reserve(buffer, bytes.size);
    if (end != NULL) {
        slice_write(end, bytes);
        buffer->size += bytes.size;
    }
}

static inline void buffer_append_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, slice_of(text));
}

static inline void buffer_append_byte(struct buffer *buffer, int byte)
{
    char narrow = (char)byte;
    buffer_append(buffer, slice_make(&narrow, 1));
}

/* The low `size` bytes of `value`, little-endian. */
static inline void buffer_append_fixed(struct buffer *buffer, uint64_t value, size_t size)
{
    buffer_append(buffer, slice_make(&value, size));
}

static inline void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
    char *end = buffer_reserve(buffer, VARINT_SIZE_MAX);
    if (end != NULL)
        buffer->size += (size_t)(varint_write(end, value) - end);
}

/* The size as a varint, then the bytes. */
static inline void buffer_append_sized(struct buffer *buffer, struct slice bytes)
{
    buffer_append_varint(buffer, bytes.size);
    buffer_append(buffer, bytes);
}

/* Empties the buffer and keeps its memory. */
static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
    buffer->failed = false;
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return slice_make(buffer->data != NULL ? buffer->data : "", buffer->size);
}

MUST_USE static inline enum status buffer_check(const struct buffer *buffer, struct error *err)
{
    return UNLIKELY(buffer->failed) ? error_out_of_memory(err) : STATUS_OK;
}
