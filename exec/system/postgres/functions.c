/* The functions with which PostgreSQL's clients read its catalog. */
#include <strings.h>

#include "exec/access/privileges.h"
#include "exec/session/names.h"
#include "exec/system/definition.h"
#include "exec/system/postgres/objects.h"
#include "exec/system/system.h"
#include "sql/functions/define.h"
#include "sql/parse/keywords.h"
#include "sql/parse/parser.h"
#include "sql/types/array.h"
#include "sql/types/binary.h"

#define OF_CATALOG .flags = (FUNCTION_STABLE | FUNCTION_SERIAL)

static const struct session *caller(const struct call *call)
{
    return call->context->session;
}

/* Frees `text`. An empty one gives NULL. */
static enum status give_buffer(struct call *call, struct buffer *text, struct value *result,
                               struct error *err)
{
    enum status status = value_of_buffer(text, call->arena, result, err);
    result->null = text->size == 0;
    buffer_free(text);
    return status;
}

static enum status give_copy(struct call *call, const char *text, struct value *result,
                             struct error *err)
{
    *result = text != NULL ? value_bytes(slice_of(text)) : VALUE_NULL;
    return value_keep(result, KIND_BYTES, call->arena, err);
}

/* NULL unless the OID is a table's or a view's. */
static const struct table *table_of(const struct call *call, int64_t oid)
{
    struct pg_relation relation = pg_relation_of_oid(caller(call), oid);
    return relation.name != NULL && !relation.is_index && relation.object->kind == OBJECT_TABLE
               ? &relation.object->table
               : NULL;
}

/* ---- Definitions ---- */

SCALAR(format_type)
{
    struct buffer text = {0};
    struct type type;
    if (args[0].null || !type_from_oid((uint32_t)args[0].integer, &type))
        return give_copy(call, args[0].null ? NULL : "???", result, err);
    if (args[1].null || args[1].integer < 0)
        return give_copy(call, type_name(type), result, err);
    type_append_name(&text, type_with_modifier(type, (int32_t)args[1].integer));
    return give_buffer(call, &text, result, err);
}

/* Expressions are kept as SQL, so there is nothing to turn back. */
SCALAR(get_expr)
{
    *result = args[0];
    return STATUS_OK;
}

SCALAR(get_constraintdef)
{
    const struct table *table = table_of(call, (uint32_t)args[0].integer);
    struct buffer text = {0};
    if (table != NULL && args[0].integer >> 32 > 0)
        definition_of_constraint(&text, caller(call)->catalog, caller(call), table,
                                 (uint32_t)(args[0].integer >> 32) - 1);
    return give_buffer(call, &text, result, err);
}

SCALAR(get_indexdef)
{
    struct pg_relation relation = pg_relation_of_oid(caller(call), args[0].integer);
    const struct index *index = &relation.index;
    int64_t column = call->expr->count > 1 ? args[1].integer : 0;
    struct buffer text = {0};
    if (relation.is_index && column == 0) {
        buffer_printf(&text, "CREATE %sINDEX ", index->unique ? "UNIQUE " : "");
        keyword_append_name(&text, relation.name);
        buffer_append_text(&text, " ON ");
        names_append(&text, relation.object->schema_name, relation.object->name);
        buffer_append_text(&text, " USING btree ");
        definition_of_index_body(&text, &relation.object->table, index);
    } else if (relation.is_index && column > 0 &&
               column <= index->declared_fields + index->included_count) {
        int position = pg_index_column(index, (uint32_t)column - 1);
        if (position >= 0)
            keyword_append_name(&text, relation.object->table.columns[position].name);
        else
            buffer_append_text(&text, index->keyspace.fields[column - 1].value.sql);
    }
    return give_buffer(call, &text, result, err);
}

SCALAR(get_viewdef)
{
    const struct table *view = table_of(call, args[0].integer);
    return give_copy(call, view != NULL ? view->view_sql : NULL, result, err);
}

SCALAR(get_serial_sequence)
{
    struct buffer text = {0};
    int64_t oid;
    char *column;
    TRY(postgres_find_object(call->context->session, TYPE_REGCLASS, args[0].bytes, &oid, err));
    TRY_ALLOC(column = arena_text(call->arena, args[1].bytes), err);
    const struct table *table = table_of(call, oid);
    int position = table != NULL ? table_find_column(table, column) : -1;
    if (position < 0)
        return error_set(err, SQLSTATE_UNDEFINED_COLUMN,
                         "column \"%s\" of relation \"%.*s\" does not exist", column,
                         SLICE_ARGS(args[0].bytes));
    const struct object *sequence =
        catalog_owned_sequence(caller(call)->catalog, table->id, table->columns[position].id);
    if (sequence != NULL)
        names_append(&text, sequence->schema_name, sequence->name);
    return give_buffer(call, &text, result, err);
}

