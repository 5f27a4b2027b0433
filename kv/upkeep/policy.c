/*
 * What upkeep is due. Under writes it does the least that bounds memory, log and the depth of
 * regions. Once a region is quiet, or readers have paid as much as the work would cost, it brings
 * the region down to one or two runs and nothing in memory.
 */
#include "kv/run/pages/order.h"
#include "kv/upkeep/upkeep.h"

#define MEMORY_TARGET_MAX ((uint64_t)1 << 30)
/* Full memory is relieved of an eighth, but of this much if that is no more than half. */
#define RELIEF_BYTES_MIN ((uint64_t)32 << 20)
#define SIZE_CLASSES 64

/* How much log may be kept beyond what the memtables hold. */
#define BUSY_LOG_SLACK ((uint64_t)64 << 20)
#define SETTLED_LOG_SLACK ((uint64_t)192 << 10)
/* A flush costs about as much as replaying this much log. */
#define LOG_BYTES_PER_FLUSH ((uint64_t)8 << 10)
#define SMALL_MEMTABLE_SIZE ((size_t)256 << 10)

/*
 * A region that is being read converges after a short pause in its writes; any other, a long one.
 * The more there would be to rewrite, the less a short pause proves.
 */
#define PAUSE (30 * MICROS_PER_MILLI)
#define ROWS_PER_MICRO_OF_PAUSE 200
#define IDLE (2 * MICROS_PER_SECOND)
/* How long a region with a damaged run is left alone. */
#define DAMAGE_PAUSE (600 * MICROS_PER_SECOND)
/* Fewer keys in memory slow nobody down. */
#define QUIET_FLUSH_KEYS 2048
/* What any flush or compaction costs, in the units of tolls. */
#define FIXED_TOLL 16384
#define TOLL_PER_COMPACTED_ROW 2
/* While a region is written, what a compaction gains does not last, and it competes for cores. */
#define BUSY_TOLL_PER_ROW 4
#define BUSY_BYTES_PER_TOLL 16
/* Below this, dead rows are not worth a rewrite. */
#define RECLAIMED_BYTES_MIN ((uint64_t)64 << 10)
#define CLOSING_REWRITE_BYTES (16 << 20)
#define SHARING_THREADS_MIN 8
#define SHARING_DEPTH_MIN 4
/* Flushes wait while regions split, so only this much is split at a time. */
#define SPLIT_BYTES_MAX ((uint64_t)256 << 20)
#define SMALL_REGION_BYTES ((uint64_t)2 << 20)

/* A region splits after this many seconds in a row, each with this many rows read or written. */
#define BUSY_SECONDS 10
#define BUSY_ROWS 1000
#define BUSY_REGION_ROWS_MIN 256
#define BUSY_REGIONS_MIN 4

/* ---- Watching ---- */

uint64_t policy_memory_target(const struct store *store)
{
    uint64_t share = budget_ceiling(store->options.budget, BUDGET_WRITES) / 2;
    return MIN(share, MEMORY_TARGET_MAX);
}

enum status policy_note_failure(const struct region *region, const struct error *err)
{
    if (error_is(err, SQLSTATE_DATA_CORRUPTED))
        region->activity->failed_at = clock_monotonic();
    return STATUS_ERROR;
}

static bool is_damaged(const struct region *region)
{
    int64_t failed_at = region->activity->failed_at;
    return failed_at != 0 && clock_monotonic() - failed_at < DAMAGE_PAUSE;
}

void policy_measure(struct store *store)
{
    uint64_t applied = store->applied_bytes;
    struct edition *edition = store_edition(store);
    const struct space *space;
    const struct region *region;
    uint64_t bytes = 0;
    unsigned deepest = 0;
    FOR_EACH_REGION (edition, space, region) {
        bytes += region_memory_size(region);
        /* Many small tiers, as a merge of regions leaves, are no sign of falling behind. */
        if (region->run_bytes > SMALL_REGION_BYTES && !is_damaged(region))
            deepest = MAX(deepest, region->tier_count /
                                       MAX(SPACE_SETTING(store, space, compaction_threshold), 4));
    }
    edition_unref(edition);
    store->released_bytes = applied - MIN(bytes, applied);
    store->deepest_region = deepest;
}

static void watch_load(struct region_activity *activity, int64_t now)
{
    int64_t elapsed = now - activity->second_start;
    if (elapsed < MICROS_PER_SECOND)
        return;
    uint64_t rows = activity->seen_reads + activity->seen_writes;
    bool busy =
        activity->second_start != 0 &&
        rows - activity->rows_before_second >= (uint64_t)(BUSY_ROWS * elapsed / MICROS_PER_SECOND);
    activity->busy_seconds = busy ? activity->busy_seconds + 1 : 0;
    if (busy)
        activity->busy_at = now;
    activity->rows_before_second = rows;
    activity->second_start = now;
}

