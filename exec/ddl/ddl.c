#include "exec/ddl/ddl.h"

#include <stdio.h>

#include "base/hash.h"
#include "exec/session/names.h"
#include "exec/system/usage.h"

static const struct {
    const char *noun;
    const char *word;
} kinds[] = {
    [SYNTAX_OBJECT_TABLE] = {"table", "TABLE"},
    [SYNTAX_OBJECT_INDEX] = {"index", "INDEX"},
    [SYNTAX_OBJECT_VIEW] = {"view", "VIEW"},
    [SYNTAX_OBJECT_SEQUENCE] = {"sequence", "SEQUENCE"},
    [SYNTAX_OBJECT_SCHEMA] = {"schema", "SCHEMA"},
    [SYNTAX_OBJECT_ROLE] = {"role", "ROLE"},
    [SYNTAX_OBJECT_DATABASE] = {"database", "DATABASE"},
    [SYNTAX_OBJECT_COLUMN] = {"column", "COLUMN"},
    [SYNTAX_OBJECT_CONSTRAINT] = {"constraint", "CONSTRAINT"},
};

const char *ddl_noun(enum syntax_object kind)
{
    return kinds[kind].noun;
}

enum syntax_object ddl_kind(struct catalog_entry entry)
{
    if (entry.index != NULL)
        return SYNTAX_OBJECT_INDEX;
    if (entry.object->kind == OBJECT_ROLE)
        return SYNTAX_OBJECT_ROLE;
    if (entry.object->kind == OBJECT_TABLE)
        return table_is_own(&entry.object->table) ? SYNTAX_OBJECT_TABLE : SYNTAX_OBJECT_VIEW;
    return entry.object->kind == OBJECT_SEQUENCE ? SYNTAX_OBJECT_SEQUENCE : SYNTAX_OBJECT_SCHEMA;
}

const char *ddl_name(struct catalog_entry entry)
{
    return entry.index != NULL ? entry.index->keyspace.name : entry.object->name;
}

enum status ddl_tag(struct statement *statement, const char *verb, enum syntax_object kind,
                    struct error *err)
{
    const char *tag;
    TRY_ALLOC(tag = arena_printf(&statement->run_arena, "%s %s", verb, kinds[kind].word), err);
    statement->tag = tag;
    return STATUS_OK;
}

static void release_object(void *object)
{
    object_release(object);
}

enum status ddl_hold(struct statement *statement, const struct object *object, struct error *err)
{
    object_retain(object);
    return arena_defer(&statement->run_arena, release_object, (void *)object, err);
}

enum status ddl_hold_catalog(struct statement *statement, const struct catalog **catalog,
                             struct error *err)
{
    *catalog = statement->session->catalog;
    return catalog_hold(*catalog, &statement->run_arena, err);
}

/* ---- Finding ---- */

enum status ddl_skip_if(struct statement *statement, bool allowed, const char *sqlstate,
                        struct error *err)
{
    if (!allowed || !error_is(err, sqlstate))
        return STATUS_ERROR;
    bool exists = strstr(err->message, "already exists") != NULL;
    session_notify(statement->session, SEVERITY_NOTICE, exists ? sqlstate : SQLSTATE_SUCCESS,
                   "%s, skipping", err->message);
    return STATUS_OK;
}

enum status ddl_check_kind(struct catalog_entry entry, enum syntax_object kind, struct error *err)
{
    if (ddl_kind(entry) == kind)
        return STATUS_OK;
    error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not %s %s", ddl_name(entry),
              kind == SYNTAX_OBJECT_INDEX ? "an" : "a", ddl_noun(kind));
    if (ddl_kind(entry) != SYNTAX_OBJECT_VIEW || entry.object->table.mapped_table == NULL)
        return STATUS_ERROR;
    return error_detail(err, "It is a read-only view over HBase table \"%s\".",
                        entry.object->table.mapped_table);
}

static enum status report_missing(struct statement *statement, const struct syntax_name *name,
                                  enum syntax_object kind, struct error *err)
{
    const struct resolver *resolver = &statement->session->resolver;
    bool dropping = statement->syntax != NULL && statement->syntax->kind == SYNTAX_DROP;
    const char *sqlstate = SQLSTATE_UNDEFINED_TABLE;
    if (kind == SYNTAX_OBJECT_SCHEMA)
        sqlstate = SQLSTATE_UNDEFINED_SCHEMA;
    else if (kind == SYNTAX_OBJECT_INDEX && dropping)
        sqlstate = SQLSTATE_UNDEFINED_OBJECT;
    error_set(err, sqlstate, "%s \"%s%s%s\" does not exist",
              dropping || kind == SYNTAX_OBJECT_SCHEMA ? ddl_noun(kind) : "relation",
              name->qualifier != NULL ? name->qualifier : "", name->qualifier != NULL ? "." : "",
              name->name);
    const char *similar =
        kind == SYNTAX_OBJECT_TABLE ? resolver->similar_table(resolver, name->name) : NULL;
    return similar != NULL ? error_hint(err, "Did you mean \"%s\"?", similar) : STATUS_ERROR;
}

