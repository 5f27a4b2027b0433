/*
 * An entry taken apart into versions, for folding and for reading the past.
 *
 * A track is the versions of one cell, newest first. The row's existence is a track too, whose
 * versions are births and deaths. The history section holds what the cells do not tell:
 *
 *   history   reset time, base time, the existence track, then the other tracks in order
 *   track     varint (id << 1 | dynamic), [sized name], varint (versions << 1 | lost), versions
 *   version   time, varint mark, and with MARK_VALUE a tagged value (kv/entry/cell.h)
 *   time      varint 0 for none, 1 for the entry's own, else 2 + zigzag(time - the time before)
 *
 * A cell without a track has one version, written at the base time. The newest version of a track
 * takes its value from the cells.
 */
#pragma once

#include "kv/entry/fold.h"

struct version {
    int64_t time;
    bool absent; /* The cell was removed, or the row deleted. */
    enum value_kind kind;
    struct value value;
};

struct track {
    bool dynamic;
    bool lost;   /* Older versions existed and were not kept. */
    uint32_t id; /* The column's, or a dynamic cell's family. */
    struct slice name;
    struct version *versions;
    uint32_t count; /* At least 1. */
};

struct history {
    uint8_t state;
    int64_t time;
    /* The oldest write that replaced or deleted the row, and so ends the cells below; or 0. */
    int64_t reset;
    struct track existence;
    struct track *tracks; /* Columns by id, then dynamic cells by family and name. */
    size_t track_count;
};

static inline int track_compare(const struct track *a, const struct track *b)
{
    if (a->dynamic != b->dynamic)
        return a->dynamic ? 1 : -1;
    return a->id != b->id ? COMPARE(a->id, b->id) : slice_compare(a->name, b->name);
}

/* Bytes point into the entry. */
MUST_USE enum status history_decode(const struct entry *entry, struct arena *arena,
                                    struct history *history, struct error *err);
/* The entry lies in the folder's buffers. */
MUST_USE enum status history_encode(const struct history *history, struct folder *folder,
                                    struct entry *entry, struct error *err);

/* The entry's own time has a code of its own, because it may be pending when it is written. */
struct time_coder {
    int64_t own;
    int64_t last;
};

/* Goes once through a history section, for a reader that has the row's cells elsewhere. */
struct history_walk {
    struct reader in;
    struct time_coder times;
    int64_t base_time;
};

/* `time` is the entry's. */
void history_walk_start(struct history_walk *walk, struct slice section, int64_t time);
/*
 * Lists up to `most` versions of a declared column as entry_list_cells() does, and counts them.
 * The first of `cells` has all but its time already, with NULL for a cell that the entry lacks.
 * Columns must ascend. Bytes point into the section.
 */
uint32_t history_walk_column(struct history_walk *walk, struct store_cell *cells, uint32_t most);
/* The next declared column that has a track, or UINT32_MAX. */
uint32_t history_walk_next_column(const struct history_walk *walk);
/* Ends the walk. */
bool history_walk_has_dynamic(struct history_walk *walk);
