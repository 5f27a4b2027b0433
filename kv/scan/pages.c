/*
 * Where a scanner gets its pages. A scan fills the cache's free room, and then replaces a share of
 * it. The rest it reads past the cache, into memory that it uses again for each block. So a table
 * that fits is cached after a few scans, and one that does not fit costs no more than its decoding.
 * In a database that is about to close, a page is cached only when it is needed again.
 */
#include "kv/run/pages/order.h"
#include "kv/scan/scan.h"

#define REPLACED_SHARE 4
#define AHEAD_PER_STREAK 4
#define CACHE_ROOM_MIN ((size_t)4 << 20)
/* For one field, and for all of a scanner's. */
#define WINDOW_SIZE_MAX ((size_t)128 << 10)
#define WINDOWS_SIZE_MAX ((size_t)2 << 20)
#define WINDOWS_SHARE 64

static bool passes_cache(const struct store_scan *scan, struct page_address address)
{
    const struct budget *budget = scan->source.budget;
    if (budget->ends_soon &&
        !cache_missed_again(&address.group->run->pool->cache, &address_page(address)->slot))
        return true;
    return atomic_load_explicit(&scan->cached_bytes, memory_order_relaxed) >
               budget_ceiling(budget, BUDGET_CACHE) / REPLACED_SHARE &&
           !budget_has_room(budget, BUDGET_CACHE, CACHE_ROOM_MIN);
}

/* A field that a filter seldom lets the scan read would gain nothing from the next pages. */
static uint32_t blocks_ahead(const struct store_scanner *scanner, const struct scan_field *field)
{
    return (uint32_t)MIN(scanner->last_block - scanner->block, field->streak * AHEAD_PER_STREAK);
}

static size_t memory_of(const struct scan_field *field)
{
    return window_memory(&field->window) + field->glimpse.data.capacity;
}

static enum status glimpse_field(struct store_scanner *scanner, struct scan_field *field,
                                 struct page_address address, struct error *err)
{
    const struct store_scan *scan = scanner->scan;
    const size_t windows = MIN(scan->source.budget->limit / WINDOWS_SHARE, WINDOWS_SIZE_MAX);
    uint32_t ahead = blocks_ahead(scanner, field);
    if (!window_has_page(&field->window, address))
        TRY(window_cover_ahead(&field->window, address, &ahead,
                               MIN(windows / scan->field_count, WINDOW_SIZE_MAX), err));
    return glimpse_take(&field->glimpse, &field->window, address,
                        (struct row_span){0, scanner->block_rows}, err);
}

static NO_INLINE enum status load_field(struct store_scanner *scanner, struct scan_field *field,
                                        const struct page **result, struct error *err)
{
    struct store_scan *scan = scanner->scan;
    struct run_group *group = scanner->group;
    const struct page_address address = {group, field->column, scanner->block};
    const struct page *page = address_page(address);
    int64_t pages = 1;
    atomic_fetch_add_explicit(&group->run->pool->pages_missed, 1, memory_order_relaxed);
    if (passes_cache(scan, address)) {
        const size_t others = scanner->charged - MIN(memory_of(field), scanner->charged);
        TRY(glimpse_field(scanner, field, address, err));
        budget_adjust(scan->source.budget, BUDGET_QUERIES, &scanner->charged,
                      others + memory_of(field));
        *result = &field->glimpse.page;
    } else {
        TRY(group_page(group, field->column, scanner->block, blocks_ahead(scanner, field), result,
                       err));
        while (scanner->block + pages <= scanner->last_block && page_data(page + pages) != NULL)
            pages++;
        atomic_fetch_add_explicit(&scan->cached_bytes, (size_t)pages * page_size(page),
                                  memory_order_relaxed);
    }
    if (page_is_narrow(page))
        run_lean(group->run, -pages);
    return STATUS_OK;
}

enum status scanner_page(struct store_scanner *scanner, struct scan_field *field,
                         const struct page **page, struct error *err)
{
    struct chunk *chunk;
    TRY(group_chunk(scanner->group, field->column, &chunk, err));
    *page = chunk != NULL ? &chunk->pages[scanner->block] : &run_absent_page;
    if (UNLIKELY(page_data(*page) == NULL) && (*page)->slot.size > 0)
        return load_field(scanner, field, page, err);
    return STATUS_OK;
}

void scanner_free_pages(struct store_scanner *scanner)
{
    for (uint32_t i = 0; scanner->fields != NULL && i < scanner->scan->field_count; i++) {
        window_free(&scanner->fields[i].window);
        buffer_free(&scanner->fields[i].glimpse.data);
    }
    budget_adjust(scanner->scan->source.budget, BUDGET_QUERIES, &scanner->charged, 0);
}
