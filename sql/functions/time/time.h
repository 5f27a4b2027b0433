/* What the functions on dates and times share. */
#pragma once

#include "sql/functions/define.h"
#include "sql/types/interval.h"

/* The zone in which a value of the type is read: the session's for timestamptz, otherwise none. */
static inline const struct time_zone *call_zone(const struct call *call, struct type type)
{
    return type.id == TYPE_TIMESTAMPTZ ? context_zone(call->context) : NULL;
}

static inline enum status give_interval(struct call *call, struct interval interval,
                                        struct value *result, struct error *err)
{
    return interval_to_value(interval, call->arena, result, err);
}

/* Opens a zone by name, and keeps it in the call's cache. */
MUST_USE enum status call_open_zone(struct call *call, struct slice name,
                                    const struct time_zone **zone, struct error *err);
