/* Views, and what one shows of a space. */
#pragma once

#include "kv/transaction/session.h"

/* What the transaction had done to a space when the view opened. It holds references. */
struct view_own {
    uint32_t id;
    bool dropped;
    struct definition *definition; /* Any of these three may be NULL. */
    struct space *regions;
    struct region *layers;
};

struct store_view {
    const struct backend *backend;
    struct snapshot snapshot;
    int64_t now; /* Read only if some space may have a TTL. */
    unsigned shard;
    struct buffer own; /* struct view_own */
    uint64_t own_snapshot;
    /*
     * Only under STORE_SNAPSHOT, where the view holds references instead of a pin: the edition from
     * which it takes definitions, since the caller's idea of a table's columns is the newest.
     */
    struct edition *newest;
    struct pin pin;
    struct store_session *session;
    struct store_view *next_spare;
};

/* Everything that reading one space needs. It holds nothing. */
struct space_view {
    const struct definition *definition;
    const struct space *space;
    const struct region *own; /* Ranks above every region. May be NULL. */
    uint64_t snapshot;
    uint64_t own_snapshot;
    int64_t expired_until;
    unsigned shard;
};

void view_free_spares(struct store_session *session);

MUST_USE enum status view_find_unusual(const struct store_view *view, uint32_t id,
                                       struct space_view *found, struct error *err);

MUST_USE static inline enum status view_find(const struct store_view *view, uint32_t id,
                                             struct space_view *found, struct error *err)
{
    const struct space *space = edition_find(view->snapshot.edition, id);
    if (UNLIKELY(space == NULL || view->own.size > 0 || view->newest != NULL))
        return view_find_unusual(view, id, found, err);
    *found = (struct space_view){
        .definition = space->definition,
        .space = space,
        .snapshot = view->snapshot.stamp,
        .expired_until = definition_expired_until(space->definition, view->now),
        .shard = view->shard,
    };
    return STATUS_OK;
}

/* The time by which a snapshot's rows expire. It never runs back behind a commit. */
static inline int64_t snapshot_now(struct snapshot snapshot)
{
    int64_t now = clock_wall();
    return MAX(now, (int64_t)snapshot.stamp);
}
