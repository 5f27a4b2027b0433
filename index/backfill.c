/*
 * Builds an index beside writers who already keep it up.
 *
 * Each row's entry is written under the row's lock, from its newest version, so it is the same as
 * what a writer would have left. A transaction here waits for a lock only while it holds none, and
 * so cannot make a writer the victim of a deadlock.
 */
#include "index/entry.h"
#include "index/job.h"
#include "index/unique.h"

#define ROWS_PER_TRANSACTION 2048

struct backfill {
    const struct index_job *job;
    struct job_progress progress;
    struct fetcher *fetcher;
    struct entry_coder *coder;
    struct store_reader *keys;
    struct value *row;
    struct arena scratch;
    /* The keys that are left. Rows beyond the last one that there was at first are the writers'. */
    struct buffer start;
    struct buffer end;
    bool done;
};

static enum status write_entry(struct backfill *backfill, struct slice key, struct error *err)
{
    struct fetched fetched;
    struct store_write write = {0};
    arena_reset(&backfill->scratch);
    TRY(fetcher_get(backfill->fetcher, NULL, key, &backfill->scratch, backfill->row, &fetched,
                    err));
    if (fetched.stored)
        TRY(entry_coder_encode(backfill->coder, backfill->row, &backfill->scratch, &write.row,
                               err));
    write.row.written_at = fetched.written_at;
    return write.row.key.size > 0 ? store_write(backfill->job->session, &write, err) : STATUS_OK;
}

static enum status find_end(struct backfill *backfill, struct store_view *view, struct error *err)
{
    struct store_row last;
    TRY(store_seek(backfill->keys, view, (struct key_range){{0}}, true, err));
    TRY(store_next(backfill->keys, &last, err));
    if (last.found)
        buffer_append(&backfill->end, last.key);
    buffer_append_byte(&backfill->end, 0);
    return buffer_check(&backfill->end, err);
}

static enum status fill_stretch(struct backfill *backfill, struct store_view *view,
                                struct error *err)
{
    const struct index_job *job = backfill->job;
    if (backfill->end.size == 0)
        TRY(find_end(backfill, view, err));
    struct key_range range = {buffer_slice(&backfill->start), buffer_slice(&backfill->end)};
    TRY(store_seek(backfill->keys, view, range, false, err));
    for (uint32_t count = 0;; count++) {
        struct store_row next;
        TRY(store_next(backfill->keys, &next, err));
        backfill->done = !next.found;
        bool granted = next.found && count < ROWS_PER_TRANSACTION;
        if (granted)
            TRY(store_lock_row(job->session, job->table->keyspace.space, next.key,
                               STORE_LOCK_SHARED, count > 0 ? &granted : NULL, err));
        if (!granted) {
            job_progress_add(&backfill->progress, count);
            buffer_clear(&backfill->start);
            buffer_append(&backfill->start, next.found ? next.key : SLICE(""));
            return buffer_check(&backfill->start, err);
        }
        TRY(write_entry(backfill, next.key, err));
    }
}

static enum status fill_in_transaction(struct backfill *backfill, struct error *err)
{
    const struct index_job *job = backfill->job;
    struct store_view *view;
    TRY(cancel_check(job->context->cancel, err));
    TRY(store_lock_object(job->session, job->table->id, STORE_LOCK_SHARED, err));
    TRY(store_view_open(job->session, &view, err));
    enum status status = fill_stretch(backfill, view, err);
    store_reader_release(backfill->keys);
    fetcher_release(backfill->fetcher);
    store_view_close(view);
    /* The commit that makes the index active is durable, and so makes these so. */
    return status == STATUS_OK ? store_commit(job->session, false, err) : status;
}

/* Waits for the writers who may have looked for a unique value before its entry was there. */
static enum status outwait_writers(const struct index_job *job, struct error *err)
{
    store_begin(job->session, STORE_READ_COMMITTED);
    enum status status = store_lock_object(job->session, job->table->id, STORE_LOCK_EXCLUSIVE, err);
    store_rollback(job->session);
    return status;
}

static enum status backfill_index(const struct index_job *job, const struct table_site *site,
                                  void *context, struct error *err)
{
    struct backfill *backfill = context;
    struct column_set columns;
    TRY(column_set_init(&columns, job->table, site->arena, err));
    column_set_add_index(&columns, job->index);
    TRY(fetcher_create(site, &columns, &backfill->fetcher, err));
    TRY(entry_coder_create(site->arena, job->index, site->env, &backfill->coder, err));
    TRY(table_site_open_reader(site, job->table->keyspace.space, NULL, 0, &backfill->keys, err));
    TRY_NEW(backfill->row, site->arena, job->table->column_count, err);
    while (!backfill->done) {
        store_begin(job->session, STORE_READ_COMMITTED);
        if (fill_in_transaction(backfill, err) != STATUS_OK) {
            store_rollback(job->session);
            return STATUS_ERROR;
        }
    }
    if (!job->index->unique)
        return STATUS_OK;
    TRY(outwait_writers(job, err));
    return unique_check_index(site, job->index, UNIQUE_ON_BUILD, err);
}

/* Without transactions, a load yields to whatever writers have done to an entry. */
static enum status load_beside_writers(const struct index_job *job, struct error *err)
{
    struct index_job load = *job;
    TRY(store_view_open(job->session, &load.view, err));
    enum status status = index_build(&load, err);
    store_view_close(load.view);
    return status;
}

enum status index_backfill(const struct index_job *job, struct error *err)
{
    if (!store_abilities(job->store)->transactions)
        return load_beside_writers(job, err);
    struct backfill backfill = {job};
    enum status status = index_job_run(job, &backfill.progress, backfill_index, &backfill, err);
    arena_free(&backfill.scratch);
    buffer_free(&backfill.start);
    buffer_free(&backfill.end);
    return status;
}
