/* Binary search, over anything that has positions. */
#pragma once

#include "base/compiler.h"

/*
 * The first position from `begin` on and before `end` where `is_before` is false, or `end`. That is
 * an expression in the size_t named `at`, which is true up to some position and false from there.
 * The number of steps depends only on the size, so a cheap test needs no branch.
 */
#define LOWER_BOUND(at, begin, end, is_before)                                 \
    __extension__({                                                            \
        size_t bound_ = (begin);                                               \
        for (size_t left_ = (end)-bound_ + 1; left_ > 1; left_ -= left_ / 2) { \
            const size_t at = bound_ + left_ / 2 - 1;                          \
            bound_ += (left_ / 2) & (0 - (size_t)((is_before) != 0));          \
        }                                                                      \
        bound_;                                                                \
    })

/* The last of `count` positions from `first` on where `is_reached` holds; it must at `first`. */
#define LAST_REACHED(at, first, count, is_reached) \
    (LOWER_BOUND(at, (size_t)(first) + 1, (size_t)(first) + (count), is_reached) - 1)
