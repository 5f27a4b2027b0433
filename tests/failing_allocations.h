/*
 * Makes one chosen allocation fail. One file of a program includes this, and the program is linked
 * with --wrap for each of the functions below.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/compiler.h"

static atomic_int_least64_t countdown; /* The allocation that brings it to 0 fails. */
static atomic_uint_least64_t allocations;

static bool must_fail(void)
{
    allocations++;
    if (atomic_fetch_sub(&countdown, 1) != 1)
        return false;
    errno = ENOMEM;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
#define WRAP(name, failure, parameters, ...)                       \
    void *__real_##name parameters;                                \
    void *__wrap_##name parameters;                                \
    void *__wrap_##name parameters                                 \
    {                                                              \
        return must_fail() ? failure : __real_##name(__VA_ARGS__); \
    }
WRAP(malloc, NULL, (size_t size), size)
WRAP(calloc, NULL, (size_t count, size_t size), count, size)
WRAP(realloc, NULL, (void *memory, size_t size), memory, size)
WRAP(aligned_alloc, NULL, (size_t alignment, size_t size), alignment, size)
WRAP(mmap, MAP_FAILED, (void *at, size_t size, int access, int flags, int file, off_t offset), at,
     size, access, flags, file, offset)
// NOLINTEND(bugprone-reserved-identifier)

/* Returns whether the allocation that was to fail has been reached. */
static bool stop_failing(void)
{
    return atomic_exchange(&countdown, 0) <= 0;
}
