/*
 * approx_count_distinct(). A state lists its values' hashes, ascending, and so is exact until the
 * list is full. From then on it is a HyperLogLog sketch with a standard error of 0.8%.
 */
#include <math.h>

#include "base/hash.h"
#include "base/search.h"
#include "sql/aggregates/builtins.h"

#define LISTED_MAX 512
#define REGISTER_BITS 14
#define REGISTER_COUNT (1 << REGISTER_BITS)

/* The bytes are the list, or a register each if they number REGISTER_COUNT. */
static bool is_sketch(const struct state_bytes *state)
{
    return state->size == REGISTER_COUNT;
}

static void raise_register(char *registers, uint64_t hash)
{
    char rank = (char)(__builtin_ctzll(hash | UINT64_C(1) << (64 - REGISTER_BITS)) + 1);
    char *slot = &registers[hash >> (64 - REGISTER_BITS)];
    *slot = MAX(*slot, rank);
}

static enum status become_sketch(struct call *call, struct state_bytes *state, struct error *err)
{
    const struct state_bytes list = *state;
    *state = (struct state_bytes){0};
    TRY(state_bytes_resize(call, state, REGISTER_COUNT, err));
    memset(state->data, 0, REGISTER_COUNT);
    for (size_t at = 0; at < list.size; at += sizeof(uint64_t))
        raise_register(state->data, load_u64(list.data + at));
    return STATUS_OK;
}

static enum status add_hash(struct call *call, struct state_bytes *state, uint64_t hash,
                            struct error *err)
{
    if (!is_sketch(state)) {
        const size_t count = state->size / sizeof hash;
        size_t low = LOWER_BOUND(at, 0, count, load_u64(state->data + at * sizeof hash) < hash);
        if (low < count && load_u64(state->data + low * sizeof hash) == hash)
            return STATUS_OK;
        if (count < LISTED_MAX) {
            TRY(state_bytes_resize(call, state, state->size + sizeof hash, err));
            char *place = state->data + low * sizeof hash;
            memmove(place + sizeof hash, place, (count - low) * sizeof hash);
            store_u64(place, hash);
            return STATUS_OK;
        }
        TRY(become_sketch(call, state, err));
    }
    raise_register(state->data, hash);
    return STATUS_OK;
}

static enum status sketch_add_values(struct call *call, const struct aggregate_rows *rows,
                                     struct arena *scratch, struct error *err)
{
    const struct type type = call->expr->args[0]->type;
    const bool plain = type_is_plain(type), is_bytes = type_normal_kind(type) == KIND_BYTES;
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        uint32_t row = selection_row(rows->selection, i);
        struct value value = vector_get(rows->args, row), key = value;
        if (!plain)
            TRY(type_normalize(type, &value, scratch, &key, err));
        uint64_t hash = is_bytes ? hash_bytes(key.bytes) : hash_combine(1, (uint64_t)key.integer);
        TRY(add_hash(call, aggregate_state(rows, row), hash, err));
    }
    return STATUS_OK;
}

static enum status sketch_add_rows(struct call *call, const struct aggregate_rows *rows,
                                   struct error *err)
{
    struct arena scratch = {0};
    enum status status = sketch_add_values(call, rows, &scratch, err);
    arena_free(&scratch);
    return status;
}

static enum status sketch_add(struct call *call, void *state, const struct value *args,
                              struct error *err)
{
    struct vector value = vector_constant(type_kind(call->expr->args[0]->type), args);
    return sketch_add_rows(call, &(struct aggregate_rows){&value, {NULL, 1}, state}, err);
}

static enum status sketch_merge(struct call *call, void *state, const void *later,
                                struct error *err)
{
    struct state_bytes *sketch = state;
    const struct state_bytes *other = later;
    if (!is_sketch(other)) {
        for (size_t at = 0; at < other->size; at += sizeof(uint64_t))
            TRY(add_hash(call, sketch, load_u64(other->data + at), err));
        return STATUS_OK;
    }
    if (!is_sketch(sketch))
        TRY(become_sketch(call, sketch, err));
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        sketch->data[i] = MAX(sketch->data[i], other->data[i]);
    return STATUS_OK;
}

static double estimate(const char *registers)
{
    const double count = REGISTER_COUNT;
    double inverse_sum = 0, empty = 0;
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        inverse_sum += 1 / (double)(UINT64_C(1) << registers[i]);
        empty += registers[i] == 0;
    }
    /* While many registers are empty, their share is the better guide. */
    if (empty > count / 32)
        return count * log(count / empty);
    return count * count / (2 * M_LN2 * inverse_sum);
}

static enum status sketch_finish(struct call *call UNUSED, const void *state, struct value *result,
                                 struct error *err UNUSED)
{
    const struct state_bytes *sketch = state;
    *result = value_integer(is_sketch(sketch) ? llround(estimate(sketch->data))
                                              : (int64_t)(sketch->size / sizeof(uint64_t)));
    return STATUS_OK;
}

static void sketch_transfer(struct state_codec *codec, void *state)
{
    struct state_bytes *sketch = state;
    if (!transfer_bytes(codec, sketch))
        return;
    bool sound = is_sketch(sketch) || (sketch->size % sizeof(uint64_t) == 0 &&
                                       sketch->size <= LISTED_MAX * sizeof(uint64_t));
    for (size_t i = 0; i < REGISTER_COUNT && is_sketch(sketch); i++)
        sound &= (uint8_t)sketch->data[i] <= 64 - REGISTER_BITS + 1;
    transfer_require(codec, sound);
}

const struct aggregate aggregate_approx_count_distinct = {.size = sizeof(struct state_bytes),
                                                          .has_bytes = true,
                                                          .add = sketch_add,
                                                          .add_rows = sketch_add_rows,
                                                          .merge = sketch_merge,
                                                          .finish = sketch_finish,
                                                          .transfer = sketch_transfer};
