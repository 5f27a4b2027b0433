#include "sql/types/zone.h"

#include <math.h>
#include <stdio.h>

#include "base/bounded.h"
#include "base/icu.h"
#include "base/search.h"
#include "sql/types/datetime.h"
#include "sql/types/scan.h"

#define ZONE_NAME_SIZE 64
/* The table ends with this year. By then only yearly rules are left, which later years borrow. */
#define LAST_YEAR 2127
#define NEAR_DAYS 4
#define OFFSET_DAYS_MAX 7

struct period {
    int64_t start;
    int64_t offset;
    bool summer;
};

struct time_zone {
    char name[ZONE_NAME_SIZE];
    LIST(struct period) periods; /* The first also holds for all time before it. */
};

/* Abbreviations in common use. `areas` are the first parts of the names of zones that use one. */
static const struct {
    const char *name;
    int minutes;
    bool summer;
    const char *areas;
} abbreviations[] = {
    {"UTC", 0, false, "UTC Etc"},
    {"GMT", 0, false, "GMT Europe Africa Atlantic"},
    {"Z", 0, false, ""},
    {"UT", 0, false, ""},
    {"ZULU", 0, false, ""},
    {"WET", 0, false, ""},
    {"BST", 60, true, "Europe"},
    {"CET", 60, false, "Europe"},
    {"CEST", 120, true, "Europe"},
    {"EET", 120, false, "Europe Asia"},
    {"EEST", 180, true, "Europe Asia"},
    {"MSK", 180, false, "Europe"},
    {"WAT", 60, false, "Africa"},
    {"SAST", 120, false, ""},
    {"EAT", 180, false, "Africa"},
    {"PKT", 300, false, ""},
    {"HKT", 480, false, ""},
    {"SGT", 480, false, ""},
    {"JST", 540, false, "Asia Japan"},
    {"KST", 540, false, ""},
    {"AWST", 480, false, "Australia"},
    {"ACST", 570, false, "Australia"},
    {"ACDT", 630, true, "Australia"},
    {"AEST", 600, false, "Australia"},
    {"AEDT", 660, true, "Australia"},
    {"NZST", 720, false, "Pacific NZ"},
    {"NZDT", 780, true, "Pacific NZ"},
    {"NST", -210, false, "America Canada"},
    {"NDT", -150, true, "America Canada"},
    {"BRT", -180, false, ""},
    {"AST", -240, false, "America Canada"},
    {"ADT", -180, true, "America Canada"},
    {"EST", -300, false, "America Canada US"},
    {"EDT", -240, true, "America Canada US"},
    {"CST", -360, false, "America Canada US"},
    {"CDT", -300, true, "America Canada US"},
    {"MST", -420, false, "America Canada US"},
    {"MDT", -360, true, "America Canada US"},
    {"PST", -480, false, "America Canada US"},
    {"PDT", -420, true, "America Canada US"},
    {"AKST", -540, false, "America US"},
    {"AKDT", -480, true, "America US"},
    {"HST", -600, false, "Pacific US"},
};

/* The same day and time in a year of the table that has the same calendar. */
static int64_t within_table(int64_t time)
{
    if (time < calendar_days(LAST_YEAR, 1, 1) * MICROS_PER_DAY)
        return time;
    int year = calendar_date(time / MICROS_PER_DAY).year;
    int64_t start = calendar_days(year, 1, 1);
    int like = LAST_YEAR - 1;
    while (calendar_month_length(like, 2) != calendar_month_length(year, 2) ||
           (start - calendar_days(like, 1, 1)) % 7 != 0)
        like--;
    return time - (start - calendar_days(like, 1, 1)) * MICROS_PER_DAY;
}

static const struct period *find_period(const struct time_zone *zone, int64_t utc)
{
    const struct period *first = zone->periods.items;
    return first + LAST_REACHED(at, 0, MAX(zone->periods.count, 1), first[at].start <= utc);
}

int64_t time_zone_offset(const struct time_zone *zone, int64_t utc)
{
    return zone != NULL ? find_period(zone, within_table(utc))->offset : 0;
}

int64_t time_zone_offset_of_local(const struct time_zone *zone, int64_t local)
{
    if (zone == NULL)
        return 0;
    local = within_table(local);
    const struct period *before = find_period(zone, local - MICROS_PER_DAY);
    const struct period *after = before + 1;
    if (after == zone->periods.items + zone->periods.count || local - after->offset < after->start)
        return before->offset;
    return after->offset;
}

const char *time_zone_name(const struct time_zone *zone)
{
    return zone != NULL ? zone->name : "UTC";
}

