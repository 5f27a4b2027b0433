/*
 * Memory on huge pages, where the system has them: random access to hundreds of megabytes then
 * costs one cache miss instead of two or three. Touching one byte makes a whole page resident.
 */
#pragma once

#include "base/compiler.h"

#define HUGE_PAGE_SIZE ((size_t)2 << 20)

/* Zeroed, and aligned to HUGE_PAGE_SIZE, to which `size` is rounded up. NULL without memory. */
MUST_USE void *huge_alloc(size_t size);
/* Gives the memory back to the system at once. Accepts NULL. */
void huge_free(void *memory, size_t size);
