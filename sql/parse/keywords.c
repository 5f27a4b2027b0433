#include "sql/parse/keywords.h"

#include "sql/parse/grammar.h"

const struct keyword keywords[] = {
#define RESERVED(token, word) {word, TK_##token, true, true},
#define QUOTED(token, word) {word, TK_##token, false, true},
#define FREE(token, word) {word, TK_##token, false, false},
#include "base/search.h"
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
    size_t place = LOWER_BOUND(at, 0, keyword_count, compare_word(word, keywords[at].word) > 0);
    bool found = place < keyword_count && compare_word(word, keywords[place].word) == 0;
    return found ? &keywords[place] : NULL;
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
