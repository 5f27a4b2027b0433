/* A database on a simulated disk and under a simulated clock, driven through the public API. */
#pragma once

#include "api/handles.h"
#include "tests/base/sim_disk.h"
#include "tests/soak.h"
#include "tests/test.h"

/* Memtables, pages, regions and transactions so small that a few rows reach every path. */
#define TINY_TUNING                                   \
    ((struct store_tuning){.flush_size = 1500,        \
                           .region_size = 6000,       \
                           .spill_size = 900,         \
                           .compaction_threshold = 2, \
                           .page_rows = 4})

/* Zero it, and set the first two. */
struct rig {
    struct sim_disk *disk;
    struct database_options options;
    void (*attach)(struct fs *fs); /* Sees each file system before it is used. May be NULL. */
    bennu_db *db;
    bennu_conn *conn;
};

/* False if the database or its connection could not be opened; then nothing is left open. */
bool rig_open(struct rig *rig);
/* Returns whether closing succeeded. It must let go of every file either way. */
bool rig_close(struct rig *rig);

/* Sets how far the wall clock is ahead of the real one, for the whole process. */
void rig_set_clock(int64_t micros_ahead);

/* What a statement gave. Filling one allocates nothing. */
struct reply {
    char sqlstate[6]; /* Empty for success. */
    char text[16384]; /* The rows, as "1|NULL ; 2|a"; or the error's message. */
};

/* Runs one statement, and returns whether it succeeded. */
bool ask(bennu_conn *conn, const char *sql, struct reply *reply);
/* Runs statements that must succeed. */
PRINTF_LIKE(2, 3) void must(bennu_conn *conn, const char *format, ...);
void must_give(bennu_conn *conn, const char *sql, const char *rows);
