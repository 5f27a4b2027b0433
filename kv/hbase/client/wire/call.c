/*
 * A request is its size as a big-endian u32, a RequestHeader and the method's message, each after
 * its size as a varint, and a block of cells. A reply is the same with a ResponseHeader, and has
 * no message if that holds an exception.
 */
#include "kv/hbase/client/wire/call.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#define PATIENCE (60 * MICROS_PER_SECOND)
/* Above any reply of HBase's, and below the first four bytes of any text. */
#define REPLY_SIZE_MAX ((size_t)512 << 20)
#define READ_SIZE_MIN 4096
/* Memory is taken as the bytes come, not on the word of the reply's size. */
#define READ_SIZE_MAX ((size_t)4 << 20)
#define KEPT_SIZE_MAX ((size_t)4 << 20)
#define PRIORITY_SYSTEM 200
#define CALLS_ON_STACK 16
/* The call that a server names when it refuses a whole connection. */
#define CALL_ID_NONE UINT32_MAX

void hbase_call_abandon(struct hbase_call *call)
{
    if (call->connection != NULL) {
        if (call->state == HBASE_CALL_SENT && call->reply.size == 0)
            hbase_connection_return(call->connection, true);
        else
            hbase_connection_free(call->connection);
    }
    call->connection = NULL;
    call->state = HBASE_CALL_IDLE;
}

void hbase_call_free(struct hbase_call *call)
{
    hbase_call_abandon(call);
    buffer_free(&call->request);
    buffer_free(&call->reply);
    arena_free(&call->arena);
}

void hbase_buffer_trim(struct buffer *buffer)
{
    if (buffer->capacity > KEPT_SIZE_MAX)
        buffer_free(buffer);
}

static int64_t patience_of(const struct hbase_call *call)
{
    return call->patience != 0 ? call->patience : PATIENCE;
}

void hbase_call_prepare(struct hbase_call *call, const struct hbase_request *request)
{
    hbase_call_abandon(call);
    call->service = request->service;
    call->id = call->id % 127 + 1;
    Pb__CellBlockMeta block = PB__CELL_BLOCK_META__INIT;
    HBASE_SET(block, length, (uint32_t)request->cells_size);
    Pb__RequestHeader header = PB__REQUEST_HEADER__INIT;
    HBASE_SET(header, call_id, call->id);
    header.method = (char *)request->method;
    HBASE_SET(header, has_parameter, true);
    header.cell_block = request->cells_size > 0 ? &block : NULL;
    /* A server that is told no priority works one out by reflection. */
    HBASE_SET(header, priority, request->urgent ? PRIORITY_SYSTEM : 0);
    /* The server drops a call that has waited for this long, as its caller has by then. */
    HBASE_SET(header, timeout, (uint32_t)(patience_of(call) / MICROS_PER_MILLI));
    buffer_clear(&call->request);
    buffer_append_fixed(&call->request, 0, 4);
    hbase_message_append_sized(&call->request, &header.base);
    hbase_message_append_sized(&call->request, request->message);
}

static void set_back(struct hbase_call *call, const char *fault)
{
    struct hbase_setback *setback = &call->setback;
    setback->remedy = HBASE_RELOCATE;
    setback->harmless = call->written < call->request.size;
    setback->exception[0] = 0;
    error_print(setback->message, sizeof setback->message, "%s: %s", call->peer->name, fault);
    hbase_connection_free(call->connection);
    call->connection = NULL;
    call->state = HBASE_CALL_SET_BACK;
    hbase_peer_hang_up(call->peer);
}

static enum status refuse_connection(const struct hbase_setback *setback, struct error *err)
{
    if (strcmp(setback->exception, "AccessDeniedException") != 0 ||
        strstr(setback->message, "Authentication is required") == NULL)
        return error_set(err, SQLSTATE_CANNOT_CONNECT, "HBase refused the connection: %s: %s",
                         setback->exception, setback->message);
    error_format(err, 0, SQLSTATE_INVALID_AUTHORIZATION,
                 "the HBase cluster requires Kerberos, which Bennu does not support");
    return error_hint(err, "Bennu offers simple authentication, alone or under mutual TLS.");
}

