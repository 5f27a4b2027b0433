/*
 * Scans that bring their rows to the client. The ranges are cut into tasks at the regions' bounds,
 * and a few streams work through those, each with a call in flight. A scanner borrows a stream for
 * one page at a time, so even a single thread keeps several regions busy.
 */
#include <stdlib.h>

#include "base/unused.h"
#include "kv/hbase/client/scan.h"
#include "kv/hbase/read/confirm.h"
#include "kv/hbase/read/estimate.h"
#include "kv/hbase/read/filters.h"

#define STREAMS_MAX 32
#define STREAMS_PER_SERVER 3
#define PAGE_BYTES (1 << 19)
#define STREAM_BYTES (3 * (size_t)PAGE_BYTES)
#define TASK_RANGES_MAX 2048
#define SAMPLE_STRETCHES 16

/* Ranges of rowkeys, read only within `bounds`. */
struct scan_task {
    const struct key_range *ranges;
    size_t range_count;
    struct key_range bounds;
    uint64_t limit;
};

struct stream {
    struct hbase_scanner *scanner;
    const struct scan_task *task;
    struct hbase_traffic traffic; /* Since a scanner last counted it. */
};

struct shared_scan {
    const struct backend *backend;
    const struct hbase_view *view;
    struct hbase_space *space;
    const struct space_field *fields;
    uint32_t field_count;
    const struct store_index_source *source;
    struct decoder *decoder; /* Only for its selection and rowkeys. */
    struct arena arena;
    LIST(struct scan_task) tasks;
    uint64_t rows;
    size_t stream_count;
    size_t charged;

    pthread_mutex_t mutex;
    size_t begun_tasks;
    size_t opened_streams;
    struct stream streams[STREAMS_MAX];
    struct stream *waiting[STREAMS_MAX]; /* A ring of those that no scanner has, oldest first. */
    size_t first_waiting;
    size_t waiting_count;
};

struct chunk_scanner {
    const struct backend *backend;
    struct shared_scan *scan;
    struct decoder *decoder;
    struct stream *stream;
    struct slice page;
    struct decoded_chunk chunk;
    struct buffer confirmed;
    struct hbase_traffic traffic;
    uint64_t rows;
};

/* ---- Planning ---- */

static bool ends_after(struct slice end, struct slice key)
{
    return end.size == 0 || slice_compare(end, key) > 0;
}

static enum status add_tasks(struct shared_scan *scan, const struct hbase_region *region,
                             const struct key_range *ranges, size_t count, struct error *err)
{
    for (size_t first = 0; first < count; first += TASK_RANGES_MAX) {
        struct scan_task task = {ranges + first, MIN(count - first, TASK_RANGES_MAX)};
        task.bounds =
            (struct key_range){task.ranges[0].start, task.ranges[task.range_count - 1].end};
        if (slice_compare(task.bounds.start, region->start) < 0)
            task.bounds.start = region->start;
        if (region->end.size > 0 && ends_after(task.bounds.end, region->end))
            task.bounds.end = region->end;
        if (ends_after(task.bounds.end, task.bounds.start))
            TRY_PUSH(&scan->arena, &scan->tasks, err, task);
    }
    return STATUS_OK;
}

static size_t count_streams(const struct shared_scan *scan, const hbase_region_list *regions)
{
    const char *servers[STREAMS_MAX / STREAMS_PER_SERVER];
    size_t count = 0;
    for (size_t i = 0; i < regions->count && count < STREAMS_MAX / STREAMS_PER_SERVER; i++) {
        size_t j = 0;
        while (j < count && strcmp(servers[j], regions->items[i].server) != 0)
            j++;
        if (j == count)
            servers[count++] = regions->items[i].server;
    }
    size_t affordable = budget_ceiling(scan->view->store->options.budget, BUDGET_QUERIES) / 4;
    return MAX(MIN(count * STREAMS_PER_SERVER, affordable / STREAM_BYTES), 1);
}

static enum status plan_tasks(struct shared_scan *scan, const struct key_range *ranges,
                              size_t count, struct error *err)
{
    const struct hbase_view *view = scan->view;
    struct hbase_caller caller = {view->store->client, view->cancel};
    hbase_region_list regions = {0};
    struct store_estimate estimate;
    TRY(decoder_open(scan->space, view->store->options.mapper, scan->fields, scan->field_count,
                     &scan->decoder, err));
    TRY(decoder_rowkeys(scan->decoder, &scan->arena, &ranges, &count, err));
    if (count == 0)
        return STATUS_OK;
    TRY(estimate_rowkeys(view, scan->space, ranges, count, &estimate, err));
    scan->rows = estimate.rows;
    TRY(hbase_client_regions(&caller, scan->space->table, ranges[0].start, ranges[count - 1].end,
                             &scan->arena, &regions, err));
    scan->stream_count = count_streams(scan, &regions);
    for (size_t i = 0, first = 0, end = 0; i < regions.count; i++) {
        const struct hbase_region *region = &regions.items[i];
        while (first < count && !ends_after(ranges[first].end, region->start))
            first++;
        while (end < count && ends_after(region->end, ranges[end].start))
            end++;
        if (end > first)
            TRY(add_tasks(scan, region, ranges + first, end - first, err));
    }
    return STATUS_OK;
}

