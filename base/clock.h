/* Time, in microseconds, and the signal that stops a running statement. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

#define MICROS_PER_MILLI INT64_C(1000)
#define MICROS_PER_SECOND INT64_C(1000000)

/* Since 1970-01-01 UTC. May step backwards. */
int64_t clock_wall(void);
/* Since an arbitrary start. Never steps backwards. */
int64_t clock_monotonic(void);
void clock_sleep(int64_t micros);

/* Long loops and waits call cancel_check() at least every few milliseconds. */
struct cancel {
    atomic_bool requested;              /* Any thread, or a signal handler, may set it. */
    int64_t deadline;                   /* On clock_monotonic(); 0 for none. */
    void (*before_wait)(void *context); /* May be NULL. */
    void *wait_context;
};

/* Fails with 57014 once the statement should stop. `cancel` may be NULL. */
MUST_USE enum status cancel_check(const struct cancel *cancel, struct error *err);

/* Tells the statement's owner that its thread is about to wait for a lock or a sync. */
static inline void cancel_announce_wait(const struct cancel *cancel)
{
    if (cancel != NULL && cancel->before_wait != NULL)
        cancel->before_wait(cancel->wait_context);
}
