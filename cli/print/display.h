/*
 * Text as a terminal shows it. Control characters, which could move the cursor or change the
 * terminal's state, are spelt out as psql spells them: \r, \x1B, \u0085.
 */
#pragma once

#include "base/buffer.h"

#define STYLE_BOLD "\033[1m"
#define STYLE_DIM "\033[2m"
#define STYLE_ERROR "\033[1;31m"
#define STYLE_BAR "\033[36m"
#define STYLE_RESET "\033[0m"

/* Takes the text up to the next line break, and the break, from `*rest`. At the last line,
 * `rest->data` becomes NULL. */
struct slice display_take_line(struct slice *rest);
/* The bytes of the first character, or 1 if they are not UTF-8. `text` must not be empty. */
size_t display_character_size(struct slice text);

/* The columns that the widest line of `text` takes. */
size_t display_width(struct slice text);
/* Appends `text` as one line, with tabs turned into spaces, and returns its width. `out` may be
 * NULL. */
size_t display_append_line(struct buffer *out, struct slice text);
/* Appends `text`, keeping its tabs and line breaks. */
void display_append(struct buffer *out, struct slice text);
/* A size such as "12 kB". */
void display_append_size(struct buffer *out, double bytes);
/* A bar of block characters, `fraction` of `width` columns long, padded to `width`. */
void display_append_bar(struct buffer *out, double fraction, size_t width);
