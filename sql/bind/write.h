/*
 * A bound INSERT, UPSERT, UPDATE or DELETE.
 *
 * Its source is an ordinary query. The expressions here name positions, not ids, in a *work row*:
 *
 *   [0, n)      the stored row's columns, where n is the table's column count
 *   [n, 2n)     the new row's: what EXCLUDED means, and what RETURNING reads
 *   [2n, ...)   the source's outputs
 *
 * Their subqueries are in the source's `query.subqueries`.
 */
#pragma once

#include "sql/bind/relation.h"

enum write_kind { WRITE_INSERT, WRITE_UPSERT, WRITE_UPDATE, WRITE_DELETE };

struct assignment {
    uint32_t column;          /* A position in the table. */
    const struct expr *value; /* Already cast to the column's type. */
};
typedef LIST(struct assignment) assignment_list;

/* ON CONFLICT and ON DUPLICATE KEY. */
struct conflict_clause {
    enum { CONFLICT_NONE, CONFLICT_IGNORE, CONFLICT_UPDATE, CONFLICT_UPDATE_ONLY } action;
    /* With neither of these, any unique key. */
    bool on_primary_key;
    const struct index *on_index;
    assignment_list assignments;
    const struct expr *condition;
};

struct bound_write {
    enum write_kind kind;
    const struct table *table;
    const struct table *view; /* That the statement names instead of the table, or NULL. */
    /*
     * INSERT and UPSERT: a row for each row to write. Output i is the value of `targets[i]`, cast
     * to its type. A VALUES list is a bare RELATION_VALUES, with DEFAULT replaced.
     *
     * UPDATE and DELETE: a row for each match. Output i is the stored value of `targets[i]`, which
     * are the key's columns and all that this statement's expressions read. The outputs after
     * them are the columns that those expressions read from FROM or USING.
     */
    struct query *source;
    id_list targets;
    assignment_list assignments; /* UPDATE's. */
    /* UPDATE and DELETE: the WHERE again, for a row that another transaction changed meanwhile. */
    const struct expr *recheck;
    struct conflict_clause conflict;
    expr_list returning; /* For DELETE it reads the stored row. */
    const char *const *returning_names;
    bool reads_target; /* Its own expressions name a column of the table. */
};
