#include "exec/session/transaction.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "exec/catalog/image.h"
#include "exec/catalog/records.h"
#include "exec/commands/named.h"
#include "exec/coprocessor/delivery.h"
#include "exec/ddl/drop.h"
#include "exec/session/background.h"
#include "exec/session/cluster.h"

/* ---- The catalog ---- */

/* Works out `session->catalog`. Unless the transaction is pinned, the caller holds the mutex. */
static enum status catch_up(struct session *session, struct error *err)
{
    struct database *database = session->database;
    const struct transaction *transaction = &session->transaction;
    uint64_t version = atomic_load(&database->catalog_version);
    if (session->catalog_version == version)
        return STATUS_OK;
    const struct catalog *committed = transaction->pinned ? session->committed : database->catalog;
    const struct catalog *catalog = committed;
    if (transaction->changes.count > 0)
        TRY(catalog_derive(committed, transaction->changes.items, transaction->changes.count,
                           &catalog, err));
    else
        catalog_retain(catalog);
    catalog_retain(committed);
    catalog_release(session->committed);
    catalog_release(session->catalog);
    session->committed = committed;
    session->catalog = catalog;
    session->catalog_version = version;
    if (database->sharing != NULL)
        database->sharing->use(session->store, database->edition);
    return STATUS_OK;
}

static bool catalog_is_current(const struct session *session)
{
    return session->catalog_version == atomic_load(&session->database->catalog_version);
}

enum status transaction_refresh_catalog(struct session *session, struct error *err)
{
    if (session->database->sharing != NULL)
        TRY(cluster_follow_catalog(session, err));
    if (LIKELY(catalog_is_current(session)))
        return STATUS_OK;
    if (session->transaction.pinned)
        return session->catalog_version == 0 ? catch_up(session, err) : STATUS_OK;
    pthread_mutex_lock(&session->database->mutex);
    enum status status = catch_up(session, err);
    pthread_mutex_unlock(&session->database->mutex);
    return status;
}

static bool is_repeatable(const struct session *session)
{
    return session->settings.numbers[SETTING_ISOLATION] == ISOLATION_REPEATABLE_READ;
}

bool transaction_awaits_snapshot(const struct session *session)
{
    return session->transaction.begun && !session->transaction.pinned && is_repeatable(session);
}

enum status transaction_open_view(struct session *session, struct store_view **view,
                                  struct error *err)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->state == TRANSACTION_BLOCK || session->batching)
        transaction_begin_store(session);
    if (transaction->pinned)
        return store_view_open(session->store, view, err);
    bool pins = transaction_awaits_snapshot(session);
    if (LIKELY(!pins)) {
        TRY(store_view_open(session->store, view, err));
        if (LIKELY(catalog_is_current(session)))
            return STATUS_OK;
        store_view_close(*view);
        *view = NULL;
    }
    pthread_mutex_lock(&session->database->mutex);
    enum status status = catch_up(session, err);
    if (status == STATUS_OK)
        status = store_view_open(session->store, view, err);
    pthread_mutex_unlock(&session->database->mutex);
    transaction->pinned = pins && status == STATUS_OK;
    return status;
}

static bool references_differ(const struct catalog *a, const struct catalog *b, uint32_t id)
{
    size_t a_count, b_count;
    const struct reference *a_references = catalog_references(a, id, &a_count);
    const struct reference *b_references = catalog_references(b, id, &b_count);
    return a_count != b_count ||
           memcmp(a_references, b_references, a_count * sizeof *a_references) != 0;
}

/* A writer minds only changes to its table and to those that refer to it; DDL minds any. */
static enum status check_pinned_catalog(struct session *session, uint32_t id,
                                        enum store_lock_mode mode, struct error *err)
{
    struct database *database = session->database;
    pthread_mutex_lock(&database->mutex);
    const struct catalog *latest = database->catalog;
    bool changed = latest != session->committed &&
                   (mode == STORE_LOCK_EXCLUSIVE ||
                    catalog_object(latest, id) != catalog_object(session->committed, id) ||
                    references_differ(latest, session->committed, id));
    pthread_mutex_unlock(&database->mutex);
    return changed ? error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                               "could not serialize access due to a concurrent schema change")
                   : STATUS_OK;
}

static enum status refuse_block(struct error *err)
{
    (void)!cluster_refuse("writing or locking in a transaction block",
                          "HBase makes only one row atomic, so it could neither hide the block's "
                          "changes until COMMIT nor undo them at ROLLBACK.",
                          err);
    return error_hint(err, "Run the statement outside BEGIN, or turn your driver's autocommit on.");
}

