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

struct column_search {
    uint32_t position;
    bool found;
};

static void note_column(void *context, uint32_t position)
{
    struct column_search *search = context;
    search->found |= search->position == position;
}

bool stored_expr_reads(const struct stored_expr *stored, uint32_t position)
{
    struct column_search search = {position};
    if (stored->expr != NULL)
        expr_visit_columns(stored->expr, note_column, &search);
    return search.found;
}

static bool fields_are(const struct table *table, const struct key_field *fields, uint32_t count,
                       const struct foreign_key *key)
{
    uint32_t matched = 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct expr *field = fields[i].value.expr;
        bool found = false;
        for (uint32_t k = 0; k < key->count && field->kind == EXPR_COLUMN; k++)
            found |= table->columns[field->index].id == key->parent_column_ids[k];
        matched += found;
    }
    return matched == count && count == key->count;
}

bool foreign_key_find_target(const struct table *parent, const struct foreign_key *key,
                             const struct index **target)
{
    *target = NULL;
    if (fields_are(parent, parent->keyspace.fields, parent->keyspace.field_count, key))
        return true;
    for (uint32_t i = 0; i < parent->index_count && *target == NULL; i++) {
        const struct index *index = &parent->indexes[i];
        if (index->unique && index->state == INDEX_ACTIVE && index->predicate.sql == NULL &&
            fields_are(parent, index->keyspace.fields, index->declared_fields, key))
            *target = index;
    }
    return *target != NULL;
}