static void watch_region(const struct region *region, int64_t now)
{
    struct region_activity *activity = region->activity;
    uint64_t reads = region_totals(region).reads;
    uint64_t writes = activity->writes;
    if (writes != activity->seen_writes || activity->written_at == 0) {
        activity->seen_writes = writes;
        activity->written_at = now;
    }
    if (reads != activity->seen_reads) {
        activity->seen_reads = reads;
        activity->read_at = now;
    }
    watch_load(activity, now);
}

static void watch_space(const struct space *space, int64_t now)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < space->region_count; i++)
        rows += space_region(space, i)->run_rows;
    int64_t pause = MIN(MAX((int64_t)(rows / ROWS_PER_MICRO_OF_PAUSE), PAUSE), IDLE);
    for (size_t i = 0; i < space->region_count; i++) {
        space_region(space, i)->activity->pause = pause;
        watch_region(space_region(space, i), now);
    }
}

static bool is_unwritten_for(const struct upkeep_round *round, const struct region *region,
                             int64_t time)
{
    const struct region_activity *activity = region->activity;
    return round->now != 0 && activity->written_at != 0 &&
           activity->writes == activity->seen_writes && round->now - activity->written_at >= time;
}

static bool is_quiet(const struct upkeep_round *round, const struct region *region)
{
    bool read_since = region->activity->read_at > region->activity->written_at;
    return is_unwritten_for(round, region, read_since ? MAX(region->activity->pause, PAUSE) : IDLE);
}

static bool is_being_written(void *context, const struct region *region)
{
    const struct upkeep_round *round = context;
    return round->now != 0 && !is_unwritten_for(round, region, MAX(region->activity->pause, PAUSE));
}

/* ---- Flushes ---- */

struct flush_choice {
    const struct upkeep_round *round;
    size_t large_size;    /* Memtables from this size on are flushed to free memory. */
    uint64_t log_stamp;   /* Those that start by this stamp, to free log. */
    uint64_t small_stamp; /* The same for small ones, which cost little to flush. */
    uint64_t bytes;
    uint64_t dirty_regions;
};

static bool holds_back_space(const struct space *space, const struct region *region)
{
    if (region->run_bytes < RECLAIMED_BYTES_MIN)
        return false;
    return region_memory_keys(region) * 8 >= region->run_rows ||
           (definition_expires(space->definition) &&
            region_first_stamp(region) <= space->definition->stamp);
}

static bool is_flush_due(void *context, const struct space *space, const struct region *region)
{
    const struct flush_choice *choice = context;
    const struct upkeep_round *round = choice->round;
    size_t size = memtable_size(region->active);
    uint64_t keys = memtable_key_count(region->active);
    if (size >= SPACE_SETTING(round->store, space, flush_size) || size >= choice->large_size ||
        region_first_stamp(region) <= choice->log_stamp)
        return true;
    if (size <= SMALL_MEMTABLE_SIZE && region_first_stamp(region) <= choice->small_stamp)
        return true;
    if (region_totals(region).memory_toll >= keys + FIXED_TOLL)
        return true;
    if (keys >= QUIET_FLUSH_KEYS && is_quiet(round, region))
        return true;
    return (round->now == 0 || is_unwritten_for(round, region, IDLE)) &&
           holds_back_space(space, region);
}

/*
 * The least size that takes `wanted` bytes of memtables in. Flushing only the largest few spreads
 * the regions' turns out, so that each has about twice the mean size when its turn comes.
 */
static size_t size_of_largest(const struct edition *edition, size_t greatest, uint64_t wanted)
{
    const struct space *space;
    const struct region *region;
    uint64_t classes[SIZE_CLASSES] = {0};
    size_t step = greatest / SIZE_CLASSES + 1;
    FOR_EACH_REGION (edition, space, region) {
        size_t size = memtable_size(region->active);
        classes[MIN(size / step, SIZE_CLASSES - 1)] += size;
    }
    size_t least = SIZE_CLASSES;
    for (uint64_t taken = 0; taken < wanted && least > 0;)
        taken += classes[--least];
    return least * step;
}

