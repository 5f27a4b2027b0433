/*
 * Piles: the sorted pieces of a load, in memory or in a scratch file.
 *
 *   record   u32 key size, key, u64 ordinal, i64 time, u32 cells size, cells
 *
 * A spilled pile is blocks of whole records, whose places and checksums stay in memory.
 */
#pragma once

#include "base/budget.h"
#include "base/fs.h"
#include "kv/column/codec.h"
#include "kv/column/sort.h"
#include "kv/run/key_queue.h"

/* About this many bytes of records make a block, and are worth one sample of the keys. */
#define PILE_BLOCK_SIZE ((size_t)32 << 10)

struct record {
    struct slice key;
    uint64_t ordinal;
    int64_t time;
    struct slice cells;
};

struct pile_block {
    const char *first_key; /* As a sort item's bytes. */
    struct extent extent;
};

struct pile {
    size_t count; /* Of `items` or of `blocks`. */
    size_t bytes;
    const struct sort_item *items;
    const struct pile_block *blocks;
    struct fs_file *file;
};

/* One thread's records. A zeroed piler is ready once its first three fields are set. */
struct piler {
    struct fs *fs;
    struct budget *budget;
    const struct cancel *cancel;
    LIST(struct pile) piles;

    struct piler_slab *slabs;
    struct sort_item *items;
    size_t count;
    size_t capacity;
    size_t bytes;  /* Of the records in memory. */
    size_t memory; /* Of the slabs. */
    size_t charged;
    struct fs_file *file;
    uint64_t file_size;
    struct arena arena;
};

MUST_USE enum status piler_add(struct piler *piler, const struct record *record, struct error *err);
/* Charges the budget, and spills if memory is short and it holds its part of `sharers`. */
MUST_USE enum status piler_fit_budget(struct piler *piler, unsigned sharers, struct error *err);
/* Makes what is in memory a last pile. */
MUST_USE enum status piler_finish(struct piler *piler, struct error *err);
void piler_free(struct piler *piler);

/* Reads a pile in order. Any number of them can share a pile. */
struct pile_cursor {
    struct queued queued; /* Has the record's key. */
    bool valid;
    struct record record; /* Valid until the cursor moves. */
    const struct pile *pile;
    size_t next;
    struct buffer block;
    size_t block_offset;
};

/* Stands a zeroed cursor on the first record whose key is not below `key`. */
MUST_USE enum status pile_cursor_seek(struct pile_cursor *cursor, const struct pile *pile,
                                      struct slice key, struct error *err);
MUST_USE enum status pile_cursor_step(struct pile_cursor *cursor, struct error *err);
