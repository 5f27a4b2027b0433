/*
 * The aggregates that gather all their values: into text, JSON or an array, or to pick from them
 * by rank. Those of the last kind are called WITHIN GROUP, so their rows arrive sorted; except that
 * percentiles are quicker found than sorted for.
 */
#include <math.h>

#include "sql/aggregates/builtins.h"
#include "sql/aggregates/select.h"
#include "sql/types/array.h"
#include "sql/types/interval.h"
#include "sql/types/json.h"

/* A list is entered by rank through every so many of its values. */
#define RANKS_PER_MARK 256
/* A declared decimal may be NaN, which sorts last, but not infinite. */
#define NAN_UNITS INT64_MAX

/* Each row adds a lead, then an item. Only the first lead differs from the rest in its use. */
struct collection {
    struct state_bytes bytes;
    int64_t count;
    size_t first_lead;
};

static enum status collect(struct call *call, struct collection *collection, struct slice lead,
                           struct slice item, struct error *err)
{
    if (collection->count++ == 0)
        collection->first_lead = lead.size;
    TRY(state_bytes_append(call, &collection->bytes, lead, err));
    return state_bytes_append(call, &collection->bytes, item, err);
}

static struct slice items_of(const struct collection *collection)
{
    return slice_skip(state_bytes_slice(&collection->bytes), collection->first_lead);
}

/* For text, where a lead is the delimiter, which the first item goes without. */
static enum status text_merge(struct call *call, void *state, const void *later, struct error *err)
{
    const struct collection *other = later;
    if (other->count == 0)
        return STATUS_OK;
    TRY(collect(call, state, slice_make(state_bytes_slice(&other->bytes).data, other->first_lead),
                items_of(other), err));
    ((struct collection *)state)->count += other->count - 1;
    return STATUS_OK;
}

/* ---- Text and JSON ---- */

static enum status string_add(struct call *call, void *state, const struct value *args,
                              struct error *err)
{
    if (args[0].null)
        return STATUS_OK;
    return collect(call, state, args[1].null ? SLICE("") : args[1].bytes, args[0].bytes, err);
}

static enum status string_finish(struct call *call UNUSED, const void *state, struct value *result,
                                 struct error *err UNUSED)
{
    const struct collection *collection = state;
    *result = collection->count != 0 ? value_bytes(items_of(collection)) : VALUE_NULL;
    return STATUS_OK;
}

static bool makes_object(const struct call *call)
{
    return call->expr->count == 2;
}

static enum status json_add(struct call *call, void *state, const struct value *args,
                            struct error *err)
{
    const struct expr *const *exprs = call->expr->args;
    const uint32_t last = call->expr->count - 1;
    TRY_TEXT(item, call, err);
    if (makes_object(call)) {
        if (args[0].null && call->expr->type.id == TYPE_JSON)
            return error_set(err, SQLSTATE_NULL_NOT_ALLOWED,
                             "null value not allowed for object key");
        if (args[0].null)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "field name must not be null");
        TRY(json_append_key(item, exprs[0]->type, &args[0], call->context, err));
        buffer_append_text(item, " : ");
    }
    json_append_value(item, exprs[last]->type, &args[last], call->context);
    TRY(buffer_check(item, err));
    bool own_line = !makes_object(call) && !args[0].null &&
                    (exprs[0]->type.array || exprs[0]->type.id == TYPE_RECORD);
    return collect(call, state, own_line ? SLICE(", \n ") : SLICE(", "), buffer_slice(item), err);
}

static enum status json_finish(struct call *call, const void *state, struct value *result,
                               struct error *err)
{
    const struct collection *collection = state;
    *result = VALUE_NULL;
    if (collection->count == 0)
        return STATUS_OK;
    const struct slice items = items_of(collection);
    const struct slice opening = makes_object(call) ? SLICE("{ ") : SLICE("[");
    const struct slice closing = makes_object(call) ? SLICE(" }") : SLICE("]");
    char *text;
    TRY(call_reserve(call, opening.size + items.size + closing.size, result, &text, err));
    slice_write(slice_write(slice_write(text, opening), items), closing);
    if (call->expr->type.id == TYPE_JSONB)
        return jsonb_from_valid(result->bytes, call->arena, result, err);
    return STATUS_OK;
}

/* ---- Lists of values: the last argument of each row, after the first row's direct argument ----
 */

static struct type item_type(const struct call *call)
{
    return call_type(call, call->expr->count - 1);
}

