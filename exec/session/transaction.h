/*
 * A session's transaction: the store's, with the catalog changes and settings that go with it.
 *
 * Readers lock nothing. Writers lock their table shared and schema changes lock it exclusive, both
 * under the table's id. Under REPEATABLE READ the catalog is held with the snapshot.
 *
 * On a cluster nothing but DDL can be undone. So a block may take no lock, and a statement of a
 * batch that has taken one commits by itself.
 */
#pragma once

#include "exec/catalog/catalog.h"
#include "exec/session/settings.h"
#include "kv/store.h"

struct session;

enum transaction_state {
    TRANSACTION_IDLE,
    TRANSACTION_STATEMENT, /* One statement's, which ends with it. */
    TRANSACTION_BLOCK,
    TRANSACTION_FAILED, /* A block that only ROLLBACK can leave. */
};

struct savepoint {
    struct savepoint *outer;
    char name[LIMIT_NAME_SIZE + 1];
    uint64_t mark;
    size_t change_count;
    uint64_t cursor_mark;
    struct change_log *log; /* The transaction's newest, then. */
    struct settings settings;
    struct settings settings_lasting;
};

struct transaction {
    enum transaction_state state;
    bool begun;  /* The store's has, so the isolation level is fixed. */
    bool pinned; /* It has its snapshot, and `session->committed` stays as it is. */
    bool writes; /* It has taken a lock. */
    int64_t time;
    uint64_t statements;                 /* That have started in it. */
    LIST(struct catalog_change) changes; /* Each holds a reference. */
    struct savepoint *savepoints;        /* The innermost. */
    struct change_log *log;              /* For after-commit observers; the newest first. */
    bool settings_changed;               /* Only then are the next two filled. */
    struct settings settings_before;
    struct settings settings_lasting; /* What a commit keeps: not what SET LOCAL did. */
    uint64_t cursors_declared;        /* By the session, ever: tells which a rollback closes. */
    uint64_t cursor_mark;             /* How many were before this transaction. */
    struct arena arena;
};

/* Starts a statement's own transaction unless one is open. The store hears nothing yet. */
void transaction_start(struct session *session, int64_t now);
/* Whether no other statement has run in it, nor must, so that the one running may end it. */
bool transaction_stands_alone(const struct session *session);
/* Begins the store's transaction, if it has not begun. */
void transaction_begin_store(struct session *session);
/* Ends the transaction either way. */
MUST_USE enum status transaction_commit(struct session *session, struct error *err);
/* Commits a statement's own transaction, unless a batch or an outer statement goes on with it. */
MUST_USE enum status transaction_commit_if_lone(struct session *session, struct error *err);
void transaction_rollback(struct session *session);
/* After a failed statement: undoes what the failure dooms, so that its locks go at once. */
void transaction_fail(struct session *session);

MUST_USE enum status transaction_savepoint(struct session *session, const char *name,
                                           struct error *err);
MUST_USE enum status transaction_release(struct session *session, const char *name,
                                         struct error *err);
MUST_USE enum status transaction_rollback_to(struct session *session, const char *name,
                                             struct error *err);

/* Fails with 25006 in a read-only transaction or database. */
MUST_USE enum status transaction_check_writable(const struct session *session, const char *action,
                                                struct error *err);
/* Takes the setting's value from `from`. */
void transaction_set(struct session *session, const struct setting *setting,
                     const struct settings *from, bool local);

/* Whether its next view will be the snapshot of a REPEATABLE READ transaction. */
bool transaction_awaits_snapshot(const struct session *session);

/* These three may replace `session->catalog`. */
MUST_USE enum status transaction_refresh_catalog(struct session *session, struct error *err);
/* Opens a view that agrees with `session->catalog`. */
MUST_USE enum status transaction_open_view(struct session *session, struct store_view **view,
                                           struct error *err);
/*
 * Locks an object's id, or another number, and then catches up with the catalog. Where REPEATABLE
 * READ forbids that and the change matters, it fails with 40001.
 */
MUST_USE enum status transaction_lock(struct session *session, uint64_t id,
                                      enum store_lock_mode mode, struct error *err);

/* On a cluster, waits until no other session anywhere changes the catalog, and keeps it so. */
MUST_USE enum status transaction_lock_catalog(struct session *session, struct error *err);

/* Stores `draft` under its id, or with NULL drops the object. The caller holds its lock. */
MUST_USE enum status transaction_change_catalog(struct session *session, uint32_t id,
                                                const struct object *draft, struct error *err);
