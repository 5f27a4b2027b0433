#include "sql/types/utf8.h"

#include <stdio.h>
#include <unicode/utf8.h>

#include "base/icu.h"
#include "sql/types/scan.h"
#include "sql/types/type.h"

#define LOW_BITS UINT64_C(0x0101010101010101)
#define HIGH_BITS UINT64_C(0x8080808080808080)

COLD static enum status bad_sequence(struct slice rest, struct error *err)
{
    uint8_t first = (uint8_t)rest.data[0];
    size_t size = first < 0xc0 || first >= 0xf8 ? 1 : MIN(utf8_size(rest.data[0]), rest.size);
    char bytes[24] = "";
    for (size_t i = 0; i < size; i++)
        snprintf(bytes + 5 * i, 6, " 0x%02x", (uint8_t)rest.data[i]);
    return error_set(err, SQLSTATE_INVALID_BYTE_SEQUENCE,
                     "invalid byte sequence for encoding \"UTF8\":%s", bytes);
}

enum status text_validate(struct slice text, struct error *err)
{
    while (text.size > 0) {
        /* Eight bytes from 1 to 127: subtracting one from each borrows nothing. */
        for (; text.size >= 8; text = slice_skip(text, 8)) {
            uint64_t word = load_u64(text.data);
            if (((word - LOW_BITS) | word) & HIGH_BITS)
                break;
        }
        while (text.size > 0 && (int8_t)text.data[0] > 0)
            text = slice_skip(text, 1);
        if (text.size == 0)
            break;
        int32_t size = 0;
        UChar32 code_point;
        U8_NEXT((const uint8_t *)text.data, size, (int32_t)MIN(text.size, 4), code_point);
        if (code_point <= 0)
            return bad_sequence(text, err);
        text = slice_skip(text, (size_t)size);
    }
    return STATUS_OK;
}

bool utf8_is_ascii(struct slice text)
{
    uint64_t seen = 0;
    size_t i = 0;
    for (; i + 8 <= text.size; i += 8)
        seen |= load_u64(text.data + i);
    if (text.size >= 8)
        return ((seen | load_u64(text.data + text.size - 8)) & HIGH_BITS) == 0;
    for (; i < text.size; i++)
        seen |= (uint8_t)text.data[i];
    return (seen & HIGH_BITS) == 0;
}

size_t utf8_length(struct slice text)
{
    size_t length = text.size;
    size_t i = 0;
    for (; i + 8 <= text.size; i += 8) {
        uint64_t word = load_u64(text.data + i);
        length -= ((word & ~(word << 1) & HIGH_BITS) >> 7) * LOW_BITS >> 56;
    }
    for (; i < text.size; i++)
        length -= utf8_continues(text.data[i]);
    return length;
}

size_t utf8_offset(struct slice text, uint64_t count)
{
    if (count >= text.size)
        return text.size;
    size_t size = 0;
    if (count < 8 && text.size >= 8 && (load_u64(text.data) & HIGH_BITS) == 0)
        return count;
    for (; count >= 8 && (load_u64(text.data + size) & HIGH_BITS) == 0; count -= 8)
        size += 8;
    for (; count > 0 && size < text.size; count--)
        size += utf8_size(text.data[size]);
    return MIN(size, text.size);
}

int32_t utf8_take(struct slice *text)
{
    int32_t size = 0;
    UChar32 code_point;
    U8_NEXT_OR_FFFD((const uint8_t *)text->data, size, (int32_t)MIN(text->size, 4), code_point);
    *text = slice_skip(*text, (size_t)size);
    return code_point;
}

void utf8_append(struct buffer *out, int32_t code_point)
{
    uint8_t bytes[U8_MAX_LENGTH];
    size_t size = 0;
    U8_APPEND_UNSAFE(bytes, size, code_point);
    buffer_append(out, slice_make(bytes, size));
}

/* Eight at a time: adding to a byte carries into its top bit from a letter's code on. */
static void change_ascii_case(char *out, struct slice text, bool upper)
{
    const uint64_t first = upper ? 'a' : 'A';
    for (size_t i = 0; i < text.size && text.size < 8; i++)
        out[i] = upper ? ascii_upper(text.data[i]) : ascii_lower(text.data[i]);
    for (size_t i = 0; i < text.size && text.size >= 8; i += 8) {
        size_t at = MIN(i, text.size - 8);
        uint64_t word = load_u64(text.data + at);
        uint64_t letters =
            (word + (0x80 - first) * LOW_BITS) & ~(word + (0x80 - first - 26) * LOW_BITS);
        store_u64(out + at, word ^ (letters & HIGH_BITS) >> 2);
    }
}

enum status utf8_append_case(struct buffer *out, struct slice text, bool upper, struct error *err)
{
    char *end;
    if (utf8_is_ascii(text) && (end = buffer_reserve(out, text.size)) != NULL) {
        change_ascii_case(end, text, upper);
        out->size += text.size;
        return STATUS_OK;
    }
    TRY(icu_load(err));
    while (text.size > 0)
        utf8_append(out, upper ? icu.u_toupper(utf8_take(&text)) : icu.u_tolower(utf8_take(&text)));
    return STATUS_OK;
}
