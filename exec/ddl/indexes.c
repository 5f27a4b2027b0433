#include "exec/ddl/indexes.h"

#include "exec/commands/command.h"
#include "exec/ddl/constraints.h"
#include "exec/ddl/split.h"
#include "exec/ddl/table_options.h"
#include "exec/session/background.h"
#include "exec/session/names.h"
#include "sql/functions/function.h"

/* ---- Defining ---- */

enum status indexes_bind_field(struct draft *draft, const struct syntax_key *key,
                               struct key_field *field, struct error *err)
{
    uint32_t position;
    field->descending = key->descending;
    if (key->nulls == (key->descending ? SYNTAX_NULLS_LAST : SYNTAX_NULLS_FIRST))
        return error_at(err, key->value.expr->position, SQLSTATE_UNSUPPORTED,
                        "NULL always sorts highest in a key: last in ASC order, and first in DESC");
    if (key->column.name == NULL)
        return draft_store_expr(draft, key->value, BIND_INDEX_KEY, NULL, &field->value, err);
    TRY(bind_table_column(draft_table(draft), &key->column, &position, err));
    struct type type = draft->columns.items[position].type;
    if (!type_is_ordered(type))
        return error_at(err, key->column.position, SQLSTATE_UNDEFINED_OBJECT,
                        "data type %s has no order, so it cannot be part of a key",
                        type_name(type));
    return draft_column_expr(draft, position, &field->value, err);
}

enum status indexes_choose_name(struct draft *draft, struct index *index, struct error *err)
{
    struct buffer *columns;
    TRY(command_buffer(draft->statement, &columns, err));
    for (uint32_t i = 0; i < index->declared_fields + index->included_count; i++) {
        const char *name = "expr";
        const struct expr *field =
            i < index->declared_fields ? index->keyspace.fields[i].value.expr : NULL;
        if (field == NULL)
            name = draft->columns.items[index->included[i - index->declared_fields]].name;
        else if (field->kind == EXPR_COLUMN)
            name = draft->columns.items[field->index].name;
        else if (field->kind == EXPR_CALL && field->function->name[0] >= 'a' &&
                 field->function->name[0] <= 'z')
            name = field->function->name;
        buffer_printf(columns, "%s%s", i > 0 ? "_" : "", name);
    }
    TRY(buffer_check(columns, err));
    return ddl_choose_name(draft->arena, draft->object.name, buffer_text(columns),
                           index->constraint ? "key" : "idx", constraints_name_is_taken, draft,
                           &index->keyspace.name, err);
}

enum status indexes_add(struct draft *draft, const struct syntax_create_index *definition,
                        bool constraint, struct error *err)
{
    size_t count = definition->keys.count;
    if (count > LIMIT_KEY_COLUMNS)
        return error_set(err, SQLSTATE_TOO_MANY_COLUMNS,
                         "cannot use more than %d columns in an index", LIMIT_KEY_COLUMNS);
    struct key_field *fields;
    uint32_t *included;
    TRY_NEW(fields, draft->arena, count, err);
    TRY_NEW(included, draft->arena, definition->included.count, err);
    struct index index = {.keyspace = {.name = definition->name.name, .fields = fields},
                          .declared_fields = (uint32_t)count,
                          .included = included,
                          .included_count = (uint32_t)definition->included.count,
                          .unique = definition->unique,
                          .constraint = constraint,
                          .local = definition->local};
    for (size_t i = 0; i < count; i++)
        TRY(indexes_bind_field(draft, &definition->keys.items[i], &fields[i], err));
    for (size_t i = 0; i < definition->included.count; i++)
        TRY(bind_table_column(draft_table(draft), &definition->included.items[i], &included[i],
                              err));
    if (definition->predicate.expr != NULL)
        TRY(draft_store_expr(draft, definition->predicate, BIND_INDEX_PREDICATE, NULL,
                             &index.predicate, err));
    TRY(index_options_apply(draft, &index, &definition->options, OPTIONS_NEW, err));
    TRY(split_declare(draft, &definition->splits, fields, count, &index.keyspace, err));
    if (index.local &&
        (index.keyspace.split_count > 0 || index.keyspace.schema.key.salt_buckets > 0))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "a LOCAL index has its table's regions, and cannot be salted or split");
    if (index.keyspace.name == NULL)
        TRY(indexes_choose_name(draft, &index, err));
    TRY(ddl_new_id(draft->statement, &index.id, err));
    TRY_PUSH(draft->arena, &draft->indexes, err, index);
    return STATUS_OK;
}

/* ---- Building beside writers ---- */

/* `*index` is NULL if the table has no such index that is still building. */
static void find_building(const struct table *table, uint32_t id, const struct index **index)
{
    *index = NULL;
    for (uint32_t i = 0; table != NULL && i < table->index_count; i++)
        if (table->indexes[i].id == id && table->indexes[i].state == INDEX_BUILDING)
            *index = &table->indexes[i];
}

static enum status refuse_dropped(struct error *err)
{
    return error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                     "the index was dropped while it was being built");
}

