/* What the handles of bennu.h are made of. Not installed. */
#pragma once

#include "api/bennu.h"
#include "exec/statement.h"

struct bennu_db {
    struct database *database;
    struct fs *own_fs;    /* NULL if the caller of api_open() owns it. */
    char *temporary_path; /* A directory to remove on close, or NULL. */
    atomic_uint connections;
};

struct bennu_conn {
    bennu_db *db;
    struct session *session; /* NULL after bennu_disconnect(), while statements remain. */
    bennu_stmt *statements;
    int64_t changes;
    struct buffer text;
    bool failed; /* Whether `err` is set. */
    struct error err;
};

/* The current row's column as text, kept until the next step. */
struct column_text {
    struct buffer text;
    uint64_t step; /* When it was made. */
    bool binary;
};

struct bennu_stmt {
    bennu_conn *conn;
    bennu_stmt *previous;
    bennu_stmt *next;
    struct statement *statement; /* NULL once the connection is closed. */
    const struct value *row;     /* NULL without a current row. */
    const struct type *types;    /* Those of `row`, and how many, while there is one. */
    uint32_t width;
    uint64_t steps;
    struct column_text *texts;
    uint32_t text_count;
    bool arrow_ended; /* The run ended within the last batch. */
    bool read_failed; /* The next step must report the connection's error. */
    struct buffer label;
    struct arena scratch; /* For one conversion. */
};

/* Opens a database on any file system, which outlives it. */
int api_open(const struct database_options *options, bennu_db **db);

/* Gives the statement a handle, or frees it and sets the connection's error. */
MUST_USE enum status api_wrap(bennu_conn *conn, struct statement *statement, bennu_stmt **stmt);

/* After `conn->err` has been set. */
static inline int api_result(bennu_conn *conn, enum status status)
{
    conn->failed |= status != STATUS_OK;
    return status == STATUS_OK ? BENNU_OK : BENNU_ERROR;
}

/* Sets the error of `conn`, or with NULL this thread's, and gives BENNU_MISUSE. */
COLD PRINTF_LIKE(2, 3) int api_misuse(bennu_conn *conn, const char *format, ...);
COLD int api_misuse_closed(const bennu_stmt *stmt);
