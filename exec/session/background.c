#include "exec/session/background.h"

#include <stdlib.h>
#include <time.h>

#include "exec/ddl/drop.h"
#include "exec/system/usage.h"
#include "exec/write/validate.h"

/* A sweep reads whole tables, so the pause after it grows with the time that it took. */
#define SWEEP_PAUSE_MIN (2 * MICROS_PER_SECOND)
#define SWEEP_PAUSE_FACTOR 50

struct queued_build {
    struct queued_build *next;
    struct index_build build;
};

struct background {
    struct database *database;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    pthread_t thread;
    struct session *session; /* NULL until the thread has started. */
    struct queued_build *builds;
    int64_t next_sweep; /* On clock_monotonic(); 0 while no table needs it. */
    bool sweeping;
    bool stopping;
};

typedef enum status chore(struct statement *statement, const void *argument, struct error *err);

static enum status run_chore(struct session *session, chore *run, const void *argument,
                             struct error *err)
{
    struct statement *statement;
    enum status status = statement_open_internal(session, &statement, err);
    if (status == STATUS_OK) {
        status = run(statement, argument, err);
        statement_free(statement);
    }
    transaction_rollback(session);
    return status;
}

static bool needs_sweeping(const struct object *object)
{
    return object != NULL && object->kind == OBJECT_TABLE && object->table.expiry.expr != NULL;
}

enum status background_purge_expired(struct statement *statement, uint32_t table_id,
                                     struct error *err)
{
    struct session *session = statement->session;
    transaction_start(session, clock_wall());
    TRY(transaction_lock(session, table_id, STORE_LOCK_SHARED, err));
    TRY(ddl_hold_catalog(statement, &statement->execution.catalog, err));
    const struct object *object = catalog_object(statement->execution.catalog, table_id);
    if (needs_sweeping(object))
        TRY(table_purge_expired(&statement->execution, &object->table, err));
    return transaction_stands_alone(session) ? transaction_commit(session, err) : STATUS_OK;
}

static enum status sweep(struct statement *statement, const void *argument, struct error *err)
{
    const struct catalog *catalog;
    (void)argument;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        /* Readers see no expired row either way, and the next sweep tries a failed table again. */
        if (needs_sweeping(object) &&
            background_purge_expired(statement, object->id, err) != STATUS_OK)
            transaction_rollback(statement->session);
    }
    return STATUS_OK;
}

static enum status build_index(struct statement *statement, const void *argument, struct error *err)
{
    transaction_rollback(statement->session);
    return indexes_finish_build(statement, *(const struct index_build *)argument, err);
}

/* These two are called and return with the mutex held. */
static void run_build(struct background *background)
{
    struct queued_build *queued = background->builds;
    struct error err;
    background->builds = queued->next;
    pthread_mutex_unlock(&background->mutex);
    atomic_store(&background->session->cancel.requested, false);
    if (run_chore(background->session, build_index, &queued->build, &err) != STATUS_OK)
        usage_note_failed_build(background->database->usage, queued->build.table, &err);
    free(queued);
    pthread_mutex_lock(&background->mutex);
}

static void run_sweep(struct background *background)
{
    struct error ignored;
    int64_t start = clock_monotonic();
    background->sweeping = true;
    pthread_mutex_unlock(&background->mutex);
    run_chore(background->session, sweep, NULL, &ignored);
    pthread_mutex_lock(&background->mutex);
    int64_t end = clock_monotonic();
    background->sweeping = false;
    background->next_sweep = end + MAX(SWEEP_PAUSE_MIN, (end - start) * SWEEP_PAUSE_FACTOR);
}

static void *work(void *argument)
{
    struct background *background = argument;
    pthread_mutex_lock(&background->mutex);
    while (background->builds != NULL || !background->stopping) {
        int64_t due = background->next_sweep;
        struct timespec until = {due / MICROS_PER_SECOND, due % MICROS_PER_SECOND * 1000};
        if (background->builds != NULL)
            run_build(background);
        else if (due == 0)
            pthread_cond_wait(&background->wake, &background->mutex);
        else if (clock_monotonic() < due)
            pthread_cond_timedwait(&background->wake, &background->mutex, &until);
        else
            run_sweep(background);
    }
    pthread_mutex_unlock(&background->mutex);
    return NULL;
}