enum status transaction_lock(struct session *session, uint64_t id, enum store_lock_mode mode,
                             struct error *err)
{
    if (session->database->sharing != NULL && session->transaction.state == TRANSACTION_BLOCK)
        return refuse_block(err);
    session->transaction.writes = true;
    transaction_begin_store(session);
    TRY(store_lock_object(session->store, id, mode, err));
    if (session->transaction.pinned)
        return check_pinned_catalog(session, (uint32_t)id, mode, err);
    return transaction_refresh_catalog(session, err);
}

enum status transaction_lock_catalog(struct session *session, struct error *err)
{
    /* No object has the id 0, and any exclusive lock comes with the cluster's turn. */
    return session->database->sharing != NULL
               ? transaction_lock(session, 0, STORE_LOCK_EXCLUSIVE, err)
               : STATUS_OK;
}

static enum status add_change(struct session *session, struct catalog_change change,
                              const struct slice *image, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    const struct store_sharing *sharing = session->database->sharing;
    const struct catalog *catalog;
    transaction_begin_store(session);
    TRY(sharing != NULL ? sharing->write_record(session->store, change.id, image, err)
                        : record_write(session->store, RECORD_OBJECT, change.id, image, err));
    TRY_PUSH(&transaction->arena, &transaction->changes, err, change);
    if (change.object != NULL)
        object_retain(change.object);
    TRY(catalog_derive(session->catalog, &change, 1, &catalog, err));
    catalog_release(session->catalog);
    session->catalog = catalog;
    return STATUS_OK;
}

enum status transaction_change_catalog(struct session *session, uint32_t id,
                                       const struct object *draft, struct error *err)
{
    struct catalog_change change = {id};
    if (draft == NULL)
        return add_change(session, change, NULL, err);
    struct buffer encoded = {0};
    image_encode(&encoded, draft);
    struct slice image = buffer_slice(&encoded);
    enum status status = buffer_check(&encoded, err);
    if (status == STATUS_OK)
        status = image_load(image, &change.object, err);
    if (status == STATUS_OK)
        status = add_change(session, change, &image, err);
    object_release(change.object);
    buffer_free(&encoded);
    return status;
}

static void undo_changes(struct session *session, size_t kept)
{
    struct transaction *transaction = &session->transaction;
    while (transaction->changes.count > kept) {
        object_release(transaction->changes.items[--transaction->changes.count].object);
        session->catalog_version = 0;
    }
}

/* The process learns of its own changes as it does of any other's: at the next statement. */
static enum status commit_to_cluster(struct session *session, struct error *err)
{
    const struct transaction *transaction = &session->transaction;
    TRY(store_commit(session->store, true, err));
    for (size_t i = 0; i < transaction->changes.count; i++) {
        struct catalog_change change = transaction->changes.items[i];
        const struct object *dropped = catalog_object(session->committed, change.id);
        if (change.object == NULL && dropped != NULL)
            counters_drop(session->database->counters, dropped);
    }
    return STATUS_OK;
}

static enum status commit_with_catalog(struct session *session, bool durable, struct error *err)
{
    struct database *database = session->database;
    const struct transaction *transaction = &session->transaction;
    const struct catalog *spare = NULL;
    if (database->sharing != NULL)
        return commit_to_cluster(session, err);
    pthread_mutex_lock(&database->mutex);
    enum status status = catalog_derive(database->catalog, transaction->changes.items,
                                        transaction->changes.count, &spare, err);
    if (status == STATUS_OK) {
        atomic_fetch_add(&database->catalog_version, 1);
        status = store_commit(session->store, durable, err);
    } else {
        store_rollback(session->store);
    }
    if (status == STATUS_OK) {
        const struct catalog *replaced = database->catalog;
        database->catalog = spare;
        spare = replaced;
    }
    pthread_mutex_unlock(&database->mutex);
    catalog_release(spare);
    for (size_t i = 0; status == STATUS_OK && i < transaction->changes.count; i++)
        background_notice(database->background, transaction->changes.items[i].object);
    return status;
}

/* ---- Settings ---- */

