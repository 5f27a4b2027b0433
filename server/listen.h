/* The sockets that the server listens on. */
#pragma once

#include <sys/un.h>

#include "base/error.h"
#include "server/server.h"

#define LISTENERS_MAX 8

enum origin { ORIGIN_OWNER, ORIGIN_LOOPBACK, ORIGIN_REMOTE, ORIGIN_METRICS };

struct listeners {
    int fds[LISTENERS_MAX];
    bool metrics[LISTENERS_MAX];
    int count;
    int port;
    int metrics_port;
    struct sockaddr_un local; /* Its path is empty until the socket exists. */
};

MUST_USE enum status listeners_open(struct listeners *listeners,
                                    const struct server_options *options, struct error *err);
void listeners_close(struct listeners *listeners);

/* The next client of listener `i`, or -1. Another user's process on the local socket is turned
 * away. */
int listeners_accept(const struct listeners *listeners, int i, enum origin *origin, char *address,
                     size_t size);
