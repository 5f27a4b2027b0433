/*
 * What the store is told about a space: one sorted set of rows, such as a table or an index.
 *
 * A row is a key and cells. A cell is absent, NULL or a value. A reader of an absent cell gets the
 * column's `fill`.
 */
#pragma once

#include "kv/key.h"

enum compression { COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_LZ4, COMPRESSION_ZSTD };

/* A family's position in the schema is its id. There is always at least one. */
struct space_family {
    enum compression compression;
    uint32_t versions; /* Kept per cell, at least 1. */
};

struct space_column {
    uint32_t id; /* Never reused in a space. Columns are listed by ascending id. */
    enum value_kind kind;
    uint32_t family;
    struct value fill; /* NULL, unless the column was added to existing rows with a default. */
};

/* As in store_tuning, for one space. 0 leaves the store's setting. */
struct space_tuning {
    uint64_t flush_size;
    uint64_t region_size;
    uint32_t compaction_threshold;
};

/* A family kept only `versions` of what was written up to `until`, when its limit was raised. */
struct past_limit {
    uint32_t family; /* Or PAST_LIMIT_OF_ROWS, for rows' births and deaths. */
    uint32_t versions;
    int64_t until;
};

#define PAST_LIMIT_OF_ROWS UINT32_MAX

/* For a store in which others can see its spaces. It reads these in create and alter alone. */
struct space_label {
    const char *group; /* The names that users know it by, which the store follows where it can. */
    const char *name;
    const char *const *families; /* One for each. */
    bool is_index;
    /* Not empty if the space only reads a table that others keep: its name there, and how. */
    struct slice foreign_table;
    struct slice mapping;
};

struct space_schema {
    struct key_layout key;
    const struct space_family *families;
    uint32_t family_count;
    const struct space_column *columns;
    uint32_t column_count;

    /*
     * A row expires whole `ttl` microseconds after its last write; 0 for never. Each view has one
     * "now". Rows that have expired stay so when store_alter_space() raises or removes the TTL.
     */
    int64_t ttl;
    struct space_tuning tuning;

    /*
     * For a new space that takes another's place: it lacks rows that there were before this time,
     * or before its own commit if that is earlier.
     */
    int64_t forgotten_until;
    /* The store's own record, so that what was overwritten stays gone whether compacted or not. */
    const struct past_limit *past_limits;
    uint32_t past_limit_count;

    /*
     * A local space has its regions where its parent has, and keeps each row with the parent's row
     * that its key names. Readers still see one sorted space. NULL `parent_parts` if it is not one.
     */
    uint32_t parent;
    const uint8_t *parent_parts; /* For each of the parent's key parts after its salt, ours. */

    const struct space_label *label; /* May be NULL. */
};

/* A cell whose column is not declared. The store sees its value as bytes. NULL removes it. */
struct dynamic_cell {
    uint32_t family;
    struct slice name;
    struct value value;
};

/* Something to read from each row. */
struct space_field {
    /* FIELD_WRITE_TIME is an integer: the row's last write, or INT64_MAX if that is uncommitted. */
    enum { FIELD_KEY_PART, FIELD_COLUMN, FIELD_DYNAMIC, FIELD_WRITE_TIME } source;
    uint32_t id;       /* The part's position, the column's id, or the dynamic column's family. */
    struct slice name; /* The dynamic column's. */
};
