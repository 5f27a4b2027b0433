/*
 * Glimpses: pages that a reader decodes past the cache, for itself and only as far as it needs.
 * Caching a page costs many times as much as reading one cell of it, and is wasted if the page
 * is not asked for again, or goes before it is.
 */
#pragma once

#include "kv/run/pages/window.h"

/* ---- For scans. A zeroed one is ready, and keeps its memory from page to page. ---- */

struct glimpse {
    uint32_t column;
    uint32_t block;
    struct row_span span; /* The rows that `page` has. */
    struct page page;
    struct buffer data;
};

MUST_USE enum status glimpse_take(struct glimpse *glimpse, struct window *window,
                                  struct page_address address, struct row_span span,
                                  struct error *err);

/* ---- For lookups ---- */

/* At most one for each column of one group, whose pin the owner holds meanwhile. */
struct glimpses;

struct glimpse_request {
    struct page_address address; /* Of a page that is not cached. */
    uint32_t row;                /* For a part of the key, all rows are read instead. */
    bool walks;                  /* The next rows will be wanted too. */
    bool reverse;
    const struct row_fill *fill; /* Whose columns will be wanted too, or NULL. */
};

/*
 * Gives the page from the cache if that admits it; else one that lasts until the column's next.
 * `*list` is NULL at first.
 */
MUST_USE enum status glimpse_page(struct glimpses **list, const struct glimpse_request *request,
                                  const struct page **page, struct error *err);
/* The pool keeps a few, so that the next lookup allocates nothing. Sets `*list` to NULL. */
void glimpses_release(struct run_pool *pool, struct glimpses **list);
void glimpses_free_spares(struct run_pool *pool);
