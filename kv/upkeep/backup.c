/*
 * A backup is a database with no log: a snapshot's runs, its memtables written as further runs, and
 * last a manifest, without which the copy will not open.
 */
#include "kv/transaction/session.h"
#include "kv/upkeep/upkeep.h"

struct backup {
    struct store *store;
    const struct cancel *cancel;
    struct fs *target;
    struct snapshot snapshot;
    struct budget
        budget; /* For the target's pool, which would take over the store's as its cache. */
    struct run_pool *pool;
    struct run_list *copied;
    struct manifest manifest;
};

static enum status refuse_name(void *context, const char *name, struct error *err)
{
    const struct fs *target = context;
    error_format(err, 0, SQLSTATE_DUPLICATE_FILE, "backup directory \"%s\" is not empty",
                 target->path);
    return error_detail(err, "It holds \"%s\".", name);
}

/* Replaces `*region` with one that has `memtable` as a run on top. */
static enum status add_memtable(struct backup *backup, const struct space *space,
                                const struct memtable *memtable, struct region **region,
                                struct error *err)
{
    if (memtable == NULL || memtable_first_stamp(memtable) == 0)
        return STATUS_OK;
    struct flush_job job = {.definition = space->definition,
                            .memtable = memtable,
                            .snapshot = backup->snapshot.stamp,
                            .cancel = backup->cancel};
    TRY(flush_write_run(backup->pool, &job, err));
    struct region *added = flush_add_run(*region, &job);
    run_release(job.run);
    TRY_ALLOC(added, err);
    region_unref(*region);
    *region = added;
    return STATUS_OK;
}

static enum status write_region(struct backup *backup, const struct space *space,
                                const struct region *region, struct error *err)
{
    struct region *copy = region_create(backup->store->options.budget, region->activity->id,
                                        region->range, region->pinned, region->run_count);
    TRY_ALLOC(copy, err);
    copy->forgotten_until = region->forgotten_until;
    region_append_runs_of(copy, region, 0, region->run_count);
    if (add_memtable(backup, space, region->sealed, &copy, err) != STATUS_OK ||
        add_memtable(backup, space, region->active, &copy, err) != STATUS_OK) {
        region_unref(copy);
        return STATUS_ERROR;
    }
    return edition_set_region(backup->manifest.edition, space->id, copy, err);
}

static enum status write_backup(struct backup *backup, struct error *err)
{
    struct store *store = backup->store;
    struct manifest *manifest = &backup->manifest;
    TRY(fs_lock(backup->target, err));
    TRY(fs_list(backup->target, refuse_name, backup->target, err));
    TRY(run_pool_create(backup->target, &backup->budget, run_pool_next_number(store->runs),
                        &backup->pool, err));
    TRY_ALLOC(manifest->edition = edition_draft(backup->snapshot.edition), err);
    const struct space *space;
    const struct region *region;
    FOR_EACH_REGION (backup->snapshot.edition, space, region)
        TRY(write_region(backup, space, region, err));
    TRY_ALLOC(backup->copied = run_list_of_edition(backup->snapshot.edition), err);
    for (size_t i = 0; i < backup->copied->count; i++)
        TRY(run_copy(backup->copied->runs[i], backup->target, backup->cancel, err));

    TRY_ALLOC(manifest->runs = run_list_of_edition(manifest->edition), err);
    for (size_t i = backup->copied->count; i < manifest->runs->count; i++)
        run_keep(manifest->runs->runs[i], true);
    manifest->log = (struct log_extent){.identity = log_new_identity(), .first_segment = 1};
    manifest->stamp = backup->snapshot.stamp;
    manifest->next_space = store->next_space;
    manifest->next_region = store->next_region;
    manifest->next_run = run_pool_next_number(backup->pool);
    return manifest_write(backup->target, manifest, true, err);
}

enum status embedded_backup(struct store_session *session, struct fs *target, struct error *err)
{
    struct store *store = session->store;
    struct backup backup = {store, session->cancel, target, pin_newest(store, &session->pin)};
    backup.budget.limit = store->options.budget->limit / 8;
    enum status status = write_backup(&backup, err);
    edition_unref(backup.manifest.edition);
    run_list_free(backup.manifest.runs);
    run_list_free(backup.copied);
    run_pool_free(backup.pool);
    pin_clear(&session->pin);
    return status;
}
