/* A database's row in the cluster's catalog table, and its counters' rows. ledger.c has formats. */
#pragma once

#include "kv/hbase/catalog/edition.h"
#include "kv/hbase/client/batch.h"
#include "kv/sharing.h"

#define LEDGER_NAMESPACE "bennu"
#define LEDGER_TABLE LEDGER_NAMESPACE ":catalog"

/* A space whose HBase table DDL may leave at odds with the catalog, should it stop half way. */
struct loose_end {
    uint32_t space;
    uint32_t object; /* Whose writers must wait; 0 for none. */
    bool modified;   /* The table's descriptor may have changed. */
    struct slice table;
};

typedef LIST(struct loose_end) loose_end_list;

/* What is swapped as one value. All numbers but `next_space` and `holder` are past sequences. */
struct ledger_state {
    uint64_t sequence; /* Rises with each swap, and is about the time in milliseconds. */
    uint64_t birth;
    uint64_t edition;
    uint64_t eviction; /* When a silent process was last struck off. It knows no later epoch. */
    uint64_t holder;   /* A random number of whoever has the turn to change the catalog, or 0. */
    uint32_t next_space;
    loose_end_list loose_ends;
    struct slice stored; /* As it was read; empty if there is no such database. */
};

struct ledger_member {
    uint64_t process;
    int64_t seen_at; /* On the server's clock, in milliseconds. */
};

/* One thread's way to the rows. What a read gives lies in `arena`, until the next read. */
struct ledger {
    struct hbase_caller caller;
    const char *database;
    uint64_t process;
    struct hbase_batch *batch;
    struct arena arena;
    struct ledger_state state;
    LIST(struct ledger_member) members;
    LIST(struct hbase_cell) changes; /* For the next swap. */
};

void ledger_free(struct ledger *ledger);
/* Makes the catalog table, unless it exists. */
MUST_USE enum status ledger_create_table(struct ledger *ledger, struct error *err);

/* Reads the state, and of the members all or only this process. */
MUST_USE enum status ledger_read(struct ledger *ledger, bool all_members, struct error *err);
/* Also reads the edition, which shares what it can with `earlier`. That may be NULL. */
MUST_USE enum status ledger_read_edition(struct ledger *ledger, const struct hbase_edition *earlier,
                                         struct hbase_edition **edition, struct error *err);

/* The sequence that the next swap will give the state. */
uint64_t ledger_advance(struct ledger *ledger);
/* These add to the next swap. The editions outlive it. */
MUST_USE enum status ledger_add_difference(struct ledger *ledger, const struct hbase_edition *from,
                                           const struct hbase_edition *to, struct error *err);
MUST_USE enum status ledger_add_eviction(struct ledger *ledger, struct ledger_member member,
                                         struct error *err);
/*
 * Writes `state` as the caller has changed it, unless it has changed since the read. Without
 * `*swapped` it may still have been written, if a reply was lost.
 */
MUST_USE enum status ledger_swap(struct ledger *ledger, bool *swapped, struct error *err);

/* Enters this process as a member, renews it, or strikes it off. */
MUST_USE enum status ledger_set_member(struct ledger *ledger, bool present, struct error *err);

MUST_USE enum status ledger_read_counter(struct ledger *ledger, uint32_t id,
                                         struct store_counter *counter, struct error *err);
MUST_USE enum status ledger_swap_counter(struct ledger *ledger, uint32_t id,
                                         const struct store_counter *old,
                                         const struct store_counter *next, bool *swapped,
                                         struct error *err);
/* Deletes all of the database's rows. */
MUST_USE enum status ledger_erase(struct ledger *ledger, struct error *err);
