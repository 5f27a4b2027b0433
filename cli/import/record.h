/* Splits CSV and JSON Lines into records and fields. Lines end with LF, CRLF or CR. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum field_kind {
    FIELD_NULL, /* Empty without quotes, JSON's null, or absent. */
    FIELD_BARE,
    FIELD_QUOTED,
    FIELD_JSON_STRING,
    FIELD_JSON_LITERAL, /* A number or a boolean. */
    FIELD_JSON_NESTED   /* An object or an array, as it was written. */
};

struct field {
    struct slice text;
    enum field_kind kind;
};

/* Zero it once, and read many records into it. */
struct record {
    struct slice raw;  /* With its line end. */
    const char *fault; /* Why it is malformed, or NULL. */
    bool is_blank;
    size_t count;
    struct field *fields; /* Room for LIMIT_COLUMNS + 1. */
    struct arena arena;   /* Texts that are not as they stand in `raw`. */
    struct json_reader *json;
};

MUST_USE enum status record_init(struct record *record, struct error *err);
void record_free(struct record *record);
/* Line ends in `text`. */
size_t text_count_lines(struct slice text);

/* ---- csv.c ---- */

struct csv_dialect {
    char delimiter;    /* '\n' if there is only one column. */
    bool skips_spaces; /* The file puts spaces after its delimiters. */
};

/* Takes a record from `*text`, which must not be empty. */
MUST_USE enum status csv_read(struct csv_dialect dialect, struct slice *text, struct record *record,
                              struct error *err);
/* The size of the records that are sure to be complete, at the start of `text`. */
size_t csv_whole_records(struct csv_dialect dialect, struct slice text);
/* The same for lines. */
size_t text_whole_lines(struct slice text);

/* ---- json_lines.c ---- */

/* Gives the field for `name`, or SIZE_MAX to stop reading. `guess` is the likeliest. */
typedef size_t json_field_fn(void *context, struct slice name, size_t guess);

/* Takes a line from `*text`. The record has `field_count` fields, and any that `find` adds. */
MUST_USE enum status json_read(struct slice *text, size_t field_count, json_field_fn *find,
                               void *context, struct record *record, struct error *err);
void json_reader_free(struct json_reader *reader);
/* Appends `text` as a JSON string. */
void json_append_string(struct buffer *out, struct slice text);
