#include "exec/system/system.h"

#include "exec/access/privileges.h"
#include "exec/catalog/image.h"
#include "exec/system/rows.h"

#define VIEW_COLUMNS_MAX 48

static const struct system_view own_views[] = {
    {100, "schemas", "schema_name comment", .read_object = system_schemas},
    {101, "tables",
     "schema_name table_name kind primary_key options row_estimate:int8 bytes:int8 comment "
     "definition id:int8 owner",
     .read_object = system_tables},
    {102, "columns",
     "schema_name table_name position:int8 column_name family type not_null:bool default_value "
     "comment generated",
     .read_object = system_columns},
    {103, "indexes",
     "schema_name table_name index_name state bytes:int8 scans:int8 definition row_estimate:int8 "
     "progress:int8 is_constraint:bool comment",
     .read_object = system_indexes},
    {104, "constraints", "schema_name table_name constraint_name kind definition",
     .read_object = system_constraints},
    {105, "sequences",
     "schema_name sequence_name last_value:int8 is_called:bool owned_by is_identity:bool "
     "definition comment",
     .read_object = system_sequences},
    {106, "regions",
     "table_name region_id:int8 start_key end_key row_estimate:int8 bytes:int8 runs:int8 "
     "reads:int8 writes:int8 schema_name",
     .read_object = system_regions},
    {107, "advice", "table_name kind message schema_name", .read_object = system_advice},
    {108, "settings", "name value default_value scope description", .read = system_settings},
    {109, "functions", "name arguments result kind summary", .read = system_functions},
    {110, "keywords", "word", .read = system_keywords},
    {111, "coprocessors",
     "schema_name table_name name library priority:int8 arguments loaded:bool definition",
     .read_object = system_coprocessors},
    {112, "sessions",
     "pid:int8 role_name application_name address connected_at:timestamptz state "
     "query_start:timestamptz query",
     .read = system_sessions},
    {113, "roles",
     "role_name is_superuser:bool can_login:bool has_password:bool connection_limit:int8 "
     "valid_until:timestamptz member_of id:int8",
     .read_object = system_roles},
    {114, "grants", "schema_name table_name grantee privilege", .read_object = system_grants},
    {115, "metrics", "name value:int8", .read = system_metrics},
};

static const struct system_schema own_schema = {10, SYSTEM_SCHEMA, own_views, COUNT_OF(own_views)};
static const struct system_schema *const schemas[] = {&own_schema, &pg_catalog_schema,
                                                      &information_schema};

/* Reads the next column of a view's list. One without a fixed value has a NULL `fixed->data`. */
static enum status next_column(const char **list, struct arena *arena, struct column *column,
                               struct slice *fixed, struct error *err)
{
    char *name;
    size_t size = strcspn(*list, " ");
    TRY_ALLOC(name = arena_text(arena, slice_make(*list, size)), err);
    *list += size + ((*list)[size] == ' ');
    char *value = strchr(name, '='), *type = strchr(name, ':'), *brackets = strchr(name, '[');
    *fixed = value != NULL ? slice_of(value + 1) : (struct slice){0};
    for (char *end = name; (end = strpbrk(end, "=:[")) != NULL;)
        *end++ = '\0';
    *column = (struct column){name, .type = TYPE(TEXT), .fill = VALUE_NULL};
    if (type != NULL)
        TRY(type_lookup(type + 1, NULL, 0, &column->type, err));
    column->type.array |= brackets != NULL;
    return STATUS_OK;
}

/* Everyone may use what is built in. */
static enum status give_image(struct object object, record_visitor *visit, void *context,
                              struct error *err)
{
    struct grant grant = {ROLE_PUBLIC,
                          object.kind == OBJECT_SCHEMA ? PRIVILEGE_USAGE : PRIVILEGE_SELECT};
    struct buffer image = {0};
    object.grants = &grant;
    object.grant_count = 1;
    image_encode(&image, &object);
    enum status status = buffer_check(&image, err);
    if (status == STATUS_OK)
        status = visit(context, object.id, buffer_slice(&image), err);
    buffer_free(&image);
    return status;
}

