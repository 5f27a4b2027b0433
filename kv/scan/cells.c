/*
 * The versions of the cells of a scanner's rows. A plain stack of entries in runs
 * (kv/entry/plain_cells.h) is read from the pages of its histories and of the wanted columns. Any
 * other is taken out whole and folded, by the reader if some of it is in memory.
 */
#include "kv/entry/plain_cells.h"
#include "kv/read/reader.h"
#include "kv/scan/scan.h"

/* With more, a row is read as entries, which look only at the pages that have their cells. */
#define PAGED_COLUMNS_MAX 64

/* One run's part in the stack of the row at hand. */
struct cell_layer {
    struct run_cursor cursor;
    size_t next_match; /* A guess, in the overlap with this run. */

    /* The pages of a block that the cursor has stood in. */
    const struct run_group *group;
    bool has_dynamic;
    const struct page *states;
    const struct page *times;
    const struct page *histories;
    const struct page *columns[PAGED_COLUMNS_MAX];
};

struct cell_stack {
    struct cell_layer *layers; /* By run. */
    struct cell_layer **taken; /* Those that have the row, newest first. */
    struct entry *entries;     /* Theirs. */
    uint32_t depth;
    bool keeps_versions;
    bool is_paged; /* The request can be met from pages. Its columns are then these. */
    const struct space_column *columns[PAGED_COLUMNS_MAX];
    uint32_t column_count;
};

void embedded_scan_include_deleted(struct store_scan *scan)
{
    scan->includes_deleted = true;
}

void scanner_release_cells(struct store_scanner *scanner, bool frees)
{
    for (uint32_t i = 0; scanner->stack != NULL && i < scanner->scan->most_runs; i++)
        (frees ? run_cursor_free : run_cursor_release)(&scanner->stack->layers[i].cursor);
}

static enum status prepare_stack(struct store_scanner *scanner,
                                 const struct store_cell_request *request, struct error *err)
{
    const struct space_schema *schema = scanner->scan->source.schema;
    const uint32_t runs = scanner->scan->most_runs;
    struct cell_stack *stack = scanner->stack;
    if (stack == NULL) {
        TRY_NEW(stack, &scanner->arena, 1, err);
        TRY_NEW(stack->layers, &scanner->arena, runs, err);
        TRY_NEW(stack->taken, &scanner->arena, runs, err);
        TRY_NEW(stack->entries, &scanner->arena, runs, err);
        scanner->stack = stack;
    }
    for (uint32_t i = 0; i < runs; i++)
        stack->layers[i].group = NULL;
    stack->keeps_versions = schema_keeps_versions(schema);
    stack->is_paged = request->column_count <= PAGED_COLUMNS_MAX && schema->past_limit_count == 0;
    stack->column_count = 0;
    for (uint32_t i = 0; i < request->column_count && stack->is_paged; i++) {
        const struct space_column *column = schema_find_column(schema, request->columns[i]);
        if (column != NULL)
            stack->columns[stack->column_count++] = column;
    }
    return STATUS_OK;
}

/* ---- Finding a row's entries ---- */

static enum status block_page(struct store_scanner *scanner, const struct run_cursor *cursor,
                              uint32_t column, const struct page **page, struct error *err)
{
    TRY(group_page(cursor->group, column, cursor->block, PAGE_FOR_WALK, page, err));
    scanner->counters.pages_read += (*page)->count > 0;
    scanner->counters.bytes += (*page)->slot.size;
    return STATUS_OK;
}

static NO_INLINE enum status find_pages(struct store_scanner *scanner, struct cell_layer *layer,
                                        struct error *err)
{
    const struct cell_stack *stack = scanner->stack;
    const struct run_cursor *cursor = &layer->cursor;
    const struct run_layout *layout = &cursor->ref.run->layout;
    layer->has_dynamic = false;
    for (uint32_t family = 0; family < layout->family_count; family++) {
        const struct page *dynamic;
        TRY(block_page(scanner, cursor, layout_dynamic(layout, family), &dynamic, err));
        layer->has_dynamic |= dynamic->count > 0;
    }
    TRY(block_page(scanner, cursor, layout_state(layout), &layer->states, err));
    TRY(block_page(scanner, cursor, layout_time(layout), &layer->times, err));
    TRY(block_page(scanner, cursor, layout_history(layout), &layer->histories, err));
    for (uint32_t i = 0; i < stack->column_count; i++)
        TRY(block_page(scanner, cursor, layout_declared(layout, stack->columns[i]->id),
                       &layer->columns[i], err));
    layer->group = cursor->group;
    return STATUS_OK;
}

