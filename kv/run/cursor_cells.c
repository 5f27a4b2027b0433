/* Reading the entry that a cursor stands on. */
#include "kv/entry/cell.h"
#include "kv/run/cursor_pages.h"

enum status run_cursor_key(struct run_cursor *cursor, struct slice *key, struct error *err)
{
    if (UNLIKELY(!cursor->has_key_pages))
        TRY(load_key_pages(cursor, err));
    buffer_clear(&cursor->key);
    pages_append_key(cursor->key_pages, &cursor->ref.run->layout, 0,
                     cursor->position - cursor->block_begin, &cursor->key);
    *key = buffer_slice(&cursor->key);
    return buffer_check(&cursor->key, err);
}

enum status run_cursor_time(struct run_cursor *cursor, int64_t *time, struct error *err)
{
    const struct run *run = cursor->ref.run;
    *time = run->summary.newest_time;
    if (run->summary.oldest_time != *time)
        TRY(read_number(cursor, layout_time(&run->layout), time, err));
    *time = run_resolve_time(run, *time);
    return STATUS_OK;
}

ALWAYS_INLINE enum status read_cell(struct run_cursor *cursor, uint32_t column, struct value *value,
                                    bool *present, struct error *err)
{
    const struct page *page;
    TRY(cursor_page(cursor, column, &page, err));
    count_page(cursor, page);
    *present = page_get(page, cursor->position - cursor->block_begin, value) != STATE_ABSENT;
    return STATUS_OK;
}

static NO_INLINE enum status fill_dynamic(struct run_cursor *cursor, struct row_fill *fill,
                                          struct error *err)
{
    for (uint32_t i = fill->column_count; i < fill->count; i++) {
        struct fill_field *wanted = &fill->wanted[i];
        struct value block, value;
        bool present = false;
        if (!wanted->known)
            TRY(read_cell(cursor, layout_dynamic(&cursor->ref.run->layout, wanted->field.id),
                          &block, &present, err));
        if (present && dynamic_block_find(block.bytes, wanted->field.name, &value))
            row_fill_set(fill, wanted, &value);
    }
    return STATUS_OK;
}

static NO_INLINE enum status load_cell_page(struct run_cursor *cursor, uint32_t id,
                                            struct page **page, struct error *err)
{
    const struct page *loaded;
    TRY(cursor_page(cursor, layout_declared(&cursor->ref.run->layout, id), &loaded, err));
    count_page(cursor, loaded);
    *page = (struct page *)loaded; /* Only check_cell_pages() writes through these. */
    if (cursor->glimpses != NULL)
        cursor->filled = NULL; /* The page may not have the next row. */
    return STATUS_OK;
}

static NO_INLINE enum status find_cell_pages(struct run_cursor *cursor, const struct row_fill *fill,
                                             struct error *err)
{
    TRY(locate_cell_pages(cursor, fill, err));
    check_cell_pages(cursor);
    prefetch_cells_from(cursor, cursor->position - cursor->block_begin, true);
    return STATUS_OK;
}

enum status run_cursor_fill(struct run_cursor *cursor, struct row_fill *fill, struct error *err)
{
    if (cursor->filled != fill)
        TRY(find_cell_pages(cursor, fill, err));
    struct page **page = cell_pages(cursor);
    const uint32_t row = cursor->position - cursor->block_begin;
    struct value *const values = fill->values;
    uint32_t found = 0;
    for (struct fill_field *wanted = fill->wanted, *end = wanted + fill->column_count; wanted < end;
         wanted++, page++) {
        if (wanted->known)
            continue;
        if (UNLIKELY(*page == NULL))
            TRY(load_cell_page(cursor, wanted->field.id, page, err));
        struct value *value = &values[wanted->index];
        found += wanted->known = page_get(*page, row, value) != STATE_ABSENT;
        if ((*page)->kind == KIND_BYTES)
            PREFETCH(value->bytes.data);
    }
    fill->missing -= found;
    return UNLIKELY(fill->count > fill->column_count) ? fill_dynamic(cursor, fill, err) : STATUS_OK;
}

static enum status find_next_cells(struct run_cursor *cursor, uint32_t count, uint16_t **rows,
                                   struct error *err)
{
    struct buffer *known = &cursor->next_cells.rows;
    uint64_t run = cursor->ref.run->summary.number;
    if (known->size == 0 || cursor->next_cells.run != run ||
        cursor->next_cells.block_begin != cursor->block_begin ||
        cursor->next_cells.position > cursor->position) {
        buffer_clear(known);
        buffer_repeat(known, 0, count * sizeof **rows);
        TRY(buffer_check(known, err));
    }
    cursor->next_cells.run = run;
    cursor->next_cells.block_begin = cursor->block_begin;
    cursor->next_cells.position = cursor->position;
    *rows = (void *)known->data;
    return STATUS_OK;
}

/* The first row from `row` on that may have a cell in the page. */
static uint16_t next_row_with_cell(const struct page *page, uint32_t row)
{
    if (!(page->flags & PAGE_SPARSE))
        return page->count > 0 ? (uint16_t)row : UINT16_MAX;
    uint32_t element = page_find_element(page, row);
    return element < page->count ? page_positions(page)[element] : UINT16_MAX;
}

/* Going through a sparse table's rows in order, it looks only at the pages that have their cells.
 */
static enum status append_declared_cells(struct run_cursor *cursor, struct buffer *out,
                                         struct error *err)
{
    const struct run_layout *layout = &cursor->ref.run->layout;
    const uint32_t count = layout->column_count - layout->first_declared;
    const uint32_t row = cursor->position - cursor->block_begin;
    uint32_t next_column = 0;
    uint16_t *next_rows;
    TRY(find_next_cells(cursor, count, &next_rows, err));
    for (uint32_t i = 0; i < count; i++) {
        if (next_rows[i] > row)
            continue;
        uint32_t column = layout->first_declared + i;
        const struct page *page;
        struct value value;
        TRY(cursor_page(cursor, column, &page, err));
        count_page(cursor, page);
        next_rows[i] = next_row_with_cell(page, row);
        if (next_rows[i] == row && page_get(page, row, &value) != STATE_ABSENT)
            cell_append(out, &next_column, layout->columns[column].id, layout->columns[column].kind,
                        &value);
    }
    return STATUS_OK;
}

enum status run_cursor_entry(struct run_cursor *cursor, struct entry *entry, struct error *err)
{
    const struct run_layout *layout = &cursor->ref.run->layout;
    struct buffer *out = &cursor->entry;
    struct value value;
    bool present;
    int64_t state;
    TRY(read_number(cursor, layout_state(layout), &state, err));
    *entry = (struct entry){.state = (uint8_t)state};
    TRY(run_cursor_time(cursor, &entry->time, err));
    TRY(read_cell(cursor, layout_history(layout), &value, &present, err));
    entry->history = value.bytes;

    buffer_clear(out);
    for (uint32_t family = 0; family < layout->family_count; family++) {
        TRY(read_cell(cursor, layout_dynamic(layout, family), &value, &present, err));
        if (present)
            dynamic_append_block(out, family, value.bytes);
    }
    size_t dynamic_size = out->size;
    TRY(append_declared_cells(cursor, out, err));
    TRY(buffer_check(out, err));
    entry->dynamic = slice_make(out->data, dynamic_size);
    entry->cells = slice_skip(buffer_slice(out), dynamic_size);
    return STATUS_OK;
}
