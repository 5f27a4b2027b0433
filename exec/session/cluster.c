#include "exec/session/cluster.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "exec/catalog/image.h"
#include "exec/coprocessor/attachments.h"
#include "exec/session/background.h"

/* ---- The catalog ---- */

struct difference {
    struct arena arena;
    LIST(struct catalog_change) changes;
};

static void release_object(void *object)
{
    object_release(object);
}

static enum status add_change(void *context, uint32_t id, const struct slice *image,
                              struct error *err)
{
    struct difference *difference = context;
    struct catalog_change change = {id};
    if (image != NULL) {
        TRY(image_load(*image, &change.object, err));
        TRY(arena_defer(&difference->arena, release_object, (void *)change.object, err));
    }
    TRY_PUSH(&difference->arena, &difference->changes, err, change);
    return STATUS_OK;
}

/* Does what the process that made the change did after its commit. */
static enum status heed_change(struct database *database, struct catalog_change change,
                               struct error *err)
{
    const struct object *object =
        change.object != NULL ? change.object : catalog_object(database->catalog, change.id);
    background_notice(database->background, change.object);
    if (object == NULL || object->kind != OBJECT_SETTING)
        return STATUS_OK;
    return database_adopt_setting(database, object->name,
                                  change.object != NULL ? object->setting : NULL, err);
}

static enum status apply_edition(struct database *database, const struct store_edition *edition,
                                 struct difference *difference, struct error *err)
{
    const struct catalog *catalog;
    TRY(database->sharing->compare(database->edition, edition, add_change, difference, err));
    for (size_t i = 0; i < difference->changes.count; i++)
        TRY(heed_change(database, difference->changes.items[i], err));
    TRY(catalog_derive(database->catalog, difference->changes.items, difference->changes.count,
                       &catalog, err));
    attachments_load_libraries(database->registry, catalog);
    atomic_fetch_add(&database->catalog_version, 1);
    catalog_release(database->catalog);
    database->catalog = catalog;
    return STATUS_OK;
}

enum status cluster_load_catalog(struct database *database, struct error *err)
{
    struct difference difference = {0};
    enum status status = STATUS_OK;
    uint64_t number;
    pthread_mutex_lock(&database->mutex);
    struct store_edition *spare = database->sharing->hold_newest(database->store, &number);
    if (number != database->edition_number)
        status = apply_edition(database, spare, &difference, err);
    if (status == STATUS_OK) {
        struct store_edition *replaced = database->edition;
        database->edition = spare;
        database->edition_number = number;
        spare = replaced;
    }
    pthread_mutex_unlock(&database->mutex);
    database->sharing->release(spare);
    arena_free(&difference.arena);
    return status;
}

static enum status poll_catalog(struct database *database, struct store_session *session,
                                struct error *err)
{
    uint64_t number;
    TRY(database->sharing->poll(session, &number, err));
    return LIKELY(number == database->edition_number) ? STATUS_OK
                                                      : cluster_load_catalog(database, err);
}

enum status cluster_follow_catalog(struct session *session, struct error *err)
{
    /* Its changes lie over the edition that its turn began with, which a commit must still find. */
    if (session->transaction.changes.count > 0)
        return STATUS_OK;
    return poll_catalog(session->database, session->store, err);
}

enum status cluster_refresh_database(struct database *database, struct error *err)
{
    struct store_session *session;
    if (database->sharing == NULL)
        return STATUS_OK;
    TRY(store_session_open(database->store, NULL, &session, err));
    enum status status = poll_catalog(database, session, err);
    store_session_close(session);
    return status;
}

/* ---- Refusals ---- */

enum status cluster_refuse(const char *feature, const char *reason, struct error *err)
{
    error_set(err, SQLSTATE_UNSUPPORTED, "%s is not supported on HBase", feature);
    return error_detail(err, "%s", reason);
}

enum status cluster_check_setting(enum setting_id id, const struct settings *settings,
                                  struct error *err)
{
    switch (id) {
    case SETTING_ISOLATION:
    case SETTING_DEFAULT_ISOLATION:
        if (settings->numbers[id] != ISOLATION_REPEATABLE_READ)
            return STATUS_OK;
        return cluster_refuse("REPEATABLE READ", "HBase has no snapshot of more than one row.",
                              err);
    case SETTING_FLUSH_SIZE:
    case SETTING_REGION_SIZE:
    case SETTING_COMPACTION_THRESHOLD:
        return cluster_refuse(
            "tuning the storage engine",
            "The region servers go by their own configuration, and by each table's options.", err);
    default:
        return STATUS_OK;
    }
}

enum status cluster_check_table(const struct table *table, struct error *err)
{
    if (table->foreign_key_count > 0)
        return cluster_refuse("a foreign key",
                              "Its check and the write would have to be one transaction over two "
                              "rows, and HBase makes only one row atomic.",
                              err);
    for (uint32_t i = 0; i < table->index_count; i++) {
        if (table->indexes[i].unique)
            return cluster_refuse("UNIQUE beside the primary key",
                                  "Claiming the value and writing the row would have to be one "
                                  "transaction, and HBase makes only one row atomic.",
                                  err);
        if (table->indexes[i].local)
            return cluster_refuse("a LOCAL index",
                                  "HBase would part its entries from their rows when it splits a "
                                  "region. An index without LOCAL gives the same answers.",
                                  err);
    }
    return STATUS_OK;
}

/* ---- Temporary schemas ---- */

void cluster_name_temporary_schema(struct session *session)
{
    const struct database *database = session->database;
    snprintf(session->temporary_schema, sizeof session->temporary_schema,
             TEMPORARY_SCHEMA_PREFIX "%" PRIx64 "_%u", database->sharing->process(database->store),
             session->id);
}

bool cluster_owns_schema(const uint64_t *processes, size_t count, const char *schema)
{
    uint64_t owner = strtoull(schema + strlen(TEMPORARY_SCHEMA_PREFIX), NULL, 16);
    for (size_t i = 0; i < count; i++)
        if (processes[i] == owner)
            return true;
    return false;
}
