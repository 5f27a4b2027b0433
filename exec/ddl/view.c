#include "exec/ddl/view.h"

#include "exec/commands/command.h"
#include "exec/ddl/drop.h"
#include "exec/ddl/mapping/mapping.h"
#include "exec/session/names.h"
#include "sql/parse/parser.h"

bool view_reads(const struct object *object, uint32_t id)
{
    for (uint32_t i = 0; object->kind == OBJECT_TABLE && i < object->table.view_read_count; i++)
        if (object->table.view_reads[i] == id)
            return true;
    return false;
}

/* ---- CREATE VIEW ---- */

static enum status name_columns(struct statement *statement, const struct query *query,
                                const syntax_name_list *names, struct table *view,
                                struct error *err)
{
    struct column *columns;
    size_t count = query->outputs.count;
    if (names->count > count)
        return error_set(err, SQLSTATE_SYNTAX_ERROR,
                         "CREATE VIEW specifies more column names than columns");
    TRY_NEW(columns, &statement->run_arena, count, err);
    for (size_t i = 0; i < count; i++) {
        const char *name = i < names->count ? names->items[i].name : query->output_names[i];
        columns[i] =
            (struct column){name, (uint32_t)i, query->columns.items[query->outputs.items[i]].type,
                            .fill = VALUE_NULL};
        for (size_t k = 0; k < i; k++)
            if (strcmp(columns[k].name, name) == 0)
                return error_set(err, SQLSTATE_DUPLICATE_COLUMN,
                                 "column \"%s\" specified more than once", name);
    }
    view->columns = columns;
    view->column_count = (uint32_t)count;
    return STATUS_OK;
}

static enum status check_replacement(const struct table *old, const struct table *view,
                                     struct error *err)
{
    if (old->mapped_table != NULL)
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE,
                         "view \"%s\" maps an HBase table, and cannot be replaced", old->name);
    if (view->column_count < old->column_count)
        return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION, "cannot drop columns from view");
    for (uint32_t i = 0; i < old->column_count; i++) {
        const struct column *before = &old->columns[i], *after = &view->columns[i];
        if (strcmp(before->name, after->name) != 0)
            return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot change name of view column \"%s\" to \"%s\"", before->name,
                             after->name);
        if (!type_equal(before->type, after->type))
            return error_set(err, SQLSTATE_INVALID_TABLE_DEFINITION,
                             "cannot change data type of view column \"%s\" from %s to %s",
                             before->name, type_name(before->type), type_name(after->type));
    }
    for (uint32_t i = 0; i < view->view_read_count; i++)
        if (view->view_reads[i] == old->id)
            return error_set(err, SQLSTATE_INVALID_OBJECT_DEFINITION,
                             "view \"%s\" would read itself", old->name);
    return STATUS_OK;
}

/* Binds under the shared lock of all that the query reads, which so cannot change before commit. */
static enum status bind_locked(struct statement *statement, const struct syntax_query *syntax,
                               struct query **query, struct error *err)
{
    struct bind_request request = statement_bind_request(statement);
    const struct catalog *catalog;
    do {
        TRY(ddl_hold_catalog(statement, &catalog, err));
        TRY(bind_query(&request, syntax, query, err));
        for (size_t i = 0; i < (*query)->tables.count; i++)
            TRY(transaction_lock(statement->session, (*query)->tables.items[i]->id,
                                 STORE_LOCK_SHARED, err));
    } while (catalog != statement->session->catalog);
    if ((*query)->parameter_count > 0)
        return error_set(err, SQLSTATE_UNDEFINED_PARAMETER, "a view cannot have parameters");
    return STATUS_OK;
}

enum status command_create_view(struct statement *statement, struct error *err)
{
    const struct syntax_create_view *create = statement->syntax->create_view;
    struct session *session = statement->session;
    struct object draft = {OBJECT_TABLE, .table = {.kind = TABLE_VIEW}};
    struct query *query;
    if (create->mapping != NULL)
        return mapping_create(statement, err);
    TRY(bind_locked(statement, create->query, &query, err));
    struct bind_request request = statement_bind_request(statement);
    TRY(bind_pin_view(&request, create->sql, NULL, NULL, &draft.table.view_sql, err));
    TRY(name_columns(statement, query, &create->columns, &draft.table, err));
    uint32_t *reads;
    bool temporary = create->temporary;
    TRY_NEW(reads, &statement->run_arena, query->tables.count, err);
    for (size_t i = 0; i < query->tables.count; i++) {
        reads[i] = query->tables.items[i]->id;
        temporary |= schema_is_temporary(query->tables.items[i]->schema_name);
    }
    draft.table.view_reads = reads;
    draft.table.view_read_count = (uint32_t)query->tables.count;

    struct syntax_name name = create->name;
    TRY(names_creation_schema(session, &create->name, temporary, &name.qualifier, err));
    TRY_ALLOC(name.qualifier = arena_text(&statement->run_arena, slice_of(name.qualifier)), err);
    if (!create->replace || names_find(session, name.qualifier, name.name).object == NULL) {
        TRY(ddl_start_relation(statement, &name, temporary, &draft, err));
        return draft.id != 0 ? transaction_change_catalog(session, draft.id, &draft, err)
                             : STATUS_OK;
    }
    struct catalog_entry old;
    TRY(ddl_open(statement, &name, SYNTAX_OBJECT_VIEW, false, &old, err));
    TRY(check_replacement(&old.object->table, &draft.table, err));
    struct table view = draft.table;
    object_copy_definition(&draft, old.object);
    draft.table = view;
    TRY(transaction_change_catalog(session, draft.id, &draft, err));
    return views_check_dependents(statement, draft.id, false, err);
}

