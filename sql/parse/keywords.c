#include "sql/parse/keywords.h"

#include "sql/parse/grammar.h"

const struct keyword keywords[] = {
#define RESERVED(token, word) {word, TK_##token, true, true},
#define QUOTED(token, word) {word, TK_##token, false, true},
#define FREE(token, word) {word, TK_##token, false, false},
#include "sql/parse/keywords.def"
};
const size_t keyword_count = COUNT_OF(keywords);

/* The zeros that pad a word make its first bytes a number that sorts as the word does. */
static inline uint64_t head_of(const struct keyword *keyword)
{
    return __builtin_bswap64(load_u64(keyword->word));
}

const struct keyword *keyword_find(struct slice word)
{
    if (word.size < 2 || word.size >= sizeof keywords->word)
        return NULL;
    uint64_t head = 0;
    for (size_t i = 0; i < MIN(word.size, sizeof head); i++)
        head |= (uint64_t)(uint8_t)word.data[i] << (56 - 8 * i);
    size_t at = 0;
    for (size_t end = COUNT_OF(keywords); at < end;) {
        const size_t middle = (at + end) / 2;
        if (head_of(&keywords[middle]) < head)
            at = middle + 1;
        else if (head_of(&keywords[middle]) > head || word.size >= sizeof head)
            end = middle;
        else
            return &keywords[middle];
    }
    for (; at < COUNT_OF(keywords) && head_of(&keywords[at]) == head; at++)
        if (slice_equal(word, slice_of(keywords[at].word)))
            return &keywords[at];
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
