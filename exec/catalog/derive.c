#include "exec/catalog/derive.h"

#include "sql/bind/binder.h"
#include "sql/mapping/mapping.h"
#include "sql/parse/parser.h"
#include "sql/rowkey.h"
#include "sql/types/zone.h"

static enum status bind_stored(struct arena *arena, const struct table *table,
                               enum bind_place place, const struct column *column,
                               struct stored_expr *stored, struct error *err)
{
    if (stored->sql == NULL)
        return STATUS_OK;
    struct sql_context context = {0};
    if (stored->time_zone != NULL)
        TRY(time_zone_open_setting(slice_of(stored->time_zone), arena, &context.time_zone, err));
    struct bind_request request = {.arena = arena, .context = &context};
    struct syntax_expr *syntax;
    if (parse_expression(arena, slice_of(stored->sql), &syntax, err) == STATUS_OK &&
        bind_table_expr(&request, table, place, column, syntax, &stored->expr, err) == STATUS_OK)
        return STATUS_OK;
    err->position = 0; /* It counts in the stored text, not in the user's statement. */
    return STATUS_ERROR;
}

static enum status bind_key(struct arena *arena, const struct table *table,
                            const struct key_field *fields, uint32_t count, struct error *err)
{
    for (uint32_t i = 0; i < count; i++) {
        struct stored_expr *value = (struct stored_expr *)&fields[i].value;
        TRY(bind_stored(arena, table, BIND_INDEX_KEY, NULL, value, err));
        for (uint32_t c = 0; value->expr == NULL && c < table->column_count; c++)
            if (table->columns[c].source == COLUMN_ROW_ID)
                TRY(expr_column(arena, table->columns[c].type, c, &value->expr, err));
        if (value->expr == NULL)
            return error_set(err, SQLSTATE_DATA_CORRUPTED, "table \"%s\" has no key", table->name);
    }
    return STATUS_OK;
}

/* The first `nullable_fields` may be NULL whatever their columns say, as NOT NULL can be dropped.
 */
static enum status lay_out_key(struct arena *arena, struct keyspace *keyspace,
                               uint32_t nullable_fields, struct error *err)
{
    struct key_part *parts;
    uint32_t count = 0;
    TRY_NEW(parts, arena, keyspace->field_count + 1, err);
    if (keyspace->schema.key.salt_buckets != 0)
        parts[count++] = KEY_SALT_PART;
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        const struct key_field *field = &keyspace->fields[i];
        parts[count++] =
            rowkey_part(field->value.expr->type, field->descending, i < nullable_fields);
    }
    keyspace->schema.key.parts = parts;
    keyspace->schema.key.count = count;
    return STATUS_OK;
}

/* Stores the `wanted` columns and those in the key, less the ones that the key gives back whole. */
static enum status lay_out_cells(struct arena *arena, const struct table *table,
                                 struct keyspace *keyspace, bool *wanted, struct error *err)
{
    for (uint32_t i = 0; i < keyspace->field_count; i++) {
        const struct expr *value = keyspace->fields[i].value.expr;
        if (value->kind == EXPR_COLUMN)
            wanted[value->index] = !type_is_plain(table->columns[value->index].type);
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < table->column_count; i++)
        count += wanted[i];
    struct space_column *columns;
    uint32_t *stored;
    TRY_NEW(columns, arena, count, err);
    TRY_NEW(stored, arena, count, err);
    keyspace->schema.columns = columns;
    keyspace->schema.column_count = count;
    keyspace->stored = stored;
    for (uint32_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!wanted[i])
            continue;
        *stored++ = i;
        *columns++ = (struct space_column){
            .id = column->id,
            .kind = type_kind(column->type),
            .family = keyspace == &table->keyspace ? column->family : 0,
            .fill = column->fill,
        };
    }
    return STATUS_OK;
}