/* A `filled` space of 0 means that the build failed. */
static enum status settle(struct statement *statement, struct index_build build, uint32_t filled,
                          struct error *err)
{
    const struct object *object;
    const struct index *index;
    struct draft draft;
    TRY(ddl_lock(statement, build.table, &object, err));
    find_building(object != NULL ? &object->table : NULL, build.index, &index);
    if (object == NULL || index == NULL || (filled != 0 && index->keyspace.space != filled))
        return filled != 0 ? refuse_dropped(err) : STATUS_OK;
    TRY(draft_open(statement, &object->table, &draft, err));
    size_t position = (size_t)(index - object->table.indexes);
    struct index *changed = &draft.indexes.items[position];
    changed->state = filled != 0 ? INDEX_ACTIVE : INDEX_DISABLED;
    changed->keyspace.space = filled;
    changed->rebuilding = false;
    if (filled == 0 && !index->rebuilding)
        LIST_REMOVE(&draft.indexes, position);
    return draft_save(&draft, err);
}

static enum status commit_settled(struct statement *statement, struct index_build build,
                                  uint32_t filled, struct error *err)
{
    struct session *session = statement->session;
    transaction_start(session, clock_wall());
    if (settle(statement, build, filled, err) == STATUS_OK)
        return transaction_commit(session, err);
    transaction_rollback(session);
    return STATUS_ERROR;
}

enum status indexes_abandon_build(struct statement *statement, struct index_build build,
                                  struct error *err)
{
    /* The cancel or timeout that stopped the build must not stop its clearing up. */
    struct session *session = statement->session;
    int64_t lock_timeout = session->settings.numbers[SETTING_LOCK_TIMEOUT];
    atomic_store(&session->cancel.requested, false);
    session->cancel.deadline = 0;
    session->settings.numbers[SETTING_LOCK_TIMEOUT] = 0;
    enum status status = commit_settled(statement, build, 0, err);
    session->settings.numbers[SETTING_LOCK_TIMEOUT] = lock_timeout;
    return status;
}

static enum status backfill(struct statement *statement, struct index_build build,
                            struct error *err)
{
    const struct catalog *catalog;
    const struct index *index;
    TRY(transaction_refresh_catalog(statement->session, err));
    TRY(ddl_hold_catalog(statement, &catalog, err));
    const struct table *table = catalog_table(catalog, build.table);
    find_building(table, build.index, &index);
    if (index == NULL)
        return refuse_dropped(err);
    struct index_job job = ddl_index_job(statement, table, index);
    TRY(index_backfill(&job, err));
    return commit_settled(statement, build, index->keyspace.space, err);
}

enum status indexes_finish_build(struct statement *statement, struct index_build build,
                                 struct error *err)
{
    if (backfill(statement, build, err) == STATUS_OK)
        return STATUS_OK;
    /* If this fails too, the index is never read, and is abandoned when the database next opens. */
    struct error later;
    if (indexes_abandon_build(statement, build, &later) != STATUS_OK)
        error_hint(err, "The unfinished index could not be dropped: %s.", later.message);
    return STATUS_ERROR;
}

enum build_mode { BUILD_LOCKED, BUILD_CONCURRENTLY, BUILD_ASYNC };

/* Saves a draft in which `index` needs filling. */
static enum status save_and_build(struct draft *draft, struct index *index, enum build_mode mode,
                                  struct error *err)
{
    struct statement *statement = draft->statement;
    struct index_build build = {draft->object.id, index->id};
    /* Nothing else can write to a temporary table. */
    if (mode == BUILD_LOCKED || schema_is_temporary(draft->object.schema_name)) {
        index->state = INDEX_ACTIVE;
        index->rebuilding = false;
        return draft_save(draft, err);
    }
    TRY(command_check_outside_block(
        statement, mode == BUILD_ASYNC ? "An ASYNC index build" : "CREATE INDEX CONCURRENTLY",
        err));
    index->state = INDEX_BUILDING;
    TRY(draft_save(draft, err));
    TRY(transaction_commit(statement->session, err));
    struct error ignored;
    if (mode == BUILD_ASYNC &&
        background_build(statement->session->database->background, build, &ignored) == STATUS_OK)
        return STATUS_OK;
    return indexes_finish_build(statement, build, err);
}

/* ---- Statements ---- */

enum status command_create_index(struct statement *statement, struct error *err)
{
    const struct syntax_create_index *definition = statement->syntax->create_index;
    const char *name = definition->name.name;
    const struct table *table;
    struct draft draft;
    TRY(ddl_open_stored(statement, &definition->table, PRIVILEGE_OWN, &table, err));
    if (statement->syntax->if_exists && name != NULL &&
        catalog_find(statement->session->catalog, table->schema_name, name).object != NULL) {
        session_notify(statement->session, SEVERITY_NOTICE, SQLSTATE_DUPLICATE_TABLE,
                       "relation \"%s\" already exists, skipping", name);
        return STATUS_OK;
    }
    if (definition->name.qualifier != NULL &&
        strcmp(definition->name.qualifier, table->schema_name) != 0)
        return error_at(err, definition->name.position, SQLSTATE_SYNTAX_ERROR,
                        "an index is in the schema of its table, \"%s\"", table->schema_name);
    TRY(draft_open(statement, table, &draft, err));
    TRY(indexes_add(&draft, definition, false, err));
    enum build_mode mode = definition->concurrently ? BUILD_CONCURRENTLY : BUILD_LOCKED;
    return save_and_build(&draft, &draft.indexes.items[draft.indexes.count - 1],
                          definition->async ? BUILD_ASYNC : mode, err);
}

