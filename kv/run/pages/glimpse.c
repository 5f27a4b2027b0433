#include "kv/run/pages/glimpse.h"

#include <stdlib.h>

#include "kv/run/pages/order.h"

/* A lookup's glimpses are not counted against the budget, so it has few and small ones. */
#define GLIMPSES_MAX 64
#define GLIMPSE_SIZE_MAX ((size_t)160 << 10)
/* Spares may together take this share of the memory limit. */
#define SPARE_SHARE 16
/* How far a walk is expected to go at first, and how much further each time that it goes on. */
#define WALK_ROWS 20
#define WALK_GROWTH 4
/* The most of a page's checksums that are worth fetching before it is known which is needed. */
#define CHECKSUMS_PREFETCH_SIZE 192

struct glimpses {
    uint32_t count;
    uint32_t used_before; /* Those with memory. */
    struct window near;   /* For pages that lie side by side. */
    struct window far;
    struct glimpse items[GLIMPSES_MAX];
};

/* Field by field, as other threads may be loading the page. */
static void copy_page(struct glimpse *glimpse, const struct page *page)
{
    glimpse->page = (struct page){.slot = {glimpse->data.data, page->slot.size},
                                  .count = page->count,
                                  .scale = page->scale,
                                  .kind = page->kind,
                                  .form = page->form,
                                  .width = page->width,
                                  .flags = page->flags};
    if (page->form == PAGE_STRINGS)
        glimpse->page.string_bytes = page->string_bytes;
    else if (page->form == PAGE_CODES)
        glimpse->page.dictionary = page->dictionary;
    else
        glimpse->page.base = page->base;
}

enum status glimpse_take(struct glimpse *glimpse, struct window *window,
                         struct page_address address, struct row_span span, struct error *err)
{
    const struct page *page = address_page(address);
    glimpse->column = address.column;
    glimpse->block = address.block;
    glimpse->span = (struct row_span){0};
    buffer_clear(&glimpse->data);
    TRY_ALLOC(buffer_reserve(&glimpse->data, page_size(page) + CACHE_LINE_SIZE), err);
    copy_page(glimpse, page);
    TRY(window_decode(window, address, &span, glimpse->data.data, err));
    glimpse->span = span;
    return STATUS_OK;
}

/* ---- A lookup's glimpses ---- */

static void free_glimpses(struct glimpses *glimpses)
{
    if (glimpses == NULL)
        return;
    for (uint32_t i = 0; i < glimpses->used_before; i++)
        buffer_free(&glimpses->items[i].data);
    window_free(&glimpses->near);
    window_free(&glimpses->far);
    free(glimpses);
}

static enum status acquire(struct run_pool *pool, struct glimpses **glimpses, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(pool->spare_glimpses) && *glimpses == NULL; i++)
        if (pool->spare_glimpses[i] != NULL)
            *glimpses = atomic_exchange(&pool->spare_glimpses[i], NULL);
    if (*glimpses == NULL)
        TRY_ALLOC(*glimpses = calloc(1, sizeof **glimpses), err);
    return STATUS_OK;
}

void glimpses_release(struct run_pool *pool, struct glimpses **list)
{
    struct glimpses *glimpses = *list;
    size_t memory = window_memory(&glimpses->near) + window_memory(&glimpses->far);
    for (uint32_t i = 0; i < glimpses->used_before; i++)
        memory += glimpses->items[i].data.capacity;
    *list = NULL;
    glimpses->count = 0;
    glimpses->near.run = glimpses->far.run = 0;
    const size_t places = pool->budget->limit / SPARE_SHARE / (memory + sizeof *glimpses);
    for (size_t i = 0; i < MIN(places, COUNT_OF(pool->spare_glimpses)); i++) {
        struct glimpses *none = NULL;
        if (atomic_compare_exchange_strong(&pool->spare_glimpses[i], &none, glimpses))
            return;
    }
    free_glimpses(glimpses);
}

void glimpses_free_spares(struct run_pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(pool->spare_glimpses); i++)
        free_glimpses(atomic_exchange(&pool->spare_glimpses[i], NULL));
}

/* The bytes to read for a page, and for those after it that are cheaper to take along. */
struct reach {
    struct page_address first;
    uint64_t start;
    uint64_t end;
};

static void consider_column(struct reach *reach, uint32_t column)
{
    const struct page_address address = {reach->first.group, column, reach->first.block};
    if (column == LAYOUT_NO_COLUMN || column <= reach->first.column ||
        address_chunk(address) == NULL)
        return;
    const struct page *page = address_page(address);
    if (page_data(page) != NULL || page->slot.size == 0)
        return;
    const struct page_details *details = &address_chunk(address)->details[address.block];
    prefetch_lines(details->checksums, page_is_cut(page) ? CHECKSUMS_PREFETCH_SIZE : 1);
    if (page_is_narrow(page) && address_family(address) == address_family(reach->first) &&
        details->offset >= reach->start && details->offset <= reach->end + WINDOW_GAP_MAX)
        reach->end = MAX(reach->end, details->offset + page->slot.size);
}

