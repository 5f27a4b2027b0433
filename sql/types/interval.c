#include "sql/types/interval.h"

#include "sql/types/datetime.h"
#include "sql/types/number.h"
#include "sql/types/scan.h"
#include "sql/types/unit.h"

#define SECONDS_PER_DAY 86400

static enum status out_of_range(struct error *err)
{
    return error_set(err, SQLSTATE_DATETIME_OUT_OF_RANGE, "interval out of range");
}

enum status interval_make(int128 months, int128 days, int128 micros, struct interval *result,
                          struct error *err)
{
    *result = (struct interval){(int64_t)micros, (int32_t)days, (int32_t)months};
    bool fits = result->micros == micros && result->days == days && result->months == months;
    return fits ? STATUS_OK : out_of_range(err);
}

enum status interval_add(struct interval a, struct interval b, struct interval *result,
                         struct error *err)
{
    return interval_make((int128)a.months + b.months, (int128)a.days + b.days,
                         (int128)a.micros + b.micros, result, err);
}

enum status interval_negate(struct interval a, struct interval *result, struct error *err)
{
    return interval_make(-(int128)a.months, -(int128)a.days, -(int128)a.micros, result, err);
}

/* A day past the end of the new month becomes its last. */
static int128 add_months(int64_t local, int32_t months)
{
    int64_t days = floor_divide(local, MICROS_PER_DAY);
    struct civil_date date = calendar_date(days);
    int64_t total = (int64_t)date.year * 12 + date.month - 1 + months;
    int64_t year = floor_divide(total, 12);
    int month = (int)floor_modulo(total, 12) + 1;
    int64_t moved = calendar_days(year, month, MIN(date.day, calendar_month_length(year, month)));
    return local + (int128)(moved - days) * MICROS_PER_DAY;
}

enum status timestamp_add(const struct time_zone *zone, int64_t timestamp, struct interval interval,
                          int64_t *result, struct error *err)
{
    *result = timestamp;
    if (!timestamp_in_range(timestamp))
        return STATUS_OK;
    if (interval.months != 0) {
        TRY(timestamp_to_local(zone, timestamp, &timestamp, err));
        TRY(timestamp_check(add_months(timestamp, interval.months), &timestamp, err));
        TRY(timestamp_to_utc(zone, timestamp, &timestamp, err));
    }
    if (interval.days != 0) {
        TRY(timestamp_to_local(zone, timestamp, &timestamp, err));
        TRY(timestamp_check(timestamp + (int128)interval.days * MICROS_PER_DAY, &timestamp, err));
        TRY(timestamp_to_utc(zone, timestamp, &timestamp, err));
    }
    return timestamp_check((int128)timestamp + interval.micros, result, err);
}

static double round_to_micros(double amount)
{
    return rint(amount * 1e6) / 1e6;
}

/* Fractions of months go to days, and fractions of days to time; nothing is carried up. */
static enum status spread_down(double months, double days, double micros, struct interval *result,
                               struct error *err)
{
    if (!(fabs(months) < 0x1p32 && fabs(days) < 0x1p32 && fabs(micros) < 0x1p64))
        return out_of_range(err);
    if (months == (double)(int64_t)months && days == (double)(int64_t)days && fabs(micros) < 0x1p63)
        return interval_make((int64_t)months, (int64_t)days, llrint(micros), result, err);
    double month_days = round_to_micros((months - trunc(months)) * DAYS_PER_MONTH);
    double seconds =
        round_to_micros((days - trunc(days) + month_days - trunc(month_days)) * SECONDS_PER_DAY);
    double whole_days = trunc(seconds / SECONDS_PER_DAY);
    seconds -= whole_days * SECONDS_PER_DAY;
    return interval_make((int128)months, (int128)(trunc(days) + trunc(month_days) + whole_days),
                         (int128)rint(micros + seconds * MICROS_PER_SECOND), result, err);
}

enum status interval_multiply(struct interval a, double factor, struct interval *result,
                              struct error *err)
{
    return spread_down(a.months * factor, a.days * factor, (double)a.micros * factor, result, err);
}

