#include "sql/parse/keywords.h"

#include "sql/parse/grammar.h"

const struct keyword keywords[] = {
#define RESERVED(token, word) {word, TK_##token, true, true},
#define QUOTED(token, word) {word, TK_##token, false, true},
#define FREE(token, word) {word, TK_##token, false, false},
#include "sql/parse/keywords.def"
};
const size_t keyword_count = COUNT_OF(keywords);

static int compare_word(struct slice word, const char *keyword)
{
    for (size_t i = 0; i < word.size; i++)
        if (word.data[i] != keyword[i])
            return (unsigned char)word.data[i] - (unsigned char)keyword[i];
    return -keyword[word.size];
}

const struct keyword *keyword_find(struct slice word)
{
    size_t low = 0;
    size_t high = keyword_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = compare_word(word, keywords[middle].word);
        if (order == 0)
            return &keywords[middle];
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return NULL;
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
