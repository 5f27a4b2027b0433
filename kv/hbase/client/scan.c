/*
 * A scanner's position is the last row that it handed out, or a bound. Any setback drops the
 * server's scanner and opens another from that position, so nothing else need survive one.
 *
 * A server sends heartbeats, which keep a slow scan alive, only to clients that also accept rows in
 * parts. The part at the end of a reply is held back until its row is complete.
 */
#include "kv/hbase/client/scan.h"

#include <stdlib.h>

#include "kv/hbase/client/cluster.h"

#define PAGE_BYTES (1 << 20)
#define READ_POSITIONED 2
/* How long to wait for a page that is no longer wanted, so as to close its scanner. */
#define CLOSING_TIME (50 * MICROS_PER_MILLI)

struct hbase_scanner {
    struct hbase_caller caller;
    struct arena arena;     /* For one scan. */
    struct hbase_scan scan; /* Without its selection, which is in `fixed`. */
    struct slice fixed;     /* The Scan message, apart from its start. */
    struct buffer position;
    bool position_included;
    uint64_t delivered;
    bool finished;

    struct hbase_place *place; /* Of the server's scanner, or of the call that opens it. */
    bool is_open;
    uint64_t id;
    uint64_t sequence;
    struct hbase_call call;
    struct hbase_retry retry;
    struct buffer message;

    struct buffer part; /* The start of a row. */
    uint32_t part_cells;
    /* What the last page points into. */
    struct buffer cells;
    struct buffer row_cells;
    struct hbase_place *page_place;
};

enum status hbase_scanner_create(const struct hbase_caller *caller, struct hbase_scanner **scanner,
                                 struct error *err)
{
    TRY_ALLOC(*scanner = calloc(1, sizeof **scanner), err);
    (*scanner)->caller = *caller;
    (*scanner)->finished = true;
    return STATUS_OK;
}

void hbase_scanner_destroy(struct hbase_scanner *scanner)
{
    if (scanner == NULL)
        return;
    hbase_scanner_end(scanner);
    hbase_call_free(&scanner->call);
    struct buffer *buffers[] = {&scanner->position, &scanner->message, &scanner->part,
                                &scanner->cells, &scanner->row_cells};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    arena_free(&scanner->arena);
    free(scanner);
}

static enum status start_call(struct hbase_scanner *scanner, const struct hbase_caller *caller,
                              const Pb__ScanRequest *message, struct error *err)
{
    struct hbase_call *call = &scanner->call;
    struct hbase_request request = {HBASE_SERVICE_CLIENT, "Scan", &message->base,
                                    .urgent = scanner->place->is_meta};
    hbase_call_prepare(call, &request);
    TRY(hbase_call_start(call, caller, scanner->place->peer, err));
    return hbase_calls_await(&call, 1, HBASE_CALL_SENT, caller, err);
}

static void leave_region(struct hbase_scanner *scanner)
{
    hbase_call_abandon(&scanner->call);
    hbase_place_release(scanner->place);
    scanner->place = NULL;
    scanner->is_open = false;
    buffer_clear(&scanner->part);
    scanner->part_cells = 0;
}

static bool is_last_in_region(const Pb__ScanResponse *response)
{
    return !response->more_results || !response->more_in_region;
}

/* Nothing is lost if this fails: the server's scanner then goes when its lease ends. */
static NO_INLINE enum status close_on_server(struct hbase_scanner *scanner)
{
    struct error ignored;
    struct cancel brief = {.deadline = clock_monotonic() + CLOSING_TIME};
    struct hbase_caller caller = {scanner->caller.client, &brief, scanner->caller.traffic};
    struct hbase_call *call = &scanner->call;
    if (call->state != HBASE_CALL_IDLE) {
        Pb__ScanResponse *response;
        TRY(hbase_calls_await(&call, 1, HBASE_CALL_ANSWERED, &caller, &ignored));
        if (call->state != HBASE_CALL_ANSWERED)
            return STATUS_OK;
        TRY(hbase_message_unpack(&pb__scan_response__descriptor, call->message, &call->arena,
                                 &response, &ignored));
        if (is_last_in_region(response))
            return STATUS_OK;
        if (!scanner->is_open)
            scanner->id = response->scanner;
    }
    Pb__ScanRequest request = PB__SCAN_REQUEST__INIT;
    HBASE_SET(request, scanner, scanner->id);
    HBASE_SET(request, close, true);
    return start_call(scanner, &caller, &request, &ignored);
}

