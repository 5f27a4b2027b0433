/*
 * Sends a round: the marks on index entries, then the rows, then the entries' outcome.
 *
 * A row goes to the coprocessor as a request. Where the servers lack it, the client applies the
 * request itself to the row as it has read it, and puts the result on condition of that row.
 */
#include "kv/hbase/push/observer.h"
#include "kv/hbase/write/writes.h"

/* In a smaller round, the server's read costs little beside the round trip, and keeps the trail. */
#define BLIND_ROWS_MIN 32
/* Of a larger round, the server looks under one blind write in so many, for system.advice. */
#define SAMPLE_WEIGHT 64
/* How long the coprocessor is taken for missing before it is tried again. */
#define UNOBSERVED_TIME (60 * MICROS_PER_SECOND)
/* A larger request might not fit one cell. */
#define REQUEST_SIZE_MAX (ROW_FAMILY_SIZE_MAX / 2)
#define FUTILE_ROUNDS_UNPAUSED 3
#define PAUSE_MIN 500
#define PAUSE_DOUBLINGS_MAX 6

/* What one pass over the pending rows has met. */
struct pass {
    bool fenced;
    bool advanced; /* A row's fate was settled. */
};

#define FOR_EACH_SLOT(slot, writes)                                                       \
    for (struct slot *slot = (writes)->slots.items, *end_ = slot + (writes)->slots.count; \
         slot < end_; slot++)

static bool is_checked(const struct slot *slot)
{
    return slot->mode == WRITE_CHECKED;
}

/* DDL drops tables and families, and disables tables while it works. */
static bool tells_of_ddl(const struct error *err)
{
    return error_is(err, SQLSTATE_UNDEFINED_TABLE) || error_is(err, SQLSTATE_WRONG_STATE) ||
           error_is(err, SQLSTATE_UNDEFINED_COLUMN);
}

enum status writes_run_gets(struct hbase_writes *writes, struct error *err)
{
    if (hbase_batch_run(writes->batch, err) == STATUS_OK)
        return STATUS_OK;
    /* If the table has been replaced, that error is the one by which the statement runs again. */
    if (tells_of_ddl(err))
        TRY(hbase_await_fence(writes->session, &writes->space, err));
    return STATUS_ERROR;
}

static enum status start_batch(struct hbase_writes *writes, struct error *err)
{
    writes->shut_out = hbase_batch_start(writes->batch, err) != STATUS_OK;
    return writes->shut_out && !tells_of_ddl(err) ? STATUS_ERROR : STATUS_OK;
}

/* ---- Preparing ---- */

static enum write_mode choose_mode(const struct hbase_writes *writes, const struct slot *slot)
{
    if (slot->sight == SLOT_NEW)
        return slot->entries == NULL ? WRITE_NEW : WRITE_CHECKED;
    if (slot->sight == SLOT_GUESSED || slot->sight == SLOT_SEEN)
        return WRITE_CHECKED;
    assert(slot->entries == NULL);
    return slot->replacing && !slot->has_dynamic && !definition_expires(writes->space->definition)
               ? WRITE_REPLACING
               : WRITE_MERGING;
}

static uint32_t choose_weight(const struct hbase_writes *writes, const struct slot *slot)
{
    size_t number = (size_t)(slot - writes->slots.items);
    if (writes->slots.count < BLIND_ROWS_MIN)
        return 1;
    return number % SAMPLE_WEIGHT == 0 ? (uint32_t)MIN(SAMPLE_WEIGHT, writes->slots.count - number)
                                       : 0;
}

static enum status prepare_slots(struct hbase_writes *writes, struct error *err)
{
    int64_t now = writes->clock = MAX(writes->clock + 1, clock_wall());
    FOR_EACH_SLOT (slot, writes) {
        if (slot->changes_size == 0)
            continue;
        if (slot->sight == SLOT_WANTED)
            TRY(writes_fetch(writes, (size_t)(slot - writes->slots.items), err));
        slot->state = SLOT_PENDING;
        slot->mode = choose_mode(writes, slot);
        slot->stamp = (struct stamp){slot->written_at != 0 ? slot->written_at : now,
                                     (uint64_t)(now / MICROS_PER_MILLI), writes->writer};
        /* Rows that collide in a rewrite may have one time, and must not pass for one write. */
        if (slot->written_at != 0)
            slot->stamp.writer = 1 + random_below(&writes->random, STAMP_FIELD_MAX);
        if (slot->sight == SLOT_UNSEEN)
            slot->weight = choose_weight(writes, slot);
        if (is_checked(slot)) {
            struct stored_piece room;
            const struct packed *anchor;
            TRY(stored_row_find_anchor(writes->space, slot->stored, &room, &anchor, err));
            slot->expected = stamp_of(anchor);
            slot->stamp = stamp_after(slot->stamp, slot->expected);
        }
        writes->latest_time = MAX(writes->latest_time, slot->stamp.time);
    }
    return STATUS_OK;
}

