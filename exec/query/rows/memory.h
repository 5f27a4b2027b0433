/* The memory of a query's working state: what it may hold, and when it should move to disk. */
#pragma once

#include "base/budget.h"

/* What one holder has charged to the budget. It belongs to one thread at a time. */
struct memory_account {
    struct budget *budget;
    size_t charged;
};

/* Sizes are charged in whole granules, so that small queries never touch the shared budget. */
#define MEMORY_GRANULE ((size_t)32 << 10)

/* States that the holder now has `size` bytes. */
static inline void memory_hold(struct memory_account *account, size_t size)
{
    size -= size % MEMORY_GRANULE;
    if (size != account->charged)
        budget_adjust(account->budget, BUDGET_QUERIES, &account->charged, size);
}

/* The most that each of an operator's `sharers` holders should have. */
size_t memory_allowance(const struct budget *budget, unsigned sharers);
/* Whether the holder should spill. */
bool memory_is_short(const struct memory_account *account, unsigned sharers);

/* As realloc() and calloc(), for arrays that may be large. Free the results with free(). */
MUST_USE void *memory_resize(void *array, size_t count, size_t item_size);
MUST_USE void *memory_zeroed(size_t count, size_t item_size);