/* `frame` is the reply after its size. */
static enum status decode(struct hbase_call *call, struct slice frame, struct error *err)
{
    struct arena *arena = &call->arena;
    arena_reset(arena);
    struct reader reader = {frame};
    struct slice packed = reader_sized(&reader);
    if (reader.failed)
        return hbase_malformed(err, "reply");
    Pb__ResponseHeader *header;
    TRY(hbase_message_unpack(&pb__response_header__descriptor, packed, arena, &header, err));
    const Pb__Exception *exception = header->exception;
    if (exception != NULL) {
        hbase_setback_from_exception(&call->setback, hbase_slice(exception->class_name),
                                     hbase_slice(exception->stack_trace), exception->do_not_retry);
        if (header->call_id == CALL_ID_NONE)
            return refuse_connection(&call->setback, err);
    } else {
        call->message = reader_sized(&reader);
        call->cells = reader_take(&reader, header->cell_block ? header->cell_block->length : 0);
    }
    if (reader.failed || reader.rest.size > 0 || header->call_id != call->id)
        return hbase_malformed(err, "reply");
    call->state = exception != NULL ? HBASE_CALL_SET_BACK : HBASE_CALL_ANSWERED;
    return STATUS_OK;
}

/* The size of the whole reply, once its first bytes have come; until then SIZE_MAX. */
static size_t reply_size(const struct hbase_call *call)
{
    if (call->reply.size < 4)
        return SIZE_MAX;
    return (size_t)4 + __builtin_bswap32(load_u32(call->reply.data));
}

static enum status complete(struct hbase_call *call, struct error *err)
{
    if (reply_size(call) != call->reply.size)
        return hbase_malformed(err, "reply");
    TRY(decode(call, slice_skip(buffer_slice(&call->reply), 4), err));
    /* A server may refuse a request before it has read all of it. */
    if (call->written < call->request.size)
        hbase_connection_free(call->connection);
    else
        hbase_connection_return(call->connection, false);
    call->connection = NULL;
    return STATUS_OK;
}

static enum status receive(struct hbase_call *call, const struct hbase_caller *caller,
                           enum hbase_io *io, struct error *err)
{
    struct buffer *reply = &call->reply;
    size_t size = reply_size(call);
    while (reply->size < size) {
        if (size != SIZE_MAX && size > REPLY_SIZE_MAX)
            return hbase_malformed(err, "reply");
        size_t room = size != SIZE_MAX ? MIN(size - reply->size, READ_SIZE_MAX) : READ_SIZE_MIN;
        char *end;
        TRY_ALLOC(end = buffer_reserve(reply, room), err);
        size_t count = 0;
        *io = hbase_link_read(&call->connection->link, end, reply->capacity - reply->size, &count);
        if (*io != HBASE_IO_DONE)
            return STATUS_OK;
        reply->size += count;
        HBASE_COUNT(caller, bytes_received, count);
        size = reply_size(call);
    }
    return complete(call, err);
}

static enum hbase_io transmit(struct hbase_call *call, const struct hbase_caller *caller)
{
    struct hbase_connection *connection = call->connection;
    struct hbase_link *link = &connection->link;
    enum hbase_io io = link->established ? HBASE_IO_DONE : hbase_link_establish(link);
    while (io == HBASE_IO_DONE && call->written < call->request.size) {
        bool greeting = connection->greeting.size > 0;
        struct slice rest = slice_skip(buffer_slice(&call->request), call->written);
        size_t count = 0;
        io = hbase_link_write(link, greeting ? connection->greeting : rest, &count);
        if (greeting)
            connection->greeting = slice_skip(connection->greeting, count);
        else
            call->written += count;
        HBASE_COUNT(caller, bytes_sent, count);
    }
    if (io == HBASE_IO_DONE) {
        call->state = HBASE_CALL_SENT;
        link->events = POLLIN;
    }
    return io;
}

