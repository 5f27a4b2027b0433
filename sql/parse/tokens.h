/*
 * The grammar's tokens: the lexer's, decoded into an arena. Where one token of lookahead is too
 * little for the grammar, a phrase such as IF NOT EXISTS is one token.
 */
#pragma once

#include "sql/parse/syntax.h"

struct token {
    const char *text; /* With a NUL after it. A word is in lower case, and quotes are undone. */
    uint32_t size;
    uint32_t position; /* Of its first byte, from 1. */
    uint32_t end;      /* The bytes of the text through its last. */
    int kind;          /* TK_*, or 0 at a semicolon or the end. */
};

struct token_reader {
    struct arena *arena;
    struct slice sql;
    struct token token; /* The last that was read. */
    uint32_t previous_end;
};

MUST_USE enum status token_next(struct token_reader *reader, struct error *err);
/* 42601: `problem` "at or near" the last token. */
enum status token_error(const struct token_reader *reader, const char *problem, struct error *err);
/* Reads the inside of a TK_HINT. */
MUST_USE enum status token_hints(const struct token_reader *reader, struct token comment,
                                 syntax_hint_list *hints, struct error *err);

/* Undoes the quotes and escapes of a string or quoted name that the lexer has delimited. */
MUST_USE enum status token_unquote(struct arena *arena, struct slice quoted, struct slice *text,
                                   struct error *err);
