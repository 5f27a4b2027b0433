/*
 * A prepared statement of any kind, and its runs.
 *
 * A plain query streams from a view of its own, so it may stay open while the session does other
 * things. Anything else runs whole on its first step, commits if it is not in a block, and then
 * hands out the rows that it kept. A statement that another one runs, as EXECUTE does, leaves the
 * ending of the transaction to that one.
 */
#pragma once

#include "exec/program.h"
#include "exec/session/session.h"

struct parameter {
    struct buffer bytes; /* What the value points into. */
    bool set;
};

struct statement {
    struct session *session;
    struct arena arena;
    const struct syntax_statement *syntax;
    const char *inner_sql;         /* The text of the statement inside PREPARE or DECLARE. */
    const struct command *command; /* NULL for a query or a write. */
    struct sql_context context;
    struct execution execution;
    /* The statement itself, or the query or write inside it, as in EXPLAIN and COPY TO. */
    struct program program;

    struct value *values; /* These two have `program.parameters.count` items. */
    struct parameter *parameters;
    uint32_t unset_parameters;

    enum { STATEMENT_READY, STATEMENT_STREAMING, STATEMENT_REPLAYING } state;
    int64_t deadline;
    struct arena run_arena; /* A command's, from one run to the next. */
    struct shape shape;     /* A command's, in `run_arena`. */
    struct row_store *rows;
    struct row_store_reader *reader;
    struct appender *appender; /* Only an appender has one, and has no `syntax`. */
    struct {
        uint32_t columns;
        bool to_stdout;
        char quote;
    } copy;            /* What a COPY's callbacks may ask. */
    uint32_t building; /* The index that its progress is about. */
    const char *tag;
    bool tag_has_count;
    uint64_t count; /* Rows given or written. */
};

/* The types that the caller gives the first parameters. TYPE_UNKNOWN asks for inference. */
struct parameter_types {
    const struct type *types;
    uint32_t count;
};

/*
 * Prepares the first statement of `sql`, and says how many bytes it took. `*statement` is NULL if
 * there was none. A failure fails the transaction block, as a failed step does.
 */
MUST_USE enum status statement_prepare(struct session *session, struct slice sql,
                                       struct parameter_types declared,
                                       struct statement **statement, size_t *used,
                                       struct error *err);
void statement_free(struct statement *statement);

/* Copies `value`, which has the parameter's type. The statement is READY. */
MUST_USE enum status statement_set_parameter(struct statement *statement, uint32_t index,
                                             const struct value *value, struct error *err);
/* The same, but any bytes of the value are not copied. */
static inline void statement_set_value(struct statement *statement, uint32_t index,
                                       struct value value)
{
    statement->unset_parameters -= !statement->parameters[index].set;
    statement->parameters[index].set = true;
    statement->values[index] = value;
}

void statement_unset_parameter(struct statement *statement, uint32_t index);

/* Gives the next row, valid until the next call; or NULL, after which it is READY again. */
MUST_USE enum status statement_step(struct statement *statement, const struct value **row,
                                    struct error *err);
void statement_reset(struct statement *statement);

/* It may change when a run starts, if the schema has. */
static inline const struct shape *statement_shape(const struct statement *statement)
{
    return statement->command != NULL ? &statement->shape : &statement->program.shape;
}

/* Appends the last run's tag, such as "INSERT 0 2". */
void statement_append_tag(const struct statement *statement, struct buffer *out);
/* Whether the tag's count is of rows that were written. */
bool statement_changes_rows(const struct statement *statement);

/* ---- For commands ---- */

/* Runs `sql`, one statement that the engine itself wrote, and discards its rows. */
MUST_USE enum status statement_execute(struct session *session, const char *sql, struct error *err);
/* Makes `statement->rows`, for the columns of its shape. */
MUST_USE enum status statement_keep_rows(struct statement *statement, struct error *err);
struct bind_request statement_bind_request(struct statement *statement);
/* Gives the statement unset parameters of these types, which it copies. */
MUST_USE enum status statement_declare_parameters(struct statement *statement,
                                                  struct parameter_types types, struct error *err);
/* Fails if the session can start no statement of this kind now. */
MUST_USE enum status statement_check_ready(const struct statement *statement, struct error *err);
MUST_USE enum status statement_check_parameters(const struct statement *statement,
                                                struct error *err);
/* What the first step does before it reads a row: for a query, taking its snapshot. */
MUST_USE enum status statement_start(struct statement *statement, struct error *err);
/*
 * A statement without text, whose transaction has started: what the engine's own upkeep passes to
 * the functions that commands use.
 */
MUST_USE enum status statement_open_internal(struct session *session, struct statement **statement,
                                             struct error *err);
