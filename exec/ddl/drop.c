/* DROP and TRUNCATE. */
#include "exec/ddl/drop.h"

#include "exec/access/roles.h"
#include "exec/commands/command.h"
#include "exec/ddl/constraints.h"
#include "exec/ddl/sequence.h"
#include "exec/ddl/view.h"
#include "exec/session/cluster.h"
#include "exec/session/names.h"
#include "planner/planner.h"

static bool contains(const id_list *ids, uint32_t id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return true;
    return false;
}

static bool is_owned_by(const struct object *object, uint32_t id)
{
    return object->kind == OBJECT_SEQUENCE && object->sequence.owner == id;
}

static enum status refuse_drop(const struct object *object, const char *dependent_kind,
                               const char *dependent, struct error *err)
{
    const char *noun = ddl_noun(ddl_kind((struct catalog_entry){object}));
    error_set(err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
              "cannot drop %s %s because other objects depend on it", noun, object->name);
    error_detail(err, "%s %s depends on %s %s", dependent_kind, dependent, noun, object->name);
    return error_hint(err, "Use DROP ... CASCADE to drop the dependent objects too.");
}

/* Adds to `ids` the objects that cannot stay without `object`. */
static enum status add_dependents(struct statement *statement, const struct object *object,
                                  id_list *ids, bool cascade, struct error *err)
{
    const struct catalog *catalog = statement->session->catalog;
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *other = catalog_at(catalog, i);
        bool inside =
            object->kind == OBJECT_SCHEMA && strcmp(other->schema_name, object->name) == 0;
        bool owned = is_owned_by(other, object->id);
        if (!(inside || owned || view_reads(other, object->id)) || contains(ids, other->id))
            continue;
        const char *noun = ddl_noun(ddl_kind((struct catalog_entry){other}));
        if (!owned && !cascade)
            return refuse_drop(object, noun, other->name, err);
        if (!owned && !(other->kind == OBJECT_SEQUENCE && other->sequence.owner != 0))
            session_notify(statement->session, SEVERITY_NOTICE, SQLSTATE_SUCCESS,
                           "drop cascades to %s %s", noun, other->name);
        TRY_PUSH(&statement->run_arena, ids, err, other->id);
    }
    size_t count;
    const struct reference *references = catalog_references(catalog, object->id, &count);
    for (size_t i = 0; !cascade && i < count; i++)
        if (!contains(ids, references[i].child->id))
            return refuse_drop(object, "constraint", references[i].key->name, err);
    return STATUS_OK;
}

static enum status remove_object(struct statement *statement, const struct object *object,
                                 struct error *err)
{
    struct session *session = statement->session;
    if (object->kind == OBJECT_TABLE && object->table.kind == TABLE_STORED) {
        const struct table *table = &object->table;
        for (uint32_t i = 0; i < table->index_count; i++)
            TRY(store_drop_space(session->store, table->indexes[i].keyspace.space, err));
        TRY(store_drop_space(session->store, table->keyspace.space, err));
        statistics_forget(session->database->statistics, table);
    }
    struct object nameless = {OBJECT_SCHEMA, DEFAULT_SCHEMA_ID, "", ""};
    return transaction_change_catalog(session, object->id,
                                      object->id == DEFAULT_SCHEMA_ID ? &nameless : NULL, err);
}

enum status drop_objects(struct statement *statement, id_list *ids, bool cascade, struct error *err)
{
    LIST(const struct object *) objects = {0};
    for (size_t i = 0; i < ids->count; i++) {
        const struct object *object;
        TRY(ddl_lock(statement, ids->items[i], &object, err));
        if (object == NULL)
            continue;
        TRY(add_dependents(statement, object, ids, cascade, err));
        TRY_PUSH(&statement->run_arena, &objects, err, object);
    }
    for (size_t i = 0; i < objects.count; i++)
        TRY(remove_object(statement, objects.items[i], err));
    for (size_t i = 0; i < objects.count; i++) {
        const struct object *object = objects.items[i];
        TRY(object->kind == OBJECT_SEQUENCE
                ? sequence_redirect_defaults(statement, object, NULL, cascade, err)
                : constraints_check_references(statement, object->id, cascade, err));
    }
    return STATUS_OK;
}

static enum status drop_index(struct statement *statement, struct catalog_entry entry,
                              struct error *err)
{
    const struct table *table = &entry.object->table;
    const char *name = entry.index->keyspace.name;
    struct draft draft;
    TRY(ddl_check_index_table(statement, entry, &statement->syntax->name, err));
    if (entry.index->constraint) {
        error_set(err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                  "cannot drop index %s because constraint %s on table %s requires it", name, name,
                  table->name);
        return error_hint(err, "You can drop constraint %s on table %s instead.", name,
                          table->name);
    }
    TRY(draft_open(statement, table, &draft, err));
    LIST_REMOVE(&draft.indexes, (size_t)(entry.index - table->indexes));
    draft.cascade = statement->syntax->cascade;
    return draft_save(&draft, err);
}

