#include "exec/query/rows/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_ARRAY_SIZE ((size_t)4 << 20)

size_t memory_allowance(const struct budget *budget, unsigned sharers)
{
    /* The other half is for the operators above and below, which hold theirs at the same time. */
    return budget_ceiling(budget, BUDGET_QUERIES) / 2 / sharers;
}

bool memory_is_short(const struct memory_account *account, unsigned sharers)
{
    if (account->charged == 0)
        return false;
    size_t allowance = memory_allowance(account->budget, sharers);
    /* Spilling a little frees little, so a holder keeps that much even when others have the rest.
     */
    return account->charged > allowance || (account->charged > allowance / 8 &&
                                            !budget_has_room(account->budget, BUDGET_QUERIES, 0));
}

/* Faulting in small pages costs more than filling them, and random access misses the TLB. */
static void *prefer_huge_pages(void *array, size_t size)
{
#ifdef MADV_HUGEPAGE
    if (array != NULL && size >= HUGE_ARRAY_SIZE) {
        size_t before = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
        (void)madvise((char *)array - before, before + size, MADV_HUGEPAGE);
    }
#endif
    return array;
}

void *memory_resize(void *array, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size))
        return NULL;
    return prefer_huge_pages(realloc(array, MAX(size, 1)), size);
}

void *memory_zeroed(size_t count, size_t item_size)
{
    return prefer_huge_pages(calloc(MAX(count, 1), item_size), count * item_size);
}
