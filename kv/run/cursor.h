/*
 * Reads a run by key or in key order, one entry at a time.
 *
 * A cursor can move from run to run. While it stands in one it keeps the pages near it in memory,
 * so the bytes that it has given stay valid until it next moves or is released. It holds no
 * reference: release it before the run can go. While its pages are cached, no call allocates.
 */
#pragma once

#include "kv/run/run.h"

/* A key, or any bytes as a bound, taken apart once for searching any number of runs. */
struct key_probe {
    struct slice key;
    uint32_t part_count; /* Parts at its start. */
    bool whole;          /* It is exactly one key. */
    struct slice rest;   /* What follows those parts. */
    size_t prefix_size;  /* Of its salt and first part, if it has them and keys have more. */
    uint64_t hash;       /* Of a whole key, or else of that prefix; 0 if it has neither. */
    struct arena arena;
    struct value parts[KEY_PARTS_MAX];
};

/* Makes a probe ready, as zeroing it does, without touching its many parts. */
static inline void key_probe_init(struct key_probe *probe)
{
    probe->arena = (struct arena){0};
}

/* `key` must outlive the searches. */
MUST_USE enum status key_probe_set(struct key_probe *probe, const struct key_layout *layout,
                                   struct slice key, struct error *err);
void key_probe_free(struct key_probe *probe);
/* Whether all keys from `start` on and before `end` share their first part after the salt. */
bool key_probe_spans_one_prefix(const struct key_probe *start, const struct key_layout *layout,
                                struct slice end);

/* A zeroed cursor is ready. Callers may read the first four fields. */
struct run_cursor {
    bool valid;                          /* It stands on an entry. */
    uint8_t state;                       /* Enough of the entry's for entry_kind_of(). */
    uint32_t position;                   /* In the run. */
    struct store_read_counters counters; /* Pages and bytes. */

    struct run_pool *pool;   /* Of the runs that it has been in. It must outlive the cursor. */
    uint64_t pages_reported; /* To the pool. */
    struct run_ref ref;
    struct run_group *group; /* Pinned. */
    uint32_t block;          /* In the group. */
    uint32_t block_begin;    /* Positions in the run. */
    uint32_t block_end;
    bool reverse;
    bool walks;             /* It was sought, and so will probably step. */
    uint32_t blocks_walked; /* Since it was sought. */
    bool aimed;             /* At a block that may have the key, between a find's steps. */
    uint32_t guess;         /* The row to look at first, which is `spread` off or so. */
    uint32_t spread;
    uint64_t head;
    bool has_key_pages;            /* Of the block. */
    const struct row_fill *filled; /* Whose columns `cell_pages` has for the block, or NULL. */
    struct buffer cell_pages;      /* A pointer for each; NULL until the page is loaded. */
    const struct row_fill *wanted; /* The last search's, or NULL. */
    struct glimpses *glimpses;     /* In the group. */
    struct buffer key;
    struct buffer entry;
    struct {
        uint64_t run; /* Its number. */
        uint32_t block_begin;
        uint32_t position;
        struct buffer rows; /* A uint16_t for each declared column. */
    } next_cells; /* From that position on, the block has no cell of a column before its row. */
    const struct page *key_pages[KEY_PARTS_MAX];
};

/* Lets go of the run. Nearly free if the cursor stands in none. */
void run_cursor_release(struct run_cursor *cursor);
/* Releases it too. */
void run_cursor_free(struct run_cursor *cursor);

/* Starts fetching what run_cursor_find() will look at first; call it for all runs, then find. */
void run_prefetch(const struct run_ref *ref, const struct key_probe *probe);

enum {
    /* The key is probably there, as in a region's oldest run: skip the Bloom filter. */
    RUN_EXPECTED = 1,
    RUN_REVERSE = 2,
    /*
     * The caller wants only keys that have the same first part as `prefix`, as
     * key_probe_spans_one_prefix() tells. The cursor may be invalid if there is none.
     */
    RUN_ONE_PREFIX = 4,
};

/*
 * Stands on the entry with exactly the probe's key, or is not valid. `fill`, which may be NULL,
 * only says which columns to start fetching, and must last until the next search.
 */
MUST_USE enum status run_cursor_find(struct run_cursor *cursor, const struct run_ref *ref,
                                     const struct key_probe *probe, unsigned flags,
                                     const struct row_fill *fill, struct error *err);
/*
 * The same in three steps, each of which starts fetching what the next one reads. Many cursors take
 * each step in turn, so that their cache misses overlap. A cursor that is not `aimed` is done.
 */
MUST_USE enum status run_cursor_aim(struct run_cursor *cursor, const struct run_ref *ref,
                                    const struct key_probe *probe, unsigned flags,
                                    const struct row_fill *fill, struct error *err);
MUST_USE enum status run_cursor_approach(struct run_cursor *cursor, const struct key_probe *probe,
                                         struct error *err);
MUST_USE enum status run_cursor_arrive(struct run_cursor *cursor, const struct key_probe *probe,
                                       struct error *err);
/*
 * Stands on the first entry at or after `bound`; with RUN_REVERSE, on the last one before it, where
 * an empty bound is the end. The caller checks the range's other end. `prefix` is the range's
 * start, and is needed only with RUN_ONE_PREFIX. `fill` is as above.
 */
MUST_USE enum status run_cursor_seek(struct run_cursor *cursor, const struct run_ref *ref,
                                     const struct key_probe *bound, unsigned flags,
                                     const struct key_probe *prefix, const struct row_fill *fill,
                                     struct error *err);

/* For scans and merges: stands on the entry at a position, if the reference has it. */
MUST_USE enum status run_cursor_move(struct run_cursor *cursor, const struct run_ref *ref,
                                     uint32_t position, struct error *err);

/* The rest need a valid cursor. This one moves on in the direction of the seek. */
MUST_USE enum status run_cursor_step(struct run_cursor *cursor, struct error *err);
/* Encodes the key from its columns, anew on each call. */
MUST_USE enum status run_cursor_key(struct run_cursor *cursor, struct slice *key,
                                    struct error *err);
/* Reads a column of its own, so ask only for a TTL, a conflict check or a row's version. */
MUST_USE enum status run_cursor_time(struct run_cursor *cursor, int64_t *time, struct error *err);
/* As entry_fill(), but reads only the missing fields' columns. */
MUST_USE enum status run_cursor_fill(struct run_cursor *cursor, struct row_fill *fill,
                                     struct error *err);
/* The whole entry with its history, for folding. */
MUST_USE enum status run_cursor_entry(struct run_cursor *cursor, struct entry *entry,
                                      struct error *err);
