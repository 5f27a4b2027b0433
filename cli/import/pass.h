/* One reading of a file: cuts it into chunks of whole records, and works on several at once. */
#pragma once

#include "cli/import/job.h"

/* One record of a chunk that is not blank. */
struct chunk_row {
    size_t line;
    struct slice raw;
    size_t end;        /* Of its line in `copy_text`, which a malformed record lacks. */
    const char *fault; /* Why it is malformed, or NULL. */
};

struct chunk {
    struct buffer text;
    size_t first_line;
    struct record record;
    struct arena arena;
    /* What a survey gives. */
    LIST(struct profile) profiles;
    size_t total_line; /* Of the last record, if that is labelled as a total. */
    /* What a conversion gives. */
    struct buffer copy_text;
    LIST(struct chunk_row) rows;

    bool failed;
    bool met_new_key;
    struct error error;
};

struct pass {
    struct import *import;
    struct import_file *file;
    bool is_survey;
    bool may_add_columns; /* Only while one thread works. */
    struct chunk *chunks;
    size_t capacity;
    size_t count;
    size_t next;
    struct buffer rest; /* Read, and not yet in a chunk. */
    size_t next_line;
    bool ended;
};

/* Fills the profile of each of the file's columns, and finds the keys of JSON. */
MUST_USE enum status pass_survey(struct import *import, struct import_file *file,
                                 struct error *err);

/* Starts a conversion to COPY's text format. Call pass_close() even if this fails. */
MUST_USE enum status pass_open(struct pass *pass, struct import *import, struct import_file *file,
                               struct error *err);
/* Gives the chunks in order, each until the next call, and then NULL. */
MUST_USE enum status pass_next(struct pass *pass, struct chunk **chunk, struct error *err);
void pass_close(struct pass *pass);

/* The COPY text of `count` rows from `first`. */
struct slice chunk_copy_text(const struct chunk *chunk, size_t first, size_t count);

/* ---- chunk.c ---- */

/* Surveys or converts the chunk. Without --rejects, a malformed record is an error. */
MUST_USE enum status chunk_work(struct pass *pass, struct chunk *chunk, struct error *err);
