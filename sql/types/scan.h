/* Small steps for reading ASCII from a slice, which each moves forward. They ignore the locale. */
#pragma once

#include "base/slice.h"

static inline bool ascii_is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_space(int c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool ascii_is_letter(int c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline char ascii_lower(int c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline char ascii_upper(int c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
}

/* The value of a digit in a base up to 16, or 16 for any other character. */
static inline int ascii_hex_value(int c)
{
    c = (unsigned char)ascii_lower(c);
    return ascii_is_digit(c) ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : 16;
}

/* Ignoring the case of ASCII letters. */
static inline bool ascii_equal(struct slice a, struct slice b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
            return false;
    return true;
}

static inline bool ascii_is_word(struct slice text, const char *word)
{
    return ascii_equal(text, slice_of(word));
}

/* The byte that lies `ahead`, or 0 past the end. */
static inline char scan_peek(struct slice text, size_t ahead)
{
    return ahead < text.size ? text.data[ahead] : '\0';
}

static inline struct slice scan_take(struct slice *text, size_t size)
{
    struct slice taken = {text->data, size};
    *text = slice_skip(*text, size);
    return taken;
}

static inline bool scan_byte(struct slice *text, char byte)
{
    bool found = text->size > 0 && text->data[0] == byte;
    *text = slice_skip(*text, found);
    return found;
}

/* Ignoring case. */
static inline bool scan_word(struct slice *text, const char *word)
{
    size_t size = strlen(word);
    bool found = text->size >= size && ascii_is_word(slice_make(text->data, size), word);
    *text = slice_skip(*text, found ? size : 0);
    return found;
}

static inline struct slice scan_while(struct slice *text, bool (*belongs)(int))
{
    size_t size = 0;
    while (size < text->size && belongs(text->data[size]))
        size++;
    return scan_take(text, size);
}

static inline bool scan_space(struct slice *text)
{
    return scan_while(text, ascii_is_space).size > 0;
}

/* Takes a plus or minus, if there is one. True for a minus. */
static inline bool scan_sign(struct slice *text)
{
    return !scan_byte(text, '+') && scan_byte(text, '-');
}

/* The number that digits spell, which stops growing at INT64_MAX. */
static inline int64_t digits_value(struct slice digits)
{
    int64_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digits.data[i] - '0', &value))
            return INT64_MAX;
    return value;
}

static inline struct slice ascii_trim(struct slice text)
{
    scan_space(&text);
    while (text.size > 0 && ascii_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}
