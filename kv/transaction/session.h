/*
 * A session and its transaction.
 *
 * Writes are appended to the record that will be logged, and are sorted into a memtable of the
 * transaction's own only if it reads them. A write's position counts the bytes written so far,
 * spilled ones too. A savepoint is a position and a count of locks, so taking one stores nothing.
 */
#pragma once

#include "kv/engine.h"
#include "kv/log/record.h"

#define SAVEPOINT_LOCK_BITS 24

struct own_definition {
    struct definition *definition;
    uint64_t savepoint; /* Just after it was made. */
    struct own_definition *older;
};

/* Ranges of a space's keys that the transaction has deleted, below all of its writes there. */
struct own_erasure {
    struct space *regions; /* Without those keys; NULL if there is no erasure. */
    struct buffer changes; /* For the commit's record. */
    uint64_t savepoint;    /* Just after it. */
};

/* A space that the transaction has touched. Savepoints here are just after the event, or 0. */
struct own_space {
    uint32_t id;
    uint64_t touched;
    uint64_t claimed; /* No other transaction can write it, so rows need no locks. */
    uint64_t dropped;
    struct definition *definition; /* When it was touched or created. */
    struct own_definition *altered;
    struct space *created; /* Its empty regions, if the transaction created it. */
    struct own_erasure erasure;
    struct region *layers; /* The transaction's writes, over all keys; NULL until needed. */
    uint64_t indexed;      /* Its writes before this position are in `layers`. */
    uint64_t written;      /* It has none after this position. */
    size_t row_locks;
    bool has_index_writes; /* Which take no lock of their own. */
};

struct store_session {
    const struct backend *backend;
    struct store *store;
    const struct cancel *cancel;
    unsigned shard;
    struct pin pin;
    struct lock_owner locks;
    struct store_view *spare_views;

    bool in_transaction;
    enum store_isolation isolation;
    struct snapshot snapshot; /* Under STORE_SNAPSHOT, once taken; holds a reference. */
    bool lost;                /* A rollback to a savepoint failed, so it can only be rolled back. */
    struct buffer spaces;     /* struct own_space, in the order touched. */
    size_t recent_space;
    uint64_t recent_object; /* The names of the last locks taken, to skip taking them again. */
    uint64_t recent_row;
    bool recent_row_is_new; /* That lock was not held before, and nothing has been written since. */

    struct buffer record;
    uint64_t spilled; /* The position of the record's first write. */
    size_t charged;
    uint64_t last_savepoint; /* These two are positions. */
    uint64_t statement_start;
    struct buffer spills;
    struct fs_file *spill_file;

    struct stack stack;
    struct store_reader *row_reader; /* For the session's own look-ups; made when first needed. */
    int64_t owed_delay;              /* Nanoseconds of throttling not slept yet. */
    struct error loss;               /* Why it is `lost`. */
};

static inline struct own_space *session_spaces(const struct store_session *session)
{
    return (struct own_space *)(void *)session->spaces.data;
}

static inline size_t session_space_count(const struct store_session *session)
{
    return session->spaces.size / sizeof(struct own_space);
}

static inline struct definition *own_space_definition(const struct own_space *own)
{
    return own->altered != NULL ? own->altered->definition : own->definition;
}

/* The regions that the transaction reads in place of the committed ones, or NULL. */
static inline struct space *own_space_regions(const struct own_space *own)
{
    return own->created != NULL ? own->created : own->erasure.regions;
}

static inline uint64_t session_position(const struct store_session *session)
{
    return session->spilled + session->record.size - RECORD_PREFIX_SIZE;
}

static inline uint64_t session_savepoint(const struct store_session *session)
{
    return session_position(session) << SAVEPOINT_LOCK_BITS | session->locks.count;
}

/* The record's writes from position `start` on and before `end`. */
static inline struct slice session_writes(const struct store_session *session, uint64_t start,
                                          uint64_t end)
{
    return slice_make(session->record.data + RECORD_PREFIX_SIZE + (start - session->spilled),
                      end - start);
}

static inline uint64_t row_lock_name(uint32_t space, struct slice key)
{
    return hash_combine(hash_bytes(key), space);
}

/* True only if the transaction has not written the row, which spares sorting its writes to look. */
static inline bool session_has_just_locked(const struct store_session *session,
                                           const struct own_space *own, struct slice key)
{
    return session->recent_row_is_new && own->claimed == 0 && !own->has_index_writes &&
           session->recent_row == row_lock_name(own->id, key);
}

/* ---- session.c ---- */

/* NULL unless the transaction has touched the space. Valid until it touches another. */
struct own_space *session_find_space(struct store_session *session, uint32_t id);
/* Fails if the transaction is lost. */
MUST_USE enum status session_check(const struct store_session *session, struct error *err);
/* The transaction's snapshot, under STORE_SNAPSHOT. The first call takes it. */
struct snapshot session_snapshot(struct store_session *session);
/* Moves the position on, so that what happens next lies after every savepoint so far. */
MUST_USE enum status session_advance(struct store_session *session, struct error *err);

/* ---- spaces.c ---- */

/* Joins the space's writers, waiting if another transaction has claimed it. */
MUST_USE enum status session_touch_space(struct store_session *session, uint32_t id,
                                         struct own_space **own, struct error *err);
/* As above without waiting; `granted` tells whether the space can now be touched. */
MUST_USE enum status session_try_space(struct store_session *session, uint32_t id, bool *granted,
                                       struct error *err);
/* Shuts other writers out. `granted` is as for lock_acquire(). */
MUST_USE enum status session_claim_space(struct store_session *session, struct own_space *own,
                                         bool *granted, struct error *err);
/* The regions of a space that the session sees, with a reference; NULL if there is none. */
struct space *session_regions(struct store_session *session, uint32_t id);
MUST_USE enum status report_missing_space(uint32_t id, struct error *err);

/* ---- erase.c ---- */

void own_erasure_undo(struct own_erasure *erasure);

/* ---- spill.c ---- */

/* Brings the space's `layers` up to date with the record. */
MUST_USE enum status session_index_writes(struct store_session *session, struct own_space *own,
                                          struct error *err);
/* Moves the record's writes to runs of the transaction's own. */
MUST_USE enum status session_spill(struct store_session *session, struct error *err);
/* Puts runs, which share no key, above the space's others. It must have no write in the record. */
MUST_USE enum status session_add_runs(struct store_session *session, struct own_space *own,
                                      struct run *const *runs, size_t count, struct error *err);
/* Takes back the writes and runs after `position`. */
MUST_USE enum status session_truncate(struct store_session *session, uint64_t position,
                                      struct error *err);