/* Does what can be done without waiting. */
static enum status advance(struct hbase_call *call, const struct hbase_caller *caller,
                           struct error *err)
{
    const struct hbase_link *link = &call->connection->link;
    bool sending = call->state == HBASE_CALL_SENDING;
    enum hbase_io io = sending ? transmit(call, caller) : HBASE_IO_DONE;
    /* A server that hangs up on a request may have said why. */
    if (!sending || (io == HBASE_IO_BROKEN && link->established)) {
        TRY(receive(call, caller, &io, err));
        if (call->connection == NULL)
            return STATUS_OK;
        if (sending && io == HBASE_IO_WAIT)
            io = HBASE_IO_BROKEN;
    }
    if (io == HBASE_IO_REJECTED)
        return error_set(err, SQLSTATE_INVALID_AUTHORIZATION, "TLS with HBase at %s failed: %s",
                         call->peer->name, link->fault);
    if (io == HBASE_IO_BROKEN)
        set_back(call, link->fault);
    else if (link->established)
        call->deadline = clock_monotonic() + patience_of(call);
    return STATUS_OK;
}

/* After an error the connection's state is unknown. */
static enum status advance_or_drop(struct hbase_call *call, const struct hbase_caller *caller,
                                   struct error *err)
{
    if (advance(call, caller, err) == STATUS_OK)
        return STATUS_OK;
    call->state = HBASE_CALL_IDLE;
    hbase_call_abandon(call);
    return STATUS_ERROR;
}

enum status hbase_call_start(struct hbase_call *call, const struct hbase_caller *caller,
                             struct hbase_peer *peer, struct error *err)
{
    assert(call->state == HBASE_CALL_IDLE);
    TRY(buffer_check(&call->request, err));
    store_u32(call->request.data, __builtin_bswap32((uint32_t)(call->request.size - 4)));
    TRY_ALLOC(call->connection = hbase_peer_borrow(peer, call->service), err);
    call->peer = peer;
    call->state = HBASE_CALL_SENDING;
    call->written = 0;
    if (!call->connection->link.established)
        call->deadline = clock_monotonic() + peer->peers->connect_time;
    buffer_clear(&call->reply);
    HBASE_COUNT(caller, calls, 1);
    return advance_or_drop(call, caller, err);
}

static bool short_of(const struct hbase_call *call, enum hbase_call_state goal)
{
    return call->state != HBASE_CALL_IDLE && call->state < goal;
}

static enum status poll_calls(struct hbase_call *const *calls, struct pollfd *polls, size_t count,
                              enum hbase_call_state goal, const struct hbase_caller *caller,
                              struct error *err)
{
    int64_t interval = caller->cancel != NULL ? HBASE_CANCEL_INTERVAL : 10 * HBASE_CANCEL_INTERVAL;
    for (;;) {
        bool waiting = false;
        for (size_t i = 0; i < count; i++) {
            polls[i] = (struct pollfd){.fd = -1};
            if (short_of(calls[i], goal)) {
                const struct hbase_link *link = &calls[i]->connection->link;
                polls[i] = (struct pollfd){link->socket, link->events};
                waiting = true;
            }
        }
        if (!waiting)
            return STATUS_OK;
        TRY(cancel_check(caller->cancel, err));
        int ready = poll(polls, count, (int)(interval / MICROS_PER_MILLI));
        if (ready < 0 && errno != EINTR)
            return error_system(err, errno, "could not wait for HBase");
        for (size_t i = 0; ready >= 0 && i < count; i++) {
            if (polls[i].revents != 0)
                TRY(advance_or_drop(calls[i], caller, err));
            else if (polls[i].fd >= 0 && clock_monotonic() >= calls[i]->deadline)
                set_back(calls[i], "no answer in time");
        }
    }
}

enum status hbase_calls_await(struct hbase_call *const *calls, size_t count,
                              enum hbase_call_state goal, const struct hbase_caller *caller,
                              struct error *err)
{
    struct pollfd few[CALLS_ON_STACK], *polls = few;
    if (count > CALLS_ON_STACK)
        TRY_ALLOC(polls = calloc(count, sizeof *polls), err);
    enum status status = poll_calls(calls, polls, count, goal, caller, err);
    if (polls != few)
        free(polls);
    return status;
}

enum status hbase_call_run(struct hbase_call *call, const struct hbase_caller *caller,
                           struct hbase_peer *peer, const struct hbase_request *request,
                           struct error *err)
{
    hbase_call_prepare(call, request);
    TRY(hbase_call_start(call, caller, peer, err));
    return hbase_calls_await(&call, 1, HBASE_CALL_ANSWERED, caller, err);
}
