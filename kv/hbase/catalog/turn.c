#include "kv/hbase/catalog/turn.h"

#include <stdlib.h>

#define TURN_LEASE (5 * CATALOG_BEAT)
#define POLL_PAUSE (20 * MICROS_PER_MILLI)
/* Among this process's locks. No object has this number. */
#define TURN_LOCK (UINT64_C(1) << 62)
/* How often in a row the servers may refuse a write for no reason that the catalog knows. */
#define UNEXPLAINED_REFUSALS_MAX 20

#define SQLSTATE_COMPLETION_UNKNOWN "40003"
#define SQLSTATE_CONNECTION_FAILURE "08006"

/* ---- Waiting ---- */

struct watch {
    int64_t deadline; /* On clock_monotonic(); 0 for none. */
    uint64_t sequence;
    int64_t silence;
};

static struct watch start_watch(const struct hbase_session *session)
{
    int64_t timeout = session->locks.timeout;
    return (struct watch){timeout != 0 ? clock_monotonic() + timeout : 0};
}

/* Only our own pauses count: while the catalog cannot be read, it cannot be renewed either. */
static bool is_vacant(struct watch *watch, const struct ledger_state *state)
{
    watch->silence = state->sequence == watch->sequence ? watch->silence + POLL_PAUSE : 0;
    watch->sequence = state->sequence;
    return state->holder == 0 || watch->silence >= TURN_LEASE;
}

static enum status pause_watch(const struct watch *watch, const struct cancel *cancel,
                               struct error *err)
{
    if (watch->deadline != 0 && clock_monotonic() >= watch->deadline) {
        error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE, "canceling statement due to lock timeout");
        return error_detail(err, "Another process is changing the schema.");
    }
    clock_sleep(POLL_PAUSE);
    return cancel_check(cancel, err);
}

enum status hbase_turn_outwait_others(struct hbase_catalog *catalog, struct ledger *ledger,
                                      struct error *err)
{
    int64_t end = clock_monotonic() + CATALOG_LEASE;
    enum status status = hbase_catalog_find_others(catalog, ledger, err);
    if (status == STATUS_OK && ledger->members.count == 0)
        return STATUS_OK;
    for (int64_t left; (left = end - clock_monotonic()) > 0;)
        clock_sleep(left);
    return status;
}

/* ---- Steps of a holder ---- */

static enum status report_lost(struct error *err)
{
    error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
              "the schema change was undone, as this process fell silent during it");
    return error_hint(err, "Run the statement again.");
}

/* Reads the state, and readies it for a swap. */
static enum status begin_step(struct hbase_change *change, struct error *err)
{
    TRY(ledger_read(&change->ledger, false, err));
    if (change->ledger.state.holder != change->holder)
        return report_lost(err);
    ledger_advance(&change->ledger);
    return STATUS_OK;
}

/* Whoever takes the turn over removes the tables that its holder was filling. */
void hbase_turn_explain_failure(struct store_session *session, struct error *err)
{
    struct hbase_change *change = hbase_session_of(session)->change;
    struct error cause;
    if (change != NULL && change->loose_ends.count > 0 &&
        !error_is(err, SQLSTATE_CONNECTION_FAILURE) && begin_step(change, &cause) != STATUS_OK &&
        error_is(&cause, SQLSTATE_SERIALIZATION_FAILURE))
        *err = cause;
}

static enum status merge_loose_end(struct arena *arena, loose_end_list *ends, struct loose_end end,
                                   struct error *err)
{
    for (struct loose_end *known = ends->items; known < ends->items + ends->count; known++) {
        if (known->space == end.space && slice_equal(known->table, end.table)) {
            known->object = MAX(known->object, end.object);
            known->modified |= end.modified;
            return STATUS_OK;
        }
    }
    TRY_ALLOC(end.table.data = arena_copy(arena, end.table.data, end.table.size), err);
    TRY_PUSH(arena, ends, err, end);
    return STATUS_OK;
}

enum status hbase_turn_note(struct hbase_change *change, struct loose_end end, uint64_t *epoch,
                            struct error *err)
{
    TRY(merge_loose_end(&change->arena, &change->loose_ends, end, err));
    for (bool swapped = false; !swapped;) {
        TRY(begin_step(change, err));
        change->ledger.state.loose_ends = change->loose_ends;
        TRY(ledger_swap(&change->ledger, &swapped, err));
    }
    *epoch = change->ledger.state.sequence;
    return STATUS_OK;
}

enum status hbase_turn_draw_space(struct hbase_change *change, uint32_t *space, struct error *err)
{
    for (bool swapped = false; !swapped;) {
        TRY(begin_step(change, err));
        if (change->ledger.state.next_space == UINT32_MAX)
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                             "a database can create at most %u tables and indexes", UINT32_MAX - 1);
        *space = change->ledger.state.next_space++;
        TRY(ledger_swap(&change->ledger, &swapped, err));
    }
    return STATUS_OK;
}

static enum status restore_descriptor(struct hbase_change *change, const struct hbase_space *space,
                                      struct error *err)
{
    TRY(begin_step(change, err));
    /* A table that others have removed must not keep all later DDL from running. */
    return hbase_table_modify(&change->job, space, err) == STATUS_OK ||
                   error_is(err, SQLSTATE_UNDEFINED_TABLE)
               ? STATUS_OK
               : STATUS_ERROR;
}

/* With `release`, it also gives up the turn. */
static enum status tie_up(struct hbase_change *change, bool release, struct error *err)
{
    loose_end_list strays = {0};
    for (size_t i = 0; i < change->loose_ends.count; i++) {
        struct loose_end end = change->loose_ends.items[i];
        const struct hbase_space *space = hbase_edition_space(change->base, end.space);
        if (space == NULL || !slice_equal(space->table, end.table))
            TRY_PUSH(&change->arena, &strays, err, end);
        else if (end.modified)
            TRY(restore_descriptor(change, space, err));
    }
    TRY(hbase_tables_drop(&change->job, strays.items, strays.count, err));
    for (bool swapped = false; !swapped;) {
        TRY(begin_step(change, err));
        change->ledger.state.loose_ends.count = 0;
        change->ledger.state.holder = release ? 0 : change->holder;
        TRY(ledger_swap(&change->ledger, &swapped, err));
    }
    change->loose_ends.count = 0;
    return STATUS_OK;
}

/* ---- Taking the turn and giving it up ---- */

/* Makes the loose ends that the turn comes with our own. */
static enum status claim(struct hbase_change *change, struct watch *watch,
                         const struct cancel *cancel, struct ledger *ledger, struct error *err)
{
    struct ledger_state *state = &ledger->state;
    for (;;) {
        bool swapped;
        TRY(hbase_catalog_refresh(change->catalog, ledger, err));
        if (state->holder == change->holder)
            break;
        if (!is_vacant(watch, state)) {
            TRY(pause_watch(watch, cancel, err));
            continue;
        }
        ledger_advance(ledger);
        state->holder = change->holder;
        TRY(ledger_swap(ledger, &swapped, err));
        if (swapped)
            break;
    }
    hbase_catalog_keep_turn(change->catalog, change->holder);
    hbase_edition_unref(change->base);
    change->base = hbase_catalog_hold(change->catalog);
    for (size_t i = 0; i < state->loose_ends.count; i++)
        TRY(merge_loose_end(&change->arena, &change->loose_ends, state->loose_ends.items[i], err));
    return STATUS_OK;
}

static void free_change(struct hbase_session *session)
{
    struct hbase_change *change = session->change;
    hbase_catalog_keep_turn(change->catalog, 0);
    hbase_edition_unref(change->base);
    ledger_free(&change->ledger);
    arena_free(&change->arena);
    free(change);
    session->change = NULL;
}

/* Leaves the loose ends that the state has to the next holder. */
static enum status abandon(struct hbase_change *change, struct error *err)
{
    for (bool swapped = false; !swapped;) {
        TRY(begin_step(change, err));
        change->ledger.state.holder = 0;
        TRY(ledger_swap(&change->ledger, &swapped, err));
    }
    return STATUS_OK;
}

static enum status take(struct hbase_session *session, struct watch *watch, struct error *err)
{
    struct hbase_catalog *catalog = session->store->catalog;
    struct hbase_change *change;
    uint64_t holder;
    TRY(lock_acquire(&session->locks, TURN_LOCK, true, NULL, err));
    TRY(hbase_catalog_draw(&holder, err));
    TRY_ALLOC(session->change = change = malloc(sizeof *change), err);
    *change = (struct hbase_change){.catalog = catalog,
                                    .holder = holder,
                                    .ledger = hbase_catalog_ledger(catalog, NULL),
                                    .job = {catalog, &change->ledger.caller, &change->arena}};
    if (claim(change, watch, session->cancel, session->ledger, err) == STATUS_OK &&
        (change->loose_ends.count == 0 || tie_up(change, false, err) == STATUS_OK))
        return STATUS_OK;
    struct error ignored;
    if (change->base != NULL)
        (void)!abandon(change, &ignored);
    free_change(session);
    return STATUS_ERROR;
}

enum status hbase_turn_take(struct hbase_session *session, struct error *err)
{
    struct watch watch = start_watch(session);
    if (session->change != NULL)
        return STATUS_OK;
    if (session->store->options.read_only)
        return error_set(err, SQLSTATE_READ_ONLY_TRANSACTION, "the database is open read-only");
    return take(session, &watch, err);
}

/* Whoever took the turn from us tied up our loose ends, but we may have touched them since. */
static enum status end_turn(struct hbase_change *change, struct error *err)
{
    struct watch watch = {0};
    if (change->loose_ends.count > 0)
        TRY(claim(change, &watch, NULL, &change->ledger, err));
    return tie_up(change, true, err);
}

void hbase_turn_end(struct hbase_session *session)
{
    struct error err;
    if (session->change == NULL)
        return;
    if (end_turn(session->change, &err) != STATUS_OK &&
        !error_is(&err, SQLSTATE_CONNECTION_FAILURE))
        (void)!abandon(session->change, &err);
    free_change(session);
}

/* ---- Committing ---- */

struct leftovers {
    struct arena *arena;
    loose_end_list ends;
};

static enum status add_dropped(void *context, const struct catalog_item *before,
                               const struct catalog_item *after, struct error *err)
{
    struct leftovers *leftovers = context;
    if (after != NULL || before->space == NULL || before->space->mapped)
        return STATUS_OK;
    struct loose_end end = {before->space->id, .table = before->space->table};
    TRY_ALLOC(end.table.data = arena_copy(leftovers->arena, end.table.data, end.table.size), err);
    TRY_PUSH(leftovers->arena, &leftovers->ends, err, end);
    return STATUS_OK;
}

/* The tables that hold no space once `edition` is committed. */
static enum status find_leftovers(struct hbase_change *change, const struct hbase_edition *edition,
                                  loose_end_list *ends, struct error *err)
{
    struct leftovers leftovers = {&change->arena};
    TRY(hbase_edition_compare(change->base, edition, add_dropped, &leftovers, err));
    for (size_t i = 0; i < change->loose_ends.count; i++) {
        struct loose_end end = change->loose_ends.items[i];
        const struct hbase_space *space = hbase_edition_space(edition, end.space);
        if (space != NULL ? !slice_equal(space->table, end.table)
                          : hbase_edition_space(change->base, end.space) == NULL)
            TRY_PUSH(&change->arena, &leftovers.ends, err, end);
    }
    *ends = leftovers.ends;
    return STATUS_OK;
}

static enum status report_unknown(struct error *err)
{
    char cause[sizeof err->message];
    memcpy(cause, err->message, sizeof cause);
    error_set(err, SQLSTATE_COMPLETION_UNKNOWN, "the schema change may or may not have been made");
    return error_detail(err, "HBase's answer was lost: %s.", cause);
}

/* A swap that seems to have failed may have been made, which only the next read can tell. */
static enum status swap_edition(struct hbase_change *change, struct hbase_edition *edition,
                                loose_end_list leftovers, struct error *err)
{
    struct ledger_state *state = &change->ledger.state;
    unsigned failures = 0;
    for (bool swapped = false, sent = false; !swapped; sent = true) {
        enum status status = begin_step(change, err);
        bool changed = sent && state->edition != change->base->number;
        if (changed && (status == STATUS_OK || state->edition == edition->number)) {
            edition->number = state->edition;
            return STATUS_OK;
        }
        if (status != STATUS_OK)
            return changed ? report_unknown(err) : status;
        edition->number = state->edition = state->sequence;
        state->loose_ends = leftovers;
        TRY(ledger_add_difference(&change->ledger, change->base, edition, err));
        if (ledger_swap(&change->ledger, &swapped, err) != STATUS_OK &&
            (error_is(err, SQLSTATE_CONNECTION_FAILURE) || ++failures > 1))
            return report_unknown(err);
    }
    return STATUS_OK;
}

enum status hbase_turn_commit(struct hbase_session *session, struct error *err)
{
    struct hbase_change *change = session->change;
    loose_end_list leftovers;
    enum status status = find_leftovers(change, session->edition, &leftovers, err);
    if (status == STATUS_OK)
        status = swap_edition(change, session->edition, leftovers, err);
    if (status != STATUS_OK) {
        hbase_turn_end(session);
        return STATUS_ERROR;
    }
    hbase_catalog_publish(change->catalog, session->edition);
    hbase_edition_assign(&change->base, session->edition);
    change->loose_ends = leftovers;
    /* A table goes only once no process would read it. Without one, others may have the turn. */
    struct error ignored;
    if (leftovers.count == 0)
        hbase_turn_end(session);
    struct ledger ledger = hbase_catalog_ledger(session->store->catalog, session->cancel);
    (void)!hbase_turn_outwait_others(session->store->catalog, &ledger, &ignored);
    ledger_free(&ledger);
    hbase_turn_end(session);
    return STATUS_OK;
}

/* ---- Writers who meet DDL ---- */

static bool has_loose_end(const struct ledger_state *state, uint32_t space, uint32_t object)
{
    for (size_t i = 0; i < state->loose_ends.count; i++) {
        const struct loose_end *end = &state->loose_ends.items[i];
        if (object != 0 ? end->object == object : end->space == space && end->modified)
            return true;
    }
    return false;
}

/* Takes the turn only to tie up its loose ends, and those of `restored` unless that is NULL. */
static enum status recover(struct hbase_session *session, struct watch *watch,
                           const struct hbase_space *restored, struct error *err)
{
    size_t locks = session->locks.count;
    uint64_t epoch;
    enum status status = take(session, watch, err);
    if (status == STATUS_OK && restored != NULL)
        status = hbase_turn_note(session->change,
                                 (struct loose_end){restored->id, 0, true, restored->table}, &epoch,
                                 err);
    if (status == STATUS_OK && restored != NULL)
        status = tie_up(session->change, false, err);
    hbase_turn_end(session);
    lock_release_to(&session->locks, locks);
    return status;
}

/* Waits for the loose ends of an object, or with 0 for those of a space. */
static enum status await_loose_ends(struct hbase_session *session, uint32_t space, uint32_t object,
                                    bool *waited, struct error *err)
{
    struct hbase_catalog *catalog = session->store->catalog;
    const struct ledger_state *state = &session->ledger->state;
    struct watch watch = start_watch(session);
    for (*waited = false;; *waited = true) {
        TRY(hbase_catalog_refresh(catalog, session->ledger, err));
        if (!has_loose_end(state, space, object))
            return STATUS_OK;
        TRY(is_vacant(&watch, state) ? recover(session, &watch, NULL, err)
                                     : pause_watch(&watch, session->cancel, err));
    }
}

enum status hbase_turn_await_object(struct hbase_session *session, uint32_t object,
                                    struct error *err)
{
    bool waited;
    if (LIKELY((session->store->catalog->closed_objects & object_bit(object)) == 0) ||
        session->change != NULL)
        return STATUS_OK;
    return await_loose_ends(session, 0, object, &waited, err);
}

static bool is_still_newest(struct hbase_catalog *catalog, const struct hbase_space *space)
{
    struct hbase_edition *edition = hbase_catalog_hold(catalog);
    const struct hbase_space *newest = hbase_edition_space(edition, space->id);
    bool same = newest != NULL && newest->epoch == space->epoch;
    hbase_edition_unref(edition);
    return same;
}

/* DDL has come and gone, or else the descriptor was changed by one who had lost the turn. */
static enum status check_descriptor(struct hbase_session *session, const struct hbase_space *space,
                                    struct error *err)
{
    struct arena arena = {0};
    struct table_job job = {session->store->catalog, &session->ledger->caller, &arena};
    struct watch watch = start_watch(session);
    bool current;
    enum status status = hbase_table_is_current(&job, space, &current, err);
    arena_free(&arena);
    TRY(status);
    if (++session->unexplained_refusals > UNEXPLAINED_REFUSALS_MAX)
        return error_set(err, SQLSTATE_WRONG_STATE,
                         "HBase table %.*s refuses writes: it is disabled, or has lost a family",
                         (int)space->table.size, space->table.data);
    return current ? pause_watch(&watch, session->cancel, err)
                   : recover(session, &watch, space, err);
}

enum status hbase_await_fence(struct hbase_session *session, struct hbase_space **space,
                              struct error *err)
{
    struct hbase_catalog *catalog = session->store->catalog;
    bool waited;
    if (session->change != NULL)
        return report_lost(err);
    TRY(await_loose_ends(session, (*space)->id, 0, &waited, err));
    enum status status = STATUS_OK;
    if (!waited && is_still_newest(catalog, *space)) {
        status = check_descriptor(session, *space, err);
        /* The table may have been dropped meanwhile. */
        if (status != STATUS_OK && !error_is(err, SQLSTATE_UNDEFINED_TABLE))
            return STATUS_ERROR;
        TRY(hbase_catalog_refresh(catalog, session->ledger, err));
    }
    if (is_still_newest(catalog, *space))
        return status;
    return error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                     "could not serialize access due to a concurrent schema change");
}
