/* to_date() and to_timestamp() with a picture. */
#include "sql/functions/format/picture.h"
#include "sql/functions/time/time.h"
#include "sql/types/datetime.h"
#include "sql/types/scan.h"
#include "sql/types/utf8.h"
#include "sql/types/zone.h"

#define CODE_COUNT (CODE_ROMAN_MONTH + 1)

/* What the text gave for each code. Codes that mean the same share one place. */
struct reading {
    struct slice rest;
    int64_t fields[CODE_COUNT];
    bool seen[CODE_COUNT];
    int year_width;
    bool west;
    struct slice zone_name;
};

static bool is_numeric(const struct date_item *item)
{
    return (item->code != CODE_LITERAL && item->code <= CODE_ISO_WEEKDAY) ||
           item->code == CODE_ZONE_HOUR || item->code == CODE_ZONE_MINUTE;
}

static enum status invalid_value(const struct date_item *item, struct slice text,
                                 const char *detail, struct error *err)
{
    error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid value \"%.*s\" for \"%.*s\"",
              (int)utf8_offset(text, (size_t)MAX(item->width, 2)), text.data,
              SLICE_ARGS(item->text));
    return error_detail(err, "%s", detail);
}

static enum status set_field(struct reading *reading, const struct date_item *item,
                             enum date_code code, int64_t value, struct error *err)
{
    if (reading->seen[code] && reading->fields[code] != value && reading->fields[code] != 0)
        return error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT,
                         "conflicting values for \"%.*s\" field in formatting string",
                         SLICE_ARGS(item->text));
    reading->seen[code] = true;
    reading->fields[code] = value;
    return STATUS_OK;
}

/* A number takes all digits, unless another number follows at once. */
static enum status read_number(struct reading *reading, const struct date_item *item, bool packed,
                               struct error *err)
{
    struct slice text = reading->rest;
    if (packed && text.size < (size_t)item->width)
        return error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT,
                         "source string too short for \"%.*s\" formatting field",
                         SLICE_ARGS(item->text));
    struct slice part = slice_make(text.data, packed ? (size_t)item->width : text.size);
    bool negative = scan_sign(&part);
    struct slice digits = scan_while(&part, ascii_is_digit);
    if (digits.size == 0 || (packed && part.size > 0))
        return invalid_value(item, text, "Value must be an integer.", err);
    reading->rest = slice_skip(text, (size_t)(part.data - text.data));
    int64_t value = digits_value(digits);
    if (value > INT32_MAX)
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                         "value for \"%.*s\" in source string is out of range",
                         SLICE_ARGS(item->text));
    enum date_code code = item->code;
    if (code == CODE_YEAR_WITH_COMMA && scan_byte(&reading->rest, ','))
        value = value * 1000 + digits_value(scan_while(&reading->rest, ascii_is_digit)) % 1000;
    if (code == CODE_FRACTION)
        value *= (int64_t)decimal_powers[6 - MIN(digits.size, (size_t)item->width)];
    if (code == CODE_YEAR || code == CODE_ISO_YEAR)
        reading->year_width = digits.size < 4 ? item->width : 4;
    if (code == CODE_ZONE_HOUR)
        reading->west |= negative;
    if (item->ordinal != '\0')
        scan_take(&reading->rest, utf8_offset(reading->rest, 2));
    return set_field(reading, item, code == CODE_YEAR_WITH_COMMA ? CODE_YEAR : code,
                     negative && code != CODE_ZONE_HOUR ? -value : value, err);
}

static struct slice word_for(const struct date_item *item, int index, char *room)
{
    static const char *const words[] = {"ad", "bc", "a.d.", "b.c.", "am", "pm", "a.m.", "p.m."};
    if (item->code == CODE_ROMAN_MONTH)
        return picture_roman(index + 1, true, room);
    if (item->code == CODE_ERA || item->code == CODE_MERIDIEM)
        return slice_of(words[(item->code == CODE_ERA ? 0 : 4) + item->width - 2 + index]);
    const char *name =
        (item->code == CODE_DAY_NAME ? calendar_day_names : calendar_month_names)[index];
    return slice_make(name, MIN(strlen(name), (size_t)item->width));
}

/* The longest of the code's words that comes next. */
static enum status read_word(struct reading *reading, const struct date_item *item,
                             struct error *err)
{
    bool month = item->code == CODE_MONTH_NAME || item->code == CODE_ROMAN_MONTH;
    int found = -1;
    size_t size = 0;
    for (int i = 0; i < (month ? 12 : item->code == CODE_DAY_NAME ? 7 : 2); i++) {
        char room[16];
        struct slice word = word_for(item, i, room);
        if (word.size > size &&
            ascii_equal(word, slice_make(reading->rest.data, MIN(word.size, reading->rest.size)))) {
            found = i;
            size = word.size;
        }
    }
    if (found < 0)
        return invalid_value(
            item, reading->rest,
            "The given value did not match any of the allowed values for this field.", err);
    reading->rest = slice_skip(reading->rest, size);
    return set_field(reading, item, month ? CODE_MONTH : item->code, found + month, err);
}

