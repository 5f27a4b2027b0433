/* Functions that return rows by first making an array of them all. */
#pragma once

#include "sql/functions/define.h"

/* `make` gives an array of each row's columns in turn, or NULL for no rows. */
MUST_USE enum status rows_start(struct call *call, const struct value *args, scalar_function *make,
                                struct error *err);
MUST_USE enum status rows_next(struct call *call, struct vector_buffer *columns, uint32_t *count,
                               struct error *err);

/* Defines the `struct set_function` `name`. Further arguments are its fields for the columns. */
#define DEFINE_ROWS(name, make, ...)                                             \
    static enum status start_##name(struct call *call, const struct value *args, \
                                    struct error *err)                           \
    {                                                                            \
        return rows_start(call, args, make, err);                                \
    }                                                                            \
    static const struct set_function name = {.start = start_##name, .next = rows_next, __VA_ARGS__};

typedef LIST(struct value) value_list;

/* Makes an array of text, or of other values that are bytes. */
MUST_USE enum status give_array(struct call *call, const value_list *elements, struct value *result,
                                struct error *err);
