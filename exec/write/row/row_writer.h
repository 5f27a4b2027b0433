/*
 * Writes one table's rows one at a time, with all that the table asks of them.
 *
 * For each row the caller starts it, sets the columns that its intent names in `new_row`, and calls
 * a write. Whatever depends on a stored row is done under that row's lock, on its newest version.
 * An update may collide with a row that the statement has yet to change; such collisions are judged
 * when the statement ends, so that its outcome does not depend on the order of the rows.
 */
#pragma once

#include "exec/write/foreign/foreign_keys.h"
#include "exec/write/observer.h"
#include "exec/write/row/row_queue.h"
#include "exec/write/row/rules.h"
#include "exec/write/row/scope.h"
#include "index/fetcher.h"
#include "index/maintain.h"

/* A new row's key, and the values of its shape's `key_inputs`. */
struct drawn_key {
    struct slice key;
    const struct value *inputs;
};

struct row_writer {
    /* The work row of sql/bind/write.h: `new_row` follows `old_row`, and the extra width that. */
    struct value *old_row;
    struct value *new_row;
    struct slice key;      /* The row that is locked. */
    struct fetched stored; /* What was found there. */
    bool skipped;          /* An observer has vetoed the last write. */
    struct arena scratch;  /* Until the next row starts. */
    /* For a new row that is a copy: its write time, or 0, and its dynamic cells. */
    int64_t written_at;
    const struct dynamic_cell *carried;
    uint32_t carried_count;
    const struct drawn_key *drawn; /* If not NULL, the new row gets this key and draws none. */

    struct write_scope *scope;
    struct table_site site;
    struct write_shape shape;
    struct row_rules rules;
    struct key_coder *key_coder;
    struct fetcher *fetcher; /* Made on first use. */
    struct evaluator *expiry;
    struct maintainer indexes;
    struct foreign_keys *foreign; /* NULL if none is concerned. */
    struct write_observer *observer;

    /* Room for a row's cells. */
    uint32_t *cell_ids;
    struct value *cell_values;
    bool stale_values; /* `new_row` holds values of a stored row. */
    bool clears_old;   /* The caller reads `old_row` even where there is none. */

    /* Collisions that wait for the statement's end. */
    bool defers;
    struct row_queue moves;        /* Whole rows, then their dynamic cells as bytes. */
    struct row_queue clashes;      /* A kept index's number, and a unique value. */
    struct value *destination_row; /* What is stored where a row moves to. */

    /* The sample of upserts that has not been reported yet. */
    bool samples_upserts;
    uint64_t upserts_seen;
    uint64_t sampled_rows;
    uint64_t sampled_overwrites;
};

/* The scope owns the writer. */
MUST_USE enum status row_writer_create(struct write_scope *scope, const struct write_intent *intent,
                                       struct row_writer **writer, struct error *err);
void row_writer_start_row(struct row_writer *writer);

/* ---- Whole writes of a new row ---- */

MUST_USE enum status row_writer_insert(struct row_writer *writer, struct error *err);
MUST_USE enum status row_writer_upsert(struct row_writer *writer, struct error *err);

/* ---- Their steps ---- */

/* Gives the new row what its key needs, and keeps that in `arena` for a later write of the row. */
MUST_USE enum status row_writer_draw_key(struct row_writer *writer, struct arena *arena,
                                         struct drawn_key *drawn, struct error *err);
/* Gives the new row its defaults and generated columns, and computes `key`. */
MUST_USE enum status row_writer_complete(struct row_writer *writer, struct error *err);
/* Tests NOT NULL and CHECK on the complete new row, unless an observer has yet to see it. */
MUST_USE enum status row_writer_vet(struct row_writer *writer, struct error *err);
/* Sets `key` to that of `row`. */
MUST_USE enum status row_writer_aim(struct row_writer *writer, const struct value *row,
                                    struct error *err);
MUST_USE enum status row_writer_lock(struct row_writer *writer, enum store_lock_mode mode,
                                     struct error *err);
/* Reads the newest row at `key` into `stored` and `old_row`. */
MUST_USE enum status row_writer_fetch(struct row_writer *writer, struct error *err);
/* Writes the vetted new row at `key`, which is locked and fetched. A live row there gives 23505. */
MUST_USE enum status row_writer_add(struct row_writer *writer, struct error *err);

/* ---- Writes to the live row at `key`, which is locked and fetched ---- */

MUST_USE enum status row_writer_update(struct row_writer *writer, struct error *err);
MUST_USE enum status row_writer_delete(struct row_writer *writer, struct error *err);

/* ---- For the scope ---- */

MUST_USE enum status row_writer_settle(struct row_writer *writer, struct error *err);
void row_writer_stop(struct row_writer *writer);