void time_zone_abbreviation(const struct time_zone *zone, int64_t utc, char *out, size_t size)
{
    struct period period =
        zone != NULL ? *find_period(zone, within_table(utc)) : (struct period){0};
    const char *name = time_zone_name(zone);
    int minutes = (int)(period.offset / MICROS_PER_MINUTE);
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        const char *areas = abbreviations[i].areas;
        if (abbreviations[i].minutes == minutes && abbreviations[i].summer == period.summer &&
            (strcmp(name, abbreviations[i].name) == 0 ||
             memmem(areas, strlen(areas), name, strcspn(name, "/")) != NULL)) {
            snprintf(out, size, "%s", abbreviations[i].name);
            return;
        }
    }
    if (minutes % 60 == 0)
        snprintf(out, size, "%+03d", minutes / 60);
    else
        snprintf(out, size, "%+05d", minutes / 60 * 100 + minutes % 60);
}

static enum status add_period(struct time_zone *zone, struct period period, struct arena *arena,
                              struct error *err)
{
    TRY_PUSH(arena, &zone->periods, err, period);
    return STATUS_OK;
}

static UDate to_icu(int64_t time)
{
    return (UDate)floor_divide(time + UNIX_EPOCH_MICROS, MICROS_PER_MILLI);
}

static enum status read_periods(struct time_zone *zone, UCalendar *calendar, int64_t from,
                                int64_t to, struct arena *arena, struct error *err)
{
    UErrorCode code = U_ZERO_ERROR;
    UDate at = to_icu(from);
    do {
        icu.ucal_setMillis(calendar, at, &code);
        int32_t summer = icu.ucal_get(calendar, UCAL_DST_OFFSET, &code);
        int32_t offset = icu.ucal_get(calendar, UCAL_ZONE_OFFSET, &code) + summer;
        struct period period = {(int64_t)at * MICROS_PER_MILLI - UNIX_EPOCH_MICROS,
                                offset * MICROS_PER_MILLI, summer != 0};
        TRY(add_period(zone, period, arena, err));
    } while (icu.ucal_getTimeZoneTransitionDate(calendar, UCAL_TZ_TRANSITION_NEXT, &at, &code) &&
             at < to_icu(to));
    return U_FAILURE(code) ? error_out_of_memory(err) : STATUS_OK;
}

static bool icu_knows(const char *name)
{
    UChar id[ZONE_NAME_SIZE];
    UChar canonical[ZONE_NAME_SIZE];
    UBool known = false;
    UErrorCode code = U_ZERO_ERROR;
    icu.u_charsToUChars(name, id, (int32_t)strlen(name) + 1);
    icu.ucal_getCanonicalTimeZoneID(id, -1, canonical, ZONE_NAME_SIZE, &known, &code);
    return U_SUCCESS(code) && known;
}

/* Corrects the case of a zone's name. False if there is no such zone. */
static bool spell_name(char *name)
{
    if (icu_knows(name))
        return true;
    UErrorCode code = U_ZERO_ERROR;
    UEnumeration *names = icu.ucal_openTimeZones(&code);
    const char *next;
    while ((next = icu.uenum_next(names, NULL, &code)) != NULL &&
           !ascii_is_word(slice_of(name), next))
        ;
    if (next != NULL)
        memcpy(name, next, strlen(next) + 1);
    icu.uenum_close(names);
    return next != NULL;
}

static enum status read_named(struct time_zone *zone, int64_t from, int64_t to, struct arena *arena,
                              struct error *err)
{
    UChar id[ZONE_NAME_SIZE];
    UErrorCode code = U_ZERO_ERROR;
    icu.u_charsToUChars(zone->name, id, (int32_t)strlen(zone->name) + 1);
    UCalendar *calendar = icu.ucal_open(id, -1, "", UCAL_GREGORIAN, &code);
    enum status status = U_FAILURE(code) ? error_out_of_memory(err)
                                         : read_periods(zone, calendar, from, to, arena, err);
    icu.ucal_close(calendar);
    return status;
}

/* Letters or a name in angle brackets, then hours west, with minutes or none. */
static bool parse_posix(struct slice name, int64_t *offset)
{
    const char *close = scan_peek(name, 0) == '<' ? memchr(name.data, '>', name.size) : NULL;
    if (close != NULL)
        name = slice_skip(name, (size_t)(close + 1 - name.data));
    scan_while(&name, ascii_is_letter);
    bool valid = scan_offset(&name, offset);
    *offset = -*offset;
    return valid && name.size == 0;
}

static bool is_name_character(int c)
{
    return ascii_is_letter(c) || ascii_is_digit(c) || (c != 0 && strchr("/_+-:<>", c) != NULL);
}

