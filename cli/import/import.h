/*
 * `bennu import` and \import.
 *
 * Each file is read twice, in chunks that worker threads share. The survey learns what each column
 * holds and how its numbers and dates are spelt. The load rewrites the rows in COPY's text format,
 * so that the library does all conversion, checking and writing, in one transaction.
 */
#pragma once

#include "cli/client.h"
#include "cli/print/output.h"

#include "base/arena.h"

enum file_format { FILE_UNKNOWN, FILE_CSV, FILE_JSON_LINES };
enum date_order { ORDER_YMD, ORDER_DMY, ORDER_MDY, ORDER_UNKNOWN };

struct import_options {
    const char *table;
    char **paths;
    size_t path_count;
    const char *key;
    const char *rejects;
    const char *encoding;
    LIST(const char *) null_texts;
    LIST(const char *) types; /* Each is COLUMN=TYPE. */
    enum file_format format;
    enum date_order date_order;
    char delimiter;    /* 0 if it is to be found. */
    char decimal_mark; /* Likewise. */
    long skip;         /* Negative if the header is to be found. */
    bool upsert;
    bool no_header;
    bool ignore_extra;
    bool quiet;
    bool help;
};

/* Reads flags, then `location` unless that is NULL, the table and the files. Reorders `argv`. */
MUST_USE enum status import_options_read(int argc, char **argv, struct arena *arena,
                                         const char **location, struct import_options *options,
                                         struct error *err);

/* Loads all or nothing, within the connection's transaction if it has one. */
MUST_USE enum status import_run(bennu_conn *conn, const struct import_options *options,
                                struct output *output, struct error *err);
