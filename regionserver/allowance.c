#include "regionserver/allowance.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
void __real_free(void *memory);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *memory, size_t size);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
void __wrap_free(void *memory);

static _Thread_local struct {
    bool capped;
    int64_t left;
} allowance;

void allowance_begin(size_t size)
{
    allowance.capped = true;
    allowance.left = (int64_t)size;
}

void allowance_end(void)
{
    allowance.capped = false;
}

static bool allows(size_t size)
{
    return !allowance.capped || (allowance.left >= 0 && size <= (size_t)allowance.left);
}

static void *charge(void *memory)
{
    allowance.left -= (int64_t)malloc_usable_size(memory);
    return memory;
}

void *__wrap_malloc(size_t size)
{
    return allows(size) ? charge(__real_malloc(size)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    size_t total;
    bool allowed = !__builtin_mul_overflow(count, size, &total) && allows(total);
    return allowed ? charge(__real_calloc(count, size)) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t size)
{
    return allows(size) ? charge(__real_aligned_alloc(alignment, size)) : NULL;
}

void *__wrap_realloc(void *memory, size_t size)
{
    const size_t before = malloc_usable_size(memory);
    if (size > before && !allows(size - before))
        return NULL;
    void *moved = __real_realloc(memory, size);
    if (moved != NULL || size == 0)
        allowance.left += (int64_t)before;
    return charge(moved);
}

void __wrap_free(void *memory)
{
    allowance.left += (int64_t)malloc_usable_size(memory);
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */
