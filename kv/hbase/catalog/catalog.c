#include "kv/hbase/catalog/catalog.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#define MEMBER_BEAT (10 * MICROS_PER_SECOND)
#define MEMBER_SILENCE_MILLIS 60000
/* A process that cannot say goodbye in this time is struck off later. */
#define FAREWELL_TIME (3 * MICROS_PER_SECOND)
#define DATABASE_NAME_SIZE_MAX 48

enum status hbase_catalog_draw(uint64_t *number, struct error *err)
{
    if (getentropy(number, sizeof *number) != 0)
        return error_system(err, errno, "could not draw a random number");
    *number |= 1;
    return STATUS_OK;
}

struct ledger hbase_catalog_ledger(const struct hbase_catalog *catalog, const struct cancel *cancel)
{
    return (struct ledger){{catalog->store->client, cancel}, catalog->database, catalog->process};
}

/* ---- Editions ---- */

struct hbase_edition *hbase_catalog_hold(struct hbase_catalog *catalog)
{
    pthread_mutex_lock(&catalog->mutex);
    struct hbase_edition *edition = hbase_edition_ref(catalog->newest);
    pthread_mutex_unlock(&catalog->mutex);
    return edition;
}

void hbase_catalog_publish(struct hbase_catalog *catalog, struct hbase_edition *edition)
{
    pthread_mutex_lock(&catalog->mutex);
    if (edition->number > catalog->newest->number) {
        hbase_edition_assign(&catalog->newest, edition);
        catalog->newest_number = edition->number;
    }
    pthread_mutex_unlock(&catalog->mutex);
}

static enum status check_database(const struct hbase_catalog *catalog,
                                  const struct ledger_state *state, struct error *err)
{
    if (state->birth == catalog->birth)
        return STATUS_OK;
    return error_set(err, SQLSTATE_UNDEFINED_DATABASE,
                     "the database was removed from the HBase cluster while it was open");
}

static const struct ledger_member *find_self(const struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->members.count; i++)
        if (ledger->members.items[i].process == ledger->process)
            return &ledger->members.items[i];
    return NULL;
}

/* Reads the state as a member, which a process that was struck off first becomes again. */
static enum status read_as_member(const struct hbase_catalog *catalog, struct ledger *ledger,
                                  bool all_members, struct error *err)
{
    for (;;) {
        TRY(ledger_read(ledger, all_members, err));
        TRY(check_database(catalog, &ledger->state, err));
        if (find_self(ledger) != NULL)
            return STATUS_OK;
        TRY(ledger_set_member(ledger, true, err));
    }
}

static enum status fetch_edition(struct hbase_catalog *catalog, struct ledger *ledger,
                                 struct error *err)
{
    struct hbase_edition *earlier = hbase_catalog_hold(catalog), *edition;
    enum status status = ledger_read_edition(ledger, earlier, &edition, err);
    hbase_edition_unref(earlier);
    TRY(status);
    status = check_database(catalog, &ledger->state, err);
    if (status == STATUS_OK)
        hbase_catalog_publish(catalog, edition);
    hbase_edition_unref(edition);
    return status;
}

enum status hbase_catalog_refresh(struct hbase_catalog *catalog, struct ledger *ledger,
                                  struct error *err)
{
    const struct ledger_state *state = &ledger->state;
    int64_t asked_at;
    do {
        asked_at = clock_monotonic();
        TRY(read_as_member(catalog, ledger, false, err));
        if (state->edition > catalog->newest_number)
            TRY(fetch_edition(catalog, ledger, err));
    } while (find_self(ledger) == NULL);

    uint64_t closed = 0;
    for (size_t i = 0; i < state->loose_ends.count; i++)
        closed |= object_bit(state->loose_ends.items[i].object);
    pthread_mutex_lock(&catalog->mutex);
    if (state->sequence >= catalog->sequence) {
        catalog->sequence = state->sequence;
        catalog->closed_objects = closed;
    }
    catalog->lease_end = MAX(catalog->lease_end, asked_at + CATALOG_LEASE);
    pthread_mutex_unlock(&catalog->mutex);
    return STATUS_OK;
}

/* ---- Members ---- */

enum status hbase_catalog_find_others(struct hbase_catalog *catalog, struct ledger *ledger,
                                      struct error *err)
{
    for (bool done = false; !done;) {
        TRY(read_as_member(catalog, ledger, true, err));
        /* Our own last sign of life tells the server's time, to within a beat. */
        int64_t now = find_self(ledger)->seen_at;
        size_t kept = 0;
        for (size_t i = 0; i < ledger->members.count; i++) {
            struct ledger_member member = ledger->members.items[i];
            if (member.seen_at < now - MEMBER_SILENCE_MILLIS)
                TRY(ledger_add_eviction(ledger, member, err));
            else if (member.process != catalog->process)
                ledger->members.items[kept++] = member;
        }
        ledger->members.count = kept;
        if (ledger->changes.count == 0)
            return STATUS_OK;
        ledger->state.eviction = ledger_advance(ledger);
        TRY(ledger_swap(ledger, &done, err));
    }
    return STATUS_OK;
}

static enum status renew_turn(struct ledger *ledger, uint64_t holder, struct error *err)
{
    bool swapped; /* A swap that beat ours shows life as well. */
    TRY(ledger_read(ledger, false, err));
    ledger_advance(ledger);
    return ledger->state.holder == holder ? ledger_swap(ledger, &swapped, err) : STATUS_OK;
}