/* Where no pages lie side by side, this still starts fetching what will say where they are. */
static enum status read_with_neighbours(struct window *window,
                                        const struct glimpse_request *request, struct error *err)
{
    const struct page_address address = request->address;
    const struct run_layout *layout = &address.group->run->layout;
    const uint64_t start = address_offset(address);
    struct reach reach = {address, start, start + address_page(address)->slot.size};
    for (uint32_t column = 0; column <= layout_state(layout); column++)
        consider_column(&reach, column);
    for (uint32_t i = 0;
         request->fill != NULL && i < MIN(request->fill->column_count, GLIMPSES_MAX); i++)
        consider_column(&reach, layout_declared(layout, request->fill->wanted[i].field.id));
    return window_cover(window, address.group->run, address_family(address), start,
                        reach.end - start, err);
}

/* `seen` is how many rows the block's last glimpse had, if the request is again for that block. */
static struct row_span span_for(const struct glimpse_request *request, uint32_t seen)
{
    const struct page_address address = request->address;
    const uint32_t row = request->row, rows = group_block_rows(address.group, address.block);
    const uint32_t wanted = request->walks ? MAX(WALK_ROWS, WALK_GROWTH * seen) : 1;
    if (address.column < address.group->run->layout.key.count)
        return (struct row_span){0, rows};
    if (request->reverse)
        return (struct row_span){row - MIN(row, wanted - 1), row + 1};
    return (struct row_span){row, MIN(row + wanted, rows)};
}

static enum status take_for_lookup(struct glimpses *glimpses, struct glimpse *glimpse,
                                   const struct glimpse_request *request, bool again,
                                   struct error *err)
{
    const struct page_address address = request->address;
    const struct run *run = address.group->run;
    const struct symbols *symbols = address_chunk(address)->symbols;
    const bool is_narrow = page_is_narrow(address_page(address));
    struct window *window = is_narrow ? &glimpses->near : &glimpses->far;
    const struct row_span span =
        span_for(request, again ? glimpse->span.end - glimpse->span.begin : 0);
    glimpse->span = (struct row_span){0}; /* It has nothing if a read fails. */
    if (symbols != NULL)
        prefetch_lines((const char *)symbols, sizeof *symbols);
    if (is_narrow && (run->summary.interleaved || glimpses->count == 1) &&
        !window_has_page(window, address))
        TRY(read_with_neighbours(window, request, err));
    run_count_miss(run, address.column);
    return glimpse_take(glimpse, window, address, span, err);
}

static bool is_worth_caching(struct run_group *group, struct page *page)
{
    struct cache *cache = &group->run->pool->cache;
    if (!group_is_popular(group))
        atomic_fetch_add_explicit(&group->misses, 1, memory_order_relaxed);
    else if (!cache_is_full(cache))
        return true;
    return cache_missed_again(cache, &page->slot);
}

enum status glimpse_page(struct glimpses **list, const struct glimpse_request *request,
                         const struct page **result, struct error *err)
{
    const struct page_address address = request->address;
    struct run_group *group = address.group;
    struct page *page = address_page(address);
    const uint32_t count = *list != NULL ? (*list)->count : 0;
    uint32_t index = 0;
    while (index < count && (*list)->items[index].column != address.column)
        index++;
    const bool again = index < count && (*list)->items[index].block == address.block;
    const uint32_t row = address.column < group->run->layout.key.count ? 0 : request->row;
    if (!again || row < (*list)->items[index].span.begin || row >= (*list)->items[index].span.end) {
        cache_touch(&group->chunks[address.column]);
        if (!again && address.column > 0 && page_is_narrow(page) &&
            cache_is_full(&group->run->pool->cache))
            run_lean(group->run, 1);
        if (index == GLIMPSES_MAX || page_size(page) > GLIMPSE_SIZE_MAX ||
            (again ? !request->walks : is_worth_caching(group, page)))
            return group_page(group, address.column, address.block, PAGE_FOR_LOOKUP, result, err);
        TRY(acquire(group->run->pool, list, err));
        (*list)->count = MAX(count, index + 1);
        (*list)->used_before = MAX((*list)->used_before, index + 1);
        TRY(take_for_lookup(*list, &(*list)->items[index], request, again, err));
    }
    *result = &(*list)->items[index].page;
    return STATUS_OK;
}
