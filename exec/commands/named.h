/* The statements that a session keeps under names: those of PREPARE, and cursors. */
#pragma once

#include "exec/statement.h"

struct named_statement {
    struct named_statement *next;
    char name[LIMIT_NAME_SIZE + 1];
    struct statement *statement;

    /* The rest is a cursor's. */
    uint64_t number; /* How many the session had declared before it. */
    bool hold;
    bool ended; /* `statement` has given its last row. */
    /* 0 before the first row, n on row n, and one more than there are after the last. */
    int64_t position;
    struct row_store *rows; /* All of them, for a cursor that scrolls or is held; else NULL. */
    struct row_store_reader *reader;
};

struct named_statement *named_find(struct named_statement *list, const char *name);
/* Prepares `sql`, which stood at byte `offset` of the user's text, and puts it first in `*list`. */
MUST_USE enum status named_add(struct session *session, struct named_statement **list,
                               const char *name, const char *sql, size_t offset,
                               struct parameter_types types, struct error *err);
void named_remove(struct named_statement **list, struct named_statement *named);
void named_free_all(struct named_statement **list);

/* Finds EXECUTE's statement, and gives it the arguments. */
MUST_USE enum status named_bind_execute(struct statement *statement,
                                        const struct syntax_statement *execute,
                                        struct statement **prepared, struct error *err);

/* Closes the cursors whose number is at least `first`, and perhaps all that are not held. */
void cursors_close(struct session *session, uint64_t first, bool unheld_too);