enum status hbase_scan_open(struct store_view *view, uint32_t space, const struct key_range *ranges,
                            size_t range_count, const struct space_field *fields,
                            uint32_t field_count, struct store_scan **scan, struct error *err)
{
    struct hbase_space *found;
    struct shared_scan *made;
    TRY(hbase_find_space(hbase_view_of(view)->edition, space, &found, err));
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    made->backend = &hbase_backend;
    made->view = hbase_view_of(view);
    made->space = found;
    made->fields = fields;
    made->field_count = field_count;
    pthread_mutex_init(&made->mutex, NULL);
    if (plan_tasks(made, ranges, range_count, err) != STATUS_OK) {
        hbase_scan_free((struct store_scan *)made);
        return STATUS_ERROR;
    }
    budget_adjust(made->view->store->options.budget, BUDGET_QUERIES, &made->charged,
                  MIN(made->stream_count, made->tasks.count) * STREAM_BYTES);
    *scan = (struct store_scan *)made;
    return STATUS_OK;
}

enum status hbase_scan_sample(struct store_scan *handle, uint64_t rows, struct error *err)
{
    struct shared_scan *scan = (struct shared_scan *)handle;
    /* With a limit even if the table seems small, since that may be out of date. */
    size_t count = scan->rows > rows ? SAMPLE_STRETCHES : 1;
    struct slice cuts[SAMPLE_STRETCHES + 1] = {0};
    TRY(estimate_cuts(scan->view, scan->space, &scan->arena, cuts + 1, count - 1, err));
    scan->tasks.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct scan_task task = {.bounds = {cuts[i], cuts[i + 1]}, .limit = rows / count + 1};
        if (ends_after(task.bounds.end, task.bounds.start))
            TRY_PUSH(&scan->arena, &scan->tasks, err, task);
    }
    return STATUS_OK;
}

void hbase_scan_check_by(struct store_scan *scan, const struct store_index_source *source)
{
    ((struct shared_scan *)scan)->source = source;
}

uint64_t hbase_scan_rows(const struct store_scan *scan)
{
    return ((const struct shared_scan *)scan)->rows;
}

void hbase_scan_free(struct store_scan *handle)
{
    struct shared_scan *scan = (struct shared_scan *)handle;
    for (size_t i = 0; i < scan->opened_streams; i++)
        hbase_scanner_destroy(scan->streams[i].scanner);
    budget_adjust(scan->view->store->options.budget, BUDGET_QUERIES, &scan->charged, 0);
    pthread_mutex_destroy(&scan->mutex);
    decoder_free(scan->decoder);
    arena_free(&scan->arena);
    free(scan);
}

/* ---- Streams ---- */

static enum status begin_task(const struct shared_scan *scan, struct stream *stream,
                              const struct scan_task *task, struct error *err)
{
    struct hbase_caller caller = {scan->view->store->client, scan->view->cancel, &stream->traffic};
    if (stream->scanner == NULL)
        TRY(hbase_scanner_create(&caller, &stream->scanner, err));
    stream->task = task;
    struct hbase_scan request = {.table = scan->space->table,
                                 .low = task->bounds.start,
                                 .high = task->bounds.end,
                                 .selection = *decoder_selection(scan->decoder),
                                 .limit = task->limit,
                                 .page_bytes = PAGE_BYTES,
                                 .read_ahead = true};
    struct arena arena = {0};
    enum status status = STATUS_OK;
    if (task->range_count > 1)
        status = filter_ranges(&request.selection, task->ranges, task->range_count, &arena, err);
    if (status == STATUS_OK)
        status = hbase_scanner_begin(stream->scanner, &request, err);
    arena_free(&arena);
    return status;
}

/* The next task, for `*stream` or else for a new one. NULL if there is none, or no stream. */
static const struct scan_task *claim_task(struct shared_scan *scan, struct stream **stream)
{
    const struct scan_task *task = NULL;
    pthread_mutex_lock(&scan->mutex);
    if (scan->begun_tasks < scan->tasks.count &&
        (*stream != NULL || scan->opened_streams < scan->stream_count)) {
        task = &scan->tasks.items[scan->begun_tasks++];
        if (*stream == NULL)
            *stream = &scan->streams[scan->opened_streams++];
    }
    pthread_mutex_unlock(&scan->mutex);
    return task;
}

/* Hands back `returned`, unless it is NULL, and takes the stream that has waited longest. */
static struct stream *exchange_stream(struct shared_scan *scan, struct stream *returned, bool takes)
{
    struct stream *taken = NULL;
    pthread_mutex_lock(&scan->mutex);
    if (returned != NULL)
        scan->waiting[(scan->first_waiting + scan->waiting_count++) % STREAMS_MAX] = returned;
    if (takes && scan->waiting_count > 0) {
        taken = scan->waiting[scan->first_waiting++ % STREAMS_MAX];
        scan->waiting_count--;
    }
    pthread_mutex_unlock(&scan->mutex);
    return taken;
}

