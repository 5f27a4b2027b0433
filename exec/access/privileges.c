#include "exec/access/privileges.h"

#include "exec/ddl/ddl.h"
#include "exec/session/names.h"

const char *const privilege_names[] = {"select",     "insert", "update", "delete",   "truncate",
                                       "references", "usage",  "create", "maintain", NULL};

static const struct role *find_role(const struct catalog *catalog, uint32_t id)
{
    const struct object *object = catalog_object(catalog, id);
    return object != NULL && object->kind == OBJECT_ROLE ? &object->role : NULL;
}

const char *role_name(const struct catalog *catalog, uint32_t role)
{
    if (role == ROLE_OWNER || role == ROLE_PUBLIC)
        return role == ROLE_OWNER ? OWNER_NAME : "public";
    const struct object *object = catalog_object(catalog, role);
    return object != NULL ? object->name : "(dropped)";
}

enum status role_find(const struct session *session, const char *name, bool public_too,
                      uint32_t *role, struct error *err)
{
    const struct object *object = catalog_find_global(session->catalog, OBJECT_ROLE, name);
    if (object != NULL)
        *role = object->id;
    else if (strcmp(name, OWNER_NAME) == 0)
        *role = ROLE_OWNER;
    else if (public_too && strcmp(name, "public") == 0)
        *role = ROLE_PUBLIC;
    else if (strcmp(name, "current_user") == 0 || strcmp(name, "current_role") == 0 ||
             strcmp(name, "session_user") == 0)
        *role = session->role;
    else
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist", name);
    return STATUS_OK;
}

bool role_is_superuser(const struct catalog *catalog, uint32_t role)
{
    const struct role *found = role != ROLE_OWNER ? find_role(catalog, role) : NULL;
    return role == ROLE_OWNER || (found != NULL && found->superuser);
}

bool role_belongs_to(const struct catalog *catalog, uint32_t role, uint32_t group)
{
    const struct role *found = find_role(catalog, role);
    for (uint32_t i = 0; role != group && found != NULL && i < found->group_count; i++)
        if (role_belongs_to(catalog, found->groups[i], group))
            return true;
    return role == group || group == ROLE_PUBLIC;
}

unsigned role_privileges(const struct catalog *catalog, uint32_t role, const struct object *object)
{
    if (role_is_superuser(catalog, role) || role_belongs_to(catalog, role, object->owner))
        return ~0U;
    unsigned held = 0;
    for (uint32_t i = 0; i < object->grant_count; i++)
        if (role_belongs_to(catalog, role, object->grants[i].role))
            held |= object->grants[i].privileges;
    return held;
}

/* NULL if the session may use it. */
static const struct object *forbidden_schema(const struct session *session,
                                             const struct object *object)
{
    const struct object *schema =
        object->schema_name[0] != '\0'
            ? catalog_find_global(session->catalog, OBJECT_SCHEMA, object->schema_name)
            : NULL;
    return schema != NULL &&
                   !(role_privileges(session->catalog, session->role, schema) & PRIVILEGE_USAGE)
               ? schema
               : NULL;
}

bool access_can_see(const struct session *session, const struct object *object)
{
    return names_can_see(session, object) &&
           (object->kind == OBJECT_ROLE ||
            role_privileges(session->catalog, session->role, object) != 0) &&
           forbidden_schema(session, object) == NULL;
}

bool access_allows(const struct session *session, const struct object *object, unsigned needed)
{
    return (role_privileges(session->catalog, session->role, object) & needed) == needed &&
           forbidden_schema(session, object) == NULL;
}

static enum status deny(const struct object *object, unsigned needed, struct error *err)
{
    return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "%s %s %s",
                     needed & PRIVILEGE_OWN ? "must be owner of" : "permission denied for",
                     ddl_noun(ddl_kind((struct catalog_entry){object})), object->name);
}

enum status access_check(const struct session *session, const struct object *object,
                         unsigned needed, struct error *err)
{
    if (session->role == ROLE_OWNER || access_allows(session, object, needed))
        return STATUS_OK;
    const struct object *schema = forbidden_schema(session, object);
    return schema != NULL ? deny(schema, PRIVILEGE_USAGE, err) : deny(object, needed, err);
}

enum status access_check_superuser(const struct session *session, const char *action,
                                   struct error *err)
{
    if (role_is_superuser(session->catalog, session->role))
        return STATUS_OK;
    return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "must be superuser to %s", action);
}

static unsigned needed_to_write(const struct bound_write *write)
{
    static const unsigned by_kind[] = {[WRITE_INSERT] = PRIVILEGE_INSERT,
                                       [WRITE_UPSERT] = PRIVILEGE_INSERT | PRIVILEGE_UPDATE,
                                       [WRITE_UPDATE] = PRIVILEGE_UPDATE,
                                       [WRITE_DELETE] = PRIVILEGE_DELETE};
    bool updates =
        write->conflict.action == CONFLICT_UPDATE || write->conflict.action == CONFLICT_UPDATE_ONLY;
    return by_kind[write->kind] | (updates ? PRIVILEGE_UPDATE : 0) |
           (write->reads_target ? PRIVILEGE_SELECT : 0);
}

static enum status check_view_owner(const struct catalog *catalog, const struct table *view,
                                    const struct object *object, unsigned needed, struct error *err)
{
    uint32_t owner = catalog_object(catalog, view->id)->owner;
    return (role_privileges(catalog, owner, object) & needed) == needed ? STATUS_OK
                                                                        : deny(object, needed, err);
}

static enum status check_write(const struct session *session, const struct bound_write *write,
                               struct error *err)
{
    const struct catalog *catalog = session->catalog;
    const struct object *table = catalog_object(catalog, write->table->id);
    unsigned needed = needed_to_write(write);
    if (write->view == NULL)
        return access_check(session, table, needed, err);
    TRY(access_check(session, catalog_object(catalog, write->view->id), needed, err));
    return check_view_owner(catalog, write->view, table, needed, err);
}

enum status access_check_statement(const struct session *session, const struct query *query,
                                   const struct bound_write *write, struct error *err)
{
    const struct catalog *catalog = session->catalog;
    if (session->role == ROLE_OWNER)
        return STATUS_OK;
    if (write != NULL)
        TRY(check_write(session, write, err));
    for (size_t i = 0; i < query->uses.count; i++) {
        const struct table_use *use = &query->uses.items[i];
        const struct object *object = catalog_object(catalog, use->table->id);
        unsigned needed = PRIVILEGE_SELECT | (use->locked ? PRIVILEGE_UPDATE : 0);
        if (use->view == NULL)
            TRY(access_check(session, object, needed, err));
        else
            TRY(check_view_owner(catalog, use->view, object, needed, err));
    }
    return STATUS_OK;
}
