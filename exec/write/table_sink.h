/*
 * Takes any number of rows for some of a table's columns, and does all that writing them means:
 * defaults, generated columns, constraints and indexes. A few rows are written one by one; many go
 * through a store load, on all threads. Memory is bounded either way. On a store without
 * transactions all go by rounds (exec/write/round.h), and a failure leaves those already sent.
 *
 * The session has begun a transaction, holds the table's shared lock, and rolls back on failure.
 * A sink needs no view. It belongs to the session's thread, and after a failure can only be freed.
 * A row may be refused by any call from the one that adds it to table_sink_finish().
 */
#pragma once

#include "exec/execution.h"

enum sink_mode {
    SINK_INSERT,
    SINK_UPSERT,
    /*
     * Fills a table's new spaces with its old rows: as SINK_INSERT, but observers are not called
     * and foreign keys are not checked. The table need not be in the execution's catalog.
     */
    SINK_REWRITE,
};

struct sink_request {
    const struct table *table;
    enum sink_mode mode;
    /*
     * The table positions of the columns that rows have, in any order. Values have those columns'
     * types. A hidden key or an identity that is listed is taken as given.
     */
    const uint32_t *columns;
    uint32_t count;
    bool timed; /* For SINK_REWRITE: rows have one more value, the write time to keep. */
};

struct table_sink;

/* `execution`, the table and `request->columns` outlive the sink. */
MUST_USE enum status table_sink_open(const struct execution *execution,
                                     const struct sink_request *request, struct table_sink **sink,
                                     struct error *err);
void table_sink_free(struct table_sink *sink);

/*
 * Says that about `rows` rows will have been added in the end; it may be said again. Without it,
 * the sink holds the first rows back until it can tell.
 */
MUST_USE enum status table_sink_expect(struct table_sink *sink, uint64_t rows, struct error *err);

/* These copy the rows. Several batches in one call are worked on in parallel, as if in order. */
MUST_USE enum status table_sink_add_row(struct table_sink *sink, const struct value *row,
                                        struct error *err);
MUST_USE enum status table_sink_add_batches(struct table_sink *sink, const struct batch *batches,
                                            size_t count, struct error *err);
/* For SINK_REWRITE: a row with dynamic cells. A sink that takes these takes no other rows. */
MUST_USE enum status table_sink_add_wide_row(struct table_sink *sink, const struct value *row,
                                             const struct dynamic_cell *cells, uint32_t count,
                                             struct error *err);

/* In place of finishing, when the next row is faulty: fails if a row that is held back is too. */
MUST_USE enum status table_sink_vet(struct table_sink *sink, struct error *err);
MUST_USE enum status table_sink_finish(struct table_sink *sink, uint64_t *written,
                                       struct error *err);

/* After a failure: which of all the rows added was at fault, from 0. False if that is not known. */
bool table_sink_failed_row(const struct table_sink *sink, uint64_t *ordinal);

/* How many threads may now call table_sink_feed() at once; 0 if none may. */
unsigned table_sink_feeders(const struct table_sink *sink);
/* Adds rows in no promised order. Each thread has its own `worker` number. Finish it next. */
MUST_USE enum status table_sink_feed(struct table_sink *sink, unsigned worker,
                                     const struct batch *batch, struct error *err);