static enum status open_streams(struct shared_scan *scan, struct error *err)
{
    for (;;) {
        struct stream *stream = NULL;
        const struct scan_task *task = claim_task(scan, &stream);
        if (task == NULL)
            return STATUS_OK;
        TRY(begin_task(scan, stream, task, err));
        exchange_stream(scan, stream, false);
    }
}

/* ---- Scanners ---- */

enum status hbase_scanner_open(struct store_scan *handle, struct store_scanner **scanner,
                               struct error *err)
{
    struct shared_scan *scan = (struct shared_scan *)handle;
    struct chunk_scanner *made;
    TRY(open_streams(scan, err));
    TRY_ALLOC(made = calloc(1, sizeof *made), err);
    made->backend = &hbase_backend;
    made->scan = scan;
    if (decoder_open(scan->space, scan->view->store->options.mapper, scan->fields,
                     scan->field_count, &made->decoder, err) != STATUS_OK) {
        free(made);
        return STATUS_ERROR;
    }
    decoder_set_now(made->decoder, scan->view->now);
    *scanner = (struct store_scanner *)made;
    return STATUS_OK;
}

void hbase_scanner_free(struct store_scanner *handle)
{
    struct chunk_scanner *scanner = (struct chunk_scanner *)handle;
    exchange_stream(scanner->scan, scanner->stream, false);
    decoder_free(scanner->decoder);
    buffer_free(&scanner->confirmed);
    free(scanner);
}

struct store_read_counters hbase_scanner_counters(const struct store_scanner *handle)
{
    const struct chunk_scanner *scanner = (const struct chunk_scanner *)handle;
    return (struct store_read_counters){.rows = scanner->rows,
                                        .pages_read = scanner->traffic.calls,
                                        .bytes = scanner->traffic.bytes_received};
}

static enum status read_stream(struct chunk_scanner *scanner, struct error *err)
{
    struct stream *stream = scanner->stream;
    struct hbase_page page;
    TRY(hbase_scanner_fetch(stream->scanner, &page, err));
    TRY(hbase_view_confirm(scanner->scan->view, scanner->scan->space, err));
    scanner->traffic.calls += atomic_exchange(&stream->traffic.calls, 0);
    scanner->traffic.bytes_received += atomic_exchange(&stream->traffic.bytes_received, 0);
    if (page.row_count > 0) {
        const struct shared_scan *scan = scanner->scan;
        struct entry_page entries = {
            page.cells,           stream->task->bounds,     false, page.is_first, page.is_last,
            stream->task->ranges, stream->task->range_count};
        return entries_confirm(scan->view, &scanner->traffic, scan->space, scan->source, &entries,
                               &scanner->confirmed, &scanner->page, err);
    }
    const struct scan_task *task = claim_task(scanner->scan, &stream);
    if (task != NULL)
        return begin_task(scanner->scan, stream, task, err);
    scanner->stream = NULL;
    return STATUS_OK;
}

/* Leaves the page empty at the end: what other scanners hold, they go on with themselves. */
static enum status turn_page(struct chunk_scanner *scanner, struct error *err)
{
    struct shared_scan *scan = scanner->scan;
    while (scanner->page.size == 0 &&
           (scanner->stream = exchange_stream(scan, scanner->stream, true)) != NULL) {
        if (read_stream(scanner, err) != STATUS_OK) {
            scanner->stream = NULL;
            return STATUS_ERROR;
        }
    }
    return STATUS_OK;
}

enum status hbase_scanner_next(struct store_scanner *handle, struct selection *rows,
                               struct error *err)
{
    struct chunk_scanner *scanner = (struct chunk_scanner *)handle;
    struct decoded_chunk *chunk = &scanner->chunk;
    *rows = (struct selection){0};
    while (rows->count == 0) {
        if (scanner->page.size == 0)
            TRY(turn_page(scanner, err));
        if (scanner->page.size == 0)
            return STATUS_OK;
        TRY(decoder_chunk(scanner->decoder, &scanner->page, chunk, err));
        rows->count = chunk->count;
    }
    scanner->rows += rows->count;
    return STATUS_OK;
}

enum status hbase_scanner_read(struct store_scanner *scanner, uint32_t field, struct vector *vector,
                               struct error *err)
{
    (void)err;
    *vector = ((struct chunk_scanner *)scanner)->chunk.vectors[field];
    return STATUS_OK;
}

void hbase_scan_include_deleted(struct store_scan *scan UNUSED)
{
}

enum status hbase_scanner_cells(struct store_scanner *scanner UNUSED,
                                struct store_cell_request *request UNUSED,
                                const struct store_cell **cells, size_t *count, struct error *err)
{
    *cells = NULL;
    *count = 0;
    return error_set(err, SQLSTATE_UNSUPPORTED, "HBase gives the versions of cells only by row");
}

struct field_bounds hbase_scanner_bounds(struct store_scanner *scanner, uint32_t field)
{
    const struct vector *vector = &((struct chunk_scanner *)scanner)->chunk.vectors[field];
    return (struct field_bounds){vector->nulls != NULL, true, VALUE_NULL, VALUE_NULL};
}
