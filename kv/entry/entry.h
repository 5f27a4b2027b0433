/*
 * Entries: what the log, a memtable or a run holds for one key.
 *
 * A key's entries form a stack, newest on top. A present-time read walks down it with entry_fill()
 * until a full entry or a tombstone ends it. Folding (kv/entry/fold.h) turns any stretch of the
 * stack into one entry that reads the same.
 *
 * Commit times increase strictly, so an entry's time also gives its place in commit order. Runs
 * hold no other stamp: a view must only be given runs whose every commit it may see.
 */
#pragma once

#include "kv/embedded.h"

/* The time of a write that is not committed yet. */
#define ENTRY_TIME_PENDING INT64_MAX

enum entry_kind { ENTRY_FULL, ENTRY_PARTIAL, ENTRY_TOMBSTONE };

/* An entry's state is its kind and these flags. */
#define ENTRY_KIND_MASK 3
/* It replaced or deleted a row whose versions were not kept. */
#define ENTRY_FORGETS 4
/* It is not partial and has the row's whole history, so nothing below it counts at all. */
#define ENTRY_COMPLETE 8
#define ENTRY_STATE_MASK 15

/* A view of an entry's sections, which kv/entry/cell.h describes. */
struct entry {
    uint8_t state;
    int64_t time; /* Of the row's last write, on clock_wall(). Not part of the encoded bytes. */
    struct slice cells;
    struct slice dynamic;
    struct slice history; /* Empty if one write made the entry. */
};

static inline enum entry_kind entry_kind_of(uint8_t state)
{
    return (enum entry_kind)(state & ENTRY_KIND_MASK);
}

/* These append the bytes that logs and memtables hold. The change's columns are in `schema`. */
void entry_encode_change(struct buffer *out, const struct space_schema *schema,
                         const struct row_change *change);
void entry_encode(struct buffer *out, const struct entry *entry);

/* Flags of the first encoded byte, beside the state. */
#define ENTRY_HAS_DYNAMIC 16
#define ENTRY_HAS_HISTORY 32

/* Points into `bytes`, whose checksum the caller has verified if they came from a file. */
static inline struct entry entry_decode(struct slice bytes, int64_t time)
{
    struct reader in = {bytes};
    uint8_t first = (uint8_t)reader_fixed(&in, 1);
    struct entry entry = {.state = first & ENTRY_STATE_MASK, .time = time};
    if (first & ENTRY_HAS_DYNAMIC)
        entry.dynamic = reader_sized(&in);
    if (first & ENTRY_HAS_HISTORY)
        entry.history = reader_sized(&in);
    entry.cells = in.rest;
    return entry;
}

/* The column with this id, or NULL. */
const struct space_column *schema_find_column(const struct space_schema *schema, uint32_t id);

/* ---- Gathering a row's fields from its stack ---- */

struct fill_field {
    struct space_field field;
    uint32_t index; /* In `values`. */
    bool known;
};

/* Key parts are left to the caller, who has the key. */
struct row_fill {
    struct value *values;      /* One for each field given to row_fill_init(), in that order. */
    struct fill_field *wanted; /* The columns by ascending id, then the dynamic cells. */
    uint32_t column_count;
    uint32_t count;
    uint32_t missing; /* Once it is 0, lower entries add nothing. */
};

/* Dynamic names are not copied. */
MUST_USE enum status row_fill_init(struct row_fill *fill, const struct space_field *fields,
                                   uint32_t count, struct arena *arena, struct error *err);

/* Starts a row. */
static inline void row_fill_start(struct row_fill *fill)
{
    fill->missing = fill->count;
    for (uint32_t i = 0; i < fill->count; i++)
        fill->wanted[i].known = false;
}

static inline void row_fill_set(struct row_fill *fill, struct fill_field *wanted,
                                const struct value *value)
{
    fill->values[wanted->index] = *value;
    wanted->known = true;
    fill->missing--;
}

/* Gives the fields still missing the entry's cells. Bytes point into the entry. */
void entry_fill(const struct entry *entry, struct row_fill *fill);
/* Gives the fields still missing their columns' `fill`. */
void row_fill_finish(struct row_fill *fill, const struct space_schema *schema);
