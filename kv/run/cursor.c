/* Moving a cursor, and searching with it. */
#include "kv/run/cursor.h"

#include "kv/run/cursor_pages.h"
#include "kv/run/pages/glimpse.h"
#include "kv/run/search/filter.h"
#include "kv/run/search/hints.h"
#include "kv/run/search/locate.h"

/* A row of a wider table is not worth fetching on a guess. */
#define PREFETCH_COLUMNS_MAX 16
/* Threads would fight over the pool's counter if each read added to it. */
#define PAGES_PER_REPORT 256

void run_cursor_release(struct run_cursor *cursor)
{
    if (cursor->group != NULL)
        group_let_go(cursor->group);
    if (UNLIKELY(cursor->glimpses != NULL))
        glimpses_release(cursor->pool, &cursor->glimpses);
    cursor->group = NULL;
    cursor->valid = false;
}

static void report_pages(struct run_cursor *cursor)
{
    atomic_fetch_add_explicit(&cursor->pool->pages_read,
                              cursor->counters.pages_read - cursor->pages_reported,
                              memory_order_relaxed);
    cursor->pages_reported = cursor->counters.pages_read;
}

void run_cursor_free(struct run_cursor *cursor)
{
    if (cursor->pool != NULL)
        report_pages(cursor);
    run_cursor_release(cursor);
    buffer_free(&cursor->key);
    buffer_free(&cursor->entry);
    buffer_free(&cursor->next_cells.rows);
    buffer_free(&cursor->cell_pages);
}

/* ---- Moving ---- */

ALWAYS_INLINE void enter_group(struct run_cursor *cursor, struct run_group *group)
{
    assert(group != NULL);
    if (cursor->group == group)
        return;
    run_cursor_release(cursor);
    group_hold(group);
    cursor->group = group;
    cursor->pool = group->run->pool;
    if (UNLIKELY(cursor->counters.pages_read - cursor->pages_reported >= PAGES_PER_REPORT))
        report_pages(cursor);
}

ALWAYS_INLINE void enter_block(struct run_cursor *cursor, uint32_t block)
{
    cursor->block = block;
    cursor->block_begin = group_block_start(cursor->group, block);
    cursor->block_end = group_block_start(cursor->group, block + 1);
    cursor->has_key_pages = false;
    cursor->filled = NULL;
}

enum status run_cursor_load_page(struct run_cursor *cursor, uint32_t column,
                                 const struct page **page, struct error *err)
{
    if (access_of(cursor) != PAGE_FOR_LOOKUP)
        return group_page(cursor->group, column, cursor->block, access_of(cursor), page, err);
    struct glimpse_request request = {{cursor->group, column, cursor->block},
                                      cursor->position - cursor->block_begin,
                                      cursor->walks,
                                      cursor->reverse,
                                      cursor->wanted};
    return glimpse_page(&cursor->glimpses, &request, page, err);
}

/* The position lies in the cursor's block. */
ALWAYS_INLINE enum status stand_at(struct run_cursor *cursor, uint32_t position, struct error *err)
{
    const struct run *run = cursor->ref.run;
    int64_t state = ENTRY_FULL;
    cursor->position = position;
    if (!run_is_all_full(run))
        TRY(read_number(cursor, layout_state(&run->layout), &state, err));
    cursor->state = (uint8_t)state;
    cursor->valid = true;
    return STATUS_OK;
}

/* Any position, or one outside the reference, where the cursor is not valid. */
static enum status move_to(struct run_cursor *cursor, uint32_t position, struct error *err)
{
    cursor->valid = false;
    if (position < cursor->ref.begin || position >= cursor->ref.end)
        return STATUS_OK;
    if (cursor->group == NULL || position < cursor->block_begin || position >= cursor->block_end) {
        enter_group(cursor, run_group_at(cursor->ref.run, position));
        enter_block(cursor, group_block_at(cursor->group, position));
    }
    return stand_at(cursor, position, err);
}

enum status run_cursor_step(struct run_cursor *cursor, struct error *err)
{
    uint32_t position = cursor->reverse ? cursor->position - 1 : cursor->position + 1;
    if (LIKELY(position >= MAX(cursor->block_begin, cursor->ref.begin) &&
               position < MIN(cursor->block_end, cursor->ref.end)))
        return stand_at(cursor, position, err);
    cursor->blocks_walked++;
    return move_to(cursor, position, err);
}

