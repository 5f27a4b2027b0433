/* Sessions, the start and end of transactions, and savepoints. */
#include "kv/transaction/session.h"

#include <stdlib.h>

#include "kv/read/view.h"

/* A larger record's memory is given back when its transaction ends. */
#define RECORD_CAPACITY_KEPT ((size_t)1 << 20)

enum status embedded_session_open(struct store *store, const struct cancel *cancel,
                                  struct store_session **session, struct error *err)
{
    struct store_session *opened;
    TRY_ALLOC(opened = calloc(1, sizeof *opened), err);
    opened->backend = &embedded_backend;
    buffer_append_fixed(&opened->record, 0, RECORD_PREFIX_SIZE);
    if (opened->record.failed) {
        free(opened);
        return error_out_of_memory(err);
    }
    opened->store = store;
    opened->cancel = cancel;
    opened->shard = store->session_count++ % REGION_SHARDS;
    lock_owner_init(&opened->locks, &store->locks, cancel);
    pin_register(store, &opened->pin);
    *session = opened;
    return STATUS_OK;
}

void embedded_session_close(struct store_session *session)
{
    if (session == NULL)
        return;
    embedded_rollback(session);
    view_free_spares(session);
    embedded_reader_free(session->row_reader);
    pin_unregister(session->store, &session->pin);
    lock_owner_free(&session->locks);
    budget_adjust(session->store->options.budget, BUDGET_WRITES, &session->charged, 0);
    buffer_free(&session->spaces);
    buffer_free(&session->record);
    buffer_free(&session->spills);
    stack_free(&session->stack);
    free(session);
}

void embedded_set_lock_timeout(struct store_session *session, int64_t micros)
{
    session->locks.timeout = micros;
}

void embedded_begin(struct store_session *session, enum store_isolation isolation)
{
    assert(!session->in_transaction);
    session->in_transaction = true;
    session->isolation = isolation;
}

enum status session_check(const struct store_session *session, struct error *err)
{
    if (LIKELY(!session->lost))
        return STATUS_OK;
    *err = session->loss;
    return error_hint(err, "This kept a rollback to a savepoint from restoring the earlier writes. "
                           "Roll back the whole transaction.");
}

struct snapshot session_snapshot(struct store_session *session)
{
    if (session->snapshot.edition == NULL) {
        session->snapshot = pin_newest(session->store, &session->pin);
        edition_ref(session->snapshot.edition);
        pin_clear(&session->pin);
    }
    return session->snapshot;
}

struct own_space *session_find_space(struct store_session *session, uint32_t id)
{
    struct own_space *spaces = session_spaces(session);
    size_t count = session_space_count(session);
    /* A table and its indexes are touched in turn, so the search starts at the last find. */
    size_t position = session->recent_space;
    for (size_t tried = 0; tried < count; tried++, position++) {
        position = position < count ? position : 0;
        if (spaces[position].id == id) {
            session->recent_space = position;
            return &spaces[position];
        }
    }
    return NULL;
}

enum status session_advance(struct store_session *session, struct error *err)
{
    buffer_append_byte(&session->record, RECORD_FILLER);
    return buffer_check(&session->record, err);
}

uint64_t embedded_savepoint(struct store_session *session)
{
    session->last_savepoint = session_position(session);
    return session_savepoint(session);
}

uint64_t embedded_mark_statement(struct store_session *session)
{
    session->statement_start = session_position(session);
    return embedded_savepoint(session);
}

static void undo_space_changes(struct own_space *own, uint64_t savepoint)
{
    while (own->altered != NULL && own->altered->savepoint > savepoint) {
        struct own_definition *undone = own->altered;
        own->altered = undone->older;
        definition_unref(undone->definition);
        free(undone);
    }
    if (own->erasure.savepoint > savepoint)
        own_erasure_undo(&own->erasure);
    if (own->claimed > savepoint)
        own->claimed = 0;
    if (own->dropped > savepoint)
        own->dropped = 0;
}

/* Undoes all but writes. */
static void undo_to(struct store_session *session, uint64_t savepoint)
{
    for (size_t i = session_space_count(session); i-- > 0;) {
        struct own_space *own = &session_spaces(session)[i];
        undo_space_changes(own, savepoint);
        if (own->touched > savepoint) {
            definition_unref(own->definition);
            space_unref(own->created);
            region_unref(own->layers);
            session->spaces.size -= sizeof *own;
        }
    }
    session->spaces.failed = session->record.failed = false;
    session->recent_object = session->recent_row = 0;
    session->recent_row_is_new = false;
    lock_release_to(&session->locks, savepoint & ((UINT64_C(1) << SAVEPOINT_LOCK_BITS) - 1));
}

void embedded_rollback_to(struct store_session *session, uint64_t savepoint)
{
    uint64_t position = savepoint >> SAVEPOINT_LOCK_BITS;
    undo_to(session, savepoint);
    if (!session->lost && position < session_position(session))
        session->lost = session_truncate(session, position, &session->loss) != STATUS_OK;
    session->last_savepoint = MIN(session->last_savepoint, position);
    session->statement_start = MIN(session->statement_start, position);
}

static void shrink_record(struct store_session *session)
{
    char *data = realloc(session->record.data, RECORD_CAPACITY_KEPT);
    if (data != NULL) {
        session->record.data = data;
        session->record.capacity = RECORD_CAPACITY_KEPT;
    }
    budget_adjust(session->store->options.budget, BUDGET_WRITES, &session->charged,
                  session->record.capacity);
}

void embedded_rollback(struct store_session *session)
{
    undo_to(session, 0);
    session->record.size = RECORD_PREFIX_SIZE;
    if (UNLIKELY(session->record.capacity > RECORD_CAPACITY_KEPT))
        shrink_record(session);
    edition_unref(session->snapshot.edition);
    fs_close(session->spill_file);
    buffer_clear(&session->spills);
    session->snapshot.edition = NULL;
    session->spill_file = NULL;
    session->spilled = session->last_savepoint = session->statement_start = 0;
    session->in_transaction = session->lost = false;
    session->isolation = STORE_READ_COMMITTED;
}