ALWAYS_INLINE uint32_t row_of(const struct cell_layer *layer)
{
    return layer->cursor.position - layer->cursor.block_begin;
}

/* Adds the run's entry at a position to the stack, without its cells, if the region has it. */
ALWAYS_INLINE enum status take_entry(struct store_scanner *scanner, uint32_t run, uint32_t position,
                                     struct error *err)
{
    struct cell_stack *stack = scanner->stack;
    struct cell_layer *layer = &stack->layers[run];
    struct run_cursor *cursor = &layer->cursor;
    const struct run_ref *ref = &scanner->morsel.region->runs[run];
    if (position < ref->begin || position >= ref->end)
        return STATUS_OK;
    if (layer->group == NULL || position < cursor->block_begin || position >= cursor->block_end) {
        TRY(run_cursor_move(cursor, ref, position, err));
        TRY(find_pages(scanner, layer, err));
    }
    cursor->position = position;
    struct value history;
    page_get(layer->histories, row_of(layer), &history);
    stack->entries[stack->depth] =
        (struct entry){(uint8_t)page_number(layer->states, row_of(layer)),
                       run_resolve_time(ref->run, page_number(layer->times, row_of(layer))),
                       .history = history.null ? SLICE("") : history.bytes};
    stack->taken[stack->depth++] = layer;
    return STATUS_OK;
}

/* Takes the entries that count, of a row of the block. */
static enum status take_entries(struct store_scanner *scanner, uint32_t row, struct error *err)
{
    struct cell_stack *stack = scanner->stack;
    const uint32_t position = scanner->block_begin + row;
    stack->depth = 0;
    TRY(take_entry(scanner, scanner->morsel.run, position, err));
    for (uint32_t run = scanner->morsel.run + 1;
         run < scanner->morsel.region->run_count &&
         !entry_hides_lower(stack->entries[stack->depth - 1].state, stack->keeps_versions);
         run++) {
        const struct overlap *overlap = scanner->older[run];
        size_t *next = &stack->layers[run].next_match;
        if (overlap == NULL)
            continue;
        if (*next >= overlap->count || overlap->matches[*next].own != position)
            *next = overlap_seek(overlap, position);
        if (*next < overlap->count && overlap->matches[*next].own == position)
            TRY(take_entry(scanner, run, overlap->matches[(*next)++].other, err));
    }
    return STATUS_OK;
}

/* ---- Listing its cells ---- */

static bool is_plain(const struct cell_stack *stack)
{
    bool plain = stack->is_paged && stack->depth <= PLAIN_ENTRIES_MAX;
    for (uint32_t i = 0; i < stack->depth && plain; i++)
        plain = !stack->taken[i]->has_dynamic &&
                (i == stack->depth - 1 ||
                 entry_is_plain_upper(&stack->entries[i], stack->entries[i + 1].time));
    return plain;
}

/* Clears `*listed`, and adds nothing, if the row's history has dynamic cells. */
static enum status list_from_pages(struct store_scanner *scanner, uint32_t row, bool *listed,
                                   struct error *err)
{
    const struct space_family *families = scanner->scan->source.schema->families;
    const struct cell_stack *stack = scanner->stack;
    const uint32_t bottom = stack->depth - 1;
    const size_t size_before = scanner->cells.size;
    struct history_walk walk;
    history_walk_start(&walk, stack->entries[bottom].history, stack->entries[bottom].time);
    for (uint32_t i = 0; i < stack->column_count; i++) {
        const struct space_column *column = stack->columns[i];
        const uint32_t most = plain_cells_most(&walk, families[column->family].versions);
        struct store_cell *cells;
        uint32_t count = 0;
        TRY_ALLOC(cells = (void *)buffer_reserve(&scanner->cells, (most + 1) * sizeof *cells), err);
        for (uint32_t depth = 0; depth <= bottom; depth++) {
            const struct cell_layer *layer = stack->taken[depth];
            cells[count] = (struct store_cell){
                column->family, column->id, .written_at = stack->entries[depth].time, .row = row};
            const bool present =
                page_get(layer->columns[i], row_of(layer), &cells[count].value) != STATE_ABSENT;
            count += present && depth < bottom && count < most;
        }
        scanner->cells.size += plain_cells_finish(&walk, cells, count, most) * sizeof *cells;
    }
    *listed = !scanner->scan->source.has_dynamic_cells || !history_walk_has_dynamic(&walk);
    if (!*listed)
        scanner->cells.size = size_before;
    return STATUS_OK;
}

