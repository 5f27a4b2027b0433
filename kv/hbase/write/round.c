/* The rows of a round, until they are sent. */
#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

#include "kv/hbase/read/reader.h"
#include "kv/hbase/write/writes.h"

#define ROUND_SIZE_MAX ((size_t)24 << 20)
#define TABLE_SIZE_MIN 16
/* One call fetches about so many bytes, judging by the rows before; or at first so many rows. */
#define FETCH_SIZE ((size_t)4 << 20)
#define FETCH_ROWS_FIRST 32
/* After so many absent rows, the next ones are taken for absent too. */
#define ABSENT_STREAK_MIN 16
/* A larger change is tried against the size limit at once, so that nothing is sent before. */
#define CHANGE_SIZE_UNTRIED (ROW_FAMILY_SIZE_MAX / 16)

/* ---- The session's state ---- */

static void draw_writer(struct hbase_writes *writes)
{
    writes->writer = 1 + random_below(&writes->random, STAMP_FIELD_MAX);
    writes->latest_time = 0;
}

static enum status init_writes(struct hbase_writes *writes, struct hbase_session *session,
                               struct error *err)
{
    writes->session = session;
    writes->caller = (struct hbase_caller){session->store->client, session->cancel};
    if (getrandom(&writes->random, sizeof writes->random, 0) != sizeof writes->random)
        return error_system(err, errno, "could not get random bytes");
    draw_writer(writes);
    TRY(hbase_batch_create(&(struct hbase_caller){writes->caller.client, &writes->patience},
                           &writes->settling, err));
    return hbase_batch_create(&writes->caller, &writes->batch, err);
}

enum status writes_of(struct store_session *session, struct hbase_writes **writes,
                      struct error *err)
{
    struct hbase_session *own = hbase_session_of(session);
    if (own->writes == NULL) {
        struct hbase_writes *made;
        TRY_ALLOC(made = calloc(1, sizeof *made), err);
        if (init_writes(made, own, err) != STATUS_OK) {
            hbase_batch_free(made->settling);
            free(made);
            return STATUS_ERROR;
        }
        own->writes = made;
    }
    *writes = own->writes;
    return STATUS_OK;
}

static void charge(struct hbase_writes *writes, size_t size)
{
    if (size != writes->charged)
        budget_adjust(writes->session->store->options.budget, BUDGET_WRITES, &writes->charged,
                      size);
}

/* Leaves the old round's memory in `last_arena`. */
static void start_round(struct hbase_writes *writes)
{
    struct arena spare = writes->last_arena;
    writes->last_arena = writes->arena;
    writes->arena = spare;
    arena_reset(&writes->arena);
    writes->slots.items = NULL;
    writes->slots.count = writes->slots.capacity = 0;
    writes->tickets.items = NULL;
    writes->tickets.count = writes->tickets.capacity = 0;
    writes->indexes.items = NULL;
    writes->indexes.count = writes->indexes.capacity = 0;
    writes->table_size = 0;
    writes->ended = false;
    writes->sample = (struct round_sample){0};
    hbase_batch_clear(writes->batch);
    if (writes->space == NULL)
        return;
    writes->now = clock_wall();
    writes->expired_until = definition_expired_until(writes->space->definition, writes->now);
}

void hbase_writes_forget(struct hbase_session *session)
{
    struct hbase_writes *writes = session->writes;
    hbase_space_unref(writes->space);
    writes->space = NULL;
    writes->has_sent = writes->in_flight = false;
    start_round(writes);
    arena_reset(&writes->last_arena);
    arena_reset(&writes->scratch);
    if (writes->bytes.capacity > CHANGE_SIZE_UNTRIED)
        buffer_free(&writes->bytes);
    hbase_batch_free(writes->lookups);
    hbase_batch_free(writes->copies);
    writes->lookups = writes->copies = NULL;
    charge(writes, 0);
}

void hbase_writes_free(struct hbase_session *session)
{
    struct hbase_writes *writes = session->writes;
    hbase_writes_forget(session);
    entries_await(writes);
    hbase_batch_free(writes->settling);
    hbase_batch_free(writes->batch);
    arena_free(&writes->arena);
    arena_free(&writes->last_arena);
    arena_free(&writes->scratch);
    buffer_free(&writes->bytes);
    free(writes);
    session->writes = NULL;
}

