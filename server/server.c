/* Accepts clients, watches over them, and ends them. */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "base/pool.h"
#include "server/peer.h"

#define WATCH_INTERVAL_MILLIS 200
#define STACK_SIZE ((size_t)1 << 20)
/* Clients that have not logged in yet, or only come to cancel, beyond the limit on sessions. */
#define SPARE_PEERS 64
/* For the database's own files. */
#define SPARE_DESCRIPTORS 1024
/* At shutdown, how long a session has to say goodbye to a client that is not reading. */
#define GOODBYE_TIME MICROS_PER_SECOND

void server_log(const char *format, ...)
{
    char line[2048], stamp[32];
    struct tm now;
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    /* Clients choose much of what is logged: it must not forge lines or drive a terminal. */
    for (char *byte = line; *byte != '\0'; byte++)
        if ((uint8_t)*byte < ' ' || *byte == 0x7f ||
            ((uint8_t)byte[0] == 0xc2 && (uint8_t)byte[1] < 0xa0))
            *byte = ' ';
    strftime(stamp, sizeof stamp, "%Y-%m-%d %H:%M:%S", gmtime_r(&(time_t){time(NULL)}, &now));
    fprintf(stderr, "%s UTC  %s\n", stamp, line);
}

/* ---- Opening ---- */

static enum status load_tls(struct server *server, struct error *err)
{
    const struct server_options *options = &server->options;
    if ((options->tls_certificate == NULL) != (options->tls_key == NULL))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "TLS needs both a certificate and a key");
    if (options->tls_certificate == NULL)
        return STATUS_OK;
    TRY_ALLOC(server->tls = openssl.SSL_CTX_new(openssl.TLS_server_method()), err);
    openssl.SSL_CTX_set_min_proto_version(server->tls, TLS1_2_VERSION);
    openssl.SSL_CTX_set_options(server->tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    if (openssl.SSL_CTX_use_certificate_chain_file(server->tls, options->tls_certificate) == 1 &&
        openssl.SSL_CTX_use_PrivateKey_file(server->tls, options->tls_key, SSL_FILETYPE_PEM) == 1 &&
        openssl.SSL_CTX_check_private_key(server->tls) == 1)
        return STATUS_OK;
    char reason[256];
    openssl.ERR_error_string_n(openssl.ERR_get_error(), reason, sizeof reason);
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "could not use certificate \"%s\" with key \"%s\": %s",
                     options->tls_certificate, options->tls_key, reason);
}

/* The usual soft limit of 1,024 descriptors is too few. */
static void raise_descriptor_limit(struct server *server)
{
    struct rlimit limit;
    rlim_t wanted = (rlim_t)server->options.max_connections + SPARE_PEERS + SPARE_DESCRIPTORS;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted)
        return;
    limit.rlim_cur = MIN(wanted, limit.rlim_max);
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == wanted)
        return;
    /* Clients must not take the descriptors that commits need. */
    server->options.max_connections =
        MIN(server->options.max_connections, (int)(limit.rlim_cur / 2));
    server_log("the limit on open files allows only %d connections",
               server->options.max_connections);
}

static enum status prepare(struct server *server, struct error *err)
{
    if (openssl.RAND_bytes((unsigned char *)server->nonce, sizeof server->nonce) != 1)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "could not get random bytes");
    raise_descriptor_limit(server);
    TRY(load_tls(server, err));
    /* A table has a second runner when it is busy, so this lets short requests use every core. */
    TRY(dispatcher_create((pool_default_threads() + 1) / 2, &server->dispatcher, err));
    return listeners_open(&server->listeners, &server->options, err);
}

