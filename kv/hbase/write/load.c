/*
 * Fills new spaces: an index from its table, and a rewritten table with its rows' versions.
 * A table's other rows always go by rounds, since its indexes must be written in step with them.
 */
#include <stdlib.h>

#include "base/unused.h"
#include "kv/hbase/read/reader.h"
#include "kv/hbase/write/writes.h"

#define BATCH_SIZE ((size_t)1 << 20)

struct load_worker {
    struct hbase_batch *batches[2]; /* One is filled while the other is on its way. */
    bool running;
    struct value *values;
    struct buffer key;
    struct buffer change;
    struct buffer cell;
    struct arena scratch;
};

struct hbase_load {
    const struct backend *backend;
    struct hbase_space *index;
    bool timed;
    uint32_t *column_ids;
    struct arena arena;
    unsigned worker_count;
    struct load_worker workers[];
};

static struct hbase_load *load_of(struct store_load *load)
{
    return (struct hbase_load *)load;
}

static enum status init_load(struct hbase_load *load, const struct hbase_caller *caller,
                             struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(load->index);
    TRY_NEW(load->column_ids, &load->arena, schema->column_count, err);
    for (uint32_t i = 0; i < schema->column_count; i++)
        load->column_ids[i] = schema->columns[i].id;
    for (unsigned i = 0; i < load->worker_count; i++) {
        struct load_worker *worker = &load->workers[i];
        TRY_NEW(worker->values, &load->arena, schema->column_count, err);
        TRY(hbase_batch_create(caller, &worker->batches[0], err));
        TRY(hbase_batch_create(caller, &worker->batches[1], err));
    }
    return STATUS_OK;
}

enum status hbase_try_claim(struct store_session *session UNUSED, uint32_t space UNUSED,
                            bool *granted, struct error *err UNUSED)
{
    *granted = false;
    return STATUS_OK;
}

enum status hbase_erase(struct store_session *session, uint32_t space,
                        const struct key_range *ranges UNUSED, size_t range_count UNUSED,
                        bool *done, struct error *err)
{
    return hbase_try_claim(session, space, done, err);
}

enum status hbase_load_open(struct store_session *session, uint32_t space, enum load_mode mode,
                            unsigned workers, struct store_load **load, struct error *err)
{
    struct hbase_session *own = hbase_session_of(session);
    struct hbase_space *index;
    TRY(hbase_find_space(own->edition, space, &index, err));
    if (!index->is_index || mode != LOAD_DISTINCT)
        return error_set(err, SQLSTATE_UNSUPPORTED, "on HBase, only an index can be loaded");
    struct hbase_load *made;
    TRY_ALLOC(made = calloc(1, sizeof *made + workers * sizeof *made->workers), err);
    made->backend = &hbase_backend;
    made->index = hbase_space_ref(index);
    made->worker_count = workers;
    if (init_load(made, &(struct hbase_caller){own->store->client, own->cancel}, err) !=
        STATUS_OK) {
        hbase_load_free((struct store_load *)made);
        return STATUS_ERROR;
    }
    *load = (struct store_load *)made;
    return STATUS_OK;
}

void hbase_load_free(struct store_load *load)
{
    struct hbase_load *own = load_of(load);
    for (unsigned i = 0; i < own->worker_count; i++) {
        struct load_worker *worker = &own->workers[i];
        hbase_batch_free(worker->batches[0]);
        hbase_batch_free(worker->batches[1]);
        buffer_free(&worker->key);
        buffer_free(&worker->change);
        buffer_free(&worker->cell);
        arena_free(&worker->scratch);
    }
    hbase_space_unref(own->index);
    arena_free(&own->arena);
    free(own);
}

void hbase_load_keep_times(struct store_load *load)
{
    load_of(load)->timed = true;
}

void hbase_load_add_dynamic(struct store_load *load UNUSED, const struct dynamic_cell *cells UNUSED,
                            uint32_t count UNUSED)
{
    assert(count == 0);
}

bool hbase_rows_expire(struct store_session *session UNUSED, uint32_t space UNUSED)
{
    return true; /* Another process may set a TTL at any time. */
}

/* Waits for the batch that is on its way, and sends the one that has been filled. */
static enum status rotate(struct load_worker *worker, struct error *err)
{
    struct hbase_batch *filled = worker->batches[0];
    if (worker->running)
        TRY(hbase_batch_run(worker->batches[1], err));
    hbase_batch_clear(worker->batches[1]);
    worker->batches[0] = worker->batches[1];
    worker->batches[1] = filled;
    worker->running = hbase_batch_count(filled) > 0;
    return worker->running ? hbase_batch_start(filled, err) : STATUS_OK;
}