enum status run_cursor_move(struct run_cursor *cursor, const struct run_ref *ref, uint32_t position,
                            struct error *err)
{
    if (cursor->group != NULL && cursor->group->run != ref->run)
        cursor->block_begin = cursor->block_end = 0;
    cursor->ref = *ref;
    cursor->blocks_walked = SCANNING_BLOCKS;
    return move_to(cursor, position, err);
}

/* ---- Searching ---- */

ALWAYS_INLINE void start_search(struct run_cursor *cursor, const struct run_ref *ref, bool reverse,
                                const struct row_fill *fill)
{
    cursor->wanted = fill;
    cursor->ref = *ref;
    cursor->reverse = reverse;
    cursor->walks = cursor->aimed = false;
    cursor->blocks_walked = 0;
    cursor->valid = false;
    cursor->block_begin = cursor->block_end = 0;
}

ALWAYS_INLINE enum status test_filter(struct run_group *group, uint64_t hash, bool *passes,
                                      struct error *err)
{
    if (UNLIKELY(cache_peek(&group->filter) == NULL))
        TRY(group_load_filter(group, err));
    cache_touch(&group->filter);
    *passes = filter_may_contain(cache_peek(&group->filter), group->filter.size, hash);
    return STATUS_OK;
}

void run_prefetch(const struct run_ref *ref, const struct key_probe *probe)
{
    uint64_t head;
    struct run_group *group;
    if (run_place(ref->run, probe->key, &head, &group) != KEY_IN_RUN)
        return;
    hints_prefetch(group, probe->hash);
    const char *filter = cache_peek(&group->filter);
    if (filter != NULL)
        PREFETCH(filter + filter_line_offset(group->filter.size, probe->hash));
}

/* Where the key would be if the block's keys were evenly spread between its fences. */
ALWAYS_INLINE uint32_t guess_row(const uint64_t *heads, uint64_t head, uint32_t rows)
{
    if (heads[1] == heads[0])
        return rows / 2;
    double share = (double)((head - heads[0]) >> 1) / ((double)((heads[1] - heads[0]) >> 1) + 1e-9);
    return MIN((uint32_t)(share * rows + 0.5), rows - 1);
}

/* Callers without a fill look for ascending keys, which is fast enough without hints. */
static inline bool uses_hints(const struct key_probe *probe, const struct row_fill *fill)
{
    return fill != NULL && (probe->whole || probe->key.size == probe->prefix_size);
}

/* The cursor is in the key's group, and has its head. */
ALWAYS_INLINE enum status choose_block(struct run_cursor *cursor, const struct key_probe *probe,
                                       const struct row_fill *fill, struct error *err)
{
    struct run_group *group = cursor->group;
    if (uses_hints(probe, fill)) {
        if (UNLIKELY(cache_peek(&group->hints) == NULL))
            TRY(hints_consider(group, err));
        hints_prefetch(group, probe->hash);
    }
    uint32_t fence = fences_search(&group->run->block_fences, group->first_block,
                                   group->block_count, cursor->head, probe->key);
    enter_block(cursor, fence - group->first_block);
    for (uint32_t i = 0, count = group->run->layout.key.count; i < count; i++) {
        const struct chunk *chunk = cache_peek(&group->chunks[i]);
        if (chunk != NULL)
            PREFETCH(&chunk->pages[cursor->block]);
    }
    if (fill != NULL && fill->column_count <= PREFETCH_COLUMNS_MAX)
        TRY(locate_cell_pages(cursor, fill, err));
    return STATUS_OK;
}

