/*
 * Single huge pages that count against a budget. Safe from any thread.
 *
 * The kernel, and under it a hypervisor, take longer to hand out a page than we take to fill it. So
 * those that memtables and the cache are done with wait a while as spares for either, counted as
 * BUDGET_WRITES. A budget keeps none until it is given a limit, which must be 0 again at its end.
 */
#pragma once

#include "base/budget.h"

/* HUGE_PAGE_SIZE bytes of any content, charged to `use`. NULL without memory. */
MUST_USE void *spares_take(struct budget *budget, enum budget_use use);
void spares_give(struct budget *budget, enum budget_use use, void *page);
/* Frees those beyond `bytes`, and keeps no more than that from now on. */
void spares_limit(struct budget *budget, size_t bytes);
/* Frees as many as have not been needed since the last call. */
void spares_free_unused(struct budget *budget);