static enum status read_zone(struct reading *reading, const struct date_item *item,
                             struct error *err)
{
    struct slice text = reading->rest;
    if (item->code == CODE_ZONE)
        reading->zone_name = scan_while(&reading->rest, ascii_is_letter);
    reading->seen[CODE_OFFSET] = reading->zone_name.size == 0;
    if (reading->seen[CODE_OFFSET] && !scan_offset(&reading->rest, &reading->fields[CODE_OFFSET]))
        return invalid_value(item, text, "Value must be a time zone.", err);
    return STATUS_OK;
}

static bool is_separator(char c)
{
    return c > 0 && !ascii_is_letter(c) && !ascii_is_digit(c);
}

/* A separator passes over any one separator, and other text over as many characters. */
static void skip_literal(struct reading *reading, const struct date_item *item,
                         const struct date_item *next)
{
    char first = scan_peek(reading->rest, 0);
    bool zone_sign = next != NULL && next->code >= CODE_ZONE && next->code <= CODE_OFFSET &&
                     (first == '-' || first == '+');
    if (item->text.size == 1 && is_separator(item->text.data[0]))
        scan_take(&reading->rest, is_separator(first) && !zone_sign);
    else
        scan_take(&reading->rest, utf8_offset(reading->rest, utf8_length(item->text)));
}

static enum status read_items(struct reading *reading, const struct date_picture *picture,
                              struct error *err)
{
    for (size_t i = 0; i < picture->items.count && reading->rest.size > 0; i++) {
        const struct date_item *item = &picture->items.items[i];
        const struct date_item *next = i + 1 < picture->items.count ? item + 1 : NULL;
        if (item->code == CODE_LITERAL) {
            if (!ascii_is_space(scan_peek(item->text, 0)) && is_separator(scan_peek(item->text, 0)))
                scan_space(&reading->rest);
            skip_literal(reading, item, next);
            continue;
        }
        scan_space(&reading->rest);
        if (is_numeric(item))
            TRY(read_number(
                reading, item,
                next != NULL && is_numeric(next) && !item->unpadded && item->ordinal == '\0', err));
        else if (item->code == CODE_ZONE || item->code == CODE_OFFSET)
            TRY(read_zone(reading, item, err));
        else
            TRY(read_word(reading, item, err));
    }
    return STATUS_OK;
}

/* A short year is the one nearest 2020, unless the century is given. */
static int64_t year_of(const struct reading *reading, enum date_code code)
{
    int64_t year = reading->fields[code];
    int64_t century = reading->fields[CODE_CENTURY];
    if (century != 0 && reading->year_width <= 2)
        year = !reading->seen[code] ? century * 100 - 99
               : year % 100 == 0    ? century * 100
                                    : (century - 1) * 100 + year % 100;
    else if (reading->seen[code] && reading->year_width > 0 && reading->year_width < 4)
        year += year < 70 ? 2000 : year < 100 ? 1900 : year < 520 ? 2000 : 1000;
    year = reading->fields[CODE_ERA] ? -year : year;
    return year + (year < 0);
}

static int64_t iso_days(const struct reading *reading)
{
    const int64_t *fields = reading->fields;
    int64_t weekday = reading->seen[CODE_DAY_NAME] ? (fields[CODE_DAY_NAME] + 6) % 7 + 1
                                                   : fields[CODE_ISO_WEEKDAY];
    int64_t monday = calendar_week_start(calendar_days(year_of(reading, CODE_ISO_YEAR), 1, 4));
    return monday - 1 +
           (reading->seen[CODE_ISO_DAY_OF_YEAR]
                ? fields[CODE_ISO_DAY_OF_YEAR]
                : 7 * (fields[CODE_ISO_WEEK] - 1) + MAX(weekday, 1));
}

