#include "kv/run/overlap.h"

#include <stdlib.h>

#include "base/search.h"
#include "kv/run/search/locate.h"

/* Overlaps are not evicted, so together they may take only this share of the memory limit. */
#define OVERLAP_SHARE 8

struct matcher {
    struct run_ref target;
    bool target_is_own;
    struct buffer *matches;
    struct run_cursor cursor;
    uint32_t next_row; /* Of the cursor's block: no key still to come is before it. */
    uint32_t gap;      /* About how many rows of the target lie between two such keys. */
    struct key_probe probe;
    struct buffer key;
};

ALWAYS_INLINE void add_match(struct matcher *matcher, uint32_t in_driver, uint32_t in_target)
{
    const struct match match = matcher->target_is_own ? (struct match){in_target, in_driver}
                                                      : (struct match){in_driver, in_target};
    buffer_append(matcher->matches, slice_make(&match, sizeof match));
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
        add_match(matcher, position, matcher->cursor.block_begin + matcher->next_row++);
    }
    return STATUS_OK;
}

/* ---- Keys that are one ascending integer ---- */

static bool has_number_keys(const struct run_layout *layout)
{
    return layout->integer_key && layout->key.count == 1 && !layout->key.parts->descending;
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
    for (uint32_t block = group_block_at(group, target->begin), at = *row;
         block < group->block_count && target->begin < target->end; block++) {
        const uint32_t first = group_block_start(group, block);
        const int64_t least = chunk->details[block].least, most = chunk->details[block].most;
        const bool has_gaps = (uint64_t)most - (uint64_t)least >= group_block_rows(group, block);
        const struct page *page = NULL;
        for (int64_t key; at < end && (key = page_number(keys, at)) <= most; at++) {
            if (key < least)
                continue;
            if (has_gaps && page == NULL)
                TRY(group_page(group, 0, block, matcher->gap < VECTOR_SIZE ? group->block_count : 0,
                               &page, err));
            const uint32_t found =
                has_gaps ? (uint32_t)LAST_REACHED(i, 0, page->count,
                                                  page_number(page, (uint32_t)i) <= key)
                         : (uint32_t)(key - least);
            if ((!has_gaps || page_number(page, found) == key) &&
                first + found - target->begin < target->end - target->begin)
                add_match(matcher, start + at, first + found);
        }
        if ((*row = at) == end)
            break;
        target->begin = MIN(group_block_start(group, block + 1), target->end);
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
    return buffer_check(matcher->matches, err);
}

static enum status keep_matches(struct overlap *overlap, struct slice matches, struct run_ref own,
                                struct error *err)
{
    const size_t count = matches.size / sizeof(struct match);
    const size_t all_words = (own.end - own.begin + 63) / 64;
    const size_t words = count >= all_words ? all_words : 0;
    overlap->size = words * sizeof(uint64_t) + matches.size;
    if (count == 0)
        return STATUS_OK;
    uint64_t *bits;
    TRY_ALLOC(bits = overlap->memory = malloc(overlap->size), err);
    const struct match *kept = memcpy(bits + words, matches.data, matches.size);
    overlap->matches = kept;
    overlap->count = count;
    if (words == 0)
        return STATUS_OK;
    overlap->bits = memset(bits, 0, words * sizeof *bits);
    for (size_t i = 0; i < count; i++)
        bits[(kept[i].own - own.begin) / 64] |= UINT64_C(1) << (kept[i].own - own.begin) % 64;
    return STATUS_OK;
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

    struct buffer matches = {0};
    struct matcher *matcher;
    TRY_ALLOC(matcher = calloc(1, sizeof *matcher), err);
    matcher->target_is_own = near.end - near.begin < own.end - own.begin;
    matcher->target = matcher->target_is_own ? own : near;
    matcher->matches = &matches;
    enum status status = match_keys(matcher, matcher->target_is_own ? near : own, err);
    run_cursor_free(&matcher->cursor);
    key_probe_free(&matcher->probe);
    buffer_free(&matcher->key);
    free(matcher);
    if (status == STATUS_OK)
        status = keep_matches(overlap, buffer_slice(&matches), own, err);
    buffer_free(&matches);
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
