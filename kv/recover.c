/* Opening a directory: creating a database in it, or reading the manifest and replaying the log. */
#include "kv/engine.h"

#include "kv/log/record.h"

struct listing {
    bool has_manifest;
    bool has_data;
    char stranger[256];
};

static enum status note_name(void *context, const char *name, struct error *err)
{
    (void)err;
    struct listing *listing = context;
    uint64_t number;
    if (strcmp(name, MANIFEST_NAME) == 0)
        listing->has_manifest = true;
    else if (log_parse_name(name, &number) || run_parse_file_name(name, &number))
        listing->has_data = true;
    else if (strcmp(name, MANIFEST_TEMP) != 0 && strcmp(name, "lost+found") != 0)
        error_print(listing->stranger, sizeof listing->stranger, "%s", name);
    return STATUS_OK;
}

static enum status write_first_manifest(struct store *store, struct manifest *manifest,
                                        struct buffer *encoded, struct error *err)
{
    static const struct key_part key = {.kind = KIND_BYTES};
    static const struct space_family family = {.versions = 1};
    static const struct space_column column = {.kind = KIND_BYTES, .fill.null = true};
    static const struct space_schema schema = {.key = {&key, 1},
                                               .families = &family,
                                               .family_count = 1,
                                               .columns = &column,
                                               .column_count = 1};
    definition_encode(encoded, &schema, NULL);
    TRY(buffer_check(encoded, err));
    TRY_ALLOC(manifest->edition = edition_draft(NULL), err);
    TRY_ALLOC(manifest->runs = run_list_create(0), err);

    struct definition *definition;
    struct space *root;
    struct reader no_splits = {SLICE("\0")};
    TRY(definition_decode(buffer_slice(encoded), NULL, 0, &definition, err));
    enum status status =
        apply_new_space(store, STORE_ROOT_SPACE, definition, &no_splits, &root, err);
    definition_unref(definition);
    TRY(status);
    TRY(edition_put(manifest->edition, root, err));

    manifest->log = (struct log_extent){.identity = log_new_identity(), .first_segment = 1};
    manifest->next_space = STORE_ROOT_SPACE + 1;
    manifest->next_region = store->next_region;
    return manifest_write(store->options.fs, manifest, false, err);
}

static enum status load_manifest(struct store *store, struct manifest *manifest, struct error *err)
{
    struct fs *fs = store->options.fs;
    struct listing listing = {0};
    TRY(fs_list(fs, note_name, &listing, err));
    if (listing.has_manifest)
        return manifest_read(fs, store->runs, store->options.budget, manifest, err);
    if (listing.stranger[0] != '\0') {
        error_format(err, 0, SQLSTATE_WRONG_STATE,
                     "directory \"%s\" is not empty and is not a Bennu database", fs->path);
        (void)error_detail(err, "It holds \"%s\" and no %s.", listing.stranger, MANIFEST_NAME);
        return error_hint(err, "Name an empty or new directory to create a database.");
    }
    if (listing.has_data)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "manifest file \"%s/%s\" is missing",
                         fs->path, MANIFEST_NAME);
    if (store->options.read_only)
        return error_set(err, SQLSTATE_UNDEFINED_DATABASE,
                         "directory \"%s\" holds no database to open read-only", fs->path);
    struct buffer encoded = {0};
    enum status status = write_first_manifest(store, manifest, &encoded, err);
    buffer_free(&encoded);
    return status;
}

struct recovery {
    struct store *store;
    struct manifest manifest;
    struct buffer orphans; /* Names, each with its NUL. */
};

static enum status replay_commit(void *context, uint64_t stamp, struct slice payload,
                                 struct error *err)
{
    struct recovery *recovery = context;
    struct store *store = recovery->store;
    struct edition *edition = recovery->manifest.edition;
    struct reader in = {payload};
    struct slice writes = reader_take(&in, reader_fixed(&in, RECORD_PREFIX_SIZE));
    if (in.failed || stamp >= STAMP_PENDING)
        return error_set(err, SQLSTATE_DATA_CORRUPTED, "a commit's record is malformed");
    store->last_stamp = MAX(store->last_stamp, stamp);
    if (in.rest.size > 0 && stamp > recovery->manifest.stamp)
        TRY(apply_changes(store, edition, in.rest, NULL, stamp, err));
    return apply_writes(store, edition, writes, stamp, err);
}

static enum status note_orphan(void *context, const char *name, struct error *err)
{
    struct recovery *recovery = context;
    uint64_t number;
    if (!run_parse_file_name(name, &number))
        return STATUS_OK;
    run_pool_reserve_number(recovery->store->runs, number);
    for (const struct run_list *list = recovery->store->kept; list != NULL; list = list->next) {
        if (run_list_find(list, number) < list->count)
            return STATUS_OK;
    }
    buffer_append(&recovery->orphans, slice_make(name, strlen(name) + 1));
    return buffer_check(&recovery->orphans, err);
}

/* Removes the runs of flushes, compactions and transactions that a crash cut short. */
static enum status remove_orphans(struct recovery *recovery, struct error *err)
{
    struct fs *fs = recovery->store->options.fs;
    struct log *log = recovery->store->log;
    TRY(fs_list(fs, note_orphan, recovery, err));
    /* A killed process may have left names that power loss could still undo. */
    if (recovery->orphans.size > 0 || log_summarize(log).has_spares ||
        log_extent_from(log, 0).synced.segment != recovery->manifest.log.synced.segment)
        TRY(fs_sync_directory(fs, err));
    for (size_t offset = 0; offset < recovery->orphans.size;) {
        const char *name = recovery->orphans.data + offset;
        TRY(fs_remove(fs, name, err));
        offset += strlen(name) + 1;
    }
    return STATUS_OK;
}

static enum status recover(struct recovery *recovery, struct error *err)
{
    struct store *store = recovery->store;
    struct manifest *manifest = &recovery->manifest;
    TRY(load_manifest(store, manifest, err));
    store_keep_runs(store, manifest->runs);
    manifest->runs = NULL;
    store->last_stamp = manifest->stamp;
    store->next_space = manifest->next_space;
    store->next_region = manifest->next_region;
    store->saved_log = manifest->log;
    if (manifest->next_run > 0)
        run_pool_reserve_number(store->runs, manifest->next_run - 1);
    TRY(log_open(store->options.fs, manifest->log, store->options.read_only, replay_commit,
                 recovery, &store->log, err));
    if (!store->options.read_only)
        TRY(remove_orphans(recovery, err));

    struct space *space;
    struct region *region;
    FOR_EACH_REGION (manifest->edition, space, region) {
        region->activity->writes = 0;
        space->definition->activity->changes = 0;
    }
    store_reveal(store, store->last_stamp);
    store_publish(store, edition_ref(manifest->edition));
    return STATUS_OK;
}

enum status store_recover(struct store *store, struct error *err)
{
    TRY(fs_lock(store->options.fs, err));
    TRY(run_pool_create(store->options.fs, store->options.budget, 1, &store->runs, err));
    struct recovery recovery = {.store = store};
    store->next_region = 1;
    enum status status = recover(&recovery, err);
    edition_unref(recovery.manifest.edition);
    run_list_free(recovery.manifest.runs);
    buffer_free(&recovery.orphans);
    return status;
}