/* ---- One row's action ---- */

static struct write_request request_of(const struct hbase_writes *writes, const struct slot *slot)
{
    return (struct write_request){
        slot->mode,  writes->space->epoch, writes->expired_until,
        slot->stamp, slot->expected,       slice_make(slot->changes, slot->changes_size)};
}

static enum status add_request(struct hbase_writes *writes, const struct slot *slot,
                               struct error *err)
{
    struct write_request request = request_of(writes, slot);
    request.sampled = slot->weight > 0;
    if (request.sampled)
        request.mode = WRITE_MERGING;
    buffer_clear(&writes->bytes);
    write_request_encode(&writes->bytes, &request);
    TRY(buffer_check(&writes->bytes, err));
    struct hbase_cell cell = {slot->key,
                              SLICE(HBASE_REQUEST_FAMILY),
                              write_mode_reads(request.mode) ? SLICE(HBASE_REQUEST_READS)
                                                             : SLICE(HBASE_REQUEST_BLIND),
                              buffer_slice(&writes->bytes),
                              HBASE_TIMESTAMP_LATEST,
                              HBASE_CELL_PUT};
    return hbase_batch_mutate(writes->batch, writes->space->table,
                              &(struct hbase_mutation){slot->key, &cell, 1}, err);
}

enum status writes_add_put(struct hbase_batch *batch, const struct hbase_space *space,
                           struct slice cells, const struct hbase_condition *condition,
                           struct arena *scratch, struct error *err)
{
    struct hbase_cell *list;
    size_t count = 0;
    size_t most = 2 * (size_t)hbase_space_schema(space)->family_count;
    TRY_ALLOC(list = arena_alloc(scratch, (most + 1) * sizeof *list), err);
    while (count < most && hbase_cell_next(&cells, &list[count]))
        count++;
    assert(count > 0);
    if (space->marker.size > 0)
        list[count++] = (struct hbase_cell){
            .family = space->marker, .timestamp = HBASE_TIMESTAMP_LATEST, .type = HBASE_CELL_PUT};
    struct hbase_mutation mutation = {list[0].row, list, count, .condition = condition};
    return hbase_batch_mutate(batch, space->table, &mutation, err);
}

struct hbase_condition writes_condition(const struct hbase_space *space,
                                        const struct stored_piece *anchor)
{
    return (struct hbase_condition){space->families[0], SLICE(PACKED_DECLARED_QUALIFIER),
                                    anchor->present ? anchor->cell.value : SLICE("")};
}

static enum status add_direct(struct hbase_writes *writes, const struct slot *slot,
                              struct error *err)
{
    struct write_request request = request_of(writes, slot);
    bool reads = write_mode_reads(request.mode);
    struct stored_row stored;
    arena_reset(&writes->scratch);
    buffer_clear(&writes->bytes);
    TRY(stored_row_decode(writes->space, reads ? slot->stored : SLICE(""), &writes->scratch,
                          &stored, err));
    TRY(write_request_apply(writes->space, &request, slot->key, &stored, HBASE_TIMESTAMP_LATEST,
                            &writes->scratch, &writes->bytes, err));
    struct hbase_condition condition = writes_condition(writes->space, &stored.pieces[0]);
    return writes_add_put(writes->batch, writes->space, buffer_slice(&writes->bytes),
                          reads ? &condition : NULL, &writes->scratch, err);
}

static enum status fetch_wanted(struct hbase_writes *writes, struct error *err)
{
    FOR_EACH_SLOT (slot, writes)
        if (slot->sight == SLOT_WANTED && slot->state != SLOT_IDLE)
            TRY(writes_fetch(writes, (size_t)(slot - writes->slots.items), err));
    return STATUS_OK;
}

