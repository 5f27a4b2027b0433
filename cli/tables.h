/* Finds tables and views in system.tables by psql's patterns. */
#pragma once

#include "cli/print/grid.h"

/*
 * Runs `sql` with LIKE patterns for a schema and a name as $1 and $2. They come from `text`, which
 * is [SCHEMA.]NAME as psql reads it: * and ? are wildcards and letters fold to lower case, except
 * between double quotes. NULL matches everything.
 */
MUST_USE enum status pattern_query(bennu_conn *conn, const char *sql, const char *text,
                                   struct grid *grid, struct error *err);

/* The condition for pattern_query(). System views match only when their schema is named. */
#define PATTERN_MATCHES(name_column)                   \
    "schema_name LIKE $1 AND " name_column " LIKE $2 " \
    "AND (schema_name <> 'system' OR $1 <> '%')"

/* The columns that tables_list() gives. */
enum tables_column {
    TABLES_SCHEMA,
    TABLES_NAME,
    TABLES_KIND,
    TABLES_KEY,
    TABLES_OPTIONS,
    TABLES_COMMENT,
    TABLES_DEFINITION
};

/* The tables and views that match `pattern`, by schema and name. */
MUST_USE enum status tables_find(bennu_conn *conn, const char *pattern, struct grid *tables,
                                 struct error *err);
/* The same for `patterns`, which end with NULL, and must each match; all if there are none. */
MUST_USE enum status tables_list(bennu_conn *conn, char *const *patterns, struct grid *tables,
                                 struct error *err);
bool tables_is_view(const struct grid *tables, size_t row);
void tables_append_name(struct buffer *sql, const struct grid *tables, size_t row);
/* Runs `sql`, with the table's schema and name as $1 and $2. */
MUST_USE enum status tables_query(bennu_conn *conn, const char *sql, const struct grid *tables,
                                  size_t row, struct grid *result, struct error *err);
#define OF_TABLE "schema_name = $1 AND table_name = $2"
