/*
 * HBase's side of store.h: hbase_get() for store_get(), and so on, and what those share.
 *
 *   client/   speaks HBase's RPC
 *   catalog/  the store, sessions, views, spaces, locks and upkeep; the root space, which the
 *             calls for rows never see
 *   row/      the formats of cells
 *   write/    row locks, writes and loads
 *   read/     readers, scans and estimates
 *   mapped/   reads tables that others keep
 *   push/     fragments in the region servers
 */
#pragma once

#include "kv/backend.h"
#include "kv/hbase/space.h"
#include "kv/transaction/lock.h"

extern const struct backend hbase_backend;
extern const struct round_calls hbase_round_calls;

#define FUNCTION(result, name, parameters, ...) result hbase_##name parameters;
#define ACTION(name, parameters, ...) void hbase_##name parameters;
#define FREE ACTION
#include "kv/calls.h"

struct hbase_client;
struct hbase_catalog;
struct hbase_edition; /* One version of the set of spaces. */

struct hbase_store {
    const struct backend *backend;
    struct store_options options;
    struct hbase_client *client;
    struct hbase_catalog *catalog;
    struct lock_table locks; /* They exclude only this process's sessions. */
    /* Until then, on clock_monotonic(), writes take the servers to lack the coprocessor. */
    _Atomic int64_t unobserved_until;
};

struct hbase_session {
    const struct backend *backend;
    struct hbase_store *store;
    const struct cancel *cancel;
    struct lock_owner locks; /* Released when the transaction ends. */
    /* The spaces as its last lock or view found them, under the transaction's own changes. */
    struct hbase_edition *edition;
    struct hbase_change *change; /* The transaction's turn to change the catalog, or NULL. */
    bool editing;                /* `edition` is the turn's own. */
    bool chooses_edition;        /* As store_sharing.use says. */
    unsigned unexplained_refusals;
    struct ledger *ledger;
    struct hbase_view *spare_view;
    struct hbase_writes *writes; /* NULL until write/ makes it. */
};

/* No snapshot: it fixes only the spaces, and the time by which rows expire. */
struct hbase_view {
    const struct backend *backend;
    struct hbase_store *store;
    struct hbase_session *session; /* Only for the thread that owns the session. */
    const struct cancel *cancel;
    struct hbase_edition *edition;
    int64_t now;
};

static inline struct hbase_store *hbase_store_of(struct store *store)
{
    return (struct hbase_store *)store;
}

static inline struct hbase_session *hbase_session_of(struct store_session *session)
{
    return (struct hbase_session *)session;
}

static inline struct hbase_view *hbase_view_of(struct store_view *view)
{
    return (struct hbase_view *)view;
}

/*
 * Finds a space in a view's or a session's edition (42P01), with no lock or I/O. It lives as long
 * as the view; the session's may go with any later call on it, so take a reference to keep one.
 */
MUST_USE enum status hbase_find_space(const struct hbase_edition *edition, uint32_t id,
                                      struct hbase_space **space, struct error *err);

/*
 * Call when a server has refused a write for its epoch or marker, or for want of the table. Waits
 * for the DDL to end, and finishes it off if its process has died. If the space is as it was,
 * the write may be sent again. Otherwise fails with 40001, and the next poll brings the new
 * catalog.
 */
MUST_USE enum status hbase_await_fence(struct hbase_session *session, struct hbase_space **space,
                                       struct error *err);

/*
 * Call after receiving rows of a space, from any thread; it seldom needs the cluster. Fails with
 * 40001 if the space is gone, as the rows may then be those of another table of the same name.
 */
MUST_USE enum status hbase_view_confirm(const struct hbase_view *view,
                                        const struct hbase_space *space, struct error *err);

/* ---- What sessions ask of write/, and only while `session->writes` is not NULL ---- */

/* Sends all that is buffered and waits for it: before a commit, a view or DDL. */
MUST_USE enum status hbase_writes_settle(struct hbase_session *session, struct error *err);
/* Drops what is not yet sent, and waits for the rest: at a transaction's end, or a rollback. */
void hbase_writes_forget(struct hbase_session *session);
void hbase_writes_free(struct hbase_session *session);