/* Fills the batch with the pending rows. */
static enum status add_rows(struct hbase_writes *writes, struct error *err)
{
    bool observed = writes->session->store->unobserved_until <= clock_monotonic();
    FOR_EACH_SLOT (slot, writes) {
        slot->direct = !observed || slot->changes_size > REQUEST_SIZE_MAX;
        if (slot->state == SLOT_PENDING && slot->direct && slot->mode == WRITE_MERGING &&
            slot->sight == SLOT_UNSEEN)
            slot->sight = SLOT_WANTED;
    }
    TRY(fetch_wanted(writes, err));
    hbase_batch_clear(writes->batch);
    writes->tickets.count = 0;
    FOR_EACH_SLOT (slot, writes) {
        if (slot->state != SLOT_PENDING)
            continue;
        TRY(slot->direct ? add_direct(writes, slot, err) : add_request(writes, slot, err));
        TRY_PUSH(&writes->arena, &writes->tickets, err, (uint32_t)(slot - writes->slots.items));
    }
    return STATUS_OK;
}

static enum status start_rows(struct hbase_writes *writes, struct error *err)
{
    TRY(add_rows(writes, err));
    if (writes->tickets.count == 0)
        return STATUS_OK;
    writes->in_flight = true;
    return start_batch(writes, err);
}

enum status writes_send(struct store_session *session, struct error *err)
{
    struct hbase_writes *writes = hbase_session_of(session)->writes;
    TRY(writes_turn(writes, err));
    TRY(prepare_slots(writes, err));
    TRY(entries_mark(writes, err));
    writes->marking = hbase_batch_count(writes->batch) > 0;
    return writes->marking ? start_batch(writes, err) : start_rows(writes, err);
}

/* ---- Outcomes ---- */

static void decide(struct hbase_writes *writes, struct slot *slot, enum round_fate fate,
                   struct pass *pass)
{
    slot->state = SLOT_IDLE;
    slot->fate = fate;
    pass->advanced = true;
    writes->has_sent |= fate == FATE_DONE || fate == FATE_UNKNOWN;
}

/* The row is no longer as it was read, and is now `cells`. The slot's own write may be why. */
static enum status judge_conflict(struct hbase_writes *writes, struct slot *slot,
                                  struct slice cells, struct pass *pass, struct error *err)
{
    struct stored_piece rooms[2];
    const struct packed *then;
    const struct packed *now;
    TRY(stored_row_find_anchor(writes->space, slot->stored, &rooms[0], &then, err));
    TRY(stored_row_find_anchor(writes->space, cells, &rooms[1], &now, err));
    if (slot->repeated && trail_find(now, slot->stamp.writer) == slot->stamp.time)
        decide(writes, slot, FATE_DONE, pass);
    else if (!is_checked(slot))
        slot->state = SLOT_PENDING;
    else if (slot->repeated && !trail_reaches(now, then, slot->stamp.time))
        decide(writes, slot, FATE_UNKNOWN, pass);
    else
        decide(writes, slot, FATE_LOST, pass);
    return writes_see(writes, slot, cells, err);
}

static void add_to_sample(struct round_sample *sample, const struct slot *slot, bool overwrote)
{
    sample->rows += slot->change_count - 1 + (slot->direct ? 1 : slot->weight);
    sample->overwrote += slot->change_count - 1 + (overwrote ? slot->weight : 0);
}

static enum status take_answer(struct hbase_writes *writes, struct slot *slot, struct slice cells,
                               struct pass *pass, struct error *err)
{
    struct hbase_cell cell = {0};
    bool answered = !slot->direct && hbase_cell_next(&cells, &cell) && cell.value.size > 0;
    if (!answered || cell.value.data[0] == ANSWER_OVERWROTE) {
        if (!is_checked(slot))
            add_to_sample(&writes->sample, slot, answered);
        if (slot->sight == SLOT_GUESSED)
            writes_note_row(writes, 0);
        decide(writes, slot, FATE_DONE, pass);
    } else if (cell.value.data[0] == ANSWER_LOST) {
        TRY(judge_conflict(writes, slot, slice_skip(cell.value, 1), pass, err));
    } else {
        pass->fenced |= cell.value.data[0] == ANSWER_FENCED;
    }
    return STATUS_OK;
}

static bool lacks_family(const struct hbase_outcome *outcome)
{
    return outcome->verdict == HBASE_FAILED &&
           slice_equal(outcome->exception, SLICE("NoSuchColumnFamilyException"));
}

