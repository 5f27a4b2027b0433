/*
 * Groups rows that come from several threads. Each fills a table of its own, and the tables are
 * merged at the end. A table that outgrows the budget moves its groups to partitions on disk, which
 * are then merged and read one at a time.
 */
#pragma once

#include "exec/query/rows/group_table.h"
#include "exec/query/rows/resources.h"

struct grouper;

/* `layout` is complete, and lives as long as `arena`, which frees the grouper. */
MUST_USE enum status grouper_create(struct arena *arena, const struct group_layout *layout,
                                    unsigned worker_limit, struct grouper **grouper,
                                    struct error *err);
/* Unless it `may_spill`, the groups of a single thread are read in the order of their first rows.
 */
void grouper_begin(struct grouper *grouper, const struct resources *resources, bool may_spill);
/* The thread's table, for one batch. Spills first if the last one left it too large. */
MUST_USE enum status grouper_table(struct grouper *grouper, unsigned worker,
                                   struct group_table **table, struct error *err);
MUST_USE enum status grouper_finish(struct grouper *grouper, struct error *err);

/* After grouper_finish(): about how many groups no reader has taken yet. */
uint64_t grouper_remaining(struct grouper *grouper);
/*
 * Some groups that no other reader gets, valid until this one's next call; none at the end.
 * Readers are numbered as workers are.
 */
MUST_USE enum status grouper_next(struct grouper *grouper, unsigned reader, struct batch *batch,
                                  struct error *err);
/* Drops the groups. The grouper can then begin again. */
void grouper_end(struct grouper *grouper);
