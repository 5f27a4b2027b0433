#include "base/vector.h"

static_assert(offsetof(struct value, units) == offsetof(struct decimal, units) &&
                  offsetof(struct value, scale) == offsetof(struct decimal, scale) &&
                  sizeof(struct value) >= sizeof(struct decimal),
              "a value must start with an element of any kind");

struct vector vector_constant(enum value_kind kind, const struct value *value)
{
    return (struct vector){.kind = (uint8_t)kind,
                           .form = VECTOR_CONSTANT,
                           .data = value,
                           .nulls = value->null ? (const uint8_t *)&value->null : NULL};
}

static size_t element_size(const struct vector *vector)
{
    if (vector->form == VECTOR_FLAT)
        return vector_element_size(vector->kind);
    return vector->form == VECTOR_OFFSETS ? sizeof(uint32_t) : vector->width;
}

struct vector vector_skip(const struct vector *vector, size_t count)
{
    struct vector rest = *vector;
    if (vector->form != VECTOR_CONSTANT) {
        rest.data = (const char *)vector->data + count * element_size(vector);
        rest.nulls = vector->nulls != NULL ? vector->nulls + count : NULL;
    }
    return rest;
}

enum status vector_buffer_init(struct vector_buffer *buffer, enum value_kind kind,
                               struct arena *arena, struct error *err)
{
    buffer->kind = kind;
    TRY_ALLOC(buffer->data = arena_alloc(arena, VECTOR_SIZE * vector_element_size(kind)), err);
    TRY_NEW(buffer->nulls, arena, VECTOR_SIZE, err);
    return STATUS_OK;
}

KERNEL static void unpack(const struct vector *vector, struct selection selection,
                          int64_t *restrict out)
{
    const uint64_t base = (uint64_t)vector->base;
#define UNPACK(width, type)                                                          \
    case width: {                                                                    \
        const type *restrict packed = vector->data;                                  \
        FOR_EACH_SELECTED(selection, row, out[row] = (int64_t)(base + packed[row])); \
        break;                                                                       \
    }
    switch (vector->width) {
        VECTOR_WIDTHS(UNPACK)
    }
#undef UNPACK
}

struct vector vector_flatten(const struct vector *vector, struct selection selection,
                             struct vector_buffer *buffer)
{
    assert(buffer->kind == vector->kind);
    if (vector->form == VECTOR_FLAT)
        return *vector;
    if (vector->form == VECTOR_PACKED && vector->kind == KIND_INTEGER) {
        struct vector flat = vector_of_buffer(buffer, false);
        flat.nulls = vector->nulls;
        unpack(vector, selection, buffer->data);
        return flat;
    }
    const struct vector source = *vector;
    struct vector_buffer target = *buffer;
    FOR_EACH_SELECTED(selection, row, {
        struct value value = vector_get(&source, row);
        vector_buffer_set(&target, row, &value);
    });
    return vector_of_buffer(buffer, vector->nulls != NULL);
}

static void gather_elements(const void *from, size_t size, const uint16_t *rows, uint32_t count,
                            void *to)
{
#define GATHER(width, type)                                                     \
    case width:                                                                 \
        for (size_t i = 0; i < count; i++)                                      \
            memcpy((type *)to + i, (const type *)from + rows[i], sizeof(type)); \
        break;
    switch (size) {
        VECTOR_WIDTHS(GATHER)
        GATHER(sizeof(struct slice), struct slice)
        GATHER(sizeof(struct decimal), struct decimal)
    }
#undef GATHER
}

struct vector vector_gather(const struct vector *vector, const uint16_t *rows, uint32_t count,
                            struct vector_buffer *buffer)
{
    assert(buffer->kind == vector->kind && count <= VECTOR_SIZE);
    if (vector->form == VECTOR_CONSTANT)
        return *vector;
    if (vector->form == VECTOR_OFFSETS) {
        for (size_t i = 0; i < count; i++) {
            struct value value = vector_get(vector, rows[i]);
            vector_buffer_set(buffer, i, &value);
        }
        return vector_of_buffer(buffer, vector->nulls != NULL);
    }
    struct vector gathered = *vector;
    gather_elements(vector->data, element_size(vector), rows, count, buffer->data);
    gathered.data = buffer->data;
    if (vector->nulls != NULL) {
        gather_elements(vector->nulls, 1, rows, count, buffer->nulls);
        gathered.nulls = buffer->nulls;
    }
    return gathered;
}
