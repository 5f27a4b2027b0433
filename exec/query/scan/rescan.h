/*
 * Makes up for a missing index. A scan in a correlated subquery, or on the inner side of a loop,
 * runs once for each outer row. If its filter equates columns with the outer row's values, then
 * once the runs have cost as much as hashing would, its rows are hashed by those columns, for all
 * threads. Later runs look their rows up, in the scan's order. If the rows do not fit in memory,
 * the scans go on. One column that may equal any of a few values, by OR or IN, serves as well.
 */
#pragma once

#include "exec/query/stage.h"

/* `*stage` gives the access's columns of the rows that pass the fragment's filter. */
MUST_USE enum status rescan_add_for_table(struct stage **stage, const struct fragment *fragment,
                                          struct error *err);
/* `*stage` is that of the node, a PLAN_FILTER. */
MUST_USE enum status rescan_add_for_filter(struct stage **stage, const struct plan_node *node,
                                           struct error *err);

/* Drops the rows that a run has hashed. */
void rescan_forget(struct run *run);
/* The run's stages are not used after this. */
void rescan_free(struct run *run);
