#include "sql/types/bytea.h"

#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"

ALWAYS_INLINE void write_hex(char *to, uint8_t byte)
{
    static const char digits[] = "0123456789abcdef";
    to[0] = digits[byte >> 4];
    to[1] = digits[byte & 15];
}

void hex_append(struct buffer *out, struct slice bytes)
{
    char *end = buffer_reserve(out, 2 * bytes.size);
    if (end == NULL)
        return;
    for (size_t i = 0; i < bytes.size; i++)
        write_hex(end + 2 * i, (uint8_t)bytes.data[i]);
    out->size += 2 * bytes.size;
}

static bool scan_hex_pair(struct slice *text, char *byte)
{
    int high = ascii_hex_value(scan_peek(*text, 0));
    int low = ascii_hex_value(scan_peek(*text, 1));
    if (high > 15 || low > 15)
        return false;
    *byte = (char)(high << 4 | low);
    *text = slice_skip(*text, 2);
    return true;
}

enum status hex_parse(struct slice text, struct arena *arena, struct slice *bytes,
                      struct error *err)
{
    char *out;
    size_t size = 0;
    TRY_ALLOC(out = arena_alloc(arena, text.size / 2), err);
    for (scan_space(&text); scan_hex_pair(&text, out + size); scan_space(&text))
        size++;
    *bytes = slice_make(out, size);
    if (text.size == 0)
        return STATUS_OK;
    text = slice_skip(text, ascii_hex_value(text.data[0]) < 16);
    if (text.size == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "invalid hexadecimal data: odd number of digits");
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid hexadecimal digit: \"%.*s\"",
                     (int)utf8_offset(text, 1), text.data);
}

enum status bytea_unescape(struct slice text, struct arena *arena, struct slice *bytes,
                           struct error *err)
{
    char *out;
    size_t size = 0;
    TRY_ALLOC(out = arena_alloc(arena, text.size), err);
    while (text.size > 0) {
        if (!scan_byte(&text, '\\') || scan_peek(text, 0) == '\\') {
            out[size++] = scan_take(&text, 1).data[0];
            continue;
        }
        int high = ascii_hex_value(scan_peek(text, 0));
        int middle = ascii_hex_value(scan_peek(text, 1));
        int low = ascii_hex_value(scan_peek(text, 2));
        if (high > 3 || middle > 7 || low > 7)
            return error_set(err, SQLSTATE_INVALID_TEXT, "invalid input syntax for type bytea");
        out[size++] = (char)(high << 6 | middle << 3 | low);
        text = slice_skip(text, 3);
    }
    *bytes = slice_make(out, size);
    return STATUS_OK;
}

enum status bytea_parse(struct slice text, struct arena *arena, struct slice *bytes,
                        struct error *err)
{
    return slice_starts_with(text, SLICE("\\x")) ? hex_parse(slice_skip(text, 2), arena, bytes, err)
                                                 : bytea_unescape(text, arena, bytes, err);
}

enum status uuid_parse(struct slice text, struct arena *arena, struct slice *bytes,
                       struct error *err)
{
    char *out;
    struct slice rest = text;
    bool braced = scan_byte(&rest, '{');
    TRY_ALLOC(out = arena_alloc(arena, UUID_SIZE), err);
    for (size_t i = 0; i < UUID_SIZE; i++) {
        if (i > 0 && i % 2 == 0)
            scan_byte(&rest, '-');
        if (!scan_hex_pair(&rest, out + i))
            return type_bad_input(TYPE_UUID, text, err);
    }
    if ((braced && !scan_byte(&rest, '}')) || rest.size > 0)
        return type_bad_input(TYPE_UUID, text, err);
    *bytes = slice_make(out, UUID_SIZE);
    return STATUS_OK;
}

void uuid_format(struct buffer *out, struct slice bytes)
{
    static const uint8_t places[] = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
    enum { TEXT_SIZE = 36 };
    char *text = buffer_reserve(out, TEXT_SIZE);
    if (text == NULL)
        return;
    memset(text, '-', TEXT_SIZE);
    for (size_t i = 0; i < MIN(bytes.size, sizeof places); i++)
        write_hex(text + places[i], (uint8_t)bytes.data[i]);
    out->size += TEXT_SIZE;
}
