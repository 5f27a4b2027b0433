#include "base/stack.h"

#include <pthread.h>

/* A stack that the system does not know, as a coroutine's, is taken to be half used. */
static uintptr_t find_end(uintptr_t here)
{
    uintptr_t end = here - STACK_SIZE_LEAST / 2;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        void *low;
        size_t size;
        if (pthread_attr_getstack(&attributes, &low, &size) == 0 && here - (uintptr_t)low < size)
            end = (uintptr_t)low;
        pthread_attr_destroy(&attributes);
    }
    return end;
}

bool stack_has_room(uintptr_t *end, size_t size)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (*end == 0)
        *end = find_end(here);
    return here > *end + size;
}
