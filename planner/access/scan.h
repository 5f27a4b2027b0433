/* Plans the reading of one table, with the conditions on it. */
#pragma once

#include "planner/planning.h"

/* The RELATION_SCAN that `relation` is, or that it only filters; otherwise NULL. */
static inline const struct relation *relation_scanned(const struct relation *relation)
{
    if (relation->kind == RELATION_FILTER)
        relation = relation->input;
    return relation->kind == RELATION_SCAN ? relation : NULL;
}

MUST_USE enum status plan_scan(struct planning *planning, const struct relation *relation,
                               const struct wish *wish, struct stream *stream, struct error *err);

/* Adds an access that stays in the plan to the plan's reads and watches. */
MUST_USE enum status access_adopt(struct planning *planning, const struct access *access,
                                  struct error *err);

/* The condition that picks the rows of a TABLESAMPLE, over the table's columns. */
MUST_USE enum status table_sample_condition(struct planning *planning, const struct relation *scan,
                                            const struct expr **condition, struct error *err);
