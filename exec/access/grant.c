/* GRANT and REVOKE. */
#include "exec/access/privileges.h"
#include "exec/access/roles.h"
#include "exec/commands/command.h"

static unsigned privileges_of_kind(enum object_kind kind)
{
    if (kind == OBJECT_SCHEMA)
        return PRIVILEGE_USAGE | PRIVILEGE_CREATE;
    if (kind == OBJECT_SEQUENCE)
        return PRIVILEGE_USAGE | PRIVILEGE_SELECT | PRIVILEGE_UPDATE;
    return PRIVILEGE_SELECT | PRIVILEGE_INSERT | PRIVILEGE_UPDATE | PRIVILEGE_DELETE |
           PRIVILEGE_TRUNCATE | PRIVILEGE_REFERENCES | PRIVILEGE_MAINTAIN;
}

static enum status read_privileges(const syntax_name_list *names, const struct object *object,
                                   unsigned *privileges, struct error *err)
{
    unsigned all = privileges_of_kind(object->kind);
    *privileges = 0;
    for (size_t i = 0; i < names->count; i++) {
        const struct syntax_name *name = &names->items[i];
        unsigned named = strcmp(name->name, "all") == 0 ? all : 0;
        for (unsigned bit = 0; privilege_names[bit] != NULL; bit++)
            named |= strcmp(name->name, privilege_names[bit]) == 0 ? 1U << bit : 0;
        if ((named & all) == 0)
            return error_at(err, name->position, SQLSTATE_INVALID_GRANT,
                            "invalid privilege type %s for %s", name->name,
                            ddl_noun(ddl_kind((struct catalog_entry){object})));
        *privileges |= named;
    }
    return STATUS_OK;
}

/* Gives `role` the privileges that it has, less `removed`, plus `added`. */
static enum status change_grant(struct arena *arena, struct object *draft, uint32_t role,
                                unsigned removed, unsigned added, struct error *err)
{
    LIST(struct grant) grants = {0};
    for (uint32_t i = 0; i < draft->grant_count; i++) {
        if (draft->grants[i].role == role)
            added |= draft->grants[i].privileges & ~removed;
        else
            TRY_PUSH(arena, &grants, err, draft->grants[i]);
    }
    if (added != 0)
        TRY_PUSH(arena, &grants, err, (struct grant){role, added});
    draft->grants = grants.items;
    draft->grant_count = (uint32_t)grants.count;
    return STATUS_OK;
}

static enum status apply(struct statement *statement, const struct object *object,
                         struct error *err)
{
    const struct syntax_grant *grant = statement->syntax->grant;
    bool granting = statement->syntax->kind == SYNTAX_GRANT;
    struct object draft;
    unsigned privileges;
    TRY(read_privileges(&grant->privileges, object, &privileges, err));
    object_copy_definition(&draft, object);
    for (size_t i = 0; i < grant->grantees.count; i++) {
        uint32_t role;
        TRY(role_find(statement->session, grant->grantees.items[i].name, true, &role, err));
        TRY(change_grant(&statement->run_arena, &draft, role, privileges, granting ? privileges : 0,
                         err));
    }
    return transaction_change_catalog(statement->session, draft.id, &draft, err);
}

static enum status apply_in_schema(struct statement *statement, const struct syntax_name *name,
                                   struct error *err)
{
    enum object_kind kind =
        statement->syntax->grant->object == SYNTAX_OBJECT_SEQUENCE ? OBJECT_SEQUENCE : OBJECT_TABLE;
    const struct catalog *catalog;
    struct catalog_entry schema;
    TRY(ddl_find(statement, name, SYNTAX_OBJECT_SCHEMA, false, &schema, err));
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        struct catalog_entry entry;
        if (object->kind != kind || strcmp(object->schema_name, name->name) != 0)
            continue;
        TRY(ddl_open(statement, &(struct syntax_name){name->name, object->name},
                     SYNTAX_OBJECT_TABLE, false, &entry, err));
        TRY(apply(statement, entry.object, err));
    }
    return STATUS_OK;
}

enum status command_grant(struct statement *statement, struct error *err)
{
    const struct syntax_grant *grant = statement->syntax->grant;
    bool granting = statement->syntax->kind == SYNTAX_GRANT;
    if (grant->grant_option)
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "grant options are not supported: only an owner or a superuser can grant");
    for (size_t i = 0; grant->objects.count == 0 && i < grant->privileges.count; i++)
        for (size_t k = 0; k < grant->grantees.count; k++)
            TRY(roles_set_membership(statement, grant->privileges.items[i].name,
                                     grant->grantees.items[k].name, granting, err));
    if (grant->objects.count == 0)
        statement->tag = granting ? "GRANT ROLE" : "REVOKE ROLE";
    for (size_t i = 0; i < grant->objects.count; i++) {
        struct catalog_entry entry;
        if (grant->all_in_schema) {
            TRY(apply_in_schema(statement, &grant->objects.items[i], err));
            continue;
        }
        TRY(ddl_open(statement, &grant->objects.items[i], grant->object, false, &entry, err));
        if (entry.index != NULL)
            TRY(ddl_check_kind(entry, SYNTAX_OBJECT_TABLE, err));
        TRY(apply(statement, entry.object, err));
    }
    return STATUS_OK;
}
