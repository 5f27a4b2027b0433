/* Sealing memtables and writing them as runs. */
#include "kv/run/pages/order.h"
#include "kv/run/pages/warm.h"
#include "kv/run/writer.h"
#include "kv/upkeep/upkeep.h"

#define KEYS_BETWEEN_CHECKS 4096
/* Memory is given back after about this much, rather than when all regions are done. */
#define BATCH_BYTES_PER_THREAD ((size_t)16 << 20)

/* ---- One memtable ---- */

static enum status write_key(struct flush_job *job, struct run_writer *writer, struct stack *stack,
                             const struct memtable_version *version, struct error *err)
{
    struct entry entry = stack_entry_of(version);
    if (memtable_below(version) != NULL) {
        stack_clear(stack);
        stack_push_versions(stack, version);
        TRY(stack_fold(stack, &job->definition->schema, &entry, err));
    }
    if (job->bottom && entry_kind_of(entry.state) == ENTRY_TOMBSTONE &&
        !job->definition->keeps_versions) {
        job->forgotten_until = MAX(job->forgotten_until, entry.time);
        return STATUS_OK;
    }
    if (job->bottom && entry_kind_of(entry.state) == ENTRY_PARTIAL)
        entry_complete(&entry);
    return run_writer_add(writer, memtable_key(version), &entry, err);
}

static enum status write_keys(struct flush_job *job, struct run_writer *writer, struct stack *stack,
                              struct error *err)
{
    struct memtable_cursor cursor;
    memtable_seek(&cursor, job->memtable, SLICE(""), false, job->snapshot);
    for (size_t count = 1; cursor.version != NULL; memtable_next(&cursor), count++) {
        if (count % KEYS_BETWEEN_CHECKS == 0)
            TRY(cancel_check(job->cancel, err));
        if (memtable_stamp(cursor.version) > job->after)
            TRY(write_key(job, writer, stack, cursor.version, err));
    }
    return run_writer_finish(writer, &job->run, err);
}

enum status flush_write_run(struct run_pool *pool, struct flush_job *job, struct error *err)
{
    struct run_writer *writer;
    struct stack stack = {0};
    TRY(run_writer_open(pool, &job->definition->schema, &writer, err));
    if (job->interleaves)
        run_writer_interleave(writer);
    enum status status = write_keys(job, writer, &stack, err);
    run_writer_free(writer);
    stack_free(&stack);
    return status;
}

struct region *flush_add_run(const struct region *region, const struct flush_job *job)
{
    struct run_ref ref = job->run != NULL ? run_whole(job->run) : (struct run_ref){0};
    struct region *added = region_replace_runs(region, 0, 0, job->run != NULL ? &ref : NULL);
    if (added != NULL)
        added->forgotten_until = MAX(added->forgotten_until, job->forgotten_until);
    return added;
}

/* ---- Regions ---- */

struct region_flush {
    uint32_t space;
    const struct region *region;
    struct flush_job job;
};

struct flush {
    struct store *store;
    const struct flush_plan *plan;
    struct arena arena;
    LIST(struct region_flush) batch;
};

static enum status seal_wanted(void *context, struct edition *draft, struct error *err)
{
    struct flush *flush = context;
    const struct space *space;
    const struct region *region;
    FOR_EACH_REGION (flush->store->edition, space, region) {
        if (region_first_stamp(region) == 0 ||
            !flush->plan->wants(flush->plan->context, space, region))
            continue;
        struct region *sealed = region_replace_runs(region, 0, 0, NULL);
        TRY(edition_set_region(draft, space->id, sealed, err));
        sealed->sealed = sealed->active;
        TRY_ALLOC(sealed->active = memtable_create(flush->store->options.budget), err);
    }
    return STATUS_OK;
}

static enum status write_region(void *context, unsigned index, struct error *err)
{
    struct flush *flush = context;
    TRY(cancel_check(flush->plan->cancel, err));
    struct region_flush *item = &flush->batch.items[index];
    const struct region *region = item->region;
    TRY(flush_write_run(flush->store->runs, &item->job, err));
    if (item->job.run != NULL && region->run_count > 0)
        run_warm_like(item->job.run, region->runs[region->run_count - 1], item->job.cancel);
    return STATUS_OK;
}

