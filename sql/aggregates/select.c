#include "sql/aggregates/select.h"

#include "base/hash.h"
#include "sql/types/order.h"

enum status selector_init(struct selector *selector, enum value_kind kind, struct slice words,
                          struct arena *arena, struct error *err)
{
    *selector = (struct selector){.kind = kind, .count = words.size / sizeof(int64_t)};
    TRY_ALLOC(selector->words = arena_copy(arena, words.data, words.size), err);
    TRY_NEW(selector->settled, arena, selector->count, err);
    for (size_t i = 0; i < selector->count && kind == KIND_REAL; i++) {
        struct value value = value_integer(selector->words[i]);
        selector->words[i] = isnan(value.real) ? INT64_MAX : order_flip_negative(value.integer);
    }
    return STATUS_OK;
}

enum status selector_init_values(struct selector *selector, struct type type,
                                 const struct value *values, size_t count, struct arena *arena,
                                 struct error *err)
{
    *selector = (struct selector){.count = count, .values = values, .type = type};
    TRY_NEW(selector->words, arena, count, err);
    TRY_NEW(selector->settled, arena, count, err);
    for (size_t i = 0; i < count; i++)
        selector->words[i] = (int64_t)i;
    return STATUS_OK;
}

/* Moves the words below `bound`, or with `inclusive` up to it, to the front. Gives their number. */
static size_t move_to_front(const struct selector *selector, int64_t *words, size_t count,
                            int64_t bound, bool inclusive)
{
    const struct value *values = selector->values;
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t word = words[i];
        words[i] = words[front];
        words[front] = word;
        if (values != NULL)
            front += type_compare(selector->type, &values[word], &values[bound]) < inclusive;
        else
            front += (word < bound) | (inclusive & (word == bound));
    }
    return front;
}

struct value selector_find(struct selector *selector, size_t rank)
{
    uint8_t *settled = selector->settled;
    const uint8_t *before = memrchr(settled, 1, rank);
    const uint8_t *after = memchr(settled + rank, 1, selector->count - rank);
    size_t start = before != NULL ? (size_t)(before - settled) + 1 : 0;
    size_t end = after != NULL ? (size_t)(after - settled) : selector->count;
    for (uint64_t random = rank; !settled[rank];) {
        int64_t *words = selector->words;
        const int64_t pivot = words[start + random_below(&random, end - start)];
        size_t less = start + move_to_front(selector, words + start, end - start, pivot, false);
        if (rank < less) {
            end = less;
            continue;
        }
        start = less + move_to_front(selector, words + less, end - less, pivot, true);
        memset(settled + less, 1, start - less);
    }
    int64_t word = selector->words[rank];
    if (selector->values != NULL)
        return selector->values[word];
    return value_integer(selector->kind == KIND_REAL ? order_flip_negative(word) : word);
}
