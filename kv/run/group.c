/* Brings a group's chunks, pages and filter from the run's files into the cache. */
#include "base/search.h"
#include "kv/run/internal.h"

#define READ_AHEAD_SIZE_MAX ((size_t)256 << 10)
/* After this many lookups have missed in a run, more will: they read ahead if memory is plenty. */
#define MISSES_BEFORE_READ_AHEAD 64
#define WALK_READ_AHEAD_BLOCKS 7
#define PAGE_ZONE_RUN_SIZE ((size_t)4 << 20)
#define CHUNK_ZONE_RUN_SIZE ((size_t)16 << 20)

const struct page run_absent_page = {.flags = PAGE_SPARSE};

struct loader {
    struct run_group *group;
    struct cache *cache;
    uint32_t family;
    struct buffer stored;
    struct buffer expanded;
};

static struct loader loader_for(struct run_group *group, uint32_t family)
{
    return (struct loader){.group = group, .cache = &group->run->pool->cache, .family = family};
}

struct cache_zone *run_zone(struct run *run, bool for_chunks)
{
    if (run->passing ||
        run->summary.bytes < (for_chunks ? CHUNK_ZONE_RUN_SIZE : PAGE_ZONE_RUN_SIZE))
        return NULL;
    return for_chunks ? &run->chunk_zone : &run->page_zone;
}

static enum status loader_finish(struct loader *loader, enum status status)
{
    buffer_free(&loader->stored);
    buffer_free(&loader->expanded);
    return status;
}

static enum status report_malformed(const struct loader *loader, struct error *err)
{
    return run_error_damaged(loader->group->run, loader->family, "a page is malformed", err);
}

static enum status open_blob(struct loader *loader, struct slice stored, uint64_t checksum,
                             struct slice *content, struct error *err)
{
    if (hash_bytes(stored) != checksum)
        return run_error_damaged(loader->group->run, loader->family,
                                 "a page does not match its checksum", err);
    enum decoding decoding = blob_expand(stored, &loader->expanded, content);
    if (decoding == DECODING_NO_MEMORY)
        return error_out_of_memory(err);
    return decoding == DECODED ? STATUS_OK : report_malformed(loader, err);
}

static enum status read_blob(struct loader *loader, struct extent extent, struct slice *content,
                             struct error *err)
{
    TRY(run_file_read(loader->group->run, loader->family, extent.offset, extent.size,
                      &loader->stored, err));
    return open_blob(loader, buffer_slice(&loader->stored), extent.checksum, content, err);
}

static enum status load_chunk(struct loader *loader, uint32_t column, struct error *err)
{
    struct run_group *group = loader->group;
    struct run *run = group->run;
    struct chunk_shape shape = {run->layout.columns[column].kind,
                                run->block_starts + group->first_block, group->block_count,
                                .lacks_piece_sizes = run->version == 1};
    struct slice directory;
    TRY(read_blob(loader, group->extents[column], &directory, err));
    size_t size = chunk_size(directory, &shape);
    if (size == 0)
        return report_malformed(loader, err);
    struct chunk *chunk;
    TRY_ALLOC(chunk = cache_allocate(loader->cache, run_zone(run, true), size), err);
    bool sound = chunk_decode(directory, &shape, chunk);
    /* Keys, states and times are read without asking whether they are there. */
    for (uint32_t i = 0; sound && column <= layout_time(&run->layout) && i < shape.block_count; i++)
        sound = !(chunk->pages[i].flags & PAGE_SPARSE);
    if (!sound) {
        cache_discard(loader->cache, chunk);
        return report_malformed(loader, err);
    }
    chunk->dictionary.id = atomic_fetch_add(&run->pool->next_dictionary, 1);
    cache_publish(loader->cache, &group->chunks[column], &group->pin, NULL, chunk);
    return STATUS_OK;
}

enum status group_load_chunk(struct run_group *group, uint32_t column, struct error *err)
{
    struct loader loader = loader_for(group, group->run->layout.columns[column].family);
    return loader_finish(&loader, load_chunk(&loader, column, err));
}

static enum status load_filter(struct loader *loader, struct error *err)
{
    struct run_group *group = loader->group;
    struct slice content;
    TRY(read_blob(loader, group->extents[group->run->layout.column_count], &content, err));
    if (content.size != group->filter.size)
        return report_malformed(loader, err);
    char *filter;
    TRY_ALLOC(filter = cache_allocate(loader->cache, run_zone(group->run, false), content.size),
              err);
    slice_write(filter, content);
    cache_publish(loader->cache, &group->filter, &group->pin, NULL, filter);
    return STATUS_OK;
}

enum status group_load_filter(struct run_group *group, struct error *err)
{
    struct loader loader = loader_for(group, 0);
    return loader_finish(&loader, load_filter(&loader, err));
}

