/* to_char() of timestamps and intervals. */
#include "sql/functions/format/picture.h"
#include "sql/functions/time/time.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/zone.h"

struct moment {
    bool interval;
    struct civil_date date;
    int64_t days;
    int64_t day_of_year;
    int64_t time;
    int64_t utc;
    bool zoned;
    const struct time_zone *zone;
};

static int64_t shown_year(const struct moment *moment, int64_t year, int width)
{
    year = year <= 0 && !moment->interval ? 1 - year : year;
    return width < 4 ? year % (int64_t)decimal_powers[width] : year;
}

static int64_t iso_number(const struct moment *moment, const struct date_item *item)
{
    int32_t year;
    int week = calendar_iso_week(moment->days, &year);
    int64_t weekday = moment->days - calendar_week_start(moment->days) + 1;
    return item->code == CODE_ISO_YEAR      ? shown_year(moment, year, item->width)
           : item->code == CODE_ISO_WEEK    ? week
           : item->code == CODE_ISO_WEEKDAY ? weekday
                                            : 7 * (week - 1) + weekday;
}

static int64_t number_of(const struct moment *moment, const struct date_item *item)
{
    struct civil_date date = moment->date;
    int64_t seconds = moment->time / MICROS_PER_SECOND;
    switch (item->code) {
    case CODE_HOUR24:
        return seconds / 3600;
    case CODE_HOUR12:
        return seconds / 3600 % 12 == 0 ? 12 : seconds / 3600 % 12;
    case CODE_MINUTE:
        return seconds / 60 % 60;
    case CODE_SECOND:
        return seconds % 60;
    case CODE_FRACTION:
        return moment->time % MICROS_PER_SECOND / (int64_t)decimal_powers[6 - item->width];
    case CODE_SECOND_OF_DAY:
        return seconds;
    case CODE_YEAR:
    case CODE_YEAR_WITH_COMMA:
        return shown_year(moment, date.year, item->width);
    case CODE_CENTURY:
        return moment->interval ? date.year / 100
               : date.year > 0  ? (date.year + 99) / 100
                                : date.year / 100 - 1;
    case CODE_QUARTER:
        return (date.month - 1) / 3 + 1;
    case CODE_MONTH:
        return date.month;
    case CODE_WEEK_OF_YEAR:
        return (moment->day_of_year - 1) / 7 + 1;
    case CODE_WEEK_OF_MONTH:
        return ((int64_t)date.day - 1) / 7 + 1;
    case CODE_DAY:
        return date.day;
    case CODE_DAY_OF_YEAR:
        return moment->day_of_year;
    case CODE_JULIAN:
        return moment->days + JULIAN_EPOCH_DAYS;
    case CODE_WEEKDAY:
        return calendar_weekday(moment->days) + 1;
    default:
        return iso_number(moment, item);
    }
}

static void append_number(struct buffer *out, const struct date_item *item, int64_t number)
{
    int width = item->unpadded && item->code != CODE_FRACTION ? 1 : item->width;
    if (number < 0 && item->code != CODE_YEAR_WITH_COMMA) {
        buffer_append_byte(out, '-');
        number = -number;
        width -= item->code == CODE_FRACTION || item->code >= CODE_WEEK_OF_YEAR;
    }
    if (item->code == CODE_YEAR_WITH_COMMA)
        buffer_printf(out, "%d,%03d", (int)(number / 1000), (int)(number % 1000));
    else
        digits_append(out, (uint64_t)number, MAX(width, 1));
    if (item->ordinal != '\0')
        picture_append_ordinal(out, item->ordinal == 'T');
}

/* In the case of the code, and cut or padded to its width. */
static void append_name(struct buffer *out, const struct date_item *item, struct slice name)
{
    size_t width = item->width > 0 ? (size_t)item->width : name.size;
    bool capital = item->text.data[0] < 'a';
    bool upper = capital && item->text.data[1] < 'a';
    for (size_t i = 0; i < MIN(name.size, width); i++)
        buffer_append_byte(out, (i == 0 ? capital : upper) ? ascii_upper(name.data[i])
                                                           : ascii_lower(name.data[i]));
    if (name.size < width && !item->unpadded)
        buffer_repeat(out, ' ', width - name.size);
}

