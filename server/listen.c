#include "server/listen.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOCKET_FLAGS (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK)

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_storage storage;
};

static bool is_loopback(const union address *address)
{
    if (address->any.sa_family == AF_INET)
        return ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
    return address->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

static in_port_t *port_of(union address *address)
{
    return address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port;
}

static void enable(int fd, int level, int option)
{
    const int on = 1;
    setsockopt(fd, level, option, &on, sizeof on);
}

/* Returns 0 or an errno. A `*port` of 0 becomes the one that the system chose. */
static int listen_at(struct listeners *listeners, union address address, socklen_t size, int *port)
{
    int fd = socket(address.any.sa_family, SOCKET_FLAGS, 0);
    if (fd < 0)
        return errno;
    *port_of(&address) = htons((in_port_t)*port);
    enable(fd, SOL_SOCKET, SO_REUSEADDR);
    if (address.any.sa_family == AF_INET6)
        enable(fd, IPPROTO_IPV6, IPV6_V6ONLY);
    if (bind(fd, &address.any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address.any, &size) != 0) {
        int failure = errno;
        close(fd);
        return failure;
    }
    *port = ntohs(*port_of(&address));
    listeners->metrics[listeners->count] = port == &listeners->metrics_port;
    listeners->fds[listeners->count++] = fd;
    return 0;
}

static enum status listen_at_all(struct listeners *listeners, const struct addrinfo *found,
                                 const char *host, bool remote_allowed, int *port,
                                 struct error *err)
{
    int before = listeners->count, failure = EADDRNOTAVAIL;
    /* Two places stay free, for the local socket and the metrics. */
    for (; found != NULL && listeners->count < before + LISTENERS_MAX - 2; found = found->ai_next) {
        union address address = {0};
        memcpy(&address, found->ai_addr, found->ai_addrlen);
        if (!is_loopback(&address) && !remote_allowed) {
            error_set(err, SQLSTATE_INVALID_AUTHORIZATION,
                      "other machines could reach \"%s\", so it needs TLS", host);
            return error_hint(
                err, "Give --tls-cert and --tls-key, or leave out --host to listen on loopback.");
        }
        int result = listen_at(listeners, address, found->ai_addrlen, port);
        failure = result != 0 ? result : failure;
        /* A name may be listed twice, or for a family of addresses that this machine lacks. */
        if (result == EADDRINUSE && listeners->count == before)
            break;
    }
    return listeners->count > before
               ? STATUS_OK
               : error_system(err, failure, "could not listen on %s port %d", host, *port);
}

static enum status listen_tcp(struct listeners *listeners, const char *host, bool remote_allowed,
                              int *port, struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE};
    struct addrinfo *found;
    int failure = getaddrinfo(strcmp(host, "*") == 0 ? NULL : host, "0", &hints, &found);
    if (failure != 0)
        return error_set(err, SQLSTATE_IO_ERROR, "could not find the address of \"%s\": %s", host,
                         gai_strerror(failure));
    enum status status = listen_at_all(listeners, found, host, remote_allowed, port, err);
    freeaddrinfo(found);
    return status;
}

/* Removes a socket of ours that a killed server left, which nothing listens on. */
static void remove_stale(const struct sockaddr_un *address)
{
    struct stat status;
    if (lstat(address->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode) ||
        status.st_uid != geteuid())
        return;
    int probe = socket(AF_UNIX, SOCKET_FLAGS, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

static enum status listen_local(struct listeners *listeners, const char *directory,
                                struct error *err)
{
    struct sockaddr_un address = {AF_UNIX};
    if (snprintf(address.sun_path, sizeof address.sun_path, "%s/.s.PGSQL.%d", directory,
                 listeners->port) >= (int)sizeof address.sun_path)
        return error_set(err, SQLSTATE_NAME_TOO_LONG, "\"%s\" is too long a path for a socket",
                         directory);
    int fd = socket(AF_UNIX, SOCKET_FLAGS, 0);
    if (fd < 0)
        return error_system(err, errno, "could not make a socket");
    listeners->fds[listeners->count++] = fd;
    remove_stale(&address);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return error_system(err, errno, "could not make the socket \"%s\"", address.sun_path);
    listeners->local = address;
    /* Nobody can connect before listen(), so there is no moment at which others could. */
    if (chmod(address.sun_path, S_IRUSR | S_IWUSR) != 0 || listen(fd, SOMAXCONN) != 0)
        return error_system(err, errno, "could not listen on \"%s\"", address.sun_path);
    return STATUS_OK;
}

enum status listeners_open(struct listeners *listeners, const struct server_options *options,
                           struct error *err)
{
    *listeners = (struct listeners){.port = options->port, .metrics_port = options->metrics_port};
    TRY(listen_tcp(listeners, options->host, options->tls_certificate != NULL, &listeners->port,
                   err));
    TRY(listen_local(listeners, options->socket_directory, err));
    return options->metrics_port >= 0
               ? listen_tcp(listeners, "127.0.0.1", false, &listeners->metrics_port, err)
               : STATUS_OK;
}

void listeners_close(struct listeners *listeners)
{
    if (listeners->local.sun_path[0] != '\0')
        unlink(listeners->local.sun_path);
    for (int i = 0; i < listeners->count; i++)
        close(listeners->fds[i]);
    *listeners = (struct listeners){0};
}

static bool is_owner(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == geteuid() || peer.uid == 0);
}

int listeners_accept(const struct listeners *listeners, int i, enum origin *origin, char *address,
                     size_t size)
{
    union address from = {0};
    socklen_t from_size = sizeof from;
    int fd = accept4(listeners->fds[i], &from.any, &from_size, SOCK_CLOEXEC);
    if (fd < 0)
        return -1;
    snprintf(address, size, "local");
    if (from.any.sa_family == AF_UNIX) {
        *origin = ORIGIN_OWNER;
        if (is_owner(fd))
            return fd;
        close(fd);
        errno = EACCES;
        return -1;
    }
    getnameinfo(&from.any, from_size, address, (socklen_t)size, NULL, 0, NI_NUMERICHOST);
    enable(fd, IPPROTO_TCP, TCP_NODELAY);
    enable(fd, SOL_SOCKET, SO_KEEPALIVE);
    *origin = listeners->metrics[i] ? ORIGIN_METRICS
              : is_loopback(&from)  ? ORIGIN_LOOPBACK
                                    : ORIGIN_REMOTE;
    return fd;
}
