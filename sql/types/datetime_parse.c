/* Reads dates and times as PostgreSQL does with DateStyle "ISO, MDY". */
#include <math.h>

#include "sql/types/datetime.h"
#include "sql/types/scan.h"
#include "sql/types/zone.h"

enum field {
    FIELD_YEAR = 1 << 0,
    FIELD_MONTH = 1 << 1,
    FIELD_DAY = 1 << 2,
    FIELD_DATE = FIELD_YEAR | FIELD_MONTH | FIELD_DAY,
    FIELD_TIME = 1 << 3,
    FIELD_ZONE = 1 << 4,
    FIELD_ERA = 1 << 5,
    FIELD_MERIDIEM = 1 << 6,
    FIELD_WEEKDAY = 1 << 7,
};

/* What has been read so far. */
struct fields {
    enum type_id id;
    const struct sql_context *context;
    unsigned seen;
    int64_t year;
    int64_t month;
    int64_t day;
    int64_t time;
    int64_t offset;
    struct slice zone_name;
    bool short_year;
    bool named_month;
    bool day_of_year;
    bool before_christ;
    bool afternoon;
    bool bad_field;
    bool bad_offset;
};

enum status datetime_bad_syntax(enum type_id id, struct slice text, struct error *err)
{
    struct type type = {id};
    return error_set(
        err, SQLSTATE_INVALID_DATETIME_FORMAT, "invalid input syntax for type %s: \"%.*s\"",
        id == TYPE_TIMESTAMPTZ ? type_name(type) : type_short_name(type), SLICE_ARGS(text));
}

enum status datetime_bad_field(struct slice text, struct error *err)
{
    return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE,
                     "date/time field value out of range: \"%.*s\"", SLICE_ARGS(text));
}

double scan_fraction(struct slice *text)
{
    if (!scan_byte(text, '.'))
        return 0;
    struct slice digits = scan_while(text, ascii_is_digit);
    digits.size = MIN(digits.size, 15);
    double divisor = 1;
    for (size_t i = 0; i < digits.size; i++)
        divisor *= 10;
    return (double)digits_value(digits) / divisor;
}

static int64_t scan_number(struct slice *text)
{
    int64_t number = digits_value(scan_while(text, ascii_is_digit));
    return MIN(number, INT32_MAX);
}

static int64_t scan_micros(struct slice *text)
{
    return (int64_t)rint(scan_fraction(text) * MICROS_PER_SECOND);
}

bool scan_offset(struct slice *text, int64_t *offset)
{
    bool negative = scan_sign(text);
    size_t before = text->size;
    int64_t hours = scan_number(text);
    size_t digits = before - text->size;
    int64_t minutes = 0;
    int64_t seconds = 0;
    if (scan_byte(text, ':')) {
        minutes = scan_number(text);
        seconds = scan_byte(text, ':') ? scan_number(text) : 0;
    } else if (digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    }
    *offset =
        (MIN(hours, 24) * 3600 + minutes * 60 + seconds) * (negative ? -1 : 1) * MICROS_PER_SECOND;
    return digits > 0 && hours < 16 && minutes < 60 && seconds < 60;
}

/* Two digits, or a number that no field allows. */
static inline unsigned two_digits(const char *text)
{
    unsigned high = (unsigned)text[0] - '0';
    unsigned low = (unsigned)text[1] - '0';
    return high < 10 && low < 10 ? 10 * high + low : 10000;
}

/* The common spelling: YYYY-MM-DD, with HH:MM:SS and a fraction or without. */
static bool parse_iso(struct slice *text, int64_t *days, int64_t *time)
{
    const char *at = text->data;
    if (text->size < 10 || at[4] != '-' || at[7] != '-')
        return false;
    unsigned year = 100 * two_digits(at) + two_digits(at + 2);
    unsigned month = two_digits(at + 5);
    unsigned day = two_digits(at + 8);
    if (year - 1 >= 9999 || month - 1 >= 12 ||
        day - 1 >= (unsigned)calendar_month_length(year, (int)month))
        return false;
    *days = calendar_days(year, (int)month, (int)day);
    *time = 0;
    if (text->size < 19 || (at[10] != ' ' && at[10] != 'T') || at[13] != ':' || at[16] != ':') {
        *text = slice_skip(*text, 10);
        return text->size == 0;
    }
    unsigned hour = two_digits(at + 11);
    unsigned minute = two_digits(at + 14);
    unsigned second = two_digits(at + 17);
    *text = slice_skip(*text, 19);
    *time = (hour * 3600 + minute * 60 + second) * MICROS_PER_SECOND;
    if (text->size > 0)
        *time += scan_micros(text);
    return hour < 24 && minute < 60 && second < 60;
}

