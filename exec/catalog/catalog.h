/*
 * The catalog: every named object of a database, as immutable, reference-counted versions.
 * Versions share the objects that they have in common. Reading one is safe from any thread.
 */
#pragma once

#include <stdatomic.h>

#include "sql/schema.h"

#define DEFAULT_SCHEMA "public"
#define SYSTEM_SCHEMA "system"
#define POSTGRES_SCHEMA "pg_catalog"
/* A session's temporary objects live in a schema named by this and the session's number. */
#define TEMPORARY_SCHEMA_PREFIX "pg_temp_"

/* Ids below this belong to the built-in objects. */
#define FIRST_USER_OBJECT 16384
/* Every database starts with this schema. Dropping it stores it under the name "". */
#define DEFAULT_SCHEMA_ID 2200

struct sequence {
    uint32_t counter; /* Names its current value (exec/catalog/counters.h). RESTART changes it. */
    struct type type;
    int64_t start;
    int64_t first; /* Where this counter begins: `start`, or the value of a RESTART. */
    int64_t increment;
    int64_t min;
    int64_t max;
    bool cycle;
    uint32_t owner; /* The id of the table that it is dropped with, or 0. */
    uint32_t owner_column;
};

static inline int64_t sequence_type_max(struct type type)
{
    return type.id == TYPE_SMALLINT ? INT16_MAX : type.id == TYPE_INTEGER ? INT32_MAX : INT64_MAX;
}

/* The two roles that are not objects. */
enum { ROLE_OWNER, ROLE_PUBLIC };

struct role {
    bool superuser;
    bool login;
    const char *secret;  /* NULL without a password. */
    int64_t valid_until; /* Of the password; a timestamptz. */
    int64_t connection_limit;
    const uint32_t *groups; /* The roles that it is a member of. */
    uint32_t group_count;
};

struct grant {
    uint32_t role;
    uint32_t privileges; /* enum privilege */
};

/* Stored in the catalog: only add at the end. */
enum object_kind { OBJECT_SCHEMA, OBJECT_TABLE, OBJECT_SEQUENCE, OBJECT_SETTING, OBJECT_ROLE };

struct object {
    enum object_kind kind;
    uint32_t id;             /* Never reused. Indexes draw theirs from the same series. */
    const char *schema_name; /* "" for an object that is in no schema. */
    const char *name;
    const char *comment;
    uint32_t owner; /* A role. */
    const struct grant *grants;
    uint32_t grant_count;
    union {
        struct table table; /* Also of a view. It repeats the four fields above. */
        struct sequence sequence;
        struct role role;
        const char *setting; /* The value that ALTER SYSTEM gave. */
    };

    atomic_uint references;
    struct arena arena; /* Holds the object itself. */
};

void object_retain(const struct object *object);
void object_release(const struct object *object);

/* Copies what defines the object, to be changed and stored again. It points into `from`. */
static inline void object_copy_definition(struct object *to, const struct object *from)
{
    memcpy(to, from, offsetof(struct object, references));
}

/* False for the default schema, which users may change. */
static inline bool object_is_built_in(const struct object *object)
{
    return object->id < FIRST_USER_OBJECT && object->id != DEFAULT_SCHEMA_ID;
}

static inline const struct object *object_of_table(const struct table *table)
{
    return CONTAINER_OF(table, const struct object, table);
}

/* A NULL `object` drops the one with that id. */
struct catalog_change {
    uint32_t id;
    const struct object *object;
};

struct catalog;

/* A new version: `base`, which may be NULL, with the changes applied in order. */
MUST_USE enum status catalog_derive(const struct catalog *base,
                                    const struct catalog_change *changes, size_t count,
                                    const struct catalog **catalog, struct error *err);
void catalog_retain(const struct catalog *catalog);
void catalog_release(const struct catalog *catalog);
/* Retains it until `arena` is reset. */
MUST_USE enum status catalog_hold(const struct catalog *catalog, struct arena *arena,
                                  struct error *err);

/* The objects, by ascending id. */
size_t catalog_count(const struct catalog *catalog);
const struct object *catalog_at(const struct catalog *catalog, size_t position);

/* These give NULL if there is none. */
const struct object *catalog_object(const struct catalog *catalog, uint32_t id);
const struct table *catalog_table(const struct catalog *catalog, uint32_t id);
/* A schema or another object that is in none. */
const struct object *catalog_find_global(const struct catalog *catalog, enum object_kind kind,
                                         const char *name);

const struct object *catalog_owned_sequence(const struct catalog *catalog, uint32_t table_id,
                                            uint32_t column_id);

/* Tables, views, sequences and indexes share a schema's names. An index comes with its table. */
struct catalog_entry {
    const struct object *object;
    const struct index *index;
};

struct catalog_entry catalog_find(const struct catalog *catalog, const char *schema,
                                  const char *name);

/* A foreign key, seen from its parent. */
struct reference {
    const struct table *child;
    const struct foreign_key *key;
};

/* The foreign keys whose parent is the table `id`, its own included. */
const struct reference *catalog_references(const struct catalog *catalog, uint32_t id,
                                           size_t *count);
