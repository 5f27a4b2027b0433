/* COPY FROM and COPY TO, in PostgreSQL's text and CSV formats, and out as JSON Lines too. */
#pragma once

#include "exec/query/row_store.h"
#include "planner/plan.h"
#include "sql/parse/statement.h"

struct copy_request {
    syntax_option_list options;
    const struct expr *where; /* COPY FROM's, over the table's positions; or NULL. */
    /* A file, which is gzipped if its name ends in ".gz". With NULL, the callback is used. */
    const char *path;
    /* As in api/bennu.h. Called on the session's thread only. */
    ptrdiff_t (*read)(void *context, char *buffer, size_t size);
    int (*write)(void *context, const char *bytes, size_t size);
    void *context;
    /* Takes each NOTICE. May be NULL. */
    void (*notice)(const struct execution *execution, const char *message);
};

/*
 * `columns` are table positions, in the order of the input's fields. The session has begun a
 * transaction, holds the table's shared lock, and rolls back on failure. It needs no view.
 */
MUST_USE enum status copy_from(const struct execution *execution,
                               const struct copy_request *request, const struct table *table,
                               const uint32_t *columns, uint32_t count, uint64_t *copied,
                               struct error *err);

/* Runs `plan` in the execution's view. Its root's first `count` columns are called `names`. */
MUST_USE enum status copy_to(const struct execution *execution, const struct copy_request *request,
                             const struct plan *plan, const char *const *names, uint32_t count,
                             uint64_t *copied, struct error *err);
/* The same for rows that are at hand, as those of RETURNING are. */
MUST_USE enum status copy_rows_to(const struct execution *execution,
                                  const struct copy_request *request, struct row_store *rows,
                                  const struct type *types, const char *const *names,
                                  uint32_t count, uint64_t *copied, struct error *err);
