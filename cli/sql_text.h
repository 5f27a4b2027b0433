/* Reading and writing small pieces of SQL. */
#pragma once

#include <strings.h>

#include "api/bennu.h"
#include "base/buffer.h"

struct sql_token {
    struct slice text; /* Empty at the end. */
    int kind;          /* A BENNU_TOKEN_ constant. */
};

/* Takes the next token that is neither space nor a comment from `*rest`. */
struct sql_token sql_next_token(struct slice *rest);
/* Whether the token is this keyword, in any letter case, or this symbol. */
bool sql_token_is(struct sql_token token, const char *word);
/* Appends the content of a word, which is folded to lower case, or of a quoted name or string. */
void sql_append_unquoted(struct buffer *out, struct sql_token token);

void sql_append_name(struct buffer *out, const char *name);
void sql_append_qualified(struct buffer *out, const char *qualifier, const char *name);
void sql_append_string(struct buffer *out, const char *text);

static inline bool text_is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline struct slice text_trim(struct slice text)
{
    while (text.size > 0 && text_is_space(text.data[0]))
        text = slice_skip(text, 1);
    while (text.size > 0 && text_is_space(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Ignores the case of ASCII letters. */
static inline bool text_is_word(struct slice text, const char *word)
{
    return text.size == strlen(word) &&
           (text.size == 0 || strncasecmp(text.data, word, text.size) == 0);
}
