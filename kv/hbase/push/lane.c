#include "kv/hbase/push/lane.h"
#include "base/search.h"
#include "base/unused.h"

#include "kv/hbase/push/support.h"
#include "kv/hbase/read/confirm.h"

/* The client reads so many entries in one call, once a server has found one in doubt. */
#define DOUBTED_PAGE_ROWS (4 * VECTOR_SIZE)

/* ---- The stretch ---- */

static struct key_range rest_of(const struct push_lane *lane)
{
    return (struct key_range){buffer_slice(&lane->low), buffer_slice(&lane->high)};
}

/* Whether a range that ends at `end` has no key from `start` on. */
static bool ends_by(struct slice end, struct slice start)
{
    return end.size != 0 && slice_compare(end, start) <= 0;
}

static struct key_range intersect(struct key_range a, struct key_range b)
{
    return (struct key_range){slice_compare(a.start, b.start) > 0 ? a.start : b.start,
                              b.end.size == 0 || ends_by(a.end, b.end) ? a.end : b.end};
}

/* The ranges that meet a stretch are those from this one on, and before the next function's. */
static size_t first_range(const struct push_route *route, struct key_range stretch)
{
    return LOWER_BOUND(at, 0, route->range_count, ends_by(route->ranges[at].end, stretch.start));
}

static size_t end_of_ranges(const struct push_route *route, struct key_range stretch)
{
    return LOWER_BOUND(at, 0, route->range_count, !ends_by(stretch.end, route->ranges[at].start));
}

static void settle(struct push_lane *lane, const struct push_route *route)
{
    const struct key_range rest = rest_of(lane);
    if (ends_by(rest.end, rest.start) || first_range(route, rest) >= end_of_ranges(route, rest))
        lane->state = LANE_DONE;
}

/* The request for the lane's next page. It points into the lane and the route's scratch. */
static enum status next_request(const struct push_lane *lane, struct push_route *route,
                                struct page_request *request, struct error *err)
{
    const struct push_request *push = route->request;
    const struct key_range rest = rest_of(lane);
    const size_t first = first_range(route, rest), end = end_of_ranges(route, rest);
    const size_t count = MIN(end - first, PAGE_RANGES_MAX);
    struct key_range *ranges;
    arena_reset(&route->scratch);
    TRY_NEW(ranges, &route->scratch, count, err);
    for (size_t i = 0; i < count; i++)
        ranges[i] = intersect(route->ranges[push->reverse ? end - 1 - i : first + i], rest);
    *request = (struct page_request){route->view->now,
                                     route->wanted_rows,
                                     route->encoded_space,
                                     push->fields,
                                     push->field_count,
                                     ranges,
                                     count,
                                     push->fragment};
    return STATUS_OK;
}

/* `key` may be the bound's own bytes. */
static enum status set_bound(struct buffer *bound, struct slice key, struct error *err)
{
    if (key.data != bound->data) {
        buffer_clear(bound);
        buffer_append(bound, key);
    }
    return buffer_check(bound, err);
}

/* Moves past the page that answered `request` in `region`. */
static enum status advance(struct push_lane *lane, struct push_route *route,
                           const struct page_request *request, const struct page_reply *reply,
                           struct key_range region, struct error *err)
{
    const bool reverse = route->request->reverse;
    struct buffer *bound = reverse ? &lane->high : &lane->low;
    route->rows_read += reply->rows;
    if (reply->outcome == PAGE_FINISHED) {
        struct key_range last = intersect(request->ranges[request->range_count - 1], region);
        struct slice edge = reverse ? last.start : last.end;
        if (edge.size == 0)
            lane->state = LANE_DONE;
        TRY(set_bound(bound, edge, err));
    } else if (reply->last_row.size > 0) {
        if (!key_range_contains(rest_of(lane), reply->last_row))
            return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                             "a region server has read a row that it was not asked for");
        TRY(set_bound(bound, reply->last_row, err));
        if (!reverse)
            buffer_append_byte(bound, 0);
        TRY(buffer_check(bound, err));
    }
    settle(lane, route);
    return STATUS_OK;
}

void push_lane_free(struct push_lane *lane)
{
    hbase_scanner_destroy(lane->scanner);
    buffer_free(&lane->low);
    buffer_free(&lane->high);
}

enum status push_lane_begin(struct push_lane *lane, struct push_route *route,
                            struct key_range stretch, struct error *err)
{
    TRY(set_bound(&lane->low, stretch.start, err));
    TRY(set_bound(&lane->high, stretch.end, err));
    lane->state = LANE_READY;
    settle(lane, route);
    if (lane->state == LANE_DONE || lane->scanner != NULL)
        return STATUS_OK;
    return hbase_scanner_create(&route->caller, &lane->scanner, err);
}

