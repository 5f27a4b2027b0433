/*
 * Tables, indexes and views as the catalog holds them. All of it is immutable, and lives as long as
 * the catalog version that it came from. In these expressions a column's `index` is its position
 * in the table's `columns`.
 */
#pragma once

#include "kv/space.h"
#include "sql/expr/expr.h"

/* An expression as the user wrote it, and bound. Both are NULL when there is none. */
struct stored_expr {
    const char *sql;
    const struct expr *expr;
    const char *time_zone; /* The one that its literals are read in; NULL for UTC. */
};

enum column_source {
    COLUMN_PLAIN,
    COLUMN_GENERATED,        /* `default_value` is computed from the row on each write. */
    COLUMN_IDENTITY_DEFAULT, /* `default_value` draws from a sequence. */
    COLUMN_IDENTITY_ALWAYS,  /* The same, and writers may not set it (428C9). */
    COLUMN_ROW_ID,           /* The hidden, increasing key of a table that declares none. */
    /* Text, in the copy of a table that the binder makes for a statement that names it. */
    COLUMN_DYNAMIC,
};

struct column {
    const char *name;
    uint32_t id; /* Its id in every space that stores it. Never reused; ascends with position. */
    struct type type;
    uint32_t family;
    bool not_null;
    enum column_source source;
    struct stored_expr default_value; /* Already cast to the column's type. */
    struct value fill;                /* What rows from before the column was added read. */
    const char *comment;
};

static inline bool column_is_identity(const struct column *column)
{
    return column->source == COLUMN_IDENTITY_ALWAYS || column->source == COLUMN_IDENTITY_DEFAULT;
}

struct family {
    const char *name; /* The default family is "0", as in Phoenix, and always comes first. */
    struct space_family options;
};

struct key_field {
    /* For a table's key, always a plain column. The hidden key's has no `sql`. */
    struct stored_expr value;
    bool descending;
};

/*
 * How a table or an index lies in its space.
 *
 * The key is the salt, if any, then the normal form of each field (sql/rowkey.h). An index's fields
 * are its own, then those of the table's key that it lacks. A column whose key part loses its
 * spelling is stored as a cell too.
 */
struct keyspace {
    const char *name;
    uint32_t space;
    const struct key_field *fields;
    uint32_t field_count;
    struct space_schema schema;
    const uint32_t *stored;     /* For each of `schema.columns`, the table column's position. */
    const struct slice *splits; /* SPLIT ON's points, as keys without their salt. */
    uint32_t split_count;
    /*
     * Of a mapped table, a bit for each field whose values its rowkeys do not hold in order. Rows
     * still come in the order of a field that is only `wrapped`, if the fields before it are fixed.
     */
    uint64_t unsorted;
    uint64_t wrapped;
};

enum index_state {
    INDEX_ACTIVE,
    INDEX_BUILDING, /* Kept up by writers, but not yet complete. */
    INDEX_DISABLED, /* Neither kept up nor read. */
};

struct index {
    uint32_t id;
    struct keyspace keyspace;
    uint32_t declared_fields; /* The leading fields, which CREATE INDEX named. */
    const uint32_t *included; /* Column positions. */
    uint32_t included_count;
    struct stored_expr predicate;
    bool unique;
    bool constraint; /* Made by UNIQUE in a table's definition. */
    bool local;
    enum index_state state;
    bool rebuilding; /* INDEX_BUILDING, but not new: if the build fails it is kept, disabled. */
    const char *comment;
};

struct check {
    const char *name;
    struct stored_expr condition;
};

enum foreign_action {
    FOREIGN_NO_ACTION,
    FOREIGN_RESTRICT,
    FOREIGN_CASCADE,
    FOREIGN_SET_NULL,
    FOREIGN_SET_DEFAULT,
};

struct foreign_key {
    const char *name;
    uint32_t parent; /* A table's id. */
    uint32_t count;
    const uint32_t *column_ids;
    const uint32_t
        *parent_column_ids; /* The parent's primary key or a unique index, in any order. */
    enum foreign_action on_delete;
    enum foreign_action on_update;
};

/* A coprocessor whose observer watches the table. */
struct attachment {
    const char *name;
    const char *library; /* A file's name; NULL if the program registers the coprocessor. */
    const char *arguments;
    int32_t priority;
};

enum table_kind {
    TABLE_STORED,
    TABLE_VIEW,
    /*
     * cells('t'), made by the binder: the key's columns, then family, qualifier, written_at and
     * value. Its keyspace has the space and key of `base`, with fields over its own columns.
     */
    TABLE_CELLS,
    TABLE_SYSTEM, /* Its rows are made on request by the executor. */
};

struct table {
    uint32_t id;
    enum table_kind kind;
    const char *schema_name;
    const char *name;
    const struct column *columns;
    uint32_t column_count;
    const struct table *base;   /* For TABLE_CELLS. */
    const char *view_sql;       /* The query, which `columns` renames. */
    const uint32_t *view_reads; /* The ids of the tables and views that the query names. */
    uint32_t view_read_count;
    const char *comment;

    struct keyspace keyspace;
    const char *key_name; /* The primary key constraint's; NULL with a hidden key. */
    const struct family *families;
    uint32_t family_count;
    const struct index *indexes;
    uint32_t index_count;
    const struct check *checks;
    uint32_t check_count;
    const struct foreign_key *foreign_keys;
    uint32_t foreign_key_count;
    const struct attachment *attachments; /* By ascending priority, in which they are called. */
    uint32_t attachment_count;
    bool immutable_rows;
    enum { ON_COMMIT_PRESERVE, ON_COMMIT_DELETE, ON_COMMIT_DROP } on_commit;
    uint32_t next_column_id;
    /* TTL by condition: a row for which it is true is absent. TTL by age is in the keyspace. */
    struct stored_expr expiry;
    /* Not NULL if it only reads an HBase table that others keep: that table's name. */
    const char *mapped_table;
    const char *mapping_options; /* As SQL. */
    struct slice mapping;        /* How its rowkeys and cells are read (sql/mapping/). */
};

/* Whether it has rows of its own, which statements can change. A mapped table counts as a view. */
static inline bool table_is_own(const struct table *table)
{
    return table->kind == TABLE_STORED && table->mapped_table == NULL;
}

/* Finds names for the binder, in one catalog version and with the session's search path. */
struct resolver {
    /* `schema` may be NULL. Leaves `*table` NULL if there is none; the binder words that error. */
    enum status (*find_table)(const struct resolver *resolver, const char *schema, const char *name,
                              const struct table **table, struct error *err);
    /* The visible table whose name is most like `name`, for a hint; or NULL. */
    const char *(*similar_table)(const struct resolver *resolver, const char *name);
};

/* The position of the column, or -1. The hidden key has no name that this finds. */
int table_find_column(const struct table *table, const char *name);
int table_find_column_id(const struct table *table, uint32_t id);

/* Where to read the table's column at `position`. False if the keyspace does not hold it. */
bool keyspace_locate(const struct keyspace *keyspace, const struct table *table, uint32_t position,
                     struct space_field *field);

/* Whether the column is a DATE in the table's key, which must not be given a time of day. */
bool column_is_date_key(const struct table *table, uint32_t position);
/* Turns a timestamp that is not NULL into the date for such a column, or fails with 22007. */
MUST_USE enum status date_key_of_timestamp(const char *column, struct value *value,
                                           struct error *err);

bool stored_expr_reads(const struct stored_expr *stored, uint32_t position);
/* Finds the unique index that the key refers to, or NULL for the primary key. False if neither. */
bool foreign_key_find_target(const struct table *parent, const struct foreign_key *key,
                             const struct index **target);
