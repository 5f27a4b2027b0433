/* The workers' threads, slowing writers when they fall behind, and the last upkeep before closing.
 */
#include "kv/upkeep/upkeep.h"

#include "base/condition.h"
#include "base/spares.h"

#define BUSY_TICK (20 * MICROS_PER_MILLI)
#define IDLE_TICK (250 * MICROS_PER_MILLI)
#define TURN_POLL 200
#define YIELDS_MAX 20
#define RETRY_TICK MICROS_PER_SECOND
/* How long a commit that was not durable stays unsynced, about. */
#define SYNC_INTERVAL (100 * MICROS_PER_MILLI)
#define SEAL_AFTER (200 * MICROS_PER_MILLI)
#define SETTLE_AFTER (2 * MICROS_PER_SECOND)

/* Spare pages: a share of a limit that is far from reached, or else only what writes need. */
#define ROOMY_SPARE_SHARE 8
#define SPARE_BYTES_MAX ((uint64_t)192 << 20)
#define SPARE_PATIENCE (2 * MICROS_PER_SECOND)
#define TOLL_BETWEEN_WAKES 8192

/* Writers slow down from these multiples of the memory target and the compaction threshold. */
#define THROTTLE_START 1.5
#define THROTTLE_DEPTH 6
#define NANOS_PER_BYTE_AT_LIMIT 50
#define DELAY_MIN MICROS_PER_MILLI
#define DELAY_MAX (60 * MICROS_PER_MILLI)

/* ---- Workers ---- */

static void init_worker(struct store *store, struct upkeep_worker *worker)
{
    *worker = (struct upkeep_worker){.store = store, .mutex = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&worker->wake);
}

void upkeep_init(struct store *store)
{
    store->wake_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    init_worker(store, &store->flusher);
    init_worker(store, &store->compactor);
}

void upkeep_free(struct store *store)
{
    struct upkeep_worker *workers[] = {&store->flusher, &store->compactor};
    for (size_t i = 0; i < COUNT_OF(workers); i++) {
        pthread_cond_destroy(&workers[i]->wake);
        pthread_mutex_destroy(&workers[i]->mutex);
    }
    pthread_mutex_destroy(&store->wake_mutex);
}

enum status upkeep_take_turn(struct upkeep_worker *worker, const struct cancel *cancel,
                             struct error *err)
{
    worker->waiting++;
    enum status status = STATUS_OK;
    while (status == STATUS_OK && pthread_mutex_trylock(&worker->mutex) != 0) {
        clock_sleep(TURN_POLL);
        status = cancel_check(cancel, err);
    }
    worker->waiting--;
    return status;
}

void upkeep_wake(struct upkeep_worker *worker)
{
    if (worker->wanted || atomic_exchange(&worker->wanted, true))
        return;
    pthread_mutex_lock(&worker->store->wake_mutex);
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->store->wake_mutex);
}

/* False once the store is closing. After a failure it sleeps on, however much it is wanted. */
static bool rest(struct upkeep_worker *worker, int64_t time, bool failed)
{
    struct store *store = worker->store;
    int64_t until = clock_monotonic() + time;
    pthread_mutex_lock(&store->wake_mutex);
    while (!store->closing.requested && (failed || !worker->wanted) && clock_monotonic() < until)
        condition_wait_until(&worker->wake, &store->wake_mutex, until);
    worker->wanted = false;
    pthread_mutex_unlock(&store->wake_mutex);
    return !store->closing.requested;
}

/* A busy thread would take its mutex again before a waiting statement could. */
static void take_last_turn(struct upkeep_worker *worker)
{
    for (int yields = 0; worker->waiting > 0 && yields < YIELDS_MAX; yields++)
        clock_sleep(MICROS_PER_MILLI);
    pthread_mutex_lock(&worker->mutex);
}

