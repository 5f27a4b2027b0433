/* What the code of a system view makes its rows with. */
#pragma once

#include "exec/access/privileges.h"

struct system_rows {
    const struct execution *execution;
    struct session *session;
    const struct catalog *catalog;
    struct row_sink *sink;
    struct value *row;
    struct buffer text; /* The next text value is built here, and taken by system_take_text(). */
    struct arena texts; /* Those of the row being made. */
    struct arena arena; /* Lasts while one object is looked at. */
};

static inline struct value system_text(const char *text)
{
    return text != NULL ? value_bytes(slice_of(text)) : VALUE_NULL;
}

/* Empties `rows->text` into a value, which is NULL if there was none. */
struct value system_take_text(struct system_rows *rows);

/* Takes the first `count` columns. The others keep their fixed values, or are NULL. */
MUST_USE enum status system_add_row(struct system_rows *rows, const struct value *values,
                                    size_t count, struct error *err);
#define SYSTEM_ROW(...) \
    (const struct value[]){__VA_ARGS__}, COUNT_OF(((const struct value[]){__VA_ARGS__}))

/* A keyspace's regions, in `rows->arena`, and their sums. */
struct region_list {
    struct region_info *items;
    size_t count;
    struct region_info total;
};

MUST_USE enum status system_list_regions(struct system_rows *rows, const struct keyspace *keyspace,
                                         struct region_list *regions, struct error *err);

/* A view is made either at once, or object by object for those that the session can see. */
typedef enum status system_reader(struct system_rows *rows, struct error *err);
typedef enum status system_object_reader(struct system_rows *rows, const struct object *object,
                                         struct error *err);

struct system_view {
    uint32_t id; /* Stored views refer to it. */
    const char *name;
    /* Each is "name", which is text, or "name:type"; then "[]" for an array, and "=value" if fixed.
     */
    const char *columns;
    /* With none of these three, it has no rows. */
    system_object_reader *read_object;
    system_reader *read;
    const char *sql;
};

struct system_schema {
    uint32_t id;
    const char *name;
    const struct system_view *views;
    size_t count;
};

/* exec/system/postgres/ */
extern const struct system_schema pg_catalog_schema, information_schema;

system_object_reader system_schemas, system_tables, system_columns, system_indexes,
    system_constraints, system_sequences, system_regions, system_advice, system_coprocessors,
    system_roles, system_grants;
system_reader system_settings, system_functions, system_keywords, system_sessions, system_metrics;

static inline bool system_is_stored(const struct object *object)
{
    return object->kind == OBJECT_TABLE && table_is_own(&object->table);
}

/* For the views that show keys, or what follows from them. */
static inline bool system_is_readable(const struct system_rows *rows, const struct object *object)
{
    return system_is_stored(object) && access_allows(rows->session, object, PRIVILEGE_SELECT);
}
