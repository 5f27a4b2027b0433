/*
 * An UPDATE or DELETE of many rows as a store load: with one lock on the table in place of one for
 * each row, and with its expressions computed on vectors.
 */
#pragma once

#include "exec/query/runner.h"
#include "exec/write/statement.h"

/* Whether the statement's rows need nothing but their own change, and may be many. */
bool bulk_change_suits(const struct write_statement *statement, const struct plan_node *source);

/*
 * Does the started statement for all of the runner's rows. It goes row by row after all if they are
 * few, or if other transactions write to the table.
 */
MUST_USE enum status bulk_change_run(struct write_statement *statement,
                                     const struct plan_node *source, struct runner *runner,
                                     struct error *err);
