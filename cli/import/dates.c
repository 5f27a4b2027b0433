#include <ctype.h>
#include <strings.h>

#include "cli/import/spelling.h"

#define FRACTION_DIGITS_MAX 6
/* POSIX's rule for years of two digits. */
#define FIRST_SHORT_YEAR 69

static char peek(struct slice text)
{
    return text.size > 0 ? text.data[0] : '\0';
}

static bool take_byte(struct slice *text, char byte)
{
    bool found = text->size > 0 && text->data[0] == byte;
    *text = slice_skip(*text, found);
    return found;
}

/* Returns the number of digits, of which it takes at most five. */
static int take_integer(struct slice *text, int *value)
{
    int count = 0;
    for (*value = 0; count < 5 && isdigit((uint8_t)peek(*text)); count++) {
        *value = *value * 10 + peek(*text) - '0';
        *text = slice_skip(*text, 1);
    }
    return count;
}

/* Takes one of `names`, or its start if that has `least` letters, and returns its number from 1. */
static int take_name(struct slice *text, const char *const *names, size_t count, size_t least)
{
    size_t size = 0;
    while (size < text->size && isalpha((uint8_t)text->data[size]))
        size++;
    for (size_t i = 0; size >= least && i < count; i++) {
        if (strncasecmp(text->data, names[i], size) == 0) {
            *text = slice_skip(*text, size);
            return (int)i + 1;
        }
    }
    return 0;
}

static int take_month(struct slice *text)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    return take_name(text, months, COUNT_OF(months), 3);
}

static void skip_gap(struct slice *text)
{
    while (text->size > 0 && strchr(" ,.-/", text->data[0]) != NULL)
        *text = slice_skip(*text, 1);
}

static bool take_day(struct slice *text, int *day)
{
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    int digits = take_integer(text, day);
    take_name(text, endings, COUNT_OF(endings), 2);
    return digits == 1 || digits == 2;
}

static bool take_numeric_date(struct slice *text, struct date *date)
{
    int first = take_integer(text, &date->parts[0]);
    char separator = peek(*text);
    if (first == 0 || (separator != '-' && separator != '/' && separator != '.'))
        return false;
    take_byte(text, separator);
    int second = take_integer(text, &date->parts[1]);
    if (second == 0 || second > 2 || !take_byte(text, separator))
        return false;
    int third = take_integer(text, &date->parts[2]);
    date->form = first == 4 ? DATE_CLEAR : third == 4 ? DATE_YEAR_LAST : DATE_SHORT_YEAR;
    return first == 4 ? third == 1 || third == 2 : first <= 2 && (third == 2 || third == 4);
}

/* "Jan 1 2000", "Saturday, 1st January 2000" or "01-Jan-2000". */
static bool take_named_date(struct slice *text, struct date *date)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    if (take_name(text, weekdays, COUNT_OF(weekdays), 3) != 0)
        skip_gap(text);
    date->form = DATE_CLEAR;
    date->parts[1] = take_month(text);
    if (date->parts[1] != 0)
        skip_gap(text);
    if (!take_day(text, &date->parts[2]))
        return false;
    skip_gap(text);
    if (date->parts[1] == 0 && (date->parts[1] = take_month(text)) == 0)
        return false;
    skip_gap(text);
    return take_integer(text, &date->parts[0]) == 4;
}

static bool take_clock(struct slice *text, struct date *date)
{
    int digits = take_integer(text, &date->hour);
    if (digits == 0 || digits > 2 || !take_byte(text, ':') ||
        take_integer(text, &date->minute) != 2)
        return false;
    if (take_byte(text, ':') && take_integer(text, &date->second) != 2)
        return false;
    date->fraction.data = text->data;
    if (take_byte(text, '.')) {
        /* Digits past the microseconds would be lost. */
        for (size_t count = 0; isdigit((uint8_t)peek(*text)); count++) {
            if (count >= FRACTION_DIGITS_MAX && peek(*text) != '0')
                return false;
            *text = slice_skip(*text, 1);
        }
    }
    date->fraction.size = (size_t)(text->data - date->fraction.data);
    return date->hour < 24 && date->minute < 60 && date->second < 60 && date->fraction.size != 1;
}

