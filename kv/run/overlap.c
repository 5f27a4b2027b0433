#include "kv/run/overlap.h"

#include <stdlib.h>

#include "base/search.h"
#include "kv/run/search/locate.h"

/* Overlaps are not evicted, so together they may take only this share of the memory limit. */
#define OVERLAP_SHARE 8

struct matcher {
    struct run_ref target;
    bool target_is_own;
    struct match *next; /* There is room for one for each of the driver's rows. */
    struct run_cursor cursor;
    uint32_t next_row; /* Of the cursor's block: no key still to come is before it. */
    uint32_t gap;      /* About how many rows of the target lie between two such keys. */
    struct key_probe probe;
    struct buffer key;
};

ALWAYS_INLINE struct match make_match(bool target_is_own, uint32_t in_driver, uint32_t in_target)
{
    return target_is_own ? (struct match){in_target, in_driver}
                         : (struct match){in_driver, in_target};
}

/* ---- Keys of any kind ---- */

/* Puts the cursor on the first key of the target that is not below the driver's row. */
static enum status seek_block(struct matcher *matcher, const struct page *const *pages,
                              uint32_t row, struct error *err)
{
    const struct run_layout *layout = &matcher->target.run->layout;
    struct run_cursor *cursor = &matcher->cursor;
    struct slice key;
    buffer_clear(&matcher->key);
    pages_append_key(pages, layout, 0, row, &matcher->key);
    TRY(buffer_check(&matcher->key, err));
    TRY(key_probe_set(&matcher->probe, &layout->key, buffer_slice(&matcher->key), err));
    TRY(run_cursor_seek(cursor, &matcher->target, &matcher->probe, 0, NULL, NULL, err));
    matcher->next_row = cursor->position - cursor->block_begin;
    /* Reading the key makes sure that the cursor has the block's key pages. */
    return cursor->valid ? run_cursor_key(cursor, &key, err) : STATUS_OK;
}

/* Looks for the driver's row in the rest of the cursor's block. False if it is past that. */
static bool search_on(struct matcher *matcher, const struct page *const *pages, uint32_t row,
                      bool *equal)
{
    const struct run_layout *layout = &matcher->target.run->layout;
    const struct run_cursor *cursor = &matcher->cursor;
    const uint32_t rows = cursor->block_end - cursor->block_begin;
    *equal = false;
    if (!cursor->valid || matcher->next_row >= rows)
        return false;
    for (uint32_t i = 0; i < layout->key.count; i++)
        page_get(pages[i], row, &matcher->probe.parts[i]);
    struct block_search search = {layout, &matcher->probe, &matcher->key, cursor->key_pages};
    uint32_t guess = MIN(matcher->next_row + matcher->gap - 1, rows - 1);
    matcher->next_row =
        block_search(&search, matcher->next_row, rows, guess, matcher->gap / 2 + 1, equal);
    return matcher->next_row < rows;
}

static enum status match_block(struct matcher *matcher, struct run_group *group, uint32_t block,
                               uint32_t begin, uint32_t end, struct error *err)
{
    const struct page *pages[KEY_PARTS_MAX] = {0};
    TRY(group_key_pages(group, block, group->block_count, pages, err));
    const uint32_t start = group_block_start(group, block);
    for (uint32_t position = begin; position < end; position++) {
        bool equal;
        if (!search_on(matcher, pages, position - start, &equal)) {
            TRY(seek_block(matcher, pages, position - start, err));
            if (!search_on(matcher, pages, position - start, &equal))
                break; /* The target has no more keys. */
        }
        if (!equal)
            continue;
        *matcher->next++ = make_match(matcher->target_is_own, position,
                                      matcher->cursor.block_begin + matcher->next_row++);
    }
    return STATUS_OK;
}

/* ---- Keys that are one ascending integer ---- */

static bool has_number_keys(const struct run_layout *layout)
{
    return layout->integer_key && layout->key.count == 1 && !layout->key.parts->descending;
}

/* A block of the target, and the driver's keys that lie within its bounds. */
struct number_block {
    const struct page *keys;
    uint32_t start; /* The position of the first of `keys`. */
    uint32_t first; /* That of the block's first row. */
    int64_t least;
    int64_t most;
};