static enum status begin(struct store_session *session, uint32_t id, bool resumes,
                         struct error *err)
{
    struct hbase_writes *writes;
    struct hbase_space *space;
    TRY(writes_of(session, &writes, err));
    TRY(hbase_find_space(writes->session->edition, id, &space, err));
    if (space->mapped)
        return error_set(err, SQLSTATE_UNSUPPORTED, "mapped HBase table \"%.*s\" is read-only",
                         SLICE_ARGS(space->table));
    hbase_space_unref(writes->space);
    writes->space = hbase_space_ref(space);
    start_round(writes);
    if (id != writes->seen_space) {
        writes->seen_space = id;
        writes->absent_streak = 0;
        writes->row_size = 0;
    }
    if (resumes)
        return STATUS_OK;
    writes->futile_rounds = 0;
    writes->started = writes->clock = MAX(writes->clock, clock_wall() - 1);
    /* Otherwise an earlier write, whose time ran ahead, could pass for one of this statement. */
    if (writes->latest_time > writes->started)
        draw_writer(writes);
    return STATUS_OK;
}

/* ---- Slots ---- */

static uint32_t *find_place(const struct hbase_writes *writes, struct slice key)
{
    size_t mask = writes->table_size - 1;
    for (size_t i = hash_bytes(key) & mask;; i = (i + 1) & mask)
        if (writes->table[i] == 0 ||
            slice_equal(writes->slots.items[writes->table[i] - 1].key, key))
            return &writes->table[i];
}

static struct slot *find_slot(const struct hbase_writes *writes, uint32_t space, struct slice key)
{
    if (writes->space == NULL || writes->space->id != space || writes->table_size == 0 ||
        writes->ended)
        return NULL;
    uint32_t place = *find_place(writes, key);
    return place != 0 ? &writes->slots.items[place - 1] : NULL;
}

static enum status grow_table(struct hbase_writes *writes, struct error *err)
{
    size_t size = MAX(8 * writes->table_size, TABLE_SIZE_MIN);
    uint32_t *table;
    TRY_NEW(table, &writes->arena, size, err);
    writes->table = table;
    writes->table_size = size;
    for (size_t i = 0; i < writes->slots.count; i++)
        *find_place(writes, writes->slots.items[i].key) = (uint32_t)i + 1;
    return STATUS_OK;
}

static enum status add_slot(struct hbase_writes *writes, struct slice key, uint32_t *ticket,
                            struct error *err)
{
    if (2 * writes->slots.count >= writes->table_size)
        TRY(grow_table(writes, err));
    uint32_t *place = find_place(writes, key);
    if (*place == 0) {
        TRY_ALLOC(key.data = arena_copy(&writes->arena, key.data, key.size), err);
        TRY_PUSH(&writes->arena, &writes->slots, err, (struct slot){key});
        *place = (uint32_t)writes->slots.count;
    }
    *ticket = *place - 1;
    return STATUS_OK;
}

void writes_note_row(struct hbase_writes *writes, size_t size)
{
    writes->absent_streak = size == 0 ? MIN(writes->absent_streak + 1, ABSENT_STREAK_MIN) : 0;
    writes->row_size = MAX(size + 1, writes->row_size - writes->row_size / 256);
}

enum status writes_see(struct hbase_writes *writes, struct slot *slot, struct slice cells,
                       struct error *err)
{
    TRY_ALLOC(cells.data = arena_copy(&writes->arena, cells.data, cells.size), err);
    slot->stored = cells;
    slot->sight = SLOT_SEEN;
    writes_note_row(writes, cells.size);
    return STATUS_OK;
}

enum status writes_turn(struct hbase_writes *writes, struct error *err)
{
    if (!writes->ended)
        return STATUS_OK;
    const struct slot *old = writes->slots.items;
    size_t count = writes->slots.count;
    start_round(writes);
    for (size_t i = 0; i < count; i++) {
        if (old[i].fate == FATE_DONE)
            continue;
        uint32_t ticket;
        TRY(add_slot(writes, old[i].key, &ticket, err));
        writes->slots.items[ticket].sight = SLOT_WANTED;
        if (old[i].sight == SLOT_SEEN)
            TRY(writes_see(writes, &writes->slots.items[ticket], old[i].stored, err));
    }
    arena_reset(&writes->last_arena);
    return STATUS_OK;
}

