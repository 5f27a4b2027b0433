/* The syntax of COPY's text and CSV input: where records end, and what their fields hold. */
#pragma once

#include "exec/copy/options.h"
#include "exec/copy/search.h"

/* As in PostgreSQL, the first record's line end is the one that all must have. */
enum line_end { LINE_END_UNKNOWN, LINE_END_LF, LINE_END_CRLF, LINE_END_CR };

struct dialect {
    const struct copy_options *options;
    enum line_end line_end;
};

/* `text` starts with a record. Leaves the line end unknown if it is too short to tell. */
void dialect_detect(struct dialect *dialect, struct slice text, bool is_all);
/* The size of the whole records that `text` starts with. */
size_t dialect_whole_records(const struct dialect *dialect, struct slice text);

struct field {
    struct slice text; /* Lies in the input or in the splitter's arena. */
    struct slice raw;  /* As it was written: what NULL and DEFAULT markers are compared with. */
};

struct splitter {
    const struct dialect *dialect;
    const char *next;
    const char *end; /* SEARCH_PADDING follows. */
    struct arena *arena;
    struct field *fields;
    uint32_t capacity; /* Further fields are counted but not kept. */

    /* Of the last record. */
    uint32_t count;
    struct slice record; /* Without its line end. After a failure, as far as it was read. */
    uint32_t lines;      /* The lines so far, up to and with its last. */
    bool end_marker;     /* It was the text format's "\." */
};

/* Reads the record at `next`, which is before `end`. */
MUST_USE enum status splitter_next(struct splitter *splitter, struct error *err);
