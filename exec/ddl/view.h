/* Views, which are kept as SQL and must keep their meaning while their tables change. */
#pragma once

#include "exec/ddl/ddl.h"

bool view_reads(const struct object *object, uint32_t id);

/* After the table `id` has changed: fails with 2BP01 if a view has broken, or drops that view. */
MUST_USE enum status views_check_dependents(struct statement *statement, uint32_t id, bool cascade,
                                            struct error *err);
/* Fails if a view reads the column. */
MUST_USE enum status views_check_unused(struct statement *statement, const struct table *table,
                                        uint32_t position, struct error *err);
/* Before `from` is replaced by `to`, which has other names: rewrites the views that read it. */
MUST_USE enum status views_follow_rename(struct statement *statement, const struct table *from,
                                         const struct table *to, struct error *err);
