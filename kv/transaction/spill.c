/*
 * A transaction's own layers: the memtable through which it reads its writes, and the runs to which
 * they move when they grow large.
 *
 * A run cannot be rolled back in part. So when a savepoint lies among the writes that are spilled,
 * those before it are also copied to a scratch file, from which a rollback refills the record.
 */
#include <stdlib.h>

#include "kv/transaction/session.h"
#include "kv/upkeep/upkeep.h"

/* The writes between two positions, of which the first `saved` bytes are in the scratch file. */
struct spill {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t saved;
};

static struct spill *last_spill(const struct store_session *session)
{
    return (struct spill *)(void *)(session->spills.data + session->spills.size) - 1;
}

static struct region *new_layers(const struct store_session *session, size_t run_room)
{
    return region_create(session->store->options.budget, 0, (struct key_range){0}, false, run_room);
}

static uint32_t run_count_of(const struct own_space *own)
{
    return own->layers != NULL ? own->layers->run_count : 0;
}

/* Gives the space `layers`, whose memtable is empty, with its runs from `first` on below them. */
static void replace_layers(struct own_space *own, struct region *layers, uint32_t first)
{
    region_append_runs_of(layers, own->layers, first, run_count_of(own));
    region_unref(own->layers);
    own->layers = layers;
}

enum status session_index_writes(struct store_session *session, struct own_space *own,
                                 struct error *err)
{
    if (own->indexed >= own->written)
        return STATUS_OK;
    if (own->layers == NULL)
        TRY_ALLOC(own->layers = new_layers(session, 0), err);
    const struct space_schema *schema = &own_space_definition(own)->schema;
    struct reader in = {session_writes(session, own->indexed, own->written)};
    for (struct record_write write; record_next_write(&in, &write);) {
        if (write.space != own->id)
            continue;
        uint64_t end = own->written - in.rest.size;
        write.change.stamp = STAMP_PENDING + end;
        if (!stack_insert(&session->stack, own->layers->active, schema, &write.change)) {
            memtable_undo(own->layers->active, write.change.key, write.change.stamp);
            return error_out_of_memory(err);
        }
        own->indexed = end;
    }
    own->indexed = own->written;
    return STATUS_OK;
}

static void append_own_run(struct region *layers, struct run *run, uint64_t position)
{
    region_append_run(layers, run_whole(run));
    layers->facts[layers->run_count - 1].own_write = position << SAVEPOINT_LOCK_BITS;
}

enum status session_add_runs(struct store_session *session, struct own_space *own,
                             struct run *const *runs, size_t count, struct error *err)
{
    struct region *layers;
    TRY_ALLOC(layers = new_layers(session, run_count_of(own) + count), err);
    for (size_t i = 0; i < count; i++)
        append_own_run(layers, runs[i], session_position(session));
    replace_layers(own, layers, 0);
    return STATUS_OK;
}

/* ---- Spilling ---- */

/* The record is cut where the statement began, so that each run is from before it or from it. */
struct spiller {
    struct store_session *session;
    uint64_t cuts[3];
    struct region **layers; /* For each space that has writes, its new ones. */
};

static enum status write_space(void *context, unsigned index, struct error *err)
{
    struct spiller *spiller = context;
    struct store_session *session = spiller->session;
    const struct own_space *own = &session_spaces(session)[index];
    if (own->layers == NULL || region_memory_keys(own->layers) == 0)
        return STATUS_OK;
    TRY_ALLOC(spiller->layers[index] = new_layers(session, run_count_of(own) + 2), err);
    for (size_t part = 2; part > 0; part--) {
        if (spiller->cuts[part - 1] == spiller->cuts[part])
            continue;
        struct flush_job job = {.definition = own_space_definition(own),
                                .memtable = own->layers->active,
                                .after = STAMP_PENDING + spiller->cuts[part - 1],
                                .snapshot = STAMP_PENDING + spiller->cuts[part],
                                .cancel = session->cancel};
        TRY(flush_write_run(session->store->runs, &job, err));
        if (job.run != NULL)
            append_own_run(spiller->layers[index], job.run, spiller->cuts[part]);
        run_release(job.run);
    }
    return STATUS_OK;
}

