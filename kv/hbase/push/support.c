#include "kv/hbase/push/support.h"

#include "kv/hbase/hbase.h"
#include "kv/hbase/push/observer.h"

#define SUPPORT_MICROS (60 * MICROS_PER_SECOND)
#define LACK_MICROS (10 * MICROS_PER_SECOND)
/* Any other server that lacks the coprocessor is found by the first page that it is asked for. */
#define SERVERS_ASKED 8
/* hbase_space.push_support is the time until which it holds, with the answer in these bits. */
#define SUPPORT_MASK 3

static void remember(struct hbase_space *space, enum push_support support)
{
    int64_t until = clock_monotonic() + (support == PUSH_SUPPORTED ? SUPPORT_MICROS : LACK_MICROS);
    atomic_store(&space->push_support, (until & ~SUPPORT_MASK) | support);
}

size_t regions_by_server(hbase_region_list regions, const struct hbase_region **firsts, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < regions.count && count < most; i++) {
        size_t place = 0;
        while (place < count && strcmp(firsts[place]->server, regions.items[i].server) != 0)
            place++;
        if (place == count)
            firsts[count++] = &regions.items[i];
    }
    return count;
}

enum status page_call_begin(struct hbase_scanner *scanner, struct hbase_scan scan,
                            const struct page_request *request, struct buffer *scratch,
                            struct error *err)
{
    buffer_clear(scratch);
    page_request_encode(scratch, request);
    TRY(buffer_check(scratch, err));
    const struct hbase_attribute attribute = {HBASE_PAGE_ATTRIBUTE, buffer_slice(scratch)};
    scan.selection.attributes = &attribute;
    scan.selection.attribute_count = 1;
    scan.page_rows = 1;
    scan.single_call = true;
    return hbase_scanner_begin(scanner, &scan, err);
}

enum status page_call_finish(struct hbase_scanner *scanner, struct hbase_space *space,
                             struct page_reply *reply, struct key_range *region, struct error *err)
{
    struct hbase_page page;
    struct hbase_cell cell;
    TRY(hbase_scanner_fetch(scanner, &page, err));
    *region = (struct key_range){page.region_start, page.region_end};
    *reply = (struct page_reply){PAGE_DECLINED};
    if (page.row_count > 0 && hbase_cell_next(&page.cells, &cell) &&
        slice_equal(cell.family, SLICE(HBASE_REQUEST_FAMILY)))
        TRY(page_reply_decode(cell.value, reply, err));
    if (reply->outcome <= PAGE_DECLINED)
        remember(space, reply->outcome == PAGE_DECLINED ? PUSH_ABSENT : PUSH_MISMATCHED);
    return STATUS_OK;
}

struct inquiry {
    struct hbase_caller caller;
    struct hbase_space *space;
    struct hbase_scanner *scanner;
    struct arena arena;
    struct buffer scratch;
};

/* The scan is of one rowkey, which is all that a server without the coprocessor will read. */
static enum status ask(struct inquiry *inquiry, struct slice row, struct page_reply *reply,
                       struct error *err)
{
    struct hbase_scan scan = {inquiry->space->table, row, {.size = row.size + 1}};
    struct key_range region;
    TRY_ALLOC(scan.high.data = arena_text(&inquiry->arena, row), err);
    TRY(page_call_begin(inquiry->scanner, scan, &(struct page_request){0}, &inquiry->scratch, err));
    return page_call_finish(inquiry->scanner, inquiry->space, reply, &region, err);
}

static enum status ask_servers(struct inquiry *inquiry, struct error *err)
{
    hbase_region_list regions = {0};
    const struct hbase_region *asked[SERVERS_ASKED];
    TRY(hbase_client_regions(&inquiry->caller, inquiry->space->table, SLICE(""), SLICE(""),
                             &inquiry->arena, &regions, err));
    TRY(hbase_scanner_create(&inquiry->caller, &inquiry->scanner, err));
    for (size_t i = 0, count = regions_by_server(regions, asked, SERVERS_ASKED); i < count; i++) {
        struct page_reply reply;
        TRY(ask(inquiry, asked[i]->start, &reply, err));
        if (reply.outcome <= PAGE_DECLINED)
            return STATUS_OK;
    }
    remember(inquiry->space, PUSH_SUPPORTED);
    return STATUS_OK;
}

enum status hbase_push_support(struct store_view *handle, uint32_t id, enum push_support *support,
                               struct error *err)
{
    struct hbase_view *view = hbase_view_of(handle);
    struct inquiry inquiry = {{view->store->client, view->cancel}};
    TRY(hbase_find_space(view->edition, id, &inquiry.space, err));
    if (atomic_load(&inquiry.space->push_support) <= clock_monotonic()) {
        enum status status = ask_servers(&inquiry, err);
        hbase_scanner_destroy(inquiry.scanner);
        arena_free(&inquiry.arena);
        buffer_free(&inquiry.scratch);
        TRY(status);
    }
    *support = atomic_load(&inquiry.space->push_support) & SUPPORT_MASK;
    /* A mapped table's rowkeys need not sort as its keys do. */
    if (*support == PUSH_SUPPORTED && inquiry.space->mapped)
        *support = PUSH_UNORDERED;
    return STATUS_OK;
}
