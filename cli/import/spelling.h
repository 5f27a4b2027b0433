/* Numbers and dates as people and spreadsheets write them, and their spelling in SQL. */
#pragma once

#include "base/buffer.h"
#include "cli/import/import.h"

struct number {
    size_t whole_digits;
    size_t scale;
    size_t leading_zeros; /* Of a number below 1, on both sides of the mark. */
    bool has_mark;
    bool is_grouped;
    bool is_float; /* It has an exponent, or is NaN or infinite. */
    bool is_huge;  /* Its exponent is near the end of a double's range, or past it. */
    bool is_code;  /* Such as 00501 or +4930123456, which a number would not keep. */
    bool fits_bigint;
};

/*
 * Reads a number whose decimal mark is `mark`. Its thousands may be parted by the other of point
 * and comma, by spaces or by apostrophes. If `out` is not NULL, appends SQL's spelling on success.
 */
bool number_read(struct slice text, char mark, struct number *number, struct buffer *out);

/* Whether `text` is only digits, and points if they are the mark, and so needs no new spelling. */
bool number_is_plain(struct slice text, char mark);

enum date_form {
    DATE_CLEAR,     /* The year comes first, or the month is a name. */
    DATE_YEAR_LAST, /* 03/04/2026 */
    DATE_SHORT_YEAR /* 03/04/26 */
};

struct date {
    enum date_form form;
    int parts[3]; /* As written; year, month and day for DATE_CLEAR. */
    bool has_time;
    int hour;
    int minute;
    int second;
    struct slice fraction; /* With its point. */
    struct slice zone;     /* Such as "Z" or "+05:30". */
};

/* Reads the shape alone: the date need not exist. */
bool date_read(struct slice text, struct date *date);
/* Whether the date exists when its parts are taken in `order`. If so, appends it to `out`, unless
 * NULL. */
bool date_spell(const struct date *date, enum date_order order, struct buffer *out);
/* Whether `text` is a time of day with seconds, such as 09:30:00. */
bool time_is_plain(struct slice text);
/* Whether `text` is spelt as 2026-01-31 or, if it may have a time, as 2026-01-31 09:30:00. */
bool date_is_plain(struct slice text, bool may_have_time);
/* Whether `text` is `shape` with a digit for each 9, and a lower-case hexadecimal one for each f.
 */
bool text_has_shape(struct slice text, struct slice shape);
