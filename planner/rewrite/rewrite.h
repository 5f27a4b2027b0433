/*
 * Logical rewrites: the same rows from a cheaper tree. They know nothing of sizes or costs.
 *
 * Afterwards, in the root, in each WITH query and in each subquery that is still used:
 *
 * - Projections lie above the joins, unless they are volatile or an outer join needs them below.
 * - Subqueries are semi, anti, mark, single or left joins where an equality can drive the join.
 *   Those that became joins have a NULL `relation`. A mark is never NULL.
 * - Each condition lies as low as it can. Those on one table are a single RELATION_FILTER directly
 *   over its scan, with what equalities across joins imply added, and with factors common to the
 *   arms of an OR taken out. Those between inputs are in the lowest join that has their columns.
 * - Outer joins whose NULL rows cannot survive are inner (or, from FULL, left) joins.
 *
 * The order of joins, and which columns are needed, are left to the planner.
 */
#pragma once

#include "sql/bind/relation.h"

/* `arena` is the query's own. If it has subqueries, `*repeated` says of each whether it is
 * left to run for all the rows of a table. */
MUST_USE enum status rewrite_query(struct arena *arena, struct query *query,
                                   const struct sql_context *context, const bool **repeated,
                                   struct error *err);
