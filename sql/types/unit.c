#include "sql/types/unit.h"

#include "sql/types/scan.h"

/* Each spelling has a space on both sides. */
static const char *const spellings[UNIT_UNKNOWN] = {
    [UNIT_MICROSECOND] = " microsecond microseconds us usec usecs usecond useconds ",
    [UNIT_MILLISECOND] = " millisecond milliseconds ms msec msecs msecond mseconds ",
    [UNIT_SECOND] = " second seconds s sec secs ",
    [UNIT_MINUTE] = " minute minutes m min mins ",
    [UNIT_HOUR] = " hour hours h hr hrs ",
    [UNIT_DAY] = " day days d ",
    [UNIT_WEEK] = " week weeks w ",
    [UNIT_MONTH] = " month months mon mons ",
    [UNIT_QUARTER] = " quarter qtr ",
    [UNIT_YEAR] = " year years y yr yrs ",
    [UNIT_DECADE] = " decade decades dec decs ",
    [UNIT_CENTURY] = " century centuries c cent ",
    [UNIT_MILLENNIUM] = " millennium millennia millenniums mil mils ",
    [UNIT_ZONE] = " timezone ",
    [UNIT_ZONE_HOUR] = " timezone_hour timezone_h ",
    [UNIT_ZONE_MINUTE] = " timezone_minute timezone_m ",
    [UNIT_EPOCH] = " epoch ",
    [UNIT_DAY_OF_WEEK] = " dow ",
    [UNIT_DAY_OF_YEAR] = " doy ",
    [UNIT_ISO_DAY_OF_WEEK] = " isodow ",
    [UNIT_ISO_YEAR] = " isoyear ",
    [UNIT_JULIAN] = " julian j ",
};

enum time_unit time_unit_find(struct slice name)
{
    char word[24] = " ";
    if (name.size == 0 || name.size + 3 > sizeof word || memchr(name.data, ' ', name.size) != NULL)
        return UNIT_UNKNOWN;
    for (size_t i = 0; i < name.size; i++)
        word[i + 1] = ascii_lower(name.data[i]);
    word[name.size + 1] = ' ';
    enum time_unit unit = 0;
    while (unit < UNIT_UNKNOWN && strstr(spellings[unit], word) == NULL)
        unit++;
    return unit;
}
