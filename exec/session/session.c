#include "exec/session/session.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "exec/access/privileges.h"
#include "exec/commands/named.h"
#include "exec/coprocessor/observer.h"
#include "exec/session/cluster.h"
#include "exec/session/names.h"

#define PROGRESS_INTERVAL (100 * MICROS_PER_MILLI)

enum status session_open(struct database *database, struct session **session, struct error *err)
{
    struct session *opened;
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    if (store_session_open(database->store, &opened->cancel, &opened->store, err) != STATUS_OK) {
        free(opened);
        return STATUS_ERROR;
    }
    opened->database = database;
    opened->id = atomic_fetch_add(&database->last_session_id, 1) + 1;
    opened->resolver = names_resolver;
    snprintf(opened->temporary_schema, sizeof opened->temporary_schema,
             TEMPORARY_SCHEMA_PREFIX "%u", opened->id);
    if (database->sharing != NULL)
        cluster_name_temporary_schema(opened);
    database_read_settings(database, &database->defaults, &opened->settings);
    opened->defaults = opened->settings;
    pthread_mutex_init(&opened->presence.mutex, NULL);
    *session = opened;
    return STATUS_OK;
}

enum status session_log_in(struct session *session, const char *name, struct error *err)
{
    int64_t limit = -1;
    TRY(transaction_refresh_catalog(session, err));
    if (name != NULL && strcmp(name, OWNER_NAME) != 0) {
        const struct object *object = catalog_find_global(session->catalog, OBJECT_ROLE, name);
        if (object == NULL || !object->role.login)
            return error_set(err, SQLSTATE_INVALID_AUTHORIZATION, "role \"%s\" %s", name,
                             object == NULL ? "does not exist" : "is not permitted to log in");
        session->role = object->id;
        limit = object->role.superuser ? -1 : object->role.connection_limit;
    }
    session->presence.connected_at = clock_wall();
    return roster_join(&session->database->roster, session, limit, err);
}

void session_close(struct session *session)
{
    if (session == NULL)
        return;
    roster_leave(&session->database->roster, session);
    session->callbacks = (struct session_callbacks){0};
    session->batching = false;
    named_free_all(&session->cursors);
    named_free_all(&session->prepared);
    observers_free(session);
    transaction_rollback(session);
    struct error ignored; /* What a failure leaves is dropped when the database is next opened. */
    if (session->has_temporaries &&
        statement_execute(session, "DISCARD TEMP", &ignored) != STATUS_OK)
        transaction_rollback(session);
    store_session_close(session->store);
    pthread_mutex_destroy(&session->presence.mutex);
    catalog_release(session->catalog);
    catalog_release(session->committed);
    arena_free(&session->transaction.arena);
    arena_free(&session->arena);
    arena_free(&session->scratch);
    free(session);
}

void session_notify(struct session *session, enum severity severity, const char *sqlstate,
                    const char *format, ...)
{
    const struct session_callbacks *callbacks = &session->callbacks;
    if (callbacks->log == NULL || severity < session->settings.numbers[SETTING_CLIENT_MIN_MESSAGES])
        return;
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    callbacks->log(callbacks->log_context, severity == SEVERITY_NOTICE ? "NOTICE" : "WARNING",
                   sqlstate, message);
}

void session_report_progress(struct session *session, const char *unit, uint64_t done,
                             uint64_t total)
{
    const struct session_callbacks *callbacks = &session->callbacks;
    if (callbacks->progress == NULL)
        return;
    int64_t now = clock_monotonic();
    /* A statement's first report only starts the clock, so that quick ones stay silent. */
    bool due = session->next_progress != 0 && now >= session->next_progress;
    if (due || session->next_progress == 0)
        session->next_progress = now + PROGRESS_INTERVAL;
    if (due)
        callbacks->progress(callbacks->progress_context, unit, done, total);
}

static enum status check_transaction_setting(const struct session *session, enum setting_id id,
                                             const struct settings *wanted, struct error *err)
{
    if (!session->transaction.begun || wanted->numbers[id] == session->settings.numbers[id])
        return STATUS_OK;
    if (id == SETTING_ISOLATION)
        return error_set(err, SQLSTATE_ACTIVE_TRANSACTION,
                         "SET TRANSACTION ISOLATION LEVEL must be called before any query");
    if (wanted->numbers[id] == 0)
        return error_set(err, SQLSTATE_ACTIVE_TRANSACTION,
                         "transaction read-write mode must be set before any query");
    return STATUS_OK;
}

enum status session_set(struct session *session, const struct setting *setting, const char *text,
                        bool local, struct error *err)
{
    struct database *database = session->database;
    enum setting_id id = setting_id(setting);
    struct settings wanted = session->defaults;
    if (setting->scope == SCOPE_DATABASE) {
        TRY(access_check_superuser(session, "change a setting of the whole database", err));
        database_read_settings(database, &database->defaults, &wanted);
    }
    if (text != NULL)
        TRY(database_assign_setting(database, &wanted, setting, text, err));

    if (setting->scope == SCOPE_DATABASE) {
        if (local)
            return error_set(err, SQLSTATE_CANNOT_CHANGE_SETTING,
                             "parameter \"%s\" belongs to the whole database, and cannot be LOCAL",
                             setting->name);
        database_apply_setting(database, setting, &wanted, false);
        return STATUS_OK;
    }
    if (id == SETTING_IS_SUPERUSER)
        return error_set(err, SQLSTATE_CANNOT_CHANGE_SETTING, "parameter \"%s\" cannot be changed",
                         setting->name);
    if (setting->scope == SCOPE_TRANSACTION)
        TRY(check_transaction_setting(session, id, &wanted, err));
    if (id == SETTING_SEARCH_PATH)
        TRY(names_check_search_path(wanted.texts[id], err));
    transaction_set(session, setting, &wanted, local);
    return STATUS_OK;
}

enum status session_set_default(struct session *session, const char *name, const char *text,
                                struct error *err)
{
    const struct setting *setting;
    TRY(setting_find(slice_of(name), &setting, err));
    if (setting->scope == SCOPE_DATABASE || setting->scope == SCOPE_TRANSACTION)
        return error_set(err, SQLSTATE_CANNOT_CHANGE_SETTING,
                         "parameter \"%s\" cannot be set for a connection", setting->name);
    TRY(text_validate(slice_of(text), err));
    TRY(session_set(session, setting, text, false, err));
    session->defaults = session->settings;
    return transaction_commit(session, err);
}

void session_show(struct session *session, const struct setting *setting, struct buffer *out)
{
    struct settings shown = session->settings;
    shown.numbers[SETTING_IS_SUPERUSER] = role_is_superuser(session->catalog, session->role);
    if (setting->scope == SCOPE_DATABASE)
        database_read_settings(session->database, &session->database->current, &shown);
    settings_format(out, &shown, setting);
}
