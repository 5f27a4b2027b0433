/* Where the writes to a table can be watched, changed and vetoed. */
#pragma once

#include "exec/execution.h"

/* A row's change, with all of the table's columns by position. */
struct row_event {
    const struct execution *execution;
    const struct table *table;
    const struct value *old_row; /* NULL if there was none. */
    struct value *new_row;       /* NULL for a delete. */
    struct arena *arena;         /* Lasts until the row is written. */
};

/*
 * Both calls run on the session's thread, with the row locked, and either may be NULL. A table that
 * has an observer is written row by row, and each write reads the stored row.
 */
struct write_observer {
    /*
     * Runs before generated columns and constraints. It may change the new row outside its key,
     * fail, set `*skip` to leave the row as it is, and write to other rows in the transaction.
     */
    enum status (*before)(struct write_observer *observer, const struct row_event *event,
                          bool *skip, struct error *err);
    /* The change is now in the transaction, which may yet roll back. */
    enum status (*written)(struct write_observer *observer, const struct row_event *event,
                           struct error *err);
};
