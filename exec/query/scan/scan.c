/* The stages that read a table: by row cursor, or by a vector scan that threads can share. */
#include "exec/query/crew.h"
#include "exec/query/scan/cell_batches.h"
#include "exec/query/scan/chunk_filter.h"
#include "exec/query/scan/rescan.h"
#include "exec/query/stages/stages.h"
#include "exec/read/index_check.h"
#include "exec/read/row_cursor.h"
#include "exec/write/row/shape.h"
#include "planner/ranges/key_filter.h"

#define ROWS_BETWEEN_CHECKS 1024
#define CHUNKS_BETWEEN_CHECKS 16
/* A stretch of so many rows is a batch as it is. Shorter ones are copied together. */
#define UNCOPIED_ROWS_MIN 128
#define PRUNED_ROWS_MIN VECTOR_SIZE
#define REPORTED_ROWS_MIN 1000000

/* ---- By row ---- */

struct row_scan {
    struct stage base;
    struct row_cursor *cursor;
    struct store_read_counters counted;
    uint32_t rows;
    bool ended;

    /* For batches. */
    struct row_buffer *kept; /* NULL until the first. */
    struct store_stretch stretch;
};

static enum status row_scan_start(struct stage *stage, struct error *err)
{
    struct row_scan *scan = (struct row_scan *)stage;
    scan->ended = false;
    return row_cursor_start(scan->cursor, err);
}

static enum status row_scan_next_row(struct stage *stage, const struct value **row,
                                     struct error *err)
{
    struct row_scan *scan = (struct row_scan *)stage;
    *row = NULL;
    if (scan->ended)
        return STATUS_OK;
    if (UNLIKELY(++scan->rows % ROWS_BETWEEN_CHECKS == 0))
        TRY(scope_check_cancel(stage->scope, err));
    TRY(row_cursor_next(scan->cursor, row, err));
    scan->ended = *row == NULL;
    return STATUS_OK;
}

static enum status prepare_batches(struct row_scan *scan, struct error *err)
{
    struct arena *arena = scan->base.scope->arena;
    const uint32_t width = scan->stretch.field_count = scan->base.width;
    enum value_kind *kinds;
    struct row_buffer *kept;
    TRY(kinds_of_types(arena, scan->base.types, width, &kinds, err));
    TRY_NEW(scan->stretch.vectors, arena, width + 1, err);
    TRY_NEW(scan->stretch.buffers, arena, width, err);
    for (uint32_t i = 0; i < width; i++)
        TRY(vector_buffer_init(&scan->stretch.buffers[i], kinds[i], arena, err));
    TRY_NEW(kept, arena, 1, err);
    TRY(row_buffer_init(kept, kinds, width, arena, err));
    scan->kept = kept;
    return STATUS_OK;
}

static enum status row_scan_next_batch(struct stage *stage, struct batch *batch, struct error *err)
{
    struct row_scan *scan = (struct row_scan *)stage;
    if (scan->kept == NULL)
        TRY(prepare_batches(scan, err));
    struct row_buffer *kept = scan->kept;
    row_buffer_clear(kept);
    TRY(scope_check_cancel(stage->scope, err));
    while (!scan->ended && !row_buffer_fills_batch(kept)) {
        scan->stretch.count = VECTOR_SIZE - kept->count;
        TRY(row_cursor_next_stretch(scan->cursor, &scan->stretch, err));
        *batch = (struct batch){scan->stretch.vectors, {NULL, (uint32_t)scan->stretch.count}};
        if (kept->count == 0 && batch->selection.count >= UNCOPIED_ROWS_MIN)
            return STATUS_OK;
        if (batch->selection.count > 0)
            TRY(row_buffer_add_batch(kept, batch, err));
        if (batch->selection.count >= UNCOPIED_ROWS_MIN || kept->count == VECTOR_SIZE)
            break;
        const struct value *row;
        TRY(row_scan_next_row(stage, &row, err));
        if (row != NULL)
            TRY(row_buffer_add(kept, row, err));
    }
    *batch = (struct batch){kept->columns, {NULL, kept->count}};
    return STATUS_OK;
}

static enum status row_scan_skip(struct stage *stage, uint64_t *count, struct error *err)
{
    return row_cursor_skip(((struct row_scan *)stage)->cursor, count, err);
}

static void row_scan_stop(struct stage *stage)
{
    struct row_scan *scan = (struct row_scan *)stage;
    row_cursor_stop(scan->cursor);
    if (stage->counters != NULL)
        stage_count_reads(stage, row_cursor_counters(scan->cursor), &scan->counted);
}

