/* COPY FROM STDIN and TO STDOUT, over the client's connection. */
#pragma once

#include "server/peer.h"

/* For bennu_set_copy(), with the peer. The first call of either begins the copy. */
ptrdiff_t copy_read(void *context, char *buffer, size_t size);
int copy_write(void *context, const char *bytes, size_t size);

/* After the running statement's first step: ends its copy, if it is one. */
MUST_USE enum status copy_finish(struct peer *peer, bool succeeded, struct error *err);
