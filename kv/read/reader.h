/*
 * The row reader: reader.c fetches by key, expect.c searches ahead for it, and cursor.c reads in
 * key order.
 */
#pragma once

#include "base/prefetch.h"
#include "kv/read/view.h"
#include "kv/run/cursor.h"

/* Bytes from a run last only while its cursor stands still, so each run that adds some gets one. */
struct lookup {
    bool probed;
    struct buffer cursors; /* struct run_cursor */
    size_t used;
    size_t touched;
    bool expects_rows; /* The last one found its key. */
    struct home_finder home;
    struct stack stack;
};

/* The search for an expected key, done ahead as far as the first run that may have it. */
struct foresight {
    const struct region *region;
    uint32_t run; /* Those above it lack the key. `cursor` is in it, if the region has it. */
    struct run_cursor cursor;
    struct key_probe probe;
};

/* More cache misses than this do not overlap. */
#define FORESIGHTS_MAX 16

struct expectation {
    const struct store_view *view;
    const struct slice *keys; /* Those still to come. */
    size_t count;
    struct foresight *foresights[FORESIGHTS_MAX]; /* Made as needed. */
    uint32_t next;                                /* The first key's, if it is below `ready`. */
    uint32_t ready;
    uint32_t touched;
};

/* One memtable or run of a read in key order. */
struct source {
    struct slice key;
    const struct run_ref *ref; /* NULL for a memtable. */
    bool waiting;              /* The run has not been sought yet; `key` is the end of its keys. */
    bool expected;             /* It probably has keys in the range. */
    struct region_shard *shard;
    struct memtable_cursor memory;
    struct run_cursor run;
};

struct ordered_read {
    struct key_range range;
    bool reverse;
    unsigned run_flags;
    bool probed;
    struct region_span regions; /* Those not opened yet. */

    /* In rank order: the transaction's own, then those of the open region. */
    struct source *sources;
    uint32_t source_room;
    uint32_t source_count;
    uint32_t touched;
    uint32_t own_count;
    uint32_t region_sources_left;
    /* Positions in `sources`: the next key's highest-ranking source is last. */
    uint32_t *order;
    uint32_t order_count;
    uint32_t taken; /* How many at the end of `order` stand on the row that was last given. */

    struct source *sole; /* The only source left, if its rows can be given as they are. */

    struct region_shard *counted; /* Where the counts below are due. */
    uint64_t reads;
    uint64_t memory_toll;
    uint64_t run_toll;

    /* Like `sources` and `order`, this lies in the reader's arena, and grows by doubling. */
    char *bounds;
    size_t bounds_room;
};

/* For `as_of`: the present, and deleted rows too. */
#define AS_OF_ANY_TIME (INT64_MAX - 1)

struct store_reader {
    const struct backend *backend;
    struct store *store;
    uint32_t space_id;
    struct space_view space;
    struct row_fill fill;
    const struct space_field *fields;
    struct value **part_values; /* Where each of the key's leading parts is decoded to. */
    uint32_t key_parts;
    struct value unwanted_part;
    uint32_t *repeated_parts; /* Positions in `fields` of parts that an earlier field has too. */
    uint32_t repeated_count;
    uint32_t *time_fields;
    uint32_t time_field_count;
    int64_t as_of;
    const struct cancel *cancel;
    struct slice key; /* Of the row last given. */
    struct buffer key_copy;
    struct arena row_arena;
    uint64_t rows;

    /* What embedded_get_latest() holds in place of a view. */
    struct pin pin;
    struct region *own;

    struct arena arena;
    struct lookup lookup;
    struct expectation expected;
    struct ordered_read ordered;

    /* These are large, so they come last and are not zeroed. */
    struct key_probe probe; /* The lookup's. */
    struct key_probe start; /* The ordered read's. */
    struct key_probe end;
    _Alignas(ARENA_ALIGNMENT) char room[2048]; /* Where `arena` starts. */
};

/* A row as it is gathered from its key's entries, newest first. */
struct gather {
    bool wants_time;
    bool started;
    bool found;
    bool done;
    int64_t time;
};

static inline struct gather gather_start(struct store_reader *reader)
{
    row_fill_start(&reader->fill);
    return (struct gather){.wants_time =
                               reader->space.expired_until != 0 || reader->time_field_count > 0};
}

/* Notes an entry, and tells whether to take its cells. */
static inline bool gather_admit(const struct store_reader *reader, struct gather *gather,
                                uint8_t state, int64_t time)
{
    enum entry_kind kind = entry_kind_of(state);
    if (!gather->started) {
        gather->started = true;
        gather->time = time;
        gather->found = kind != ENTRY_TOMBSTONE && time > reader->space.expired_until;
    }
    gather->done = kind != ENTRY_PARTIAL || !gather->found;
    return gather->found && kind != ENTRY_TOMBSTONE && reader->fill.missing > 0;
}

