#include "kv/hbase/client/wire/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/openssl.h"

struct hbase_tls {
    SSL_CTX *context;
    BIO_METHOD *transport;
};

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* OpenSSL's own socket transport would raise SIGPIPE in the host program. */
static int transport_write(BIO *transport, const char *bytes, int size)
{
    const struct hbase_link *link = openssl.BIO_get_data(transport);
    openssl.BIO_clear_retry_flags(transport);
    ssize_t count = send(link->socket, bytes, (size_t)size, MSG_NOSIGNAL);
    if (count < 0 && would_block())
        openssl.BIO_set_retry_write(transport);
    return (int)count;
}

static int transport_read(BIO *transport, char *bytes, int size)
{
    const struct hbase_link *link = openssl.BIO_get_data(transport);
    openssl.BIO_clear_retry_flags(transport);
    ssize_t count = recv(link->socket, bytes, (size_t)size, 0);
    if (count < 0 && would_block())
        openssl.BIO_set_retry_read(transport);
    return (int)count;
}

static long transport_control(BIO *transport, int command, long number, void *pointer)
{
    (void)transport, (void)number, (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

/* Without this, OpenSSL would ask at the terminal for an encrypted key's password. */
static int no_password(char *password, int size, int writing, void *context)
{
    (void)password, (void)size, (void)writing, (void)context;
    return -1;
}

static void describe_tls_error(unsigned long code, char *text, size_t size)
{
    const char *reason = ERR_SYSTEM_ERROR(code) ? strerror_r(ERR_GET_REASON(code), text, size)
                                                : openssl.ERR_reason_error_string(code);
    if (reason != text)
        snprintf(text, size, "%s", reason != NULL ? reason : "unknown error");
    openssl.ERR_clear_error();
}

static enum status unusable(const char *role, const char *file, struct error *err)
{
    char reason[HBASE_FAULT_SIZE];
    describe_tls_error(openssl.ERR_peek_error(), reason, sizeof reason);
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "could not use %s \"%s\": %s", role,
                     file, reason);
}

static enum status load_credentials(SSL_CTX *context, const struct hbase_location *location,
                                    struct error *err)
{
    const char *authority = location->authority_file, *certificate = location->certificate_file;
    if (authority == NULL && openssl.SSL_CTX_set_default_verify_paths(context) != 1)
        return unusable("the authorities of", "the system", err);
    if (authority != NULL && openssl.SSL_CTX_load_verify_locations(context, authority, NULL) != 1)
        return unusable("sslrootcert", authority, err);
    if (certificate == NULL)
        return STATUS_OK;
    if (openssl.SSL_CTX_use_certificate_chain_file(context, certificate) != 1)
        return unusable("sslcert", certificate, err);
    const char *key = location->key_file != NULL ? location->key_file : certificate;
    if (openssl.SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) != 1 ||
        openssl.SSL_CTX_check_private_key(context) != 1)
        return unusable("sslkey", key, err);
    return STATUS_OK;
}

static enum status configure(struct hbase_tls *tls, const struct hbase_location *location,
                             struct error *err)
{
    openssl.ERR_clear_error();
    TRY_ALLOC(tls->context = openssl.SSL_CTX_new(openssl.TLS_client_method()), err);
    TRY_ALLOC(tls->transport = openssl.BIO_meth_new(BIO_TYPE_SOURCE_SINK, "hbase"), err);
    openssl.BIO_meth_set_write(tls->transport, transport_write);
    openssl.BIO_meth_set_read(tls->transport, transport_read);
    openssl.BIO_meth_set_ctrl(tls->transport, transport_control);
    openssl.SSL_CTX_set_min_proto_version(tls->context, TLS1_2_VERSION);
    openssl.SSL_CTX_set_verify(tls->context, SSL_VERIFY_PEER, NULL);
    openssl.SSL_CTX_set_mode(tls->context, SSL_MODE_ENABLE_PARTIAL_WRITE);
    openssl.SSL_CTX_set_default_passwd_cb(tls->context, no_password);
    return load_credentials(tls->context, location, err);
}

