#include "kv/run/search/locate.h"

#define GALLOP_FACTOR 4

static NO_INLINE int compare_part(const struct page *page, uint32_t row, const struct value *sought)
{
    struct value value;
    page_get(page, row, &value);
    if (value.null || sought->null)
        return value.null - sought->null;
    if (page->kind == KIND_INTEGER)
        return COMPARE(value.integer, sought->integer);
    int order = key_compare(value.bytes, sought->bytes);
    return COMPARE(order, 0);
}

static NO_INLINE int compare_rest(const struct block_search *search, uint32_t row)
{
    search->scratch->size = 0;
    pages_append_key(search->pages, search->layout, search->probe->part_count, row,
                     search->scratch);
    return key_compare(buffer_slice(search->scratch), search->probe->rest);
}

ALWAYS_INLINE int compare_row(const struct block_search *search, uint32_t row)
{
    const struct key_probe *probe = search->probe;
    for (uint32_t i = 0; i < probe->part_count; i++) {
        const struct page *page = search->pages[i];
        const struct key_part part = search->layout->key.parts[i];
        int order;
        if (LIKELY(part.kind == KIND_INTEGER && !(page->flags & PAGE_HAS_GAPS) &&
                   !probe->parts[i].null)) {
            int64_t number = page_number(page, row);
            order = COMPARE(number, probe->parts[i].integer);
        } else {
            order = compare_part(page, row, &probe->parts[i]);
        }
        if (order != 0)
            return part.descending ? -order : order;
    }
    if (UNLIKELY(probe->rest.size > 0))
        return compare_rest(search, row);
    return probe->part_count < search->layout->key.count;
}

uint32_t block_search(const struct block_search *search, uint32_t low, uint32_t high,
                      uint32_t guess, uint32_t stride, bool *equal)
{
    *equal = false;
    bool bounded_below = false, bounded_above = false;
    for (uint32_t row = guess; low < high;) {
        int order = compare_row(search, row);
        if (order == 0) {
            *equal = true;
            return row;
        }
        if (order < 0) {
            low = row + 1;
            bounded_below = true;
        } else {
            high = row;
            bounded_above = true;
        }
        if ((bounded_below && bounded_above) || stride * 2 >= high - low) {
            row = (low + high) / 2;
        } else {
            row = order < 0 ? row + stride : row - stride;
            stride *= GALLOP_FACTOR;
        }
    }
    return low;
}
