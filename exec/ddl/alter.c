/* ALTER, COMMENT ON and CREATE SCHEMA. Each action of an ALTER is saved before the next is read. */
#include "exec/access/roles.h"
#include "exec/commands/command.h"
#include "exec/coprocessor/attachments.h"
#include "exec/ddl/columns.h"
#include "exec/ddl/constraints.h"
#include "exec/ddl/indexes.h"
#include "exec/ddl/sequence.h"
#include "exec/ddl/split.h"
#include "exec/ddl/table_options.h"
#include "exec/ddl/view.h"
#include "exec/session/names.h"
#include "exec/write/validate.h"

static enum status refuse_action(struct catalog_entry entry, const struct syntax_action *action,
                                 struct error *err)
{
    return error_at(err, action->position, SQLSTATE_WRONG_OBJECT_TYPE,
                    "this action cannot be performed on %s \"%s\"", ddl_noun(ddl_kind(entry)),
                    ddl_name(entry));
}

/* ---- Schemas ---- */

static enum status claim_schema_name(struct statement *statement, const char *name,
                                     struct error *err)
{
    if (slice_starts_with(slice_of(name), SLICE("pg_"))) {
        error_set(err, SQLSTATE_RESERVED_NAME, "unacceptable schema name \"%s\"", name);
        return error_detail(err, "The prefix \"pg_\" is reserved for system schemas.");
    }
    TRY(access_check_superuser(statement->session, "create or rename a schema", err));
    TRY(ddl_lock_name(statement, "", name, err));
    if (catalog_find_global(statement->session->catalog, OBJECT_SCHEMA, name) != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_SCHEMA, "schema \"%s\" already exists", name);
    return STATUS_OK;
}

enum status command_create_schema(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    const struct syntax_option *owner = option_find(&syntax->options, "authorization");
    struct object draft = {OBJECT_SCHEMA, .schema_name = "", .name = syntax->name.name};
    if (claim_schema_name(statement, draft.name, err) != STATUS_OK)
        return ddl_skip_if(statement, syntax->if_exists, SQLSTATE_DUPLICATE_SCHEMA, err);
    draft.owner = statement->session->role;
    if (owner != NULL)
        TRY(roles_find_owner(statement, owner->value, &draft.owner, err));
    TRY(ddl_new_id(statement, &draft.id, err));
    return transaction_change_catalog(statement->session, draft.id, &draft, err);
}

/* ---- Renaming and moving ---- */

static enum status move_object(struct statement *statement, const struct object *object,
                               const char *schema, const char *name, struct error *err)
{
    TRY(ddl_claim_name(statement, schema, name, err));
    if (object->kind == OBJECT_TABLE) {
        struct table renamed = object->table;
        renamed.schema_name = schema;
        renamed.name = name;
        TRY(views_follow_rename(statement, &object->table, &renamed, err));
    }
    struct draft draft;
    bool stored = ddl_kind((struct catalog_entry){object}) == SYNTAX_OBJECT_TABLE;
    if (stored)
        TRY(draft_open(statement, &object->table, &draft, err));
    else
        object_copy_definition(&draft.object, object);
    draft.object.schema_name = schema;
    draft.object.name = name;
    if (stored)
        return draft_save(&draft, err);
    TRY(transaction_change_catalog(statement->session, object->id, &draft.object, err));
    return object->kind == OBJECT_SEQUENCE
               ? sequence_redirect_defaults(statement, object, &draft.object, false, err)
               : views_check_dependents(statement, object->id, false, err);
}

/* Moves the objects of schema `from`, or only the table `only` and the sequences that it owns. */
static enum status move_to_schema(struct statement *statement, const char *from, uint32_t only,
                                  const char *to, struct error *err)
{
    const struct catalog *catalog;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        bool owned = object->kind == OBJECT_SEQUENCE && object->sequence.owner == only;
        if (strcmp(object->schema_name, from) != 0 || (only != 0 && object->id != only && !owned))
            continue;
        TRY(ddl_lock(statement, object->id, &object, err));
        if (object != NULL)
            TRY(move_object(statement, object, to, object->name, err));
    }
    return STATUS_OK;
}

