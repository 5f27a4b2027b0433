#include "exec/query/rows/normalizer.h"

#include "sql/types/decimal.h"
#include "sql/types/json.h"
#include "sql/types/order.h"

static bool has_integer_units(struct type type)
{
    return type_is(type, TYPE_NUMERIC) && type.constrained && type.length <= DECIMAL_INT64_DIGITS &&
           type.scale >= 0;
}

enum value_kind normalizer_kind(struct type type)
{
    return has_integer_units(type) ? KIND_INTEGER : type_normal_kind(type);
}

struct type normalizer_common_type(struct type a, struct type b)
{
    if (!has_integer_units(b) || a.scale != b.scale)
        a.constrained = false;
    return a;
}

static void free_bytes(void *bytes)
{
    arena_free(bytes);
}

enum status normalizer_init(struct normalizer *normalizer, struct type type, struct arena *arena,
                            struct error *err)
{
    *normalizer = (struct normalizer){
        .type = type, .kind = normalizer_kind(type), .plain = type_is_plain(type), .arena = arena};
    return normalizer->plain ? STATUS_OK : arena_defer(arena, free_bytes, &normalizer->bytes, err);
}

enum status normalizer_key(struct type type, const struct value *value, struct arena *arena,
                           struct value *key, struct error *err)
{
    if (value->null || !has_integer_units(type))
        return type_normalize(type, value, arena, key, err);
    struct decimal number = value_as_decimal(value);
    if (!decimal_is_finite(number)) {
        *key = value_integer(INT64_MAX); /* NaN: a declared precision admits no infinity. */
        return STATUS_OK;
    }
    if (number.scale != type.scale)
        TRY(decimal_rescale(number, type.scale, ROUND_NEAREST, &number, err));
    *key = value_integer((int64_t)number.units);
    return STATUS_OK;
}

enum status normalizer_apply(struct normalizer *normalizer, const struct vector *values,
                             struct selection selection, struct vector *keys, struct error *err)
{
    const struct vector source = *values;
    if (normalizer->plain || (source.form == VECTOR_PACKED && has_integer_units(normalizer->type) &&
                              source.scale == normalizer->type.scale)) {
        *keys = source;
        keys->kind = (uint8_t)normalizer->kind;
        return STATUS_OK;
    }
    TRY(vector_buffer_ensure(&normalizer->keys, normalizer->kind, normalizer->arena, err));
    if (source.kind == KIND_REAL && source.form == VECTOR_FLAT) {
        const double *reals = source.data;
        int64_t *integers = normalizer->keys.data;
        FOR_EACH_SELECTED(selection, row, integers[row] = order_normalize_real(reals[row]));
        *keys = (struct vector){.kind = KIND_INTEGER, .data = integers, .nulls = source.nulls};
        return STATUS_OK;
    }
    const bool by_identity = normalizer->unordered && type_is(normalizer->type, TYPE_JSONB);
    arena_reset(&normalizer->bytes);
    for (uint32_t i = 0; i < selection.count; i++) {
        uint32_t row = selection_row(selection, i);
        struct value value = vector_get(&source, row), key = value;
        if (by_identity && !value.null)
            TRY(jsonb_identity(value.bytes, &normalizer->bytes, &key.bytes, err));
        else
            TRY(normalizer_key(normalizer->type, &value, &normalizer->bytes, &key, err));
        vector_buffer_set(&normalizer->keys, row, &key);
    }
    *keys = vector_of_buffer(&normalizer->keys, source.nulls != NULL);
    return STATUS_OK;
}