static void use_settings(struct session *session, const struct settings *settings)
{
    const struct settings *old = &session->settings;
    if (strcmp(old->texts[SETTING_SEARCH_PATH], settings->texts[SETTING_SEARCH_PATH]) != 0 ||
        old->time_zone != settings->time_zone ||
        old->numbers[SETTING_PLAIN_PLANS] != settings->numbers[SETTING_PLAIN_PLANS] ||
        old->numbers[SETTING_PUSHDOWN] != settings->numbers[SETTING_PUSHDOWN] ||
        old->numbers[SETTING_PAGED_SCANS] != settings->numbers[SETTING_PAGED_SCANS])
        session->settings_epoch++;
    session->settings = *settings;
    session->settings_version++;
    store_set_lock_timeout(session->store,
                           settings->numbers[SETTING_LOCK_TIMEOUT] * MICROS_PER_MILLI);
}

static void keep_settings(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    if (!transaction->settings_changed)
        transaction->settings_before = transaction->settings_lasting = session->settings;
    transaction->settings_changed = true;
}

void transaction_set(struct session *session, const struct setting *setting,
                     const struct settings *from, bool local)
{
    keep_settings(session);
    if (!local)
        settings_copy(&session->transaction.settings_lasting, from, setting);
    struct settings changed = session->settings;
    settings_copy(&changed, from, setting);
    use_settings(session, &changed);
}

enum status transaction_check_writable(const struct session *session, const char *action,
                                       struct error *err)
{
    bool whole_database = session->database->options.read_only;
    if (LIKELY(!whole_database && session->settings.numbers[SETTING_READ_ONLY] == 0))
        return STATUS_OK;
    return error_set(err, SQLSTATE_READ_ONLY_TRANSACTION, "cannot execute %s in a read-only %s",
                     action, whole_database ? "database" : "transaction");
}

/* ---- Beginning and ending ---- */

void transaction_start(struct session *session, int64_t now)
{
    struct transaction *transaction = &session->transaction;
    if (transaction->state != TRANSACTION_IDLE)
        return;
    int64_t *numbers = session->settings.numbers;
    numbers[SETTING_ISOLATION] = numbers[SETTING_DEFAULT_ISOLATION];
    numbers[SETTING_READ_ONLY] = numbers[SETTING_DEFAULT_READ_ONLY];
    transaction->state = TRANSACTION_STATEMENT;
    transaction->time = now;
    transaction->statements = 0;
    transaction->cursor_mark = transaction->cursors_declared;
}

bool transaction_stands_alone(const struct session *session)
{
    return session->transaction.state == TRANSACTION_STATEMENT &&
           session->transaction.statements <= 1;
}

void transaction_begin_store(struct session *session)
{
    if (session->transaction.begun)
        return;
    session->transaction.begun = true;
    store_set_lock_timeout(session->store,
                           session->settings.numbers[SETTING_LOCK_TIMEOUT] * MICROS_PER_MILLI);
    store_begin(session->store, is_repeatable(session) ? STORE_SNAPSHOT : STORE_READ_COMMITTED);
}

/* Forgets the savepoints inside `kept`. */
static void drop_savepoints(struct transaction *transaction, const struct savepoint *kept)
{
    while (transaction->savepoints != kept) {
        struct savepoint *savepoint = transaction->savepoints;
        transaction->savepoints = savepoint->outer;
        free(savepoint);
    }
}

static void finish(struct session *session, bool committed)
{
    struct transaction *transaction = &session->transaction;
    if (session->cursors != NULL)
        cursors_close(session, committed ? UINT64_MAX : transaction->cursor_mark, true);
    if (transaction->settings_changed)
        use_settings(session,
                     committed ? &transaction->settings_lasting : &transaction->settings_before);
    if (transaction->pinned)
        session->catalog_version = 0;
    undo_changes(session, 0);
    change_log_truncate(&transaction->log, NULL);
    drop_savepoints(transaction, NULL);
    transaction->state = TRANSACTION_IDLE;
    transaction->begun = transaction->pinned = transaction->writes = transaction->settings_changed =
        false;
}

