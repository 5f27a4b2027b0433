/*
 * Spares the values of cells('t') their way through text. Where a fragment reads `value` only as
 * CAST(value AS T), for one type of exact numbers, the scan gives the cells that are stored as T in
 * a column of their own (`access.cell_type`). The others remain text, and are cast as before.
 */
#pragma once

#include "planner/plan.h"

/* May point `*fragment` at such a copy, in `arena`. */
MUST_USE enum status cell_casts_fold(struct arena *arena, const struct fragment **fragment,
                                     struct error *err);
/* Whether a value of the type `stored` is, as it stands, what its text gives when cast to `type`.
 */
bool cell_casts_keep(struct type stored, struct type type);