static enum status check_not_unique(const struct index *index, const char *action,
                                    struct error *err)
{
    if (!index->unique)
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNSUPPORTED,
                     "unique index \"%s\" cannot be %s, as that would let duplicates in",
                     index->keyspace.name, action);
}

static enum status rebuild(struct draft *draft, struct index *index, enum build_mode mode,
                           struct error *err)
{
    if (mode != BUILD_LOCKED)
        TRY(check_not_unique(index, "rebuilt while writes go on", err));
    index->keyspace.space = 0;
    index->rebuilding = true;
    return save_and_build(draft, index, mode, err);
}

enum status indexes_alter(struct statement *statement, struct catalog_entry entry,
                          const struct syntax_action *action, struct error *err)
{
    struct draft draft;
    TRY(draft_open(statement, &entry.object->table, &draft, err));
    struct index *index = &draft.indexes.items[entry.index - entry.object->table.indexes];
    switch (action->kind) {
    case SYNTAX_REBUILD:
        return rebuild(&draft, index, action->async ? BUILD_ASYNC : BUILD_LOCKED, err);
    case SYNTAX_DISABLE:
        TRY(check_not_unique(index, "disabled", err));
        index->state = INDEX_DISABLED;
        index->rebuilding = false;
        index->keyspace.space = 0;
        break;
    case SYNTAX_RENAME:
        index->keyspace.name = action->new_name.name;
        break;
    case SYNTAX_SET_OPTIONS:
    case SYNTAX_RESET_OPTIONS:
        TRY(index_options_apply(&draft, index, &action->options,
                                action->kind == SYNTAX_SET_OPTIONS ? OPTIONS_SET : OPTIONS_RESET,
                                err));
        break;
    default:
        return error_at(err, action->position, SQLSTATE_WRONG_OBJECT_TYPE,
                        "this action cannot be performed on index \"%s\"", index->keyspace.name);
    }
    return draft_save(&draft, err);
}

/* Rebuilds the table's indexes, or only the one with the id `only`. */
static enum status reindex(struct statement *statement, const struct table *table, uint32_t only,
                           enum build_mode mode, struct error *err)
{
    for (uint32_t i = 0; i < table->index_count; i++) {
        const struct object *newest;
        struct draft draft;
        if (only != 0 && table->indexes[i].id != only)
            continue;
        transaction_start(statement->session, clock_wall());
        TRY(ddl_lock(statement, table->id, &newest, err));
        if (newest == NULL)
            return STATUS_OK;
        TRY(draft_open(statement, &newest->table, &draft, err));
        for (size_t k = 0; k < draft.indexes.count; k++)
            if (draft.indexes.items[k].id == table->indexes[i].id)
                TRY(rebuild(&draft, &draft.indexes.items[k], mode, err));
    }
    return STATUS_OK;
}

enum status command_reindex(struct statement *statement, struct error *err)
{
    static const char *const known[] = {"concurrently", "verbose", NULL};
    const struct syntax_statement *syntax = statement->syntax;
    const struct syntax_option *option = option_find(&syntax->options, "concurrently");
    struct catalog_entry entry = {0};
    bool concurrently = false;
    TRY(options_check(&syntax->options, known, err));
    if (option != NULL)
        TRY(option_boolean(option, &concurrently, err));
    enum build_mode mode = concurrently ? BUILD_CONCURRENTLY : BUILD_LOCKED;
    if (syntax->object != SYNTAX_OBJECT_DATABASE) {
        TRY(ddl_find(statement, &syntax->name, syntax->object, false, &entry, err));
        TRY(ddl_check_kind(entry, syntax->object, err));
        TRY(access_check(statement->session, entry.object, PRIVILEGE_MAINTAIN, err));
    }
    if (entry.object != NULL && entry.object->kind == OBJECT_TABLE)
        return reindex(statement, &entry.object->table, entry.index != NULL ? entry.index->id : 0,
                       mode, err);

    const struct catalog *catalog;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *object = catalog_at(catalog, i);
        if (object->kind == OBJECT_TABLE && names_can_see(statement->session, object) &&
            access_allows(statement->session, object, PRIVILEGE_MAINTAIN) &&
            (entry.object == NULL || strcmp(object->schema_name, entry.object->name) == 0))
            TRY(reindex(statement, &object->table, 0, mode, err));
    }
    return STATUS_OK;
}
