/* Upkeep that the user asks for, on the user's thread. */
#include "kv/transaction/session.h"
#include "kv/upkeep/upkeep.h"

struct command {
    struct store *store;
    const struct cancel *cancel;
    uint32_t space;
    uint64_t first_new_run;
    struct slice key;
    struct arena arena;
};

static enum status begin(struct store_session *session, uint32_t space, struct command *command,
                         struct error *err)
{
    struct store *store = session->store;
    *command = (struct command){store, session->cancel, space};
    TRY(store_check_writable(store, err));
    struct edition *edition = store_edition(store);
    bool exists = edition_find(edition, space) != NULL;
    edition_unref(edition);
    return exists ? STATUS_OK : report_missing_space(space, err);
}

/* ---- Flushing and compacting ---- */

static bool is_in_space(void *context, const struct space *space, const struct region *region)
{
    (void)region;
    return space->id == ((const struct command *)context)->space;
}

static enum status flush(struct command *command, bool settle_log, struct error *err)
{
    struct store *store = command->store;
    struct flush_plan plan = {is_in_space, command, upkeep_pool(store), command->cancel};
    TRY(upkeep_take_turn(&store->flusher, command->cancel, err));
    enum status status = flush_regions(store, &plan, err);
    if (status == STATUS_OK && settle_log)
        status = policy_drop_dead_log(store, command->cancel, err);
    if (status == STATUS_OK)
        status = store_checkpoint(store, false, err);
    pthread_mutex_unlock(&store->flusher.mutex);
    return status;
}

enum status embedded_flush(struct store_session *session, uint32_t space, struct error *err)
{
    struct command command;
    TRY(begin(session, space, &command, err));
    return flush(&command, true, err);
}

/* A region is done when its oldest run is newer than the command. */
static uint32_t runs_to_rewrite(void *context, const struct space *space,
                                const struct region *region)
{
    const struct command *command = context;
    if (space->id != command->space || region->run_count == 0)
        return 0;
    uint64_t oldest = run_summary(region->runs[region->run_count - 1].run).number;
    return oldest < command->first_new_run ? region->run_count : 0;
}

enum status embedded_compact(struct store_session *session, uint32_t space, struct error *err)
{
    struct command command;
    TRY(begin(session, space, &command, err));
    struct store *store = command.store;
    struct compaction_plan plan = {runs_to_rewrite, &command, upkeep_pool(store), command.cancel};
    TRY(upkeep_take_turn(&store->compactor, command.cancel, err));
    enum status status = flush(&command, true, err);
    command.first_new_run = run_pool_next_number(store->runs);
    for (bool found = true; status == STATUS_OK && found;)
        status = compact_regions(store, &plan, &found, err);
    pthread_mutex_unlock(&store->compactor.mutex);
    return status;
}

/* ---- Splitting and merging ---- */

typedef enum status boundary_chooser(struct command *command, const struct space *space,
                                     boundary_list *boundaries, struct error *err);

static enum status choose_halves(struct command *command, const struct space *space,
                                 boundary_list *boundaries, struct error *err)
{
    for (size_t i = 0; i < space->region_count; i++) {
        const struct region *region = space_region(space, i);
        struct slice middle;
        if (i > 0)
            TRY_PUSH(&command->arena, boundaries, err,
                     (struct boundary){region->range.start, region->pinned});
        TRY(reshape_find_middle(region, &command->arena, &middle, err));
        if (middle.size > 0)
            TRY_PUSH(&command->arena, boundaries, err, (struct boundary){middle, true});
    }
    return STATUS_OK;
}

static enum status choose_key(struct command *command, const struct space *space,
                              boundary_list *boundaries, struct error *err)
{
    size_t position = space_find_region(space, command->key);
    for (size_t i = 0; i < space->region_count; i++) {
        const struct region *region = space_region(space, i);
        if (i > 0 && !slice_equal(region->range.start, command->key))
            TRY_PUSH(&command->arena, boundaries, err,
                     (struct boundary){region->range.start, region->pinned});
        if (i == position)
            TRY_PUSH(&command->arena, boundaries, err, (struct boundary){command->key, true});
    }
    return STATUS_OK;
}

/* Without `choose`, leaves no boundary. */
static enum status reshape_to(struct command *command, const struct space *space,
                              boundary_chooser *choose, struct error *err)
{
    if (space == NULL)
        return report_missing_space(command->space, err);
    if (definition_is_local(space->definition)) {
        error_format(err, 0, SQLSTATE_WRONG_OBJECT_TYPE, "a local index has its table's regions");
        return error_hint(err, "Split or merge the table's regions instead.");
    }
    boundary_list boundaries = {0};
    if (choose != NULL)
        TRY(choose(command, space, &boundaries, err));
    return reshape_space(command->store, space, &boundaries, command->cancel, err);
}

static enum status reshape(struct command *command, boundary_chooser *choose, struct error *err)
{
    struct store *store = command->store;
    TRY(upkeep_take_turn(&store->compactor, command->cancel, err));
    struct edition *edition = store_edition(store);
    enum status status = reshape_to(command, edition_find(edition, command->space), choose, err);
    edition_unref(edition);
    pthread_mutex_unlock(&store->compactor.mutex);
    arena_free(&command->arena);
    return status;
}

enum status embedded_split_regions(struct store_session *session, uint32_t space, struct slice key,
                                   struct error *err)
{
    struct command command;
    TRY(begin(session, space, &command, err));
    command.key = key;
    if (key.size == 0)
        TRY(flush(&command, false, err));
    return reshape(&command, key.size == 0 ? choose_halves : choose_key, err);
}

enum status embedded_merge_regions(struct store_session *session, uint32_t space, struct error *err)
{
    struct command command;
    TRY(begin(session, space, &command, err));
    return reshape(&command, NULL, err);
}

/* ---- Verifying ---- */

static enum status verify_bounds(const struct space *space, const struct region *region,
                                 struct error *err)
{
    for (uint32_t i = 0; !definition_is_local(space->definition) && i < region->run_count; i++) {
        struct run_ref ref = region->runs[i];
        TRY(region_narrow_run(&ref, region->range, err));
        if (ref.begin != region->runs[i].begin || ref.end != region->runs[i].end)
            return error_set(err, SQLSTATE_DATA_CORRUPTED, "run %llu has keys outside region %llu",
                             (unsigned long long)run_summary(ref.run).number,
                             (unsigned long long)region->activity->id);
    }
    return STATUS_OK;
}

static enum status verify_space(struct space *space, const struct cancel *cancel, struct error *err)
{
    struct space_slot slot = {space->id, space};
    struct run_list *runs;
    TRY_ALLOC(runs = run_list_of_edition(&(struct edition){.space_count = 1, .slots = &slot}), err);
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < runs->count; i++)
        status = run_verify(runs->runs[i], cancel, err);
    run_list_free(runs);
    for (size_t i = 0; status == STATUS_OK && i < space->region_count; i++)
        status = verify_bounds(space, space_region(space, i), err);
    return status;
}

enum status embedded_verify(struct store_session *session, uint32_t space, struct error *err)
{
    struct space *regions = session_regions(session, space);
    if (regions == NULL)
        return report_missing_space(space, err);
    enum status status = verify_space(regions, session->cancel, err);
    space_unref(regions);
    return status;
}
