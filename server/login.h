/* A connection's start: encryption, the start-up message, and the password. */
#pragma once

#include "server/peer.h"

/* On success `peer->conn` is set, unless the client only came to cancel a statement or has left. */
MUST_USE enum status login_run(struct peer *peer, struct error *err);
