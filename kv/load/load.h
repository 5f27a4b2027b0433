/*
 * A load, as the files of this folder share it.
 *
 * Each worker turns its batches into records and sorts them into piles. At the end, samples of the
 * keys cut the load into stretches, and a thread for each merges the piles there into runs.
 * But for as long as the keys of every batch ascend, the workers keep them as sheets.
 */
#pragma once

#include "kv/load/pile.h"
#include "kv/load/sheet.h"
#include "kv/load/target.h"

struct load_worker {
    struct piler piler;
    struct sheet_maker maker;
    struct sheet *sheets; /* The newest. */
    size_t sheet_bytes;
    size_t charged; /* For those. */
    struct buffer key;
    struct buffer cells;
    struct dynamic_cell *dynamic; /* A copy of the load's, for their values. */
    uint32_t *busy_columns;       /* Those of a batch that are not all NULL. */
    struct buffer marks;          /* If they are many: for each row, a bit for each that it has. */
    uint32_t *row_columns;        /* Those of one row. */
    char padding[CACHE_LINE_SIZE];
};

struct stretch {
    struct key_range range;
    struct sheet *const *sheets; /* If the load is of sheets, these take the place of `range`. */
    size_t sheet_count;
    struct load_outcome outcome;
    LIST(struct run *) runs;
    struct arena arena;
};

struct store_load {
    const struct backend *backend;
    struct store_session *session;
    uint32_t space;
    enum load_mode mode;
    bool keeps_times;
    /* If it has any, a record's cells follow a u32 size and the dynamic section. */
    const struct dynamic_cell *dynamic;
    uint32_t dynamic_count;
    struct load_target target;
    struct load_worker *workers;
    unsigned worker_count;
    atomic_bool makes_records; /* Sheets have been given up. */

    LIST(const struct pile *) piles;
    LIST(struct stretch) stretches;
    struct store_view *view; /* To look for stored keys in, or NULL. */
    struct arena arena;
};

static inline bool load_merges(enum load_mode mode)
{
    return mode == LOAD_MERGE || mode == LOAD_UPSERT;
}

static inline enum entry_kind load_entry_kind(enum load_mode mode)
{
    return load_merges(mode) ? ENTRY_PARTIAL : mode == LOAD_DELETE ? ENTRY_TOMBSTONE : ENTRY_FULL;
}

/* Sets the stretch's runs and outcome. A task for pool_run(), with the load as its context. */
MUST_USE enum status load_write_stretch(void *load, unsigned index, struct error *err);
