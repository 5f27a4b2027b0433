/* The aggregates that keep one value: min(), max(), any_value(), and the bitwise and logical ones.
 */
#include "sql/aggregates/builtins.h"
#include "sql/aggregates/range.h"

enum keeping { KEEP_LEAST, KEEP_GREATEST, KEEP_FIRST, KEEP_AND, KEEP_OR, KEEP_XOR };

/* ---- Integers ---- */

struct kept_integer {
    int64_t value;
    bool seen;
};

ALWAYS_INLINE void keep_integer(struct kept_integer *kept, int64_t value, enum keeping keeping)
{
    int64_t old = kept->value;
    int64_t both = keeping == KEEP_LEAST      ? MIN(old, value)
                   : keeping == KEEP_GREATEST ? MAX(old, value)
                   : keeping == KEEP_AND      ? old & value
                   : keeping == KEEP_OR       ? old | value
                   : keeping == KEEP_XOR      ? old ^ value
                                              : old;
    kept->value = kept->seen ? both : value;
    kept->seen = true;
}

static enum status integer_add(struct call *call, void *state, const struct value *args,
                               struct error *err UNUSED)
{
    keep_integer(state, args->integer, aggregate_variant(call));
    return STATUS_OK;
}

static enum status integer_add_rows(struct call *call, const struct aggregate_rows *rows,
                                    struct error *err)
{
    const enum keeping keeping = aggregate_variant(call);
    if (!vector_has_words(rows->args) || keeping > KEEP_GREATEST)
        return aggregate_add_each(call, rows, err);
    struct vector packed = vector_as_packed(rows->args);
    packed.nulls = NULL;
    if (rows->groups == NULL) {
        struct integer_range range = vector_range(&packed, rows->selection);
        keep_integer(aggregate_state(rows, 0), keeping == KEEP_LEAST ? range.min : range.max,
                     keeping);
        return STATUS_OK;
    }
    const struct aggregate_rows batch = *rows;
    /* Flipping all bits reverses the order, so one loop serves both. Most rows change nothing. */
    const int64_t flip = keeping == KEEP_LEAST ? 0 : -1;
#define KEEP(width, type)                                                                          \
    case width:                                                                                    \
        FOR_EACH_SELECTED(batch.selection, row, {                                                  \
            struct kept_integer *kept = (void *)(batch.states + batch.groups[row] * batch.stride); \
            int64_t value = (int64_t)((uint64_t)packed.base + ((const type *)packed.data)[row]);   \
            if (!kept->seen || (value ^ flip) < (kept->value ^ flip))                              \
                *kept = (struct kept_integer){value, true};                                        \
        });                                                                                        \
        break;
    switch (packed.width) {
        VECTOR_WIDTHS(KEEP)
    }
#undef KEEP
    return STATUS_OK;
}

static enum status integer_merge(struct call *call, void *state, const void *later,
                                 struct error *err UNUSED)
{
    const struct kept_integer *other = later;
    if (other->seen)
        keep_integer(state, other->value, aggregate_variant(call));
    return STATUS_OK;
}

static enum status integer_finish(struct call *call UNUSED, const void *state, struct value *result,
                                  struct error *err UNUSED)
{
    const struct kept_integer *kept = state;
    *result = kept->seen ? value_integer(kept->value) : VALUE_NULL;
    return STATUS_OK;
}

static void integer_transfer(struct state_codec *codec, void *state)
{
    struct kept_integer *kept = state;
    struct value value = value_integer(kept->value);
    if (transfer_flag(codec, &kept->seen) && transfer_value(codec, &value))
        kept->value = value.integer;
}

#define KEEPS_INTEGER(keeping)                                                          \
    {                                                                                   \
        .size = sizeof(struct kept_integer), .variant = (keeping), .add = integer_add,  \
        .add_rows = integer_add_rows, .merge = integer_merge, .finish = integer_finish, \
        .transfer = integer_transfer                                                    \
    }

const struct aggregate aggregate_bit_and = KEEPS_INTEGER(KEEP_AND);
const struct aggregate aggregate_bit_or = KEEPS_INTEGER(KEEP_OR);
const struct aggregate aggregate_bit_xor = KEEPS_INTEGER(KEEP_XOR);

/* ---- Other kinds ---- */

/* Of two equal values that are spelled differently the later is kept, as in PostgreSQL. */
static bool replaces(const struct call *call, const struct value *value, const struct value *kept)
{
    enum keeping keeping = aggregate_variant(call);
    if (keeping == KEEP_FIRST)
        return false;
    int order = type_compare(call->expr->args[0]->type, value, kept);
    return keeping == KEEP_LEAST ? order <= 0 : order >= 0;
}

/* A real or a decimal. */
struct kept_number {
    struct value value;
    bool seen;
};

static enum status number_add(struct call *call, void *state, const struct value *args,
                              struct error *err UNUSED)
{
    struct kept_number *kept = state;
    if (!kept->seen || replaces(call, args, &kept->value))
        *kept = (struct kept_number){*args, true};
    return STATUS_OK;
}