struct row_cursor *scan_row_cursor(struct stage *stage)
{
    return stage->methods->start == row_scan_start ? ((struct row_scan *)stage)->cursor : NULL;
}

static enum status row_scan_create(struct scope *scope, const struct access *access,
                                   struct stage **stage, struct error *err)
{
    static const struct stage_methods methods = {.start = row_scan_start,
                                                 .next_batch = row_scan_next_batch,
                                                 .next_row = row_scan_next_row,
                                                 .stop = row_scan_stop,
                                                 .skip = row_scan_skip};
    struct row_scan *scan;
    TRY_NEW_STAGE(scan, &methods, scope, NULL, err);
    scan->base.by_row = !access->is_long || access->fetch || access->distinct_fields > 0 ||
                        store_abilities(scope->run->execution->store)->remote;
    *stage = &scan->base;
    return row_cursor_create(scope->arena, access, scope->run->execution, &scope->env,
                             &scan->cursor, err);
}

/* ---- By vectors ---- */

struct vector_scan {
    struct stage base;
    const struct fragment *fragment;
    struct vector_scan *leader;
    struct chunk_filter *filter; /* It has one of these two. */
    struct cell_batches *cells;
    struct arena run_arena;
    struct store_scanner *scanner;
    bool ended;
    uint32_t chunks;
    uint64_t unreported_rows;

    /* The leader's. */
    const struct store_index_source *index;
    LIST(struct column_sieve) sieves;
    struct store_scan *scan; /* NULL if no key can match. */
    uint64_t total_rows;
    _Atomic uint64_t done_rows;
    atomic_bool exhausted;
};

static enum status start_filter(struct vector_scan *scan, struct error *err)
{
    const struct vector_scan *leader = scan->leader;
    if (scan->cells != NULL)
        return cell_batches_start(scan->cells, &scan->run_arena,
                                  scan != leader ? leader->cells : NULL, err);
    return chunk_filter_start(scan->filter, &scan->run_arena, leader->sieves.items,
                              leader->sieves.count, leader->total_rows > PRUNED_ROWS_MIN,
                              scan != leader ? leader->filter : NULL, err);
}

static enum status vector_scan_start(struct stage *stage, struct error *err)
{
    struct vector_scan *scan = (struct vector_scan *)stage;
    const struct access *access = &scan->fragment->access;
    const struct key_range *ranges;
    size_t range_count;
    TRY(access_ranges(&scan->run_arena, access, &stage->scope->env, &ranges, &range_count, err));
    scan->ended = range_count == 0;
    scan->exhausted = scan->ended;
    scan->done_rows = scan->unreported_rows = 0;
    if (scan->ended)
        return STATUS_OK;
    const struct cell_batches *cells = scan->cells;
    struct store_scan *opened;
    TRY(store_scan_open(stage->scope->run->execution->view, access->keyspace->space, ranges,
                        range_count, cells != NULL ? cells->fields : access->fields,
                        cells != NULL ? cells->field_count : access->column_count, &opened, err));
    scan->scan = opened;
    if (cells != NULL && table_keeps_versions(access->table->base))
        store_scan_include_deleted(opened);
    store_scan_check_by(opened, scan->index);
    scan->total_rows = store_scan_rows(opened);
    return start_filter(scan, err);
}

static enum status check_in(struct vector_scan *scan, struct error *err)
{
    const struct run *run = scan->base.scope->run;
    struct vector_scan *leader = scan->leader;
    uint64_t done = atomic_fetch_add(&leader->done_rows, scan->unreported_rows);
    scan->unreported_rows = 0;
    if (leader->total_rows >= REPORTED_ROWS_MIN && run->execution->report_progress != NULL &&
        pthread_equal(pthread_self(), run->session_thread))
        run->execution->report_progress(run->execution, "rows", done, leader->total_rows);
    return scope_check_cancel(scan->base.scope, err);
}

static enum status vector_scan_next_batch(struct stage *stage, struct batch *batch,
                                          struct error *err)
{
    struct vector_scan *scan = (struct vector_scan *)stage;
    if (scan->scanner == NULL && !scan->ended) {
        struct store_scanner *scanner;
        TRY(store_scanner_open(scan->leader->scan, &scanner, err));
        scan->scanner = scanner;
    }
    *batch = (struct batch){0};
    while (batch->selection.count == 0 && !scan->ended && !crew_is_paused(stage->scope->crew)) {
        struct selection rows;
        if (++scan->chunks % CHUNKS_BETWEEN_CHECKS == 0)
            TRY(check_in(scan, err));
        if (scan->cells != NULL && cell_batches_has_more(scan->cells)) {
            TRY(cell_batches_next(scan->cells, scan->scanner, batch, err));
            continue;
        }
        TRY(store_scanner_next(scan->scanner, &rows, err));
        scan->unreported_rows += rows.count;
        scan->ended = rows.count == 0;
        if (scan->ended)
            scan->leader->exhausted = true;
        else if (scan->cells != NULL)
            cell_batches_enter(scan->cells, rows.count);
        else
            TRY(chunk_filter_apply(scan->filter, scan->scanner, rows, batch, err));
    }
    return STATUS_OK;
}

