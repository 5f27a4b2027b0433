#include "kv/read/view.h"

#include <stdlib.h>

#include "kv/upkeep/upkeep.h"

static struct view_own *own_spaces(const struct store_view *view)
{
    return (struct view_own *)(void *)view->own.data;
}

static size_t own_count(const struct store_view *view)
{
    return view->own.size / sizeof(struct view_own);
}

static NO_INLINE enum status capture_own_spaces(struct store_view *view, struct error *err)
{
    struct store_session *session = view->session;
    TRY(session_check(session, err));
    for (size_t i = 0; i < session_space_count(session); i++) {
        struct own_space *own = &session_spaces(session)[i];
        TRY(session_index_writes(session, own, err));
        bool defined = own->altered != NULL || own->created != NULL;
        struct space *regions = own_space_regions(own);
        if (!defined && regions == NULL && own->layers == NULL && own->dropped == 0)
            continue;
        TRY_ALLOC(buffer_reserve(&view->own, sizeof(struct view_own)), err);
        own_spaces(view)[own_count(view)] = (struct view_own){
            .id = own->id,
            .dropped = own->dropped != 0,
            .definition = defined ? definition_ref(own_space_definition(own)) : NULL,
            .regions = regions != NULL ? space_ref(regions) : NULL,
            .layers = own->layers != NULL ? region_ref(own->layers) : NULL,
        };
        view->own.size += sizeof(struct view_own);
        if (defined)
            view->now = snapshot_now(view->snapshot);
    }
    view->own_snapshot = STAMP_PENDING + session_position(session);
    return STATUS_OK;
}

static NO_INLINE enum status add_spare(struct store_session *session, struct error *err)
{
    struct store_view *view;
    TRY_ALLOC(view = calloc(1, sizeof *view), err);
    view->backend = &embedded_backend;
    view->session = session;
    view->shard = session->shard;
    pin_register(session->store, &view->pin);
    session->spare_views = view;
    return STATUS_OK;
}

static NO_INLINE void take_transaction_snapshot(struct store_view *view)
{
    view->newest = edition_ref(view->snapshot.edition);
    pin_clear(&view->pin);
    view->snapshot = session_snapshot(view->session);
    edition_ref(view->snapshot.edition);
}

ALWAYS_INLINE enum status open_view(struct store_session *session, bool isolated,
                                    struct store_view **opened, struct error *err)
{
    if (UNLIKELY(session->spare_views == NULL))
        TRY(add_spare(session, err));
    struct store_view *view = session->spare_views;
    session->spare_views = view->next_spare;
    view->snapshot = pin_newest(session->store, &view->pin);
    if (UNLIKELY(view->snapshot.edition->has_ttl))
        view->now = snapshot_now(view->snapshot);
    if (UNLIKELY(isolated))
        take_transaction_snapshot(view);
    if (session->spaces.size > 0 && capture_own_spaces(view, err) != STATUS_OK) {
        embedded_view_close(view);
        return STATUS_ERROR;
    }
    *opened = view;
    return STATUS_OK;
}

enum status embedded_view_open(struct store_session *session, struct store_view **view,
                               struct error *err)
{
    return open_view(session, session->isolation == STORE_SNAPSHOT, view, err);
}

enum status embedded_view_open_latest(struct store_session *session, struct store_view **view,
                                      struct error *err)
{
    return open_view(session, false, view, err);
}

void embedded_view_close(struct store_view *view)
{
    if (view == NULL)
        return;
    for (size_t i = 0; i < own_count(view); i++) {
        definition_unref(own_spaces(view)[i].definition);
        space_unref(own_spaces(view)[i].regions);
        region_unref(own_spaces(view)[i].layers);
    }
    buffer_clear(&view->own);
    if (UNLIKELY(view->newest != NULL)) {
        edition_unref(view->snapshot.edition);
        edition_unref(view->newest);
    }
    struct store *store = view->session->store;
    bool outdated =
        view->snapshot.edition != atomic_load_explicit(&store->edition, memory_order_relaxed);
    pin_clear(&view->pin);
    /* It may have been the last to hold some memtables and files. */
    if (UNLIKELY(outdated) && view->newest == NULL)
        upkeep_wake(&store->flusher);
    view->newest = NULL;
    view->next_spare = view->session->spare_views;
    view->session->spare_views = view;
}

void view_free_spares(struct store_session *session)
{
    while (session->spare_views != NULL) {
        struct store_view *view = session->spare_views;
        session->spare_views = view->next_spare;
        pin_unregister(session->store, &view->pin);
        buffer_free(&view->own);
        free(view);
    }
}

static enum status report_unseen_space(const struct store_view *view, uint32_t id,
                                       struct error *err)
{
    if (view->newest == NULL || edition_find(view->newest, id) == NULL)
        return report_missing_space(id, err);
    error_format(err, 0, SQLSTATE_SERIALIZATION_FAILURE,
                 "could not serialize access to a table or index that was created or rewritten "
                 "after the transaction's snapshot");
    return error_hint(err, "Retry the transaction.");
}

enum status view_find_unusual(const struct store_view *view, uint32_t id, struct space_view *found,
                              struct error *err)
{
    struct view_own own = {0};
    for (size_t i = 0; i < own_count(view); i++) {
        if (own_spaces(view)[i].id == id)
            own = own_spaces(view)[i];
    }
    if (own.dropped)
        return report_missing_space(id, err);
    const struct space *space =
        own.regions ? own.regions : edition_find(view->snapshot.edition, id);
    if (space == NULL)
        return report_unseen_space(view, id, err);
    const struct space *newest = view->newest != NULL ? edition_find(view->newest, id) : NULL;
    const struct definition *definition = own.definition != NULL ? own.definition
                                          : newest != NULL       ? newest->definition
                                                                 : space->definition;
    *found = (struct space_view){
        .definition = definition,
        .space = space,
        .own = own.layers,
        .snapshot = view->snapshot.stamp,
        .own_snapshot = view->own_snapshot,
        .expired_until = definition_expired_until(definition, view->now),
        .shard = view->shard,
    };
    return STATUS_OK;
}

bool embedded_view_is_current(struct store_view *view, uint32_t space)
{
    const struct space *found = edition_find(view->snapshot.edition, space);
    if (found != NULL)
        return found->definition->activity->last_commit <= view->snapshot.stamp;
    for (size_t i = 0; i < own_count(view); i++) {
        if (own_spaces(view)[i].id == space)
            return own_spaces(view)[i].regions != NULL && view->session->in_transaction;
    }
    return false;
}
