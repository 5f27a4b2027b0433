/* A client's session: the loop over its messages, and the simple query protocol. */
#include <stdlib.h>

#include "server/copy.h"
#include "server/extended.h"
#include "server/login.h"
#include "server/reply.h"
#include "server/run.h"

#define KEPT_QUERY_SIZE ((size_t)64 << 10)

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

static enum status converse(struct peer *peer, struct error *err)
{
    TRY(login_run(peer, err));
    if (peer->conn == NULL)
        return STATUS_OK;
    bennu_set_log(peer->conn, reply_notice, peer);
    bennu_set_copy(peer->conn, copy_read, copy_write, peer);
    reply_ready(peer);
    for (;;) {
        struct message message;
        enum wire_result result = wire_read(&peer->wire, true, MESSAGE_SIZE_MAX, &message);
        if (atomic_load(&peer->terminated)) {
            peer->wire.broken = false; /* Only its reading side was shut. */
            return error_set(err, SQLSTATE_SHUTTING_DOWN,
                             "terminating connection due to administrator command");
        }
        if (result == WIRE_BAD_LENGTH)
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                             "invalid message length: the limit is %zu MiB",
                             MESSAGE_SIZE_MAX >> 20);
        if (result == WIRE_CLOSED || message.type == 'X')
            return STATUS_OK;
        TRY(handle(peer, &message, err));
    }
}

void peer_serve(struct peer *peer)
{
    struct error err;
    if (converse(peer, &err) != STATUS_OK && !peer->wire.broken) {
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
}