static enum status note_spill(struct store_session *session, uint64_t start, uint64_t end,
                              struct error *err)
{
    struct spill spill = {.start = start, .end = end};
    if (session->spills.size > 0)
        spill.file_offset = last_spill(session)->file_offset + last_spill(session)->saved;
    if (session->last_savepoint > start) {
        spill.saved = MIN(session->last_savepoint, end) - start;
        if (session->spill_file == NULL)
            TRY(fs_open(session->store->options.fs, "transaction", FS_TEMPORARY,
                        &session->spill_file, err));
        TRY(fs_write(session->spill_file, spill.file_offset,
                     session_writes(session, start, start + spill.saved), err));
    }
    buffer_append(&session->spills, slice_make(&spill, sizeof spill));
    return buffer_check(&session->spills, err);
}

static enum status write_spill(struct spiller *spiller, struct error *err)
{
    struct store_session *session = spiller->session;
    size_t count = session_space_count(session);
    for (size_t i = 0; i < count; i++)
        TRY(session_index_writes(session, &session_spaces(session)[i], err));
    TRY(pool_run(upkeep_pool(session->store), (unsigned)count, write_space, spiller, err));
    for (size_t part = 0; part < 2; part++) {
        if (spiller->cuts[part] < spiller->cuts[part + 1])
            TRY(note_spill(session, spiller->cuts[part], spiller->cuts[part + 1], err));
    }
    return STATUS_OK;
}

enum status session_spill(struct store_session *session, struct error *err)
{
    size_t count = session_space_count(session);
    size_t spills_size = session->spills.size;
    uint64_t end = session_position(session);
    struct spiller spiller = {
        session, {session->spilled, MAX(session->statement_start, session->spilled), end}};
    TRY_ALLOC(spiller.layers = calloc(count, sizeof(struct region *)), err);
    enum status status = write_spill(&spiller, err);
    for (size_t i = 0; i < count; i++) {
        struct own_space *own = &session_spaces(session)[i];
        if (status != STATUS_OK) {
            region_unref(spiller.layers[i]);
            continue;
        }
        if (spiller.layers[i] != NULL)
            replace_layers(own, spiller.layers[i], 0);
        own->indexed = own->written = end;
    }
    free(spiller.layers);
    if (status == STATUS_OK) {
        session->spilled = end;
        session->record.size = RECORD_PREFIX_SIZE;
    } else {
        session->spills.size = spills_size;
        session->spills.failed = false;
    }
    return status;
}

/* ---- Rolling back ---- */

/* Makes the record end at `position`, which lies among spilled writes. */
static enum status refill_record(struct store_session *session, uint64_t position,
                                 struct error *err)
{
    struct spill spill;
    do {
        spill = *last_spill(session);
        session->spills.size -= sizeof spill;
    } while (spill.start > position);
    session->spilled = spill.start;
    session->record.size = RECORD_PREFIX_SIZE;
    size_t size = position - spill.start;
    if (size == 0)
        return STATUS_OK;
    char *data;
    TRY_ALLOC(data = buffer_reserve(&session->record, size), err);
    TRY(fs_read(session->spill_file, spill.file_offset, data, size, err));
    session->record.size += size;
    return STATUS_OK;
}

static void undo_indexed_writes(struct store_session *session, uint64_t position)
{
    struct reader in = {session_writes(session, position, session_position(session))};
    for (struct record_write write; record_next_write(&in, &write);) {
        const struct own_space *own = session_find_space(session, write.space);
        if (own != NULL && own->indexed > position && own->layers != NULL)
            memtable_undo(own->layers->active, write.change.key, STAMP_PENDING + position + 1);
    }
    session->record.size -= session_position(session) - position;
}

static enum status truncate_space(struct store_session *session, struct own_space *own,
                                  uint64_t position, bool refilled, struct error *err)
{
    uint32_t undone = 0;
    while (undone < run_count_of(own) &&
           own->layers->facts[undone].own_write > position << SAVEPOINT_LOCK_BITS)
        undone++;
    own->written = MIN(own->written, position);
    own->indexed = MIN(own->indexed, position);
    if (!refilled && undone == 0)
        return STATUS_OK;
    struct region *layers;
    TRY_ALLOC(layers = new_layers(session, run_count_of(own) - undone), err);
    replace_layers(own, layers, undone);
    own->indexed = session->spilled;
    return STATUS_OK;
}

enum status session_truncate(struct store_session *session, uint64_t position, struct error *err)
{
    bool refilled = position < session->spilled;
    if (refilled)
        TRY(refill_record(session, position, err));
    else
        undo_indexed_writes(session, position);
    for (size_t i = 0; i < session_space_count(session); i++)
        TRY(truncate_space(session, &session_spaces(session)[i], position, refilled, err));
    return STATUS_OK;
}
