/*
 * One attempt at one remote call. A zeroed call is idle, and a call keeps its buffers from one use
 * to the next. One thread uses it at a time.
 *
 * A failure that another attempt might mend is a setback, not an error.
 */
#pragma once

#include "kv/hbase/client/wire/message.h"
#include "kv/hbase/client/wire/peer.h"
#include "kv/hbase/client/wire/setback.h"

#define HBASE_CANCEL_INTERVAL (10 * MICROS_PER_MILLI)

struct hbase_traffic *hbase_client_totals(struct hbase_client *client);

#define HBASE_COUNT(caller, counter, amount)                                                      \
    do {                                                                                          \
        atomic_fetch_add_explicit(&hbase_client_totals((caller)->client)->counter, amount,        \
                                  memory_order_relaxed);                                          \
        if ((caller)->traffic != NULL)                                                            \
            atomic_fetch_add_explicit(&(caller)->traffic->counter, amount, memory_order_relaxed); \
    } while (0)

enum hbase_call_state {
    HBASE_CALL_IDLE,
    HBASE_CALL_SENDING,
    HBASE_CALL_SENT,
    HBASE_CALL_ANSWERED,
    HBASE_CALL_SET_BACK,
};

struct hbase_request {
    enum hbase_service service;
    const char *method;
    const ProtobufCMessage *message;
    size_t cells_size;
    bool urgent; /* For hbase:meta, whose calls must not queue behind those that wait for it. */
};

struct hbase_call {
    enum hbase_call_state state;
    enum hbase_service service;
    uint32_t id;
    struct hbase_peer *peer;
    struct hbase_connection *connection;
    int64_t patience; /* The longest silence, in microseconds; 0 for the usual. */
    int64_t deadline;
    struct buffer request;
    size_t written;
    struct buffer reply;
    struct arena arena; /* For unpacking the reply; emptied when the next one comes. */
    /* Of an answer, in `reply`. */
    struct slice message;
    struct slice cells;
    struct hbase_setback setback;
};

void hbase_call_free(struct hbase_call *call);
/* Frees a buffer that an unusually large call has left, which an idle session would keep. */
void hbase_buffer_trim(struct buffer *buffer);
/* Makes the call idle. The server may still carry it out. */
void hbase_call_abandon(struct hbase_call *call);

/* Writes the request. The caller then appends its cells, if it has any, to `call->request`. */
void hbase_call_prepare(struct hbase_call *call, const struct hbase_request *request);
/* Sends as much as can be sent without waiting. */
MUST_USE enum status hbase_call_start(struct hbase_call *call, const struct hbase_caller *caller,
                                      struct hbase_peer *peer, struct error *err);
/* Waits until each of the started calls has reached `goal`, or a later state. */
MUST_USE enum status hbase_calls_await(struct hbase_call *const *calls, size_t count,
                                       enum hbase_call_state goal,
                                       const struct hbase_caller *caller, struct error *err);
/* All three steps, for a request without cells. */
MUST_USE enum status hbase_call_run(struct hbase_call *call, const struct hbase_caller *caller,
                                    struct hbase_peer *peer, const struct hbase_request *request,
                                    struct error *err);