/* Takes keys from `row` on, and returns the next. `page` is NULL if the block leaves no gap. */
ALWAYS_INLINE uint32_t match_in_block(struct matcher *matcher, const struct number_block block,
                                      const struct page *page, uint32_t row, uint32_t end)
{
    const struct run_ref target = matcher->target;
    const bool target_is_own = matcher->target_is_own;
    struct match *next = matcher->next;
    uint32_t guess = 0; /* Where both runs have the same keys, each follows the last. */
    for (int64_t key; row < end && (key = page_number(block.keys, row)) <= block.most; row++) {
        const uint32_t found =
            page == NULL ? (uint32_t)((uint64_t)key - (uint64_t)block.least)
            : guess < page->count && page_number(page, guess) == key
                ? guess
                : (uint32_t)LAST_REACHED(i, 0, page->count, page_number(page, (uint32_t)i) <= key);
        guess = found + 1;
        *next = make_match(target_is_own, block.start + row, block.first + found);
        next += (page == NULL ? key >= block.least : page_number(page, found) == key) &&
                block.first + found - target.begin < target.end - target.begin;
    }
    matcher->next = next;
    return row;
}

/*
 * Looks up the driver's `keys` from `*row` on in the target's first group, and drops the blocks
 * that they pass. A block whose keys leave no gap, as serial numbers do, is not even read.
 */
static enum status match_numbers_in_group(struct matcher *matcher, struct run_group *group,
                                          const struct page *keys, uint32_t start, uint32_t *row,
                                          uint32_t end, struct error *err)
{
    struct run_ref *target = &matcher->target;
    struct chunk *chunk;
    TRY(group_chunk(group, 0, &chunk, err));
    if (chunk == NULL)
        return run_error_damaged(group->run, 0, "a group has no keys", err);
    for (uint32_t i = group_block_at(group, target->begin);
         i < group->block_count && target->begin < target->end; i++) {
        const struct number_block block = {keys, start, group_block_start(group, i),
                                           chunk->details[i].least, chunk->details[i].most};
        const struct page *page;
        if ((uint64_t)block.most - (uint64_t)block.least < group_block_rows(group, i)) {
            *row = match_in_block(matcher, block, NULL, *row, end);
        } else if (page_number(keys, *row) <= block.most) {
            TRY(group_page(group, 0, i, matcher->gap < VECTOR_SIZE ? group->block_count : 0, &page,
                           err));
            *row = match_in_block(matcher, block, page, *row, end);
        }
        if (*row == end)
            break;
        target->begin = MIN(group_block_start(group, i + 1), target->end);
    }
    return STATUS_OK;
}

static enum status match_numbers(struct matcher *matcher, struct run_group *group, uint32_t block,
                                 uint32_t begin, uint32_t end, struct error *err)
{
    const struct page *keys;
    TRY(group_page(group, 0, block, group->block_count, &keys, err));
    const uint32_t start = group_block_start(group, block);
    enum status status = STATUS_OK;
    for (uint32_t row = begin - start;
         status == STATUS_OK && row < end - start && matcher->target.begin < matcher->target.end;) {
        struct run_group *searched = run_group_at(matcher->target.run, matcher->target.begin);
        group_hold(searched);
        status = match_numbers_in_group(matcher, searched, keys, start, &row, end - start, err);
        group_let_go(searched);
    }
    return status;
}

/* ---- Overlaps ---- */

/* Looks up each key of `driver` in the target. */
static enum status match_keys(struct matcher *matcher, struct run_ref driver, struct error *err)
{
    uint32_t target_rows = matcher->target.end - matcher->target.begin;
    matcher->gap = MAX(target_rows / MAX(driver.end - driver.begin, 1), 1);
    while (driver.begin < driver.end) {
        struct run_group *group = run_group_at(driver.run, driver.begin);
        uint32_t block = group_block_at(group, driver.begin);
        uint32_t end = MIN(group_block_start(group, block + 1), driver.end);
        group_hold(group);
        enum status status = (has_number_keys(&driver.run->layout) ? match_numbers : match_block)(
            matcher, group, block, driver.begin, end, err);
        group_let_go(group);
        TRY(status);
        driver.begin = end;
    }
    return STATUS_OK;
}

static size_t bit_words(struct run_ref group)
{
    return (group.end - group.begin + 63) / 64;
}

/* Lays the bits after the matches, if those are many, and gives back the rest of the memory. */
static void keep_matches(struct overlap *overlap, size_t count, struct run_ref own)
{
    const size_t words = count >= bit_words(own) ? bit_words(own) : 0;
    const size_t size = count * sizeof(struct match) + words * sizeof(uint64_t) + 1;
    void *shrunk = realloc(overlap->memory, size);
    if (shrunk != NULL) {
        overlap->memory = shrunk;
        overlap->size = size;
    }
    struct match *matches = overlap->memory;
    overlap->matches = matches;
    overlap->count = count;
    if (words == 0)
        return;
    uint64_t *bits = memset(matches + count, 0, words * sizeof *bits);
    uint64_t word = 0;
    for (size_t i = 0, last = 0; i < count; i++) {
        const size_t row = matches[i].own - own.begin;
        word = (row / 64 == last ? word : 0) | UINT64_C(1) << row % 64;
        bits[last = row / 64] = word;
    }
    overlap->bits = bits;
}