static void survey(struct upkeep_round *round, struct flush_choice *choice)
{
    struct edition *edition = store_edition(round->store);
    const struct space *space;
    const struct region *region;
    size_t greatest = 0;
    for (uint32_t i = 0; round->now != 0 && i < edition->space_count; i++)
        watch_space(edition->slots[i].space, round->now);
    FOR_EACH_REGION (edition, space, region) {
        choice->bytes += region_memory_size(region);
        choice->dirty_regions += region_first_stamp(region) != 0;
        greatest = MAX(greatest, memtable_size(region->active));
        round->recent |=
            round->now != 0 && round->now - region->activity->written_at < IDLE + MICROS_PER_SECOND;
    }
    uint64_t target = policy_memory_target(round->store);
    uint64_t relief = MAX(target / 8, MIN(target / 2, RELIEF_BYTES_MIN));
    if (choice->bytes >= target)
        choice->large_size = size_of_largest(edition, greatest, choice->bytes - target + relief);
    edition_unref(edition);
}

enum status policy_flush(struct upkeep_round *round, struct error *err)
{
    struct store *store = round->store;
    struct flush_choice choice = {round, SIZE_MAX};
    survey(round, &choice);
    policy_measure(store);

    struct log_summary log = log_summarize(store->log);
    bool settle = round->settle_log &&
                  log.bytes > SETTLED_LOG_SLACK + choice.dirty_regions * LOG_BYTES_PER_FLUSH;
    if (settle) {
        TRY(log_end_segment(store->log, err));
        choice.log_stamp = STAMP_PENDING;
    } else if (log.bytes - log.unused > BUSY_LOG_SLACK + 2 * choice.bytes) {
        choice.log_stamp = log.oldest_end;
    } else if (log.segments > 1 &&
               log.bytes > SMALL_MEMTABLE_SIZE * choice.dirty_regions + BUSY_LOG_SLACK / 4) {
        choice.small_stamp = log.oldest_end;
    }
    struct flush_plan plan = {is_flush_due, &choice, upkeep_pool(store), round->cancel};
    TRY(flush_regions(store, &plan, err));

    pthread_mutex_lock(&store->commit_mutex);
    bool stale = store->manifest_is_stale;
    pthread_mutex_unlock(&store->commit_mutex);
    if (stale || choice.log_stamp != 0 || (round->settle_log && log.has_spares))
        return store_checkpoint(store, !round->settle_log, err);
    store_reclaim(store);
    return STATUS_OK;
}

enum status policy_drop_dead_log(struct store *store, const struct cancel *cancel,
                                 struct error *err)
{
    struct upkeep_round round = {store, cancel, .settle_log = true};
    struct flush_choice choice = {&round};
    survey(&round, &choice);
    return log_summarize(store->log).bytes > SETTLED_LOG_SLACK + 4 * choice.bytes
               ? policy_flush(&round, err)
               : STATUS_OK;
}

/* ---- Compactions ---- */

/* The newest tiers, for as long as the next is not much larger than all before it together. */
static uint32_t runs_of_like_size(const struct region *region, uint32_t least_tiers,
                                  uint32_t *tiers)
{
    uint64_t taken_bytes = 0;
    uint32_t taken = 0;
    for (*tiers = 0; taken < region->run_count; ++*tiers) {
        uint32_t end = taken + 1;
        uint64_t bytes = region->facts[taken].bytes;
        for (; end < region->run_count && !region->facts[end].starts_tier; end++)
            bytes += region->facts[end].bytes;
        if (*tiers >= least_tiers && bytes > taken_bytes + taken_bytes / 2)
            break;
        taken_bytes += bytes;
        taken = end;
    }
    return taken;
}

static uint32_t runs_due_by_depth(const struct region *region, uint32_t threshold)
{
    threshold = MAX(threshold, 2);
    if (region->tier_count < threshold)
        return 0;
    uint32_t tiers;
    uint32_t runs = runs_of_like_size(region, 2, &tiers);
    if (tiers >= threshold)
        return runs;
    return region->tier_count >= 3 * threshold ? runs_of_like_size(region, threshold, &tiers) : 0;
}

/* About how many entries a compaction of all runs would drop as deleted or expired. */
static double dead_rows(const struct space *space, const struct region *region)
{
    int64_t expired_until = compact_expired_until(space, region);
    bool drops_tombstones = !space->definition->keeps_versions;
    double dead = 0;
    for (const struct run_ref *ref = region->runs; ref < region->runs + region->run_count; ref++) {
        struct run_summary run = run_summary(ref->run);
        double share = drops_tombstones ? 2.0 * run.tombstones / run.rows : 0;
        if (expired_until >= run.oldest_time)
            share += (double)(MIN(expired_until, run.newest_time) - run.oldest_time + 1) /
                     (double)(run.newest_time - run.oldest_time + 1);
        dead += share * (ref->end - ref->begin);
    }
    return dead;
}