static enum status lay_out_table(struct arena *arena, struct table *table, struct error *err)
{
    struct keyspace *keyspace = &table->keyspace;
    keyspace->name = table->name;
    TRY(bind_key(arena, table, keyspace->fields, keyspace->field_count, err));
    TRY(lay_out_key(arena, keyspace, 0, err));
    if (table->mapped_table != NULL) {
        const struct mapping *mapping;
        TRY(mapping_decode(table->mapping, arena, &mapping, err));
        mapping_order(mapping, &keyspace->unsorted, &keyspace->wrapped);
    }

    struct space_family *families;
    TRY_NEW(families, arena, table->family_count, err);
    for (uint32_t i = 0; i < table->family_count; i++)
        families[i] = table->families[i].options;
    keyspace->schema.families = families;
    keyspace->schema.family_count = table->family_count;

    bool *wanted;
    TRY_NEW(wanted, arena, table->column_count, err);
    memset(wanted, true, table->column_count);
    return lay_out_cells(arena, table, keyspace, wanted, err);
}

/* Follows the index's own fields with those of the table's key that are not among them. */
static enum status add_table_key(struct arena *arena, const struct table *table,
                                 struct index *index, struct error *err)
{
    struct keyspace *keyspace = &index->keyspace;
    struct key_field *fields;
    uint8_t *parent_parts;
    uint32_t count = index->declared_fields;
    TRY_NEW(fields, arena, count + table->keyspace.field_count, err);
    TRY_NEW(parent_parts, arena, table->keyspace.field_count, err);
    memcpy(fields, keyspace->fields, count * sizeof *fields);
    for (uint32_t i = 0; i < table->keyspace.field_count; i++) {
        const struct key_field *field = &table->keyspace.fields[i];
        uint32_t place = 0;
        while (place < count && !expr_equal(fields[place].value.expr, field->value.expr))
            place++;
        if (place == count)
            fields[count++] = *field;
        parent_parts[i] = (uint8_t)(rowkey_first_field(keyspace) + place);
    }
    keyspace->fields = fields;
    keyspace->field_count = count;
    if (index->local) {
        keyspace->schema.parent = table->keyspace.space;
        keyspace->schema.parent_parts = parent_parts;
    }
    return STATUS_OK;
}

static enum status lay_out_index(struct arena *arena, const struct table *table,
                                 struct index *index, struct error *err)
{
    struct keyspace *keyspace = &index->keyspace;
    TRY(bind_key(arena, table, keyspace->fields, index->declared_fields, err));
    TRY(bind_stored(arena, table, BIND_INDEX_PREDICATE, NULL, &index->predicate, err));
    TRY(add_table_key(arena, table, index, err));
    TRY(lay_out_key(arena, keyspace, index->declared_fields, err));
    keyspace->schema.ttl = table->keyspace.schema.ttl;

    bool *wanted;
    TRY_NEW(wanted, arena, table->column_count, err);
    for (uint32_t i = 0; i < index->included_count; i++)
        wanted[index->included[i]] = true;
    return lay_out_cells(arena, table, keyspace, wanted, err);
}

enum status table_derive(struct object *object, struct error *err)
{
    struct arena *arena = &object->arena;
    struct table *table = &object->table;
    table->id = object->id;
    table->schema_name = object->schema_name;
    table->name = object->name;
    table->comment = object->comment;
    if (table->kind != TABLE_STORED)
        return STATUS_OK;

    for (uint32_t i = 0; i < table->column_count; i++) {
        struct column *column = (struct column *)&table->columns[i];
        enum bind_place place = column->source == COLUMN_GENERATED ? BIND_GENERATED : BIND_DEFAULT;
        TRY(bind_stored(arena, table, place, column, &column->default_value, err));
    }
    for (uint32_t i = 0; i < table->check_count; i++) {
        struct check *check = (struct check *)&table->checks[i];
        TRY(bind_stored(arena, table, BIND_CHECK, NULL, &check->condition, err));
    }
    TRY(bind_stored(arena, table, BIND_EXPIRY, NULL, &table->expiry, err));
    TRY(lay_out_table(arena, table, err));
    for (uint32_t i = 0; i < table->index_count; i++)
        TRY(lay_out_index(arena, table, (struct index *)&table->indexes[i], err));
    return STATUS_OK;
}