static enum status compute(struct run_group *group, struct run *other, struct overlap *overlap,
                           struct error *err)
{
    const struct fences *fences = &group->run->group_fences;
    size_t index = (size_t)(group - group->run->groups);
    struct key_range range = {fences->keys[index]};
    if (index + 1 < fences->count)
        range.end = fences->keys[index + 1];
    struct run_ref own = {group->run, group_block_start(group, 0),
                          group_block_start(group, group->block_count)};
    struct run_ref near = run_whole(other);
    TRY(run_narrow(&near, range, err));

    const size_t most = MIN(near.end - near.begin, own.end - own.begin);
    overlap->size = most * sizeof(struct match) + bit_words(own) * sizeof(uint64_t) + 1;
    TRY_ALLOC(overlap->memory = malloc(overlap->size), err);
    struct matcher *matcher;
    TRY_ALLOC(matcher = calloc(1, sizeof *matcher), err);
    matcher->target_is_own = near.end - near.begin < own.end - own.begin;
    matcher->target = matcher->target_is_own ? own : near;
    matcher->next = overlap->memory;
    enum status status = match_keys(matcher, matcher->target_is_own ? near : own, err);
    if (status == STATUS_OK)
        keep_matches(overlap, (size_t)(matcher->next - (struct match *)overlap->memory), own);
    run_cursor_free(&matcher->cursor);
    key_probe_free(&matcher->probe);
    buffer_free(&matcher->key);
    free(matcher);
    return status;
}

/* Under the run's mutex. */
static struct overlap *find_cached(const struct run *newer, const struct overlap *name)
{
    struct overlap *overlap = newer->overlaps;
    while (overlap != NULL &&
           (overlap->first_block != name->first_block || overlap->group_run != name->group_run ||
            overlap->other_run != name->other_run))
        overlap = overlap->next;
    return overlap;
}

static size_t memory_of(const struct overlap *overlap)
{
    return sizeof *overlap + overlap->size;
}

static void try_caching(struct run *newer, struct overlap *overlap)
{
    struct run_pool *pool = newer->pool;
    size_t size = memory_of(overlap);
    if (atomic_load(&pool->overlap_bytes) + size >
        atomic_load(&pool->budget->limit) / OVERLAP_SHARE)
        return;
    pthread_mutex_lock(&newer->overlaps_mutex);
    if (find_cached(newer, overlap) == NULL) {
        overlap->cached = true;
        overlap->next = newer->overlaps;
        newer->overlaps = overlap;
        atomic_fetch_add(&pool->overlap_bytes, size);
        budget_charge(pool->budget, BUDGET_CACHE, size);
    }
    pthread_mutex_unlock(&newer->overlaps_mutex);
}

enum status overlap_get(struct run_group *group, struct run *other, struct run *newer,
                        struct overlap **result, struct error *err)
{
    const struct slice *fence = &group->run->group_fences.keys[group - group->run->groups];
    *result = NULL;
    if (key_compare(other->summary.last_key, fence[0]) < 0 ||
        key_compare(other->summary.first_key, fence[1]) > 0)
        return STATUS_OK;
    struct overlap name = {.group_run = group->run->summary.number,
                           .other_run = other->summary.number,
                           .first_block = group->first_block};
    pthread_mutex_lock(&newer->overlaps_mutex);
    *result = find_cached(newer, &name);
    pthread_mutex_unlock(&newer->overlaps_mutex);
    if (*result != NULL)
        return STATUS_OK;

    struct overlap *overlap;
    TRY_ALLOC(overlap = malloc(sizeof *overlap), err);
    *overlap = name;
    if (compute(group, other, overlap, err) != STATUS_OK) {
        overlap_release(overlap);
        return STATUS_ERROR;
    }
    try_caching(newer, overlap);
    *result = overlap;
    return STATUS_OK;
}

void overlap_release(struct overlap *overlap)
{
    if (overlap == NULL || overlap->cached)
        return;
    free(overlap->memory);
    free(overlap);
}

size_t overlap_seek(const struct overlap *overlap, uint32_t position)
{
    return LOWER_BOUND(i, 0, overlap->count, overlap->matches[i].own < position);
}

void overlaps_forget(struct run *run)
{
    while (run->overlaps != NULL) {
        struct overlap *overlap = run->overlaps;
        run->overlaps = overlap->next;
        atomic_fetch_sub(&run->pool->overlap_bytes, memory_of(overlap));
        budget_release(run->pool->budget, BUDGET_CACHE, memory_of(overlap));
        overlap->cached = false;
        overlap_release(overlap);
    }
}