static enum status enlist(struct store_session *session, struct slice key, enum round_intent intent,
                          uint32_t *ticket, struct error *err)
{
    static const enum slot_sight sights[] = {[ROUND_BLIND] = SLOT_UNSEEN,
                                             [ROUND_NEW] = SLOT_NEW,
                                             [ROUND_READ] = SLOT_WANTED,
                                             [ROUND_GUESS_ABSENT] = SLOT_GUESSED,
                                             [ROUND_MAY_GUESS] = SLOT_GUESSED};
    struct hbase_writes *writes = hbase_session_of(session)->writes;
    TRY(writes_turn(writes, err));
    TRY(add_slot(writes, key, ticket, err));
    /* An unread row might hold an earlier write of ours that ran ahead to this round's time. */
    if (intent == ROUND_MAY_GUESS &&
        (writes->absent_streak < ABSENT_STREAK_MIN || writes->latest_time > writes->clock))
        intent = ROUND_READ;
    struct slot *slot = &writes->slots.items[*ticket];
    if (slot->sight == SLOT_UNSEEN)
        slot->sight = sights[intent];
    return STATUS_OK;
}

static bool is_full(struct store_session *session)
{
    struct hbase_writes *writes = hbase_session_of(session)->writes;
    /* Sending makes about one more copy. */
    charge(writes, 2 * writes->arena.size);
    return writes->arena.size > ROUND_SIZE_MAX;
}

static bool has_sent(struct store_session *session)
{
    const struct hbase_session *own = hbase_session_of(session);
    /* What DDL writes goes to new spaces, which a rollback drops. */
    return own->writes != NULL && !own->editing &&
           (own->writes->has_sent || own->writes->in_flight);
}

static void discard(struct store_session *session)
{
    start_round(hbase_session_of(session)->writes);
}

const struct round_calls hbase_round_calls = {begin,       discard,      enlist,  is_full,
                                              writes_send, writes_await, has_sent};

/* ---- Reading ---- */

enum status writes_fetch(struct hbase_writes *writes, size_t first, struct error *err)
{
    size_t most = writes->row_size == 0 ? FETCH_ROWS_FIRST : FETCH_SIZE / writes->row_size + 1;
    struct slot *slots = writes->slots.items;
    size_t end = first;
    hbase_batch_clear(writes->batch);
    for (; end < writes->slots.count && hbase_batch_count(writes->batch) < most; end++)
        if (slots[end].sight == SLOT_WANTED)
            TRY(hbase_batch_get(writes->batch, writes->space->table, slots[end].key, NULL, err));
    TRY(writes_run_gets(writes, err));
    for (size_t i = first, action = 0; i < end; i++)
        if (slots[i].sight == SLOT_WANTED)
            TRY(writes_see(writes, &slots[i], hbase_batch_outcome(writes->batch, action++)->cells,
                           err));
    return STATUS_OK;
}

static void free_buffer(void *buffer)
{
    buffer_free(buffer);
}

/* Leaves in `bytes` all the cells of the row `cells` once `changes` are applied. */
static enum status try_changes(struct hbase_writes *writes, const struct slot *slot,
                               struct slice cells, struct slice changes, struct error *err)
{
    struct stored_row stored;
    arena_reset(&writes->scratch);
    buffer_clear(&writes->bytes);
    TRY(stored_row_decode(writes->space, cells, &writes->scratch, &stored, err));
    struct stamp stamp = {MAX(writes->now, stamp_of(stored.anchor).time)};
    struct row_update update = {slot->key, changes, stamp, writes->expired_until, .whole = true};
    return row_apply(writes->space, &stored, &update, &writes->scratch, &writes->bytes, err);
}

static enum status update_preview(struct hbase_writes *writes, struct slot *slot, struct error *err)
{
    if (slot->preview == NULL) {
        struct slot_preview *made;
        TRY_NEW(made, &writes->arena, 1, err);
        TRY(arena_defer(&writes->arena, free_buffer, &made->cells, err));
        slot->preview = made;
    }
    struct slot_preview *preview = slot->preview;
    if (preview->applied == slot->changes_size)
        return STATUS_OK;
    TRY(try_changes(
        writes, slot, preview->applied > 0 ? buffer_slice(&preview->cells) : slot->stored,
        slice_skip(slice_make(slot->changes, slot->changes_size), preview->applied), err));
    buffer_clear(&preview->cells);
    buffer_append(&preview->cells, buffer_slice(&writes->bytes));
    preview->applied = slot->changes_size;
    return buffer_check(&preview->cells, err);
}

static enum status read_slot(struct hbase_writes *writes, struct slot *slot, struct slice *cells,
                             bool *own, struct error *err)
{
    if (slot->sight == SLOT_UNSEEN)
        slot->sight = SLOT_WANTED;
    if (slot->sight == SLOT_WANTED)
        TRY(writes_fetch(writes, (size_t)(slot - writes->slots.items), err));
    if (slot->changes_size > 0) {
        TRY(update_preview(writes, slot, err));
        *cells = buffer_slice(&slot->preview->cells);
        *own = true;
        return STATUS_OK;
    }
    struct stored_piece room;
    const struct packed *anchor;
    TRY(stored_row_find_anchor(writes->space, slot->stored, &room, &anchor, err));
    *cells = slot->stored;
    *own = trail_find(anchor, writes->writer) > writes->started;
    return STATUS_OK;
}

