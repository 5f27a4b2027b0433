/* The units of intervals and of date_trunc(), and the further fields that extract() knows. */
#pragma once

#include "sql/types/calendar.h"

enum time_unit {
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_DECADE,
    UNIT_CENTURY,
    UNIT_MILLENNIUM,
    UNIT_ZONE,
    UNIT_ZONE_HOUR,
    UNIT_ZONE_MINUTE,
    UNIT_EPOCH,
    UNIT_DAY_OF_WEEK,
    UNIT_DAY_OF_YEAR,
    UNIT_ISO_DAY_OF_WEEK,
    UNIT_ISO_YEAR,
    UNIT_JULIAN,
    UNIT_UNKNOWN,
};

/* By any of its spellings, in any case. */
enum time_unit time_unit_find(struct slice name);

/* In microseconds up to a week, and in months from there to a millennium. */
static inline int64_t time_unit_size(enum time_unit unit)
{
    static const int64_t sizes[UNIT_UNKNOWN + 1] = {1,
                                                    MICROS_PER_MILLI,
                                                    MICROS_PER_SECOND,
                                                    MICROS_PER_MINUTE,
                                                    MICROS_PER_HOUR,
                                                    MICROS_PER_DAY,
                                                    7 * MICROS_PER_DAY,
                                                    1,
                                                    3,
                                                    12,
                                                    120,
                                                    1200,
                                                    12000};
    return sizes[unit];
}
