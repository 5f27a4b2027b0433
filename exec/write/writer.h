/*
 * Runs INSERT, UPSERT, UPDATE and DELETE. A writer is kept with its prepared statement: once warm,
 * writing a row of VALUES does not allocate.
 *
 * The session has begun a transaction, holds the table's shared lock, and rolls back on failure.
 */
#pragma once

#include "exec/query/row_store.h"
#include "planner/plan.h"
#include "sql/bind/write.h"

struct writer;

/* `plan` is that of `write->source`. The arguments outlive the writer. */
MUST_USE enum status writer_create(const struct bound_write *write, const struct plan *plan,
                                   const struct execution *execution, struct writer **writer,
                                   struct error *err);
void writer_free(struct writer *writer);

/* False if a run reads only what it locks, so that the execution need not have a view. */
bool writer_needs_view(const struct writer *writer);
/* Runs the whole statement. `returned` takes the rows of RETURNING, and is NULL without it. */
MUST_USE enum status writer_run(struct writer *writer, struct row_store *returned,
                                uint64_t *changed, struct error *err);
/*
 * After a run has failed with 40001 on a store without transactions, because another process has
 * changed the table: whether the statement can be planned and run anew with no row done twice.
 */
bool writer_may_run_again(const struct writer *writer);
/* The source's, as runner_counters() gives them. */
const struct node_counters *writer_counters(const struct writer *writer);
