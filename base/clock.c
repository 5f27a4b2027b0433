#include "base/clock.h"

#include <errno.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * MICROS_PER_SECOND + now.tv_nsec / 1000;
}

int64_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void clock_sleep(int64_t micros)
{
    struct timespec left = {micros / MICROS_PER_SECOND, micros % MICROS_PER_SECOND * 1000};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

enum status cancel_check(const struct cancel *cancel, struct error *err)
{
    if (cancel == NULL)
        return STATUS_OK;
    if (atomic_load_explicit(&cancel->requested, memory_order_relaxed))
        return error_set(err, SQLSTATE_CANCELED, "canceling statement due to user request");
    if (cancel->deadline != 0 && clock_monotonic() >= cancel->deadline)
        return error_set(err, SQLSTATE_CANCELED, "canceling statement due to statement timeout");
    return STATUS_OK;
}