/* `stored` has all of the page's pieces. */
static enum status decode_page(struct loader *loader, const struct chunk *chunk, uint32_t block,
                               struct slice stored, char *data, struct error *err)
{
    const struct page *page = &chunk->pages[block];
    const uint32_t rows = group_block_rows(loader->group, block);
    struct reader in = {stored};
    for (struct piece piece = {0}; piece.end < page->count;) {
        struct slice content;
        piece = page_piece(page, &chunk->details[block], piece.end);
        TRY(open_blob(loader, reader_take(&in, piece.extent.size), piece.extent.checksum, &content,
                      err));
        if (!page_decode(content, chunk->symbols, page, rows, piece, false, data))
            return report_malformed(loader, err);
    }
    return STATUS_OK;
}

static enum status load_page(struct loader *loader, struct chunk *chunk, uint32_t block,
                             struct slice stored, struct error *err)
{
    struct run_group *group = loader->group;
    struct page *page = &chunk->pages[block];
    char *data;
    TRY_ALLOC(data = cache_allocate(loader->cache, run_zone(group->run, false), page_size(page)),
              err);
    if (decode_page(loader, chunk, block, stored, data, err) != STATUS_OK) {
        cache_discard(loader->cache, data);
        return STATUS_ERROR;
    }
    page_note_string_size(page, data);
    cache_publish(loader->cache, &page->slot, &group->pin, chunk, data);
    return STATUS_OK;
}

static enum status load_pages(struct loader *loader, struct chunk *chunk, uint32_t block,
                              uint32_t ahead, struct error *err)
{
    uint32_t end = block + 1;
    size_t size = chunk->pages[block].slot.size;
    while (end < loader->group->block_count && end - block <= ahead &&
           page_data(&chunk->pages[end]) == NULL &&
           size + chunk->pages[end].slot.size <= READ_AHEAD_SIZE_MAX)
        size += chunk->pages[end++].slot.size;
    TRY(run_file_read(loader->group->run, loader->family, chunk->details[block].offset, size,
                      &loader->stored, err));
    struct reader in = {buffer_slice(&loader->stored)};
    for (uint32_t i = block; i < end; i++)
        if (chunk->pages[i].slot.size > 0)
            TRY(load_page(loader, chunk, i, reader_take(&in, chunk->pages[i].slot.size), err));
    return STATUS_OK;
}

/* Cursors count neither reads nor misses of states and times. Scanners count their own. */
static void count_miss(const struct run *run, uint32_t column)
{
    if (column != layout_state(&run->layout) && column != layout_time(&run->layout))
        atomic_fetch_add_explicit(&run->pool->pages_missed, 1, memory_order_relaxed);
}

static enum status read_rows(struct loader *loader, const struct chunk *chunk, uint32_t block,
                             struct row_span *span, char *data, struct error *err)
{
    const struct page *page = &chunk->pages[block];
    const uint32_t rows = group_block_rows(loader->group, block);
    struct piece piece = page_piece(page, &chunk->details[block], span->begin);
    bool is_one = span->end - span->begin == 1 && page_is_plain_numbers(page);
    if (!is_one && (span->end > piece.end || (page->flags & PAGE_SPARSE))) {
        *span = (struct row_span){0, rows};
        TRY(run_file_read(loader->group->run, loader->family, chunk->details[block].offset,
                          page->slot.size, &loader->stored, err));
        return decode_page(loader, chunk, block, buffer_slice(&loader->stored), data, err);
    }
    struct slice content;
    TRY(read_blob(loader, piece.extent, &content, err));
    if (!is_one)
        *span = (struct row_span){piece.begin, piece.end};
    bool sound = is_one ? page_decode_one(content, page, span->begin, data)
                        : page_decode(content, chunk->symbols, page, rows, piece, true, data);
    return sound ? STATUS_OK : report_malformed(loader, err);
}

enum status group_read_rows(struct run_group *group, uint32_t column, uint32_t block,
                            struct row_span *span, char *data, struct error *err)
{
    struct loader loader = loader_for(group, group->run->layout.columns[column].family);
    count_miss(group->run, column);
    const struct chunk *chunk = cache_peek(&group->chunks[column]);
    return loader_finish(&loader, read_rows(&loader, chunk, block, span, data, err));
}

enum status group_load_pages(struct run_group *group, uint32_t column, uint32_t block,
                             uint32_t ahead, struct error *err)
{
    struct run *run = group->run;
    struct loader loader = loader_for(group, run->layout.columns[column].family);
    if (ahead >= PAGE_FOR_WALK)
        count_miss(run, column);
    if (ahead == PAGE_FOR_LOOKUP &&
        (atomic_fetch_add_explicit(&run->misses, 1, memory_order_relaxed) <
             MISSES_BEFORE_READ_AHEAD ||
         !cache_is_roomy(loader.cache)))
        ahead = 0;
    else if (ahead == PAGE_FOR_WALK)
        ahead = WALK_READ_AHEAD_BLOCKS;
    struct chunk *chunk = cache_peek(&group->chunks[column]);
    return loader_finish(&loader, load_pages(&loader, chunk, block, ahead, err));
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
