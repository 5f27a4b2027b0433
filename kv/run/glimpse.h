/*
 * Glimpses: pages that a lookup reads past a full cache, for itself and only as far as it needs.
 * Caching a page costs many times as much as reading one cell of it, and is wasted if the page
 * goes again before anyone else has asked for it.
 */
#pragma once

#include "kv/run/internal.h"

/* A list, with at most one for each column of one group, whose pin the owner holds meanwhile. */
struct glimpse;

struct glimpse_request {
    struct run_group *group;
    uint32_t column; /* Its chunk is loaded, and its page has data that is not. */
    uint32_t block;
    uint32_t row; /* For a part of the key, all rows are read instead. */
    bool walks;   /* The rows near it will be wanted too. */
};

/* Gives the page from the cache if that admits it; else one that lasts until the column's next. */
MUST_USE enum status glimpse_page(struct glimpse **list, const struct glimpse_request *request,
                                  const struct page **page, struct error *err);
void glimpses_free(struct glimpse **list);