/* Whether the region keeps alive much more of some files than it uses, as after a split. */
static bool shares_files(const struct region *region)
{
    uint64_t whole = 0;
    for (uint32_t i = 0; i < region->run_count; i++)
        whole += run_summary(region->runs[i].run).bytes;
    return region->run_bytes >= RECLAIMED_BYTES_MIN && whole > region->run_bytes * 3 / 2;
}

static uint64_t newest_bytes(const struct region *region, uint32_t count)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++)
        bytes += region->facts[i].bytes;
    return bytes;
}

/* What readers must have paid before the newest `count` runs are merged for their sake. */
static uint64_t merge_toll(const struct region *region, uint32_t count, bool busy)
{
    uint64_t toll = FIXED_TOLL;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t rows = region->runs[i].end - region->runs[i].begin;
        toll += busy ? rows * BUSY_TOLL_PER_ROW + region->facts[i].bytes / BUSY_BYTES_PER_TOLL
                     : rows * TOLL_PER_COMPACTED_ROW;
    }
    return toll;
}

static uint32_t runs_due(void *context, const struct space *space, const struct region *region)
{
    const struct upkeep_round *round = context;
    uint32_t all = region->run_count;
    if (all == 0 || is_damaged(region))
        return 0;
    bool quiet = is_quiet(round, region);
    double dead = dead_rows(space, region);
    if (region->run_bytes >= RECLAIMED_BYTES_MIN &&
        dead >= (double)region->run_rows / (quiet ? 8 : 2))
        return all;
    uint64_t toll = region_totals(region).run_toll;
    bool busy = dead == 0 && is_being_written(context, region);
    if ((region->tier_count > 1 || dead > 0) && toll >= merge_toll(region, all, busy))
        return all;

    uint64_t delta_rows = 0;
    for (uint32_t i = 0; i < region->base_start; i++)
        delta_rows += region->runs[i].end - region->runs[i].begin;
    if (quiet && delta_rows * 8 >= region->run_rows)
        return all;
    if (region->tier_count > 2 &&
        (quiet ||
         toll >= region->activity->spent_toll + merge_toll(region, region->base_start, busy)))
        return region->base_start;
    if (is_unwritten_for(round, region, IDLE) && shares_files(region))
        return all;
    for (uint32_t i = region->base_start; i < all; i++)
        if (run_wants_other_order(region->runs[i].run) &&
            runs_want_interleaving(region->runs, all) !=
                run_summary(region->runs[i].run).interleaved)
            return all;
    uint32_t threshold = SPACE_SETTING(round->store, space, compaction_threshold);
    uint32_t count = runs_due_by_depth(region, threshold);
    /* Rewriting most of a large region can wait for more to merge, unless readers pay for it. */
    bool waits = busy && region->tier_count < 2 * threshold &&
                 newest_bytes(region, count) > SPACE_SETTING(round->store, space, region_size) / 2;
    return waits ? 0 : count;
}

static uint32_t small_runs_due(void *context, const struct space *space,
                               const struct region *region)
{
    struct store *store = context;
    if (region->run_count == 0)
        return 0;
    /* What is mostly dead leaves little to write, however large it is. */
    double dead = dead_rows(space, region) / (double)region->run_rows;
    if (region->run_bytes >= RECLAIMED_BYTES_MIN && dead >= 0.5 &&
        (1 - dead) * (double)region->run_bytes <= CLOSING_REWRITE_BYTES)
        return region->run_count;
    uint32_t count = runs_due_by_depth(region, SPACE_SETTING(store, space, compaction_threshold));
    return newest_bytes(region, count) <= SMALL_REGION_BYTES ? count : 0;
}

enum status policy_compact_small(struct store *store, struct error *err)
{
    struct compaction_plan plan = {small_runs_due, store, upkeep_pool(store)};
    for (bool found = true; found;)
        TRY(compact_regions(store, &plan, &found, err));
    return STATUS_OK;
}

/* ---- Splits and merges ---- */

static bool is_overloaded(const struct upkeep_round *round, const struct space *space,
                          const struct region *region)
{
    if (region->activity->busy_seconds < BUSY_SECONDS || space->id == STORE_ROOT_SPACE ||
        region->run_rows + region_memory_keys(region) < BUSY_REGION_ROWS_MIN)
        return false;
    /* Once the load is spread over enough regions to occupy every thread, more gain nothing. */
    size_t most = MAX(pool_threads(round->store->options.pool), BUSY_REGIONS_MIN);
    size_t busy = 0;
    for (size_t i = 0; i < space->region_count && busy < most; i++)
        busy += space_region(space, i)->activity->busy_seconds > 0;
    return busy < most;
}