static void stop(struct hbase_scanner *scanner)
{
    if (!scanner->scan.single_call && (scanner->is_open || scanner->call.state != HBASE_CALL_IDLE))
        close_on_server(scanner);
    leave_region(scanner);
    scanner->finished = true;
}

void hbase_scanner_end(struct hbase_scanner *scanner)
{
    stop(scanner);
    hbase_place_release(scanner->page_place);
    scanner->page_place = NULL;
    hbase_buffer_trim(&scanner->cells);
    hbase_buffer_trim(&scanner->part);
    hbase_buffer_trim(&scanner->call.reply);
}

static enum status describe_opening(struct hbase_scanner *scanner, struct error *err)
{
    const struct hbase_scan *scan = &scanner->scan;
    struct hbase_spot spot = {scan->table, buffer_slice(&scanner->position), scan->reverse};
    TRY(buffer_check(&scanner->position, err));
    TRY(hbase_place_find(&scanner->caller, spot, &scanner->place, err));
    Pb__Scan start = PB__SCAN__INIT;
    HBASE_SET(start, start, hbase_bytes(spot.row));
    HBASE_SET(start, include_start, scanner->position_included || spot.row.size == 0);
    buffer_clear(&scanner->message);
    buffer_append(&scanner->message, scanner->fixed);
    hbase_message_append(&scanner->message, &start.base);
    scanner->sequence = 0;
    return buffer_check(&scanner->message, err);
}

static enum status request_page(struct hbase_scanner *scanner, struct error *err)
{
    const struct hbase_scan *scan = &scanner->scan;
    Pb__ScanRequest request = PB__SCAN_REQUEST__INIT;
    Pb__RegionSpecifier region;
    if (scanner->is_open) {
        HBASE_SET(request, scanner, scanner->id);
    } else {
        TRY(describe_opening(scanner, err));
        region = hbase_message_region(scanner->place->region.name);
        request.region = &region;
        HBASE_SET(request, scan, hbase_bytes(buffer_slice(&scanner->message)));
    }
    uint64_t rows = scan->page_rows != 0 ? scan->page_rows : INT32_MAX;
    uint64_t left = scan->limit - scanner->delivered;
    if (scan->limit != 0 && left <= INT32_MAX) {
        HBASE_SET(request, row_limit, (uint32_t)left);
        rows = MIN(rows, left);
    }
    HBASE_SET(request, rows, (uint32_t)MIN(rows, INT32_MAX));
    HBASE_SET(request, sequence, scanner->sequence++);
    if (scan->single_call) {
        HBASE_SET(request, close, true);
    } else {
        HBASE_SET(request, handles_partials, true);
        HBASE_SET(request, handles_heartbeats, true);
    }
    return start_call(scanner, &scanner->caller, &request, err);
}

static enum status pack_fixed(struct hbase_scanner *scanner, const struct hbase_scan *scan,
                              struct error *err)
{
    const struct hbase_selection *selection = &scan->selection;
    struct hbase_selection_fields fields;
    TRY(hbase_message_selection(selection, &scanner->arena, &fields, err));
    Pb__Scan message = PB__SCAN__INIT;
    HBASE_SET_SELECTION(message, selection, fields);
    HBASE_SET(message, stop, hbase_bytes(scan->reverse ? scan->low : scan->high));
    HBASE_SET(message, include_stop, scan->reverse && scan->low.size > 0);
    if (scan->reverse)
        HBASE_SET(message, reversed, true);
    if (scan->bypass_cache)
        HBASE_SET(message, cache_blocks, false);
    /* Otherwise the server starts so too, and turns to streaming once the scan proves long. */
    if (scan->single_call || scan->limit != 0)
        HBASE_SET(message, read_type, READ_POSITIONED);
    HBASE_SET(message, max_result_size, scan->page_bytes != 0 ? scan->page_bytes : PAGE_BYTES);
    return hbase_message_pack(&message.base, &scanner->arena, &scanner->fixed, err);
}

static void move_to(struct hbase_scanner *scanner, struct slice row, bool included)
{
    buffer_clear(&scanner->position);
    buffer_append(&scanner->position, row);
    scanner->position_included = included;
}