/* False if a field is out of range. */
static bool days_of(const struct reading *reading, int64_t *days)
{
    const int64_t *fields = reading->fields;
    if (reading->seen[CODE_JULIAN] || reading->seen[CODE_ISO_WEEK] ||
        reading->seen[CODE_ISO_DAY_OF_YEAR]) {
        *days = reading->seen[CODE_JULIAN] ? fields[CODE_JULIAN] - JULIAN_EPOCH_DAYS
                                           : iso_days(reading);
        return true;
    }
    int64_t year = year_of(reading, reading->seen[CODE_ISO_YEAR] ? CODE_ISO_YEAR : CODE_YEAR);
    int64_t month = fields[CODE_MONTH] != 0 ? fields[CODE_MONTH] : 1;
    int64_t day = fields[CODE_WEEK_OF_MONTH] != 0 ? 7 * fields[CODE_WEEK_OF_MONTH] - 6
                  : fields[CODE_DAY] != 0         ? fields[CODE_DAY]
                                                  : 1;
    int64_t of_year = fields[CODE_WEEK_OF_YEAR] != 0 ? 7 * fields[CODE_WEEK_OF_YEAR] - 6
                                                     : fields[CODE_DAY_OF_YEAR];
    if (month < 1 || month > 12 || day < 1 || day > calendar_month_length(year, (int)month))
        return false;
    bool counted = of_year != 0 && (month == 1 || day == 1);
    *days = counted ? calendar_days(year, 1, 1) + of_year - 1
                    : calendar_days(year, (int)month, (int)day);
    return of_year >= 0 && *days < calendar_days(year + 1, 1, 1);
}

static enum status time_of(const struct reading *reading, struct slice text, int64_t *time,
                           struct error *err)
{
    const int64_t *fields = reading->fields;
    int64_t hour = fields[reading->seen[CODE_HOUR12] ? CODE_HOUR12 : CODE_HOUR24];
    if (reading->seen[CODE_HOUR12] || reading->seen[CODE_MERIDIEM]) {
        if (hour < 1 || hour > 12) {
            error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT,
                      "hour \"%d\" is invalid for the 12-hour clock", (int)hour);
            return error_hint(err, "Use the 24-hour clock, or give an hour between 1 and 12.");
        }
        hour = hour % 12 + 12 * fields[CODE_MERIDIEM];
    }
    if ((uint64_t)hour > 23 || (uint64_t)fields[CODE_MINUTE] > 59 ||
        (uint64_t)fields[CODE_SECOND] > 59 ||
        (uint64_t)fields[CODE_FRACTION] >= MICROS_PER_SECOND ||
        (uint64_t)fields[CODE_SECOND_OF_DAY] >= 86400)
        return datetime_bad_field(text, err);
    int64_t seconds = hour * 3600 + fields[CODE_MINUTE] * 60 + fields[CODE_SECOND];
    *time = MAX(seconds, fields[CODE_SECOND_OF_DAY]) * MICROS_PER_SECOND + fields[CODE_FRACTION];
    return STATUS_OK;
}

static enum status to_utc(struct call *call, const struct reading *reading, struct slice text,
                          int64_t local, int64_t *utc, struct error *err)
{
    const int64_t *fields = reading->fields;
    const struct time_zone *zone = context_zone(call->context);
    if (fields[CODE_ZONE_HOUR] > 15 || (uint64_t)fields[CODE_ZONE_MINUTE] > 59)
        return error_set(err, SQLSTATE_INVALID_TIME_ZONE_OFFSET,
                         "time zone displacement out of range: \"%.*s\"", SLICE_ARGS(text));
    int64_t offset = (fields[CODE_ZONE_HOUR] * 60 + fields[CODE_ZONE_MINUTE]) * MICROS_PER_MINUTE;
    if (reading->seen[CODE_OFFSET] || reading->seen[CODE_ZONE_HOUR] ||
        reading->seen[CODE_ZONE_MINUTE])
        return timestamp_check(local - fields[CODE_OFFSET] + (reading->west ? offset : -offset),
                               utc, err);
    if (reading->zone_name.size > 0)
        TRY(time_zone_open_near(reading->zone_name, local, call->arena, &zone, err));
    return timestamp_to_utc(zone, local, utc, err);
}

enum status picture_read_date(struct call *call, const struct value *args, struct value *result,
                              struct error *err)
{
    const struct date_picture *picture;
    struct reading reading = {args->bytes};
    int64_t days;
    int64_t time;
    TRY(date_picture_find(call, args[1].bytes, &picture, err));
    TRY(read_items(&reading, picture, err));
    TRY(time_of(&reading, args->bytes, &time, err));
    if (!days_of(&reading, &days))
        return datetime_bad_field(args->bytes, err);
    if (!date_in_range(days))
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "date out of range: \"%.*s\"",
                         SLICE_ARGS(args->bytes));
    *result = value_integer(days);
    if (call->expr->type.id == TYPE_DATE)
        return STATUS_OK;
    TRY(timestamp_check((int128)days * MICROS_PER_DAY + time, &time, err));
    return to_utc(call, &reading, args->bytes, time, &result->integer, err);
}
