/* Copies a table's rows into the new spaces of its next definition. */
#pragma once

#include "exec/execution.h"

/*
 * Fills the empty spaces of `to` and of its indexes from the newest rows of `from`, whose writers
 * the caller keeps out. `values[i]`, over the positions of `from`, gives column i of `to`; NULL
 * stands for its default, its generation or a new hidden key.
 *
 * Dynamic cells are carried over, and with a TTL or versions each row's write time. Rows that
 * collide give 23505. Older versions cannot be carried over, so a row that has any gives 0A000.
 */
MUST_USE enum status table_rewrite(const struct execution *execution, const struct table *from,
                                   const struct table *to, const struct expr *const *values,
                                   struct error *err);
