/* Steps through valid UTF-8. */
#pragma once

#include "base/value.h"

static inline bool utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The size of the character that starts with this byte. */
static inline size_t utf8_size(char first)
{
    uint8_t byte = (uint8_t)first;
    return byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
}

bool utf8_is_ascii(struct slice text);
/* In characters. */
size_t utf8_length(struct slice text);
/* The size of the first `count` characters, or of all if there are fewer. */
size_t utf8_offset(struct slice text, uint64_t count);
/* Takes the first character of `text`, which is not empty. */
int32_t utf8_take(struct slice *text);
void utf8_append(struct buffer *out, int32_t code_point);
/* Appends the text with each character's case changed by Unicode's simple mapping. */
MUST_USE enum status utf8_append_case(struct buffer *out, struct slice text, bool upper,
                                      struct error *err);

/*
 * As memmem(), whose set-up costs more than a short search. So this first tries a few places where
 * the first byte stands.
 */
static inline const char *text_find(struct slice text, struct slice part)
{
    enum { TRIES = 8 };
    if (part.size == 0 || part.size > text.size)
        return part.size == 0 ? text.data : NULL;
    const char *at = text.data;
    const char *last = text.data + (text.size - part.size);
    for (int tries = 0; tries < TRIES; tries++, at++) {
        at = memchr(at, part.data[0], (size_t)(last + 1 - at));
        if (at == NULL || (at[part.size - 1] == part.data[part.size - 1] &&
                           (part.size <= 2 || memcmp(at, part.data, part.size) == 0)))
            return at;
    }
    return memmem(at, (size_t)(text.data + text.size - at), part.data, part.size);
}

/* Without the spaces that pad a char(n). */
static inline struct slice text_unpadded(struct slice text)
{
    while (text.size > 0 && text.data[text.size - 1] == ' ')
        text.size--;
    return text;
}
