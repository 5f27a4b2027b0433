#include "exec/system/system.h"

#include "exec/access/privileges.h"
#include "exec/catalog/image.h"
#include "exec/system/rows.h"

#define SYSTEM_SCHEMA_ID 10
#define FIRST_VIEW_ID 100
#define VIEW_COLUMNS_MAX 12

#define TEXT(name)       \
    {                    \
#name, TYPE_TEXT \
    }
#define BIGINT(name)       \
    {                      \
#name, TYPE_BIGINT \
    }
#define TIME(name)              \
    {                           \
#name, TYPE_TIMESTAMPTZ \
    }
#define BOOLEAN(name)       \
    {                       \
#name, TYPE_BOOLEAN \
    }

/* Stored views refer to these by id, which follows from the position: only add at the end. */
static const struct system_view {
    const char *name;
    system_object_reader *read_object;
    system_reader *read;
    struct {
        const char *name;
        enum type_id type;
    } columns[VIEW_COLUMNS_MAX];
} views[] = {
    {"schemas", system_schemas, NULL, {TEXT(schema_name), TEXT(comment)}},
    {"tables",
     system_tables,
     NULL,
     {TEXT(schema_name), TEXT(table_name), TEXT(kind), TEXT(primary_key), TEXT(options),
      BIGINT(row_estimate), BIGINT(bytes), TEXT(comment), TEXT(definition), BIGINT(id),
      TEXT(owner)}},
    {"columns",
     system_columns,
     NULL,
     {TEXT(schema_name), TEXT(table_name), BIGINT(position), TEXT(column_name), TEXT(family),
      TEXT(type), BOOLEAN(not_null), TEXT(default_value), TEXT(comment), TEXT(generated)}},
    {"indexes",
     system_indexes,
     NULL,
     {TEXT(schema_name), TEXT(table_name), TEXT(index_name), TEXT(state), BIGINT(bytes),
      BIGINT(scans), TEXT(definition), BIGINT(row_estimate), BIGINT(progress),
      BOOLEAN(is_constraint), TEXT(comment)}},
    {"constraints",
     system_constraints,
     NULL,
     {TEXT(schema_name), TEXT(table_name), TEXT(constraint_name), TEXT(kind), TEXT(definition)}},
    {"sequences",
     system_sequences,
     NULL,
     {TEXT(schema_name), TEXT(sequence_name), BIGINT(last_value), BOOLEAN(is_called),
      TEXT(owned_by), BOOLEAN(is_identity), TEXT(definition), TEXT(comment)}},
    {"regions",
     system_regions,
     NULL,
     {TEXT(table_name), BIGINT(region_id), TEXT(start_key), TEXT(end_key), BIGINT(row_estimate),
      BIGINT(bytes), BIGINT(runs), BIGINT(reads), BIGINT(writes), TEXT(schema_name)}},
    {"advice",
     system_advice,
     NULL,
     {TEXT(table_name), TEXT(kind), TEXT(message), TEXT(schema_name)}},
    {"settings",
     NULL,
     system_settings,
     {TEXT(name), TEXT(value), TEXT(default_value), TEXT(scope), TEXT(description)}},
    {"functions",
     NULL,
     system_functions,
     {TEXT(name), TEXT(arguments), TEXT(result), TEXT(kind), TEXT(summary)}},
    {"keywords", NULL, system_keywords, {TEXT(word)}},
    {"coprocessors",
     system_coprocessors,
     NULL,
     {TEXT(schema_name), TEXT(table_name), TEXT(name), TEXT(library), BIGINT(priority),
      TEXT(arguments), BOOLEAN(loaded), TEXT(definition)}},
    {"sessions",
     NULL,
     system_sessions,
     {BIGINT(pid), TEXT(role_name), TEXT(application_name), TEXT(address), TIME(connected_at),
      TEXT(state), TIME(query_start), TEXT(query)}},
    {"roles",
     system_roles,
     NULL,
     {TEXT(role_name), BOOLEAN(is_superuser), BOOLEAN(can_login), BOOLEAN(has_password),
      BIGINT(connection_limit), TIME(valid_until), TEXT(member_of), BIGINT(id)}},
    {"grants",
     system_grants,
     NULL,
     {TEXT(schema_name), TEXT(table_name), TEXT(grantee), TEXT(privilege)}},
    {"metrics", NULL, system_metrics, {TEXT(name), BIGINT(value)}},
};

