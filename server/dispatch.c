#include "server/dispatch.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/condition.h"

#define EVENTS_MAX 64
/* With this many sessions ready, a table gets a second runner: their work outlasts its waking. */
#define BACKLOG 4
/* How often one sleeper looks whether the runners are stuck, until they have long been idle. */
#define WATCH_INTERVAL MICROS_PER_MILLI
#define IDLE_WATCHES_MAX 20

/* The mutex guards all of it, and its seats. */
struct dispatch_table {
    pthread_mutex_t mutex;
    int epoll;
    struct buffer seats; /* By number: a pointer, or NULL. An event may outlive its seat. */
    uint32_t seat_count;
    struct seat *first_ready;
    struct seat *last_ready;
    uint32_t ready_count;
    uint32_t held_up; /* The first so many have waited for a stuck runner, and each get a thread. */

    uint64_t shift; /* Raising it stops all present runners from counting. Never 0. */
    uint32_t runners;
    bool waiting;   /* A runner is waiting for the sockets. */
    uint64_t waits; /* How many times one has begun to. */
    uint64_t turns; /* How many times one has taken a seat. */

    pthread_cond_t wake;
    uint32_t sleepers; /* Beside the watcher. */
    pthread_cond_t wake_watcher;
    enum { WATCHER_NONE, WATCHER_ALERT, WATCHER_DOZING } watcher;
};

struct dispatcher {
    unsigned table_count;
    struct dispatch_table tables[];
};

enum status dispatcher_create(unsigned table_count, struct dispatcher **dispatcher,
                              struct error *err)
{
    struct dispatcher *made;
    TRY_ALLOC(made = calloc(1, sizeof *made + table_count * sizeof *made->tables), err);
    for (; made->table_count < table_count; made->table_count++) {
        struct dispatch_table *table = &made->tables[made->table_count];
        if ((table->epoll = epoll_create1(EPOLL_CLOEXEC)) < 0)
            break; /* Sessions are served with fewer tables too, or none. */
        pthread_mutex_init(&table->mutex, NULL);
        pthread_cond_init(&table->wake, NULL);
        condition_init(&table->wake_watcher);
        table->shift = 1;
    }
    *dispatcher = made;
    return STATUS_OK;
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    for (unsigned i = 0; dispatcher != NULL && i < dispatcher->table_count; i++) {
        struct dispatch_table *table = &dispatcher->tables[i];
        close(table->epoll);
        buffer_free(&table->seats);
        pthread_cond_destroy(&table->wake_watcher);
        pthread_cond_destroy(&table->wake);
        pthread_mutex_destroy(&table->mutex);
    }
    free(dispatcher);
}

/* ---- Seats: under the table's mutex ---- */

static struct seat **seats_of(const struct dispatch_table *table)
{
    return (struct seat **)(void *)table->seats.data;
}

static bool watch_socket(struct seat *seat, int operation, bool muted)
{
    /* A hang-up cannot be masked, but with EPOLLONESHOT it is told only once. */
    struct epoll_event event = {muted ? EPOLLONESHOT : EPOLLIN, {.u32 = seat->number}};
    seat->muted = muted;
    return epoll_ctl(seat->table->epoll, operation, seat->fd, &event) == 0;
}

static bool add_seat(struct dispatch_table *table, struct seat *seat)
{
    const size_t size = sizeof(struct seat *);
    while (seat->number < table->seats.size / size && seats_of(table)[seat->number] != NULL)
        seat->number++;
    if (seat->number == table->seats.size / size) {
        table->seats.failed = false;
        buffer_repeat(&table->seats, 0, size);
    }
    if (seat->number == table->seats.size / size || !watch_socket(seat, EPOLL_CTL_ADD, true))
        return false;
    seats_of(table)[seat->number] = seat;
    table->seat_count++;
    return true;
}

static void note_event(struct dispatch_table *table, struct seat *seat)
{
    if (seat == NULL || seat->muted)
        return;
    if (seat->state == SEAT_SERVED)
        watch_socket(seat, EPOLL_CTL_MOD, true);
    /* If it was still served when the wait began, the input may be gone. If not, the next tells. */
    if (seat->state != SEAT_IDLE || seat->idle_since == table->waits)
        return;
    seat->state = SEAT_READY;
    seat->next_ready = NULL;
    *(table->ready_count++ > 0 ? &table->last_ready->next_ready : &table->first_ready) = seat;
    table->last_ready = seat;
}

/* ---- Threads: under the table's mutex ---- */

static uint32_t runners_wanted(const struct dispatch_table *table)
{
    return 1 + (table->ready_count >= BACKLOG);
}

