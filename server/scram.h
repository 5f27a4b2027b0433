/* The server's side of SCRAM-SHA-256 (RFC 5802, RFC 7677), without channel binding. */
#pragma once

#include "server/peer.h"

/*
 * Asks for the password of `peer->role`, and fails with 28P01 if it is wrong. A role that does not
 * exist or has no password looks the same to the client as one whose password was wrong.
 */
MUST_USE enum status scram_authenticate(struct peer *peer, struct error *err);
