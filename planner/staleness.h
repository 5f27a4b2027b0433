/* The estimates that a plan rests on, which plan_is_stale() compares with the present. */
#pragma once

#include "planner/ranges/key_filter.h"

struct key_watch {
    const struct keyspace *keyspace; /* NULL to watch a parameter, such as a LIMIT. */
    const struct key_filter *keys;   /* NULL to watch the keyspace's size. */
    uint32_t parameter;
    double rows;
    bool always; /* Checked before each execution, and not just now and then. */
};
