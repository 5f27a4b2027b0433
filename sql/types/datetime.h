/* The text of date, time, timestamp and timestamptz values. */
#pragma once

#include "sql/types/calendar.h"
#include "sql/types/type.h"

/* `arena` is scratch space. */
MUST_USE enum status datetime_parse(enum type_id id, struct slice text,
                                    const struct sql_context *context, struct arena *arena,
                                    int64_t *value, struct error *err);
/* `for_json` puts a T before the time, and always gives an offset's minutes. */
void datetime_format(struct buffer *out, enum type_id id, int64_t value,
                     const struct time_zone *zone, bool for_json);

/* Appends HH:MM:SS and any fraction. The hours may pass 24. */
void time_append(struct buffer *out, uint64_t micros);
/* Appends an offset as +HH, with minutes if it has any or they are asked for, and seconds. */
void offset_append(struct buffer *out, int64_t offset, bool minutes);

/* Takes a point and its digits, if they come next, and gives their value. */
double scan_fraction(struct slice *text);
/* Takes an offset, such as +2, -0530 or +05:30:15. False if there is none, or it is out of range.
 */
bool scan_offset(struct slice *text, int64_t *offset);

/* The 22007 of text that cannot be read, and the 22008 of a field that is out of range. */
COLD enum status datetime_bad_syntax(enum type_id id, struct slice text, struct error *err);
COLD enum status datetime_bad_field(struct slice text, struct error *err);