static enum status give_view(const char *schema, const struct system_view *view,
                             struct arena *arena, record_visitor *visit, void *context,
                             struct error *err)
{
    struct column *columns;
    struct slice fixed;
    TRY_NEW(columns, arena, VIEW_COLUMNS_MAX, err);
    struct table table = {.kind = view->sql != NULL ? TABLE_VIEW : TABLE_SYSTEM,
                          .columns = columns,
                          .view_sql = view->sql};
    for (const char *list = view->columns; *list != '\0'; table.column_count++) {
        assert(table.column_count < VIEW_COLUMNS_MAX);
        TRY(next_column(&list, arena, &columns[table.column_count], &fixed, err));
        columns[table.column_count].id = table.column_count;
    }
    return give_image((struct object){OBJECT_TABLE, view->id, schema, view->name, .table = table},
                      visit, context, err);
}

enum status system_objects(record_visitor *visit, void *context, struct error *err)
{
    struct arena arena = {0};
    enum status status = give_image(
        (struct object){OBJECT_SCHEMA, DEFAULT_SCHEMA_ID, "", DEFAULT_SCHEMA}, visit, context, err);
    for (size_t i = 0; status == STATUS_OK && i < COUNT_OF(schemas); i++) {
        const struct system_schema *schema = schemas[i];
        status = give_image((struct object){OBJECT_SCHEMA, schema->id, "", schema->name}, visit,
                            context, err);
        for (size_t k = 0; status == STATUS_OK && k < schema->count; k++, arena_reset(&arena))
            status = give_view(schema->name, &schema->views[k], &arena, visit, context, err);
    }
    arena_free(&arena);
    return status;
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

enum status system_add_row(struct system_rows *rows, const struct value *values, size_t count,
                           struct error *err)
{
    memcpy(rows->row, values, count * sizeof *values);
    TRY(buffer_check(&rows->text, err));
    TRY(rows->sink->add(rows->sink, rows->row, err));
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

static enum status fill_fixed(const struct system_view *view, struct arena *arena,
                              struct value *row, struct error *err)
{
    for (const char *list = view->columns; *list != '\0'; row++) {
        struct column column;
        struct slice fixed;
        TRY(next_column(&list, arena, &column, &fixed, err));
        *row = VALUE_NULL;
        if (fixed.data != NULL)
            TRY(type_parse(column.type, fixed, NULL, arena, row, err));
    }
    return STATUS_OK;
}

/* Bennu's own views leave out what is there only for PostgreSQL's clients. */
static bool is_listed(const struct system_schema *schema, const struct object *object)
{
    const char *name = object->kind == OBJECT_SCHEMA ? object->name : object->schema_name;
    return schema != &own_schema || !object_is_built_in(object) || strcmp(name, SYSTEM_SCHEMA) == 0;
}

static enum status read_view(const struct system_schema *schema, const struct system_view *view,
                             struct system_rows *rows, struct arena *lasting, struct error *err)
{
    TRY_NEW(rows->row, lasting, VIEW_COLUMNS_MAX, err);
    TRY(fill_fixed(view, lasting, rows->row, err));
    for (size_t i = 0; view->read_object != NULL && i < catalog_count(rows->catalog); i++) {
        const struct object *object = catalog_at(rows->catalog, i);
        arena_reset(&rows->arena);
        if (is_listed(schema, object) && access_can_see(rows->session, object))
            TRY(view->read_object(rows, object, err));
    }
    return view->read != NULL ? view->read(rows, err) : STATUS_OK;
}

enum status system_read_table(const struct execution *execution, const struct table *table,
                              struct row_sink *sink, struct error *err)
{
    struct system_rows rows = {execution, session_of(execution), execution->catalog, sink};
    struct arena lasting = {0};
    enum status status = STATUS_OK;
    for (size_t i = 0; i < COUNT_OF(schemas); i++)
        for (size_t k = 0; k < schemas[i]->count; k++)
            if (schemas[i]->views[k].id == table->id)
                status = read_view(schemas[i], &schemas[i]->views[k], &rows, &lasting, err);
    buffer_free(&rows.text);
    arena_free(&rows.texts);
    arena_free(&rows.arena);
    arena_free(&lasting);
    return status;
}
