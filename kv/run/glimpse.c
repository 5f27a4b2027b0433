#include "kv/run/glimpse.h"

#include <stdlib.h>

/* Glimpses are not counted against the budget, so a cursor has few and small ones. */
#define GLIMPSES_MAX 64
#define GLIMPSE_SIZE_MAX ((size_t)160 << 10)

struct glimpse {
    struct glimpse *next;
    uint32_t column;
    uint32_t block;
    struct row_span span;
    struct page page;
    _Alignas(16) char data[];
};

void glimpses_free(struct glimpse **list)
{
    while (*list != NULL) {
        struct glimpse *next = (*list)->next;
        free(*list);
        *list = next;
    }
}

/* Field by field, as other threads may be loading the page. */
static void copy_page(struct glimpse *glimpse, const struct page *page)
{
    glimpse->page = (struct page){.slot = {glimpse->data, page->slot.size},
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

static enum status take_glimpse(struct glimpse **link, const struct glimpse_request *request,
                                const struct page *page, struct error *err)
{
    struct run_group *group = request->group;
    struct glimpse *glimpse;
    TRY_ALLOC(glimpse = malloc(sizeof *glimpse + page_size(page) + CACHE_LINE_SIZE), err);
    *glimpse = (struct glimpse){NULL, request->column, request->block};
    copy_page(glimpse, page);
    if (*link != NULL)
        glimpse->next = (*link)->next;
    free(*link);
    *link = glimpse;
    struct row_span span = {request->row, request->row + 1};
    if (request->column < group->run->layout.key.count ||
        (request->walks && page->form != PAGE_STRINGS))
        span = (struct row_span){0, group_block_rows(group, request->block)};
    TRY(group_read_rows(group, request->column, request->block, &span, glimpse->data, err));
    glimpse->span = span;
    return STATUS_OK;
}

enum status glimpse_page(struct glimpse **list, const struct glimpse_request *request,
                         const struct page **result, struct error *err)
{
    struct run_group *group = request->group;
    struct page *page =
        &((struct chunk *)cache_peek(&group->chunks[request->column]))->pages[request->block];
    struct glimpse **link = list;
    size_t count = 0;
    for (; *link != NULL && (*link)->column != request->column; link = &(*link)->next)
        count++;
    const bool again = *link != NULL && (*link)->block == request->block;
    const uint32_t row = request->column < group->run->layout.key.count ? 0 : request->row;
    if (!again || row < (*link)->span.begin || row >= (*link)->span.end) {
        cache_touch(&group->chunks[request->column]);
        if (count == GLIMPSES_MAX || page_size(page) > GLIMPSE_SIZE_MAX ||
            (again ? !request->walks : cache_admits(&group->run->pool->cache, &page->slot)))
            return group_page(group, request->column, request->block, PAGE_FOR_LOOKUP, result, err);
        TRY(take_glimpse(link, request, page, err));
    }
    *result = &(*link)->page;
    return STATUS_OK;
}
