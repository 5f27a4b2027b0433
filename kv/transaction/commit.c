/*
 * Committing. Under the commit mutex a transaction takes the next stamp, puts its writes in the
 * memtables and its record in the log. It syncs outside the mutex, together with others, and only
 * then reveals the stamp to readers and lets go of its locks.
 */
#include "kv/transaction/session.h"
#include "kv/upkeep/upkeep.h"

static uint64_t take_stamp(struct store *store)
{
    uint64_t now = (uint64_t)clock_wall();
    return store->last_stamp = MAX(store->last_stamp + 1, now);
}

/* Needs the commit mutex. Leaves no trace if it fails. */
static enum status apply_and_log(struct store_session *session, const struct edition *edition,
                                 uint64_t stamp, bool durable, struct error *err)
{
    struct store *store = session->store;
    struct slice record = buffer_slice(&session->record);
    struct slice writes = slice_make(record.data + RECORD_PREFIX_SIZE, load_u32(record.data));
    if (durable)
        TRY(log_stage(store->log, stamp, record, err));
    if (apply_writes(store, edition, writes, stamp, err) == STATUS_OK &&
        log_append(store->log, stamp, record, durable, err) == STATUS_OK) {
        counter_bump(&store->bytes_logged, record.size);
        return STATUS_OK;
    }
    apply_undo(store, edition, writes, stamp);
    return STATUS_ERROR;
}

static enum status commit_writes(struct store_session *session, bool durable, struct error *err)
{
    struct store *store = session->store;
    pthread_mutex_lock(&store->commit_mutex);
    uint64_t stamp = take_stamp(store);
    enum status status = apply_and_log(session, store->edition, stamp, durable, err);
    if (status == STATUS_OK && durable)
        store->durable_stamp = stamp;
    uint64_t durable_stamp = store->durable_stamp;
    pthread_mutex_unlock(&store->commit_mutex);
    TRY(status);
    /* Revealing a commit reveals those before it, so it waits for their sync even if not its own.
     */
    if (durable_stamp > store->visible) {
        cancel_announce_wait(session->cancel);
        TRY(log_sync(store->log, durable_stamp, err));
    }
    store_reveal(store, stamp);
    return STATUS_OK;
}

/* ---- Commits that change spaces or bring runs ---- */

static bool has_runs(const struct own_space *own)
{
    return own->dropped == 0 && own->layers != NULL && own->layers->run_count > 0;
}

static bool erases(const struct own_space *own)
{
    return own->dropped == 0 && own->erasure.regions != NULL;
}

static void begin_change(struct buffer *record, enum record_tag tag, uint32_t space)
{
    buffer_append_varint(record, tag);
    buffer_append_varint(record, space);
}

static void record_definition(struct buffer *record, const struct own_space *own)
{
    if (own->dropped != 0) {
        begin_change(record, RECORD_DROP, own->id);
    } else if (own->created != NULL) {
        begin_change(record, RECORD_CREATE, own->id);
        buffer_append_sized(record, own_space_definition(own)->encoded);
        buffer_append_varint(record, own->created->region_count - 1);
        for (size_t i = 1; i < own->created->region_count; i++)
            buffer_append_sized(record, space_region(own->created, i)->range.start);
    } else if (own->altered != NULL) {
        begin_change(record, RECORD_ALTER, own->id);
        buffer_append_sized(record, own->altered->definition->encoded);
    }
    if (erases(own))
        buffer_append(record, buffer_slice(&own->erasure.changes));
}

/* `list` has room. Takes over the caller's reference to `run`. */
static void record_run(struct buffer *record, const struct own_space *own, struct run *run,
                       struct slice home, struct run_list *list)
{
    begin_change(record, RECORD_RUN, own->id);
    buffer_append_varint(record, run_summary(run).number);
    buffer_append_varint(record, own->definition->activity->has_dynamic_cells);
    buffer_append_sized(record, home);
    list->runs[list->count++] = run;
}

static enum status record_local_runs(struct store_session *session, const struct own_space *own,
                                     const struct space *regions, struct run_list *list,
                                     struct error *err)
{
    for (size_t i = 0; i < regions->region_count; i++) {
        struct key_range range = space_region(regions, i)->range;
        struct run *run;
        TRY(reshape_local_runs(session->store, own_space_definition(own), own->layers, range,
                               session->cancel, &run, err));
        if (run != NULL)
            record_run(&session->record, own, run, range.start, list);
    }
    return STATUS_OK;
}

/* Adds a list to `*lists` with the runs that it records, oldest first. */
static enum status record_runs(struct store_session *session, const struct own_space *own,
                               struct run_list **lists, struct error *err)
{
    struct space *regions = session_regions(session, own->id);
    if (regions == NULL)
        return report_missing_space(own->id, err);
    bool parted = definition_is_local(own->definition) && regions->region_count > 1;
    enum status status = STATUS_OK;
    *lists = run_list_create(parted ? regions->region_count : own->layers->run_count);
    if (*lists == NULL) {
        status = error_out_of_memory(err);
    } else if (parted) {
        status = record_local_runs(session, own, regions, *lists, err);
    } else {
        for (uint32_t i = own->layers->run_count; i-- > 0;) {
            run_retain(own->layers->runs[i].run);
            record_run(&session->record, own, own->layers->runs[i].run, SLICE(""), *lists);
        }
    }
    space_unref(regions);
    return status;
}

