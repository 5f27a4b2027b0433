#include "exec/system/postgres/objects.h"

#include <inttypes.h>

#include "exec/access/privileges.h"
#include "exec/session/names.h"
#include "sql/bind/binder.h"
#include "sql/parse/keywords.h"
#include "sql/parse/parser.h"

/* A session's temporary schema is no object; each session sees only its own. */
#define TEMPORARY_SCHEMA_OID 12

struct pg_relation pg_relation_at(const struct object *object, uint32_t n)
{
    const struct table *table = &object->table;
    bool is_table = object->kind == OBJECT_TABLE;
    if (n-- == 0)
        return (struct pg_relation){
            object->id, is_table || object->kind == OBJECT_SEQUENCE ? object->name : NULL, object};
    if (is_table && table->key_name != NULL && n-- == 0) {
        struct index key = {.keyspace = table->keyspace,
                            .declared_fields = table->keyspace.field_count,
                            .unique = true};
        return (struct pg_relation){
            constraint_oid(table, 0), table->key_name, object, true, true, key};
    }
    if (!is_table || n >= table->index_count)
        return (struct pg_relation){0};
    return (struct pg_relation){
        table->indexes[n].id, table->indexes[n].keyspace.name, object, true, false,
        table->indexes[n]};
}

/* By `name` if it is given, and otherwise by `oid`. */
static struct pg_relation find_in(const struct session *session, const struct object *object,
                                  int64_t oid, const char *name)
{
    struct pg_relation relation = {0};
    for (uint32_t n = 0; object != NULL && (relation = pg_relation_at(object, n)).name != NULL; n++)
        if (name != NULL ? strcmp(relation.name, name) == 0 : relation.oid == oid)
            return access_can_see(session, object) ? relation : (struct pg_relation){0};
    return relation;
}

struct pg_relation pg_relation_of_oid(const struct session *session, int64_t oid)
{
    const struct object *object = catalog_object(session->catalog, (uint32_t)oid);
    struct pg_relation relation = find_in(session, object, oid, NULL);
    for (size_t i = 0;
         object == NULL && relation.name == NULL && i < catalog_count(session->catalog); i++)
        relation = find_in(session, catalog_at(session->catalog, i), oid, NULL);
    return relation;
}

struct pg_relation pg_relation_of_name(const struct session *session, const char *schema,
                                       const char *name)
{
    const struct object *object = names_find(session, schema, name).object;
    /* The name of a primary key is not among a schema's, so it takes a search. */
    for (size_t i = 0; object == NULL && i < catalog_count(session->catalog); i++) {
        const struct object *table = catalog_at(session->catalog, i);
        if (table->kind == OBJECT_TABLE && table->table.key_name != NULL &&
            strcmp(table->table.key_name, name) == 0 &&
            names_find(session, schema, table->name).object == table)
            object = table;
    }
    return find_in(session, object, 0, name);
}

bool pg_relation_is_visible(const struct session *session, const struct pg_relation *relation)
{
    return names_find(session, NULL, relation->is_primary ? relation->object->name : relation->name)
               .object == relation->object;
}

int64_t pg_namespace_oid(const struct catalog *catalog, const char *schema)
{
    const struct object *object = catalog_find_global(catalog, OBJECT_SCHEMA, schema);
    return object != NULL ? object->id : schema_is_temporary(schema) ? TEMPORARY_SCHEMA_OID : 0;
}

/* The position of the hidden key, or one past all columns. */
static uint32_t hidden_position(const struct table *table)
{
    return table->kind == TABLE_STORED && table->key_name == NULL
               ? table->keyspace.fields[0].value.expr->index
               : table->column_count;
}

int64_t pg_column_number(const struct table *table, uint32_t position)
{
    return position + (position < hidden_position(table));
}

const struct column *pg_column_of_number(const struct table *table, int64_t number)
{
    int64_t position = number - (number <= hidden_position(table));
    return number >= 1 && position < table->column_count ? &table->columns[position] : NULL;
}

int pg_index_column(const struct index *index, uint32_t i)
{
    if (i >= index->declared_fields)
        return (int)index->included[i - index->declared_fields];
    const struct expr *field = index->keyspace.fields[i].value.expr;
    return field->kind == EXPR_COLUMN ? (int)field->index : -1;
}

static enum status find_type(struct arena *arena, struct slice name, int64_t *oid,
                             struct error *err)
{
    const char *cast;
    struct syntax_expr *syntax;
    struct type type;
    TRY_ALLOC(cast = arena_printf(arena, "NULL::%.*s", SLICE_ARGS(name)), err);
    TRY(parse_expression(arena, slice_of(cast), &syntax, err));
    if (syntax->kind != SYNTAX_CAST || syntax->args.items[0]->kind != SYNTAX_NULL)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "invalid type name \"%.*s\"",
                         SLICE_ARGS(name));
    TRY(bind_type(syntax->type, &type, err));
    *oid = type_oid(type);
    return STATUS_OK;
}

static enum status find_object(const struct session *session, int kind, struct slice text,
                               struct arena *arena, int64_t *oid, struct error *err)
{
    struct syntax_name name;
    if (kind == TYPE_REGTYPE)
        return find_type(arena, text, oid, err);
    TRY(parse_name(arena, text, &name, err));
    bool is_schema = kind == TYPE_REGNAMESPACE;
    *oid = is_schema ? pg_namespace_oid(session->catalog, name.name)
                     : pg_relation_of_name(session, name.qualifier, name.name).oid;
    if (*oid != 0)
        return STATUS_OK;
    return error_set(err, is_schema ? SQLSTATE_UNDEFINED_SCHEMA : SQLSTATE_UNDEFINED_TABLE,
                     "%s \"%.*s\" does not exist", is_schema ? "schema" : "relation",
                     SLICE_ARGS(text));
}

enum status postgres_find_object(void *session, int kind, struct slice name, int64_t *oid,
                                 struct error *err)
{
    struct arena arena = {0};
    enum status status = find_object(session, kind, name, &arena, oid, err);
    arena_free(&arena);
    if (status != STATUS_OK)
        err->position = 0;
    return status;
}

void postgres_name_object(void *context, int kind, int64_t oid, struct buffer *out)
{
    const struct session *session = context;
    struct pg_relation relation =
        kind == TYPE_REGCLASS ? pg_relation_of_oid(session, oid) : (struct pg_relation){0};
    const struct object *schema =
        kind == TYPE_REGNAMESPACE ? catalog_object(session->catalog, (uint32_t)oid) : NULL;
    if (relation.name != NULL && pg_relation_is_visible(session, &relation))
        keyword_append_name(out, relation.name);
    else if (relation.name != NULL)
        names_append(out, relation.object->schema_name, relation.name);
    else if (schema != NULL && schema->kind == OBJECT_SCHEMA)
        keyword_append_name(out, schema->name);
    else
        buffer_printf(out, oid != 0 ? "%" PRId64 : "-", oid);
}
