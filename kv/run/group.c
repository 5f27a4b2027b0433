/* Brings a group's chunks, pages and filter from the run's files into the cache. */
#include "base/search.h"
#include "kv/run/pages/window.h"

#define READ_AHEAD_SIZE_MAX ((size_t)256 << 10)
#define WALK_READ_AHEAD_BLOCKS 7
#define PAGE_ZONE_RUN_SIZE ((size_t)4 << 20)
#define CHUNK_ZONE_RUN_SIZE ((size_t)16 << 20)

const struct page run_absent_page = {.flags = PAGE_SPARSE};

struct cache_zone *run_zone(struct run *run, bool for_chunks)
{
    if (run->passing ||
        run->summary.bytes < (for_chunks ? CHUNK_ZONE_RUN_SIZE : PAGE_ZONE_RUN_SIZE))
        return NULL;
    return for_chunks ? &run->chunk_zone : &run->page_zone;
}

static enum status finish(struct window *window, enum status status)
{
    window_free(window);
    return status;
}

static enum status load_chunk(struct window *window, struct run_group *group, uint32_t column,
                              struct error *err)
{
    struct run *run = group->run;
    struct cache *cache = &run->pool->cache;
    const uint32_t family = run->layout.columns[column].family;
    struct chunk_shape shape = {run->layout.columns[column].kind,
                                run->block_starts + group->first_block, group->block_count,
                                .lacks_piece_sizes = run->version == 1};
    struct slice directory;
    TRY(window_open_blob(window, run, family, group->extents[column], &directory, err));
    size_t size = chunk_size(directory, &shape);
    if (size == 0)
        return run_error_malformed(run, family, err);
    struct chunk *chunk;
    TRY_ALLOC(chunk = cache_allocate(cache, run_zone(run, true), size), err);
    bool sound = chunk_decode(directory, &shape, chunk);
    /* Keys, states and times are read without asking whether they are there. */
    for (uint32_t i = 0; sound && column <= layout_time(&run->layout) && i < shape.block_count; i++)
        sound = !(chunk->pages[i].flags & PAGE_SPARSE);
    if (!sound) {
        cache_discard(cache, chunk);
        return run_error_malformed(run, family, err);
    }
    chunk->dictionary.id = atomic_fetch_add(&run->pool->next_dictionary, 1);
    cache_publish(cache, &group->chunks[column], &group->pin, NULL, chunk);
    return STATUS_OK;
}

enum status group_load_chunk(struct run_group *group, uint32_t column, struct error *err)
{
    struct window window = {0};
    return finish(&window, load_chunk(&window, group, column, err));
}

static enum status load_filter(struct window *window, struct run_group *group, struct error *err)
{
    struct run *run = group->run;
    struct slice content;
    TRY(window_open_blob(window, run, 0, group->extents[run->layout.column_count], &content, err));
    if (content.size != group->filter.size)
        return run_error_malformed(run, 0, err);
    char *filter;
    TRY_ALLOC(filter = cache_allocate(&run->pool->cache, run_zone(run, false), content.size), err);
    slice_write(filter, content);
    cache_publish(&run->pool->cache, &group->filter, &group->pin, NULL, filter);
    return STATUS_OK;
}

enum status group_load_filter(struct run_group *group, struct error *err)
{
    struct window window = {0};
    return finish(&window, load_filter(&window, group, err));
}

static enum status load_page(struct window *window, struct page_address address, struct error *err)
{
    struct run_group *group = address.group;
    struct cache *cache = &group->run->pool->cache;
    struct page *page = address_page(address);
    struct row_span all = {0, group_block_rows(group, address.block)};
    char *data;
    TRY_ALLOC(data = cache_allocate(cache, run_zone(group->run, false), page_size(page)), err);
    if (window_decode(window, address, &all, data, err) != STATUS_OK) {
        cache_discard(cache, data);
        return STATUS_ERROR;
    }
    page_note_string_size(page, data);
    cache_publish(cache, &page->slot, &group->pin, address_chunk(address), data);
    return STATUS_OK;
}

static enum status load_pages(struct window *window, struct page_address address, uint32_t ahead,
                              struct error *err)
{
    TRY(window_cover_ahead(window, address, &ahead, READ_AHEAD_SIZE_MAX, err));
    for (uint32_t last = address.block + ahead; address.block <= last; address.block++)
        if (address_page(address)->slot.size > 0)
            TRY(load_page(window, address, err));
    return STATUS_OK;
}

void run_count_miss(const struct run *run, uint32_t column)
{
    if (column != layout_state(&run->layout) && column != layout_time(&run->layout))
        atomic_fetch_add_explicit(&run->pool->pages_missed, 1, memory_order_relaxed);
}

enum status group_load_pages(struct run_group *group, uint32_t column, uint32_t block,
                             uint32_t ahead, struct error *err)
{
    struct run *run = group->run;
    if (ahead >= PAGE_FOR_WALK)
        run_count_miss(run, column);
    if (ahead == PAGE_FOR_LOOKUP && !(group_is_popular(group) && cache_is_roomy(&run->pool->cache)))
        ahead = 0;
    else if (ahead == PAGE_FOR_WALK)
        ahead = WALK_READ_AHEAD_BLOCKS;
    struct window window = {0};
    return finish(&window,
                  load_pages(&window, (struct page_address){group, column, block}, ahead, err));
}

void group_drop_block(struct run_group *group, uint32_t block)
{
    struct cache *cache = &group->run->pool->cache;
    cache_lock(cache);
    for (uint32_t column = 0; column < group->run->layout.column_count; column++) {
        struct chunk *chunk = cache_peek(&group->chunks[column]);
        if (chunk != NULL)
            cache_drop(cache, &chunk->pages[block].slot);
    }
    cache_unlock(cache);
}

void group_drop_cached(struct run_group *group)
{
    struct cache *cache = &group->run->pool->cache;
    cache_lock(cache);
    for (uint32_t column = 0; column < group->run->layout.column_count; column++) {
        struct chunk *chunk = cache_peek(&group->chunks[column]);
        for (uint32_t i = 0; chunk != NULL && i < group->block_count; i++)
            cache_drop(cache, &chunk->pages[i].slot);
        cache_drop(cache, &group->chunks[column]);
    }
    cache_drop(cache, &group->filter);
    cache_drop(cache, &group->hints);
    cache_unlock(cache);
}

struct run_group *run_group_at(const struct run *run, uint32_t position)
{
    return run->groups + LAST_REACHED(at, 0, run->group_fences.count,
                                      group_block_start(&run->groups[at], 0) <= position);
}

uint32_t group_block_at(const struct run_group *group, uint32_t position)
{
    return (uint32_t)LAST_REACHED(at, 0, group->block_count,
                                  group_block_start(group, (uint32_t)at) <= position);
}

enum status block_keys_read(struct block_keys *keys, struct run_group *group, uint32_t block,
                            struct error *err)
{
    const struct page *pages[KEY_PARTS_MAX] = {0};
    TRY(group_key_pages(group, block, group->block_count, pages, err));
    const struct run_layout *layout = &group->run->layout;
    const uint32_t rows = group_block_rows(group, block);
    buffer_clear(&keys->bytes);
    for (uint32_t row = 0; row < rows; row++) {
        pages_append_key(pages, layout, 0, row, &keys->bytes);
        keys->ends[row + 1] = (uint32_t)keys->bytes.size;
    }
    return buffer_check(&keys->bytes, err);
}
