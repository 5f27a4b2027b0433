#include "kv/run/search/hints.h"

/* Making hints for this many rows costs a few times what they save in one search. */
#define ROWS_PER_SEARCH 32
#define SEARCHES_MIN 16
/* Entries may run this far past the table's end, instead of wrapping. The last word stays empty. */
#define OVERFLOW_ENTRIES 32
#define ENTRIES_PER_WORD 4

/* The first empty place from `place` on. A word at a time, there is seldom a branch to mispredict.
 */
static size_t find_empty(const uint16_t *hints, size_t place)
{
    const uint64_t low_bits = UINT64_MAX / UINT16_MAX;
    for (;; place += ENTRIES_PER_WORD) {
        const uint64_t word = load_u64(hints + place);
        const uint64_t empty = (word - low_bits) & ~word & low_bits << 15;
        if (empty != 0)
            return place + (size_t)__builtin_ctzll(empty) / 16;
    }
}

/* A block's hints, gathered first so that their places are fetched together. */
struct block_hints {
    struct block_keys keys;
    size_t count;
    uint32_t places[2 * VECTOR_SIZE];
    uint16_t entries[2 * VECTOR_SIZE];
};

static void note_hint(const struct run_group *group, const uint16_t *hints,
                      struct block_hints *block, struct slice key, uint32_t row)
{
    const uint64_t hash = hash_bytes(key);
    const size_t place = hints_place(group, hash);
    PREFETCH(hints + place);
    block->places[block->count] = (uint32_t)place;
    block->entries[block->count++] = (uint16_t)(hints_tag(hash) << HINT_ROW_BITS | row);
}

static void add_noted(const struct run_group *group, uint16_t *hints, struct block_hints *block)
{
    const size_t end = hints_capacity(group) + OVERFLOW_ENTRIES - ENTRIES_PER_WORD;
    for (size_t i = 0; i < block->count; i++) {
        const size_t place = find_empty(hints, block->places[i]);
        if (place < end)
            hints[place] = block->entries[i];
    }
    block->count = 0;
}

static enum status add_block(struct run_group *group, uint32_t block, uint16_t *hints,
                             struct block_hints *noted, struct error *err)
{
    struct block_keys *keys = &noted->keys;
    const struct key_layout *layout = &group->run->layout.key;
    TRY(block_keys_read(keys, group, block, err));
    struct slice prefix = {0};
    for (uint32_t row = 0, rows = group_block_rows(group, block); row < rows; row++) {
        struct slice key = block_key(keys, row);
        note_hint(group, hints, noted, key, row);
        if (layout_prefix_parts(layout) == 0 ||
            (row > 0 && key_shared_size(key, prefix) == prefix.size))
            continue;
        prefix = layout_prefix(layout, key);
        /* A search for the prefix of a block's first key ends in an earlier block. */
        if (row > 0)
            note_hint(group, hints, noted, prefix, row);
    }
    add_noted(group, hints, noted);
    return STATUS_OK;
}

enum status hints_make(struct run_group *group, struct error *err)
{
    struct cache *cache = &group->run->pool->cache;
    size_t size = (hints_capacity(group) + OVERFLOW_ENTRIES) * sizeof(uint16_t);
    uint16_t *hints;
    TRY_ALLOC(hints = cache_allocate(cache, run_zone(group->run, false), size), err);
    memset(hints, 0, size);
    struct block_hints noted = {0};
    enum status status = STATUS_OK;
    for (uint32_t block = 0; block < group->block_count && status == STATUS_OK; block++)
        status = add_block(group, block, hints, &noted, err);
    buffer_free(&noted.keys.bytes);
    if (status == STATUS_OK)
        cache_publish(cache, &group->hints, &group->pin, NULL, hints);
    else
        cache_discard(cache, hints);
    return status;
}

enum status hints_consider(struct run_group *group, struct error *err)
{
    uint32_t rows = group_block_start(group, group->block_count) - group_block_start(group, 0);
    if (atomic_fetch_add_explicit(&group->searches, 1, memory_order_relaxed) !=
        SEARCHES_MIN + rows / ROWS_PER_SEARCH)
        return STATUS_OK;
    /* A cache that is filling up has better uses for the memory, and would not keep them. */
    const struct budget *budget = group->run->pool->budget;
    enum status status = STATUS_OK;
    if (budget_has_room(budget, BUDGET_CACHE, budget_ceiling(budget, BUDGET_CACHE) / 4))
        status = hints_make(group, err);
    atomic_store_explicit(&group->searches, 0, memory_order_relaxed);
    return status;
}
