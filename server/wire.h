/*
 * One client's byte stream, plain or TLS, as messages: a type byte, a big-endian length that counts
 * itself, and a body. Once the stream has failed it is `broken`, reads give nothing and writes are
 * dropped.
 */
#pragma once

#include "base/buffer.h"

#include "base/openssl.h"

struct wire {
    int fd;
    SSL *tls;
    struct buffer in;
    size_t consumed; /* Of `in`. */
    struct buffer out;
    size_t message_start; /* Of the one being written. */
    bool broken;
};

/* Its body is valid until the next read. */
struct message {
    char type;
    struct reader body;
};

enum wire_result { WIRE_MESSAGE, WIRE_CLOSED, WIRE_BAD_LENGTH };

void wire_close(struct wire *wire);
/* False if the handshake fails, or if the client has sent anything that TLS would not cover. */
bool wire_start_tls(struct wire *wire, SSL_CTX *context);

/* Sends what is waiting before it blocks. A start-up message is not `typed`. */
enum wire_result wire_read(struct wire *wire, bool typed, size_t size_max, struct message *message);
/* Whether all that has been taken from the socket has been read. */
bool wire_is_drained(const struct wire *wire);
/* The type of the next message if it has begun to arrive, or 0. */
char wire_peek(const struct wire *wire);

void wire_begin(struct wire *wire, char type);
/* Sends once enough is waiting. */
void wire_end(struct wire *wire);
void wire_flush(struct wire *wire);
/* A whole message. */
void wire_send(struct wire *wire, char type, struct slice body);

static inline void wire_int16(struct wire *wire, int value)
{
    buffer_append_fixed(&wire->out, __builtin_bswap16((uint16_t)value), sizeof(uint16_t));
}

static inline void wire_int32(struct wire *wire, int64_t value)
{
    buffer_append_fixed(&wire->out, __builtin_bswap32((uint32_t)value), sizeof(uint32_t));
}

static inline void wire_text(struct wire *wire, const char *text)
{
    buffer_append(&wire->out, slice_make(text, strlen(text) + 1));
}

static inline uint16_t message_int16(struct message *message)
{
    return __builtin_bswap16((uint16_t)reader_fixed(&message->body, sizeof(uint16_t)));
}

static inline int32_t message_int32(struct message *message)
{
    return (int32_t)__builtin_bswap32((uint32_t)reader_fixed(&message->body, sizeof(uint32_t)));
}

/* Text up to a NUL, which follows it but is not counted. */
struct slice message_text(struct message *message);
/* Fails with 08P01 unless the body was read exactly to its end. */
MUST_USE enum status message_finish(const struct message *message, struct error *err);
