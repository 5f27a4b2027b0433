/*
 * A DELETE of all rows, or of many in ranges of the key, whose rows nothing needs to see go.
 * The store cuts the ranges out of the table's files, and writes nothing for each row.
 */
#pragma once

#include "exec/query/runner.h"
#include "exec/write/statement.h"

/* `runner` has been started on `source`. Unless `*done`, nothing has been read or changed. */
MUST_USE enum status erase_try(struct write_statement *statement, const struct plan_node *source,
                               struct runner *runner, bool *done, struct error *err);