static enum status add_entry(const struct hbase_load *load, struct load_worker *worker,
                             const struct vector *columns, uint32_t row, int64_t now,
                             struct error *err)
{
    const struct space_schema *schema = hbase_space_schema(load->index);
    buffer_clear(&worker->key);
    for (uint32_t i = 0; i < schema->key.count; i++) {
        struct value part = vector_get(columns++, row);
        key_append(&worker->key, schema->key.parts[i], &part);
    }
    for (uint32_t i = 0; i < schema->column_count; i++)
        worker->values[i] = vector_get(columns++, row);
    struct row_change change = {.kind = CHANGE_PUT,
                                .columns = load->column_ids,
                                .values = worker->values,
                                .count = schema->column_count};
    buffer_clear(&worker->change);
    entry_encode_change(&worker->change, schema, &change);
    TRY(buffer_check(&worker->key, err));
    TRY(buffer_check(&worker->change, err));
    buffer_clear(&worker->cell);
    /*
     * The timestamp is below the row's version. So whatever writers put or delete during a build
     * lies over the build's entry, and the build needs no locks. HBase's TTL counts from it.
     */
    int64_t time = load->timed ? vector_get(columns, row).integer : now;
    TRY(row_append_index_entry(&worker->cell, load->index, buffer_slice(&worker->key),
                               buffer_slice(&worker->change), time, true,
                               load->timed ? time / MICROS_PER_MILLI - 1 : 1, err));
    arena_reset(&worker->scratch);
    return writes_add_put(worker->batches[0], load->index, buffer_slice(&worker->cell), NULL,
                          &worker->scratch, err);
}

enum status hbase_load_append(struct store_load *load, unsigned worker, const struct batch *rows,
                              uint64_t ordinal, struct error *err)
{
    (void)ordinal;
    struct load_worker *own = &load_of(load)->workers[worker];
    int64_t now = clock_wall();
    load_of(load)->index->definition->activity->changes += rows->selection.count;
    for (uint32_t i = 0; i < rows->selection.count; i++) {
        TRY(add_entry(load_of(load), own, rows->columns, selection_row(rows->selection, i), now,
                      err));
        if (hbase_batch_size(own->batches[0]) >= BATCH_SIZE)
            TRY(rotate(own, err));
    }
    return STATUS_OK;
}

enum status hbase_load_finish(struct store_load *load, struct load_outcome *outcome,
                              struct error *err)
{
    struct hbase_load *own = load_of(load);
    *outcome = (struct load_outcome){0};
    /* The first turn sends what is left, and the second waits for it. */
    for (unsigned i = 0; i < 2 * own->worker_count; i++)
        TRY(rotate(&own->workers[i % own->worker_count], err));
    return STATUS_OK;
}

/* ---- Rows with their versions ---- */

static enum status send_copies(struct hbase_writes *writes, struct error *err)
{
    struct hbase_batch *copies = writes->copies;
    if (copies == NULL || hbase_batch_count(copies) == 0)
        return STATUS_OK;
    TRY(hbase_batch_run(copies, err));
    hbase_batch_clear(copies);
    return STATUS_OK;
}

enum status hbase_writes_settle(struct hbase_session *session, struct error *err)
{
    /* A query would find the marks and repair them again. A write, which holds a lock, goes on. */
    if (session->locks.count == 0 || session->change != NULL)
        entries_await(session->writes);
    return send_copies(session->writes, err);
}

/* Leaves the row's new cells in `writes->bytes`. */
static enum status copy_pieces(struct hbase_writes *writes, const struct hbase_space *from,
                               struct slice cells, const struct hbase_space *to, struct slice key,
                               struct folder *folder, struct error *err)
{
    struct stored_row stored;
    TRY(stored_row_decode(from, cells, &writes->scratch, &stored, err));
    for (uint32_t i = 0; i < 2 * hbase_space_schema(from)->family_count; i++) {
        if (!stored.pieces[i].present)
            continue;
        struct packed packed = {.entry = stored.pieces[i].packed.entry};
        struct hbase_cell cell = {key, to->families[i / 2], stored.pieces[i].cell.qualifier,
                                  .timestamp = HBASE_TIMESTAMP_LATEST};
        /* The row's index entries have been written, at the version of that moment. */
        struct stamp stamp = {.version =
                                  (uint64_t)(MAX(clock_wall(), writes->clock) / MICROS_PER_MILLI)};
        char bytes[PACKED_STAMP_SIZE];
        if (i == 0)
            packed.stamp = stamp_encode(stamp, bytes);
        TRY(entry_trim(folder, hbase_space_schema(from), &packed.entry, err));
        TRY(row_append_piece(&writes->bytes, to, cell, &packed, err));
    }
    return STATUS_OK;
}

enum status hbase_copy_versions(struct store_session *session, struct store_reader *reader,
                                uint32_t space, struct slice key, struct error *err)
{
    struct hbase_writes *writes;
    struct hbase_space *to;
    struct hbase_space *from;
    struct raw_row row;
    TRY(writes_of(session, &writes, err));
    TRY(reader_whole_row(reader, &row, err));
    TRY(hbase_find_space(writes->session->edition, reader_space_id(reader), &from, err));
    TRY(hbase_find_space(writes->session->edition, space, &to, err));
    if (writes->copies == NULL)
        TRY(hbase_batch_create(&writes->caller, &writes->copies, err));
    arena_reset(&writes->scratch);
    buffer_clear(&writes->bytes);
    struct folder folder = {0};
    enum status status = copy_pieces(writes, from, row.cells, to, key, &folder, err);
    folder_free(&folder);
    if (status != STATUS_OK || writes->bytes.size == 0)
        return status;
    TRY(writes_add_put(writes->copies, to, buffer_slice(&writes->bytes), NULL, &writes->scratch,
                       err));
    return hbase_batch_size(writes->copies) >= BATCH_SIZE ? send_copies(writes, err) : STATUS_OK;
}