/* False if the field was given before. */
static bool claim(struct fields *fields, unsigned field)
{
    bool fresh = (fields->seen & field) == 0;
    fields->seen |= field;
    return fresh;
}

static bool set_date(struct fields *fields, int64_t days)
{
    struct civil_date date = calendar_date(days);
    fields->before_christ = date.year <= 0;
    fields->year = date.year <= 0 ? 1 - date.year : date.year;
    fields->month = date.month;
    fields->day = date.day;
    return claim(fields, FIELD_DATE);
}

static bool set_time(struct fields *fields, int64_t hour, int64_t minute, int64_t second,
                     int64_t micros)
{
    fields->time = (MIN(hour, 25) * 3600 + minute * 60 + second) * MICROS_PER_SECOND + micros;
    fields->bad_field |= minute > 59 || second > 60 || fields->time > MICROS_PER_DAY;
    return claim(fields, FIELD_TIME);
}

/* H:M, H:M:S with a fraction or none, or M:S with one. */
static bool read_time(struct fields *fields, struct slice *rest)
{
    int64_t first = scan_number(rest);
    scan_byte(rest, ':');
    int64_t second = scan_number(rest);
    if (scan_peek(*rest, 0) == '.')
        return set_time(fields, 0, first, second, scan_micros(rest));
    int64_t third = scan_byte(rest, ':') ? scan_number(rest) : 0;
    return set_time(fields, first, second, third, scan_micros(rest));
}

/* HHMM or HHMMSS. */
static bool read_packed_time(struct fields *fields, struct slice *rest)
{
    size_t size = rest->size;
    int64_t number = scan_number(rest);
    size -= rest->size;
    number *= size == 4 ? 100 : 1;
    return (size == 4 || size == 6) &&
           set_time(fields, number / 10000, number / 100 % 100, number % 100, scan_micros(rest));
}

/* Gives a number to the part of the date that comes next. */
static bool place_number(struct fields *fields, struct slice digits)
{
    int64_t number = MIN(digits_value(digits), INT32_MAX);
    unsigned seen = fields->seen & FIELD_DATE;
    if (seen == FIELD_YEAR && digits.size == 3 && number >= 1 && number <= 366) {
        fields->day_of_year = true;
        fields->month = 1;
        fields->day = number;
        return claim(fields, FIELD_MONTH | FIELD_DAY);
    }
    bool long_year =
        digits.size >= 3 && (seen == 0 || (seen == FIELD_MONTH && fields->named_month));
    if (long_year || seen == (FIELD_MONTH | FIELD_DAY)) {
        fields->year = number;
        fields->short_year = digits.size <= 2;
        return claim(fields, FIELD_YEAR);
    }
    if (seen & FIELD_MONTH) {
        fields->day = number;
        return claim(fields, FIELD_DAY);
    }
    fields->month = number;
    return claim(fields, FIELD_MONTH);
}

static bool place_month_name(struct fields *fields, int month)
{
    /* A number that came first was the day after all, as in "8 Jan 1999". */
    if ((fields->seen & (FIELD_MONTH | FIELD_DAY)) == FIELD_MONTH && !fields->named_month) {
        fields->day = fields->month;
        fields->seen ^= FIELD_MONTH | FIELD_DAY;
    }
    fields->month = month + 1;
    fields->named_month = true;
    return claim(fields, FIELD_MONTH);
}

static bool is_date_separator(int c)
{
    return c == '-' || c == '/' || c == '.';
}

/* Parts that are joined by dashes, slashes or points, which must complete the date. */
static bool read_joined_date(struct fields *fields, struct slice *rest)
{
    do {
        struct slice name = scan_while(rest, ascii_is_letter);
        struct slice digits = name.size == 0 ? scan_while(rest, ascii_is_digit) : SLICE("");
        int month = calendar_find_month(name);
        if (month >= 0 ? !place_month_name(fields, month)
                       : digits.size == 0 || !place_number(fields, digits))
            return false;
    } while ((fields->seen & FIELD_DATE) != FIELD_DATE && scan_while(rest, is_date_separator).size);
    return (fields->seen & FIELD_DATE) == FIELD_DATE && !is_date_separator(scan_peek(*rest, 0));
}