static bool is_under_own_runs(void *context, const struct space *space, const struct region *region)
{
    (void)region;
    const struct own_space *own = session_find_space(context, space->id);
    return own != NULL && has_runs(own);
}

/*
 * The runs will rank below the memtables, which so must hold no older entry for their keys, now or
 * after a replay of the log. No new one can come, because the transaction has those keys locked.
 */
static enum status prepare_runs(struct store_session *session, struct run_list **runs,
                                struct error *err)
{
    struct store *store = session->store;
    struct flush_plan plan = {is_under_own_runs, session, upkeep_pool(store), session->cancel};
    TRY(flush_regions(store, &plan, err));
    TRY(store_checkpoint(store, true, err));
    for (size_t i = 0; i < session_space_count(session); i++) {
        const struct own_space *own = &session_spaces(session)[i];
        if (has_runs(own)) {
            TRY(record_runs(session, own, runs, err));
            runs = &(*runs)->next;
        }
    }
    return fs_sync_directory(store->options.fs, err);
}

/* Needs the commit mutex, and holds it through the sync, so that the edition shows with the rows.
 */
static enum status publish_changes(struct store_session *session, struct edition *draft,
                                   struct run_list **runs, struct error *err)
{
    struct store *store = session->store;
    struct slice record = buffer_slice(&session->record);
    struct slice changes = slice_skip(record, RECORD_PREFIX_SIZE + load_u32(record.data));
    uint64_t stamp = take_stamp(store);
    TRY(apply_changes(store, draft, changes, *runs, stamp, err));
    struct error ignored;
    enum status logged = apply_and_log(session, draft, stamp, true, err);
    /* If the log has failed for good, it may have the record, which needs the runs. */
    if (logged != STATUS_OK && log_check(store->log, &ignored) == STATUS_OK)
        return STATUS_ERROR;
    for (const struct run_list *list = *runs; list != NULL; list = list->next) {
        for (size_t i = 0; i < list->count; i++) {
            run_keep(list->runs[i], true);
            store->bytes_flushed += run_summary(list->runs[i]).bytes;
        }
    }
    store_keep_runs(store, *runs);
    *runs = NULL;
    TRY(logged);
    store->durable_stamp = stamp;
    TRY(log_sync(store->log, stamp, err));
    store_publish(store, edition_ref(draft));
    store_reveal(store, stamp);
    return STATUS_OK;
}

static enum status commit_record(struct store_session *session, struct run_list **runs,
                                 struct error *err)
{
    struct store *store = session->store;
    TRY(buffer_check(&session->record, err));
    pthread_mutex_lock(&store->commit_mutex);
    struct edition *draft = edition_draft(store->edition);
    enum status status =
        draft != NULL ? publish_changes(session, draft, runs, err) : error_out_of_memory(err);
    pthread_mutex_unlock(&store->commit_mutex);
    edition_unref(draft);
    return status;
}

static NO_INLINE enum status commit_changes(struct store_session *session, bool brings_runs,
                                            struct error *err)
{
    struct store *store = session->store;
    struct run_list *runs = NULL;
    enum status status = STATUS_OK;
    if (brings_runs) {
        TRY(upkeep_take_turn(&store->flusher, session->cancel, err));
        status = prepare_runs(session, &runs, err);
    }
    if (status == STATUS_OK)
        status = commit_record(session, &runs, err);
    if (brings_runs)
        pthread_mutex_unlock(&store->flusher.mutex);
    run_list_free(runs);
    store_reclaim(store);
    upkeep_wake(&store->flusher);
    return status;
}

static enum status commit(struct store_session *session, bool durable, struct error *err)
{
    struct buffer *record = &session->record;
    TRY(session_check(session, err));
    TRY(buffer_check(record, err));
    size_t writes_end = record->size;
    store_u32(record->data, (uint32_t)(writes_end - RECORD_PREFIX_SIZE));
    bool brings_runs = false;
    for (size_t i = 0; i < session_space_count(session); i++) {
        record_definition(record, &session_spaces(session)[i]);
        /* An erasure too needs a manifest that has every older write in runs, and no split. */
        brings_runs |= has_runs(&session_spaces(session)[i]) || erases(&session_spaces(session)[i]);
    }
    if (UNLIKELY(brings_runs || record->size > writes_end || record->failed))
        return commit_changes(session, brings_runs, err);
    if (writes_end == RECORD_PREFIX_SIZE)
        return STATUS_OK;
    TRY(upkeep_admit(session->store, writes_end, &session->owed_delay, err));
    return commit_writes(session, durable, err);
}

enum status embedded_commit(struct store_session *session, bool durable, struct error *err)
{
    enum status status =
        session_position(session) > 0 || session->lost ? commit(session, durable, err) : STATUS_OK;
    embedded_rollback(session);
    return status;
}