static enum status flush_round(struct upkeep_round *round, struct error *err)
{
    take_last_turn(&round->store->flusher);
    enum status status = policy_flush(round, err);
    pthread_mutex_unlock(&round->store->flusher.mutex);
    round->store->flush_failed = status != STATUS_OK;
    return status;
}

static enum status compaction_round(struct upkeep_round *round, bool *found, struct error *err)
{
    take_last_turn(&round->store->compactor);
    enum status status = policy_compact(round, found, err);
    pthread_mutex_unlock(&round->store->compactor.mutex);
    return status;
}

struct log_watch {
    uint64_t visible;
    int64_t committed_at;
    int64_t synced_at;
    bool has_seen_commits;
    uint64_t named_segment;
    int64_t spares_freed_at;
};

/* Nothing else would show that the newest segment has been removed after a crash. */
static enum status name_newest_segment(struct store *store, struct log_watch *watch,
                                       struct error *err)
{
    uint64_t newest = log_extent_from(store->log, STAMP_PENDING).synced.segment;
    if (!watch->has_seen_commits || newest == watch->named_segment)
        return STATUS_OK;
    TRY(store_checkpoint(store, true, err));
    watch->named_segment = newest;
    return STATUS_OK;
}

static enum status tend_log(struct store *store, struct log_watch *watch, int64_t now,
                            struct error *err)
{
    if (watch->visible != store->visible) {
        watch->visible = store->visible;
        watch->committed_at = now;
        watch->has_seen_commits = true;
    }
    if (now - watch->committed_at >= SEAL_AFTER) {
        TRY(log_seal(store->log, err));
        return name_newest_segment(store, watch, err);
    }
    if (now - watch->synced_at < SYNC_INTERVAL)
        return STATUS_OK;
    watch->synced_at = now;
    return log_sync(store->log, watch->visible, err);
}

static void tend_spares(struct store *store, struct log_watch *watch, int64_t now)
{
    struct budget *budget = store->options.budget;
    size_t bytes = run_pool_is_roomy(store->runs) ? budget->limit / ROOMY_SPARE_SHARE : 0;
    if (now - watch->committed_at < SEAL_AFTER)
        bytes = MAX(bytes, MIN(policy_memory_target(store) / 2, SPARE_BYTES_MAX));
    spares_limit(budget, bytes);
    if (now - watch->spares_freed_at >= SPARE_PATIENCE) {
        spares_free_unused(budget);
        watch->spares_freed_at = now;
    }
}

/* Failures are not lost: the work stays due, and writers are told once it matters to them. */
static void *run_flusher(void *argument)
{
    struct store *store = argument;
    struct log_watch watch = {store->visible, clock_monotonic(), 0};
    struct error err;
    bool failed = false;
    for (int64_t tick = BUSY_TICK; rest(&store->flusher, failed ? RETRY_TICK : tick, failed);) {
        struct upkeep_round round = {store, &store->closing, clock_monotonic()};
        store_reclaim(store);
        run_pool_tidy(store->runs);
        failed = tend_log(store, &watch, round.now, &err) != STATUS_OK;
        round.settle_log = round.now - watch.committed_at >= SETTLE_AFTER;
        tend_spares(store, &watch, round.now);
        failed |= flush_round(&round, &err) != STATUS_OK;
        store->resting = !round.recent;
        tick = round.recent ? BUSY_TICK : IDLE_TICK;
        upkeep_wake(&store->compactor);
    }
    return NULL;
}

static void *run_compactor(void *argument)
{
    struct store *store = argument;
    struct error err;
    bool failed = false;
    bool found = false;
    while (rest(&store->compactor, found && !failed ? 0 : RETRY_TICK, failed)) {
        struct upkeep_round round = {store, &store->closing, clock_monotonic()};
        failed = compaction_round(&round, &found, &err) != STATUS_OK;
    }
    return NULL;
}

