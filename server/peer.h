/* The server's state, and that of each connected client. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/limit.h"
#include "server/dispatch.h"
#include "server/listen.h"
#include "server/metrics.h"
#include "server/server.h"
#include "server/wire.h"

#define DATABASE_NAME "bennu"
/* The largest statement or value, and room for what goes with it. */
#define MESSAGE_SIZE_MAX (LIMIT_STATEMENT_SIZE + ((size_t)1 << 20))
/* Before a client has logged in. */
#define LOGIN_MESSAGE_SIZE_MAX 10000
#define REPORTED_SETTINGS 12

struct server {
    bennu_db *db;
    struct server_options options;
    struct listeners listeners;
    SSL_CTX *tls;
    char nonce[32]; /* Makes up salts for names that have no password. */
    struct metrics metrics;
    struct dispatcher *dispatcher; /* May be NULL. */
    atomic_bool stopping;

    pthread_mutex_t mutex;
    pthread_cond_t emptied;
    struct peer *peers;
    int peer_count;
    int session_count; /* Of those, the ones that have logged in. */
};

/* A statement of the extended protocol. */
struct prepared {
    struct prepared *next;
    uint64_t name_hash;
    char *name;
    struct slice sql;
    int *types; /* The parameters', as the client declared them. */
    int type_count;
    bennu_stmt *stmt; /* NULL if the text holds no statement, or while a portal has it. */
    bool empty;
    uint64_t shape;      /* A hash of the columns that the client was told of. */
    unsigned references; /* Its name, and each portal. */
};

struct portal {
    struct portal *next;
    char *name;
    struct prepared *prepared;
    bennu_stmt *stmt;
    struct slice formats; /* As for reply_columns(). */
    bool started;
    bool finished;
};

enum copy_state { COPY_NONE, COPY_IN, COPY_IN_ENDED, COPY_IN_FAILED, COPY_IN_BROKEN, COPY_OUT };

struct peer {
    struct server *server;
    struct wire wire;
    char address[64];
    enum origin origin;

    /* These are guarded by the server's mutex, since other threads cancel and end sessions. */
    struct peer *previous;
    struct peer *next;
    bennu_conn *conn;
    int32_t secret;
    int64_t login_deadline;
    bool hung_up;
    atomic_bool terminated;

    char role[LIMIT_NAME_SIZE + 1];
    char *reported[REPORTED_SETTINGS]; /* The values that the client has been told. */
    uint64_t reported_version;
    struct prepared *statements;
    struct portal *portals;
    struct buffer query; /* The simple query being run, as COPY reads over its message. */
    bool skipping;       /* After an error in the extended protocol, until Sync. */

    struct seat seat;
    bool waited; /* In this turn at its table. */
    bool slow;   /* Its last turn was long, and not for a wait that it announced. */

    bennu_stmt *running;
    enum copy_state copy;
    struct slice copy_rest; /* Of the last CopyData. */
    bool copy_quoted;
};

/*
 * Logs a client in, then serves it and those that share threads with it until one of them ends.
 * Returns that one, of which only the wire is left (server/session.c).
 */
struct peer *peer_serve(struct peer *peer);

/* From server/server.c. */
PRINTF_LIKE(1, 2) void server_log(const char *format, ...);
void server_cancel(struct server *server, int32_t id, int32_t secret);
/* Counts the peer as a session, or fails with 53300. */
MUST_USE enum status server_admit(struct peer *peer, bennu_conn *conn, struct error *err);
/* Takes its connection back, for the caller to close. */
bennu_conn *server_dismiss(struct peer *peer);
/* Ends the peer's session. Safe from any thread while the session exists. */
void peer_terminate(void *context);
