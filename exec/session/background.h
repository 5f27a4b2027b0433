/*
 * The SQL layer's own thread, which finishes ASYNC index builds and deletes the rows that a TTL
 * condition has expired. It starts when there is first such work.
 */
#pragma once

#include "exec/ddl/indexes.h"

struct background;

/* First clears up after a crash: drops temporary objects and abandons unfinished index builds. */
MUST_USE enum status background_open(struct database *database, struct background **background,
                                     struct error *err);
/* Waits for the builds that were asked for. */
void background_close(struct background *background);

MUST_USE enum status background_build(struct background *background, struct index_build build,
                                      struct error *err);
/* Hears of each object that a commit has changed, or NULL for one that it has dropped. */
void background_notice(struct background *background, const struct object *object);

/* Deletes a table's expired rows now, and commits unless the session is in a block. */
MUST_USE enum status background_purge_expired(struct statement *statement, uint32_t table_id,
                                              struct error *err);
