/* The pictures, such as 'YYYY-MM-DD' or '999.99', by which values are written and read. */
#pragma once

#include "sql/functions/define.h"

/* Takes text that stands for itself: a quoted part, an escaped quote, or one character. */
void picture_take_literal(struct slice *picture, struct buffer *out);
/* Appends "st", "nd", "rd" or "th" for the number that ends the buffer. */
void picture_append_ordinal(struct buffer *out, bool upper);
/* For 1 to 3999. `room` has 16 bytes. */
struct slice picture_roman(int number, bool upper, char *room);

enum date_code {
    CODE_LITERAL,
    CODE_HOUR24,
    CODE_HOUR12,
    CODE_MINUTE,
    CODE_SECOND,
    CODE_FRACTION,
    CODE_SECOND_OF_DAY,
    CODE_YEAR,
    CODE_YEAR_WITH_COMMA,
    CODE_ISO_YEAR,
    CODE_CENTURY,
    CODE_QUARTER,
    CODE_MONTH,
    CODE_WEEK_OF_YEAR,
    CODE_ISO_WEEK,
    CODE_WEEK_OF_MONTH,
    CODE_DAY,
    CODE_DAY_OF_YEAR,
    CODE_ISO_DAY_OF_YEAR,
    CODE_JULIAN,
    /* An interval has none of the rest, but for the last two. */
    CODE_WEEKDAY,
    CODE_ISO_WEEKDAY,
    CODE_MONTH_NAME,
    CODE_DAY_NAME,
    CODE_ERA,
    CODE_ZONE,
    CODE_ZONE_HOUR,
    CODE_ZONE_MINUTE,
    CODE_OFFSET,
    CODE_MERIDIEM,
    CODE_ROMAN_MONTH,
};

struct date_item {
    enum date_code code;
    int width;         /* Digits, or the letters of a name. */
    struct slice text; /* The literal, or the code as written, whose case a name takes. */
    bool unpadded;     /* FM */
    char ordinal;      /* The T or t of TH, or 0. */
};

struct date_picture {
    LIST(struct date_item) items;
};

/* Compiles a picture of a date, or finds it in the call's cache. */
MUST_USE enum status date_picture_find(struct call *call, struct slice text,
                                       const struct date_picture **picture, struct error *err);

/* The bodies of to_char(), to_date(), to_timestamp() and to_number(). */
scalar_function picture_write_date, picture_read_date, picture_write_number, picture_read_number;
/* The loop of to_char() for timestamps. */
loop_function picture_write_dates;