static bool read_digits(struct fields *fields, struct slice *rest)
{
    struct slice after = *rest;
    struct slice digits = scan_while(&after, ascii_is_digit);
    char next = scan_peek(after, 0);
    unsigned date = fields->seen & FIELD_DATE;
    if (next == ':')
        return read_time(fields, rest);
    if (date == FIELD_DATE || (fields->id == TYPE_TIME && next != '-' && next != '/'))
        return read_packed_time(fields, rest);
    if (is_date_separator(next))
        return read_joined_date(fields, rest);
    *rest = after;
    if (date != 0 || digits.size < 6)
        return place_number(fields, digits);
    int64_t number = digits_value(digits);
    fields->year = MIN(number / 10000, INT32_MAX);
    fields->month = number / 100 % 100;
    fields->day = number % 100;
    fields->short_year = digits.size == 6;
    return claim(fields, FIELD_DATE);
}

static int64_t local_now(const struct sql_context *context)
{
    int64_t now = (context != NULL ? context->transaction_time : clock_wall()) - UNIX_EPOCH_MICROS;
    return now + time_zone_offset(context_zone(context), now);
}

static bool is_zone_character(int c)
{
    return ascii_is_letter(c) || ascii_is_digit(c) || (c != 0 && strchr("/_+-:", c) != NULL);
}

static bool read_word(struct fields *fields, struct slice *rest)
{
    static const char *const days[] = {"yesterday", "today", "tomorrow"};
    struct slice start = *rest;
    struct slice word = scan_while(rest, ascii_is_letter);
    int month = calendar_find_month(word);
    if (month >= 0 && is_date_separator(scan_peek(*rest, 0)) &&
        ascii_is_digit(scan_peek(*rest, 1))) {
        *rest = start;
        return read_joined_date(fields, rest);
    }
    if (month >= 0)
        return place_month_name(fields, month);
    for (int i = 0; i < 3; i++)
        if (ascii_is_word(word, days[i]))
            return set_date(fields, date_of_timestamp(local_now(fields->context)) + i - 1);
    if (calendar_find_weekday(word) >= 0)
        return claim(fields, FIELD_WEEKDAY);
    if (ascii_is_word(word, "am") || ascii_is_word(word, "pm")) {
        fields->afternoon = ascii_is_word(word, "pm");
        return claim(fields, FIELD_MERIDIEM);
    }
    if (ascii_is_word(word, "ad") || ascii_is_word(word, "bc")) {
        fields->before_christ = ascii_is_word(word, "bc");
        return claim(fields, FIELD_ERA);
    }
    if (ascii_is_word(word, "j") && ascii_is_digit(scan_peek(*rest, 0)))
        return set_date(fields, scan_number(rest) - JULIAN_EPOCH_DAYS);
    if (ascii_is_word(word, "allballs"))
        return claim(fields, FIELD_TIME | FIELD_ZONE);
    if (ascii_is_word(word, "t"))
        return ascii_is_digit(scan_peek(*rest, 0));
    if (ascii_is_word(word, "at") || ascii_is_word(word, "on"))
        return true;
    *rest = start;
    fields->zone_name = scan_while(rest, is_zone_character);
    return claim(fields, FIELD_ZONE);
}

static bool read_fields(struct fields *fields, struct slice rest)
{
    bool good = true;
    while (good && rest.size > 0) {
        char next = rest.data[0];
        if (ascii_is_digit(next)) {
            good = read_digits(fields, &rest);
        } else if (ascii_is_letter(next)) {
            good = read_word(fields, &rest);
        } else if (next == '+' || next == '-') {
            good = ascii_is_digit(scan_peek(rest, 1)) && claim(fields, FIELD_ZONE);
            fields->bad_offset = !scan_offset(&rest, &fields->offset);
        } else {
            good = ascii_is_space(next) || (next > ' ' && next != '.' && next < 0x7f);
            rest = slice_skip(rest, 1);
        }
    }
    return good;
}

static void settle_fields(struct fields *fields)
{
    if (fields->seen & FIELD_MERIDIEM) {
        fields->bad_field |= fields->time >= 13 * MICROS_PER_HOUR;
        fields->time %= 12 * MICROS_PER_HOUR;
        fields->time += fields->afternoon ? 12 * MICROS_PER_HOUR : 0;
    }
    if (fields->short_year && !fields->before_christ)
        fields->year += fields->year < 70 ? 2000 : 1900;
    fields->bad_field |= (fields->seen & FIELD_YEAR) && fields->year == 0;
    if (fields->before_christ)
        fields->year = 1 - fields->year;
    fields->bad_field |= (fields->seen & FIELD_MONTH) && (fields->month < 1 || fields->month > 12);
    if ((fields->seen & FIELD_DAY) && !fields->day_of_year)
        fields->bad_field |= fields->day < 1 ||
                             fields->day > calendar_month_length(fields->year, (int)fields->month);
}

