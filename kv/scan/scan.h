/*
 * A scan and its scanners, as the files of this folder share them.
 *
 * A scan is a list of morsels. A morsel is either some rows of one group of one run, which a
 * scanner reads a block at a time under a mask of the rows that something newer supersedes, or some
 * of a region's memory keys, whose rows it fetches one by one.
 */
#pragma once

#include "kv/run/cursor.h"
#include "kv/run/overlap.h"
#include "kv/run/pages/glimpse.h"
#include "kv/scan/source.h"

#define MORSEL_OF_MEMORY UINT32_MAX
#define MORSEL_ROWS_MAX (64 * VECTOR_SIZE)
/* What is gathered row by row ends early when its bytes pass this. */
#define SCAN_CHUNK_BYTES ((size_t)1 << 20)

struct morsel {
    const struct scan_region *region;
    uint32_t run;   /* Its place in the region, or MORSEL_OF_MEMORY. */
    uint32_t begin; /* Positions in the run, or among the memory keys. */
    uint32_t end;
};

struct store_scan {
    const struct backend *backend;
    struct store_view *view;
    uint32_t space;
    struct scan_source source;
    const struct space_field *fields;
    uint32_t field_count;
    uint32_t most_runs; /* In any one region. */
    bool includes_deleted;
    uint64_t rows;
    LIST(struct morsel) morsels;
    atomic_size_t next_morsel;
    atomic_size_t cached_bytes; /* About how much it has loaded into the cache. */
    size_t charged;
    struct arena arena;
};

struct scan_field {
    enum value_kind kind;
    const struct value *fill;
    uint32_t column; /* In the morsel's run. */
    uint64_t streak; /* Grows with each chunk in which it is read, and halves with each other. */
    bool ready;      /* `vector` is of the chunk at hand. */
    struct vector vector;
    struct value constant;
    struct vector_buffer buffer; /* Made when first needed. */
    struct glimpse glimpse;      /* These two serve for reading past the cache. */
    struct window window;
};

/* Where a partial row of the block has an entry in an older run. */
struct link {
    uint32_t run;
    uint32_t position;
    uint16_t row;
};

struct store_scanner {
    const struct backend *backend;
    struct store_scan *scan;
    struct scan_field *fields;
    struct store_read_counters counters;
    uint64_t pages_reported; /* To the pool. */
    size_t charged;          /* For its glimpses. */
    struct arena arena;
    struct arena chunk_arena; /* Bytes that are valid until the scanner moves. */

    struct morsel morsel; /* What is left of it. */
    struct run_group *group;
    uint32_t block;
    uint32_t last_block;
    uint32_t block_begin;
    uint32_t block_rows;
    bool in_block;
    struct selection live;

    /* For each older run of the region, if the morsel's rows may need their entries there. */
    struct overlap **older;
    bool has_partials;   /* Some live row of the block may be partial. */
    bool has_links;      /* Those are found only once a page lacks a cell. */
    struct buffer links; /* By run, then row. */
    struct run_cursor cursor;
    struct key_probe probe;
    struct buffer key;
    struct store_reader *reader;
    struct buffer cells; /* struct store_cell */
    struct arena cell_arena;
    struct cell_stack *stack; /* Made when first needed. */

    bool masked; /* Some bit of `mask` is set. */
    uint32_t mask_begin;
    uint64_t mask[MORSEL_ROWS_MAX / 64 + 1]; /* A bit for each dead row from `mask_begin` on. */
    /* In a chunk of memory rows: each one's place among the keys from `block_begin` on. */
    uint16_t live_rows[VECTOR_SIZE + 8];
};

static inline const struct run_ref *scanner_run(const struct store_scanner *scanner)
{
    return &scanner->morsel.region->runs[scanner->morsel.run];
}

static inline struct slice scanner_memory_key(const struct store_scanner *scanner, uint32_t row)
{
    return scanner->morsel.region->memory_keys
        .items[scanner->block_begin + scanner->live_rows[row]];
}

/* Masks the rows of a new morsel that newer runs or memory keys supersede. */
MUST_USE enum status scanner_mask_morsel(struct store_scanner *scanner, struct error *err);
/* Sets `live` for the block's rows from `begin` on and before `end`. */
MUST_USE enum status scanner_select_rows(struct store_scanner *scanner, uint32_t begin,
                                         uint32_t end, struct error *err);
/* Makes sure of `links`. */
MUST_USE enum status scanner_link_partials(struct store_scanner *scanner, struct error *err);
void scanner_release_overlaps(struct store_scanner *scanner);

/* Where a run has the field, or LAYOUT_NO_COLUMN. */
uint32_t scan_column_of(const struct run_layout *layout, const struct space_field *field);
/* The field's page of the block at hand, ready to read until the scanner moves. */
MUST_USE enum status scanner_page(struct store_scanner *scanner, struct scan_field *field,
                                  const struct page **page, struct error *err);
void scanner_free_pages(struct store_scanner *scanner);
/* Sets the field's vector for the block at hand. */
MUST_USE enum status scanner_read_block(struct store_scanner *scanner, uint32_t index,
                                        struct error *err);
/* Takes rows from a morsel of memory keys, and sets `live` and every field's vector. */
MUST_USE enum status scanner_read_memory(struct store_scanner *scanner, struct error *err);
/* Lets go of the runs that listing cells has read, and with `frees` of its memory too. */
void scanner_release_cells(struct store_scanner *scanner, bool frees);