static void append_zone(struct buffer *out, const struct moment *moment,
                        const struct date_item *item)
{
    int64_t offset = time_zone_offset(moment->zone, moment->utc);
    int minutes = (int)((offset < 0 ? -offset : offset) / MICROS_PER_MINUTE);
    char name[16] = "";
    if (item->code == CODE_ZONE) {
        if (moment->zoned)
            time_zone_abbreviation(moment->zone, moment->utc, name, sizeof name);
        append_name(out, item, slice_of(name));
        return;
    }
    if (item->code != CODE_ZONE_MINUTE)
        buffer_printf(out, "%c%0*d", offset < 0 ? '-' : '+',
                      item->code == CODE_OFFSET && item->unpadded ? 1 : 2, minutes / 60);
    if (item->code == CODE_ZONE_MINUTE || (item->code == CODE_OFFSET && minutes % 60 != 0))
        buffer_printf(out, "%s%02d", item->code == CODE_OFFSET ? ":" : "", minutes % 60);
}

static void append_item(struct buffer *out, const struct moment *moment,
                        const struct date_item *item)
{
    static const char *const eras[] = {"AD", "BC", "A.D.", "B.C."};
    static const char *const halves[] = {"AM", "PM", "A.M.", "P.M."};
    struct civil_date date = moment->date;
    char room[16];
    switch (item->code) {
    case CODE_LITERAL:
        buffer_append(out, item->text);
        break;
    case CODE_MONTH_NAME:
        append_name(out, item, slice_of(calendar_month_names[date.month - 1]));
        break;
    case CODE_DAY_NAME:
        append_name(out, item, slice_of(calendar_day_names[calendar_weekday(moment->days)]));
        break;
    case CODE_ERA:
        append_name(out, item, slice_of(eras[item->width - 2 + (date.year <= 0)]));
        break;
    case CODE_MERIDIEM:
        append_name(
            out, item,
            slice_of(halves[item->width - 2 + (moment->time / MICROS_PER_HOUR % 24 >= 12)]));
        break;
    case CODE_ROMAN_MONTH:
        if (date.month != 0 || date.year != 0)
            append_name(out, item,
                        picture_roman(date.month > 0   ? date.month
                                      : date.month < 0 ? 13 + date.month
                                      : date.year < 0  ? 1
                                                       : 12,
                                      true, room));
        break;
    default:
        if (item->code >= CODE_ZONE)
            append_zone(out, moment, item);
        else if (item->code != CODE_QUARTER || date.month != 0)
            append_number(out, item, number_of(moment, item));
    }
}

static struct moment moment_of(const struct call *call, const struct value *value)
{
    struct type type = call_type(call, 0);
    if (type.id == TYPE_INTERVAL) {
        struct interval a = value_as_interval(value);
        return (struct moment){true,
                               {a.months / 12, a.months % 12, a.days},
                               .time = a.micros,
                               .day_of_year = (int64_t)a.months * DAYS_PER_MONTH + a.days};
    }
    struct moment moment = {
        .utc = value->integer, .zoned = type.id == TYPE_TIMESTAMPTZ, .zone = call_zone(call, type)};
    int64_t local = moment.utc + time_zone_offset(moment.zone, moment.utc);
    moment.days = floor_divide(local, MICROS_PER_DAY);
    moment.time = local - moment.days * MICROS_PER_DAY;
    moment.date = calendar_date(moment.days);
    moment.day_of_year = moment.days - calendar_days(moment.date.year, 1, 1) + 1;
    return moment;
}

static bool needs_calendar(enum date_code code)
{
    return (code >= CODE_WEEKDAY && code < CODE_MERIDIEM) || code == CODE_JULIAN ||
           code == CODE_ISO_YEAR || code == CODE_ISO_WEEK || code == CODE_ISO_DAY_OF_YEAR;
}

enum status picture_write_date(struct call *call, const struct value *args, struct value *result,
                               struct error *err)
{
    const struct date_picture *picture;
    if (args[1].bytes.size == 0 ||
        (call_type(call, 0).id != TYPE_INTERVAL && !timestamp_in_range(args->integer)))
        return give(result, VALUE_NULL);
    struct moment moment = moment_of(call, args);
    TRY(date_picture_find(call, args[1].bytes, &picture, err));
    TRY_TEXT(out, call, err);
    for (size_t i = 0; i < picture->items.count; i++) {
        if (moment.interval && needs_calendar(picture->items.items[i].code)) {
            error_set(err, SQLSTATE_INVALID_DATETIME_FORMAT,
                      "invalid format specification for an interval value");
            return error_hint(err, "Intervals are not tied to specific calendar dates.");
        }
        append_item(out, &moment, &picture->items.items[i]);
    }
    return give_text(call, result, err);
}

