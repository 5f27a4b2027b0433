#include "sql/aggregates/partial.h"

#include "sql/types/decimal.h"
#include "sql/types/portable.h"

/* No page has so many rows, and sums of such counts stay far from overflow. */
#define COUNT_MAX (INT64_C(1) << 36)
#define STATE_SIZE_MAX 128

/* ---- States as values ---- */

struct state_codec {
    struct buffer *out; /* NULL when reading. */
    struct reader in;
    struct type type;
    struct error *err;
    bool has_error; /* In `err`. */
};

void transfer_require(struct state_codec *codec, bool holds)
{
    codec->in.failed |= !holds;
}

static void transfer_kind(struct state_codec *codec, enum value_kind kind, struct value *value)
{
    if (codec->out != NULL)
        value_encode(codec->out, kind, value);
    else
        *value = value_decode(&codec->in, kind);
}

void transfer_integer(struct state_codec *codec, int64_t *integer)
{
    struct value value = value_integer(*integer);
    transfer_kind(codec, KIND_INTEGER, &value);
    *integer = value.integer;
}

void transfer_count(struct state_codec *codec, int64_t *count)
{
    transfer_integer(codec, count);
    transfer_require(codec, *count >= 0 && *count <= COUNT_MAX);
}

bool transfer_flag(struct state_codec *codec, bool *flag)
{
    int64_t number = *flag;
    transfer_integer(codec, &number);
    transfer_require(codec, number == 0 || number == 1);
    *flag = number == 1;
    return *flag;
}

void transfer_real(struct state_codec *codec, double *real)
{
    struct value value = value_real(*real);
    transfer_kind(codec, KIND_REAL, &value);
    *real = value.real;
}

void transfer_total(struct state_codec *codec, int128 *units, int32_t *scale)
{
    struct value value = value_decimal((struct decimal){*units, *scale});
    transfer_kind(codec, KIND_DECIMAL, &value);
    *units = value.units;
    *scale = value.scale;
    const uint128 most =
        *scale < 0 ? 1 : (uint128)decimal_powers[DECIMAL_DIGITS_MAX] + ((uint128)COUNT_MAX << 80);
    transfer_require(codec, *scale >= -1 && *scale <= DECIMAL_SCALE_MAX &&
                                decimal_magnitude(value_as_decimal(&value)) <= most);
}

bool transfer_value(struct state_codec *codec, struct value *value)
{
    transfer_kind(codec, type_kind(codec->type), value);
    if (codec->out == NULL && !codec->in.failed) {
        codec->has_error = value_validate(codec->type, value, codec->err) != STATUS_OK;
        transfer_require(codec, !codec->has_error);
    }
    return !codec->in.failed;
}

bool transfer_bytes(struct state_codec *codec, struct state_bytes *bytes)
{
    struct value value = value_bytes(state_bytes_slice(bytes));
    transfer_kind(codec, KIND_BYTES, &value);
    *bytes = (struct state_bytes){(char *)value.bytes.data, value.bytes.size};
    return !codec->in.failed;
}

/* ---- The two halves ---- */

struct half {
    struct function function;
    struct aggregate aggregate;
    const struct expr *whole;
    const struct aggregate *inner;
};

static const struct half *half_of(const struct expr *call)
{
    return call->function->data;
}

const struct expr *aggregate_whole_call(const struct expr *half)
{
    return half_of(half)->whole;
}

/* Runs a method of the whole call's aggregate, which reads that call for its types and variant. */
#define FORWARD(call, method, ...)                                       \
    const struct expr *own = (call)->expr;                               \
    (call)->expr = half_of(own)->whole;                                  \
    enum status status = half_of(own)->inner->method(call, __VA_ARGS__); \
    (call)->expr = own;                                                  \
    return status

static enum status forward_add(struct call *call, void *state, const struct value *args,
                               struct error *err)
{
    FORWARD(call, add, state, args, err);
}

static enum status forward_add_rows(struct call *call, const struct aggregate_rows *rows,
                                    struct error *err)
{
    FORWARD(call, add_rows, rows, err);
}

static enum status forward_merge(struct call *call, void *state, const void *later,
                                 struct error *err)
{
    FORWARD(call, merge, state, later, err);
}

static enum status forward_finish(struct call *call, const void *state, struct value *result,
                                  struct error *err)
{
    FORWARD(call, finish, state, result, err);
}

static enum status give_state(struct call *call, const void *state, struct value *result,
                              struct error *err)
{
    const struct half *half = half_of(call->expr);
    _Alignas(int128) char copy[STATE_SIZE_MAX];
    TRY_TEXT(out, call, err);
    half->inner->transfer(&(struct state_codec){out, .type = half->whole->type},
                          memcpy(copy, state, half->inner->size));
    return value_of_buffer(out, call->arena, result, err);
}

static enum status take_state(struct call *call, void *state, const struct value *args,
                              struct error *err)
{
    const struct half *half = half_of(call->expr);
    _Alignas(int128) char later[STATE_SIZE_MAX] = {0};
    struct state_codec codec = {.in = {args->bytes}, .type = half->whole->type, .err = err};
    half->inner->transfer(&codec, later);
    if (codec.has_error)
        return STATUS_ERROR;
    if (codec.in.failed || codec.in.rest.size != 0)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a partial state of %s() is damaged",
                         half->function.name);
    return forward_merge(call, state, later, err);
}

/* `model` is the call to make, but for its function. */
static enum status make_half(struct arena *arena, const struct expr *whole, struct expr model,
                             struct aggregate methods, const struct expr **call, struct error *err)
{
    struct half *half;
    TRY_NEW(half, arena, 1, err);
    *half = (struct half){*whole->function, methods, whole, aggregate_of(whole)};
    assert(half->inner->size <= STATE_SIZE_MAX);
    half->function.aggregate = &half->aggregate;
    half->function.data = half;
    half->aggregate.size = half->inner->size;
    half->aggregate.has_bytes = half->inner->has_bytes;
    half->aggregate.merge = forward_merge;
    model.function = &half->function;
    return expr_make(arena, &model, call, err);
}

enum status aggregate_partial_call(struct arena *arena, const struct expr *whole,
                                   const struct expr **partial, struct error *err)
{
    const struct aggregate methods = {
        .add = forward_add,
        .add_rows = aggregate_of(whole)->add_rows != NULL ? forward_add_rows : NULL,
        .finish = give_state};
    struct expr model = *whole;
    model.type = TYPE(BYTEA);
    return make_half(arena, whole, model, methods, partial, err);
}

enum status aggregate_merging_call(struct arena *arena, const struct expr *whole,
                                   const struct expr *states, const struct expr **merging,
                                   struct error *err)
{
    return make_half(arena, whole,
                     (struct expr){EXPR_CALL, whole->type, .count = 1, .args = &states},
                     (struct aggregate){.add = take_state, .finish = forward_finish}, merging, err);
}
