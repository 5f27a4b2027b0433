/* The stage that sends a fragment to the store, and gives the rows of the pages that come back. */
#pragma once

#include "exec/query/stage.h"
#include "planner/placement.h"

/* Gives the rows of `placement->shipped`, which the rest of the fragment still has to merge. */
MUST_USE enum status shipped_scan_create(struct scope *scope, const struct placement *placement,
                                         struct stage **stage, struct error *err);
