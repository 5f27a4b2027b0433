#include "base/huge.h"

#include <sys/mman.h>

static size_t round_up(size_t size)
{
    return (size + HUGE_PAGE_SIZE - 1) & ~(HUGE_PAGE_SIZE - 1);
}

void *huge_alloc(size_t size)
{
    size = round_up(size);
    char *mapped = mmap(NULL, size + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = round_up((uintptr_t)mapped) - (uintptr_t)mapped;
    if (before > 0)
        munmap(mapped, before);
    munmap(mapped + before + size, HUGE_PAGE_SIZE - before);
    madvise(mapped + before, size, MADV_HUGEPAGE); /* Ordinary pages serve if it fails. */
    return mapped + before;
}

void huge_free(void *memory, size_t size)
{
    if (memory != NULL)
        munmap(memory, round_up(size));
}
