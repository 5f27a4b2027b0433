/* decimal_trim() for units of 64 bits, inline so that they stay in registers. */
#pragma once

#include <stdint.h>

static inline void decimal_trim_units(int64_t *units, int *scale)
{
    for (; *scale >= 4 && *units % 10000 == 0; *scale -= 4)
        *units /= 10000;
    for (; *scale > 0 && *units % 10 == 0; --*scale)
        *units /= 10;
}
