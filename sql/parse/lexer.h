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
