#include "exec/query/rows/code_cache.h"

#include <stdlib.h>

#include "sql/aggregates/range.h"

#define CODES_MAX (1 << 18)
#define CODES_PER_ROW 16
#define BATCH_ROWS_MIN 16
#define REST_BATCHES 16

void code_cache_free(struct code_cache *cache)
{
    free(cache->groups);
    *cache = (struct code_cache){.parts = cache->parts};
}

static bool is_all_null(const struct vector *key)
{
    return key->form == VECTOR_CONSTANT && vector_is_null(key, 0);
}

/* Makes the part number all of the key's values. False if it cannot. */
static bool fit_part(struct code_cache *cache, struct code_part *part, const struct vector *key,
                     struct selection selection)
{
    struct code_part wanted = {.scale = key->kind == KIND_DECIMAL ? key->scale : 0};
    struct integer_range range;
    if (is_all_null(key))
        return true;
    if (key->form == VECTOR_DICTIONARY) {
        wanted.dictionary = key->dictionary->id;
        range = (struct integer_range){0, (int64_t)key->dictionary->count - 1};
    } else if (key->form == VECTOR_CONSTANT && key->kind == KIND_INTEGER) {
        range.min = range.max = vector_get(key, 0).integer;
    } else if (vector_has_words(key)) {
        range = vector_range(key, selection);
    } else {
        return false;
    }
    if (range.min > range.max)
        return true;
    if (part->count != 0 && part->dictionary == wanted.dictionary && part->scale == wanted.scale) {
        const int64_t high = part->low + (part->count - 1);
        if (range.min >= part->low && range.max <= high)
            return true;
        range = (struct integer_range){MIN(range.min, part->low), MAX(range.max, high)};
    }
    if ((uint64_t)range.max - (uint64_t)range.min >= CODES_MAX)
        return false;
    wanted.low = range.min;
    wanted.count = (uint32_t)(range.max - range.min + 1);
    *part = wanted;
    cache->valid = false;
    return true;
}

static bool fit_parts(struct code_cache *cache, const struct vector *keys, uint32_t key_count,
                      struct selection selection, size_t *code_count)
{
    *code_count = 1;
    for (uint32_t i = 0; i < key_count; i++) {
        if (!fit_part(cache, &cache->parts[i], &keys[i], selection) ||
            (*code_count *= cache->parts[i].count + 1) > CODES_MAX)
            return false;
    }
    return true;
}

static bool empty_cache(struct code_cache *cache, size_t code_count)
{
    if (cache->credit * CODES_PER_ROW < code_count)
        return false;
    if (code_count > cache->capacity) {
        uint32_t *groups = realloc(cache->groups, code_count * sizeof *groups);
        if (groups == NULL)
            return false;
        cache->groups = groups;
        cache->capacity = code_count;
    }
    memset(cache->groups, 0xff, code_count * sizeof *cache->groups);
    cache->credit = 0;
    return cache->valid = true;
}

KERNEL static void append_part(const struct code_part *part, const struct vector *key,
                               struct selection selection, bool first, uint32_t *restrict codes)
{
    const uint32_t radix = part->count + 1;
    if (first)
        memset(codes, 0, (selection_row(selection, selection.count - 1) + 1) * sizeof *codes);
    if (key->form == VECTOR_CONSTANT) {
        uint32_t code =
            is_all_null(key) ? 0 : (uint32_t)(vector_get(key, 0).integer - part->low) + 1;
        FOR_EACH_SELECTED(selection, row, codes[row] = codes[row] * radix + code);
        return;
    }
    const uint32_t base = key->form == VECTOR_PACKED ? (uint32_t)key->base : 0;
    const uint32_t shift = base - (uint32_t)part->low + 1;
    const uint8_t *restrict nulls = key->nulls;
#define APPEND(width, type)                                                                      \
    case width: {                                                                                \
        const type *restrict data = key->data;                                                   \
        if (nulls == NULL)                                                                       \
            FOR_EACH_SELECTED(selection, row,                                                    \
                              codes[row] = codes[row] * radix + (uint32_t)data[row] + shift);    \
        else                                                                                     \
            FOR_EACH_SELECTED(selection, row,                                                    \
                              codes[row] = codes[row] * radix +                                  \
                                           (((uint32_t)data[row] + shift) & (nulls[row] - 1U))); \
        break;                                                                                   \
    }
    switch (key->form == VECTOR_FLAT ? sizeof(int64_t) : key->width) {
        VECTOR_WIDTHS(APPEND)
    }
#undef APPEND
}

bool code_cache_encode(struct code_cache *cache, const struct vector *keys, uint32_t key_count,
                       struct selection selection, uint32_t *codes)
{
    cache->credit += selection.count;
    if (selection.count < (cache->valid ? 1 : BATCH_ROWS_MIN))
        return false;
    if (cache->rest > 0) {
        cache->rest--;
        return false;
    }
    size_t code_count;
    if (!fit_parts(cache, keys, key_count, selection, &code_count)) {
        /* One odd batch in a run of good ones is no reason to rest. */
        cache->rest = cache->valid ? 0 : REST_BATCHES;
        cache->valid = false;
        memset(cache->parts, 0, key_count * sizeof *cache->parts);
        return false;
    }
    if (!cache->valid && !empty_cache(cache, code_count))
        return false;
    /* Most of a vector is quicker done whole. The codes of the other rows are never used. */
    const uint32_t end = selection_row(selection, selection.count - 1) + 1;
    if (selection.count >= end / 4)
        selection = (struct selection){NULL, end};
    for (uint32_t i = 0; i < key_count; i++)
        append_part(&cache->parts[i], &keys[i], selection, i == 0, codes);
    return true;
}

bool code_cache_find(const struct code_cache *cache, const uint32_t *restrict codes,
                     struct selection selection, uint32_t *restrict groups)
{
    const uint32_t *restrict known = cache->groups;
    uint32_t all_bits = 0;
    FOR_EACH_SELECTED(selection, row, all_bits |= groups[row] = known[codes[row]]);
    return all_bits <= INT32_MAX; /* No group's number has the highest bit. */
}

struct selection code_cache_ask(struct code_cache *cache, const uint32_t *restrict codes,
                                struct selection selection, uint16_t *restrict rows)
{
    uint32_t *restrict known = cache->groups;
    uint32_t count = 0;
    FOR_EACH_SELECTED(selection, row, {
        const bool unknown = known[codes[row]] == ROW_NONE;
        known[codes[row]] -= unknown; /* Marks it as asked for. */
        rows[count] = (uint16_t)row;
        count += unknown;
    });
    return (struct selection){rows, count};
}
