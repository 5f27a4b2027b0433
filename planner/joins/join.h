/* Plans a tree of joins: their order, and for each whether to hash, merge or look rows up. */
#pragma once

#include "planner/planning.h"

MUST_USE enum status plan_join(struct planning *planning, const struct relation *relation,
                               const struct wish *wish, struct stream *stream, struct error *err);
