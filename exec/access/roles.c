#include "exec/access/roles.h"

#include "exec/access/privileges.h"
#include "exec/access/secret.h"
#include "exec/commands/command.h"
#include "sql/types/calendar.h"

/* ---- Options ---- */

static enum status set_password(struct statement *statement, struct role *role,
                                const struct syntax_option *option, struct error *err)
{
    char *secret = NULL;
    if (option->value != NULL) {
        TRY_NEW(secret, &statement->run_arena, SECRET_SIZE, err);
        TRY(secret_of_password(option->value, secret, err));
    }
    role->secret = secret;
    return STATUS_OK;
}

static enum status set_expiry(struct statement *statement, struct role *role,
                              const struct syntax_option *option, struct error *err)
{
    struct value time;
    TRY(type_parse(TYPE(TIMESTAMPTZ), slice_of(option->value), &statement->context,
                   &statement->run_arena, &time, err));
    role->valid_until = time.integer;
    return STATUS_OK;
}

static enum status apply_option(struct statement *statement, struct role *role,
                                const struct syntax_option *option, struct error *err)
{
    /* Every role is like this already. */
    static const char *const usual[] = {"inherit", "nobypassrls", "nocreatedb", "nocreaterole",
                                        "noreplication"};
    if (option_is(option, "password"))
        return set_password(statement, role, option, err);
    TRY(access_check_superuser(statement->session, "change anything of a role but its own password",
                               err));
    if (option_is(option, "valid_until"))
        return set_expiry(statement, role, option, err);
    if (option_is(option, "connection_limit"))
        return option_quantity(option, (struct quantity){UNIT_NONE, -1, INT32_MAX},
                               &role->connection_limit, err);
    bool known = option_is(option, "in_role");
    if (option_is(option, "login") || option_is(option, "nologin")) {
        role->login = option_is(option, "login");
        return STATUS_OK;
    }
    if (option_is(option, "superuser") || option_is(option, "nosuperuser")) {
        role->superuser = option_is(option, "superuser");
        return STATUS_OK;
    }
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        known |= option_is(option, usual[i]);
    return known ? STATUS_OK
                 : error_at(err, option->name.position, SQLSTATE_UNSUPPORTED,
                            "role option \"%s\" is not supported", option->name.name);
}

static enum status save(struct statement *statement, struct object *draft,
                        const syntax_option_list *options, struct error *err)
{
    for (size_t i = 0; i < options->count; i++)
        TRY(apply_option(statement, &draft->role, &options->items[i], err));
    TRY(transaction_change_catalog(statement->session, draft->id, draft, err));
    const struct syntax_option *groups = option_find(options, "in_role");
    for (size_t i = 0; groups != NULL && i < groups->names.count; i++)
        TRY(roles_set_membership(statement, groups->names.items[i].name, draft->name, true, err));
    return STATUS_OK;
}

/* ---- Statements ---- */

static enum status claim_name(struct statement *statement, const char *name, struct error *err)
{
    uint32_t known;
    TRY(access_check_superuser(statement->session, "create or rename a role", err));
    TRY(ddl_lock_name(statement, "", name, err));
    if (catalog_find_global(statement->session->catalog, OBJECT_ROLE, name) != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_OBJECT, "role \"%s\" already exists", name);
    if (role_find(statement->session, name, true, &known, err) == STATUS_OK ||
        slice_starts_with(slice_of(name), SLICE("pg_")))
        return error_set(err, SQLSTATE_RESERVED_NAME, "role name \"%s\" is reserved", name);
    return STATUS_OK;
}

enum status command_create_role(struct statement *statement, struct error *err)
{
    struct object draft = {OBJECT_ROLE, .schema_name = "", .name = statement->syntax->name.name,
                           .role = {.valid_until = TIMESTAMP_INFINITY, .connection_limit = -1}};
    TRY(claim_name(statement, draft.name, err));
    TRY(ddl_new_id(statement, &draft.id, err));
    return save(statement, &draft, &statement->syntax->options, err);
}

/* Locks a role that the session may change, and copies it. */
static enum status open_role(struct statement *statement, const char *name, struct object *draft,
                             struct error *err)
{
    const struct object *object;
    uint32_t id;
    TRY(role_find(statement->session, name, false, &id, err));
    if (id == ROLE_OWNER) {
        error_set(err, SQLSTATE_RESERVED_NAME,
                  "role \"" OWNER_NAME "\" is the database's owner, and cannot be changed");
        return error_hint(err, "Make another with CREATE USER name SUPERUSER PASSWORD '...'.");
    }
    if (id != statement->session->role)
        TRY(access_check_superuser(statement->session, "change another role", err));
    TRY(ddl_lock(statement, id, &object, err));
    if (object == NULL)
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "role \"%s\" does not exist", name);
    object_copy_definition(draft, object);
    return STATUS_OK;
}

