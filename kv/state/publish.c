/* Replacing the current edition, freeing old ones, and saving one as the manifest. */
#include "kv/engine.h"

void pin_register(struct store *store, struct pin *pin)
{
    pthread_mutex_lock(&store->pin_mutex);
    pin->next = store->pins;
    pin->link = &store->pins;
    if (pin->next != NULL)
        pin->next->link = &pin->next;
    store->pins = pin;
    pin->registered = true;
    pthread_mutex_unlock(&store->pin_mutex);
}

void pin_unregister(struct store *store, struct pin *pin)
{
    if (!pin->registered)
        return;
    pthread_mutex_lock(&store->pin_mutex);
    *pin->link = pin->next;
    if (pin->next != NULL)
        pin->next->link = pin->link;
    pthread_mutex_unlock(&store->pin_mutex);
}

struct edition *store_edition(struct store *store)
{
    /* No edition is reclaimed while this mutex is held. */
    pthread_mutex_lock(&store->pin_mutex);
    struct edition *edition = edition_ref(store->edition);
    pthread_mutex_unlock(&store->pin_mutex);
    return edition;
}

void store_publish(struct store *store, struct edition *draft)
{
    for (uint32_t i = 0; i < draft->space_count; i++)
        draft->has_ttl |= draft->slots[i].space->definition->schema.ttl != 0;
    struct edition *replaced = atomic_exchange(&store->edition, draft);
    if (replaced == NULL)
        return;
    pthread_mutex_lock(&store->pin_mutex);
    replaced->next_retired = store->retired;
    store->retired = replaced;
    pthread_mutex_unlock(&store->pin_mutex);
}

void store_reveal(struct store *store, uint64_t stamp)
{
    uint64_t visible = store->visible;
    while (visible < stamp && !atomic_compare_exchange_weak(&store->visible, &visible, stamp))
        continue;
}

static bool is_pinned(const struct store *store, const struct edition *edition)
{
    for (const struct pin *pin = store->pins; pin != NULL; pin = pin->next) {
        if (pin->edition == edition)
            return true;
    }
    return false;
}

void store_reclaim(struct store *store)
{
    struct edition *unused = NULL;
    pthread_mutex_lock(&store->pin_mutex);
    for (struct edition **link = &store->retired, *edition; (edition = *link) != NULL;) {
        if (is_pinned(store, edition)) {
            link = &edition->next_retired;
        } else {
            *link = edition->next_retired;
            edition->next_retired = unused;
            unused = edition;
        }
    }
    pthread_mutex_unlock(&store->pin_mutex);
    while (unused != NULL) {
        struct edition *next = unused->next_retired;
        edition_unref(unused);
        unused = next;
    }
}

enum status store_edit(struct store *store, edition_editor *edit, void *context, struct error *err)
{
    pthread_mutex_lock(&store->commit_mutex);
    struct edition *draft = edition_draft(store->edition);
    enum status status = draft != NULL ? edit(context, draft, err) : error_out_of_memory(err);
    if (status == STATUS_OK) {
        store_publish(store, draft);
        store->manifest_is_stale = true;
    }
    pthread_mutex_unlock(&store->commit_mutex);
    if (status != STATUS_OK)
        edition_unref(draft);
    return status;
}

/* ---- Checkpoints ---- */

void store_keep_runs(struct store *store, struct run_list *runs)
{
    while (runs != NULL) {
        struct run_list *next = runs->next;
        runs->next = store->kept;
        store->kept = runs;
        runs = next;
    }
}

/* Lets the files go of the runs that were kept and that `current` does not have. */
static void abandon_runs(struct run_list *kept, const struct run_list *current)
{
    for (const struct run_list *list = kept; list != NULL; list = list->next) {
        for (size_t i = 0; i < list->count; i++) {
            if (run_list_find(current, run_summary(list->runs[i]).number) == current->count)
                run_keep(list->runs[i], false);
        }
    }
    run_list_free(kept);
}

static enum status save(struct store *store, struct manifest *manifest, bool new_runs,
                        struct error *err)
{
    TRY_ALLOC(manifest->runs = run_list_of_edition(manifest->edition), err);
    for (size_t i = 0; i < manifest->runs->count; i++)
        run_keep(manifest->runs->runs[i], true);
    return manifest_write(store->options.fs, manifest, new_runs, err);
}

static enum status checkpoint(struct store *store, struct error *err)
{
    pthread_mutex_lock(&store->commit_mutex);
    /* A failed log may hold a commit that the edition lacks, and that the stamp would cover. */
    if (log_check(store->log, err) != STATUS_OK) {
        pthread_mutex_unlock(&store->commit_mutex);
        return STATUS_ERROR;
    }
    struct manifest manifest = {.stamp = store->last_stamp,
                                .next_space = store->next_space,
                                .next_region = store->next_region,
                                .next_run = run_pool_next_number(store->runs),
                                .edition = edition_ref(store->edition)};
    struct run_list *kept = store->kept;
    bool stale = store->manifest_is_stale;
    bool new_runs = store->has_new_runs;
    store->kept = NULL;
    store->manifest_is_stale = store->has_new_runs = false;
    pthread_mutex_unlock(&store->commit_mutex);

    manifest.log = log_extent_from(store->log, manifest_first_unflushed(&manifest));
    enum status status = STATUS_OK;
    if (stale || memcmp(&manifest.log, &store->saved_log, sizeof manifest.log) != 0) {
        status = save(store, &manifest, new_runs, err);
        if (status == STATUS_OK) {
            store->saved_log = manifest.log;
            abandon_runs(kept, manifest.runs);
            kept = NULL;
        }
    }
    pthread_mutex_lock(&store->commit_mutex);
    store_keep_runs(store, kept);
    store_keep_runs(store, manifest.runs);
    store->manifest_is_stale |= status != STATUS_OK;
    store->has_new_runs |= status != STATUS_OK && new_runs;
    pthread_mutex_unlock(&store->commit_mutex);
    edition_unref(manifest.edition);
    return status;
}

enum status store_checkpoint(struct store *store, bool recycle_log, struct error *err)
{
    pthread_mutex_lock(&store->manifest_mutex);
    enum status status = checkpoint(store, err);
    if (status == STATUS_OK)
        log_drop_before(store->log, store->saved_log.first_segment, recycle_log);
    pthread_mutex_unlock(&store->manifest_mutex);
    store_reclaim(store);
    return status;
}
