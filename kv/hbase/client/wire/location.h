/* The text that names a cluster: hbase://host:port[,host:port...][/database][?option=value&...]. */
#pragma once

#include "base/arena.h"

struct hbase_address {
    const char *host;
    unsigned port;
};

struct hbase_location {
    LIST(struct hbase_address) seeds;
    const char *database;
    const char *user; /* NULL for the one who runs this process. */
    bool tls;
    const char *authority_file; /* NULL for the system's authorities. */
    const char *certificate_file;
    const char *key_file;
    int64_t connect_time; /* In microseconds, as is the next. */
    int64_t retry_time;
};

MUST_USE enum status hbase_location_parse(const char *text, struct arena *arena,
                                          struct hbase_location *location, struct error *err);
/* Reads host:port or [IPv6 address]:port. False if `text` is neither. */
MUST_USE bool hbase_address_split(struct slice text, struct slice *host, unsigned *port);