enum status interval_divide(struct interval a, double divisor, struct interval *result,
                            struct error *err)
{
    if (divisor == 0)
        return error_set(err, SQLSTATE_DIVISION_BY_ZERO, "division by zero");
    return spread_down(a.months / divisor, a.days / divisor, (double)a.micros / divisor, result,
                       err);
}

/* An interval as it is read. Its fields are wide enough for any text. */
struct sum {
    int128 months;
    int128 days;
    int128 micros;
    uint32_t units_seen;
    bool bad_field;
};

struct amount {
    int128 whole;
    double fraction;
    bool negative;
};

static bool scan_amount(struct slice *text, struct amount *amount)
{
    amount->negative = scan_sign(text);
    scan_space(text);
    size_t before = text->size;
    int sign = amount->negative ? -1 : 1;
    amount->whole = (int128)sign * digits_value(scan_while(text, ascii_is_digit));
    amount->fraction = sign * scan_fraction(text);
    return text->size < before;
}

static void add_fraction(struct sum *sum, double micros)
{
    double rest = micros - trunc(micros);
    sum->micros += (int64_t)micros + (rest > 0.5) - (rest < -0.5);
}

static void add_days(struct sum *sum, int128 whole, double fraction)
{
    sum->days += whole + (int)fraction;
    add_fraction(sum, (fraction - trunc(fraction)) * MICROS_PER_DAY);
}

static bool add_amount(struct sum *sum, struct amount amount, enum time_unit unit)
{
    if (unit > UNIT_MILLENNIUM || unit == UNIT_QUARTER || (sum->units_seen & 1U << unit))
        return false;
    sum->units_seen |= 1U << unit;
    int64_t size = time_unit_size(unit);
    if (unit > UNIT_MONTH) {
        sum->months += amount.whole * size + (int64_t)rint(amount.fraction * (double)size);
    } else if (unit == UNIT_MONTH) {
        sum->months += amount.whole;
        add_days(sum, 0, amount.fraction * DAYS_PER_MONTH);
    } else if (unit >= UNIT_DAY) {
        size /= MICROS_PER_DAY;
        add_days(sum, amount.whole * size, amount.fraction * (double)size);
    } else {
        sum->micros += amount.whole * size;
        add_fraction(sum, amount.fraction * (double)size);
    }
    return true;
}

/* The rest of H:M, H:M:S or M:S.F, after the first number and its colon. */
static bool read_clock(struct sum *sum, struct amount first, struct slice *text)
{
    struct amount parts[3] = {first};
    if (!ascii_is_digit(scan_peek(*text, 0)) || !scan_amount(text, &parts[1]))
        return false;
    if (scan_byte(text, ':')) {
        if (!ascii_is_digit(scan_peek(*text, 0)) || !scan_amount(text, &parts[2]))
            return false;
    } else if (parts[1].fraction != 0) {
        parts[2] = parts[1];
        parts[1] = (struct amount){first.negative ? -first.whole : first.whole};
        parts[0].whole = 0;
    }
    sum->bad_field |= parts[1].whole > 59 || parts[2].whole > 60;
    for (int i = 1; i < 3 && first.negative; i++)
        parts[i] = (struct amount){-parts[i].whole, -parts[i].fraction};
    return add_amount(sum, parts[0], UNIT_HOUR) && add_amount(sum, parts[1], UNIT_MINUTE) &&
           add_amount(sum, parts[2], UNIT_SECOND);
}

/* The rest of YEARS-MONTHS. */
static bool read_months(struct sum *sum, struct amount years, struct slice *text)
{
    struct slice digits = scan_while(text, ascii_is_digit);
    int128 months = digits_value(digits);
    sum->bad_field |= months > 11;
    years.whole = years.whole * 12 + (years.negative ? -months : months);
    return digits.size > 0 && scan_peek(*text, 0) != '-' && add_amount(sum, years, UNIT_MONTH);
}

static bool is_filler(int c)
{
    return ascii_is_space(c) || c == ',' || c == '@';
}

