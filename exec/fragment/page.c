/* The stages read the feed through a store of the least kind: one view, with one scan in it. */
#include "exec/fragment/page.h"
#include "base/unused.h"

#include "exec/fragment/codec.h"
#include "exec/fragment/rows.h"
#include "exec/query/runner.h"
#include "exec/query/scope.h"
#include "kv/backend.h"
#include "sql/types/portable.h"

/* The feed is cut short once the groups or top rows take so much memory, or the page is so long. */
#define HELD_BYTES_MAX ((size_t)8 << 20)
#define PAGE_BYTES_MAX ((size_t)1 << 20)
/* Integer keys that span up to about so many values are grouped in an array. */
#define ROWS_CLAIMED 32768

/* It is also the view, the scan and the scanner. */
struct paging {
    const struct backend *backend;
    struct arena arena;
    struct received_fragment received;
    struct page_feed *feed;
    struct feed_chunk chunk;
    bool has_read;
    struct budget budget;
    struct buffer *page;
    uint64_t rows_given;

    struct execution execution;
    struct table table;
    struct plan_node node;
    struct plan plan;
    struct runner *runner;
};

/* ---- The store ---- */

static enum status scan_open(struct store_view *view, uint32_t space UNUSED,
                             const struct key_range *ranges UNUSED, size_t range_count UNUSED,
                             const struct space_field *fields UNUSED, uint32_t field_count UNUSED,
                             struct store_scan **scan, struct error *err UNUSED)
{
    *scan = (struct store_scan *)view;
    return STATUS_OK;
}

static void scan_check_by(struct store_scan *scan UNUSED,
                          const struct store_index_source *source UNUSED)
{
}

static uint64_t scan_rows(const struct store_scan *scan)
{
    const uint64_t wanted = ((const struct paging *)scan)->feed->wanted_rows;
    return wanted != 0 ? MIN(wanted, ROWS_CLAIMED) : ROWS_CLAIMED;
}

static void scan_free(struct store_scan *scan UNUSED)
{
}

static enum status scanner_open(struct store_scan *scan, struct store_scanner **scanner,
                                struct error *err UNUSED)
{
    *scanner = (struct store_scanner *)scan;
    return STATUS_OK;
}

static void scanner_free(struct store_scanner *scanner UNUSED)
{
}

static bool is_full(const struct paging *paging)
{
    const uint64_t wanted = paging->feed->wanted_rows;
    return paging->budget.used[BUDGET_QUERIES] >= HELD_BYTES_MAX ||
           paging->page->size >= PAGE_BYTES_MAX || (wanted != 0 && paging->rows_given >= wanted);
}

static enum status scanner_next(struct store_scanner *scanner, struct selection *rows,
                                struct error *err)
{
    struct paging *paging = (struct paging *)scanner;
    paging->chunk.count = 0;
    if (!paging->has_read || !is_full(paging))
        TRY(paging->feed->next(paging->feed, &paging->chunk, err));
    paging->has_read = true;
    *rows = (struct selection){NULL, paging->chunk.count};
    return STATUS_OK;
}

/* The store knows only kinds, so only the fragment's word says that some bytes are an array. */
static enum status scanner_read(struct store_scanner *scanner, uint32_t field,
                                struct vector *vector, struct error *err)
{
    const struct paging *paging = (struct paging *)scanner;
    *vector = field < paging->received.field_count
                  ? paging->chunk.fields[field]
                  : (struct vector){KIND_BYTES, VECTOR_FLAT, .data = paging->chunk.keys};
    return vector_validate(paging->received.columns[field], vector, paging->chunk.count, err);
}

static struct field_bounds scanner_bounds(struct store_scanner *scanner UNUSED,
                                          uint32_t field UNUSED)
{
    return (struct field_bounds){true, true, VALUE_NULL, VALUE_NULL};
}

static const struct backend feed_backend = {.scan_open = scan_open,
                                            .scan_check_by = scan_check_by,
                                            .scan_rows = scan_rows,
                                            .scan_free = scan_free,
                                            .scanner_open = scanner_open,
                                            .scanner_free = scanner_free,
                                            .scanner_next = scanner_next,
                                            .scanner_read = scanner_read,
                                            .scanner_bounds = scanner_bounds};

/* ---- The plan ---- */

static enum status make_access(struct paging *paging, struct access *access, struct error *err)
{
    const uint32_t count = paging->received.field_count + 1;
    struct column *columns;
    uint32_t *positions;
    TRY_NEW(columns, &paging->arena, count, err);
    TRY_NEW(positions, &paging->arena, count, err);
    for (uint32_t i = 0; i < count; i++) {
        columns[i].type = paging->received.columns[i];
        positions[i] = i;
    }
    paging->table.columns = columns;
    paging->table.column_count = count;
    *access = (struct access){.table = &paging->table,
                              .keyspace = &paging->table.keyspace,
                              .columns = positions,
                              .column_count = count};
    return STATUS_OK;
}

static enum status make_runner(struct paging *paging, struct error *err)
{
    struct plan_node *node = &paging->node;
    *node = (struct plan_node){PLAN_SCAN, .scan = paging->received.fragment};
    TRY(make_access(paging, &node->scan.access, err));
    TRY(fragment_shape(&paging->arena, &node->scan, &node->types, &node->width, err));
    paging->plan = (struct plan){.root = node, .node_count = 1, .serial = true};
    /* Nothing may spill, so the limit is out of reach, and is_full() bounds the memory instead. */
    budget_set_limit(&paging->budget, SIZE_MAX / 4);
    paging->execution = (struct execution){.store = (struct store *)paging,
                                           .view = (struct store_view *)paging,
                                           .budget = &paging->budget,
                                           .context = &paging->received.context};
    return runner_create(&paging->plan, &paging->execution, &paging->runner, err);
}

static enum status run(struct paging *paging, struct slice fragment, const struct cancel *cancel,
                       struct error *err)
{
    TRY(fragment_decode(fragment, &paging->arena, &paging->received, err));
    if (paging->received.field_count != paging->feed->field_count)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "a fragment reads other fields than it has");
    paging->received.context.cancel = cancel;
    TRY(make_runner(paging, err));
    TRY(runner_start(paging->runner, err));
    for (struct batch batch;;) {
        TRY(runner_next_batch(paging->runner, &batch, err));
        if (batch.selection.count == 0)
            return STATUS_OK;
        rows_encode(paging->page, &batch, paging->node.width);
        TRY(buffer_check(paging->page, err));
        paging->rows_given += batch.selection.count;
    }
}

enum status fragment_run_page(struct slice fragment, struct page_feed *feed,
                              const struct cancel *cancel, struct buffer *page, struct error *err)
{
    struct paging paging = {&feed_backend, .feed = feed, .page = page};
    enum status status = run(&paging, fragment, cancel, err);
    runner_free(paging.runner);
    arena_free(&paging.arena);
    return status;
}
