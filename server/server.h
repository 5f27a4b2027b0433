/* Serves a database over version 3 of PostgreSQL's wire protocol, with a thread for each client. */
#pragma once

#include "api/bennu.h"
#include "base/error.h"

struct server_options {
    const char *host;
    int port; /* 0 picks a free one. */
    const char *socket_directory;
    const char *tls_certificate; /* Both or neither. An address other than loopback needs them. */
    const char *tls_key;
    int metrics_port; /* On loopback; -1 for none. */
    int max_connections;
    int login_timeout; /* Seconds, as is the next. */
    int send_timeout;
    int slow_query; /* Milliseconds; -1 logs none. */
};

#define SERVER_DEFAULTS                                                                      \
    {                                                                                        \
        .host = "localhost", .port = 5432, .socket_directory = "/tmp", .metrics_port = -1,   \
        .max_connections = 1024, .login_timeout = 30, .send_timeout = 60, .slow_query = 1000 \
    }

struct server;

/* Starts to listen. `db` and the options' texts outlive the server, which logs to standard error.
 */
MUST_USE enum status server_open(bennu_db *db, const struct server_options *options,
                                 struct server **server, struct error *err);
int server_port(const struct server *server);
/* Serves until `stop_fd` is readable, then ends every session and waits for it. */
void server_run(struct server *server, int stop_fd);
void server_close(struct server *server);
