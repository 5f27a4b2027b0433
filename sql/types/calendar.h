/*
 * The proleptic Gregorian calendar. Dates count days, and timestamps microseconds, from 2000-01-01.
 * Year 0 is 1 BC. The least and greatest integers stand for -infinity and infinity.
 */
#pragma once

#include "sql/context.h"

#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)
/* From 1970-01-01 to 2000-01-01. */
#define UNIX_EPOCH_DAYS 10957
#define UNIX_EPOCH_MICROS (UNIX_EPOCH_DAYS * MICROS_PER_DAY)
#define JULIAN_EPOCH_DAYS 2451545

#define DATE_INFINITY INT32_MAX
#define DATE_MINUS_INFINITY INT32_MIN
#define TIMESTAMP_INFINITY INT64_MAX
#define TIMESTAMP_MINUS_INFINITY INT64_MIN
/* PostgreSQL's ranges: from 4714 BC to the years 5874897 and 294276. */
#define DATE_FIRST (-JULIAN_EPOCH_DAYS)
#define DATE_END 2145031949
#define TIMESTAMP_FIRST (DATE_FIRST * MICROS_PER_DAY)
#define TIMESTAMP_END_DAYS 106751983
#define TIMESTAMP_END (TIMESTAMP_END_DAYS * MICROS_PER_DAY)

struct civil_date {
    int32_t year;
    int32_t month; /* From 1, as is `day`. */
    int32_t day;
};

extern const char *const calendar_month_names[12];
extern const char *const calendar_day_names[7]; /* From Sunday. */

/* False for the infinities too. */
static inline bool date_in_range(int64_t days)
{
    return days >= DATE_FIRST && days < DATE_END;
}

static inline bool timestamp_in_range(int128 micros)
{
    return micros >= TIMESTAMP_FIRST && micros < TIMESTAMP_END;
}

/* `divisor` is positive. */
static inline int64_t floor_divide(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

static inline int64_t floor_modulo(int64_t number, int64_t divisor)
{
    int64_t rest = number % divisor;
    return rest < 0 ? rest + divisor : rest;
}

/*
 * Both conversions count in years that start in March, so that the leap day comes last, and from
 * a 400-year cycle before the first date, so that all divisions are unsigned.
 */
#define CALENDAR_CYCLE_DAYS 146097
#define CALENDAR_BASE_YEAR (-5200)
#define CALENDAR_BASE_DAYS (18 * CALENDAR_CYCLE_DAYS - 60)

static inline struct civil_date calendar_date(int64_t days)
{
    uint64_t quarters = 4 * (uint64_t)(uint32_t)((uint64_t)days + CALENDAR_BASE_DAYS) + 3;
    uint32_t century = (uint32_t)(quarters / CALENDAR_CYCLE_DAYS);
    uint32_t in_century = (uint32_t)(quarters % CALENDAR_CYCLE_DAYS) | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    return (struct civil_date){
        .year = (int32_t)(100 * century + in_century / 1461 + (month >= 10)) + CALENDAR_BASE_YEAR,
        .month = (int32_t)(month >= 10 ? month - 9 : month + 3),
        .day = (int32_t)(in_year - (153 * month + 2) / 5 + 1)};
}

/* A year before the calendar's start gives a day that is out of range. */
static inline int64_t calendar_days(int64_t year, int month, int day)
{
    int64_t years = year - (month < 3) - CALENDAR_BASE_YEAR;
    int from_march = month < 3 ? month + 9 : month - 3;
    return years * 365 + years / 4 - years / 100 + years / 400 + (153 * from_march + 2) / 5 + day -
           1 - CALENDAR_BASE_DAYS;
}

static inline int calendar_month_length(int64_t year, int month)
{
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + ((month ^ month / 8) & 1);
}

/* 0 for Sunday. */
static inline int calendar_weekday(int64_t days)
{
    return (int)floor_modulo(days + 6, 7);
}

/* The Monday that starts the day's week. */
static inline int64_t calendar_week_start(int64_t days)
{
    return days - floor_modulo(days + 5, 7);
}

/* ISO 8601's week number, and the year that the week belongs to. */
int calendar_iso_week(int64_t days, int32_t *year);
/* The month or weekday, from 0, that a name or its usual short form stands for; or -1. */
int calendar_find_month(struct slice name);
int calendar_find_weekday(struct slice name);

/* These keep infinities, and fail with 22008 outside the type's range. */
MUST_USE enum status timestamp_check(int128 micros, int64_t *timestamp, struct error *err);
MUST_USE enum status timestamp_of_date(int64_t days, int64_t *timestamp, struct error *err);
MUST_USE enum status timestamp_to_local(const struct time_zone *zone, int64_t utc, int64_t *local,
                                        struct error *err);
MUST_USE enum status timestamp_to_utc(const struct time_zone *zone, int64_t local, int64_t *utc,
                                      struct error *err);
int64_t date_of_timestamp(int64_t timestamp);

/* The session's zone. A NULL `context` has UTC. */
static inline const struct time_zone *context_zone(const struct sql_context *context)
{
    return context != NULL ? context->time_zone : NULL;
}
