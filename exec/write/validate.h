/*
 * Work on all of a table's stored rows. The session has begun a transaction, and these open the
 * views that they need. The table need not be in the execution's catalog yet, but its parents must.
 */
#pragma once

#include "exec/execution.h"

/* These test a new constraint, and fail as PostgreSQL does. The caller keeps writers out. */
MUST_USE enum status validate_not_null(const struct execution *execution, const struct table *table,
                                       uint32_t position, struct error *err);
MUST_USE enum status validate_check(const struct execution *execution, const struct table *table,
                                    const struct check *check, struct error *err);
MUST_USE enum status validate_foreign_key(const struct execution *execution,
                                          const struct table *table, const struct foreign_key *key,
                                          struct error *err);

/* Deletes the rows whose `expiry` is true, except those that others have locked. */
MUST_USE enum status table_purge_expired(const struct execution *execution,
                                         const struct table *table, struct error *err);