static struct hbase_scan scan_of(const struct push_route *route, struct key_range range,
                                 const struct hbase_selection *selection)
{
    return (struct hbase_scan){route->space->table, range.start, range.end, route->request->reverse,
                               *selection};
}

/* ---- Pages that the client makes ---- */

struct scanned_source {
    struct cell_source base;
    struct push_route *route;
    struct hbase_scanner *scanner;
    uint32_t page_rows;
    struct key_range range;
    struct buffer confirmed;
};

static enum status scanned_seek(struct cell_source *base, struct key_range range, struct error *err)
{
    struct scanned_source *source = (struct scanned_source *)base;
    struct hbase_scan scan =
        scan_of(source->route, range, decoder_selection(source->route->decoder));
    scan.page_rows = source->page_rows;
    source->range = range;
    return hbase_scanner_begin(source->scanner, &scan, err);
}

static enum status scanned_read(struct cell_source *base, uint32_t rows UNUSED, struct slice *block,
                                struct error *err)
{
    struct scanned_source *source = (struct scanned_source *)base;
    struct push_route *route = source->route;
    struct hbase_page page;
    do {
        TRY(hbase_scanner_fetch(source->scanner, &page, err));
        struct entry_page entries = {page.cells, source->range, route->request->reverse,
                                     page.is_first, page.is_last};
        TRY(entries_confirm(route->view, route->caller.traffic, route->space, route->request->index,
                            &entries, &source->confirmed, block, err));
    } while (block->size == 0 && page.row_count > 0);
    /* Or a pause here would have the rest read again, and rows that move on be counted twice. */
    base->ended = page.is_last;
    return STATUS_OK;
}

static enum status make_locally(struct push_lane *lane, struct push_route *route, struct error *err)
{
    const bool brief = lane->state == LANE_IN_DOUBT;
    struct page_request request;
    struct page_reply reply;
    TRY(next_request(lane, route, &request, err));
    uint32_t rows = brief ? DOUBTED_PAGE_ROWS : 0;
    if (request.wanted_rows != 0)
        rows = (uint32_t)MIN(request.wanted_rows, VECTOR_SIZE);
    struct scanned_source source = {{scanned_seek, scanned_read}, route, lane->scanner, rows};
    const struct page_work work = {
        &request,        &source.base, route->decoder, route->request->run, route->view->cancel,
        brief ? rows : 0};
    enum status status = page_make(&work, &route->room, &reply, err);
    hbase_scanner_end(lane->scanner);
    buffer_free(&source.confirmed);
    TRY(status);
    lane->state = brief ? LANE_READY : LANE_LOCAL;
    return advance(lane, route, &request, &reply, (struct key_range){0}, err);
}

/* ---- Pages from the server ---- */

enum status push_lane_send(struct push_lane *lane, struct push_route *route, struct error *err)
{
    struct page_request request;
    if (lane->state != LANE_READY)
        return STATUS_OK;
    TRY(next_request(lane, route, &request, err));
    lane->state = LANE_SENT;
    return page_call_begin(lane->scanner, scan_of(route, request.ranges[0], &route->selection),
                           &request, &route->message, err);
}

static enum status receive(struct push_lane *lane, struct push_route *route, bool *found,
                           struct error *err)
{
    struct page_request request;
    struct page_reply reply;
    struct key_range region;
    TRY(page_call_finish(lane->scanner, route->space, &reply, &region, err));
    *found = reply.outcome >= PAGE_FINISHED;
    lane->state = !*found                          ? LANE_LOCAL
                  : reply.outcome == PAGE_IN_DOUBT ? LANE_IN_DOUBT
                                                   : LANE_READY;
    if (!*found)
        return STATUS_OK;
    /* The scanner goes on to the next page while this one is read. */
    buffer_clear(&route->room.page);
    buffer_append(&route->room.page, reply.page);
    TRY(buffer_check(&route->room.page, err));
    TRY(next_request(lane, route, &request, err));
    return advance(lane, route, &request, &reply, region, err);
}

enum status push_lane_take(struct push_lane *lane, struct push_route *route, struct push_page *page,
                           struct error *err)
{
    TRY(push_lane_send(lane, route, err));
    *page = (struct push_page){.found = true, .by_client = lane->state != LANE_SENT};
    TRY(page->by_client ? make_locally(lane, route, err) : receive(lane, route, &page->found, err));
    page->bytes = buffer_slice(&route->room.page);
    return hbase_view_confirm(route->view, route->space, err);
}
