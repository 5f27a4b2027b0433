#include "exec/query/rows/rank.h"

#include "sql/aggregates/range.h"
#include "sql/types/decimal.h"

/* A decimal of no declared scale is ranked by this many digits of its fraction. */
#define RANK_SCALE 4

static int64_t rank_decimal(struct decimal number)
{
    const int64_t extreme = number.units < 0 ? INT64_MIN : INT64_MAX;
    const int surplus = number.scale - RANK_SCALE;
    int128 units = number.units;
    if (!decimal_is_finite(number))
        return extreme;
    if (surplus > 0)
        units = surplus <= DECIMAL_DIGITS_MAX ? units / decimal_powers[surplus] : 0;
    else if (units == (int64_t)units)
        units *= decimal_powers[-surplus];
    return units == (int64_t)units ? (int64_t)units : extreme;
}

enum status rank_rows(const struct sort_column *key, struct normalizer *normalizer,
                      const struct vector *values, struct selection selection, int64_t *ranks,
                      struct error *err)
{
    struct vector keys = *values;
    if (values->kind != KIND_DECIMAL || normalizer->kind == KIND_INTEGER)
        TRY(normalizer_apply(normalizer, values, selection, &keys, err));
    const int64_t flip = key->descending ? -1 : 0;
    if (keys.kind == KIND_INTEGER && keys.nulls == NULL && vector_has_words(&keys)) {
        const struct vector packed = vector_as_packed(&keys);
        for (uint32_t i = 0; i < selection.count; i++) {
            const uint64_t element = vector_unsigned(&packed, selection_row(selection, i));
            ranks[i] = (int64_t)((uint64_t)packed.base + element) ^ flip;
        }
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < selection.count; i++) {
        struct value value = vector_get(&keys, selection_row(selection, i));
        if (value.null)
            ranks[i] = key->nulls_first ? INT64_MIN : INT64_MAX;
        else if (keys.kind == KIND_BYTES)
            ranks[i] = (int64_t)bytes_prefix(value.bytes) ^ INT64_MIN ^ flip;
        else if (keys.kind == KIND_DECIMAL)
            ranks[i] = rank_decimal(value_as_decimal(&value)) ^ flip;
        else
            ranks[i] = value.integer ^ flip;
    }
    return STATUS_OK;
}
