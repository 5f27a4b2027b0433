#include "kv/run/cursor.h"

#include "kv/entry/cell.h"
#include "kv/run/glimpse.h"
#include "kv/run/search/filter.h"
#include "kv/run/search/hints.h"
#include "kv/run/search/locate.h"

/* A row of a wider table is not worth fetching on a guess. */
#define PREFETCH_COLUMNS_MAX 16
/* How far a key usually is from its guessed row, and how far a cursor usually walks. */
#define NEARBY_ROWS 10
#define SCANNING_BLOCKS 2
/* Threads would fight over the pool's counter if each read added to it. */
#define PAGES_PER_REPORT 256

void run_cursor_release(struct run_cursor *cursor)
{
    if (cursor->group != NULL)
        group_let_go(cursor->group);
    if (UNLIKELY(cursor->glimpses != NULL))
        glimpses_free(&cursor->glimpses);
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

/* A cursor that has walked through a whole block is scanning, and must not flood the cache. */
static inline uint32_t access_of(const struct run_cursor *cursor)
{
    return cursor->blocks_walked < SCANNING_BLOCKS ? PAGE_FOR_LOOKUP : PAGE_FOR_WALK;
}

static NO_INLINE enum status load_page(struct run_cursor *cursor, uint32_t column,
                                       const struct page **page, struct error *err)
{
    if (access_of(cursor) != PAGE_FOR_LOOKUP)
        return group_page(cursor->group, column, cursor->block, access_of(cursor), page, err);
    struct glimpse_request request = {cursor->group, column, cursor->block,
                                      cursor->position - cursor->block_begin, cursor->walks};
    return glimpse_page(&cursor->glimpses, &request, page, err);
}

/* But for a key's, the page may have only the row that the cursor stands on. */
ALWAYS_INLINE enum status cursor_page(struct run_cursor *cursor, uint32_t column,
                                      const struct page **result, struct error *err)
{
    struct chunk *chunk;
    TRY(group_chunk(cursor->group, column, &chunk, err));
    if (UNLIKELY(chunk == NULL)) {
        *result = &run_absent_page;
        return STATUS_OK;
    }
    struct page *page = &chunk->pages[cursor->block];
    if (UNLIKELY(page_data(page) == NULL) && page->slot.size > 0)
        return load_page(cursor, column, result, err);
    if (access_of(cursor) == PAGE_FOR_LOOKUP)
        cache_touch(&page->slot);
    *result = page;
    return STATUS_OK;
}

static inline void count_page(struct run_cursor *cursor, const struct page *page)
{
    cursor->counters.pages_read += page->count > 0;
    cursor->counters.bytes += page->slot.size;
}

static enum status load_key_pages(struct run_cursor *cursor, struct error *err)
{
    for (uint32_t i = 0, count = cursor->ref.run->layout.key.count; i < count; i++) {
        TRY(cursor_page(cursor, i, &cursor->key_pages[i], err));
        count_page(cursor, cursor->key_pages[i]);
    }
    cursor->has_key_pages = true;
    return STATUS_OK;
}

static inline struct page **cell_pages(const struct run_cursor *cursor)
{
    return (struct page **)(void *)cursor->cell_pages.data;
}

/* Finds the fill's pages, so that its rows need no more searching. It does not look at them yet. */
ALWAYS_INLINE enum status locate_cell_pages(struct run_cursor *cursor, const struct row_fill *fill,
                                            struct error *err)
{
    const struct run_group *group = cursor->group;
    const struct run_layout *layout = &group->run->layout;
    const uint32_t block = cursor->block;
    struct page **pages;
    buffer_clear(&cursor->cell_pages);
    TRY_ALLOC(pages =
                  (void *)buffer_reserve(&cursor->cell_pages, fill->column_count * sizeof *pages),
              err);
    for (uint32_t i = 0, count = fill->column_count; i < count; i++) {
        uint32_t column = layout_declared(layout, fill->wanted[i].field.id);
        struct chunk *chunk =
            column != LAYOUT_NO_COLUMN ? cache_peek(&group->chunks[column]) : NULL;
        pages[i] = chunk != NULL ? &chunk->pages[block] : NULL;
        PREFETCH(pages[i]);
    }
    cursor->filled = fill;
    return STATUS_OK;
}

/* Keeps those of the located pages that are in memory. */
ALWAYS_INLINE void check_cell_pages(struct run_cursor *cursor)
{
    const bool touches = access_of(cursor) == PAGE_FOR_LOOKUP;
    uint64_t count = 0, bytes = 0;
    for (struct page **page = cell_pages(cursor), **end = page + cursor->filled->column_count;
         page < end; page++) {
        if (UNLIKELY(*page == NULL || (page_data(*page) == NULL && (*page)->slot.size > 0))) {
            *page = NULL;
            continue;
        }
        count += (*page)->count > 0;
        bytes += (*page)->slot.size;
        if (touches)
            cache_touch(&(*page)->slot);
    }
    cursor->counters.pages_read += count;
    cursor->counters.bytes += bytes;
}

/* Reading cells one by one would wait for one cache miss after another. */
ALWAYS_INLINE void prefetch_cells(const struct run_cursor *cursor, uint32_t first, uint32_t last,
                                  bool with_strings)
{
    struct page **pages = cell_pages(cursor);
    for (uint32_t i = 0, count = cursor->filled->column_count; i < count; i++)
        if (pages[i] != NULL)
            page_prefetch(pages[i], first, last, with_strings);
}

/* The cells of a row, and of those that the cursor will probably step to. */
static void prefetch_cells_from(const struct run_cursor *cursor, uint32_t row, bool with_strings)
{
    if (!cursor->walks)
        prefetch_cells(cursor, row, row, with_strings);
    else if (cursor->reverse)
        prefetch_cells(cursor, row - MIN(row, NEARBY_ROWS), row, with_strings);
    else
        prefetch_cells(cursor, row, row + NEARBY_ROWS, with_strings);
}

static enum status read_number(struct run_cursor *cursor, uint32_t column, int64_t *number,
                               struct error *err)
{
    const struct page *page;
    TRY(cursor_page(cursor, column, &page, err));
    *number = page_number(page, cursor->position - cursor->block_begin);
    return STATUS_OK;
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

ALWAYS_INLINE void start_search(struct run_cursor *cursor, const struct run_ref *ref, bool reverse)
{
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
    start_search(cursor, ref, false);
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
    start_search(cursor, ref, flags & RUN_REVERSE);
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

/* ---- Reading ---- */

enum status run_cursor_key(struct run_cursor *cursor, struct slice *key, struct error *err)
{
    if (UNLIKELY(!cursor->has_key_pages))
        TRY(load_key_pages(cursor, err));
    buffer_clear(&cursor->key);
    pages_append_key(cursor->key_pages, &cursor->ref.run->layout, 0,
                     cursor->position - cursor->block_begin, &cursor->key);
    *key = buffer_slice(&cursor->key);
    return buffer_check(&cursor->key, err);
}

enum status run_cursor_time(struct run_cursor *cursor, int64_t *time, struct error *err)
{
    const struct run *run = cursor->ref.run;
    *time = run->summary.newest_time;
    if (run->summary.oldest_time != *time)
        TRY(read_number(cursor, layout_time(&run->layout), time, err));
    *time = run_resolve_time(run, *time);
    return STATUS_OK;
}

ALWAYS_INLINE enum status read_cell(struct run_cursor *cursor, uint32_t column, struct value *value,
                                    bool *present, struct error *err)
{
    const struct page *page;
    TRY(cursor_page(cursor, column, &page, err));
    count_page(cursor, page);
    *present = page_get(page, cursor->position - cursor->block_begin, value) != STATE_ABSENT;
    return STATUS_OK;
}

static NO_INLINE enum status fill_dynamic(struct run_cursor *cursor, struct row_fill *fill,
                                          struct error *err)
{
    for (uint32_t i = fill->column_count; i < fill->count; i++) {
        struct fill_field *wanted = &fill->wanted[i];
        struct value block, value;
        bool present = false;
        if (!wanted->known)
            TRY(read_cell(cursor, layout_dynamic(&cursor->ref.run->layout, wanted->field.id),
                          &block, &present, err));
        if (present && dynamic_block_find(block.bytes, wanted->field.name, &value))
            row_fill_set(fill, wanted, &value);
    }
    return STATUS_OK;
}

static NO_INLINE enum status load_cell_page(struct run_cursor *cursor, uint32_t id,
                                            struct page **page, struct error *err)
{
    const struct page *loaded;
    TRY(cursor_page(cursor, layout_declared(&cursor->ref.run->layout, id), &loaded, err));
    count_page(cursor, loaded);
    *page = (struct page *)loaded; /* Only check_cell_pages() writes through these. */
    if (cursor->glimpses != NULL)
        cursor->filled = NULL; /* The page may not have the next row. */
    return STATUS_OK;
}

static NO_INLINE enum status find_cell_pages(struct run_cursor *cursor, const struct row_fill *fill,
                                             struct error *err)
{
    TRY(locate_cell_pages(cursor, fill, err));
    check_cell_pages(cursor);
    prefetch_cells_from(cursor, cursor->position - cursor->block_begin, true);
    return STATUS_OK;
}

enum status run_cursor_fill(struct run_cursor *cursor, struct row_fill *fill, struct error *err)
{
    if (cursor->filled != fill)
        TRY(find_cell_pages(cursor, fill, err));
    struct page **page = cell_pages(cursor);
    const uint32_t row = cursor->position - cursor->block_begin;
    struct value *const values = fill->values;
    uint32_t found = 0;
    for (struct fill_field *wanted = fill->wanted, *end = wanted + fill->column_count; wanted < end;
         wanted++, page++) {
        if (wanted->known)
            continue;
        if (UNLIKELY(*page == NULL))
            TRY(load_cell_page(cursor, wanted->field.id, page, err));
        struct value *value = &values[wanted->index];
        found += wanted->known = page_get(*page, row, value) != STATE_ABSENT;
        if ((*page)->kind == KIND_BYTES)
            PREFETCH(value->bytes.data);
    }
    fill->missing -= found;
    return UNLIKELY(fill->count > fill->column_count) ? fill_dynamic(cursor, fill, err) : STATUS_OK;
}

static enum status find_next_cells(struct run_cursor *cursor, uint32_t count, uint16_t **rows,
                                   struct error *err)
{
    struct buffer *known = &cursor->next_cells.rows;
    uint64_t run = cursor->ref.run->summary.number;
    if (known->size == 0 || cursor->next_cells.run != run ||
        cursor->next_cells.block_begin != cursor->block_begin ||
        cursor->next_cells.position > cursor->position) {
        buffer_clear(known);
        buffer_repeat(known, 0, count * sizeof **rows);
        TRY(buffer_check(known, err));
    }
    cursor->next_cells.run = run;
    cursor->next_cells.block_begin = cursor->block_begin;
    cursor->next_cells.position = cursor->position;
    *rows = (void *)known->data;
    return STATUS_OK;
}

/* The first row from `row` on that may have a cell in the page. */
static uint16_t next_row_with_cell(const struct page *page, uint32_t row)
{
    if (!(page->flags & PAGE_SPARSE))
        return page->count > 0 ? (uint16_t)row : UINT16_MAX;
    uint32_t element = page_find_element(page, row);
    return element < page->count ? page_positions(page)[element] : UINT16_MAX;
}

/* Going through a sparse table's rows in order, it looks only at the pages that have their cells.
 */
static enum status append_declared_cells(struct run_cursor *cursor, struct buffer *out,
                                         struct error *err)
{
    const struct run_layout *layout = &cursor->ref.run->layout;
    const uint32_t count = layout->column_count - layout->first_declared;
    const uint32_t row = cursor->position - cursor->block_begin;
    uint32_t next_column = 0;
    uint16_t *next_rows;
    TRY(find_next_cells(cursor, count, &next_rows, err));
    for (uint32_t i = 0; i < count; i++) {
        if (next_rows[i] > row)
            continue;
        uint32_t column = layout->first_declared + i;
        const struct page *page;
        struct value value;
        TRY(cursor_page(cursor, column, &page, err));
        count_page(cursor, page);
        next_rows[i] = next_row_with_cell(page, row);
        if (next_rows[i] == row && page_get(page, row, &value) != STATE_ABSENT)
            cell_append(out, &next_column, layout->columns[column].id, layout->columns[column].kind,
                        &value);
    }
    return STATUS_OK;
}

enum status run_cursor_entry(struct run_cursor *cursor, struct entry *entry, struct error *err)
{
    const struct run_layout *layout = &cursor->ref.run->layout;
    struct buffer *out = &cursor->entry;
    struct value value;
    bool present;
    int64_t state;
    TRY(read_number(cursor, layout_state(layout), &state, err));
    *entry = (struct entry){.state = (uint8_t)state};
    TRY(run_cursor_time(cursor, &entry->time, err));
    TRY(read_cell(cursor, layout_history(layout), &value, &present, err));
    entry->history = value.bytes;

    buffer_clear(out);
    for (uint32_t family = 0; family < layout->family_count; family++) {
        TRY(read_cell(cursor, layout_dynamic(layout, family), &value, &present, err));
        if (present)
            dynamic_append_block(out, family, value.bytes);
    }
    size_t dynamic_size = out->size;
    TRY(append_declared_cells(cursor, out, err));
    TRY(buffer_check(out, err));
    entry->dynamic = slice_make(out->data, dynamic_size);
    entry->cells = slice_skip(buffer_slice(out), dynamic_size);
    return STATUS_OK;
}
