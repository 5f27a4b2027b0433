/* Fetching memory into the processor's caches ahead of its use. */
#pragma once

#include "base/compiler.h"

/* Beyond this the processor has noticed that the reading is sequential. */
#define PREFETCH_LINES_MAX 16

/* The bytes need not be readable. */
ALWAYS_INLINE void prefetch_lines(const char *start, size_t size)
{
    uintptr_t line = (uintptr_t)start & ~(uintptr_t)(CACHE_LINE_SIZE - 1);
    uintptr_t end = MIN((uintptr_t)start + size, line + PREFETCH_LINES_MAX * CACHE_LINE_SIZE);
    for (; line < end; line += CACHE_LINE_SIZE)
        PREFETCH((const void *)line);
}
