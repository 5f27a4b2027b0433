#include "cli/print/display.h"

#include <math.h>
#include <stdio.h>
#include <unicode/utf8.h>

#include "base/icu.h"

#define TAB_WIDTH 8

struct slice display_take_line(struct slice *rest)
{
    struct slice line = *rest;
    const char *end = line.size > 0 ? memchr(line.data, '\n', line.size) : NULL;
    if (end == NULL) {
        *rest = slice_make(NULL, 0);
        return line;
    }
    line.size = (size_t)(end - line.data);
    *rest = slice_skip(*rest, line.size + 1);
    return line;
}

/* `*code` is negative if the bytes are not UTF-8. */
static size_t decode(struct slice text, UChar32 *code)
{
    int32_t size = 0;
    U8_NEXT((const uint8_t *)text.data, size, (int32_t)MIN(text.size, U8_MAX_LENGTH), *code);
    return *code < 0 ? 1 : (size_t)size;
}

size_t display_character_size(struct slice text)
{
    UChar32 code;
    return decode(text, &code);
}

/* Without ICU, a table that is out of line is better than none. */
static size_t code_width(UChar32 code)
{
    struct error ignored;
    if (icu_load(&ignored) != STATUS_OK)
        return 1;
    if ((U_MASK(icu.u_charType(code)) & (U_GC_MN_MASK | U_GC_ME_MASK | U_GC_CF_MASK)) != 0)
        return 0;
    int width = icu.u_getIntPropertyValue(code, UCHAR_EAST_ASIAN_WIDTH);
    return width == U_EA_WIDE || width == U_EA_FULLWIDTH ? 2 : 1;
}

/* Takes one character that is not printable ASCII from `*rest`, and returns its width. */
static size_t append_special(struct buffer *out, struct slice *rest)
{
    UChar32 code;
    struct slice shown = {rest->data, decode(*rest, &code)};
    *rest = slice_skip(*rest, shown.size);
    char escape[8];
    if (code == '\r')
        shown = SLICE("\\r");
    else if (code < 0x80)
        shown =
            slice_make(escape, snprintf(escape, sizeof escape, "\\x%02X", (uint8_t)*shown.data));
    else if (code < 0xA0)
        shown = slice_make(escape, snprintf(escape, sizeof escape, "\\u%04X", (unsigned)code));
    if (out != NULL)
        buffer_append(out, shown);
    return code < 0xA0 ? shown.size : code_width(code);
}

/* Takes the printable ASCII at the start of `*rest`, and returns its width. */
static size_t append_plain(struct buffer *out, struct slice *rest)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] >= ' ' && rest->data[size] <= '~')
        size++;
    if (out != NULL)
        buffer_append(out, slice_make(rest->data, size));
    *rest = slice_skip(*rest, size);
    return size;
}

size_t display_append_line(struct buffer *out, struct slice text)
{
    size_t width = append_plain(out, &text);
    while (text.size > 0) {
        if (text.data[0] == '\t') {
            size_t spaces = TAB_WIDTH - width % TAB_WIDTH;
            if (out != NULL)
                buffer_repeat(out, ' ', spaces);
            width += spaces;
            text = slice_skip(text, 1);
        } else {
            width += append_special(out, &text);
        }
        width += append_plain(out, &text);
    }
    return width;
}

size_t display_width(struct slice text)
{
    size_t widest = 0;
    while (text.data != NULL) {
        size_t width = display_append_line(NULL, display_take_line(&text));
        widest = MAX(widest, width);
    }
    return widest;
}

void display_append(struct buffer *out, struct slice text)
{
    for (append_plain(out, &text); text.size > 0; append_plain(out, &text)) {
        if (text.data[0] == '\t' || text.data[0] == '\n') {
            buffer_append_byte(out, text.data[0]);
            text = slice_skip(text, 1);
        } else {
            append_special(out, &text);
        }
    }
}

void display_append_size(struct buffer *out, double bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    buffer_printf(out, "%.*f %s", unit > 0 && bytes < 10, bytes, units[unit]);
}

void display_append_bar(struct buffer *out, double fraction, size_t width)
{
    static const char *const blocks[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t eighths = fraction > 0 ? (size_t)fmax(1, round(fmin(fraction, 1) * 8 * width)) : 0;
    for (size_t i = 0; i < width; i++) {
        size_t part = MIN(eighths, 8);
        buffer_append_text(out, blocks[part]);
        eighths -= part;
    }
}
