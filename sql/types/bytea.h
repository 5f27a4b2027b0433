/* The text of binary strings and of UUIDs, which are held as their 16 bytes. */
#pragma once

#include "base/value.h"

#define UUID_SIZE 16

/* Two lower-case digits for each byte. */
void hex_append(struct buffer *out, struct slice bytes);
/* Pairs of digits, which may have space between them. */
MUST_USE enum status hex_parse(struct slice text, struct arena *arena, struct slice *bytes,
                               struct error *err);
/* PostgreSQL's older form, with `\\` and octal `\ooo`. */
MUST_USE enum status bytea_unescape(struct slice text, struct arena *arena, struct slice *bytes,
                                    struct error *err);
/* `\x` and hex digits, or the older form. */
MUST_USE enum status bytea_parse(struct slice text, struct arena *arena, struct slice *bytes,
                                 struct error *err);

MUST_USE enum status uuid_parse(struct slice text, struct arena *arena, struct slice *bytes,
                                struct error *err);
void uuid_format(struct buffer *out, struct slice bytes);