enum status upkeep_start(struct store *store, struct error *err)
{
    if (store->options.read_only || store->options.manual_upkeep)
        return STATUS_OK;
    TRY(thread_start(&store->flusher.thread, run_flusher, store, err));
    store->flusher.started = true;
    TRY(thread_start(&store->compactor.thread, run_compactor, store, err));
    store->compactor.started = true;
    return STATUS_OK;
}

void upkeep_stop(struct store *store)
{
    pthread_mutex_lock(&store->wake_mutex);
    store->closing.requested = true;
    pthread_cond_signal(&store->flusher.wake);
    pthread_cond_signal(&store->compactor.wake);
    pthread_mutex_unlock(&store->wake_mutex);
    if (store->flusher.started)
        pthread_join(store->flusher.thread, NULL);
    if (store->compactor.started)
        pthread_join(store->compactor.thread, NULL);
}

enum status embedded_upkeep(struct store *store, struct error *err)
{
    TRY(store_check_writable(store, err));
    struct upkeep_round round = {store};
    TRY(flush_round(&round, err));
    for (bool found = true; found;)
        TRY(compaction_round(&round, &found, err));
    store_reclaim(store);
    return STATUS_OK;
}

static enum status tidy_before_close(struct store *store, struct error *err)
{
    struct upkeep_round round = {store, .settle_log = true};
    TRY(flush_round(&round, err));
    TRY(policy_compact_small(store, err));
    return store_checkpoint(store, false, err);
}

enum status upkeep_before_close(struct store *store, struct error *err)
{
    TRY(log_sync(store->log, STAMP_PENDING, err));
    /* The manifest vouches for the log's end. Should tidying fail, the log still has everything. */
    struct error ignored;
    if (tidy_before_close(store, &ignored) != STATUS_OK &&
        log_check(store->log, &ignored) == STATUS_OK)
        return log_seal(store->log, err);
    return STATUS_OK;
}

/* ---- What readers and writers tell upkeep ---- */

void upkeep_pay_toll(struct store *store, _Atomic uint64_t *toll, uint64_t amount)
{
    uint64_t before = atomic_fetch_add_explicit(toll, amount, memory_order_relaxed);
    if (before % TOLL_BETWEEN_WAKES + amount >= TOLL_BETWEEN_WAKES)
        upkeep_wake(&store->flusher);
}

void upkeep_report(struct store *store, int kind, uint32_t space, const struct region *region,
                   uint64_t rows, uint64_t bytes)
{
    struct store_event event = {kind, space, region->activity->id, region->range, rows, bytes};
    if (store->options.observe != NULL)
        store->options.observe(store->options.observer, &event);
}

static COLD enum status report_stuck(const struct store *store, struct error *err)
{
    error_format(err, 0, SQLSTATE_OUT_OF_MEMORY,
                 "memory is full of writes that cannot be flushed to \"%s\"",
                 store->options.fs->path);
    return error_hint(err, "Run FLUSH to see why, and check that the disk has room.");
}

enum status upkeep_admit(struct store *store, size_t size, int64_t *owed, struct error *err)
{
    uint64_t released = store->released_bytes;
    double load =
        (double)(store->applied_bytes - released) / (double)(policy_memory_target(store) + 1);
    if (UNLIKELY(load >= 1 || store->resting))
        upkeep_wake(&store->flusher);
    double pressure = MAX((load - THROTTLE_START) / (2 - THROTTLE_START),
                          (double)store->deepest_region / THROTTLE_DEPTH - 1);
    if (LIKELY(pressure <= 0) || store->options.manual_upkeep)
        return STATUS_OK;
    if (load >= 2 && store->flush_failed)
        return report_stuck(store, err);
    pressure = MIN(pressure, 8);
    *owed += (int64_t)(pressure * pressure * NANOS_PER_BYTE_AT_LIMIT * (double)size);
    if (*owed >= DELAY_MIN * 1000) {
        int64_t delay = MIN(*owed / 1000, DELAY_MAX);
        clock_sleep(delay);
        store->write_delay_micros += (uint64_t)delay;
        *owed = 0;
    }
    return STATUS_OK;
}