/* Everyone may use what is built in. */
static enum status give_image(struct object *object, record_visitor *visit, void *context,
                              struct error *err)
{
    struct grant grant = {ROLE_PUBLIC,
                          object->kind == OBJECT_SCHEMA ? PRIVILEGE_USAGE : PRIVILEGE_SELECT};
    struct buffer image = {0};
    object->grants = &grant;
    object->grant_count = 1;
    image_encode(&image, object);
    object->grants = NULL;
    enum status status = buffer_check(&image, err);
    if (status == STATUS_OK)
        status = visit(context, object->id, buffer_slice(&image), err);
    buffer_free(&image);
    return status;
}

enum status system_objects(record_visitor *visit, void *context, struct error *err)
{
    TRY(give_image(&(struct object){OBJECT_SCHEMA, SYSTEM_SCHEMA_ID, "", SYSTEM_SCHEMA}, visit,
                   context, err));
    for (uint32_t i = 0; i < COUNT_OF(views); i++) {
        struct column columns[VIEW_COLUMNS_MAX];
        struct object view = {OBJECT_TABLE, FIRST_VIEW_ID + i, SYSTEM_SCHEMA, views[i].name,
                              .table = {.kind = TABLE_SYSTEM, .columns = columns}};
        for (uint32_t k = 0; k < VIEW_COLUMNS_MAX && views[i].columns[k].name != NULL; k++)
            columns[view.table.column_count++] = (struct column){
                views[i].columns[k].name, k, {views[i].columns[k].type}, .fill = VALUE_NULL};
        TRY(give_image(&view, visit, context, err));
    }
    return give_image(&(struct object){OBJECT_SCHEMA, DEFAULT_SCHEMA_ID, "", DEFAULT_SCHEMA}, visit,
                      context, err);
}

struct value system_take_text(struct system_rows *rows)
{
    struct value value = value_bytes(buffer_slice(&rows->text));
    rows->text.size = 0;
    if (value.bytes.size == 0)
        return VALUE_NULL;
    value.bytes.data = arena_copy(&rows->texts, value.bytes.data, value.bytes.size);
    rows->text.failed |= value.bytes.data == NULL;
    return value;
}

enum status system_add_row(struct system_rows *rows, const struct value *row, struct error *err)
{
    TRY(buffer_check(&rows->text, err));
    TRY(rows->sink->add(rows->sink, row, err));
    arena_reset(&rows->texts);
    return STATUS_OK;
}

enum status system_list_regions(struct system_rows *rows, const struct keyspace *keyspace,
                                struct region_list *regions, struct error *err)
{
    *regions = (struct region_list){0};
    TRY(store_list_regions(rows->execution->view, keyspace->space, &rows->arena, &regions->items,
                           &regions->count, err));
    for (size_t i = 0; i < regions->count; i++) {
        regions->total.row_estimate += regions->items[i].row_estimate;
        regions->total.bytes += regions->items[i].bytes;
        regions->total.reads += regions->items[i].reads;
        regions->total.writes += regions->items[i].writes;
    }
    return STATUS_OK;
}

static enum status read_view(const struct system_view *view, struct system_rows *rows,
                             struct error *err)
{
    if (view->read != NULL)
        return view->read(rows, err);
    for (size_t i = 0; i < catalog_count(rows->catalog); i++) {
        const struct object *object = catalog_at(rows->catalog, i);
        arena_reset(&rows->arena);
        if (access_can_see(rows->session, object))
            TRY(view->read_object(rows, object, err));
    }
    return STATUS_OK;
}

enum status system_read_table(const struct execution *execution, const struct table *table,
                              struct row_sink *sink, struct error *err)
{
    struct system_rows rows = {execution, session_of(execution), execution->catalog, sink};
    enum status status = read_view(&views[table->id - FIRST_VIEW_ID], &rows, err);
    buffer_free(&rows.text);
    arena_free(&rows.texts);
    arena_free(&rows.arena);
    return status;
}
