/*
 * Writes and copies values field by field, for the paths that run once for each row. Assigning a
 * whole `struct value` loads 16 bytes at once, which stalls if they were just stored in pieces.
 */
#pragma once

#include "base/vector.h"

/* `high` is a slice's size, or the top of a decimal's units. */
ALWAYS_INLINE void value_write(struct value *to, uint64_t low, uint64_t high, int32_t scale,
                               bool null)
{
    __asm__("" : "+r"(low), "+r"(high)); /* Keeps the compiler from joining the loads again. */
    store_u64(to, low);
    store_u64((char *)to + sizeof low, high);
    to->scale = scale;
    to->null = null;
}

ALWAYS_INLINE void value_write_integer(struct value *to, int64_t integer)
{
    value_write(to, (uint64_t)integer, 0, 0, false);
}

ALWAYS_INLINE void value_copy(struct value *to, const struct value *from)
{
    value_write(to, load_u64(from), from->bytes.size, from->scale, from->null);
}

/* As vector_get(). */
ALWAYS_INLINE void value_load(struct value *to, const struct vector *vector, size_t row)
{
    if (vector_is_null(vector, row)) {
        value_write(to, 0, 0, 0, true);
    } else if (vector->kind == KIND_BYTES) {
        struct slice bytes = vector_get(vector, row).bytes;
        value_write(to, (uintptr_t)bytes.data, bytes.size, 0, false);
    } else if (vector->kind == KIND_DECIMAL) {
        struct value value = vector_get(vector, row);
        value_copy(to, &value);
    } else {
        value_write_integer(to, vector_get(vector, row).integer);
    }
}

/* Stores the value as element `index` of a flat vector's data. */
ALWAYS_INLINE void value_store(void *data, enum value_kind kind, size_t index,
                               const struct value *value)
{
    uint64_t low = load_u64(value);
    uint64_t high = value->bytes.size;
    char *element = (char *)data + index * vector_element_size(kind);
    __asm__("" : "+r"(low), "+r"(high));
    store_u64(element, low);
    if (kind == KIND_BYTES || kind == KIND_DECIMAL)
        store_u64(element + sizeof low, high);
    if (kind == KIND_DECIMAL)
        ((struct decimal *)data)[index].scale = value->scale;
}
