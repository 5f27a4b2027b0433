/* Each row has the leading columns of its table in pg_catalog.c, in that order. */
#include "exec/system/postgres/readers.h"

#include "exec/session/names.h"
#include "exec/system/definition.h"
#include "exec/system/postgres/objects.h"
#include "sql/types/array.h"
#include "sql/types/binary.h"

#define PG_NAMESPACE_OID 2615

#define FOR_RELATIONS(relation, object) \
    struct pg_relation relation;        \
    for (uint32_t n_ = 0; (relation = pg_relation_at(object, n_)).name != NULL; n_++)

static struct value number(int64_t value)
{
    return value_integer(value);
}

enum status pg_read_namespace(struct system_rows *rows, const struct object *object,
                              struct error *err)
{
    if (object->kind != OBJECT_SCHEMA || object->name[0] == '\0')
        return STATUS_OK;
    return system_add_row(
        rows,
        SYSTEM_ROW(number(object->id), system_text(object->name), number(role_oid(object->owner))),
        err);
}

enum status pg_read_temporary_namespace(struct system_rows *rows, struct error *err)
{
    const struct session *session = rows->session;
    if (!session->has_temporaries)
        return STATUS_OK;
    return system_add_row(
        rows,
        SYSTEM_ROW(number(pg_namespace_oid(rows->catalog, session->temporary_schema)),
                   system_text(session->temporary_schema), number(role_oid(session->role))),
        err);
}

static const char *relation_kind(const struct pg_relation *relation)
{
    if (relation->is_index || relation->object->kind == OBJECT_SEQUENCE)
        return relation->is_index ? "i" : "S";
    return table_is_own(&relation->object->table) ? "r" : "v";
}

static int64_t attribute_count(const struct pg_relation *relation)
{
    const struct table *table = &relation->object->table;
    if (relation->is_index)
        return relation->index.declared_fields + relation->index.included_count;
    return relation->object->kind != OBJECT_TABLE
               ? 0
               : table->column_count - (table->kind == TABLE_STORED && table->key_name == NULL);
}

enum status pg_read_class(struct system_rows *rows, const struct object *object, struct error *err)
{
    const struct table *table = &object->table;
    FOR_RELATIONS(relation, object)
    {
        bool stored = !relation.is_index && system_is_stored(object);
        struct region_list regions = {0};
        size_t references = 0;
        if (stored) {
            catalog_references(rows->catalog, table->id, &references);
            TRY(system_list_regions(rows, &table->keyspace, &regions, err));
        }
        TRY(system_add_row(
            rows,
            SYSTEM_ROW(number(relation.oid), system_text(relation.name),
                       number(pg_namespace_oid(rows->catalog, object->schema_name)),
                       system_text(relation_kind(&relation)), number(role_oid(object->owner)),
                       number(relation.is_index ? PG_BTREE_OID
                              : stored          ? PG_HEAP_OID
                                                : 0),
                       system_text(schema_is_temporary(object->schema_name) ? "t" : "p"),
                       number(attribute_count(&relation)), number(stored ? table->check_count : 0),
                       number(stored && (table->key_name != NULL || table->index_count > 0)),
                       number(stored && references + table->foreign_key_count > 0),
                       value_real((float)regions.total.row_estimate)),
            err));
    }
    return STATUS_OK;
}

static bool has_default(const struct column *column)
{
    return column->default_value.sql != NULL && !column_is_identity(column);
}

static enum status add_attribute(struct system_rows *rows, int64_t oid, int64_t position,
                                 const struct column *column, struct error *err)
{
    const char *identity = column->source == COLUMN_IDENTITY_ALWAYS ? "a"
                           : column_is_identity(column)             ? "d"
                                                                    : "";
    return system_add_row(rows,
                          SYSTEM_ROW(number(oid), system_text(column->name),
                                     number(type_oid(column->type)), number(position),
                                     number(type_modifier(column->type)), number(column->not_null),
                                     number(has_default(column)), system_text(identity),
                                     system_text(column->source == COLUMN_GENERATED ? "s" : ""),
                                     number(column->type.array)),
                          err);
}

enum status pg_read_attribute(struct system_rows *rows, const struct object *object,
                              struct error *err)
{
    const struct table *table = &object->table;
    FOR_RELATIONS(relation, object)
    {
        for (uint32_t i = 0; i < attribute_count(&relation); i++) {
            int position = relation.is_index ? pg_index_column(&relation.index, i) : 0;
            struct column column = {"expr"};
            if (!relation.is_index)
                column = *pg_column_of_number(table, i + 1);
            else if (position >= 0)
                column = (struct column){table->columns[position].name,
                                         .type = table->columns[position].type};
            else
                column.type = relation.index.keyspace.fields[i].value.expr->type;
            TRY(add_attribute(rows, relation.oid, i + 1, &column, err));
        }
    }
    return STATUS_OK;
}

