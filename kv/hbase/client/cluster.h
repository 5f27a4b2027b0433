/* The inside of a client: where the master and the regions are. Safe from any thread. */
#pragma once

#include "kv/hbase/client/wire/call.h"

#define HBASE_META_TABLE "hbase:meta"

/* A region and its server. Immutable, and counted. */
struct hbase_place {
    atomic_uint references;
    struct slice table;
    struct hbase_region region;
    struct slice info; /* Its RegionInfo message. */
    struct hbase_peer *peer;
    bool is_meta;
};

struct hbase_client {
    struct arena arena;
    struct hbase_location location;
    struct hbase_peers peers;
    struct hbase_traffic traffic;
    atomic_size_t registry; /* The number of the peer to ask where hbase:meta and the master are. */
    _Atomic(struct hbase_peer *) master;
    pthread_mutex_t places_lock;
    struct buffer places; /* Pointers, by table and start. None overlap. */
};

/* Each asks any server that answers. */
MUST_USE enum status hbase_cluster_find_meta(const struct hbase_caller *caller,
                                             struct hbase_peer **peer, struct error *err);
MUST_USE enum status hbase_cluster_find_master(const struct hbase_caller *caller,
                                               struct hbase_peer **peer, struct error *err);

/* A point in a table: at a row, or just before one, where before no row is the table's end. */
struct hbase_spot {
    struct slice table;
    struct slice row;
    bool before;
};

/* Finds the region of a spot, waiting for it if it has no server. The caller releases it. */
MUST_USE enum status hbase_place_find(const struct hbase_caller *caller, struct hbase_spot spot,
                                      struct hbase_place **place, struct error *err);
bool hbase_place_holds(const struct hbase_place *place, struct hbase_spot spot);
struct hbase_place *hbase_place_retain(struct hbase_place *place);
/* NULL is allowed. */
void hbase_place_release(struct hbase_place *place);
/* Takes the place out of the cache, unless it has been replaced. */
void hbase_place_evict(struct hbase_client *client, const struct hbase_place *place);

/* The cache itself. */
MUST_USE struct hbase_place *hbase_places_get(struct hbase_client *client, struct hbase_spot spot);
/* Copies `model`, and drops the places that it overlaps. The caller releases `*place`. */
MUST_USE enum status hbase_places_put(struct hbase_client *client, const struct hbase_place *model,
                                      struct hbase_place **place, struct error *err);
void hbase_places_free(struct hbase_client *client);

/* hbase:meta names the tables of the default namespace without it. */
struct slice hbase_table_canonical(struct slice table);
MUST_USE enum status hbase_check_row(struct slice table, struct slice row, struct error *err);