static bool read_item(struct sum *sum, struct slice *text)
{
    struct amount amount;
    if (!scan_amount(text, &amount))
        return false;
    if (scan_byte(text, ':'))
        return amount.fraction == 0 && read_clock(sum, amount, text);
    if (scan_byte(text, '-'))
        return amount.fraction == 0 && read_months(sum, amount, text);
    scan_space(text);
    struct slice word = scan_while(text, ascii_is_letter);
    if (word.size > 0)
        return add_amount(sum, amount, time_unit_find(word));
    /* A bare number is days before a time or hours, and seconds at the end. */
    if (text->size == 0)
        return add_amount(sum, amount, UNIT_SECOND);
    struct slice ahead = *text;
    struct amount next;
    if (!scan_amount(&ahead, &next))
        return false;
    scan_space(&ahead);
    return (scan_byte(&ahead, ':') ||
            time_unit_find(scan_while(&ahead, ascii_is_letter)) == UNIT_HOUR) &&
           add_amount(sum, amount, UNIT_DAY);
}

static bool read_words(struct sum *sum, struct slice text)
{
    for (scan_while(&text, is_filler); text.size > 0; scan_while(&text, is_filler)) {
        if (ascii_is_word(text, "ago")) {
            *sum = (struct sum){-sum->months, -sum->days, -sum->micros, sum->units_seen,
                                sum->bad_field};
            break;
        }
        if (!read_item(sum, &text))
            return false;
    }
    return sum->units_seen != 0;
}

/* ISO 8601 after its P: 1Y2M3DT4H5M6S, or 0001-02-03T04:05:06. */
static bool read_iso(struct sum *sum, struct slice text)
{
    static const enum time_unit places[] = {UNIT_YEAR, UNIT_MONTH,  UNIT_DAY,
                                            UNIT_HOUR, UNIT_MINUTE, UNIT_SECOND};
    bool any = text.size > 0;
    for (size_t place = 0; text.size > 0;) {
        struct amount amount;
        if (place <= 3 && scan_byte(&text, 'T')) {
            place = 3;
            continue;
        }
        if (place == COUNT_OF(places) || !scan_amount(&text, &amount))
            return false;
        const char *letters = place < 3 ? "YMD" : "HMS";
        const char *letter = memchr(letters, scan_peek(text, 0), 3);
        enum time_unit unit = UNIT_WEEK;
        if (letter != NULL) {
            unit = places[place / 3 * 3 + (size_t)(letter - letters)];
            text = slice_skip(text, 1);
        } else if (place >= 3 || !scan_byte(&text, 'W')) {
            unit = places[place++];
            scan_byte(&text, place < 3 ? '-' : ':');
        }
        if (!add_amount(sum, amount, unit))
            return false;
    }
    return any;
}

enum status interval_parse(struct slice text, struct interval *result, struct error *err)
{
    struct sum sum = {0};
    struct slice rest = ascii_trim(text);
    if (!(scan_byte(&rest, 'P') ? read_iso(&sum, rest) : read_words(&sum, rest)) &&
        !sum.bad_field) {
        scan_sign(&rest);
        if (ascii_is_word(rest, "infinity"))
            return error_set(err, SQLSTATE_UNSUPPORTED, "infinite intervals are not supported");
        return datetime_bad_syntax(TYPE_INTERVAL, text, err);
    }
    if (sum.bad_field || interval_make(sum.months, sum.days, sum.micros, result, err) != STATUS_OK)
        return error_set(err, SQLSTATE_INTERVAL_OUT_OF_RANGE,
                         "interval field value out of range: \"%.*s\"", SLICE_ARGS(text));
    return STATUS_OK;
}

void interval_format(struct buffer *out, struct interval a)
{
    static const char *const names[] = {" year", " mon", " day"};
    const int32_t amounts[] = {a.months / 12, a.months % 12, a.days};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        if (amounts[i] == 0)
            continue;
        buffer_append_text(out, amounts[i] < 0 && *separator ? " " : separator);
        integer_format(out, amounts[i]);
        buffer_append_text(out, names[i]);
        buffer_append(out, slice_make("s", amounts[i] != 1));
        separator = amounts[i] < 0 ? " +" : " ";
    }
    if (a.micros != 0 || *separator == '\0') {
        buffer_append_text(out, a.micros >= 0 ? separator : *separator ? " -" : "-");
        time_append(out, a.micros < 0 ? 0 - (uint64_t)a.micros : (uint64_t)a.micros);
    }
}
