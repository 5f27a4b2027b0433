/*
 * Writing to a store that has no transactions, where only one row's change is atomic.
 *
 * A statement writes one table in *rounds*. It enlists the keys of some rows, and reads and writes
 * each with store_get_latest() and store_write(), as if it held the row's lock. Then it sends the
 * round. A row's changes take effect together, and only if the row is still as it was read. The
 * statement does those that lost again, in its next round.
 *
 * In a round, store_row.own_write is UINT64_MAX for a row that the statement has written.
 * A transaction's end drops what has not been sent.
 */
#pragma once

#include "kv/backend.h"

enum round_intent {
    ROUND_BLIND, /* The row is written unread, and without index changes. It never loses. */
    ROUND_NEW,   /* The key has never had a row. */
    ROUND_READ,  /* The first read of one such row fetches them all. */
    /* The row is written if it reads as absent, so the store need not look: it loses if wrong. */
    ROUND_GUESS_ABSENT,
    ROUND_MAY_GUESS, /* The same, but only if the rows before it have been absent. */
};

enum round_fate {
    FATE_DONE, /* Also if the row was not written. */
    FATE_LOST,
    FATE_UNKNOWN,  /* A reply was lost, and the row no longer tells. */
    FATE_OUTDATED, /* The table's definition has changed. Nothing was written. */
};

/* About how many blind writes the store has looked under, and how many of those met a live row. */
struct round_sample {
    uint64_t rows;
    uint64_t overwrote;
};

struct round_outcome {
    const uint8_t
        *fates; /* An `enum round_fate` for each ticket, until the next round's first call. */
    struct round_sample sample;
};

struct round_calls {
    enum status (*begin)(struct store_session *session, uint32_t space, bool resumes,
                         struct error *err);
    void (*discard)(struct store_session *session);
    enum status (*enlist)(struct store_session *session, struct slice key, enum round_intent intent,
                          uint32_t *ticket, struct error *err);
    bool (*is_full)(struct store_session *session);
    enum status (*send)(struct store_session *session, struct error *err);
    enum status (*await)(struct store_session *session, struct round_outcome *outcome,
                         struct error *err);
    bool (*has_sent)(struct store_session *session);
};

static inline const struct round_calls *store_rounds_of(struct store_session *session)
{
    return (*(const struct backend *const *)session)->rounds;
}

/* Starts a statement, or with `resumes` an empty round of the same one by the newest definition. */
MUST_USE static inline enum status store_round_begin(struct store_session *session, uint32_t space,
                                                     bool resumes, struct error *err)
{
    return store_rounds_of(session)->begin(session, space, resumes, err);
}

/* Empties a round that has not been sent. */
static inline void store_round_discard(struct store_session *session)
{
    store_rounds_of(session)->discard(session);
}

/* Equal keys get the same ticket. */
MUST_USE static inline enum status store_round_enlist(struct store_session *session,
                                                      struct slice key, enum round_intent intent,
                                                      uint32_t *ticket, struct error *err)
{
    return store_rounds_of(session)->enlist(session, key, intent, ticket, err);
}

/* Whether the round holds so much memory that it should be sent before more is read or written. */
static inline bool store_round_is_full(struct store_session *session)
{
    return store_rounds_of(session)->is_full(session);
}

/* Does not wait. The session may read, but not write, until store_round_await(). */
MUST_USE static inline enum status store_round_send(struct store_session *session,
                                                    struct error *err)
{
    return store_rounds_of(session)->send(session, err);
}

MUST_USE static inline enum status
store_round_await(struct store_session *session, struct round_outcome *outcome, struct error *err)
{
    return store_rounds_of(session)->await(session, outcome, err);
}

/* Whether the transaction may have changed a row that no rollback restores. Ask any store. */
static inline bool store_has_sent(struct store_session *session)
{
    return store_rounds_of(session) != NULL && store_rounds_of(session)->has_sent(session);
}
