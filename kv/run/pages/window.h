/*
 * A window: the stretch of a run's file that was read last. Blobs are checked and decoded out of
 * it, so whoever knows that it will want several neighbours covers them first, with one read.
 */
#pragma once

#include "kv/run/internal.h"

/* Copying this much more costs about as much as another system call. */
#define WINDOW_GAP_MAX ((size_t)16 << 10)

/* A zeroed window is ready. */
struct window {
    uint64_t run; /* Its number; 0 for none. */
    uint32_t family;
    uint64_t offset;
    struct buffer stored;
    struct buffer expanded;
};

/* A block's rows from `begin` on and before `end`. */
struct row_span {
    uint32_t begin;
    uint32_t end;
};

/* One page of a held group whose chunk is loaded. The page must have data. */
struct page_address {
    struct run_group *group;
    uint32_t column;
    uint32_t block;
};

static inline struct chunk *address_chunk(struct page_address address)
{
    return cache_peek(&address.group->chunks[address.column]);
}

static inline struct page *address_page(struct page_address address)
{
    return &address_chunk(address)->pages[address.block];
}

static inline uint64_t address_offset(struct page_address address)
{
    return address_chunk(address)->details[address.block].offset;
}

static inline uint32_t address_family(struct page_address address)
{
    return address.group->run->layout.columns[address.column].family;
}

void window_free(struct window *window);

static inline size_t window_memory(const struct window *window)
{
    return window->stored.capacity + window->expanded.capacity;
}

bool window_has_page(const struct window *window, struct page_address address);
/* Reads those bytes, unless it has them. */
MUST_USE enum status window_cover(struct window *window, struct run *run, uint32_t family,
                                  uint64_t offset, size_t size, struct error *err);
/*
 * Covers the page, and up to `*ahead` of the column's next that are not cached, within `size_max`.
 * Sets `*ahead` to how many it took.
 */
MUST_USE enum status window_cover_ahead(struct window *window, struct page_address address,
                                        uint32_t *ahead, size_t size_max, struct error *err);

/* These read what the window lacks. `*content` lasts until its next use. */
MUST_USE enum status window_open_blob(struct window *window, struct run *run, uint32_t family,
                                      struct extent extent, struct slice *content,
                                      struct error *err);
/* Decodes at least `*span` of the page into `data`, and widens `*span` to what it has decoded. */
MUST_USE enum status window_decode(struct window *window, struct page_address address,
                                   struct row_span *span, char *data, struct error *err);
