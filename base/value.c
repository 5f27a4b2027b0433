#include "base/value.h"

bool value_identical(enum value_kind kind, const struct value *a, const struct value *b)
{
    if (a->null || b->null)
        return a->null == b->null;
    if (kind == KIND_BYTES)
        return slice_equal(a->bytes, b->bytes);
    if (kind == KIND_DECIMAL)
        return a->units == b->units && a->scale == b->scale;
    return a->integer == b->integer; /* For a real, its bits. */
}
