/* Why an attempt failed, whether to try again, and for how long. */
#pragma once

#include "kv/hbase/client/client.h"

#define SQLSTATE_CANNOT_CONNECT "08001"
#define SQLSTATE_CONNECTION_FAILURE "08006"
#define SQLSTATE_SYSTEM_ERROR "58000"

enum hbase_remedy {
    HBASE_GIVE_UP,
    HBASE_SEND_REST,    /* The reply was full: ask again at once. */
    HBASE_WAIT,         /* The server is busy. */
    HBASE_RELOCATE,     /* The region, or the master, is elsewhere or about to be. */
    HBASE_WAIT_BRIEFLY, /* The trouble may or may not pass. */
};

struct hbase_setback {
    enum hbase_remedy remedy;
    bool harmless;      /* The call is known to have changed nothing. */
    char exception[64]; /* The class without its package; "" for a failure of the connection. */
    char message[400];
};

/* `final` is HBase's do_not_retry flag; the reply to a batch has none, so there it is true. */
void hbase_setback_from_exception(struct hbase_setback *setback, struct slice class_name,
                                  struct slice stack_trace, bool final);
/* Sets the error for an exception that ends its call, and returns STATUS_ERROR. */
MUST_USE enum status hbase_exception_report(struct slice exception, struct slice message,
                                            struct error *err);

/* The failed attempts since the last progress. Zero it at the start, and at each progress. */
struct hbase_retry {
    int64_t deadline;
    unsigned attempts;
    unsigned doubts;
};

/* Pauses before the next attempt, or fails if there should be none. */
MUST_USE enum status hbase_retry_after(struct hbase_retry *retry, const struct hbase_caller *caller,
                                       const struct hbase_setback *setback, struct error *err);
/* Sleeps, but heeds a cancellation. */
MUST_USE enum status hbase_pause(const struct hbase_caller *caller, int64_t micros,
                                 struct error *err);
