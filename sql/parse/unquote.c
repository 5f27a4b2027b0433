/* The forms of quoted text: '...', "...", $tag$...$tag$, E'...', U&'...' and U&"...". */
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include "sql/parse/lexer.h"
#include "sql/parse/tokens.h"
#include "sql/types/type.h"

/* No escape is shorter than what it stands for, so `out` needs no more room than `in` has. */
struct unquoter {
    const char *in;
    const char *end; /* The closing quote. */
    char *out;
    uint32_t lead; /* The first half of a surrogate pair, or 0. */
};

/* Reads up to `most` digits, and says how many there were. */
static int read_digits(struct unquoter *u, int base, int most, uint32_t *value)
{
    int count = 0;
    for (*value = 0; count < most && u->in < u->end && lexer_digit_value(*u->in) < base; count++)
        *value = *value * (uint32_t)base + (uint32_t)lexer_digit_value(*u->in++);
    return count;
}

static enum status broken_pair(struct error *err)
{
    return error_set(err, SQLSTATE_SYNTAX_ERROR, "invalid Unicode surrogate pair");
}

static enum status read_code_point(struct unquoter *u, int digits, const char *sqlstate,
                                   struct error *err)
{
    uint32_t code;
    if (read_digits(u, 16, digits, &code) != digits)
        return error_set(err, sqlstate, "invalid Unicode escape");
    if ((u->lead != 0) != U16_IS_TRAIL(code))
        return broken_pair(err);
    if (U16_IS_LEAD(code)) {
        u->lead = code;
        return STATUS_OK;
    }
    if (u->lead != 0)
        code = (uint32_t)U16_GET_SUPPLEMENTARY(u->lead, code);
    u->lead = 0;
    if (code == 0 || code > 0x10FFFF)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "invalid Unicode escape value");
    size_t size = 0;
    U8_APPEND_UNSAFE(u->out, size, code);
    u->out += size;
    return STATUS_OK;
}

static enum status put_byte(struct unquoter *u, uint32_t byte, struct error *err)
{
    *u->out++ = (char)byte;
    return u->lead != 0 ? broken_pair(err) : STATUS_OK;
}

static enum status read_c_escape(struct unquoter *u, struct error *err)
{
    static const char letters[] = "bfnrtv";
    static const char controls[] = "\b\f\n\r\t\v";
    uint32_t value;
    if (read_digits(u, 8, 3, &value) > 0)
        return put_byte(u, value, err);
    char letter = *u->in++;
    if (letter == 'u' || letter == 'U')
        return read_code_point(u, letter == 'u' ? 4 : 8, SQLSTATE_INVALID_ESCAPE, err);
    if (letter == 'x' && read_digits(u, 16, 2, &value) > 0)
        return put_byte(u, value, err);
    const char *known = memchr(letters, letter, sizeof letters - 1);
    return put_byte(u, (unsigned char)(known != NULL ? controls[known - letters] : letter), err);
}

static enum status read_unicode_escape(struct unquoter *u, struct error *err)
{
    if (*u->in == '\\')
        return put_byte(u, (unsigned char)*u->in++, err);
    bool wide = *u->in == '+';
    u->in += wide;
    return read_code_point(u, wide ? 6 : 4, SQLSTATE_SYNTAX_ERROR, err);
}

/* `style` is the prefix's letter in lower case, or 0. */
static enum status read_quoted(struct unquoter *u, int style, struct error *err)
{
    char quote = *u->end;
    while (u->in < u->end) {
        char byte = *u->in++;
        if (byte == '\\' && style == 'e') {
            TRY(read_c_escape(u, err));
        } else if (byte == '\\' && style == 'u') {
            TRY(read_unicode_escape(u, err));
        } else if (byte == quote && *u->in != quote) { /* It goes on in the next line. */
            u->in += lexer_skip(slice_make(u->in, (size_t)(u->end - u->in))) + 1;
        } else {
            u->in += byte == quote;
            TRY(put_byte(u, (unsigned char)byte, err));
        }
    }
    return u->lead != 0 ? broken_pair(err) : STATUS_OK;
}

enum status token_unquote(struct arena *arena, struct slice quoted, struct slice *text,
                          struct error *err)
{
    char last = quoted.data[quoted.size - 1];
    const char *open = memchr(quoted.data + (last == '$'), last, quoted.size - 1);
    size_t prefix = (size_t)(open - quoted.data) + 1;
    *text = slice_make(open + 1, quoted.size - prefix - (last == '$' ? prefix : 1));
    char *copy;
    TRY_ALLOC(copy = arena_text(arena, *text), err);
    int style = last == '$' || prefix == 1 ? 0 : quoted.data[0] | 0x20;
    if (style == 'b' || style == 'x')
        return error_set(err, SQLSTATE_UNSUPPORTED, "bit strings are not supported");
    if (last == '$' || (style == 0 && memchr(copy, last, text->size) == NULL)) {
        text->data = copy;
        return STATUS_OK;
    }
    struct unquoter u = {text->data, text->data + text->size, copy};
    TRY(read_quoted(&u, style, err));
    *u.out = '\0';
    *text = slice_make(copy, (size_t)(u.out - copy));
    return style == 'e' ? text_validate(*text, err) : STATUS_OK;
}