/* ---- When tables change ---- */

static enum status parse_view(struct arena *arena, const struct table *view,
                              const struct syntax_query **query, struct error *err)
{
    struct syntax_statement *syntax;
    size_t used;
    TRY(parse_statement(arena, slice_of(view->view_sql), &syntax, &used, err));
    *query = syntax->query;
    return STATUS_OK;
}

/* Whether the view still binds to the columns that it has. Only a lack of memory is an error. */
static enum status check_view(struct statement *statement, const struct resolver *resolver,
                              const struct table *view, bool *whole, struct error *err)
{
    struct bind_request request = statement_bind_request(statement);
    const struct syntax_query *syntax;
    struct query *query;
    request.resolver = resolver;
    TRY(parse_view(request.arena, view, &syntax, err));
    *whole = bind_query(&request, syntax, &query, err) == STATUS_OK;
    if (!*whole)
        return error_is(err, SQLSTATE_OUT_OF_MEMORY) ? STATUS_ERROR : STATUS_OK;
    *whole = query->outputs.count >= view->column_count;
    for (uint32_t i = 0; *whole && i < view->column_count; i++)
        *whole =
            type_equal(query->columns.items[query->outputs.items[i]].type, view->columns[i].type);
    return STATUS_OK;
}

enum status views_check_dependents(struct statement *statement, uint32_t id, bool cascade,
                                   struct error *err)
{
    struct session *session = statement->session;
    const struct catalog *catalog;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *view = catalog_at(catalog, i);
        bool whole = true;
        if (view_reads(view, id) && names_can_see(session, view) &&
            catalog_object(session->catalog, view->id) != NULL)
            TRY(check_view(statement, &session->resolver, &view->table, &whole, err));
        if (whole)
            continue;
        if (!cascade) {
            error_set(err, SQLSTATE_DEPENDENT_OBJECTS_EXIST,
                      "cannot make this change because other objects depend on what it changes");
            error_detail(err, "view %s would no longer work", view->name);
            return error_hint(err, "Drop the view first, or with DROP add CASCADE.");
        }
        session_notify(session, SEVERITY_NOTICE, SQLSTATE_SUCCESS, "drop cascades to view %s",
                       view->name);
        TRY(drop_objects(statement, &(id_list){(uint32_t[]){view->id}, 1}, true, err));
    }
    return STATUS_OK;
}

/* Finds names as the session does, but gives `table` in place of the one with its id. */
struct substitution {
    struct resolver resolver;
    const struct resolver *base;
    struct table table;
};

static enum status find_substitute(const struct resolver *resolver, const char *schema,
                                   const char *name, const struct table **table, struct error *err)
{
    const struct substitution *substitution =
        CONTAINER_OF(resolver, const struct substitution, resolver);
    TRY(substitution->base->find_table(substitution->base, schema, name, table, err));
    if (*table != NULL && (*table)->id == substitution->table.id)
        *table = &substitution->table;
    return STATUS_OK;
}

static const char *suggest_nothing(const struct resolver *resolver, const char *name)
{
    (void)resolver;
    (void)name;
    return NULL;
}

enum status views_check_unused(struct statement *statement, const struct table *table,
                               uint32_t position, struct error *err)
{
    const struct session *session = statement->session;
    struct substitution hiding = {{find_substitute, suggest_nothing}, &session->resolver, *table};
    struct column *columns;
    TRY_ALLOC(hiding.table.columns = columns = arena_copy(&statement->run_arena, table->columns,
                                                          table->column_count * sizeof *columns),
              err);
    columns[position].name = "";
    for (size_t i = 0; i < catalog_count(session->catalog); i++) {
        const struct object *view = catalog_at(session->catalog, i);
        bool whole = true;
        if (view_reads(view, table->id) && names_can_see(session, view))
            TRY(check_view(statement, &hiding.resolver, &view->table, &whole, err));
        if (!whole) {
            error_set(err, SQLSTATE_UNSUPPORTED,
                      "cannot alter type of a column used by a view or rule");
            return error_detail(err, "view %s depends on column \"%s\"", view->name,
                                table->columns[position].name);
        }
    }
    return STATUS_OK;
}

enum status views_follow_rename(struct statement *statement, const struct table *from,
                                const struct table *to, struct error *err)
{
    struct session *session = statement->session;
    struct bind_request request = statement_bind_request(statement);
    const struct catalog *catalog;
    TRY(ddl_hold_catalog(statement, &catalog, err));
    /* Each is bound before any changes, since one may read another. */
    LIST(struct object *) drafts = {0};
    for (size_t i = 0; i < catalog_count(catalog); i++) {
        const struct object *view = catalog_at(catalog, i);
        if (!view_reads(view, from->id) || !names_can_see(session, view))
            continue;
        struct object *draft;
        TRY_NEW(draft, request.arena, 1, err);
        object_copy_definition(draft, view);
        TRY(bind_pin_view(&request, view->table.view_sql, from, to, &draft->table.view_sql, err));
        if (strcmp(draft->table.view_sql, view->table.view_sql) != 0)
            TRY_PUSH(request.arena, &drafts, err, draft);
    }
    for (size_t i = 0; i < drafts.count; i++) {
        TRY(transaction_lock(session, drafts.items[i]->id, STORE_LOCK_EXCLUSIVE, err));
        TRY(transaction_change_catalog(session, drafts.items[i]->id, drafts.items[i], err));
    }
    return STATUS_OK;
}
