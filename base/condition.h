/* Condition variables whose waits end at a time on clock_monotonic(). */
#pragma once

#include <pthread.h>
#include <time.h>

#include "base/clock.h"

static inline void condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

static inline void condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                        int64_t until)
{
    struct timespec time = {until / MICROS_PER_SECOND, until % MICROS_PER_SECOND * 1000};
    pthread_cond_timedwait(condition, mutex, &time);
}
