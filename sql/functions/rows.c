#include "sql/functions/rows.h"

#include "sql/types/array.h"

struct rows {
    struct call inner; /* Holds the state of the function that makes the array. */
    struct value array;
    uint32_t next;
};

enum status rows_start(struct call *call, const struct value *args, scalar_function *make,
                       struct error *err)
{
    struct rows *rows = call->state;
    if (rows == NULL)
        TRY_NEW(rows, call->lasting, 1, err);
    call->state = rows;
    *rows = (struct rows){{call->expr, call->context, call->arena, call->lasting, rows->inner.state,
                           rows->inner.text},
                          VALUE_NULL};
    for (uint32_t i = 0; call_has(call, i); i++)
        if (args[i].null && !(call->expr->function->flags & FUNCTION_TAKES_NULLS))
            return STATUS_OK;
    return make(&rows->inner, args, &rows->array, err);
}

enum status rows_next(struct call *call, struct vector_buffer *columns, uint32_t *count,
                      UNUSED struct error *err)
{
    struct rows *rows = call->state;
    uint32_t width = MAX(call->expr->function->set->column_count, 1);
    uint32_t total = rows->array.null ? 0 : array_count(rows->array.bytes);
    for (*count = 0; *count < VECTOR_SIZE && rows->next < total; ++*count) {
        for (uint32_t i = 0; i < width; i++) {
            struct value value = array_get(rows->array.bytes, columns[i].kind, rows->next++);
            vector_buffer_set(&columns[i], *count, &value);
        }
    }
    return STATUS_OK;
}

enum status give_array(struct call *call, const value_list *elements, struct value *result,
                       struct error *err)
{
    return array_make(KIND_BYTES, elements->items, elements->count, call->arena, result, err);
}