enum status hbase_tls_create(const struct hbase_location *location, struct hbase_tls **tls,
                             struct error *err)
{
    *tls = NULL;
    TRY(openssl_load(err));
    TRY_ALLOC(*tls = calloc(1, sizeof **tls), err);
    if (configure(*tls, location, err) == STATUS_OK)
        return STATUS_OK;
    hbase_tls_free(*tls);
    *tls = NULL;
    return STATUS_ERROR;
}

void hbase_tls_free(struct hbase_tls *tls)
{
    if (tls == NULL)
        return;
    openssl.SSL_CTX_free(tls->context);
    openssl.BIO_meth_free(tls->transport);
    free(tls);
}

void hbase_link_init(struct hbase_link *link, struct hbase_address address,
                     const struct hbase_tls *tls)
{
    *link = (struct hbase_link){.socket = -1, .address = address, .tls = tls};
}

static void close_socket(struct hbase_link *link)
{
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}

void hbase_link_close(struct hbase_link *link)
{
    if (link->session != NULL)
        openssl.SSL_free(link->session);
    close_socket(link);
    if (link->addresses != NULL)
        freeaddrinfo(link->addresses);
}

static enum hbase_io broken(struct hbase_link *link, const char *reason)
{
    snprintf(link->fault, sizeof link->fault, "%s", reason);
    return HBASE_IO_BROKEN;
}

/* 0 stands for the end of the stream. */
static enum hbase_io broken_by(struct hbase_link *link, int number)
{
    char text[HBASE_FAULT_SIZE];
    return broken(link, number != 0 ? strerror_r(number, text, sizeof text)
                                    : "the server closed the connection");
}

static enum hbase_io wait_for(struct hbase_link *link, short events)
{
    link->events = events;
    return HBASE_IO_WAIT;
}

