/* The state of one import, and its steps in order. */
#pragma once

#include "base/pool.h"
#include "cli/import/input.h"
#include "cli/import/profile.h"

#define NO_TARGET SIZE_MAX
#define REJECTS_HINT \
    "Nothing was loaded. --rejects=FILE loads the good rows and sets the bad ones aside."

/* How a column's values are spelt for COPY. */
enum value_style { STYLE_TEXT, STYLE_NUMBER, STYLE_DATE, STYLE_TIMESTAMP, STYLE_JSON, STYLE_OTHER };

/* A column of the table. */
struct target {
    const char *name;
    const char *key;  /* name_key() of the name. */
    const char *type; /* For a new table. */
    enum value_style style;
};

/* A column of a file. */
struct source_column {
    struct slice name; /* Empty if the header gives none. */
    size_t target;
    struct profile profile;
    char decimal_mark;
    enum date_order date_order;
};

struct import_file {
    struct input input;
    enum file_format format;
    struct csv_dialect dialect;
    struct slice header; /* As written; empty if there is none. */
    size_t data_offset;  /* Where the rows start in the text. */
    size_t data_line;
    size_t required_fields; /* A row may leave out the unnamed columns after these. */
    bool quotes_everything; /* Then "" is NULL, since the file has no other way to say it. */
    LIST(struct source_column) columns;
};

struct import {
    bennu_conn *conn;
    const struct import_options *options;
    struct arena arena;
    struct pool *pool;
    struct buffer table;    /* Its name as SQL. */
    const char *bare_table; /* Without schema and quotes. */
    bool creates_table;
    const char *definition; /* Of the table that was created. */
    bool is_atomic;         /* The store has transactions. */
    bool made_table;
    bool is_nested; /* In a transaction of the user's. */
    LIST(struct target) targets;
    struct import_file *files;
    size_t file_count;
    FILE *rejects;
    struct slice rejects_header; /* The last one written there. */
    size_t loaded;
    size_t replaced;
    size_t rejected;
};

/* Looks the table up, and takes its columns as the targets if it exists. */
MUST_USE enum status table_find(struct import *import, struct error *err);
/* Finds the format, the delimiter and the header, from the start of the file. */
MUST_USE enum status layout_find(struct import *import, struct import_file *file,
                                 struct error *err);
/* Gives each column of the file its target, which for a new table it may add. */
MUST_USE enum status table_match(struct import *import, struct import_file *file,
                                 struct error *err);
/* Gives targets the types that --type names. */
MUST_USE enum status table_take_types(struct import *import, struct error *err);
/* Settles how each column's numbers and dates are read and, for a new table, its type. */
MUST_USE enum status inference_run(struct import *import, struct error *err);
MUST_USE enum status table_create(struct import *import, struct error *err);
/* Fails if a column of numbers or dates can be read in two ways. */
MUST_USE enum status inference_check(const struct import *import, const struct import_file *file,
                                     struct error *err);
MUST_USE enum status load_file(struct import *import, struct import_file *file, struct error *err);
/* Restates the error of a COPY of the whole file in terms of files and lines. */
void blame_rows(struct import *import, struct import_file *file, struct error *err);
/* Puts the file and `line` in place of the start of COPY's context. */
void blame_line(const struct import_file *file, size_t line, struct error *err);

/* ---- names.c, which needs icu_load() ---- */

/* Only the letters and digits, in lower case: names with equal keys match. */
const char *name_key(struct arena *arena, struct slice name);
/* A name that needs no quotes: "Temp Max (°C)" gives temp_max_c. NULL without memory, as above. */
const char *name_tidy(struct arena *arena, struct slice name);
/* The target with this key, or NO_TARGET. */
size_t target_find(const struct import *import, const char *key);

/* ---- What the steps share ---- */

MUST_USE enum status import_add_column(struct import *import, struct import_file *file,
                                       struct slice name, struct error *err);
/* Undoes all that the import has done, and leaves it able to go on. */
MUST_USE enum status import_restart(struct import *import, struct error *err);
/* Why `text` cannot be stored, or NULL. */
const char *text_fault(struct slice text);
/* Sets the error for a malformed record. */
enum status import_fault(const struct import_file *file, size_t line, const char *fault,
                         struct error *err);
/* Prints a NOTICE, unless the import is to be quiet. */
PRINTF_LIKE(2, 3) void import_notice(const struct import *import, const char *format, ...);
