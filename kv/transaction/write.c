/* Locking rows and objects, and buffering writes. */
#include "kv/read/reader.h"
#include "kv/transaction/session.h"

/* Keeps the names of objects' locks apart from those of spaces and rows. */
#define OBJECT_LOCK_SEED UINT64_C(0x6f626a656374)

#define ROW_LOCKS_MIN ((size_t)1 << 14)
#define ROW_LOCKS_MAX ((size_t)1 << 20)
#define CLAIM_INTERVAL 4096
#define LOCKS_MAX (((size_t)1 << SAVEPOINT_LOCK_BITS) - CLAIM_INTERVAL)
#define WRITE_SIZE_MAX ((size_t)2 << 30)
#define POSITION_MAX (UINT64_C(1) << (63 - SAVEPOINT_LOCK_BITS))

/* ---- Locks ---- */

enum status embedded_lock_object(struct store_session *session, uint64_t object,
                                 enum store_lock_mode mode, struct error *err)
{
    assert(session->in_transaction);
    uint64_t name = hash_combine(OBJECT_LOCK_SEED, object);
    if (name == session->recent_object && mode == STORE_LOCK_SHARED)
        return STATUS_OK;
    TRY(lock_acquire(&session->locks, name, mode == STORE_LOCK_EXCLUSIVE, NULL, err));
    session->recent_object = name;
    return STATUS_OK;
}

/*
 * Bounds the memory of row locks by trading them for the whole space: at first only if no other
 * transaction is writing it, and at four times as many locks unless waiting would deadlock.
 */
static COLD enum status consider_claim(struct store_session *session, struct own_space *own,
                                       struct error *err)
{
    size_t affordable = session->store->options.budget->limit / 32 / LOCK_SIZE;
    size_t most = MIN(MAX(affordable, ROW_LOCKS_MIN), ROW_LOCKS_MAX);
    if (session->locks.count < most || own->id == STORE_ROOT_SPACE)
        return STATUS_OK;
    bool granted;
    bool waits = session->locks.count >= 4 * most;
    enum status status = session_claim_space(session, own, waits ? NULL : &granted, err);
    return status != STATUS_OK && error_is(err, SQLSTATE_DEADLOCK) ? STATUS_OK : status;
}

static enum status open_row_reader(struct store_session *session, struct error *err)
{
    if (session->row_reader != NULL)
        return STATUS_OK;
    return embedded_reader_open(session->store, 0, NULL, 0, &session->row_reader, err);
}

/* Under STORE_SNAPSHOT: the row must be as the snapshot has it. */
static NO_INLINE enum status check_unchanged(struct store_session *session,
                                             const struct own_space *own, struct slice key,
                                             struct error *err)
{
    struct snapshot snapshot = session_snapshot(session);
    if (own->definition->activity->last_commit <= snapshot.stamp)
        return STATUS_OK;
    TRY(open_row_reader(session, err));
    int64_t then;
    int64_t now;
    enum status status =
        reader_commit_time(session->row_reader, snapshot, own->id, key, &then, err);
    if (status == STATUS_OK)
        status = reader_commit_time(session->row_reader, pin_newest(session->store, &session->pin),
                                    own->id, key, &now, err);
    embedded_reader_release(session->row_reader);
    pin_clear(&session->pin);
    TRY(status);
    if (then == now)
        return STATUS_OK;
    return error_set(err, SQLSTATE_SERIALIZATION_FAILURE,
                     "could not serialize access due to concurrent %s",
                     now == 0 ? "delete" : "update");
}

static enum status lock_row(struct store_session *session, struct own_space *own, struct slice key,
                            bool exclusive, bool *granted, struct error *err)
{
    bool isolated = session->isolation == STORE_SNAPSHOT;

    if (granted != NULL)
        *granted = true;
    uint64_t name = row_lock_name(own->id, key);
    if (name == session->recent_row)
        return STATUS_OK;
    size_t held = session->locks.count;
    if (own->claimed == 0) {
        if (UNLIKELY(session->locks.count >= LOCKS_MAX))
            return error_set(err, SQLSTATE_LIMIT_EXCEEDED,
                             "a transaction can hold at most %zu locks", LOCKS_MAX);
        if (UNLIKELY(++own->row_locks % CLAIM_INTERVAL == 0))
            TRY(consider_claim(session, own, err));
        TRY(lock_acquire(&session->locks, name, exclusive, granted, err));
        if (granted != NULL && !*granted)
            return STATUS_OK;
    }
    if (UNLIKELY(isolated))
        TRY(check_unchanged(session, own, key, err));
    if (exclusive) {
        session->recent_row = name;
        session->recent_row_is_new = session->locks.count > held;
    }
    return STATUS_OK;
}

enum status embedded_lock_row(struct store_session *session, uint32_t space, struct slice key,
                              enum store_lock_mode mode, bool *granted, struct error *err)
{
    if (granted != NULL) {
        TRY(session_try_space(session, space, granted, err));
        if (!*granted)
            return STATUS_OK;
    }
    struct own_space *own;
    TRY(session_touch_space(session, space, &own, err));
    return lock_row(session, own, key, mode == STORE_LOCK_EXCLUSIVE, granted, err);
}

/* ---- Writes ---- */

