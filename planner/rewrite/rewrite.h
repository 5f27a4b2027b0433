/*
 * Logical rewrites: the same rows from a cheaper tree. They know nothing of costs or storage.
 *
 * Afterwards, in the root, in each WITH query and in each subquery that is still used:
 *
 * - Each condition lies as low as it can. Those on one table are a single RELATION_FILTER directly
 *   over its scan, with what equalities across joins imply added, and with factors common to the
 *   arms of an OR taken out. Those between inputs are in the lowest join that has their columns.
 * - A tree of inner joins has no filter between its joins, and their order is as written.
 * - Outer joins whose NULL rows cannot survive are inner (or, from FULL, left) joins.
 * - Subqueries are semi, anti, mark, single or left joins where that is possible without a lateral
 *   join. An uncorrelated scalar or EXISTS subquery stays one, to be computed once. A mark is never
 *   NULL. Subqueries that became joins, and unread WITH queries, have a NULL `relation`.
 * - Projections that only rename are gone, and no operator computes a column that nothing reads.
 *   `query.outputs` may have changed and may repeat an id. Scans still offer all their columns.
 */
#pragma once

#include "sql/bind/relation.h"

/* `arena` is the query's own. */
MUST_USE enum status rewrite_query(struct arena *arena, struct query *query,
                                   const struct sql_context *context, struct error *err);