enum status ddl_find(struct statement *statement, const struct syntax_name *name,
                     enum syntax_object kind, bool if_exists, struct catalog_entry *entry,
                     struct error *err)
{
    struct session *session = statement->session;
    if (kind > SYNTAX_OBJECT_SCHEMA)
        return error_set(err, SQLSTATE_UNSUPPORTED, "%s is not supported for a %s", statement->tag,
                         ddl_noun(kind));
    if (kind == SYNTAX_OBJECT_SCHEMA)
        *entry = (struct catalog_entry){
            catalog_find_global(session->catalog, OBJECT_SCHEMA, name->name)};
    else
        *entry = names_find(session, name->qualifier, name->name);
    if (entry->object != NULL) {
        TRY(ddl_hold(statement, entry->object, err));
        return kind == SYNTAX_OBJECT_TABLE ? STATUS_OK : ddl_check_kind(*entry, kind, err);
    }
    report_missing(statement, name, kind, err);
    return ddl_skip_if(statement, if_exists, err->sqlstate, err);
}

static enum status add_once(struct arena *arena, id_list *ids, uint32_t id, struct error *err)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return STATUS_OK;
    TRY_PUSH(arena, ids, err, id);
    return STATUS_OK;
}

enum status ddl_lock(struct statement *statement, uint32_t id, const struct object **object,
                     struct error *err)
{
    struct session *session = statement->session;
    struct arena *arena = &statement->run_arena;
    id_list connected = {0};
    TRY(add_once(arena, &connected, id, err));
    for (size_t next = 0; next < connected.count; next++) {
        TRY(transaction_lock(session, connected.items[next], STORE_LOCK_EXCLUSIVE, err));
        const struct table *table = catalog_table(session->catalog, connected.items[next]);
        if (table == NULL)
            continue;
        size_t count;
        const struct reference *references =
            catalog_references(session->catalog, table->id, &count);
        for (size_t i = 0; i < count; i++)
            TRY(add_once(arena, &connected, references[i].child->id, err));
        for (uint32_t i = 0; i < table->foreign_key_count; i++)
            TRY(add_once(arena, &connected, table->foreign_keys[i].parent, err));
    }
    *object = catalog_object(session->catalog, id);
    return *object != NULL ? ddl_hold(statement, *object, err) : STATUS_OK;
}

/*
 * Locks shared to add rows, and otherwise for a change. While the lock was awaited the name may
 * have passed to another object, so it looks again.
 */
static enum status find_and_lock(struct statement *statement, const struct syntax_name *name,
                                 enum syntax_object kind, bool if_exists, unsigned privileges,
                                 struct catalog_entry *entry, struct error *err)
{
    for (uint32_t locked = 0;;) {
        const struct object *newest;
        TRY(ddl_find(statement, name, kind, if_exists, entry, err));
        if (entry->object != NULL)
            TRY(access_check(statement->session, entry->object, privileges, err));
        if (entry->object == NULL || entry->object->id == locked)
            return STATUS_OK;
        if (object_is_built_in(entry->object))
            return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                             "permission denied: \"%s\" is part of the system", name->name);
        locked = entry->object->id;
        TRY(privileges & PRIVILEGE_INSERT
                ? transaction_lock(statement->session, locked, STORE_LOCK_SHARED, err)
                : ddl_lock(statement, locked, &newest, err));
    }
}

enum status ddl_open(struct statement *statement, const struct syntax_name *name,
                     enum syntax_object kind, bool if_exists, struct catalog_entry *entry,
                     struct error *err)
{
    return find_and_lock(statement, name, kind, if_exists, PRIVILEGE_OWN, entry, err);
}

static enum status as_stored(struct catalog_entry entry, const struct table **table,
                             struct error *err)
{
    TRY(ddl_check_kind(entry, SYNTAX_OBJECT_TABLE, err));
    *table = &entry.object->table;
    return STATUS_OK;
}

enum status ddl_find_stored(struct statement *statement, const struct syntax_name *name,
                            unsigned privileges, const struct table **table, struct error *err)
{
    struct catalog_entry entry;
    TRY(ddl_find(statement, name, SYNTAX_OBJECT_TABLE, false, &entry, err));
    TRY(access_check(statement->session, entry.object, privileges, err));
    return as_stored(entry, table, err);
}

enum status ddl_open_stored(struct statement *statement, const struct syntax_name *name,
                            unsigned privileges, const struct table **table, struct error *err)
{
    struct catalog_entry entry;
    TRY(find_and_lock(statement, name, SYNTAX_OBJECT_TABLE, false, privileges, &entry, err));
    return as_stored(entry, table, err);
}

enum status ddl_open_for_writing(struct statement *statement, const struct syntax_name *name,
                                 bool upsert, const struct table **table, struct error *err)
{
    struct catalog_entry entry;
    TRY(find_and_lock(statement, name, SYNTAX_OBJECT_TABLE, false,
                      PRIVILEGE_INSERT | (upsert ? PRIVILEGE_UPDATE : 0), &entry, err));
    TRY(ddl_hold_catalog(statement, &statement->execution.catalog, err));
    return as_stored(entry, table, err);
}