static enum status append_folded(struct store_session *session, const struct definition *definition,
                                 const struct row_change *change, size_t *body_start,
                                 struct error *err)
{
    struct entry entries[2];
    bool stored;
    TRY(reader_latest_entry(session->row_reader, session, change->space, change->key, &entries[1],
                            &stored, err));
    struct buffer *encoded = &session->stack.encoded;
    buffer_clear(encoded);
    entry_encode_change(encoded, &definition->schema, change);
    TRY(buffer_check(encoded, err));
    entries[0] = entry_decode(buffer_slice(encoded),
                              change->written_at != 0 ? change->written_at : ENTRY_TIME_PENDING);
    struct entry folded;
    TRY(entry_fold(&session->stack.folder, &definition->schema, entries, 1 + stored, &folded, err));
    entry_complete(&folded);
    *body_start =
        record_begin_write(&session->record, change->space, change->key, change->written_at);
    entry_encode(&session->record, &folded);
    return STATUS_OK;
}

/* Where rows expire, an entry must not lean on older ones, which may be gone by when it is read. */
static NO_INLINE enum status append_complete(struct store_session *session,
                                             const struct definition *definition,
                                             const struct row_change *change, size_t *body_start,
                                             struct error *err)
{
    TRY(open_row_reader(session, err));
    enum status status = append_folded(session, definition, change, body_start, err);
    embedded_reader_release(session->row_reader);
    return status;
}

/* A merge that leaves nothing of the old row is a put, which spares readers a look further down. */
static bool replaces_row(const struct definition *definition, const struct row_change *change)
{
    return change->kind == CHANGE_MERGE && change->count == definition->schema.column_count &&
           !definition->keeps_versions &&
           !atomic_load_explicit(&definition->activity->has_dynamic_cells, memory_order_relaxed);
}

/* Completes the write that the record has from `start` on, or takes it out again. */
ALWAYS_INLINE enum status end_write(struct store_session *session, struct own_space *own,
                                    size_t start, size_t body_start, struct error *err)
{
    struct buffer *record = &session->record;
    if (UNLIKELY(record->failed || record->size - start > WRITE_SIZE_MAX)) {
        record->size = start;
        TRY(buffer_check(record, err));
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a row can have at most %zu bytes",
                         WRITE_SIZE_MAX);
    }
    record_end_write(record, body_start);
    session->recent_row_is_new = false;
    if (own->indexed >= own->written)
        own->indexed = session->spilled + start - RECORD_PREFIX_SIZE;
    own->written = session_position(session);
    return STATUS_OK;
}

static enum status append_change(struct store_session *session, struct own_space *own,
                                 const struct row_change *change, struct error *err)
{
    const struct definition *definition = own_space_definition(own);
    if (UNLIKELY(change->key.size > UINT16_MAX))
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a key can have at most %u bytes",
                         UINT16_MAX);
    if (UNLIKELY(change->dynamic_count > 0) && !definition->activity->has_dynamic_cells)
        definition->activity->has_dynamic_cells = true;
    struct row_change put;
    if (replaces_row(definition, change)) {
        put = *change;
        put.kind = CHANGE_PUT;
        change = &put;
    }

    struct buffer *record = &session->record;
    size_t start = record->size;
    size_t body_start;
    if (UNLIKELY(definition_expires(definition)) &&
        (change->kind == CHANGE_MERGE || definition->keeps_versions)) {
        TRY(append_complete(session, definition, change, &body_start, err));
    } else {
        body_start = record_begin_write(record, change->space, change->key, change->written_at);
        entry_encode_change(record, &definition->schema, change);
    }
    return end_write(session, own, start, body_start, err);
}

static enum status append_index_changes(struct store_session *session,
                                        const struct row_change *changes, uint32_t count,
                                        struct error *err)
{
    for (uint32_t i = 0; i < count; i++) {
        struct own_space *own;
        TRY(session_touch_space(session, changes[i].space, &own, err));
        own->has_index_writes = true;
        TRY(append_change(session, own, &changes[i], err));
    }
    return STATUS_OK;
}

static enum status bound_record(struct store_session *session, struct error *err)
{
    struct store *store = session->store;
    struct budget *budget = store->options.budget;
    if (UNLIKELY(session->charged != session->record.capacity))
        budget_adjust(budget, BUDGET_WRITES, &session->charged, session->record.capacity);
    if (LIKELY(session->record.size < MIN(store->spill_size, budget->limit / 16)))
        return STATUS_OK;
    if (session_position(session) >= POSITION_MAX)
        return error_set(err, SQLSTATE_LIMIT_EXCEEDED, "a transaction can write at most %u GiB",
                         (unsigned)(POSITION_MAX >> 30));
    return session_spill(session, err);
}

enum status embedded_write(struct store_session *session, const struct store_write *write,
                           struct error *err)
{
    struct own_space *own;
    TRY(session_touch_space(session, write->row.space, &own, err));
    TRY(lock_row(session, own, write->row.key, true, NULL, err));
    TRY(append_change(session, own, &write->row, err));
    TRY(append_index_changes(session, write->index_removals, write->removal_count, err));
    TRY(append_index_changes(session, write->index_additions, write->addition_count, err));
    return bound_record(session, err);
}

enum status embedded_copy_versions(struct store_session *session, struct store_reader *reader,
                                   uint32_t space, struct slice key, struct error *err)
{
    struct own_space *own;
    struct entry entry;
    bool exists;
    TRY(session_touch_space(session, space, &own, err));
    TRY(reader_whole_entry(reader, &entry, &exists, err));
    if (!exists)
        return STATUS_OK;
    TRY(entry_trim(&session->stack.folder, &reader->space.definition->schema, &entry, err));
    entry_complete(&entry);
    size_t start = session->record.size;
    size_t body_start = record_begin_write(&session->record, space, key,
                                           entry.time != ENTRY_TIME_PENDING ? entry.time : 0);
    entry_encode(&session->record, &entry);
    TRY(end_write(session, own, start, body_start, err));
    return bound_record(session, err);
}
