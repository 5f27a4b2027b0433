#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER_CAPACITY_MIN 64

void buffer_free(struct buffer *buffer)
{
    if (buffer->data != NULL) /* Most are never used, and the call costs more than the test. */
        free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    char *data = NULL;
    size_t capacity = MAX(buffer->size + extra + 1, MAX(buffer->capacity * 2, BUFFER_CAPACITY_MIN));
    if (!buffer->failed && extra < SIZE_MAX / 4)
        data = realloc(buffer->data, capacity);
    if (data == NULL) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    size_t needed = 0;
    char *end;
    while ((end = buffer_reserve(buffer, needed)) != NULL) {
        size_t room = buffer->capacity - buffer->size;
        va_list args;
        va_start(args, format);
        needed = (size_t)vsnprintf(end, room, format, args);
        va_end(args);
        if (needed < room) {
            buffer->size += needed;
            return;
        }
    }
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count)
{
    char *end = buffer_reserve(buffer, count);
    if (end != NULL) {
        memset(end, byte, count);
        buffer->size += count;
    }
}

const char *buffer_text(struct buffer *buffer)
{
    char *end = buffer_reserve(buffer, 0);
    if (end == NULL || buffer->failed)
        return "";
    *end = '\0';
    return buffer->data;
}

void buffer_append_quoted(struct buffer *buffer, struct slice text, char quote)
{
    buffer_append_byte(buffer, quote);
    const char *found;
    while (text.size > 0 && (found = memchr(text.data, quote, text.size)) != NULL) {
        size_t size = (size_t)(found - text.data) + 1;
        buffer_append(buffer, slice_make(text.data, size));
        buffer_append_byte(buffer, quote);
        text = slice_skip(text, size);
    }
    buffer_append(buffer, text);
    buffer_append_byte(buffer, quote);
}
