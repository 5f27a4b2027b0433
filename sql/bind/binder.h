/*
 * Resolves the names and types of a syntax tree. What it gives lies in the request's arena, and
 * points into the tree and the catalog version, which must live as long. The tree is not changed,
 * so it can be bound again after the schema has changed.
 */
#pragma once

#include "sql/bind/write.h"
#include "sql/parse/statement.h"

struct bind_request {
    struct arena *arena;
    const struct resolver *resolver; /* Only queries and writes need one. */
    const struct sql_context *context;
    /* Declared types of the first parameters. TYPE_UNKNOWN asks for inference. */
    const struct type *parameter_types;
    uint32_t parameter_count;
};

MUST_USE enum status bind_query(const struct bind_request *request,
                                const struct syntax_query *syntax, struct query **query,
                                struct error *err);
MUST_USE enum status bind_write(const struct bind_request *request,
                                const struct syntax_write *syntax, struct bound_write **write,
                                struct error *err);

/* Where an expression stands, which decides what it may hold and how errors name the place. */
enum bind_place {
    BIND_DEFAULT,         /* Reads no column. Cast to `type`. */
    BIND_GENERATED,       /* Immutable, and reads no generated column. Cast to `type`. */
    BIND_USING,           /* ALTER TYPE's conversion. Cast to `type`. */
    BIND_CHECK,           /* A condition. */
    BIND_INDEX_KEY,       /* Immutable, of an ordered type. */
    BIND_INDEX_PREDICATE, /* An immutable condition. */
    BIND_EXPIRY,          /* A condition that is not volatile. */
    BIND_COPY_WHERE,      /* A condition. */
};

/*
 * Binds an expression whose columns are positions in `table`, of which only the names, `columns`
 * and `families` need be filled. `column` gives `type` and the name for errors where the place
 * casts; otherwise it is NULL. Subqueries, aggregates and parameters are refused.
 */
MUST_USE enum status bind_table_expr(const struct bind_request *request, const struct table *table,
                                     enum bind_place place, const struct column *column,
                                     const struct syntax_expr *syntax, const struct expr **expr,
                                     struct error *err);

/*
 * Evaluates an expression that reads no column, such as a split point or an argument of EXECUTE,
 * and casts it to `type` as an assignment would. The value's bytes lie in the arena.
 */
MUST_USE enum status bind_constant(const struct bind_request *request,
                                   const struct syntax_expr *syntax, struct type type,
                                   struct value *value, struct error *err);

/* The serial types are not types: CREATE TABLE must look for their names first. */
MUST_USE enum status bind_type(const struct syntax_type *syntax, struct type *type,
                               struct error *err);

/*
 * Finds the columns that COPY lists, or without a list all that are stored from input or shown.
 * `*table` is replaced by a copy if the list names dynamic columns.
 */
MUST_USE enum status bind_copy_columns(const struct bind_request *request,
                                       const syntax_column_list *columns,
                                       const struct table **table, id_list *positions,
                                       struct error *err);

/*
 * The text to keep for a view's query, which means the same whatever the search path is and
 * whatever columns are added later: tables have their schemas, stars are spelled out, and columns
 * have their tables. If `from` is not NULL, the text is for when that table has become `to`, which
 * differs from it in names.
 */
MUST_USE enum status bind_pin_view(const struct bind_request *request, const char *sql,
                                   const struct table *from, const struct table *to,
                                   const char **pinned, struct error *err);

/* Finds a table or view, or fails with 42P01 and a hint. */
MUST_USE enum status bind_table(const struct resolver *resolver, const struct syntax_name *name,
                                const struct table **table, struct error *err);
/* Finds `[family.]column`, or fails with 42703 and a hint. */
MUST_USE enum status bind_table_column(const struct table *table, const struct syntax_name *name,
                                       uint32_t *position, struct error *err);
