/*
 * An open run, as the code that writes, searches, merges and scans runs sees it.
 *
 * Rows are cut into blocks, which have one page for each column, and blocks into groups, which have
 * one chunk for each column and one Bloom filter. Only the footer stays in memory; chunks, pages
 * and filters come and go through the cache, under their group's pin.
 */
#pragma once

#include "kv/column/page.h"
#include "kv/run/layout.h"
#include "kv/run/run.h"

/* Older ones are still read. Version 2 is never interleaved, and 1 also cuts no page into pieces.
 */
#define RUN_FORMAT_VERSION 3
#define RUN_HEADER_SIZE 24
#define RUN_TRAILER_SIZE 16
#define RUN_NAME_SIZE 48
/* So many pages read past the cache cost about a fifth of loading a block into it. */
#define POPULAR_MISSES_PER_BLOCK 8

/* One family's file. The pool opens and closes it as needed. */
struct run_file {
    uint64_t size; /* 0 if the family has no file. */
    struct fs_file *file;
    uint32_t users;
    struct run_file *older, *newer; /* Among the open files that nobody is using. */
};

struct run_pool {
    struct fs *fs;
    struct budget *budget;
    struct cache cache;
    _Atomic uint64_t next_number;
    _Atomic uint64_t next_dictionary;
    _Atomic uint32_t page_rows;
    atomic_size_t overlap_bytes;
    _Atomic uint64_t pages_read;
    _Atomic uint64_t pages_missed;
    _Atomic(struct glimpses *) spare_glimpses[8];

    pthread_mutex_t files_mutex;
    struct run_file *oldest_idle, *newest_idle;
    uint32_t open_count;
    uint32_t open_count_max;
};

struct run_group {
    struct cache_pin pin;
    uint32_t first_block;
    uint32_t block_count;
    atomic_ushort searches; /* While it has had no hints. */
    atomic_ushort misses;   /* Of pages by lookups, until it is popular. */
    struct run *run;
    struct cache_slot *chunks; /* For each column; of size 0 if all its cells are absent. */
    struct cache_slot filter;
    struct cache_slot hints; /* See kv/run/search/hints.h. */
    struct extent *extents;  /* For each column, and last the filter's. */
};

/* The first keys of the blocks, or of the groups, and after them the run's last key. */
struct fences {
    uint64_t *heads; /* key_head() of what follows the run's shared prefix. */
    struct slice *keys;
    uint32_t count; /* Without the last key. */
};

struct run {
    struct run_pool *pool;
    struct slice prefix; /* What all its keys start with. */
    struct fences group_fences;
    struct fences block_fences;
    struct run_group *groups;
    uint32_t *block_starts; /* Positions, and after them the number of rows. */
    struct run_layout layout;
    struct run_summary summary;
    _Atomic int64_t commit_time;

    atomic_size_t references;
    atomic_bool kept;
    _Atomic int64_t leaning;            /* See kv/run/pages/order.h. */
    _Atomic uint64_t tombstone_stretch; /* The last that was sought: begin << 32 | end. */
    uint32_t version;                   /* Of its files' format. */
    bool passing;                       /* A handle of run_open_passing(). */
    struct run_file *files;
    struct cache_zone page_zone;
    struct cache_zone chunk_zone; /* Apart, because chunks outlive their pages. */
    pthread_mutex_t overlaps_mutex;
    struct overlap *overlaps; /* With older runs; see kv/run/overlap.h. */
    size_t charged;
    struct arena arena;
};

/* ---- Files ---- */

void run_file_name(char name[RUN_NAME_SIZE], uint64_t number, uint32_t family);
void run_file_header(char header[RUN_HEADER_SIZE], uint32_t version, uint64_t number,
                     uint32_t family);
MUST_USE enum status run_file_acquire(struct run *run, uint32_t family, struct run_file *file,
                                      struct error *err);
void run_file_release(struct run_pool *pool, struct run_file *file);
/* Nobody may be using it. */
void run_file_close(struct run_pool *pool, struct run_file *file);
/* A failure is ignored: the next recovery removes what is left. */
void run_file_remove(struct run_pool *pool, uint64_t number, uint32_t family);
/* Replaces the content of `bytes`. */
MUST_USE enum status run_file_read(struct run *run, uint32_t family, uint64_t offset, size_t size,
                                   struct buffer *bytes, struct error *err);

/* An expression worth STATUS_ERROR that sets XX001 and names the file. */
#define run_error_damaged(run, family, cause, err) \
    (run_report_damage(run, family, cause, err), error_status())
#define run_error_malformed(run, family, err) \
    run_error_damaged(run, family, "a page is malformed", err)
COLD void run_report_damage(const struct run *run, uint32_t family, const char *cause,
                            struct error *err);

/*
 * A second handle for one pass over a run, which shares no page with the first. The caller drops
 * each group's pages when it is done with them, so that the pass neither fills nor trusts the
 * cache.
 */
MUST_USE enum status run_open_passing(const struct run *run, struct run **handle,
                                      struct error *err);

/* Fills a new run from its footer, which lies in the run's arena. */
MUST_USE enum status run_decode_footer(struct run *run, struct slice footer, struct error *err);

/* ---- Groups. The caller holds the group's pin, and counts blocks from the group's first. ---- */

static inline void group_hold(struct run_group *group)
{
    cache_hold(&group->run->pool->cache, &group->pin);
}

static inline void group_let_go(struct run_group *group)
{
    cache_let_go(&group->pin);
}

/* The position in the run of the block's first row; `block_count` gives the group's end. */
static inline uint32_t group_block_start(const struct run_group *group, uint32_t block)
{
    return group->run->block_starts[group->first_block + block];
}

