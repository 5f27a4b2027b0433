#include "exec/query/extremes.h"

enum status extremes_create(struct arena *arena, const struct expr *comparison,
                            struct extremes **extremes, struct error *err)
{
    *extremes = NULL;
    bool swapped;
    if (!comparison_splits(comparison, &swapped) || comparison->compare == COMPARE_EQ ||
        comparison->compare >= COMPARE_DISTINCT)
        return STATUS_OK;
    struct extremes *made;
    TRY_NEW(made, arena, 1, err);
    made->outer = comparison->args[swapped];
    made->inner.expr = comparison->args[!swapped];
    made->compare = swapped ? compare_swapped(comparison->compare) : comparison->compare;
    extremes_clear(made);
    TRY(arena_adopt(arena, &made->bytes[0], err));
    TRY(arena_adopt(arena, &made->bytes[1], err));
    *extremes = made;
    return STATUS_OK;
}

void extremes_clear(struct extremes *extremes)
{
    extremes->ends[0] = extremes->ends[1] = VALUE_NULL;
    extremes->has_null = false;
}

enum status extremes_add(struct extremes *extremes, struct scope *scope, const struct batch *rows,
                         struct error *err)
{
    const struct type type = extremes->inner.expr->type;
    struct vector values;
    TRY(operand_batch(&extremes->inner, scope, rows, &values, err));
    for (int side = 0; side < 2; side++) {
        struct value *end = &extremes->ends[side];
        bool moved = false;
        FOR_EACH_SELECTED(rows->selection, row, {
            const struct value value = vector_get(&values, row);
            extremes->has_null |= value.null;
            if (value.null || (!end->null && !compare_holds(side ? COMPARE_GT : COMPARE_LT,
                                                            type_compare(type, &value, end))))
                continue;
            *end = value;
            moved = true;
        });
        if (!moved)
            continue;
        arena_reset(&extremes->bytes[side]);
        TRY(value_keep(end, type_kind(type), &extremes->bytes[side], err));
    }
    return STATUS_OK;
}

struct value extremes_test(const struct extremes *extremes, const struct value *outer)
{
    if (outer->null)
        return VALUE_NULL;
    for (int side = 0; side < 2 && !extremes->ends[side].null; side++)
        if (compare_holds(extremes->compare,
                          type_compare(extremes->inner.expr->type, outer, &extremes->ends[side])))
            return value_integer(true);
    return extremes->has_null ? VALUE_NULL : value_integer(false);
}