enum status transaction_commit(struct session *session, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    enum status status = STATUS_OK;
    if (transaction->begun) {
        bool durable = session->settings.numbers[SETTING_SYNCHRONOUS_COMMIT] != 0;
        /* On a cluster, ON COMMIT is DDL, which what has only read need not and may not do. */
        bool acts =
            session->has_temporaries && (session->database->sharing == NULL || transaction->writes);
        if (acts && drop_at_commit(session, err) != STATUS_OK) {
            transaction_rollback(session);
            return STATUS_ERROR;
        }
        struct parcel *parcel = NULL;
        if (transaction->log != NULL &&
            delivery_reserve(session->database->delivery, &transaction->log, &parcel, err) !=
                STATUS_OK) {
            transaction_rollback(session);
            return STATUS_ERROR;
        }
        status = transaction->changes.count > 0 ? commit_with_catalog(session, durable, err)
                                                : store_commit(session->store, durable, err);
        if (parcel != NULL)
            delivery_settle(session->database->delivery, parcel, status == STATUS_OK);
    }
    finish(session, status == STATUS_OK);
    if (status == STATUS_OK)
        session->batch_writes = 0;
    return status;
}

enum status transaction_commit_if_lone(struct session *session, struct error *err)
{
    if (session->transaction.state != TRANSACTION_STATEMENT || session->depth != 0)
        return STATUS_OK;
    if (!session->batching)
        return transaction_commit(session, err);
    if (session->database->sharing == NULL || !session->transaction.writes)
        return STATUS_OK;
    uint64_t earlier = session->batch_writes;
    TRY(transaction_commit(session, err));
    session->batch_writes = earlier + 1;
    return STATUS_OK;
}

void transaction_rollback(struct session *session)
{
    if (session->batch_writes > 0)
        session_notify(session, SEVERITY_WARNING, SQLSTATE_UNSUPPORTED,
                       "the writes of %" PRIu64 " earlier statement%s in this batch stay: HBase "
                       "cannot roll them back",
                       session->batch_writes, session->batch_writes == 1 ? "" : "s");
    session->batch_writes = 0;
    if (session->transaction.state == TRANSACTION_IDLE)
        return;
    if (session->transaction.begun)
        store_rollback(session->store);
    finish(session, false);
}

static void undo_to(struct session *session, struct savepoint *savepoint)
{
    struct transaction *transaction = &session->transaction;
    drop_savepoints(transaction, savepoint);
    cursors_close(session, savepoint->cursor_mark, false);
    store_rollback_to(session->store, savepoint->mark);
    undo_changes(session, savepoint->change_count);
    change_log_truncate(&transaction->log, savepoint->log);
    transaction->settings_lasting = savepoint->settings_lasting;
    use_settings(session, &savepoint->settings);
}

void transaction_fail(struct session *session)
{
    struct transaction *transaction = &session->transaction;
    bool in_block = transaction->state >= TRANSACTION_BLOCK;
    if (transaction->savepoints != NULL)
        undo_to(session, transaction->savepoints);
    else
        transaction_rollback(session);
    if (in_block)
        transaction->state = TRANSACTION_FAILED;
}

/* ---- Savepoints ---- */

enum status transaction_savepoint(struct session *session, const char *name, struct error *err)
{
    struct transaction *transaction = &session->transaction;
    struct savepoint *savepoint;
    TRY_ALLOC(savepoint = malloc(sizeof *savepoint), err);
    transaction_begin_store(session);
    keep_settings(session);
    *savepoint = (struct savepoint){
        .outer = transaction->savepoints,
        .mark = store_savepoint(session->store),
        .change_count = transaction->changes.count,
        .cursor_mark = transaction->cursors_declared,
        .log = transaction->log,
        .settings = session->settings,
        .settings_lasting = transaction->settings_lasting,
    };
    snprintf(savepoint->name, sizeof savepoint->name, "%s", name);
    transaction->savepoints = savepoint;
    return STATUS_OK;
}

static enum status find_savepoint(const struct transaction *transaction, const char *name,
                                  struct savepoint **savepoint, struct error *err)
{
    for (*savepoint = transaction->savepoints; *savepoint != NULL; *savepoint = (*savepoint)->outer)
        if (strcmp((*savepoint)->name, name) == 0)
            return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_SAVEPOINT, "savepoint \"%s\" does not exist", name);
}

enum status transaction_release(struct session *session, const char *name, struct error *err)
{
    struct savepoint *savepoint;
    TRY(find_savepoint(&session->transaction, name, &savepoint, err));
    drop_savepoints(&session->transaction, savepoint->outer);
    return STATUS_OK;
}

enum status transaction_rollback_to(struct session *session, const char *name, struct error *err)
{
    struct savepoint *savepoint;
    TRY(find_savepoint(&session->transaction, name, &savepoint, err));
    undo_to(session, savepoint);
    session->transaction.state = TRANSACTION_BLOCK;
    return STATUS_OK;
}
