/* The calls of `struct store_sharing` for tables that others keep. */
#pragma once

#include "kv/foreign.h"
#include "kv/hbase/client/client.h"
#include "kv/store.h"

MUST_USE enum status hbase_describe_foreign(struct store_session *session, const char *name,
                                            struct arena *arena, struct foreign_table *table,
                                            struct error *err);
MUST_USE enum status hbase_observe_foreign(struct store_session *session, const char *name,
                                           struct arena *arena, struct error *err);

/* Fills in what Phoenix's catalog says of `table`, if the cluster has one. */
MUST_USE enum status phoenix_describe(const struct hbase_caller *caller, struct arena *arena,
                                      struct foreign_table *table, struct error *err);