static enum status list_add(struct call *call, void *state, const struct value *args,
                            struct error *err)
{
    const struct value *value = &args[call->expr->count - 1];
    TRY_TEXT(encoded, call, err);
    if (((struct collection *)state)->count == 0 && value != args)
        value_encode(encoded, type_kind(call_type(call, 0)), args);
    size_t lead = encoded->size;
    buffer_append_byte(encoded, value->null);
    if (!value->null)
        value_encode(encoded, type_kind(item_type(call)), value);
    TRY(buffer_check(encoded, err));
    return collect(call, state, slice_make(buffer_slice(encoded).data, lead),
                   slice_skip(buffer_slice(encoded), lead), err);
}

static enum status list_merge(struct call *call, void *state, const void *later, struct error *err)
{
    struct collection *list = state;
    const struct collection *other = later;
    if (list->count == 0)
        return text_merge(call, state, later, err);
    list->count += other->count;
    return state_bytes_append(call, &list->bytes, items_of(other), err);
}

static struct value read_item(struct reader *items, enum value_kind kind)
{
    return reader_fixed(items, 1) ? VALUE_NULL : value_decode(items, kind);
}

static enum status array_add(struct call *call, void *state, const struct value *args,
                             struct error *err)
{
    if (item_type(call).array)
        return error_set(err, SQLSTATE_UNSUPPORTED, "multidimensional arrays are not supported");
    return list_add(call, state, args, err);
}

static enum status read_items(struct call *call, const struct collection *list,
                              struct value **values, struct error *err)
{
    const enum value_kind kind = type_kind(item_type(call));
    struct reader items = {items_of(list)};
    TRY_ALLOC(*values = arena_alloc(call->arena, (size_t)list->count * sizeof **values), err);
    for (int64_t i = 0; i < list->count; i++)
        (*values)[i] = read_item(&items, kind);
    return STATUS_OK;
}

static enum status array_finish(struct call *call, const void *state, struct value *result,
                                struct error *err)
{
    const struct collection *list = state;
    const enum value_kind kind = type_kind(item_type(call));
    *result = VALUE_NULL;
    if (list->count == 0)
        return STATUS_OK;
    struct value *elements;
    TRY(read_items(call, list, &elements, err));
    return array_make(kind, elements, (size_t)list->count, call->arena, result, err);
}

static enum status mode_finish(struct call *call, const void *state, struct value *result,
                               struct error *err UNUSED)
{
    const struct collection *list = state;
    const struct type type = item_type(call);
    struct reader items = {items_of(list)};
    struct value first = *result = VALUE_NULL;
    for (int64_t i = 0, run = 0, longest = 0; i < list->count; i++) {
        struct value value = read_item(&items, type_kind(type));
        if (i == 0 || type_compare(type, &value, &first) != 0) {
            first = value;
            run = 0;
        }
        if (++run > longest) {
            longest = run;
            *result = first;
        }
    }
    return STATUS_OK;
}

enum { PERCENTILE_DISCRETE, PERCENTILE_CONTINUOUS };

struct ranking {
    enum value_kind kind;
    int64_t count;
    struct slice *marks; /* For a sorted list. Otherwise the selector has the values. */
    struct selector selector;
    int32_t scale;   /* Of decimals, whose units the selector has. */
    bool descending; /* The selector's ranks are then counted from the end. */
};

static enum status rank_list(struct call *call, const struct collection *list,
                             struct ranking *ranking, struct error *err)
{
    *ranking = (struct ranking){type_kind(item_type(call)), list->count};
    TRY_NEW(ranking->marks, call->arena, (size_t)list->count / RANKS_PER_MARK + 1, err);
    struct reader items = {items_of(list)};
    for (int64_t rank = 0; rank < list->count; rank++) {
        if (rank % RANKS_PER_MARK == 0)
            ranking->marks[rank / RANKS_PER_MARK] = items.rest;
        read_item(&items, ranking->kind);
    }
    return STATUS_OK;
}

static struct value value_at_rank(struct ranking *ranking, double rank)
{
    if (ranking->marks == NULL) {
        if (ranking->descending)
            rank = (double)(ranking->count - 1) - rank;
        const struct value found = selector_find(&ranking->selector, (size_t)rank);
        if (ranking->kind != KIND_DECIMAL || ranking->selector.values != NULL)
            return found;
        return value_decimal(found.integer == NAN_UNITS
                                 ? DECIMAL_NAN
                                 : (struct decimal){found.integer, ranking->scale});
    }
    struct reader items = {ranking->marks[(int64_t)rank / RANKS_PER_MARK]};
    for (int64_t skipped = (int64_t)rank % RANKS_PER_MARK; skipped > 0; skipped--)
        read_item(&items, ranking->kind);
    return read_item(&items, ranking->kind);
}

