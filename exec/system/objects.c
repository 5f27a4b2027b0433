/* The system views that describe the catalog's objects. */
#include "exec/coprocessor/registry.h"
#include "exec/session/names.h"
#include "exec/system/definition.h"
#include "exec/system/rows.h"
#include "exec/system/usage.h"
#include "sql/parse/keywords.h"
#include "sql/rowkey.h"

static struct value number(uint64_t count)
{
    return value_integer((int64_t)count);
}

enum status system_schemas(struct system_rows *rows, const struct object *object, struct error *err)
{
    if (object->kind != OBJECT_SCHEMA || object->name[0] == '\0')
        return STATUS_OK;
    return system_add_row(rows, SYSTEM_ROW(system_text(object->name), system_text(object->comment)),
                          err);
}

static const char *kind_of_table(const struct table *table)
{
    if (table_is_own(table))
        return schema_is_temporary(table->schema_name) ? "temporary table" : "table";
    return !object_is_built_in(object_of_table(table)) ? "view" : "system view";
}

enum status system_tables(struct system_rows *rows, const struct object *object, struct error *err)
{
    if (object->kind != OBJECT_TABLE)
        return STATUS_OK;
    const struct table *table = &object->table;
    bool stored = table_is_own(table);
    struct region_list regions = {0};
    if (stored)
        TRY(system_list_regions(rows, &table->keyspace, &regions, err));
    definition_of_key(&rows->text, table->keyspace.fields, table->keyspace.field_count);
    struct value key = system_take_text(rows);
    definition_of_options(&rows->text, table);
    struct value options = system_take_text(rows);
    if (table->kind != TABLE_SYSTEM)
        definition_of_table(&rows->text, rows->catalog, table, false);
    return system_add_row(rows,
                          SYSTEM_ROW(system_text(table->schema_name), system_text(table->name),
                                     system_text(kind_of_table(table)), key, options,
                                     stored ? number(regions.total.row_estimate) : VALUE_NULL,
                                     stored ? number(regions.total.bytes) : VALUE_NULL,
                                     system_text(table->comment), system_take_text(rows),
                                     number(table->id),
                                     system_text(role_name(rows->catalog, object->owner))),
                          err);
}

enum status system_columns(struct system_rows *rows, const struct object *object, struct error *err)
{
    static const char *const generated[] = {[COLUMN_GENERATED] = "stored",
                                            [COLUMN_IDENTITY_DEFAULT] = "identity by default",
                                            [COLUMN_IDENTITY_ALWAYS] = "identity always"};
    const struct table *table = &object->table;
    for (uint32_t i = 0, position = 0; object->kind == OBJECT_TABLE && i < table->column_count;
         i++) {
        const struct column *column = &table->columns[i];
        if (column->source == COLUMN_ROW_ID)
            continue;
        type_append_name(&rows->text, column->type);
        struct value type = system_take_text(rows);
        definition_of_default(&rows->text, column);
        TRY(system_add_row(
            rows,
            SYSTEM_ROW(
                system_text(table->schema_name), system_text(table->name), number(++position),
                system_text(column->name),
                system_text(column->family != 0 ? table->families[column->family].name : NULL),
                type, number(column->not_null), system_take_text(rows),
                system_text(column->comment), system_text(generated[column->source])),
            err));
    }
    return STATUS_OK;
}

/* In percent; NULL unless it is being built. */
static struct value progress_of(const struct index *index, struct object_usage *usage)
{
    uint64_t total = atomic_load(&usage->rows_to_build);
    uint64_t done = atomic_load(&usage->rows_built);
    return index->state != INDEX_BUILDING ? VALUE_NULL
                                          : number(total == 0 ? 0 : MIN(done * 100 / total, 99));
}

enum status system_indexes(struct system_rows *rows, const struct object *object, struct error *err)
{
    static const char *const states[] = {
        [INDEX_ACTIVE] = "active", [INDEX_BUILDING] = "building", [INDEX_DISABLED] = "disabled"};
    const struct table *table = &object->table;
    for (uint32_t i = 0; object->kind == OBJECT_TABLE && i < table->index_count; i++) {
        const struct index *index = &table->indexes[i];
        struct object_usage *usage;
        struct region_list regions;
        TRY_ALLOC(usage = usage_of(rows->session->database->usage, index->id), err);
        TRY(system_list_regions(rows, &index->keyspace, &regions, err));
        definition_of_index(&rows->text, table, index);
        TRY(system_add_row(rows,
                           SYSTEM_ROW(system_text(table->schema_name), system_text(table->name),
                                      system_text(index->keyspace.name),
                                      system_text(states[index->state]),
                                      number(regions.total.bytes),
                                      number(atomic_load(&usage->scans)), system_take_text(rows),
                                      number(regions.total.row_estimate), progress_of(index, usage),
                                      number(index->constraint), system_text(index->comment)),
                           err));
    }
    return STATUS_OK;
}

