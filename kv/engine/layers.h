/* What scans and loads need from the engine: the layers that a view reads, and a way to add runs.
 */
#pragma once

#include "kv/engine/memtable.h"
#include "kv/store.h"

struct run;
struct run_set;
struct run_files;

/* The keys of `memtable` within `bounds`, which lie within those of the region. */
struct memtable_layer {
    struct memtable *memtable;
    struct key_range bounds;
};

/* Layers rank newest first, and every memtable ranks above every run. */
struct layers {
    const struct memtable_layer *memtables;
    uint32_t memtable_count;
    uint64_t snapshot;    /* For the memtables. All that the runs hold is visible. */
    struct run_set *runs; /* NULL when there is none. */
};

/* A space as a view sees it. All that it leads to is valid until the view closes. */
struct view_space {
    const struct space_schema *schema;
    uint64_t expired; /* A row whose newest stamp is at most this has expired; 0 for none. */
    /* The transaction's own writes, over the whole space. They rank above every region. */
    struct layers own;
    size_t region_count;
    const struct space *space;
};

struct view_region {
    struct key_range range; /* Unbounded in a local space, whose regions' keys interleave. */
    struct layers layers;
    struct region_activity *activity;
};

/* Fails with 42P01 if the view has no such space. */
MUST_USE enum status view_find_space(struct store_view *view, uint32_t id, struct view_space *space,
                                     struct error *err);
/* The positions, from `*first` on and before `*end`, of the regions that may hold keys of `range`.
 */
void view_find_regions(const struct view_space *space, struct key_range range, size_t *first,
                       size_t *end);
struct view_region view_region(const struct store_view *view, const struct view_space *space,
                               size_t position);
/* Feeds system.regions, and makes a region that is being read flush and compact sooner. */
void region_count_reads(struct region_activity *activity, uint64_t rows);

/* What the whole store shares. */
struct store_services {
    struct fs *fs;
    struct budget *budget;
    struct pool *pool;
    struct run_files *files;
    const struct cancel *cancel;
    uint32_t page_rows; /* 0 for the default. */
};

struct store_services view_services(const struct store_view *view);
struct store_services session_services(const struct store_session *session);

/*
 * Waits for the space's other writers, shuts them out until the transaction ends, and gives the
 * schema that the transaction sees, which lasts until the transaction ends or alters it.
 */
MUST_USE enum status transaction_claim_space(struct store_session *session, uint32_t space,
                                             const struct space_schema **schema, struct error *err);
/*
 * Puts a finished, synced run above the transaction's earlier writes to a claimed space, and takes
 * a reference of its own. The run may span regions. Its entries get the commit's stamp.
 */
MUST_USE enum status transaction_add_run(struct store_session *session, uint32_t space,
                                         struct run *run, struct error *err);
