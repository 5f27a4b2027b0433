/*
 * A query or a write on its way from syntax to running: bound when it is prepared, planned when its
 * parameters are first known, and done over whenever the catalog or the plan has gone stale.
 */
#pragma once

#include "exec/query/runner.h"
#include "exec/system/usage.h"
#include "exec/write/writer.h"
#include "sql/bind/binder.h"

/* The columns that a statement gives. */
struct shape {
    bool has_rows;
    uint32_t count;
    const char *const *names;
    const struct type *types;
};

/* Fill the first four fields and zero the rest. */
struct program {
    struct execution *execution;        /* Its `catalog` and `view` are set here. */
    const struct syntax_query *reading; /* One of these two. */
    const struct syntax_write *writing;
    /* Fixed once a bind has succeeded, so that values that were set stay right. */
    struct {
        const struct type *types;
        uint32_t count;
    } parameters;

    struct arena arena;
    const struct catalog *catalog; /* What it is bound to; NULL if it is not. */
    uint64_t settings_epoch;
    struct query *query; /* For a write, its source. */
    struct bound_write *write;
    struct shape shape;
    const struct plan *plan;
    uint64_t executions;
    usage_tallies tallies;
    struct runner *runner;
    struct writer *writer;
};

/* Binds to the session's catalog, unless it is bound to that already. */
MUST_USE enum status program_bind(struct program *program, struct error *err);
/* Frees all but the first four fields, and closes the view. */
void program_clear(struct program *program);

/* Binds, opens the view and plans. With `to_run`, it first takes the locks that running needs. */
MUST_USE enum status program_open(struct program *program, bool to_run, struct error *err);
/* Stops the runner and closes the view. Does nothing if it is not open. */
void program_close(struct program *program);

/* After program_open(): starts `program->runner`. */
MUST_USE enum status program_start_query(struct program *program, struct error *err);
/* After program_open(): runs to the end. `rows`, which may be NULL, takes the result. */
MUST_USE enum status program_run(struct program *program, struct row_store *rows, uint64_t *count,
                                 struct error *err);

struct plan_request program_plan_request(const struct program *program);
/* Such as "UPSERT". */
const char *program_verb(const struct program *program);
