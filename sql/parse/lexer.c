#include "sql/parse/lexer.h"

/* Reads as if the text went on with NULs. */
static inline int byte_at(struct slice text, size_t at)
{
    return at < text.size ? (unsigned char)text.data[at] : 0;
}

static inline bool is_space(int byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* `bytes` is a literal, so this folds into the test of a bit. */
ALWAYS_INLINE bool is_one_of(int byte, const char *bytes)
{
    bool found = false;
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(bytes); i++)
        found = found || byte == bytes[i];
    return found;
}

static inline bool has_pair(struct slice text, size_t at, const char *pair)
{
    return byte_at(text, at) == pair[0] && byte_at(text, at + 1) == pair[1];
}

static size_t unfinished(struct slice text, enum lexeme *kind)
{
    *kind = LEXEME_UNFINISHED;
    return text.size;
}

static size_t scan_line_comment(struct slice text, size_t at)
{
    while (at < text.size && text.data[at] != '\n' && text.data[at] != '\r')
        at++;
    return at;
}

static size_t scan_block_comment(struct slice text, enum lexeme *kind)
{
    size_t depth = 1;
    for (size_t at = 2; at < text.size; at++) {
        if (has_pair(text, at, "/*")) {
            depth++;
            at++;
        } else if (has_pair(text, at, "*/")) {
            at++;
            if (--depth == 0)
                return at + 1;
        }
    }
    return unfinished(text, kind);
}

/* A string goes on after space that holds a line break. Gives the place of its quote, or 0. */
static size_t find_continuation(struct slice text, size_t at)
{
    bool broken = false;
    for (;;) {
        int byte = byte_at(text, at);
        if (is_space(byte)) {
            broken |= byte == '\n' || byte == '\r';
            at++;
        } else if (has_pair(text, at, "--")) {
            at = scan_line_comment(text, at);
        } else {
            return broken && byte == '\'' ? at : 0;
        }
    }
}

/* `at` is the opening quote. */
static size_t scan_quoted(struct slice text, size_t at, bool escapes, enum lexeme *kind)
{
    char quote = text.data[at];
    *kind = quote == '"' ? LEXEME_QUOTED_NAME : LEXEME_STRING;
    for (at++; at < text.size; at++) {
        if (!escapes) {
            const char *found = memchr(text.data + at, quote, text.size - at);
            if (found == NULL)
                break;
            at = (size_t)(found - text.data);
        }
        if (text.data[at] == '\\' || (text.data[at] == quote && byte_at(text, at + 1) == quote)) {
            at++;
        } else if (text.data[at] == quote) {
            size_t next = quote == '"' ? 0 : find_continuation(text, at + 1);
            if (next == 0)
                return at + 1;
            at = next;
        }
    }
    return unfinished(text, kind);
}

static size_t scan_word_tail(struct slice text, size_t at, bool dollars)
{
    for (;; at++) {
        int byte = byte_at(text, at);
        if (!lexer_starts_word(byte) && !lexer_is_digit(byte) && !(dollars && byte == '$'))
            return at;
    }
}

/* A parameter, a dollar-quoted string or a stray sign. */
static size_t scan_dollar(struct slice text, enum lexeme *kind)
{
    *kind = LEXEME_SYMBOL;
    size_t at = scan_word_tail(text, 1, false);
    if (lexer_is_digit(byte_at(text, 1)))
        return at;
    if (byte_at(text, at) != '$')
        return 1;
    size_t tag = at + 1;
    const char *close = memmem(text.data + tag, text.size - tag, text.data, tag);
    if (close == NULL)
        return unfinished(text, kind);
    *kind = LEXEME_STRING;
    return (size_t)(close - text.data) + tag;
}

static size_t scan_digits(struct slice text, size_t at)
{
    while (lexer_is_digit(byte_at(text, at)) ||
           (byte_at(text, at) == '_' && lexer_is_digit(byte_at(text, at + 1))))
        at++;
    return at;
}

/* Letters that touch the number are part of the token, be they digits of another base or junk. */
static size_t scan_number(struct slice text)
{
    size_t at = scan_digits(text, 0);
    if (byte_at(text, at) == '.' && byte_at(text, at + 1) != '.')
        at = scan_digits(text, at + 1);
    if ((byte_at(text, at) | 0x20) == 'e' && is_one_of(byte_at(text, at + 1), "+-"))
        at += 2;
    return scan_word_tail(text, at, false);
}

/* A question mark may be a parameter, so it joins other signs only in JSON's operators. */
static size_t scan_operator(struct slice text)
{
    if (text.data[0] == '?')
        return has_pair(text, 1, "||") || !is_one_of(byte_at(text, 1), "|&") ? 1 : 2;
    if (has_pair(text, 0, "@?"))
        return 2;
    /* No operator is this long. The bound keeps a run of signs from being read again and again. */
    const size_t size_max = 64;
    size_t size = 0;
    bool unusual = false;
    while (size < size_max && is_one_of(byte_at(text, size), "+-*/<>=~!@#%^&|`") &&
           !has_pair(text, size, "--") && !has_pair(text, size, "/*"))
        unusual |= is_one_of(text.data[size++], "~!@#%^&|`");
    while (size > 1 && !unusual && is_one_of(text.data[size - 1], "+-"))
        size--;
    return MAX(size, 1);
}

static size_t scan_word(struct slice text, enum lexeme *kind)
{
    int letter = text.data[0] | 0x20;
    if (byte_at(text, 1) == '\'' && is_one_of(letter, "benx"))
        return scan_quoted(text, 1, letter == 'e', kind);
    if (letter == 'u' && byte_at(text, 1) == '&' && is_one_of(byte_at(text, 2), "'\""))
        return scan_quoted(text, 2, false, kind);
    *kind = LEXEME_WORD;
    return scan_word_tail(text, 1, true);
}

size_t lexer_scan(struct slice text, enum lexeme *kind)
{
    int byte = byte_at(text, 0);
    if (text.size == 0 || is_space(byte)) {
        size_t size = 0;
        while (is_space(byte_at(text, size)))
            size++;
        *kind = LEXEME_SPACE;
        return size;
    }
    if (lexer_starts_word(byte))
        return scan_word(text, kind);
    if (lexer_is_digit(byte) || (byte == '.' && lexer_is_digit(byte_at(text, 1)))) {
        *kind = LEXEME_NUMBER;
        return scan_number(text);
    }
    *kind = LEXEME_SYMBOL;
    switch (byte) {
    case '(':
    case ')':
    case ',':
    case ';':
        return 1;
    case '\'':
    case '"':
        return scan_quoted(text, 0, false, kind);
    case '$':
        return scan_dollar(text, kind);
    case ':':
        return is_one_of(byte_at(text, 1), ":=") ? 2 : 1;
    default:
        if (!has_pair(text, 0, "--") && !has_pair(text, 0, "/*"))
            return scan_operator(text);
        *kind = LEXEME_COMMENT;
        return byte == '-' ? scan_line_comment(text, 0) : scan_block_comment(text, kind);
    }
}

size_t lexer_skip(struct slice text)
{
    size_t at = 0;
    for (;;) {
        while (is_space(byte_at(text, at)))
            at++;
        if (!has_pair(text, at, "--") && !has_pair(text, at, "/*"))
            return at;
        enum lexeme kind;
        size_t size = lexer_scan(slice_skip(text, at), &kind);
        if (kind != LEXEME_COMMENT)
            return at;
        at += size;
    }
}
