/* The memory of memtables, counted as BUDGET_WRITES. Safe from any thread. */
#pragma once

#include "base/budget.h"

struct block {
    struct block *older;
    size_t size; /* With this header. */
};

/* NULL without memory. */
MUST_USE struct block *block_allocate(struct budget *budget, size_t size);
/* Frees `block`, which may be NULL, and all older ones. */
void block_free_all(struct budget *budget, struct block *block);