/* Starts fetching the likeliest row. With luck, its cells then arrive together with the keys. */
ALWAYS_INLINE enum status choose_row(struct run_cursor *cursor, const struct key_probe *probe,
                                     bool hinted, bool with_strings, struct error *err)
{
    struct run_group *group = cursor->group;
    if (cursor->filled != NULL)
        check_cell_pages(cursor);
    TRY(load_key_pages(cursor, err));
    const uint32_t rows = cursor->block_end - cursor->block_begin;
    uint32_t guess = hinted ? hints_get(group, probe->hash) : HINT_NONE, spread = 0;
    if (guess >= rows) {
        const uint64_t *heads = group->run->block_fences.heads + group->first_block + cursor->block;
        guess = guess_row(heads, cursor->head, rows);
        spread = NEARBY_ROWS;
    }
    for (uint32_t i = 0, count = group->run->layout.key.count; i < count; i++)
        page_prefetch(cursor->key_pages[i], guess - MIN(guess, spread),
                      guess + (cursor->walks ? NEARBY_ROWS : spread), true);
    if (cursor->filled != NULL)
        prefetch_cells_from(cursor, guess, with_strings && spread == 0);
    cursor->guess = guess;
    cursor->spread = spread;
    return STATUS_OK;
}

/* Gives the first position whose key is not below the probe. */
ALWAYS_INLINE enum status search_block(struct run_cursor *cursor, const struct key_probe *probe,
                                       uint32_t *position, bool *equal, struct error *err)
{
    struct block_search search = {&cursor->ref.run->layout, probe, &cursor->key, cursor->key_pages};
    buffer_clear(&cursor->key);
    uint32_t row = block_search(&search, 0, cursor->block_end - cursor->block_begin, cursor->guess,
                                MAX(cursor->spread, 1), equal);
    if (cursor->filled != NULL && (row != cursor->guess || cursor->spread > 0) &&
        (*equal || cursor->walks))
        prefetch_cells_from(cursor, row, true);
    *position = cursor->block_begin + row;
    return buffer_check(&cursor->key, err);
}

ALWAYS_INLINE enum status aim(struct run_cursor *cursor, const struct run_ref *ref,
                              const struct key_probe *probe, unsigned flags,
                              const struct row_fill *fill, struct error *err)
{
    struct run_group *group;
    start_search(cursor, ref, false, fill);
    if (!probe->whole || run_place(ref->run, probe->key, &cursor->head, &group) != KEY_IN_RUN)
        return STATUS_OK;
    enter_group(cursor, group);
    cursor->aimed = true;
    if (!(flags & RUN_EXPECTED))
        TRY(test_filter(group, probe->hash, &cursor->aimed, err));
    return cursor->aimed ? choose_block(cursor, probe, fill, err) : STATUS_OK;
}

ALWAYS_INLINE enum status arrive(struct run_cursor *cursor, const struct key_probe *probe,
                                 struct error *err)
{
    uint32_t position;
    bool found;
    TRY(search_block(cursor, probe, &position, &found, err));
    if (!found || position < cursor->ref.begin || position >= cursor->ref.end)
        return STATUS_OK;
    return stand_at(cursor, position, err);
}

enum status run_cursor_find(struct run_cursor *cursor, const struct run_ref *ref,
                            const struct key_probe *probe, unsigned flags,
                            const struct row_fill *fill, struct error *err)
{
    TRY(aim(cursor, ref, probe, flags, fill, err));
    if (!cursor->aimed)
        return STATUS_OK;
    TRY(choose_row(cursor, probe, fill != NULL, true, err));
    return arrive(cursor, probe, err);
}

enum status run_cursor_aim(struct run_cursor *cursor, const struct run_ref *ref,
                           const struct key_probe *probe, unsigned flags,
                           const struct row_fill *fill, struct error *err)
{
    return aim(cursor, ref, probe, flags, fill, err);
}

enum status run_cursor_approach(struct run_cursor *cursor, const struct key_probe *probe,
                                struct error *err)
{
    return choose_row(cursor, probe, true, false, err);
}

enum status run_cursor_arrive(struct run_cursor *cursor, const struct key_probe *probe,
                              struct error *err)
{
    TRY(arrive(cursor, probe, err));
    if (!cursor->valid || cursor->filled == NULL)
        return STATUS_OK;
    for (uint32_t i = 0; i < cursor->filled->column_count; i++)
        if (cell_pages(cursor)[i] != NULL)
            page_prefetch_string(cell_pages(cursor)[i], cursor->position - cursor->block_begin);
    return STATUS_OK;
}

