#include "sql/aggregates/range.h"

KERNEL static struct integer_range packed_range(const struct vector *vector,
                                                struct selection selection)
{
    const uint8_t *restrict nulls = vector->nulls;
    const uint64_t base = (uint64_t)vector->base;
    const bool narrow = vector->width < sizeof(int64_t) && !vector_may_wrap(vector);
    int64_t min = INT64_MAX, max = INT64_MIN;
#define RANGE(width, type)                                                                \
    case width: {                                                                         \
        const type *restrict data = vector->data;                                         \
        if (narrow && nulls == NULL) {                                                    \
            type low = (type)-1, high = 0;                                                \
            FOR_EACH_SELECTED(selection, row, {                                           \
                low = MIN(low, data[row]);                                                \
                high = MAX(high, data[row]);                                              \
            });                                                                           \
            return (struct integer_range){(int64_t)(base + low), (int64_t)(base + high)}; \
        }                                                                                 \
        FOR_EACH_SELECTED(selection, row, {                                               \
            int64_t value = (int64_t)(base + data[row]);                                  \
            bool null = nulls != NULL && nulls[row];                                      \
            min = MIN(min, null ? INT64_MAX : value);                                     \
            max = MAX(max, null ? INT64_MIN : value);                                     \
        });                                                                               \
        break;                                                                            \
    }
    switch (vector->width) {
        VECTOR_WIDTHS(RANGE)
    }
#undef RANGE
    return (struct integer_range){min, max};
}

struct integer_range vector_range(const struct vector *vector, struct selection selection)
{
    if (selection.count == 0)
        return INTEGER_RANGE_EMPTY;
    struct vector packed = vector_as_packed(vector);
    return packed_range(&packed, selection);
}

struct selection vector_drop_nulls(const struct vector *vector, struct selection selection,
                                   uint16_t *rows)
{
    const uint8_t *nulls = vector->nulls;
    if (nulls == NULL)
        return selection;
    if (vector->form == VECTOR_CONSTANT)
        return nulls[0] ? (struct selection){NULL, 0} : selection;
    uint32_t count = 0;
    FOR_EACH_SELECTED(selection, row, {
        rows[count] = (uint16_t)row;
        count += !nulls[row];
    });
    return count == selection.count ? selection : (struct selection){rows, count};
}
