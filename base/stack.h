/* How much stack the calling thread has left, for code whose depth the user's input decides. */
#pragma once

#include "base/compiler.h"

/* What every thread that calls the library must have. */
#define STACK_SIZE_LEAST ((size_t)512 << 10)

/*
 * Whether `size` more bytes may be used. `*end` starts as 0, and keeps the stack's end for later
 * calls on the same thread. The first call reads /proc on the main thread, so ask only when deep.
 */
bool stack_has_room(uintptr_t *end, size_t size);