static enum status set_schema(struct statement *statement, const struct object *object,
                              const struct syntax_name *target, struct error *err)
{
    struct syntax_name name = {target->name, object->name, target->position};
    const char *schema;
    TRY(names_creation_schema(statement->session, &name, false, &schema, err));
    if (schema_is_temporary(schema) || schema_is_temporary(object->schema_name))
        return error_set(err, SQLSTATE_UNSUPPORTED,
                         "cannot move objects into or out of temporary schemas");
    if (strcmp(target->name, object->schema_name) == 0)
        return STATUS_OK;
    return move_to_schema(statement, object->schema_name, object->id, target->name, err);
}

static enum status rename_schema(struct statement *statement, const struct object *schema,
                                 const char *name, struct error *err)
{
    struct object draft;
    TRY(claim_schema_name(statement, name, err));
    object_copy_definition(&draft, schema);
    draft.name = name;
    TRY(transaction_change_catalog(statement->session, draft.id, &draft, err));
    return move_to_schema(statement, schema->name, 0, name, err);
}

/* ---- Tables ---- */

static enum status set_options(struct draft *draft, const struct syntax_action *action,
                               struct error *err)
{
    struct statement *statement = draft->statement;
    const struct table *old = draft->old;
    /* Rows that the old condition has expired must not come back under the new. */
    if (old->expiry.expr != NULL && option_find(&action->options, "ttl") != NULL) {
        TRY(ddl_hold_catalog(statement, &statement->execution.catalog, err));
        TRY(table_purge_expired(&statement->execution, old, err));
    }
    TRY(table_options_apply(draft, &action->options,
                            action->kind == SYNTAX_SET_OPTIONS ? OPTIONS_SET : OPTIONS_RESET, err));
    /* Without a TTL, index entries may be older than their rows, and so would expire first. */
    if (old->keyspace.schema.ttl == 0 && draft->object.table.keyspace.schema.ttl != 0)
        for (size_t i = 0; i < draft->indexes.count; i++)
            draft->indexes.items[i].keyspace.space = 0;
    return draft_save(draft, err);
}

static enum status alter_primary_key(struct draft *draft, const struct syntax_action *action,
                                     struct error *err)
{
    struct table *table = &draft->object.table;
    TRY(constraints_set_key(draft, &action->keys, table->key_name, err));
    TRY(table_options_apply(draft, &action->options, OPTIONS_NEW, err));
    TRY(split_declare(draft, &action->splits, draft->key.items, draft->key.count, &table->keyspace,
                      err));
    return draft_save(draft, err);
}

static enum status alter_table(struct statement *statement, struct catalog_entry entry,
                               const struct syntax_action *action, struct error *err)
{
    struct draft draft;
    TRY(draft_open(statement, &entry.object->table, &draft, err));
    switch (action->kind) {
    case SYNTAX_ADD_COLUMN:
        return columns_add(&draft, action, err);
    case SYNTAX_ADD_CONSTRAINT:
        TRY(constraints_add(&draft, &action->constraints, err));
        return draft_save(&draft, err);
    case SYNTAX_DROP_CONSTRAINT:
    case SYNTAX_RENAME_CONSTRAINT:
    case SYNTAX_VALIDATE_CONSTRAINT:
        return constraints_alter(&draft, action, err);
    case SYNTAX_SET_OPTIONS:
    case SYNTAX_RESET_OPTIONS:
        return set_options(&draft, action, err);
    case SYNTAX_ALTER_PRIMARY_KEY:
        return alter_primary_key(&draft, action, err);
    case SYNTAX_ADD_COPROCESSOR:
    case SYNTAX_DROP_COPROCESSOR:
        return attachments_alter(&draft, action, err);
    case SYNTAX_DISABLE:
    case SYNTAX_REBUILD:
        return refuse_action(entry, action, err);
    default:
        return columns_alter(&draft, action, err);
    }
}

