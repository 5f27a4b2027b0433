/* The system views of sessions, roles, grants and the store's counters. */
#include "exec/access/privileges.h"
#include "exec/system/rows.h"
#include "sql/types/calendar.h"

static struct value time_value(int64_t wall)
{
    return wall != 0 ? value_integer(wall - UNIX_EPOCH_MICROS) : VALUE_NULL;
}

/* The roster's mutex is held. Of another role's session it shows only who it is. */
static enum status add_session(struct system_rows *rows, struct session *session, struct error *err)
{
    const struct catalog *catalog = rows->catalog;
    struct presence *presence = &session->presence;
    bool open = role_is_superuser(catalog, rows->session->role) ||
                role_belongs_to(catalog, rows->session->role, session->role);
    char statement[ACTIVITY_SIZE], application[sizeof presence->application];
    pthread_mutex_lock(&presence->mutex);
    const char *state = presence->state;
    int64_t started = presence->statement_at;
    roster_redact(slice_make(presence->statement, presence->size), statement);
    memcpy(application, presence->application, sizeof application);
    pthread_mutex_unlock(&presence->mutex);
    return system_add_row(
        rows,
        SYSTEM_ROW(value_integer(session->id), system_text(role_name(catalog, session->role)),
                   system_text(application),
                   system_text(open && presence->address[0] != '\0' ? presence->address : NULL),
                   time_value(open ? presence->connected_at : 0), system_text(open ? state : NULL),
                   time_value(open ? started : 0),
                   system_text(open ? statement : "<insufficient privilege>")),
        err);
}

enum status system_sessions(struct system_rows *rows, struct error *err)
{
    struct roster *roster = &rows->session->database->roster;
    enum status status = STATUS_OK;
    pthread_mutex_lock(&roster->mutex);
    for (struct session *session = roster->first; session != NULL && status == STATUS_OK;
         session = session->presence.next)
        status = add_session(rows, session, err);
    pthread_mutex_unlock(&roster->mutex);
    return status;
}

enum status system_roles(struct system_rows *rows, const struct object *object, struct error *err)
{
    if (object->kind != OBJECT_ROLE)
        return STATUS_OK;
    const struct role *role = &object->role;
    for (uint32_t i = 0; i < role->group_count; i++)
        if (catalog_object(rows->catalog, role->groups[i]) != NULL)
            buffer_printf(&rows->text, "%s%s", rows->text.size > 0 ? ", " : "",
                          role_name(rows->catalog, role->groups[i]));
    return system_add_row(
        rows,
        SYSTEM_ROW(
            system_text(object->name), value_integer(role->superuser), value_integer(role->login),
            value_integer(role->secret != NULL), value_integer(role->connection_limit),
            role->valid_until != TIMESTAMP_INFINITY ? value_integer(role->valid_until) : VALUE_NULL,
            system_take_text(rows), value_integer(object->id)),
        err);
}

enum status system_grants(struct system_rows *rows, const struct object *object, struct error *err)
{
    bool is_schema = object->kind == OBJECT_SCHEMA;
    for (uint32_t i = 0; !object_is_built_in(object) && i < object->grant_count; i++)
        for (unsigned bit = 0; privilege_names[bit] != NULL; bit++)
            if (object->grants[i].privileges & 1U << bit)
                TRY(system_add_row(
                    rows,
                    SYSTEM_ROW(system_text(is_schema ? object->name : object->schema_name),
                               system_text(is_schema ? NULL : object->name),
                               system_text(role_name(rows->catalog, object->grants[i].role)),
                               system_text(privilege_names[bit])),
                    err));
    return STATUS_OK;
}

enum status system_metrics(struct system_rows *rows, struct error *err)
{
    struct database *database = rows->session->database;
    struct budget *budget = &database->budget;
    struct store_metrics store = store_read_metrics(database->store);
    const struct {
        const char *name;
        uint64_t value;
    } metrics[] = {
        {"cache_bytes", atomic_load(&budget->used[BUDGET_CACHE])},
        {"cache_hits_total", store.cache_hits},
        {"cache_misses_total", store.cache_misses},
        {"compacted_bytes_total", store.bytes_compacted},
        {"compaction_debt_bytes", store.compaction_debt},
        {"flushed_bytes_total", store.bytes_flushed},
        {"logged_bytes_total", store.bytes_logged},
        {"memory_limit_bytes", atomic_load(&budget->limit)},
        {"memtable_bytes", atomic_load(&budget->used[BUDGET_WRITES])},
        {"query_bytes", atomic_load(&budget->used[BUDGET_QUERIES])},
        {"write_delay_microseconds_total", store.write_delay_micros},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        TRY(system_add_row(
            rows,
            SYSTEM_ROW(system_text(metrics[i].name), value_integer((int64_t)metrics[i].value)),
            err));
    return STATUS_OK;
}
