/*
 * The row writers of one statement: that of its own table, and those that foreign keys' actions
 * need. A scope can be run again and again, and keeps its writers.
 */
#pragma once

#include "exec/execution.h"
#include "sql/expr/evaluate.h"

struct row_writer;

/* Zero it, and set the first two. */
struct write_scope {
    const struct execution *execution;
    struct eval_env *env;
    struct arena arena;
    LIST(struct row_writer *) writers;
};

/* Does what waits for the statement's end: moved rows, unique values, and foreign keys. */
MUST_USE enum status write_scope_settle(struct write_scope *scope, struct error *err);
/* Ends a run, failed or not, and lets go of the store. */
void write_scope_stop(struct write_scope *scope);
/* Whether a table's observer is no longer the one that its writer was made for. */
bool write_scope_is_stale(const struct write_scope *scope);
/* Frees the writers. The scope can be given new ones. */
void write_scope_clear(struct write_scope *scope);

/* For a loop that has done `rows` rows: now and then reports progress, and checks for a cancel. */
MUST_USE static inline enum status write_pace(const struct execution *execution, uint64_t rows,
                                              struct error *err)
{
    if (rows % VECTOR_SIZE != 0)
        return STATUS_OK;
    if (execution->report_progress != NULL)
        execution->report_progress(execution, "rows", rows, 0);
    return cancel_check(execution->context->cancel, err);
}
