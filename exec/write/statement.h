/* A bound write's expressions, ready to run over the work row of its row writer. */
#pragma once

#include "exec/write/row/row_writer.h"
#include "sql/bind/write.h"

struct write_statement {
    const struct bound_write *write;
    struct row_writer *rows;
    column_rule_list assignments; /* UPDATE's, or the conflict clause's. */
    struct value *assigned;       /* Room for their values. */
    struct evaluator *condition;  /* The recheck, or the conflict clause's WHERE; or NULL. */
    struct evaluator **returning;
    struct value *returned_row;
    bool has_subquery;        /* In an assignment, the conflict clause or RETURNING. */
    bool reads_beyond_stored; /* An expression reads the new row or the source. */
    bool reads_source;        /* An expression reads the source's outputs. */
    /* UPDATE and DELETE: the source gives all that writing a row needs; and gives each row once. */
    bool source_has_reads;
    bool source_suffices;

    /* A run's. */
    uint64_t start; /* From store_mark_statement(). */
    struct row_store *returned;
    uint64_t changed;
};

/* `repeats` says that the source may give a stored row more than once. */
MUST_USE enum status write_statement_init(struct write_statement *statement,
                                          const struct bound_write *write, bool repeats,
                                          struct write_scope *scope, struct error *err);
void write_statement_start(struct write_statement *statement, struct row_store *returned);
/* Does what the statement does for one row of its source. */
MUST_USE enum status write_statement_apply(struct write_statement *statement,
                                           const struct value *source, struct error *err);
/* The same, but does not count the row, and leaves what it returns in `returned_row`. */
MUST_USE enum status write_statement_attempt(struct write_statement *statement,
                                             const struct value *source, bool *written,
                                             struct error *err);
