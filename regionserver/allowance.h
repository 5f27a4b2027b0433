/*
 * Caps what one call allocates, so that no request can exhaust a region server's memory.
 *
 * The linker routes the library's malloc() and its kin through here. Past the cap they fail, which
 * all of Bennu's code survives. The count is the thread's, because the calls run on one thread.
 */
#pragma once

#include <stddef.h>

/* Until allowance_end(), this thread may hold `size` bytes more than it does now. */
void allowance_begin(size_t size);
void allowance_end(void);