static enum status run_action(struct statement *statement, struct catalog_entry entry,
                              const struct syntax_action *action, struct error *err)
{
    const struct object *object = entry.object;
    enum syntax_object kind = ddl_kind(entry);
    if (action->kind == SYNTAX_SET_OWNER && kind != SYNTAX_OBJECT_INDEX)
        return roles_set_owner(statement, object, action->new_name.name, err);
    if (kind == SYNTAX_OBJECT_INDEX)
        return indexes_alter(statement, entry, action, err);
    if (action->kind == SYNTAX_RENAME)
        return kind == SYNTAX_OBJECT_SCHEMA
                   ? rename_schema(statement, object, action->new_name.name, err)
                   : move_object(statement, object, object->schema_name, action->new_name.name,
                                 err);
    if (action->kind == SYNTAX_SET_SCHEMA && kind != SYNTAX_OBJECT_SCHEMA)
        return set_schema(statement, object, &action->new_name, err);
    if (action->kind == SYNTAX_SET_OPTIONS && kind == SYNTAX_OBJECT_SEQUENCE)
        return sequence_alter(statement, object, &action->options, err);
    return kind == SYNTAX_OBJECT_TABLE ? alter_table(statement, entry, action, err)
                                       : refuse_action(entry, action, err);
}

enum status command_alter(struct statement *statement, struct error *err)
{
    const struct syntax_alter *alter = statement->syntax->alter;
    TRY(ddl_tag(statement, "ALTER", alter->object, err));
    if (alter->object == SYNTAX_OBJECT_ROLE)
        return roles_alter(statement, err);
    for (size_t i = 0; i < alter->actions.count; i++) {
        const struct syntax_action *action = &alter->actions.items[i];
        struct catalog_entry entry;
        /* Regions change beside reads and writes, and need no lock. */
        bool of_regions = action->kind == SYNTAX_SPLIT || action->kind == SYNTAX_MERGE_REGIONS;
        if (of_regions && alter->actions.count > 1)
            return error_at(err, action->position, SQLSTATE_UNSUPPORTED,
                            "SPLIT and MERGE REGIONS cannot be combined with other actions");
        TRY((of_regions ? ddl_find : ddl_open)(statement, &alter->name, alter->object,
                                               statement->syntax->if_exists, &entry, err));
        if (entry.object == NULL)
            return STATUS_OK;
        TRY(ddl_check_index_table(statement, entry, &alter->table, err));
        if (of_regions && entry.index == NULL)
            TRY(ddl_check_kind(entry, SYNTAX_OBJECT_TABLE, err));
        TRY(of_regions ? split_run(statement, entry, action, err)
                       : run_action(statement, entry, action, err));
    }
    return STATUS_OK;
}

/* ---- COMMENT ON ---- */

enum status command_comment(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    const char *text = syntax->text != NULL && syntax->text[0] != '\0' ? syntax->text : NULL;
    bool of_column = syntax->object == SYNTAX_OBJECT_COLUMN;
    struct catalog_entry entry;
    struct draft draft;
    TRY(ddl_open(statement, &syntax->name, of_column ? SYNTAX_OBJECT_TABLE : syntax->object, false,
                 &entry, err));
    bool of_table = entry.object->kind == OBJECT_TABLE;
    if (!of_column || !of_table || entry.index != NULL)
        TRY(ddl_check_kind(entry, of_column ? SYNTAX_OBJECT_TABLE : syntax->object, err));
    if (of_table)
        TRY(draft_open(statement, &entry.object->table, &draft, err));
    else
        object_copy_definition(&draft.object, entry.object);

    uint32_t position;
    if (of_table && of_column) {
        TRY(bind_table_column(draft.old, &syntax->names.items[0], &position, err));
        draft.columns.items[position].comment = text;
    } else if (of_table && entry.index != NULL) {
        draft.indexes.items[entry.index - draft.old->indexes].comment = text;
    } else {
        draft.object.comment = text;
    }
    if (of_table)
        draft_table(&draft);
    return transaction_change_catalog(statement->session, draft.object.id, &draft.object, err);
}
