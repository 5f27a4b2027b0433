/*
 * Splits, merges, moves and compacts regions.
 *
 * The daughters of a split, and the result of a merge, read their parents' files until they have
 * been compacted, and cannot be split or merged until then.
 */
#include "kv/hbase/client/master.h"

#define COMPACTION_NONE 0
#define REFUSALS_MAX 8

struct surgery {
    const struct hbase_caller *caller;
    struct hbase_spot spot;
    struct hbase_place *place;
    struct hbase_place *next;
    struct hbase_call call;
    struct arena arena;
};

typedef enum status operation(struct surgery *surgery, struct error *err);

static void end_surgery(struct surgery *surgery)
{
    hbase_place_release(surgery->place);
    hbase_place_release(surgery->next);
    hbase_call_free(&surgery->call);
    arena_free(&surgery->arena);
}

static enum status perform(operation *operate, const struct hbase_caller *caller,
                           struct slice table, struct slice row, struct error *err)
{
    struct surgery surgery = {caller, {hbase_table_canonical(table), row}};
    hbase_client_forget(caller->client, table);
    enum status status = operate(&surgery, err);
    hbase_client_forget(caller->client, table);
    end_surgery(&surgery);
    return status;
}

static enum status locate(struct surgery *surgery, struct slice row, struct hbase_place **place,
                          struct error *err)
{
    struct hbase_place *found;
    TRY(hbase_place_find(surgery->caller, (struct hbase_spot){surgery->spot.table, row}, &found,
                         err));
    hbase_place_release(*place);
    *place = found;
    return STATUS_OK;
}

/* Calls the server of the region that holds `row`, and leaves that region in `*place`. */
static enum status call_region(struct surgery *surgery, const char *method, struct slice row,
                               struct hbase_place **place, struct error *err)
{
    for (struct hbase_retry retry = {0};;) {
        TRY(locate(surgery, row, place, err));
        Pb__RegionSpecifier region = hbase_message_region((*place)->region.name);
        Pb__RegionRequest message = PB__REGION_REQUEST__INIT;
        message.region = &region;
        HBASE_SET(message, flag, true);
        struct hbase_request request = {HBASE_SERVICE_ADMIN, method, &message.base};
        TRY(hbase_call_run(&surgery->call, surgery->caller, (*place)->peer, &request, err));
        if (surgery->call.state == HBASE_CALL_ANSWERED)
            return STATUS_OK;
        hbase_place_evict(surgery->caller->client, *place);
        TRY(hbase_retry_after(&retry, surgery->caller, &surgery->call.setback, err));
    }
}

static enum status inspect(struct surgery *surgery, struct slice row, struct hbase_place **place,
                           Pb__RegionInfoResponse **info, struct error *err)
{
    TRY(call_region(surgery, "GetRegionInfo", row, place, err));
    return hbase_message_unpack(&pb__region_info_response__descriptor, surgery->call.message,
                                &surgery->call.arena, info, err);
}

/* Waits until the region that holds `row` has only files of its own. */
static enum status await_own_files(struct surgery *surgery, struct slice row,
                                   struct hbase_place **place, struct error *err)
{
    int64_t start = clock_monotonic(), limit = hbase_client_retry_time(surgery->caller->client);
    for (bool compacted = false;; compacted = true) {
        Pb__RegionInfoResponse *info;
        TRY(inspect(surgery, row, place, &info, err));
        if (!info->has_mergeable || info->mergeable)
            return STATUS_OK;
        if (!compacted)
            TRY(call_region(surgery, "CompactRegion", row, place, err));
        if (clock_monotonic() - start > limit) {
            error_format(err, 0, SQLSTATE_OBJECT_IN_USE,
                         "a region of HBase table %.*s still reads the files of an earlier region",
                         SLICE_ARGS(surgery->spot.table));
            return error_hint(err, "Try again when HBase has compacted it and archived those.");
        }
        TRY(hbase_master_pause(surgery->caller, start, err));
    }
}

/* Until the master has swept away the parents of a merge, it will not merge their child. */
static NO_INLINE void sweep_parents(struct surgery *surgery)
{
    struct error ignored;
    Pb__Empty request = PB__EMPTY__INIT, *response;
    if (hbase_master_call(surgery->caller, "RunCatalogScan", &request.base, &pb__empty__descriptor,
                          &surgery->arena, &response, &ignored) != STATUS_OK)
        return; /* That takes an administrator's rights. The master also sweeps by itself. */
}

/* The master refuses a region that is being moved, split or reopened at that moment. */
static enum status persist(struct surgery *surgery, operation *attempt, struct error *err)
{
    for (int refusals = 0; attempt(surgery, err) != STATUS_OK; refusals++) {
        if (!error_is(err, SQLSTATE_SYSTEM_ERROR) || refusals == REFUSALS_MAX)
            return STATUS_ERROR;
        if (hbase_error_is(err, "MergeRegionException"))
            sweep_parents(surgery);
        TRY(hbase_pause(surgery->caller, (20 * MICROS_PER_MILLI) << refusals, err));
        hbase_client_forget(surgery->caller->client, surgery->spot.table);
    }
    return STATUS_OK;
}

static enum status try_split(struct surgery *surgery, struct error *err)
{
    struct slice row = surgery->spot.row;
    TRY(locate(surgery, row, &surgery->place, err));
    if (slice_equal(surgery->place->region.start, row))
        return STATUS_OK;
    TRY(await_own_files(surgery, row, &surgery->place, err));
    return hbase_master_start_detailed(surgery->caller, "SplitRegion", surgery->place->info, &row,
                                       1, NULL, err);
}

static enum status split(struct surgery *surgery, struct error *err)
{
    return persist(surgery, try_split, err);
}

