/* Splits SQL text into tokens, by PostgreSQL's rules. Needs no memory and never fails. */
#pragma once

#include "base/slice.h"

/* In the order of BENNU_TOKEN_*. */
enum lexeme {
    LEXEME_SPACE,
    LEXEME_COMMENT,
    LEXEME_WORD,
    LEXEME_QUOTED_NAME,
    LEXEME_STRING,
    LEXEME_NUMBER,
    LEXEME_SYMBOL,
    LEXEME_UNFINISHED,
};

/* The length of the first token, which is 0 only if the text is empty. */
size_t lexer_scan(struct slice text, enum lexeme *kind);

/* The length of the space and comments that the text starts with. */
size_t lexer_skip(struct slice text);

static inline bool lexer_is_digit(int byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool lexer_starts_word(int byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' || (byte & 0x80) != 0;
}

/* 16 for anything but a hexadecimal digit. */
static inline int lexer_digit_value(int byte)
{
    if (lexer_is_digit(byte))
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : 16;
}
