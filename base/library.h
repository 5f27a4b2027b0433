/*
 * Shared libraries that are loaded when first needed. Linking ICU and OpenSSL would cost every
 * process a millisecond each before main(), and most never call them.
 *
 * A library is a table of pointers to its functions, which is filled once and then never changes.
 * It is never unloaded. Any thread may load it; a load that failed may be tried again.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* A list of functions, applied to these, gives the table and the names in the same order. */
#define LIBRARY_POINTER(function) __typeof__(function) *(function);
#define LIBRARY_NAME(function) LIBRARY_QUOTE(function),
#define LIBRARY_QUOTE(word) #word

struct library {
    const char *file;
    const char *const *names;
    size_t count;
    void *table;
    atomic_bool loaded;
};

MUST_USE COLD enum status library_open(struct library *library, struct error *err);

MUST_USE static inline enum status library_load(struct library *library, struct error *err)
{
    return atomic_load_explicit(&library->loaded, memory_order_acquire)
               ? STATUS_OK
               : library_open(library, err);
}