enum status ddl_check_index_table(struct statement *statement, struct catalog_entry index,
                                  const struct syntax_name *table, struct error *err)
{
    const struct table *named;
    if (table->name == NULL)
        return STATUS_OK;
    TRY(ddl_find_stored(statement, table, 0, &named, err));
    if (named->id == index.object->id)
        return STATUS_OK;
    return error_at(err, table->position, SQLSTATE_UNDEFINED_OBJECT,
                    "index \"%s\" is on table \"%s\", not on \"%s\"", ddl_name(index),
                    index.object->name, named->name);
}

/* ---- Naming ---- */

enum status ddl_lock_name(struct statement *statement, const char *schema, const char *name,
                          struct error *err)
{
    /* The top bit keeps these apart from object ids. */
    uint64_t lock = hash_bytes_seeded(slice_of(name), hash_bytes(slice_of(schema)));
    return transaction_lock(statement->session, lock | UINT64_C(1) << 63, STORE_LOCK_EXCLUSIVE,
                            err);
}

enum status ddl_claim_name(struct statement *statement, const char *schema, const char *name,
                           struct error *err)
{
    struct session *session = statement->session;
    const struct object *owner = catalog_find_global(session->catalog, OBJECT_SCHEMA, schema);
    uint32_t owner_id = owner != NULL ? owner->id : 0;
    if (owner_id != 0)
        TRY(transaction_lock(session, owner_id, STORE_LOCK_SHARED, err));
    TRY(ddl_lock_name(statement, schema, name, err));
    owner = catalog_find_global(session->catalog, OBJECT_SCHEMA, schema);
    if (!schema_is_temporary(schema) && (owner == NULL || owner->id != owner_id))
        return error_set(err, SQLSTATE_UNDEFINED_SCHEMA, "schema \"%s\" does not exist", schema);
    if (catalog_find(session->catalog, schema, name).object != NULL)
        return error_set(err, SQLSTATE_DUPLICATE_TABLE, "relation \"%s\" already exists", name);
    return STATUS_OK;
}

enum status ddl_new_id(struct statement *statement, uint32_t *id, struct error *err)
{
    return counters_next_object_id(statement->session->database->counters, id, err);
}

enum status ddl_start_relation(struct statement *statement, const struct syntax_name *name,
                               bool temporary, struct object *draft, struct error *err)
{
    struct session *session = statement->session;
    const char *schema;
    TRY(names_creation_schema(session, name, temporary, &schema, err));
    TRY_ALLOC(draft->schema_name = arena_text(&statement->run_arena, slice_of(schema)), err);
    draft->name = name->name;
    draft->id = 0;
    draft->owner = session->role;
    session->has_temporaries |= schema_is_temporary(schema);
    if (ddl_claim_name(statement, draft->schema_name, name->name, err) == STATUS_OK)
        return ddl_new_id(statement, &draft->id, err);
    return ddl_skip_if(statement, statement->syntax->if_exists, SQLSTATE_DUPLICATE_TABLE, err);
}

/* At most `size` bytes of `text`, ending between characters. */
static int clip(const char *text, size_t size)
{
    while (size > 0 && (text[size] & 0xc0) == 0x80)
        size--;
    return (int)size;
}

enum status ddl_choose_name(struct arena *arena, const char *table, const char *columns,
                            const char *suffix, name_test *taken, void *context, const char **name,
                            struct error *err)
{
    for (unsigned number = 0;; number++) {
        const char *candidate;
        char ending[32];
        size_t room = LIMIT_NAME_SIZE - (columns[0] != '\0');
        room -= (size_t)snprintf(ending, sizeof ending, "_%s%.0u", suffix, number);
        size_t table_size = strlen(table);
        size_t columns_size = strlen(columns);
        while (table_size + columns_size > room)
            --*(table_size > columns_size ? &table_size : &columns_size);
        TRY_ALLOC(candidate = arena_printf(arena, "%.*s%s%.*s%s", clip(table, table_size), table,
                                           columns[0] != '\0' ? "_" : "",
                                           clip(columns, columns_size), columns, ending),
                  err);
        if (!taken(context, candidate)) {
            *name = candidate;
            return STATUS_OK;
        }
    }
}

static void report_build(void *context, uint64_t done, uint64_t total)
{
    struct statement *statement = context;
    usage_note_build(statement->session->database->usage, statement->building, done, total);
    session_report_progress(statement->session, "rows", done, total);
}

struct index_job ddl_index_job(struct statement *statement, const struct table *table,
                               const struct index *index)
{
    const struct execution *execution = &statement->execution;
    statement->building = index->id;
    return (struct index_job){.store = execution->store,
                              .session = execution->session,
                              .view = execution->view,
                              .pool = execution->pool,
                              .context = execution->context,
                              .table = table,
                              .index = index,
                              .progress = report_build,
                              .progress_context = statement};
}
