#include "cli/terminal/interrupt.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static _Atomic(bennu_conn *) watched;
static atomic_bool pending;

/* A statement that had not quite started misses the request, so it is made again each second. */
static void on_interrupt(int number)
{
    if (number == SIGINT)
        pending = true;
    bennu_conn *conn = watched;
    if (conn != NULL && pending) {
        bennu_interrupt(conn);
        alarm(1);
    }
}

/* Unlike SIG_IGN, a handler is not inherited by the programs that the shell starts. */
static void on_closed_pipe(int number)
{
    (void)number;
}

void interrupt_watch(bennu_conn *conn)
{
    watched = conn;
    /* Without SA_RESTART, so that a read of an idle pipe ends too. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = on_closed_pipe}, NULL);
}

bool interrupt_pending(void)
{
    return pending;
}

void interrupt_clear(void)
{
    pending = false;
    alarm(0);
}

enum status interrupt_check(struct error *err)
{
    if (pending)
        return error_set(err, SQLSTATE_CANCELED, "canceling statement due to user request");
    return STATUS_OK;
}

bool interrupt_wait(int descriptor, double seconds)
{
    struct pollfd input = {.fd = descriptor, .events = POLLIN};
    struct timespec timeout = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};
    /* Blocked until ppoll() waits, or a signal between the test and the wait would be lost. */
    sigset_t blocked;
    sigset_t previous;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGINT);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    bool undisturbed = !pending && ppoll(&input, 1, seconds < 0 ? NULL : &timeout, &previous) >= 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return undisturbed;
}