static enum status install_runs(void *context, struct edition *draft, struct error *err)
{
    struct flush *flush = context;
    for (size_t i = 0; i < flush->batch.count; i++) {
        const struct region_flush *item = &flush->batch.items[i];
        const struct space *space = edition_find(draft, item->space);
        if (space == NULL)
            continue;
        size_t position = space_find_region(space, item->region->range.start);
        struct region *region = flush_add_run(space_region(space, position), &item->job);
        TRY(edition_set_region(draft, item->space, region, err));
        memtable_unref(region->sealed);
        region->sealed = NULL;
    }
    flush->store->has_new_runs = true;
    return STATUS_OK;
}

static enum status choose_batch(struct flush *flush, const struct edition *edition,
                                struct error *err)
{
    const struct space *space;
    const struct region *region;
    size_t bytes = 0;
    flush->batch.count = 0;
    FOR_EACH_REGION (edition, space, region) {
        if (region->sealed == NULL ||
            (bytes >= BATCH_BYTES_PER_THREAD * pool_threads(flush->plan->pool) &&
             flush->batch.count >= pool_threads(flush->plan->pool)))
            continue;
        bytes += memtable_size(region->sealed);
        struct flush_job job = {.definition = space->definition,
                                .memtable = region->sealed,
                                .snapshot = STAMP_PENDING,
                                .bottom = region->run_count == 0,
                                .interleaves =
                                    runs_want_interleaving(region->runs, region->run_count),
                                .cancel = flush->plan->cancel};
        TRY_PUSH(&flush->arena, &flush->batch, err, (struct region_flush){space->id, region, job});
    }
    return STATUS_OK;
}

/* A run must hold no commit that could yet be lost, or that a new view would not see. */
static enum status settle_commits(struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->commit_mutex);
    uint64_t stamp = store->last_stamp;
    pthread_mutex_unlock(&store->commit_mutex);
    TRY(log_sync(store->log, stamp, err));
    TRY(log_check(store->log, err));
    store_reveal(store, stamp);
    return STATUS_OK;
}

static void report_batch(const struct flush *flush)
{
    for (size_t i = 0; i < flush->batch.count; i++) {
        const struct region_flush *item = &flush->batch.items[i];
        struct run_summary summary = {0};
        if (item->job.run != NULL)
            summary = run_summary(item->job.run);
        flush->store->bytes_flushed += summary.bytes;
        upkeep_report(flush->store, STORE_FLUSHED, item->space, item->region, summary.rows,
                      summary.bytes);
        for (size_t shard = 0; shard < REGION_SHARDS; shard++)
            item->region->activity->shards[shard].memory_toll = 0;
    }
}

static enum status flush_batch(struct flush *flush, const struct edition *edition,
                               struct error *err)
{
    TRY(choose_batch(flush, edition, err));
    if (flush->batch.count == 0)
        return STATUS_OK;
    TRY(settle_commits(flush->store, err));
    TRY(pool_run(flush->plan->pool, (unsigned)flush->batch.count, write_region, flush, err));
    TRY(store_edit(flush->store, install_runs, flush, err));
    report_batch(flush);
    return STATUS_OK;
}

static enum status flush_sealed(struct flush *flush, struct error *err)
{
    enum status status;
    do {
        struct edition *edition = store_edition(flush->store);
        status = flush_batch(flush, edition, err);
        for (size_t i = 0; i < flush->batch.count; i++)
            run_release(flush->batch.items[i].job.run);
        edition_unref(edition);
        store_reclaim(flush->store);
        policy_measure(flush->store);
    } while (status == STATUS_OK && flush->batch.count > 0);
    return status;
}

static bool has_work(const struct flush *flush)
{
    struct edition *edition = store_edition(flush->store);
    const struct space *space;
    const struct region *region;
    bool found = false;
    FOR_EACH_REGION (edition, space, region) {
        found = found || region->sealed != NULL ||
                (region_first_stamp(region) != 0 &&
                 flush->plan->wants(flush->plan->context, space, region));
    }
    edition_unref(edition);
    return found;
}

static enum status flush_wanted(struct flush *flush, struct error *err)
{
    /* A region has room for one sealed memtable, and a failed flush may have left it one. */
    TRY(flush_sealed(flush, err));
    TRY(store_edit(flush->store, seal_wanted, flush, err));
    return flush_sealed(flush, err);
}

enum status flush_regions(struct store *store, const struct flush_plan *plan, struct error *err)
{
    struct flush flush = {store, plan};
    enum status status = has_work(&flush) ? flush_wanted(&flush, err) : STATUS_OK;
    arena_free(&flush.arena);
    return status;
}
