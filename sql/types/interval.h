/* Intervals: months, days and microseconds, kept apart as in PostgreSQL. All are finite. */
#pragma once

#include "sql/types/calendar.h"

/* A value's bytes are this structure. */
struct interval {
    int64_t micros;
    int32_t days;
    int32_t months;
};

#define DAYS_PER_MONTH 30

static inline struct interval value_as_interval(const struct value *value)
{
    struct interval interval;
    memcpy(&interval, value->bytes.data, sizeof interval);
    return interval;
}

MUST_USE static inline enum status interval_to_value(struct interval interval, struct arena *arena,
                                                     struct value *value, struct error *err)
{
    *value = value_bytes(slice_make(&interval, sizeof interval));
    return value_keep(value, KIND_BYTES, arena, err);
}

/* In microseconds, with months of 30 days: what intervals are compared by. */
static inline int128 interval_span(struct interval a)
{
    return ((int128)a.months * DAYS_PER_MONTH + a.days) * MICROS_PER_DAY + a.micros;
}

/* All of these fail with 22008 if a field overflows. */
MUST_USE enum status interval_make(int128 months, int128 days, int128 micros,
                                   struct interval *result, struct error *err);
MUST_USE enum status interval_add(struct interval a, struct interval b, struct interval *result,
                                  struct error *err);
MUST_USE enum status interval_negate(struct interval a, struct interval *result, struct error *err);
MUST_USE enum status interval_multiply(struct interval a, double factor, struct interval *result,
                                       struct error *err);
MUST_USE enum status interval_divide(struct interval a, double divisor, struct interval *result,
                                     struct error *err);

/* PostgreSQL's own style, the SQL standard's and ISO 8601's. */
MUST_USE enum status interval_parse(struct slice text, struct interval *result, struct error *err);
void interval_format(struct buffer *out, struct interval a);

/* Adds months, then days, by the clock of `zone`; then microseconds. Infinities stay. */
MUST_USE enum status timestamp_add(const struct time_zone *zone, int64_t timestamp,
                                   struct interval interval, int64_t *result, struct error *err);