enum status hbase_admin_split(const struct hbase_caller *caller, struct slice table,
                              struct slice row, struct error *err)
{
    return perform(split, caller, table, row, err);
}

static enum status copy_end(struct surgery *surgery, struct slice *end, struct error *err)
{
    *end = surgery->place->region.end;
    TRY_ALLOC(end->data = arena_text(&surgery->arena, *end), err);
    return STATUS_OK;
}

static enum status try_merge(struct surgery *surgery, struct error *err)
{
    struct slice end;
    TRY(await_own_files(surgery, surgery->spot.row, &surgery->place, err));
    TRY(copy_end(surgery, &end, err));
    if (end.size == 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the last region of HBase table %.*s has no next one to merge with",
                         SLICE_ARGS(surgery->spot.table));
    TRY(await_own_files(surgery, end, &surgery->next, err));
    Pb__RegionSpecifier regions[] = {hbase_message_region_digest(surgery->place->region.name),
                                     hbase_message_region_digest(surgery->next->region.name)};
    Pb__RegionSpecifier *pointers[] = {&regions[0], &regions[1]};
    Pb__MergeRequest request = PB__MERGE_REQUEST__INIT;
    request.n_regions = COUNT_OF(pointers);
    request.regions = pointers;
    HBASE_SET_NONCE(request);
    return hbase_master_start(surgery->caller, "MergeTableRegions", &request.base, NULL, err);
}

static enum status merge(struct surgery *surgery, struct error *err)
{
    return persist(surgery, try_merge, err);
}

enum status hbase_admin_merge(const struct hbase_caller *caller, struct slice table,
                              struct slice row, struct error *err)
{
    return perform(merge, caller, table, row, err);
}

/* The master answers when the region is open again. */
static enum status try_move(struct surgery *surgery, struct error *err)
{
    TRY(locate(surgery, surgery->spot.row, &surgery->place, err));
    Pb__RegionSpecifier region = hbase_message_region_digest(surgery->place->region.name);
    Pb__RegionRequest request = PB__REGION_REQUEST__INIT;
    request.region = &region;
    return hbase_master_start(surgery->caller, "MoveRegion", &request.base, NULL, err);
}

static enum status move(struct surgery *surgery, struct error *err)
{
    return persist(surgery, try_move, err);
}

enum status hbase_admin_move(const struct hbase_caller *caller, struct slice table,
                             struct slice row, struct error *err)
{
    return perform(move, caller, table, row, err);
}

static enum status compact(struct surgery *surgery, struct error *err)
{
    struct slice row = SLICE("");
    do {
        TRY(call_region(surgery, "CompactRegion", row, &surgery->place, err));
        TRY(copy_end(surgery, &row, err));
    } while (row.size > 0);
    int64_t start = clock_monotonic();
    for (bool busy = true; busy || row.size > 0;) {
        Pb__RegionInfoResponse *info;
        if (busy)
            TRY(hbase_master_pause(surgery->caller, start, err));
        TRY(inspect(surgery, row, &surgery->place, &info, err));
        busy = info->compaction != COMPACTION_NONE;
        if (!busy)
            TRY(copy_end(surgery, &row, err));
    }
    return STATUS_OK;
}

enum status hbase_admin_compact(const struct hbase_caller *caller, struct slice table,
                                struct error *err)
{
    return perform(compact, caller, table, SLICE(""), err);
}

static enum status add_loads(struct surgery *surgery, struct arena *arena, hbase_load_list *loads,
                             struct error *err)
{
    Pb__RegionLoads *reply;
    struct slice message = surgery->call.message;
    TRY_ALLOC(message.data = arena_copy(arena, message.data, message.size), err);
    TRY(hbase_message_unpack(&pb__region_loads__descriptor, message, arena, &reply, err));
    return hbase_master_add_loads(reply->regions, reply->n_regions, arena, loads, err);
}

static enum status ask_servers(struct surgery *surgery, struct arena *arena, hbase_load_list *loads,
                               struct error *err)
{
    Pb__TableName table = hbase_message_table(surgery->spot.table);
    Pb__RegionLoadRequest message = PB__REGION_LOAD_REQUEST__INIT;
    message.table = &table;
    struct hbase_request request = {HBASE_SERVICE_ADMIN, "GetRegionLoad", &message.base};
    struct hbase_retry retry = {0};
    LIST(const struct hbase_peer *) asked = {0};
    struct slice row = SLICE("");
    for (bool more = true; more;) {
        TRY(locate(surgery, row, &surgery->place, err));
        size_t known = 0;
        while (known < asked.count && asked.items[known] != surgery->place->peer)
            known++;
        if (known == asked.count) {
            TRY(hbase_call_run(&surgery->call, surgery->caller, surgery->place->peer, &request,
                               err));
            if (surgery->call.state != HBASE_CALL_ANSWERED) {
                hbase_place_evict(surgery->caller->client, surgery->place);
                TRY(hbase_retry_after(&retry, surgery->caller, &surgery->call.setback, err));
                continue;
            }
            TRY(add_loads(surgery, arena, loads, err));
            TRY_PUSH(&surgery->arena, &asked, err, surgery->place->peer);
        }
        TRY(copy_end(surgery, &row, err));
        more = row.size > 0;
    }
    return STATUS_OK;
}

enum status hbase_admin_loads(const struct hbase_caller *caller, struct slice table,
                              struct arena *arena, hbase_load_list *loads, struct error *err)
{
    struct surgery surgery = {caller, {hbase_table_canonical(table)}};
    *loads = (hbase_load_list){0};
    enum status status = ask_servers(&surgery, arena, loads, err);
    end_surgery(&surgery);
    return status;
}