SCALAR(obj_description)
{
    struct pg_relation relation = pg_relation_of_oid(caller(call), args[0].integer);
    const struct object *object = catalog_object(caller(call)->catalog, (uint32_t)args[0].integer);
    if (relation.is_index || object == NULL || object->id != args[0].integer ||
        !access_can_see(caller(call), object))
        return give_copy(call, relation.index.comment, result, err);
    return give_copy(call, object->comment, result, err);
}

SCALAR(col_description)
{
    const struct table *table = table_of(call, args[0].integer);
    const struct column *column =
        table != NULL ? pg_column_of_number(table, args[1].integer) : NULL;
    return give_copy(call, column != NULL ? column->comment : NULL, result, err);
}

/* For a kind of object that Bennu does not have. */
SCALAR(of_nothing)
{
    *result = VALUE_NULL;
    return STATUS_OK;
}

/* ---- Names and privileges ---- */

SCALAR(get_userbyid)
{
    return give_copy(call,
                     role_name(caller(call)->catalog, args[0].integer == PG_OWNER_OID
                                                          ? ROLE_OWNER
                                                          : (uint32_t)args[0].integer),
                     result, err);
}

SCALAR(encoding_to_char)
{
    enum { UTF8 = 6 };
    return give_copy(call, args[0].integer == UTF8 ? "UTF8" : "", result, err);
}

SCALAR(table_is_visible)
{
    struct pg_relation relation = pg_relation_of_oid(caller(call), args[0].integer);
    *result = relation.name != NULL ? value_integer(pg_relation_is_visible(caller(call), &relation))
                                    : VALUE_NULL;
    return STATUS_OK;
}

SCALAR(type_is_visible)
{
    struct type type;
    *result = type_from_oid((uint32_t)args[0].integer, &type) ? value_integer(true) : VALUE_NULL;
    return STATUS_OK;
}

SCALAR(my_temp_schema)
{
    const struct session *session = caller(call);
    *result = value_integer(session->has_temporaries
                                ? pg_namespace_oid(session->catalog, session->temporary_schema)
                                : 0);
    return STATUS_OK;
}

SCALAR(never)
{
    *result = value_integer(false);
    return STATUS_OK;
}

/* to_regclass() and its kin. */
SCALAR(to_object)
{
    *result = value_integer(0);
    if (postgres_find_object(call->context->session, call->expr->type.id, args[0].bytes,
                             &result->integer, err) == STATUS_OK)
        return STATUS_OK;
    *result = VALUE_NULL;
    return error_is(err, SQLSTATE_OUT_OF_MEMORY) ? STATUS_ERROR : STATUS_OK;
}

SCALAR(has_privilege)
{
    const struct object *object = catalog_object(caller(call)->catalog, (uint32_t)args[0].integer);
    char *wanted, *rest;
    unsigned privileges = 0;
    TRY_ALLOC(rest = arena_text(call->arena, args[1].bytes), err);
    while ((wanted = strtok_r(rest, ", ", &rest)) != NULL) {
        int64_t bit;
        TRY(choice_parse("privilege", wanted, privilege_names, &bit, err));
        privileges |= 1U << bit;
    }
    *result =
        object != NULL
            ? value_integer((role_privileges(caller(call)->catalog, caller(call)->role, object) &
                             privileges) != 0)
            : VALUE_NULL;
    return STATUS_OK;
}

/* ---- Sizes ---- */

static enum status add_size(struct call *call, const struct keyspace *keyspace, int64_t *size,
                            struct error *err)
{
    struct store_view *view;
    struct region_info *regions;
    size_t count = 0;
    TRY(store_view_open(caller(call)->store, &view, err));
    enum status status =
        store_list_regions(view, keyspace->space, call->arena, &regions, &count, err);
    store_view_close(view);
    for (size_t i = 0; status == STATUS_OK && i < count; i++)
        *size += (int64_t)regions[i].bytes;
    return status;
}

static enum status measure(struct call *call, int64_t oid, bool itself, bool indexes,
                           struct value *result, struct error *err)
{
    struct pg_relation relation = pg_relation_of_oid(caller(call), oid);
    *result = relation.name != NULL ? value_integer(0) : VALUE_NULL;
    /* A primary key is the order of its table, and takes no room of its own. */
    if (relation.name == NULL || relation.is_primary || relation.object->kind != OBJECT_TABLE ||
        relation.object->table.kind != TABLE_STORED)
        return STATUS_OK;
    const struct table *table = &relation.object->table;
    for (uint32_t i = 0; indexes && !relation.is_index && i < table->index_count; i++)
        TRY(add_size(call, &table->indexes[i].keyspace, &result->integer, err));
    return itself ? add_size(call, relation.is_index ? &relation.index.keyspace : &table->keyspace,
                             &result->integer, err)
                  : STATUS_OK;
}

SCALAR(relation_size)
{
    return measure(call, args[0].integer, true, false, result, err);
}

SCALAR(indexes_size)
{
    return measure(call, args[0].integer, false, true, result, err);
}

SCALAR(total_size)
{
    return measure(call, args[0].integer, true, true, result, err);
}

/* ---- Sets ---- */

