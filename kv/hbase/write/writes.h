/*
 * A session's round (kv/round.h), which the files of this folder share.
 *
 *   round.c    holds the rows that are enlisted, read and written
 *   send.c     brings them to the servers, and finds out what became of each
 *   entries.c  writes their index entries before and after that
 */
#pragma once

#include "kv/hbase/client/batch.h"
#include "kv/hbase/hbase.h"
#include "kv/hbase/row/request.h"
#include "kv/round.h"

/* The net change of a round to one index entry. */
struct slot_entry {
    struct slot_entry *next;
    const struct hbase_space *index;
    struct slice key;
    struct slice change;
    bool is_new; /* The stored row does not have it. */
};

/* What a round knows of the stored row. */
enum slot_sight { SLOT_UNSEEN, SLOT_NEW, SLOT_WANTED, SLOT_GUESSED, SLOT_SEEN };

enum slot_state {
    SLOT_IDLE,    /* It has no changes, or its fate is known. */
    SLOT_PENDING, /* To be sent, perhaps again. */
    SLOT_UNMET,   /* Its condition failed, and the row is to be fetched again. */
};

/* The row with the changes so far, for one that is read after it was written. */
struct slot_preview {
    struct buffer cells;
    size_t applied; /* Bytes of the slot's changes. */
};

struct slot {
    struct slice key;
    struct slice stored; /* A block of cells. */
    char *changes;       /* As row_apply() takes them. */
    size_t changes_size;
    size_t changes_capacity;
    uint32_t change_count;
    struct slot_entry *entries;
    struct slot_preview *preview;
    int64_t written_at; /* Or 0. */
    enum slot_sight sight;
    bool replacing; /* The last change covers the declared columns. */
    bool has_dynamic;

    /* Set when the round is sent. */
    enum slot_state state;
    enum round_fate fate;
    enum write_mode mode;
    struct stamp stamp;
    struct stamp expected;
    uint32_t weight; /* How many blind writes it stands for in the sample; mostly 0. */
    bool direct;     /* Its last attempt went without the coprocessor. */
    bool repeated;   /* An attempt's reply was lost. */
};

struct hbase_writes {
    struct hbase_session *session;
    struct hbase_caller caller;
    uint64_t random;
    uint64_t writer;
    int64_t clock;       /* The last round's time. */
    int64_t latest_time; /* That `writer` has given a row, which may be ahead of the clock. */

    /* The statement's. */
    struct hbase_space *space;
    int64_t started;        /* Its writes are later. */
    bool has_sent;          /* In the transaction, which has only one statement that writes. */
    bool in_flight;         /* Rows have been sent whose fate is not known. */
    uint32_t futile_rounds; /* In a row, in which all lost. */
    int64_t futile_since;

    /* What the last rows of the space `seen_space` were like. */
    uint32_t seen_space;
    uint32_t absent_streak;
    size_t row_size;

    /* The round's. */
    struct arena arena;
    struct arena last_arena;
    LIST(struct slot) slots;
    uint32_t *table; /* Hashes keys to tickets plus one. */
    size_t table_size;
    LIST(struct hbase_space *) indexes;
    int64_t now; /* By which rows have expired, for reads and writes alike. */
    int64_t expired_until;
    bool marking;  /* The batch that is running marks index entries. */
    bool shut_out; /* DDL has kept it from starting. */
    struct round_sample sample;
    bool ended;             /* The fates are out, and the next call starts a new round. */
    LIST(uint32_t) tickets; /* Of the batch's actions. */

    struct hbase_batch *batch;
    struct hbase_batch *settling; /* It may outlast its statement, and so has its own deadline. */
    struct cancel patience;
    struct hbase_batch *lookups; /* For rows that are not enlisted; or NULL. */
    struct hbase_batch *copies;  /* Rows from store_copy_versions(); or NULL. */
    struct arena scratch;
    struct buffer bytes;
    size_t charged;
};

/* The session's, made on first use. */
MUST_USE enum status writes_of(struct store_session *session, struct hbase_writes **writes,
                               struct error *err);
/* Ends the round, keeping the rows that lost as they are now. Does nothing unless it has `ended`.
 */
MUST_USE enum status writes_turn(struct hbase_writes *writes, struct error *err);
/* Fetches the row of the slot `first` and of later ones that are SLOT_WANTED, as many as suits. */
MUST_USE enum status writes_fetch(struct hbase_writes *writes, size_t first, struct error *err);
/* Copies `cells` as what is stored. */
MUST_USE enum status writes_see(struct hbase_writes *writes, struct slot *slot, struct slice cells,
                                struct error *err);
void writes_note_row(struct hbase_writes *writes, size_t size);

MUST_USE enum status writes_run_gets(struct hbase_writes *writes, struct error *err);
MUST_USE enum status writes_send(struct store_session *session, struct error *err);
MUST_USE enum status writes_await(struct store_session *session, struct round_outcome *outcome,
                                  struct error *err);

/* Adds a put of a block of one row's cells to a batch, with the marker that proves the epoch. */
MUST_USE enum status writes_add_put(struct hbase_batch *batch, const struct hbase_space *space,
                                    struct slice cells, const struct hbase_condition *condition,
                                    struct arena *scratch, struct error *err);
/* The condition that a row's anchor is as `anchor` has it, present or not. */
struct hbase_condition writes_condition(const struct hbase_space *space,
                                        const struct stored_piece *anchor);

/* Notes a write's index changes in its slot. */
MUST_USE enum status entries_note(struct hbase_writes *writes, struct slot *slot,
                                  const struct store_write *write, struct error *err);
/* Fills the batch with marks on the entries of pending rows. */
MUST_USE enum status entries_mark(struct hbase_writes *writes, struct error *err);
/* Settles the entries of the rows that are done. If they are many, it does not wait for that. */
void entries_settle(struct hbase_writes *writes);
void entries_await(struct hbase_writes *writes);
/*
 * Adds to a batch what is true of an entry as of the row's committed `version`: the cell of
 * `change`, or a delete. `cell` is scratch space, and has that cell afterwards, or is empty.
 */
MUST_USE enum status entry_settle(struct hbase_batch *batch, const struct hbase_space *index,
                                  struct slice key, struct slice change, struct stamp stamp,
                                  struct buffer *cell, struct error *err);
