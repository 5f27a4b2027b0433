/*
 * The versions of the cells of a scanner's rows. A row that one run has alone is read from the
 * pages of its history and of the wanted columns. Any other has its entries folded by the reader.
 */
#include "kv/entry/history.h"
#include "kv/read/reader.h"
#include "kv/scan/scan.h"

/* With more, a row is read as an entry, which looks only at the pages that have its cells. */
#define PAGED_COLUMNS_MAX 64

/* The pages of the block at hand. */
struct cell_pages {
    const struct page *states;
    const struct page *times;
    const struct page *histories;
    const struct page *columns[PAGED_COLUMNS_MAX];
    const struct space_column *declared[PAGED_COLUMNS_MAX];
    uint32_t column_count;
    bool suffice;                /* Else rows are read as entries. */
    bool has_older[VECTOR_SIZE]; /* By row: an older run has the key too. */
};

void embedded_scan_include_deleted(struct store_scan *scan)
{
    scan->includes_deleted = true;
}

static enum status block_page(struct store_scanner *scanner, uint32_t column,
                              const struct page **page, struct error *err)
{
    TRY(group_page(scanner->group, column, scanner->block, scanner->last_block - scanner->block,
                   page, err));
    scanner->counters.pages_read += (*page)->count > 0;
    scanner->counters.bytes += (*page)->slot.size;
    return STATUS_OK;
}

static void mark_older_entries(const struct store_scanner *scanner, bool *has_older)
{
    memset(has_older, false, scanner->block_rows);
    for (uint32_t run = scanner->morsel.run + 1; run < scanner->morsel.region->run_count; run++) {
        const struct overlap *overlap = scanner->older[run];
        if (overlap == NULL)
            continue;
        const size_t end = overlap_seek(overlap, scanner->block_begin + scanner->block_rows);
        for (size_t i = overlap_seek(overlap, scanner->block_begin); i < end; i++)
            has_older[overlap->matches[i].own - scanner->block_begin] = true;
    }
}

static enum status find_pages(struct store_scanner *scanner,
                              const struct store_cell_request *request, struct cell_pages *pages,
                              struct error *err)
{
    const struct space_schema *schema = scanner->scan->source.schema;
    const struct run_layout *layout = &scanner->group->run->layout;
    mark_older_entries(scanner, pages->has_older);
    TRY(block_page(scanner, layout_state(layout), &pages->states, err));
    pages->column_count = 0;
    pages->suffice = request->column_count <= PAGED_COLUMNS_MAX && schema->past_limit_count == 0;
    for (uint32_t family = 0; family < layout->family_count && pages->suffice; family++) {
        const struct page *dynamic;
        TRY(block_page(scanner, layout_dynamic(layout, family), &dynamic, err));
        pages->suffice = dynamic->count == 0;
    }
    if (!pages->suffice)
        return STATUS_OK;
    TRY(block_page(scanner, layout_time(layout), &pages->times, err));
    TRY(block_page(scanner, layout_history(layout), &pages->histories, err));
    for (uint32_t i = 0; i < request->column_count; i++) {
        const uint32_t id = request->columns[i], at = pages->column_count;
        pages->declared[at] = schema_find_column(schema, id);
        TRY(block_page(scanner, layout_declared(layout, id), &pages->columns[at], err));
        pages->column_count += pages->declared[at] != NULL;
    }
    return STATUS_OK;
}

static struct store_cell *reserve_cells(struct buffer *cells, size_t count)
{
    return (void *)buffer_reserve(cells, count * sizeof(struct store_cell));
}

/* Clears `*listed`, and adds nothing, if the row's history has dynamic cells. */
ALWAYS_INLINE enum status list_from_pages(struct store_scanner *scanner,
                                          const struct cell_pages *pages, uint32_t row,
                                          bool *listed, struct error *err)
{
    const struct space_family *families = scanner->scan->source.schema->families;
    const size_t size_before = scanner->cells.size;
    struct history_walk walk;
    struct value history;
    page_get(pages->histories, row, &history);
    history_walk_start(&walk, history.null ? SLICE("") : history.bytes,
                       run_resolve_time(scanner->group->run, page_number(pages->times, row)));
    for (uint32_t i = 0; i < pages->column_count; i++) {
        const struct space_column *column = pages->declared[i];
        const uint32_t most =
            (uint32_t)MIN(families[column->family].versions, walk.in.rest.size + 1);
        struct store_cell *cells;
        TRY_ALLOC(cells = reserve_cells(&scanner->cells, most), err);
        *cells = (struct store_cell){column->family, column->id, .row = row};
        page_get(pages->columns[i], row, &cells->value);
        scanner->cells.size += history_walk_column(&walk, cells, most) * sizeof *cells;
    }
    *listed = !scanner->scan->source.has_dynamic_cells || !history_walk_has_dynamic(&walk);
    if (!*listed)
        scanner->cells.size = size_before;
    return STATUS_OK;
}

static enum status list_from_entry(struct store_scanner *scanner, const struct entry *entry,
                                   uint32_t row, struct error *err)
{
    struct store_cell *cells;
    size_t count;
    TRY(entry_list_cells(entry, scanner->scan->source.schema, &scanner->cell_arena, &cells, &count,
                         err));
    for (size_t i = 0; i < count; i++)
        cells[i].row = row;
    buffer_append(&scanner->cells, slice_make(cells, count * sizeof *cells));
    return buffer_check(&scanner->cells, err);
}

static enum status list_by_key(struct store_scanner *scanner, struct slice key, uint32_t row,
                               struct error *err)
{
    struct entry entry;
    bool exists;
    TRY(scanner_open_reader(scanner, err));
    TRY(reader_entry_in_view(scanner->reader, scanner->scan->view, key, &entry, &exists, err));
    return exists ? list_from_entry(scanner, &entry, row, err) : STATUS_OK;
}

static enum status list_row_of_block(struct store_scanner *scanner, const struct cell_pages *pages,
                                     bool keeps_versions, uint32_t row, struct error *err)
{
    const uint32_t position = scanner->block_begin + row;
    if (pages->has_older[row] &&
        !entry_hides_lower((uint8_t)page_number(pages->states, row), keeps_versions)) {
        buffer_clear(&scanner->key);
        TRY(run_key_at(scanner->group->run, position, &scanner->key, err));
        return list_by_key(scanner, buffer_slice(&scanner->key), row, err);
    }
    bool listed = false;
    if (pages->suffice)
        TRY(list_from_pages(scanner, pages, row, &listed, err));
    if (listed)
        return STATUS_OK;
    struct entry entry;
    TRY(run_cursor_move(&scanner->cursor, scanner_run(scanner), position, err));
    TRY(run_cursor_entry(&scanner->cursor, &entry, err));
    return list_from_entry(scanner, &entry, row, err);
}

static enum status list_rows(struct store_scanner *scanner, struct store_cell_request *request,
                             struct error *err)
{
    const bool keeps_versions = schema_keeps_versions(scanner->scan->source.schema);
    const bool in_block = scanner->in_block;
    struct cell_pages pages;
    if (in_block)
        TRY(find_pages(scanner, request, &pages, err));
    for (; request->rows_done < scanner->live.count &&
           scanner->cells.size < STORE_CELLS_WANTED * sizeof(struct store_cell) &&
           scanner->cell_arena.size < SCAN_CHUNK_BYTES;
         request->rows_done++) {
        const uint32_t row = selection_row(scanner->live, request->rows_done);
        TRY(in_block ? list_row_of_block(scanner, &pages, keeps_versions, row, err)
                     : list_by_key(scanner, scanner_memory_key(scanner, row), row, err));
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
