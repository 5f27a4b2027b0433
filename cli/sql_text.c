#include "cli/sql_text.h"

#include <ctype.h>

struct sql_token sql_next_token(struct slice *rest)
{
    while (rest->size > 0) {
        struct sql_token token = {.text.data = rest->data};
        token.text.size = bennu_token(rest->data, rest->size, &token.kind);
        *rest = slice_skip(*rest, token.text.size);
        if (token.kind != BENNU_TOKEN_SPACE && token.kind != BENNU_TOKEN_COMMENT)
            return token;
    }
    return (struct sql_token){*rest, BENNU_TOKEN_SPACE};
}

bool sql_token_is(struct sql_token token, const char *word)
{
    return text_is_word(token.text, word);
}

void sql_append_unquoted(struct buffer *out, struct sql_token token)
{
    struct slice text = token.text;
    if (token.kind != BENNU_TOKEN_QUOTED_NAME && token.kind != BENNU_TOKEN_STRING) {
        for (size_t i = 0; i < text.size; i++)
            buffer_append_byte(out, tolower((unsigned char)text.data[i]));
        return;
    }
    for (size_t i = 1; i + 1 < text.size; i++) {
        buffer_append_byte(out, text.data[i]);
        i += text.data[i] == text.data[0];
    }
}

void sql_append_name(struct buffer *out, const char *name)
{
    buffer_append_quoted(out, slice_of(name), '"');
}

void sql_append_qualified(struct buffer *out, const char *qualifier, const char *name)
{
    if (*qualifier != '\0') {
        sql_append_name(out, qualifier);
        buffer_append_byte(out, '.');
    }
    sql_append_name(out, name);
}

void sql_append_string(struct buffer *out, const char *text)
{
    buffer_append_quoted(out, slice_of(text), '\'');
}