/* The coprocessor's own errors come as "bennu:SQLSTATE:message". Gives what follows "bennu:". */
static struct slice own_error_of(const struct hbase_outcome *outcome)
{
    const struct slice prefix = SLICE("bennu:");
    struct slice message = outcome->verdict == HBASE_FAILED ? outcome->message : SLICE("");
    while (message.size > 0 && !slice_starts_with(message, prefix))
        message = slice_skip(message, 1);
    return slice_skip(message, MIN(prefix.size, message.size));
}

/* The coprocessor is of another version, and has written nothing. */
static bool is_misunderstood(const struct hbase_outcome *outcome)
{
    return slice_starts_with(own_error_of(outcome), SLICE(SQLSTATE_PROTOCOL_VIOLATION));
}

static enum status report_refusal(const struct hbase_batch *batch, size_t action, struct error *err)
{
    char sqlstate[sizeof err->sqlstate] = {0};
    struct slice own = own_error_of(hbase_batch_outcome(batch, action));
    if (own.size <= sizeof sqlstate)
        return hbase_batch_error(batch, action, err);
    memcpy(sqlstate, own.data, sizeof sqlstate - 1);
    return error_set(err, sqlstate, "%.*s", SLICE_ARGS(slice_skip(own, sizeof sqlstate)));
}

static enum status take_outcome(struct hbase_writes *writes, size_t action, struct pass *pass,
                                struct error *err)
{
    const struct hbase_outcome *outcome = hbase_batch_outcome(writes->batch, action);
    struct slot *slot = &writes->slots.items[writes->tickets.items[action]];
    slot->repeated |= outcome->repeated;
    if (outcome->verdict == HBASE_DONE)
        return take_answer(writes, slot, outcome->cells, pass, err);
    if (outcome->verdict == HBASE_UNMET) {
        slot->state = SLOT_UNMET;
    } else if (lacks_family(outcome) && slot->direct) {
        pass->fenced = true;
    } else if (lacks_family(outcome) || (!slot->direct && is_misunderstood(outcome))) {
        writes->session->store->unobserved_until = clock_monotonic() + UNOBSERVED_TIME;
        pass->advanced = true;
    } else if (outcome->verdict == HBASE_FAILED) {
        return report_refusal(writes->batch, action, err);
    }
    return STATUS_OK;
}

/* Fetches the rows whose condition failed, and judges them. */
static enum status judge_unmet(struct hbase_writes *writes, struct pass *pass, struct error *err)
{
    hbase_batch_clear(writes->batch);
    FOR_EACH_SLOT (slot, writes)
        if (slot->state == SLOT_UNMET)
            TRY(hbase_batch_get(writes->batch, writes->space->table, slot->key, NULL, err));
    if (hbase_batch_count(writes->batch) == 0)
        return STATUS_OK;
    TRY(writes_run_gets(writes, err));
    size_t action = 0;
    FOR_EACH_SLOT (slot, writes)
        if (slot->state == SLOT_UNMET)
            TRY(judge_conflict(writes, slot, hbase_batch_outcome(writes->batch, action++)->cells,
                               pass, err));
    return STATUS_OK;
}

static enum status finish_rows(struct hbase_writes *writes, struct pass *pass, struct error *err)
{
    if (writes->tickets.count == 0)
        return STATUS_OK;
    pass->fenced = writes->shut_out;
    if (!writes->shut_out && hbase_batch_finish(writes->batch, err) != STATUS_OK) {
        if (!tells_of_ddl(err))
            return STATUS_ERROR;
        pass->fenced = true;
    }
    /* A refusal does not end the loop, since it matters whether the other rows were written. */
    enum status status = STATUS_OK;
    for (size_t action = 0; action < writes->tickets.count; action++)
        if (take_outcome(writes, action, pass, err) != STATUS_OK)
            status = STATUS_ERROR;
    writes->in_flight = false;
    FOR_EACH_SLOT (slot, writes)
        writes->in_flight |= slot->repeated && slot->state != SLOT_IDLE;
    TRY(status);
    return judge_unmet(writes, pass, err);
}

static enum status finish_marks(struct hbase_writes *writes, struct pass *pass, struct error *err)
{
    if (writes->shut_out || hbase_batch_run(writes->batch, err) != STATUS_OK) {
        pass->fenced = writes->shut_out || tells_of_ddl(err);
        return pass->fenced ? STATUS_OK : STATUS_ERROR;
    }
    writes->marking = false;
    return start_rows(writes, err);
}