/* Unlocks the table and only then wakes those it needs, who would else wait for the mutex. */
static void unlock_and_call(struct dispatch_table *table, bool needs_watcher)
{
    bool needs_runner = table->runners < runners_wanted(table);
    bool calls_watcher = (needs_runner && table->sleepers == 0) ||
                         (needs_watcher && table->watcher == WATCHER_DOZING);
    bool calls_sleeper = needs_runner || (needs_watcher && table->watcher == WATCHER_NONE);
    pthread_mutex_unlock(&table->mutex);
    if (calls_sleeper)
        pthread_cond_signal(&table->wake);
    if (calls_watcher)
        pthread_cond_signal(&table->wake_watcher);
}

static void stop_running(struct dispatch_table *table, struct seat *seat)
{
    table->runners -= seat->shift == table->shift;
    seat->shift = 0;
}

static void wait_for_sockets(struct dispatch_table *table)
{
    struct epoll_event events[EVENTS_MAX];
    table->waiting = true;
    table->waits++;
    pthread_mutex_unlock(&table->mutex);
    int count = epoll_wait(table->epoll, events, EVENTS_MAX, -1);
    pthread_mutex_lock(&table->mutex);
    table->waiting = false;
    for (int i = 0; i < count; i++)
        note_event(table, seats_of(table)[events[i].data.u32]);
}

/* Returns when a runner is wanted. */
static void watch_runners(struct dispatch_table *table)
{
    table->watcher = WATCHER_ALERT;
    for (unsigned idle = 0; table->runners >= runners_wanted(table);) {
        uint64_t turns = table->turns;
        int64_t until = clock_monotonic() + WATCH_INTERVAL;
        condition_wait_until(&table->wake_watcher, &table->mutex, until);
        idle = table->turns == turns ? idle + 1 : 0;
        if (idle > 0 && !table->waiting && clock_monotonic() >= until) {
            table->shift++;
            table->runners = 0;
            table->held_up = table->ready_count;
        } else if (idle >= IDLE_WATCHES_MAX && table->waiting) {
            table->watcher = WATCHER_DOZING;
            pthread_cond_wait(&table->wake_watcher, &table->mutex);
            table->watcher = WATCHER_ALERT;
            idle = 0;
        }
    }
    table->watcher = WATCHER_NONE;
}

static void become_runner(struct dispatch_table *table)
{
    while (table->runners >= runners_wanted(table)) {
        if (table->watcher == WATCHER_NONE) {
            watch_runners(table);
        } else {
            table->sleepers++;
            pthread_cond_wait(&table->wake, &table->mutex);
            table->sleepers--;
        }
    }
    table->runners++;
}

static struct seat *take_ready_seat(struct dispatch_table *table)
{
    struct seat *seat = table->first_ready;
    table->first_ready = seat->next_ready;
    table->ready_count--;
    table->turns++;
    seat->state = SEAT_SERVED;
    seat->shift = table->shift;
    if (table->held_up > 0) {
        table->held_up--;
        stop_running(table, seat);
    }
    return seat;
}

/* ---- Sessions ---- */

void dispatch_join(struct dispatcher *dispatcher, struct seat *seat, int fd)
{
    struct dispatch_table *emptiest = NULL;
    uint32_t fewest = UINT32_MAX;
    for (unsigned i = 0; dispatcher != NULL && i < dispatcher->table_count; i++) {
        struct dispatch_table *table = &dispatcher->tables[i];
        pthread_mutex_lock(&table->mutex);
        if (table->seat_count < fewest)
            fewest = (emptiest = table)->seat_count;
        pthread_mutex_unlock(&table->mutex);
    }
    if (emptiest == NULL)
        return;
    pthread_mutex_lock(&emptiest->mutex);
    *seat = (struct seat){emptiest, fd};
    if (!add_seat(emptiest, seat))
        seat->table = NULL;
    pthread_mutex_unlock(&emptiest->mutex);
}

struct seat *dispatch_exchange(struct seat *seat)
{
    struct dispatch_table *table = seat->table;
    pthread_mutex_lock(&table->mutex);
    stop_running(table, seat);
    seat->state = SEAT_IDLE;
    seat->idle_since = table->waits;
    if (seat->muted)
        watch_socket(seat, EPOLL_CTL_MOD, false);
    become_runner(table);
    while (table->ready_count == 0)
        wait_for_sockets(table);
    seat = take_ready_seat(table);
    unlock_and_call(table, true);
    return seat;
}

void dispatch_step_aside(struct seat *seat)
{
    if (seat->table == NULL)
        return;
    pthread_mutex_lock(&seat->table->mutex);
    stop_running(seat->table, seat);
    unlock_and_call(seat->table, false);
}

void dispatch_leave(struct seat *seat)
{
    struct dispatch_table *table = seat->table;
    if (table == NULL)
        return;
    pthread_mutex_lock(&table->mutex);
    epoll_ctl(table->epoll, EPOLL_CTL_DEL, seat->fd, NULL);
    seats_of(table)[seat->number] = NULL;
    table->seat_count--;
    stop_running(table, seat);
    seat->table = NULL;
    unlock_and_call(table, false);
}
