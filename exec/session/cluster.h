/*
 * A database on a cluster, which many processes share and which has no transactions: how a process
 * follows the catalog, and what is refused because it could not be kept.
 */
#pragma once

#include "exec/session/session.h"

/* Brings `database->catalog` up to the store's newest edition. */
MUST_USE enum status cluster_load_catalog(struct database *database, struct error *err);
/* Does so if the lease on the edition has run out and there is a newer one. */
MUST_USE enum status cluster_follow_catalog(struct session *session, struct error *err);

/* As above, for a caller without a session. It does nothing unless on a cluster. */
MUST_USE enum status cluster_refresh_database(struct database *database, struct error *err);

/* Sets 0A000, for a `feature` that would need a transaction. `reason` is a sentence. */
MUST_USE enum status cluster_refuse(const char *feature, const char *reason, struct error *err);
MUST_USE enum status cluster_check_setting(enum setting_id id, const struct settings *settings,
                                           struct error *err);
MUST_USE enum status cluster_check_table(const struct table *table, struct error *err);

/* Names a session's temporary schema so that it tells the process too. */
void cluster_name_temporary_schema(struct session *session);
/* Whether a temporary schema is that of one of these processes. */
bool cluster_owns_schema(const uint64_t *processes, size_t count, const char *schema);