enum status command_drop(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    id_list ids = {0};
    TRY(ddl_tag(statement, "DROP", syntax->object, err));
    if (syntax->object == SYNTAX_OBJECT_ROLE)
        return roles_drop(statement, err);
    for (size_t i = 0; i < syntax->names.count; i++) {
        struct catalog_entry entry;
        TRY(ddl_open(statement, &syntax->names.items[i], syntax->object, syntax->if_exists, &entry,
                     err));
        if (entry.object == NULL)
            continue;
        TRY(ddl_check_kind(entry, syntax->object, err));
        if (entry.index != NULL)
            TRY(drop_index(statement, entry, err));
        else if (!contains(&ids, entry.object->id))
            TRY_PUSH(&statement->run_arena, &ids, err, entry.object->id);
    }
    return drop_objects(statement, &ids, syntax->cascade, err);
}

/* ---- TRUNCATE ---- */

static enum status empty_table(struct statement *statement, uint32_t id, struct error *err)
{
    const struct object *object;
    struct draft draft;
    TRY(ddl_lock(statement, id, &object, err));
    if (object == NULL)
        return STATUS_OK;
    TRY(draft_open(statement, &object->table, &draft, err));
    draft_renew_spaces(&draft);
    draft.discard_rows = true;
    return draft_save(&draft, err);
}

static enum status restart_sequences(struct statement *statement, uint32_t table_id,
                                     struct error *err)
{
    const struct catalog *catalog;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *sequence = catalog_at(catalog, i);
        if (!is_owned_by(sequence, table_id))
            continue;
        TRY(ddl_lock(statement, sequence->id, &sequence, err));
        if (sequence != NULL)
            TRY(sequence_restart(statement, sequence, err));
    }
    return STATUS_OK;
}

static enum status add_children(struct statement *statement, uint32_t id, id_list *ids,
                                struct error *err)
{
    const struct catalog *catalog = statement->session->catalog;
    size_t count;
    const struct reference *references = catalog_references(catalog, id, &count);
    for (size_t i = 0; i < count; i++) {
        const struct table *child = references[i].child;
        if (contains(ids, child->id))
            continue;
        if (!statement->syntax->cascade) {
            error_set(err, SQLSTATE_UNSUPPORTED,
                      "cannot truncate a table referenced in a foreign key constraint");
            error_detail(err, "Table \"%s\" references \"%s\".", child->name,
                         catalog_table(catalog, id)->name);
            return error_hint(
                err, "Truncate table \"%s\" at the same time, or use TRUNCATE ... CASCADE.",
                child->name);
        }
        TRY(access_check(statement->session, object_of_table(child), PRIVILEGE_TRUNCATE, err));
        session_notify(statement->session, SEVERITY_NOTICE, SQLSTATE_SUCCESS,
                       "truncate cascades to table \"%s\"", child->name);
        TRY_PUSH(&statement->run_arena, ids, err, child->id);
    }
    return STATUS_OK;
}

enum status command_truncate(struct statement *statement, struct error *err)
{
    const struct syntax_statement *syntax = statement->syntax;
    id_list ids = {0};
    for (size_t i = 0; i < syntax->names.count; i++) {
        const struct table *table;
        TRY(ddl_open_stored(statement, &syntax->names.items[i], PRIVILEGE_TRUNCATE, &table, err));
        TRY_PUSH(&statement->run_arena, &ids, err, table->id);
    }
    for (size_t i = 0; i < ids.count; i++) {
        TRY(add_children(statement, ids.items[i], &ids, err));
        TRY(empty_table(statement, ids.items[i], err));
        if (option_find(&syntax->options, "restart_identity") != NULL)
            TRY(restart_sequences(statement, ids.items[i], err));
    }
    return STATUS_OK;
}

/* ---- Temporary objects ---- */

enum status drop_temporaries(struct statement *statement, const char *schema, struct error *err)
{
    struct session *session = statement->session;
    const struct store_sharing *sharing = session->database->sharing;
    const struct catalog *catalog = session->catalog;
    id_list ids = {0};
    uint64_t *others = NULL;
    size_t other_count = 0;
    if (schema == NULL && sharing != NULL)
        TRY(sharing->list_others(session->store, &statement->run_arena, &others, &other_count,
                                 err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        if (schema != NULL ? strcmp(object->schema_name, schema) == 0
                           : schema_is_temporary(object->schema_name) &&
                                 !cluster_owns_schema(others, other_count, object->schema_name))
            TRY_PUSH(&statement->run_arena, &ids, err, object->id);
    }
    return drop_objects(statement, &ids, true, err);
}

static bool acts_at_commit(const struct session *session, const struct object *object)
{
    return object->kind == OBJECT_TABLE && object->table.on_commit != ON_COMMIT_PRESERVE &&
           names_can_see(session, object);
}

static enum status act_at_commit(struct statement *statement, struct error *err)
{
    const struct catalog *catalog;
    id_list dropped = {0};
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        if (!acts_at_commit(statement->session, object))
            continue;
        if (object->table.on_commit == ON_COMMIT_DROP)
            TRY_PUSH(&statement->run_arena, &dropped, err, object->id);
        else
            TRY(empty_table(statement, object->id, err));
    }
    return drop_objects(statement, &dropped, true, err);
}

enum status drop_at_commit(struct session *session, struct error *err)
{
    bool needed = false;
    TRY(transaction_refresh_catalog(session, err));
    for (size_t i = 0; i < catalog_count(session->catalog) && !needed; i++)
        needed = acts_at_commit(session, catalog_at(session->catalog, i));
    if (!needed)
        return STATUS_OK;
    struct statement *statement;
    TRY(statement_open_internal(session, &statement, err));
    enum status status = act_at_commit(statement, err);
    statement_free(statement);
    return status;
}
