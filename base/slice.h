/* A view of bytes that something else owns. `data` may be NULL only when `size` is 0. */
#pragma once

#include <string.h>

#include "base/compiler.h"

struct slice {
    const char *data;
    size_t size;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
/* The arguments for "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).size, (slice).data != NULL ? (slice).data : ""

static inline struct slice slice_make(const void *data, size_t size)
{
    return (struct slice){data, size};
}

static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, strlen(text)};
}

static inline struct slice slice_skip(struct slice slice, size_t count)
{
    assert(count <= slice.size);
    return count == 0 ? slice : (struct slice){slice.data + count, slice.size - count};
}

/* Byte order; a prefix sorts first. */
static inline int slice_compare(struct slice a, struct slice b)
{
    size_t common = MIN(a.size, b.size);
    assert(common == 0 || (a.data != NULL && b.data != NULL));
    int order = common == 0 ? 0 : memcmp(a.data, b.data, common);
    return order != 0 ? order : COMPARE(a.size, b.size);
}

static inline bool slice_starts_with(struct slice slice, struct slice prefix)
{
    return slice.size >= prefix.size &&
           (prefix.size == 0 || memcmp(slice.data, prefix.data, prefix.size) == 0);
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.size == b.size && slice_starts_with(a, b);
}

/* Copies the bytes to `out` and returns their end there. */
static inline char *slice_write(char *out, struct slice slice)
{
    assert(slice.size == 0 || slice.data != NULL);
    if (slice.size > 0)
        memcpy(out, slice.data, slice.size);
    return out + slice.size;
}
