#include "sql/schema.h"

#include "sql/rowkey.h"
#include "sql/types/calendar.h"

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

bool column_is_date_key(const struct table *table, uint32_t position)
{
    for (uint32_t i = 0; i < table->keyspace.field_count; i++)
        if (table->keyspace.fields[i].value.expr->index == position)
            return type_is(table->columns[position].type, TYPE_DATE);
    return false;
}

enum status date_key_of_timestamp(const char *column, struct value *value, struct error *err)
{
    if (!timestamp_in_range(value->integer) || value->integer % MICROS_PER_DAY == 0) {
        value->integer = date_of_timestamp(value->integer);
        return STATUS_OK;
    }
    struct buffer text = {0};
    type_format(&text, TYPE(TIMESTAMP), value, NULL);
    error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT,
              "value \"%s\" has a time of day, which DATE key column \"%s\" would drop",
              buffer_text(&text), column);
    buffer_free(&text);
    return error_hint(err, "Use TIMESTAMP for the column, or leave the time out.");
}
