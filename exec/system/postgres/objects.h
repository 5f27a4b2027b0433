/*
 * Bennu's objects as PostgreSQL's clients see them: by OID, with columns numbered from 1, and with
 * an index for each primary key.
 *
 * An object's OID is its id. Constraint n of a table has n + 1 above the id's 32 bits; the primary
 * key, which comes first, lends its OID to its index.
 */
#pragma once

#include "exec/session/session.h"

#define PG_CATALOG_OID 11
#define PG_CLASS_OID 1259
#define PG_HEAP_OID 2
#define PG_BTREE_OID 403
#define PG_OWNER_OID 10
#define PG_DEFAULT_COLLATION_OID 100

static inline int64_t constraint_oid(const struct table *table, uint32_t number)
{
    return (int64_t)(number + 1) << 32 | table->id;
}

static inline int64_t role_oid(uint32_t role)
{
    return role == ROLE_OWNER ? PG_OWNER_OID : role;
}

/* A row of pg_class. */
struct pg_relation {
    int64_t oid;
    const char *name; /* NULL if there is no such relation. */
    const struct object *object;
    bool is_index;
    bool is_primary;
    struct index index;
};

/* The object itself for `n` 0, and then its indexes. */
struct pg_relation pg_relation_at(const struct object *object, uint32_t n);
/* Finds only what the session may see. */
struct pg_relation pg_relation_of_oid(const struct session *session, int64_t oid);
struct pg_relation pg_relation_of_name(const struct session *session, const char *schema,
                                       const char *name);
/* Whether its name alone finds it. */
bool pg_relation_is_visible(const struct session *session, const struct pg_relation *relation);

int64_t pg_namespace_oid(const struct catalog *catalog, const char *schema);
/* The number of the table's column at `position`, and the column with a number or NULL. */
int64_t pg_column_number(const struct table *table, uint32_t position);
const struct column *pg_column_of_number(const struct table *table, int64_t number);
/* Of the index's key fields and then its included columns: the table's position, or -1. */
int pg_index_column(const struct index *index, uint32_t i);

/* For `struct session_hooks`. */
MUST_USE enum status postgres_find_object(void *session, int kind, struct slice name, int64_t *oid,
                                          struct error *err);
void postgres_name_object(void *context, int kind, int64_t oid, struct buffer *out);
