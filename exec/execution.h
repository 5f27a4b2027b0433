/* What a running statement uses of its session. The session owns it and all that it points to. */
#pragma once

#include "kv/store.h"
#include "sql/schema.h"

struct catalog;
struct write_observer;

/* Takes one row, which it copies. */
struct row_sink {
    enum status (*add)(struct row_sink *sink, const struct value *row, struct error *err);
};

struct execution {
    struct store *store;
    struct store_session *session;
    struct store_view *view; /* Set for each run. */
    struct budget *budget;
    struct pool *pool;
    struct fs *fs; /* For FS_TEMPORARY files. */
    const struct sql_context *context;
    const struct catalog *catalog;
    struct statistics *statistics;
    const struct value *parameters; /* The user's. Fixed during a run. */
    bool analyze;                   /* Keep `struct node_counters`. */
    uint64_t bulk_rows;             /* A statement that adds this many rows uses a store load. */
    /* Or this many, if they are a good part of the table and no other writer must wait. */
    uint64_t eager_rows;

    /* These run on the session's thread only. */
    enum status (*read_system_table)(const struct execution *execution, const struct table *table,
                                     struct row_sink *sink, struct error *err);
    /* Reserves `count` consecutive values of the table's hidden key. */
    enum status (*reserve_row_ids)(const struct execution *execution, const struct table *table,
                                   uint64_t count, int64_t *first, struct error *err);
    /* `total` is 0 when it is unknown. `unit` is "rows" or "bytes". */
    void (*report_progress)(const struct execution *execution, const char *unit, uint64_t done,
                            uint64_t total);
    /* The table's coprocessors, or NULL if it has none. Asked once a run. May be NULL. */
    struct write_observer *(*find_observer)(const struct execution *execution,
                                            const struct table *table);
    /* Takes a sample of how many upserts overwrote a row. May be NULL. */
    void (*count_upserts)(const struct execution *execution, const struct table *table,
                          uint64_t rows, uint64_t overwrote);
    /*
     * For a write that another process's DDL has stopped: brings the store's session up to date,
     * and gives the table as it is now, or NULL if it is gone. That lasts as long as `arena`.
     */
    enum status (*refresh_table)(const struct execution *execution, const struct table *table,
                                 struct arena *arena, const struct table **newest,
                                 struct error *err);
};