/*
 * Waits for the DDL. If it has changed the table, the rows that are left go back to the caller.
 * So they do if their marks were refused, since dropping an index leaves the table's epoch alone.
 */
static enum status pass_fence(struct hbase_writes *writes, struct pass *pass, struct error *err)
{
    if (hbase_await_fence(writes->session, &writes->space, err) != STATUS_OK) {
        if (!error_is(err, SQLSTATE_SERIALIZATION_FAILURE))
            return STATUS_ERROR;
    } else if (!writes->marking) {
        return STATUS_OK;
    }
    FOR_EACH_SLOT (slot, writes) {
        if (slot->state == SLOT_PENDING && slot->repeated && is_checked(slot))
            slot->state = SLOT_UNMET;
        else if (slot->state == SLOT_PENDING)
            decide(writes, slot, FATE_OUTDATED, pass);
        writes->has_sent |= slot->repeated;
    }
    return judge_unmet(writes, pass, err);
}

static bool has_pending(const struct hbase_writes *writes)
{
    FOR_EACH_SLOT (slot, writes)
        if (slot->state == SLOT_PENDING)
            return true;
    return false;
}

/* Counts an attempt, and after some that came to nothing pauses, or gives up. */
static enum status pace(struct hbase_writes *writes, bool advanced, bool *paused, struct error *err)
{
    *paused = false;
    if (advanced) {
        writes->futile_rounds = 0;
        return STATUS_OK;
    }
    if (writes->futile_rounds++ == 0)
        writes->futile_since = clock_monotonic();
    TRY(cancel_check(writes->session->cancel, err));
    if (writes->futile_rounds <= FUTILE_ROUNDS_UNPAUSED)
        return STATUS_OK;
    int64_t patience = hbase_client_retry_time(writes->caller.client);
    if (clock_monotonic() - writes->futile_since > patience) {
        error_format(err, 0, SQLSTATE_LOCK_NOT_AVAILABLE,
                     "could not write to HBase table \"%.*s\" for %d seconds",
                     SLICE_ARGS(writes->space->table), (int)(patience / MICROS_PER_SECOND));
        return error_detail(err,
                            "Other sessions kept changing the rows, or the table's definition.");
    }
    /* Only some attempts pause, or the row that was read would always be stale. */
    *paused = writes->futile_rounds % 2 == 0;
    uint32_t doublings =
        MIN((writes->futile_rounds - FUTILE_ROUNDS_UNPAUSED) / 2, PAUSE_DOUBLINGS_MAX);
    if (*paused)
        clock_sleep((int64_t)random_below(&writes->random, (uint64_t)PAUSE_MIN << doublings));
    return STATUS_OK;
}

static enum status settle_rows(struct hbase_writes *writes, struct error *err)
{
    struct pass pass = {0};
    if (writes->marking)
        TRY(finish_marks(writes, &pass, err));
    for (;; pass = (struct pass){0}) {
        bool paused;
        if (!writes->marking)
            TRY(finish_rows(writes, &pass, err));
        if (pass.fenced)
            TRY(pass_fence(writes, &pass, err));
        if (!has_pending(writes))
            return STATUS_OK;
        TRY(pace(writes, pass.advanced, &paused, err));
        TRY(start_rows(writes, err));
    }
}

enum status writes_await(struct store_session *session, struct round_outcome *outcome,
                         struct error *err)
{
    struct hbase_writes *writes = hbase_session_of(session)->writes;
    uint8_t *list;
    TRY_ALLOC(list = arena_alloc(&writes->arena, writes->slots.count), err);
    TRY(settle_rows(writes, err));
    writes->in_flight = false;
    entries_settle(writes);
    size_t done = 0;
    for (size_t i = 0; i < writes->slots.count; i++) {
        list[i] = (uint8_t)writes->slots.items[i].fate;
        done += list[i] == FATE_DONE;
    }
    /* These tell estimates when they are stale. */
    writes->space->definition->activity->changes += done;
    for (size_t i = 0; i < writes->indexes.count; i++)
        writes->indexes.items[i]->definition->activity->changes += done;
    *outcome = (struct round_outcome){list, writes->sample};
    writes->ended = true;
    bool paused;
    TRY(pace(writes, done > 0, &paused, err));
    if (paused)
        FOR_EACH_SLOT (slot, writes)
            slot->sight = SLOT_WANTED;
    return STATUS_OK;
}
