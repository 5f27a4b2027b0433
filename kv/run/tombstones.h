/* Long stretches of tombstones, as a queue leaves in a space that keeps versions. */
#pragma once

#include "kv/run/run.h"

/* Moves `*position` from a tombstone to the last of those that follow it in `ref` without a gap. */
MUST_USE enum status run_last_tombstone(struct run_ref ref, bool reverse, uint32_t *position,
                                        struct error *err);