static enum status find_lower_bound(struct run_cursor *cursor, const struct key_probe *probe,
                                    const struct row_fill *fill, uint32_t *position,
                                    struct error *err)
{
    struct run_group *group;
    bool equal;
    enum placing placing = run_place(cursor->ref.run, probe->key, &cursor->head, &group);
    if (placing != KEY_IN_RUN) {
        *position = placing == KEY_BEFORE_RUN ? 0 : cursor->ref.run->summary.rows;
        return STATUS_OK;
    }
    enter_group(cursor, group);
    TRY(choose_block(cursor, probe, fill, err));
    TRY(choose_row(cursor, probe, uses_hints(probe, fill), true, err));
    return search_block(cursor, probe, position, &equal, err);
}

/* Whether some key from `start` on may have its prefix. */
static enum status test_prefix(struct run_cursor *cursor, const struct key_probe *start,
                               bool *passes, struct error *err)
{
    const struct run *run = cursor->ref.run;
    struct slice prefix = slice_make(start->key.data, start->prefix_size);
    uint64_t head;
    struct run_group *group;
    enum placing placing = run_place(run, start->key, &head, &group);
    if (placing != KEY_IN_RUN) {
        *passes = placing == KEY_BEFORE_RUN && slice_starts_with(run->summary.first_key, prefix);
        return STATUS_OK;
    }
    enter_group(cursor, group);
    TRY(test_filter(group, start->whole ? hash_bytes(prefix) : start->hash, passes, err));
    struct slice next = run->group_fences.keys[group - run->groups + 1];
    *passes = *passes || key_shared_size(next, prefix) == prefix.size;
    return STATUS_OK;
}

enum status run_cursor_seek(struct run_cursor *cursor, const struct run_ref *ref,
                            const struct key_probe *bound, unsigned flags,
                            const struct key_probe *prefix, const struct row_fill *fill,
                            struct error *err)
{
    start_search(cursor, ref, flags & RUN_REVERSE, fill);
    cursor->walks = true;
    bool passes = true;
    if ((flags & (RUN_ONE_PREFIX | RUN_EXPECTED)) == RUN_ONE_PREFIX)
        TRY(test_prefix(cursor, prefix, &passes, err));
    if (!passes)
        return STATUS_OK;
    uint32_t position = cursor->reverse ? ref->end : ref->begin;
    if (bound->key.size > 0)
        TRY(find_lower_bound(cursor, bound, fill, &position, err));
    position = cursor->reverse ? MIN(position, ref->end) - 1 : MAX(position, ref->begin);
    return move_to(cursor, position, err);
}

static enum status narrow(struct run_cursor *cursor, struct key_probe *probe, struct run_ref *ref,
                          struct key_range range, struct error *err)
{
    const struct key_layout *layout = &ref->run->layout.key;
    uint32_t begin = ref->begin, end = ref->end;
    if (range.start.size > 0) {
        TRY(key_probe_set(probe, layout, range.start, err));
        TRY(find_lower_bound(cursor, probe, NULL, &begin, err));
    }
    if (range.end.size > 0) {
        TRY(key_probe_set(probe, layout, range.end, err));
        TRY(find_lower_bound(cursor, probe, NULL, &end, err));
    }
    ref->begin = MIN(MAX(begin, ref->begin), ref->end);
    ref->end = MAX(MIN(end, ref->end), ref->begin);
    return STATUS_OK;
}

enum status run_narrow(struct run_ref *ref, struct key_range range, struct error *err)
{
    if (range.start.size == 0 && range.end.size == 0)
        return STATUS_OK;
    struct run_cursor cursor = {.ref = *ref};
    struct key_probe probe;
    key_probe_init(&probe);
    enum status status = narrow(&cursor, &probe, ref, range, err);
    key_probe_free(&probe);
    run_cursor_free(&cursor);
    return status;
}

enum status run_key_at(struct run *run, uint32_t position, struct buffer *key, struct error *err)
{
    struct run_group *group = run_group_at(run, position);
    uint32_t block = group_block_at(group, position);
    const struct page *pages[KEY_PARTS_MAX] = {0};
    group_hold(group);
    enum status status = group_key_pages(group, block, 0, pages, err);
    if (status == STATUS_OK)
        pages_append_key(pages, &run->layout, 0, position - group_block_start(group, block), key);
    group_let_go(group);
    TRY(status);
    return buffer_check(key, err);
}
