#include "exec/session/database.h"

#include <stdlib.h>

#include "exec/catalog/image.h"
#include "exec/catalog/records.h"
#include "exec/coprocessor/attachments.h"
#include "exec/coprocessor/delivery.h"
#include "exec/session/background.h"
#include "exec/session/cluster.h"
#include "exec/system/system.h"
#include "exec/system/usage.h"
#include "planner/planner.h"
#include "sql/mapping/mapping.h"
#include "sql/types/zone.h"

const struct catalog *database_hold_catalog(struct database *database)
{
    pthread_mutex_lock(&database->mutex);
    const struct catalog *catalog = database->catalog;
    catalog_retain(catalog);
    pthread_mutex_unlock(&database->mutex);
    return catalog;
}

/* ---- Settings ---- */

static enum status open_zone(struct database *database, const char *name,
                             const struct time_zone **zone, struct error *err)
{
    for (size_t i = 0; i < database->zones.count; i++) {
        *zone = database->zones.items[i].zone;
        if (strcmp(database->zones.items[i].name, name) == 0)
            return STATUS_OK;
    }
    struct named_zone opened;
    TRY(time_zone_open_setting(slice_of(name), &database->arena, &opened.zone, err));
    TRY_ALLOC(opened.name = arena_text(&database->arena, slice_of(name)), err);
    TRY_PUSH(&database->arena, &database->zones, err, opened);
    *zone = opened.zone;
    return STATUS_OK;
}

enum status database_assign_setting(struct database *database, struct settings *settings,
                                    const struct setting *setting, const char *text,
                                    struct error *err)
{
    if (setting_id(setting) != SETTING_TIME_ZONE) {
        TRY(settings_assign(settings, setting, text, err));
        return database->sharing != NULL ? cluster_check_setting(setting_id(setting), settings, err)
                                         : STATUS_OK;
    }
    const struct time_zone *zone;
    pthread_mutex_lock(&database->settings_mutex);
    enum status status = open_zone(database, text, &zone, err);
    pthread_mutex_unlock(&database->settings_mutex);
    TRY(status);
    TRY(settings_assign(settings, setting, time_zone_name(zone), err));
    settings->time_zone = zone;
    return STATUS_OK;
}

void database_read_settings(struct database *database, const struct settings *which,
                            struct settings *copy)
{
    pthread_mutex_lock(&database->settings_mutex);
    *copy = *which;
    pthread_mutex_unlock(&database->settings_mutex);
}

static void enforce_settings(struct database *database)
{
    const int64_t *numbers = database->current.numbers;
    atomic_store(&database->budget.cache_share, (unsigned)numbers[SETTING_CACHE_SHARE]);
    budget_set_limit(&database->budget, (size_t)numbers[SETTING_MEMORY_LIMIT]);
    pool_set_threads(database->pool, (unsigned)numbers[SETTING_THREADS]);

    struct store_tuning tuning = database->options.tuning;
    tuning.flush_size = (size_t)numbers[SETTING_FLUSH_SIZE];
    tuning.region_size = (size_t)numbers[SETTING_REGION_SIZE];
    tuning.compaction_threshold = (uint32_t)numbers[SETTING_COMPACTION_THRESHOLD];
    if (database->store != NULL)
        store_tune(database->store, &tuning);
}

void database_apply_setting(struct database *database, const struct setting *setting,
                            const struct settings *from, bool as_default)
{
    pthread_mutex_lock(&database->settings_mutex);
    if (as_default)
        settings_copy(&database->defaults, from, setting);
    if (setting->scope == SCOPE_DATABASE) {
        settings_copy(&database->current, from, setting);
        enforce_settings(database);
    }
    pthread_mutex_unlock(&database->settings_mutex);
}

/* What the program asked for, which beats what is stored; or 0. */
static int64_t asked_for(const struct database_options *options, enum setting_id id)
{
    const int64_t asked[SETTING_COUNT] = {
        [SETTING_MEMORY_LIMIT] = (int64_t)options->memory_limit,
        [SETTING_THREADS] = options->threads,
        [SETTING_FLUSH_SIZE] = (int64_t)options->tuning.flush_size,
        [SETTING_REGION_SIZE] = (int64_t)options->tuning.region_size,
        [SETTING_COMPACTION_THRESHOLD] = options->tuning.compaction_threshold,
    };
    return asked[id];
}

static void use_defaults(struct database *database)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        int64_t asked = asked_for(&database->options, id);
        if (asked != 0)
            database->initial.numbers[id] = database->defaults.numbers[id] = asked;
    }
    database->current = database->defaults;
    enforce_settings(database);
}