static enum status begin(struct hbase_scanner *scanner, const struct hbase_scan *given,
                         struct error *err)
{
    struct hbase_scan *scan = &scanner->scan;
    *scan = *given;
    scan->selection = (struct hbase_selection){0};
    scan->table = hbase_table_canonical(scan->table);
    /* hbase:meta has an order of its own. */
    if (scan->high.size > 0 && slice_compare(scan->low, scan->high) >= 0 &&
        !slice_equal(scan->table, SLICE(HBASE_META_TABLE)))
        return STATUS_OK;
    struct slice *parts[] = {&scan->table, &scan->low, &scan->high};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        TRY(hbase_check_row(SLICE(""), *parts[i], err));
        TRY_ALLOC(parts[i]->data = arena_text(&scanner->arena, *parts[i]), err);
    }
    TRY(pack_fixed(scanner, given, err));
    move_to(scanner, scan->reverse ? scan->high : scan->low, !scan->reverse);
    scanner->finished = false;
    return request_page(scanner, err);
}

enum status hbase_scanner_begin(struct hbase_scanner *scanner, const struct hbase_scan *scan,
                                struct error *err)
{
    /* The last page stays for now, because the new bounds may point into it. */
    stop(scanner);
    arena_reset(&scanner->arena);
    scanner->delivered = 0;
    scanner->retry = (struct hbase_retry){0};
    if (begin(scanner, scan, err) == STATUS_OK)
        return STATUS_OK;
    stop(scanner);
    return STATUS_ERROR;
}

/* Gathers results into rows. */
struct assembly {
    struct slice block; /* The part held back, and then the reply's cells. */
    size_t whole_size;  /* Of the rows that are complete. */
    uint32_t *row_cells;
    size_t row_count;
    struct slice last_row;
    /* The row after those. */
    struct slice row;
    uint32_t cells;
};

static void close_row(struct assembly *assembly, size_t end)
{
    if (assembly->cells == 0)
        return;
    assembly->row_cells[assembly->row_count++] = assembly->cells;
    assembly->last_row = assembly->row;
    assembly->whole_size = end;
    assembly->cells = 0;
}

/* Checks every cell. */
static bool assemble(struct assembly *assembly, size_t part_size, const Pb__ScanResponse *response)
{
    struct hbase_cell cell;
    struct slice rest = assembly->block;
    if (part_size > 0 && hbase_cell_next(&rest, &cell))
        assembly->row = cell.row;
    rest = slice_skip(assembly->block, part_size);
    for (size_t result = 0; result < response->n_cells_per_result; result++) {
        for (uint32_t i = 0; i < response->cells_per_result[result]; i++) {
            size_t offset = assembly->block.size - rest.size;
            if (!hbase_cell_next(&rest, &cell))
                return false;
            if (i == 0 && assembly->cells > 0 && !slice_equal(cell.row, assembly->row))
                close_row(assembly, offset);
            assembly->row = cell.row;
            assembly->cells++;
        }
        if (result >= response->n_partial || !response->partial[result])
            close_row(assembly, assembly->block.size - rest.size);
    }
    if (is_last_in_region(response))
        close_row(assembly, assembly->block.size);
    return rest.size == 0 && response->n_results == 0;
}

static void swap_buffers(struct buffer *a, struct buffer *b)
{
    struct buffer kept = *a;
    *a = *b;
    *b = kept;
}

static enum status make_page(struct hbase_scanner *scanner, const Pb__ScanResponse *response,
                             struct hbase_page *page, struct error *err)
{
    struct assembly assembly = {scanner->call.cells, .cells = scanner->part_cells};
    size_t part_size = scanner->part.size;
    if (part_size > 0) {
        buffer_append(&scanner->part, assembly.block);
        TRY(buffer_check(&scanner->part, err));
        assembly.block = buffer_slice(&scanner->part);
    }
    size_t room = (response->n_cells_per_result + 1) * sizeof *assembly.row_cells;
    buffer_clear(&scanner->row_cells);
    TRY_ALLOC(assembly.row_cells = (void *)buffer_reserve(&scanner->row_cells, room), err);
    if (!assemble(&assembly, part_size, response))
        return hbase_malformed(err, "page of a scan");
    scanner->part_cells = assembly.cells;
    if (assembly.row_count == 0 && part_size > 0)
        return STATUS_OK;

