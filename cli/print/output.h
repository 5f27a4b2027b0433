/* Where results go: standard output, a file, a command, or a pager that one result opens. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

struct output {
    FILE *file;
    FILE *pager;
    bool is_command;
    bool terminal; /* Text that comes from data must pass through display.h. */
    bool colour;
    bool may_page; /* The next write opens a pager if it does not fit the screen. */
    bool unwanted; /* The reader has left: the user quit the pager, or the pipe is closed. */
};

struct screen {
    size_t width;
    size_t height;
};

/* Of the terminal behind `file`; 80 by 24 if it is none. */
struct screen output_screen(FILE *file);
/* Whether `file` is a terminal, and the environment does not ask for plain text. */
bool output_has_colour(FILE *file);

/* `target` is a file's name, or "|" and a command, or NULL for standard output. */
MUST_USE enum status output_open(struct output *output, const char *target, struct error *err);
MUST_USE enum status output_close(struct output *output, struct error *err);

/* Writes `text` as it is, and empties it. */
MUST_USE enum status output_write(struct output *output, struct buffer *text, struct error *err);
/* Writes bytes that may hold control characters. */
MUST_USE enum status output_write_data(struct output *output, struct slice data, struct error *err);
/* Writes a message, which may hold control characters, and flushes. */
MUST_USE PRINTF_LIKE(3, 4) enum status
    output_printf(struct output *output, struct error *err, const char *format, ...);
/* Flushes, and waits for the pager if there is one. */
MUST_USE enum status output_finish(struct output *output, struct error *err);