static void vector_scan_stop(struct stage *stage)
{
    struct vector_scan *scan = (struct vector_scan *)stage;
    if (scan->scanner != NULL && stage->counters != NULL)
        stage_count_reads(stage, store_scanner_counters(scan->scanner),
                          &(struct store_read_counters){0});
    store_scanner_free(scan->scanner);
    store_scan_free(scan->scan);
    scan->scanner = NULL;
    scan->scan = NULL;
    scan->sieves.count = 0;
    arena_reset(&scan->run_arena);
}

static uint64_t vector_scan_shareable(struct stage *stage)
{
    struct vector_scan *scan = (struct vector_scan *)stage;
    uint64_t done = scan->done_rows + scan->unreported_rows;
    return scan->exhausted ? 0 : scan->total_rows - MIN(done, scan->total_rows);
}

static enum status vector_scan_take_sieve(struct stage *stage, uint32_t column,
                                          const struct sieve *sieve, struct error *err)
{
    struct vector_scan *scan = (struct vector_scan *)stage;
    TRY_PUSH(stage->scope->arena, &scan->sieves, err, (struct column_sieve){column, sieve});
    return STATUS_OK;
}

static enum status vector_scan_create(struct scope *scope, const struct fragment *fragment,
                                      const struct type *types, struct stage **stage,
                                      struct error *err);

static enum status vector_scan_fork(struct stage *stage, struct scope *scope, struct stage **copy,
                                    struct error *err)
{
    struct vector_scan *leader = (struct vector_scan *)stage;
    TRY(vector_scan_create(scope, leader->fragment, stage->types, copy, err));
    ((struct vector_scan *)*copy)->leader = leader;
    return start_filter((struct vector_scan *)*copy, err);
}

static enum status vector_scan_create(struct scope *scope, const struct fragment *fragment,
                                      const struct type *types, struct stage **stage,
                                      struct error *err)
{
    static const struct stage_methods methods = {.start = vector_scan_start,
                                                 .next_batch = vector_scan_next_batch,
                                                 .stop = vector_scan_stop,
                                                 .shareable = vector_scan_shareable,
                                                 .fork = vector_scan_fork,
                                                 .take_sieve = vector_scan_take_sieve};
    struct vector_scan *scan;
    TRY_NEW_STAGE(scan, &methods, scope, NULL, err);
    scan->base.filters = fragment->filter != NULL;
    scan->fragment = fragment;
    scan->leader = scan;
    *stage = &scan->base;
    TRY(arena_adopt(scope->arena, &scan->run_arena, err));
    if (fragment->access.table->kind == TABLE_CELLS)
        return cell_batches_create(scope, fragment, &scan->cells, err);
    TRY(index_check_source(scope->arena, scope->run->execution, fragment->access.table,
                           fragment->access.keyspace, &scan->index, err));
    return chunk_filter_create(scope, fragment, types, &scan->filter, err);
}

enum status scan_create(struct scope *scope, const struct fragment *fragment, struct stage **stage,
                        struct error *err)
{
    const struct access *access = &fragment->access;
    struct type *types;
    const uint32_t width = access->column_count + (access->cell_type != NULL);
    TRY_NEW(types, scope->arena, width, err);
    if (access->cell_type != NULL)
        types[width - 1] = *access->cell_type;
    for (uint32_t i = 0; i < access->column_count; i++)
        types[i] = access->table->columns[access->columns[i]].type;
    if (access->by_row)
        TRY(row_scan_create(scope, access, stage, err));
    else
        TRY(vector_scan_create(scope, fragment, types, stage, err));
    (*stage)->types = types;
    (*stage)->width = width;
    if (access->by_row && fragment->filter != NULL)
        TRY(row_cursor_foresee(scan_row_cursor(*stage), scope->arena, fragment->filter, err));
    if (fragment->filter != NULL && (access->by_row || access->table->kind == TABLE_CELLS))
        TRY(filter_add(stage, fragment->filter, err));
    if (scope->parent != NULL)
        TRY(rescan_add_for_table(stage, fragment, err));
    return project_add(stage, fragment->projection, err);
}