static inline uint32_t group_block_rows(const struct run_group *group, uint32_t block)
{
    return group_block_start(group, block + 1) - group_block_start(group, block);
}

/* Whether lookups have missed so many of its pages that they will probably want the rest. */
static inline bool group_is_popular(const struct run_group *group)
{
    return atomic_load_explicit(&group->misses, memory_order_relaxed) >=
           MIN(group->block_count, 1024) * POPULAR_MISSES_PER_BLOCK;
}

/* The group that has the position, which needs no pin. */
struct run_group *run_group_at(const struct run *run, uint32_t position);
uint32_t group_block_at(const struct run_group *group, uint32_t position);

/* Where the run's pages, or its chunks, go in the cache; NULL if they are too few for huge pages.
 */
struct cache_zone *run_zone(struct run *run, bool for_chunks);

/* Stands for any page of a column that a group does not have. */
extern const struct page run_absent_page;

MUST_USE enum status group_load_chunk(struct run_group *group, uint32_t column, struct error *err);
MUST_USE enum status group_load_filter(struct run_group *group, struct error *err);
/* Loads the page, and those of up to `ahead` later blocks with the same read. */
MUST_USE enum status group_load_pages(struct run_group *group, uint32_t column, uint32_t block,
                                      uint32_t ahead, struct error *err);

/* For a cursor's miss, but for states and times, whose reads it does not count either. */
void run_count_miss(const struct run *run, uint32_t column);
/* These empty the slots of a group that nobody else can reach: one block's pages, or all. */
void group_drop_block(struct run_group *group, uint32_t block);
void group_drop_cached(struct run_group *group);

/* `*chunk` is NULL if the group does not have the column, which may be LAYOUT_NO_COLUMN. */
MUST_USE ALWAYS_INLINE enum status group_chunk(struct run_group *group, uint32_t column,
                                               struct chunk **chunk, struct error *err)
{
    *chunk = NULL;
    if (UNLIKELY(column == LAYOUT_NO_COLUMN))
        return STATUS_OK;
    const struct cache_slot *slot = &group->chunks[column];
    if (UNLIKELY((*chunk = cache_peek(slot)) == NULL) && slot->size > 0) {
        TRY(group_load_chunk(group, column, err));
        *chunk = cache_peek(slot);
    }
    return STATUS_OK;
}

/* For `ahead`: a keyed read, whose pages the cache should favour, and a long walk in key order. */
#define PAGE_FOR_LOOKUP UINT32_MAX
#define PAGE_FOR_WALK (UINT32_MAX - 1)

/* Gives a page that is ready to read. `ahead` is how many later blocks the caller will want. */
MUST_USE ALWAYS_INLINE enum status group_page(struct run_group *group, uint32_t column,
                                              uint32_t block, uint32_t ahead,
                                              const struct page **result, struct error *err)
{
    struct chunk *chunk;
    TRY(group_chunk(group, column, &chunk, err));
    if (UNLIKELY(chunk == NULL)) {
        *result = &run_absent_page;
        return STATUS_OK;
    }
    struct page *page = &chunk->pages[block];
    if (UNLIKELY(page_data(page) == NULL) && page->slot.size > 0)
        TRY(group_load_pages(group, column, block, ahead, err));
    if (ahead == PAGE_FOR_LOOKUP)
        cache_touch(&page->slot);
    *result = page;
    return STATUS_OK;
}

/* Sets `pages`, one for each of the key's parts. They are never sparse. */
MUST_USE ALWAYS_INLINE enum status group_key_pages(struct run_group *group, uint32_t block,
                                                   uint32_t ahead, const struct page **pages,
                                                   struct error *err)
{
    for (uint32_t part = 0, count = group->run->layout.key.count; part < count; part++)
        TRY(group_page(group, part, block, ahead, &pages[part], err));
    return STATUS_OK;
}

/* Appends the parts from `first` on of the key in a block's `row`. */
ALWAYS_INLINE void pages_append_key(const struct page *const *pages,
                                    const struct run_layout *layout, uint32_t first, uint32_t row,
                                    struct buffer *key)
{
    const struct key_layout parts = layout->key;
    for (uint32_t i = first; i < parts.count; i++)
        assert(pages[i] != NULL);
    if (layout->integer_key) {
        char *end = buffer_reserve(key, parts.count * sizeof(uint64_t));
        if (UNLIKELY(end == NULL))
            return;
        for (uint32_t i = first; i < parts.count; i++)
            end = key_write_integer(end, parts.parts[i], page_number(pages[i], row));
        key->size = (size_t)(end - key->data);
        return;
    }
    for (uint32_t i = first; i < parts.count; i++) {
        struct value value;
        page_get(pages[i], row, &value);
        key_append(key, parts.parts[i], &value);
    }
}

/* The keys of one block, encoded. Zeroed at first. */
struct block_keys {
    struct buffer bytes;
    uint32_t ends[VECTOR_SIZE + 1];
};

MUST_USE enum status block_keys_read(struct block_keys *keys, struct run_group *group,
                                     uint32_t block, struct error *err);

static inline struct slice block_key(const struct block_keys *keys, uint32_t row)
{
    return slice_make(keys->bytes.data + keys->ends[row], keys->ends[row + 1] - keys->ends[row]);
}

/* What a stored time stands for. */
static inline int64_t run_resolve_time(const struct run *run, int64_t time)
{
    if (time != ENTRY_TIME_PENDING)
        return time;
    int64_t committed = atomic_load_explicit(&run->commit_time, memory_order_relaxed);
    return committed != 0 ? committed : time;
}

/* Whether every entry is full, so that a reader need not look at their states. */
static inline bool run_is_all_full(const struct run *run)
{
    return (run->summary.tombstones | run->summary.partials) == 0;
}
