/*
 * Aggregate functions, as states that take rows, merge and finish.
 *
 * A state is `size` bytes, aligned to 8, that are all zero before its first row. It holds no
 * pointer, except that it may start with one `struct state_bytes`. So the executor can move a
 * state, write it to disk or send it away without the function's help.
 */
#pragma once

#include "sql/functions/define.h"

/* The part of a state that grows. It lies in `call->lasting`. */
struct state_bytes {
    char *data;
    size_t size;
    size_t capacity;
};

/* A batch of rows for the states of many groups. */
struct aggregate_rows {
    const struct vector *args;
    struct selection selection;
    char *states; /* Group g's is at `states` + g * `stride`. */
    size_t stride;
    const uint32_t *groups; /* By row; NULL if all rows are for group 0. */
    uint32_t group_count;
    uint64_t rows_before; /* How many rows the groups have had, or 0 if that is not known. */
};

struct state_codec;

/* No function sees a row with a NULL argument, unless it has FUNCTION_TAKES_NULLS. */
struct aggregate {
    uint32_t size;
    bool has_bytes;
    bool ordered; /* The result depends on the order of the rows. */
    int variant;  /* The function's own, to tell apart those that share these callbacks. */
    /* Copies what it keeps of `args`. */
    enum status (*add)(struct call *call, void *state, const struct value *args, struct error *err);
    /* Adds the rows of `later`, which come after those of `state`. Copies what it keeps. */
    enum status (*merge)(struct call *call, void *state, const void *later, struct error *err);
    /* May run more than once. The result's bytes lie in the state's or in `call->arena`. */
    enum status (*finish)(struct call *call, const void *state, struct value *result,
                          struct error *err);

    /* Optional: what `add` does, for many rows. */
    enum status (*add_rows)(struct call *call, const struct aggregate_rows *rows,
                            struct error *err);
    /* Optional: the aggregate to use in place of this one, given the arguments' types. */
    const struct aggregate *(*specialize)(const struct expr *call);
    /*
     * Optional, for an `ordered` one: another, which takes the rows in any order and gives the
     * result for the last argument's order.
     */
    const struct aggregate *(*self_sorting)(const struct expr *call, bool descending);
    /* Optional: passes each part of the state through the codec, so that it can travel (partial.h).
     */
    void (*transfer)(struct state_codec *codec, void *state);
};

/* What runs a call of an aggregate function. */
const struct aggregate *aggregate_of(const struct expr *call);

/* The room that a state takes in an array of them. */
static inline size_t aggregate_stride(const struct aggregate *aggregate)
{
    return (aggregate->size + sizeof(int64_t) - 1) & -sizeof(int64_t);
}

static inline int aggregate_variant(const struct call *call)
{
    return call->expr->function->aggregate->variant;
}

static inline void *aggregate_group(const struct aggregate_rows *rows, size_t group)
{
    return rows->states + group * rows->stride;
}

static inline void *aggregate_state(const struct aggregate_rows *rows, size_t row)
{
    return aggregate_group(rows, rows->groups != NULL ? rows->groups[row] : 0);
}

/* These two leave out the rows that the function must not see. */
MUST_USE enum status aggregate_add(const struct aggregate *aggregate, struct call *call,
                                   void *state, const struct value *args, struct error *err);
MUST_USE enum status aggregate_add_rows(const struct aggregate *aggregate, struct call *call,
                                        const struct aggregate_rows *rows, struct error *err);
/* For an `add_rows` that has no loop for the vectors' form: calls `add` for each row. */
MUST_USE enum status aggregate_add_each(struct call *call, const struct aggregate_rows *rows,
                                        struct error *err);

/* Appends the state as bytes. */
void aggregate_save(const struct aggregate *aggregate, const void *state, struct buffer *out);
/* Reads what aggregate_save() wrote, as a state to merge from. It points into the input. */
void aggregate_load(const struct aggregate *aggregate, struct reader *in, void *state);

/* Makes the bytes `size` long, and keeps their content. */
MUST_USE enum status state_bytes_resize(struct call *call, struct state_bytes *bytes, size_t size,
                                        struct error *err);

MUST_USE static inline enum status state_bytes_append(struct call *call, struct state_bytes *bytes,
                                                      struct slice more, struct error *err)
{
    const size_t end = bytes->size;
    if (more.size == 0)
        return STATUS_OK;
    if (end + more.size > bytes->capacity)
        TRY(state_bytes_resize(call, bytes, end + more.size, err));
    bytes->size = end + more.size;
    slice_write(bytes->data + end, more);
    return STATUS_OK;
}

static inline struct slice state_bytes_slice(const struct state_bytes *bytes)
{
    return slice_make(bytes->data != NULL ? bytes->data : "", bytes->size);
}
