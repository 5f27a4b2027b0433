/*
 * What a client and Bennu's coprocessor in the region servers agree on.
 *
 * Every table names the coprocessor, whether or not the servers have it, and has two values in its
 * descriptor that let a server without it open the table's regions all the same. Each request is
 * made so that such a server does no harm with it, and its reply tells the client to do the work.
 *
 * A write for the coprocessor is a Put with one cell, in a family that no table has. The cell's
 * value is the request. A server without the coprocessor fails that one action with
 * NoSuchColumnFamilyException, having written nothing. One with it locks the batch's rows, calls
 * hbase_observe_write() for each, and keeps the locks until the new cells are visible. The locks
 * exclude checkAndMutate too, but not a plain Put or Delete. A batch names a row at most once.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* The values of a table's descriptor, as X(name, value). */
#define HBASE_OBSERVER_VALUES(X)                                 \
    X("coprocessor$1", "|bennu.hbase.BennuObserver|1073741823|") \
    X("hbase.coprocessor.abortonerror", "false")                 \
    X("hbase.table.sanity.checks", "false")

/* The descriptor's value that a region gives hbase_observe_write(): the space, with its epoch. */
#define HBASE_SPACE_VALUE "bennu.space"

/* HBase allows no family's name to start with a dot. */
#define HBASE_REQUEST_FAMILY ".bennu"
/* The request cell's qualifier: whether the coprocessor first reads the stored row. */
#define HBASE_REQUEST_READS "r"
#define HBASE_REQUEST_BLIND ""

/* Cells are in the form of a cell block. A cell's length may cover tags after its value. */
struct observed_write {
    struct slice row;
    struct slice request;
    struct slice stored; /* The newest cell of each of the row's columns, if they were asked for. */
    int64_t now;         /* The server's clock_wall(). */
};

struct write_verdict {
    struct buffer *cells; /* Append the row's cells to write, of any type. None skips the row. */
    /* Append what the action's Result is to hold, as its one cell's value. None leaves it empty. */
    struct buffer *answer;
};

/* What a region keeps of its table's descriptor. Many threads read it at once. */
struct observed_table;

/* Called as a region opens, which each change of the descriptor makes it do again. */
MUST_USE enum status hbase_observe_table(struct arena *arena, struct slice space_value,
                                         const struct observed_table **table, struct error *err);
/*
 * Must survive any bytes. A failure writes nothing for this row, and its action gets a
 * FailedSanityCheckException whose message holds "bennu:SQLSTATE:message". That is slow, so an
 * expected outcome, such as a lost race, is an answer. `scratch` is reset between rows.
 */
MUST_USE enum status hbase_observe_write(const struct observed_table *table,
                                         const struct observed_write *write, struct arena *scratch,
                                         struct write_verdict verdict, struct error *err);
