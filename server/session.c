/* A client's session: the loop over its messages, and the simple query protocol. */
#include <stdlib.h>

#include "server/copy.h"
#include "server/extended.h"
#include "server/login.h"
#include "server/reply.h"
#include "server/run.h"

#define KEPT_QUERY_SIZE ((size_t)64 << 10)
/* Beside a turn this long, waking another thread costs little. */
#define SLOW_TURN_MICROS 100

static enum status run_next(struct peer *peer, struct slice sql, size_t *done, struct error *err)
{
    struct slice rest = slice_skip(sql, *done);
    struct run run = {.describe = true};
    size_t used;
    enum status status = STATUS_OK;
    if (bennu_prepare_next(peer->conn, rest.data, rest.size, &run.stmt, &used) != BENNU_OK) {
        status = error_from_connection(err, peer->conn);
    } else if (run.stmt == NULL) {
        if (*done == 0)
            wire_send(&peer->wire, 'I', SLICE(""));
        used = rest.size;
    } else {
        run.sql = slice_make(rest.data, used);
        rest = slice_skip(rest, used);
        /* The statements of one message are one transaction. */
        if (run_next_token(&rest).size > 0)
            bennu_batch_begin(peer->conn);
        status = run_statement(peer, &run, err);
        bennu_finalize(run.stmt);
    }
    if (status == STATUS_OK)
        *done += used;
    else if (err->position != 0)
        err->position += *done;
    return status;
}

static enum status simple_query(struct peer *peer, struct message *message, struct slice *sql,
                                struct error *err)
{
    if (peer->query.capacity > KEPT_QUERY_SIZE)
        buffer_free(&peer->query);
    buffer_clear(&peer->query);
    buffer_append(&peer->query, message_text(message));
    TRY(message_finish(message, err));
    TRY(buffer_check(&peer->query, err));
    *sql = buffer_slice(&peer->query);
    size_t done = 0;
    do
        TRY(run_next(peer, *sql, &done, err));
    while (done < sql->size);
    return STATUS_OK;
}

static void fail(struct peer *peer, const struct error *err, struct slice sql)
{
    bennu_fail_transaction(peer->conn);
    if (!atomic_load(&peer->terminated))
        reply_error(&peer->wire, "ERROR", err, sql);
}

/* Commits what the client has sent since it was last told that the server is ready. */
static void synchronize(struct peer *peer)
{
    struct error err;
    if (bennu_batch_end(peer->conn) != BENNU_OK) {
        error_from_connection(&err, peer->conn);
        fail(peer, &err, SLICE(""));
    }
    if (bennu_transaction_state(peer->conn) != BENNU_IN_TRANSACTION)
        extended_close_portals(peer);
    peer->skipping = false;
    if (!atomic_load(&peer->terminated))
        reply_ready(peer);
}

/* Fails only if the session must end. */
static enum status handle(struct peer *peer, struct message *message, struct error *err)
{
    struct slice sql = SLICE("");
    if (message->type == '\0' || strchr("QPBDECSHFdcf", message->type) == NULL)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid frontend message type %d",
                         (uint8_t)message->type);
    if (peer->skipping && message->type != 'S')
        return STATUS_OK;
    switch (message->type) {
    case 'Q':
        if (simple_query(peer, message, &sql, err) != STATUS_OK)
            fail(peer, err, sql);
        synchronize(peer);
        break;
    case 'F':
        error_set(err, SQLSTATE_UNSUPPORTED, "function call messages are not supported");
        fail(peer, err, sql);
        synchronize(peer);
        break;
    case 'S':
        synchronize(peer);
        break;
    case 'H':
        wire_flush(&peer->wire);
        break;
    case 'd': /* The rest of a COPY that has failed. */
    case 'c':
    case 'f':
        break;
    default:
        peer->skipping = extended_handle(peer, message, &sql, err) != STATUS_OK;
        if (peer->skipping)
            fail(peer, err, sql);
    }
    return STATUS_OK;
}

static void step_aside(void *context)
{
    struct peer *peer = context;
    peer->waited = true;
    dispatch_step_aside(&peer->seat);
}

static enum status read_message(struct peer *peer, struct message *message, bool *ended,
                                struct error *err)
{
    enum wire_result result = wire_read(&peer->wire, true, MESSAGE_SIZE_MAX, message);
    if (atomic_load(&peer->terminated)) {
        peer->wire.broken = false; /* Only its reading side was shut. */
        return error_set(err, SQLSTATE_SHUTTING_DOWN,
                         "terminating connection due to administrator command");
    }
    if (result == WIRE_BAD_LENGTH)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "invalid message length: the limit is %zu MiB", MESSAGE_SIZE_MAX >> 20);
    *ended = result == WIRE_CLOSED || message->type == 'X';
    return STATUS_OK;
}

/* Sends what is waiting if the session has no input, and says whether its thread may leave it. */
static bool comes_to_rest(struct peer *peer)
{
    if (peer->seat.table == NULL || !wire_is_drained(&peer->wire))
        return false;
    wire_flush(&peer->wire);
    return !peer->wire.broken;
}

/* Handles messages for as long as there are any. */
static enum status take_turn(struct peer *peer, bool *ended, struct error *err)
{
    struct message message;
    TRY(read_message(peer, &message, ended, err));
    if (peer->slow)
        dispatch_step_aside(&peer->seat);
    peer->waited = false;
    for (int64_t start = clock_monotonic(); !*ended;) {
        TRY(handle(peer, &message, err));
        if (wire_is_drained(&peer->wire))
            peer->slow = !peer->waited && clock_monotonic() - start > SLOW_TURN_MICROS;
        if (comes_to_rest(peer))
            break;
        TRY(read_message(peer, &message, ended, err));
    }
    return STATUS_OK;
}

/* `*peer` is then the session that has ended. */
static enum status converse(struct peer **peer, struct error *err)
{
    struct peer *own = *peer;
    TRY(login_run(own, err));
    if (own->conn == NULL)
        return STATUS_OK;
    bennu_set_log(own->conn, reply_notice, own);
    bennu_set_copy(own->conn, copy_read, copy_write, own);
    bennu_set_wait(own->conn, step_aside, own);
    reply_ready(own);
    dispatch_join(own->server->dispatcher, &own->seat, own->wire.fd);
    for (bool ended = false, rests = comes_to_rest(own); !ended; rests = true) {
        if (rests)
            *peer = CONTAINER_OF(dispatch_exchange(&(*peer)->seat), struct peer, seat);
        TRY(take_turn(*peer, &ended, err));
    }
    return STATUS_OK;
}

struct peer *peer_serve(struct peer *peer)
{
    struct error err;
    enum status status = converse(&peer, &err);
    dispatch_leave(&peer->seat);
    if (status != STATUS_OK && !peer->wire.broken) {
        if (!atomic_load(&peer->server->stopping))
            server_log("ended a connection from %s: %s", peer->address, err.message);
        reply_error(&peer->wire, "FATAL", &err, SLICE(""));
    }
    extended_close_portals(peer);
    extended_forget_statements(peer);
    bennu_disconnect(server_dismiss(peer));
    wire_flush(&peer->wire);
    buffer_free(&peer->query);
    for (size_t i = 0; i < REPORTED_SETTINGS; i++)
        free(peer->reported[i]);
    return peer;
}
