/*
 * A client of HBase's native RPC. It knows tables, rows and cells, and nothing of Bennu's formats.
 * batch.h reads and writes single rows, scan.h reads ranges, and admin.h talks to the master.
 *
 * A client is safe from any thread and starts none: a call borrows a connection from its server's
 * pool, and the calling thread itself writes the request and reads the reply. Calls follow regions
 * through splits, moves and the death of servers until the location's retry time has passed
 * without progress, and stop within a few milliseconds of a cancellation.
 *
 * A table is named as HBase prints it: "namespace:name", or "name" in the default namespace.
 *
 * Errors:
 *   08001  no server of the location could be reached, or none is HBase
 *   08006  the retries ran out
 *   08P01  a malformed reply
 *   28000  the cluster refused the client: Kerberos, or a certificate
 *   42P01, 42P07  the table is missing, or exists; 3F000 and 42P06 say so of a namespace
 *   42703  the table has no such family
 *   42501  HBase's access control refused the call
 *   55000  the table is disabled, or is not
 *   58000  any other exception of a server
 */
#pragma once

#include "base/arena.h"
#include "base/clock.h"

#define HBASE_SCHEME "hbase://"

struct hbase_client;

struct hbase_traffic {
    atomic_uint_least64_t calls;
    atomic_uint_least64_t bytes_sent;
    atomic_uint_least64_t bytes_received;
    atomic_uint_least64_t retries;
};

/* On whose behalf calls are made. Copied by whatever keeps it; what it points to is not. */
struct hbase_caller {
    struct hbase_client *client;
    const struct cancel *cancel;   /* May be NULL. */
    struct hbase_traffic *traffic; /* May be NULL. Counts beside the client's own totals. */
};

struct hbase_attribute {
    const char *name;
    struct slice value;
};

struct hbase_column {
    struct slice family;
    const struct slice *qualifiers;
    size_t qualifier_count; /* 0 for the whole family. */
};

/* What a get or a scan reads of each row. Zeroed, it is the newest cell of every column. */
struct hbase_selection {
    const struct hbase_column *columns; /* No family twice. */
    size_t column_count;
    uint32_t versions;  /* Of each column; 0 means 1. */
    int64_t time_from;  /* The first timestamp to read. */
    int64_t time_until; /* The first not to read; 0 for no end. */
    const struct hbase_attribute *attributes;
    size_t attribute_count;
    const char *filter_class; /* An HBase Filter's full name, or NULL. */
    struct slice filter;      /* Its serialised message. */
};

/* A region, as hbase:meta last described it. */
struct hbase_region {
    struct slice name;
    struct slice start;
    struct slice end;   /* Empty for the last region. */
    const char *server; /* "host:port". Lasts as long as the client. */
};

typedef LIST(struct hbase_region) hbase_region_list;

/*
 * Connects to hbase://host:port[,host:port...][/database][?option=value[&...]], which names masters
 * or region servers. docs/hbase-deployment.md lists the options.
 */
MUST_USE enum status hbase_client_open(const char *location, struct hbase_client **client,
                                       struct error *err);
/* Its batches and scans must have been freed. NULL is allowed. */
void hbase_client_close(struct hbase_client *client);

/* The location's database, undecoded and unchecked; "" if it names none. */
const char *hbase_client_database(const struct hbase_client *client);
const struct hbase_traffic *hbase_client_traffic(const struct hbase_client *client);
/* For how many microseconds a call is retried without progress. */
int64_t hbase_client_retry_time(const struct hbase_client *client);

/*
 * Lists, in order and without gaps, the regions of `table` that meet [start, stop), where an empty
 * `stop` is no end. They come from the cache where it has them, so they may be out of date.
 */
MUST_USE enum status hbase_client_regions(const struct hbase_caller *caller, struct slice table,
                                          struct slice start, struct slice stop,
                                          struct arena *arena, hbase_region_list *regions,
                                          struct error *err);
/* Drops what the cache holds of the table's regions. */
void hbase_client_forget(struct hbase_client *client, struct slice table);

/* Whether a server's exception of this class, named without its package, caused `err`. */
bool hbase_error_is(const struct error *err, const char *exception);
