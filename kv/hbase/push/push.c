/*
 * A push on HBase. Each region, as the client knows it at the start, is a stretch of keys for one
 * lane. The lanes wait in a queue, all with a request under way; pages come from the first. It
 * keeps its place until it is done if order matters, and otherwise goes to the back.
 */
#include "kv/hbase/push/lane.h"
#include "kv/hbase/push/support.h"

#define LANES_PER_SERVER 4
#define LANES_MAX 256
/* A caller that wants more than it said gets longer pages, from more regions at once. */
#define WANTED_GROWTH 4
#define WANTED_ROWS_MAX 65536

struct hbase_push {
    const struct backend *backend;
    struct arena arena;
    struct push_request request;
    struct push_route route;
    struct hbase_traffic traffic;
    struct buffer encoded_space;
    hbase_region_list regions;
    size_t regions_begun;
    struct push_lane *lanes; /* The first `busy` are the queue. */
    size_t lane_count;
    size_t busy;
    size_t width; /* How many may be busy. */
    uint64_t pages;
};

static size_t count_lanes(hbase_region_list regions)
{
    const struct hbase_region *firsts[LANES_MAX / LANES_PER_SERVER];
    const size_t count = regions_by_server(regions, firsts, COUNT_OF(firsts));
    return MIN(count * LANES_PER_SERVER, regions.count);
}

static enum status keep_busy(struct hbase_push *push, struct error *err)
{
    const hbase_region_list *regions = &push->regions;
    while (push->busy < push->width && push->regions_begun < regions->count) {
        const size_t i = push->regions_begun++;
        const struct hbase_region *region =
            &regions->items[push->request.reverse ? regions->count - 1 - i : i];
        struct push_lane *lane = &push->lanes[push->busy];
        TRY(push_lane_begin(lane, &push->route, (struct key_range){region->start, region->end},
                            err));
        push->busy += lane->state != LANE_DONE;
    }
    for (size_t i = 0; i < push->busy; i++)
        TRY(push_lane_send(&push->lanes[i], &push->route, err));
    return STATUS_OK;
}

/* HBase reads a whole family faster than it picks columns from it, and ours have at most two. */
static enum status select_families(struct push_route *route, struct arena *arena, struct error *err)
{
    struct hbase_column *families;
    route->selection = *decoder_selection(route->decoder);
    if (route->space->mapped)
        return STATUS_OK;
    TRY_NEW(families, arena, route->selection.column_count, err);
    for (size_t i = 0; i < route->selection.column_count; i++)
        families[i].family = route->selection.columns[i].family;
    route->selection.columns = families;
    return STATUS_OK;
}

static enum status set_up(struct hbase_push *push, struct hbase_view *view, struct error *err)
{
    const struct push_request *request = &push->request;
    struct push_route *route = &push->route;
    *route = (struct push_route){.request = request,
                                 .view = view,
                                 .caller = {view->store->client, view->cancel, &push->traffic},
                                 .ranges = request->ranges,
                                 .range_count = request->range_count,
                                 .wanted_rows = request->wanted_rows};
    TRY(hbase_find_space(view->edition, request->space, &route->space, err));
    TRY(decoder_open(route->space, view->store->options.mapper, request->fields,
                     request->field_count, &route->decoder, err));
    TRY(decoder_rowkeys(route->decoder, &push->arena, &route->ranges, &route->range_count, err));
    if (route->range_count == 0)
        return STATUS_OK;
    TRY(select_families(route, &push->arena, err));
    hbase_space_encode(&push->encoded_space, route->space);
    TRY(buffer_check(&push->encoded_space, err));
    route->encoded_space = buffer_slice(&push->encoded_space);
    TRY(hbase_client_regions(&route->caller, route->space->table, route->ranges[0].start,
                             route->ranges[route->range_count - 1].end, &push->arena,
                             &push->regions, err));
    const size_t count = count_lanes(push->regions);
    TRY_NEW(push->lanes, &push->arena, count, err);
    push->lane_count = count;
    push->width = request->wanted_rows != 0 ? 1 : count;
    return keep_busy(push, err);
}

enum status hbase_push_open(struct store_view *view, const struct push_request *request,
                            struct store_push **opened, struct error *err)
{
    struct arena arena = {0};
    struct hbase_push *push;
    TRY_NEW(push, &arena, 1, err);
    push->backend = &hbase_backend;
    push->arena = arena;
    push->request = *request;
    if (set_up(push, hbase_view_of(view), err) != STATUS_OK) {
        hbase_push_free((struct store_push *)push);
        return STATUS_ERROR;
    }
    *opened = (struct store_push *)push;
    return STATUS_OK;
}

void hbase_push_free(struct store_push *handle)
{
    struct hbase_push *push = (struct hbase_push *)handle;
    for (size_t i = 0; i < push->lane_count; i++)
        push_lane_free(&push->lanes[i]);
    decoder_free(push->route.decoder);
    buffer_free(&push->route.message);
    page_room_free(&push->route.room);
    arena_free(&push->route.scratch);
    buffer_free(&push->encoded_space);
    arena_free(&push->arena);
}

static void requeue_first(struct hbase_push *push)
{
    const struct push_lane first = push->lanes[0];
    if (push->request.ordered && first.state != LANE_DONE)
        return;
    memmove(push->lanes, push->lanes + 1, (push->busy - 1) * sizeof first);
    push->lanes[push->busy - 1] = first;
    push->busy -= first.state == LANE_DONE;
}

static void widen(struct hbase_push *push)
{
    uint64_t *wanted = &push->route.wanted_rows;
    *wanted = *wanted < WANTED_ROWS_MAX ? *wanted * WANTED_GROWTH : 0;
    push->width = MIN(2 * push->width, push->lane_count);
}

enum status hbase_push_next(struct store_push *handle, struct push_page *page, struct error *err)
{
    struct hbase_push *push = (struct hbase_push *)handle;
    for (*page = (struct push_page){0}; !page->found;) {
        TRY(keep_busy(push, err));
        if (push->busy == 0)
            return STATUS_OK;
        TRY(push_lane_take(push->lanes, &push->route, page, err));
        requeue_first(push);
    }
    const bool may_stop = push->route.wanted_rows != 0;
    push->pages++;
    widen(push);
    return may_stop ? STATUS_OK : keep_busy(push, err);
}

struct store_read_counters hbase_push_counters(const struct store_push *handle)
{
    const struct hbase_push *push = (const struct hbase_push *)handle;
    return (struct store_read_counters){.rows = push->route.rows_read,
                                        .pages_read = push->pages,
                                        .bytes = push->traffic.bytes_sent +
                                                 push->traffic.bytes_received};
}
