/* Copies a table's rows into the new spaces of its next definition. */
#pragma once

#include "exec/execution.h"

/* Whether `from` keeps versions, and `to` differs only by a key that has all the old one's columns.
 */
bool rewrite_carries_versions(const struct table *from, const struct table *to);

/*
 * Fills the empty spaces of `to` and of its indexes from the newest rows of `from`, whose writers
 * the caller keeps out. `values[i]`, over the positions of `from`, gives column i of `to`; NULL
 * stands for its default, its generation or a new hidden key.
 *
 * Dynamic cells and each row's write time are carried over. Rows that
 * collide give 23505. `with_versions` needs rewrite_carries_versions() and values that are not
 * converted. Without it, a row that has older versions gives 0A000.
 */
MUST_USE enum status table_rewrite(const struct execution *execution, const struct table *from,
                                   const struct table *to, const struct expr *const *values,
                                   bool with_versions, struct error *err);
