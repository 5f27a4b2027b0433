#include "sql/schema.h"

#include "sql/rowkey.h"

int table_find_column(const struct table *table, const char *name)
{
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].source != COLUMN_ROW_ID && strcmp(table->columns[i].name, name) == 0)
            return (int)i;
    return -1;
}

int table_find_column_id(const struct table *table, uint32_t id)
{
    for (uint32_t i = 0; i < table->column_count; i++)
        if (table->columns[i].id == id)
            return (int)i;
    return -1;
}

bool keyspace_locate(const struct keyspace *keyspace, const struct table *table, uint32_t position,
                     struct space_field *field)
{
    const struct column *column = &table->columns[position];
    if (column->source == COLUMN_DYNAMIC) {
        *field = (struct space_field){FIELD_DYNAMIC, column->family, slice_of(column->name)};
        return keyspace->space == table->keyspace.space;
    }
    for (uint32_t i = 0; i < keyspace->field_count && type_is_plain(column->type); i++) {
        const struct expr *value = keyspace->fields[i].value.expr;
        if (value->kind == EXPR_COLUMN && value->index == position) {
            *field = (struct space_field){FIELD_KEY_PART, rowkey_first_field(keyspace) + i};
            return true;
        }
    }
    *field = (struct space_field){FIELD_COLUMN, column->id};
    for (uint32_t i = 0; i < keyspace->schema.column_count; i++)
        if (keyspace->stored[i] == position)
            return true;
    return false;
}
