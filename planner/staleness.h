/* The estimates that a plan rests on, which plan_is_stale() compares with the present. */
#pragma once

#include "planner/ranges/key_filter.h"

struct key_watch {
    enum {
        WATCH_KEYS,
        WATCH_PARAMETER, /* The value of one, such as a LIMIT. */
        WATCH_NOTHING,   /* The plan is good for one execution only. */
    } kind;
    const struct keyspace *keyspace;
    const struct key_filter *keys; /* NULL to watch the keyspace's size. */
    uint32_t parameter;
    double rows;
    bool always; /* Checked before each execution, and not just now and then. */
};

/* Has a plan made afresh for each execution if its parameters may matter and planning is cheap. */
MUST_USE enum status plan_watch_cost(struct arena *arena, struct plan *plan, struct error *err);