/* Only the rows that do not plainly lose to their state are compared in full. */
static enum status number_add_rows(struct call *call, const struct aggregate_rows *rows,
                                   struct error *err)
{
    const enum keeping keeping = aggregate_variant(call);
    const bool least = keeping == KEEP_LEAST;
    const struct aggregate_rows batch = *rows;
    struct vector values = *rows->args;
    values.nulls = NULL;
    if (keeping != KEEP_FIRST && values.form == VECTOR_PACKED && batch.groups == NULL) {
        struct integer_range range = vector_range(&values, batch.selection);
        struct decimal best = {least ? range.min : range.max, values.scale};
        struct value value = value_decimal(best);
        return number_add(call, batch.states, &value, err);
    }
    if (values.form == VECTOR_PACKED) {
        FOR_EACH_SELECTED(batch.selection, row, {
            struct kept_number *kept = aggregate_state(&batch, row);
            int64_t units = (int64_t)((uint64_t)values.base + vector_unsigned(&values, row));
            if (kept->seen && kept->value.scale == values.scale &&
                (least ? units > kept->value.units : units < kept->value.units))
                continue;
            struct value value = vector_get(&values, row);
            TRY(number_add(call, kept, &value, err));
        });
    } else if (values.form == VECTOR_FLAT && values.kind == KIND_REAL) {
        FOR_EACH_SELECTED(batch.selection, row, {
            struct kept_number *kept = aggregate_state(&batch, row);
            double real = ((const double *)values.data)[row];
            if (kept->seen && (least ? real > kept->value.real : real < kept->value.real))
                continue;
            struct value value = value_real(real);
            TRY(number_add(call, kept, &value, err));
        });
    } else {
        return aggregate_add_each(call, rows, err);
    }
    return STATUS_OK;
}

static enum status number_merge(struct call *call, void *state, const void *later,
                                struct error *err)
{
    const struct kept_number *other = later;
    return other->seen ? number_add(call, state, &other->value, err) : STATUS_OK;
}

static enum status number_finish(struct call *call UNUSED, const void *state, struct value *result,
                                 struct error *err UNUSED)
{
    const struct kept_number *kept = state;
    *result = kept->seen ? kept->value : VALUE_NULL;
    return STATUS_OK;
}

static void number_transfer(struct state_codec *codec, void *state)
{
    struct kept_number *kept = state;
    if (transfer_flag(codec, &kept->seen))
        transfer_value(codec, &kept->value);
}

struct kept_bytes {
    struct state_bytes bytes;
    bool seen;
};

static enum status bytes_finish(struct call *call UNUSED, const void *state, struct value *result,
                                struct error *err UNUSED)
{
    const struct kept_bytes *kept = state;
    *result = kept->seen ? value_bytes(state_bytes_slice(&kept->bytes)) : VALUE_NULL;
    return STATUS_OK;
}

static enum status bytes_add(struct call *call, void *state, const struct value *args,
                             struct error *err)
{
    struct kept_bytes *kept = state;
    struct value old = value_bytes(state_bytes_slice(&kept->bytes));
    if (kept->seen && !replaces(call, args, &old))
        return STATUS_OK;
    kept->seen = true;
    kept->bytes.size = 0;
    return state_bytes_append(call, &kept->bytes, args->bytes, err);
}

static enum status bytes_add_rows(struct call *call, const struct aggregate_rows *rows,
                                  struct error *err)
{
    const enum keeping keeping = aggregate_variant(call);
    const struct vector values = *rows->args;
    if (keeping == KEEP_FIRST || !type_is_plain(call->expr->args[0]->type))
        return aggregate_add_each(call, rows, err);
    if (values.form == VECTOR_DICTIONARY && rows->groups == NULL) {
        struct vector codes = {.form = VECTOR_PACKED, .width = values.width, .data = values.data};
        struct integer_range range = vector_range(&codes, rows->selection);
        struct value best = vector_get(&values.dictionary->values,
                                       (size_t)(keeping == KEEP_LEAST ? range.min : range.max));
        return bytes_add(call, rows->states, &best, err);
    }
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        uint32_t row = selection_row(rows->selection, i);
        struct kept_bytes *kept = aggregate_state(rows, row);
        struct value value = vector_get(&values, row);
        int order = slice_compare(value.bytes, state_bytes_slice(&kept->bytes));
        if (!kept->seen || (keeping == KEEP_LEAST ? order < 0 : order > 0))
            TRY(bytes_add(call, kept, &value, err));
    }
    return STATUS_OK;
}

static enum status bytes_merge(struct call *call, void *state, const void *later, struct error *err)
{
    struct value other;
    TRY(bytes_finish(call, later, &other, err));
    return other.null ? STATUS_OK : bytes_add(call, state, &other, err);
}

static void bytes_transfer(struct state_codec *codec, void *state)
{
    struct kept_bytes *kept = state;
    struct value value = value_bytes(state_bytes_slice(&kept->bytes));
    if (transfer_flag(codec, &kept->seen) && transfer_value(codec, &value))
        kept->bytes = (struct state_bytes){(char *)value.bytes.data, value.bytes.size};
}

static const struct aggregate *choose_by_kind(const struct expr *call)
{
    /* The variant is read from the function's own aggregate. */
    static const struct aggregate integers = KEEPS_INTEGER(0);
    static const struct aggregate numbers = {.size = sizeof(struct kept_number),
                                             .add = number_add,
                                             .add_rows = number_add_rows,
                                             .merge = number_merge,
                                             .finish = number_finish,
                                             .transfer = number_transfer};
    static const struct aggregate bytes = {.size = sizeof(struct kept_bytes),
                                           .has_bytes = true,
                                           .add = bytes_add,
                                           .add_rows = bytes_add_rows,
                                           .merge = bytes_merge,
                                           .finish = bytes_finish,
                                           .transfer = bytes_transfer};
    enum value_kind kind = type_kind(call->args[0]->type);
    return kind == KIND_INTEGER ? &integers : kind == KIND_BYTES ? &bytes : &numbers;
}

const struct aggregate aggregate_min = {.variant = KEEP_LEAST, .specialize = choose_by_kind};
const struct aggregate aggregate_max = {.variant = KEEP_GREATEST, .specialize = choose_by_kind};
const struct aggregate aggregate_any_value = {.variant = KEEP_FIRST, .specialize = choose_by_kind};
