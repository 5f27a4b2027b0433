/* Where the shell's input comes from, a line at a time: a file, a -c argument or the terminal. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

struct editor;

struct source {
    FILE *file;
    struct editor *editor; /* Read instead of `file`, if it is not NULL. */
    const char *name;      /* Of a script, for errors; otherwise NULL. */
    bool is_argument;      /* The data of COPY FROM STDIN is not in here, but on standard input. */
    bool is_command; /* `file` comes from popen(), and its end is an error if the command failed. */
    size_t line_number;
    char *line;
    size_t capacity;
};

/* `path` may be "-" for standard input, and must outlive the source. */
MUST_USE enum status source_open(struct source *source, const char *path, struct error *err);
void source_close(struct source *source);

/*
 * Gives the next line with its line break, if it has one, until the next call. At the end, the
 * line is empty. Ctrl-C gives 57014.
 */
MUST_USE enum status source_read(struct source *source, const char *prompt, struct slice *line,
                                 struct error *err);