static enum status add_cells(struct store_scanner *scanner, struct store_cell *cells, size_t count,
                             uint32_t row, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        cells[i].row = row;
    buffer_append(&scanner->cells, slice_make(cells, count * sizeof *cells));
    return buffer_check(&scanner->cells, err);
}

static enum status list_row_of_block(struct store_scanner *scanner, uint32_t row, struct error *err)
{
    struct cell_stack *stack = scanner->stack;
    bool listed = false;
    if (is_plain(stack))
        TRY(list_from_pages(scanner, row, &listed, err));
    if (listed)
        return STATUS_OK;
    for (uint32_t i = 0; i < stack->depth; i++)
        TRY(run_cursor_entry(&stack->taken[i]->cursor, &stack->entries[i], err));
    struct store_cell *cells;
    size_t count;
    TRY(entry_list_cells(stack->entries, stack->depth, scanner->scan->source.schema,
                         &scanner->cell_arena, &cells, &count, err));
    return add_cells(scanner, cells, count, row, err);
}

static enum status list_row_in_memory(struct store_scanner *scanner, uint32_t row,
                                      struct error *err)
{
    struct store_cell *cells;
    size_t count;
    TRY(reader_cells_of(scanner->reader, scanner->scan->view, scanner_memory_key(scanner, row),
                        &scanner->cell_arena, &cells, &count, err));
    return add_cells(scanner, cells, count, row, err);
}

/* Listed cells may point into a group that an older run's cursor lets go of when it leaves. */
static bool would_leave_group(const struct store_scanner *scanner, uint32_t row)
{
    for (uint32_t run = scanner->morsel.run + 1; run < scanner->morsel.region->run_count; run++) {
        const struct cell_layer *layer = &scanner->stack->layers[run];
        const struct overlap *overlap = scanner->older[run];
        if (layer->group == NULL || layer->next_match >= overlap->count)
            continue;
        /* The first match at the row or after it. */
        const size_t match = overlap->matches[layer->next_match].own >= scanner->block_begin + row
                                 ? layer->next_match
                                 : overlap_seek(overlap, scanner->block_begin + row);
        if (match < overlap->count &&
            overlap->matches[match].other >=
                group_block_start(layer->group, layer->group->block_count))
            return true;
    }
    return false;
}

static enum status list_rows(struct store_scanner *scanner, struct store_cell_request *request,
                             struct error *err)
{
    if (scanner->in_block)
        TRY(prepare_stack(scanner, request, err));
    for (; request->rows_done < scanner->live.count &&
           scanner->cells.size < STORE_CELLS_WANTED * sizeof(struct store_cell) &&
           scanner->cell_arena.size < SCAN_CHUNK_BYTES;
         request->rows_done++) {
        const uint32_t row = selection_row(scanner->live, request->rows_done);
        if (!scanner->in_block) {
            TRY(list_row_in_memory(scanner, row, err));
            continue;
        }
        if (would_leave_group(scanner, row))
            break;
        TRY(take_entries(scanner, row, err));
        TRY(list_row_of_block(scanner, row, err));
    }
    return STATUS_OK;
}

enum status embedded_scanner_cells(struct store_scanner *scanner,
                                   struct store_cell_request *request,
                                   const struct store_cell **cells, size_t *count,
                                   struct error *err)
{
    buffer_clear(&scanner->cells);
    arena_reset(&scanner->cell_arena);
    if (scanner->cell_arena.size >= SCAN_CHUNK_BYTES)
        arena_free(&scanner->cell_arena);
    const enum status status = list_rows(scanner, request, err);
    embedded_reader_release(scanner->reader);
    *cells = (const void *)scanner->cells.data;
    *count = scanner->cells.size / sizeof **cells;
    return status;
}