enum status pg_read_attrdef(struct system_rows *rows, const struct object *object,
                            struct error *err)
{
    const struct table *table = &object->table;
    for (uint32_t i = 0; system_is_stored(object) && i < table->column_count; i++)
        if (has_default(&table->columns[i]))
            TRY(system_add_row(rows,
                               SYSTEM_ROW(number(constraint_oid(table, i)), number(table->id),
                                          number(pg_column_number(table, i)),
                                          system_text(table->columns[i].default_value.sql)),
                               err));
    return STATUS_OK;
}

/* The items of an array of integers, which start as 0. */
struct numbers {
    struct value *items;
    size_t count;
};

static enum status start_numbers(struct system_rows *rows, size_t count, struct numbers *numbers,
                                 struct error *err)
{
    numbers->count = count;
    TRY_NEW(numbers->items, &rows->arena, count, err);
    return STATUS_OK;
}

static enum status make_array(struct system_rows *rows, struct numbers numbers, struct value *array,
                              struct error *err)
{
    return array_make(KIND_INTEGER, numbers.items, numbers.count, &rows->arena, array, err);
}

static enum status add_index(struct system_rows *rows, const struct pg_relation *relation,
                             struct error *err)
{
    enum { DESCENDING = 1, NULLS_FIRST = 2 };
    const struct table *table = &relation->object->table;
    const struct index *index = &relation->index;
    struct numbers columns, options, zeros;
    struct value key, option, zero;
    TRY(start_numbers(rows, (size_t)attribute_count(relation), &columns, err));
    TRY(start_numbers(rows, index->declared_fields, &options, err));
    TRY(start_numbers(rows, index->declared_fields, &zeros, err));
    for (uint32_t i = 0; i < columns.count; i++) {
        int position = pg_index_column(index, i);
        columns.items[i] = number(position >= 0 ? pg_column_number(table, (uint32_t)position) : 0);
        if (position < 0)
            buffer_printf(&rows->text, "%s%s", rows->text.size > 0 ? ", " : "",
                          index->keyspace.fields[i].value.sql);
        if (i < options.count && index->keyspace.fields[i].descending)
            options.items[i] = number(DESCENDING | NULLS_FIRST);
    }
    TRY(make_array(rows, columns, &key, err));
    TRY(make_array(rows, options, &option, err));
    TRY(make_array(rows, zeros, &zero, err));
    return system_add_row(rows,
                          SYSTEM_ROW(number(relation->oid), number(table->id),
                                     number((int64_t)columns.count), number(index->declared_fields),
                                     number(index->unique), number(relation->is_primary),
                                     number(index->state == INDEX_ACTIVE), key, option, zero, zero,
                                     system_take_text(rows), system_text(index->predicate.sql)),
                          err);
}

enum status pg_read_index(struct system_rows *rows, const struct object *object, struct error *err)
{
    FOR_RELATIONS(relation, object)
    {
        if (relation.is_index)
            TRY(add_index(rows, &relation, err));
    }
    return STATUS_OK;
}

static enum status numbers_of_ids(struct system_rows *rows, const struct table *table,
                                  const uint32_t *ids, uint32_t count, struct value *array,
                                  struct error *err)
{
    struct numbers numbers;
    TRY(start_numbers(rows, count, &numbers, err));
    for (uint32_t i = 0; i < count; i++)
        numbers.items[i] =
            number(pg_column_number(table, (uint32_t)table_find_column_id(table, ids[i])));
    return make_array(rows, numbers, array, err);
}

static enum status constrained_columns(struct system_rows *rows, const struct table *table,
                                       struct constraint_text constraint, struct value *array,
                                       struct error *err)
{
    const struct keyspace *keyspace =
        constraint.index != NULL ? &constraint.index->keyspace : &table->keyspace;
    uint32_t fields =
        constraint.index != NULL ? constraint.index->declared_fields : keyspace->field_count;
    id_list ids = {0};
    if (constraint.foreign_key != NULL)
        return numbers_of_ids(rows, table, constraint.foreign_key->column_ids,
                              constraint.foreign_key->count, array, err);
    for (uint32_t i = 0; constraint.check != NULL && i < table->column_count; i++)
        if (stored_expr_reads(&constraint.check->condition, i))
            TRY_PUSH(&rows->arena, &ids, err, table->columns[i].id);
    for (uint32_t i = 0; constraint.check == NULL && i < fields; i++)
        TRY_PUSH(&rows->arena, &ids, err, table->columns[keyspace->fields[i].value.expr->index].id);
    return numbers_of_ids(rows, table, ids.items, (uint32_t)ids.count, array, err);
}

static int64_t supporting_index(const struct catalog *catalog, const struct table *table,
                                struct constraint_text constraint)
{
    const struct index *index = constraint.index;
    if (constraint.foreign_key != NULL) {
        table = catalog_table(catalog, constraint.foreign_key->parent);
        foreign_key_find_target(table, constraint.foreign_key, &index);
    }
    return constraint.check != NULL ? 0 : index != NULL ? index->id : constraint_oid(table, 0);
}

