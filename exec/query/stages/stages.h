/*
 * The kinds of stage. Each lives in its scope's arena, and keeps the plan's lists and expressions
 * that it is given without copying them.
 */
#pragma once

#include "exec/query/stage.h"

/* ---- Whole plans (build.c) ---- */

MUST_USE enum status stage_build(struct scope *scope, const struct plan_node *node,
                                 struct stage **stage, struct error *err);

/* ---- Sources ---- */

/* A fragment's access, filter and projection. */
MUST_USE enum status scan_create(struct scope *scope, const struct fragment *fragment,
                                 struct stage **stage, struct error *err);
/* These take their rows from a node of their kind. */
MUST_USE enum status values_create(struct scope *scope, const struct plan_node *node,
                                   struct stage **stage, struct error *err);
MUST_USE enum status function_scan_create(struct scope *scope, const struct plan_node *node,
                                          struct stage **stage, struct error *err);
/* PLAN_SYSTEM_SCAN, PLAN_CTE or PLAN_WORK. */
MUST_USE enum status stored_scan_create(struct scope *scope, const struct plan_node *node,
                                        struct stage **stage, struct error *err);

/* ---- Stages on top of `*stage`, which they replace ---- */

MUST_USE enum status filter_add(struct stage **stage, const struct expr *condition,
                                struct error *err);
/* Adds nothing if the expressions are just the input's columns. */
MUST_USE enum status project_add(struct stage **stage, expr_list exprs, struct error *err);
/* Expression i is computed only where an earlier one, `guards[i]`, is true; -1 for everywhere. */
MUST_USE enum status project_add_guarded(struct stage **stage, expr_list exprs,
                                         const int32_t *guards, struct error *err);
/* If the stage is a projection: has it compute row by row, and so only for rows that are read. */
MUST_USE enum status project_make_lazy(struct stage *stage, struct error *err);
/*
 * Makes each of `exprs` a column: one that the stage has, or else a new one after those.
 * `columns` gets their positions.
 */
MUST_USE enum status project_extend(struct stage **stage, expr_list exprs, uint32_t **columns,
                                    struct error *err);

/* Reads its input with several threads, a bounded number of rows at a time, where that pays. */
MUST_USE enum status gather_add(struct stage **stage, struct error *err);

MUST_USE enum status aggregate_stage_add(struct stage **stage,
                                         const struct aggregation *aggregation, struct error *err);
MUST_USE enum status sort_add(struct stage **stage, sort_list order, struct error *err);
/* If the stage is a sort: only its first `rows` rows will be read in the next run. */
void sort_set_limit(struct stage *stage, uint64_t rows);
/* `count` and `offset` may be NULL. `ties` is empty unless the limit is WITH TIES. */
MUST_USE enum status limit_add(struct stage **stage, const struct expr *count,
                               const struct expr *offset, sort_list ties, struct error *err);
MUST_USE enum status distinct_on_add(struct stage **stage, expr_list keys, struct error *err);

/* These read `node` for what to do, and build any further input that it has. */
MUST_USE enum status window_add(struct stage **stage, const struct plan_node *node,
                                struct error *err);
MUST_USE enum status lock_add(struct stage **stage, const struct plan_node *node,
                              struct error *err);
MUST_USE enum status hash_join_add(struct stage **stage, const struct plan_node *node,
                                   struct error *err);
MUST_USE enum status merge_join_add(struct stage **stage, const struct plan_node *node,
                                    struct error *err);
MUST_USE enum status loop_join_add(struct stage **stage, const struct plan_node *node,
                                   struct error *err);

/* ---- Stages that build all of their node's inputs ---- */

MUST_USE enum status append_create(struct scope *scope, const struct plan_node *node,
                                   struct stage **stage, struct error *err);
MUST_USE enum status set_operation_create(struct scope *scope, const struct plan_node *node,
                                          struct stage **stage, struct error *err);
MUST_USE enum status recursion_create(struct scope *scope, const struct plan_node *node,
                                      struct stage **stage, struct error *err);
