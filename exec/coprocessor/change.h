/* A row's change in the form that observers see, without the table's hidden key. */
#pragma once

#include "exec/coprocessor/invocation.h"
#include "sql/schema.h"

/* The rows, which may be NULL, have all the table's columns. The change lies in the invocation's
 * arena. */
MUST_USE enum status change_export(struct invocation *invocation, const struct table *table,
                                   const struct value *old_row, const struct value *new_row,
                                   bennu_change *change);