enum status system_constraints(struct system_rows *rows, const struct object *object,
                               struct error *err)
{
    for (uint32_t i = 0; object->kind == OBJECT_TABLE; i++) {
        struct constraint_text constraint =
            definition_of_constraint(&rows->text, rows->catalog, NULL, &object->table, i);
        if (constraint.name == NULL)
            break;
        TRY(system_add_row(rows,
                           SYSTEM_ROW(system_text(object->schema_name), system_text(object->name),
                                      system_text(constraint.name), system_text(constraint.kind),
                                      system_take_text(rows)),
                           err));
    }
    return STATUS_OK;
}

enum status system_sequences(struct system_rows *rows, const struct object *object,
                             struct error *err)
{
    if (object->kind != OBJECT_SEQUENCE)
        return STATUS_OK;
    struct counter_state state;
    TRY(counters_get(rows->session->database->counters, &object->sequence, &state, err));
    const struct table *owner = catalog_table(rows->catalog, object->sequence.owner);
    int position = owner != NULL ? table_find_column_id(owner, object->sequence.owner_column) : -1;
    if (position >= 0) {
        names_append(&rows->text, owner->schema_name, owner->name);
        buffer_append_byte(&rows->text, '.');
        definition_of_column_name(&rows->text, owner, (uint32_t)position);
    }
    struct value owned_by = system_take_text(rows);
    definition_of_sequence(&rows->text, object);
    return system_add_row(
        rows,
        SYSTEM_ROW(system_text(object->schema_name), system_text(object->name),
                   value_integer(state.value), number(state.used), owned_by,
                   number(position >= 0 && column_is_identity(&owner->columns[position])),
                   system_take_text(rows), system_text(object->comment)),
        err);
}

static struct value describe_bound(struct system_rows *rows, const struct keyspace *keyspace,
                                   struct slice key)
{
    if (key.size > 0)
        rowkey_describe(&rows->text, keyspace, key, rows->execution->context);
    return system_take_text(rows);
}

static enum status add_regions(struct system_rows *rows, const struct table *table,
                               const struct keyspace *keyspace, struct error *err)
{
    struct region_list regions;
    TRY(system_list_regions(rows, keyspace, &regions, err));
    /* A LOCAL index is cut where its table is. */
    const struct keyspace *cut =
        keyspace->schema.parent_parts != NULL ? &table->keyspace : keyspace;
    for (size_t i = 0; i < regions.count; i++) {
        const struct region_info *region = &regions.items[i];
        struct value start = describe_bound(rows, cut, region->range.start);
        struct value end = describe_bound(rows, cut, region->range.end);
        TRY(system_add_row(rows,
                           SYSTEM_ROW(system_text(keyspace->name), number(region->id), start, end,
                                      number(region->row_estimate), number(region->bytes),
                                      number(region->runs), number(region->reads),
                                      number(region->writes), system_text(table->schema_name)),
                           err));
    }
    return STATUS_OK;
}

enum status system_regions(struct system_rows *rows, const struct object *object, struct error *err)
{
    if (!system_is_readable(rows, object))
        return STATUS_OK;
    const struct table *table = &object->table;
    TRY(add_regions(rows, table, &table->keyspace, err));
    for (uint32_t i = 0; i < table->index_count; i++)
        TRY(add_regions(rows, table, &table->indexes[i].keyspace, err));
    return STATUS_OK;
}

enum status system_coprocessors(struct system_rows *rows, const struct object *object,
                                struct error *err)
{
    const struct table *table = &object->table;
    for (uint32_t i = 0; system_is_stored(object) && i < table->attachment_count; i++) {
        const struct attachment *attachment = &table->attachments[i];
        bool loaded = registry_find(rows->session->database->registry, attachment->name) != NULL;
        definition_of_attachment(&rows->text, table, attachment);
        TRY(system_add_row(
            rows,
            SYSTEM_ROW(system_text(table->schema_name), system_text(table->name),
                       system_text(attachment->name), system_text(attachment->library),
                       value_integer(attachment->priority), system_text(attachment->arguments),
                       number(loaded), system_take_text(rows)),
            err));
    }
    return STATUS_OK;
}
