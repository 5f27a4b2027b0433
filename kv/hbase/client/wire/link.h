/*
 * One connection to a server, in the clear or under TLS. Nothing here blocks, apart from resolving
 * the host's name. One thread uses a link at a time.
 */
#pragma once

#include "kv/hbase/client/wire/location.h"

#define HBASE_FAULT_SIZE 160

/* What all TLS links of a client share. */
struct hbase_tls;

MUST_USE enum status hbase_tls_create(const struct hbase_location *location, struct hbase_tls **tls,
                                      struct error *err);
void hbase_tls_free(struct hbase_tls *tls);

enum hbase_io {
    HBASE_IO_DONE,
    HBASE_IO_WAIT,     /* Try again once poll() reports the link's `events`. */
    HBASE_IO_BROKEN,   /* The link's `fault` says why. */
    HBASE_IO_REJECTED, /* Likewise, but TLS failed in a way that no retry will mend. */
};

struct hbase_link {
    int socket;
    short events;
    bool connected;
    bool established;
    struct hbase_address address;
    const struct hbase_tls *tls;
    struct ssl_st *session;
    struct addrinfo *addresses;
    struct addrinfo *untried;
    char fault[HBASE_FAULT_SIZE];
};

/* `tls` may be NULL. It and the address's host must outlast the link. */
void hbase_link_init(struct hbase_link *link, struct hbase_address address,
                     const struct hbase_tls *tls);
void hbase_link_close(struct hbase_link *link);

/* Connects and shakes hands. The link must not move in memory from the first call on. */
MUST_USE enum hbase_io hbase_link_establish(struct hbase_link *link);
/* Each moves at least one byte if it is done, and adds their number to `*count`. */
MUST_USE enum hbase_io hbase_link_write(struct hbase_link *link, struct slice bytes, size_t *count);
MUST_USE enum hbase_io hbase_link_read(struct hbase_link *link, void *bytes, size_t size,
                                       size_t *count);
