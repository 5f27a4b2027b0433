/* Region boundaries that the user asks for. */
#pragma once

#include "exec/ddl/draft.h"

/* Reads SPLIT ON into the keyspace, whose first `field_count` fields are bound. */
MUST_USE enum status split_declare(struct draft *draft, const syntax_point_list *points,
                                   const struct key_field *fields, size_t field_count,
                                   struct keyspace *keyspace, struct error *err);

/*
 * The keys at which `points`, which ascend and have no salt, cut the keyspace: each point in each
 * bucket, and with `buckets_too` the start of each bucket but the first.
 */
MUST_USE enum status split_boundaries(struct arena *arena, const struct keyspace *keyspace,
                                      const struct slice *points, size_t point_count,
                                      bool buckets_too, struct slice **boundaries, size_t *count,
                                      struct error *err);

/* ALTER ... SPLIT and MERGE REGIONS. */
MUST_USE enum status split_run(struct statement *statement, struct catalog_entry entry,
                               const struct syntax_action *action, struct error *err);
