/*
 * A stored table's definition while a statement makes or changes it.
 *
 * The statement edits the draft and saves it. Saving compares it with the old version and does what
 * the difference calls for. A keyspace whose `space` is 0 gets a new space, which is then filled.
 */
#pragma once

#include "exec/ddl/ddl.h"

struct draft {
    struct statement *statement;
    struct arena *arena;
    const struct table *old; /* NULL for a new table. */
    struct object object;    /* The lists below stand for its table's arrays. */
    LIST(struct column) columns;
    LIST(struct family) families;
    LIST(struct key_field) key;
    LIST(struct index) indexes;
    LIST(struct check) checks;
    LIST(struct foreign_key) foreign_keys;

    bool cascade;      /* Drop the views and foreign keys that the change breaks. */
    bool discard_rows; /* A new space stays empty. */
    /* In a rewrite, the column with this id gets this value, computed from the old row. */
    uint32_t converted_id;
    const struct expr *conversion;
};

/* The caller fills the object's id and names. */
MUST_USE enum status draft_new(struct statement *statement, struct draft *draft, struct error *err);
/* The caller holds the table's lock. */
MUST_USE enum status draft_open(struct statement *statement, const struct table *table,
                                struct draft *draft, struct error *err);
/* The draft as a table, for looking up and binding. Valid until the draft's lists change. */
const struct table *draft_table(struct draft *draft);
/* Gives the table and all its indexes new spaces. */
void draft_renew_spaces(struct draft *draft);

/* Puts the table in the session's catalog and brings the store into line (exec/ddl/save.c). */
MUST_USE enum status draft_save(struct draft *draft, struct error *err);

/* Binds an expression that the user wrote, and keeps its text with column names normalised. */
MUST_USE enum status draft_store_expr(struct draft *draft, struct syntax_stored written,
                                      enum bind_place place, const struct column *column,
                                      struct stored_expr *stored, struct error *err);
/* The expression that is just the column. */
MUST_USE enum status draft_column_expr(struct draft *draft, uint32_t position,
                                       struct stored_expr *stored, struct error *err);
/* Renames the column, in every expression too. */
MUST_USE enum status draft_rename_column(struct draft *draft, uint32_t position, const char *name,
                                         struct error *err);

/* Removes item `position` of a LIST. */
#define LIST_REMOVE(list, position)                                   \
    memmove(&(list)->items[position], &(list)->items[(position) + 1], \
            (--(list)->count - (position)) * sizeof *(list)->items)
