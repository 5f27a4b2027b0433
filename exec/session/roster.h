/* The sessions of a database, as others can see, cancel and end them. */
#pragma once

#include <pthread.h>

#include "base/error.h"
#include "base/slice.h"

#define ACTIVITY_SIZE 1024

struct session;

/* The part of a session that other threads read, under `mutex`. */
struct presence {
    struct session *previous; /* These two are guarded by the roster's mutex. */
    struct session *next;
    char address[64];
    int64_t connected_at;
    void (*terminate)(void *context); /* May be NULL. */
    void *context;

    pthread_mutex_t mutex;
    char application[64];
    const char *state; /* NULL for a session whose program does not tell. */
    int64_t statement_at;
    size_t size;
    char statement[ACTIVITY_SIZE];
};

struct roster {
    pthread_mutex_t mutex;
    struct session *first;
};

/* Fails with 53300 if the session's role has `limit` sessions already; -1 is no limit. */
MUST_USE enum status roster_join(struct roster *roster, struct session *session, int64_t limit,
                                 struct error *err);
void roster_leave(struct roster *roster, struct session *session);

/* What the session is running now, or with NULL data that it is idle. */
void roster_set_activity(struct session *session, struct slice sql);
/* The start of `sql`, without any password, as valid text. */
void roster_redact(struct slice sql, char shown[ACTIVITY_SIZE]);

/* Cancels the statement of session `id`, and perhaps ends it. `*found` is false if there is none.
 */
MUST_USE enum status roster_signal(const struct session *sender, int64_t id, bool terminate,
                                   bool *found, struct error *err);
