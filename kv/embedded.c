/* Opening, tuning and closing the embedded store. */
#include <stdlib.h>

#include "base/spares.h"
#include "kv/upkeep/upkeep.h"

#define DEFAULT_FLUSH_SIZE ((size_t)64 << 20)
#define DEFAULT_REGION_SIZE ((size_t)128 << 20)
#define DEFAULT_SPILL_SIZE ((size_t)16 << 20)
/* A record's size must fit 32 bits, with room for one more row. */
#define SPILL_SIZE_MAX ((size_t)1 << 30)
#define DEFAULT_COMPACTION_THRESHOLD 4

static size_t or_default(size_t value, size_t default_value)
{
    return value != 0 ? value : default_value;
}

void embedded_tune(struct store *store, const struct store_tuning *tuning)
{
    store->flush_size = or_default(tuning->flush_size, DEFAULT_FLUSH_SIZE);
    store->region_size = or_default(tuning->region_size, DEFAULT_REGION_SIZE);
    store->spill_size = or_default(MIN(tuning->spill_size, SPILL_SIZE_MAX), DEFAULT_SPILL_SIZE);
    store->compaction_threshold =
        (unsigned)or_default(tuning->compaction_threshold, DEFAULT_COMPACTION_THRESHOLD);
    run_pool_set_page_rows(store->runs, tuning->page_rows);
}

struct store_metrics embedded_read_metrics(struct store *store)
{
    struct store_metrics metrics = {.bytes_logged = store->bytes_logged,
                                    .bytes_flushed = store->bytes_flushed,
                                    .bytes_compacted = store->bytes_compacted,
                                    .write_delay_micros = store->write_delay_micros};
    run_pool_count_pages(store->runs, &metrics.cache_hits, &metrics.cache_misses);
    struct edition *edition = store_edition(store);
    const struct space *space;
    const struct region *region;
    FOR_EACH_REGION (edition, space, region) {
        for (uint32_t i = 0; i < region->base_start; i++)
            metrics.compaction_debt += region->facts[i].bytes;
    }
    edition_unref(edition);
    return metrics;
}

enum status store_check_writable(const struct store *store, struct error *err)
{
    if (LIKELY(!store->options.read_only))
        return STATUS_OK;
    return error_set(err, SQLSTATE_READ_ONLY_TRANSACTION, "database \"%s\" is open read-only",
                     store->options.fs->path);
}

static void free_store(struct store *store)
{
    log_close(store->log);
    spares_limit(store->options.budget, 0);
    store_reclaim(store);
    edition_unref(store->edition);
    run_list_free(store->kept);
    run_pool_free(store->runs);
    applier_free(&store->applier);
    lock_table_free(&store->locks);
    upkeep_free(store);
    pthread_mutex_destroy(&store->commit_mutex);
    pthread_mutex_destroy(&store->pin_mutex);
    pthread_mutex_destroy(&store->manifest_mutex);
    free(store);
}

enum status embedded_open(const struct store_options *options, struct store **store,
                          struct error *err)
{
    struct store *opened;
    TRY_ALLOC(opened = aligned_alloc(_Alignof(struct store), sizeof *opened), err);
    *opened = (struct store){.backend = &embedded_backend,
                             .options = *options,
                             .flush_size = UINT64_MAX,
                             .commit_mutex = PTHREAD_MUTEX_INITIALIZER,
                             .pin_mutex = PTHREAD_MUTEX_INITIALIZER,
                             .manifest_mutex = PTHREAD_MUTEX_INITIALIZER};
    lock_table_init(&opened->locks);
    upkeep_init(opened);
    enum status status = store_recover(opened, err);
    if (status == STATUS_OK) {
        embedded_tune(opened, &options->tuning);
        status = upkeep_start(opened, err);
    }
    if (status != STATUS_OK) {
        upkeep_stop(opened);
        free_store(opened);
        return STATUS_ERROR;
    }
    *store = opened;
    return STATUS_OK;
}

static enum status embedded_close(struct store *store, struct error *err)
{
    upkeep_stop(store);
    enum status status = store->options.read_only ? STATUS_OK : upkeep_before_close(store, err);
    free_store(store);
    return status;
}

const struct backend embedded_backend = {
    .abilities = {.transactions = true},
    .close = embedded_close,
#define FUNCTION(result, name, ...) .name = embedded_##name,
#define ACTION(name, ...) .name = embedded_##name,
#define FREE ACTION
#include "kv/calls.h"
};
