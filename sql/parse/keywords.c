#include "sql/parse/keywords.h"

#include <stdlib.h>

#include "sql/parse/grammar.h"

const struct keyword keywords[] = {
#define RESERVED(token, word) {word, TK_##token, true, true},
#define QUOTED(token, word) {word, TK_##token, false, true},
#define FREE(token, word) {word, TK_##token, false, false},
#include "sql/parse/keywords.def"
};
const size_t keyword_count = COUNT_OF(keywords);

static inline int compare_word(const void *sought, const void *entry)
{
    const struct slice *word = sought;
    const char *keyword = ((const struct keyword *)entry)->word;
    for (size_t i = 0; i < word->size; i++)
        if (word->data[i] != keyword[i])
            return (unsigned char)word->data[i] - (unsigned char)keyword[i];
    return -keyword[word->size];
}

const struct keyword *keyword_find(struct slice word)
{
    if (word.size < 2 || word.size >= sizeof keywords->word)
        return NULL;
    return bsearch(&word, keywords, COUNT_OF(keywords), sizeof *keywords, compare_word);
}

void keyword_append_name(struct buffer *out, const char *name)
{
    struct slice text = slice_of(name);
    bool plain = text.size > 0 && (name[0] < '0' || name[0] > '9') &&
                 strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == text.size;
    const struct keyword *keyword = plain ? keyword_find(text) : NULL;
    if (plain && (keyword == NULL || !keyword->quoted))
        buffer_append(out, text);
    else
        buffer_append_quoted(out, text, '"');
}
