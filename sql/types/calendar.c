#include "sql/types/calendar.h"

#include "sql/types/datetime.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/zone.h"

const char *const calendar_month_names[12] = {"January",   "February", "March",    "April",
                                              "May",       "June",     "July",     "August",
                                              "September", "October",  "November", "December"};
const char *const calendar_day_names[7] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                           "Thursday", "Friday", "Saturday"};

int calendar_iso_week(int64_t days, int32_t *year)
{
    int64_t thursday = calendar_week_start(days) + 3;
    *year = calendar_date(thursday).year;
    return (int)((thursday - calendar_days(*year, 1, 1)) / 7 + 1);
}

static int find_name(const char *const *names, int count, struct slice name)
{
    bool shortened = name.size == 3 || ascii_is_word(name, "sept") || ascii_is_word(name, "tues") ||
                     ascii_is_word(name, "thur") || ascii_is_word(name, "thurs");
    for (int i = 0; i < count; i++) {
        size_t size = strlen(names[i]);
        if (ascii_equal(name, slice_make(names[i], shortened ? MIN(name.size, size) : size)))
            return i;
    }
    return -1;
}

int calendar_find_month(struct slice name)
{
    return find_name(calendar_month_names, 12, name);
}

int calendar_find_weekday(struct slice name)
{
    return find_name(calendar_day_names, 7, name);
}

enum status timestamp_check(int128 micros, int64_t *timestamp, struct error *err)
{
    *timestamp = (int64_t)micros;
    if (!timestamp_in_range(micros))
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "timestamp out of range");
    return STATUS_OK;
}

enum status timestamp_of_date(int64_t days, int64_t *timestamp, struct error *err)
{
    if (!date_in_range(days))
        *timestamp = days < 0 ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY;
    else if (days < TIMESTAMP_END_DAYS)
        *timestamp = days * MICROS_PER_DAY;
    else
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "date out of range for timestamp");
    return STATUS_OK;
}

enum status timestamp_to_local(const struct time_zone *zone, int64_t utc, int64_t *local,
                               struct error *err)
{
    *local = utc;
    if (zone == NULL || !timestamp_in_range(utc))
        return STATUS_OK;
    return timestamp_check(utc + time_zone_offset(zone, utc), local, err);
}

enum status timestamp_to_utc(const struct time_zone *zone, int64_t local, int64_t *utc,
                             struct error *err)
{
    *utc = local;
    if (zone == NULL || !timestamp_in_range(local))
        return STATUS_OK;
    return timestamp_check(local - time_zone_offset_of_local(zone, local), utc, err);
}

int64_t date_of_timestamp(int64_t timestamp)
{
    if (!timestamp_in_range(timestamp))
        return timestamp < 0 ? DATE_MINUS_INFINITY : DATE_INFINITY;
    return floor_divide(timestamp, MICROS_PER_DAY);
}

/* Appends a separator and two digits, twice. */
static void append_two_fields(struct buffer *out, char separator, uint32_t first, uint32_t second)
{
    char text[] = {separator, (char)('0' + first / 10),  (char)('0' + first % 10),
                   separator, (char)('0' + second / 10), (char)('0' + second % 10)};
    buffer_append(out, slice_make(text, sizeof text));
}

void time_append(struct buffer *out, uint64_t micros)
{
    uint64_t seconds = micros / MICROS_PER_SECOND;
    uint64_t fraction = micros % MICROS_PER_SECOND;
    digits_append(out, seconds / 3600, 2);
    append_two_fields(out, ':', seconds / 60 % 60, seconds % 60);
    if (fraction == 0)
        return;
    int width = 6;
    for (; fraction % 10 == 0; fraction /= 10)
        width--;
    buffer_append_byte(out, '.');
    digits_append(out, fraction, width);
}

void offset_append(struct buffer *out, int64_t offset, bool minutes)
{
    uint64_t seconds = (uint64_t)(offset < 0 ? -offset : offset) / MICROS_PER_SECOND;
    buffer_append_byte(out, offset < 0 ? '-' : '+');
    time_append(out, seconds * MICROS_PER_SECOND);
    if (!out->failed && seconds % 60 == 0)
        out->size -= seconds % 3600 == 0 && !minutes ? 6 : 3;
}

void datetime_format(struct buffer *out, enum type_id id, int64_t value,
                     const struct time_zone *zone, bool for_json)
{
    if (id == TYPE_TIME) {
        time_append(out, (uint64_t)value);
        return;
    }
    if (id == TYPE_DATE ? !date_in_range(value) : !timestamp_in_range(value)) {
        buffer_append_text(out, value < 0 ? "-infinity" : "infinity");
        return;
    }
    int64_t offset = id == TYPE_TIMESTAMPTZ ? time_zone_offset(zone, value) : 0;
    int64_t days = id == TYPE_DATE ? value : floor_divide(value + offset, MICROS_PER_DAY);
    struct civil_date date = calendar_date(days);
    digits_append(out, (uint64_t)(date.year > 0 ? date.year : 1 - date.year), 4);
    append_two_fields(out, '-', (uint32_t)date.month, (uint32_t)date.day);
    if (id != TYPE_DATE) {
        buffer_append_byte(out, for_json ? 'T' : ' ');
        time_append(out, (uint64_t)(value + offset - days * MICROS_PER_DAY));
    }
    if (id == TYPE_TIMESTAMPTZ)
        offset_append(out, offset, for_json);
    if (date.year <= 0)
        buffer_append_text(out, " BC");
}
