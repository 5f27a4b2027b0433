/*
 * What all schema changes share: finding, locking and naming objects.
 * The objects that these give are held until the statement's run ends.
 */
#pragma once

#include "exec/access/privileges.h"
#include "exec/statement.h"
#include "index/build.h"

/* Such as "table". */
const char *ddl_noun(enum syntax_object kind);
enum syntax_object ddl_kind(struct catalog_entry entry);
const char *ddl_name(struct catalog_entry entry);
/* Sets the statement's tag, such as "DROP VIEW". */
MUST_USE enum status ddl_tag(struct statement *statement, const char *verb, enum syntax_object kind,
                             struct error *err);

MUST_USE enum status ddl_hold(struct statement *statement, const struct object *object,
                              struct error *err);
MUST_USE enum status ddl_hold_catalog(struct statement *statement, const struct catalog **catalog,
                                      struct error *err);

/*
 * A missing object is an error, or with `if_exists` a notice and a NULL `entry->object`. As in
 * PostgreSQL, asking for a table finds any relation.
 */
MUST_USE enum status ddl_find(struct statement *statement, const struct syntax_name *name,
                              enum syntax_object kind, bool if_exists, struct catalog_entry *entry,
                              struct error *err);
/* The same, for its owner, and locks it for a change. */
MUST_USE enum status ddl_open(struct statement *statement, const struct syntax_name *name,
                              enum syntax_object kind, bool if_exists, struct catalog_entry *entry,
                              struct error *err);
/* After a failure: turns it into a notice if `allowed` and it has this SQLSTATE. */
MUST_USE enum status ddl_skip_if(struct statement *statement, bool allowed, const char *sqlstate,
                                 struct error *err);
/* Fails with 42809 unless the entry is of that very kind. */
MUST_USE enum status ddl_check_kind(struct catalog_entry entry, enum syntax_object kind,
                                    struct error *err);
/* For `ON table` after an index's name, which may be absent. */
MUST_USE enum status ddl_check_index_table(struct statement *statement, struct catalog_entry index,
                                           const struct syntax_name *table, struct error *err);

/* These three find a table that has rows: without a lock, locked for a change, and for writes. */
MUST_USE enum status ddl_find_stored(struct statement *statement, const struct syntax_name *name,
                                     unsigned privileges, const struct table **table,
                                     struct error *err);
MUST_USE enum status ddl_open_stored(struct statement *statement, const struct syntax_name *name,
                                     unsigned privileges, const struct table **table,
                                     struct error *err);
MUST_USE enum status ddl_open_for_writing(struct statement *statement,
                                          const struct syntax_name *name, bool upsert,
                                          const struct table **table, struct error *err);

/*
 * Locks an object for a change, and gives its newest version, or NULL if it is gone. Writers follow
 * foreign keys under their own table's lock alone, so all tables connected to it are locked too.
 */
MUST_USE enum status ddl_lock(struct statement *statement, uint32_t id,
                              const struct object **object, struct error *err);

/* Keeps other transactions from taking the name. `schema` is "" for a name outside schemas. */
MUST_USE enum status ddl_lock_name(struct statement *statement, const char *schema,
                                   const char *name, struct error *err);
/* Locks a relation's name and its schema, and fails with 42P07 if the name is taken. */
MUST_USE enum status ddl_claim_name(struct statement *statement, const char *schema,
                                    const char *name, struct error *err);
/*
 * Starts `draft` as a new relation. If the name is taken and the statement says IF NOT EXISTS, it
 * gives a notice and leaves `draft->id` 0.
 */
MUST_USE enum status ddl_start_relation(struct statement *statement, const struct syntax_name *name,
                                        bool temporary, struct object *draft, struct error *err);
MUST_USE enum status ddl_new_id(struct statement *statement, uint32_t *id, struct error *err);

/* Makes "table_columns_suffix" as PostgreSQL does, with a number if `taken` says so. */
typedef bool name_test(void *context, const char *name);
MUST_USE enum status ddl_choose_name(struct arena *arena, const char *table, const char *columns,
                                     const char *suffix, name_test *taken, void *context,
                                     const char **name, struct error *err);

/* A job that reads through the statement's view. */
struct index_job ddl_index_job(struct statement *statement, const struct table *table,
                               const struct index *index);
