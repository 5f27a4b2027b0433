#include "server/copy.h"

static void begin(struct peer *peer, char type)
{
    bennu_copy_info info = bennu_copy_details(peer->running);
    wire_begin(&peer->wire, type);
    buffer_append_byte(&peer->wire.out, 0); /* Text, as is each column. */
    wire_int16(&peer->wire, info.columns);
    buffer_repeat(&peer->wire.out, 0, (size_t)info.columns * sizeof(uint16_t));
    wire_end(&peer->wire);
    peer->copy = type == 'G' ? COPY_IN : COPY_OUT;
    peer->copy_rest = SLICE("");
    peer->copy_quoted = false;
}

/* Waits for more data. False if the client has failed the copy or broken the protocol. */
static bool await_data(struct peer *peer)
{
    while (peer->copy == COPY_IN && peer->copy_rest.size == 0) {
        struct message message;
        if (wire_read(&peer->wire, true, MESSAGE_SIZE_MAX, &message) != WIRE_MESSAGE) {
            peer->wire.broken = true;
            return false;
        }
        if (message.type == 'd')
            peer->copy_rest = message.body.rest;
        else if (message.type == 'c')
            peer->copy = COPY_IN_ENDED;
        else if (message.type != 'H' && message.type != 'S') {
            peer->copy = message.type == 'f' ? COPY_IN_FAILED : COPY_IN_BROKEN;
            peer->copy_rest = message.type == 'f' ? message_text(&message) : SLICE("");
        }
    }
    return peer->copy == COPY_IN || peer->copy == COPY_IN_ENDED;
}

ptrdiff_t copy_read(void *context, char *buffer, size_t size)
{
    struct peer *peer = context;
    if (peer->copy == COPY_NONE)
        begin(peer, 'G');
    if (!await_data(peer))
        return -1;
    size = MIN(size, peer->copy_rest.size);
    slice_write(buffer, slice_make(peer->copy_rest.data, size));
    peer->copy_rest = slice_skip(peer->copy_rest, size);
    return (ptrdiff_t)size;
}

/* Clients count on one row in each message. */
int copy_write(void *context, const char *bytes, size_t size)
{
    struct peer *peer = context;
    char quote = bennu_copy_details(peer->running).quote;
    if (peer->copy == COPY_NONE)
        begin(peer, 'H');
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        peer->copy_quoted ^= bytes[i] == quote;
        if (bytes[i] != '\n' || peer->copy_quoted)
            continue;
        wire_send(&peer->wire, 'd', slice_make(bytes + start, i + 1 - start));
        start = i + 1;
    }
    if (start < size)
        wire_send(&peer->wire, 'd', slice_make(bytes + start, size - start));
    return peer->wire.broken ? -1 : 0;
}

enum status copy_finish(struct peer *peer, bool succeeded, struct error *err)
{
    if (succeeded && peer->copy == COPY_NONE && bennu_copy_details(peer->running).to_stdout)
        begin(peer, 'H');
    if (succeeded && peer->copy == COPY_OUT)
        wire_send(&peer->wire, 'c', SLICE(""));
    /* The data may have had its own end marker. */
    while (succeeded && peer->copy == COPY_IN && await_data(peer))
        peer->copy_rest = SLICE("");
    enum copy_state state = peer->copy;
    peer->copy = COPY_NONE;
    if (!succeeded && state == COPY_IN_FAILED)
        return error_set(err, SQLSTATE_CANCELED, "COPY from stdin failed: %.*s",
                         SLICE_ARGS(peer->copy_rest));
    if (!succeeded && state == COPY_IN_BROKEN)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "unexpected message during COPY from stdin");
    return STATUS_OK;
}