    swap_buffers(&scanner->cells, part_size > 0 ? &scanner->part : &scanner->call.reply);
    buffer_clear(&scanner->part);
    if (assembly.cells > 0)
        buffer_append(&scanner->part, slice_skip(assembly.block, assembly.whole_size));
    if (assembly.row_count > 0)
        move_to(scanner, assembly.last_row, false);
    page->cells = slice_make(assembly.block.data, assembly.whole_size);
    page->row_count = assembly.row_count;
    page->row_cells = assembly.row_cells;
    return buffer_check(&scanner->part, err);
}

static void pass_region(struct hbase_scanner *scanner)
{
    const struct hbase_scan *scan = &scanner->scan;
    const struct hbase_region *region = &scanner->place->region;
    struct slice edge = scan->reverse ? region->start : region->end;
    if (scan->reverse)
        scanner->finished |= slice_compare(edge, scan->low) <= 0;
    else
        scanner->finished |=
            edge.size == 0 || (scan->high.size > 0 && slice_compare(edge, scan->high) >= 0);
    move_to(scanner, edge, !scan->reverse);
    leave_region(scanner);
}

static enum status take_answer(struct hbase_scanner *scanner, struct hbase_page *page,
                               struct error *err)
{
    struct hbase_call *call = &scanner->call;
    Pb__ScanResponse *response;
    TRY(hbase_message_unpack(&pb__scan_response__descriptor, call->message, &call->arena, &response,
                             err));
    if (!response->has_more_in_region) {
        /* The server had closed its scanner. */
        hbase_setback_from_exception(&call->setback, SLICE("UnknownScannerException"), SLICE(""),
                                     false);
        call->state = HBASE_CALL_SET_BACK;
        return STATUS_OK;
    }
    call->state = HBASE_CALL_IDLE;
    if (!scanner->is_open)
        scanner->id = response->scanner;
    scanner->is_open = !is_last_in_region(response) && !scanner->scan.single_call;
    TRY(make_page(scanner, response, page, err));
    hbase_place_release(scanner->page_place);
    scanner->page_place = hbase_place_retain(scanner->place);
    page->region_start = scanner->place->region.start;
    page->region_end = scanner->place->region.end;
    page->is_first = scanner->delivered == 0;
    scanner->delivered += page->row_count;
    /* A scanner that opens, sends part of a row and fails, over and over, makes no progress. */
    if (page->row_count > 0 || !scanner->is_open)
        scanner->retry = (struct hbase_retry){0};
    bool cut_short = scanner->scan.single_call ||
                     (scanner->scan.limit != 0 && scanner->delivered >= scanner->scan.limit);
    scanner->finished = !response->more_results || cut_short;
    if (!scanner->is_open)
        pass_region(scanner);
    else if (scanner->finished)
        stop(scanner);
    page->is_last = scanner->finished && !cut_short;
    return STATUS_OK;
}

static enum status next_page(struct hbase_scanner *scanner, struct hbase_page *page,
                             struct error *err)
{
    struct hbase_call *call = &scanner->call;
    while (!scanner->finished && page->row_count == 0) {
        if (call->state == HBASE_CALL_IDLE)
            TRY(request_page(scanner, err));
        TRY(hbase_calls_await(&call, 1, HBASE_CALL_ANSWERED, &scanner->caller, err));
        if (call->state == HBASE_CALL_ANSWERED)
            TRY(take_answer(scanner, page, err));
        if (call->state == HBASE_CALL_SET_BACK) {
            if (call->setback.remedy == HBASE_RELOCATE)
                hbase_place_evict(scanner->caller.client, scanner->place);
            leave_region(scanner);
            TRY(hbase_retry_after(&scanner->retry, &scanner->caller, &call->setback, err));
        }
    }
    return !scanner->finished && scanner->scan.read_ahead ? request_page(scanner, err) : STATUS_OK;
}

enum status hbase_scanner_fetch(struct hbase_scanner *scanner, struct hbase_page *page,
                                struct error *err)
{
    *page = (struct hbase_page){.cells = SLICE("")};
    if (next_page(scanner, page, err) == STATUS_OK)
        return STATUS_OK;
    stop(scanner);
    return STATUS_ERROR;
}
