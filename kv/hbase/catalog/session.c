/* Sessions, their transactions and their views. Only changes to the catalog are ever undone. */
#include <stdlib.h>

#include "base/hash.h"
#include "kv/hbase/catalog/spaces.h"
#include "kv/hbase/catalog/turn.h"

enum status hbase_session_open(struct store *handle, const struct cancel *cancel,
                               struct store_session **opened, struct error *err)
{
    struct hbase_store *store = hbase_store_of(handle);
    struct hbase_session *session;
    TRY_ALLOC(session = malloc(sizeof *session + sizeof *session->ledger), err);
    *session = (struct hbase_session){.backend = &hbase_backend,
                                      .store = store,
                                      .cancel = cancel,
                                      .edition = hbase_catalog_hold(store->catalog),
                                      .ledger = (struct ledger *)(session + 1)};
    *session->ledger = hbase_catalog_ledger(store->catalog, cancel);
    lock_owner_init(&session->locks, &store->locks, cancel);
    *opened = (struct store_session *)session;
    return STATUS_OK;
}

void hbase_session_close(struct store_session *handle)
{
    struct hbase_session *session = hbase_session_of(handle);
    hbase_rollback(handle);
    if (session->writes != NULL)
        hbase_writes_free(session);
    lock_owner_free(&session->locks);
    ledger_free(session->ledger);
    hbase_edition_unref(session->edition);
    if (session->spare_view != NULL)
        hbase_edition_unref(session->spare_view->edition);
    free(session->spare_view);
    free(session);
}

void hbase_set_lock_timeout(struct store_session *session, int64_t micros)
{
    hbase_session_of(session)->locks.timeout = micros;
}

static void use_newest(struct hbase_session *session)
{
    hbase_edition_unref(session->edition);
    session->edition = hbase_catalog_hold(session->store->catalog);
}

static enum status follow_catalog(struct hbase_session *session, struct error *err)
{
    if (session->chooses_edition || session->editing)
        return STATUS_OK;
    if (!hbase_catalog_is_fresh(session->store->catalog))
        TRY(hbase_catalog_refresh(session->store->catalog, session->ledger, err));
    use_newest(session);
    return STATUS_OK;
}

/* ---- Transactions ---- */

void hbase_begin(struct store_session *handle, enum store_isolation isolation)
{
    struct hbase_session *session = hbase_session_of(handle);
    (void)isolation; /* Without `transactions`, the caller asks for no snapshot. */
    session->unexplained_refusals = 0;
    if (!session->chooses_edition)
        use_newest(session);
}

void hbase_rollback(struct store_session *handle)
{
    struct hbase_session *session = hbase_session_of(handle);
    if (session->writes != NULL)
        hbase_writes_forget(session);
    if (session->editing)
        hbase_edition_assign(&session->edition, session->change->base);
    session->editing = false;
    hbase_turn_end(session);
    lock_release_to(&session->locks, 0);
}

static enum status commit(struct hbase_session *session, struct error *err)
{
    if (session->writes != NULL)
        TRY(hbase_writes_settle(session, err));
    if (!session->editing || session->edition == session->change->base)
        return STATUS_OK;
    TRY(cancel_check(session->cancel, err));
    TRY(hbase_date_new_spaces(session, err));
    struct hbase_edition *base = hbase_edition_ref(session->change->base);
    enum status status = hbase_turn_commit(session, err);
    if (status != STATUS_OK)
        hbase_edition_assign(&session->edition, base);
    hbase_edition_unref(base);
    session->editing = false;
    return status;
}

enum status hbase_commit(struct store_session *session, bool durable, struct error *err)
{
    (void)durable; /* HBase logs every write before it answers. */
    enum status status = commit(hbase_session_of(session), err);
    hbase_rollback(session);
    return status;
}

/* Nothing that was sent can be undone, so a savepoint marks only the locks. */
uint64_t hbase_savepoint(struct store_session *session)
{
    return hbase_session_of(session)->locks.count;
}

void hbase_rollback_to(struct store_session *handle, uint64_t savepoint)
{
    struct hbase_session *session = hbase_session_of(handle);
    if (session->change == NULL)
        lock_release_to(&session->locks, savepoint);
}

enum status hbase_lock_object(struct store_session *handle, uint64_t object,
                              enum store_lock_mode mode, struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    bool exclusive = mode == STORE_LOCK_EXCLUSIVE;
    TRY(exclusive ? hbase_turn_take(session, err)
                  : hbase_turn_await_object(session, (uint32_t)object, err));
    TRY(lock_acquire(&session->locks, hash_integer(object), exclusive, NULL, err));
    return follow_catalog(session, err);
}

/* ---- Views ---- */

enum status hbase_view_open(struct store_session *handle, struct store_view **opened,
                            struct error *err)
{
    struct hbase_session *session = hbase_session_of(handle);
    if (session->writes != NULL)
        TRY(hbase_writes_settle(session, err));
    TRY(follow_catalog(session, err));
    struct hbase_view *view = session->spare_view;
    if (view == NULL) {
        TRY_ALLOC(view = malloc(sizeof *view), err);
        *view = (struct hbase_view){&hbase_backend, session->store, session, session->cancel};
    }
    session->spare_view = NULL;
    hbase_edition_assign(&view->edition, session->edition);
    view->now = clock_wall();
    *opened = (struct store_view *)view;
    return STATUS_OK;
}

enum status hbase_view_open_latest(struct store_session *session, struct store_view **view,
                                   struct error *err)
{
    return hbase_view_open(session, view, err);
}

void hbase_view_close(struct store_view *handle)
{
    struct hbase_view *view = hbase_view_of(handle);
    if (view->session->spare_view == NULL) {
        view->session->spare_view = view;
        return;
    }
    hbase_edition_unref(view->edition);
    free(view);
}

bool hbase_view_is_current(struct store_view *view, uint32_t space)
{
    (void)view;
    (void)space;
    return false;
}

static enum status refresh_for_view(const struct hbase_view *view, struct error *err)
{
    struct ledger ledger = hbase_catalog_ledger(view->store->catalog, view->cancel);
    enum status status = hbase_catalog_refresh(view->store->catalog, &ledger, err);
    ledger_free(&ledger);
    return status;
}

enum status hbase_view_confirm(const struct hbase_view *view, const struct hbase_space *space,
                               struct error *err)
{
    struct hbase_catalog *catalog = view->store->catalog;
    if (UNLIKELY(!hbase_catalog_is_fresh(catalog)))
        TRY(refresh_for_view(view, err));
    if (LIKELY(catalog->newest_number <= view->edition->number))
        return STATUS_OK;
    struct hbase_edition *newest = hbase_catalog_hold(catalog);
    bool exists = hbase_edition_space(newest, space->id) != NULL;
    hbase_edition_unref(newest);
    if (exists)
        return STATUS_OK;
    return error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                     "a table or index was dropped or rewritten while it was being read");
}
