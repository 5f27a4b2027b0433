/* What SQL values and functions need to know of the session. Read-only while a statement runs. */
#pragma once

#include "base/clock.h"
#include "base/value.h"

struct function;
struct time_zone;

/* The session's side of functions such as nextval() and current_setting(), which are SERIAL. */
struct session_hooks {
    enum status (*next_value)(void *session, struct slice sequence, int64_t *value,
                              struct error *err);
    /* A NULL `sequence->data` asks for lastval(). */
    enum status (*current_value)(void *session, struct slice sequence, int64_t *value,
                                 struct error *err);
    enum status (*set_value)(void *session, struct slice sequence, int64_t value, bool used,
                             struct error *err);
    /* Appends the setting's text, or fails with 42704. */
    enum status (*get_setting)(void *session, struct slice name, struct buffer *value,
                               struct error *err);
    enum status (*set_setting)(void *session, struct slice name, struct slice value, bool local,
                               struct error *err);
    /* The adjacent overloads of a name that no built-in function has. The hook may be NULL. */
    size_t (*find_functions)(void *session, const char *name, const struct function **first);
    /* For regclass and its kin; `type` is an `enum type_id`. Safe from any thread; may be NULL. */
    enum status (*find_object)(void *session, int type, struct slice name, int64_t *oid,
                               struct error *err);
    void (*name_object)(void *session, int type, int64_t oid, struct buffer *out);
    /* Whether the role may read the table with this id. Safe from any thread; may be NULL. */
    bool (*may_read)(void *session, uint32_t table);
};

struct sql_context {
    const struct time_zone *time_zone; /* NULL is UTC. Threads share it. */
    int64_t transaction_time;          /* On clock_wall(). */
    int64_t statement_time;
    const struct cancel *cancel;
    const struct session_hooks *hooks;
    void *session;
};