enum status roles_alter(struct statement *statement, struct error *err)
{
    const struct syntax_alter *alter = statement->syntax->alter;
    const struct syntax_action *action = &alter->actions.items[0];
    struct object draft;
    if (alter->actions.count > 1 ||
        (action->kind != SYNTAX_RENAME && action->kind != SYNTAX_SET_OPTIONS))
        return error_at(err, action->position, SQLSTATE_UNSUPPORTED,
                        "a role can only be renamed or given options");
    TRY(open_role(statement, alter->name.name, &draft, err));
    if (action->kind == SYNTAX_RENAME) {
        draft.name = action->new_name.name;
        TRY(claim_name(statement, draft.name, err));
    }
    return save(statement, &draft, &action->options, err);
}

static enum status check_unused(const struct catalog *catalog, const struct object *role,
                                struct error *err)
{
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        bool granted = false;
        for (uint32_t k = 0; k < object->grant_count; k++)
            granted |= object->grants[k].role == role->id;
        if (object->owner != role->id && !granted)
            continue;
        error_set(err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                  "role \"%s\" cannot be dropped because some objects depend on it", role->name);
        return error_detail(err, "%s %s %s", granted ? "privileges for" : "owner of",
                            ddl_noun(ddl_kind((struct catalog_entry){object})), object->name);
    }
    return STATUS_OK;
}

enum status roles_drop(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    struct session *session = statement->session;
    TRY(access_check_superuser(session, "drop a role", err));
    for (size_t i = 0; i < syntax->names.count; i++) {
        struct object role;
        if (open_role(statement, syntax->names.items[i].name, &role, err) != STATUS_OK) {
            TRY(ddl_skip_if(statement, syntax->if_exists, SQLSTATE_UNDEFINED_OBJECT, err));
            continue;
        }
        if (role.id == session->role)
            return error_set(err, SQLSTATE_OBJECT_IN_USE, "current user cannot be dropped");
        TRY(check_unused(session->catalog, &role, err));
        TRY(transaction_change_catalog(session, role.id, NULL, err));
    }
    return STATUS_OK;
}

enum status roles_set_membership(struct statement *statement, const char *group, const char *member,
                                 bool belongs, struct error *err)
{
    struct object parent, draft;
    id_list groups = {0};
    TRY(access_check_superuser(statement->session, "grant or revoke a role", err));
    /* One at a time, or two transactions could close a circle between them. */
    TRY(ddl_lock_name(statement, "", "", err));
    TRY(open_role(statement, group, &parent, err));
    TRY(open_role(statement, member, &draft, err));
    if (belongs && role_belongs_to(statement->session->catalog, parent.id, draft.id))
        return error_set(err, SQLSTATE_INVALID_GRANT, "role \"%s\" is a member of role \"%s\"",
                         group, member);
    for (uint32_t i = 0; i < draft.role.group_count; i++)
        if (draft.role.groups[i] != parent.id)
            TRY_PUSH(&statement->run_arena, &groups, err, draft.role.groups[i]);
    if (belongs)
        TRY_PUSH(&statement->run_arena, &groups, err, parent.id);
    draft.role.groups = groups.items;
    draft.role.group_count = (uint32_t)groups.count;
    return transaction_change_catalog(statement->session, draft.id, &draft, err);
}

/* ---- Ownership ---- */

enum status roles_find_owner(struct statement *statement, const char *name, uint32_t *owner,
                             struct error *err)
{
    struct session *session = statement->session;
    bool superuser = role_is_superuser(session->catalog, session->role);
    if (role_find(session, name, false, owner, err) != STATUS_OK) {
        if (session->role != ROLE_OWNER)
            return STATUS_ERROR;
        /* A dump from PostgreSQL names its owners, but does not make them. */
        session_notify(session, SEVERITY_WARNING, SQLSTATE_WARNING,
                       "%s, so the owner is \"" OWNER_NAME "\"", err->message);
        *owner = ROLE_OWNER;
    }
    if (!superuser && !role_belongs_to(session->catalog, session->role, *owner))
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE, "must be a member of role \"%s\"",
                         name);
    return STATUS_OK;
}

enum status roles_set_owner(struct statement *statement, const struct object *object,
                            const char *name, struct error *err)
{
    const struct catalog *catalog;
    uint32_t owner;
    TRY(roles_find_owner(statement, name, &owner, err));
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *owned = catalog_at(catalog, i);
        struct object draft;
        if (owned->id != object->id &&
            (owned->kind != OBJECT_SEQUENCE || owned->sequence.owner != object->id))
            continue;
        TRY(ddl_lock(statement, owned->id, &owned, err));
        if (owned == NULL || owned->owner == owner)
            continue;
        object_copy_definition(&draft, owned);
        draft.owner = owner;
        TRY(transaction_change_catalog(statement->session, draft.id, &draft, err));
    }
    return STATUS_OK;
}
