/* Writes a tree of titled steps with properties, as indented text or as JSON. */
#pragma once

#include "base/buffer.h"

struct report {
    struct buffer *out;
    bool json;
    size_t depth;
    bool has_children; /* The open step has had one. */
    bool in_figures;   /* The text's title line has an open parenthesis. */
    bool in_title;     /* The text's title line is not ended. */
    const char *notes; /* The JSON key whose array is open. */
};

/* A step is opened, given figures, then notes, then its child steps, and closed. */
void report_open(struct report *report, struct slice title);
/* A property that the text's title already holds. */
void report_label(struct report *report, const char *key, const char *text);
void report_figure(struct report *report, const char *key, double number, int decimals);
/* A line below the title. In JSON, the notes with one `key`, given together, make an array. */
void report_note(struct report *report, const char *key, struct slice text);
void report_close(struct report *report);
