/*
 * A process's copy of a database's catalog, and its membership of that database.
 *
 * A process is a member from before it reads the catalog. So DDL that has noted its loose ends and
 * then finds no other member knows that whoever comes later will see them, and wait. It then needs
 * neither a fence on the servers nor to outwait a lease. A member that falls silent is struck off,
 * after which every table that it may know is fenced for real once.
 */
#pragma once

#include "kv/hbase/catalog/ledger.h"
#include "kv/hbase/hbase.h"

#define CATALOG_LEASE (250 * MICROS_PER_MILLI)
/* How often whoever has the turn shows that it lives. */
#define CATALOG_BEAT MICROS_PER_SECOND

struct hbase_catalog {
    struct hbase_store *store;
    const char *database;
    uint64_t process;
    uint64_t birth;

    pthread_mutex_t mutex; /* Never held over a call to the cluster. */
    struct hbase_edition *newest;
    uint64_t sequence; /* Of the newest state that was seen. */
    _Atomic uint64_t newest_number;
    _Atomic int64_t lease_end;       /* On clock_monotonic(). */
    _Atomic uint64_t closed_objects; /* The object_bit() of each whose writers must wait. */
    _Atomic uint64_t holder;         /* This process's number for the turn while it has it, or 0. */

    /* The thread that renews the membership and the turn. */
    pthread_t keeper;
    bool has_keeper;
    pthread_cond_t wake;
    struct cancel stop;
};

static inline uint64_t object_bit(uint32_t object)
{
    return object != 0 ? UINT64_C(1) << object % 64 : 0;
}

/* Makes the database if it is missing and `may_create`. Closing frees what a failure leaves. */
MUST_USE enum status hbase_catalog_open(struct hbase_store *store, bool may_create,
                                        struct error *err);
void hbase_catalog_close(struct hbase_catalog *catalog);

/* The caller frees it. */
struct ledger hbase_catalog_ledger(const struct hbase_catalog *catalog,
                                   const struct cancel *cancel);

struct hbase_edition *hbase_catalog_hold(struct hbase_catalog *catalog);
/* Makes an edition that this process has committed the newest. */
void hbase_catalog_publish(struct hbase_catalog *catalog, struct hbase_edition *edition);
/* Brings the newest edition up to the state, which it leaves in `ledger`. */
MUST_USE enum status hbase_catalog_refresh(struct hbase_catalog *catalog, struct ledger *ledger,
                                           struct error *err);

static inline bool hbase_catalog_is_fresh(const struct hbase_catalog *catalog)
{
    return clock_monotonic() < catalog->lease_end;
}

/* Strikes off silent members, and leaves the state and the other members in `ledger`. */
MUST_USE enum status hbase_catalog_find_others(struct hbase_catalog *catalog, struct ledger *ledger,
                                               struct error *err);
/* Sets `holder`, and has the keeper follow it. */
void hbase_catalog_keep_turn(struct hbase_catalog *catalog, uint64_t holder);
/* Never 0. */
MUST_USE enum status hbase_catalog_draw(uint64_t *number, struct error *err);
