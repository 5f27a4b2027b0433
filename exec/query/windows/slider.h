/* An aggregate over each row's frame, at a cost for each row that does not grow with the frame. */
#pragma once

#include "exec/query/windows/partition.h"
#include "sql/aggregates/aggregate.h"

/* A call, and the columns of the partition's rows that feed it. */
struct window_inputs {
    const struct expr *call;
    uint32_t args[FUNCTION_ARGUMENTS_MAX];
    int32_t filter; /* -1 for none. */
};

struct slider;

/* The other arguments live as long as `arena`, which frees the slider. */
MUST_USE enum status slider_create(struct arena *arena, const struct window_inputs *inputs,
                                   const struct partition *partition,
                                   const struct sql_context *context, struct slider **slider,
                                   struct error *err);
/* Over `partition->row.frame`, for rows in order. The result is valid until the next call. */
MUST_USE enum status slider_compute(struct slider *slider, struct value *result, struct error *err);
/* Frees what states have taken. */
void slider_rest(struct slider *slider);
