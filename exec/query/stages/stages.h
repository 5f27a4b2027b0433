/*
 * The kinds of stage. Each lives in its scope's arena, and keeps the plan's lists and expressions
 * that it is given without copying them.
 */
#pragma once

#include "exec/query/rows/row_sort.h"
#include "exec/query/runner.h"
#include "exec/query/stage.h"

/* ---- Whole plans (build.c) ---- */

MUST_USE enum status stage_build(struct scope *scope, const struct plan_node *node,
                                 struct stage **stage, struct error *err);

/* ---- Sources ---- */

/* A fragment's access, filter and projection. */
MUST_USE enum status scan_create(struct scope *scope, const struct fragment *fragment,
                                 struct stage **stage, struct error *err);
/* NULL unless the stage is one that reads a table by row. */
struct row_cursor *scan_row_cursor(struct stage *stage);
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

/* A projection that is put together for the stage that will stand above it. */
struct projection {
    struct arena *arena;
    const struct stage *extended; /* Its columns come first; or NULL. */
    expr_list exprs;
    LIST(int32_t) guards;
    bool guarded;
};

/* Starts one that keeps the stage's columns where they are. */
void projection_extend(struct projection *projection, const struct stage *stage);
/* Adds a column. `guard` is as for project_add_guarded(). */
MUST_USE enum status projection_append(struct projection *projection, const struct expr *expr,
                                       int32_t guard, struct error *err);
/* For one that extends a stage: where `expr` is, after adding it unless it is just a column. */
MUST_USE enum status projection_find(struct projection *projection, const struct expr *expr,
                                     int32_t guard, uint32_t *column, struct error *err);
MUST_USE enum status projection_apply(const struct projection *projection, struct stage **stage,
                                      struct error *err);

/* Reads its input with several threads, a bounded number of rows at a time, where that pays. */
MUST_USE enum status gather_add(struct stage **stage, struct error *err);
/* Hands on all rows of the threads that such a stage has begun with, as crew_drain() would. */
MUST_USE enum status gather_hand_over(struct stage *stage, unsigned limit, batch_consumer *consume,
                                      void *context, struct error *err);

MUST_USE enum status aggregate_stage_add(struct stage **stage,
                                         const struct aggregation *aggregation, struct error *err);
MUST_USE enum status sort_add(struct stage **stage, sort_list order, struct sort_groups groups,
                              struct error *err);
/* May drop a row if `wanted` others are equal to it in all but the last key, and before it by that.
 */
MUST_USE enum status contenders_add(struct stage **stage, struct ordering ordering, uint32_t wanted,
                                    struct error *err);
/* Lets threads share a sort's rows, keeping together those with equal first keys. False if not a
 * sort. */
bool sort_share_groups(struct stage *stage, uint32_t key_count);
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
/* A quicker stage for some loop joins, whose right side is a function that returns rows. */
bool expansion_suits(const struct stage *left, const struct plan_node *node);
MUST_USE enum status expansion_add(struct stage **stage, const struct plan_node *node,
                                   struct error *err);

/* ---- Stages that build all of their node's inputs ---- */

MUST_USE enum status append_create(struct scope *scope, const struct plan_node *node,
                                   struct stage **stage, struct error *err);
MUST_USE enum status set_operation_create(struct scope *scope, const struct plan_node *node,
                                          struct stage **stage, struct error *err);
MUST_USE enum status recursion_create(struct scope *scope, const struct plan_node *node,
                                      struct stage **stage, struct error *err);
