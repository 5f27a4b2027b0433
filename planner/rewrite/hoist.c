/*
 * Lifts projections above filters and joins. The tables of a view or a subquery in FROM then join
 * in one tree with those around it, and its columns are computed only for the rows that are left.
 */
#include "planner/rewrite/rewriter.h"

/* A condition that has grown past this takes in no more. */
#define CONDITION_WEIGHT_MAX 256

static enum status can_hoist(struct rewriter *r, const struct relation *project,
                             const struct expr *condition, bool nullable, bool *can)
{
    *can = project->kind == RELATION_PROJECT &&
           (condition == NULL || condition->weight <= CONDITION_WEIGHT_MAX);
    for (size_t i = 0; *can && i < project->project.count; i++)
        *can = rewriter_can_copy(project->project.items[i].expr);
    if (!*can || !nullable)
        return STATUS_OK;
    /* Computed from the NULLs that an outer join adds, each column must be NULL too. */
    TRY(rewriter_unmark(r));
    TRY(rewriter_mark(r, project->input, SIDE_RIGHT));
    for (size_t i = 0; *can && i < project->project.count; i++) {
        const struct expr *expr = project->project.items[i].expr;
        *can = expr->kind == EXPR_COLUMN && rewriter_sides(r, expr) == SIDE_RIGHT;
    }
    return STATUS_OK;
}

static enum status hoist_from(struct rewriter *r, struct relation ***slot, struct relation **input,
                              const struct expr **condition, bool nullable)
{
    for (;;) {
        struct relation *project = *input;
        bool can;
        TRY(can_hoist(r, project, *condition, nullable, &can));
        if (!can)
            return STATUS_OK;
        TRY(rewriter_substitute(r, &project->project, condition, 1));
        *input = project->input;
        project->input = **slot;
        **slot = project;
        *slot = &project->input;
    }
}

enum status hoist_projections(struct rewriter *r, struct relation ***slot)
{
    struct relation *relation = **slot;
    if (relation->kind == RELATION_FILTER)
        return hoist_from(r, slot, &relation->input, &relation->filter, false);
    enum join_kind kind = relation->join.kind;
    const struct expr **condition = &relation->join.condition;
    /* The right comes first and so ends up higher: it may read the left's columns. */
    if (kind == JOIN_INNER || kind == JOIN_LEFT || kind == JOIN_FULL)
        TRY(hoist_from(r, slot, &relation->join.right, condition, kind != JOIN_INNER));
    if (relation->join.lateral)
        return STATUS_OK;
    return hoist_from(r, slot, &relation->input, condition, kind == JOIN_FULL);
}