static inline void gather_versions(struct store_reader *reader, struct gather *gather,
                                   const struct memtable_version *version)
{
    for (; version != NULL && !gather->done; version = memtable_below(version)) {
        prefetch_lines(version->bytes, version->key_size + version->body_size);
        PREFETCH(memtable_below(version));
        struct entry entry = stack_entry_of(version);
        if (gather_admit(reader, gather, entry.state, entry.time))
            entry_fill(&entry, &reader->fill);
        gather->done |= reader->fill.missing == 0;
    }
}

MUST_USE static inline enum status gather_run(struct store_reader *reader, struct gather *gather,
                                              struct run_cursor *cursor, struct error *err)
{
    int64_t time = ENTRY_TIME_PENDING;
    if (UNLIKELY(gather->wants_time) && !gather->started)
        TRY(run_cursor_time(cursor, &time, err));
    if (gather_admit(reader, gather, cursor->state, time))
        TRY(run_cursor_fill(cursor, &reader->fill, err));
    gather->done |= reader->fill.missing == 0;
    return STATUS_OK;
}

/* Gathers the row at the reader's `as_of` time from the key's whole history. */
MUST_USE enum status reader_gather_past(struct store_reader *reader, struct slice key,
                                        struct gather *gather, struct error *err);
/* Sets the values of a row that its cells did not. */
MUST_USE enum status reader_complete_row(struct store_reader *reader, int64_t time,
                                         struct slice key, struct error *err);

/* The same for the parts of its key. False unless they are all integers that cannot be NULL. */
ALWAYS_INLINE bool reader_fill_integer_key(struct store_reader *reader, struct slice key)
{
    const struct key_part *part = reader->space.definition->schema.key.parts;
    struct value *const *place = reader->part_values;
    for (struct value *const *end = place + reader->key_parts; place < end; place++, part++) {
        if (part->kind != KIND_INTEGER || part->nullable || part->width > key.size)
            return false;
        assert(part->width > 0 && key.data != NULL);
        if (*place != &reader->unwanted_part)
            **place = value_integer(key_integer(key_head(key), *part));
        key = slice_skip(key, part->width);
    }
    return reader->repeated_count == 0;
}

/* Completes the values of a row that was found, and gives it. */
MUST_USE ALWAYS_INLINE enum status reader_give_row(struct store_reader *reader, int64_t time,
                                                   struct slice key, struct store_row *row,
                                                   struct error *err)
{
    if (reader->fill.missing > 0 || reader->time_field_count > 0 ||
        (reader->key_parts > 0 && !reader_fill_integer_key(reader, key)))
        TRY(reader_complete_row(reader, time, key, err));
    reader->rows++;
    reader->key = key;
    *row = (struct store_row){.found = true, .key = key, .values = reader->fill.values};
    return STATUS_OK;
}

static inline enum status reader_find_region(struct store_reader *reader, struct slice key,
                                             const struct region **region, struct error *err)
{
    const struct space_view *space = &reader->space;
    TRY(definition_home(space->definition, &reader->lookup.home, &key, err));
    *region = space_region(space->space, space_find_region(space->space, key));
    return STATUS_OK;
}

/* The flags for finding a key of `region` in one of its runs. */
static inline unsigned reader_run_flags(const struct store_reader *reader,
                                        const struct region *region, uint32_t run)
{
    return reader->lookup.expects_rows && run >= region->base_start ? RUN_EXPECTED : 0;
}

/* `*foresight` is NULL, and the rest is forgotten, unless `key` is the next that is expected. */
MUST_USE enum status expectation_take(struct store_reader *reader, struct slice key,
                                      struct foresight **foresight, struct error *err);
void expectation_release(struct expectation *expected);
void expectation_free(struct expectation *expected);

void ordered_read_release(struct store_reader *reader);
void ordered_read_free(struct ordered_read *read);

/* These two serve a session's own needs, in any space, with a reader that has no fields. */

/* When the row that `snapshot` sees was last written; 0 if it sees none. */
MUST_USE enum status reader_commit_time(struct store_reader *reader, struct snapshot snapshot,
                                        uint32_t space, struct slice key, int64_t *time,
                                        struct error *err);
/* The fold of all of the entries of the row last given, unless it has expired. */
MUST_USE enum status reader_whole_entry(struct store_reader *reader, struct entry *entry,
                                        bool *exists, struct error *err);
/* As embedded_read_cells(), for any key of the reader's space. */
MUST_USE enum status reader_cells_of(struct store_reader *reader, struct store_view *view,
                                     struct slice key, struct arena *arena,
                                     struct store_cell **cells, size_t *count, struct error *err);
/* The fold of all of the key's entries as embedded_get_latest() sees them, unless it has expired.
 */
MUST_USE enum status reader_latest_entry(struct store_reader *reader, struct store_session *session,
                                         uint32_t space, struct slice key, struct entry *entry,
                                         bool *exists, struct error *err);