static enum status open_between(struct slice name, int64_t from, int64_t to, bool names_first,
                                struct arena *arena, const struct time_zone **result,
                                struct error *err)
{
    struct time_zone *zone;
    struct slice rest = name;
    struct period fixed = {0};
    TRY_NEW(zone, arena, 1, err);
    *result = zone;
    if (name.size < ZONE_NAME_SIZE && scan_while(&rest, is_name_character).size == name.size) {
        slice_write(zone->name, name);
        /* CET and its like are both zones with summer time and abbreviations without. */
        if (names_first && name.size == 3 && ascii_is_word(slice_skip(name, 1), "et")) {
            TRY(icu_load(err));
            if (spell_name(zone->name))
                return read_named(zone, from, to, arena, err);
        }
        for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
            if (ascii_is_word(name, abbreviations[i].name)) {
                memcpy(zone->name, abbreviations[i].name, name.size);
                fixed = (struct period){0, abbreviations[i].minutes * MICROS_PER_MINUTE,
                                        abbreviations[i].summer};
                return add_period(zone, fixed, arena, err);
            }
        }
        if (parse_posix(name, &fixed.offset))
            return add_period(zone, fixed, arena, err);
        TRY(icu_load(err));
        /* ICU's other names of three letters are Java's, and mean something else elsewhere. */
        if (name.size != 3 && spell_name(zone->name))
            return read_named(zone, from, to, arena, err);
    }
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "time zone \"%.*s\" not recognized",
                     SLICE_ARGS(name));
}

static enum status open_whole(struct slice name, bool names_first, struct arena *arena,
                              const struct time_zone **zone, struct error *err)
{
    return open_between(name, calendar_days(1800, 1, 1) * MICROS_PER_DAY,
                        calendar_days(LAST_YEAR + 1, 1, 1) * MICROS_PER_DAY, names_first, arena,
                        zone, err);
}

enum status time_zone_open(struct slice name, struct arena *arena, const struct time_zone **zone,
                           struct error *err)
{
    return open_whole(name, false, arena, zone, err);
}

enum status time_zone_open_near(struct slice name, int64_t time, struct arena *arena,
                                const struct time_zone **zone, struct error *err)
{
    time = within_table(timestamp_in_range(time) ? time : 0);
    return open_between(name, time - NEAR_DAYS * MICROS_PER_DAY, time + NEAR_DAYS * MICROS_PER_DAY,
                        false, arena, zone, err);
}

enum status time_zone_open_setting(struct slice name, struct arena *arena,
                                   const struct time_zone **zone, struct error *err)
{
    struct slice rest = name;
    bool west = scan_sign(&rest);
    struct slice hours = scan_while(&rest, ascii_is_digit);
    int minutes = (int)rint(scan_fraction(&rest) * 60);
    char posix[ZONE_NAME_SIZE];
    if (hours.size > 0 && hours.size <= 2 && rest.size == 0) {
        char amount[24];
        snprintf(amount, sizeof amount, "%02d:%02d", (int)digits_value(hours), minutes);
        amount[minutes == 0 ? 2 : 5] = '\0';
        snprintf(posix, sizeof posix, "<%c%s>%c%s", west ? '-' : '+', amount, west ? '+' : '-',
                 amount);
        name = slice_of(posix);
    }
    TRY(open_whole(name, true, arena, zone, err));
    if (strcmp((*zone)->name, "UTC") == 0)
        *zone = NULL;
    return STATUS_OK;
}

/* The number of periods, 0 for UTC; then the name, and each period's start, offset and flag. */
void time_zone_encode(struct buffer *out, const struct time_zone *zone)
{
    buffer_append_varint(out, zone != NULL ? zone->periods.count : 0);
    if (zone == NULL)
        return;
    buffer_append_sized(out, slice_of(zone->name));
    for (size_t i = 0; i < zone->periods.count; i++) {
        const struct period *period = &zone->periods.items[i];
        buffer_append_fixed(out, (uint64_t)period->start, sizeof period->start);
        buffer_append_varint(out, zigzag_encode(period->offset) << 1 | period->summer);
    }
}

enum status time_zone_decode(struct reader *in, struct arena *arena, const struct time_zone **zone,
                             struct error *err)
{
    const size_t count = reader_at_most(in, in->rest.size / sizeof(int64_t));
    struct time_zone *made;
    *zone = NULL;
    if (count == 0)
        return STATUS_OK;
    TRY_NEW(made, arena, 1, err);
    TRY_NEW(made->periods.items, arena, count, err);
    made->periods.count = count;
    const struct slice name = reader_take(in, reader_at_most(in, ZONE_NAME_SIZE - 1));
    for (size_t i = 0; i < name.size; i++)
        in->failed |= name.data[i] < ' ' || name.data[i] > '~';
    slice_write(made->name, name);
    for (size_t i = 0; i < count; i++) {
        const int64_t start = (int64_t)reader_fixed(in, sizeof start);
        const uint64_t rest =
            reader_at_most(in, zigzag_encode(OFFSET_DAYS_MAX * MICROS_PER_DAY) << 1);
        made->periods.items[i] = (struct period){start, zigzag_decode(rest >> 1), rest & 1};
    }
    *zone = made;
    return STATUS_OK;
}
