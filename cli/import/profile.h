/* What the survey has seen in one column: which kinds of value fit it, and what spoke against each.
 */
#pragma once

#include "cli/import/record.h"
#include "cli/import/spelling.h"

enum reading {
    READ_POINT_NUMBER,
    READ_COMMA_NUMBER,
    READ_YMD_DATE, /* These three are in the order of `enum date_order`. */
    READ_DMY_DATE,
    READ_MDY_DATE,
    READ_BOOLEAN,
    READ_TIME,
    READ_UUID,
    READ_JSON,
    READING_COUNT
};

/* The first value of some kind. Its line is 0 if there was none. */
struct example {
    size_t line;
    char text[48];
};

struct number_range {
    size_t whole_digits;
    size_t scale;
    bool needs_numeric;
    bool has_float;
    bool has_huge;
    bool exceeds_double; /* A double would lose digits of some value. */
};

struct profile {
    size_t values; /* Not counting NULLs and blanks. */
    size_t fits[READING_COUNT];
    struct example misfits[READING_COUNT];
    unsigned refuted;               /* A bit for each reading that has its misfit. */
    struct number_range numbers[2]; /* With a point, and with a comma. */
    size_t finite_numbers;
    size_t dates_with_zone;
    bool has_fit;
    bool has_code;
    bool has_time;
    bool has_bare_field;
    bool shows_mark[2];            /* A value can only be read with a decimal point, or comma. */
    struct example unclear_number; /* Such as 1,234. */
    struct example unclear_date;   /* Such as 03/04/2026, or 13/04/26. */
    bool has_short_year;
};

/* With `may_give_up`, values are only counted once many in a row have fitted nothing. */
void profile_add(struct profile *profile, struct field field, size_t line, bool may_give_up);
/* `later` comes from further down the file. */
void profile_merge(struct profile *profile, const struct profile *later);

static inline bool profile_fits(const struct profile *profile, enum reading reading)
{
    return profile->fits[reading] == profile->values;
}

void number_range_merge(struct number_range *range, const struct number_range *other);