/* The engine's own work must not be refused or cut short by what ALTER SYSTEM has set. */
static enum status open_session(struct database *database, struct session **session,
                                struct error *err)
{
    TRY(session_open(database, session, err));
    database_read_settings(database, &database->initial, &(*session)->settings);
    return STATUS_OK;
}

/* The mutex is held. */
static enum status wake(struct background *background, struct error *err)
{
    pthread_cond_signal(&background->wake);
    if (background->session != NULL)
        return STATUS_OK;
    TRY(open_session(background->database, &background->session, err));
    if (thread_start(&background->thread, work, background, err) == STATUS_OK)
        return STATUS_OK;
    session_close(background->session);
    background->session = NULL;
    return STATUS_ERROR;
}

enum status background_build(struct background *background, struct index_build build,
                             struct error *err)
{
    struct queued_build *queued;
    TRY_ALLOC(queued = malloc(sizeof *queued), err);
    *queued = (struct queued_build){NULL, build};
    pthread_mutex_lock(&background->mutex);
    enum status status = wake(background, err);
    struct queued_build **end = &background->builds;
    while (*end != NULL)
        end = &(*end)->next;
    if (status == STATUS_OK)
        *end = queued;
    else
        free(queued);
    pthread_mutex_unlock(&background->mutex);
    return status;
}

void background_notice(struct background *background, const struct object *object)
{
    if (background == NULL || !needs_sweeping(object) ||
        background->database->options.manual_upkeep)
        return;
    struct error ignored; /* Without the thread, COMPACT still frees the space. */
    pthread_mutex_lock(&background->mutex);
    if (background->next_sweep == 0 && wake(background, &ignored) == STATUS_OK)
        background->next_sweep = clock_monotonic() + SWEEP_PAUSE_MIN;
    pthread_mutex_unlock(&background->mutex);
}

static enum status clear_up(struct statement *statement, const void *argument, struct error *err)
{
    struct session *session = statement->session;
    const struct store_sharing *sharing = session->database->sharing;
    const struct catalog *catalog;
    uint64_t *others;
    size_t other_count = 0;
    (void)argument;
    TRY(drop_temporaries(statement, NULL, err));
    TRY(ddl_hold_catalog(statement, &catalog, err));
    TRY(transaction_commit(session, err));
    /* An unfinished index may be another process's work. */
    if (sharing != NULL)
        TRY(sharing->list_others(session->store, &statement->run_arena, &others, &other_count,
                                 err));
    for (size_t i = 0; other_count == 0 && i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        for (uint32_t k = 0; object->kind == OBJECT_TABLE && k < object->table.index_count; k++)
            if (object->table.indexes[k].state == INDEX_BUILDING)
                TRY(indexes_abandon_build(
                    statement, (struct index_build){object->id, object->table.indexes[k].id}, err));
    }
    return STATUS_OK;
}

enum status background_open(struct database *database, struct background **background,
                            struct error *err)
{
    if (!database->options.read_only) {
        struct session *session;
        TRY(open_session(database, &session, err));
        enum status status = run_chore(session, clear_up, NULL, err);
        session_close(session);
        TRY(status);
    }
    struct background *opened;
    TRY_ALLOC(*background = opened = calloc(1, sizeof *opened), err);
    opened->database = database;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&opened->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&opened->mutex, NULL);
    for (size_t i = 0; !database->options.read_only && i < catalog_count(database->catalog); i++)
        background_notice(opened, catalog_at(database->catalog, i));
    return STATUS_OK;
}

void background_close(struct background *background)
{
    if (background == NULL)
        return;
    pthread_mutex_lock(&background->mutex);
    background->stopping = true;
    if (background->sweeping)
        atomic_store(&background->session->cancel.requested, true);
    pthread_cond_signal(&background->wake);
    pthread_mutex_unlock(&background->mutex);
    if (background->session != NULL)
        pthread_join(background->thread, NULL);
    session_close(background->session);
    pthread_cond_destroy(&background->wake);
    pthread_mutex_destroy(&background->mutex);
    free(background);
}
