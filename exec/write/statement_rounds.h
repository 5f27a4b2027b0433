/* Runs a write statement by rounds (exec/write/round.h). */
#pragma once

#include "exec/query/runner.h"
#include "exec/write/round.h"
#include "exec/write/statement.h"

/* A zeroed one is ready. */
struct statement_rounds {
    struct write_rounds *rounds;
    struct write_statement *statement;
    struct bound_write rebound; /* The statement's, once its table has changed under it. */
    struct type *returned_types;
    uint64_t added;
    bool repeatable; /* A second run writes just what the first did. */
    struct arena arena;
};

/* One row, or else a runner that has been started. */
struct round_source {
    const struct plan *plan;
    struct runner *runner;
    const struct value *row;
};

/* The statement has been started. Sets its count. */
MUST_USE enum status statement_rounds_run(struct statement_rounds *rounds,
                                          struct write_statement *statement,
                                          struct round_source source, struct error *err);
/* Ends a run, failed or not. It may clear the scope, and leave the statement without `rows`. */
void statement_rounds_stop(struct statement_rounds *rounds, struct write_statement *statement,
                           struct write_scope *scope);
void statement_rounds_free(struct statement_rounds *rounds);