static enum status interpolate_intervals(struct call *call, struct interval low,
                                         struct interval high, double share, struct value *result,
                                         struct error *err)
{
    struct interval step;
    TRY(interval_negate(low, &step, err));
    TRY(interval_add(high, step, &step, err));
    TRY(interval_multiply(step, share, &step, err));
    TRY(interval_add(low, step, &step, err));
    return interval_to_value(step, call->arena, result, err);
}

static enum status percentile(struct call *call, struct ranking *ranking, double fraction,
                              struct value *result, struct error *err)
{
    if (!(fraction >= 0 && fraction <= 1))
        return error_set(err, SQLSTATE_NUMBER_OUT_OF_RANGE,
                         "percentile value %g is not between 0 and 1", fraction);
    if (aggregate_variant(call) == PERCENTILE_DISCRETE) {
        *result = value_at_rank(ranking, fmax(ceil(fraction * (double)ranking->count) - 1, 0));
        return STATUS_OK;
    }
    double rank = fraction * (double)(ranking->count - 1), share = rank - floor(rank);
    *result = value_at_rank(ranking, floor(rank));
    if (share == 0)
        return STATUS_OK;
    struct value high = value_at_rank(ranking, ceil(rank));
    if (ranking->kind != KIND_REAL)
        return interpolate_intervals(call, value_as_interval(result), value_as_interval(&high),
                                     share, result, err);
    result->real += share * (high.real - result->real);
    return STATUS_OK;
}

static enum status percentiles(struct call *call, const struct collection *list,
                               struct ranking *ranking, struct value *result, struct error *err)
{
    struct reader lead = {state_bytes_slice(&list->bytes)};
    const struct value direct = value_decode(&lead, type_kind(call_type(call, 0)));
    if (!call_type(call, 0).array)
        return percentile(call, ranking, direct.real, result, err);

    struct value *values;
    TRY(array_unpack(direct.bytes, KIND_REAL, 0, call->arena, &values, err));
    for (uint32_t i = 0; i < array_count(direct.bytes); i++) {
        if (!values[i].null)
            TRY(percentile(call, ranking, values[i].real, &values[i], err));
    }
    return array_make(ranking->kind, values, array_count(direct.bytes), call->arena, result, err);
}

static enum status percentile_finish(struct call *call, const void *state, struct value *result,
                                     struct error *err)
{
    const struct collection *list = state;
    struct ranking ranking;
    if (list->count == 0)
        return give(result, VALUE_NULL);
    TRY(rank_list(call, list, &ranking, err));
    return percentiles(call, list, &ranking, result, err);
}

/* At the declared scale, which a value that another program wrote to HBase may lack. */
COLD static enum status find_units(const struct call *call, struct decimal number, int64_t *units,
                                   struct error *err)
{
    TRY(decimal_rescale(number, item_type(call).scale, ROUND_NEAREST, &number, err));
    *units = decimal_is_finite(number) ? (int64_t)number.units : NAN_UNITS;
    return number.units == (int64_t)number.units ? STATUS_OK : decimal_overflow(err);
}

/* Whether the rows are all for one list that has its lead, and are held as its items are. */
static bool are_words_of_one_list(const struct call *call, const struct aggregate_rows *rows)
{
    const struct vector *numbers = &rows->args[1];
    if (rows->groups != NULL || ((const struct collection *)(void *)rows->states)->count == 0)
        return false;
    return numbers->kind != KIND_DECIMAL ||
           (numbers->form == VECTOR_PACKED && numbers->scale == item_type(call).scale);
}

static enum status append_words(struct call *call, const struct aggregate_rows *rows,
                                struct error *err)
{
    struct collection *list = aggregate_group(rows, 0);
    const struct vector numbers = rows->args[1];
    const size_t start = list->bytes.size;
    TRY(state_bytes_resize(call, &list->bytes, start + rows->selection.count * sizeof(int64_t),
                           err));
    char *end = list->bytes.data + start;
    FOR_EACH_SELECTED(rows->selection, row, {
        store_u64(end, (uint64_t)vector_get(&numbers, row).integer);
        end += sizeof(int64_t);
    });
    list->count += rows->selection.count;
    return STATUS_OK;
}

