/*
 * The servers that a client has heard of, and their idle connections. Safe from any thread.
 *
 * A connection carries one call at a time. So the thread that waits for a reply is the one that the
 * kernel wakes, a slow call delays no other, and a server has as many connections as it has had
 * calls at once.
 */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "kv/hbase/client/wire/link.h"

/* A connection is to one of these. */
enum hbase_service {
    HBASE_SERVICE_CLIENT,
    HBASE_SERVICE_REGISTRY,
    HBASE_SERVICE_MASTER,
    HBASE_SERVICE_ADMIN,
    HBASE_SERVICE_COUNT
};

/* Lasts as long as the client. */
struct hbase_peer {
    struct hbase_address address;
    const char *name; /* host:port */
    struct hbase_peers *peers;
    struct hbase_connection *idle[HBASE_SERVICE_COUNT];
    unsigned idle_count;
};

struct hbase_connection {
    struct hbase_link link;
    struct hbase_peer *peer;
    enum hbase_service service;
    struct slice greeting; /* What is left to write before the first call. */
    /* Of a reply that nobody waits for: its four bytes of size, and how much has been read. */
    bool owed;
    char owed_size[4];
    size_t owed_read;
    int64_t idle_since;
    struct hbase_connection *next;
};

struct hbase_peers {
    pthread_mutex_t lock;
    struct arena arena;
    LIST(struct hbase_peer *) all;
    struct hbase_tls *tls;
    int64_t connect_time;
    struct slice greetings[HBASE_SERVICE_COUNT];
};

/* hbase_peers_free() must follow even a failure. */
MUST_USE enum status hbase_peers_init(struct hbase_peers *peers,
                                      const struct hbase_location *location, struct error *err);
void hbase_peers_free(struct hbase_peers *peers);
MUST_USE enum status hbase_peers_find(struct hbase_peers *peers, struct slice host, unsigned port,
                                      struct hbase_peer **peer, struct error *err);
/* They are numbered in the order first found, and round again. There must be one. */
struct hbase_peer *hbase_peers_at(struct hbase_peers *peers, size_t number);

/* An idle connection, or a new one that is not yet established. NULL without memory. */
MUST_USE struct hbase_connection *hbase_peer_borrow(struct hbase_peer *peer,
                                                    enum hbase_service service);
/* Its last request must have been written in full; `owed` says that the reply is unread. */
void hbase_connection_return(struct hbase_connection *connection, bool owed);
void hbase_connection_free(struct hbase_connection *connection);
/* Closes the idle connections, which a failure of another has put in doubt. */
void hbase_peer_hang_up(struct hbase_peer *peer);