enum status pg_read_constraint(struct system_rows *rows, const struct object *object,
                               struct error *err)
{
    static const char *const actions[] = {[FOREIGN_NO_ACTION] = "a",
                                          [FOREIGN_RESTRICT] = "r",
                                          [FOREIGN_CASCADE] = "c",
                                          [FOREIGN_SET_NULL] = "n",
                                          [FOREIGN_SET_DEFAULT] = "d"};
    const struct table *table = &object->table;
    for (uint32_t i = 0; system_is_stored(object); i++) {
        struct constraint_text constraint =
            definition_of_constraint(&rows->text, rows->catalog, NULL, table, i);
        const struct foreign_key *key = constraint.foreign_key;
        struct value columns, parent_columns = VALUE_NULL;
        rows->text.size = 0;
        if (constraint.name == NULL)
            break;
        TRY(constrained_columns(rows, table, constraint, &columns, err));
        if (key != NULL)
            TRY(numbers_of_ids(rows, catalog_table(rows->catalog, key->parent),
                               key->parent_column_ids, key->count, &parent_columns, err));
        TRY(system_add_row(
            rows,
            SYSTEM_ROW(
                number(constraint_oid(table, i)), system_text(constraint.name),
                number(pg_namespace_oid(rows->catalog, table->schema_name)),
                value_bytes(slice_make(constraint.kind, 1)), number(table->id),
                number(supporting_index(rows->catalog, table, constraint)), columns,
                number(key != NULL ? key->parent : 0), parent_columns,
                system_text(key != NULL ? actions[key->on_update] : " "),
                system_text(key != NULL ? actions[key->on_delete] : " "),
                system_text(key != NULL ? "s" : " "),
                system_text(constraint.check != NULL ? constraint.check->condition.sql : NULL)),
            err));
    }
    return STATUS_OK;
}

static enum status add_description(struct system_rows *rows, int64_t oid, int64_t class,
                                   int64_t column, const char *text, struct error *err)
{
    return text != NULL
               ? system_add_row(
                     rows,
                     SYSTEM_ROW(number(oid), number(class), number(column), system_text(text)), err)
               : STATUS_OK;
}

enum status pg_read_description(struct system_rows *rows, const struct object *object,
                                struct error *err)
{
    const struct table *table = &object->table;
    TRY(add_description(rows, object->id,
                        object->kind == OBJECT_SCHEMA ? PG_NAMESPACE_OID : PG_CLASS_OID, 0,
                        object->comment, err));
    for (uint32_t i = 0; object->kind == OBJECT_TABLE && i < table->column_count; i++)
        TRY(add_description(rows, table->id, PG_CLASS_OID, pg_column_number(table, i),
                            table->columns[i].comment, err));
    for (uint32_t i = 0; object->kind == OBJECT_TABLE && i < table->index_count; i++)
        TRY(add_description(rows, table->indexes[i].id, PG_CLASS_OID, 0, table->indexes[i].comment,
                            err));
    return STATUS_OK;
}

enum status pg_read_sequence(struct system_rows *rows, const struct object *object,
                             struct error *err)
{
    const struct sequence *sequence = &object->sequence;
    if (object->kind != OBJECT_SEQUENCE)
        return STATUS_OK;
    return system_add_row(rows,
                          SYSTEM_ROW(number(object->id), number(type_oid(sequence->type)),
                                     number(sequence->start), number(sequence->increment),
                                     number(sequence->max), number(sequence->min),
                                     number(sequence->cycle)),
                          err);
}

enum status pg_read_depend(struct system_rows *rows, const struct object *object, struct error *err)
{
    const struct table *owner = object->kind == OBJECT_SEQUENCE
                                    ? catalog_table(rows->catalog, object->sequence.owner)
                                    : NULL;
    int position = owner != NULL ? table_find_column_id(owner, object->sequence.owner_column) : -1;
    if (position < 0)
        return STATUS_OK;
    return system_add_row(
        rows,
        SYSTEM_ROW(number(object->id), number(owner->id),
                   number(pg_column_number(owner, (uint32_t)position)),
                   system_text(column_is_identity(&owner->columns[position]) ? "i" : "a")),
        err);
}

static const char *type_category(struct type type)
{
    if (type.array || type.id == TYPE_BOOLEAN)
        return type.array ? "A" : "B";
    if (type.id >= TYPE_SMALLINT && type.id <= TYPE_CHAR)
        return type_is_string(type) ? "S" : "N";
    return type.id >= TYPE_DATE && type.id <= TYPE_TIMESTAMPTZ ? "D"
           : type.id == TYPE_INTERVAL                          ? "T"
                                                               : "U";
}

enum status pg_read_type(struct system_rows *rows, struct error *err)
{
    for (unsigned code = 2 * TYPE_BOOLEAN; code < 2 * TYPE_VOID; code++) {
        struct type element = {code / 2}, type = {code / 2, code % 2};
        buffer_printf(&rows->text, "%s%s", type.array ? "_" : "", type_short_name(element));
        TRY(system_add_row(rows,
                           SYSTEM_ROW(number(type_oid(type)), system_take_text(rows),
                                      number(type.array ? type_oid(element) : 0),
                                      number(type.array ? 0 : type_oid(type_array_of(element))),
                                      system_text(type_category(type)),
                                      system_text(type.array ? "pg_catalog.array_in" : NULL)),
                           err));
    }
    return STATUS_OK;
}