/* For these two an item is just the eight bytes of a number. */
static enum status numbers_add_rows(struct call *call, const struct aggregate_rows *rows,
                                    struct error *err)
{
    if (are_words_of_one_list(call, rows))
        return append_words(call, rows, err);
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        const uint32_t row = selection_row(rows->selection, i);
        struct collection *list = aggregate_state(rows, row);
        if (UNLIKELY(list->count++ == 0)) {
            const struct value direct = vector_get(&rows->args[0], row);
            TRY_TEXT(lead, call, err);
            value_encode(lead, rows->args[0].kind, &direct);
            TRY(buffer_check(lead, err));
            TRY(state_bytes_append(call, &list->bytes, buffer_slice(lead), err));
            list->first_lead = lead->size;
        }
        const struct value value = vector_get(&rows->args[1], row);
        int64_t word = value.integer;
        if (rows->args[1].kind == KIND_DECIMAL && value.scale != item_type(call).scale)
            TRY(find_units(call, value_as_decimal(&value), &word, err));
        TRY(state_bytes_append(call, &list->bytes, slice_make(&word, sizeof word), err));
    }
    return STATUS_OK;
}

static bool has_word_items(struct type type)
{
    if (type_kind(type) == KIND_DECIMAL)
        return type.constrained && type.scale >= 0 && type.length <= DECIMAL_INT64_DIGITS;
    return type_kind(type) != KIND_BYTES;
}

static enum status unsorted_finish(struct call *call, const struct collection *list,
                                   bool descending, struct value *result, struct error *err)
{
    const struct type type = item_type(call);
    struct ranking ranking = {type_kind(type), list->count, .scale = type.scale,
                              .descending = descending};
    struct value *values;
    if (list->count == 0)
        return give(result, VALUE_NULL);
    if (has_word_items(type)) {
        TRY(selector_init(&ranking.selector, ranking.kind, items_of(list), call->arena, err));
    } else {
        TRY(read_items(call, list, &values, err));
        TRY(selector_init_values(&ranking.selector, type, values, (size_t)list->count, call->arena,
                                 err));
    }
    return percentiles(call, list, &ranking, result, err);
}

static enum status ascending_finish(struct call *call, const void *state, struct value *result,
                                    struct error *err)
{
    return unsorted_finish(call, state, false, result, err);
}

static enum status descending_finish(struct call *call, const void *state, struct value *result,
                                     struct error *err)
{
    return unsorted_finish(call, state, true, result, err);
}

static const struct aggregate *unsorted_percentile(const struct expr *call, bool descending)
{
#define UNSORTED(...)                                                                          \
    {                                                                                          \
        .size = sizeof(struct collection), .has_bytes = true, .merge = list_merge, __VA_ARGS__ \
    }
    static const struct aggregate of_numbers[] = {
        UNSORTED(.add_rows = numbers_add_rows, .finish = ascending_finish),
        UNSORTED(.add_rows = numbers_add_rows, .finish = descending_finish)};
    static const struct aggregate of_values[] = {
        UNSORTED(.add = list_add, .finish = ascending_finish),
        UNSORTED(.add = list_add, .finish = descending_finish)};
    return has_word_items(call->args[call->count - 1]->type) ? &of_numbers[descending]
                                                             : &of_values[descending];
}

#define DEFINE(name, ...)                       \
    const struct aggregate aggregate_##name = { \
        .size = sizeof(struct collection), .has_bytes = true, .ordered = true, __VA_ARGS__};

DEFINE(string_agg, .add = string_add, .merge = text_merge, .finish = string_finish)
DEFINE(json_agg, .add = json_add, .merge = text_merge, .finish = json_finish)
DEFINE(array_agg, .add = array_add, .merge = list_merge, .finish = array_finish)
DEFINE(mode, .add = list_add, .merge = list_merge, .finish = mode_finish)
DEFINE(percentile_disc, .variant = PERCENTILE_DISCRETE, .add = list_add, .merge = list_merge,
       .finish = percentile_finish, .self_sorting = unsorted_percentile)
DEFINE(percentile_cont, .variant = PERCENTILE_CONTINUOUS, .add = list_add, .merge = list_merge,
       .finish = percentile_finish, .self_sorting = unsorted_percentile)
