/* Statements other than queries and writes: one table says how each kind is run. */
#pragma once

#include "exec/statement.h"

enum command_flag {
    COMMAND_WRITES = 1 << 0,
    COMMAND_OUTSIDE_BLOCK = 1 << 1,
    COMMAND_ENDS_FAILURE = 1 << 2, /* May run in a failed transaction. */
    COMMAND_UPKEEP = 1 << 3,       /* It writes, but leaves the catalog alone. */
};

/* Runs in a transaction that has started. It may change `statement->tag`, and add rows. */
typedef enum status command_function(struct statement *statement, struct error *err);

struct command {
    const char *tag;
    command_function *run;
    unsigned flags;
    command_function *describe; /* Sets `statement->shape`; NULL for one that gives no rows. */
};

/* NULL for a query or a write. */
const struct command *command_for(enum syntax_statement_kind kind);

MUST_USE enum status command_check_outside_block(const struct statement *statement,
                                                 const char *action, struct error *err);
MUST_USE enum status command_check_inside_block(const struct statement *statement,
                                                const char *action, struct error *err);

/* Columns of text. The names live as long as the shape. */
MUST_USE enum status command_describe_text(struct statement *statement, const char *const *names,
                                           uint32_t count, struct error *err);
MUST_USE enum status command_copy_shape(struct statement *statement, const struct shape *shape,
                                        struct error *err);
/* Adds a row of one column, from a buffer that may have failed. */
MUST_USE enum status command_add_text(struct statement *statement, const struct buffer *text,
                                      struct error *err);
/* Runs `inner` to its end, and takes over its rows and tag. */
MUST_USE enum status command_run_inner(struct statement *statement, struct statement *inner,
                                       struct error *err);
/* An empty buffer that is freed with the statement's run. */
MUST_USE enum status command_buffer(struct statement *statement, struct buffer **buffer,
                                    struct error *err);

/* exec/commands/ */
command_function command_begin, command_set_transaction, command_commit, command_rollback,
    command_savepoint, command_lock_table;
command_function command_set, command_describe_show, command_show;
command_function command_describe_listing, command_listing, command_describe_show_create,
    command_show_create;
command_function command_describe_explain, command_explain;
command_function command_prepare, command_describe_execute, command_execute, command_deallocate,
    command_discard;
command_function command_declare, command_describe_fetch, command_fetch, command_close;
command_function command_copy;
command_function command_flush, command_compact, command_analyze, command_vacuum,
    command_describe_check, command_check, command_backup;

/* exec/access/ and exec/coprocessor/ */
command_function command_create_role, command_grant, command_load;

/* exec/ddl/ */
command_function command_create_table, command_create_index, command_create_view,
    command_create_schema, command_create_sequence, command_alter, command_drop, command_truncate,
    command_comment, command_reindex;
