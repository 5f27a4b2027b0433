#include "sql/aggregates/aggregate.h"

#include "base/limit.h"
#include "sql/aggregates/range.h"

#define STATE_BYTES_MIN 16

const struct aggregate *aggregate_of(const struct expr *call)
{
    const struct aggregate *aggregate = call->function->aggregate;
    return aggregate->specialize != NULL ? aggregate->specialize(call) : aggregate;
}

static bool takes_nulls(const struct call *call)
{
    return call->expr->function->flags & FUNCTION_TAKES_NULLS;
}

enum status aggregate_add(const struct aggregate *aggregate, struct call *call, void *state,
                          const struct value *args, struct error *err)
{
    for (uint32_t i = 0; i < call->expr->count; i++) {
        if (args[i].null && !takes_nulls(call))
            return STATUS_OK;
    }
    return aggregate->add(call, state, args, err);
}

enum status aggregate_add_each(struct call *call, const struct aggregate_rows *rows,
                               struct error *err)
{
    const struct aggregate *aggregate = aggregate_of(call->expr);
    const uint32_t count = call->expr->count;
    struct value args[FUNCTION_ARGUMENTS_MAX];
    assert(count <= FUNCTION_ARGUMENTS_MAX);
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        uint32_t row = selection_row(rows->selection, i);
        for (uint32_t arg = 0; arg < count; arg++)
            args[arg] = vector_get(&rows->args[arg], row);
        TRY(aggregate->add(call, aggregate_state(rows, row), args, err));
    }
    return STATUS_OK;
}

enum status aggregate_add_rows(const struct aggregate *aggregate, struct call *call,
                               const struct aggregate_rows *rows, struct error *err)
{
    struct aggregate_rows wanted = *rows;
    uint16_t kept[VECTOR_SIZE];
    for (uint32_t i = 0; i < call->expr->count && !takes_nulls(call); i++)
        wanted.selection = vector_drop_nulls(&rows->args[i], wanted.selection, kept);
    if (wanted.selection.count == 0)
        return STATUS_OK;
    return (aggregate->add_rows != NULL ? aggregate->add_rows : aggregate_add_each)(call, &wanted,
                                                                                    err);
}

static size_t plain_start(const struct aggregate *aggregate)
{
    return aggregate->has_bytes ? sizeof(struct state_bytes) : 0;
}

void aggregate_save(const struct aggregate *aggregate, const void *state, struct buffer *out)
{
    if (aggregate->has_bytes)
        buffer_append_sized(out, state_bytes_slice(state));
    buffer_append(out, slice_skip(slice_make(state, aggregate->size), plain_start(aggregate)));
}

void aggregate_load(const struct aggregate *aggregate, struct reader *in, void *state)
{
    if (aggregate->has_bytes) {
        struct slice bytes = reader_sized(in);
        *(struct state_bytes *)state = (struct state_bytes){(char *)bytes.data, bytes.size, 0};
    }
    size_t start = plain_start(aggregate);
    slice_write((char *)state + start, reader_take(in, aggregate->size - start));
}

enum status state_bytes_resize(struct call *call, struct state_bytes *bytes, size_t size,
                               struct error *err)
{
    if (size > bytes->capacity) {
        if (size > LIMIT_VALUE_SIZE)
            return error_set(
                err, SQLSTATE_LIMIT_EXCEEDED,
                "the values that %s() gathers exceed the limit of %zu MiB for one value",
                call->expr->function->name, LIMIT_VALUE_SIZE >> 20);
        size_t capacity =
            MAX(MAX(size, STATE_BYTES_MIN), MIN(2 * bytes->capacity, LIMIT_VALUE_SIZE));
        char *grown = arena_alloc(call->lasting, capacity);
        TRY_ALLOC(grown, err);
        slice_write(grown, state_bytes_slice(bytes));
        bytes->data = grown;
        bytes->capacity = capacity;
    }
    bytes->size = size;
    return STATUS_OK;
}
