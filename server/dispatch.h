/*
 * Shares the sessions' threads, so that one of them answers many short requests in a row. Putting a
 * thread to sleep and waking another costs more than a short statement does.
 *
 * Sessions sit at tables, and each brings its thread along. At a table one thread runs: it waits
 * for any session's socket, and serves that session until its input is used up. The others sleep.
 * One is woken to take over when the runner says that it will wait, when it has been with one
 * session for a millisecond, or when many sessions are ready. As there is a thread for each
 * session, no request waits for another's statement to end.
 */
#pragma once

#include "base/error.h"

struct dispatcher;

/* A session's place. All of it is the dispatcher's. */
struct seat {
    struct dispatch_table *table; /* NULL if it has none; it then keeps its own thread. */
    int fd;
    uint32_t number;
    enum { SEAT_SERVED, SEAT_IDLE, SEAT_READY } state;
    bool muted;          /* Its socket is left out of the table's waits. */
    uint64_t idle_since; /* The table's count of waits. */
    uint64_t shift;      /* The table's, if the thread that serves it counts as a runner. */
    struct seat *next_ready;
};

MUST_USE enum status dispatcher_create(unsigned table_count, struct dispatcher **dispatcher,
                                       struct error *err);
/* No seat may be taken. Accepts NULL. */
void dispatcher_free(struct dispatcher *dispatcher);

/* For a zeroed seat, which the calling thread is serving. It gets no table if resources lack. */
void dispatch_join(struct dispatcher *dispatcher, struct seat *seat, int fd);
/* Gives up a seat that has a table and no input, and waits for one, maybe the same, with input. */
struct seat *dispatch_exchange(struct seat *seat);
/* Says that serving the seat will take a while, so that another thread runs the table. */
void dispatch_step_aside(struct seat *seat);
/* Ends the seat, before its socket is closed. The calling thread must serve no other. */
void dispatch_leave(struct seat *seat);