enum status server_open(bennu_db *db, const struct server_options *options, struct server **server,
                        struct error *err)
{
    struct server *opened;
    TRY(openssl_load(err));
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    opened->db = db;
    opened->options = *options;
    pthread_mutex_init(&opened->mutex, NULL);
    pthread_cond_init(&opened->emptied, NULL);
    if (prepare(opened, err) != STATUS_OK) {
        server_close(opened);
        return STATUS_ERROR;
    }
    server_log("listening on %s port %d, and on %s", options->host, opened->listeners.port,
               opened->listeners.local.sun_path);
    if (options->metrics_port >= 0)
        server_log("metrics are at http://127.0.0.1:%d/metrics", opened->listeners.metrics_port);
    *server = opened;
    return STATUS_OK;
}

int server_port(const struct server *server)
{
    return server->listeners.port;
}

void server_close(struct server *server)
{
    listeners_close(&server->listeners);
    dispatcher_free(server->dispatcher);
    openssl.SSL_CTX_free(server->tls);
    pthread_cond_destroy(&server->emptied);
    pthread_mutex_destroy(&server->mutex);
    free(server);
}

/* ---- Sessions ---- */

void server_cancel(struct server *server, int32_t id, int32_t secret)
{
    pthread_mutex_lock(&server->mutex);
    for (const struct peer *peer = server->peers; peer != NULL; peer = peer->next)
        if (peer->conn != NULL && bennu_connection_id(peer->conn) == id && peer->secret == secret)
            bennu_interrupt(peer->conn);
    pthread_mutex_unlock(&server->mutex);
}

enum status server_admit(struct peer *peer, bennu_conn *conn, struct error *err)
{
    struct server *server = peer->server;
    pthread_mutex_lock(&server->mutex);
    bool has_room = server->session_count < server->options.max_connections &&
                    openssl.RAND_bytes((unsigned char *)&peer->secret, sizeof peer->secret) == 1;
    if (has_room) {
        server->session_count++;
        peer->conn = conn;
        peer->login_deadline = 0;
    }
    pthread_mutex_unlock(&server->mutex);
    return has_room
               ? STATUS_OK
               : error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS, "sorry, too many clients already");
}

bennu_conn *server_dismiss(struct peer *peer)
{
    pthread_mutex_lock(&peer->server->mutex);
    bennu_conn *conn = peer->conn;
    peer->server->session_count -= conn != NULL;
    peer->conn = NULL;
    pthread_mutex_unlock(&peer->server->mutex);
    return conn;
}

void peer_terminate(void *context)
{
    struct peer *peer = context;
    atomic_store(&peer->terminated, true);
    shutdown(peer->wire.fd, SHUT_RD);
}

static void remove_peer(struct peer *peer)
{
    struct server *server = peer->server;
    pthread_mutex_lock(&server->mutex);
    *(peer->previous != NULL ? &peer->previous->next : &server->peers) = peer->next;
    if (peer->next != NULL)
        peer->next->previous = peer->previous;
    wire_close(&peer->wire);
    free(peer);
    openssl.OPENSSL_thread_stop();
    if (--server->peer_count == 0)
        pthread_cond_signal(&server->emptied);
    pthread_mutex_unlock(&server->mutex);
}

static void *run_peer(void *argument)
{
    struct peer *peer = argument;
    if (peer->origin == ORIGIN_METRICS)
        metrics_serve(peer);
    else
        peer = peer_serve(peer);
    remove_peer(peer);
    return NULL;
}

/* The mutex is held. Makes room by ending the login that has taken longest, so that idle sockets
 * cannot keep real clients out. */
static void limit_logins(struct server *server)
{
    struct peer *oldest = NULL;
    if (server->peer_count < server->options.max_connections + SPARE_PEERS)
        return;
    for (struct peer *peer = server->peers; peer != NULL; peer = peer->next)
        if (peer->login_deadline != 0)
            oldest = peer;
    if (oldest != NULL) {
        oldest->login_deadline = 0;
        shutdown(oldest->wire.fd, SHUT_RDWR);
    }
}