/* A failed renewal is only tried again: whoever relies on one checks that it still holds. */
static void *keep(void *argument)
{
    struct hbase_catalog *catalog = argument;
    struct ledger ledger = hbase_catalog_ledger(catalog, &catalog->stop);
    struct error ignored;
    int64_t renewed_at = clock_monotonic();
    pthread_mutex_lock(&catalog->mutex);
    while (!catalog->stop.requested) {
        int64_t due = renewed_at + MEMBER_BEAT;
        if (catalog->holder != 0)
            due = MIN(due, clock_monotonic() + CATALOG_BEAT);
        struct timespec until = {due / MICROS_PER_SECOND, due % MICROS_PER_SECOND * 1000};
        if (pthread_cond_timedwait(&catalog->wake, &catalog->mutex, &until) != ETIMEDOUT)
            continue;
        pthread_mutex_unlock(&catalog->mutex);
        uint64_t holder = catalog->holder;
        if (holder != 0)
            (void)!renew_turn(&ledger, holder, &ignored);
        if (clock_monotonic() >= renewed_at + MEMBER_BEAT) {
            (void)!ledger_set_member(&ledger, true, &ignored);
            renewed_at = clock_monotonic();
        }
        pthread_mutex_lock(&catalog->mutex);
    }
    pthread_mutex_unlock(&catalog->mutex);
    ledger_free(&ledger);
    return NULL;
}

void hbase_catalog_keep_turn(struct hbase_catalog *catalog, uint64_t holder)
{
    pthread_mutex_lock(&catalog->mutex);
    catalog->holder = holder;
    pthread_cond_signal(&catalog->wake);
    pthread_mutex_unlock(&catalog->mutex);
}

/* ---- Opening and closing ---- */

static enum status check_name(const char *name, struct error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (name[size] == '\0' && size <= DATABASE_NAME_SIZE_MAX)
        return STATUS_OK;
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "\"%s\" cannot name a database on HBase",
              name);
    return error_hint(err, "Use up to %d lower-case letters, digits and underscores.",
                      DATABASE_NAME_SIZE_MAX);
}

static enum status report_absent(const struct hbase_catalog *catalog, struct error *err)
{
    if (catalog->database[0] == '\0')
        return error_set(err, SQLSTATE_UNDEFINED_DATABASE,
                         "there is no database on the HBase cluster");
    return error_set(err, SQLSTATE_UNDEFINED_DATABASE,
                     "there is no database \"%s\" on the HBase cluster", catalog->database);
}

/* Another process may be making the table just now. */
static enum status read_new_table(struct ledger *ledger, struct error *err)
{
    int64_t end = clock_monotonic() + hbase_client_retry_time(ledger->caller.client);
    TRY(ledger_create_table(ledger, err));
    while (ledger_read(ledger, false, err) != STATUS_OK) {
        if (!error_is(err, SQLSTATE_UNDEFINED_TABLE) || clock_monotonic() > end)
            return STATUS_ERROR;
        clock_sleep(CATALOG_LEASE);
    }
    return STATUS_OK;
}

static enum status find_database(struct hbase_catalog *catalog, struct ledger *ledger,
                                 bool may_create, struct error *err)
{
    struct ledger_state *state = &ledger->state;
    if (ledger_read(ledger, false, err) != STATUS_OK) {
        if (!error_is(err, SQLSTATE_UNDEFINED_TABLE))
            return STATUS_ERROR;
        if (!may_create)
            return report_absent(catalog, err);
        TRY(read_new_table(ledger, err));
    }
    while (state->stored.size == 0) {
        bool swapped;
        if (!may_create)
            return report_absent(catalog, err);
        state->birth = state->edition = ledger_advance(ledger);
        state->next_space = STORE_ROOT_SPACE + 1;
        TRY(ledger_swap(ledger, &swapped, err));
        TRY(ledger_read(ledger, false, err));
    }
    catalog->birth = state->birth;
    return STATUS_OK;
}

static enum status join(struct hbase_catalog *catalog, struct ledger *ledger, bool may_create,
                        struct error *err)
{
    TRY(check_name(catalog->database, err));
    TRY(hbase_edition_create(0, &catalog->newest, err));
    TRY(find_database(catalog, ledger, may_create, err));
    TRY(ledger_set_member(ledger, true, err));
    TRY(hbase_catalog_refresh(catalog, ledger, err));
    TRY(thread_start(&catalog->keeper, keep, catalog, err));
    catalog->has_keeper = true;
    return STATUS_OK;
}

enum status hbase_catalog_open(struct hbase_store *store, bool may_create, struct error *err)
{
    struct hbase_catalog *catalog;
    TRY_ALLOC(store->catalog = catalog = calloc(1, sizeof *catalog), err);
    catalog->store = store;
    catalog->database = hbase_client_database(store->client);
    pthread_mutex_init(&catalog->mutex, NULL);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&catalog->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    TRY(hbase_catalog_draw(&catalog->process, err));

    struct ledger ledger = hbase_catalog_ledger(catalog, NULL);
    enum status status = join(catalog, &ledger, may_create, err);
    ledger_free(&ledger);
    return status;
}

static void leave(struct hbase_catalog *catalog)
{
    struct cancel limit = {.deadline = clock_monotonic() + FAREWELL_TIME};
    struct ledger ledger = hbase_catalog_ledger(catalog, &limit);
    struct error ignored;
    (void)!ledger_set_member(&ledger, false, &ignored);
    ledger_free(&ledger);
}

void hbase_catalog_close(struct hbase_catalog *catalog)
{
    if (catalog == NULL)
        return;
    catalog->stop.requested = true;
    hbase_catalog_keep_turn(catalog, 0);
    if (catalog->has_keeper)
        pthread_join(catalog->keeper, NULL);
    if (catalog->birth != 0)
        leave(catalog);
    hbase_edition_unref(catalog->newest);
    pthread_cond_destroy(&catalog->wake);
    pthread_mutex_destroy(&catalog->mutex);
    free(catalog);
}
