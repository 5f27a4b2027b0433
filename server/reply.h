/* The messages that the server sends. */
#pragma once

#include "server/peer.h"

void reply_authentication(struct wire *wire, int request, struct slice data);
/* `severity` is "ERROR" or "FATAL". The error's position counts bytes of `sql`. */
void reply_error(struct wire *wire, const char *severity, const struct error *err,
                 struct slice sql);
/* A `bennu_log_fn`, for a peer. */
void reply_notice(void *peer, const char *severity, const char *sqlstate, const char *message);
/* Tells of changed settings, and then that the server is ready. */
void reply_ready(struct peer *peer);

/* `formats` has a byte for each column, or one for all, or none: 1 is binary, and 0 text. */
void reply_columns(struct wire *wire, bennu_stmt *stmt, struct slice formats);
void reply_row(struct wire *wire, bennu_stmt *stmt, struct slice formats);

/* Copies the last error of `conn`, or with NULL of the thread. */
enum status error_from_connection(struct error *err, const bennu_conn *conn);
