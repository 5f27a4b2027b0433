#include "server/wire.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE ((size_t)16 << 10)
#define FLUSH_SIZE ((size_t)32 << 10)
/* One large message must not make an idle connection large. */
#define KEPT_CAPACITY ((size_t)256 << 10)

void wire_close(struct wire *wire)
{
    if (wire->tls != NULL && !wire->broken)
        openssl.SSL_shutdown(wire->tls);
    if (wire->tls != NULL)
        openssl.SSL_free(wire->tls);
    close(wire->fd);
    buffer_free(&wire->in);
    buffer_free(&wire->out);
}

bool wire_start_tls(struct wire *wire, SSL_CTX *context)
{
    wire_flush(wire);
    wire->broken |=
        wire->consumed < wire->in.size || (wire->tls = openssl.SSL_new(context)) == NULL ||
        openssl.SSL_set_fd(wire->tls, wire->fd) != 1 || openssl.SSL_accept(wire->tls) != 1;
    return !wire->broken;
}

/* The bytes moved, or 0 if the stream has ended or failed. */
static size_t transfer(struct wire *wire, char *bytes, size_t size, bool sending)
{
    size_t moved = 0;
    if (wire->tls != NULL)
        return (sending ? openssl.SSL_write_ex(wire->tls, bytes, size, &moved)
                        : openssl.SSL_read_ex(wire->tls, bytes, size, &moved)) == 1
                   ? moved
                   : 0;
    ssize_t result;
    do
        result =
            sending ? send(wire->fd, bytes, size, MSG_NOSIGNAL) : recv(wire->fd, bytes, size, 0);
    while (result < 0 && errno == EINTR);
    return result > 0 ? (size_t)result : 0;
}

void wire_flush(struct wire *wire)
{
    wire->broken |= wire->out.failed;
    for (size_t sent = 0; sent < wire->out.size && !wire->broken;) {
        size_t moved = transfer(wire, wire->out.data + sent, wire->out.size - sent, true);
        wire->broken = moved == 0;
        sent += moved;
    }
    buffer_clear(&wire->out);
    if (wire->out.capacity > KEPT_CAPACITY)
        buffer_free(&wire->out);
}

/* Waits for `size` unread bytes. Memory grows with what has arrived, not with what is announced. */
static bool fill(struct wire *wire, size_t size)
{
    struct buffer *in = &wire->in;
    if (in->size - wire->consumed >= size)
        return !wire->broken;
    wire_flush(wire);
    in->size -= wire->consumed;
    if (in->size > 0)
        memmove(in->data, in->data + wire->consumed, in->size);
    else if (in->capacity > KEPT_CAPACITY)
        buffer_free(in);
    wire->consumed = 0;
    while (in->size < size && !wire->broken) {
        char *end = buffer_reserve(in, READ_SIZE);
        size_t moved = end != NULL ? transfer(wire, end, in->capacity - in->size, false) : 0;
        wire->broken = moved == 0;
        in->size += moved;
    }
    return !wire->broken;
}

enum wire_result wire_read(struct wire *wire, bool typed, size_t size_max, struct message *message)
{
    if (!fill(wire, typed + sizeof(uint32_t)))
        return WIRE_CLOSED;
    size_t length = __builtin_bswap32(load_u32(wire->in.data + wire->consumed + typed));
    if (length < sizeof(uint32_t) || length > size_max)
        return WIRE_BAD_LENGTH;
    if (!fill(wire, typed + length))
        return WIRE_CLOSED;
    const char *start = wire->in.data + wire->consumed;
    *message = (struct message){typed ? start[0] : '\0',
                                {{start + typed + sizeof(uint32_t), length - sizeof(uint32_t)}}};
    wire->consumed += typed + length;
    return WIRE_MESSAGE;
}

bool wire_is_drained(const struct wire *wire)
{
    return wire->consumed == wire->in.size &&
           (wire->tls == NULL || !openssl.SSL_has_pending(wire->tls));
}

char wire_peek(const struct wire *wire)
{
    return wire->consumed < wire->in.size ? wire->in.data[wire->consumed] : '\0';
}

void wire_begin(struct wire *wire, char type)
{
    wire->message_start = wire->out.size;
    buffer_append_fixed(&wire->out, (uint8_t)type, 1 + sizeof(uint32_t));
}

void wire_end(struct wire *wire)
{
    size_t length = wire->out.size - wire->message_start - 1;
    wire->out.failed |= length > INT32_MAX;
    if (!wire->out.failed)
        store_u32(wire->out.data + wire->message_start + 1, __builtin_bswap32((uint32_t)length));
    if (wire->out.failed || wire->out.size >= FLUSH_SIZE)
        wire_flush(wire);
}

void wire_send(struct wire *wire, char type, struct slice body)
{
    wire_begin(wire, type);
    buffer_append(&wire->out, body);
    wire_end(wire);
}

struct slice message_text(struct message *message)
{
    struct slice rest = message->body.rest;
    const char *end = rest.size > 0 ? memchr(rest.data, '\0', rest.size) : NULL;
    struct slice text =
        reader_take(&message->body, end != NULL ? (size_t)(end - rest.data) + 1 : SIZE_MAX);
    text.size -= end != NULL;
    return text;
}

enum status message_finish(const struct message *message, struct error *err)
{
    if (message->body.failed || message->body.rest.size > 0)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
    return STATUS_OK;
}