static enum status look_up(struct hbase_writes *writes, struct store_reader *reader,
                           struct slice key, struct store_row *row, struct error *err)
{
    struct hbase_space *space;
    TRY(hbase_find_space(writes->session->edition, reader_space_id(reader), &space, err));
    if (writes->lookups == NULL)
        TRY(hbase_batch_create(&writes->caller, &writes->lookups, err));
    hbase_batch_clear(writes->lookups);
    TRY(hbase_batch_get(writes->lookups, space->table, key, NULL, err));
    TRY(hbase_batch_run(writes->lookups, err));
    struct raw_row raw = {key, hbase_batch_outcome(writes->lookups, 0)->cells};
    row->own_write = 0;
    return reader_decode(reader, space, clock_wall(), &raw, row, err);
}

enum status hbase_get_latest(struct store_reader *reader, struct store_session *session,
                             struct slice key, struct store_row *row, struct error *err)
{
    struct hbase_writes *writes;
    TRY(writes_of(session, &writes, err));
    struct slot *slot = find_slot(writes, reader_space_id(reader), key);
    if (slot == NULL)
        return look_up(writes, reader, key, row, err);
    struct raw_row raw = {slot->key};
    bool own;
    TRY(read_slot(writes, slot, &raw.cells, &own, err));
    TRY(reader_decode(reader, writes->space, writes->now, &raw, row, err));
    row->own_write = own ? UINT64_MAX : 0;
    return STATUS_OK;
}

/* ---- Writing ---- */

enum status hbase_lock_row(struct store_session *session, uint32_t space, struct slice key,
                           enum store_lock_mode mode, bool *granted, struct error *err)
{
    /* The condition on the row's write does what a lock would. */
    (void)session, (void)space, (void)key, (void)mode, (void)err;
    if (granted != NULL)
        *granted = true;
    return STATUS_OK;
}

uint64_t hbase_mark_statement(struct store_session *session)
{
    /* A round's own_write is 0 or UINT64_MAX, and store_round_begin() has marked the statement. */
    return hbase_savepoint(session);
}

bool hbase_has_dynamic_cells(struct store_session *session, uint32_t space)
{
    /* Another process may have written one at any time. */
    (void)session, (void)space;
    return true;
}

static enum status append_change(struct hbase_writes *writes, struct slot *slot,
                                 struct slice change, struct error *err)
{
    size_t needed = slot->changes_size + VARINT_SIZE_MAX + change.size;
    if (needed > slot->changes_capacity) {
        char *grown;
        size_t capacity = MAX(needed, 2 * slot->changes_size);
        TRY_ALLOC(grown = arena_alloc(&writes->arena, capacity), err);
        slice_write(grown, slice_make(slot->changes, slot->changes_size));
        slot->changes = grown;
        slot->changes_capacity = capacity;
    }
    char *end = slice_write(varint_write(slot->changes + slot->changes_size, change.size), change);
    slot->change_count++;
    slot->changes_size = (size_t)(end - slot->changes);
    return STATUS_OK;
}

enum status hbase_write(struct store_session *session, const struct store_write *write,
                        struct error *err)
{
    struct hbase_writes *writes;
    const struct row_change *change = &write->row;
    TRY(writes_of(session, &writes, err));
    struct slot *slot = find_slot(writes, change->space, change->key);
    if (slot == NULL)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "a row is written outside a round");
    const struct definition *definition = writes->space->definition;
    buffer_clear(&writes->bytes);
    entry_encode_change(&writes->bytes, &definition->schema, change);
    TRY(buffer_check(&writes->bytes, err));
    slot->has_dynamic |= change->dynamic_count > 0;
    slot->replacing = change->kind == CHANGE_MERGE && !definition->keeps_versions &&
                      change->count == definition->schema.column_count;
    if (slot->replacing)
        writes->bytes.data[0] |= CHANGE_COVERS_COLUMNS;
    slot->written_at = change->written_at;
    TRY(append_change(writes, slot, buffer_slice(&writes->bytes), err));
    if (writes->bytes.size > CHANGE_SIZE_UNTRIED)
        TRY(try_changes(writes, slot, slot->stored, slice_make(slot->changes, slot->changes_size),
                        err));
    return entries_note(writes, slot, write, err);
}