static enum status find_offset(struct fields *fields, struct slice text, int64_t local,
                               struct arena *arena, struct error *err)
{
    const struct time_zone *zone = context_zone(fields->context);
    struct slice name = fields->zone_name;
    if (name.size > 0 && time_zone_open_near(name, local, arena, &zone, err) != STATUS_OK) {
        if (error_is(err, SQLSTATE_OUT_OF_MEMORY) || memchr(name.data, '/', name.size) != NULL)
            return STATUS_ERROR;
        return datetime_bad_syntax(fields->id, text, err);
    }
    if (name.size > 0 || !(fields->seen & FIELD_ZONE))
        fields->offset = time_zone_offset_of_local(zone, local);
    return STATUS_OK;
}

static enum status combine_fields(struct fields *fields, struct slice text, struct arena *arena,
                                  int64_t *value, struct error *err)
{
    enum type_id id = fields->id;
    int64_t days =
        id == TYPE_TIME ? 0 : calendar_days(fields->year, (int)fields->month, (int)fields->day);
    int128 micros = (int128)days * MICROS_PER_DAY + fields->time;
    TRY(find_offset(fields, text, timestamp_in_range(micros) ? (int64_t)micros : 0, arena, err));
    micros -= id == TYPE_TIMESTAMPTZ ? fields->offset : 0;
    *value = id == TYPE_DATE ? days : (int64_t)micros;
    if (id == TYPE_DATE ? !date_in_range(days) : !timestamp_in_range(micros))
        return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "%s out of range: \"%.*s\"",
                         id == TYPE_DATE ? "date" : "timestamp", SLICE_ARGS(text));
    return STATUS_OK;
}

static bool parse_special(enum type_id id, struct slice word, const struct sql_context *context,
                          int64_t *value)
{
    if (ascii_is_word(word, "now")) {
        *value = local_now(context);
        if (id == TYPE_TIMESTAMPTZ && context != NULL)
            *value = context->transaction_time - UNIX_EPOCH_MICROS;
    } else if (id == TYPE_TIME) {
        return false;
    } else if (ascii_is_word(word, "epoch")) {
        *value = -UNIX_EPOCH_MICROS;
    } else {
        *value = scan_sign(&word) ? TIMESTAMP_MINUS_INFINITY : TIMESTAMP_INFINITY;
        if (!ascii_is_word(word, "infinity"))
            return false;
    }
    *value = id == TYPE_DATE   ? date_of_timestamp(*value)
             : id == TYPE_TIME ? floor_modulo(*value, MICROS_PER_DAY)
                               : *value;
    return true;
}

NO_INLINE static enum status parse_any(enum type_id id, struct slice text,
                                       const struct sql_context *context, struct arena *arena,
                                       int64_t *value, struct error *err)
{
    if (parse_special(id, ascii_trim(text), context, value))
        return STATUS_OK;
    struct fields fields = {id, context};
    if (!read_fields(&fields, text))
        return datetime_bad_syntax(id, text, err);
    settle_fields(&fields);
    unsigned needed = id == TYPE_TIME ? FIELD_TIME : FIELD_DATE;
    bool complete = (fields.seen & needed) == needed;
    if (fields.bad_field && (complete || fields.zone_name.size == 0))
        return datetime_bad_field(text, err);
    if (fields.bad_offset)
        return error_set(err, SQLSTATE_INVALID_TIME_ZONE_OFFSET,
                         "time zone displacement out of range: \"%.*s\"", SLICE_ARGS(text));
    if (!complete)
        return datetime_bad_syntax(id, text, err);
    return combine_fields(&fields, text, arena, value, err);
}

/* What may follow the common spelling: nothing, Z or an offset. */
static bool parse_iso_offset(struct slice rest, int64_t *offset)
{
    *offset = 0;
    if (rest.size == 0 || slice_equal(rest, SLICE("Z")))
        return true;
    return (rest.data[0] == '+' || rest.data[0] == '-') && scan_offset(&rest, offset) &&
           rest.size == 0;
}

enum status datetime_parse(enum type_id id, struct slice text, const struct sql_context *context,
                           struct arena *arena, int64_t *value, struct error *err)
{
    struct slice rest = text;
    int64_t days;
    int64_t time;
    int64_t offset;
    if (id == TYPE_TIME || !parse_iso(&rest, &days, &time) || !parse_iso_offset(rest, &offset))
        return parse_any(id, text, context, arena, value, err);
    *value = id == TYPE_DATE ? days : days * MICROS_PER_DAY + time;
    if (id == TYPE_TIMESTAMPTZ)
        *value -= rest.size > 0 ? offset : time_zone_offset_of_local(context_zone(context), *value);
    return STATUS_OK;
}
