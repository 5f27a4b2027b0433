/* Merging a region's runs, and putting the result in their place. */
#include "kv/run/merge.h"
#include "kv/run/pages/warm.h"
#include "kv/upkeep/upkeep.h"

/* Results are installed after about this much, rather than when all regions are done. */
#define BATCH_BYTES_PER_THREAD ((uint64_t)16 << 20)

/* Each input costs a merge memory, so many are taken at once only if they are small together. */
#define INPUTS_MAX 24
#define SMALL_INPUTS_MAX 512
#define SMALL_INPUTS_BYTES ((uint64_t)8 << 20)

struct region_compaction {
    uint32_t space;
    struct definition *definition;
    struct region *region;
    struct merge_job job;
    struct merge_outcome outcome;
};

struct compaction {
    struct store *store;
    const struct compaction_plan *plan;
    struct arena arena;
    LIST(struct region_compaction) batch;
};

int64_t compact_expired_until(const struct space *space, const struct region *region)
{
    /* Only a write from before the TTL was set can be partial, and so need an older entry. */
    uint64_t first = region_first_stamp(region);
    if (!definition_expires(space->definition) || (first != 0 && first <= space->definition->stamp))
        return 0;
    return definition_expired_until(space->definition, clock_wall());
}

static uint32_t limit_inputs(const struct region *region, uint32_t wanted)
{
    uint32_t count = 0;
    for (uint64_t bytes = 0; count < MIN(wanted, SMALL_INPUTS_MAX); count++) {
        bytes += region->facts[count].bytes;
        if (count >= INPUTS_MAX && bytes > SMALL_INPUTS_BYTES)
            break;
    }
    return count;
}

/* Adds the region to the batch if the plan wants it, and its inputs' size to `*bytes`. */
static enum status consider_region(struct compaction *compaction, const struct space *space,
                                   const struct region *region, uint64_t *bytes, struct error *err)
{
    const struct compaction_plan *plan = compaction->plan;
    uint32_t count = limit_inputs(region, plan->wants(plan->context, space, region));
    if (count == 0)
        return STATUS_OK;
    for (uint32_t i = 0; i < count; i++)
        *bytes += region->facts[i].bytes;
    bool all = count == region->run_count;
    struct merge_job job = {.schema = &space->definition->schema,
                            .input_count = count,
                            .bottom = all,
                            .expired_until = all ? compact_expired_until(space, region) : 0,
                            .cancel = plan->cancel,
                            .hurried =
                                plan->hurries != NULL && plan->hurries(plan->context, region)};
    TRY_PUSH(&compaction->arena, &compaction->batch, err,
             (struct region_compaction){.space = space->id, .job = job});
    struct region_compaction *item = &compaction->batch.items[compaction->batch.count - 1];
    item->definition = definition_ref(space->definition);
    TRY_ALLOC(item->region = region_copy_runs(region), err);
    item->job.inputs = item->region->runs;
    return STATUS_OK;
}

/* Goes on from where the last batch ended, so that no region starves when upkeep is behind. */
static enum status choose_batch(struct compaction *compaction, const struct edition *edition,
                                struct error *err)
{
    const struct space *space;
    const struct region *region;
    const unsigned threads = pool_threads(compaction->plan->pool);
    const size_t first = compaction->store->next_to_compact;
    uint64_t bytes = 0;
    for (int wrapped = 0; wrapped < 2; wrapped++) {
        size_t number = 0;
        FOR_EACH_REGION (edition, space, region) {
            if ((number++ < first) != wrapped)
                continue;
            TRY(consider_region(compaction, space, region, &bytes, err));
            if (bytes >= BATCH_BYTES_PER_THREAD * threads && compaction->batch.count >= threads) {
                compaction->store->next_to_compact = number;
                return STATUS_OK;
            }
        }
    }
    return STATUS_OK;
}