static bool take_zone(struct slice *text, struct date *date)
{
    static const char *const universal[] = {"utc", "gmt"};
    if (take_byte(text, 'Z') || take_name(text, universal, COUNT_OF(universal), 3) != 0) {
        date->zone = SLICE("+00");
        return true;
    }
    date->zone = *text;
    if (!take_byte(text, '+') && !take_byte(text, '-'))
        return text->size == 0;
    int hours;
    int minutes = 0;
    int digits = take_integer(text, &hours);
    if (digits == 4) {
        minutes = hours % 100;
        hours /= 100;
    } else if (digits != 2 || (take_byte(text, ':') && take_integer(text, &minutes) != 2)) {
        return false;
    }
    return hours < 16 && minutes < 60;
}

static bool take_time(struct slice *text, struct date *date)
{
    static const char *const halves[] = {"am", "pm"};
    take_byte(text, ',');
    if ((!take_byte(text, 'T') && !take_byte(text, ' ')) || !take_clock(text, date))
        return false;
    date->has_time = true;
    if (text->size == 0)
        return true;
    take_byte(text, ' ');
    int half = take_name(text, halves, COUNT_OF(halves), 2);
    if (half != 0) {
        if (date->hour < 1 || date->hour > 12)
            return false;
        date->hour = date->hour % 12 + (half - 1) * 12;
        take_byte(text, ' ');
    }
    return take_zone(text, date);
}

bool date_read(struct slice text, struct date *date)
{
    *date = (struct date){0};
    struct slice rest = text;
    if (!take_numeric_date(&rest, date)) {
        rest = text;
        if (!take_named_date(&rest, date))
            return false;
    }
    return rest.size == 0 || (take_time(&rest, date) && rest.size == 0);
}

bool time_is_plain(struct slice text)
{
    struct date date = {0};
    return text.size >= strlen("00:00:00") && text.data[5] == ':' && take_clock(&text, &date) &&
           text.size == 0;
}

bool text_has_shape(struct slice text, struct slice shape)
{
    bool same = text.size == shape.size;
    for (size_t i = 0; same && i < text.size; i++) {
        char byte = text.data[i];
        bool is_digit = byte >= '0' && byte <= '9';
        same = shape.data[i] == '9'   ? is_digit
               : shape.data[i] == 'f' ? is_digit || (byte >= 'a' && byte <= 'f')
                                      : byte == shape.data[i];
    }
    return same;
}

bool date_is_plain(struct slice text, bool may_have_time)
{
    return text_has_shape(text, SLICE("9999-99-99")) ||
           (may_have_time && text_has_shape(text, SLICE("9999-99-99 99:99:99")));
}

static bool exists(int year, int month, int day)
{
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return year >= 1 && month >= 1 && month <= 12 && day >= 1 &&
           day <= lengths[month - 1] + (month == 2 && is_leap);
}

static void append_pair(struct buffer *out, const char *before, int value)
{
    buffer_append_text(out, before);
    buffer_append(out, slice_make((char[]){(char)('0' + value / 10), (char)('0' + value % 10)}, 2));
}

bool date_spell(const struct date *date, enum date_order order, struct buffer *out)
{
    static const int positions[][3] = {
        [ORDER_YMD] = {0, 1, 2}, [ORDER_DMY] = {2, 1, 0}, [ORDER_MDY] = {2, 0, 1}};
    if (date->form == DATE_CLEAR)
        order = ORDER_YMD;
    if (order == ORDER_UNKNOWN || (date->form == DATE_YEAR_LAST && order == ORDER_YMD))
        return false;
    int year = date->parts[positions[order][0]];
    int month = date->parts[positions[order][1]];
    int day = date->parts[positions[order][2]];
    if (date->form == DATE_SHORT_YEAR)
        year += year < FIRST_SHORT_YEAR ? 2000 : 1900;
    if (!exists(year, month, day))
        return false;
    if (out == NULL)
        return true;
    append_pair(out, "", year / 100);
    append_pair(out, "", year % 100);
    append_pair(out, "-", month);
    append_pair(out, "-", day);
    if (date->has_time) {
        append_pair(out, " ", date->hour);
        append_pair(out, ":", date->minute);
        append_pair(out, ":", date->second);
        buffer_append(out, date->fraction);
        buffer_append(out, date->zone);
    }
    return true;
}