static void start_peer(struct server *server, struct peer *peer)
{
    const struct timeval send_timeout = {server->options.send_timeout};
    setsockopt(peer->wire.fd, SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout);
    peer->server = server;
    peer->login_deadline = clock_monotonic() + server->options.login_timeout * MICROS_PER_SECOND;
    pthread_mutex_lock(&server->mutex);
    limit_logins(server);
    if ((peer->next = server->peers) != NULL)
        peer->next->previous = peer;
    server->peers = peer;
    server->peer_count++;
    pthread_mutex_unlock(&server->mutex);

    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (pthread_create(&thread, &attributes, run_peer, peer) != 0) {
        server_log("could not start a thread for a client from %s", peer->address);
        remove_peer(peer);
    }
    pthread_attr_destroy(&attributes);
}

static void accept_peer(struct server *server, int listener)
{
    struct peer *peer = calloc(1, sizeof *peer);
    if (peer != NULL &&
        (peer->wire.fd = listeners_accept(&server->listeners, listener, &peer->origin,
                                          peer->address, sizeof peer->address)) >= 0) {
        start_peer(server, peer);
        return;
    }
    /* The client stays in the queue, so without a pause this would spin. */
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        clock_sleep(10 * MICROS_PER_MILLI);
    free(peer);
}

/*
 * The mutex is held. Ends logins that take too long, and stops the statements of clients that have
 * gone. A client that sends its last statement and leaves at once gets one interval for it to run.
 */
static void watch_peers(struct server *server)
{
    int64_t now = clock_monotonic();
    for (struct peer *peer = server->peers; peer != NULL; peer = peer->next) {
        struct pollfd probe = {peer->wire.fd, POLLRDHUP};
        if (peer->login_deadline != 0 && now >= peer->login_deadline)
            shutdown(peer->wire.fd, SHUT_RDWR);
        if (peer->hung_up && atomic_load(&peer->terminated))
            shutdown(peer->wire.fd, SHUT_RDWR);
        if (peer->hung_up)
            bennu_interrupt(peer->conn);
        peer->hung_up = poll(&probe, 1, 0) > 0;
    }
}

static void end_sessions(struct server *server)
{
    atomic_store(&server->stopping, true);
    pthread_mutex_lock(&server->mutex);
    for (int64_t patience = clock_monotonic() + GOODBYE_TIME; server->peer_count > 0;) {
        for (struct peer *peer = server->peers; peer != NULL; peer = peer->next) {
            peer_terminate(peer);
            bennu_interrupt(peer->conn);
            if (clock_monotonic() >= patience)
                shutdown(peer->wire.fd, SHUT_RDWR);
        }
        int64_t until = clock_wall() + WATCH_INTERVAL_MILLIS * MICROS_PER_MILLI;
        pthread_cond_timedwait(
            &server->emptied, &server->mutex,
            &(struct timespec){until / MICROS_PER_SECOND, until % MICROS_PER_SECOND * 1000});
    }
    pthread_mutex_unlock(&server->mutex);
}

void server_run(struct server *server, int stop_fd)
{
    struct pollfd fds[LISTENERS_MAX + 1] = {{stop_fd, POLLIN}};
    int count = server->listeners.count;
    for (int i = 0; i < count; i++)
        fds[i + 1] = (struct pollfd){server->listeners.fds[i], POLLIN};
    for (int64_t next_watch = 0; fds[0].revents == 0;) {
        if (poll(fds, (nfds_t)count + 1, WATCH_INTERVAL_MILLIS) > 0)
            for (int i = 0; i < count; i++)
                if (fds[i + 1].revents != 0)
                    accept_peer(server, i);
        if (clock_monotonic() < next_watch)
            continue;
        pthread_mutex_lock(&server->mutex);
        watch_peers(server);
        pthread_mutex_unlock(&server->mutex);
        next_watch = clock_monotonic() + WATCH_INTERVAL_MILLIS * MICROS_PER_MILLI;
    }
    server_log("shutting down");
    listeners_close(&server->listeners);
    end_sessions(server);
}
