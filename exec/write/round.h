/*
 * Writes a statement's rows to a store that has no transactions, in rounds (kv/round.h).
 *
 * It holds a few thousand source rows, has their stored rows fetched together, and lets its client
 * apply each exactly as under a lock. It sends them, and has the client apply again those that lost
 * to another writer. While one batch is on its way, it takes the rows of the next.
 * So a statement that fits one batch, and fails before that is sent, has written nothing.
 */
#pragma once

#include "exec/write/row/row_writer.h"

struct write_rounds;

/* What a client does with a source row. */
enum round_use {
    ROUND_INSERTS,
    ROUND_UPSERTS,   /* Doing it twice is the same as once. */
    ROUND_RESOLVES,  /* It inserts, unless a conflict clause does something else. */
    ROUND_FINDS_NEW, /* It has a new row's values, but never inserts. */
    ROUND_FINDS_OLD, /* It has a stored row's values. */
};

struct round_client {
    enum round_use use;
    const struct type *types; /* Of a source row. */
    uint32_t width;
    const uint32_t *positions; /* The table's columns that its first values are of. */
    uint32_t position_count;
    const struct type *result_types;
    uint32_t result_width;
    bool one_batch; /* `apply` reads the table's other rows, and must not see what it wrote. */
    bool takes_new_columns; /* It stays right if columns are added to the table. */

    /* Starts the writer's next row and writes it. `*result`, if any, is kept for `accept`. */
    enum status (*apply)(void *context, const struct value *source, bool *written,
                         const struct value **result, struct error *err);
    /* Called in the source's order for each row that was written in the end. May be NULL. */
    enum status (*accept)(void *context, const struct value *result, struct error *err);
    /* Replaces the writer with one for `table`, which has the same columns, or more. */
    enum status (*rebuild)(void *context, const struct table *table, struct row_writer **writer,
                           struct error *err);
    void *context;
};

static inline bool write_needs_rounds(const struct execution *execution)
{
    return !store_abilities(execution->store)->transactions;
}

MUST_USE enum status write_rounds_create(struct write_rounds **rounds, struct error *err);
void write_rounds_free(struct write_rounds *rounds);

/* Starts a statement. The client is copied. Stop it whether or not this fails. */
MUST_USE enum status write_rounds_start(struct write_rounds *rounds, struct row_writer *writer,
                                        const struct round_client *client, struct error *err);
/* Copies the row, and the dynamic cells that the writer is to carry over with it. */
MUST_USE enum status write_rounds_add(struct write_rounds *rounds, const struct value *source,
                                      const struct dynamic_cell *carried, uint32_t carried_count,
                                      struct error *err);
MUST_USE enum status write_rounds_finish(struct write_rounds *rounds, uint64_t *written,
                                         struct error *err);
/* In place of that, for a statement that is going to fail: fails if a row that is held would. */
MUST_USE enum status write_rounds_vet(struct write_rounds *rounds, struct error *err);
/* Waits for what is on its way. A writer that `rebuild` made must be freed before this. */
void write_rounds_stop(struct write_rounds *rounds);
/* After a failure: which of the rows was at fault, from 0; UINT64_MAX if that is not known. */
uint64_t write_rounds_failed_row(const struct write_rounds *rounds);

/* Adds to a statement's error that it may have written rows, if that is so. */
COLD enum status write_admit_partial(const struct execution *execution, struct error *err);