static enum status start_no_rows(UNUSED struct call *call, UNUSED const struct value *args,
                                 UNUSED struct error *err)
{
    return STATUS_OK;
}

static enum status give_no_rows(UNUSED struct call *call, UNUSED struct vector_buffer *columns,
                                uint32_t *count, UNUSED struct error *err)
{
    *count = 0;
    return STATUS_OK;
}

static const struct set_function no_rows = {.start = start_no_rows, .next = give_no_rows};

enum { REGCLASS = TYPE_REGCLASS, REGTYPE = TYPE_REGTYPE, REGNAMESPACE = TYPE_REGNAMESPACE };

static const struct function functions[] = {
    {"col_description", TEXT, {REGCLASS, INT4}, OF_CATALOG, .scalar = col_description},
    {"format_type", TEXT, {REGTYPE, INT4}, .flags = FUNCTION_TAKES_NULLS, .scalar = format_type},
    {"has_schema_privilege", BOOL, {REGNAMESPACE, TEXT}, OF_CATALOG, .scalar = has_privilege},
    {"has_sequence_privilege", BOOL, {REGCLASS, TEXT}, OF_CATALOG, .scalar = has_privilege},
    {"has_table_privilege", BOOL, {REGCLASS, TEXT}, OF_CATALOG, .scalar = has_privilege},
    {"obj_description", TEXT, {INT8}, OF_CATALOG, .scalar = obj_description},
    {"obj_description", TEXT, {INT8, TEXT}, OF_CATALOG, .scalar = obj_description},
    {"pg_collation_is_visible", BOOL, {INT8}, .scalar = of_nothing},
    {"pg_encoding_to_char", TEXT, {INT4}, .scalar = encoding_to_char},
    {"pg_function_is_visible", BOOL, {INT8}, .scalar = of_nothing},
    {"pg_get_constraintdef", TEXT, {INT8}, OF_CATALOG, .scalar = get_constraintdef},
    {"pg_get_constraintdef", TEXT, {INT8, BOOL}, OF_CATALOG, .scalar = get_constraintdef},
    {"pg_get_expr", TEXT, {TEXT, INT8}, .scalar = get_expr},
    {"pg_get_expr", TEXT, {TEXT, INT8, BOOL}, .scalar = get_expr},
    {"pg_get_indexdef", TEXT, {INT8}, OF_CATALOG, .scalar = get_indexdef},
    {"pg_get_indexdef", TEXT, {INT8, INT4, BOOL}, OF_CATALOG, .scalar = get_indexdef},
    {"pg_get_partkeydef", TEXT, {INT8}, .scalar = of_nothing},
    {"pg_get_ruledef", TEXT, {INT8, BOOL}, .scalar = of_nothing},
    {"pg_get_serial_sequence", TEXT, {TEXT, TEXT}, OF_CATALOG, .scalar = get_serial_sequence},
    {"pg_get_statisticsobjdef_columns", TEXT, {INT8}, .scalar = of_nothing},
    {"pg_get_triggerdef", TEXT, {INT8, BOOL}, .scalar = of_nothing},
    {"pg_get_userbyid", TEXT, {INT8}, OF_CATALOG, .scalar = get_userbyid},
    {"pg_get_viewdef", TEXT, {REGCLASS}, OF_CATALOG, .scalar = get_viewdef},
    {"pg_get_viewdef", TEXT, {REGCLASS, BOOL}, OF_CATALOG, .scalar = get_viewdef},
    {"pg_indexes_size", INT8, {REGCLASS}, OF_CATALOG, .scalar = indexes_size},
    {"pg_is_in_recovery", BOOL, .scalar = never},
    {"pg_is_other_temp_schema", BOOL, {INT8}, .scalar = never},
    {"pg_my_temp_schema", INT8, OF_CATALOG, .scalar = my_temp_schema},
    {"pg_partition_ancestors", REGCLASS, {REGCLASS}, RETURNS_ROWS(no_rows)},
    {"pg_relation_is_publishable", BOOL, {REGCLASS}, .scalar = never},
    {"pg_relation_size", INT8, {REGCLASS}, OF_CATALOG, .scalar = relation_size},
    {"pg_table_is_visible", BOOL, {INT8}, OF_CATALOG, .scalar = table_is_visible},
    {"pg_table_size", INT8, {REGCLASS}, OF_CATALOG, .scalar = relation_size},
    {"pg_total_relation_size", INT8, {REGCLASS}, OF_CATALOG, .scalar = total_size},
    {"pg_type_is_visible", BOOL, {INT8}, .scalar = type_is_visible},
    {"shobj_description", TEXT, {INT8, TEXT}, .scalar = of_nothing},
    {"to_regclass", REGCLASS, {TEXT}, OF_CATALOG, .scalar = to_object},
    {"to_regnamespace", REGNAMESPACE, {TEXT}, OF_CATALOG, .scalar = to_object},
    {"to_regtype", REGTYPE, {TEXT}, OF_CATALOG, .scalar = to_object},
};

FUNCTION_GROUP(postgres_functions, "PostgreSQL's catalog", functions);