static enum hbase_io resolve(struct hbase_link *link)
{
    char port[8];
    snprintf(port, sizeof port, "%u", link->address.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(link->address.host, port, &hints, &link->addresses);
    if (code != 0) {
        link->addresses = NULL;
        return code == EAI_SYSTEM ? broken_by(link, errno) : broken(link, gai_strerror(code));
    }
    link->untried = link->addresses;
    return HBASE_IO_DONE;
}

/* Returns an errno value, EINPROGRESS included. */
static int dial(struct hbase_link *link, const struct addrinfo *address)
{
    link->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (link->socket < 0)
        return errno;
    int on = 1;
    setsockopt(link->socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(link->socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    return connect(link->socket, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
}

static int dial_result(const struct hbase_link *link)
{
    if (poll(&(struct pollfd){link->socket, POLLOUT}, 1, 0) <= 0)
        return EINPROGRESS;
    int number;
    socklen_t size = sizeof number;
    return getsockopt(link->socket, SOL_SOCKET, SO_ERROR, &number, &size) == 0 ? number : errno;
}

/* Tries the host's addresses one after another. */
static enum hbase_io connect_socket(struct hbase_link *link)
{
    if (link->addresses == NULL && resolve(link) != HBASE_IO_DONE)
        return HBASE_IO_BROKEN;
    int number = link->socket >= 0 ? dial_result(link) : EHOSTUNREACH;
    while (number != 0 && number != EINPROGRESS) {
        close_socket(link);
        const struct addrinfo *address = link->untried;
        if (address == NULL)
            return broken_by(link, number);
        link->untried = address->ai_next;
        number = dial(link, address);
    }
    link->connected = number == 0;
    return link->connected ? HBASE_IO_DONE : wait_for(link, POLLOUT);
}

static void before_tls_call(void)
{
    openssl.ERR_clear_error();
    errno = 0;
}

static enum hbase_io after_tls_call(struct hbase_link *link, int result)
{
    int number = errno;
    switch (openssl.SSL_get_error(link->session, result)) {
    case SSL_ERROR_NONE:
        return HBASE_IO_DONE;
    case SSL_ERROR_WANT_READ:
        return wait_for(link, POLLIN);
    case SSL_ERROR_WANT_WRITE:
        return wait_for(link, POLLOUT);
    case SSL_ERROR_SSL:
        break;
    default:
        return broken_by(link, number);
    }
    long verdict = openssl.SSL_get_verify_result(link->session);
    int reason = ERR_GET_REASON(openssl.ERR_peek_error());
    describe_tls_error(openssl.ERR_peek_error(), link->fault, sizeof link->fault);
    if (verdict != X509_V_OK)
        snprintf(link->fault, sizeof link->fault, "its certificate is not trusted: %s",
                 openssl.X509_verify_cert_error_string(verdict));
    bool alerted = reason >= SSL_AD_REASON_OFFSET && reason < SSL_AD_REASON_OFFSET + 256;
    return verdict != X509_V_OK || alerted ? HBASE_IO_REJECTED : HBASE_IO_BROKEN;
}

static bool start_session(struct hbase_link *link)
{
    link->session = openssl.SSL_new(link->tls->context);
    BIO *transport = link->session != NULL ? openssl.BIO_new(link->tls->transport) : NULL;
    if (transport == NULL)
        return false;
    openssl.BIO_set_data(transport, link);
    openssl.BIO_set_init(transport, 1);
    openssl.SSL_set_bio(link->session, transport, transport);
    const char *host = link->address.host;
    struct in6_addr number;
    if (inet_pton(AF_INET, host, &number) == 1 || inet_pton(AF_INET6, host, &number) == 1)
        return openssl.X509_VERIFY_PARAM_set1_ip_asc(openssl.SSL_get0_param(link->session), host) ==
               1;
    openssl.SSL_set_hostflags(link->session, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    return openssl.SSL_set1_host(link->session, host) == 1 &&
           openssl.SSL_set_tlsext_host_name(link->session, host) == 1;
}

enum hbase_io hbase_link_establish(struct hbase_link *link)
{
    enum hbase_io io = link->connected ? HBASE_IO_DONE : connect_socket(link);
    if (io == HBASE_IO_DONE && link->tls != NULL) {
        if (link->session == NULL && !start_session(link))
            return broken_by(link, ENOMEM);
        before_tls_call();
        io = after_tls_call(link, openssl.SSL_connect(link->session));
    }
    link->established = io == HBASE_IO_DONE;
    return io;
}

static enum hbase_io after_socket_call(struct hbase_link *link, ssize_t moved, short events,
                                       size_t *count)
{
    if (moved > 0) {
        *count += (size_t)moved;
        return HBASE_IO_DONE;
    }
    if (moved < 0 && would_block())
        return wait_for(link, events);
    return broken_by(link, moved < 0 ? errno : 0);
}

enum hbase_io hbase_link_write(struct hbase_link *link, struct slice bytes, size_t *count)
{
    if (link->session == NULL)
        return after_socket_call(link, send(link->socket, bytes.data, bytes.size, MSG_NOSIGNAL),
                                 POLLOUT, count);
    size_t moved = 0;
    before_tls_call();
    int result = openssl.SSL_write_ex(link->session, bytes.data, bytes.size, &moved);
    *count += moved;
    return after_tls_call(link, result);
}

enum hbase_io hbase_link_read(struct hbase_link *link, void *bytes, size_t size, size_t *count)
{
    if (link->session == NULL)
        return after_socket_call(link, recv(link->socket, bytes, size, 0), POLLIN, count);
    size_t moved = 0;
    before_tls_call();
    int result = openssl.SSL_read_ex(link->session, bytes, size, &moved);
    *count += moved;
    return after_tls_call(link, result);
}