enum status database_adopt_setting(struct database *database, const char *name, const char *text,
                                   struct error *err)
{
    const struct setting *setting;
    struct settings wanted;
    TRY(setting_find(slice_of(name), &setting, err));
    database_read_settings(database, &database->initial, &wanted);
    if (text != NULL)
        TRY(database_assign_setting(database, &wanted, setting, text, err));
    if (asked_for(&database->options, setting_id(setting)) == 0)
        database_apply_setting(database, setting, &wanted, true);
    return STATUS_OK;
}

static enum status load_settings(struct database *database, struct error *err)
{
    for (size_t i = 0; i < catalog_count(database->catalog); i++) {
        const struct object *object = catalog_at(database->catalog, i);
        if (object->kind == OBJECT_SETTING)
            TRY(database_adopt_setting(database, object->name, object->setting, err));
    }
    return STATUS_OK;
}

/* ---- Opening and closing ---- */

struct loading {
    struct arena arena;
    LIST(struct catalog_change) objects;
};

static void release_object(void *object)
{
    object_release(object);
}

static enum status load_object(void *context, uint32_t id, struct slice image, struct error *err)
{
    struct loading *loading = context;
    struct catalog_change change = {id};
    TRY(image_load(image, &change.object, err));
    TRY(arena_defer(&loading->arena, release_object, (void *)change.object, err));
    TRY_PUSH(&loading->arena, &loading->objects, err, change);
    return STATUS_OK;
}

static enum status load_catalog(struct database *database, struct store_session *session,
                                struct loading *loading, struct error *err)
{
    TRY(system_objects(load_object, loading, err));
    if (database->sharing == NULL)
        TRY(records_read(database->store, session, RECORD_OBJECT, load_object, loading, err));
    TRY(catalog_derive(NULL, loading->objects.items, loading->objects.count, &database->catalog,
                       err));
    return database->sharing != NULL ? cluster_load_catalog(database, err) : STATUS_OK;
}

static enum status open_parts(struct database *database, struct error *err)
{
    const struct database_options *options = &database->options;
    TRY(pool_create(1, &database->pool, err));
    use_defaults(database);
    TRY(registry_create(options->coprocessor_directory, &database->registry, err));
    TRY(delivery_create(database, &database->delivery, err));
    struct store_options store_options = {.cluster = options->cluster,
                                          .mapper = &sql_mapper,
                                          .fs = options->cluster == NULL ? options->fs : NULL,
                                          .budget = &database->budget,
                                          .pool = database->pool,
                                          .read_only = options->read_only,
                                          .must_exist = options->must_exist,
                                          .manual_upkeep = options->manual_upkeep,
                                          .tuning = options->tuning,
                                          .observe = delivery_observe_store,
                                          .observer = database->delivery};
    TRY(store_open(&store_options, &database->store, err));
    database->sharing = store_sharing(database->store);
    TRY(statistics_create(&database->statistics, err));
    TRY(usage_create(&database->usage, err));
    TRY(counters_open(database->store, &database->counters, err));

    struct store_session *session;
    struct loading loading = {0};
    TRY(store_session_open(database->store, NULL, &session, err));
    enum status status = load_catalog(database, session, &loading, err);
    store_session_close(session);
    arena_free(&loading.arena);
    TRY(status);
    TRY(load_settings(database, err));
    attachments_load_libraries(database->registry, database->catalog);
    return background_open(database, &database->background, err);
}

static enum status close_parts(struct database *database, struct error *err)
{
    delivery_drain(database->delivery);
    counters_free(database->counters);
    usage_free(database->usage);
    statistics_free(database->statistics);
    if (database->edition != NULL)
        database->sharing->release(database->edition);
    enum status status = database->store != NULL ? store_close(database->store, err) : STATUS_OK;
    delivery_free(database->delivery);
    registry_free(database->registry);
    catalog_release(database->catalog);
    pool_free(database->pool);
    arena_free(&database->arena);
    pthread_mutex_destroy(&database->settings_mutex);
    pthread_mutex_destroy(&database->mutex);
    pthread_mutex_destroy(&database->roster.mutex);
    free(database);
    return status;
}

enum status database_open(const struct database_options *options, struct database **database,
                          struct error *err)
{
    struct database *opened;
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    opened->options = *options;
    pthread_mutex_init(&opened->mutex, NULL);
    pthread_mutex_init(&opened->roster.mutex, NULL);
    pthread_mutex_init(&opened->settings_mutex, NULL);
    atomic_init(&opened->catalog_version, 1);
    settings_init(&opened->initial);
    opened->defaults = opened->initial;
    if (open_parts(opened, err) != STATUS_OK) {
        struct error ignored;
        background_close(opened->background);
        close_parts(opened, &ignored);
        return STATUS_ERROR;
    }
    *database = opened;
    return STATUS_OK;
}

enum status database_close(struct database *database, struct error *err)
{
    background_close(database->background);
    struct error later;
    if (database->options.read_only ||
        counters_save(database->counters, database->catalog, err) == STATUS_OK)
        return close_parts(database, err);
    close_parts(database, &later);
    return STATUS_ERROR;
}