static bool is_cold(const struct upkeep_round *round, const struct region *region)
{
    int64_t busy_at = region->activity->busy_at;
    return busy_at == 0 || round->now - busy_at >= BUSY_SECONDS * MICROS_PER_SECOND;
}

static bool is_same_activity(void *context, const struct space *space, const struct region *region)
{
    (void)space;
    return region->activity == context;
}

/* A busy region may have all its rows in memory, where they give no middle key. */
static enum status flush_to_split(struct upkeep_round *round, const struct region *region,
                                  struct error *err)
{
    struct flush_plan plan = {is_same_activity, region->activity, NULL, round->cancel};
    TRY(upkeep_take_turn(&round->store->flusher, round->cancel, err));
    enum status status = flush_regions(round->store, &plan, err);
    pthread_mutex_unlock(&round->store->flusher.mutex);
    return status;
}

static enum status choose_split(struct upkeep_round *round, const struct space *space,
                                const struct region *region, struct arena *arena, struct slice *key,
                                struct error *err)
{
    bool overloaded = is_overloaded(round, space, region);
    *key = SLICE("");
    if (is_damaged(region))
        return STATUS_OK;
    if (overloaded && region->run_rows < BUSY_REGION_ROWS_MIN)
        return flush_to_split(round, region, err);
    if (overloaded ||
        (region->run_bytes > SPACE_SETTING(round->store, space, region_size) &&
         region->run_rows > 1 && dead_rows(space, region) * 2 < (double)region->run_rows))
        return reshape_find_middle(region, arena, key, err);
    return STATUS_OK;
}

static enum status reshape_if_due(struct upkeep_round *round, const struct space *space,
                                  struct arena *arena, bool *found, struct error *err)
{
    uint64_t small = SPACE_SETTING(round->store, space, region_size) / 4;
    boundary_list boundaries = {0};
    bool changed = false;
    uint64_t split_bytes = 0;
    uint64_t joined_bytes = UINT64_MAX / 2; /* Of the regions since the last boundary. */
    for (size_t i = 0; i < space->region_count; i++) {
        const struct region *region = space_region(space, i);
        struct slice middle = SLICE("");
        if (split_bytes < SPLIT_BYTES_MAX &&
            choose_split(round, space, region, arena, &middle, err) != STATUS_OK)
            return policy_note_failure(region, err);
        /* A region with nothing left in it is joined to its neighbour even if that is busy. */
        uint64_t bytes = region->run_bytes + region_memory_size(region);
        if (bytes > 0 && !is_cold(round, region))
            bytes = MAX(bytes, small / 2 + 1);
        bool joins = !region->pinned && middle.size == 0 && joined_bytes + bytes <= small;
        joined_bytes = joins ? joined_bytes + bytes : bytes;
        if (i > 0 && !joins)
            TRY_PUSH(arena, &boundaries, err,
                     (struct boundary){region->range.start, region->pinned});
        if (middle.size > 0) {
            TRY_PUSH(arena, &boundaries, err, (struct boundary){middle, false});
            joined_bytes = UINT64_MAX / 2;
            split_bytes += region->run_bytes;
        }
        changed |= joins || middle.size > 0;
    }
    *found |= changed;
    return changed ? reshape_space(round->store, space, &boundaries, round->cancel, err)
                   : STATUS_OK;
}

static enum status reshape_spaces(struct upkeep_round *round, bool *found, struct error *err)
{
    struct edition *edition = store_edition(round->store);
    struct arena arena = {0};
    enum status status = STATUS_OK;
    for (uint32_t i = 0; i < edition->space_count && status == STATUS_OK; i++) {
        const struct space *space = edition->slots[i].space;
        if (!definition_is_local(space->definition))
            status = reshape_if_due(round, space, &arena, found, err);
    }
    arena_free(&arena);
    edition_unref(edition);
    TRY(status);
    return reshape_local_spaces(round->store, round->cancel, err);
}

enum status policy_compact(struct upkeep_round *round, bool *found, struct error *err)
{
    bool reshaped = false;
    TRY(reshape_spaces(round, &reshaped, err));
    /* While it keeps up, it leaves a small machine's other cores to the users. */
    bool shares = round->store->deepest_region >= SHARING_DEPTH_MIN ||
                  pool_threads(round->store->options.pool) >= SHARING_THREADS_MIN;
    struct pool *pool = shares ? upkeep_pool(round->store) : NULL;
    struct compaction_plan plan = {runs_due, round, pool, round->cancel, is_being_written};
    TRY(compact_regions(round->store, &plan, found, err));
    *found |= reshaped;
    return STATUS_OK;
}