/* ---- Many rows ---- */

/* What the text of a timestamp depends on. */
enum { NEEDS_MONTH = 1, NEEDS_YEAR = 2, NEEDS_WEEKDAY = 4, NEEDS_DATE = 8, NEEDS_TIME = 16 };

#define RECENT_TEXTS 256

static unsigned needs_of(enum date_code code)
{
    if (code == CODE_LITERAL)
        return 0;
    if (code == CODE_MONTH || code == CODE_MONTH_NAME || code == CODE_ROMAN_MONTH ||
        code == CODE_QUARTER)
        return NEEDS_MONTH;
    if (code == CODE_YEAR || code == CODE_YEAR_WITH_COMMA || code == CODE_CENTURY ||
        code == CODE_ERA)
        return NEEDS_YEAR;
    if (code == CODE_WEEKDAY || code == CODE_ISO_WEEKDAY || code == CODE_DAY_NAME)
        return NEEDS_WEEKDAY;
    return code > CODE_YEAR && code <= CODE_JULIAN ? NEEDS_DATE : NEEDS_TIME;
}

/* Days that have the same key have the same text. */
static int32_t key_of_day(unsigned needs, int64_t days)
{
    if (needs == NEEDS_WEEKDAY)
        return calendar_weekday(days);
    if (needs >= NEEDS_WEEKDAY)
        return (int32_t)days;
    const struct civil_date date = calendar_date(days);
    return (needs & NEEDS_YEAR ? date.year * 12 : 0) + date.month;
}

static bool write_row(struct loop *loop, size_t row, struct slice *text)
{
    const struct value args[] = {vector_get(loop->args, row), vector_get(&loop->args[1], row)};
    struct value result;
    struct error ignored;
    if (picture_write_date(loop->call, args, &result, &ignored) != STATUS_OK || result.null)
        return false;
    *text = result.bytes;
    return true;
}

static bool find_needs(struct loop *loop, unsigned *needs)
{
    const struct date_picture *picture;
    struct error ignored;
    if (loop->args[1].form != VECTOR_CONSTANT ||
        date_picture_find(loop->call, vector_get(&loop->args[1], 0).bytes, &picture, &ignored) !=
            STATUS_OK)
        return false;
    *needs = 0;
    for (size_t i = 0; i < picture->items.count; i++)
        *needs |= needs_of(picture->items.items[i].code);
    return true;
}

/* A picture without the time of day has few texts in a batch, and each is written once. */
bool picture_write_dates(struct loop *loop)
{
    const struct time_zone *zone = call_zone(loop->call, call_type(loop->call, 0));
    struct words times;
    unsigned needs;
    if (!find_needs(loop, &needs) || (needs & NEEDS_TIME) || !loop_varying(loop, 0, &times))
        return false;
    struct slice *out = loop->out;
    int32_t keys[RECENT_TEXTS];
    uint16_t rows[RECENT_TEXTS];
    for (size_t i = 0; i < RECENT_TEXTS; i++)
        keys[i] = INT32_MIN;
    int64_t last_days = INT64_MIN;
    struct slice text = SLICE("");
    LOOP_UNARY(loop, int64_t, times, {
        out[row] = text;
        if (loop->result.nulls != NULL && loop->result.nulls[row])
            continue;
        if (!timestamp_in_range(a))
            return false;
        const int64_t days =
            floor_divide(zone != NULL ? a + time_zone_offset(zone, a) : a, MICROS_PER_DAY);
        if (days == last_days)
            continue;
        last_days = days;
        const int32_t key = key_of_day(needs, days);
        const size_t slot = (uint32_t)key % RECENT_TEXTS;
        if (keys[slot] != key) {
            if (!write_row(loop, row, &out[row]))
                return false;
            keys[slot] = key;
            rows[slot] = (uint16_t)row;
        }
        out[row] = text = out[rows[slot]];
    });
    return true;
}
