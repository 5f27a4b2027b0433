/* Connections that share nothing but the cluster, as those of separate processes do. */
#pragma once

#include <sys/types.h>

#include "api/bennu.h"
#include "base/buffer.h"

struct peer {
    bennu_db *db;
    bennu_conn *conn;
    struct buffer answer;
};

/* Unless `observed`, it writes as it would to servers without the coprocessor. */
void peer_open(struct peer *peer, const char *location, bool observed);
void peer_close(struct peer *peer);

/*
 * Runs a statement, and gives its rows as "a,b;c,d", or else its tag, or else "ERROR", the SQLSTATE
 * and the message. That lasts until the peer's next statement.
 */
PRINTF_LIKE(2, 3) const char *peer_try(struct peer *peer, const char *format, ...);
/* The same, but an error ends the process. */
#define peer_run(peer, ...) peer_succeeded(peer_try(peer, __VA_ARGS__), __LINE__)
const char *peer_succeeded(const char *answer, int line);

/* Runs `work` in a new process, with a peer of its own. */
pid_t peer_fork(const char *location, bool observed, void (*work)(struct peer *peer, int number),
                int number);
/* Gives the process's exit status. Without `waits`, gives -1 if it is still running. */
int peer_join(pid_t process, bool waits);