static enum status merge_region(void *context, unsigned index, struct error *err)
{
    struct compaction *compaction = context;
    struct region_compaction *item = &compaction->batch.items[index];
    TRY(cancel_check(compaction->plan->cancel, err));
    if (run_merge(compaction->store->runs, &item->job, &item->outcome, err) != STATUS_OK)
        return policy_note_failure(item->region, err);
    if (item->outcome.run != NULL)
        run_warm_like(item->outcome.run, item->job.inputs[item->job.input_count - 1],
                      item->job.cancel);
    return STATUS_OK;
}

/* During a merge runs can be added on top, which is harmless, or keys erased, which voids it. */
static bool still_has_runs(const struct region *current, const struct region *before)
{
    return current->run_count >= before->run_count &&
           memcmp(current->runs + (current->run_count - before->run_count), before->runs,
                  before->run_count * sizeof *before->runs) == 0;
}

static enum status install_runs(void *context, struct edition *draft, struct error *err)
{
    struct compaction *compaction = context;
    for (size_t i = 0; i < compaction->batch.count; i++) {
        const struct region_compaction *item = &compaction->batch.items[i];
        const struct space *space = edition_find(draft, item->space);
        if (space == NULL)
            continue;
        const struct region *current =
            space_region(space, space_find_region(space, item->region->range.start));
        if (!still_has_runs(current, item->region))
            continue;
        struct run *run = item->outcome.run;
        struct run_ref ref = run != NULL ? run_whole(run) : (struct run_ref){0};
        struct region *region =
            region_replace_runs(current, current->run_count - item->region->run_count,
                                (uint32_t)item->job.input_count, run != NULL ? &ref : NULL);
        TRY(edition_set_region(draft, item->space, region, err));
        region->forgotten_until = MAX(region->forgotten_until, item->outcome.forgotten_until);
    }
    compaction->store->has_new_runs = true;
    return STATUS_OK;
}

static void report_batch(const struct compaction *compaction)
{
    for (size_t i = 0; i < compaction->batch.count; i++) {
        const struct region_compaction *item = &compaction->batch.items[i];
        struct run_summary summary = {0};
        if (item->outcome.run != NULL)
            summary = run_summary(item->outcome.run);
        compaction->store->bytes_compacted += summary.bytes;
        upkeep_report(compaction->store, STORE_COMPACTED, item->space, item->region, summary.rows,
                      summary.bytes);
        for (size_t shard = 0; item->job.bottom && shard < REGION_SHARDS; shard++)
            item->region->activity->shards[shard].run_toll = 0;
        item->region->activity->spent_toll = region_totals(item->region).run_toll;
    }
}

static enum status compact_batch(struct compaction *compaction, struct error *err)
{
    struct edition *edition = store_edition(compaction->store);
    enum status status = choose_batch(compaction, edition, err);
    edition_unref(edition);
    TRY(status);
    if (compaction->batch.count == 0)
        return STATUS_OK;
    TRY(log_check(compaction->store->log, err));
    TRY(pool_run(compaction->plan->pool, (unsigned)compaction->batch.count, merge_region,
                 compaction, err));
    TRY(store_edit(compaction->store, install_runs, compaction, err));
    report_batch(compaction);
    return STATUS_OK;
}

enum status compact_regions(struct store *store, const struct compaction_plan *plan, bool *found,
                            struct error *err)
{
    struct compaction compaction = {store, plan};
    enum status status = compact_batch(&compaction, err);
    *found = compaction.batch.count > 0;
    for (size_t i = 0; i < compaction.batch.count; i++) {
        run_release(compaction.batch.items[i].outcome.run);
        region_unref(compaction.batch.items[i].region);
        definition_unref(compaction.batch.items[i].definition);
    }
    arena_free(&compaction.arena);
    TRY(status);
    if (!*found)
        return STATUS_OK;
    policy_measure(store);
    return store_checkpoint(store, true, err);
}
