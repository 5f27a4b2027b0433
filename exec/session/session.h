/* One connection's state. A session belongs to one thread at a time, apart from `cancel`. */
#pragma once

#include "exec/execution.h"
#include "exec/session/database.h"
#include "exec/session/transaction.h"

/* As api/bennu.h describes them. Any may be NULL. */
struct session_callbacks {
    void (*log)(void *context, const char *severity, const char *sqlstate, const char *message);
    void *log_context;
    void (*progress)(void *context, const char *unit, uint64_t done, uint64_t total);
    void *progress_context;
    ptrdiff_t (*copy_read)(void *context, char *buffer, size_t size);
    int (*copy_write)(void *context, const char *bytes, size_t size);
    void *copy_context;
};

/* The last value that the session drew from a sequence. */
struct drawn {
    uint32_t sequence;
    int64_t value;
};

struct session {
    struct database *database;
    struct store_session *store;
    uint32_t id;
    uint32_t role;
    struct presence presence;
    struct cancel cancel;
    struct session_callbacks callbacks;
    int64_t next_progress; /* On clock_monotonic(). */
    bool appending;
    bool batching; /* A statement's own transaction stays open for the next. */
    /* On a cluster: the statements of the batch that have written, and so were committed. */
    uint64_t batch_writes;
    bool observing; /* It runs an observer's write, to which its role's privileges do not apply. */
    struct observers *observers; /* Of the tables that it has written to. */
    unsigned depth;              /* How many statements are starting, one inside another. */

    struct settings settings;
    struct settings defaults;  /* What RESET returns to. */
    uint64_t settings_version; /* Changes with any setting. */
    uint64_t settings_epoch;   /* Changes with any setting that binding or planning reads. */
    struct transaction transaction;

    /* What statements see: `committed`, with the transaction's own changes. */
    const struct catalog *catalog;
    const struct catalog *committed;
    uint64_t catalog_version; /* Of `committed`; 0 when `catalog` must be worked out again. */
    struct resolver resolver;
    char temporary_schema[sizeof TEMPORARY_SCHEMA_PREFIX + 27];
    bool has_temporaries;

    struct named_statement *prepared;
    struct named_statement *cursors;
    LIST(struct drawn) drawn;
    uint32_t last_sequence; /* For lastval(); or 0. */
    struct arena arena;
    struct arena scratch; /* For use within one function. */
};

MUST_USE enum status session_open(struct database *database, struct session **session,
                                  struct error *err);
/* Takes a role, or with NULL stays the owner, and shows the session to others. */
MUST_USE enum status session_log_in(struct session *session, const char *role, struct error *err);
/* Rolls back, and drops the temporary objects. Its statements must have been freed. */
void session_close(struct session *session);

PRINTF_LIKE(4, 5)
void session_notify(struct session *session, enum severity severity, const char *sqlstate,
                    const char *format, ...);
void session_report_progress(struct session *session, const char *unit, uint64_t done,
                             uint64_t total);

/* SET, or with NULL `text` RESET. A `local` value lasts until the transaction ends. */
MUST_USE enum status session_set(struct session *session, const struct setting *setting,
                                 const char *text, bool local, struct error *err);
/* Outside a transaction: sets a session's setting for good. */
MUST_USE enum status session_set_default(struct session *session, const char *name,
                                         const char *text, struct error *err);
/* Appends the value in force. */
void session_show(struct session *session, const struct setting *setting, struct buffer *out);

/* The session's side of the SQL functions (exec/session/hooks.c). */
extern const struct session_hooks session_hooks;

static inline struct session *session_of(const struct execution *execution)
{
    return execution->context->session;
}

/* An interrupt or a timeout that was meant for an earlier statement must not stop this one. */
static inline void session_clear_cancel(struct session *session)
{
    if (session->depth > 0)
        return;
    atomic_store_explicit(&session->cancel.requested, false, memory_order_relaxed);
    session->cancel.deadline = 0;
    session->next_progress = 0;
}
