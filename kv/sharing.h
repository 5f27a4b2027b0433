/*
 * What a store that many processes share offers in place of the root space.
 *
 * The caller's records and the store's spaces form immutable, numbered *editions*. A process may
 * use one for a short lease before it asks for a newer. A transaction that takes any object's lock
 * exclusively first gets the turn to change them, which one session in the cluster has at a time.
 * Its commit is atomic, and returns once every process's lease on the old edition has run out.
 */
#pragma once

#include "kv/store.h"

struct foreign_table;
struct store_edition;

/* A NULL `record` is one that was deleted. */
typedef enum status store_record_visitor(void *context, uint32_t id, const struct slice *record,
                                         struct error *err);

#define STORE_COUNTER_SIZE 32

/* A record that changes by itself, outside any transaction. Zeroed, it is one that is absent. */
struct store_counter {
    char bytes[STORE_COUNTER_SIZE];
    size_t size;
};

struct store_sharing {
    int64_t lease; /* In microseconds. */

    /* Gives the newest edition's number. It asks the cluster only if the lease has run out. */
    enum status (*poll)(struct store_session *session, uint64_t *number, struct error *err);
    struct store_edition *(*hold_newest)(struct store *store, uint64_t *number);
    void (*release)(struct store_edition *edition);
    /* Visits the records in which `to` differs from `from`, which may be NULL, by ascending id. */
    enum status (*compare)(const struct store_edition *from, const struct store_edition *to,
                           store_record_visitor *visit, void *context, struct error *err);
    /*
     * Has the session read and write by this edition until the next call, so that its spaces agree
     * with the records that it planned by. One that never calls this follows the newest.
     */
    void (*use)(struct store_session *session, struct store_edition *edition);

    /* In the session's transaction. A NULL `record` deletes. */
    enum status (*write_record)(struct store_session *session, uint32_t id,
                                const struct slice *record, struct error *err);
    /*
     * Keeps all other processes from writing to the space until the transaction ends, and after a
     * commit those that still go by an older edition, however long they have been paused.
     * store_alter_space() does so too. Its writers must lock `object`.
     */
    enum status (*fence)(struct store_session *session, uint32_t space, uint32_t object,
                         struct error *err);
    /* After DDL has failed: replaces `err` if the loss of the turn is what caused that. */
    void (*explain_failure)(struct store_session *session, struct error *err);

    enum status (*read_counter)(struct store_session *session, uint32_t id,
                                struct store_counter *counter, struct error *err);
    /* Replaces `old`; an empty `next` deletes. Without `*swapped` it may still have done so. */
    enum status (*swap_counter)(struct store_session *session, uint32_t id,
                                const struct store_counter *old, const struct store_counter *next,
                                bool *swapped, struct error *err);
    /* Waits for a lease, unless no other process has the database open. */
    enum status (*outwait_others)(struct store_session *session, struct error *err);

    /* A random number that stands for this process. */
    uint64_t (*process)(struct store *store);
    /* The others that have the database open, or died less than a minute ago. */
    enum status (*list_others)(struct store_session *session, struct arena *arena,
                               uint64_t **processes, size_t *count, struct error *err);
    /* Of a table that others keep (kv/foreign.h), in `arena`; 42P01 if there is none. */
    enum status (*describe_foreign)(struct store_session *session, const char *name,
                                    struct arena *arena, struct foreign_table *table,
                                    struct error *err);
    /* Has such a table name our coprocessor, at once and for good. */
    enum status (*observe_foreign)(struct store_session *session, const char *name,
                                   struct arena *arena, struct error *err);
    /* Removes the database and its tables from the cluster. Then only close the store. */
    enum status (*destroy)(struct store_session *session, struct error *err);
};

/* NULL unless the store is `remote`. */
const struct store_sharing *store_sharing(const struct store *store);
