#include "kv/memtable/blocks.h"

#include <stdlib.h>

#include "base/huge.h"
#include "base/spares.h"

struct block *block_allocate(struct budget *budget, size_t size)
{
    const bool is_huge = size == HUGE_PAGE_SIZE;
    struct block *block = is_huge ? spares_take(budget, BUDGET_WRITES) : malloc(size);
    if (block == NULL)
        return NULL;
    if (!is_huge)
        budget_charge(budget, BUDGET_WRITES, size);
    *block = (struct block){.size = size};
    return block;
}

void block_free_all(struct budget *budget, struct block *block)
{
    while (block != NULL) {
        struct block *older = block->older;
        if (block->size == HUGE_PAGE_SIZE) {
            spares_give(budget, BUDGET_WRITES, block);
        } else {
            budget_release(budget, BUDGET_WRITES, block->size);
            free(block);
        }
        block = older;
    }
}
