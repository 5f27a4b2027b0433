/* How a cursor gets at the pages of the block that it is in, for cursor.c and cursor_cells.c. */
#pragma once

#include "kv/run/cursor.h"
#include "kv/run/internal.h"

/* How far a key usually is from its guessed row, and how far a cursor usually walks. */
#define NEARBY_ROWS 10
#define SCANNING_BLOCKS 2

/* A cursor that has walked through a whole block is scanning, and must not flood the cache. */
static inline uint32_t access_of(const struct run_cursor *cursor)
{
    return cursor->blocks_walked < SCANNING_BLOCKS ? PAGE_FOR_LOOKUP : PAGE_FOR_WALK;
}

MUST_USE NO_INLINE enum status run_cursor_load_page(struct run_cursor *cursor, uint32_t column,
                                                    const struct page **page, struct error *err);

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
        return run_cursor_load_page(cursor, column, result, err);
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

static inline enum status load_key_pages(struct run_cursor *cursor, struct error *err)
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
static inline void prefetch_cells_from(const struct run_cursor *cursor, uint32_t row,
                                       bool with_strings)
{
    if (!cursor->walks)
        prefetch_cells(cursor, row, row, with_strings);
    else if (cursor->reverse)
        prefetch_cells(cursor, row - MIN(row, NEARBY_ROWS), row, with_strings);
    else
        prefetch_cells(cursor, row, row + NEARBY_ROWS, with_strings);
}

static inline enum status read_number(struct run_cursor *cursor, uint32_t column, int64_t *number,
                                      struct error *err)
{
    const struct page *page;
    TRY(cursor_page(cursor, column, &page, err));
    *number = page_number(page, cursor->position - cursor->block_begin);
    return STATUS_OK;
}
